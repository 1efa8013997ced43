"""Lets worker processes load each block of a data set once between them, and hold it once."""

import fcntl
import mmap
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import context, reduction
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.descriptors import create_anonymous_file

_PAUSE = 0.002
_ABSENT, _DECLINED = -1, -2  # in place of a position
# Each takes descriptors. Further data sets do without.
_MAX_RINGS = 32

# Byte strings as uint8 arrays, the same number for each row.
Row = Sequence[Array]
# Gives all rows of a block, or None if it is not to be shared.
Load = Callable[[int], Sequence[Row] | None]

_rings: "weakref.WeakSet[BlockRing]" = weakref.WeakSet()


class BlockRing:
    """A file in memory in which each new block overwrites the oldest. It has no name, so it cannot be left behind.

    A *position* counts the bytes that have ever been taken. The file begins with the position of the end, and that of
    each block. A block begins with the offset and the size of each of its byte strings. Readers lock nothing: they
    copy a row out, and then check that the end has not come round to it. A lock ends with its process.

    Forked and spawned processes share it. Any other copy is new and empty.
    """

    def __init__(self, blocks: int, width: int, capacity: int) -> None:
        self.__setstate__({"shape": (blocks, width, capacity), "file": None})

    def __getstate__(self) -> dict[str, Any]:
        is_shared = self.is_open and context.get_spawning_popen() is not None
        file = reduction.DupFd(self._descriptor) if is_shared else None
        return {"shape": (self._blocks, self._width, self._capacity), "file": file}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._blocks, self._width, self._capacity = state["shape"]
        self._locks: dict[tuple[int, int], threading.Lock] = {}
        self.is_open = state["file"] is not None or len(_rings) < _MAX_RINGS
        if self.is_open:
            self._descriptor = state["file"].detach() if state["file"] else create_anonymous_file("stoker-blocks")
            weakref.finalize(self, os.close, self._descriptor).atexit = False
            self._origin = 8 * (1 + self._blocks)
            if not state["file"]:
                os.pwrite(self._descriptor, np.append(0, np.full(self._blocks, _ABSENT)).data, 0)
            self._positions = memoryview(mmap.mmap(self._descriptor, self._origin)).cast("q")
            _rings.add(self)

    @contextmanager
    def _try_lock(self, slot: int) -> Iterator[bool]:
        """A lock on a file keeps out other processes, but not this one's threads."""
        lock = self._locks.setdefault((os.getpid(), slot), threading.Lock())
        if not lock.acquire(blocking=False):
            yield False
            return
        try:
            try:
                fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
                is_held = True
            except (BlockingIOError, PermissionError):
                is_held = False
            yield is_held
        finally:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN, 1, slot)
            lock.release()

    def _is_intact(self, position: int) -> bool:
        return position >= 0 and self._positions[0] - position <= self._capacity

    def lacks(self, block: int) -> bool:
        """Whether it is worth loading."""
        return (position := self._positions[1 + block]) != _DECLINED and not self._is_intact(position)

    def _store(self, block: int, rows: Sequence[Row] | None) -> None:
        cells = [cell for row in rows or () for cell in row]
        ends = np.cumsum([16 * len(cells), *map(len, cells)])
        if not cells or (size := int(ends[-1])) > self._capacity // 2:
            self._positions[1 + block] = _DECLINED
            return
        places = np.stack([ends[:-1], np.diff(ends)], 1).view(np.uint8).ravel()
        while True:
            # One writer at a time, since one that is held up could otherwise write over a later block.
            with self._try_lock(0) as is_held:
                if is_held:
                    position = self._positions[0]
                    position += -position % self._capacity if position % self._capacity + size > self._capacity else 0
                    self._positions[0] = position + size
                    is_whole = self._write([places, *cells], self._origin + position % self._capacity)
                    self._positions[1 + block] = position if is_whole else _DECLINED
                    return
            time.sleep(_PAUSE)

    def _write(self, parts: Sequence[Array], offset: int) -> bool:
        for part in parts:
            try:
                if os.pwrite(self._descriptor, part.data, offset) < len(part):
                    return False
            except OSError:  # there is no room, and each process loads the block for itself
                return False
            offset += len(part)
        return True

    def _read(self, block: int, row: int) -> Row | None:
        position = self._positions[1 + block]
        if not self._is_intact(position):
            return None
        start, size = self._origin + position % self._capacity, 16 * self._width
        places = os.pread(self._descriptor, size, start + row * size)
        if not self._is_intact(position):
            return None
        pairs = np.frombuffer(places, np.int64).reshape(-1, 2).tolist()
        cells = [np.frombuffer(os.pread(self._descriptor, count, start + offset), np.uint8) for offset, count in pairs]
        return cells if self._is_intact(position) else None

    def offer(self, block: int, load: Load) -> bool:
        """Loads the block if it is lacking. False if someone else is doing that."""
        if not self.lacks(block):
            return True
        with self._try_lock(1 + block) as is_held:
            if is_held and self.lacks(block):
                self._store(block, load(block))
            return is_held

    def get(self, places: Sequence[tuple[int, int]], load: Load, poll: Callable[[], None]) -> list[Row | None]:
        """The row at each block and number in it, or None if the caller has to get it elsewhere.

        While others load some of the blocks, this process loads the rest.
        """
        found: list[Row | None] = [None] * len(places)
        awaited: dict[int, list[int]] = {}
        for at, (block, _) in enumerate(places):
            awaited.setdefault(block, []).append(at)
        while awaited:
            poll()
            count = len(awaited)
            for block in list(awaited):
                if self.offer(block, load):
                    for at in awaited.pop(block):
                        found[at] = self._read(*places[at])
            if len(awaited) == count:
                time.sleep(_PAUSE)
        return found
