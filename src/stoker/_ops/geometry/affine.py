"""Affine transforms of points in n dimensions: an n by n + 1 matrix for each row.

The functions for scalings, rotations and shears give the n by n linear part, for `make_affine` or `center_at`.
"""

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, calculate, cast, equal, require, stack
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import values_of


def _zeros_unless_shape(values: Array, shape: tuple[int, int]) -> Array:
    return values if values.shape[1:] == shape else np.zeros((1, *shape))


def read_matrix(tensor: Tensor, shape: tuple[int, int], what: str) -> Computed:
    """The tensor's values in float64. A sample that is not a matrix of this shape fails."""
    fits = tensor.ndim == 2 and equal(tensor.shape[0], shape[0]) & equal(tensor.shape[1], shape[1])
    require(fits, f"{what} must be a {shape[0]} x {shape[1]} matrix, but its shape is {{}}", stack(*tensor.shape))
    values = cast(values_of(tensor), np.float64)
    return (
        values
        if all(isinstance(size, int) for size in tensor.shape) and fits
        else calculate(_zeros_unless_shape, values, shape=shape)
    )


def make_affine(linear: Array, offset: Array) -> Array:
    """Appends the offsets to the linear parts, as a last column."""
    matrices = np.empty((max(len(linear), len(offset)), linear.shape[1], linear.shape[2] + 1))
    matrices[:, :, :-1], matrices[:, :, -1] = linear, offset
    return matrices


def multiply(left: Array, right: Array) -> Array:
    """The matrix product. Unlike `@`, which may call BLAS, it gives a row the same bits in any batch."""
    total: Array = (left[:, :, :, None] * right[:, None]).sum(axis=2)
    return total


def compose(first: Array, second: Array) -> Array:
    """The transforms that apply `first` and then `second`."""
    matrices = multiply(second[:, :, :-1], first)
    matrices[:, :, -1] += second[:, :, -1]
    return matrices


def center_at(linear: Array, center: Array) -> Array:
    """The transforms with these linear parts that leave `center` in place."""
    return make_affine(linear, center - multiply(linear, center[:, :, None])[:, :, 0])


def make_diagonal(factors: Array) -> Array:
    return np.where(np.eye(factors.shape[1], dtype=bool), factors[:, None], 0)


def make_rotation_2d(degrees: Array) -> Array:
    """A positive angle turns the x axis towards the y axis."""
    radians = np.radians(degrees)
    linear = np.empty((len(degrees), 2, 2))
    linear[:, 0, 0] = linear[:, 1, 1] = np.cos(radians)
    linear[:, 1, 0] = np.sin(radians)
    linear[:, 0, 1] = -linear[:, 1, 0]
    return linear


def make_rotation_3d(degrees: Array, axis: Array) -> Array:
    """Rotations around `axis`, by Rodrigues's formula."""
    unit = axis / np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), np.finfo(float).tiny)
    cross = np.cross(np.eye(3), unit[:, None])
    radians = np.radians(degrees)[:, None, None]
    linear: Array = np.eye(3) + np.sin(radians) * cross + (1 - np.cos(radians)) * multiply(cross, cross)
    return linear


def make_shear(factors: Array, ndim: int) -> Array:
    """`factors` are the entries off the diagonal, row by row."""
    linear = np.ones((len(factors), ndim, ndim))
    linear[:, ~np.eye(ndim, dtype=bool)] = factors
    return linear


def make_box_to_box(from_start: Array, from_end: Array, to_start: Array, to_end: Array, absolute: bool) -> Array:
    """Maps one box onto another. With `absolute`, the corners are sorted first, so that nothing is mirrored."""
    if absolute:
        from_start, from_end = np.minimum(from_start, from_end), np.maximum(from_start, from_end)
        to_start, to_end = np.minimum(to_start, to_end), np.maximum(to_start, to_end)
    with np.errstate(all="ignore"):
        factors = (to_end - to_start) / (from_end - from_start)
        return make_affine(make_diagonal(factors), to_start - factors * from_start)
