"""The first directory of a TIFF, which says how its pixels are stored."""

import enum
import struct
from collections.abc import Mapping, Sequence

import numpy as np

from stoker._core.batch import Array


class Tag(enum.IntEnum):
    """Those that bear on the pixels."""

    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    BANDS = 277
    ROWS_PER_STRIP = 278
    STRIP_SIZES = 279
    PLANAR = 284
    GROUP3_OPTIONS = 292
    GROUP4_OPTIONS = 293
    PREDICTOR = 317
    COLOR_MAP = 320
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_SIZES = 325
    INK_SET = 332
    EXTRA_SAMPLES = 338
    SAMPLE_FORMAT = 339
    JPEG_TABLES = 347
    OLD_JPEG_PROCESS = 512
    OLD_JPEG_OFFSET = 513
    OLD_JPEG_SIZE = 514
    OLD_JPEG_RESTARTS = 515
    OLD_JPEG_QUANTIZERS = 519
    OLD_JPEG_DC_TABLES = 520
    OLD_JPEG_AC_TABLES = 521
    YCBCR_COEFFICIENTS = 529
    YCBCR_SUBSAMPLING = 530
    YCBCR_POSITIONING = 531
    REFERENCE_BLACK_WHITE = 532


class Photometric(enum.IntEnum):
    WHITE_IS_ZERO = 0
    BLACK_IS_ZERO = 1
    RGB = 2
    PALETTE = 3
    CMYK = 5
    YCBCR = 6


UNCOMPRESSED, OLD_JPEG, JPEG = 1, 6, 7

_TAGS = frozenset(Tag)
_STRIPS, _TILES = (Tag.STRIP_OFFSETS, Tag.STRIP_SIZES), (Tag.TILE_OFFSETS, Tag.TILE_SIZES)
_POINTERS = {Tag.STRIP_OFFSETS, Tag.TILE_OFFSETS, Tag.OLD_JPEG_OFFSET}
_POINTERS |= {Tag.OLD_JPEG_QUANTIZERS, Tag.OLD_JPEG_DC_TABLES, Tag.OLD_JPEG_AC_TABLES}
_LONG = 4
# NumPy's type for each of TIFF's. Fractions and floats are only ever copied.
_TYPES = {1: "u1", 3: "u2", 4: "u4", 5: "V8", 6: "i1", 7: "u1", 8: "i2", 9: "i4", 10: "V8", 11: "V4", 12: "V8"}
_TYPES |= {13: "u4", 16: "u8", 17: "i8", 18: "u8"}
_WIDE_TYPES = 16, 17, 18  # BigTIFF's
_MAX_ENTRIES = 2**16


def _read_entries(data: Array, order: str) -> dict[int, tuple[int, Array]]:
    """The type and the values of each tag. The values are views of the file."""
    word, counter = ("Q", "Q") if 43 in data[2:4].tolist() else ("I", "H")
    word_size, entry = struct.calcsize(order + word), struct.Struct(f"{order}HH{word}{word}")
    try:
        (start,) = struct.unpack_from(order + word, data.data, word_size)
        (count,) = struct.unpack_from(order + counter, data.data, start)
        start += struct.calcsize(order + counter)
        positions = range(start, start + min(count, _MAX_ENTRIES) * entry.size, entry.size)
        fields = [(at, *entry.unpack_from(data.data, at)) for at in positions]
    except (struct.error, OverflowError):
        raise EOFError from None
    entries = {}
    for at, tag, kind, length, offset in fields:
        if tag in _TAGS and kind in _TYPES and length:
            dtype = np.dtype(order + _TYPES[kind])
            if length * dtype.itemsize <= word_size:
                offset = at + entry.size - word_size
            if offset + length * dtype.itemsize > len(data):
                raise EOFError
            entries[tag] = kind, np.frombuffer(data, dtype, length, offset)
    return entries


