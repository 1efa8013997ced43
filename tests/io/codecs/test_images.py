import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from stoker._core.errors import BadSampleError
from stoker._io.codecs import images as codecs
from stoker._io.codecs.pixels import to_dtype
from tests.support import images
from tests.support.single_files import dali_decode, decode, distance

FILES = images.other_files()
UINT8 = np.dtype(np.uint8)


def peek(content, *, adjust_orientation=True):
    return codecs.peek(images.as_array(content), adjust_orientation=adjust_orientation)


def pillow_decode(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(("gif", "avif"))])
def test_matches_dali(name):
    colors = {"rgb": "RGB", "gray": "GRAY", "stored": "ANY_DATA"}
    if name in ("grey_alpha.png", "deep2.png", "cmyk.tiff"):  # DALI fails on two channels, and pads CMYK to four
        del colors["stored"]
    for color, output_type in colors.items():
        ours = to_dtype(decode(FILES[name], color), UINT8)
        assert distance(ours, dali_decode(FILES[name], output_type)) <= 1, color


@pytest.mark.parametrize("name", [name for name in FILES if not name.startswith(("deep", "float", "premultiplied"))])
def test_matches_pillow(name):
    np.testing.assert_array_equal(decode(FILES[name]), pillow_decode(FILES[name]))


@pytest.mark.parametrize("name", FILES)
def test_peek_gives_the_decoded_shape(name):
    height, width, channels = peek(FILES[name])
    for color, expected in {"stored": channels, "rgb": 3, "gray": 1}.items():
        pixels = decode(FILES[name], color)
        assert pixels.shape == (height, width, expected) == (37, 53, expected)
        assert pixels.flags.c_contiguous


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("deep")])
def test_all_16_bits_are_kept(name):
    expected = images.picture(channels=int(name[4]), dtype=np.uint16)
    np.testing.assert_array_equal(decode(FILES[name], "stored"), expected, strict=True)


def test_unusual_tiff_layouts():
    deep, inks = images.picture(dtype=np.uint16), images.picture(channels=5)
    np.testing.assert_array_equal(decode(images.tiff(deep, 2)), deep)
    np.testing.assert_array_equal(decode(images.tiff(deep, 2, planar=True)), deep)
    np.testing.assert_array_equal(decode(images.tiff(deep[..., :1], 0), "stored"), 65535 - deep[..., :1])
    np.testing.assert_array_equal(
        decode(images.tiff(inks, 5, extra_sample=2)), pillow_decode(images.tiff(inks[..., :4], 5))
    )


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("maxval", [1, 100, 255, 1023, 65535])
def test_pnm_maxval_is_white(maxval, channels, plain):
    samples = np.random.default_rng(0).integers(0, maxval + 1, (5, 7, channels))
    pixels = decode(images.pnm(samples, maxval, plain=plain), "stored")
    assert pixels.dtype == (np.uint8 if maxval < 256 else np.uint16)
    assert distance(pixels, samples * np.iinfo(pixels.dtype).max / maxval) <= 0.5


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP", "AVIF", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(kind, orientation):
    content = images.encode(images.picture(), kind, orientation=orientation)
    np.testing.assert_array_equal(decode(content), pillow_decode(content))
    assert peek(content) == decode(content).shape
    np.testing.assert_array_equal(
        decode(content, adjust_orientation=False), pillow_decode(images.encode(images.picture(), kind))
    )
    assert peek(content, adjust_orientation=False) == (37, 53, 3)


def test_png_metadata_after_the_pixels():
    pixels, exif = images.picture(), Image.Exif()
    exif[0x0112] = 6
    long_text = images.png_chunk(b"zTXt", b"key\0\0" + zlib.compress(bytes(2**21)))
    content = images.png(pixels, after_data=long_text + images.png_chunk(b"eXIf", exif.tobytes()[6:]))
    assert peek(content) == (53, 37, 3)
    np.testing.assert_array_equal(decode(content), np.rot90(pixels, -1))
    np.testing.assert_array_equal(decode(images.png(pixels, after_data=images.png_chunk(b"eXIf", b"junk"))), pixels)


@pytest.mark.parametrize("dtype", ["UINT8", "INT8", "UINT16", "INT16", "UINT32", "INT32", "FLOAT"])
@pytest.mark.parametrize("name", ["rgb.png", "deep3.png", "float.tiff"])
def test_to_dtype_matches_dali(name, dtype):
    expected = dali_decode(FILES[name], dtype=dtype)
    ours = to_dtype(decode(FILES[name]), expected.dtype)
    assert ours.dtype == expected.dtype
    # DALI scales in float32, which cannot tell 32-bit integers apart.
    assert distance(ours, expected) <= {"FLOAT": 1e-7, "UINT32": 512, "INT32": 256}.get(dtype, 0)


