"""Tar files in which members with one name and different extensions make a sample."""

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.enums import DType
from stoker._io.formats.record_files import DAMAGED, Listing, RecordFiles
from stoker._io.formats.record_indexes import check_index_count
from stoker._io.formats.tar_members import Members, list_members, split_name
from stoker._io.formats.tar_padding import BLOCK
from stoker._io.formats.webdataset_index import list_indexed_members
from stoker._io.formats.webdataset_samples import group_members
from stoker._io.readers.records import ZEROED, RecordSource
from stoker._ir.tensors import TensorType

_ABSENT = -1  # in place of a member's number
_EXTENSIONS_SHOWN = 12
# If this many samples are complete and only one before an archive's end is not, it has probably lost a member.
_MIN_COMPLETE = 8


class _Samples(NamedTuple):
    """One file's. The listing has a record for each output, and each sample is named after a member or damage."""

    listing: Listing
    names: list[bytes]
    places: Array


class _Selection:
    """Chooses each output's member in each sample. `when_missing` is "empty", "skip" or "error"."""

    def __init__(self, files: RecordFiles, choices: Sequence[str], case_sensitive: bool, when_missing: str) -> None:
        self._files, self._choices, self._when_missing = files, choices, when_missing
        self._fold = bytes if case_sensitive else bytes.lower
        self._accepted = [set(map(self._fold, os.fsencode(choice).split(b";"))) for choice in choices]
        self._wanted = set().union(*self._accepted)
        self._unwanted: set[bytes] = set()
        self._found: set[int] = set()

    def is_wanted(self, name: bytes) -> bool:
        return self._fold(split_name(name)[1]) in self._wanted

    def select(self, file: int, members: Members) -> _Samples:
        return self._select_alike(members) or self._select_any(file, members)

    def _select_alike(self, members: Members) -> _Samples | None:
        """The short way for the usual file: it is sound, and all its samples are complete and have the same layout."""
        count = int(members.runs[-1]) + 1 if len(members.runs) else 0
        if not count or members.damage or members.holes or (members.keys and len(set(members.keys)) < count):
            return None
        layout = members.extensions[: len(members.extensions) // count]
        size = len(layout)
        if len(set(layout)) < size or layout * count != members.extensions:
            return None
        if (members.runs != np.arange(count).repeat(size)).any():
            return None
        matches = [[i for i in range(size) if self._fold(layout[i]) in accepted] for accepted in self._accepted]
        if not all(matches):
            return None
        self._found.update(range(len(matches)))
        chosen = [found[0] for found in matches]
        columns = members.offsets, members.lengths, members.digests.astype(np.uint32)
        offsets, lengths, digests = (column.reshape(count, size).take(chosen, 1).ravel() for column in columns)
        naming = slice(chosen[0], None, size)
        return _Samples(Listing(offsets, lengths, digests), members.names[naming], members.places[naming] + BLOCK)

    def _select_any(self, file: int, members: Members) -> _Samples:
        samples, chosen = self._choose(file, members)
        is_absent = chosen == _ABSENT
        is_complete = ~is_absent.any(1)
        firsts = np.unique(samples, return_index=True)[1]
        # Damage could have belonged to the sample before or after it, or to any whose members lie apart.
        damage = np.full(len(chosen), _ABSENT)
        if losses := sorted([*members.damage, *members.holes]):
            if (np.diff(samples) < 0).any():
                damage[:] = losses[0]
            for offset in losses:
                damage[_find_neighbours(members, samples, offset)] = offset
            damage[is_complete] = _ABSENT
        is_damaged = damage != _ABSENT
        if len(lacking := np.flatnonzero(~is_complete & ~is_damaged)):
            sample = lacking[0]
            lack = (
                f"the sample of {os.fsdecode(members.names[firsts[sample]])!r}, at offset "
                f"{members.places[firsts[sample]] + BLOCK}, has no member with the extension "
                f"{self._choices[is_absent[sample].argmax()]!r}"
            )
            if self._when_missing == "error":
                raise ValueError(f"{self._files.paths[file]!r}: {lack}")
            is_alone = len(lacking) == 1 and is_complete.sum() >= _MIN_COMPLETE and not is_absent[sample].all()
            if is_alone and any(sample in _find_neighbours(members, samples, end) for end in members.ends):
                self._files.warn(file, f"{lack}. All others have one, so the zeros beside it may have replaced it")
            if members.keys is None and not is_complete.any() and not is_absent.all(0).any():
                self._files.warn(file, f"it has all the extensions, but never in one sample. For example, {lack}")
        offsets, lengths, digests = (
            np.append(column, 0)[chosen] for column in (members.offsets, members.lengths, members.digests)
        )
        naming = np.where(is_absent.all(1), firsts, chosen[np.arange(len(chosen)), is_absent.argmin(1)])
        places = np.where(is_damaged, damage, members.places[naming] + BLOCK)
        naming[is_damaged], is_lost = _ABSENT, is_absent & is_damaged[:, None]
        offsets, lengths = np.where(is_lost, damage[:, None], offsets), np.where(is_lost, DAMAGED, lengths)
        kept = is_complete | is_damaged if self._when_missing == "skip" else slice(None)
        # Damage between two complete samples has destroyed at least one other, which is reported as a bad sample.
        lost = np.array(sorted(set(members.damage).difference(damage[is_damaged].tolist())), np.int64)
        records = lost.repeat(len(self._choices))
        listing = Listing(
            np.append(offsets[kept], records),
            np.append(lengths[kept], np.full_like(records, DAMAGED)),
            np.append(digests[kept], np.zeros_like(records)).astype(np.uint32),
        )
        names = list(map([*members.names, b""].__getitem__, naming[kept].tolist()))
        return _Samples(listing, names + [b""] * len(lost), np.append(places[kept], lost))

    def _choose(self, file: int, members: Members) -> tuple[Array, Array]:
        """Each member's sample, and each sample's member for each output."""
        code_of = {extension: code for code, extension in enumerate(dict.fromkeys(members.extensions))}
        codes = np.fromiter(map(code_of.__getitem__, members.extensions), np.int64, len(members.extensions))
        wanted = {extension for extension in code_of if self._fold(extension) in self._wanted}
        others = [extension for extension in code_of if extension not in wanted and extension not in self._unwanted]
        self._unwanted.update(others[: _EXTENSIONS_SHOWN - len(self._unwanted)])
        samples = group_members(members, codes, wanted, partial(self._files.warn, file))
        chosen = np.full((samples.max(initial=-1) + 1, len(self._choices)), _ABSENT)
        for output, accepted in enumerate(self._accepted):
            matches = np.flatnonzero(np.array([self._fold(extension) in accepted for extension in code_of])[codes])
            served, firsts = np.unique(samples[matches], return_index=True)
            chosen[served, output] = matches[firsts]
            if len(matches):
                self._found.add(output)
        return samples, chosen

    def check_any_found(self) -> None:
        if self._unwanted and (not self._found or (self._when_missing == "skip" and self._list_missing())):
            present = ", ".join(sorted(repr(os.fsdecode(extension)) for extension in self._unwanted))
            raise ValueError(f"no member has the extension {self._list_missing()[0]!r}, but there are {present}")

    def _list_missing(self) -> list[str]:
        return [choice for output, choice in enumerate(self._choices) if output not in self._found]


def _find_neighbours(members: Members, samples: Array, offset: int) -> Array:
    """The samples of the members before and after an offset."""
    after = int(members.places.searchsorted(offset))
    return samples[max(after - 1, 0) : after + 1]


def _list_last_members(files: RecordFiles, members: Members) -> Array:
    """The offsets of the last member, of empty ones, and of those with more room after them than a pax header takes."""
    order = members.offsets.argsort(kind="stable")
    offsets = members.offsets[order]
    room = offsets[1:] - files.round_up(offsets + members.lengths[order])[:-1]
    return np.concatenate([offsets[:-1][room > 2 * BLOCK], offsets[-1:], members.offsets[members.lengths == BLOCK]])


class WebdatasetSource(RecordSource):
    def __init__(
        self,
        paths: Sequence[str],
        index_paths: Sequence[str] | None,
        extensions: Sequence[str],
        dtypes: Sequence[DType],
        *,
        case_sensitive: bool,
        when_missing: str,
    ) -> None:
        files = RecordFiles("paths", paths, "tar", _native.RecordFormat.tar(), BLOCK)
        if index_paths:
            check_index_count("index_paths", index_paths, files)
        selection = _Selection(files, extensions, case_sensitive, when_missing)

        def list_file(file: int) -> Members:
            if index_paths:
                return list_indexed_members(files, file, index_paths[file], selection.is_wanted)
            return list_members(files, file, selection.is_wanted)

        listings, places, name_lengths, self._names = [], [], [np.zeros(1, np.int64)], bytearray()
        self._causes: dict[tuple[int, int], str] = {}
        # With an index: for each file, the members whose own zeros, or an end mark after them, are no sign of damage.
        self._last_members: list[Array] = []
        for file, members in enumerate(files.map(list_file)):
            samples = selection.select(file, members)
            listings.append(samples.listing)
            places.append(samples.places)
            name_lengths.append(np.fromiter(map(len, samples.names), np.int64, len(samples.names)))
            self._names += b"".join(samples.names)
            self._causes |= {(file, offset): cause for offset, cause in members.causes.items()}
            if index_paths:
                self._last_members.append(_list_last_members(files, members))
        self._places, self._name_offsets = np.concatenate(places), np.concatenate(name_lengths).cumsum()
        selection.check_any_found()
        super().__init__(files, listings, len(extensions))
        self._extensions = extensions
        self.types = tuple(TensorType(dtype, (None,), "") for dtype in dtypes)

    def _check_surroundings(
        self, offsets: Array, files: Array, found: _native.RecordContents, failures: dict[int, str]
    ) -> None:
        for row in failures if self._causes else ():
            failures[row] = self._causes.get((files[row], offsets[row]), failures[row])
        for row in found.rows_into_zeros:
            if offsets[row] not in self._last_members[files[row]]:
                failures.setdefault(row, ZEROED)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        fields, causes = self._read(context, samples)
        failures: dict[int, str] = {}
        for record, cause in causes.items():
            row, output = divmod(record, len(self.types))
            offset = self._offsets[samples[row], output]
            failures.setdefault(row, f"{self._extensions[output]!r}, with its header at offset {offset}: {cause}")
        for output, (sizes, wanted) in enumerate(zip(fields.sizes, self.types, strict=True)):
            if wanted.dtype.itemsize > 1:
                for row in np.flatnonzero((sizes > 0) & (sizes % wanted.dtype.itemsize != 0)).tolist():
                    cause = f"has {sizes[row]} bytes, which is not a whole number of {wanted.dtype} values"
                    failures.setdefault(row, f"{self._extensions[output]!r} {cause}")
        return [fields.view(output, wanted.dtype) for output, wanted in enumerate(self.types)], failures

    def name(self, sample: int) -> str:
        return f"{self._files.paths[self._file_of(sample)]}:{self._places[sample]}:{self._get_member_name(sample)}"

    def path(self, sample: int) -> str:
        place = f"{self._files.index.path(self._file_of(sample))} at offset {self._places[sample]}"
        return f"{place} ({name})" if (name := self._get_member_name(sample)) else place

    def _get_member_name(self, sample: int) -> str:
        return os.fsdecode(bytes(self._names[self._name_offsets[sample] : self._name_offsets[sample + 1]]))
