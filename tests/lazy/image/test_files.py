import copy
import io
import operator
import pickle
import random
import warnings

import numpy as np
import pytest
import torch
import torchvision.transforms as T
from PIL import Image, ImageDraw, ImageFile, ImageOps, JpegImagePlugin

from stoker import DataWarning
from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.patching import use_lazy_images
from tests.support.images import bad_files, encode, jpeg_files, other_files, picture, png_chunk
from tests.support.lazy_images import KINDS, assert_same, is_pending, make_file, open_both, open_lazily

each_kind = pytest.mark.parametrize("kind", sorted(KINDS))


def follow(content, use, is_lazy):
    """The stage that was reached, with its error or the pixels, and Pillow's warnings."""
    stage = "open"
    with warnings.catch_warnings(record=True) as caught, use_lazy_images(is_lazy):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DataWarning)
        try:
            image = Image.open(io.BytesIO(content))
            stage = "use"
            image = use(image)
            stage = "pixels"
            outcome = image.mode, image.size, image.tobytes(), image.info
        except Exception as error:
            outcome = type(error), str(error).partition("<_io")[0]
    return stage, outcome, [str(warning.message) for warning in caught]


def load(image):
    image.load()
    return image


def assert_same_course(content, name=""):
    for use in (lambda image: image.convert("RGB"), load):
        assert follow(content, use, True) == follow(content, use, False), name


