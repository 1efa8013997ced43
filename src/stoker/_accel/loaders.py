"""Runs the loops of torch's `DataLoader` on the engine. The loader keeps its class and its attributes."""

import functools
import sys
import weakref
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Self

from stoker._accel.images import has_tested_pillow
from stoker._accel.patches import Patcher, Patches
from stoker._accel.record import record
from stoker._core.callers import find_user_line
from stoker._lazy.report import Event
from stoker._lazy.tracers import GraphBreak


class _TwinSlot:
    """Holds a loader's twin in its `_iterator`, where torch keeps persistent workers and trainers look for them.

    So the twin goes when the loader does. In a pickle or a deep copy, the slot is torch's None.
    """

    def __init__(self, loader: Any) -> None:
        self.get_loader = weakref.ref(loader)
        self.twin: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def _shutdown_workers(self) -> None:
        self.twin = None


class _Batches:
    """Stands for torch's iterator. `take` gives the next batch."""

    def __init__(self, iterator: Any, take: Callable[[], Any]) -> None:
        self._iterator, self._take = iterator, take

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._take()

    def __len__(self) -> int:
        return len(self._iterator)

    def __getattr__(self, name: str) -> Any:
        iterator = object.__getattribute__(self, "_iterator")
        is_closing = name == "_shutdown_workers" and not hasattr(iterator, name)
        return getattr(iterator, "close" if is_closing else name)


def _name_loader(loader: Any) -> str:
    return f"{type(loader).__name__} over {type(loader.dataset).__name__}"


def _count_batches(loader: Any, twin: Any, iterator: Iterator[Any]) -> Callable[[], Any]:
    """Counts each batch with the time that was spent on it, on any thread or in any worker."""
    name, location = _name_loader(loader), find_user_line()
    try:
        twin._get_engine()
        compiled = Event("fused", f"{name}: reading, decoding and the transforms", location)
        called = Event("fallback", f"{name}: collate_fn and target_transform", location, "they are your own code")
    except GraphBreak as reason:
        compiled, called = None, Event("fallback", f"{name}: the data set's own code", location, str(reason))

    def take() -> Any:
        batch = next(iterator)
        seconds = twin.stats(reset=True).seconds
        if own := seconds.pop("user code"):
            record.count(called, own)
        if compiled is not None:
            record.count(compiled, sum(seconds.values()))
        return batch

    return take


def _holds_ready_samples(dataset: Any, data: ModuleType) -> bool:
    kind = type(dataset)
    if kind is data.Subset:
        return _holds_ready_samples(dataset.dataset, data)
    if kind is data.ConcatDataset:
        return all(_holds_ready_samples(part, data) for part in dataset.datasets)
    return kind in (data.TensorDataset, range, sys.modules["torch"].Tensor, sys.modules["numpy"].ndarray)


def _find_obstacle(loader: Any, data: ModuleType) -> str | None:
    """Why torch's own loop must serve this loader, or is the faster."""
    if getattr(loader._get_iterator, "__func__", None) is not data.DataLoader._get_iterator:
        return "it has a _get_iterator of its own"
    if isinstance(loader.dataset, data.IterDataPipe):
        return "torch shards and seeds a data pipe"
    if not isinstance(loader._iterator, _TwinSlot | None):
        return "its persistent workers were started before install()"
    if loader.collate_fn is data.default_collate and _holds_ready_samples(loader.dataset, data):
        return "its samples are ready in memory, so there is nothing to gain"
    return None


def _patch_loader(data: ModuleType, patches: Patches) -> None:
    original = data.DataLoader.__iter__
    slots: weakref.WeakSet[_TwinSlot] = weakref.WeakSet()

    def empty_slots() -> None:
        for slot in list(slots):
            if getattr(loader := slot.get_loader(), "_iterator", None) is slot:
                loader._iterator = None  # type: ignore[union-attr]

    def fall_back(loader: Any, reason: str) -> Any:
        if isinstance(loader._iterator, _TwinSlot):
            loader._iterator = None
        iterator = original(loader)
        if not record.reports:
            return iterator
        event = Event("fallback", f"{_name_loader(loader)}: torch's own loop", find_user_line(), reason)
        return _Batches(iterator, functools.partial(record.call, event, next, iterator))

    @functools.wraps(original)
    def __iter__(self: Any) -> Any:
        version = sys.modules["torch"].__version__
        if not (patches.is_active and patches.check_version("torch", version, ("2.14",), "its loaders stay its own")):
            return original(self)
        # Not at the top, where it would import torch, nor in the patcher, which runs before torch's import has ended.
        from stoker._frontends.vision.loading.twin import DataLoader, make_twin, serves_workers

        if isinstance(self, DataLoader) or serves_workers(self):
            return original(self)
        if reason := _find_obstacle(self, data):
            return fall_back(self, reason)
        if (slot := self._iterator) is None or slot.get_loader() is not self:
            slots.add(slot := _TwinSlot(self))
            self._iterator = slot
        twin = slot.twin = make_twin(self, slot.twin)
        assert twin is not None
        twin.lazy_images &= has_tested_pillow(patches)
        iterator = iter(twin)
        return _Batches(iterator, _count_batches(self, twin, iterator) if record.reports else iterator.__next__)

    patches.set(data.DataLoader, "__iter__", __iter__)
    patches.on_undo(empty_slots)


PATCHERS: dict[str, Patcher] = {"torch.utils.data": _patch_loader}
