"""Debug mode: the graph is defined again for every batch, and each node runs as soon as it is created."""

import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from stoker._compiler.stages import Stage
from stoker._core.batch import Batch
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._ir.order import sort_topologically
from stoker._runtime.evaluation import Evaluation, Result, Settings
from stoker._runtime.executor import Executor, make_hosted_step
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.provenance import Provenance
from stoker._runtime.steps.base import Step, find_active_rows
from stoker._runtime.steps.external import ExternalStep, copy_batches
from stoker._runtime.steps.feeding import NotFedError
from stoker._runtime.steps.function import FunctionStep
from stoker._runtime.steps.reader import ReaderStep
from stoker._runtime.steps.stage import StageStep
from stoker._runtime.workers.pool import BatchTask, Fed, SourceBatch

T = TypeVar("T")

Observer = Callable[[Node, Mapping[Node, RandomKey]], None]
# Runs the user's function, tells the observer of each node, and returns the outputs.
Definition = Callable[[Observer], Sequence[Port]]

# The samples that reached each node, for as long as the user holds the node.
results: "weakref.WeakKeyDictionary[Node, list[Batch | None]]" = weakref.WeakKeyDictionary()


class _EndOfData(BaseException):
    """Not an Exception, so that it passes through the user's own handlers."""


def _copy_fed_data(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_copy_fed_data(item) for item in data]
    return data.copy() if isinstance(data, np.ndarray) else data.clone() if hasattr(data, "clone") else data


def _skip_batch(step: ExternalStep, task: BatchTask) -> None:
    if step.source.callback is not None:
        if step not in task.pulls or step.source.keeps_place:
            step.pull(task)
    elif step.has_data(needed_now=False):
        step.claim(task.fed)


def call_with_skipping(executor: Executor, function: Callable[[], T]) -> T:
    """Skips bad samples during the run that discovers the graph, since one would otherwise end it early."""
    settings = executor.settings
    try:
        executor.settings = replace(settings, on_error="skip")
        return function()
    finally:
        executor.settings = settings


class DebugExecutor(Executor):
    """Runs nodes eagerly. Sources keep their state between batches, and are identified by name or else by line."""

    def __init__(self, definition: Definition, settings: Settings) -> None:
        super().__init__((), (), {}, settings)
        self.definition = definition
        self._sources: dict[tuple[str, int], ReaderStep | ExternalStep] = {}
        self._fed_early: dict[str, list[tuple[Any, str | None, Any, object]]] = defaultdict(list)
        # Runs that ended early, before any run had built the whole graph. Sources found later skip as many batches.
        self._missed: list[BatchTask] | None = []
        self._first_data: dict[ExternalStep, SourceBatch] = {}
        self._repeated: dict[ExternalStep, SourceBatch] = {}

    def feed(self, target: str | Node, data: object, layout: str | None, stream: Any, feeder: object) -> None:
        if isinstance(target, str) and (
            self._fed_early.get(target) or all(step.node.name != target for step in self._get_fed_steps())
        ):
            self._fed_early[target] += [(_copy_fed_data(data), layout, stream, feeder)]
        else:
            super().feed(target, data, layout, stream, feeder)

    def withdraw(self, feeder: object) -> None:
        super().withdraw(feeder)
        for early in self._fed_early.values():
            early[:] = [fed for fed in early if fed[-1] is not feeder]

    def find_resume_blocker(self) -> str:
        return "it is in debug mode"

    def claim_fed(self, fed: Fed, needed_now: bool) -> bool:
        return True  # each source claims its own data when it is reached

    def explain(self) -> str:
        return "debug mode: each operator is compiled and run on its own, when it is called"

    def get_source_step(self, node: Node, occurrence: int, key: RandomKey) -> Step:
        source_key = node.name or node.location, occurrence
        step = self._sources.get(source_key)
        if isinstance(step, ReaderStep) and step.node.arguments != node.arguments:
            raise ValueError(node.describe("a reader's arguments cannot change from one run to the next"))
        missed = (self._missed or ()) if step is None else ()
        if step is None or node.operator.name == "batch":
            made = make_hosted_step(node, key, self.settings, inline=True)
            assert isinstance(made, ReaderStep | ExternalStep)
            step = self._sources[source_key] = made
        step.node, step.outputs = node, node.ports()
        self.readers = {s.node: s for s in self._sources.values() if isinstance(s, ReaderStep)}
        self.externals = {s.node: s for s in self._sources.values() if isinstance(s, ExternalStep)}
        early = self._fed_early.get(node.name or "")
        while early:
            data, layout, stream, feeder = early[0]
            try:
                self.feed(node, data, layout, stream, feeder)
            except Exception as error:
                if not is_interrupt(error):
                    del early[0]
                raise
            del early[0]
        if isinstance(step, ExternalStep):
            step.rereads |= self.settings.on_error == "skip"
            for task in missed:
                _skip_batch(step, task)
        return step

    def repeat_first_data(self) -> None:
        """Lets the next run reuse the external data of the run that discovered the graph, so no batch is lost."""
        self._repeated, self._first_data = self._first_data, {}

    def _claim_repeated(self, step: ExternalStep, task: BatchTask) -> None:
        if step in self._repeated:
            task.fed[step] = self._repeated[step]
            del self._repeated[step]

    def receive(self, step: ExternalStep, task: BatchTask) -> SourceBatch | None:
        self._claim_repeated(step, task)
        received = task.fed.get(step)
        if received is None or (not step.source.batched and received.batches[0].rows != task.spec.rows):
            is_fed = step.source.callback is None and step.has_data(needed_now=True)
            received = step.claim(task.fed) if is_fed else step.to_source_batch(task, step.pull(task))
        if received is not None and self._missed is not None:
            # Copied, since user code may write into it.
            self._first_data[step] = received._replace(
                batches=copy_batches(received.batches, range(received.batches[0].rows))
            )
        return received

    def _abandon(self, task: BatchTask) -> None:
        """Discards the batch in the sources that the run did not reach too, as a compiled pipeline would.

        The task keeps their data, so nothing is lost if it is run again.
        """
        for step in self.externals.values():
            self._claim_repeated(step, task)
            if step not in task.fed:
                _skip_batch(step, task)
        if self._missed is not None and all(missed is not task for missed in self._missed):
            self._missed += [task]

    def make_batch(self, task: BatchTask) -> Result | None:
        if self._is_past_end(task):
            return None
        run = _Run(self, task)
        try:
            outputs = self.definition(run.observe)
        except _EndOfData:
            self._abandon(task)
            return None
        except NotFedError:
            raise
        except Exception as error:
            if not is_interrupt(error):
                self._abandon(task)
            raise
        self._missed = None
        if any(received.cut_short for received in run.evaluation.first.received.values()):
            self._last_batch = task.round, task.number
        if names := [name for name, early in self._fed_early.items() if early]:
            self._fed_early = defaultdict(list)
            raise ValueError(f"feed_input: there is no external_source called {names[0]!r}")
        return run.evaluation.finish(outputs)