@pytest.mark.parametrize("tolerant", [False, True])
def test_every_kind_of_file_takes_pillows_course(tolerant, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", tolerant)
    for name, content in (jpeg_files(70, 90) | other_files(70, 90) | bad_files()).items():
        assert_same_course(content, name)
        assert_same_course(content[: len(content) * 2 // 3], name)
        assert_same_course(content[:-2], name)
        assert_same_course(content + b"trailer", name)


@pytest.mark.parametrize("tolerant", [False, True])
@pytest.mark.parametrize("name", ["420.jpg", "progressive.jpg", "restarts.jpg", "grey.jpg"])
def test_damaged_jpegs_take_pillows_course(name, tolerant, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", tolerant)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10**6)
    whole, rng = jpeg_files(70, 90)[name], random.Random(name)
    for number in range(150):
        content, at = bytearray(whole), rng.randrange(2, rng.choice([700, len(whole)]))
        content[at : at + rng.choice([0, 1, 1, 1, 40])] = rng.choice([b"", b"\xff", b"\xff\xd9", rng.randbytes(1)])
        assert_same_course(bytes(content), number)


@pytest.mark.parametrize("tolerant", [False, True])
@pytest.mark.parametrize("kind", ["PNG RGB", "PNG P"])
def test_damaged_pngs_take_pillows_course(kind, tolerant, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", tolerant)
    sound, rng = make_file(kind), random.Random(kind)
    whole = sound[:-12] + png_chunk(b"tEXt", b"a\0late note") + png_chunk(b"zTXt", b"b\0\0" + bytes(9)) + sound[-12:]
    assert follow(whole, load, True)[1][3]["a"] == "late note"
    for number in range(150):
        content, at = bytearray(whole), rng.choice([rng.randrange(len(whole)), -rng.randrange(1, 70)])
        content[at : at + rng.choice([0, 1, 1, 99])] = rng.choice([b"", rng.randbytes(1)])
        assert_same_course(bytes(content), number)


@pytest.mark.parametrize("limit", [1000, 5000])
def test_bombs_warn_and_raise_as_in_pillow(limit, monkeypatch):
    content = make_file()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    stage, _, caught = follow(content, load, True)
    assert stage == "open" or caught
    assert_same_course(content)


@each_kind
def test_it_is_the_plug_ins_image(kind):
    lazy, plain = open_both(make_file(kind))
    assert isinstance(lazy, type(plain)) and isinstance(lazy.convert("L"), Image.Image)
    assert (lazy.format, lazy.getbands(), lazy.tell()) == (plain.format, plain.getbands(), 0)
    assert lazy.convert("L").format is None
    assert lazy.getpixel((3, 4)) == plain.getpixel((3, 4))
    assert type(lazy) is type(plain)


@each_kind
@pytest.mark.parametrize("prepare", [lambda image: image, load, lambda image: image.crop((3, 4, 50, 60))])
def test_saving_pickling_copying_and_comparing(kind, prepare):
    content = make_file(kind)

    def save(image):
        image.save(file := io.BytesIO(), "PNG")
        return Image.open(file)

    for duplicate in (save, copy.copy, copy.deepcopy, lambda image: pickle.loads(pickle.dumps(image))):
        lazy, plain = map(prepare, open_both(content))
        assert_same(duplicate(lazy), duplicate(plain))
        assert_same(lazy, plain)
    assert b"stoker" not in pickle.dumps(prepare(open_lazily(content)))
    assert operator.eq(*map(prepare, open_both(content))) and operator.eq(*map(prepare, open_both(content)[::-1]))
    assert prepare(open_lazily(content)) == prepare(open_lazily(content))
    assert prepare(open_lazily(make_file(kind, seed=1))) != plain


def test_a_jpeg_is_saved_with_its_own_tables():
    files = io.BytesIO(), io.BytesIO()
    for image, file in zip(open_both(make_file()), files, strict=True):
        load(image).save(file, "JPEG", quality="keep")
    assert files[0].getvalue() == files[1].getvalue()


@each_kind
def test_a_change_reaches_neither_earlier_crops_nor_the_parent(kind):
    results = []
    for image in open_both(make_file(kind)):
        first, second, whole = image.crop((0, 0, 40, 40)), image.crop((5, 5, 45, 45)), image.copy()
        second.paste(7, (0, 0, 20, 20))
        ImageDraw.Draw(image).rectangle((10, 10, 30, 30), fill=1)
        image.paste(first.rotate(90), (50, 20))
        image.info["note"] = 1
        results.append((image, first, second, whole))
    for lazy, plain in zip(*results, strict=True):
        assert_same(lazy, plain)


@pytest.mark.parametrize("kind", [*sorted(KINDS), "PPM L", "BMP L"])
def test_the_file_may_go_after_convert(kind, tmp_path):
    (path := tmp_path / "image").write_bytes(content := make_file(kind))
    with open_lazily(path) as image:
        file, converted = image.fp, image.convert("RGB")
    assert file.closed
    image.close()
    path.write_bytes(bytes(len(content)))
    path.unlink()
    assert_same(converted, Image.open(io.BytesIO(content)).convert("RGB"))
    with pytest.raises(ValueError, match="closed image"):
        image.crop((0, 0, 5, 5))


def test_a_file_object_stays_open_and_may_be_reused():
    file = io.BytesIO(content := make_file())
    image = open_lazily(file).convert("RGB")
    file.getbuffer()[:] = bytes(len(content))
    file.close()
    assert is_pending(image)
    assert_same(image, Image.open(io.BytesIO(content)))


def test_an_image_that_was_not_loaded_in_its_block_fails_as_in_pillow():
    def leave(image):
        with image:
            pass
        return image.convert("RGB")

    assert follow(make_file(), leave, True) == follow(make_file(), leave, False)


def test_another_thread_would_find_a_png_lazy_and_whole_while_it_loads():
    seen, images = set(), []

    class Watched(io.BytesIO):
        def read(self, *size):
            seen.update((isinstance(image, LazyImage), image.size) for image in images)
            return super().read(*size)

    with use_lazy_images():
        images.append(Image.open(Watched(make_file("PNG P"))))
    load(images[0])
    assert seen == {(True, images[0].size)}


def test_a_png_that_lacks_its_palette_is_cropped_and_converted_as_by_pillow():
    sound = make_file("PNG P")
    content = sound[: sound.index(b"PLTE") - 4] + png_chunk(b"tRNS", b"\xff\0") + sound[sound.index(b"IDAT") - 4 :]
    for use in (lambda image: image.crop((0, 0, 3, 9)).convert("RGB"), lambda image: image.copy().convert("L")):
        assert follow(content, use, True) == (outcome := follow(content, use, False)) and outcome[0] == "pixels"


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG RGB", "PNG RGB", "WEBP RGB"])
def test_exif(kind, orientation):
    content = make_file(kind, orientation=orientation)
    lazy, plain = open_both(content)
    assert lazy.getexif() == plain.getexif() == lazy.convert("L").getexif() == {0x0112: orientation}
    upright = ImageOps.exif_transpose(lazy)
    assert isinstance(upright, LazyImage)
    assert_same(upright, ImageOps.exif_transpose(plain))
    for image in (lazy, plain):
        ImageOps.exif_transpose(image, in_place=True)
    assert_same(lazy, plain)


@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("mode", ["RGB", "L", "YCbCr"])
def test_draft(mode, is_loaded):
    lazy, plain = (load(image) if is_loaded else image for image in open_both(make_file(height=200, width=300)))
    assert lazy.draft(mode, (70, 50)) == plain.draft(mode, (70, 50))
    assert_same(lazy.convert("RGB"), plain.convert("RGB"))


@each_kind
@pytest.mark.parametrize("side", [20, 150, 999])
def test_thumbnail(kind, side):
    lazy, plain = open_both(make_file(kind, 200, 300))
    for image in (lazy, plain):
        image.thumbnail((side, side))
    assert_same(lazy, plain, lazy.mode != "P")


@each_kind
def test_verify(kind):
    whole = make_file(kind)
    for content in (whole, whole[:1000] + bytes(8) + whole[1008:]):
        for use in (lambda image: image.verify() or image, lambda image: load(image).verify() or image):
            assert follow(content, use, True) == follow(content, use, False)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_seeking_in_an_mpo(is_loaded):
    content = encode(picture(70, 90), "MPO", save_all=True, append_images=[Image.fromarray(picture(70, 90, seed=1))])
    lazy, plain = open_both(content)
    assert isinstance(lazy, JpegImagePlugin.JpegImageFile) and lazy.n_frames == 2
    first = lazy.copy() if is_loaded else None
    for frame in (1, 0):
        lazy.seek(frame), plain.seek(frame)
        assert_same(lazy, plain)
    assert first is None or first.tobytes() == plain.tobytes()
    with pytest.raises(EOFError):
        open_lazily(content).seek(2)


@pytest.mark.parametrize(
    ("kind", "transparency"), [("PNG P", 3), ("PNG P", bytes(range(99))), ("PNG L", 40), ("PNG RGB", (9, 99, 199))]
)
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", None])
def test_transparency(kind, transparency, mode):
    def use(image):
        return ImageOps.expand(image.crop((1, 2, 50, 60)), 2).rotate(9).convert(mode)

    content = make_file(kind, transparency=transparency)
    assert follow(content, use, True) == follow(content, use, False)


def test_a_changed_palette_counts():
    def add_color(image):
        image = image.crop((0, 0, 50, 50)).point(lambda index: 226)
        image.palette.getcolor((1, 2, 3))
        return image.convert("RGB")

    def replace(image):
        image.putpalette(list(range(256)) * 3)
        return image.convert("RGB")

    for use in (add_color, replace):
        assert follow(make_file("PNG P"), use, True) == follow(make_file("PNG P"), use, False)


@pytest.mark.parametrize("seed", range(12))
def test_torchvisions_own_transforms_are_fused(seed):
    nearest = T.InterpolationMode.NEAREST
    transform = T.Compose(
        [
            T.RandomResizedCrop(60, interpolation=nearest),
            T.RandomCrop(56, padding=4),
            T.RandomHorizontalFlip(),
            T.RandomAffine(20, (0.1, 0.1), interpolation=T.InterpolationMode.BILINEAR),
            T.RandAugment(),
            T.ColorJitter(0.4, 0.4, 0.4),
            T.RandomPerspective(),
        ]
    )
    results = []
    for image in open_both(make_file(seed=seed)):
        torch.manual_seed(seed)
        with use_lazy_images():
            results.append(transform(image))
    assert is_pending(results[0])
    assert np.array_equal(*map(T.ToTensor(), results))


def test_a_jpeg_with_any_byte_of_its_header_changed_takes_pillows_course():
    content = encode(picture(70, 90), orientation=3, icc_profile=b"profile", comment=b"note")
    rng = random.Random(0)
    for at in range(2, content.index(b"\xff\xc4") + 8):
        changed = content[:at] + bytes([rng.choice([0, 1, 0xFF, content[at] ^ 0x10])]) + content[at + 1 :]
        lazy, plain = (follow(changed, load, is_lazy) for is_lazy in (True, False))
        assert lazy[:2] == plain[:2] and set(lazy[2]) == set(plain[2]), at


@pytest.mark.parametrize("size", [(70, 90), (900, 1200)])
@pytest.mark.parametrize("loads", [False, True])
def test_a_jpeg_has_all_of_pillows_attributes(size, loads, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(encode(picture(*size), orientation=6, quality=98))
    with use_lazy_images():
        lazy = Image.open(path)
    with lazy, Image.open(path) as plain:
        if loads:
            lazy.load(), plain.load()
        for name in ("filename", "format", "info", "layer", "quantization", "applist", "tile", "readonly"):
            assert getattr(lazy, name) == getattr(plain, name), name
        assert lazy.getexif() == plain.getexif() and not hasattr(lazy, "nothing")
        assert isinstance(lazy, LazyImage) and lazy.tobytes() == plain.tobytes() and lazy.fp is None
