"""Makes whole batches with the engine: one program a sample, on native threads."""

import itertools
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import default_collate

from stoker._backends.gpu.batch import DeviceBatch
from stoker._backends.gpu.choice import DeviceChoice
from stoker._core.batch import Array, Batch
from stoker._core.frame import Frame
from stoker._core.ledger import PLANNING, Part, add
from stoker._core.trades import Trades
from stoker._graph.nodes import Node, RandomKey
from stoker._graph.primitives import Tensor
from stoker._graph.tensors import TensorType
from stoker._io.sampling import Sharding
from stoker._io.source import Reader
from stoker._loading.indices import locate
from stoker._loading.recipe import Recipe
from stoker._loading.requests import Delivery, Request
from stoker._operators.declaration import Operator
from stoker._runtime.advice import Capacity
from stoker._runtime.evaluation import Settings
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher
from stoker._runtime.schedule import Ticket
from stoker.transforms._tracing.exits import stacked, torch_tensor, user_value
from stoker.transforms._tracing.kinds import TENSORS
from stoker.transforms._tracing.trees import flatten, unflatten

_NUMBER = TensorType(np.dtype(np.int64), (), "")
_USERS_FINISH = Part("user code", "collate_fn and target_transform", way="caller")


class _DatasetSource:
    """Gives each row's receipt, the number of its transform, and what the medium fetches.

    Attributes:
        targets: By receipt, each with its `target_transform`. They are looked up together with the files, so that they
            still belong to those if the data set is changed during a loop.
    """

    def __init__(self, dataset: Any, recipe: Recipe) -> None:
        self._dataset, self._recipe = dataset, recipe
        self.types = (_NUMBER, _NUMBER, *recipe.medium.types)
        self.targets: dict[int, tuple[Any, Any]] = {}
        self._receipts = itertools.count()

    def __len__(self) -> int:
        return len(self._dataset)

    def fetch(self, frame: Frame, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        places = [locate(self._dataset, index) for index in samples.tolist()]
        receipts, choices = np.empty((2, len(places)), np.int64)
        for row, (member, index) in enumerate(places):
            choices[row], change = self._recipe.members[id(member)]
            receipts[row] = receipt = next(self._receipts)
            self.targets[receipt] = member._target(index), change
        fetched, failures = self._recipe.medium.fetch(frame, places)
        return [*(Batch.from_array(numbers, private=True) for numbers in (receipts, choices)), *fetched], failures

    def path(self, sample: int) -> str:
        member, index = locate(self._dataset, sample)
        return str(member._path(index))

    name = path


def _device(gpu: int | None) -> str:
    return "cpu" if gpu is None else "gpu"


def _numbers(indices: Sequence[Any]) -> Array:
    return np.array([operator.index(index) for index in indices], np.int64)


def _tickets(requests: Iterator[Request]) -> Iterator[Ticket]:
    listed, spares = None, None
    for request in requests:
        if not request.indices:
            raise ValueError("DataLoader: the batch sampler gave an empty batch")
        if request.spares is not listed:
            listed, spares = request.spares, _numbers(request.spares or ())
        samples = _numbers(request.indices)
        yield Ticket(len(samples), request.position, request.epoch, samples=samples, spares=spares)


class Options(NamedTuple):
    settings: Settings
    depth: int
    max_pixels: int
    trades: Trades
    gpu: int | None


class Engine:
    """Serves one epoch at a time, and keeps its threads and buffers for the next."""

    def __init__(self, dataset: Any, recipe: Recipe, options: Options) -> None:
        self.recipe, self.options = recipe, options
        self.is_batch_pending = False
        self._results, self._structure, gpu = recipe.rehearsed(_NUMBER, options.gpu)
        source = _DatasetSource(dataset, recipe)
        self._targets = source.targets

        def transform(choice: Tensor, *fetched: Tensor) -> list[Tensor]:
            return [result.tensor for result in recipe.traced(choice, fetched, options.gpu).values]

        read = Operator("data set", lambda: Reader(source, Sharding(len(source))), hosted=True, is_source=True)
        reader = Node(read, (), {}, len(source.types))
        receipts, *inputs = reader.ports()
        node = Node(Operator("DataLoader", transform), tuple(inputs), {}, len(self._results), device=_device(gpu))
        keys = {reader: RandomKey(None, 0), node: RandomKey(None, 1)}
        self.executor = Executor([receipts, *node.ports()], [], keys, replace(options.settings, gpu=DeviceChoice(gpu)))
        self.executor.deliver_on(["cpu", *(_device(result.gpu) for result in self._results)])
        self._prefetcher = Prefetcher(self.executor, iter(()), options.depth, options.max_pixels, options.trades)

    def capacity(self) -> Capacity:
        return self._prefetcher.capacity()._replace(option="num_workers")

    def start(self, requests: Iterator[Request]) -> None:
        self._prefetcher.restart(_tickets(requests))
        self._prefetcher.fill(None)

    def stop(self) -> None:
        self._prefetcher.restart(iter(()))
        self._targets.clear()

    def _target(self, receipt: int) -> Any:
        target, change = self._targets.pop(receipt)
        return target if change is None else change(target)

    def _collated(self, batches: Sequence[Batch], targets: list[Any], collate: Callable[[Any], Any]) -> Any:
        wholes = [
            stacked(batch) if result.kind in TENSORS else None
            for result, batch in zip(self._results, batches, strict=True)
        ]
        if collate is default_collate and all(whole is not None for whole in wholes):
            # Collating the results' numbers shows what becomes of the structure around them.
            numbers, structure = flatten(default_collate([unflatten(range(len(wholes)), self._structure)]))
            tensors = [*map(torch_tensor, wholes, self._results)]
            return [unflatten([tensors[number] for number in numbers], structure), default_collate(targets)]
        columns = [batch.tensors() if isinstance(batch, DeviceBatch) else batch.samples() for batch in batches]
        rows = [
            [user_value(*pair, None) for pair in zip(row, self._results, strict=True)]
            for row in zip(*columns, strict=True)
        ]
        return collate([(unflatten(row, self._structure), target) for row, target in zip(rows, targets, strict=True)])

    def next(self, collate: Callable[[Any], Any], timeout: float) -> Delivery:
        self.is_batch_pending = False
        self._prefetcher.fill(None)  # in a forked child, this starts the batches again
        if timeout and not self._prefetcher.is_ready_within(timeout):
            self.is_batch_pending = True
            raise RuntimeError(f"DataLoader timed out after {timeout} seconds")
        result = self._prefetcher.next(None)
        self._prefetcher.fill(None)
        receipts, *batches = result.batches
        start = time.perf_counter()
        targets = [self._target(receipt) for receipt in receipts.dense().tolist()]
        batch = self._collated(batches, targets, collate)
        is_ours = collate is default_collate and all(change is None for _, change in self.recipe.members.values())
        add(result.times, PLANNING if is_ours else _USERS_FINISH, time.perf_counter() - start, 0.0)
        return Delivery(batch, result.skipped, len(targets), result.times)