class Directory:
    """The layout of the first image. A segment is a strip or a tile.

    Attributes:
        order: The byte order, as NumPy writes it.
        kind: That of a sample, as NumPy writes it.
        planes: How many bands have segments of their own, or 1.
    """

    def __init__(self, data: Array) -> None:
        self.data, self.order = data, "<" if data[0] == ord("I") else ">"
        self._entries = _read_entries(data, self.order)
        self.height, self.width = self.get(Tag.HEIGHT, 0), self.get(Tag.WIDTH, 0)
        self.compression = self.get(Tag.COMPRESSION, UNCOMPRESSED)
        self.photometric = self.get(Tag.PHOTOMETRIC, Photometric.WHITE_IS_ZERO)
        is_old_color = self.compression == OLD_JPEG
        self.bands, self.bits = self.get(Tag.BANDS, 3 if is_old_color else 1), self.get(Tag.BITS, 1)
        self.kind = {1: "u", 2: "i", 3: "f", 4: "u"}.get(self.get(Tag.SAMPLE_FORMAT, 1), "c")
        self.planes = self.bands if self.get(Tag.PLANAR, 1) == 2 else 1
        self.is_tiled = Tag.TILE_WIDTH in self._entries
        self.segment_width = self.get(Tag.TILE_WIDTH, self.width)
        rows = min(self.get(Tag.ROWS_PER_STRIP, 0) or self.height, self.height)
        self.segment_height = self.get(Tag.TILE_HEIGHT, 0) if self.is_tiled else rows
        if min(self.height, self.width, self.bands, self.bits, self.segment_height, self.segment_width) < 1:
            raise ValueError("its directory gives no size, or one of 0")
        if max(self.height, self.width, self.bands) >= 2**31:
            raise ValueError(f"its directory gives the size {self.width} x {self.height} x {self.bands}")
        self.across, self.down = -(-self.width // self.segment_width), -(-self.height // self.segment_height)
        self.row_bytes = -(-self.segment_width * self.bands // self.planes * self.bits // 8)  # of one segment

    def get_all(self, *tags: Tag) -> Array:
        """The integers of the first of these tags that it has."""
        for tag in tags:
            if tag in self._entries and (values := self._entries[tag][1]).dtype.kind != "V":
                return values
        return np.zeros(0, np.int64)

    def get(self, tag: Tag, default: int) -> int:
        values = self.get_all(tag)
        return int(values[0]) if len(values) else default

    def find_segments(self) -> tuple[Array, Array]:
        """The offset and the size of each, plane by plane. Those of a truncated file may lie beyond its end."""
        count, end = self.across * self.down * self.planes, len(self.data)
        offsets = self.get_all(Tag.STRIP_OFFSETS, Tag.TILE_OFFSETS)[:count].astype(np.int64).clip(0, end)
        if len(offsets) < count:
            raise ValueError("its strips or tiles do not cover the image")
        sizes = self.get_all(Tag.STRIP_SIZES, Tag.TILE_SIZES)[:count].astype(np.int64).clip(0, end + 1)
        if self.compression == UNCOMPRESSED:  # writers get these wrong, and readers do not need them
            sizes = np.full(count, min(self.row_bytes * self.segment_height, end))
        elif len(sizes) < count or (count == 1 and not sizes[0]):
            sizes = end - offsets
        return offsets, sizes

    def write(self, changes: Mapping[Tag, Sequence[int] | Array], plane: int | None = None) -> bytes:
        """A TIFF with only this image, or one of its planes. A tag that is changed to no values is left out.

        The directory comes first, so that the data of a truncated file still ends early.
        """
        long, body = np.dtype(f"{self.order}u4"), self.data
        if self.compression != OLD_JPEG:  # its tables can be anywhere
            offsets, sizes = self.find_segments()
            if plane is not None:
                offsets, sizes = offsets.reshape(self.planes, -1)[plane], sizes.reshape(self.planes, -1)[plane]
            body = body[offsets.min() : (offsets + sizes).max()]
            own, other = (_TILES, _STRIPS) if self.is_tiled else (_STRIPS, _TILES)
            changes = {**changes, own[0]: offsets - offsets.min(), own[1]: sizes, other[0]: (), other[1]: ()}
        entries = self._entries | {tag: (_LONG, np.array(values, long)) for tag, values in changes.items()}
        entries = {
            tag: (_LONG, values.astype(long)) if kind in _WIDE_TYPES or tag in _POINTERS else (kind, values)
            for tag, (kind, values) in sorted(entries.items())
            if len(values)
        }
        at = 8 + 2 + 12 * len(entries) + 4
        body_start = at + sum(values.nbytes for _, values in entries.values() if values.nbytes > 4)
        fields, long_values = [], []
        for tag, (kind, values) in entries.items():
            is_pointer = tag in _POINTERS and (self.compression != OLD_JPEG or values.any())
            field = ((values + body_start).astype(long) if is_pointer else values).tobytes()
            if len(field) > 4:
                long_values.append(field)
                field, at = struct.pack(self.order + "I", at), at + len(field)
            fields.append(struct.pack(self.order + "HHI4s", tag, kind, len(values), field))
        header = self.data[:2].tobytes() + struct.pack(self.order + "HIH", 42, 8, len(entries))
        return b"".join([header, *fields, bytes(4), *long_values, body.data])
