"""Which member of each sample of a tar file serves each output."""

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._io.formats.record_files import DAMAGED, Listing, RecordFiles
from stoker._io.formats.tar_members import Members, split_name
from stoker._io.formats.tar_padding import BLOCK
from stoker._io.formats.webdataset_samples import group_members

_ABSENT = -1  # in place of a member's number
_EXTENSIONS_SHOWN = 12
# If this many samples are complete and only one before an archive's end is not, it has probably lost a member.
_MIN_COMPLETE = 8


class _Samples(NamedTuple):
    """One file's. The listing has a record for each output, and each sample is named after a member or damage."""

    listing: Listing
    names: list[bytes]
    places: Array


class Selection:
    """Chooses each output's member in each sample.

    Args:
        when_missing: "empty", "skip" or "error". Or "lead", with which the first output alone decides what is a sample,
            and alternatives are preferred in the order given, and not in that of the archive.

    Attributes:
        left_out: With "lead", for each file that has keys without that output: its number, how many, and one's member.
    """

    def __init__(self, files: RecordFiles, choices: Sequence[str], case_sensitive: bool, when_missing: str) -> None:
        self._files, self._choices, self._when_missing = files, choices, when_missing
        self._fold = bytes if case_sensitive else bytes.lower
        self._leads = when_missing == "lead"
        # For each output, the rank of each extension.
        self._accepted = [
            {self._fold(name): rank * self._leads for rank, name in enumerate(os.fsencode(choice).split(b";"))}
            for choice in choices
        ]
        self._wanted = set[bytes]().union(*self._accepted)
        self.left_out: list[tuple[int, int, bytes]] = []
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
        folded = [*map(self._fold, layout)]
        matches = [[(ranks[name], i) for i, name in enumerate(folded) if name in ranks] for ranks in self._accepted]
        if not all(matches):
            return None
        self._found.update(range(len(matches)))
        chosen = [min(found)[1] for found in matches]
        columns = members.offsets, members.lengths, members.digests.astype(np.uint32)
        offsets, lengths, digests = (column.reshape(count, size).take(chosen, 1).ravel() for column in columns)
        naming = slice(chosen[0], None, size)
        return _Samples(Listing(offsets, lengths, digests), members.names[naming], members.places[naming] + BLOCK)

    def _select_any(self, file: int, members: Members) -> _Samples:
        samples, chosen = self._choose(file, members)
        is_absent = chosen == _ABSENT
        is_complete = ~is_absent[:, 0] if self._leads else ~is_absent.any(1)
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
        lacking = np.flatnonzero(~is_complete & ~is_damaged)
        if self._leads:
            if named := [member for member in firsts[lacking].tolist() if members.extensions[member]]:
                self.left_out.append((file, len(named), members.names[named[0]]))
        elif len(lacking):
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
        kept = is_complete | is_damaged if self._when_missing in ("skip", "lead") else slice(None)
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
            ranks = np.array([accepted.get(self._fold(extension), -1) for extension in code_of], np.int64)[codes]
            matches = np.flatnonzero(ranks >= 0)
            matches = matches[ranks[matches].argsort(kind="stable")]
            served, firsts = np.unique(samples[matches], return_index=True)
            chosen[served, output] = matches[firsts]
            if len(matches):
                self._found.add(output)
        return samples, chosen

    def check_any_found(self) -> None:
        if self._unwanted and (not self._found or (self._when_missing == "skip" and self._list_missing())):
            present = ", ".join(sorted(repr(os.fsdecode(extension)) for extension in self._unwanted))
            raise ValueError(f"no member has the extension {self._list_missing()[0]!r}, but there are {present}")

    def report_left_out(self) -> None:
        if self.left_out:
            file, _, name = self.left_out[0]
            where = f"it and {len(self.left_out) - 1} more files" if self.left_out[1:] else "it"
            count = sum(count for _, count, _ in self.left_out)
            example = f"such as that of {os.fsdecode(name)!r}"
            self._files.warn(file, f"{count} key(s) in {where} have no image and are left out, {example}")

    def _list_missing(self) -> list[str]:
        return [choice for output, choice in enumerate(self._choices) if output not in self._found]


def _find_neighbours(members: Members, samples: Array, offset: int) -> Array:
    """The samples of the members before and after an offset."""
    after = int(members.places.searchsorted(offset))
    return samples[max(after - 1, 0) : after + 1]
