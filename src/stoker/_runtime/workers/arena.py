"""Reused blocks of memory for batches, because touching fresh pages costs more than decoding the images does."""

import bisect
import enum
import errno
import itertools
import operator
import os
import resource
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.descriptors import create_anonymous_file
from stoker._core.trouble import is_machine_trouble

# Anything smaller is cheaper to copy than to keep track of.
MIN_BLOCK_BYTES = 1 << 16
# A block's first byte is its `Loan`. The rest of the header aligns the contents.
HEADER = 64
_MAX_UNSENT = 256
# Left for sending the blocks, and for reading the samples.
_SPARE_DESCRIPTORS = 16
# What a block costs beyond its creation: the receiver maps it.
_HANDOVER_SECONDS = 0.001
# The share of a process's work that may go into getting memory again which it has given up.
_REGAINING_SHARE = 0.02
_BY_ADDRESS = operator.attrgetter("address")


class Loan(enum.IntEnum):
    """What the receiving process does with a block. Only the owner sets `HELD`, and only the receiver the others."""

    NONE = 0
    HELD = 1
    KEPT = 2  # it may be read for ever


def alias_memory(address: int, size: int, owner: object) -> Array:
    """An array that all its views refer to, so that a weak reference to it tells whether any of them is left."""
    memory: Any = _native.Memory(address, size, owner)
    return np.frombuffer(memory, np.uint8)


class Block:
    """It is free when neither this process nor the receiver refers to its contents.

    Attributes:
        file: Until the block is first lent, the file that the receiver has to map.
        size: How much of the capacity was last asked for.
        last_used: By the arena's clock. `last_time` is the same in the process's CPU time.
        cost: About the seconds that it would take to get it again.
    """

    def __init__(self, number: int, capacity: int, shared: bool) -> None:
        self.number, self.capacity, self.size, self.last_used = number, capacity, 0, 0
        self.file, start = None, time.thread_time()
        memory: Any
        if shared:
            self.file = os.fdopen(create_anonymous_file("batch of stoker"), "r+b", buffering=0)
            if 0 < resource.getrlimit(resource.RLIMIT_NOFILE)[0] <= self.file.fileno() + _SPARE_DESCRIPTORS:
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))  # a new descriptor is the lowest that is free
            self.file.truncate(HEADER + capacity)
            memory = _native.map_file(self.file.fileno(), HEADER + capacity)
            # A small mapping gets its pages only when they are written, which is most of its cost.
            np.frombuffer(memory, np.uint8)[:: resource.getpagesize()] = 0
        else:
            memory = np.empty(2 * HEADER + capacity, np.uint8)
            memory = memory[-_native.address_of(memory) % HEADER :]
        self.memory = memoryview(memory)
        self.memory[0] = Loan.NONE
        self.address = _native.address_of(memory) + HEADER
        self.last_time = 0.0
        self.cost = time.thread_time() - start + _HANDOVER_SECONDS
        self.get_lease: Callable[[], Array | None] = lambda: None

    def __del__(self) -> None:
        self.close_file()

    def close_file(self) -> None:
        if self.file is not None:
            self.file.close()
            self.file = None

    def is_free(self) -> bool:
        return self.get_lease() is None and not self.memory[0]

    def is_worth_keeping(self) -> bool:
        """A block that is needed only now and then would cost more than a batch each time."""
        return self.is_free() and _REGAINING_SHARE * (time.process_time() - self.last_time) < self.cost

    def lease(self, size: int, now: int) -> Array:
        contents = alias_memory(self.address, size, self.memory)
        self.size, self.last_used, self.get_lease = size, now, weakref.ref(contents)
        self.last_time = time.process_time()
        return contents


def _round_up(size: int) -> int:
    """To one of eight sizes an octave."""
    unit = 1 << max(0, size.bit_length() - 4)
    return -(-size // unit) * unit


class Arena:
    """Gives out memory, and reuses it once the last view of it has gone.

    Args:
        shared: Whether the blocks can be lent to another process.
        patience: After this many ticks without a new use, a block is forgotten, and whoever holds it keeps it. A free
            one stays until it has been idle for much longer than it took to get.
    """

    def __init__(self, *, shared: bool, patience: int) -> None:
        self._shared, self._patience = shared, patience
        # A new shared block holds a descriptor until the receiver has mapped it, which may be several batches later.
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._max_unsent = min(_MAX_UNSENT, descriptors // (2 * patience)) if descriptors > 0 else _MAX_UNSENT
        self._blocks: list[Block] = []  # by address
        self._forgotten: list[int] = []
        self._numbers, self._clock = itertools.count(), 0
        self._last_shrunk = time.process_time()
        self._lock = threading.RLock()

    def take(self, size: int) -> Array | None:
        """Bytes with any contents, in a block of at most about twice that size.

        None if the system is short of descriptors or shared memory. The caller can do without, and an error here might
        come out of the user's code, as if its sample were bad.
        """
        with self._lock:
            try:
                return (self._find_free(size) or self._add_block(size)).lease(size, self._clock)
            except (OSError, MemoryError) as error:
                if isinstance(error, TimeoutError) or not is_machine_trouble(error):  # from the user's alarm
                    raise
                return None

    def offer(self, size: int) -> Array | None:
        """As `take`, unless the size is too small for a block, or too many new ones have been needed at once."""
        if size < MIN_BLOCK_BYTES:
            return None
        with self._lock:
            if (block := self._find_free(size)) is not None:
                return block.lease(size, self._clock)
            is_flooded = sum(other.file is not None for other in self._blocks) > self._max_unsent
            return None if is_flooded else self.take(size)

    def _find_free(self, size: int) -> Block | None:
        # Always the first, so that it stays in cache and a surplus ages out.
        return next((block for block in self._blocks if size <= block.capacity <= 2 * size and block.is_free()), None)

    def _add_block(self, size: int) -> Block:
        # Free ones that are a little too small would pile up if sizes vary.
        outgrown = (block for block in self._blocks if size < 2 * block.capacity < 2 * size and block.is_free())
        self._forget([*itertools.islice(outgrown, 1)])
        block = Block(next(self._numbers), _round_up(size), self._shared)
        bisect.insort(self._blocks, block, key=_BY_ADDRESS)
        return block

    def _forget(self, blocks: list[Block]) -> None:
        for block in blocks:
            self._blocks.remove(block)
            self._forgotten.append(block.number)

    def shrink(self) -> None:
        """Forgets as much memory as a small share of the work since the last call could get again."""
        with self._lock:
            start, self._last_shrunk = self._last_shrunk, time.process_time()
            seconds = _REGAINING_SHARE * (self._last_shrunk - start)
            blocks = sorted(self._blocks, key=lambda block: block.cost / block.capacity)
            costs = list(itertools.accumulate(block.cost for block in blocks))
            self._forget(blocks[: bisect.bisect_right(costs, seconds)])

    def find_block(self, address: int) -> Block | None:
        with self._lock:
            after = bisect.bisect_right(self._blocks, address, key=_BY_ADDRESS)
            block = self._blocks[after - 1] if after else None
            return block if block is not None and address < block.address + block.size else None

    def tick(self) -> list[int]:
        """Ends a batch. Returns the numbers of the blocks that have been forgotten since the last."""
        with self._lock:
            self._clock += 1
            oldest = self._clock - self._patience
            self._forget([block for block in self._blocks if block.last_used < oldest and not block.is_worth_keeping()])
            self._forget([block for block in self._blocks if block.memory[0] == Loan.KEPT])
            forgotten, self._forgotten = self._forgotten, []
            return forgotten
