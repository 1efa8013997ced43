"""Lays out an epoch over aspect-ratio buckets: each bucket is cut into global batches, and those are interleaved."""

from collections.abc import Callable, Sequence

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._frontends.vision.batch_shape import ImageShape
from stoker._frontends.vision.samplers.base import Place, RankBatch
from stoker._frontends.vision.samplers.steps import Steps
from stoker._io.readers.blocks import permute

Order = Callable[[Array], Array]  # gives the samples at some positions

_CHUNK = 1 << 20  # so many samples are handled at once, which bounds the temporary arrays
_POOL_SIZE = 512
_FRACTIONS = 1 << 30


def list_chunks(count: int) -> list[slice]:
    return [slice(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK)]


def count_members(labels: Array, buckets: int) -> Array:
    counts = np.zeros(buckets, np.int64)
    for chunk in list_chunks(len(labels)):
        counts += np.bincount(labels[chunk], minlength=buckets)
    return counts


def group_positions(labels: Array, counts: Array, order: Order = np.asarray) -> list[Array]:
    """For each bucket, the ascending positions of its samples in that order. `labels` has each sample's bucket."""
    groups = [np.empty(count, np.uint32 if len(labels) <= 2**32 else np.int64) for count in counts]
    filled = np.zeros_like(counts)
    for chunk in list_chunks(len(labels)):
        found = labels[order(np.arange(chunk.start, chunk.stop))]
        added = np.bincount(found, minlength=len(counts))
        parts = np.split(found.argsort(kind="stable") + chunk.start, added.cumsum()[:-1])
        for group, start, part in zip(groups, filled, parts, strict=True):
            group[start : start + len(part)] = part
        filled += added
    return groups


class BucketPlan:
    """An `EpochPlan` whose place is the number of samples that each bucket has given.

    A global batch's turn depends only on its own bucket and its samples' slots there. So a plan that starts from any
    place of another plan, with the same global batch size, has the rest of that one's steps.

    Args:
        groups: From `group_positions`.
        cut: Cuts so many samples into steps.
        order: An order to keep to as far as buckets allow. Without one, `key` shuffles each bucket.
    """

    def __init__(
        self,
        shapes: Sequence[ImageShape],
        groups: Sequence[Array],
        place: Place,
        cut: Callable[[int], Steps],
        rank: int,
        key: int,
        order: Order | None,
    ) -> None:
        self._shapes, self._groups, self._rank, self._key, self._order = shapes, groups, rank, key, order
        self._taken = taken = place or (0,) * len(groups)
        if len(taken) != len(groups) or not all(0 <= a <= len(b) for a, b in zip(taken, groups, strict=True)):
            raise ValueError(f"buckets of {[*map(len, groups)]} samples have no place {list(place)}")
        self._steps = [cut(len(group) - count) for count, group in zip(taken, groups, strict=True)]
        bounds = [count + steps.list_starts() for count, steps in zip(taken, self._steps, strict=True)]
        counts = [len(bound) - 1 for bound in bounds]
        turns = np.concatenate([self._find_times(*pair) for pair in enumerate(bounds)]).argsort(kind="stable")
        # For each step: its bucket, which of that bucket's steps it is, and the samples that come before it.
        self._buckets = np.repeat(np.arange(len(groups), dtype=np.min_scalar_type(len(groups))), counts)[turns]
        self._numbers = np.concatenate([np.arange(count) for count in counts])[turns]
        sizes = np.concatenate([np.diff(bound) for bound in bounds])[turns]
        self._positions = sum(taken) + sizes.cumsum() - sizes

    def _derive_key(self, bucket: int, purpose: int) -> int:
        return _native.derive_key(_native.derive_key(self._key, bucket), purpose)

    def _find_times(self, bucket: int, bounds: Array) -> Array:
        """When each batch between those slots is due. They ascend, and are spread over the whole epoch."""
        group, starts, sizes = self._groups[bucket], bounds[:-1], np.diff(bounds)
        if self._order is not None:
            middles: Array = group[starts + sizes // 2]
            return middles
        fractions = permute(self._derive_key(bucket, 1), starts % _FRACTIONS, _FRACTIONS) / _FRACTIONS
        times: Array = (starts + sizes * fractions) / len(group)
        return times

    def _pick(self, bucket: int, slots: range) -> list[int]:
        """Slots past the bucket's end go on with its first samples."""
        group = self._groups[bucket]
        inside = np.arange(slots.start, slots.stop) % len(group)
        if self._order is None:
            samples = group[permute(self._derive_key(bucket, 0), inside, len(group))]
        else:
            samples = self._order(group[inside].astype(np.int64))
        return samples.tolist()  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self._buckets)

    def get_batch(self, step: int) -> RankBatch:
        bucket, number = int(self._buckets[step]), int(self._numbers[step])
        steps, taken = self._steps[bucket], self._taken[bucket]
        slots = steps.find_positions(number, self._rank)
        position = int(self._positions[step]) + slots.start - steps.find_start(number)
        indices = self._pick(bucket, range(taken + slots.start, taken + slots.stop))
        return RankBatch(indices, position, self._shapes[bucket])

    def list_substitutes(self, step: int, widely: bool) -> list[int]:
        """The batch's neighbours in its bucket, which fit its shape and are cheap to read. Or else any samples."""
        if widely:
            count = sum(map(len, self._groups))
            return permute(self._key, np.arange(min(count, _POOL_SIZE)), count).tolist()  # type: ignore[no-any-return]
        bucket = int(self._buckets[step])
        start = self._taken[bucket] + self._steps[bucket].find_start(int(self._numbers[step]))
        end = min(start + _POOL_SIZE, len(self._groups[bucket]))
        return self._pick(bucket, range(max(0, end - _POOL_SIZE), end))

    def find_place(self, steps: int) -> Place:
        counts = np.bincount(self._buckets[:steps], minlength=len(self._groups)).tolist()
        place = tuple(
            taken + own.find_start(count) for taken, own, count in zip(self._taken, self._steps, counts, strict=True)
        )
        return place if any(place) else ()
