import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from stoker._io.codecs.png import decode_samples
from tests.support.images import png_chunk

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
FORMATS = [(kind, depth) for kind in (0, 3) for depth in (1, 2, 4, 8)]
FORMATS += [(0, 16), *((kind, depth) for kind in (2, 4, 6) for depth in (8, 16))]


def make_file(rng, kind=2, depth=8, height=40, width=23, change_rows=bytes, change_stream=bytes, interlace=0):
    """Random bytes under random filters, in several chunks."""
    rows = rng.integers(256, size=(height, 1 + (width * CHANNELS[kind] * depth + 7) // 8), dtype=np.uint8)
    rows[height // 2 :] %= 3  # neighbours that are close make ties for Paeth's filter
    rows[:, 0] = rng.integers(5, size=height)
    stream = change_stream(zlib.compress(change_rows(rows.tobytes())))
    chunks = [(b"IHDR", struct.pack(">IIBBxxB", width, height, depth, kind, interlace))]
    chunks += [(b"PLTE", rng.bytes(3 << depth))] if kind == 3 else []
    chunks += [(b"IDAT", stream[:9]), (b"IDAT", b""), (b"IDAT", stream[9:]), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


@pytest.mark.parametrize(("kind", "depth"), FORMATS)
def test_every_format_and_filter(kind, depth):
    rng = np.random.default_rng([kind, depth])
    for width in (1, 2, 5, 16, 17, 67):
        content = make_file(rng, kind, depth, width=width)
        if kind == 3:
            expected = np.asarray(Image.open(io.BytesIO(content)))[..., None]
        else:
            decoded = np.atleast_3d(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED))
            expected = decoded[..., {0: [0], 2: [2, 1, 0], 4: [0, 3], 6: [2, 1, 0, 3]}[kind]]
        np.testing.assert_array_equal(decode_samples(content), expected, strict=True)


@pytest.mark.parametrize(
    "fault",
    [
        {"change_rows": lambda rows: rows[:-1]},
        {"change_rows": lambda rows: rows + b"\0"},
        {"change_rows": lambda rows: b"\5" + rows[1:]},
        {"change_stream": lambda stream: stream[:-4] + bytes(4)},
        {"interlace": 1},
        {"depth": 4},
    ],
)
def test_an_irregular_file_is_left_to_pillow(fault):
    assert decode_samples(make_file(np.random.default_rng(0), **fault)) is None
