import struct

import cv2
import numpy as np
import pytest
import torch

import stoker
from stoker import io as ours
from tests.frontends.vision.io.files import FILES, write
from tests.support import images
from tests.support.parity import require

NAMES = [name for name in ours.__all__ if name.startswith("IMREAD_")]
FLAGS = sorted({getattr(ours, name) for name in NAMES} | {1 | 2, 2 | 4, 1 | 128, 256 | 16, 256 | 2})
BAD = images.bad_files()


def assert_same(result, expected):
    assert (result.shape, result.dtype, result.strides) == (expected.shape, expected.dtype, expected.strides)
    assert result.flags.writeable
    assert np.array_equal(result, expected)


def test_the_flags_are_opencvs():
    assert [getattr(ours, name) for name in NAMES] == [getattr(cv2, name) for name in NAMES]


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"float.tiff"}))
def test_every_flag_matches_opencv(name, tmp_path):
    path = write(tmp_path, name)
    assert_same(ours.imread(path), cv2.imread(path))
    for flags in FLAGS:
        assert_same(ours.imread(path, flags), cv2.imread(path, flags))


def test_floats_need_their_depth(tmp_path):
    path = write(tmp_path, "float.tiff")
    assert_same(ours.imread(path, -1), cv2.imread(path, -1))
    np.testing.assert_allclose(ours.imread(path, 2 | 16), cv2.imread(path, 2 | 16), atol=1e-5)
    with pytest.warns(UserWarning, match="IMREAD_ANYDEPTH"):
        assert ours.imread(path) is cv2.imread(path) is None


@pytest.mark.parametrize("masks", [b"", struct.pack("<3I", 0xF800, 0x7E0, 0x1F)], ids=["555", "565"])
def test_a_bmp_of_16_bits(masks, tmp_path):
    pixels = images.picture(6, 8, 1, dtype=np.uint16).tobytes()
    header = struct.pack("<2sI4xI", b"BM", 54 + len(masks) + len(pixels), 54 + len(masks))
    header += struct.pack("<IiiHHI20x", 40, 8, 6, 1, 16, 3 * bool(masks))
    path = write(tmp_path, "a.bmp", header + masks + pixels)
    assert_same(ours.imread(path), cv2.imread(path))


@pytest.mark.parametrize("name", [*BAD, "missing.jpg"])
def test_a_bad_file_gives_what_opencv_gives_and_a_warning(name, tmp_path):
    path = write(tmp_path, name, BAD[name]) if name in BAD else tmp_path / name
    with pytest.warns(UserWarning, match=name):
        result = ours.imread(path)
    if (expected := cv2.imread(path)) is None:
        assert result is None
    else:
        assert_same(result, expected)


@pytest.mark.parametrize("flags", [257, 8, -2, 512])
def test_unknown_flags_are_refused(flags, tmp_path):
    with pytest.raises(ValueError, match="flags"):
        ours.imread(write(tmp_path, "444.jpg"), flags)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["cmyk.jpg", "turned6.jpeg", "palette_alpha.png", "kept.gif", "alpha.webp", "alpha.tiff", "rgb.bmp"]
)
def test_random_damage_is_only_ever_a_bad_file(name, tmp_path):
    rng = np.random.default_rng(0)
    for trial in range(60):
        content = images.as_array(FILES[name]).copy()
        content[rng.integers(0, 200 if trial % 2 else len(content), 2)] = rng.integers(0, 256, 2)
        content = content[: rng.integers(1, 100)] if trial % 5 == 0 else content
        path = write(tmp_path, name, content.tobytes())

        class Reading:
            def __len__(self):
                return 1

            def __getitem__(self, index, path=path, content=content):
                assert isinstance(ours.imread(path, -1), np.ndarray | None)
                return ours.decode_image(torch.from_numpy(content), apply_exif_orientation=True)

        try:
            next(iter(stoker.DataLoader(Reading(), max_pixels=10**6)))
        except stoker.DataError as error:
            assert error.cause


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", ["i2", "u4", "i4", "f4", "f8"])
def test_a_tiff_keeps_its_numbers(dtype, channels, tmp_path):
    samples = (images.picture(6, 7, channels) * 100.0).astype(dtype).squeeze()
    require("tifffile").imwrite(path := tmp_path / "a.tif", samples, photometric="rgb" if channels > 1 else None)
    assert_same(ours.imread(path, -1), cv2.imread(path, -1))
    with pytest.warns(UserWarning, match="IMREAD_ANYDEPTH"):
        assert ours.imread(path) is None


def test_bands_that_opencv_would_drop_are_refused(tmp_path):
    path = write(tmp_path, "a.tif", images.tiff(images.picture(channels=3), 1))
    with pytest.warns(UserWarning, match="3 bands"):
        assert ours.imread(path, -1) is None
