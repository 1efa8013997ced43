"""Builds WebP files that no encoder writes."""

import struct

ANIMATION, EXIF, ALPHA = 2, 8, 16


def chunk(kind, body):
    return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def container(*chunks):
    return chunk(b"RIFF", b"WEBP" + b"".join(chunks))


def image_chunks(content):
    """Those of a still image."""
    return content[30 if content[12:16] == b"VP8X" else 12 :]


def _pack_size(height, width):
    return (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")


def extended(flags, size, *chunks):
    return container(chunk(b"VP8X", struct.pack("<I", flags) + _pack_size(*size)), *chunks)


def animation(still, size, corner, canvas, flags=ALPHA):
    """Two frames on a white background. The corner's row and column are even."""
    place = b"".join((at // 2).to_bytes(3, "little") for at in reversed(corner))
    frame = chunk(b"ANMF", place + _pack_size(*size) + bytes(4) + image_chunks(still))
    return extended(flags | ANIMATION, canvas, chunk(b"ANIM", b"\xff" * 4 + bytes(2)), frame, frame)


def blank(height, width, colors):
    """A lossless image of grey level 7. Each of its prefix codes has one symbol, so its pixels take no bits."""

    def codes(*symbols):
        return [field for symbol in symbols for field in ((0b101, 3), (symbol, 8))]

    fields = [(0x2F, 8), (width - 1, 14), (height - 1, 14), (0, 4)]
    fields += [(0b111, 3), (colors - 1, 8), (0, 1), *codes(7, 7, 7, 255, 0)]  # the palette
    fields += [(0, 3), *codes(0, 0, 0, 0, 0)]
    bits = 0
    for value, length in reversed(fields):
        bits = bits << length | value
    return container(chunk(b"VP8L", bits.to_bytes(24, "little")))
