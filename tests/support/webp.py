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
