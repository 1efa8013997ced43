"""Operators that move samples around within a batch. In a branch, the batch is the samples that take it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import Port
from stoker._ir.tensors import TensorType
from stoker._ops.arguments import SampleInts
from stoker._ops.declaration import operator


def _make_generator(call: BatchCall) -> np.random.Philox:
    """Returns the batch's generator. Only its raw words are used, since NumPy may change its other methods."""
    context = call.context
    counter = np.array([0, 0, context.epochs[0], context.positions[0]], np.uint64)
    return np.random.Philox(counter=counter, key=np.array([call.seed, call.key], np.uint64))


def _draw_indices(words: np.random.Philox, count: int, allow_repetitions: bool, no_fixed_points: bool) -> Array:
    places = np.arange(count)
    avoids_itself = no_fixed_points and count > 1
    if allow_repetitions:
        steps = (words.random_raw(count) % np.uint64(count - avoids_itself)).astype(np.int64)
        return (places + 1 + steps) % count
    # At least a third of all permutations have no fixed point.
    while True:
        order = np.argsort(words.random_raw(count), kind="stable")
        if not avoids_itself or (order != places).all():
            return order


@operator("batch_permutation", random=True, hosted=True)
def batch_permutation(*, allow_repetitions: bool = False, no_fixed_points: bool = False) -> BatchOperation:
    """Gives each sample the int32 index of a random sample of the batch, for `permute_batch`.

    Args:
        allow_repetitions: Whether the indices are drawn independently, so that some repeat and others are missing.
        no_fixed_points: Whether no sample gets its own index, unless it is the only one.
    """

    def compute(call: BatchCall) -> Sequence[Batch]:
        if call.replaced:
            return call.replaced
        indices = np.zeros(call.context.rows, np.int32)
        indices[call.rows] = _draw_indices(_make_generator(call), len(call.rows), allow_repetitions, no_fixed_points)
        return [Batch.from_array(indices)]

    return BatchOperation(compute, lambda _: [TensorType(np.dtype(np.int32), (), "")], mixes_samples=True)


def _check_indices(call: BatchCall, indices: Any) -> Array:
    count = len(call.rows)
    if isinstance(indices, Port):
        batch = call.batches[indices]
        if batch.dtype.kind not in "iu":
            raise TypeError(call.node.describe(f"indices must hold integers, not {batch.dtype}"))
        if (batch.shapes[call.rows] != 1).any():
            raise ValueError(call.node.describe("indices must be a single number for each sample"))
        chosen = batch.take(call.rows).dense().ravel() if batch.array is None else batch.array.ravel()[call.rows]
    else:
        chosen = indices.values[0]
    if len(chosen) != count:
        raise ValueError(call.node.describe(f"indices has {len(chosen)} numbers, but the batch has {count} samples"))
    if len(wrong := chosen[(chosen < 0) | (chosen >= count)]):
        raise ValueError(call.node.describe(f"each of indices must be between 0 and {count - 1}, not {wrong[0]}"))
    return np.asarray(chosen)


@operator("permute_batch", hosted=True)
def permute_batch(input: Port, /, *, indices: SampleInts) -> BatchOperation:
    """Gives each sample the input of another: `result[i] = input[indices[i]]`.

    Args:
        indices: A list with a number for each sample of the batch, or a node with one number a sample. They may repeat.
    """

    def compute(call: BatchCall) -> Sequence[Batch]:
        batch = call.batches[input]
        if call.replaced is not None:  # a substitute is computed without the rest of its batch, so it gets itself
            return [batch]
        sources = call.sources
        sources[call.rows] = sources[call.rows][_check_indices(call, indices)]
        if batch.array is None:
            return [batch.take(sources)]
        # A copy, because a sample that fails later is replaced in the input's own memory.
        return [Batch.from_array(batch.array[sources], batch.layout, private=True)]

    return BatchOperation(
        compute, lambda types: [types[input]], mixes_samples=True, moves_samples=True, reads_samples=False
    )
