"""Notices that a data set or its transforms have been changed, since persistent workers have a copy of the old ones.

A false alarm costs the workers' start and whatever they have cached. So what a data set sets up for itself when it is
called, such as an open file or a cache, is left out, and so are objects that are neither data sets nor callable.
"""

import functools
import itertools
import operator
import types
import zlib
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Dataset, IterableDataset

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._frontends.vision.datasets.folder import DatasetFolder, get_samples
from stoker._frontends.vision.datasets.video import VideoFolder
from stoker._frontends.vision.loading.attributes import has_type
from stoker._frontends.vision.loading.indices import list_members, list_wrappers
from stoker._frontends.vision.loading.pickling import is_ordinary
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._runtime.interrupts import is_interrupt

T = TypeVar("T")

# Whether a value is like the one that was seen.
_Test = Callable[[Any], bool]

_PLAIN = (bool, int, float, complex, str, bytes, range, frozenset, np.generic)
# These are followed even if they are private, None or empty. Hugging Face's fingerprint covers `set_transform`.
_USUAL_NAMES = frozenset(
    "samples imgs images targets labels data indices ids dataset datasets transform transforms target_transform "  # noqa: SIM905
    "modules buffers fill fingerprint".split()
)
# Of a longer list, only this many items are looked into.
_MAX_ITEMS = 32
# The same for a list of data sets or transforms.
_MAX_OBJECTS = 4096
# The fields of a long list's records are copied only up to this many.
_MAX_FIELDS = 1 << 24
# Of a larger array, only so much is read, in evenly spaced rows.
_MAX_ARRAY_BYTES = 1 << 28
# From this size, an array's words are added up in runs first, which is ten times as fast as a checksum of them all.
_MIN_SUMMED_BYTES = 1 << 24
_RUN_BYTES = 512
_MAX_DEPTH = 24


def _attempt(function: Callable[[], T], otherwise: T) -> T:
    """Unusual arrays, containers and proxies can raise anything, which must not stop a loop that never reads them."""
    try:
        return function()
    except Exception as error:
        if is_interrupt(error):
            raise
        return otherwise


def _is_private_memory(array: Array) -> bool:
    """Workers see a change to a mapped file or to shared memory by themselves, and programs rely on that."""
    owner: Any = array
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    if isinstance(owner, torch.Tensor):
        return not owner.is_shared()  # type: ignore[no-untyped-call]
    return isinstance(owner, np.ndarray | bytes | bytearray)


