"""The first directory of a TIFF, which says how its pixels are stored."""

import enum
import functools
import struct
from collections.abc import Mapping, Sequence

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
    XMP = 700


class Photometric(enum.IntEnum):
    WHITE_IS_ZERO = 0
    BLACK_IS_ZERO = 1
    RGB = 2
    PALETTE = 3
    CMYK = 5
    YCBCR = 6


UNCOMPRESSED, OLD_JPEG, JPEG = 1, 6, 7
FAX = 2, 3, 4, 32771

_TAGS = frozenset(map(int, Tag))
_STRIPS, _TILES = (Tag.STRIP_OFFSETS, Tag.STRIP_SIZES), (Tag.TILE_OFFSETS, Tag.TILE_SIZES)
_POINTERS = {Tag.STRIP_OFFSETS, Tag.TILE_OFFSETS, Tag.OLD_JPEG_OFFSET}
_POINTERS |= {Tag.OLD_JPEG_QUANTIZERS, Tag.OLD_JPEG_DC_TABLES, Tag.OLD_JPEG_AC_TABLES}
_CLASSIC_VERSION, _BIG_VERSION = 42, 43
_LONG = 4
# The letters of `struct` for TIFF's types of integers. Its fractions are only ever copied.
_INTEGERS = {1: "B", 3: "H", 4: "I", 6: "b", 7: "B", 8: "h", 9: "i", 13: "I", 16: "Q", 17: "q", 18: "Q"}
_SIZES = {5: 8, 10: 8} | {kind: struct.calcsize(f"<{letter}") for kind, letter in _INTEGERS.items()}
_WIDE_TYPES = 16, 17, 18  # BigTIFF's
_MAX_ENTRIES = 2**16

_Entry = tuple[int, int, bytes | memoryview]  # the type, the number of values, and their bytes


def _read_entries(view: memoryview, order: str, is_big: bool) -> dict[int, _Entry]:
    word, word_size, counter = ("Q", 8, "Q") if is_big else ("I", 4, "H")
    entry, entries = struct.Struct(f"{order}HH{word}{word}"), dict[int, _Entry]()
    try:
        (start,) = struct.unpack_from(order + word, view, word_size)
        (count,) = struct.unpack_from(order + counter, view, start)
        start += struct.calcsize(order + counter)
        for at in range(start, start + min(count, _MAX_ENTRIES) * entry.size, entry.size):
            tag, kind, length, offset = entry.unpack_from(view, at)
            if tag in _TAGS and (size := length * _SIZES.get(kind, 0)):
                offset = at + entry.size - word_size if size <= word_size else offset
                if offset + size > len(view) and tag != Tag.XMP:
                    raise EOFError
                entries.setdefault(tag, (kind, length, view[offset : offset + size]))  # as in libtiff
    except (struct.error, OverflowError):
        raise EOFError from None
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
        self.is_big = _BIG_VERSION in data.data[2:4]
        self._entries = _read_entries(data.data, self.order, self.is_big)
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
        if max(self.height, self.width) >= 2**31 or self.bands >= 2**16:
            raise ValueError(f"its directory gives the size {self.width} x {self.height} x {self.bands}")
        self.across, self.down = -(-self.width // self.segment_width), -(-self.height // self.segment_height)
        self.image_bytes = self.height * self.width * self.bands * self.bits // 8
        self.row_bytes = -(-self.segment_width * self.bands // self.planes * self.bits // 8)  # of one segment

    def __contains__(self, tag: Tag) -> bool:
        return tag in self._entries

    def get_all(self, tag: int, limit: int = 3 * 2**16) -> tuple[int, ...]:
        """Up to `limit` integers. The default is enough for a palette."""
        kind, length, values = self._entries.get(tag, (0, 0, b""))
        letter = _INTEGERS.get(kind)
        return () if letter is None else struct.unpack_from(f"{self.order}{min(length, limit)}{letter}", values)

    def get(self, tag: Tag, default: int) -> int:
        return (self.get_all(tag, 1) or (default,))[0] if tag in self._entries else default

    @functools.cached_property
    def segments(self) -> list[tuple[int, int]]:
        """The start and the end of each, plane by plane. One that starts at 0 has been left out."""
        count = self.across * self.down * self.planes
        offset_tag, size_tag = _STRIPS if Tag.STRIP_OFFSETS in self else _TILES
        starts, sizes = self.get_all(offset_tag, count), self.get_all(size_tag, count)
        if len(starts) < count or min(starts) < 0:
            raise ValueError("its strips or tiles do not cover the image")
        if self.compression == UNCOMPRESSED:  # writers get these wrong, and readers do not need them
            full, last = self.segment_height, self.height - (self.down - 1) * self.segment_height
            plane = (full * self.row_bytes,) * self.across * (self.down - 1) + (last * self.row_bytes,) * self.across
            sizes = plane * self.planes
        elif len(sizes) < count or sizes == (0,):
            sizes = tuple(len(self.data) - start for start in starts)
        return [(start, start + max(size, 0) if start else 0) for start, size in zip(starts, sizes, strict=True)]

    def get_segments(self, plane: int | None) -> list[tuple[int, int]]:
        count = self.across * self.down
        return self.segments if plane is None else self.segments[plane * count : (plane + 1) * count]

    def write(self, changes: Mapping[Tag, Sequence[int]], plane: int | None = None) -> bytes:
        """A TIFF with only this image, or one of its planes. A tag that is changed to no values is left out.

        The directory comes first, so that the data of a truncated file still ends early.
        """
        first, body = 0, self.data
        numbers = {
            tag: self.get_all(tag)
            for tag, entry in self._entries.items()
            if entry[0] in _WIDE_TYPES or tag in _POINTERS
        }
        if self.compression != OLD_JPEG:  # its tables can be anywhere
            segments = self.get_segments(plane)
            first, last = min(segments)[0], max(end for _, end in segments)
            body = body[first:last]
            own, other = (_TILES, _STRIPS) if self.is_tiled else (_STRIPS, _TILES)
            numbers |= {own[0]: tuple(start for start, _ in segments), other[0]: (), other[1]: ()}
            numbers[own[1]] = tuple(end - start for start, end in segments)
        lengths = {tag: (kind, length) for tag, (kind, length, _) in self._entries.items()}
        numbers |= {tag: tuple(values) for tag, values in changes.items()}
        lengths |= {tag: (_LONG, len(values)) for tag, values in numbers.items()}
        entries = [(tag, kind, length) for tag, (kind, length) in sorted(lengths.items()) if length]

        at = 8 + 2 + 12 * len(entries) + 4
        shift = at + sum(size for _, kind, length in entries if (size := length * _SIZES[kind]) > 4) - first
        fields, long_values = [], []
        for tag, kind, length in entries:
            if (values := numbers.get(tag)) is None:
                field = bytes(self._entries[tag][2])
            else:
                values = tuple(value and value + shift for value in values) if tag in _POINTERS else values
                field = struct.pack(f"{self.order}{length}I", *values)
            if len(field) > 4:
                long_values.append(field)
                field, at = struct.pack(self.order + "I", at), at + len(field)
            fields.append(struct.pack(self.order + "HHI4s", tag, kind, length, field))
        header = self.data[:2].tobytes() + struct.pack(self.order + "HIH", _CLASSIC_VERSION, 8, len(entries))
        return b"".join([header, *fields, bytes(4), *long_values, body.data])
