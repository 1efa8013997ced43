"""The step that calls an external source, or takes what was fed to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from stoker._backends.triton.batch import DeviceBatch
from stoker._core.batch import Array, Batch
from stoker._core.profile import Activity, ExecutionMode
from stoker._core.sample_info import BatchInfo, SampleInfo
from stoker._ir.nodes import Node, RandomKey
from stoker._runtime.steps.base import Attempt, Batches, Step
from stoker._runtime.steps.feeding import FedQueue, NotFedError
from stoker._runtime.steps.function import annotate_error, pickle_for_workers
from stoker._runtime.user_code.arrays import WrongReturnError, copy_to_pool
from stoker._runtime.user_code.calls import Call, Raised, WorkerDiedError, name_of
from stoker._runtime.user_code.context import SampleKey
from stoker._runtime.user_code.on_gpu import gather_samples
from stoker._runtime.user_code.replay import Replay
from stoker._runtime.user_code.sources import Iteration, SourceOutputs, UserSource
from stoker._runtime.workers.jobs import Job
from stoker._runtime.workers.pool import BatchTask, Fed, SourceBatch, WorkerPool


class SourceResults(NamedTuple):
    """The outcomes of a source's calls for one batch, and the index of its first sample in the epoch.

    With `is_ours`, the outcome is an error that kept it from being called.
    """

    outcomes: list[Any]
    first: int
    ends_epoch: bool
    is_ours: bool = False


@dataclass(slots=True)
class _Pull:
    """A source's calls for one batch. If it keeps its own place, the rest holds what it has given so far."""

    calls: list[Call]
    first: int
    outcomes: list[Any] | None = None
    replay: Replay | None = None
    jobs: list[Job[list[Any]]] = field(default_factory=list)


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
        self.fed = FedQueue(source)

    def start_workers(self, pool: WorkerPool) -> None:
        if self._pickled_function:
            pool.get_processes(*self._process_group)

    def prepare_pool(self, pool: WorkerPool) -> None:
        """Starts the thread for a source that keeps its own place. A batch that could not would miss its turn."""
        if self.source.keeps_place and self.source.callback is not None:
            (pool.get_processes(*self._process_group)[1] if self._pickled_function else pool.serial).add_thread()

    def feed(self, data: Any, layout: str | None, stream: Any, feeder: object) -> None:
        source = self.source if stream is None else replace(self.source, stream=stream)
        try:
            outputs = [(samples, layout or own) for samples, own in source.import_outputs(data)]
            self.fed.add(SourceBatch(self._check_batches(outputs), feeder=feeder))
        except WrongReturnError as error:
            raise TypeError(self.node.describe(f"wrong data was fed: {error}")) from None

    def has_data(self, needed_now: bool) -> bool:
        """Whether there is data for another batch. With `needed_now`, it waits, repeats the last data or raises."""
        if needed_now and not self.fed.wait():
            name = f"feed_input({self.node.name or 'node'!r}, data)"
            raise NotFedError(self.node.describe(f"it has no data for this batch: give it a source, or call {name}"))
        return needed_now or bool(self.fed)

    def claim(self, fed: Fed) -> SourceBatch:
        """Moves the data for the next batch into `fed`, unless that has its data."""
        if self not in fed:
            self.fed.claim(fed, self)
        return fed[self]

    def _begin_pull(self, task: BatchTask) -> _Pull:
        pull: _Pull | None = task.pulls.get(self)
        if pull is not None:
            return pull
        if task.round != self._round:
            self._round, self._iteration, self._samples, self._exhausted = task.round, 0, 0, False
        spec, epoch, iteration, first = task.spec, self._round, self._iteration, self._samples
        if task.position is not None:
            epoch, iteration, first = task.position
        calls: list[Call] = []
        takes = self.source.takes
        for row in range(0 if self._exhausted else 1 if self.source.batched else spec.rows):
            arguments: tuple[Any, ...] = ()
            if takes == "sample_info":
                arguments = (SampleInfo(first + row, row, iteration, epoch),)
            elif takes != "nothing":
                arguments = (iteration if takes == "iteration" else BatchInfo(iteration, epoch),)
            calls.append((SampleKey(self._seed, self._key, epoch, first + row), arguments))
        pull = task.pulls[self] = _Pull(calls, first)
        self._iteration += 1
        self._samples += spec.rows
        return pull

    def _call(self, task: BatchTask, pull: _Pull) -> list[Any]:
        calls = pull.calls
        if self._worker_death is not None:
            return [Raised(self._worker_death)]
        if self._pickled_function is None or not calls:
            return self._call_serially(task, pull)
        if not self._iterates:
            return task.call_in_processes(self._activity, self._pickled_function, calls, *self._process_group)
        group = self._process_group[0]
        outcomes = task.call_once_in_process(self._activity, self._pickled_function, calls, group, pull.jobs)
        if isinstance(outcomes[-1], Raised) and isinstance(outcomes[-1].error, WorkerDiedError):
            self._worker_death = outcomes[-1].error  # a new worker would silently start the iterator over
        return outcomes

    def _call_serially(self, task: BatchTask, pull: _Pull) -> list[Any]:
        function, calls = self.source.pull, pull.calls
        if task.on_caller and self.source.keeps_place:
            function = pull.replay = pull.replay or Replay(self.source)
            pull.replay.rewind()
        outcomes = rest = task.call_serially(self._activity, function, calls)
        if self.source.keeps_place and outcomes and isinstance(outcomes[-1], Raised):
            # After an error the batch's remaining calls are made, to keep an iterator in step with other sources.
            while (calls := calls[len(rest) :]) and _is_recoverable(rest[-1].error):
                rest = task.call_serially(self._activity, function, calls)
            if _ends_epoch(rest):
                self._exhausted = True
        return outcomes

    def pull(self, task: BatchTask) -> SourceResults:
        """Calls the source for a batch. An exception is stored, for `to_source_batch` to raise.

        The caller of a serial source keeps the batches in order.
        """
        if not self.source.parallel:
            return self._pull_in_order(task)
        with task.wait_for_turn(self):
            if self._iterates:
                return self._pull_in_order(task)
            pull = self._begin_pull(task)
        try:
            outcomes = self._call(task, pull)
        except Exception as error:  # such as a worker that cannot start. The batch must still have its turns
            if task.on_caller:
                raise
            return SourceResults([Raised(error)], pull.first, False, is_ours=True)
        return SourceResults(outcomes, pull.first, _ends_epoch(outcomes))

    def _pull_in_order(self, task: BatchTask) -> SourceResults:
        pull = self._begin_pull(task)
        outcomes = self._call(task, pull) if pull.outcomes is None else pull.outcomes
        if ends_epoch := _ends_epoch(outcomes):
            self._exhausted = True
        if self.source.keeps_place:
            pull.outcomes, pull.replay = outcomes, None
        return SourceResults(outcomes, pull.first, ends_epoch)

    def to_source_batch(self, task: BatchTask, pulled: SourceResults) -> SourceBatch | None:
        """The batch, or None at the end of the data."""
        source, (outcomes, first, _, is_ours) = self.source, pulled
        stopped = bool(outcomes) and isinstance(outcomes[-1], Raised)
        if stopped:
            outcomes, error = outcomes[:-1], outcomes[-1].error
            if is_ours:
                raise error
            if not isinstance(error, StopIteration):
                position = f"the batch from sample {first}" if source.batched else f"sample {first + len(outcomes)}"
                annotated = annotate_error(error, self.node, self.name, position)
                if source.keeps_place and error is not self._worker_death:
                    task.source_error = annotated
                raise annotated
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
