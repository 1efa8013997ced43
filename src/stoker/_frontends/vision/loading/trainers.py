"""Keeps accelerate and Lightning from undoing what one of stoker's samplers does."""

import functools
from typing import Any

from stoker._frontends.vision.loading.planned import find_planner, plan_batches
from stoker._frontends.vision.samplers.base import BaseElasticSampler, EpochPlan, Place, PlannedBatches
from stoker._runtime.trainers import is_named, recount_lightnings_steps


class _SkippedBatches(PlannedBatches):
    """Stands in for accelerate's `SkipBatchSampler`, so that the batches keep their positions."""

    def __init__(self, batches: Any, skipped: int) -> None:
        self._batches, self._skipped = batches, skipped
        self.batch_size, self.set_epoch = batches.batch_size, self._elastic_sampler.set_epoch

    @property
    def _elastic_sampler(self) -> BaseElasticSampler:
        return self._batches._elastic_sampler  # type: ignore[no-any-return]

    def _plan(self, epoch: int, place: Place) -> EpochPlan:
        if not place:  # a loaded state has passed over them already
            whole = self._batches._plan(epoch, ())
            place = whole.find_place(min(self._skipped, len(whole)))
        return self._batches._plan(epoch, place)  # type: ignore[no-any-return]


def unwrap_batches(batch_sampler: Any, adapter: Any) -> Any:
    """Takes accelerate's wrappers off one of stoker's samplers, which shares the data out itself."""
    is_sharding = is_named(batch_sampler, "accelerate", "BatchSamplerShard")
    is_skipping = is_named(batch_sampler, "accelerate", "SkipBatchSampler")
    inner = plan_batches(batch_sampler.batch_sampler if is_sharding or is_skipping else batch_sampler)
    if not isinstance(inner, PlannedBatches):
        return batch_sampler
    if is_skipping:
        return _SkippedBatches(inner, batch_sampler.skip_batches)
    sampler = inner._elastic_sampler
    name, ranks = type(sampler).__name__, sampler._find_ranks()
    is_dispatched = is_named(adapter, "accelerate", "DataLoaderDispatcher")
    if (is_dispatched and ranks[0] > 1) or (is_sharding and batch_sampler.split_batches):
        raise ValueError(
            f"DataLoader: {name} gives each rank its own batches, so accelerate must not share them out again. Leave "
            "out dispatch_batches and split_batches"
        )
    if is_sharding and ranks != (wanted := (batch_sampler.num_processes, batch_sampler.process_index)):
        raise ValueError(
            f"DataLoader: {name} is for rank {ranks[1]} of {ranks[0]}, but accelerate has rank {wanted[1]} of "
            f"{wanted[0]}. Give the sampler these as rank and num_replicas"
        )
    return inner


def follow_sampler(mixin: Any) -> None:
    """Wraps what accelerate's loaders call at the start of each loop."""
    begin = mixin.begin

    @functools.wraps(begin)
    def begin_with_sampler(adapter: Any) -> None:
        begin(adapter)
        loader = adapter.base_dataloader
        if hasattr(loader, "_set_options") and (planner := find_planner(loader)) is not None:
            adapter.iteration = planner._elastic_sampler._begin_loop()[0]  # which it gives to `set_epoch`
            adapter.remainder = -1  # `gather_for_metrics` would take part of the last batch for padding

    mixin.begin = begin_with_sampler


def tell_lightning(loader: Any, planner: PlannedBatches) -> None:
    """For when a state has been loaded, perhaps from another global batch size."""
    epoch, place = planner._elastic_sampler._find_start()
    if place:
        recount_lightnings_steps(loader, len(planner), len(planner._plan(epoch, place)))
