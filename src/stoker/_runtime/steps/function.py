"""The step that calls a Python operator's function."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.profile import Activity, ExecutionMode
from stoker._core.trouble import mark_as_user_error
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._runtime.steps.base import Attempt, Batches, Step, describe_transfers, find_active_rows
from stoker._runtime.user_code.arrays import WrongReturnError, copy_to_pool
from stoker._runtime.user_code.calls import Call, Raised, WorkerDiedError, name_of
from stoker._runtime.user_code.context import SampleKey
from stoker._runtime.user_code.functions import UserFunction
from stoker._runtime.user_code.on_gpu import GpuFunction, gather_samples
from stoker._runtime.workers.pool import WorkerPool

_MAX_SOURCES_NAMED = 8


def pickle_for_workers(node: Node, function: Any, name: str) -> Any:
    """Pickles the function for worker processes."""
    from stoker._runtime.workers.processes import PickledFunction  # few pipelines need it, and it imports a lot

    try:
        return PickledFunction(function)
    except TypeError as error:
        raise TypeError(node.describe(f"{name}: {error}")) from error.__cause__


def annotate_error(error: BaseException, node: Node, name: str, source: str) -> BaseException:
    """Adds the call site and the sample: as a note to a user's exception, or to the message of one of ours."""
    on = f", on {source}" if source else ""
    if isinstance(error, WrongReturnError):
        return TypeError(node.describe(f"{name} returned a wrong value{on}: {error}"))
    if isinstance(error, WorkerDiedError):
        near = f", on {source} or one of the next few samples" if source else ""
        return WorkerDiedError(node.describe(f"{error} while it ran {name}{near}"))
    mark_as_user_error(error)
    error.add_note(node.describe(f"raised by {name}{on}"))
    return error


class FunctionStep(Step):
    """Calls the function for the rows that reach it.

    Attributes:
        keeps_turn: Whether another serial function follows. They may share state, so the next batch waits for both.
        spared: The sources whose data it must not write into, since a batch that is made again needs that.
    """

    def __init__(self, node: Node, function: UserFunction, key: RandomKey, threads: int, processes: int):
        self.node, self.name = node, name_of(function.function)
        self.inputs, self.outputs = node.ports_read(), node.ports()
        self.mixes_samples = function.batched
        self.is_serial, self.keeps_turn = not function.parallel, False
        self.spared: Sequence[Node] = ()
        self._function = function
        self._call = function.call_on_batch if function.batched else function.call_on_sample
        self._key = key
        self._processes = processes
        self._pickled_function = (
            pickle_for_workers(node, self._call, self.name) if function.parallel == "processes" else None
        )
        mode: ExecutionMode = "processes" if self._pickled_function else "threads" if function.parallel else "serial"
        concurrency = processes if self._pickled_function else threads
        self._activity = Activity("user code", self.name, node.location, node.operator.name, mode, concurrency)
        if function.batched and function.parallel:
            self.batches_at_once = 1 + concurrency

    def start_workers(self, pool: WorkerPool) -> None:
        if self._pickled_function:
            pool.get_processes("functions", self._processes)

    def _call_function(self, attempt: Attempt, calls: Sequence[Call]) -> list[Any]:
        task = attempt.task
        if self._pickled_function:
            return task.call_in_processes(self._activity, self._pickled_function, calls, "functions", self._processes)
        if self._function.parallel:
            return task.call_on_threads(self._activity, self._call, calls)
        with task.wait_for_turn("functions", keep=self.keeps_turn):
            return task.call_serially(self._activity, self._call, calls)

    def _annotate(self, attempt: Attempt, error: BaseException, rows: Sequence[int]) -> BaseException:
        if isinstance(error, StopIteration):
            # The caller would take it for the end of the data.
            cause, error = error, RuntimeError("a Python operator's function raised StopIteration")
            error.__cause__ = cause
        sources = [attempt.source_of(self.node, row) for row in rows[:_MAX_SOURCES_NAMED]]
        more = f" and {len(rows) - len(sources)} more" if len(rows) > len(sources) and any(sources) else ""
        return annotate_error(error, self.node, self.name, ", ".join(filter(None, sources)) + more)

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        context, batched = attempt.context, self._function.batched
        rows = find_active_rows(self.node, attempt)
        if not rows or None in inputs[: len(self.node.inputs)]:
            return [None] * len(self.outputs)

        spared = [batch for node in self.spared for batch in attempt.received[node].batches]
        if self._pickled_function:
            spared = []  # it gets copies anyway
        columns = [_get_input_samples(attempt, port, rows, self._function, spared) for port in self.node.inputs]
        epochs, positions = context.epochs.tolist(), context.positions.tolist()
        seeds, number = context.get_seeds(self._key).tolist(), self._key.number
        identities = [SampleKey(seeds[row % len(seeds)], number, epochs[row], positions[row]) for row in rows]
        calls: list[Call] = [(identities[0], tuple(columns))]
        if not batched:
            calls = list(zip(identities, zip(*columns, strict=True) if columns else [()] * len(rows), strict=True))
        outcomes = self._call_function(attempt, calls)
        if isinstance(outcomes[-1], Raised):
            raise self._annotate(attempt, outcomes[-1].error, rows if batched else [rows[len(outcomes) - 1]])

        try:
            outputs = outcomes[0] if batched else list(zip(*outcomes, strict=True))
            layouts = self._function.layouts
            return [
                _scatter_rows(samples, rows, context.rows, layout)
                for samples, layout in zip(outputs, layouts, strict=True)
            ]
        except WrongReturnError as error:
            raise self._annotate(attempt, error, rows) from None

    def explain(self) -> Iterator[str]:
        where = {"threads": "on threads", "processes": "in processes", False: "in order, on one thread"}
        unit = "batch" if self._function.batched else "sample"
        yield f"call {self.name} for each {unit}, {where[self._function.parallel]}"

    def explain_transfers(self) -> Iterator[str]:
        return describe_transfers(self.node, on_gpu=isinstance(self._function, GpuFunction))


def _get_input_samples(
    attempt: Attempt, port: Port, rows: Sequence[int], function: UserFunction, spared: list[Batch]
) -> list[Array]:
    """A function may write into its inputs, so those whose memory another node shares are copied."""
    batch = attempt.batches[port]
    assert batch is not None
    others = [other for at, other in attempt.batches.items() if other is not None and at != port]
    if isinstance(function, GpuFunction):
        return function.get_input_tensors(batch, rows, others + spared)
    first, row = batch.sample(rows[0]), rows[0]
    if batch.on_gpu or any(np.may_share_memory(first, o.sample(row)) for o in others if not o.on_gpu):
        return [copy_to_pool(batch.sample(row)) for row in rows]
    if any(row < o.rows and np.may_share_memory(first, o.sample(row)) for o in spared if not o.on_gpu):
        if batch.array is None:
            return [copy_to_pool(batch.sample(row)) for row in rows]
        batch = Batch.from_array(copy_to_pool(batch.array), batch.layout)
    return [batch.sample(row) for row in rows]


def _scatter_rows(samples: Array | Sequence[Array], rows: Sequence[int], total: int, layout: str) -> Batch:
    """Makes a batch with the samples in the given rows. Nothing reads the other rows, which repeat the first."""
    if len(samples) != len(rows):
        raise WrongReturnError(f"expected {len(rows)} samples, one for each of the batch, but got {len(samples)}")
    batch = gather_samples(samples, layout)
    if len(rows) == total:
        return batch
    indices = np.zeros(total, np.int64)
    indices[rows] = range(len(rows))
    return batch.take(indices)