class _Run:
    def __init__(self, executor: DebugExecutor, task: BatchTask) -> None:
        self._executor, self._task = executor, task
        self._provenance = Provenance()
        # Random nodes that come before any reader take their positions from the first reader of earlier runs.
        self._readers = dict(list(executor.readers.items())[:1])
        self._received: dict[Node, SourceBatch] = {}
        self._occurrences: Counter[str] = Counter()
        self.done: dict[Node, None] = {}
        self.evaluation = Evaluation(task, executor.settings, self._provenance, self._readers, self._received)

    def observe(self, node: Node, keys: Mapping[Node, RandomKey]) -> None:
        """Runs a new node. Nodes that were made outside the pipeline run when they are first used."""
        for new in sort_topologically(
            [node], lambda later: [source for source in later.sources() if source not in self.done]
        ):
            if new not in self.done:
                self._evaluate(new, keys)

    def _make_step(self, node: Node, keys: Mapping[Node, RandomKey]) -> Step:
        settings = self._executor.settings
        if not node.operator.hosted:
            stage = Stage((node,), tuple(dict.fromkeys(node.ports_read())), tuple(node.ports()))
            return StageStep(stage, keys, self._provenance.origins, settings.optimize, settings.gpu)
        if not node.operator.is_source:
            hosted = make_hosted_step(node, keys[node], settings, inline=True)  # where breakpoints work
            if isinstance(hosted, FunctionStep):
                hosted.spared = list(self._received)
            return hosted

        self._occurrences[node.name or node.location] += 1
        step = self._executor.get_source_step(node, self._occurrences[node.name or node.location], keys[node])
        if isinstance(step, ReaderStep):
            self._readers[node], self._provenance.sources[node] = step, step.source
        elif isinstance(step, ExternalStep):
            if (received := self._executor.receive(step, self._task)) is None:
                self.done[node] = None
                raise _EndOfData
            self._received[node] = received
        self.evaluation.notice_new_source()
        return step

    def _evaluate(self, node: Node, keys: Mapping[Node, RandomKey]) -> None:
        self._provenance.add_node(node)
        evaluation, before = self.evaluation, self.evaluation.first
        evaluation.advance(self._make_step(node, keys))
        changed = evaluation.first is not before or bool(before.context.failures)
        evaluation.replace_bad_samples()
        self.done[node] = None
        for shown in self.done if changed else [node]:
            rows = find_active_rows(shown, evaluation.first)
            batches = [evaluation.first.get_labelled_batch(port) for port in shown.ports()]
            results[shown] = [
                b if b is None or len(rows) == b.rows else b.take(rows) if rows else None for b in batches
            ]
