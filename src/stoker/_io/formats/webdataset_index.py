"""The members of a tar file, grouped into samples: from the file itself, or from an index file."""

import re
from array import array
from collections.abc import Iterator

import numpy as np

from stoker._io.formats.record_files import Listing, RecordFiles, make_line_error, read_index_lines

HEADER = 512  # bytes before a member's contents

# Extension, offset of the header, length with the header, name. Damage that hides a name has None as its extension.
Member = tuple[bytes | None, int, int, bytes]

_FIRST_LINE = re.compile(r"v1\.([12])[ \t]+([0-9]{1,15})")
_MEMBER = rb"(\S+)\s+([0-9]{1,15})\s+([0-9]{1,15})"
# A name may hold spaces, but then its extension shows where it ends.
_MEMBER_BY_VERSION = {
    "1": re.compile(_MEMBER + rb"()(?:\s+|$)"),
    "2": re.compile(_MEMBER + rb"\s+(\S.{0,4096}?\.\1|\S+)(?:\s+|$)"),
}


def list_archive_samples(files: RecordFiles, file: int) -> Iterator[list[Member]]:
    """Neighbours whose paths agree up to the first dot of the file name make a sample.

    A damaged region could have belonged to the sample before or after it, so it is listed with both.
    """
    listing = files.walk(file)
    members: list[Member] = []
    current = None
    for offset, length, name in zip(
        listing.offsets.tolist(), listing.lengths.tolist(), listing.names.split(b"\0"), strict=False
    ):
        if not name:
            members.append((None, offset, length, b""))
            continue
        dot = name.find(b".", name.rfind(b"/") + 1)
        key, extension = (name, b"") if dot < 0 else (name[:dot], name[dot + 1 :])
        if key != current and current is not None:
            yield members
            members = members[-1:] if members[-1][0] is None else []
        current = key
        members.append((extension, offset, length, name))
    if members:
        yield members


def list_indexed_samples(files: RecordFiles, file: int, path: str) -> Iterator[list[Member]]:
    """Reads what `wds2idx` writes: a version and a count, then a line for each sample."""
    lines = read_index_lines(path)
    number, line = next(lines, (1, ""))
    if not (first := _FIRST_LINE.fullmatch(line)):
        raise make_line_error(
            path, number, line, "the version (v1.1 or v1.2) and the number of samples, such as 'v1.2 1000'"
        )
    pattern = _MEMBER_BY_VERSION[first[1]]
    expected = f"each member's extension, offset{', size and name' if first[1] == '2' else ' and size'}"
    offsets, lengths, extensions, count = array("q"), array("q"), bytearray(), 0
    for number, line in lines:
        text, position = line.encode("utf-8", "surrogateescape"), 0
        members: list[Member] = []
        while position < len(text):
            found = pattern.match(text, position)
            if not found or 0 in text or (start := int(found[2])) % HEADER or start == 0:
                raise make_line_error(path, number, line, expected)
            extension, offset, length, position = found[1], start - HEADER, int(found[3]) + HEADER, found.end()
            members.append((extension, offset, length, found[4]))
            offsets.append(offset)
            lengths.append(length)
            extensions += extension + b"\0"
        count += 1
        yield members
    if count != int(first[2]):
        raise ValueError(f"the index {path!r} announces {first[2]} samples, but lists {count}. Make it again")
    files.check_index(file, path, Listing(np.array(offsets, np.int64), np.array(lengths, np.int64), bytes(extensions)))
