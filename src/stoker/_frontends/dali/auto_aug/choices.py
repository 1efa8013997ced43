"""Operators that draw each sample's choices and look up their parameters, all while a batch is planned."""

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.graph.calls import make_function
from stoker._ir.columns import Computed, Planned, calculate, entry, require
from stoker._ir.primitives import Random, Tensor, make
from stoker._ir.tensors import get_random_stream, scalar_of, tensor_of, values_of
from stoker._ops.arguments import Ints, Unchecked
from stoker._ops.declaration import operator


def _is_index(values: Array, count: int) -> Array:
    inside: Array = (values >= 0) & (values < count)
    return inside & (values == np.floor(values)) if values.dtype.kind == "f" else inside


def _read_index(tensor: Tensor, name: str, count: int) -> Planned:
    index = scalar_of(tensor, name)
    problem = f"{name} must be an integer from 0 to {count - 1}, not {{}}"
    require(calculate(_is_index, index, count=count), problem, index)
    return index


@make_function
@operator("auto_aug.select")
def is_below(index: Tensor, /, *, bound: int, count: int | None = None) -> Tensor:
    """Tells whether the index is below `bound`. With `count`, it also checks that it is from 0 to `count - 1`."""
    name = "selected_op_idx"
    return tensor_of((scalar_of(index, name) if count is None else _read_index(index, name, count)) < bound, bool)


def _look_up(bins: Array, signs: Array, table: Array) -> Array:
    positions = bins.astype(np.int64) * table.shape[1] + (signs != 0)
    entries: Array = table.reshape(table.shape[0] * table.shape[1], *table.shape[2:])
    return np.asarray(entries.take(positions, axis=0, mode="clip"))


@make_function
@operator("auto_aug.augmentation")
def look_up_parameter(magnitude_bin: Tensor, sign: Tensor | None = None, /, *, table: Unchecked) -> Tensor:
    """Gives `table[magnitude_bin, sign]`. Without a sign, the table's second axis has one entry."""
    bins = _read_index(magnitude_bin, "magnitude_bin", len(table))
    signs = 0 if sign is None else _read_index(sign, "random_sign", 2)
    return tensor_of(calculate(_look_up, bins, signs, table=table), table.dtype, table.shape[2:])


def _draw_uniform(count: int) -> Computed:
    """Draws all of a scheme's numbers at once, since separate draws with the user's seed would be equal."""
    return values_of(make(Random(get_random_stream(), False), np.float64, (count,)))


def _split_scalars(values: Computed, count: int) -> list[Tensor]:
    return [tensor_of(entry(values, index), np.int32) for index in range(count)]


def _scale_to_integers(numbers: Array, counts: tuple[int, ...]) -> Array:
    return (numbers * counts).astype(np.int32)


@make_function
@operator("auto_aug.draw", random=True, outputs=lambda arguments: len(arguments["counts"]))
def draw_integers(*, counts: Ints) -> list[Tensor]:
    """Draws an integer below each count."""
    return _split_scalars(calculate(_scale_to_integers, _draw_uniform(len(counts)), counts=counts), len(counts))


def _choose_steps(numbers: Array, choices: Array, chances: Array, bins: Array) -> Array:
    chosen, length = (numbers[:, 0] * len(choices)).astype(np.int64), choices.shape[1]
    steps = np.empty((len(numbers), length, 3), np.int32)
    steps[:, :, 0] = choices[chosen] * (numbers[:, 1 : 1 + length] < chances[chosen])
    steps[:, :, 1] = bins[chosen]
    steps[:, :, 2] = numbers[:, 1 + length :] < 0.5
    return steps.reshape(len(numbers), 3 * length)


@make_function
@operator("auto_aug.draw_steps", random=True, outputs=lambda arguments: 3 * arguments["choices"].shape[1])
def draw_steps(*, choices: Unchecked, chances: Unchecked, bins: Unchecked) -> list[Tensor]:
    """Draws a row of the tables. For each column it gives the choice, or 0 if that is skipped, the bin and a sign."""
    length = choices.shape[1]
    steps = calculate(_choose_steps, _draw_uniform(1 + 2 * length), choices=choices, chances=chances, bins=bins)
    return _split_scalars(steps, 3 * length)
