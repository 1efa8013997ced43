"""Every way to a data set's pixels gives those of `Image.open(path).convert("RGB")`."""

import io
import json

import numpy as np
import PIL.Image
import PIL.ImageFile
import pillow_heif
import pytest
import tifffile
import torchvision

import stoker
from stoker import datasets
from stoker.transforms import v2
from tests.support import images

RGB = images.picture(48, 64)
TO_TENSOR = v2.PILToTensor()


def write_tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


UNUSUAL = {
    "turned.tif": images.encode(RGB, "TIFF", orientation=6, compression="tiff_lzw"),
    "mirrored.tif": images.encode(RGB, "TIFF", orientation=2),
    "turned_in_xmp.tif": images.encode(RGB, "TIFF", tiffinfo={700: b'<x tiff:Orientation="8"/>'}),
    "premultiplied.tif": images.tiff(images.picture(channels=4), 2, extra_sample=1),
    "float.tif": images.encode(RGB[..., :1] * np.float32(1.3) - 20, "TIFF"),
    "float.ppm": images.encode(RGB[..., :1] * np.float32(1.3), "PPM"),
    "signed.tif": images.encode(RGB[..., :1].astype(np.int32) * 2 - 99, "TIFF"),
    "deep.tif": images.tiff(images.picture(dtype=np.uint16), 2),
    "deep.png": images.png(images.picture(dtype=np.uint16)),
    "deep.ppm": images.pnm(images.picture(dtype=np.uint16), 65535),
    "turned.png": images.encode(RGB, "PNG", orientation=6),
    "alpha.webp": images.encode(images.picture(channels=4), "WEBP"),
    "only_pillow.tga": images.encode(RGB, "TGA"),
}
SOUND = {
    "baseline.jpg": images.jpeg(images.picture(120, 130), "444", quality=97),
    "progressive.jpg": images.jpeg(images.picture(120, 130), progressive=True),
    **{f"a.{kind.lower()}": images.encode(RGB, kind) for kind in ("PNG", "BMP", "GIF", "TIFF", "PPM")},
}


def make_folder(root, files, library=datasets):
    (root / "class").mkdir(exist_ok=True)
    for name, content in files.items():
        (root / "class" / name).write_bytes(content)
    return library.ImageFolder(root, TO_TENSOR, is_valid_file=bool)


def load_with_pillow(dataset):
    with_pillow = torchvision.datasets.folder.pil_loader
    return [np.asarray(with_pillow(path)) for path, _ in dataset.samples]


def assert_gives(samples, expected):
    for (image, _), pixels in zip(samples, expected, strict=True):
        np.testing.assert_array_equal(image.permute(1, 2, 0), pixels)


def load(dataset, **options):
    loader = stoker.DataLoader(dataset, 4, collate_fn=list, **options)
    assert loader.explain().startswith("Everything is compiled")
    return [sample for batch in loader for sample in batch]


def assert_all_ways_give(folder, expected):
    listed = datasets.ImageList([open(path, "rb").read() for path, _ in folder.samples], transform=TO_TENSOR)  # noqa: SIM115
    for dataset in (folder, listed):
        assert_gives([dataset[at] for at in range(len(dataset))], expected)
        assert_gives(load(dataset), expected)


@pytest.fixture
def heic(monkeypatch):
    PIL.Image.init()
    for registry in ("OPEN", "ID", "SAVE", "SAVE_ALL", "EXTENSION", "MIME"):
        monkeypatch.setattr(PIL.Image, registry, getattr(PIL.Image, registry).copy())
    pillow_heif.register_heif_opener()
    return images.encode(RGB, "HEIF")


def test_unusual_files(tmp_path, heic):
    folder = make_folder(tmp_path, UNUSUAL | {"phone.heic": heic, "other_brand.heic": heic[:8] + b"mif1" + heic[12:]})
    assert_all_ways_give(folder, load_with_pillow(folder))


def test_what_pillow_clips_misreads_or_refuses_still_loads(tmp_path):
    deep, inks = RGB.astype(np.uint16) * 257, images.picture(channels=5)
    files = {
        "0.png": images.png(deep[..., :1]),
        "1.pgm": images.pnm(deep[..., :1], 65535),
        "2.tif": images.encode(deep[..., :1], "TIFF", orientation=6),
        "3.tif": images.tiff(deep, 2, planar=True),
        "4.tif": images.tiff(inks, 5, extra_sample=2),
    }
    gray = RGB[..., :1].repeat(3, axis=2)
    without_alpha = np.asarray(PIL.Image.open(io.BytesIO(images.tiff(inks[..., :4], 5))).convert("RGB"))
    assert_all_ways_give(make_folder(tmp_path, files), [gray, gray, np.rot90(gray, -1), RGB, without_alpha])


@pytest.mark.parametrize(("bands", "dtype", "cause"), [(13, "u2", "13 bands"), (3, "f4", "float32 samples")])
def test_what_is_no_picture_is_refused(tmp_path, bands, dtype, cause):
    content = write_tiff(np.ones((8, 8, bands), dtype), photometric="minisblack", planarconfig="contig")
    folder = make_folder(tmp_path, {"a.tif": content})
    for read in (lambda: folder[0], lambda: load(folder)):
        with pytest.raises(PIL.UnidentifiedImageError, match=rf"a\.tif.*{cause}"):
            read()


