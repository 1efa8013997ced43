"""Runs the steps on one batch, and replaces its bad samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from stoker._backends.triton.choice import DeviceChoice
from stoker._core.batch import Array, Batch
from stoker._core.errors import DataError, DataWarning
from stoker._core.profile import Totals
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.readers.sampling import BatchIndices, draw_substitutes
from stoker._ir.nodes import Node, Port
from stoker._runtime.provenance import Provenance
from stoker._runtime.schedule import BatchSpec
from stoker._runtime.steps.base import Attempt, Step
from stoker._runtime.steps.reader import ReaderStep, align_readers
from stoker._runtime.workers.pool import BatchTask, SourceBatch

# Skipping gives up on a batch after this many failures for each row, and some more so that small batches are not
# given up by bad luck. That is when about 95% of the samples are bad.
_FAILURES_PER_ROW = 20
_EXTRA_FAILURES = 100
_GAVE_UP = 'on_error="skip" gave up'


def check_failure_limit(skipped: Sequence[DataError], rows: int) -> None:
    """Raises if nearly every sample is bad. `skipped` has all of one batch's failures so far."""
    if (count := len(skipped)) >= _FAILURES_PER_ROW * rows + _EXTRA_FAILURES:
        verdict = f"{_GAVE_UP}, since nearly every sample is bad ({count} tries failed in one batch)"
        raise DataError(skipped[-1].source, f"{skipped[-1].cause}. {verdict}")


def is_giving_up(error: BaseException) -> bool:
    """Whether skipping has found no substitute."""
    return isinstance(error, DataError) and _GAVE_UP in error.cause


@dataclass(frozen=True)
class Settings:
    """`is_strict` makes a sample bad if it shows a sign of damage that would otherwise be a warning."""

    batch_size: int
    seed: int
    threads: int
    py_num_workers: int
    optimize: bool
    on_error: Literal["raise", "skip"]
    gpu: DeviceChoice = field(default_factory=DeviceChoice, compare=False)
    is_strict: bool = False


@dataclass(slots=True)
class Result:
    """A finished batch. `cut_short` is true if a per-sample source ran out before the batch was full.

    `prepared` is for whatever a `Prefetcher`'s `prepare` makes of it.
    """

    batches: list[Batch]
    skipped: list[DataError] = field(default_factory=list)
    cut_short: bool = False
    times: Totals = field(default_factory=dict)
    prepared: Any = None
    suspects: list[DataWarning] = field(default_factory=list)


