"""Samples are nested tuples, lists and dicts. torch's own walker costs more than a small transform does."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from stoker.transforms._tracing.kinds import ImageFile

_MAPPINGS = (dict, OrderedDict, defaultdict)
_SEQUENCES = (tuple, list, deque)


def _walk(value: Any, leaves: list[Any]) -> Any:
    cls = type(value)
    if cls in _MAPPINGS:
        factory = (value.default_factory,) if cls is defaultdict else ()
        return cls, tuple([_walk(item, leaves) for item in value.values()]), tuple(value), factory
    if cls in _SEQUENCES or (isinstance(value, tuple) and hasattr(cls, "_fields") and cls is not ImageFile):
        return cls, tuple([_walk(item, leaves) for item in value]), None, ()
    leaves.append(value)
    return None


def flatten(sample: Any) -> tuple[list[Any], Hashable]:
    """The leaves in order, and the structure around them."""
    leaves: list[Any] = []
    return leaves, _walk(sample, leaves)


def _build(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    cls, children, keys, factory = structure
    items = [_build(child, leaves) for child in children]
    if keys is not None:
        return cls(*factory, zip(keys, items, strict=True))
    return cls(items) if cls in _SEQUENCES else cls(*items)


def unflatten(leaves: Iterable[Any], structure: Hashable) -> Any:
    return _build(structure, iter(leaves))
