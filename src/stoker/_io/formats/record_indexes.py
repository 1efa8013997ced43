"""Index files of record files: reading their lines, and checking that they fit the data."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._core.display import hide_credentials
from stoker._io.formats.record_files import LINKS, Listing, RecordFiles, get_file_size, name_errors
from stoker._io.listing.lines import read_numbered_lines
from stoker._io.locations import is_url

_MAX_LINE_LENGTH = 1 << 20
_NUMBER_PAIR = re.compile(r"(-?[0-9]{1,20})[ \t]+([0-9]{1,15})")
_PROBES = 6
# Walking a file of this size costs no more than probing it, and gives the digests of all its records.
_MAX_WALKED_BYTES = 1 << 20
_ADVICE = "Make it again, or do without it, so that the file itself is scanned"


def check_index(
    files: RecordFiles, file: int, index_path: str, claimed: Listing, *, exact_lengths: bool = True
) -> tuple[Array, Listing]:
    """Refuses an index that was made for other contents, judging by a few records and the end of the file.

    One record that disagrees may be damaged, and those past the end may be cut off. They fail when they are read.
    Returns the digests that it came across (0 for the other records), and the file's listing from the last record on.
    """
    files.has_index = True
    inside = np.flatnonzero(claimed.offsets < files.sizes[file])
    probes = np.unique(inside[np.linspace(0, len(inside) - 1, _PROBES).astype(int)]) if len(inside) else inside
    last = int(claimed.offsets.max(initial=-1))
    rest = files.list(file, max(last, 0), 3)
    if file not in files.probed and rest.offsets[:1].tolist() == [last] and rest.lengths[0] >= 0:
        probes = np.flatnonzero(claimed.offsets == last)
    names, digests = claimed.names.split(b"\0"), np.zeros(len(claimed.offsets), np.uint32)
    wrong, contradicted = [], False
    for entry in probes.tolist():
        offset, length = int(claimed.offsets[entry]), int(claimed.lengths[entry])
        found = rest if offset == last else files.list(file, offset, 1)
        if not len(found.offsets) or found.offsets[0] != offset or found.lengths[0] < 0:
            wrong.append(offset)
        elif (found.lengths[0] != length if exact_lengths else found.lengths[0] > length) or (
            claimed.names and not _may_end_with(found.names.partition(b"\0")[0], names[entry])
        ):
            wrong.append(offset)
            contradicted = True
        else:
            digests[entry] = found.digests[0]
    subject = f"the index {hide_credentials(index_path)!r} is out of date, or is not that of {files.paths[file]!r}"
    if contradicted or 2 * len(wrong) > len(probes):
        subject += "" if contradicted else ", or that file is damaged"
        raise ValueError(f"{subject}: the record that it puts at offset {wrong[0]} is not there. {_ADVICE}")
    if len(unlisted := rest.offsets[(rest.offsets > last) & (rest.lengths >= 0)]):
        raise ValueError(f"{subject}: it lacks the records from offset {unlisted[0]} on. {_ADVICE}")
    if files.sizes[file] <= _MAX_WALKED_BYTES and len((whole := files.list(file)).offsets):
        nearest = whole.offsets.searchsorted(claimed.offsets).clip(max=len(whole.offsets) - 1)
        digests = np.where(whole.offsets[nearest] == claimed.offsets, whole.digests[nearest], digests)
    return digests, rest


def _may_end_with(name_in_header: bytes, ending: bytes) -> bool:
    """Compares leniently: a tar header holds only 100 bytes of a name, and perhaps only its ASCII characters."""
    return name_in_header.endswith(ending) or len(name_in_header) >= 99 or not ending.isascii()


class Unlisted(NamedTuple):
    """A record, or a link in a tar file, that an index leaves out."""

    offset: int
    name: bytes = b""
    is_link: bool = False


def find_unlisted(
    files: RecordFiles, file: int, offsets: Array, ends: Array, is_wanted: Callable[[bytes], bool] = lambda name: True
) -> Unlisted | None:
    """Looks into the gaps between an index's records: one of each of the largest sizes."""
    order = offsets.argsort(kind="stable")
    starts, stops = np.append(0, ends[order]), np.append(offsets[order], files.sizes[file])
    sizes, examples = np.unique(stops - starts, return_index=True)
    for gap in examples[sizes > 0][-_PROBES:].tolist():
        start = int(starts[gap])
        for _ in range(_PROBES):
            found = files.list(file, start, 1)
            unlisted = [Unlisted(remark.offset, remark.name, True) for remark in found.remarks if remark.kind in LINKS]
            is_record = len(found.offsets) and found.lengths[0] > 0 and found.offsets[0] < stops[gap]
            unlisted += [Unlisted(int(found.offsets[0]), found.names[:-1])] if is_record else []
            for entry in unlisted:
                if entry.offset < stops[gap] and is_wanted(entry.name):
                    return entry
            if not is_record:
                break
            start = int(files.round_up(found.offsets[0] + found.lengths[0]))
    return None


def report_unlisted(files: RecordFiles, file: int, index_path: str, unlisted: Unlisted | None) -> None:
    if unlisted is None:
        return
    offset, name, _ = unlisted
    what = f"the member {name.decode(errors='replace')!r}" if name else "the record"
    files.warn(
        file,
        f"its index {hide_credentials(index_path)!r} covers only part of it: {what} at offset {offset} is not listed, "
        "so it is not read. Without an index, all of the file is read",
    )


def check_index_count(argument: str, index_paths: Sequence[str | None], files: RecordFiles) -> None:
    if len(index_paths) != len(files.paths):
        raise ValueError(
            f"{argument} has {len(index_paths)} entries, but {files.argument} has {len(files.paths)}. "
            "Give an index for each file, or none"
        )


def read_index_lines(path: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    if not is_url(path):
        get_file_size("the index", path)  # it refuses a pipe, on which opening would wait
    with name_errors("the index", path):
        for number, line in read_numbered_lines(path, "the index", _MAX_LINE_LENGTH):
            if stripped := line.strip(" \t\n\x1a\ufeff"):
                yield number, stripped


def make_line_error(path: str, number: int, line: str, expected: str) -> ValueError:
    shown = hide_credentials(path)
    return ValueError(f"the index {shown!r}, line {number}: expected {expected}, got {line[:100]!r}")


def read_number_pairs(path: str, expected: str) -> Iterator[tuple[int, int, int]]:
    """The number of each line, and the two integers on it."""
    for number, line in read_index_lines(path):
        if not (pair := _NUMBER_PAIR.fullmatch(line)):
            raise make_line_error(path, number, line, expected)
        yield number, int(pair[1]), int(pair[2])
