"""Runs a `BatchMaker` in torch's worker processes, which carry its contract, or on the caller's thread."""

import gc
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset, IterDataPipe, get_worker_info

from stoker import _native
from stoker._frontends.vision.loading.delivery import find_pin_device
from stoker._frontends.vision.loading.making import BatchMaker, MakerOptions
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.seeding import (
    GeneratorStates,
    copy_generator,
    draw_seed,
    preserve_generators,
    seed_stream,
)
from stoker._frontends.vision.loading.streams import Batching, Stream, find_batching
from stoker._io.codecs.seek_index import SeekIndexHandover
from stoker._lazy.image.switches import PillowHandover
from stoker._runtime.options import is_strict
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.workers.parcels import Receiver

_SHARED_WITH_TORCH = (
    "num_workers timeout multiprocessing_context prefetch_factor persistent_workers in_order pin_memory"
)
# After a shorter epoch, no memory is worth giving up.
_MIN_SHRINKING_SECONDS = 0.5


class _Adapter:
    """Stands between torch's loader and the user's data set. It is what a worker inherits or unpickles."""

    def __init__(self, dataset: Any, options: MakerOptions, init: Callable[[int], None] | None) -> None:
        self._seek_index, self._pillow = SeekIndexHandover(), PillowHandover()
        self._dataset, self._options, self._init = dataset, options, init
        self.receiver: int | None = None
        self.maker: BatchMaker | None = None

    def __repr__(self) -> str:
        return repr(self._dataset)

    def get_maker(self) -> BatchMaker:
        if self.maker is None:
            self.maker = BatchMaker(self._dataset, self._options, self.receiver)
        return self.maker

    def start_worker(self, info: Any) -> None:
        object.__setattr__(info, "dataset", self._dataset)
        if self._init is not None:
            self._init(info.id)


class _RequestDataset(_Adapter):
    def __getitem__(self, request: Request | None) -> Response:
        return self.get_maker().end_epoch() if request is None else self.get_maker().make(request)


class _StreamDataset(_Adapter, IterableDataset[Response]):
    """A pass starts from the worker's seed, or on the caller's thread from `seed`."""

    batching: Batching
    seed = 0
    _passes = 0
    _users_generators: tuple[str, ...] = ()

    def start_worker(self, info: Any) -> None:
        if self._options.seeds:
            seed_stream(info.seed)
        before = GeneratorStates.capture()
        super().start_worker(info)
        self._users_generators = tuple(before.list_changed())

    def _seed_later_pass(self, info: Any) -> None:
        """Leaves alone what `worker_init_fn` has seeded, perhaps so that all workers shuffle their shards alike."""
        before = GeneratorStates.capture()
        seed_stream((_native.derive_key(info.seed - info.id, self._passes) >> 2) + info.id)
        kept = {name: getattr(before, name) for name in self._users_generators}
        GeneratorStates.capture()._replace(**kept).restore()

    def __iter__(self) -> Stream:
        generators = None
        if self.receiver is None:
            with preserve_generators():
                seed_stream(self.seed)
                generators = GeneratorStates.capture()
        elif self._passes and self._options.seeds:
            self._seed_later_pass(get_worker_info())
        self._passes += 1
        return Stream(self.get_maker(), self.batching, generators)


class _Pipe(IterDataPipe[Response]):
    """The end of the user's data pipe. torch shards and seeds the pipes that it finds among a pipe's attributes."""

    def __init__(self, source: IterDataPipe[Any], adapter: _StreamDataset) -> None:
        self._source, self._adapter = source, adapter

    def start_worker(self, info: Any) -> None:
        self._adapter.start_worker(info)

    def __iter__(self) -> Stream:
        return iter(self._adapter)


def serves_workers(loader: Any) -> bool:
    """Whether this torch loader is the one inside a `TorchWorkers`."""
    return isinstance(loader.dataset, _Adapter | _Pipe)


def _pass_through(response: Response) -> Response:
    return response


def _start_worker(number: int) -> None:
    gc.freeze()  # a collection would write to every inherited object, and so copy the parent's memory
    info: Any = get_worker_info()
    info.dataset.start_worker(info)


