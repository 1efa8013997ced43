"""Follows an index through `Subset` and `ConcatDataset` to the data set that holds the sample."""

import bisect
import contextlib
from collections.abc import Iterable, Iterator, Sized
from typing import Any

from torch.utils.data import ConcatDataset, Dataset, Subset

from stoker._frontends.vision.datasets.base import VisionDataset, describe_override
from stoker._frontends.vision.datasets.installed import Adapter, get_adapter
from stoker._frontends.vision.datasets.records.base import RecordDataset

_MAX_WRAPPERS = 8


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


def _find_wrapped(dataset: Any) -> Any:
    """The data set to which one of the user's probably passes its indices on."""
    held = (value for value in getattr(dataset, "__dict__", {}).values() if Dataset in type(value).__mro__)
    sized = (inner for inner in held if isinstance(inner, Sized) and isinstance(dataset, Sized))
    return next((inner for inner in sized if len(inner) == len(dataset)), None)


def read_ahead(dataset: Any, indices: Iterable[Any], depth: int = 0) -> None:
    """Tells the data sets of records that these samples will be asked for soon."""
    parts: dict[int, tuple[Any, list[Any]]] = {}
    for index in indices:
        with contextlib.suppress(TypeError, LookupError):  # it fails in its turn
            member, inner = locate(dataset, index)
            parts.setdefault(id(member), (member, []))[1].append(inner)
    for member, inners in parts.values():
        if isinstance(member, RecordDataset):
            member._read_ahead(inners)
        elif depth < _MAX_WRAPPERS and (wrapped := _find_wrapped(member)) is not None:
            read_ahead(wrapped, inners, depth + 1)


def find_path(dataset: Any, index: Any) -> str | None:
    member, index = locate(dataset, index)
    if isinstance(member, Adapter) or not isinstance(member, VisionDataset):
        return None  # stored states know torchvision's data sets without names
    try:
        return member._path(index)
    except (NotImplementedError, TypeError, LookupError, AttributeError):
        return None  # a subclass may keep its samples in any form
