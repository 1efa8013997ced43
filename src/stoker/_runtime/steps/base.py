"""The base class of steps, which map batches to batches, and the state of one pass over them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._ir.nodes import Node, Port
from stoker._ir.tensors import TensorType
from stoker._runtime.provenance import Provenance
from stoker._runtime.workers.pool import BatchTask, SourceBatch, WorkerPool

# None is an output that no sample reached, so not even its type is known.
Batches = Sequence[Batch | None]


@dataclass(slots=True)
class Attempt:
    """One pass over the steps: for a whole batch, or for the rows that failed in an earlier pass.

    Attributes:
        samples: For each source, the sample in each row: a reader's number for it, or its row in what was received.
            It also has an entry for each node that has moved samples to other rows.
        received: What the external sources gave for this batch.
        replaces: For a retry, the first attempt and the rows of it that this one replaces.
    """

    task: BatchTask
    context: BatchContext
    samples: dict[Node, Array]
    received: Mapping[Node, SourceBatch]
    provenance: Provenance
    batches: dict[Port, Batch | None] = field(default_factory=dict)
    replaces: "tuple[Attempt, Array] | None" = None

    def source_of(self, node: Node, row: int) -> str:
        """For errors: where the sample that a node gets in a row came from."""
        if reader := self.provenance.reader_of(node, self.samples):
            return reader[0].path(reader[1][row])
        if (origin := self.provenance.origins.get(node, node)) in self.received:
            name = f" {origin.name!r}" if origin.name else ""
            number = self.received[origin].first + self.provenance.numbers_of(node, self.samples)[row]
            return f"sample {number} of external_source{name}"
        return ""

    def get_labelled_batch(self, port: Port) -> Batch | None:
        """A port's batch, with the names of its samples' sources attached."""
        batch = self.batches[port]
        if batch is not None and (reader := self.provenance.reader_of(port.node, self.samples)):
            batch.source_of = lambda row: reader[0].name(reader[1][row])
        return batch


def find_active_rows(node: Node, attempt: Attempt) -> list[int]:
    """The rows that have not failed and take the node's branch."""
    rows = np.flatnonzero(attempt.context.active).tolist()
    for branch in reversed(list(node.branch.list_ancestors())) if node.branch else ():
        predicate = attempt.batches[branch.predicate]
        if predicate is None:
            return []
        if wrong := [row for row in rows if predicate.sample(row).size != 1]:
            size = predicate.sample(wrong[0]).size
            raise ValueError(node.describe(f"a condition must be a single number a sample, not {size}"))
        rows = [row for row in rows if bool(predicate.sample(row).item()) == branch.taken]
    return rows


def describe_transfers(node: Node, *, on_gpu: bool) -> Iterator[str]:
    """For `explain`: the copies that a hosted operator's inputs need."""
    for number, port in enumerate(node.inputs):
        if (port.node.device != "cpu") != on_gpu:
            yield f"  input {number} is {'uploaded' if on_gpu else 'downloaded'}"


class Step:
    """Part of making a batch. Several threads may run it at once, each for a batch of its own.

    Attributes:
        mixes_samples: Whether a row's result may depend on other rows, so that bad ones must be replaced before.
        batches_at_once: How many batches must be in flight to keep it busy.
    """

    inputs: Sequence[Port] = ()
    outputs: Sequence[Port] = ()
    mixes_samples = False
    batches_at_once = 1

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        raise NotImplementedError

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType] | None:
        """Prepares for inputs of these types, and returns the output types if they are known."""
        return None

    def start_workers(self, pool: WorkerPool) -> None:
        """Starts the worker processes that the step needs, if any."""

    def explain(self) -> Iterator[str]:
        raise NotImplementedError