class _RequestSampler:
    """A sampler that gives the current epoch's requests, and counts how often it is asked for one."""

    requests: Iterator[Request | None] = iter(())
    times_asked = 0

    def __iter__(self) -> Iterator[Request | None]:
        return self

    def __next__(self) -> Request | None:
        self.times_asked += 1
        return next(self.requests)


def _announce_end(workers: int, start: float) -> Iterator[None]:
    """What follows an epoch's requests. torch deals it out in turn, so it reaches each worker."""
    if time.monotonic() - start >= _MIN_SHRINKING_SECONDS:
        yield from itertools.repeat(None, workers)


class TorchWorkers:
    """A torch `DataLoader` of responses, for one epoch at a time. With `persistent_workers`, its processes stay.

    Args:
        overrides: Arguments of torch's loader, in place of those of `loader`.
    """

    def __init__(self, loader: Any, **overrides: Any) -> None:
        arguments = {name: getattr(loader, name) for name in _SHARED_WITH_TORCH.split() if hasattr(loader, name)}
        arguments |= overrides
        options = MakerOptions(
            *(loader.collate_fn, loader._auto_collation, loader.on_error, loader.lazy_images),
            *(loader.max_pixels, loader._decode_options.divide_among(loader.num_workers), loader.prefetch_factor or 0),
            pins=bool(arguments["pin_memory"] and not arguments["num_workers"]) and find_pin_device() is not None,
            seeds=loader._seeds_samples,
            is_strict=is_strict(loader.on_error, loader.strict_decoding),
        )
        self._sampler, self.is_batch_pending = _RequestSampler(), False
        self._adapter: Any
        init = loader.worker_init_fn if loader.num_workers else None
        if isinstance(loader.dataset, IterableDataset):
            self._adapter = _StreamDataset(loader.dataset, options, init)
            self._adapter.batching = find_batching(loader)
            arguments["generator"] = loader.generator
        else:
            self._adapter = _RequestDataset(loader.dataset, options, init)
            arguments |= {"sampler": self._sampler}
        self._receiver = Receiver() if arguments["num_workers"] else None
        self._adapter.receiver = self._receiver and self._receiver.number
        arguments |= {"batch_size": None, "collate_fn": _pass_through, "worker_init_fn": _start_worker}
        self._loader: Any = torch.utils.data.DataLoader(self._adapter, **arguments)
        if isinstance(loader.dataset, IterDataPipe):
            vars(self._loader)["dataset"] = _Pipe(loader.dataset, self._adapter)  # the constructor would wrap it again
        self._responses: Iterator[Response] = iter(())

    def capacity(self) -> Capacity:
        return Capacity(self._loader.num_workers or 1, "num_workers", calls_dataset=True)

    def start(self, requests: Iterator[Request], seeder: torch.Generator) -> None:
        staying = self._loader.num_workers if self._loader.persistent_workers else 0
        self._sampler.requests = itertools.chain(requests, _announce_end(staying, time.monotonic()))
        self._loader.generator = seeder
        self._responses = iter(self._loader)

    def start_stream(self, reported_length: int | None) -> None:
        """`reported_length` is what `len(loader)` has seen, of which torch warns if it turns out to be wrong."""
        self._adapter.seed = draw_seed(copy_generator(self._loader.generator))
        self._loader._IterableDataset_len_called = reported_length
        self._responses = iter(self._loader)

    def stop(self) -> None:
        responses, self._responses, self._sampler.requests = self._responses, iter(()), iter(())
        if not self._loader.persistent_workers:
            # After a worker's error, a traceback holds torch's iterator, and so its processes, until a collection.
            getattr(responses, "_shutdown_workers", lambda: None)()
            self._receiver = self._adapter.maker = None  # with their memory

    def next(self) -> Response:
        while (response := self._take_response()).is_farewell:
            pass
        return response

    def _take_response(self) -> Response:
        times_asked = self._sampler.times_asked
        try:
            return next(self._responses)
        finally:
            # torch asks its sampler for more whenever it hands over a batch or a batch's error, but not at a timeout.
            self.is_batch_pending = self._sampler.times_asked == times_asked
