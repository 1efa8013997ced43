"""Files of every kind that the readers must tell apart, by name."""

import io

import numpy as np
from PIL import Image

from tests.support import images
from tests.support.images import encode, picture, png, png_chunk, pnm

RGB, RGBA = picture(), picture(channels=4)


def insert_chunk(content, kind, body):
    return content[:33] + png_chunk(kind, body) + content[33:]


def make_animation(**options):
    frames = [Image.fromarray(RGB).convert("P") for _ in range(3)]
    for at, frame in enumerate(frames):
        frame.paste(40 + at, (5 * at, 3, 5 * at + 9, 20))
    frames[0].save(file := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:], **options)
    return file.getvalue()


FILES = {
    **images.jpeg_files(),
    **images.other_files(),
    **{
        f"turned{at}.{kind.lower()}": encode(RGB, kind, orientation=at)
        for kind in ("JPEG", "PNG")
        for at in range(2, 9)
    },
    "turned.webp": encode(RGB, "WEBP", orientation=6),
    "turned.tiff": encode(RGB, "TIFF", orientation=3),
    "turned_square.tiff": encode(RGB[:, :37], "TIFF", orientation=6),
    "turned_cmyk.jpg": encode(RGB, mode="CMYK", orientation=8),
    "indexed.jpg": images.jpeg(picture(150, 203)),
    "palette_alpha.png": encode(RGB, "PNG", mode="P", transparency=bytes(range(200))),
    "grey_key.png": encode(RGB, "PNG", mode="L", transparency=128),
    "rgb_key.png": encode(RGB, "PNG", transparency=tuple(RGB[0, 0].tolist())),
    "srgb.png": insert_chunk(png(RGB), b"sRGB", b"\0"),
    "gamma.png": insert_chunk(png(RGB), b"gAMA", (55000).to_bytes(4)),
    "transparent.gif": encode(RGB, "GIF", mode="P", transparency=110, optimize=False),
    "kept.gif": make_animation(disposal=1),
    "cleared.gif": make_animation(disposal=2, transparency=110),
    "grey_alpha.tiff": encode(RGBA, "TIFF", mode="LA"),
    "ten_bits.pgm": pnm(picture(channels=1).astype(np.uint16) * 3, 1000),
    "hundred.pgm": pnm(picture(channels=1) // 3, 100),
    "text.ppm": pnm(RGB // 3, 100, plain=True) + b"\n",
}


def write(folder, name, content=None):
    (path := folder / name).write_bytes(FILES[name] if content is None else content)
    return path
