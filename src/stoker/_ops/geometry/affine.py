"""Matrices as planned values: rows by n by n + 1 for an affine transform of n dimensions."""

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, calculate, cast, equal, require, stack
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import values_of


def _fitted(values: Array, shape: tuple[int, int]) -> Array:
    return values if values.shape[1:] == shape else np.zeros((1, *shape))


def matrix_in(tensor: Tensor, shape: tuple[int, int], what: str) -> Computed:
    """The matrix of the given shape that each sample of the tensor must be, in float64."""
    fits = tensor.ndim == 2 and equal(tensor.shape[0], shape[0]) & equal(tensor.shape[1], shape[1])
    require(fits, f"{what} must be a {shape[0]} x {shape[1]} matrix, but its shape is {{}}", stack(*tensor.shape))
    values = cast(values_of(tensor), np.float64)
    return (
        values
        if all(isinstance(size, int) for size in tensor.shape) and fits
        else calculate(_fitted, values, shape=shape)
    )


def affine_matrices(linear: Array, offset: Array) -> Array:
    matrices = np.empty((max(len(linear), len(offset)), linear.shape[1], linear.shape[2] + 1))
    matrices[:, :, :-1], matrices[:, :, -1] = linear, offset
    return matrices


def product(left: Array, right: Array) -> Array:
    """Unlike `@`, which may call BLAS, it gives a row the same bits in any batch."""
    total: Array = (left[:, :, :, None] * right[:, None]).sum(axis=2)
    return total


def composed(first: Array, second: Array) -> Array:
    """The transforms that apply `first` and then `second`."""
    matrices = product(second[:, :, :-1], first)
    matrices[:, :, -1] += second[:, :, -1]
    return matrices


def homogeneous(matrices: Array) -> Array:
    """Adds the last row to 2 x 3 matrices."""
    if matrices.shape[1] == 3:
        return matrices
    square = np.empty((len(matrices), 3, 3))
    square[:, :2], square[:, 2] = matrices, (0, 0, 1)
    return square


# Entry (i, j) of an adjugate is the determinant that is left without row j and column i.
_NEXT, _AFTER = np.array([1, 2, 0]), np.array([2, 0, 1])
_MINORS = np.array(
    [
        3 * rows + columns[:, None]
        for rows, columns in [(_NEXT, _NEXT), (_AFTER, _AFTER), (_NEXT, _AFTER), (_AFTER, _NEXT)]
    ]
)


def inverted(matrices: Array) -> Array:
    """For 2 x 3 and 3 x 3 matrices. A singular one gives numbers that are not finite."""
    square = homogeneous(matrices)
    terms = square.reshape(-1, 9)[:, _MINORS]
    adjugate = terms[:, 0] * terms[:, 1] - terms[:, 2] * terms[:, 3]
    determinant = (square[:, 0] * adjugate[:, :, 0]).sum(axis=1)
    with np.errstate(all="ignore"):
        inverse: Array = adjugate[:, : matrices.shape[1]] / determinant[:, None, None]
    return inverse


def all_finite(matrices: Array) -> Array:
    return np.asarray(np.isfinite(matrices).all(axis=(1, 2)))
