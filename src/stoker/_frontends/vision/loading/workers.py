"""Runs a `BatchMaker` in torch's worker processes, which carry its contract, or on the caller's thread."""

import itertools
import math
import os
import time
import traceback
from collections.abc import Iterator
from typing import Any

import torch
from torch._utils import ExceptionWrapper
from torch.utils.data import IterableDataset, IterDataPipe

from stoker._core.trouble import mark_as_user_error
from stoker._frontends.vision.loading.adapters import Pipe, RequestDataset, StreamDataset, pass_through, start_worker
from stoker._frontends.vision.loading.changes import DatasetSnapshot
from stoker._frontends.vision.loading.delivery import Answer, find_pin_device
from stoker._frontends.vision.loading.making import MakerOptions
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.samplers import find_unkeyed_rank
from stoker._frontends.vision.loading.seeding import copy_generator, draw_seed
from stoker._frontends.vision.loading.stream_reader import StreamReader
from stoker._frontends.vision.loading.streams import find_batching
from stoker._frontends.vision.loading.torch_iterator import WorkerIterator, take_next
from stoker._runtime.interrupts import is_from_outside, is_interrupt, is_timer_running
from stoker._runtime.options import is_strict
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.workers.parcels import Receiver

_SHARED_WITH_TORCH = (
    "num_workers timeout multiprocessing_context prefetch_factor persistent_workers in_order pin_memory"
)
# After a shorter epoch, no memory is worth giving up.
_MIN_SHRINKING_SECONDS = 0.5


def get_maker_options(loader: Any, workers: int) -> MakerOptions:
    return MakerOptions(
        *(loader.collate_fn, loader._auto_collation, loader.on_error, loader.lazy_images),
        *(loader.max_pixels, loader._decode_options.divide_among(workers), loader.prefetch_factor or 0),
        pins=False,
        seeds=loader._seeds_samples,
        is_strict=is_strict(loader.on_error, loader.strict_decoding),
        rank=find_unkeyed_rank(loader),
    )


def _to_answer(place: int, result: Response | ExceptionWrapper) -> Answer:
    if isinstance(result, ExceptionWrapper):
        try:
            result.reraise()  # type: ignore[no-untyped-call]
        except Exception as error:
            if is_interrupt(error):
                raise
            traceback.clear_frames(error.__traceback__)  # torch's frame holds the error, and with it the workers
            mark_as_user_error(error)  # the trouble that stoker meets travels in a response
            return Answer(place, Response(), error)
    assert isinstance(result, Response)
    return Answer(place, result, result.error)


