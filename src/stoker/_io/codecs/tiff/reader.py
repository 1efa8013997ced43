"""Checks what a TIFF claims, chooses the library that reads it, and gives its samples their meaning."""

from functools import partial

import numpy as np
from PIL import Image

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.codecs.native import Color
from stoker._io.codecs.opened import NO_INDICES, OpenedImage, sanitize_orientation
from stoker._io.codecs.tiff import by_pillow, by_tifffile
from stoker._io.codecs.tiff.directory import FAX, JPEG, OLD_JPEG, UNCOMPRESSED, Directory, Photometric, Tag

# How far each compression can shrink data: none, LZW, deflate twice and PackBits. Others get what Zstandard needs.
_BEST_RATIOS, _OTHER_RATIO = {UNCOMPRESSED: 1, 5: 4096, 8: 1032, 32946: 1032, 32773: 64}, 2**15
_HARMLESS_BYTES = 2**26
_MAX_FAX_WIDTH = 2**22  # libtiff fills 16 bytes for each column before it reads any
_MAX_CLASSIC_BYTES = 2**32 - 2**28  # leaves room for a directory


def _count_missing_bytes(tiff: Directory) -> int:
    return max(0, max(end for _, end in tiff.segments) - len(tiff.data))


def _is_sparse(tiff: Directory) -> bool:
    """Maps leave out the tiles that are blank."""
    return not min(tiff.segments)[0]


def _check_ratio(tiff: Directory, ratio: int) -> None:
    if tiff.image_bytes > max(_HARMLESS_BYTES, ratio * len(tiff.data)):
        raise ValueError(f"its {len(tiff.data)} bytes cannot hold an image of {tiff.image_bytes}")


def check_claims(tiff: Directory, allow_truncated: bool) -> None:
    """Refuses a file that cannot hold the image that it describes, before any memory is taken for that."""
    rows = tiff.down * tiff.segment_height if tiff.is_tiled else tiff.height
    stored_bytes = tiff.planes * tiff.across * tiff.row_bytes * rows
    if stored_bytes > max(_HARMLESS_BYTES, 4 * tiff.image_bytes):
        raise ValueError(f"its tiles of {tiff.segment_width} x {tiff.segment_height} are far larger than the image")
    if tiff.compression in FAX and tiff.segment_width > _MAX_FAX_WIDTH:
        raise ValueError(f"a fax cannot be {tiff.segment_width} pixels wide")
    if tiff.compression == OLD_JPEG:
        return
    if _count_missing_bytes(tiff) > (max(stored_bytes, _HARMLESS_BYTES) if allow_truncated else 0):
        raise EOFError
    is_incomplete = allow_truncated or _is_sparse(tiff)
    _check_ratio(tiff, _OTHER_RATIO if is_incomplete else _BEST_RATIOS.get(tiff.compression, _OTHER_RATIO))


def _count_channels(tiff: Directory) -> int:
    is_plain = tiff.photometric <= Photometric.RGB or (tiff.photometric == Photometric.YCBCR and tiff.bands == 1)
    return tiff.bands if is_plain else 3


def _widen(samples: Array, bits: int) -> Array:
    """To the range of their type. DALI shifts deep samples, and Pillow stretches shallow ones."""
    if samples.dtype.kind != "u" or bits >= 16 or bits == 8:
        return samples
    return samples << 16 - bits if bits > 8 else np.rint(np.linspace(0, 255, 2**bits)).astype(np.uint8)[samples]


def _interpret(tiff: Directory, samples: Array, wants_indices: bool) -> Array:
    if tiff.photometric == Photometric.PALETTE:
        palette = (np.array(tiff.get_all(Tag.COLOR_MAP)) >> 8).astype(np.uint8).reshape(3, -1).T
        return samples[..., :1] if wants_indices else palette[samples[..., 0]]
    if wants_indices:
        return samples
    samples = _widen(samples, tiff.bits)
    if tiff.get(Tag.PHOTOMETRIC, -1) == Photometric.WHITE_IS_ZERO and samples.dtype in (np.uint8, np.uint16):
        return ~samples
    if tiff.photometric <= Photometric.RGB or (tiff.photometric == Photometric.YCBCR and tiff.compression == JPEG):
        return samples
    mode, bands = ("CMYK", 4) if tiff.photometric == Photometric.CMYK else ("YCbCr", 3)
    is_subsampled = mode == "YCbCr" and tiff.get_all(Tag.YCBCR_SUBSAMPLING) != (1, 1)
    if tiff.photometric not in (Photometric.CMYK, Photometric.YCBCR) or tiff.kind != "u" or is_subsampled:
        raise ValueError(f"the photometric interpretation {tiff.photometric} is not read in this layout")
    high_bytes = (samples[..., :bands] >> 8 * samples.itemsize - 8).astype(np.uint8)
    return np.asarray(Image.frombytes(mode, (tiff.width, tiff.height), high_bytes.tobytes()).convert("RGB"))


def _load(tiff: Directory, color: Color, allow_truncated: bool) -> Array:
    wants_indices = color == "indices"
    is_shallow_gray = tiff.bands == 1 and tiff.bits <= 8 and tiff.kind == "u"
    if wants_indices and not (tiff.photometric == Photometric.PALETTE or is_shallow_gray):
        raise BadSampleError(NO_INDICES)
    if tiff.kind == "c" or len(set(tiff.get_all(Tag.BITS, tiff.bands))) > 1:
        raise ValueError("its samples are complex, or its bands differ in depth")
    allow_truncated &= tiff.compression == UNCOMPRESSED  # Pillow's switch does not reach the others either
    check_claims(tiff, allow_truncated)
    suits_pillow = tiff.compression == OLD_JPEG or (
        not _is_sparse(tiff) and max(tiff.segments)[1] - min(tiff.segments)[0] < _MAX_CLASSIC_BYTES
    )
    has_samples = suits_pillow and by_pillow.can_load_samples(tiff)
    is_raw = tiff.compression == UNCOMPRESSED and tiff.photometric in (Photometric.BLACK_IS_ZERO, Photometric.RGB)
    if suits_pillow and not (has_samples and is_raw) and by_pillow.can_load_picture(tiff):
        return by_pillow.load_picture(tiff, wants_indices, allow_truncated)[..., : _count_channels(tiff)]
    if has_samples:
        return _interpret(tiff, by_pillow.load_samples(tiff, allow_truncated), wants_indices)
    return _interpret(tiff, by_tifffile.load_samples(tiff, _count_missing_bytes(tiff)), wants_indices)


def is_plain_picture(tiff: Directory) -> bool:
    """Whether every library reads it alike: 8-bit grey or RGB, with nothing else said of it."""
    has_notes = Tag.XMP in tiff or Tag.EXTRA_SAMPLES in tiff  # XMP can hold an orientation
    is_gray_or_rgb = (tiff.photometric, tiff.bands) in ((Photometric.BLACK_IS_ZERO, 1), (Photometric.RGB, 3))
    return is_gray_or_rgb and (tiff.kind, tiff.bits) == ("u", 8) and not has_notes


def open_tiff(data: Array) -> OpenedImage:
    return open_directory(Directory(data))


def open_directory(tiff: Directory) -> OpenedImage:
    if tiff.bands > 4:  # a batch is allocated from its headers, and `max_pixels` bounds only the sides
        _check_ratio(tiff, _OTHER_RATIO)
    orientation = sanitize_orientation(tiff.get(Tag.ORIENTATION, 1))
    return OpenedImage("TIFF", tiff.height, tiff.width, _count_channels(tiff), orientation, partial(_load, tiff))
