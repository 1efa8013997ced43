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
from stoker._core.batch import Array, as_int64
from stoker._core.errors import DataWarning
from stoker._core.suspects import warn_once
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.formats.record_files import RecordFiles

_PROBES = 16
# A summary has this many digits for each file, or for each of this many groups of files.
_DIGITS, _MAX_GROUPS = 6, 64
_CHANGED = "the file has changed since it was indexed"
_MAY_DIFFER = (
    "it was modified or touched after it had been indexed, so its samples may now differ, or be paired with wrong "
    "labels. The parts that were compared are the same, and reading goes on. Unless it was only touched or copied, "
    "build the pipeline or data set again"
)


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
    """A sample has `width` records. With `has_checksums`, a digest stands for all of a record, however long that is."""

    def __init__(self, files: RecordFiles, records: Records, width: int, *, has_checksums: bool) -> None:
        self._files, self._records, self._has_checksums = files, records, has_checksums
        self._verdicts: dict[int, tuple[int, _Verdict]] = {}  # for each file, of the last version that was seen
        self._accepted = files.versions.copy()  # the versions that need no verdict
        self._digests = records.digests.reshape(-1, width)
        self._named: set[str] = set()

    def check(self, samples: Array, files: Array, digests: bytes, versions: bytes, failures: dict[int, str]) -> None:
        """Takes what was found for each row of a read, and fails the rows that may hold other bytes than they did."""
        known = self._digests[samples]
        if not failures and self._accepted[files].tobytes() == versions:
            if known.tobytes() == digests:
                return
            if not known.any():  # their first reading
                self._digests[samples] = np.frombuffer(digests, np.uint32).reshape(known.shape)
                return
        records = (samples[:, None] * known.shape[1] + np.arange(known.shape[1])).ravel()
        self._check_rows(records, files, np.frombuffer(digests, np.uint32), as_int64(versions), failures)

    def _check_rows(
        self, records: Array, files: Array, digests: Array, versions: Array, failures: dict[int, str]
    ) -> None:
        known = self._records.digests[records]
        is_new = (versions != self._accepted[files]) & (versions != 0)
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
            failures[row] = f"{_CHANGED}{detail}. Put it back, or build the pipeline or data set again"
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
        # The times cannot tell a write whose time was set back from a `chmod` or a new link, but what those change can.
        before, files.statuses[file] = files.statuses[file], status
        is_explained = status.access != before.access and status._replace(access=before.access) == before
        is_proven = ((lengths <= 0) | ((digests != 0) & self._is_wholly_digested(lengths))).all()
        if not is_explained and not is_proven and files.versions[file] != 0:
            warn_once([DataWarning(files.paths[file], _MAY_DIFFER)], self._named)
        return _Verdict.SAME if status.size == files.sizes[file] else _Verdict.RESIZED
