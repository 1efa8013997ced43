"""`BucketSampler`, which makes each batch of images with about one aspect ratio."""

import hashlib
from collections.abc import Iterable, Sequence, Sized
from functools import partial
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.callers import annotate_call, warn_user
from stoker._frontends.vision.batch_shape import ImageShape, find_nearest_shapes, parse_shapes
from stoker._frontends.vision.samplers.base import BaseElasticSampler, Place, PlannedBatches, check_whole_number
from stoker._frontends.vision.samplers.bucket_plan import BucketPlan, Order, count_members, group_positions, list_chunks
from stoker._frontends.vision.samplers.sizes import check_sizes, clean_sizes, is_pair_of_names, read_image_sizes
from stoker._frontends.vision.samplers.steps import Steps
from stoker._frontends.vision.samplers.windows import describe_layouts, find_layout, shuffle_pass
from stoker._runtime.process_group import call_store, count_processes, has_store

_digests: dict[str, list[str]] = {}  # the distinct ones of this process so far, by name


def _assign_buckets(sizes: Array, shapes: Sequence[ImageShape]) -> tuple[Array, Array, int]:
    """Each sample's bucket, each bucket's count, and how many samples have no size.

    Those join the fullest bucket, which has substitutes for them.
    """
    labels = np.empty(len(sizes), np.min_scalar_type(unknown := len(shapes)))
    for chunk in list_chunks(len(sizes)):
        heights, widths = clean_sizes(sizes[chunk]).T
        labels[chunk] = np.where(heights, find_nearest_shapes(heights, np.maximum(widths, 1), shapes), unknown)
    counts = count_members(labels, unknown + 1)
    if not counts[:unknown].any():
        raise ValueError(f"none of the {len(sizes)} samples has a size" if len(sizes) else "the data set is empty")
    labels[labels == unknown] = fullest = counts[:unknown].argmax()
    counts[fullest] += counts[unknown]
    return labels, counts[:unknown], int(counts[unknown])


def _agrees_with_other_ranks(name: str, digest: str) -> bool:
    """The first rank to come leaves its digest in the group's store. Unlike a collective, this waits for nobody."""
    if digest not in (earlier := _digests.setdefault(name, [])):
        earlier.append(digest)
    first = call_store(f"{name}/{earlier.index(digest)}", lambda store, key: store.compare_set(key, "", digest))
    return first in (None, digest.encode())


