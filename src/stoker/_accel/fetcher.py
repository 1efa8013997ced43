"""Serves torch's own iterator from the engine, in a loader without workers."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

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


class Fetcher:
    """The engine works ahead of the loop, where torch makes a batch only when that is asked for.

    So once the program changes what a batch depends on, torch's fetcher makes the rest of the epoch.
    """

    def __init__(self, iterator: Any, twin: Any, take: Callable[[Any], Any], name: str) -> None:
        self._original, self._base_seed = iterator._dataset_fetcher, iterator._base_seed
        self._twin, self._take, self._seed = twin, take, torch.initial_seed()
        self._snapshot = _Snapshot(twin.dataset)
        # One is read by the engine, and the other shows if the program has skipped indices or reset the iterator.
        iterator._sampler_iter, *self._copies = itertools.tee(iterator._sampler_iter, 3)
        self._batches: Iterator[Any] | None = None
        self._fallback = Event("fallback", f"{name}: torch's own loop", "", _CHANGED)

    def _start(self) -> Any:
        # The transforms would draw from the global generator, even if the loader has its own.
        seeder = copy_generator(None)
        self._twin._begun = Sampling(
            self._copies.pop(), _native.derive_key(self._base_seed, draw_seed(seeder)) >> 1, seeder
        )
        return iter(self._twin)

    def fetch(self, indices: Any) -> Any:
        is_expected = self._copies and next(self._copies[0], None) is indices
        if is_expected and self._snapshot.holds() and torch.initial_seed() == self._seed:
            if self._batches is None:
                self._batches = self._start()
            return self._take(self._batches)
        self._batches, self._copies = None, []
        return record.call(self._fallback, self._original.fetch, indices)
