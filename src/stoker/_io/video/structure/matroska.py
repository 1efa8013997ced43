"""Matroska and WebM: nested elements, each an id, a size and its content."""

import math
import zlib
from collections import Counter

from stoker._io.video.structure.reading import BrokenContainerError, Content

_SEGMENT, _CLUSTER, _TRACKS, _TRACK, _GROUP = 0x18538067, 0x1F43B675, 0x1654AE6B, 0xAE, 0xA0
_TRACK_NUMBER, _TRACK_TYPE, _CRC, _VOID = 0xD7, 0x83, 0xBF, 0xEC
_BLOCKS = 0xA3, 0xA1
# Also the file's header, seek head, information, cues, attachments, chapters, tags and signature.
_TOP_LEVEL = {_SEGMENT, _CLUSTER, _TRACKS, 0x1A45DFA3, 0x114D9B74, 0x1549A966, 0x1C53BB6B, 0x1941A469, 0x1043A770}
_TOP_LEVEL |= {0x1254C367, 0x1B538667}
# Besides blocks and groups of them: the timestamp, the position, the size of the cluster before, and two old elements.
_IN_CLUSTER = *_BLOCKS, _GROUP, _CRC, _VOID, 0xE7, 0xA7, 0xAB, 0x5854, 0xAF
_VIDEO = 1
_HEAD_BYTES = 24  # the longest id and size, and the start of the content


def _split_number(data: bytes, position: int) -> tuple[int, int]:
    """The value and the length of the number that `data` starts with. Its first set bit tells the length."""
    if not data or not data[0]:
        raise BrokenContainerError(position, "is damaged" if data else "was cut short")
    length = 9 - data[0].bit_length()
    return int.from_bytes(data[:length]) & ((1 << 7 * length) - 1), length


class _Walk:
    def __init__(self, content: Content) -> None:
        self._content = content
        self.blocks: Counter[int] = Counter()
        self.tracks: list[dict[int, int]] = []

    def read_head(self, at: int) -> tuple[int, int, float, bytes]:
        """An element's id, and its content's start, end and first bytes. A live recording leaves ends unknown."""
        head = self._content.read(at, _HEAD_BYTES)
        _, id_length = _split_number(head, at)
        size, length = _split_number(head[id_length:], at)
        start = at + id_length + length
        end = math.inf if size == (1 << 7 * length) - 1 else start + size
        return int.from_bytes(head[:id_length]), start, end, head[id_length + length :]

    def _check_sum(self, stated: bytes, start: int, end: int) -> None:
        found = 0
        for piece in self._content.read_pieces(start, end):
            found = zlib.crc32(piece, found)
        if found.to_bytes(4, "little") != stated:
            raise BrokenContainerError(start, "has a wrong checksum for the frames that start")

    def visit(self, parent: int, at: int, limit: float) -> int:
        """Walks an element's children, and returns where they end."""
        while at < min(limit, self._content.size):
            kind, start, end, data = self.read_head(at)
            is_top_level = kind in _TOP_LEVEL
            if parent == _CLUSTER and is_top_level and limit == math.inf:
                break
            if (parent == _CLUSTER and kind not in _IN_CLUSTER) or (
                parent == _SEGMENT and not is_top_level and kind not in (_VOID, _CRC)
            ):
                raise BrokenContainerError(at)
            if end == math.inf and (parent, kind) == (_SEGMENT, _CLUSTER):
                at = self.visit(kind, start, end)
                continue
            if kind == _SEGMENT and parent == _SEGMENT:  # recordings that were joined
                at = start
                continue
            self._content.check_fits(at, end, limit)
            if kind in _BLOCKS and parent in (_CLUSTER, _GROUP):
                track, length = _split_number(data, at)
                self.blocks[track] += end - start > length + 3  # it has more than a timestamp and flags
            elif (parent, kind) in ((_SEGMENT, _CLUSTER), (_CLUSTER, _GROUP), (_SEGMENT, _TRACKS), (_TRACKS, _TRACK)):
                if kind == _TRACK:
                    self.tracks.append({})
                self.visit(kind, start, end)
            elif parent == _TRACK and kind in (_TRACK_NUMBER, _TRACK_TYPE):
                self.tracks[-1][kind] = int.from_bytes(data[: int(end) - start])
            elif parent == _CLUSTER and kind == _CRC and limit < math.inf:
                self._check_sum(data[:4], int(end), int(limit))
            at = int(end)
        return at


def count_frames(content: Content) -> int:
    walk, at = _Walk(content), 0
    while (head := walk.read_head(at))[0] != _SEGMENT:
        content.check_fits(at, head[2])
        at = int(head[2])
    _, start, end, _ = head
    walk.visit(_SEGMENT, start, end if end > start else math.inf)
    known = {track.get(_TRACK_NUMBER) for track in walk.tracks}
    if not walk.blocks.keys() <= known:
        raise BrokenContainerError(start, "has frames of a track that it does not list in the part that starts")
    videos = [track.get(_TRACK_NUMBER, 0) for track in walk.tracks if track.get(_TRACK_TYPE) == _VIDEO]
    return min((walk.blocks[track] for track in videos), default=0)