class BucketSampler(PlannedBatches, BaseElasticSampler):
    """A batch sampler that puts each image into the bucket with the nearest aspect ratio, and a batch into one bucket.

    Give it to `stoker.DataLoader` as `batch_sampler`, and put `ResizeToBucket` into the transform. All ranks take the
    same number of steps, with the same shape at each. A state resumes on any number of ranks.

    An epoch has every sample once, so a bucket's last one or two batches are smaller. Samples repeat only where such a
    step would otherwise leave a rank without any.

    Args:
        shapes: Each bucket's height and width. `make_bucket_shapes` makes the usual ones.
        batch_size: That of one rank.
        sizes: The names of the columns with each image's height and width, or an array with those in each row, as from
            `read_image_sizes`. By default the files' headers are read. Samples without a size join the fullest bucket.
        num_replicas: The number of ranks. By default the process group's, or `WORLD_SIZE`, or 1.
        rank: This process's. By default its rank in the process group, or `RANK`, or 0.
        shuffle: Without it, each bucket keeps the data set's order.
        seed: Decides the order and the augmentations. It must be the same on all ranks.
        drop_last: Leaves out what does not fill a global batch in each bucket. Shuffling makes that other samples in
            each epoch, but a bucket that cannot fill one never comes.
    """

    def __init__(
        self,
        dataset: Sized,
        shapes: Iterable[Sequence[int]],
        batch_size: int,
        *,
        sizes: Any = None,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        super().__init__(dataset, num_replicas, rank, shuffle, seed, drop_last)
        with annotate_call(type(self).__name__):
            self._shapes = parse_shapes(shapes)
            self.batch_size = check_whole_number("batch_size", batch_size, least=1)
            is_given = sizes is not None and not is_pair_of_names(sizes)
            found = check_sizes(sizes, len(dataset)) if is_given else read_image_sizes(dataset, columns=sizes)
            self._labels, self._counts, unknown = _assign_buckets(found, self._shapes)
        if unknown and is_given:
            warn_user(f"BucketSampler: {unknown} of {len(dataset)} samples have no size, and join the fullest bucket")
        self._digest = hashlib.blake2b(self._labels.data, digest_size=8).hexdigest()
        self._groups: list[Array] | None = None
        self._is_checked = False

    @property
    def buckets(self) -> dict[ImageShape, int]:
        """The number of samples that each shape has."""
        return dict(zip(self._shapes, self._counts.tolist(), strict=True))

    def _describe(self) -> dict[str, Any]:
        own = {"shapes": [*map(list, self._shapes)], "division into buckets": self._digest}
        return super()._describe() | own | describe_layouts([find_layout(self.dataset)] if self.shuffle else [])

    def _cut(self, count: int) -> Steps:
        return Steps(count, self.num_replicas, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        """The number of batches in a whole epoch, which is the same on all ranks."""
        return sum(self._cut(count).count_steps(0) for count in self._counts.tolist())

    def _compare_with_other_ranks(self) -> None:
        if not has_store() or not 1 < self.num_replicas == count_processes():
            return
        digest = f"{self._digest} {self.seed} {self.shuffle} {self.batch_size} {self.drop_last}"
        # torchrun may keep its store, and its count of restarts, when only the hosts have changed.
        if not _agrees_with_other_ranks(f"buckets/{self.num_replicas}/{self._shapes}", digest):
            raise RuntimeError(
                f"BucketSampler: rank {self.rank} has other buckets or arguments than another rank, so their steps "
                "would not match. Give all ranks the same data set, sizes and seed. A sampler that only one rank uses "
                "needs num_replicas=1 and rank=0"
            )

    def _warn_of_rare_buckets(self) -> None:
        counts, size = self._counts, self.batch_size * self.num_replicas
        if self.drop_last and (lost := {shape: count for shape, count in self.buckets.items() if 0 < count < size}):
            warn_user(
                f"BucketSampler: with drop_last=True, {sum(lost.values())} samples never come, since their buckets "
                f"cannot fill a global batch of {size}: {lost}. Leave those shapes out"
            )
        if (layout := find_layout(self.dataset)) is not None:
            # A bucket is read out of turn if a window of blocks holds less than a global batch of it.
            blocks = layout.blocks
            strays = counts[counts * (blocks.window_samples / len(blocks)) < np.minimum(size, counts - 1)].sum()
            if strays > len(blocks.sizes):  # they could double the reading
                warn_user(
                    f"BucketSampler: {strays} samples are in buckets too rare to fill a global batch of {size} from "
                    f"the {blocks.window_samples} or so that are in memory. Each may cost the reading of a whole "
                    "row group. Raise the data set's window_bytes, use fewer shapes, or store the images uncompressed"
                )

    def _choose_order(self, key: int) -> tuple[Order | None, list[Array]]:
        if self.shuffle and (layout := find_layout(self.dataset)) is not None:
            order = partial(shuffle_pass(len(self._labels), layout), key)
            return order, group_positions(self._labels, self._counts, order)
        if self._groups is None:
            self._groups = group_positions(self._labels, self._counts)
        return None if self.shuffle else np.asarray, self._groups

    def _plan(self, epoch: int, place: Place) -> BucketPlan:
        if len(self.dataset) != len(self._labels):
            raise ValueError(
                f"BucketSampler: it was made for {len(self._labels)} samples, but the data set now has "
                f"{len(self.dataset)}. Make a new one"
            )
        if not self._is_checked:
            self._compare_with_other_ranks()
            self._warn_of_rare_buckets()
            self._is_checked = True
        key = _native.derive_key(self._derive_key("buckets"), epoch)
        order, groups = self._choose_order(key)
        return BucketPlan(self._shapes, groups, place, self._cut, self.rank, key, order)
