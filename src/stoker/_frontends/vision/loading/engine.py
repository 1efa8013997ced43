"""Makes whole batches with the engine: one program a sample, on native threads."""

import math
import operator
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import default_collate

from stoker._backends.triton.choice import DeviceChoice
from stoker._core.batch import Array
from stoker._core.decode_options import DecodeOptions
from stoker._core.errors import DataError
from stoker._core.profile import PLANNING, Activity, Profile, Totals, add_time, call_timed, record_into
from stoker._core.trouble import mark_as_user_error
from stoker._frontends.vision.batch_shape import use_batch_shape
from stoker._frontends.vision.loading.assembly import Assembler
from stoker._frontends.vision.loading.delivery import Answer
from stoker._frontends.vision.loading.fusion import FusedDataset
from stoker._frontends.vision.loading.indices import read_ahead
from stoker._frontends.vision.loading.isolation import call_apart
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.source import NUMBER, DatasetSource
from stoker._io.readers.sampling import Sharding
from stoker._io.readers.source import Reader
from stoker._ir.nodes import Node, RandomKey
from stoker._ir.primitives import Tensor
from stoker._ops.declaration import Operator
from stoker._runtime.evaluation import Result, Settings
from stoker._runtime.executor import Executor
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.prefetcher import Prefetcher
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.schedule import BatchSpec

# The request at a place, from 0, or None past the end. It may be asked again.
GetRequest = Callable[[int], Request | None]

_USERS_CODE = {
    False: Activity("user code", "collate_fn and target_transform", mode="caller"),
    True: Activity("user code", "collate_fn and target_transform", mode="data set"),
}


def _device(gpu: int | None) -> str:
    return "cpu" if gpu is None else "gpu"


def _to_index_array(indices: Sequence[Any]) -> Array:
    return np.array([*map(operator.index, indices)], np.int64)


class _Specs:
    """Turns requests into specs. Neighbours share their substitutes, which are converted once."""

    def __init__(self, get_request: GetRequest) -> None:
        self._get_request = get_request
        self._pool: tuple[list[Any] | None, Array | None] = None, None

    def convert(self, request: Request) -> BatchSpec:
        if not request.indices:
            raise ValueError("DataLoader: the batch sampler gave an empty batch")
        if request.substitute_pool is not self._pool[0]:
            self._pool = request.substitute_pool, _to_index_array(request.substitute_pool or ())
        samples = _to_index_array(request.indices)
        spec = BatchSpec(len(samples), request.position, request.epoch, samples=samples, substitute_pool=self._pool[1])
        return spec._replace(image_shape=request.image_shape)

    def get(self, place: int) -> BatchSpec | None:
        """Also None for a request that is unfit, whose error must wait for its turn."""
        request = self._get_request(place)
        try:
            return request and self.convert(request)
        except Exception as error:
            if is_interrupt(error):
                raise
            return None


def _announce_request(dataset: Any, get_request: GetRequest, place: int) -> Request | None:
    if (request := get_request(place)) is not None:
        read_ahead(dataset, request.upcoming)
    return request


def _get_no_request(place: int) -> None:
    return None


class EngineOptions(NamedTuple):
    """With a `depth` of 0 it serves a worker, through `make`. With `pin_device`, batches are pinned for that GPU."""

    settings: Settings
    depth: int
    max_pixels: int
    decode_options: DecodeOptions
    gpu: int | None
    collate: Callable[[Any], Any]
    pin_device: int | None = None
    seeds: bool = True  # whether the user's code gets a seed for each call


