"""Warns of files that were decoded in spite of a sign of damage: once for each, and only up to a limit."""

import hashlib
import mmap
from collections.abc import Iterable

from stoker._core.callers import warn_user
from stoker._core.errors import DataWarning

MAX_NAMED = 100
_LAST_WORDS = "No more such files will be named: `stoker check --all` lists those in a folder"


class _InheritedSet:
    """A small set of names that forked children share, since torch's loader forks new workers for each epoch.

    It has no lock. A race costs one repeated warning.
    """

    def __init__(self, capacity: int) -> None:
        self._digests = memoryview(mmap.mmap(-1, 8 * capacity)).cast("Q")

    @staticmethod
    def _digest(name: str) -> int:
        return int.from_bytes(hashlib.blake2b(ascii(name).encode(), digest_size=8).digest()) | 1

    def __len__(self) -> int:
        return len(self._digests) - self._digests.tolist().count(0)

    def __contains__(self, name: str) -> bool:
        return self._digest(name) in self._digests

    def add(self, name: str) -> None:
        self._digests[min(len(self), len(self._digests) - 1)] = self._digest(name)


_NAMED_IN_PROCESS = _InheritedSet(MAX_NAMED)


def warn_once(suspects: Iterable[DataWarning], named: set[str] | _InheritedSet = _NAMED_IN_PROCESS) -> None:
    """`named` has the sources that a pipeline or loader has warned of so far."""
    for suspect in suspects:
        if len(named) < MAX_NAMED and suspect.source not in named:
            named.add(suspect.source)
            is_last = len(named) == MAX_NAMED
            warn_user(DataWarning(suspect.source, f"{suspect.cause}. {_LAST_WORDS}") if is_last else suspect)
