"""The step that runs a built-in operator in Python, on the whole batch."""

from collections.abc import Iterator, Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import Node, RandomKey
from stoker._ir.tensors import TensorType
from stoker._runtime.steps.base import Attempt, Batches, Step, describe_transfers, find_active_rows


class BatchStep(Step):
    def __init__(self, node: Node, operation: BatchOperation, key: RandomKey) -> None:
        self.inputs, self.outputs, self.mixes_samples = node.ports_read(), node.ports(), operation.mixes_samples
        self._node, self._operation, self._key = node, operation, key

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        sources, node, provenance = np.arange(attempt.context.rows), self._node, attempt.provenance
        outputs = self._compute(attempt, sources)
        if self._operation.moves_samples and provenance.origins[node] in attempt.samples:
            attempt.samples[node] = provenance.numbers_of(node, attempt.samples)[sources]
        return outputs

    def _compute(self, attempt: Attempt, sources: Array) -> Batches:
        batches = {port: batch for port in self.inputs if (batch := attempt.get_labelled_batch(port)) is not None}
        if len(batches) < len(set(self.inputs)) or not (rows := find_active_rows(self._node, attempt)):
            return [None] * len(self.outputs)
        replaced = None
        if attempt.replaces and self.mixes_samples:
            first, slots = attempt.replaces
            replaced = [batch.take(slots) for port in self.outputs if (batch := first.batches[port]) is not None]
        seed = int(attempt.context.get_seeds(self._key)[0])
        call = BatchCall(self._node, attempt.context, rows, batches, seed, self._key.number, sources, replaced)
        return self._operation.compute(call)

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType] | None:
        try:
            return self._operation.types(dict(zip(self.inputs, types, strict=True)))
        except (TypeError, ValueError) as error:
            raise type(error)(self._node.describe(error)) from None

    def explain(self) -> Iterator[str]:
        yield f"run {self._node.operator.name} on the whole batch"

    def explain_transfers(self) -> Iterator[str]:
        if self._operation.reads_samples:
            yield from describe_transfers(self._node, on_gpu=False)
            if self._node.device != "cpu":
                yield "  its result is uploaded where the GPU needs it"
