"""Reads TIFFs without the extra. Pillow gets a copy whose directory describes the pixels in a way that it can hold."""

import io
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin

from stoker._core.batch import Array
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.pillow_image import load_image, prepare_to_load, to_array
from stoker._io.codecs.tiff.directory import FAX, JPEG, OLD_JPEG, UNCOMPRESSED, Directory, Photometric, Tag

_PREDICTING = 5, 8, 32946, 34925, 50000  # LZW, deflate twice, LZMA and Zstandard
_OF_BYTES = UNCOMPRESSED, 32773, *_PREDICTING  # and PackBits
_OF_PICTURES = *FAX, OLD_JPEG, JPEG, 32809  # and ThunderScan
_HORIZONTAL, _FLOATING_POINT = 2, 3
_PADDING, _PLAIN_ALPHA = 0, 2
_SMALL_FILE_BYTES = 2**20  # which are copied in less time than it takes to write a directory
_MAX_BANDS, _MAX_PLANES = 6, 1024


def _load(
    tiff: Directory, changes: Mapping[Tag, Sequence[int]], plane: int | None, allow_truncated: bool
) -> Image.Image:
    is_upright = tiff.get(Tag.ORIENTATION, 1) == 1 and Tag.XMP not in tiff
    if is_upright and not changes and not tiff.is_big and len(tiff.data) <= _SMALL_FILE_BYTES:
        content = tiff.data.tobytes()
    else:
        content = tiff.write({Tag.ORIENTATION: (), Tag.XMP: (), **changes}, plane)
    file: Any = MemoryFile(content) if allow_truncated else io.BytesIO(content)  # which is faster
    image = TiffImagePlugin.TiffImageFile(file)
    if image.size != (*changes.get(Tag.WIDTH, [tiff.width]), tiff.height):
        raise ValueError("its directory gives two sizes")
    if allow_truncated:
        load_image(image, file, allow_truncated)
    else:  # its length has been checked
        prepare_to_load(image)
    return image


def can_load_picture(tiff: Directory) -> bool:
    """Whether one of Pillow's modes has all that the file has."""
    if tiff.kind != "u" or tiff.compression not in _OF_BYTES + _OF_PICTURES:
        return False
    if tiff.planes > 1 and tiff.compression == UNCOMPRESSED:
        return False
    if tiff.photometric > Photometric.RGB or tiff.compression in _OF_PICTURES:
        return tiff.bits <= 8
    if tiff.photometric == Photometric.RGB:
        return tiff.bits == 8 and tiff.bands in (3, 4)
    return tiff.bits in (1, 2, 4, 8) and tiff.bands == 1


def load_picture(tiff: Directory, wants_indices: bool, allow_truncated: bool) -> Array:
    changes: dict[Tag, Sequence[int]] = {Tag.PLANAR: ()} if tiff.bands == 1 and tiff.get(Tag.PLANAR, 1) != 1 else {}
    # Pillow divides by premultiplied alpha, drops a band that has no stated meaning, and refuses alpha beside inks.
    if (tiff.photometric, tiff.bands) in ((Photometric.BLACK_IS_ZERO, 2), (Photometric.RGB, 4)):
        changes[Tag.EXTRA_SAMPLES] = [_PLAIN_ALPHA]
    elif tiff.photometric == Photometric.CMYK:
        changes[Tag.EXTRA_SAMPLES] = [_PADDING] * min(tiff.bands - 4, _MAX_BANDS)
    image = _load(tiff, changes, None, allow_truncated)
    pixels = to_array(image, wants_indices)
    return pixels // (255 // (2**tiff.bits - 1)) if wants_indices and image.mode == "L" else pixels


def can_load_samples(tiff: Directory) -> bool:
    if tiff.compression not in _OF_BYTES or tiff.get(Tag.PREDICTOR, 1) > _FLOATING_POINT:
        return False
    if tiff.bands == tiff.planes <= _MAX_PLANES:
        return f"{tiff.kind}{tiff.bits}" in ("u8", "u12", "u16", "u32", "i8", "i16", "i32", "f32")
    return tiff.bands <= _MAX_BANDS and tiff.kind == "u" and tiff.bits in (8, 16)


def _unpack_12_bits(rows: Array, count: int) -> Array:
    starts = np.arange(count) * 3 // 2
    pairs = rows[..., starts].astype(np.uint16) << 8 | rows[..., starts + 1]
    samples: Array = pairs >> np.resize(np.array([4, 0], np.uint16), count) & 0xFFF
    return samples


def _parse_rows(tiff: Directory, rows: Array) -> Array:
    """From the decompressed rows of segments, as (height, across, bytes), to (height, across, columns, bands)."""
    shape = *rows.shape[:2], tiff.segment_width, tiff.bands // tiff.planes
    if tiff.bits == 12:
        return _unpack_12_bits(rows, tiff.segment_width).reshape(shape)
    predictor = tiff.get(Tag.PREDICTOR, 1) if tiff.compression in _PREDICTING else 1
    size = tiff.bits // 8
    if predictor == _FLOATING_POINT:  # differences of bytes, with all the high bytes first
        planes = rows.reshape(*shape[:2], -1, shape[3]).cumsum(2, np.uint8).reshape(*shape[:2], size, -1)
        words = np.ascontiguousarray(planes.swapaxes(2, 3)).view(f">u{size}")
    else:
        words = rows.view(f"{tiff.order}u{size}")
    words = words.reshape(shape).astype(f"u{size}", copy=False)
    return (words.cumsum(2, words.dtype) if predictor == _HORIZONTAL else words).view(f"{tiff.kind}{size}")


def _view_rows(tiff: Directory, plane: int) -> Array | None:
    """A plane's bytes, if they lie in the file as they would in memory."""
    if tiff.compression != UNCOMPRESSED or tiff.across > 1 or tiff.get(Tag.FILL_ORDER, 1) != 1:
        return None
    segments = tiff.get_segments(plane)
    if segments[-1][1] > len(tiff.data) or any(one[1] != other[0] for one, other in itertools.pairwise(segments)):
        return None
    return np.frombuffer(tiff.data.data.toreadonly()[segments[0][0] : segments[-1][1]], np.uint8)


def load_samples(tiff: Directory, allow_truncated: bool) -> Array:
    """The stored numbers as HWC. Pillow only decompresses them: it takes each byte for a grey pixel."""
    changes: dict[Tag, Sequence[int]] = {
        Tag.WIDTH: [tiff.across * tiff.row_bytes],
        Tag.TILE_WIDTH: [tiff.row_bytes] * tiff.is_tiled,
        Tag.BITS: [8],
        Tag.PHOTOMETRIC: [Photometric.BLACK_IS_ZERO],
        **dict.fromkeys((Tag.BANDS, Tag.PLANAR, Tag.PREDICTOR, Tag.EXTRA_SAMPLES, Tag.SAMPLE_FORMAT), ()),
    }
    planes = []
    for plane in range(tiff.planes):
        if (rows := _view_rows(tiff, plane)) is None:
            rows = np.asarray(_load(tiff, changes, plane, allow_truncated))
        samples = _parse_rows(tiff, rows.reshape(tiff.height, tiff.across, -1))
        planes.append(samples.reshape(tiff.height, -1, tiff.bands // tiff.planes)[:, : tiff.width])
    return planes[0] if len(planes) == 1 else np.stack([plane[..., 0] for plane in planes], axis=2)
