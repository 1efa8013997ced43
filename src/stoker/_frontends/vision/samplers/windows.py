"""Orders for data sets that are cheap to read only in blocks, such as Parquet's compressed row groups."""

import inspect
import zlib
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Dataset, Sampler, Subset

from stoker._core.batch import Array
from stoker._core.stored import stored_as
from stoker._io.readers.blocks import Blocks, permute

_CHUNK = 1024
_MAX_DEPTH = 8
_MAX_STRIDE = 2**16


class Layout(NamedTuple):
    """A data set's blocks. Their samples are numbered block by block, and such a number is a *slot*.

    Attributes:
        find_indices: The data set's index for each of some slots.
        find_blocks: The block for each of some indices.
    """

    blocks: Blocks
    find_indices: Callable[[Array], Array]
    find_blocks: Callable[[Array], Array]

    @property
    def room(self) -> int:
        """How many blocks surely fit in a window."""
        return max(1, self.blocks.window_bytes // max(1, int(self.blocks.costs.max())))

    def count_streams(self, width: int) -> int:
        """As many as fit in a window and can share `width` columns evenly.

        A larger cluster gets more, but none so narrow that a batch takes less than half a block from it. Even a rank
        that cannot hold all its streams then reads a block only two or three times.
        """
        most = max(self.room, 2 * width * self.room // self.blocks.window_samples)
        return next(count for count in range(min(most, width), 0, -1) if width % count == 0)


def describe_layouts(layouts: Iterable[Layout | None]) -> dict[str, str]:
    """For a state's identity."""
    digest = 0
    for blocks in (layout.blocks for layout in layouts if layout):
        numbers = np.concatenate([blocks.sizes, blocks.costs, [blocks.window_bytes]], dtype=np.int64, casting="unsafe")
        digest = zlib.crc32(numbers.tobytes(), digest)
    return {"window_bytes or row group size": f"{digest:08x}"}


class WindowedOrder:
    """A shuffle that is read in rows of `width` positions, whose columns are cut into *streams*.

    Each stream goes through blocks of its own, in windows that are a share of the data set's. So ranks that take
    different columns read different blocks, in an order that does not depend on the number of ranks.
    """

    def __init__(self, layout: Layout, width: int = 1) -> None:
        blocks, streams = layout.blocks, layout.count_streams(width)
        self._blocks = Blocks(blocks.sizes, blocks.costs, blocks.window_bytes // min(streams, layout.room))
        self._find_indices, self._width, self._stream_width = layout.find_indices, width, width // streams

    def pick(self, key: int, positions: Array) -> Array:
        full_rows, rest = divmod(len(self._blocks), self._width)
        rows, columns = np.divmod(positions, self._width)
        inner = columns % self._stream_width
        first = columns - inner
        slots = first * full_rows + np.minimum(first, rest) + rows * self._stream_width + inner
        return self._find_indices(self._blocks.permute(key, slots))


def shuffle_pass(size: int, layout: Layout | None, width: int = 1) -> Callable[[int, Array], Array]:
    """A function from a key and some positions to the indices there."""
    return partial(permute, count=size) if layout is None else WindowedOrder(layout, width).pick


def _keep_order(blocks: Blocks) -> Layout:
    return Layout(blocks, np.asarray, blocks.find)


def _select(layout: Layout, indices: Any) -> Layout:
    """For a `Subset`. A block costs as much, however few of its samples are wanted."""
    whole = layout.blocks
    if type(indices) is range and layout.find_indices is np.asarray and indices.start >= 0 and indices.step > 0:
        firsts = (-((indices.start - whole.firsts) // indices.step)).clip(0, len(indices))
        used = np.flatnonzero(sizes := np.diff(firsts, append=len(indices)))
        return _keep_order(Blocks(sizes[used], whole.costs[used], whole.window_bytes))
    numbers = layout.find_blocks(np.asarray(indices, np.int64) % len(whole))
    used, numbers, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    blocks = Blocks(sizes, whole.costs[used], whole.window_bytes)
    return Layout(blocks, np.argsort(numbers, kind="stable").take, numbers.take)


def _interleave(size: int, like: Blocks) -> Layout:
    """For a part that can be read in any order, beside one that cannot. Each block has samples from all over it."""
    stride = min(-(-size * len(like.sizes) // len(like)), size, _MAX_STRIDE)
    sizes = (size - 1 - np.arange(stride)) // stride + 1
    blocks = Blocks(sizes, np.full(stride, int(like.costs.mean())), like.window_bytes)

    def find_indices(slots: Array) -> Array:
        numbers = blocks.find(slots)
        return numbers + (slots - blocks.firsts[numbers]) * stride  # type: ignore[no-any-return]

    return Layout(blocks, find_indices, lambda indices: indices % stride)


def _map_by_part(functions: list[Callable[[Array], Array]], firsts: Array, offsets: Array, values: Array) -> Array:
    parts, results = firsts.searchsorted(values, "right") - 1, np.empty_like(values)
    for part in np.unique(parts).tolist():
        results[parts == part] = offsets[part] + functions[part](values[parts == part] - firsts[part])
    return results


def _join(layouts: list[Layout]) -> Layout:
    parts, to_indices, to_blocks = map(list, zip(*layouts, strict=True))
    firsts = np.cumsum([0, *map(len, parts)])
    first_blocks = np.cumsum([0, *(len(part.sizes) for part in parts)])
    sizes, costs = np.concatenate([part.sizes for part in parts]), np.concatenate([part.costs for part in parts])
    return Layout(
        Blocks(sizes, costs, min(part.window_bytes for part in parts)),
        partial(_map_by_part, to_indices, firsts, firsts),
        partial(_map_by_part, to_blocks, firsts, first_blocks),
    )


def find_layout(dataset: Any, depth: int = 0) -> Layout | None:
    """None if any order is cheap. It looks through `Subset`, `ConcatDataset`, and wrappers that keep the length."""
    if depth > _MAX_DEPTH:
        return None
    if inspect.getattr_static(dataset, "_blocks", None) is not None and isinstance(blocks := dataset._blocks, Blocks):
        return _keep_order(blocks) if len(blocks) == len(dataset) else None
    if isinstance(dataset, ConcatDataset):
        found = [find_layout(part, depth + 1) for part in dataset.datasets]
        if (like := next(filter(None, found), None)) is None:
            return None
        sizes = map(len, dataset.datasets)  # type: ignore[arg-type]
        layout = _join([own or _interleave(size, like.blocks) for own, size in zip(found, sizes, strict=True) if size])
        return layout if len(layout.blocks) == len(dataset) else None
    for inner in list(getattr(dataset, "__dict__", {}).values()):
        if Dataset in type(inner).__mro__ and (whole := find_layout(inner, depth + 1)) and isinstance(dataset, Sized):
            if isinstance(dataset, Subset) and len(dataset) == len(dataset.indices) > 0:
                return _select(whole, dataset.indices)
            if len(dataset) == len(whole.blocks):
                return whole
    return None


@stored_as("samplers/windowed")
class WindowedSampler(Sampler[int]):
    """What `shuffle=True` gives a data set with blocks. Like `RandomSampler`, it draws once an epoch."""

    def __init__(self, data_source: Sized, generator: torch.Generator | None) -> None:
        self.data_source, self.generator = data_source, generator

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        key = int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=self.generator))
        pick = shuffle_pass(size := len(self), find_layout(self.data_source))
        for first in range(0, size, _CHUNK):
            yield from pick(key, np.arange(first, min(first + _CHUNK, size))).tolist()
