"""The step that hands over an external source's data."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stoker._backends.gpu.batch import DeviceBatch
from stoker._backends.gpu.user_code import gathered_anywhere
from stoker._core.batch import Array, Batch
from stoker._core.ledger import Part, Way
from stoker._core.sample_info import BatchInfo, SampleInfo
from stoker._core.stored import stored_as
from stoker._graph.nodes import Node, RandomKey
from stoker._runtime.crew import Assignment, Crew, Received
from stoker._runtime.function_step import blamed, shipped
from stoker._runtime.steps import Attempt, Batches, Step
from stoker._user_code.arrays import WrongReturnError, pooled_copy
from stoker._user_code.calls import Call, Raised, WorkerDiedError, name_of
from stoker._user_code.context import Identity
from stoker._user_code.sources import Delivery, Iteration, UserSource


@stored_as("pipeline/not-fed-error")
class NotFedError(RuntimeError):
    """A batch was asked for before its data was fed."""


class Pulled(NamedTuple):
    """The outcomes of a source's calls for one batch, and the place of its first sample in the epoch."""

    outcomes: list[Any]
    first: int

    @property
    def ends_epoch(self) -> bool:
        return not self.outcomes or (
            isinstance(last := self.outcomes[-1], Raised) and isinstance(last.error, StopIteration)
        )


