"""The members of a tar file, from an index file."""

import re
from array import array
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._core.display import hide_credentials
from stoker._io.formats.record_files import Listing, RecordFiles
from stoker._io.formats.record_indexes import (
    check_index,
    find_unlisted,
    make_line_error,
    read_index_lines,
    report_unlisted,
)
from stoker._io.formats.tar_members import Members, examine_zeros, list_members, split_name
from stoker._io.formats.tar_padding import BLOCK

_FIRST_LINE = re.compile(r"v1\.([12])[ \t]+([0-9]{1,15})")
_MEMBER = rb"(\S+)\s+([0-9]{1,15})\s+([0-9]{1,15})"
# A name may hold spaces, but then its extension shows where it ends.
_MEMBER_BY_VERSION = {
    "1": re.compile(_MEMBER + rb"()(?:\s+|$)"),
    "2": re.compile(_MEMBER + rb"\s+(\S.{0,4096}?\.\1|\S+)(?:\s+|$)"),
}


class _Entries(NamedTuple):
    """As in `Members`."""

    names: list[bytes]
    extensions: list[bytes]
    offsets: Array
    lengths: Array
    runs: Array
    keys: list[bytes] | None


def read_index(path: str) -> _Entries:
    """Reads what `wds2idx` writes: a version and a count, then a line for each sample."""
    lines = read_index_lines(path)
    number, line = next(lines, (1, ""))
    if not (first := _FIRST_LINE.fullmatch(line)):
        raise make_line_error(
            path, number, line, "the version (v1.1 or v1.2) and the number of samples, such as 'v1.2 1000'"
        )
    pattern = _MEMBER_BY_VERSION[first[1]]
    expected = f"each member's extension, offset{', size and name' if first[1] == '2' else ' and size'}"
    starts, sizes, firsts = array("q"), array("q"), array("q")
    extensions: list[bytes] = []
    names: list[bytes] = []
    for number, line in lines:
        text, position = line.encode("utf-8", "surrogateescape"), 0
        firsts.append(len(names))
        while position < len(text):
            found = pattern.match(text, position)
            if not found or 0 in text or (start := int(found[2])) % BLOCK or start == 0:
                raise make_line_error(path, number, line, expected)
            position = found.end()
            extensions.append(found[1])
            starts.append(start)
            sizes.append(int(found[3]))
            names.append(found[4])
    if len(firsts) != int(first[2]):
        shown = hide_credentials(path)
        raise ValueError(f"the index {shown!r} announces {first[2]} samples, but lists {len(firsts)}. Make it again")
    offsets, lengths = np.array(starts, np.int64) - BLOCK, np.array(sizes, np.int64) + BLOCK
    runs = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(names)).astype(np.int64))
    keys = [split_name(names[member])[0] for member in firsts] if first[1] == "2" else None
    return _Entries(names, extensions, offsets, lengths, runs, keys)


def list_indexed_members(files: RecordFiles, file: int, path: str, is_wanted: Callable[[bytes], bool]) -> Members:
    names, extensions, offsets, lengths, runs, keys = read_index(path)
    digests, rest = check_index(files, file, path, Listing(offsets, lengths, names=b"\0".join(extensions)))
    unlisted = find_unlisted(files, file, offsets, files.round_up(offsets + lengths), is_wanted)
    if unlisted and unlisted.is_link:
        # An index cannot name links. If it has all else, it was meant to cover the file.
        walked = list_members(files, file, is_wanted)
        if np.array_equal(walked.places[walked.places == walked.offsets], offsets):
            return walked
    report_unlisted(files, file, path, unlisted)
    members = Members(names, extensions, offsets, offsets, lengths, digests, runs, keys)
    # The index may have been made after the tail was lost.
    if rest.offsets.tolist() == [offsets.max(initial=-1)]:
        examine_zeros(files, file, members, rest)
        members.ends = []  # the index vouches for its last sample
    return members
