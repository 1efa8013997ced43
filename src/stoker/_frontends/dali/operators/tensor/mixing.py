"""Support for operators that lower to primitives, but whose result for one sample depends on the batch's other samples.

In a branch, the batch is the samples that take it. If a sample fails after such an operator, its substitute is computed
without the rest of the batch. It takes the place of all the other samples, of which only the largest extents are known.
"""

import copy
from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._ir.columns import Computed, Planned, attribute, calculate, entry
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import SETTLE, Port
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType, materialize
from stoker._ops.declaration import operator


@operator(SETTLE, hosted=True, outputs=2)
def settle(input: Port, /) -> BatchOperation:
    """Gives the input after its bad samples are replaced, and the batch's size and largest extents for substitutes."""

    def compute(call: BatchCall) -> Sequence[Batch]:
        batch, members = call.batches[input], np.array([call.rows])
        largest = batch.shapes[call.rows].max(axis=0, keepdims=True).repeat(batch.rows, axis=0)
        if call.replaced:
            before = call.replaced[1].dense()
            members = np.arange(batch.rows)[:, None].repeat(before[0, 0], axis=1)
            largest = np.maximum(batch.shapes, before[:, 1:])
        settled = copy.copy(batch)
        settled.private, settled.largest, settled.members = False, largest, members
        return [settled, Batch.from_array(np.column_stack([np.full(batch.rows, members.shape[1]), largest]))]

    def infer_types(kind: TensorType) -> Sequence[TensorType]:
        return [kind, TensorType(np.dtype(np.int64), (len(kind.shape) + 1,), "")]

    return BatchOperation(compute, lambda known: infer_types(known[input]), mixes_samples=True, reads_samples=False)


def plan_largest_extent(input: Tensor, axis: int) -> Planned:
    # With up to two axes, a fixed extent may hold only for the samples that this program was compiled for.
    if isinstance(input.shape[axis], int) and input.ndim > 2:
        return input.shape[axis]
    return entry(attribute(materialize(input), "largest"), axis)


def _gather_addresses_and_shapes(batch: Batch) -> Array:
    return np.asarray(np.column_stack([batch.addresses, batch.shapes])[batch.members])


def _gather_shapes(batch: Batch) -> Array:
    return np.asarray(batch.shapes[batch.members])


def plan_member_shapes(input: Tensor) -> Computed:
    return calculate(_gather_shapes, materialize(input))


def plan_batch_members(input: Tensor) -> Computed:
    """For each row, the address and then the shape of every sample in its batch."""
    return calculate(_gather_addresses_and_shapes, materialize(input))
