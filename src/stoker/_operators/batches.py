"""Operators that move samples around within a batch. In a branch, the batch is the samples that take it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._graph.hosted import BatchContext, BatchOperation
from stoker._graph.nodes import Port
from stoker._graph.tensors import TensorType
from stoker._operators.arguments import SampleInts
from stoker._operators.declaration import operator


def _random_words(context: BatchContext) -> np.random.Philox:
    """Only its raw words are used, since NumPy may change how its other methods draw."""
    frame = context.frame
    counter = np.array([0, 0, frame.epochs[0], frame.positions[0]], np.uint64)
    return np.random.Philox(counter=counter, key=np.array([context.seed, context.key], np.uint64))


def _drawn(words: np.random.Philox, count: int, allow_repetitions: bool, no_fixed_points: bool) -> Array:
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

    def compute(context: BatchContext) -> Sequence[Batch]:
        if context.replaced:
            return context.replaced
        indices = np.zeros(context.frame.rows, np.int32)
        indices[context.rows] = _drawn(_random_words(context), len(context.rows), allow_repetitions, no_fixed_points)
        return [Batch.from_array(indices)]

    return BatchOperation(compute, lambda _: [TensorType(np.dtype(np.int32), (), "")], mixes_samples=True)


def _checked_indices(context: BatchContext, indices: Any) -> Array:
    count = len(context.rows)
    if isinstance(indices, Port):
        batch = context.batches[indices]
        if batch.dtype.kind not in "iu":
            raise TypeError(context.node.describe(f"indices must hold integers, not {batch.dtype}"))
        if (batch.shapes[context.rows] != 1).any():
            raise ValueError(context.node.describe("indices must be a single number for each sample"))
        chosen = batch.taken(context.rows).dense().ravel() if batch.array is None else batch.array.ravel()[context.rows]
    else:
        chosen = indices.values[0]
    if len(chosen) != count:
        raise ValueError(context.node.describe(f"indices has {len(chosen)} numbers, but the batch has {count} samples"))
    if len(wrong := chosen[(chosen < 0) | (chosen >= count)]):
        raise ValueError(context.node.describe(f"each of indices must be between 0 and {count - 1}, not {wrong[0]}"))
    return np.asarray(chosen)


@operator("permute_batch", hosted=True)
def permute_batch(input: Port, /, *, indices: SampleInts) -> BatchOperation:
    """Gives each sample the input of another: `result[i] = input[indices[i]]`.

    Args:
        indices: A list with a number for each sample of the batch, or a node with one number a sample. They may repeat.
    """

    def compute(context: BatchContext) -> Sequence[Batch]:
        batch = context.batches[input]
        if context.replaced is not None:  # a substitute has no batch around it, so it is its own partner
            return [batch]
        sources = context.sources
        sources[context.rows] = sources[context.rows][_checked_indices(context, indices)]
        if batch.array is None:
            return [batch.taken(sources)]
        # A copy, because a sample that fails later is replaced in the input's own memory.
        return [Batch.from_array(batch.array[sources], batch.layout, private=True)]

    return BatchOperation(
        compute, lambda types: [types[input]], mixes_samples=True, moves_samples=True, reads_samples=False
    )
