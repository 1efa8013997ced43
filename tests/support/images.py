"""Makes test images, and files of them in many formats."""

import io
import re
import struct
import zlib

import cv2
import numpy as np
from PIL import Image


def picture(height=37, width=53, channels=3, *, dtype=np.uint8, seed=0):
    """HWC waves with some noise, so that a shift, a flip or a swap of channels shows."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width][..., None]
    down, across, phase = rng.uniform(0.05, 0.4, (3, channels))
    values = 0.5 + 0.4 * np.sin(down * y + across * x + 20 * phase) + rng.uniform(-0.1, 0.1, (height, width, channels))
    return (values if np.dtype(dtype).kind == "f" else np.rint(values * np.iinfo(dtype).max)).astype(dtype)


def as_array(content):
    return np.frombuffer(content, np.uint8)


def encode(pixels, kind="JPEG", *, mode=None, orientation=None, **options):
    """A file written by Pillow, after converting to `mode`. `orientation` is the EXIF tag's value."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def encode_with_opencv(pixels, extension, *options):
    """For what Pillow cannot write, such as 16-bit colour."""
    order = {1: [0], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[pixels.shape[2]]
    return cv2.imencode(extension, pixels[..., order], options)[1].tobytes()


def jpeg(pixels, sampling="420", *, quality=90, progressive=False, restart_interval=0):
    """`sampling` is one of 444, 422, 420, 440 and 411."""
    return encode_with_opencv(
        pixels,
        ".jpg",
        *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")),
        *(cv2.IMWRITE_JPEG_QUALITY, quality),
        *(cv2.IMWRITE_JPEG_PROGRESSIVE, int(progressive)),
        *(cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval),
    )


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(pixels, *, claimed_size=None, after_data=b""):
    """8 or 16 bits and 1 to 4 channels. `claimed_size` puts a false (height, width) in the header."""
    height, width = claimed_size or pixels.shape[:2]
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, (0, 4, 2, 6)[pixels.shape[2] - 1])
    rows = b"".join(b"\0" + row.astype(pixels.dtype.newbyteorder(">")).tobytes() for row in pixels)
    chunks = png_chunk(b"IHDR", header), png_chunk(b"IDAT", zlib.compress(rows)), after_data, png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def pnm(pixels, maxval, *, plain=False):
    height, width, channels = pixels.shape
    header = f"P{(2 if plain else 5) + (channels == 3)}\n# comment\n{width} {height}\n{maxval}\n".encode()
    if plain:
        return header + " ".join(map(str, pixels.ravel())).encode()
    return header + pixels.astype("u1" if maxval < 256 else ">u2").tobytes()


def tiff(samples, photometric, *, planar=False, extra_sample=None):
    """Uncompressed and little-endian, for layouts that other writers do not offer."""
    height, width, channels = samples.shape
    strips = [plane.tobytes() for plane in (samples.transpose(2, 0, 1) if planar else [samples])]
    tags = {256: [width], 257: [height], 258: [8 * samples.itemsize] * channels, 259: [1], 262: [photometric]}
    tags |= {273: [8 + i * len(strips[0]) for i in range(len(strips))], 277: [channels], 278: [height]}
    tags |= {279: [len(strip) for strip in strips], 284: [1 + planar]}
    if extra_sample is not None:
        tags[338] = [extra_sample]
    body, entries = b"".join(strips), b""
    for tag, values in tags.items():
        kind, code = (4, "I") if tag in (273, 279) else (3, "H")
        packed = struct.pack(f"<{len(values)}{code}", *values)
        inline = packed if len(packed) <= 4 else struct.pack("<I", 8 + len(body))
        entries += struct.pack("<HHI4s", tag, kind, len(values), inline)
        body += packed
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + struct.pack("<H", len(tags)) + entries + bytes(4)


