"""Keeps the cache's folder within its budget, for all processes that use it.

Entries lie in 256 buckets, which are folders. The file `quota` beside them counts each bucket's bytes, and is
locked while it changes. It holds nothing that cannot be lost: one that is missing or damaged is made anew.
"""

import errno
import fcntl
import os
import random
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

_BUCKETS = 256
_GHOSTS, _REUSES = 1024, 64
# `oldest` is no later than any entry's last use. `counted` is when the folder's files were last added up.
_BUCKET = np.dtype([("bytes", "<i8"), ("oldest", "<f8"), ("written", "<f8"), ("counted", "<f8")])
# A ghost remembers when a piece for which there was no room was last turned away, and the time before that.
_GHOST = np.dtype([("key", "<u8"), ("last", "<f8"), ("earlier", "<f8")])
# When a process asked for an entry from before its start, and that entry's last use until then.
_REUSE = np.dtype([("time", "<f8"), ("last_use", "<f8")])
# A CRC-32 follows it.
_QUOTA = np.dtype([("buckets", _BUCKET, _BUCKETS), ("ghosts", _GHOST, _GHOSTS), ("reuses", _REUSE, _REUSES)])
# A ghost gives way to another with a chance between 1 and 2^-23, so that some outlast two epochs of any length.
_GHOST_SCALES = 24
_FOLDER_BYTES, _STAT_BLOCK = 4096, 512
_OWN_BYTES = _QUOTA.itemsize + 3 * _FOLDER_BYTES
_WRITE_SECONDS = 60  # room that was reserved this long ago has been filled, or its writer has died
# All ranks wait while the folder is searched, and it may have millions of files. So a search in vain stops early.
_MAX_SPARED = 4096
_LOCK_SECONDS, _LOCK_PAUSE = 5.0, 0.001
_SPARE_SHARE, _MAX_SPARE_BYTES = 0.02, 2**30  # of the disk, for the user's checkpoints

_random = random.SystemRandom()  # forked workers must not draw alike


class Claim(NamedTuple):
    """Asks for room. `key` has 64 bits, and is the same whenever the same piece is fetched."""

    bucket: int
    size: int
    key: int


class Grant(NamedTuple):
    has_room: Sequence[bool] = ()  # for each claim
    is_disk_full: bool = False


def _measure(status: os.stat_result) -> int:
    return status.st_blocks * _STAT_BLOCK


