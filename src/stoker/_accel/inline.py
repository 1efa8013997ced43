"""torch's iterator for a loader without workers, changed so that an interrupt costs no batch."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.utils.data import IterableDataset
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter

from stoker._frontends.vision.loading.losses import DeadEnd
from stoker._frontends.vision.loading.torch_iterator import take_next
from stoker._runtime.interrupts import (
    call_deferring_ctrl_c,
    call_with_cleanup,
    is_from_outside,
    is_interrupt,
    is_timer_running,
)

_Base: Any = _SingleProcessDataLoaderIter


def _list_generators(sampler: Any) -> list[torch.Generator] | None:
    """Those that it draws from. None unless it is all torch's, and so gives the same again from their states."""
    found = [torch.default_generator]
    while sampler is not None:
        if not type(sampler).__module__.startswith("torch.utils.data."):
            return None
        found += filter(None, [getattr(sampler, "generator", None)])
        sampler = getattr(sampler, "sampler", None)
    return found


def _set_states(generators: list[torch.Generator], states: list[torch.Tensor]) -> None:
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(state)


class _Indices:
    """A sampler's iterator. If an interrupt ends its generator, it is started again and led to the same place."""

    def __init__(self, sampler: Any, items: Iterator[Any]) -> None:
        self._sampler, self._generators = sampler, _list_generators(sampler)
        self._items = map(next, itertools.repeat(items))  # a loop over it stores an item before an interrupt can land
        self._states: list[torch.Tensor] | None = None  # before the first draw
        self._count, self._is_broken, self._dead_end = 0, False, DeadEnd()

    @property
    def can_start_again(self) -> bool:
        return self._generators is not None

    def _replay(self, generators: list[torch.Generator], states: list[torch.Tensor]) -> None:
        _set_states(generators, states)
        self._items = map(next, itertools.repeat(iter(self._sampler)))
        next(itertools.islice(self._items, self._count, self._count), None)

    def _start_again(self) -> None:
        if (generators := self._generators) is None or self._states is None:
            self._dead_end.report("DataLoader: an interrupt has ended the sampler, so this loop cannot go on")
        replay = partial(self._replay, generators, self._states)
        if self._count:
            call_with_cleanup(replay, partial(_set_states, generators, [each.get_state() for each in generators]))
        else:
            replay()
        self._is_broken = False

    def take(self) -> Any:
        if self._states is None:
            self._states = [generator.get_state() for generator in self._generators or ()]
        if self._is_broken:
            self._start_again()
        try:
            for item in self._items:
                self._count += 1
                return item
        except BaseException as error:
            self._is_broken = True
            self._is_broken = is_interrupt(error)
            raise
        raise StopIteration


class _InlineIterator(_Base):  # type: ignore[misc]
    """Keeps the awaited indices, and then their batch, until that has reached the caller. Each list has one at most."""

    _awaited: list[Any]
    _made: list[Any]
    _sampler_iter: Iterator[Any]
    _is_cut: bool  # whether a stream has lost items

    def _forget(self) -> None:
        self._awaited, self._made, self._is_cut = [], [], False
        self._is_stream = isinstance(self._dataset, IterableDataset)
        indices = _Indices(self._index_sampler, self._sampler_iter)
        self._can_replay, self._dead_end = indices.can_start_again, DeadEnd()
        self._sampler_iter = map(_Indices.take, itertools.repeat(indices))

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        super()._reset(loader, first_iter)
        self._forget()

    def _sample(self) -> None:
        for indices in self._sampler_iter:
            self._awaited = [indices]
            return
        raise StopIteration

    def _fetch(self) -> None:
        self._made = [self._dataset_fetcher.fetch(self._awaited[0])]

    def _next_data(self) -> Any:
        if self._is_cut:
            self._dead_end.report("DataLoader: an interrupt has cost the IterableDataset items. Start a new loop")
        if not self._awaited:
            self._sample() if self._can_replay else call_deferring_ctrl_c(self._sample)
        is_timed = is_timer_running()
        try:
            if not self._made:
                call_deferring_ctrl_c(self._fetch) if self._is_stream else self._fetch()
            if self._pin_memory:
                self._made[0] = pin_memory(self._made[0], self._pin_memory_device)  # type: ignore[no-untyped-call]
        except BaseException as error:
            if is_from_outside(error, is_timed):
                self._is_cut = self._is_stream and not self._made
            elif not getattr(self._dataset_fetcher, "is_batch_awaited", False):
                self._awaited, self._made = [], []
            raise
        return self._made[0]

    def _peek(self) -> None:
        take_next(self)

    def _commit(self) -> Any:
        batch, self._awaited, self._made = self._made[0], [], []
        return batch

    def __next__(self) -> Any:
        take_next(self)
        return self._commit()


def protect(iterator: Any) -> Any:
    """Changes its class, since programs look into it."""
    if type(iterator) is _Base:
        iterator.__class__ = _InlineIterator
        iterator._forget()
    return iterator
