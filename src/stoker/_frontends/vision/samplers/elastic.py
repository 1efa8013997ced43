"""`ElasticSampler`, and the batch sampler that the loader puts around it."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import cached_property, partial
from typing import Any

import numpy as np
from torch.utils.data import BatchSampler, ConcatDataset

from stoker import _native
from stoker._core.batch import Array
from stoker._core.callers import annotate_call
from stoker._core.stored import stored_as
from stoker._frontends.vision.samplers.base import (
    BaseElasticSampler,
    Place,
    PlannedBatches,
    RankBatch,
    check_whole_number,
)
from stoker._frontends.vision.samplers.mixture import Mixture
from stoker._frontends.vision.samplers.steps import Steps
from stoker._frontends.vision.samplers.windows import Layout, describe_layouts, find_layout, shuffle_pass
from stoker._runtime import options

_CHUNK = 256  # so many indices are looked up at once for a loader that takes them one by one
_POOL_SIZE = 512
_NEIGHBOURS = 128
_POOL_SPAN = 1024  # global batches that start within so many positions share their substitutes


def _check_weights(weights: Any, dataset: Any) -> tuple[float, ...]:
    if not isinstance(dataset, ConcatDataset):
        raise TypeError(f"weights are for the parts of a ConcatDataset, but the data set is a {type(dataset).__name__}")
    values = weights.tolist() if hasattr(weights, "tolist") else weights
    if not isinstance(values, Sequence) or not all(isinstance(value, numbers.Real) for value in values):
        raise TypeError("weights must be a list of numbers, one for each part of the ConcatDataset")
    if len(values) != len(dataset.datasets):
        raise ValueError(f"there are {len(values)} weights, but the ConcatDataset has {len(dataset.datasets)} parts")
    if not 0 < sum(values) < math.inf or min(values) < 0:
        raise ValueError(f"weights must be finite, not negative and not all 0, but are {list(values)}")
    for number, (weight, size) in enumerate(zip(values, _list_sizes(dataset), strict=True)):
        if weight and not size:
            raise ValueError(f"part {number} of the ConcatDataset is empty, so its weight must be 0")
    return tuple(map(float, values))


def _list_sizes(dataset: ConcatDataset[Any]) -> list[int]:
    return np.diff(dataset.cumulative_sizes, prepend=0).tolist()


def _pick_shuffled(shuffle: Callable[[int, Array], Array], key: int, number: int, slots: Array) -> Array:
    return shuffle(_native.derive_key(key, number), slots)


def _pick_in_order(number: int, slots: Array) -> Array:
    return slots


class ElasticSampler(BaseElasticSampler):
    """A `DistributedSampler` whose order does not depend on the number of ranks, and which keeps no list of indices.

    With `stoker.DataLoader`, a state resumes on any number of ranks and with any batch size, and random numbers follow
    the seed, the epoch and the position across all ranks. The last global batch is smaller, and is shared evenly. If it
    would be less than half full, the last two are made equal. Under other loaders it pads as `DistributedSampler` does.

    Args:
        num_replicas: The number of ranks. By default the process group's, or `WORLD_SIZE`, or 1.
        rank: This process's. By default its rank in the process group, or `RANK`, or 0.
        seed: Decides the order and the augmentations. It must be the same on all ranks.
        drop_last: Leaves out an epoch's last global batch if that is incomplete, as the loader's `drop_last` does.
        pad: Whether to repeat samples where ranks could not otherwise take the same number of steps: with a batch size
            of 1, or with fewer samples left than ranks. Pass False to evaluate. No sample then comes twice, and some
            ranks may take one step less.
        weights: The share of the samples that each part of a `ConcatDataset` gives, whatever its size. A part repeats
            only after all its samples have had their turn, in this epoch or in earlier ones.
        epoch_size: The number of samples in an epoch, over all ranks. By default it is the data set's length.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
        *,
        pad: bool = True,
        weights: Sequence[float] | None = None,
        epoch_size: int | None = None,
    ) -> None:
        super().__init__(dataset, num_replicas, rank, shuffle, seed, drop_last)
        with annotate_call(type(self).__name__):
            self.pad = bool(options.check("pad", pad, bool))
            self.weights = None if weights is None else _check_weights(weights, dataset)
            self.epoch_size = None if epoch_size is None else check_whole_number("epoch_size", epoch_size, least=1)
            if epoch_size and not len(dataset):
                raise ValueError(f"epoch_size is {epoch_size}, but the data set is empty")

    def set_epoch(self, epoch: int, *, start: int | None = None) -> None:
        """Chooses the epoch of the next loop. Without it, a loop that follows a finished one takes the next epoch.

        Args:
            start: How many of that epoch's samples to pass over, counted across all ranks. By default it is 0, or the
                place of a state from that epoch that has been loaded.
        """
        if start is not None:
            with annotate_call(f"{type(self).__name__}.set_epoch"):
                if (start := check_whole_number("start", start, least=0)) > self._size:
                    raise ValueError(f"start is {start}, but an epoch has only {self._size} samples")
                self._move_to(check_whole_number("epoch", epoch, least=0), (start,) if start else ())
        super().set_epoch(epoch)

    @property
    def _size(self) -> int:
        return self.epoch_size or len(self.dataset)

    @property
    def num_samples(self) -> int:  # type: ignore[override]
        """As `len()`."""
        return len(self)

    @property
    def total_size(self) -> int:  # type: ignore[override]
        """The sum of all ranks' `len()`."""
        return len(self) * self.num_replicas if self.pad or self.drop_last else self._size

    @property
    def _shares(self) -> list[float] | None:
        """Rounded, so that weights in the same proportions give the same order."""
        total = sum(self.weights or ())
        return [float(f"{weight / total:.12g}") for weight in self.weights] if self.weights else None

    def _describe(self) -> dict[str, Any]:
        parts = self.weights and _list_sizes(self.dataset)
        own = {"weights": self._shares, "sizes of parts": parts, "epoch_size": self._size}
        return super()._describe() | own | describe_layouts(self._find_layouts())

    def _find_layouts(self) -> list[Layout | None]:
        parts = self.dataset.datasets if self.weights else [self.dataset]
        return [find_layout(part) if self.shuffle else None for part in parts]

    @property
    def _has_streams(self) -> bool:
        """Streams follow the global batch size. That may change between epochs, so a pass must not outlast one."""
        return not self.weights and self._size == len(self.dataset)

    def _make_order(self, layouts: list[Layout | None], width: int) -> Mixture:
        sizes = _list_sizes(self.dataset) if self.weights else [len(self.dataset)]
        keys = (_native.derive_key(self._derive_key("order"), part) for part in range(len(sizes)))
        picks = [
            partial(_pick_shuffled, shuffle_pass(size, layout, width), key) if self.shuffle else _pick_in_order
            for key, size, layout in zip(keys, sizes, layouts, strict=True)
        ]
        return Mixture(sizes, self._shares or [1], picks, self._size, self._derive_key("turns"))

    def __len__(self) -> int:
        """How many indices iterating over a whole epoch gives on this rank."""
        return len(_Plan(self, self.epoch, (), None, False))

    def __iter__(self) -> Iterator[int]:
        epoch, place = self._begin_plain_loop()
        plan = _Plan(self, epoch, place, None, False)
        for first in range(0, count := len(plan), _CHUNK):
            steps = np.arange(first, min(first + _CHUNK, count))
            indices = plan.pick(plan.start + steps * plan.steps.num_replicas + plan.rank)
            for given, index in enumerate(indices, first + 1):
                if given in (2, count):  # nothing in between makes a difference
                    self._note_progress(epoch, given, given == count)
                yield index
        if not count:
            self._note_progress(epoch, 0, True)


