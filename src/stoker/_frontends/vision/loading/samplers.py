"""What can be told about a loader's samplers without asking them for indices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.distributed
from torch.utils.data import BatchSampler, DistributedSampler, IterableDataset, RandomSampler, SequentialSampler

from stoker._frontends.vision.loading.planned import find_planner
from stoker._frontends.vision.samplers.windows import WindowedSampler

_SEQUENCES = list, tuple, range, np.ndarray, torch.Tensor
_ACCELERATES_WRAPPERS = "accelerate.data_loader.BatchSamplerShard", "accelerate.data_loader.SkipBatchSampler"


def get_index_sampler(loader: Any) -> Any:
    """What torch would iterate over, which a subclass may choose."""
    sampler = loader._index_sampler
    return vars(loader)["sampler"] if sampler is loader._listener else sampler


def list_samplers(loader: Any) -> Iterator[Any]:
    """The sampler that gives the indices, and those that it wraps."""
    sampler = get_index_sampler(loader)
    seen: list[int] = []
    while sampler is not None and id(sampler) not in seen:
        yield sampler
        seen.append(id(sampler))
        # accelerate's wrappers shard or skip the batches of another batch sampler.
        is_accelerates = type(sampler).__module__.startswith("accelerate.") and hasattr(sampler, "batch_sampler")
        sampler = getattr(sampler, "batch_sampler" if is_accelerates else "sampler", None)


def list_generators(loader: Any) -> list[torch.Generator]:
    """The generators that the loader's keys and torch's samplers draw from."""
    found = [getattr(owner, "generator", False) for owner in (loader, *list_samplers(loader))]
    known = [torch.default_generator if item is None else item for item in found]
    return list({id(item): item for item in known if isinstance(item, torch.Generator)}.values())


def get_sampler_epoch(loader: Any) -> int | None:
    epochs = (getattr(sampler, "epoch", None) for sampler in list_samplers(loader) if hasattr(sampler, "set_epoch"))
    return next((epoch for epoch in epochs if isinstance(epoch, int)), None)


def _is_torchs(sampler: Any) -> bool:
    """Or is the one that stands in for torch's, and draws as that does."""
    return type(sampler) is WindowedSampler or type(sampler).__module__.startswith("torch.utils.data.")


def has_plain_samplers(loader: Any) -> bool:
    """Whether they are all torch's, so that nobody can tell when they are asked for indices."""
    return all(map(_is_torchs, list_samplers(loader)))


def has_unknown_samplers(loader: Any) -> bool:
    """Whether the order may depend on more than `list_generators` and `set_epoch`."""
    kinds = (type(sampler) for sampler in list_samplers(loader) if not _is_torchs(sampler))
    return any(
        cls not in _SEQUENCES and f"{cls.__module__}.{cls.__name__}" not in _ACCELERATES_WRAPPERS for cls in kinds
    )


def draws_only_at_start(loader: Any) -> bool:
    """Whether it makes no difference to any generator how far the sampler has been asked."""
    generators = (getattr(sampler, "generator", None) for sampler in list_samplers(loader))
    return not has_unknown_samplers(loader) and all(generator is None for generator in generators)


def may_draw_lazily(loader: Any) -> bool:
    """Whether a later batch's indices may be drawn, from a generator that others can reach, only when they are due."""
    return has_unknown_samplers(loader) or any(
        type(s) is RandomSampler and s.generator is not None and (s.replacement or s.num_samples > len(s.data_source))
        for s in list_samplers(loader)
    )


def is_distributed(loader: Any) -> bool:
    return any(isinstance(sampler, DistributedSampler) for sampler in list_samplers(loader))


def get_process_rank() -> int | None:
    has_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_rank() if has_group else None


def get_rank(loader: Any) -> int:
    ranks = (getattr(sampler, name, None) for sampler in list_samplers(loader) for name in ("rank", "process_index"))
    return next((rank for rank in ranks if isinstance(rank, int)), get_process_rank() or 0)


def find_unkeyed_rank(loader: Any) -> int:
    """The rank, or 0 if the keys of the loader's epochs, or the positions in them, depend on it already."""
    is_keyed = loader._seeds_samples and not isinstance(loader.dataset, IterableDataset)
    return 0 if is_keyed and (get_process_rank() is not None or find_planner(loader) is not None) else get_rank(loader)


def find_all_indices(loader: Any) -> Any:
    """The sequence that the sampler goes through in order, or None if it is not that simple."""
    sampler = get_index_sampler(loader)
    if loader._auto_collation:
        sampler = sampler.sampler if type(sampler) is BatchSampler else None
    if type(sampler) is SequentialSampler:
        return range(len(sampler))
    return sampler if type(sampler) in _SEQUENCES else None