def _compute_checksum(array: Array) -> int:
    array = array.transpose(np.argsort(array.strides)[::-1])  # as it lies in memory
    rows = array[:: -(-array.nbytes // _MAX_ARRAY_BYTES)] if array.nbytes > _MAX_ARRAY_BYTES else array
    checksum, step = 0, max(1, len(rows) * _MIN_SUMMED_BYTES // max(1, rows.nbytes))
    for start in range(0, len(rows), step):  # in pieces, since each may have to be copied
        piece = np.ascontiguousarray(rows[start : start + step]).reshape(-1).view(np.uint8)
        summed = len(piece) // _RUN_BYTES * _RUN_BYTES if array.nbytes >= _MIN_SUMMED_BYTES else 0
        sums = piece[:summed].view(np.uint64).reshape(-1, _RUN_BYTES // 8).sum(axis=1)
        checksum = zlib.crc32(piece[summed:].data, zlib.crc32(sums.data, checksum))
    return checksum


def _describe_array(value: Any) -> tuple[Any, ...]:
    array = value
    if isinstance(value, torch.Tensor):
        if not is_ordinary(value):
            return ()
        plain = as_plain_tensor(value)
        array = plain.unsqueeze(-1).view(torch.uint8).numpy() if plain.dtype is torch.bfloat16 else plain.numpy()
    if not _is_private_memory(array := np.atleast_1d(np.asarray(array))):
        return ()
    return array.shape, array.dtype, array.tolist() if array.dtype.hasobject else _compute_checksum(array)


def _list_fields(records: Iterable[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(item.values() if type(item) is dict else item for item in records)


def _is_followed(name: str, value: Any) -> bool:
    if name.lstrip("_") in _USUAL_NAMES:
        return True
    is_empty = has_type(value, list | dict | set) and not value
    return not (is_empty or name.startswith("_") or "cache" in name.lower())


def _is_no_setting(value: Any) -> bool:
    """For an attribute that was None: whether it still is, or has become something like an open file."""
    return not (isinstance(value, (*_PLAIN, tuple)) or callable(value))


def _count_samples(value: Any) -> int | None:
    is_indexed = isinstance(value, Dataset) and not isinstance(value, IterableDataset)
    return _attempt(lambda: len(value), None) if is_indexed and hasattr(type(value), "__len__") else None


def _get_items(value: Any) -> Any:
    """Without a call of a subclass's methods, which may load the items."""
    return value if type(value) in (list, tuple) else [*(list if isinstance(value, list) else tuple).__iter__(value)]


class _Watcher:
    """Makes the tests. They refer to the old values, so that no address is used again."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def watch(self, value: Any, depth: int = 0) -> _Test:
        """What cannot be looked into counts as changed only when it is replaced."""
        is_same: _Test = functools.partial(operator.is_, value)
        if has_type(value, list | dict):
            if id(value) in self._seen:
                return is_same
            self._seen.add(id(value))
        return _attempt(lambda: self._look_into(value, depth), is_same)

    def _look_into(self, value: Any, depth: int) -> _Test:
        cls = type(value)
        if isinstance(value, _PLAIN):
            return lambda new: new is value or (type(new) is cls and bool(new == value))
        if cls is set:
            copy = value.copy()
            return lambda new: type(new) is set and new == copy
        if depth < _MAX_DEPTH and isinstance(value, list | tuple):
            items = self._watch_items(_get_items(value), depth + 1)
            return lambda new: type(new) is cls and items(_get_items(new))
        if depth < _MAX_DEPTH and isinstance(value, dict):
            keys, values = [*dict.keys(value)], self._watch_items([*dict.values(value)], depth + 1)
            return lambda new: type(new) is cls and [*dict.keys(new)] == keys and values([*dict.values(new)])
        if isinstance(value, np.ndarray | torch.Tensor):
            description = _describe_array(value)
            return lambda new: new is value and _describe_array(new) == description
        if isinstance(value, types.MethodType | types.BuiltinMethodType | types.MethodWrapperType):
            owner = self.watch(value.__self__, depth + 1)
            return lambda new: type(new) is cls and new == value and owner(new.__self__)
        if isinstance(value, functools.partial):
            arguments = self.watch((value.func, value.args, value.keywords), depth + 1)
            return lambda new: type(new) is cls and arguments((new.func, new.args, new.keywords))
        if isinstance(value, Dataset) or (callable(value) and not isinstance(value, type)):
            return self.watch_object(value, depth + 1)
        return functools.partial(operator.is_, value)

    def _watch_items(self, items: Any, depth: int) -> _Test:
        """A long list is compared with a copy, which takes about a nanosecond for each item that is still the same."""
        count, copy = len(items), items[:]
        has_objects = count and (has_type(items[0], Dataset) or callable(items[0]))
        is_short = count <= (_MAX_OBJECTS if has_objects else _MAX_ITEMS)
        step = 1 if is_short else -(-count // _MAX_ITEMS)
        tests = [self.watch(item, depth) for item in items[::step]]
        has_records = not is_short and type(items[0]) in (list, dict) and set(map(type, items)) <= {list, dict}
        fields = list(_list_fields(items)) if has_records and sum(map(len, items)) <= _MAX_FIELDS else None

        def test(new: Any) -> bool:
            if len(new) != count or not all(map(operator.call, tests, new[::step])):
                return False
            return is_short or (new == copy and (fields is None or list(_list_fields(new)) == fields))

        return test

    def watch_object(self, value: Any, depth: int = 0) -> _Test:
        if id(value) in self._seen:
            return functools.partial(operator.is_, value)
        self._seen.add(id(value))
        count, attributes = _count_samples(value), getattr(value, "__dict__", {})
        tests = {
            name: _is_no_setting if item is None and name.lstrip("_") not in _USUAL_NAMES else self.watch(item, depth)
            for name, item in list(attributes.items())
            if _is_followed(name, item)
        }
        is_packed = isinstance(value, DatasetFolder) and "samples" not in attributes and "_listing" in attributes
        samples = self._watch_packed(value) if is_packed else None

        def test(new: Any) -> bool:
            if new is not value or _count_samples(new) != count or (samples is not None and not samples(new)):
                return False
            now = getattr(new, "__dict__", {})
            return all(name in now and holds(now[name]) for name, holds in tests.items())

        return test

    @staticmethod
    def _watch_packed(dataset: DatasetFolder) -> _Test:
        """Its list of samples is made when it is first read, which is no change."""
        listing, unpacked = dataset._listing, list[_Test]()

        def test(new: DatasetFolder) -> bool:
            if (samples := get_samples(new)) is listing:
                return True
            if not unpacked and len(samples) == len(listing) and all(map(operator.eq, samples, listing)):
                unpacked.append(_Watcher().watch(samples))
            return bool(unpacked) and unpacked[0](samples)

        return test


class DatasetSnapshot:
    """Take it before the workers start."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._test: _Test = _attempt(lambda: _Watcher().watch_object(dataset), lambda new: True)

    def holds(self) -> bool:
        """Whether the data set is as it was, as far as can be seen."""
        return _attempt(lambda: self._test(self._dataset), False)


def review_dataset(dataset: Any) -> None:
    """For the start of a loop: renews what follows from a data set's samples, or warns where only the user can."""
    for member in list_members(dataset):
        if isinstance(member, VideoFolder):
            member._renew_clips()
    for wrapper in list_wrappers(dataset):
        if isinstance(wrapper, ConcatDataset) and all(isinstance(part, Sized) for part in wrapper.datasets):
            sizes = list(itertools.accumulate(map(len, wrapper.datasets)))  # type: ignore[arg-type]
            if type(wrapper) is ConcatDataset and sizes != list(wrapper.cumulative_sizes):
                warn_user(
                    "DataLoader: the parts of a ConcatDataset have other sizes than when it was made. It goes by the "
                    "old ones, as with torch's loader, so samples will be missed or not found. Make a new ConcatDataset"
                )
