"""Large files that only an image decoder will look at. It reads each when it needs it, so a batch never holds them all.

The reader gives a stand-in for such a file: a mark and the path. That is an ordinary sample, so it survives whatever
moves rows. The mark is random, so that no file can pass for a stand-in.
"""

import os
from typing import Protocol, runtime_checkable

import numpy as np

from stoker._core.batch import Array

_MARK = b"\0" + os.urandom(15)
_BATCH_BYTES = 64 << 20
# A file that is left unread is read twice, for its header and for its pixels.
_MIN_LIMIT = 4 << 20


@runtime_checkable
class LooseFiles(Protocol):
    """A source whose first output is whole files."""

    def defer_large_files(self) -> None:
        """From now on, gives stand-ins for the large ones."""


def compute_size_limit(rows: int) -> int:
    return max(_MIN_LIMIT, _BATCH_BYTES // max(rows, 1))


def make_stand_in(path: str) -> Array:
    return np.frombuffer(_MARK + os.fsencode(path), np.uint8)


def find_unread_path(sample: Array) -> str | None:
    """The path of the file that the sample stands for, or None if it is a file's own bytes."""
    return os.fsdecode(sample[len(_MARK) :].tobytes()) if sample[: len(_MARK)].tobytes() == _MARK else None
