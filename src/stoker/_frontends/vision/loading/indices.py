"""Follows an index through `Subset` and `ConcatDataset` to the data set that holds the sample."""

import bisect
from collections.abc import Iterator
from typing import Any

from torch.utils.data import ConcatDataset, Subset

from stoker._frontends.vision.datasets.base import VisionDataset, describe_override
from stoker._frontends.vision.datasets.installed import Adapter, get_adapter


def _is_plain(dataset: object, base: type) -> bool:
    return type(dataset) is base or (
        isinstance(dataset, base) and not describe_override(dataset, base, "__getitem__", "__getitems__")
    )


def list_members(dataset: Any) -> Iterator[Any]:
    if _is_plain(dataset, Subset):
        yield from list_members(dataset.dataset)
    elif _is_plain(dataset, ConcatDataset):
        for part in dataset.datasets:
            yield from list_members(part)
    else:
        yield dataset


def list_wrappers(dataset: Any) -> Iterator[Any]:
    """What lies around the members."""
    if _is_plain(dataset, Subset) or _is_plain(dataset, ConcatDataset):
        yield dataset
        for part in [dataset.dataset] if isinstance(dataset, Subset) else dataset.datasets:
            yield from list_wrappers(part)


def locate(dataset: Any, index: Any) -> tuple[Any, Any]:
    """The member that holds a sample, or the adapter that `fuse_dataset` has made for it, and the index there."""
    while not isinstance(dataset, VisionDataset):
        if (adapter := get_adapter(id(dataset))) is not None:
            return adapter, index
        if _is_plain(dataset, Subset):
            dataset, index = dataset.dataset, dataset.indices[index]
        elif _is_plain(dataset, ConcatDataset):
            index = range(len(dataset))[index]
            part = bisect.bisect_right(dataset.cumulative_sizes, index)
            dataset, index = dataset.datasets[part], index - (dataset.cumulative_sizes[part - 1] if part else 0)
        else:
            break
    return dataset, index


def find_path(dataset: Any, index: Any) -> str | None:
    member, index = locate(dataset, index)
    if isinstance(member, Adapter) or not isinstance(member, VisionDataset):
        return None  # stored states know torchvision's data sets without names
    try:
        return member._path(index)
    except (NotImplementedError, TypeError, LookupError, AttributeError):
        return None  # a subclass may keep its samples in any form