class _Plan:
    """An `EpochPlan` whose place is the number of positions that have been delivered.

    If the order has streams, a second number is the global batch size for which the epoch was laid out.

    Args:
        batch_size: None for a loader that takes single indices, and does not tell its batch size.
    """

    def __init__(
        self, sampler: ElasticSampler, epoch: int, place: Place, batch_size: int | None, drop_last: bool
    ) -> None:
        self._sampler, self._size, self._epoch = sampler, sampler._size, epoch
        self.start, *width = place or (0,)
        if self.start > self._size or len(width) > 1 or 0 in width:
            raise ValueError(f"an epoch of {self._size} samples has no place {list(place)}")
        count, self.rank = sampler._find_ranks()
        drop_last = drop_last or sampler.drop_last
        self.steps = Steps(self._size - self.start, count, batch_size or 1, drop_last, sampler.pad)
        self._width = (width or [self.steps.global_size if batch_size else 1])[0] if sampler._has_streams else 1
        self._pool_key = _native.derive_key(sampler._derive_key("pools"), epoch)
        self._pool: tuple[object, list[int]] = None, []

    @cached_property
    def _layouts(self) -> list[Layout | None]:
        return self._sampler._find_layouts()

    @cached_property
    def _order(self) -> Mixture:
        return self._sampler._make_order(self._layouts, self._width)

    def __len__(self) -> int:
        return self.steps.count_steps(self.rank)

    def pick(self, positions: Array) -> list[int]:
        """Padding goes on with the epoch's first samples."""
        return self._order.pick(self._epoch, positions % self._size).tolist()  # type: ignore[no-any-return]

    def get_batch(self, step: int) -> RankBatch:
        positions = self.steps.find_positions(step, self.rank)
        first = self.start + positions.start
        return RankBatch(self.pick(np.arange(first, first + len(positions))), first)

    def list_substitutes(self, step: int, widely: bool) -> list[int]:
        position = self.start + self.steps.find_start(step)
        if not widely and any(self._layouts):  # their blocks have been read already, at least by some rank
            return self.pick(np.arange(position, min(position + _NEIGHBOURS, self._size)))
        if (span := position // _POOL_SPAN) != self._pool[0]:
            self._pool = span, self._order.draw(_POOL_SIZE, _native.derive_key(self._pool_key, span)).tolist()
        return self._pool[1]

    def find_place(self, steps: int) -> Place:
        if not (position := self.start + self.steps.find_start(steps)):
            return ()
        return (position, self._width) if self._width > 1 and any(self._layouts) else (position,)


@stored_as("samplers/global batches")
class GlobalBatchSampler(PlannedBatches, BatchSampler):
    """Stands in for torch's `BatchSampler` around an `ElasticSampler`. Trainers rebuild it with these arguments."""

    sampler: ElasticSampler

    @property
    def _elastic_sampler(self) -> ElasticSampler:
        return self.sampler

    def _plan(self, epoch: int, place: Place) -> _Plan:
        return _Plan(self.sampler, epoch, place, self.batch_size, self.drop_last)
