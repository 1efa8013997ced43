"""Runs the loops of torch's `DataLoader` on the engine. The loader keeps its class and its attributes."""

import functools
import importlib
import sys
import weakref
from collections.abc import Callable, Sized
from types import ModuleType
from typing import Any, Self

from stoker._accel.images import has_tested_pillow
from stoker._accel.patches import Patcher, Patches
from stoker._accel.record import record
from stoker._core.callers import find_user_line, warn_user
from stoker._lazy.report import Event
from stoker._lazy.tracers import GraphBreak
from stoker._runtime.exits import leaves_at_exit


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

    def __init__(self, iterator: Any, take: Callable[[Any], Any]) -> None:
        self._iterator, self._take = iterator, take

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._take(self._iterator)

    def __len__(self) -> int:
        return len(self._iterator)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_iterator"), name)


class _TwinBatches(_Batches):
    """With the two private methods of torch's iterator that programs call."""

    def __init__(self, twin: Any, take: Callable[[Any], Any]) -> None:
        super().__init__(iter(twin), take)
        self._twin = twin

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        self._iterator.close()
        self._iterator = iter(self._twin)

    def _shutdown_workers(self) -> None:
        self._iterator.close()
        self._twin._idle = None


def _name_loader(loader: Any) -> str:
    return f"{type(loader).__name__} over {type(loader.dataset).__name__}"


def _take(iterator: Any) -> Any:
    """After the built-in `next`, an interrupt could still lose the batch."""
    return iterator.__next__()


def _take_timed(event: Event, iterator: Any) -> Any:
    if not hasattr(iterator, "_peek"):
        return record.call(event, next, iterator)
    record.call(event, iterator._peek)
    return iterator._commit()


def _count_batches(loader: Any, twin: Any, reason: str | None) -> Callable[[Any], Any]:
    """Counts each batch with the time that was spent on it, on any thread or in any worker."""
    name, location = _name_loader(loader), find_user_line()
    if reason is None:
        compiled = Event("fused", f"{name}: reading, decoding and the transforms", location)
        called = Event("fallback", f"{name}: collate_fn and target_transform", location, "they are your own code")
    else:
        compiled, called = None, Event("fallback", f"{name}: the data set's own code", location, reason)

    def take(iterator: Any) -> Any:
        if (epoch := iterator._peek()).has_ended:
            return epoch.commit()
        seconds = twin.stats(reset=True).seconds
        if own := seconds.pop("user code"):
            record.count(called, own)
        if compiled is not None:
            record.count(compiled, sum(seconds.values()))
        return epoch.commit()

    return take


def _find_obstacle(loader: Any, data: ModuleType) -> str | None:
    """Why torch's own loop must serve this loader."""
    if getattr(loader._get_iterator, "__func__", None) is not data.DataLoader._get_iterator:
        return "it has a _get_iterator of its own"
    if not isinstance(loader._iterator, _TwinSlot | None) and loader.persistent_workers:
        return "its persistent workers were started before install()"
    return None


def _find_graph_break(twin: Any) -> str | None:
    """Why the data set has to be called for each sample. If it need not be, the twin keeps the engine for its loop."""
    try:
        engine = twin._get_engine()
    except GraphBreak as reason:
        return str(reason)
    twin._idle = twin._idle or engine
    return None


def _check_pairing(first: Any, second: Any) -> None:
    """For two loops that run at once from one seed."""
    if first.dataset is second.dataset or not all(isinstance(twin.dataset, Sized) for twin in (first, second)):
        return
    if len(first.dataset) == len(second.dataset):
        reasons = [reason for reason in map(_find_graph_break, (first, second)) if reason]
        if len(reasons) == 1:
            warn_user(
                "Two loaders run side by side with one seed. Under stoker.accel their random transforms draw different "
                f"numbers, since only one is compiled: in the other, {reasons[0]}. If they hold images and masks, "
                "load both in one data set."
            )


def _patch_loader(data: ModuleType, patches: Patches) -> None:
    original = data.DataLoader.__iter__
    slots: weakref.WeakSet[_TwinSlot] = weakref.WeakSet()
    running: weakref.WeakValueDictionary[int, _TwinBatches] = weakref.WeakValueDictionary()  # by their keys

    def empty_slots() -> None:
        for slot in list(slots):
            if getattr(loader := slot.get_loader(), "_iterator", None) is slot:
                loader._iterator = None  # type: ignore[union-attr]

    def fall_back(loader: Any, reason: str) -> Any:
        if isinstance(loader._iterator, _TwinSlot):
            loader._iterator = None
        from stoker._accel.inline import protect

        iterator = protect(original(loader))
        if not record.reports:
            return iterator
        event = Event("fallback", f"{_name_loader(loader)}: torch's own loop", find_user_line(), reason)
        return _Batches(iterator, lambda batches: _take_timed(event, batches))  # not a partial, which is C code

    @functools.wraps(original)
    @leaves_at_exit
    def __iter__(self: Any) -> Any:
        version = sys.modules["torch"].__version__
        if not (patches.is_active and patches.check_version("torch", version, ("2.14",), "its loaders stay its own")):
            return original(self)
        # Not at the top, where it would import torch, nor in the patcher, which runs before torch's import has ended.
        from stoker._accel.fetcher import Fetcher
        from stoker._accel.inline import protect
        from stoker._frontends.vision.loading.adapters import serves_workers
        from stoker._frontends.vision.loading.array_pipelines import list_pipelines
        from stoker._frontends.vision.loading.loader import DataLoader
        from stoker._frontends.vision.loading.twin import make_twin

        # A subclass may keep the iterator that it got from here, which torch then resets.
        is_kept = isinstance(self._iterator, _TwinBatches)
        if isinstance(self, DataLoader) or serves_workers(self) or (is_kept and self.persistent_workers):
            return original(self)
        if reason := _find_obstacle(self, data):
            return fall_back(self, reason)
        if not isinstance(slot := self._iterator, _TwinSlot) or slot.get_loader() is not self:
            slots.add(slot := _TwinSlot(self))
            self._iterator = slot
        twin: Any = make_twin(self, slot.twin)
        slot.twin = twin
        twin.lazy_images &= has_tested_pillow(patches)
        reason = _find_graph_break(twin) if record.reports or not twin.num_workers else None
        # The draws of an Albumentations pipeline follow a sample's place, which only stoker's loop tells it.
        is_ours = twin.num_workers or twin._seeds_samples or any(list_pipelines(twin.dataset))
        if reason and not is_ours:
            # The engine would only add to the cost of a small batch. Images are lazy and transforms fused all the same.
            return fall_back(self, f"there are no workers, and {reason}")
        take = _count_batches(self, twin, reason) if record.reports else _take
        if not is_ours:
            iterator = protect(original(self))
            iterator._dataset_fetcher = Fetcher(iterator, twin, take, _name_loader(self))
            return iterator
        if twin.num_workers and "torchvision" in sys.modules:
            importlib.import_module("stoker._accel.twins.calls")  # once, and not in each epoch's forked workers
        batches = _TwinBatches(twin, take)
        if twin._key is not None:
            _check_pairing(running.setdefault(twin._key, batches)._twin, twin)
        return batches

    patches.set(data.DataLoader, "__iter__", __iter__)
    patches.on_undo(empty_slots)


PATCHERS: dict[str, Patcher] = {"torch.utils.data": _patch_loader}