class _RequestSampler:
    """A sampler that gives the current epoch's requests, or as many as `allowance` says."""

    requests: Iterator[Request | None] = iter(())
    allowance = math.inf

    def __iter__(self) -> Iterator[Request | None]:
        return self

    def __next__(self) -> Request | None:
        if not self.allowance:
            raise StopIteration
        self.allowance -= 1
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
        pins = bool(arguments["pin_memory"] and not arguments["num_workers"]) and find_pin_device() is not None
        options = get_maker_options(loader, loader.num_workers)._replace(pins=pins)
        self._sampler = _RequestSampler()
        self._adapter: Any
        init = loader.worker_init_fn if loader.num_workers else None
        if isinstance(loader.dataset, IterableDataset):
            self._adapter = StreamDataset(loader.dataset, options, init)
            self._adapter.batching = find_batching(loader)
            arguments["generator"] = loader.generator
        else:
            self._adapter = RequestDataset(loader.dataset, options, init)
            arguments |= {"sampler": self._sampler}
        arguments |= {"batch_size": None, "collate_fn": pass_through, "worker_init_fn": start_worker}
        self._loader: Any = torch.utils.data.DataLoader(self._adapter, **arguments)
        if isinstance(loader.dataset, IterDataPipe):
            vars(self._loader)["dataset"] = Pipe(loader.dataset, self._adapter)  # the constructor would wrap it again
        self._dataset = loader.dataset
        self._snapshot: DatasetSnapshot | None = None
        self._receiver: Receiver | None = None
        self._workers: WorkerIterator | None = None
        self._reader: StreamReader | None = None
        self._inline: Any = None  # torch's iterator, if there are no workers
        self._requests: Iterator[Request | None] = iter(())
        self._taken, self._is_awaited = 0, False
        self._singly = 0  # how many more requests are sent one at a time

    @property
    def depth(self) -> int:
        """How many batches the workers have in the making."""
        return int(self._loader.num_workers * (self._loader.prefetch_factor or 0))

    def has_dead_worker(self) -> bool:
        return self._workers is not None and bool(self._workers.list_dead())

    def capacity(self) -> Capacity:
        return Capacity(self._loader.num_workers or 1, "num_workers", calls_dataset=True)

    def _can_keep_workers(self) -> bool:
        """Persistent workers have a copy of the data set as it was when they started."""
        return bool(self._workers is not None and self._workers.is_sound and self._snapshot and self._snapshot.holds())

    def _start_iterator(self) -> None:
        self._taken, self._is_awaited = 0, False
        if not self._loader.num_workers:
            self._inline = iter(self._loader)
            return
        if not self._can_keep_workers():
            self.abandon()
            self._snapshot = DatasetSnapshot(self._dataset) if self._loader.persistent_workers else None
            self._receiver = Receiver()
            self._adapter.receiver = self._receiver.number
            self._loader.check_worker_number_rationality()
            self._workers = WorkerIterator()
        assert self._workers is not None
        self._workers.start(self._loader)

    def start(self, requests: Iterator[Request], seeder: torch.Generator, singly: int = 0) -> None:
        """The first `singly` batches are made only while they are awaited, which shows which one kills a worker."""
        self._singly, self._sampler.allowance = singly, 0 if singly else math.inf
        staying = self._loader.num_workers if self._loader.persistent_workers else 0
        self._requests = self._sampler.requests = itertools.chain(requests, _announce_end(staying, time.monotonic()))
        self._loader.generator = seeder
        self._start_iterator()

    def start_stream(self, reported_length: int | None) -> None:
        """`reported_length` is what `len(loader)` has seen, of which torch warns if it turns out to be wrong."""
        self._adapter.seed = draw_seed(copy_generator(self._loader.generator))
        self._loader._IterableDataset_len_called = reported_length
        self._start_iterator()
        if self._workers is None:
            self._inline._sampler_iter = itertools.repeat(None)  # torch's is a generator, which an interrupt would end
        else:
            self._reader = StreamReader(self._workers, self._loader.timeout)
            self._reader.start()

    def _stop_reader(self) -> bool:
        is_in_order = self._reader is None or self._reader.stop()
        self._reader = None
        return is_in_order

    def _forget_epoch(self) -> None:
        self._inline = self._adapter.stream = None
        self._requests = self._sampler.requests = iter(())

    def abandon(self) -> None:
        self._stop_reader()
        if self._workers is not None:
            self._workers.abandon()
        self._workers = self._receiver = self._adapter.maker = None  # with their memory

    def stop(self) -> None:
        self._forget_epoch()
        if not self._stop_reader() or self._is_awaited:  # a worker may hang
            self.abandon()
        elif not self._loader.persistent_workers:
            if self._workers is not None:
                self._workers._shutdown_workers()
            self._workers = self._receiver = self._adapter.maker = None

    def survives(self, error: BaseException) -> bool:
        if isinstance(self._adapter, StreamDataset):
            return True
        if self._workers is None or not self._workers.is_waiting:
            return False
        return self._workers.is_sound and not (self._workers.is_exposed and isinstance(error, KeyboardInterrupt))

    def _take_inline(self) -> Answer | None:
        place, inline, is_timed = self._taken, self._inline, is_timer_running()
        if isinstance(self._adapter, RequestDataset):
            # Not through torch, where an error of the sampler would pass for one of a batch.
            if (request := next(self._requests, None)) is None:
                return None
            self._sampler.requests = iter([request])
        try:
            answer: Answer | None = _to_answer(place, take_next(inline))
        except Exception as error:
            if is_from_outside(error, is_timed):
                raise
            is_end = isinstance(error, StopIteration)
            answer = None if is_end and isinstance(self._adapter, StreamDataset) else Answer(place, Response(), error)
        if (stream := self._adapter.stream) is not None:
            stream.pending = None
        self._taken = place + 1
        return answer

    def _take_from_reader(self, reader: StreamReader) -> Answer | None:
        try:
            result = reader.peek()
        except StopIteration:
            return None
        answer = _to_answer(0, result)
        reader.commit()
        return answer

    def _take_from_workers(self, workers: WorkerIterator) -> Answer | None:
        while workers.process == os.getpid():
            workers.is_waiting = False
            if not (self._sampler.allowance or workers._task_info):
                self._sampler.allowance = 1 if self._singly else math.inf
                workers.send_requests(1 if self._singly else self.depth)
                self._singly -= 1
            try:
                place, result = take_next(workers)
            except StopIteration:
                break
            if not (answer := _to_answer(place, result)).response.is_farewell:
                return answer
        return None

    def take(self) -> Answer | None:
        if self._workers is None:
            return self._take_inline()
        self._is_awaited = True
        answer = self._take_from_reader(self._reader) if self._reader else self._take_from_workers(self._workers)
        self._is_awaited = False
        return answer

    def next(self) -> Response:
        """For a single batch, with no care for what may follow."""
        answer = self.take()
        assert answer is not None
        if answer.error is not None:
            raise answer.error
        return answer.response
