"""Builds a pipeline's graph into an executor, and delivers its batches."""

import copy
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from stoker._backends.triton.tensors import order_with_stream, to_tensor_list
from stoker._core.callers import report_skipped, warn_user
from stoker._core.errors import DataError
from stoker._core.suspects import warn_once
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.devices import check_devices
from stoker._frontends.dali.pipeline.graph import Graph
from stoker._frontends.dali.pipeline.options import Config, check_output
from stoker._frontends.dali.pipeline.resuming import Checkpointer
from stoker._runtime.debug import DebugExecutor, call_with_skipping
from stoker._runtime.evaluation import Result
from stoker._runtime.executor import Executor
from stoker._runtime.exits import leave_if_exiting, leaves_at_exit
from stoker._runtime.interrupts import CommitLock, is_final
from stoker._runtime.prefetcher import Prefetcher, Setup
from stoker._runtime.profiling.stats import StatsCollector
from stoker._runtime.resizing import Resizing
from stoker._runtime.schedule import Schedule, schedule_stream
from stoker._runtime.steps.feeding import NotFedError
from stoker._runtime.tracebacks import clear_our_frames

Outputs = tuple[Any, ...]


class Runner:
    """The running state of one `Pipeline`. It has no reference to it, so dropping the pipeline ends its threads.

    Attributes:
        restored: The checkpoint that was last restored, or that the first batch starts from.
        resizing: How the batches are made, if the run has changed its size.
        has_iterator: Whether a framework's iterator takes the batches.
        cut_short: Whether an external source ran out during the last batch.
        make_executor: The class of the executor, or a function with its arguments.
    """

    def __init__(self, config: Config, graph: Graph, checkpoints: Sequence[Checkpoint]) -> None:
        self.config, self.graph = config, graph
        self.restored, self._of_other_ranks = next(iter(checkpoints), None), checkpoints[1:]
        self.resizing: Resizing | None = None
        self.has_iterator = self.cut_short = False
        self.make_executor: Callable[..., Executor] = Executor
        self.skipped: dict[str, None] = {}
        self._suspects: set[str] = set()
        self.stats_collector = StatsCollector()
        self._checkpointer = Checkpointer(graph.builder.keys, config)
        self._prefetcher: Prefetcher | None = None
        self._output_specs: list[Any] = []
        self._locks: dict[int, CommitLock] = {}

    def lock(self) -> CommitLock:
        """Each process has its own lock, since a forked child may inherit one that is held."""
        process = os.getpid()
        return self._locks.get(process) or self._locks.setdefault(process, CommitLock())

    @property
    def is_built(self) -> bool:
        return self._prefetcher is not None

    @property
    def executor(self) -> Executor:
        return self.build().executor

    def build(self) -> Prefetcher:
        """Compiles the graph, unless that has been done."""
        if self._prefetcher is None:
            config, graph, settings = self.config, self.graph, self.config.make_settings()
            if graph.debug is not None:
                executor: Executor = DebugExecutor(graph.debug, settings)
            else:
                self._check_outputs(graph.outputs)
                ports = [node._port for node in graph.outputs]
                executor = self.make_executor(ports, graph.builder.sinks, graph.builder.keys, settings)
                executor.deliver_on([node.device for node in graph.outputs])
            if self.restored is not None:
                saved = self._checkpointer.adapt([self.restored, *self._of_other_ranks], executor, is_strict=True)
                self.restored, self._of_other_ranks, self.config = saved, (), replace(config, seed=saved.seed)
                if saved.seed != config.seed:  # only the readers could tell which checkpoint is this rank's
                    return self.build()
            depth = config.depth if config.asynchronous and config.pipelined and graph.debug is None else 0
            prefetcher = Prefetcher(
                executor, schedule_stream(settings.batch_size), depth, config.max_pixels, config.decode_options
            )
            if self.restored is not None:
                self._move_to(prefetcher, self.restored)
            self.stats_collector, self._prefetcher = StatsCollector(prefetcher.capacity()), prefetcher
        return self._prefetcher

    def _move_to(self, prefetcher: Prefetcher, saved: Checkpoint) -> None:
        self.resizing = self._checkpointer.make_resizing(saved, prefetcher.executor)
        self._checkpointer.start_from(saved)
        schedule = self.schedule_stream(saved.delivered if self.resizing else saved.offset)
        prefetcher.restart(schedule, (saved.source_position, saved.source_ended))

    def schedule_stream(self, offset: int = 0) -> Schedule:
        if self.resizing is not None:
            return self.resizing.schedule_stream(offset)
        return schedule_stream(self.config.require_batch_size(), offset)

    def _check_outputs(self, outputs: list[DataNode]) -> None:
        check_devices(outputs, self.config.require_gpu)
        if any(value is not None for value in vars(self.config.output_spec).values()):
            with annotate_errors("Pipeline"):
                self._output_specs = self.config.output_spec.expand(len(outputs))

    def find_outputs(self, setup: Setup) -> list[DataNode]:
        """Returns the output nodes. Debug mode must run a batch to find them, and later delivers that batch first."""
        if self.graph.debug is not None and not self.graph.outputs:
            prefetcher = self.build()
            outcome = call_with_skipping(prefetcher.executor, partial(prefetcher.peek, setup))
            if isinstance(outcome, BaseException):
                if isinstance(outcome, DataError):
                    outcome.add_note("Debug mode skips bad samples while it looks for the outputs and readers")
                prefetcher.consume()
                raise outcome
        return self.graph.outputs

    def _finish(self, executor: Executor, result: Result, began: float) -> Outputs:
        if result.prepared is None:
            if self.graph.debug is not None:
                if result.skipped and self.config.on_error == "raise":
                    raise result.skipped[0]  # which was held back to see the whole graph
                self._check_outputs(self.graph.outputs)
                executor.move_outputs(result, [node.device for node in self.graph.outputs])
            if devices := executor.output_devices:  # batches from a remote executor are still on the host
                executor.move_outputs(result, devices)
            outputs = tuple(map(to_tensor_list, result.batches))
            self.stats_collector.record_batch(began, result.batches[0].rows if result.batches else 0, result.times)
            result.prepared = outputs
        self.cut_short = result.cut_short
        if advice := self.stats_collector.take_warning():
            warn_user(advice)
        if result.skipped or result.suspects:
            report_skipped(result.skipped, self.skipped)
            warn_once(result.suspects, self._suspects)
        for index, spec in enumerate(self._output_specs):
            check_output(index, result.batches[index], spec)
        prepared: Outputs = result.prepared
        return prepared

    @leaves_at_exit
    def peek_outputs(self, setup: Setup) -> Outputs | BaseException:
        """As `Prefetcher.peek`. The caller holds the lock."""
        prefetcher, began = self.build(), time.perf_counter()
        self._checkpointer.announce_seeds(prefetcher.executor)
        result = prefetcher.peek(setup)
        if isinstance(result, BaseException):
            leave_if_exiting()
            return result
        if self.has_iterator and setup is None:
            prefetcher.fill(None, ahead=1)
        try:
            return self._finish(prefetcher.executor, result, began)
        except Exception as error:
            if not is_final(error):
                raise
            return error

    def deliver(self, setup: Setup, inputs: Mapping[str, Any], stream: Any) -> Outputs:
        """Feeds the inputs and takes the next batch. If that is left to a later call, the inputs are taken back."""
        lock = self.lock()
        lock.held = True
        try:
            prefetcher = self.build()
            for name, data in inputs.items():
                prefetcher.executor.feed(name, data, None, None, inputs)
            outcome = self.peek_outputs(setup)
            if isinstance(outcome, BaseException):
                clear_our_frames(outcome)
                error: BaseException | None = outcome
            else:
                outputs, error = outcome, None
                if stream is not None:
                    order_with_stream(outputs, stream)
            prefetcher.consume()
        except BaseException as raised:
            if inputs and self._prefetcher is not None and not isinstance(raised, StopIteration | NotFedError):
                self._prefetcher.withdraw(inputs)
            clear_our_frames(raised)
            raise
        finally:
            del lock.held
        if error is None:
            return outputs
        try:
            raise error
        finally:
            del error, outcome  # its traceback holds this frame

    def attach_iterator(self, schedule: Schedule | None) -> None:
        """From now on an iterator takes the batches. If it gives a schedule, the pipeline starts over with that."""
        self.has_iterator = True
        if schedule is not None:
            prefetcher = self.build()
            if prefetcher.queue and isinstance(executor := self.executor, DebugExecutor):
                executor.repeat_first_data()
            prefetcher.restart(schedule)

    @property
    def may_wait(self) -> bool:
        """Whether a checkpoint may wait for the next batch.

        One that was awaited in vain may never come. Nor may any, for a signal's handler inside a call that holds locks.
        """
        return not self.build().is_awaited and not self.lock().is_held_here()

    @leaves_at_exit
    def take_checkpoint(self, *, in_stream: bool = True, waits: bool = True) -> Checkpoint:
        return self._checkpointer.capture(self.build(), in_stream, waits and self.may_wait)

    def adapt_checkpoint(self, checkpoints: Sequence[Checkpoint], seeds: Sequence[int] | None) -> Checkpoint:
        """Makes this pipeline's checkpoint of those of one rank or more, without restoring it."""
        return self._checkpointer.adapt(checkpoints, self.executor, seeds=seeds)

    def make_resizing(self, saved: Checkpoint) -> Resizing | None:
        return self._checkpointer.make_resizing(saved, self.executor)

    def restore(self, saved: Checkpoint) -> None:
        if saved.seed == self.config.seed and self._prefetcher is not None:
            self._move_to(self._prefetcher, saved)
        else:
            self.config, self._prefetcher = replace(self.config, seed=saved.seed), None  # the seed is compiled in
        self.restored, self.has_iterator = saved, False
        self.build()

    def clone(self, **changes: Any) -> Self:
        """Makes an unbuilt runner, with changes to its `Config`. The two share the list of skipped files."""
        other = copy.copy(self)
        other.config = replace(self.config, **changes)
        other._checkpointer = Checkpointer(self.graph.builder.keys, self.config)
        other._prefetcher = other.resizing = None
        other.has_iterator, other.restored = False, None if "seed" in changes else self.restored
        return other