def test_the_switch_for_truncated_files(tmp_path, monkeypatch):
    folder = make_folder(tmp_path, SOUND | {f"cut_{name}": file[: len(file) * 4 // 5] for name, file in SOUND.items()})
    loader = stoker.DataLoader(folder, 4, collate_fn=list, image_cache_bytes=2**22)
    with monkeypatch.context() as patch:
        patch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
        assert_all_ways_give(folder, expected := load_with_pillow(folder))
        assert_gives([sample for batch in loader for sample in batch], expected)
    with pytest.raises(OSError, match="truncated"):
        list(loader)
    for index in (at for at, (path, _) in enumerate(folder.samples) if "cut_" in path):
        with pytest.raises(OSError, match="truncated"):
            folder[index]


def test_the_switch_does_not_hide_a_sign_of_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    folder = make_folder(tmp_path, {"a.jpg": images.with_leftover(SOUND["baseline.jpg"])})
    with pytest.raises(stoker.DataError, match=r"a\.jpg"):
        load(folder, strict_decoding=True)
    with pytest.warns(stoker.DataWarning, match=r"a\.jpg"):
        assert_gives([folder[0]], load_with_pillow(folder))


@pytest.mark.parametrize("name", ["baseline.jpg", "a.png", "a.tiff", "a.bmp"])
def test_the_limit_on_pixels(tmp_path, monkeypatch, name):
    folder = make_folder(tmp_path, {name: SOUND[name]})
    (expected,) = load_with_pillow(folder)
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", expected.size // 6)
    assert_all_ways_give(folder, [expected])
    PIL.Image.MAX_IMAGE_PIXELS -= 1
    for read in (lambda: folder[0], lambda: load(folder)):
        with pytest.raises(PIL.Image.DecompressionBombError, match=name):
            read()
    assert_gives(load(folder, max_pixels=10**6), [expected])


@pytest.mark.parametrize(("limit", "cause"), [(2**30 // 12, "too many"), (2**28, "truncated"), (None, "truncated")])
def test_a_raised_limit_lets_a_huge_header_pass(tmp_path, monkeypatch, limit, cause):
    folder = make_folder(tmp_path, {"a.ppm": b"P5 20000 20000 255\n"})
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", limit)
    for read in (lambda: folder[0], lambda: load(folder)):
        with pytest.raises(OSError, match=cause):
            read()
    with pytest.raises(OSError, match="max_pixels=1000"):
        load(folder, max_pixels=1000)


@pytest.mark.slow
def test_spawned_workers_have_the_switches_and_the_plug_ins(tmp_path, monkeypatch, heic):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    folder = make_folder(tmp_path, {"cut.jpg": SOUND["baseline.jpg"][:-400], "phone.heic": heic})
    folder.transform = np.array
    loader = stoker.DataLoader(folder, num_workers=1, multiprocessing_context="spawn")
    for (batch, _), expected in zip(loader, load_with_pillow(folder), strict=True):
        np.testing.assert_array_equal(batch[0], expected)


def test_cocos_masks_have_the_size_of_a_turned_image(tmp_path):
    (tmp_path / "a.tif").write_bytes(UNUSUAL["turned.tif"])
    note = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9], "segmentation": [[1, 1, 10, 1, 10, 10]]}
    (file := tmp_path / "a.json").write_text(
        json.dumps({"images": [{"id": 1, "file_name": "a.tif"}], "annotations": [note]})
    )
    coco = datasets.CocoDetection(tmp_path, file, transforms=v2.Compose([v2.ToImage(), v2.RandomHorizontalFlip(1)]))
    dataset = datasets.wrap_dataset_for_transforms_v2(coco, ("boxes", "masks"))
    for image, target in (dataset[0], *load(dataset)):
        assert image.shape[1:] == target["masks"].shape[1:] == target["boxes"].canvas_size == (64, 48)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
@pytest.mark.parametrize("library", [datasets, torchvision.datasets])
def test_png_and_webp_need_no_pillow(tmp_path, monkeypatch, kind, library):
    files = {str(mode): images.encode(RGB, kind, mode=mode) for mode in ("RGB", "RGBA", "P", "L")}
    expected = load_with_pillow(folder := make_folder(tmp_path, files, library))
    monkeypatch.setattr(stoker._lazy.image.decoders.OpenedImage, "decode", None)
    assert_gives(load(folder), expected)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_a_file_that_has_been_found_sound_is_cropped_in_the_decoder(tmp_path, kind):
    folder = make_folder(tmp_path, {"a": images.encode(images.picture(300, 310, seed=77), kind)})
    folder.transform, (expected,) = None, load_with_pillow(folder)
    np.testing.assert_array_equal(folder[0][0], expected)
    # Whole decodes are the rule for a while after any image has had two views.
    image = next(image for image in (folder[0][0] for _ in range(100)) if not image._recipe.is_computed)
    np.testing.assert_array_equal(image.crop((5, 6, 70, 80)), expected[6:80, 5:70])


def test_torchvisions_folder_has_pillows_pixels_and_errors(tmp_path):
    sound = SOUND["a.png"]
    wrong_checksum = sound[:-16] + bytes(4) + sound[-12:]
    odd = UNUSUAL | {
        "gray.png": images.png(images.picture(channels=1, dtype=np.uint16) >> 7),
        "sum.png": wrong_checksum,
    }
    files = {f"{at:02}.png": sound for at in range(80)} | {f"z_{name}": content for name, content in odd.items()}
    folder = make_folder(tmp_path, files, torchvision.datasets)
    assert_gives(load(folder), load_with_pillow(folder))
    (tmp_path / "class" / "01.png").write_bytes(
        sound[:33] + images.png_chunk(b"tEXt", b"a\0b")[:-1] + b"?" + sound[33:]
    )
    with pytest.raises(PIL.UnidentifiedImageError, match=r"01\.png"):
        load(folder)
