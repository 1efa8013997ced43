"""Finds the index files of record files, and writes them, in the formats of DALI's `wds2idx` and `tfrecord2idx`."""

import itertools
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._io.formats.record_files import RecordFiles
from stoker._io.formats.tar_members import list_members
from stoker._io.formats.tar_padding import BLOCK
from stoker._io.locations import is_url, is_web_url, map_concurrently
from stoker._io.opening import exists
from stoker._io.readers.patterns import expand_files, get_file_name

SUFFIX = ".idx"
# The files to take from a folder.
TAR_NAMES = re.compile(r".*\.tar", re.IGNORECASE)
TFRECORD_NAMES = re.compile(r".*(\.(tfrecords?|tfrec|records?)(-[0-9]+)?|-[0-9]+-of-[0-9]+)", re.IGNORECASE)
_NAMES = re.compile(r".*\.idx")
_TAR_MAGIC_OFFSET = 257


def _list_names(path: str) -> list[str]:
    """What an index may be called: `a.tar.idx` or `a.idx`."""
    return list(dict.fromkeys([path + SUFFIX, os.path.splitext(path)[0] + SUFFIX]))


def _find_beside(paths: Sequence[str]) -> list[str | None] | None:
    """Only the first file is asked for in both ways, since each question may be a request."""
    if any(is_web_url(path) and "?" in path for path in paths):  # a signature holds for one address
        return None
    for way, name in enumerate(_list_names(paths[0])):
        if exists(name):
            names = [_list_names(path)[-way] for path in paths]
            found = map_concurrently(exists, names, any(map(is_url, paths)))
            return [name if is_there else None for name, is_there in zip(names, found, strict=True)]
    return None


def find_index_files(paths: Sequence[str], index: Any) -> Sequence[str | None] | None:
    """An index for each file that has one. `index` is None to look beside the files, and False for none."""
    if index is None or index is False:
        return _find_beside(paths) if index is None else None
    found = expand_files("index", index, _NAMES)
    # A folder may hold those of other files too, and in another order.
    by_name = {get_file_name(path): path for path in found}
    named = [next(filter(None, map(by_name.get, _list_names(get_file_name(path)))), None) for path in paths]
    if all(named) and len(by_name) == len(found):
        return named
    if len(found) != len(paths):
        unnamed = get_file_name(paths[named.index(None)]) if None in named else None
        lacking = f"none is named after {unnamed!r}" if unnamed else "their names repeat"
        raise ValueError(f"index names {len(found)} index file(s) for {len(paths)} data file(s), and {lacking}")
    return found


def _refuse_damage(files: RecordFiles, file: int, offsets: Sequence[int]) -> None:
    """An index would hide that samples have been lost."""
    if offsets:
        raise ValueError(
            f"{files.paths[file]!r} is damaged or cut at offset {min(offsets)}, so it gets no index. "
            "Without one, the rest of it can be read"
        )


def _index_tfrecord(files: RecordFiles, file: int) -> list[bytes]:
    offsets, lengths, *_ = files.walk(file)
    _refuse_damage(files, file, offsets[(lengths < 0) | (offsets + lengths > files.sizes[file])].tolist())
    return [b"%d %d\n" % pair for pair in zip(offsets.tolist(), lengths.tolist(), strict=True)]


def _index_tar(files: RecordFiles, file: int) -> list[bytes]:
    """An index cannot name links, or members without an extension."""
    members = list_members(files, file, lambda name: False)
    is_lost = (members.lengths < 0) | (members.offsets + members.lengths > files.sizes[file])
    _refuse_damage(files, file, [*members.damage, *members.holes, *members.offsets[is_lost].tolist()])
    columns = np.stack([members.runs, members.offsets + BLOCK, members.lengths - BLOCK], 1).tolist()
    entries = []
    for name, extension, (run, start, size) in zip(members.names, members.extensions, columns, strict=True):
        if re.search(rb"^\s|[\r\n]", name) or re.search(rb"\s", extension):
            raise ValueError(f"{files.paths[file]!r}: an index cannot hold the name {os.fsdecode(name)!r}")
        if extension:
            entries.append((run, b"%s %d %d %s" % (extension, start, size, name)))
    samples = itertools.groupby(entries, lambda entry: entry[0])
    lines = [b" ".join(text for _, text in sample) + b"\n" for _, sample in samples]
    return [b"v1.2 %d\n" % len(lines), *lines]


def make_index(path: str) -> list[bytes]:
    """The lines of the index of a tar or a TFRecord file."""
    if not TAR_NAMES.fullmatch(get_file_name(path)):
        files = RecordFiles("the file", [path], "TFRecord")
        if get_file_name(path).endswith(".parquet"):
            raise ValueError(f"{files.paths[0]!r} is a Parquet file, which needs no index")
        if files.read(0, _TAR_MAGIC_OFFSET, 5) != b"ustar":
            return _index_tfrecord(files, 0)
    return _index_tar(RecordFiles("the file", [path], "tar"), 0)