def jpeg_files(height=37, width=53):
    """A valid file of every common kind of JPEG, by file name."""
    rgb = picture(height, width)
    return {f"{sampling}.jpg": jpeg(rgb, sampling) for sampling in ("444", "422", "420", "440", "411")} | {
        "progressive.jpg": jpeg(rgb, progressive=True),
        "restarts.jpg": jpeg(rgb, restart_interval=3),
        "grey.jpg": encode(rgb, mode="L"),
        "cmyk.jpg": encode(rgb, mode="CMYK"),
        "rgb_coded.jpg": encode(rgb, keep_rgb=True),
        "rotated.jpg": encode(rgb, orientation=6),
    }


def other_files(height=37, width=53):
    """A valid file of every other common kind, by file name."""
    rgb, rgba = picture(height, width), picture(height, width, 4)
    deep = {channels: picture(height, width, channels, dtype=np.uint16) for channels in (1, 2, 3, 4)}
    second_frame = {"save_all": True, "append_images": [Image.fromarray(255 - rgb)]}
    return {
        **{f"rgb.{kind.lower()}": encode(rgb, kind) for kind in ("PNG", "BMP", "TIFF", "WEBP", "PPM", "AVIF")},
        **{f"grey.{kind.lower()}": encode(rgb, kind, mode="L") for kind in ("PNG", "BMP", "TIFF", "PPM", "GIF")},
        **{f"bilevel.{kind.lower()}": encode(rgb, kind, mode="1") for kind in ("PNG", "BMP", "PPM")},
        **{f"palette.{kind.lower()}": encode(rgb, kind, mode="P") for kind in ("PNG", "BMP", "TIFF", "GIF")},
        **{f"alpha.{kind.lower()}": encode(rgba, kind) for kind in ("PNG", "TIFF", "WEBP")},
        **{f"animated.{kind.lower()}": encode(rgb, kind, **second_frame) for kind in ("PNG", "WEBP", "GIF")},
        **{f"deep{channels}.png": png(pixels) for channels, pixels in deep.items()},
        "deep1.tiff": encode(deep[1], "TIFF"),
        "deep3.tiff": encode_with_opencv(deep[3], ".tiff"),
        "deep3.ppm": pnm(deep[3], 65535),
        "deep1.jp2": encode(deep[1], "JPEG2000"),
        "rgb.jp2": encode(rgb, "JPEG2000"),
        "grey_alpha.png": encode(rgba, "PNG", mode="LA"),
        "lossless.webp": encode(rgb, "WEBP", lossless=True),
        "lzw.tiff": encode(rgb, "TIFF", compression="tiff_lzw"),
        "bilevel.tiff": encode(rgb, "TIFF", mode="1", compression="group4"),
        "cmyk.tiff": encode(rgb, "TIFF", mode="CMYK"),
        "premultiplied.tiff": tiff(rgba, 2, extra_sample=1),
        "float.tiff": encode(picture(height, width, 1, dtype=np.float32), "TIFF"),
    }


def bad_files():
    """Files that no decoder should accept, by file name."""
    whole, whole_png = jpeg(picture(96, 128)), png(picture())
    middle = len(whole) // 2
    return {
        "empty.jpg": b"",
        "text.jpg": b"<html>404 Not Found</html>",
        "header_only.jpg": whole[:100],
        "truncated.jpg": whole[:middle],
        "gap.jpg": whole[:middle] + whole[middle + 1000 :],
        "zeroed_tail.jpg": whole[:middle] + bytes(20 * middle),
        "truncated.png": whole_png[: len(whole_png) // 2],
        "damaged.png": whole_png[:1000] + bytes(8) + whole_png[1008:],
    }


def pad_restarts(content, padding):
    """A JPEG with `padding` before each restart marker. A function gives new bytes for each."""
    make, scan = padding if callable(padding) else lambda: padding, content.index(b"\xff\xda")
    return content[:scan] + re.sub(rb"\xff[\xd0-\xd7]", lambda found: make() + found[0], content[scan:])


def with_leftover(content):
    """A whole JPEG that has bytes like compressed data after its last block."""
    return content[:-2] + bytes(range(1, 66)) + content[-2:]
