"""Builds a pipeline's graph into an executor, and delivers its batches."""

import copy
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

from stoker._backends.triton.tensors import to_tensor_list
from stoker._core.callers import report_skipped, warn_user
from stoker._core.suspects import warn_once
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.devices import check_devices
from stoker._frontends.dali.pipeline.graph import Graph
from stoker._frontends.dali.pipeline.options import Config, check_output
from stoker._frontends.dali.pipeline.resuming import Checkpointer
from stoker._runtime.debug import DebugExecutor, force_skipping
from stoker._runtime.evaluation import Result
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher, Setup
from stoker._runtime.profiling.stats import StatsCollector
from stoker._runtime.schedule import BatchSpec, stream_specs


class Runner:
    """The running state of one `Pipeline`. It has no reference to it, so dropping the pipeline ends its threads.

    Attributes:
        restored: The checkpoint that was last restored, or that the first batch starts from.
        has_iterator: Whether a framework's iterator takes the batches.
        cut_short: Whether an external source ran out during the last batch.
        make_executor: The class of the executor, or a function with its arguments.
    """

    def __init__(self, config: Config, graph: Graph, restored: Checkpoint | None) -> None:
        self.config, self.graph, self.restored = config, graph, restored
        self.has_iterator = self.cut_short = False
        self.make_executor: Callable[..., Executor] = Executor
        self.skipped: dict[str, None] = {}
        self._suspects: set[str] = set()
        self.stats_collector = StatsCollector()
        self._checkpointer = Checkpointer(graph.builder.keys, config.has_seed)
        self._prefetcher: Prefetcher | None = None
        self._output_specs: list[Any] = []
        self._first_result: Result | None = None  # debug mode makes it early, to find the outputs
        self._locks: dict[int, threading.RLock] = {}

    def lock(self) -> AbstractContextManager[bool]:
        """Each process has its own lock, since a forked child may inherit one that is held."""
        process = os.getpid()
        return self._locks.get(process) or self._locks.setdefault(process, threading.RLock())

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
                self.restored.check_matches(self._checkpointer.capture_initial(executor))
            depth = config.depth if config.asynchronous and config.pipelined and graph.debug is None else 0
            self._prefetcher = Prefetcher(
                executor, stream_specs(settings.batch_size), depth, config.max_pixels, config.decode_options
            )
            if self.restored is not None:
                self.restore(self.restored)
            self.stats_collector = StatsCollector(self._prefetcher.capacity())
        return self._prefetcher

    def _check_outputs(self, outputs: list[DataNode]) -> None:
        check_devices(outputs, self.config.require_gpu)
        if any(value is not None for value in vars(self.config.output_spec).values()):
            with annotate_errors("Pipeline"):
                self._output_specs = self.config.output_spec.expand(len(outputs))

    def find_outputs(self, setup: Setup) -> list[DataNode]:
        """Returns the output nodes. Debug mode must run a batch to find them, and later delivers that batch first."""
        if self.graph.debug is not None and not self.graph.outputs:
            with force_skipping(self.executor):
                self._first_result = self.build().next(setup)
        return self.graph.outputs

    def take_outputs(self, setup: Setup) -> tuple[Any, ...]:
        """Waits for the next batch. The caller holds the lock."""
        prefetcher, began = self.build(), time.perf_counter()
        result, self._first_result = self._first_result or prefetcher.next(setup), None
        if self.graph.debug is not None:
            if result.skipped and self.config.on_error == "raise":
                raise result.skipped[0]  # which was held back to see the whole graph
            self._check_outputs(self.graph.outputs)
            prefetcher.executor.move_outputs(result, [node.device for node in self.graph.outputs])
        elif self.has_iterator and setup is None:
            prefetcher.fill(None)
        if devices := prefetcher.executor.output_devices:  # batches from a remote executor are still on the host
            prefetcher.executor.move_outputs(result, devices)
        self.cut_short = result.cut_short
        self.stats_collector.record_batch(began, result.batches[0].rows if result.batches else 0, result.times)
        if advice := self.stats_collector.take_warning():
            warn_user(advice)
        if result.skipped or result.suspects:
            report_skipped(result.skipped, self.skipped)
            warn_once(result.suspects, self._suspects)
        for index, spec in enumerate(self._output_specs):
            check_output(index, result.batches[index], spec)
        return tuple(map(to_tensor_list, result.batches))

    def attach_iterator(self, specs: Iterator[BatchSpec] | None) -> None:
        """From now on an iterator takes the batches. If it gives a schedule, the pipeline starts over with that."""
        self.has_iterator = True
        if specs is not None:
            if self._first_result and isinstance(executor := self.executor, DebugExecutor):
                executor.repeat_first_data()
            self._first_result = None
            self.build().restart(specs)

    def take_checkpoint(self, *, in_stream: bool = True) -> Checkpoint:
        return self._checkpointer.capture(self.build(), in_stream)

    def read_checkpoint(self, stored: Any) -> Checkpoint:
        """Parses a stored checkpoint and checks it against this pipeline, without restoring it."""
        return self._checkpointer.adapt(Checkpoint.parse(stored), self.executor)

    def restore(self, saved: Checkpoint) -> None:
        self.restored, self.has_iterator = saved, False
        if saved.seed != self.config.seed:
            self.config, self._prefetcher = replace(self.config, seed=saved.seed), None  # the seed is compiled in
        prefetcher = self.build()
        prefetcher.restart(stream_specs(saved.batch_size, saved.offset))
        prefetcher.move_sources(saved.source_position, saved.source_ended)

    def clone(self, **changes: Any) -> Self:
        """Makes an unbuilt runner, with changes to its `Config`. The two share the list of skipped files."""
        other = copy.copy(self)
        other.config = replace(self.config, **changes)
        other._checkpointer = Checkpointer(self.graph.builder.keys, self.config.has_seed)
        other._prefetcher = other._first_result = None
        other.has_iterator, other.restored = False, None if "seed" in changes else self.restored
        return other
