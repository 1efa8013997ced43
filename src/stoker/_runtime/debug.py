"""Debug mode: the graph is defined anew for every batch, and each node is a step that runs as soon as it is made."""

import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from stoker._compiler.stages import Stage
from stoker._core.batch import Batch
from stoker._core.errors import DataError
from stoker._graph.nodes import Node, Port, RandomKey
from stoker._graph.order import in_order
from stoker._runtime.crew import Assignment, Received
from stoker._runtime.evaluation import Evaluation, Result, Settings
from stoker._runtime.executor import Executor, hosted_step
from stoker._runtime.external_step import ExternalStep, NotFedError, copied
from stoker._runtime.provenance import Provenance
from stoker._runtime.steps import ReaderStep, StageStep, Step, rows_taking

Observer = Callable[[Node, Mapping[Node, RandomKey]], None]
# Runs the user's function, tells the observer of each node, and returns the outputs.
Definition = Callable[[Observer], Sequence[Port]]

# The samples that reached each node, for as long as the user holds the node.
results: "weakref.WeakKeyDictionary[Node, list[Batch | None]]" = weakref.WeakKeyDictionary()


class _EndOfData(BaseException):
    """Not an Exception, so that it passes through the user's own handlers."""


def _snapshot(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_snapshot(item) for item in data]
    return data.copy() if isinstance(data, np.ndarray) else data.clone() if hasattr(data, "clone") else data


def _pass_over(step: ExternalStep, assignment: Assignment) -> None:
    if step.source.callback is not None:
        step.pull(assignment)
    elif step.has_data(needed_now=False):
        step.claim()


@contextmanager
def skipping_for_once(executor: Executor) -> Iterator[None]:
    """For the run that shows the graph, which a bad sample would otherwise cut off."""
    settings, executor.settings = executor.settings, replace(executor.settings, on_error="skip")
    try:
        yield
    except DataError as error:
        error.add_note("Debug mode skips bad samples while it looks for the outputs and readers")
        raise
    finally:
        executor.settings = settings


class DebugExecutor(Executor):
    """Sources keep their state from batch to batch. They are known again by their name, or else by their line."""

    def __init__(self, definition: Definition, settings: Settings) -> None:
        super().__init__((), (), {}, settings)
        self.definition = definition
        self._sources: dict[tuple[str, int], ReaderStep | ExternalStep] = {}
        self._fed_early: dict[str, list[tuple[Any, str | None, Any]]] = defaultdict(list)
        # Runs that were cut off before any had shown the whole graph. Sources that are met later catch up on them.
        self._missed: list[Assignment] | None = []
        self._first_data: dict[ExternalStep, Received] = {}
        self._repeated: dict[ExternalStep, Received] = {}

    def feed(self, target: str | Node, data: object, layout: str | None, stream: Any = None) -> None:
        if isinstance(target, str) and all(step.node.name != target for step in self._fed()):
            self._fed_early[target].append((_snapshot(data), layout, stream))
        else:
            super().feed(target, data, layout, stream)

    def why_not_resumable(self) -> str:
        return "it is in debug mode"

    def claim_fed(self, needed_now: bool) -> dict[Node, Received]:
        return {}  # each source claims its own when it is reached

    def explain(self) -> str:
        return "debug mode: each operator is compiled and run on its own, when it is called"

    def source_step(self, node: Node, occurrence: int, key: RandomKey) -> Step:
        place = node.name or node.location, occurrence
        step = self._sources.get(place)
        if isinstance(step, ReaderStep) and step.node.arguments != node.arguments:
            raise ValueError(node.describe("a reader's arguments cannot change from one run to the next"))
        missed = (self._missed or ()) if step is None else ()
        if step is None or node.operator.name == "batch":
            made = hosted_step(node, key, self.settings, inline=True)
            assert isinstance(made, ReaderStep | ExternalStep)
            step = self._sources[place] = made
        step.node, step.outputs = node, node.ports()
        self.readers = {s.node: s for s in self._sources.values() if isinstance(s, ReaderStep)}
        self.externals = {s.node: s for s in self._sources.values() if isinstance(s, ExternalStep)}
        for fed in self._fed_early.pop(node.name or "", ()):
            self.feed(node, *fed)
        if isinstance(step, ExternalStep):
            step.rereads |= self.settings.on_error == "skip"
            for assignment in missed:
                _pass_over(step, assignment)
        return step

    def repeat_first_data(self) -> None:
        """The run that showed the graph is made again, and must not cost the external sources a batch."""
        self._repeated, self._first_data = self._first_data, {}

    def receive(self, step: ExternalStep, assignment: Assignment) -> Received | None:
        received = self._repeated.pop(step, None)
        if received is None or (not step.source.batched and received.batches[0].rows != assignment.ticket.rows):
            is_fed = step.source.callback is None and step.has_data(needed_now=True)
            received = step.claim() if is_fed else step.received(step.pull(assignment))
        if received is not None and self._missed is not None:
            # Copied, since user code may write into it.
            self._first_data[step] = received._replace(
                batches=copied(received.batches, range(received.batches[0].rows))
            )
        return received

    def _abandon(self, run: "_Run", assignment: Assignment) -> None:
        """As when compiled, the batch is used up in the sources that were not reached too."""
        for step in self.externals.values():
            if step not in run.asked and self._repeated.pop(step, None) is None:
                _pass_over(step, assignment)
        if self._missed is not None:
            self._missed.append(assignment)

    def make_batch(self, assignment: Assignment) -> Result | None:
        if self._ended_round == assignment.round:
            return None
        run = _Run(self, assignment)
        try:
            outputs = self.definition(run.observe)
        except _EndOfData:
            self._abandon(run, assignment)
            return None
        except NotFedError:
            raise
        except Exception:
            self._abandon(run, assignment)
            raise
        self._missed = None
        if any(received.cut_short for received in run.evaluation.first.received.values()):
            self._ended_round = assignment.round
        if self._fed_early:
            names, self._fed_early = list(self._fed_early), defaultdict(list)
            raise ValueError(f"feed_input: there is no external_source called {names[0]!r}")
        return run.evaluation.finish(outputs)


