"""Serves torch's own iterator from the engine, in a loader without workers."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from stoker import _native
from stoker._accel.record import record
from stoker._frontends.vision.loading.indices import list_members, list_wrappers
from stoker._frontends.vision.loading.sampling import Sampling
from stoker._frontends.vision.loading.seeding import copy_generator, draw_seed
from stoker._frontends.vision.tracing import chains
from stoker._frontends.vision.twins.translation import Untranslatable, describe, make_guard
from stoker._lazy.report import Event

_CHANGED = "the data set, its transform, its indices or torch's seed changed during the loop"


class _Snapshot:
    """Holds while a data set's attributes stay the same objects, and its transforms keep their settings."""

    def __init__(self, dataset: Any) -> None:
        owners = [vars(owner) for owner in (*list_wrappers(dataset), *list_members(dataset))]
        self._attributes = [(owner, *item) for owner in owners for item in owner.items() if not item[0].startswith("_")]
        transforms = [value for _, name, value in self._attributes if name in ("transform", "transforms")]
        self._guards = [chains.make_guard(*transforms)]
        for transform in transforms:
            with contextlib.suppress(Untranslatable):
                self._guards.append(make_guard(describe(transform).members))

    def holds(self) -> bool:
        is_same = all(owner.get(name) is value for owner, name, value in self._attributes)
        return is_same and all(guard.holds() for guard in self._guards)


class _Place(NamedTuple):
    """The last batch that was asked for, with the sampler's items from it on, and after it. Only copies are read."""

    number: int
    indices: Any
    onwards: Iterator[Any]
    after: Iterator[Any]


class Fetcher:
    """The engine works ahead of the loop, where torch makes a batch only when that is asked for.

    So once the program changes what a batch depends on, torch's fetcher makes the rest of the epoch.
    """

    def __init__(self, iterator: Any, twin: Any, take: Callable[[Any], Any], name: str) -> None:
        self._original, self._base_seed = iterator._dataset_fetcher, iterator._base_seed
        self._twin, self._take, self._seed = twin, take, torch.initial_seed()
        self._snapshot = _Snapshot(twin.dataset)
        # The copy shows if the program has skipped indices or reset the iterator, and the engine reads a copy of that.
        iterator._sampler_iter, ahead = itertools.tee(iterator._sampler_iter)
        self._place: _Place | None = _Place(-1, None, ahead, ahead)
        self._batches: Any = None
        self._first = 0  # the number of the engine's first batch
        self._is_in_step = True
        self._fallback = Event("fallback", f"{name}: torch's own loop", "", _CHANGED)

    @property
    def is_batch_awaited(self) -> bool:
        """After an error, whether the engine would make the same batch again."""
        if self._place is None or self._batches is None:
            return False
        return bool(self._first + self._batches._epoch.cursor.delivered == self._place.number)

    def _start(self, place: _Place) -> None:
        # The transforms would draw from the global generator, even if the loader has its own.
        seeder, self._batches = copy_generator(None), None
        key = _native.derive_key(self._base_seed + place.number, draw_seed(seeder)) >> 1
        self._twin._begun = Sampling(copy.copy(place.onwards), key, seeder)
        self._batches, self._first = iter(self._twin), place.number

    def _find_place(self, indices: Any) -> _Place | None:
        """None if these are neither the next indices, nor the same ones again after a call that failed."""
        if (place := self._place) is None or (indices is place.indices and not self._is_in_step):
            return place
        after = copy.copy(place.after)
        return _Place(place.number + 1, indices, place.after, after) if next(after, None) is indices else None

    def fetch(self, indices: Any) -> Any:
        place = self._find_place(indices)
        if place is None or not (self._snapshot.holds() and torch.initial_seed() == self._seed):
            self._batches = self._place = None
            return record.call(self._fallback, self._original.fetch, indices)
        is_repeated, self._place, self._is_in_step = place is self._place, place, False
        if is_repeated or not self.is_batch_awaited:
            self._start(place)
        batch = self._take(self._batches)
        self._is_in_step = True
        return batch
