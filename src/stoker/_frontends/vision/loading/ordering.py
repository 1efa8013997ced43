"""Says in which order a loader reads its data, where that is not torch's or where it decides the speed."""

import math
from typing import Any

from torch.utils.data import DistributedSampler, RandomSampler, SubsetRandomSampler, WeightedRandomSampler

from stoker._frontends.vision.loading.planned import find_planner
from stoker._frontends.vision.loading.samplers import list_samplers
from stoker._frontends.vision.samplers.base import BaseElasticSampler
from stoker._frontends.vision.samplers.elastic import ElasticSampler, GlobalBatchSampler
from stoker._frontends.vision.samplers.windows import Layout, WindowedSampler, find_layout


def describe_scattering(loader: Any) -> str | None:
    """For a data set with blocks: what is wrong with the sampler, if it is known to jump between them."""
    for sampler in list_samplers(loader):
        is_random = isinstance(sampler, RandomSampler | SubsetRandomSampler | WeightedRandomSampler)
        is_torchs = isinstance(sampler, DistributedSampler) and not isinstance(sampler, BaseElasticSampler)
        if is_random or (is_torchs and getattr(sampler, "shuffle", False)):
            return (
                f"{type(sampler).__name__} jumps between compressed row groups, so that most samples cost the reading "
                "of a whole group. Use shuffle=True or stoker.samplers.ElasticSampler, which shuffle within a window"
            )
    return None


def _describe_window(layout: Layout) -> str:
    blocks = layout.blocks
    return (
        f"The data is compressed in {len(blocks.sizes):,} row groups. These are shuffled, and then the samples within "
        f"a window of about {blocks.window_samples:,} ({blocks.window_bytes / 2**20:.3g} MiB)."
    )


def _describe_sharing(layout: Layout, batches: GlobalBatchSampler) -> str:
    ranks, sampler = batches.sampler.num_replicas, batches.sampler
    if not sampler._has_streams:
        return "With weights or an epoch_size, every rank reads each row group that comes up."
    streams = layout.count_streams(ranks * batches.batch_size)
    reads = (streams + ranks - math.gcd(streams, ranks)) / streams
    advice = " A larger window_bytes gives more streams." if reads > 1 else ""
    return f"The ranks share {streams} stream(s) of row groups, and read each group about {reads:.2g} time(s).{advice}"


def explain_order(loader: Any) -> list[str]:
    """Sentences for `explain()`."""
    lines, planner, samplers = [], find_planner(loader), list(list_samplers(loader))
    own = next((sampler for sampler in samplers if isinstance(sampler, BaseElasticSampler)), None)
    if planner is not None:
        own = planner._elastic_sampler
        lines.append(f"{type(own).__name__} gives rank {own.rank} of {own.num_replicas} its part of each global batch.")
    elif own is not None:
        lines.append(f"{type(own).__name__} is used as a plain sampler, so a state needs the same number of ranks.")
    if (layout := find_layout(loader.dataset)) is None:
        return lines
    if problem := describe_scattering(loader):
        lines.append(f"{problem}.")
    elif (isinstance(own, ElasticSampler) and own.shuffle) or WindowedSampler in map(type, samplers):
        lines.append(_describe_window(layout))
        if isinstance(planner, GlobalBatchSampler) and planner.sampler.num_replicas > 1:
            lines.append(_describe_sharing(layout, planner))
    return lines
