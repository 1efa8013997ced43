"""Samples are nested tuples, lists and dicts. torch's own walker costs more than a small transform does."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from stoker._lazy.kinds import Kind, kind_of_class

_MAPPINGS = (dict, OrderedDict, defaultdict)
_SEQUENCES = (tuple, list, deque)


class _OpaqueSubtree:
    """One leaf for a container with nothing to transform, so that raw annotations of any length share a program."""

    def __init__(self, leaves: list[Any], structure: Hashable) -> None:
        self.leaves, self.structure = leaves, structure


def _walk(value: Any, leaves: list[Any], packing: bool, inner: bool = True) -> Any:
    cls, start = type(value), len(leaves)
    structure: Any
    if cls in _MAPPINGS:
        factory = (value.default_factory,) if cls is defaultdict else ()
        structure = cls, tuple([_walk(item, leaves, packing) for item in value.values()]), tuple(value), factory
    elif cls in _SEQUENCES or (isinstance(value, tuple) and hasattr(cls, "_fields")):
        structure = cls, tuple([_walk(item, leaves, packing) for item in value]), None, ()
    else:
        leaves.append(value)
        return None
    if packing and inner and all(kind_of_class(cls) is Kind.OTHER for cls in set(map(type, leaves[start:]))):
        leaves[start:] = [_OpaqueSubtree(leaves[start:], structure)]
        return None
    return structure


def flatten(sample: Any, packing: bool = False) -> tuple[list[Any], Hashable]:
    """The leaves in order, and the structure around them. `packing` makes a leaf of what has nothing to transform."""
    leaves: list[Any] = []
    return leaves, _walk(sample, leaves, packing, inner=False)


def _build(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is None:
        leaf = next(leaves)
        return unflatten(leaf.leaves, leaf.structure) if type(leaf) is _OpaqueSubtree else leaf
    cls, children, keys, factory = structure
    items = [_build(child, leaves) for child in children]
    if keys is not None:
        return cls(*factory, zip(keys, items, strict=True))
    return cls(items) if cls in _SEQUENCES else cls(*items)


def unflatten(leaves: Iterable[Any], structure: Hashable) -> Any:
    return _build(structure, iter(leaves))
