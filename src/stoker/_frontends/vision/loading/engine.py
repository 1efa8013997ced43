"""Makes whole batches with the engine: one program a sample, on native threads."""

import itertools
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import default_collate

from stoker._backends.triton.batch import DeviceBatch
from stoker._backends.triton.choice import DeviceChoice
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.decode_options import DecodeOptions
from stoker._core.profile import PLANNING, Activity, add_time
from stoker._frontends.vision.loading.fusion import FusedDataset
from stoker._frontends.vision.loading.indices import locate
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.tracing.outputs import stack_rows, to_torch, to_user_value
from stoker._io.readers.sampling import Sharding
from stoker._io.readers.source import Reader
from stoker._ir.nodes import Node, RandomKey
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType
from stoker._lazy.kinds import TENSORS
from stoker._lazy.trees import flatten, unflatten
from stoker._ops.declaration import Operator
from stoker._runtime.evaluation import Settings
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.schedule import BatchSpec

_NUMBER = TensorType(np.dtype(np.int64), (), "")
_USER_COLLATION = Activity("user code", "collate_fn and target_transform", mode="caller")


class _DatasetSource:
    """A data set as a source. For each row it gives a target's id, the number of a transform, and the file's data.

    Attributes:
        targets: By id, each with its `target_transform`. They are looked up together with the files, so that they
            still belong to those if the data set is changed during a loop.
    """

    def __init__(self, dataset: Any, fused_dataset: FusedDataset) -> None:
        self._dataset, self._fused_dataset = dataset, fused_dataset
        self.types = (_NUMBER, _NUMBER, *fused_dataset.reader.types)
        self.targets: dict[int, tuple[Any, Any]] = {}
        self._target_ids = itertools.count()

    def __len__(self) -> int:
        return len(self._dataset)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        locations = [locate(self._dataset, index) for index in samples.tolist()]
        target_ids, choices = np.empty((2, len(locations)), np.int64)
        for row, (member, index) in enumerate(locations):
            choices[row], change = self._fused_dataset.members[id(member)]
            target_ids[row] = target_id = next(self._target_ids)
            self.targets[target_id] = member._target(index), change
        fetched, failures = self._fused_dataset.reader.fetch(context, locations)
        return [*(Batch.from_array(numbers, private=True) for numbers in (target_ids, choices)), *fetched], failures

    def path(self, sample: int) -> str:
        member, index = locate(self._dataset, sample)
        return str(member._path(index))

    name = path


def _device(gpu: int | None) -> str:
    return "cpu" if gpu is None else "gpu"


def _to_index_array(indices: Sequence[Any]) -> Array:
    return np.array([operator.index(index) for index in indices], np.int64)


def _to_batch_specs(requests: Iterator[Request]) -> Iterator[BatchSpec]:
    listed, substitute_pool = None, None
    for request in requests:
        if not request.indices:
            raise ValueError("DataLoader: the batch sampler gave an empty batch")
        if request.substitute_pool is not listed:
            listed, substitute_pool = request.substitute_pool, _to_index_array(request.substitute_pool or ())
        samples = _to_index_array(request.indices)
        yield BatchSpec(len(samples), request.position, request.epoch, samples=samples, substitute_pool=substitute_pool)


class EngineOptions(NamedTuple):
    settings: Settings
    depth: int
    max_pixels: int
    decode_options: DecodeOptions
    gpu: int | None


class Engine:
    """Serves one epoch at a time, and keeps its threads and buffers for the next."""

    def __init__(self, dataset: Any, fused_dataset: FusedDataset, options: EngineOptions) -> None:
        self.fused_dataset, self.options = fused_dataset, options
        self.is_batch_pending = False
        self._results, self._structure, gpu = fused_dataset.infer_outputs(_NUMBER, options.gpu)
        source = _DatasetSource(dataset, fused_dataset)
        self._targets = source.targets

        def transform(choice: Tensor, *fetched: Tensor) -> list[Tensor]:
            return [result.tensor for result in fused_dataset.trace_transforms(choice, fetched, options.gpu).values]

        read = Operator("data set", lambda: Reader(source, Sharding(len(source))), hosted=True, is_source=True)
        reader = Node(read, (), {}, len(source.types))
        target_ids, *inputs = reader.ports()
        node = Node(Operator("DataLoader", transform), tuple(inputs), {}, len(self._results), device=_device(gpu))
        keys = {reader: RandomKey(None, 0), node: RandomKey(None, 1)}
        self.executor = Executor(
            [target_ids, *node.ports()], [], keys, replace(options.settings, gpu=DeviceChoice(gpu))
        )
        self.executor.deliver_on(["cpu", *(_device(result.gpu) for result in self._results)])
        self._prefetcher = Prefetcher(
            self.executor, iter(()), options.depth, options.max_pixels, options.decode_options
        )

    def capacity(self) -> Capacity:
        return self._prefetcher.capacity()._replace(option="num_workers")

    def start(self, requests: Iterator[Request]) -> None:
        self._prefetcher.restart(_to_batch_specs(requests))
        self._prefetcher.fill(None)

    def stop(self) -> None:
        self._prefetcher.restart(iter(()))
        self._targets.clear()

    def _target(self, target_id: int) -> Any:
        target, change = self._targets.pop(target_id)
        return target if change is None else change(target)

    def _collate(self, batches: Sequence[Batch], targets: list[Any], collate: Callable[[Any], Any]) -> Any:
        wholes = [
            stack_rows(batch) if result.kind in TENSORS else None
            for result, batch in zip(self._results, batches, strict=True)
        ]
        if collate is default_collate and all(whole is not None for whole in wholes):
            # Collating the results' numbers shows what becomes of the structure around them.
            numbers, structure = flatten(default_collate([unflatten(range(len(wholes)), self._structure)]))
            tensors = [*map(to_torch, wholes, self._results)]
            return [unflatten([tensors[number] for number in numbers], structure), default_collate(targets)]
        columns = [batch.tensors() if isinstance(batch, DeviceBatch) else batch.samples() for batch in batches]
        rows = [
            [to_user_value(*pair, None) for pair in zip(row, self._results, strict=True)]
            for row in zip(*columns, strict=True)
        ]
        return collate([(unflatten(row, self._structure), target) for row, target in zip(rows, targets, strict=True)])

    def next(self, collate: Callable[[Any], Any], timeout: float) -> Response:
        self.is_batch_pending = False
        self._prefetcher.fill(None)  # in a forked child, this starts the batches again
        if timeout and not self._prefetcher.is_ready_within(timeout):
            self.is_batch_pending = True
            raise RuntimeError(f"DataLoader timed out after {timeout} seconds")
        result = self._prefetcher.next(None)
        self._prefetcher.fill(None)
        target_ids, *batches = result.batches
        start = time.perf_counter()
        targets = [self._target(target_id) for target_id in target_ids.dense().tolist()]
        batch = self._collate(batches, targets, collate)
        is_ours = collate is default_collate and all(
            change is None for _, change in self.fused_dataset.members.values()
        )
        add_time(result.times, PLANNING if is_ours else _USER_COLLATION, time.perf_counter() - start, 0.0)
        return Response(batch, result.skipped, len(targets), result.times)
