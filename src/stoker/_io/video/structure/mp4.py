"""MP4 and MOV: nested boxes, each a size, a name and its content. Tables or fragments list the frames."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._io.video.structure.reading import BrokenContainerError, Content

_HEAD_BYTES = 8
# What may lie right before a fragment's data, apart from the list of its frames.
_BEFORE_DATA = b"moof", b"mdat", b"moov", b"ftyp", b"free", b"skip", b"wide", b"uuid"


class _Box(NamedTuple):
    name: bytes
    start: int  # of its content
    end: int


def _list_boxes(content: Content, parent: _Box | None = None) -> Iterator[_Box]:
    at, limit = (parent.start, parent.end) if parent else (0, content.size)
    while at + _HEAD_BYTES <= limit:
        head = content.read(at, 16)
        size, name, start = int.from_bytes(head[:4]), head[4:8], at + _HEAD_BYTES
        if size == 1:
            size, start = int.from_bytes(head[8:]), start + 8
        end = at + size if size else limit
        # QuickTime may end a list with a box that has no name.
        if end < start or (min(name) < ord(" ") and not (parent and end == start == limit)):
            raise BrokenContainerError(at)
        content.check_fits(at, end, limit if parent else float("inf"))
        yield _Box(name, start, end)
        at = end
    if parent is None and at < limit:
        raise BrokenContainerError(at, "was cut short")


def _find(content: Content, parent: _Box, *path: bytes) -> Iterator[_Box]:
    for box in _list_boxes(content, parent):
        if box.name == path[0]:
            yield from _find(content, box, *path[1:]) if path[1:] else [box]


def _read_word(content: Content, box: _Box, number: int) -> int:
    return int.from_bytes(content.read(box.start + 4 * number, 4))


def _read_table(content: Content, box: _Box, columns: int, dtype: str = ">u4", count_at: int = 1) -> Array:
    start = box.start + 4 * count_at + 4
    size = _read_word(content, box, count_at) * columns * np.dtype(dtype).itemsize
    content.check_fits(box.start, start + size, box.end)
    return np.frombuffer(content.read(start, size), dtype).astype(np.int64).reshape(-1, columns)


def _find_tables(content: Content, track: _Box) -> dict[bytes, _Box]:
    wholes = _find(content, track, b"mdia", b"minf", b"stbl")
    return {box.name: box for whole in wholes for box in _list_boxes(content, whole)}


def _read_chunk_offsets(content: Content, tables: dict[bytes, _Box]) -> Array:
    name, dtype = (b"co64", ">u8") if b"co64" in tables else (b"stco", ">u4")
    return _read_table(content, tables[name], 1, dtype).ravel() if name in tables else np.empty(0, np.int64)


def _are_empty_on_purpose(content: Content, tracks: list[_Box], offsets: Array, counts: Array, sizes: Array) -> bool:
    """Recorders list a dropped frame with size 0. If a size was zeroed instead, its chunk ends before its data do."""
    chunks = counts.cumsum().searchsorted(np.arange(len(sizes)), "right")
    ends = (offsets + np.bincount(chunks, sizes, len(offsets)).astype(np.int64))[chunks[sizes == 0]]
    ends = ends[
        ~np.isin(ends, np.concatenate([_read_chunk_offsets(content, _find_tables(content, t)) for t in tracks]))
    ]
    data_end = next((box.end for box in _list_boxes(content) if box.name == b"mdat"), 0)
    return bool((ends == data_end).all())


def _count_listed(content: Content, track: _Box, tracks: list[_Box]) -> int:
    """Checks the tables of a track's frames against each other."""
    tables, empty = _find_tables(content, track), 0
    if b"stsz" not in tables or not (count := _read_word(content, tables[b"stsz"], 2)):
        return 0

    def require(name: bytes, holds: object) -> None:
        if not holds:
            raise BrokenContainerError(tables.get(name, track).start, "has a damaged table of frames")

    offsets_name = b"co64" if b"co64" in tables else b"stco"
    require(b"stbl", {b"stts", b"stsc", offsets_name} <= tables.keys())
    offsets = _read_chunk_offsets(content, tables)
    require(offsets_name, ((offsets > 0) & (offsets < content.size)).all())
    firsts, lengths, _ = _read_table(content, tables[b"stsc"], 3).T
    repeats = np.diff(firsts, append=len(offsets) + 1)
    require(b"stsc", (firsts > 0).all() and (repeats * lengths).sum() >= count)
    if not _read_word(content, tables[b"stsz"], 1):  # otherwise all frames have that size
        sizes = _read_table(content, tables[b"stsz"], 1, count_at=2).ravel()
        require(b"stsz", sizes.sum() < content.size)
        if empty := int((sizes == 0).sum()):
            require(b"stsc", firsts[0] == 1 and (repeats >= 0).all())
            require(b"stsz", _are_empty_on_purpose(content, tracks, offsets, lengths.repeat(repeats), sizes))
    # Some writers leave the last frame without a time.
    timed = _read_table(content, tables[b"stts"], 2)[:, 0].sum()
    require(b"stts", timed >= count - 1)
    require(b"stsz", timed <= count + 1)
    if b"ctts" in tables and len(delays := _read_table(content, tables[b"ctts"], 2)):
        require(b"ctts", delays[:, 0].sum() >= count - 1)
    return count - empty


def _is_video(content: Content, track: _Box) -> bool:
    return any(content.read(box.start + 8, 4) == b"vide" for box in _find(content, track, b"mdia", b"hdlr"))


def _read_track_id(content: Content, track: _Box) -> int:
    for header in _find(content, track, b"tkhd"):
        return _read_word(content, header, 5 if _read_word(content, header, 0) >> 24 else 3)
    return 0


def _count_in_fragment(content: Content, fragment: _Box, wanted: int, known: list[int]) -> int:
    count, parts = 0, list(_find(content, fragment, b"traf"))
    for part in parts:
        ids = [_read_word(content, header, 1) for header in _find(content, part, b"tfhd")]
        if len(ids) != 1 or ids[0] not in known:
            raise BrokenContainerError(part.start)
        if ids[0] == wanted:
            count += sum(_read_word(content, run, 1) for run in _find(content, part, b"trun"))
    return count


def count_frames(content: Content) -> int:
    """Of a track with an edit list, only the frames in fragments count, since FFmpeg leaves out those that it hides."""
    boxes = _list_boxes(content)
    if (movie := next((box for box in boxes if box.name == b"moov"), None)) is None:
        return 0
    tracks = list(_find(content, movie, b"trak"))
    if (video := next((track for track in tracks if _is_video(content, track)), None)) is None:
        return 0
    count = _count_listed(content, video, tracks)
    if any(_find(content, video, b"edts")):
        count = 0
    # Without fragments, the rest does not matter. Cameras append data of their own.
    if any(_find(content, movie, b"mvex")):
        wanted, known = _read_track_id(content, video), [_read_track_id(content, track) for track in tracks]
        before = movie
        for box in boxes:
            if box.name == b"moof":
                count += _count_in_fragment(content, box, wanted, known)
            elif box.name == b"mdat" and before.name not in _BEFORE_DATA:
                raise BrokenContainerError(before.start)
            # The table for random access ends a file, unless another was joined to it.
            elif box.name == b"mfra" and content.read(box.end + 4, 4) not in (b"ftyp", b"styp", b"moof"):
                break
            before = box
    return count
