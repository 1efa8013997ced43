"""The cache's folder: an entry for each object, within a budget. Trouble with its disk costs only time."""

import itertools
import math
import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.run_start import get_run_start
from stoker._io.remote.cache.quota import Claim, Grant, Quota, locate_bucket, open_quota

T = TypeVar("T")

_VERSION = 1
_BLOCK = _native.CACHE_BLOCK_BYTES
_HEADER_BYTES, _CHECKSUM_BYTES, _MAX_VERSION_BYTES = 512, 8, 472
_PAUSE_SECONDS = 30.0  # after trouble
_NOTHING = np.empty(0, np.uint8)


class Entry(NamedTuple):
    """What the folder has of an object. `data` is None unless all that was asked for is there, and checked of late."""

    data: Array | None
    size: int
    version: str
    checked: float


class Piece(NamedTuple):
    """What a server has said of an object, and perhaps its bytes from `start` on. `name` is a hash of 16 bytes."""

    name: bytes
    size: int
    version: str
    start: int = 0
    data: Array = _NOTHING

    def make_claim(self) -> Claim:
        length = len(self.data)
        table = (length // _BLOCK + 1) * _CHECKSUM_BYTES
        # A part may begin and end in blocks of their own, and so may its checksums.
        blocks = -(-(_HEADER_BYTES + table + length) // _BLOCK) + 4 * (0 < length < self.size)
        key = int.from_bytes(self.name[9:]) + self.start // _BLOCK + bool(length)
        return Claim(self.name[0], blocks * _BLOCK, key)

    def is_storable(self) -> bool:
        return self.version.isprintable() and len(self.version.encode()) <= _MAX_VERSION_BYTES


class CacheFolder:
    """Threads and processes may share a folder. An entry counts if it was checked at `oldest_check` or later."""

    def __init__(self, path: str, budget: int) -> None:
        self._shown, self._budget = path, budget
        self._path = os.fsencode(os.path.join(path, f"remote-v{_VERSION}"))
        self._oldest_reuse = math.inf
        self._paused_until, self._causes = 0.0, set[str]()

    def read(self, ranges: Sequence[tuple[bytes, int, int]], oldest_check: float) -> list[Entry | None]:
        """A range is a name, a start, and an end or -1 for the object's."""
        requests = [(self._locate(name), start, end) for name, start, end in ranges]
        found = _native.read_cache_entries(requests, oldest_check) if requests else []
        last_use = min((entry[4] for entry in found if entry), default=math.inf)
        if last_use < min(self._oldest_reuse, get_run_start()):
            self._oldest_reuse = last_use
            self._update_quota(lambda quota: quota.note_reuse(last_use))
        return [
            entry and Entry(None if entry[0] is None else np.frombuffer(entry[0], np.uint8), *entry[1:4])
            for entry in found
        ]

    def write(self, pieces: Sequence[Piece], checked: float, oldest_check: float, *, may_grow: bool = True) -> None:
        """Confirms each piece's entry, or removes it if the object has changed. Then adds the piece if it fits."""
        claims = {row: piece.make_claim() for row, piece in enumerate(pieces) if may_grow and piece.is_storable()}
        grant = (self._update_quota(lambda quota: quota.reserve([*claims.values()])) if claims else None) or Grant()
        reserved = {row: claims[row].size for row in itertools.compress(claims, grant.has_room)}
        requests = []
        for row, piece in enumerate(pieces):
            version = piece.version if piece.is_storable() else "\n"  # which no entry has
            where = piece.start, _native.address_of(piece.data), len(piece.data)
            requests.append((self._locate(piece.name), piece.size, version, checked, *where, row in reserved))
        results = _native.write_cache_entries(requests, oldest_check)
        changes = [
            (piece.name[0], min(added - reserved.get(row, 0), 0) - freed, row in reserved and not added)
            for row, (piece, (added, freed, _)) in enumerate(zip(pieces, results, strict=True))
        ]
        if changes := [change for change in changes if change[1]]:
            self._update_quota(lambda quota: quota.settle(changes))
        if number := next((number for _, _, number in results if number), 0):
            self._pause(os.strerror(number))
        elif grant.is_disk_full:
            self._warn("its disk is nearly full")

    def _locate(self, name: bytes) -> bytes:
        return b"%b/%b" % (locate_bucket(self._path, name[0]), name.hex().encode())

    def _update_quota(self, update: Callable[[Quota], T]) -> T | None:
        if time.monotonic() < self._paused_until:
            return None
        try:
            with open_quota(self._path, self._budget, get_run_start()) as quota:
                return update(quota)
        except FileNotFoundError:
            pass  # the folder is being deleted, and the next call makes it again
        except OSError as error:
            self._pause(error.strerror or str(error))
        return None

    def _pause(self, cause: str) -> None:
        self._paused_until = time.monotonic() + _PAUSE_SECONDS
        self._warn(cause)

    def _warn(self, cause: str) -> None:
        if cause not in self._causes:
            self._causes.add(cause)
            problem = f"the disk cache in {self._shown!r} cannot be written: {cause}. It keeps nothing new for now"
            warn_user(problem, RuntimeWarning)