class _Run:
    def __init__(self, executor: DebugExecutor, assignment: Assignment) -> None:
        self._executor, self._assignment = executor, assignment
        self._provenance = Provenance()
        # The first reader of earlier runs gives their positions to the random nodes that come before it.
        self._readers = dict(list(executor.readers.items())[:1])
        self._received: dict[Node, Received] = {}
        self._occurrences: Counter[str] = Counter()
        self.done: dict[Node, None] = {}
        self.asked: set[ExternalStep] = set()
        self.evaluation = Evaluation(assignment, executor.settings, self._provenance, self._readers, self._received)

    def observe(self, node: Node, keys: Mapping[Node, RandomKey]) -> None:
        """Nodes that were made outside the pipeline run when they are first used."""
        for new in in_order([node], lambda later: [source for source in later.sources() if source not in self.done]):
            if new not in self.done:
                self._evaluate(new, keys)

    def _step(self, node: Node, keys: Mapping[Node, RandomKey]) -> Step:
        settings = self._executor.settings
        if not node.operator.hosted:
            stage = Stage((node,), tuple(dict.fromkeys(node.ports_read())), tuple(node.ports()))
            return StageStep(stage, keys, self._provenance.origins, settings.optimize, settings.gpu)
        if not node.operator.is_source:
            return hosted_step(node, keys[node], settings, inline=True)  # where breakpoints work

        self._occurrences[node.name or node.location] += 1
        step = self._executor.source_step(node, self._occurrences[node.name or node.location], keys[node])
        if isinstance(step, ReaderStep):
            self._readers[node], self._provenance.sources[node] = step, step.source
        elif isinstance(step, ExternalStep):
            self.asked.add(step)
            if (received := self._executor.receive(step, self._assignment)) is None:
                self.done[node] = None
                raise _EndOfData
            self._received[node] = received
        self.evaluation.notice_new_source()
        return step

    def _evaluate(self, node: Node, keys: Mapping[Node, RandomKey]) -> None:
        self._provenance.note(node)
        evaluation, before = self.evaluation, self.evaluation.first
        evaluation.advance(self._step(node, keys))
        changed = evaluation.first is not before or bool(before.frame.failures)
        evaluation.settle()
        self.done[node] = None
        for shown in self.done if changed else [node]:
            rows = rows_taking(shown, evaluation.first)
            batches = [evaluation.first.labelled(port) for port in shown.ports()]
            results[shown] = [
                b if b is None or len(rows) == b.rows else b.taken(rows) if rows else None for b in batches
            ]
