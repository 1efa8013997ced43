"""The members of a tar file, from the file itself."""

import operator
import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import fsdecode

import numpy as np

from stoker._core.batch import Array
from stoker._io.formats.record_files import DAMAGED, LINKS, Listing, RecordFiles, Remark, RemarkKind
from stoker._io.formats.tar_padding import BLOCK, DEFAULT_FACTORS, find_unexplained, list_likely_factors

_MAX_LINKS_IN_A_ROW = 40
# Longer padding than this is hardly a blocking factor's, however odd.
_MAX_ODD_PADDING = 1 << 21
_SPARSE = "it is stored as a sparse file, which cannot be read in place. Pack the archive again without sparse files"
_ZEROED = "it ends in zeros, and so does the header after it: the file is damaged there"


@dataclass
class Members:
    """Columns with an entry for each member, and what else is known of the file.

    Attributes:
        places: The offset of each one's header, which has `BLOCK` bytes.
        offsets: This, `lengths` and `digests` describe the header and contents to read. For a link, its target's.
        runs: The number of each one's run: neighbours with one key, or a line of an index.
        keys: For each run. None if the index has no names.
        damage: Where there is no valid header. Members have been lost there.
        holes: Where there are zeros at which members may have been lost.
        ends: Where there are zeros that look like the end of an archive.
        causes: Why a member cannot be read, by its offset, if more is known than that.
    """

    names: list[bytes]
    extensions: list[bytes]
    places: Array
    offsets: Array
    lengths: Array
    digests: Array
    runs: Array
    keys: list[bytes] | None
    damage: list[int] = field(default_factory=list)
    holes: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    causes: dict[int, str] = field(default_factory=dict)


def split_name(name: bytes) -> tuple[bytes, bytes]:
    """The key and the extension, which the first dot of the file name separates."""
    dot = name.find(b".", name.rfind(b"/") + 1)
    return (name, b"") if dot < 0 else (name[:dot], name[dot + 1 :])


def list_members(files: RecordFiles, file: int, is_wanted: Callable[[bytes], bool]) -> Members:
    """Links count only if `is_wanted` says so of their names."""
    listing = files.walk(file)
    names = listing.names.split(b"\0")[:-1]
    table, damage = np.array([listing.offsets, listing.offsets, listing.lengths, listing.digests]), []
    if b"" in names:
        is_named = np.fromiter(map(bool, names), bool, len(names))
        damage, table, names = listing.offsets[~is_named].tolist(), table[:, is_named], list(filter(None, names))
    if any(remark.kind in LINKS for remark in listing.remarks):
        names, table = _add_links(files, file, names, table, listing.remarks, is_wanted)
    parts = list(map(split_name, names))
    keys = [key for key, _ in parts]
    is_first = np.fromiter(map(operator.ne, keys, [None, *keys]), bool, len(keys))
    places, offsets, lengths, digests = table
    members = Members(
        names,
        [extension for _, extension in parts],
        places,
        offsets,
        lengths,
        digests,
        is_first.cumsum() - 1,
        [keys[first] for first in np.flatnonzero(is_first).tolist()],
        damage,
        causes={remark.offset: _SPARSE for remark in listing.remarks if remark.kind == RemarkKind.SPARSE_FILE},
    )
    examine_zeros(files, file, members, listing)
    return members


def examine_zeros(files: RecordFiles, file: int, members: Members, listing: Listing) -> None:
    """Warns of zeros that are no padding, and fails the members in which they, or other damage, begin."""
    zeros = [(remark.offset, remark.length) for remark in listing.remarks if remark.kind == RemarkKind.ZEROS]
    # Zeros that end inside a member belong to the damage that was found there.
    damage, size = set(members.damage), files.sizes[file]
    lost = [offset for offset, length in zeros if offset + length in damage]
    zeros = [(offset, length) for offset, length in zeros if offset + length not in damage]
    factors = DEFAULT_FACTORS
    if unexplained := find_unexplained(zeros, size, factors):
        factors = list_likely_factors(files.read(file, 0, BLOCK), size)
        unexplained = find_unexplained(zeros, size, factors)
    members.ends = sorted(offset for offset, _ in set(zeros).difference(unexplained))
    for offset, length in unexplained:
        if offset + length == size and factors != DEFAULT_FACTORS and length < _MAX_ODD_PADDING:
            members.ends.append(offset)  # an odd blocking factor must not cost a sample
        else:
            members.holes.append(offset)
    if unexplained:
        offset, length = unexplained[0]
        others = f", and zeros in {len(unexplained) - 1} more places" if unexplained[1:] else ""
        files.warn(
            file,
            f"it {'ends in' if offset + length == size else 'has'} {length} bytes of zeros from offset {offset}"
            f"{others}, which do not look like the padding of an archive. Samples have probably been lost there, as in "
            "a download that did not finish",
        )
    if starts := [*damage, *lost, *members.holes]:
        ends = members.offsets + members.lengths
        for member in np.flatnonzero(np.isin(files.round_up(ends), starts) & (members.lengths > BLOCK)).tolist():
            if files.read(file, int(ends[member]) - 1, 1) == b"\0":
                members.lengths[member], members.digests[member] = DAMAGED, 0
                members.causes[int(members.offsets[member])] = _ZEROED


def _add_links(
    files: RecordFiles,
    file: int,
    names: list[bytes],
    table: Array,
    remarks: Sequence[Remark],
    is_wanted: Callable[[bytes], bool],
) -> tuple[list[bytes], Array]:
    """Each link becomes a member with its target's contents. `table` has places, offsets, lengths and digests."""
    members: list[tuple[list[int], bytes]] = list(zip(table.T.tolist(), names, strict=True))
    events: list[tuple[int, bytes, list[int] | Remark]] = [(row[0], name, row[1:]) for row, name in members]
    for remark in remarks:
        if remark.kind in LINKS:
            events.append((remark.offset, remark.name, remark))
        elif remark.kind == RemarkKind.HIDDEN_FILE:
            events.append((remark.offset, remark.name, [remark.offset, remark.length, 0]))
    # What unpacking would have made of each path: contents, a symbolic link's target, or None.
    unpacked: dict[bytes, list[int] | bytes | None] = {}
    links = []
    for _, name, entry in sorted(events, key=operator.itemgetter(0)):
        path = _normalize(name)
        if not isinstance(entry, Remark):
            unpacked[path] = entry
            continue
        if entry.kind == RemarkKind.SYMBOLIC_LINK:
            unpacked[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.target))
        elif _normalize(entry.target) == path and path in unpacked:  # the file was given to tar twice
            continue
        else:
            unpacked[path] = unpacked.get(_normalize(entry.target))
        if is_wanted(name) and not posixpath.basename(name).startswith(b"."):
            links.append((entry, unpacked[path]))
    dangling = []
    for link, target in links:
        for _ in range(_MAX_LINKS_IN_A_ROW):
            if not isinstance(target, bytes):
                break
            target = unpacked.get(target)
        if isinstance(target, list):
            members.append(([link.offset, *target], link.name))
        else:
            dangling.append(link)
    if dangling:
        files.warn(
            file,
            f"{len(dangling)} of its members are left out, because they are links to files that it does not hold, such "
            f"as {fsdecode(dangling[0].name)!r} to {fsdecode(dangling[0].target)!r}. Pack it with tar's --dereference",
        )
    members.sort()
    return [name for _, name in members], np.array([row for row, _ in members], np.int64).reshape(-1, 4).T


def _normalize(name: bytes) -> bytes:
    return posixpath.normpath(name).lstrip(b"/")