class Evaluation:
    """Runs steps on one batch, in the order in which `advance` gets them.

    Attributes:
        first: The pass over the whole batch, with the results so far.
    """

    def __init__(
        self,
        task: BatchTask,
        settings: Settings,
        provenance: Provenance,
        readers: Mapping[Node, ReaderStep],
        received: Mapping[Node, SourceBatch],
    ) -> None:
        """The batch takes its epochs and positions from the first reader."""
        self._settings, self._provenance, self._readers, self._received = settings, provenance, readers, received
        self._seed = np.array([settings.seed], np.uint64)
        self._steps: list[Step] = []
        self._skipped: list[DataError] = []
        self._tries: Array | None = None  # substitutes so far, for each row
        self.first = self._begin(task)

    def _begin(self, task: BatchTask) -> Attempt:
        spec = task.spec
        self._cut_short = differs = False
        for received in self._received.values():
            self._cut_short |= received.cut_short
            differs |= received.batches[0].rows != spec.rows
        if differs:
            spec = spec._replace(rows=self._count_rows(spec.rows))
        picks = self._pick(spec) if self._readers else {}
        self._picked: dict[Node, Array] = {}
        samples: dict[Node, Array] = {}  # which substitutes overwrite
        for node in *picks, *self._received:
            self._picked[node] = picked = picks[node].samples if node in picks else np.arange(spec.rows)
            samples[node] = picked.copy()
        if picks:
            epochs, positions, _ = next(iter(picks.values()))
        else:
            epochs, positions = np.zeros(spec.rows, np.int64), np.arange(spec.offset, spec.offset + spec.rows)
        context = task.make_context(self._seed, epochs, positions, self._settings.is_strict)
        if spec.parts:
            context.seed, context.operator_seeds = _list_seeds(spec)
        return Attempt(task, context, samples, self._received, self._provenance)

    def _pick(self, spec: BatchSpec) -> dict[Node, BatchIndices]:
        if spec.samples is None:
            return {node: reader.pick(spec) for node, reader in self._readers.items()}
        chosen = BatchIndices(np.full(spec.rows, spec.epoch), spec.offset + np.arange(spec.rows), spec.samples)
        return dict.fromkeys(self._readers, chosen)

    def notice_new_source(self) -> None:
        """For debug mode, which finds sources one by one. Reruns the earlier steps if their rows have changed."""
        align_readers(self._readers.values())
        old, picked_before, new = self.first, self._picked, self._begin(self.first.task)
        pairs = [(old.context.epochs, new.context.epochs), (old.context.positions, new.context.positions)]
        pairs += [(samples, self._picked[node]) for node, samples in picked_before.items() if node in self._picked]
        if not all(np.array_equal(*pair) for pair in pairs):
            self.first, self._tries, self._steps, steps = new, None, [], self._steps
            for step in steps:
                self.advance(step)
            return
        if self._tries is not None:
            slots = np.flatnonzero(self._tries)
            for node, picked in self._draw_substitutes(slots, self._tries[slots] - 1).items():
                new.samples[node][slots] = picked
        old.samples = new.samples | old.samples

    def _count_rows(self, asked: int) -> int:
        sizes = {node: received.batches[0].rows for node, received in self._received.items()}
        if self._cut_short:
            return min(sizes.values())
        expected = asked if self._readers else next(iter(sizes.values()))
        for node, size in sizes.items():
            if size != expected:
                raise ValueError(node.describe(f"it gave {size} samples, but the batch's other sources {expected}"))
        return expected

    def advance(self, step: Step) -> None:
        if step.mixes_samples:
            self.replace_bad_samples()
        _run_step(step, self.first)
        self._steps.append(step)

    def finish(self, outputs: Sequence[Port]) -> Result:
        self.replace_bad_samples()
        batches = [batch for port in outputs if (batch := self.first.get_labelled_batch(port)) is not None]
        assert len(batches) == len(outputs), "an output is in no branch, so every sample reaches it"
        result = Result(batches, self._skipped, self._cut_short)
        if suspicions := self.first.context.suspicions:
            for row, found in sorted(suspicions, key=lambda item: item[0]):
                result.suspects.append(DataWarning(self.first.source_of(found.origin, row), found.cause))
        return result

    def _collect_errors(self, attempt: Attempt) -> list[DataError]:
        failures = sorted(attempt.context.failures.items(), key=lambda item: item[0])
        if mistakes := [failure.cause for _, failure in failures if not failure.blames_data]:
            raise ValueError(mistakes[0])
        errors = [DataError(attempt.source_of(f.origin, row), f.cause) for row, f in failures]
        if errors and self._settings.on_error == "raise":
            for other in errors[1:]:
                errors[0].add_note(f"In the same batch: {other}")
            raise errors[0]
        self._skipped += errors
        if errors:
            check_failure_limit(self._skipped, self.first.context.rows)
        return errors

    def _draw_substitutes(self, slots: Array, tries: Array) -> dict[Node, Array]:
        context = self.first.context
        if self._received:
            # Nothing more can be drawn from an external source, so all sources repeat another row of this batch.
            return {node: samples[(slots + 1 + tries) % context.rows] for node, samples in self._picked.items()}
        if (pool := self.first.task.spec.substitute_pool) is not None:
            slot = self._settings.seed, context.epochs[slots], context.positions[slots], tries
            return dict.fromkeys(self._readers, pool[draw_substitutes(len(pool), *slot)])
        seeds = np.broadcast_to(context.seed, context.rows)[slots]
        substitutes = {node: np.empty(len(slots), np.int64) for node in self._readers}
        for seed in np.unique(seeds).tolist():
            rows, attempts = slots[seeds == seed], tries[seeds == seed]
            for node, reader in self._readers.items():
                substitutes[node][seeds == seed] = reader.draw_substitutes(
                    self._picked[node][rows], seed, context.epochs[rows], context.positions[rows], attempts
                )
        return substitutes

    def replace_bad_samples(self) -> None:
        """Raises for failed rows or, when skipping, runs substitute samples through the steps so far."""
        first = attempt = self.first
        context = first.context
        if not context.failures:
            return
        if self._tries is None:
            self._tries = np.zeros(context.rows, np.int64)
        slots = np.arange(context.rows)
        filled: dict[Port, dict[int, Array]] = {port: {} for port in first.batches}
        layouts: dict[Port, str] = {}
        while self._collect_errors(attempt):
            slots = slots[sorted(attempt.context.failures)]
            if self._received and self._tries[slots].max() >= context.rows:
                why = "every sample of this batch is bad, and an external source has no others to put in their place"
                raise DataError(self._skipped[-1].source, f"{self._skipped[-1].cause}. {_GAVE_UP}, since {why}")
            samples = self._draw_substitutes(slots, self._tries[slots])
            self._tries[slots] += 1
            small = first.task.make_context(
                self._seed, context.epochs[slots], context.positions[slots], context.is_strict
            )
            small.seed, small.operator_seeds = context.take_seeds(slots)
            attempt = Attempt(first.task, small, samples, first.received, first.provenance, {}, (first, slots))
            for step in self._steps:
                _run_step(step, attempt)
            for node, picked in samples.items():
                first.samples[node][slots] = picked
            context.suspicions = [(row, found) for row, found in context.suspicions if row not in slots]
            rows = np.flatnonzero(small.active).tolist()
            for port, replacements in filled.items():
                if (batch := attempt.batches[port]) is not None:
                    replacements.update((int(slots[row]), batch.sample(row)) for row in rows)
                    layouts[port] = batch.layout

        for port, replacements in filled.items():
            if replacements:
                arrays = list(replacements.values())
                whole = first.batches[port] or Batch.from_samples(arrays[:1] * context.rows, layouts[port])
                if any((array.dtype, array.ndim) != (whole.dtype, whole.ndim) for array in arrays):
                    raise TypeError(port.node.describe("it must give one type and number of axes throughout a batch"))
                first.batches[port] = whole.replace_rows(list(replacements), arrays)
        context.failures.clear()
        context.active.fill(True)


def _list_seeds(spec: BatchSpec) -> tuple[Array, dict[int, Array]]:
    """Each row's seeds in a resized run: the pipeline's, and those of the operators that have their own."""
    table = np.array([[shard.seed, *shard.operator_seeds.values()] for shard, _ in spec.parts], np.uint64)
    seed, *others = table.T.repeat([part.rows for _, part in spec.parts], axis=1)
    return seed, dict(zip(spec.parts[0][0].operator_seeds, others, strict=True))


def _run_step(step: Step, attempt: Attempt) -> None:
    attempt.context.poll()
    batches = attempt.batches
    try:
        batches.update(zip(step.outputs, step.run(attempt, [batches[port] for port in step.inputs]), strict=True))
    except MemoryError as error:
        if (place := attempt.context.short_of_memory) is not None and place[0] is not None:
            raise_if_machine_trouble(error, attempt.source_of(*place))
        raise
