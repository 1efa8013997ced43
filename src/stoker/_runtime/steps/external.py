"""The step that calls an external source, or takes what was fed to it."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stoker._backends.triton.batch import DeviceBatch
from stoker._core.batch import Array, Batch
from stoker._core.profile import Activity, ExecutionMode
from stoker._core.sample_info import BatchInfo, SampleInfo
from stoker._core.stored import stored_as
from stoker._ir.nodes import Node, RandomKey
from stoker._runtime.steps.base import Attempt, Batches, Step
from stoker._runtime.steps.function import annotate_error, pickle_for_workers
from stoker._runtime.user_code.arrays import WrongReturnError, copy_to_pool
from stoker._runtime.user_code.calls import Call, Raised, WorkerDiedError, name_of
from stoker._runtime.user_code.context import SampleKey
from stoker._runtime.user_code.on_gpu import gather_samples
from stoker._runtime.user_code.sources import Iteration, SourceOutputs, UserSource
from stoker._runtime.workers.pool import BatchTask, SourceBatch, WorkerPool


@stored_as("pipeline/not-fed-error")
class NotFedError(RuntimeError):
    """A batch was asked for before its data was fed."""


class SourceResults(NamedTuple):
    """The outcomes of a source's calls for one batch, and the index of its first sample in the epoch."""

    outcomes: list[Any]
    first: int
    ends_epoch: bool


def _ends_epoch(outcomes: list[Any]) -> bool:
    return not outcomes or (isinstance(outcomes[-1], Raised) and isinstance(outcomes[-1].error, StopIteration))