class Engine:
    """Serves one epoch at a time, and keeps its threads and buffers for the next."""

    def __init__(self, dataset: Any, fused_dataset: FusedDataset, options: EngineOptions) -> None:
        self._dataset, self.fused_dataset, self.options = dataset, fused_dataset, options
        self.timeout = 0.0
        self._taken, self._is_waiting = 0, False
        self._get_request: GetRequest = _get_no_request
        delivery = options.gpu, options.collate is default_collate
        outputs = fused_dataset.infer_outputs(NUMBER, *delivery)
        results, gpu = outputs.values, outputs.gpu
        source = DatasetSource(dataset, fused_dataset)
        self._source = source

        def transform(choice: Tensor, *fetched: Tensor) -> list[Tensor]:
            return [result.tensor for result in fused_dataset.trace_transforms(choice, fetched, *delivery).values]

        read = Operator("data set", lambda: Reader(source, Sharding(len(source))), hosted=True, is_source=True)
        reader = Node(read, (), {}, len(source.types))
        target_ids, *inputs = reader.ports()
        node = Node(Operator("DataLoader", transform), tuple(inputs), {}, len(results), device=_device(gpu))
        keys = {reader: RandomKey(None, 0), node: RandomKey(None, 1)}
        self.executor = Executor(
            [target_ids, *node.ports()], [], keys, replace(options.settings, gpu=DeviceChoice(gpu))
        )
        self.executor.deliver_on(["cpu", *(_device(result.gpu) for result in results)])
        pin_device = None if self.executor.output_devices else options.pin_device
        self._assembler = Assembler(outputs, fused_dataset, source.targets, options.collate, pin_device, options.seeds)
        self._prefetcher = Prefetcher(
            *(self.executor, _get_no_request, options.depth, options.max_pixels, options.decode_options),
            self._assembler.prepare,
        )

    @property
    def has_users_code(self) -> bool:
        return self._assembler.has_users_code

    def serves(self, dataset: Any, fused_dataset: FusedDataset, options: EngineOptions) -> bool:
        """Whether a new engine with these arguments would do the same."""
        is_same = dataset is self._dataset and options == self.options and self.fused_dataset.matches(fused_dataset)
        return is_same and self._assembler.is_current()

    def capacity(self) -> Capacity:
        return self._prefetcher.capacity()._replace(option="num_workers")

    def start(self, get_request: GetRequest) -> None:
        self._get_request, self._taken, self._is_waiting = get_request, 0, False
        self._prefetcher.restart(_Specs(partial(_announce_request, self._dataset, get_request)).get)
        self._prefetcher.fill(None)

    def stop(self) -> None:
        self._get_request = _get_no_request
        self._prefetcher.restart(_get_no_request)
        self._source.forget_before(math.inf)

    abandon = stop

    def survives(self, error: BaseException) -> bool:
        return self._is_waiting

    def _classify(self, error: DataError, spec: BatchSpec) -> DataError:
        return self._source.classify(error, spec, self.options.max_pixels, self.options.settings.is_strict)

    def _call_users_code(self, spec: BatchSpec, result: Result) -> tuple[Any, Totals]:
        with use_batch_shape(spec.image_shape), record_into(Profile(shares_gil=False)) as profile:
            batch = call_timed(_USERS_CODE[not self.options.depth], self._assembler.assemble, result, spec)
        return batch, profile.totals()

    def _respond(self, spec: BatchSpec, result: Result) -> Response:
        """Runs the user's code on this thread, with the draws that it would get in a call of the data set."""
        assembler, samples = self._assembler, spec.rows
        if assembler.has_users_code:
            if self.options.depth:
                batch, times = call_apart(copy_context(), self.options.seeds, self._call_users_code, spec, result)
            else:
                batch, times = self._call_users_code(spec, result)
        else:
            start = time.perf_counter()
            batch = assembler.assemble(result, spec)
            times = {PLANNING: (time.perf_counter() - start, 0.0)}
        for activity, (seconds, cpu) in times.items():
            add_time(result.times, activity, seconds, cpu)
        return Response(batch, result.skipped, samples, result.times, suspects=result.suspects)

    def make(self, request: Request, allocate: Callable[[int, int], Array | None] | None) -> Response:
        """Makes one batch on this thread. `allocate` is as in a `BatchContext`."""
        spec = _Specs(_get_no_request).convert(request)
        try:
            try:
                result = self._prefetcher.make(spec, None, allocate)
            except DataError as error:
                raise self._classify(error, spec) from None
            assert result is not None
            return self._respond(spec, result)
        finally:
            self._source.forget_before(math.inf)

    def _refuse(self, place: int) -> Answer | None:
        """Where the specs have ended."""
        if (request := self._get_request(place)) is not None:
            try:
                _Specs(_get_no_request).convert(request)
            except Exception as error:
                if is_interrupt(error):
                    raise
                self.stop()
                return Answer(place, Response(), error)
        return None

    def take(self) -> Answer | None:
        prefetcher, place = self._prefetcher, self._taken
        self._is_waiting = True
        if self.timeout:
            prefetcher.fill(None)  # in a forked child, this starts the batches again
            if not prefetcher.is_ready_within(self.timeout):
                raise RuntimeError(f"DataLoader timed out after {self.timeout} seconds")
        try:
            result = prefetcher.peek(None)
        except StopIteration:
            self._is_waiting = False
            return self._refuse(place)
        spec = prefetcher.peek_spec()
        prefetcher.fill(None, ahead=1)
        self._source.forget_before(spec.offset)
        self._is_waiting, self._taken = False, place + 1  # assembling takes the targets, so it cannot be repeated
        prefetcher.consume()
        if isinstance(result, BaseException):
            error = self._classify(result, spec) if isinstance(result, DataError) else result
            return Answer(place, Response(), error, is_final=True)
        try:
            return Answer(place, self._respond(spec, result))
        except Exception as failure:
            if is_interrupt(failure):
                raise
            if self._assembler.has_users_code:
                mark_as_user_error(failure)
            return Answer(place, Response(), failure)
