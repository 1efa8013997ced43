"""Odd EXIF data and misplaced PNG chunks give what each peer gives."""

import struct
import zlib

import cv2
import numpy as np
import pytest
import torchvision.io as theirs

from stoker import io as ours
from tests.support import webp
from tests.support.images import encode, picture, png, png_chunk

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

PIXELS = picture(6, 9)
JPEG, PNG, WEBP = encode(PIXELS), png(PIXELS), encode(PIXELS, "WEBP")
TAGS = 0x112, 0x112, 0x112, 0x10E, 0x10F, 0x110, 0x11A, 0x11B, 0x128, 0x131, 0x132, 0x13E, 0x13F, 0x211, 0x214, 0x8298


def draw_exif(rng):
    order, mark = [("<", b"II"), (">", b"MM"), ("<", b"II"), (">", b"XX")][rng.integers(4)]
    entries = b""
    for tag in rng.choice(TAGS, 4):
        value = rng.integers(10 if tag == 0x112 else 80)
        field = struct.pack(order + ("H2x" if tag == 0x112 and rng.random() < 0.8 else "I"), value)
        entries += struct.pack(order + "HHI", tag, rng.integers(6), rng.choice([1, 4, 5, 30])) + field
    block = mark + struct.pack(order + "HIH", rng.choice([42] * 9 + [0]), 8, rng.integers(2, 7)) + entries + bytes(20)
    return block[: rng.integers(len(block))] if rng.random() < 0.2 else block


def add_to_jpeg(rng, blocks):
    bodies = [rng.choice(["Exif\0\0!"] * 4 + ["http:/!"])[:6].encode() + block for block in blocks]
    return JPEG[:2] + b"".join(struct.pack(">HH", 0xFFE1, len(body) + 2) + body for body in bodies) + JPEG[2:]


def add_to_png(rng, blocks):
    chunks = [png_chunk(b"eXIf", block + b"?" * (rng.random() < 0.1)) for block in blocks]
    chunks = [chunk[:-4] + bytes(4) if rng.random() < 0.1 else chunk for chunk in chunks]
    early = rng.integers(3)
    return b"".join([PNG[:33], *chunks[:early], PNG[33:-12], *chunks[early:], PNG[-12:]])


def add_to_webp(rng, blocks):
    chunks = [webp.chunk(b"EXIF", b"Exif\0\0" * (rng.random() < 0.1) + block) for block in blocks]
    return webp.extended(webp.EXIF * (rng.random() < 0.9), PIXELS.shape[:2], webp.image_chunks(WEBP), *chunks)


@pytest.mark.parametrize("add", [add_to_jpeg, add_to_png, add_to_webp])
def test_odd_exif_data(add, tmp_path):
    rng, path, shapes = np.random.default_rng(0), tmp_path / "image", set()
    for trial in range(250):
        path.write_bytes(add(rng, [draw_exif(rng) for _ in range(rng.integers(1, 3))]))
        result = ours.imread(path)
        assert np.array_equal(result, cv2.imread(path)), trial
        assert np.array_equal(ours.decode_image(path, "RGB", True), theirs.decode_image(path, "RGB", True)), trial
        shapes.add(result.shape)
    assert len(shapes) == 2


def state_gamma(value):
    return png_chunk(b"gAMA", value.to_bytes(4))


PALETTE, SRGB = png_chunk(b"PLTE", np.random.default_rng(0).bytes(300)), png_chunk(b"sRGB", b"\0")
ALPHA = png_chunk(b"tRNS", bytes(range(90)))
CHUNKS = {
    "late gamma": PALETTE + state_gamma(45455),
    "late sRGB": PALETTE + SRGB,
    "both": state_gamma(70000) + SRGB + PALETTE,
    "repeated": state_gamma(70000) + state_gamma(30000) + PALETTE,
    "wrong checksum": state_gamma(45455)[:-4] + bytes(4) + state_gamma(70000) + PALETTE,
    "long gamma": png_chunk(b"gAMA", b"\0\0\xb1\x8f\0") + PALETTE,
    "unknown intent": png_chunk(b"sRGB", b"\x09") + PALETTE,
    **{f"gamma {value}": state_gamma(value) + PALETTE for value in (0, 16, 95000, 95300, 105000, 105100, 2**31 + 5)},
    "alpha": PALETTE + ALPHA,
    "early alpha": ALPHA + PALETTE,
    "long alpha": PALETTE + png_chunk(b"tRNS", bytes(101)),
    "damaged alpha": PALETTE + ALPHA[:-4] + bytes(4),
}


@pytest.mark.parametrize("name", CHUNKS)
@pytest.mark.parametrize(("color_type", "channels"), [(3, 1), (2, 3)], ids=["palette", "rgb"])
def test_png_chunks_count_only_where_libpng_takes_them(name, color_type, channels, tmp_path):
    rows = b"".join(b"\0" + row.tobytes() for row in picture(20, 30, channels) // 2)
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", 30, 20, 8, color_type))
    path = tmp_path / "a.png"
    path.write_bytes(PNG[:8] + header + CHUNKS[name] + png_chunk(b"IDAT", zlib.compress(rows)) + PNG[-12:])
    for flags in (-1, 0, 1):
        np.testing.assert_array_equal(ours.imread(path, flags), cv2.imread(path, flags), strict=True)
    np.testing.assert_array_equal(ours.decode_image(path, "GRAY"), theirs.decode_image(path, "GRAY"), strict=True)