class Quota:
    """That file while it is locked. `run_start` is the time at which this program started."""

    def __init__(self, folder: bytes, budget: int, run_start: float, content: bytes) -> None:
        self._folder, self._budget, self._run_start, self._now = folder, budget, run_start, time.time()
        is_sound = len(content) == _QUOTA.itemsize + 4 and _add_checksum(content[:-4]) == content
        self._fields = np.frombuffer(bytearray(content[:-4] if is_sound else _QUOTA.itemsize), _QUOTA).reshape(())
        self._buckets = self._fields["buckets"]
        if not is_sound:
            for bucket in range(_BUCKETS):
                self._sweep(bucket)
        self._evict(0, np.inf)  # the budget may have been lowered

    def to_bytes(self) -> bytes:
        return _add_checksum(self._fields.tobytes())

    def note_reuse(self, last_use: float) -> None:
        reuses = self._fields["reuses"]
        reuses[reuses["time"].argmin()] = self._now, last_use

    def reserve(self, claims: Sequence[Claim]) -> Grant:
        """`settle` corrects the count once the claims are written."""
        disk = os.statvfs(self._folder)
        free = disk.f_bavail * disk.f_frsize - min(int(_SPARE_SHARE * disk.f_blocks * disk.f_frsize), _MAX_SPARE_BYTES)
        # A disk that is full is like a lower budget, in which new data still replaces old.
        shortfall = max(0, self._compute_room() - free)
        self._budget -= shortfall
        needed = sum(claim.size + _FOLDER_BYTES for claim in claims)
        if needed > self._compute_room():
            self._recount()
            self._evict(needed, self._find_horizon(claims))
        room, granted = self._compute_room(), []
        for bucket, size, _ in claims:
            counts = self._buckets[bucket]
            size += 0 if counts["bytes"] else _FOLDER_BYTES
            granted.append(size <= room)
            if granted[-1]:
                if not counts["bytes"]:
                    os.makedirs(locate_bucket(self._folder, bucket), exist_ok=True)
                room -= size
                counts["bytes"] += size
                counts["oldest"], counts["written"] = min(counts["oldest"], self._now), self._now
        return Grant(granted, is_disk_full=shortfall > 0 and not all(granted))

    def settle(self, changes: Sequence[tuple[int, int, bool]]) -> None:
        """A change is a bucket, its bytes beyond what was reserved, and whether a write has added nothing."""
        for bucket, change, is_idle in changes:
            counts = self._buckets[bucket]
            counts["bytes"] = max(0, counts["bytes"] + change)
            if is_idle and not os.path.isdir(locate_bucket(self._folder, bucket)):
                counts["bytes"] = 0  # the user has removed it

    def _compute_room(self) -> int:
        return self._budget - _OWN_BYTES - int(self._buckets["bytes"].sum())

    def _find_horizon(self, claims: Sequence[Claim]) -> float:
        """Entries that have not been used since this time belong to another data set than the claims.

        Evicting any others would gain nothing, since each epoch comes back to them.
        """
        horizons = []
        for _, _, key in claims:
            ghost = self._fields["ghosts"][slot := key % _GHOSTS]
            if ghost["key"] == key:
                if ghost["earlier"]:  # however they are shuffled, a whole epoch lies between this miss and that
                    horizons.append(float(ghost["earlier"]))
                ghost["earlier"], ghost["last"] = ghost["last"], self._now
            elif not ghost["last"] or not _random.getrandbits(slot % _GHOST_SCALES):
                ghost["key"], ghost["last"], ghost["earlier"] = key, self._now, 0
        # What a rank that started late has found of this run's own entries does not count.
        reuses = self._fields["reuses"]
        is_new_data = not ((reuses["last_use"] < self._run_start) & (self._run_start <= reuses["time"])).any()
        return max(min(horizons, default=0.0), self._run_start if is_new_data else 0.0)

    def _evict(self, needed: int, horizon: float) -> None:
        """Empties whole buckets of their old entries, because finding them costs more than removing them."""
        if self._compute_room() >= needed:
            return
        oldest, spared = self._buckets["oldest"], 0
        for bucket in oldest.argsort().tolist():
            if self._compute_room() >= needed or oldest[bucket] >= horizon or spared >= _MAX_SPARED:
                return
            spared += self._sweep(bucket, horizon)

    def _recount(self) -> None:
        """Corrects one bucket for writers that were killed, and for files that the user has removed."""
        settled = self._buckets["written"] + _WRITE_SECONDS
        due = (settled < self._now) & (self._buckets["counted"] < np.maximum(settled, self._run_start))
        for bucket in np.flatnonzero(due & (self._buckets["bytes"] > 0)).tolist():
            counts = self._buckets[bucket]
            with suppress(FileNotFoundError):
                if counts["counted"] >= max(settled[bucket], os.stat(locate_bucket(self._folder, bucket)).st_mtime):
                    counts["counted"] = self._now  # no file has come or gone
                    continue
            self._sweep(bucket)
            return

    def _sweep(self, bucket: int, horizon: float = 0.0) -> int:
        """Removes the entries that have not been used since `horizon`, and returns how many it has spared."""
        path, counts = locate_bucket(self._folder, bucket), self._buckets[bucket]
        kept, removed, spared, oldest = 0, 0, 0, np.inf
        with suppress(FileNotFoundError), os.scandir(path) as entries:
            for entry in entries:
                with suppress(FileNotFoundError, IsADirectoryError):
                    status = entry.stat(follow_symlinks=False)
                    if status.st_mtime < horizon:
                        os.unlink(entry)
                        removed += _measure(status)
                    else:
                        kept, spared, oldest = kept + _measure(status), spared + 1, min(oldest, status.st_mtime)
            if kept or counts["bytes"] - removed > _FOLDER_BYTES:
                kept += max(_FOLDER_BYTES, _measure(os.stat(path)))
            else:
                with suppress(OSError):
                    os.rmdir(path)
        if kept and counts["written"] + _WRITE_SECONDS > self._now:  # some of what is reserved may be yet to come
            kept, oldest = max(kept, counts["bytes"] - removed), min(oldest, self._now)
        counts["bytes"], counts["oldest"], counts["counted"] = kept, oldest, self._now
        return spared


def locate_bucket(folder: bytes, bucket: int) -> bytes:
    return b"%b/%02x" % (folder, bucket)


def _add_checksum(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4, "little")


def _lock(descriptor: int) -> None:
    """Gives up in the end, since the holder may have been stopped."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(_LOCK_PAUSE)
    raise OSError(errno.EBUSY, "another process keeps it locked")


@contextmanager
def open_quota(folder: bytes, budget: int, run_start: float) -> Iterator[Quota]:
    """The file is opened for each use, so neither a fork nor the folder's removal leaves anything to repair."""
    os.makedirs(folder, 0o700, exist_ok=True)
    with open(os.open(folder + b"/quota", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b", buffering=0) as file:
        _lock(file.fileno())
        try:
            quota = Quota(folder, budget, run_start, file.read(_QUOTA.itemsize + 4))
            yield quota
            if os.pwrite(file.fileno(), quota.to_bytes(), 0) <= _QUOTA.itemsize:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would not do: a child that was forked meanwhile has it open too