class ExternalStep(Step):
    """Receives a source's data.

    Attributes:
        rereads: Whether received data may be used twice. It is then copied, since user code may write into it.
    """

    def __init__(self, node: Node, source: UserSource, key: RandomKey, seed: int, batch_size: int, processes: int):
        self.node, self.source = node, source
        self.outputs = node.ports()
        self.name = name_of(source.callback) if source.callback else "feed_input"
        self._seed, self._key, self._batch_size = seed, key.number, batch_size
        self._iterates = isinstance(source.callback, Iteration)
        self._pickled_function = pickle_for_workers(node, source.pull, self.name) if source.parallel else None
        # An iterator keeps its position in the worker that runs it, so it gets a worker to itself.
        self._process_group: tuple[Any, int] = (node.serial, 1) if self._iterates else ("sources", processes)
        mode: ExecutionMode = "processes" if source.parallel else "source"
        self._activity = Activity(
            "user code", self.name, node.location, node.operator.name, mode, self._process_group[1]
        )
        if source.parallel:
            self.batches_at_once = 1 + max(source.depth, processes if source.batched and not self._iterates else 1)
        self._round = self._iteration = self._samples = 0
        self._exhausted = False
        self.rereads = source.repeat_last
        self._worker_death: BaseException | None = None
        self._seen: list[tuple[Any, int, str] | None] = [None] * node.outputs
        self._fed: deque[SourceBatch] = deque()
        self._last_fed: SourceBatch | None = None
        self._arrival = threading.Event()

    def start_workers(self, pool: WorkerPool) -> None:
        if self._pickled_function:
            pool.get_processes(*self._process_group)

    def feed(self, data: Any, layout: str | None = None, stream: Any = None) -> None:
        source = self.source if stream is None else replace(self.source, stream=stream)
        try:
            outputs = [(samples, layout or own) for samples, own in source.import_outputs(data)]
            self._fed.append(SourceBatch(self._check_batches(outputs)))
        except WrongReturnError as error:
            raise TypeError(self.node.describe(f"wrong data was fed: {error}")) from None
        self._arrival.set()

    def has_data(self, needed_now: bool) -> bool:
        """Whether there is data for another batch. With `needed_now`, it waits, repeats the last data or raises."""
        while needed_now and self.source.blocking and not self._fed and not self._can_repeat():
            self._arrival.wait(0.05)
            self._arrival.clear()
        if needed_now and not self._fed and not self._can_repeat():
            name = f"feed_input({self.node.name or 'node'!r}, data)"
            raise NotFedError(self.node.describe(f"it has no data for this batch: give it a source, or call {name}"))
        return needed_now or bool(self._fed)

    def _can_repeat(self) -> bool:
        return self.source.repeat_last and self._last_fed is not None

    def claim(self) -> SourceBatch:
        """Takes the data that was fed for the next batch."""
        received = self._fed.popleft() if self._fed else self._last_fed
        assert received is not None
        if self.source.repeat_last:
            self._last_fed = received
        return received

    def _make_calls(self, task: BatchTask) -> tuple[list[Call], int]:
        if task.round != self._round:
            self._round, self._iteration, self._samples, self._exhausted = task.round, 0, 0, False
        spec, epoch, iteration, first = task.spec, self._round, self._iteration, self._samples
        if task.position is not None:
            epoch, iteration, first = task.position
        self._iteration += 1
        self._samples += spec.rows
        calls: list[Call] = []
        takes = self.source.takes
        for row in range(0 if self._exhausted else 1 if self.source.batched else spec.rows):
            arguments: tuple[Any, ...] = ()
            if takes == "sample_info":
                arguments = (SampleInfo(first + row, row, iteration, epoch),)
            elif takes != "nothing":
                arguments = (iteration if takes == "iteration" else BatchInfo(iteration, epoch),)
            calls.append((SampleKey(self._seed, self._key, epoch, first + row), arguments))
        return calls, first

    def _call(self, task: BatchTask, calls: list[Call]) -> list[Any]:
        if self._worker_death is not None:
            return [Raised(self._worker_death)]
        if self._pickled_function is None or not calls:
            outcomes = task.call_serially(self._activity, self.source.pull, calls)
            if self.source.takes == "nothing" and outcomes and isinstance(outcomes[-1], Raised):
                self._consume_rest(task, calls, outcomes)
            return outcomes
        outcomes = task.call_in_processes(self._activity, self._pickled_function, calls, *self._process_group)
        if self._iterates and isinstance(outcomes[-1], Raised) and isinstance(outcomes[-1].error, WorkerDiedError):
            self._worker_death = outcomes[-1].error  # a new worker would silently start the iterator over
        return outcomes

    def _consume_rest(self, task: BatchTask, calls: list[Call], outcomes: list[Any]) -> None:
        """After an error, makes the batch's remaining calls, to keep an iterator in step with other sources."""
        while (calls := calls[len(outcomes) :]) and _is_recoverable(outcomes[-1].error):
            outcomes = task.call_serially(self._activity, self.source.pull, calls)
        if outcomes and _ends_epoch(outcomes):
            self._exhausted = True

    def pull(self, task: BatchTask) -> SourceResults:
        """Calls the source for a batch. An exception is stored, for `to_source_batch` to raise.

        The caller of a serial source keeps the batches in order.
        """
        if not self.source.parallel:
            return self._pull_in_order(task)
        with task.wait_for_turn(self):
            if self._iterates:
                return self._pull_in_order(task)
            calls, first = self._make_calls(task)
        outcomes = self._call(task, calls)
        return SourceResults(outcomes, first, _ends_epoch(outcomes))

    def _pull_in_order(self, task: BatchTask) -> SourceResults:
        calls, first = self._make_calls(task)
        outcomes = self._call(task, calls)
        if ends_epoch := _ends_epoch(outcomes):
            self._exhausted = True
        return SourceResults(outcomes, first, ends_epoch)

    def to_source_batch(self, pulled: SourceResults) -> SourceBatch | None:
        """The batch, or None at the end of the data."""
        source, (outcomes, first, _) = self.source, pulled
        stopped = bool(outcomes) and isinstance(outcomes[-1], Raised)
        if stopped:
            error = outcomes.pop().error
            if not isinstance(error, StopIteration):
                position = f"the batch from sample {first}" if source.batched else f"sample {first + len(outcomes)}"
                raise annotate_error(error, self.node, self.name, position)
        if not outcomes:
            return None
        outputs = outcomes[0]
        if not source.batched:
            outputs = [([sample for sample, _ in output], output[0][1]) for output in zip(*outcomes, strict=True)]
        try:
            return SourceBatch(self._check_batches(outputs), first, stopped)
        except WrongReturnError as error:
            raise annotate_error(error, self.node, self.name, f"the batch from sample {first}") from None

    def _check_batches(self, outputs: SourceOutputs) -> list[Batch]:
        source, batches = self.source, []
        if len(outputs) > 1 and len(sizes := {len(samples) for samples, _ in outputs}) > 1:
            raise WrongReturnError(f"expected as many samples for each output, but got {sorted(sizes)}")
        if not 1 <= (size := len(outputs[0][0])) <= self._batch_size:
            raise WrongReturnError(f"expected from 1 to batch_size={self._batch_size} samples, but got {size}")
        for output, (samples, layout) in enumerate(outputs):
            batch = gather_samples(samples, source.layouts[output] or layout)
            found = batch.dtype, batch.ndim, batch.layout
            batches.append(batch)
            if found == self._seen[output] and layout in ("", batch.layout):
                continue  # as checked before
            declared = source.dtypes[output], source.ndims[output], layout or None
            earlier = self._seen[output] or found
            for name, got, wanted, before in zip(("dtype", "ndim", "layout"), found, declared, earlier, strict=True):
                if wanted is not None and got != wanted:
                    raise WrongReturnError(f"expected {name} {wanted}, but got {got}")
                if got != before:
                    raise WrongReturnError(f"expected {name} {before}, as in earlier batches, but got {got}")
            self._seen[output] = found
        return batches

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        batches, rows = attempt.received[self.node].batches, attempt.samples[self.node]
        if self.rereads:
            return copy_batches(batches, rows)
        if rows.tobytes() == np.arange(batches[0].rows, dtype=rows.dtype).tobytes():
            return batches
        return [batch.take(rows) for batch in batches]

    def explain(self) -> Iterator[str]:
        where = "in processes" if self._pickled_function else "in order, on one thread"
        yield f"receive from {self.name}" + (f", {where}" if self.source.callback else "")


def _copy_batch(batch: Batch, rows: Sequence[int] | Array) -> Batch:
    if not isinstance(batch, DeviceBatch):
        return Batch.from_samples([copy_to_pool(batch.sample(row)) for row in rows], batch.layout)
    with batch.device.use_kernel_stream():
        return batch.take(rows).clone()


def copy_batches(batches: Sequence[Batch], rows: Sequence[int] | Array) -> list[Batch]:
    return [_copy_batch(batch, rows) for batch in batches]


def _is_recoverable(error: BaseException) -> bool:
    """False for the end of the data, and for an interrupt."""
    return isinstance(error, Exception) and not isinstance(error, StopIteration)
