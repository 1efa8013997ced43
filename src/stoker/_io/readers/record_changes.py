"""Notices that a record file is no longer the one that was indexed.

A record is known again by its digest, which comes from the walk or from its first reading. A file's version changes
whenever it is written, but also when it is only touched, so a new one merely has some of its records compared.
"""

import enum
import itertools
import zlib
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.formats.record_files import RecordFiles

_PROBES = 16
# A summary has this many digits for each file, or for each of this many groups of files.
_DIGITS, _MAX_GROUPS = 6, 64
_CHANGED = "the file has changed since it was indexed"


class _Verdict(enum.Enum):
    SAME = enum.auto()
    RESIZED = enum.auto()  # grown or cut, and otherwise the same
    CHANGED = enum.auto()


class Records(NamedTuple):
    """Those of all files, as flat columns. `starts` has each file's first, and then their number."""

    offsets: Array
    lengths: Array
    digests: Array  # 0 if it is not known yet
    starts: Array


def summarize(files: RecordFiles, records: Records) -> str:
    """What was seen of the files' contents, for a checkpoint. It starts with the kind of evidence."""
    bounds = _group_files(len(files.paths))
    parts = ["indexed:" if files.has_index else "walked:"]
    for first, end in itertools.pairwise(bounds):
        digests = records.digests[records.starts[first] : records.starts[end]]
        parts.append(f"{zlib.crc32(digests.data, sum(files.sizes[first:end]) % 2**32):08x}"[:_DIGITS])
    return "".join(parts)


def compare_summaries(files: RecordFiles, saved: str, own: str) -> None:
    """Warns, and does not refuse, since a file may have been repaired."""
    (kind, _, before), (own_kind, _, now) = saved.partition(":"), own.partition(":")
    if kind != own_kind or len(before) != len(now) or before == now:
        return
    group = next(digit for digit in range(len(now)) if before[digit] != now[digit]) // _DIGITS
    first, end = _group_files(len(files.paths))[group : group + 2]
    which = "the file" if end - first == 1 else f"this file or one of the next {end - first - 1}"
    files.warn(first, f"{which} has changed since the checkpoint was taken, so this epoch may repeat or miss samples")


def _group_files(count: int) -> list[int]:
    groups = min(count, _MAX_GROUPS)
    return [count * group // groups for group in range(groups + 1)]


class ChangeDetector:
    """With `has_checksums`, a digest stands for all of a record, however long that is."""

    def __init__(self, files: RecordFiles, records: Records, *, has_checksums: bool) -> None:
        self._files, self._records, self._has_checksums = files, records, has_checksums
        self._verdicts: dict[int, tuple[int, _Verdict]] = {}  # for each file, of the last version that was seen
        self._accepted = files.versions.copy()  # the versions that need no verdict
        self._has_warned = False

    def check(self, records: Array, files: Array, digests: Array, versions: Array, failures: dict[int, str]) -> None:
        """Takes what was found for each row of a read, and fails the rows that may hold other bytes than they did."""
        known = self._records.digests[records]
        is_new = (versions != self._accepted[files]) & (versions != 0)
        if not failures and not is_new.any() and (known == digests).all():
            return
        differs = (known != digests) & (known != 0) & (digests != 0)
        is_new |= differs & (versions != 0)
        is_wrong, lengths = differs.copy(), self._records.lengths[records]
        is_doubtful = (lengths > 0) & ~((known == digests) & self._is_wholly_digested(lengths))
        is_sound = np.ones(len(records), bool)
        is_sound[list(failures)] = False
        for file, version in sorted(set(zip(files[is_new].tolist(), versions[is_new].tolist(), strict=True))):
            rows = (files == file) & (versions == version)
            if differs[rows].any():
                self._verdicts[file] = version, _Verdict.CHANGED
            verdict = self._judge(file, version)
            self._accepted[file] = version if verdict is _Verdict.SAME else 0
            if verdict is _Verdict.CHANGED:
                is_wrong |= rows & is_doubtful
            elif verdict is _Verdict.RESIZED:
                is_wrong |= rows & is_doubtful & ~is_sound & (digests == 0)
        for row in np.flatnonzero(is_wrong).tolist():
            detail = f" ({failures[row]})" if row in failures else ""
            failures[row] = f"{_CHANGED}{detail}. Put it back, or build the pipeline again"
        learnt = (known == 0) & is_sound & ~is_wrong
        self._records.digests[records[learnt]] = digests[learnt]

    def _is_wholly_digested(self, lengths: Array) -> Array:
        return self._has_checksums | (lengths <= _native.MAX_WHOLLY_DIGESTED)

    def _judge(self, file: int, version: int) -> _Verdict:
        seen, verdict = self._verdicts.get(file, (0, _Verdict.CHANGED))
        if seen != version:
            try:
                verdict = self._compare(file)
            except (OSError, ValueError) as error:  # it is still changing, or is gone
                raise_if_machine_trouble(error)
                return _Verdict.CHANGED
            self._verdicts[file] = version, verdict
        return verdict

    def _compare(self, file: int) -> _Verdict:
        files, own = self._files, slice(*self._records.starts[file : file + 2])
        offsets, lengths, digests = (column[own] for column in self._records[:3])
        status = files.examine(file)
        # Records that were cut off fail by themselves.
        candidates = np.flatnonzero((digests != 0) & (offsets + lengths <= status.size))
        if not len(candidates):
            return _Verdict.CHANGED
        for record in np.unique(candidates[np.linspace(0, len(candidates) - 1, _PROBES).astype(int)]).tolist():
            if files.list(file, int(offsets[record]), 1, status.size).digests[:1].tolist() != [digests[record]]:
                return _Verdict.CHANGED
        was_modified = status != files.statuses[file] or (status.modification is None and files.versions[file] != 0)
        is_provable = ((lengths <= 0) | ((digests != 0) & self._is_wholly_digested(lengths))).all()
        if was_modified and not is_provable and not self._has_warned:
            self._has_warned = True
            files.warn(
                file,
                "it was modified, or only touched, after it had been indexed. The parts that were compared are the "
                "same, so reading goes on. If its contents have changed, build the pipeline again",
            )
        return _Verdict.SAME if status.size == files.sizes[file] else _Verdict.RESIZED