def test_to_dtype_saturates_floats():
    pixels = np.array([-0.5, 0.25, 2, np.nan, np.inf], np.float32)
    assert to_dtype(pixels, UINT8).tolist() == [0, 64, 255, 0, 255]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (images.bad_files()["text.jpg"], "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (images.bad_files()["truncated.png"], "truncated PNG"),
        (images.bad_files()["damaged.png"], "damaged PNG"),
        (images.png(images.picture(), claimed_size=(38, 53)), "truncated PNG"),
        (images.png(images.picture(), claimed_size=(10**6, 10**6)), "too many pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_causes(content, cause):
    with pytest.raises(BadSampleError, match=cause):
        decode(content)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("pillow_is_lenient", [False, True])
@pytest.mark.parametrize("name", [name for name in FILES if not name.startswith("animated")])
def test_truncated_files_fail(name, pillow_is_lenient, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", pillow_is_lenient)
    for fraction in (0.01, 0.3, 0.6, 0.9):
        with pytest.raises(BadSampleError, match="truncated" if fraction == 0.9 else None):
            decode(FILES[name][: int(len(FILES[name]) * fraction)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_max_pixels_is_the_only_limit(name, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert decode(FILES[name], max_pixels=37 * 53).shape == (37, 53, 3)
    with pytest.raises(BadSampleError, match="too many pixels: 53 x 37"):
        decode(FILES[name], max_pixels=37 * 53 - 1)


def test_opening_a_huge_gif_allocates_nothing():
    size = struct.pack("<HH", 65535, 65535)
    restore_background = b"!\xf9\x04\x08\0\0\0\0"
    content = b"GIF89a" + size + bytes(3) + restore_background + b",\0\0\0\0" + size + b"\0\x08\0;"
    assert peek(content)[:2] == (65535, 65535)


def test_a_tiny_gif_with_a_huge_screen_is_refused():
    content = images.encode(images.picture(8, 8), "GIF")
    assert decode(content[:6] + struct.pack("<HH", 1000, 900) + content[10:]).shape == (900, 1000, 3)
    with pytest.raises(BadSampleError, match=r"implausible GIF: a file of \d+ bytes claims 16000 x 16000"):
        decode(content[:6] + struct.pack("<HH", 16000, 16000) + content[10:])


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("name", FILES)
def test_mutated_files_fail_cleanly_or_have_the_peeked_shape(name):
    rng = np.random.default_rng(0)
    for _ in range(20):
        content = images.as_array(FILES[name]).copy()
        content[rng.integers(0, rng.choice([100, len(content)]), 2)] = rng.integers(0, 256, 2)
        with contextlib.suppress(BadSampleError):
            assert decode(content, "stored", max_pixels=10**6).shape == peek(content)


def test_real_files(shared):
    paths = [path for path in shared.glob("formats/*/*") if path.suffix != ".jpg" or "lossless" in path.name]
    assert paths
    for path in paths:
        content = path.read_bytes()
        assert decode(content, "stored").shape == peek(content), path
        pixels = decode(content)
        if path.name == "hpredict_cmyk.tiff":  # neither oracle reads inks with alpha
            continue
        if pixels.dtype == np.uint8 and path.name != "hpredict.tiff":  # Pillow divides that one by its alpha
            assert distance(pixels, pillow_decode(content)) == 0, path
        else:
            assert distance(to_dtype(pixels, UINT8), dali_decode(content)) <= 1, path


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith(("palette", "bilevel", "grey."))])
def test_indices_are_pillows(name):
    expected = np.asarray(Image.open(io.BytesIO(FILES[name])))[..., None].astype(np.uint8)
    np.testing.assert_array_equal(decode(FILES[name], "indices"), expected, strict=True)
    np.testing.assert_array_equal(decode(FILES[name], "indices", dtype=np.dtype(np.int32)), expected)


@pytest.mark.parametrize("name", ["rgb.bmp", "rgb.tiff", "rgb.ppm", "rgb.avif", "deep1.tiff", "deep1.jp2"])
def test_other_images_have_no_indices(name):
    with pytest.raises(BadSampleError, match="needs an image with a palette"):
        decode(FILES[name], "indices")


@pytest.mark.parametrize("name", ["rgb.bmp", "rgb.tiff", "rgb.ppm", "bilevel.ppm", "palette.gif", "palette.bmp"])
def test_truncated_files_can_be_filled_as_pillow_fills_them(name, monkeypatch):
    content = FILES[name][: len(FILES[name]) * 4 // 5]
    filled = decode(content, allow_truncated=True)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    np.testing.assert_array_equal(filled, pillow_decode(content))


def test_what_cannot_be_filled_stays_an_error():
    with pytest.raises(BadSampleError, match="truncated PNM"):
        decode(b"P1 2 2 1 0 1", allow_truncated=True)


def test_comments_in_a_pnm_header():
    content = b"P5\n# a comment\n 1#inside\n2 1\n#\n255\n" + bytes(range(10, 22))
    np.testing.assert_array_equal(decode(content), pillow_decode(content))
