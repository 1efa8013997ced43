"""Shares the decompressed blocks of a source between the worker processes of a loader."""

import os
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from torch.utils.data import get_worker_info

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._io.readers.blocks import Blocks
from stoker._lazy.contexts import make_sample_context
from stoker._runtime.workers.block_ring import BlockRing, Row
from stoker._runtime.workers.threads import Threads

# The images, each column's values, and the rows that have failed.
Records = tuple[Batch, list[list[Any]], dict[int, str]]
Fetch = Callable[[BatchContext, Array], Records]

_ROWS_AT_ONCE = 64
_ROW_BYTES = 256  # the most that a row should gain by being copied out, beside its cells
_NOTHING = np.empty(0, np.uint8)


def count_workers() -> int:
    return 1 if (worker := get_worker_info()) is None else worker.num_workers


class SharedBlocks:
    """Workers take batches in turn, so each needs every block. The first to need one loads it for all.

    A row is stored as its image and a pickle of its values. One that has failed is left to whoever asks for it.
    `fetch` reads rows in this process, and `release` drops a block that it has loaded for that.
    """

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        # The window that is being read, the next, and the room that is lost at the ring's end.
        capacity = 2 * blocks.window_bytes + 4 * int((blocks.costs + blocks.sizes * _ROW_BYTES).max())
        self._ring = BlockRing(len(blocks.sizes), 2, capacity)
        self._threads: dict[int, Threads] = {}  # by process
        self._upcoming: list[int] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_threads": {}, "_upcoming": []}

    @property
    def is_used(self) -> bool:
        return self._ring.is_open and count_workers() > 1

    def _load(self, fetch: Fetch, release: Callable[[int], None], block: int) -> list[Row] | None:
        """None if the block is larger once it is copied out, as when its cells repeat those of a dictionary."""
        first, count = int(self._blocks.firsts[block]), int(self._blocks.sizes[block])
        room = 2 * int(self._blocks.costs[block]) + count * _ROW_BYTES
        rows: list[Row] = []
        for start in range(first, first + count, _ROWS_AT_ONCE):
            samples = np.arange(start, min(start + _ROWS_AT_ONCE, first + count))
            images, columns, failures = fetch(make_sample_context(), samples)
            for row in range(len(samples)):
                values = np.frombuffer(pickle.dumps([column[row] for column in columns]), np.uint8)
                rows.append((_NOTHING, _NOTHING) if row in failures else (images.sample(row), values))
                room -= sum(map(len, rows[-1]))
            if room < 0 or len(failures) == len(samples) > 1:
                return None
        release(block)
        return rows

    def fetch(self, context: BatchContext, samples: Array, fetch: Fetch, release: Callable[[int], None]) -> Records:
        blocks = self._blocks.find(samples)
        places = list(zip(blocks.tolist(), (samples - self._blocks.firsts[blocks]).tolist(), strict=True))
        found = self._ring.get(places, partial(self._load, fetch, release), context.poll)
        images: list[Array] = [row[0] if row else _NOTHING for row in found]
        values: list[Any] = [pickle.loads(row[1].data) if row and len(row[1]) else None for row in found]
        failures: dict[int, str] = {}
        if rest := [row for row, own in enumerate(values) if own is None]:
            batch, columns, causes = fetch(context, samples[rest])
            failures = {rest[at]: cause for at, cause in causes.items()}
            for at, row in enumerate(rest):
                images[row], values[row] = batch.sample(at), [column[at] for column in columns]
        return Batch.from_samples(images), [*map(list, zip(*values, strict=True))], failures

    def read_ahead(self, samples: Array, fetch: Fetch, release: Callable[[int], None]) -> None:
        """Errors are dropped: they come again when a batch needs the same block."""
        self._upcoming = list(filter(self._ring.lacks, dict.fromkeys(self._blocks.find(samples).tolist())))
        if self._upcoming:
            if (process := os.getpid()) not in self._threads:
                self._threads = {process: Threads(1, "blocks")}
            self._threads[process].submit(partial(self._load_upcoming, partial(self._load, fetch, release)))

    def _load_upcoming(self, load: Callable[[int], list[Row] | None]) -> None:
        for block in self._upcoming:
            self._ring.offer(block, load)


class OrderWatch:
    """Notices an order in which blocks are loaded again and again, by playing the part of their cache.

    Attributes:
        tolerance: How many rows may be loaded for each that is asked for.
    """

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self.tolerance = blocks, 2
        self._held = np.empty(0, np.int64)  # the last that was used first
        self._room = 2 * (blocks.window_bytes + int(blocks.costs.max()))
        self._credit = self._most = 4 * (blocks.window_samples + int(blocks.sizes.max()))  # in rows to load

    def is_wasteful(self, samples: Array) -> bool:
        """A worker takes only its turn of each block's rows, and rightly meets so many times more than it takes."""
        blocks = self._blocks
        self._credit = min(self._credit + self.tolerance * count_workers() * len(samples), self._most)
        # Replaced and not changed, so that threads need no lock.
        held = self._held
        wanted = np.unique(blocks.find(samples))
        self._credit -= int(blocks.sizes[np.setdiff1d(wanted, held, assume_unique=True)].sum())
        held = np.concatenate([wanted, np.setdiff1d(held, wanted, assume_unique=True)])
        self._held = held[blocks.costs[held].cumsum() <= self._room]
        return self._credit < 0
