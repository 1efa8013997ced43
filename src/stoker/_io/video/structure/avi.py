"""AVI: chunks, each a name, a size and its content. A file has one RIFF list, or one for each gigabyte."""

import re
from collections import Counter

import numpy as np

from stoker._io.video.structure.reading import BrokenContainerError, Content

_NAME = re.compile(rb"[0-9A-Za-z_ ]{4}")
_FRAME = re.compile(rb"\d\dd[bc]")
_AFTER_FRAME = re.compile(rb"\d\d(d[bc]|wb)|idx1")
_ENTRY = np.dtype([("name", "S4"), ("flags", "<u4"), ("offset", "<u4"), ("size", "<u4")])
_UNKNOWN_SIZES = 0, 2**32 - 1  # as a live recording leaves them


def count_frames(content: Content) -> int:
    """A chunk without content only says that the picture stays."""
    chunks: Counter[bytes] = Counter()
    at, riff_end = 0, content.size
    while at < content.size:
        head = content.read(at, 12)
        name, size = head[:4], int.from_bytes(head[4:8], "little")
        if at >= riff_end and name != b"RIFF":
            break
        content.check_fits(at, at + 8)
        if not _NAME.fullmatch(name):
            raise BrokenContainerError(at)
        if name == b"RIFF" or (name == b"LIST" and head[8:] in (b"movi", b"rec ")):
            if name == b"RIFF":
                # Some writers count the first eight bytes too.
                content.check_fits(at, at if size in _UNKNOWN_SIZES else at + size)
                riff_end = content.size if size in _UNKNOWN_SIZES else at + 8 + size
            at += 12
            continue
        content.check_fits(at, at + 8 + size)
        if name == b"idx1":
            entries = np.frombuffer(content.read(at + 8, size), _ENTRY, size // _ENTRY.itemsize)
            listed = entries["name"][entries["size"] > 0].tolist()
            chunks |= Counter(name[:2] for name in listed if _FRAME.fullmatch(name))
        elif size and _FRAME.fullmatch(name):
            chunks[name[:2]] += 1
        at += 8 + size
        if size % 2 and not _AFTER_FRAME.match(content.read(at, 4)):  # some cameras leave the padding out
            at += 1
    return chunks[min(chunks)] if chunks else 0
