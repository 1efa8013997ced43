import inspect
import pickle

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
import torch
import torchvision.io as theirs

import stoker
from stoker import _native
from stoker import io as ours
from tests.frontends.vision.io.files import FILES, RGB, insert_chunk, write
from tests.support import images

pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|WebP)")

BAD = images.bad_files()
# torchvision leaves their alpha uninitialised, or at 1.
NO_ALPHA = ("palette.png", "bilevel.png")


def as_tensor(content):
    return torch.tensor(images.as_array(content))


def assert_same(result, expected):
    assert (result.shape, result.dtype, result.stride()) == (expected.shape, expected.dtype, expected.stride())
    assert np.array_equal(result.numpy(), expected.numpy())


@pytest.mark.parametrize("name", FILES)
def test_every_mode_matches_torchvision(name, tmp_path):
    path = write(tmp_path, name)
    for mode in theirs.ImageReadMode:
        for upright in (False, True):
            try:
                expected = theirs.decode_image(path, mode, upright)
            except RuntimeError:
                with pytest.raises(RuntimeError, match=name):
                    ours.decode_image(path, mode, upright)
                continue
            if name in NO_ALPHA and "ALPHA" in mode.name:
                if name == "palette.png":
                    expected[:-1] = theirs.decode_image(path, mode.name.removesuffix("_ALPHA"))
                expected[-1] = 255
            assert_same(ours.decode_image(path, mode, upright), expected)


def test_the_other_functions_match_torchvision(tmp_path):
    path = write(tmp_path, "turned6.jpeg")
    assert_same(content := ours.read_file(path), theirs.read_file(path))
    assert_same(ours.read_image(path, "gray", True), theirs.read_image(path, "gray", True))
    assert_same(ours.decode_image(content.repeat_interleave(2)[::2]), theirs.decode_image(content))
    assert_same(ours.decode_jpeg(content, "RGB", "cpu", True), theirs.decode_jpeg(content, "RGB", "cpu", True))
    both = [content, as_tensor(FILES["grey.jpg"])]
    for pair in zip(ours.decode_jpeg(both), theirs.decode_jpeg(both), strict=True):
        assert_same(*pair)
    deep = as_tensor(FILES["deep3.png"])
    assert_same(ours.decode_png(deep, ours.ImageReadMode.RGBA), theirs.decode_png(deep, "rgba"))
    assert ours.decode_jpeg(content, device="meta").is_meta


@pytest.mark.parametrize("name", ["decode_image", "read_image", "decode_jpeg", "decode_png", "read_file"])
def test_signatures_are_torchvisions(name):
    def describe(module):
        return [(p.name, p.kind, str(p.default)) for p in inspect.signature(getattr(module, name)).parameters.values()]

    assert describe(ours) == describe(theirs)
    assert pickle.loads(pickle.dumps(getattr(ours, name))).__module__ == "stoker.io"


def test_modes_are_torchvisions():
    assert {name: mode.value for name, mode in ours.ImageReadMode.__members__.items()} == {
        name: mode.value for name, mode in theirs.ImageReadMode.__members__.items()
    }


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_a_small_palette_gives_its_indices(bits):
    indices = RGB[..., :1] >> 8 - bits
    content = images.encode(indices, "PNG", mode="P", bits=bits)
    assert content[24:26] == bytes([bits, 3])
    assert np.array_equal(ours.decode_png(as_tensor(content))[0], indices[..., 0])


def test_a_deep_png_is_turned():
    exif, pixels = PIL.Image.Exif(), images.picture(dtype=np.uint16)
    exif[0x0112] = 6
    content = insert_chunk(images.png(pixels), b"eXIf", exif.tobytes()[6:])
    result = ours.decode_png(as_tensor(content), apply_exif_orientation=True)
    assert np.array_equal(result.numpy().transpose(1, 2, 0), np.rot90(pixels, -1))


@pytest.mark.parametrize("name", ["indexed.jpg", "cmyk.jpg", "rgb.png", "grey.png", "rgb.webp"])
def test_the_caller_owns_the_result(name, tmp_path):
    class Spoiling:
        def __len__(self):
            return 4

        def __getitem__(self, index):
            image = ours.decode_image(path)
            kept = image.clone()
            image.zero_()
            return kept

    path = write(tmp_path, name)
    (batch,) = stoker.DataLoader(Spoiling(), 4, image_cache_bytes=2**22)
    assert all(torch.equal(image, theirs.decode_image(path)) for image in batch)
    ours.read_file(path).zero_()


def test_jpeg_uses_the_seek_index():
    content = as_tensor(images.jpeg(images.picture(160, 200, seed=77)))
    ours.decode_image(content)
    before = _native.seek_index_counts()["hits"]
    assert_same(ours.decode_image(content), theirs.decode_image(content))
    assert _native.seek_index_counts()["hits"] == before + 1


@pytest.mark.parametrize("name", sorted(BAD.keys() - {"gap.jpg"}))
def test_a_bad_file_is_a_runtime_error_that_names_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.raises(RuntimeError, match=name) as caught:
        ours.decode_image(write(tmp_path, name, BAD[name]))
    assert isinstance(caught.value, stoker.DataError)


def test_damage_that_torchvision_accepts_is_a_warning(tmp_path):
    path = write(tmp_path, "gap.jpg", BAD["gap.jpg"])
    with pytest.warns(UserWarning, match="gap.jpg"):
        assert_same(ours.decode_image(path), theirs.decode_image(path))


@pytest.mark.parametrize(
    "call",
    [
        lambda io: io.read_file("no such file"),
        lambda io: io.decode_image("."),
        lambda io: io.decode_image(FILES["444.jpg"]),
        lambda io: io.decode_image(torch.zeros(30)),
        lambda io: io.decode_image(torch.zeros(0, dtype=torch.uint8)),
        lambda io: io.decode_image(as_tensor(FILES["444.jpg"])[None]),
        lambda io: io.decode_image(as_tensor(FILES["444.jpg"]), "BGR"),
        lambda io: io.decode_jpeg(as_tensor(FILES["rgb.png"])),
        lambda io: io.decode_png(as_tensor(FILES["444.jpg"])),
        lambda io: io.decode_jpeg([]),
        lambda io: io.decode_jpeg([FILES["444.jpg"]]),
    ],
)
def test_errors_have_torchvisions_classes(call):
    with pytest.raises((RuntimeError, KeyError, ValueError)) as expected:
        call(theirs)
    with pytest.raises(expected.type):
        call(ours)


def test_a_huge_image_is_refused_before_it_is_decoded():
    content = images.png(RGB, claimed_size=(2**15, 2**15))
    with pytest.raises(stoker.DataError, match="too many pixels"):
        ours.decode_image(as_tensor(content))