class ExternalStep(Step):
    """Receives a source's data.

    Attributes:
        rereads: Whether what it received may be used again, after user code has had the chance to write into it.
    """

    def __init__(self, node: Node, source: UserSource, key: RandomKey, seed: int, batch_size: int, processes: int):
        self.node, self.source = node, source
        self.outputs = node.ports()
        self.name = name_of(source.callback) if source.callback else "feed_input"
        self._seed, self._key, self._batch_size = seed, key.number, batch_size
        self._iterates = isinstance(source.callback, Iteration)
        self._shipment = shipped(node, source.pull, self.name) if source.parallel else None
        # An iterator's place is its state, so it gets a worker to itself.
        self._team: tuple[Any, int] = (node.serial, 1) if self._iterates else ("sources", processes)
        way: Way = "processes" if source.parallel else "source"
        self._part = Part("user code", self.name, node.location, node.operator.name, way, self._team[1])
        if source.parallel:
            self.batches_at_once = 1 + max(source.depth, processes if source.batched and not self._iterates else 1)
        self._round = self._iteration = self._samples = 0
        self._exhausted = False
        self.rereads = source.repeat_last
        self._lost: BaseException | None = None
        self._seen: list[tuple[Any, int, str] | None] = [None] * node.outputs
        self._fed: deque[Received] = deque()
        self._last_fed: Received | None = None
        self._arrival = threading.Event()

    def start_workers(self, crew: Crew) -> None:
        if self._shipment:
            crew.processes(*self._team)

    def feed(self, data: Any, layout: str | None = None, stream: Any = None) -> None:
        source = self.source if stream is None else replace(self.source, stream=stream)
        try:
            delivery = [(samples, layout or own) for samples, own in source.taken(data)]
            self._fed.append(Received(self._checked(delivery)))
        except WrongReturnError as error:
            raise TypeError(self.node.describe(f"wrong data was fed: {error}")) from None
        self._arrival.set()

    def has_data(self, needed_now: bool) -> bool:
        """Whether data has been fed for another batch. If that is needed now, the last may repeat, or this raises."""
        while needed_now and self.source.blocking and not self._fed and not self._repeatable():
            self._arrival.wait(0.05)
            self._arrival.clear()
        if needed_now and not self._fed and not self._repeatable():
            name = f"feed_input({self.node.name or 'node'!r}, data)"
            raise NotFedError(self.node.describe(f"it has no data for this batch: give it a source, or call {name}"))
        return needed_now or bool(self._fed)

    def _repeatable(self) -> bool:
        return self.source.repeat_last and self._last_fed is not None

    def claim(self) -> Received:
        """The data that was fed for the next batch."""
        received = self._fed.popleft() if self._fed else self._last_fed
        assert received is not None
        if self.source.repeat_last:
            self._last_fed = received
        return received

    def _next_calls(self, assignment: Assignment) -> tuple[list[Call], int]:
        if assignment.round != self._round:
            self._round, self._iteration, self._samples, self._exhausted = assignment.round, 0, 0, False
        ticket, epoch, iteration, first = assignment.ticket, self._round, self._iteration, self._samples
        if assignment.place is not None:
            epoch, iteration, first = assignment.place
        self._iteration += 1
        self._samples += ticket.rows
        calls: list[Call] = []
        for row in range(0 if self._exhausted else 1 if self.source.batched else ticket.rows):
            arguments = {
                "nothing": (),
                "iteration": (iteration,),
                "batch_info": (BatchInfo(iteration, epoch),),
                "sample_info": (SampleInfo(first + row, row, iteration, epoch),),
            }[self.source.takes]
            calls.append((Identity(self._seed, self._key, epoch, first + row), arguments))
        return calls, first

    def _call(self, assignment: Assignment, calls: list[Call]) -> list[Any]:
        if self._lost is not None:
            return [Raised(self._lost)]
        if self._shipment is None or not calls:
            outcomes = assignment.call_serially(self._part, self.source.pull, calls)
            if self.source.takes == "nothing":
                self._use_up(assignment, calls, outcomes)
            return outcomes
        outcomes = assignment.call_in_processes(self._part, self._shipment, calls, *self._team)
        if self._iterates and isinstance(outcomes[-1], Raised) and isinstance(outcomes[-1].error, WorkerDiedError):
            self._lost = outcomes[-1].error  # a new worker would silently start the iterator over
        return outcomes

    def _use_up(self, assignment: Assignment, calls: list[Call], outcomes: list[Any]) -> None:
        """After an error, a source that keeps its own place must not fall behind the others."""
        while (calls := calls[len(outcomes) :]) and _is_mishap(outcomes[-1].error):
            outcomes = assignment.call_serially(self._part, self.source.pull, calls)
        if outcomes and Pulled(outcomes, 0).ends_epoch:
            self._exhausted = True

    def pull(self, assignment: Assignment) -> Pulled:
        """Calls the source for a batch. What it raises is kept for `received`."""
        with assignment.turn(self):
            calls, first = self._next_calls(assignment)
            if self._shipment is None or self._iterates:
                pulled = Pulled(self._call(assignment, calls), first)
                self._exhausted = self._exhausted or pulled.ends_epoch
                return pulled
        return Pulled(self._call(assignment, calls), first)

    def received(self, pulled: Pulled) -> Received | None:
        """The batch, or None at the end of the data."""
        source, (outcomes, first) = self.source, pulled
        stopped = bool(outcomes) and isinstance(outcomes[-1], Raised)
        if stopped:
            error = outcomes.pop().error
            if not isinstance(error, StopIteration):
                place = f"the batch from sample {first}" if source.batched else f"sample {first + len(outcomes)}"
                raise blamed(error, self.node, self.name, place)
        if not outcomes:
            return None
        delivery = outcomes[0]
        if not source.batched:
            delivery = [([sample for sample, _ in output], output[0][1]) for output in zip(*outcomes, strict=True)]
        try:
            return Received(self._checked(delivery), first, stopped)
        except WrongReturnError as error:
            raise blamed(error, self.node, self.name, f"the batch from sample {first}") from None

    def _checked(self, delivery: Delivery) -> list[Batch]:
        source, batches = self.source, []
        if len(sizes := {len(samples) for samples, _ in delivery}) > 1:
            raise WrongReturnError(f"expected as many samples for each output, but got {sorted(sizes)}")
        if not 1 <= (size := sizes.pop()) <= self._batch_size:
            raise WrongReturnError(f"expected from 1 to batch_size={self._batch_size} samples, but got {size}")
        for output, (samples, layout) in enumerate(delivery):
            batch = gathered_anywhere(samples, source.layouts[output] or layout)
            found = batch.dtype, batch.ndim, batch.layout
            declared = source.dtypes[output], source.ndims[output], layout or None
            earlier = self._seen[output] or found
            for name, got, wanted, before in zip(("dtype", "ndim", "layout"), found, declared, earlier, strict=True):
                if wanted is not None and got != wanted:
                    raise WrongReturnError(f"expected {name} {wanted}, but got {got}")
                if got != before:
                    raise WrongReturnError(f"expected {name} {before}, as in earlier batches, but got {got}")
            self._seen[output] = found
            batches.append(batch)
        return batches

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        batches, rows = attempt.received[self.node].batches, attempt.samples[self.node]
        if self.rereads:
            return copied(batches, rows)
        if len(rows) == batches[0].rows and (len(rows) == 1 or (rows == np.arange(len(rows))).all()):
            return batches
        return [batch.taken(rows) for batch in batches]

    def explain(self) -> Iterator[str]:
        where = "in processes" if self._shipment else "in order, on one thread"
        yield f"receive from {self.name}" + (f", {where}" if self.source.callback else "")


def _copy_of(batch: Batch, rows: Sequence[int] | Array) -> Batch:
    if not isinstance(batch, DeviceBatch):
        return Batch.from_samples([pooled_copy(batch.sample(row)) for row in rows], batch.layout)
    with batch.device.working():
        return batch.taken(rows).copied()


def copied(batches: Sequence[Batch], rows: Sequence[int] | Array) -> list[Batch]:
    return [_copy_of(batch, rows) for batch in batches]


def _is_mishap(error: BaseException) -> bool:
    """Unlike the end of the data, or an interrupt."""
    return isinstance(error, Exception) and not isinstance(error, StopIteration)
