import io
import struct

import numpy as np
import pytest
from PIL import Image

from stoker import DataError, _native, types
from stoker._core.errors import BadSampleError
from stoker._io.codecs import native
from stoker._lazy.image.decoders import PEER_DECODER
from tests.support import webp
from tests.support.images import as_array, encode, picture
from tests.support.parity import assert_matches_dali, run
from tests.support.seek_index import use_index

SIZE = 117, 143
RGB, RGBA = picture(*SIZE), picture(*SIZE, 4)
LOSSY, LOSSLESS, ALPHA = encode(RGB, "WEBP"), encode(RGB, "WEBP", lossless=True), encode(RGBA, "WEBP")


def with_filtered_alpha(method):
    """Few levels, which libwebp decodes by a path of their own. They are a lossless image's green."""
    levels = np.zeros_like(RGB)
    levels[..., 1] = RGB[..., 0] // 64
    stream = webp.image_chunks(encode(levels, "WEBP", lossless=True))[13:]
    alpha = webp.chunk(b"ALPH", bytes([method << 2 | 1]) + stream)
    return webp.extended(webp.ALPHA, SIZE, alpha, webp.image_chunks(LOSSY))


FILES = {
    "lossy": LOSSY,
    "coarse": encode(RGB, "WEBP", quality=5),
    "lossless": LOSSLESS,
    "palette": encode(RGB // 128 * 200, "WEBP", lossless=True),
    "alpha": ALPHA,
    "lossless alpha": encode(RGBA, "WEBP", lossless=True),
    **{f"alpha filter {method}": with_filtered_alpha(method) for method in range(4)},
    "one pixel": encode(RGB[:1, :1], "WEBP"),
    "trailer": LOSSY + b"more",
    "frame": webp.animation(ALPHA, SIZE, (40, 62), (200, 260)),
    "opaque frame": webp.animation(LOSSLESS, SIZE, (2, 0), (160, 143), flags=0),
}

pytestmark = pytest.mark.usefixtures("own_index")


def with_pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def decode_windows(content, windows, **options):
    """A window is its top, left, height and width."""

    def graph(lib, files, anchors, shapes):
        return lib.fn.decoders.image_slice(files, anchors, shapes, axes=[0, 1], **options)

    windows = np.int32(windows)
    return run(graph, [as_array(content)] * len(windows), windows[:, :2].copy(), windows[:, 2:].copy())[0].samples


@pytest.mark.parametrize("name", FILES)
def test_every_window_has_pillows_pixels(name):
    expected, rng = with_pillow(FILES[name]), np.random.default_rng(0)
    np.testing.assert_array_equal(native.decode(FILES[name], "stored")[0], expected, strict=True)
    corners = rng.integers(expected.shape[:2], size=(40, 2))
    windows = np.hstack([corners, rng.integers(1, expected.shape[:2] - corners, endpoint=True)])
    for options, channels in ({}, 3), ({"output_type": types.ANY_DATA}, 4):
        for (y, x, height, width), got in zip(windows, decode_windows(FILES[name], windows, **options), strict=True):
            np.testing.assert_array_equal(got, expected[y : y + height, x : x + width, :channels], strict=True)


def test_it_matches_dali():
    turned = [encode(RGB, "WEBP", orientation=orientation) for orientation in range(1, 9)]
    files = [as_array(content) for content in (LOSSY, LOSSLESS, ALPHA, *turned)]

    def graph(lib, files):
        crop = lib.fn.decoders.image_crop(files, crop=(31, 50), crop_pos_x=0.3, crop_pos_y=0.6)
        return [lib.fn.decoders.image(files), crop]

    assert_matches_dali(graph, files, exact=True)


@pytest.mark.parametrize("name", ["lossy", "lossless", "alpha", "frame"])
@pytest.mark.parametrize("kept", [14, 27, 500, -1])
def test_truncation_is_found_from_any_window(name, kept):
    with pytest.raises(DataError, match="truncated WebP"):
        decode_windows(FILES[name][:kept], [(0, 0, 1, 1)])


def shorten(content, kind):
    """Removes the last quarter of a chunk, and corrects the sizes."""
    at = content.index(kind)
    size = int.from_bytes(content[at + 4 : at + 8], "little")
    shorter = webp.chunk(kind, content[at + 8 : at + 8 + size * 3 // 4])
    return webp.container(content[12:at], shorter, content[at + 8 + size + size % 2 :])


@pytest.mark.parametrize(("content", "kind"), [(LOSSY, b"VP8 "), (LOSSLESS, b"VP8L"), (ALPHA, b"ALPH")], ids=len)
@pytest.mark.parametrize("mib", ["0", "8"])
def test_damage_below_a_window_is_found_at_every_visit(content, kind, mib):
    use_index(mib)
    damaged = shorten(content, kind)
    with pytest.raises(OSError, match="failed"):
        with_pillow(damaged)
    for _ in range(2):
        with pytest.raises(DataError, match="damaged WebP"):
            decode_windows(damaged, [(0, 0, 1, 1)])


def test_the_index_remembers_a_sound_file():
    for _ in range(3):
        decode_windows(LOSSLESS, [(0, 0, 1, 1)])
    counts = _native.seek_index_counts()
    assert counts["entries"] == 1 and counts["hits"] >= 2


@pytest.mark.parametrize("content", [LOSSY, LOSSLESS], ids=["lossy", "lossless"])
def test_a_truncated_file_can_give_its_first_rows(content):
    pixels, _ = native.decode(content[: len(content) * 3 // 4], "rgb", allow_truncated=True)
    rows = pixels.any(axis=(1, 2)).sum()
    assert SIZE[0] // 3 < rows < SIZE[0]
    np.testing.assert_array_equal(pixels[:rows], with_pillow(content)[:rows])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (webp.container(webp.chunk(b"JUNK", bytes(20))), "holds no image"),
        (webp.container(webp.chunk(b"VP8 ", bytes(20))), "valid header"),
        (webp.container(LOSSY[12:500]), "chunk is longer"),
        (webp.extended(0, (5, 5), webp.image_chunks(LOSSY)), "differ in size"),
        (webp.extended(webp.ANIMATION, SIZE), "without frames"),
        (webp.animation(LOSSY, SIZE, (2, 0), SIZE), "outside the canvas"),
        (webp.animation(LOSSY, SIZE, (0, 0), (16000, 16000)), "claims 16000 x 16000"),
        (webp.animation(FILES["one pixel"], (1, 1), (0, 0), (1, 2**24)), "claims 16777216 x 1 "),
        (LOSSY[:26] + struct.pack("<HH", 16000, 16000) + LOSSY[30:], "claims 16000 x 16000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_fault(content, cause):
    with pytest.raises(BadSampleError, match=cause):
        native.decode(content, "rgb")


def test_a_blank_mask_may_have_twice_as_many_pixels():
    assert (with_pillow(webp.blank(50, 60, colors=1)) == 7).all()
    assert (decode_windows(webp.blank(10_000, 10_000, colors=1), [(9000, 9000, 8, 8)])[0] == 7).all()
    for content in webp.blank(12_000, 12_000, colors=1), webp.blank(10_000, 10_000, colors=5):
        with pytest.raises(DataError, match="implausible WebP"):
            decode_windows(content, [(0, 0, 1, 1)])


def test_torchvisions_data_sets_leave_an_implausible_file_to_pillow():
    small, large = (as_array(webp.blank(side, side, colors=5)) for side in (8192, 8193))
    assert PEER_DECODER.read_native_header(small, 2**28) and not PEER_DECODER.read_native_header(large, 2**28)


def test_it_has_no_indices():
    with pytest.raises(BadSampleError, match="palette_indices"):
        native.decode(FILES["palette"], "indices")
