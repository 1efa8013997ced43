"""The order for a source that is cheap to read only in blocks, such as Parquet's compressed row groups.

The blocks are shuffled, and cut into *windows* of a bounded number of bytes. Samples are shuffled within each window.
So a reader holds the window that it is in and the one that it reads ahead, and loads each block once an epoch.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array, accumulate, as_int64

# A batch may span epochs, and after ranks have left, the shards of several.
_KEPT_ORDERS, _KEPT_SHARDS = 4, 64
# After so many substitutes from a bad sample's own block, the whole block is taken to be damaged.
_TRIES_IN_OWN_BLOCK = 3


def permute(key: int, indices: Array, count: int) -> Array:
    return as_int64(_native.permute(key, indices, count))


class _Order(NamedTuple):
    blocks: Array  # shuffled
    starts: Array  # the position of each of those, and then the end
    windows: Array  # the position of each window, and then the end


class Blocks:
    """Runs of consecutive samples that are loaded together. Memory grows with the blocks, and not with the samples.

    Args:
        sizes: The number of samples in each block, at least 1.
        costs: The bytes that each takes while it is held.
        window_bytes: What a window may cost. It is exceeded by less than the largest block.
        firsts: Each block's first sample, ascending. By default the blocks follow each other from 0.
    """

    def __init__(self, sizes: Array, costs: Array, window_bytes: int, firsts: Array | None = None) -> None:
        self.sizes, self.costs, self.window_bytes = sizes, costs, window_bytes
        self.firsts = accumulate(sizes)[:-1] if firsts is None else firsts
        self._count = int(sizes.sum())
        self._windows = max(1, min(-(-int(costs.sum()) // window_bytes), len(sizes)))
        self._kept: dict[tuple[int, ...], Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Blocks, (self.sizes, self.costs, self.window_bytes, self.firsts)

    def __len__(self) -> int:
        """The number of samples."""
        return self._count

    @property
    def window_samples(self) -> int:
        """How many samples a window has on average."""
        return -(-self._count // self._windows)

    @property
    def lookahead(self) -> int:
        """How many positions before their turn samples should be announced to the source's `read_ahead`."""
        return -(-self.window_samples // 2)

    def find(self, samples: Array) -> Array:
        """The block of each sample."""
        return self.firsts.searchsorted(samples, "right") - 1

    def permute(self, key: int, positions: Array) -> Array:
        """The samples at some of the positions from 0 to `len(self)`. Each key gives every sample one position."""
        order = self._shuffle(key)
        windows = order.windows.searchsorted(positions, "right") - 1
        places = np.empty(len(positions), np.int64)
        for window in np.unique(windows).tolist():
            rows, (start, end) = windows == window, order.windows[window : window + 2].tolist()
            places[rows] = start + permute(_native.derive_key(key, window), positions[rows] - start, end - start)
        turns = order.starts.searchsorted(places, "right") - 1
        samples: Array = self.firsts[order.blocks[turns]] + places - order.starts[turns]
        return samples

    def deal(self, key: int, start: int, end: int) -> "Blocks":
        """A shard: the samples from `start` to `end` once the blocks are shuffled. Only two blocks can be cut."""
        shard: Blocks | None = self._kept.get((key, start, end))
        if shard is None:
            order = self._shuffle(key)
            bounds = order.starts.clip(start, end)
            turns = np.flatnonzero(np.diff(bounds))
            turns = turns[order.blocks[turns].argsort()]
            blocks = order.blocks[turns]
            firsts = self.firsts[blocks] + bounds[turns] - order.starts[turns]
            shard = Blocks(np.diff(bounds)[turns], self.costs[blocks], self.window_bytes, firsts)
            self._keep((key, start, end), shard)
        return shard

    def draw_substitutes(self, samples: Array, seed: int, epochs: Array, positions: Array, attempts: Array) -> Array:
        """Substitutes for the slots that were meant to have `samples`, without loading a block for each.

        The first come from the sample's own block. Each later attempt takes another block, on which nearby slots agree.
        """
        substitutes = np.empty(len(samples), np.int64)
        slots = zip(samples.tolist(), epochs.tolist(), positions.tolist(), attempts.tolist(), strict=True)
        for row, (sample, epoch, position, attempt) in enumerate(slots):
            key, block = _native.derive_key(seed, epoch), int(self.find(sample))
            own_key, others = _native.derive_key(key, position), int(self.sizes[block]) - 1
            if attempt < (near := min(_TRIES_IN_OWN_BLOCK, others)):
                place = (sample - self.firsts[block] + 1 + _draw(own_key, attempt, others)) % (others + 1)
            else:
                shared_key = _native.derive_key(_native.derive_key(key, 2**63), position // self.window_samples)
                turn, attempt = divmod(attempt - near, len(self.sizes))
                block = _draw(shared_key, attempt, len(self.sizes))
                place = _draw(own_key, turn, int(self.sizes[block]))
            substitutes[row] = self.firsts[block] + place
        return substitutes

    def _shuffle(self, key: int) -> _Order:
        order: _Order | None = self._kept.get((key,))
        if order is None:
            blocks = permute(key, np.arange(len(self.sizes)), len(self.sizes))
            starts, costs = accumulate(self.sizes[blocks]), self.costs[blocks]
            # Windows are of about one size, so that the last is no small rest, which would be badly mixed.
            windows = (np.cumsum(costs) - costs / 2) * self._windows // max(costs.sum(), 1)
            order = _Order(blocks, starts, starts[np.flatnonzero(np.diff(windows, prepend=-1, append=np.inf))])
            self._keep((key,), order)
        return order

    def _keep(self, key: tuple[int, ...], value: object) -> None:
        # Replaced and not changed, so that threads need no lock.
        kept, most = self._kept | {key: value}, _KEPT_ORDERS if len(key) == 1 else _KEPT_SHARDS
        for old in [other for other in kept if len(other) == len(key)][:-most]:
            del kept[old]
        self._kept = kept


def _draw(key: int, turn: int, count: int) -> int:
    return int(permute(key, np.array([turn % count]), count)[0])


def share_blocks(candidates: Iterable[Blocks | None]) -> Blocks | None:
    """The blocks that readers of one length must all follow to stay aligned, such as those of images and of masks."""
    found = [blocks for blocks in candidates if blocks is not None]
    if len(found) < 2:
        return found[0] if found else None
    if any(not np.array_equal(blocks.sizes, found[0].sizes) for blocks in found):
        raise ValueError(
            "two readers must give their samples in one order, but each can shuffle only within its own row groups, "
            "and those differ. Read all columns with one reader, or give one a window_bytes that holds all its data"
        )
    window_bytes = found[0].window_bytes
    costs = np.max([blocks.costs * (window_bytes / blocks.window_bytes) for blocks in found], axis=0)
    return Blocks(found[0].sizes, costs.astype(np.int64), window_bytes)
