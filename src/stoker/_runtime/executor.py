"""Makes the batch that a ticket describes, and replaces its bad samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from stoker._compiler.lowering import lower_node
from stoker._compiler.stages import Stage, split_into_stages
from stoker._core.batch import Array, Batch
from stoker._core.errors import DataError
from stoker._core.frame import Failure, Frame
from stoker._graph.nodes import Node, Port, random_keys
from stoker._graph.order import in_order
from stoker._graph.tensors import TensorType
from stoker._runtime.schedule import Ticket
from stoker._runtime.steps import Attempt, ReaderStep, StageStep, Step

# Skipping gives up on a batch after this many failures for each row, and some more so that small batches are not
# given up by bad luck. That is when about 95% of the samples are bad.
_FAILURES_A_ROW = 20
_SPARE_FAILURES = 100

FrameMaker = Callable[[int, Array, Array, Array], Frame]  # rows, seed, epochs, positions


@dataclass(frozen=True)
class Settings:
    batch_size: int
    seed: int
    optimize: bool
    on_error: Literal["raise", "skip"]


@dataclass
class Result:
    batches: list[Batch]
    skipped: list[DataError] = field(default_factory=list)


class Executor:
    """Keeps no state from batch to batch, so several threads can make one each."""

    def __init__(self, outputs: Sequence[Port], sinks: Sequence[Node], settings: Settings) -> None:
        self._outputs = outputs
        self._settings = settings
        self._seed = np.array([settings.seed], np.uint64)
        nodes = in_order([*(port.node for port in outputs), *sinks], Node.sources)
        keys = random_keys(nodes)

        # The source that each node's samples come from: that of its first input which has one.
        self._origins: dict[Node, Node] = {}
        for node in nodes:
            upstream = [self._origins[source] for source in node.sources() if source in self._origins]
            if upstream or node.operator.hosted:
                self._origins[node] = upstream[0] if upstream else node

        self.steps: list[Step] = []
        for part in split_into_stages(nodes, outputs):
            if isinstance(part, Stage):
                self.steps.append(StageStep(part, keys, self._origins, settings.optimize))
            else:
                reader = lower_node(part, (), part.arguments)
                self.steps.append(ReaderStep(part, reader, keys[part], settings.seed, settings.batch_size))
        self.readers = {step.node: step for step in self.steps if isinstance(step, ReaderStep)}

        # Compiling now what can be compiled reports wrong arguments while the graph is built.
        self.types: dict[Port, TensorType] = {}
        for step in self.steps:
            if all(port in self.types for port in step.inputs):
                types = step.prepare([self.types[port] for port in step.inputs])
                self.types.update(zip(step.outputs, types or (), strict=False))

    def explain(self) -> str:
        return "\n".join(line for step in self.steps for line in step.explain())

    def make_batch(self, ticket: Ticket, make_frame: FrameMaker) -> Result:
        picks = {node: reader.pick(ticket) for node, reader in self.readers.items()}
        if picks:
            epochs, positions, _ = next(iter(picks.values()))
        else:
            epochs, positions = (
                np.full(ticket.rows, ticket.epoch),
                np.arange(ticket.offset, ticket.offset + ticket.rows),
            )
        samples = {node: picked.samples.copy() for node, picked in picks.items()}
        attempt = self._run(Attempt(make_frame(ticket.rows, self._seed, epochs, positions), samples))
        result = Result([attempt.batches[port] for port in self._outputs])
        if attempt.frame.failures:
            self._substitute(attempt, result, make_frame)
        for port, batch in zip(self._outputs, result.batches, strict=True):
            if (origin := self._origins.get(port.node)) in self.readers:
                batch.source_of = partial(_name_of, self.readers[origin].source.name, samples[origin])
        return result

    def _run(self, attempt: Attempt) -> Attempt:
        batches = attempt.batches
        for step in self.steps:
            attempt.frame.poll()
            batches.update(zip(step.outputs, step.run(attempt, [batches[port] for port in step.inputs]), strict=True))
        return attempt

    def _error(self, attempt: Attempt, row: int, failure: Failure) -> DataError:
        if not failure.blames_data:
            raise ValueError(failure.cause)
        origin = self._origins.get(failure.origin)
        path = self.readers[origin].source.path(attempt.samples[origin][row]) if origin in self.readers else ""
        return DataError(path, failure.cause)

    def _substitute(self, first: Attempt, result: Result, make_frame: FrameMaker) -> None:
        """Runs the slots that failed again with other samples, as small batches, until all are filled."""
        attempt, frame = first, first.frame
        slots = np.arange(frame.rows)
        filled: dict[int, list[Array]] = {}
        for number in range(_FAILURES_A_ROW * frame.rows + _SPARE_FAILURES):
            failed = sorted(attempt.frame.failures)
            errors = [self._error(attempt, row, attempt.frame.failures[row]) for row in failed]
            if not errors:
                break
            if self._settings.on_error == "raise" or not self.readers:
                for other in errors[1:]:
                    errors[0].add_note(f"In the same batch: {other}")
                raise errors[0]
            result.skipped += errors
            if len(result.skipped) >= _FAILURES_A_ROW * frame.rows + _SPARE_FAILURES:
                count = len(result.skipped)
                cause = f'on_error="skip" gave up, since nearly every sample is bad ({count} tries failed in one batch)'
                raise DataError(errors[0].source, f"{errors[0].cause}. {cause}")

            slots = slots[failed]
            epochs, positions, turns = frame.epochs[slots], frame.positions[slots], np.full(len(slots), number)
            samples = {
                node: reader.sharding.substitutes(self._settings.seed, epochs, positions, turns)
                for node, reader in self.readers.items()
            }
            attempt = self._run(Attempt(make_frame(len(slots), self._seed, epochs, positions), samples))
            for node, picked in samples.items():
                first.samples[node][slots] = picked
            for row in np.flatnonzero(attempt.frame.wanted).tolist():
                filled[slots[row]] = [attempt.batches[port].sample(row) for port in self._outputs]
        result.batches = [
            batch.replaced(list(filled), [samples[output] for samples in filled.values()])
            for output, batch in enumerate(result.batches)
        ]


def _name_of(name: Callable[[int], str], samples: Array, row: int) -> str:
    return name(samples[row])
