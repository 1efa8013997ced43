"""The principal component of an image's channels."""

import math

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import calculate, expect_int
from stoker._ir.primitives import Concatenate, Reduction, Tensor, make
from stoker._ir.tensors import crop_view, values_of
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.color.matrices import apply_matrix
from stoker._ops.tensor.reductions import measure_mean, reduce_to

_TOLERANCE = 1e-10
_MAX_SWEEPS = 30


def _find_main_axis(covariance: Array) -> Array:
    """The eigenvector of the greatest eigenvalue, by Jacobi's method.

    Its sign decides which end is dark. This method gives OpenCV's sign, and LAPACK's does not.
    """
    size = len(covariance)
    matrix, axes, is_above = covariance.copy(), np.eye(size), np.triu(np.ones((size, size)), 1)
    negligible = _TOLERANCE * abs(np.trace(matrix))
    for _ in range(_MAX_SWEEPS * size * size):
        i, j = divmod(int(np.argmax(np.abs(matrix) * is_above)), size)
        if i == j or not abs(matrix[i, j]) > negligible:
            break
        gap = matrix[j, j] - matrix[i, i]
        angle = math.atan2(2 * matrix[i, j] * math.copysign(1, gap), abs(gap)) / 2
        turn, pair = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]), [i, j]
        matrix[pair], axes[pair] = turn @ matrix[pair], turn @ axes[pair]
        matrix[:, pair] = matrix[:, pair] @ turn.T
    return np.asarray(axes[np.argmax(matrix.diagonal())])


def _plan_projections(covariances: Array) -> Array:
    """Rows for `apply_matrix`. Those of failed samples are arbitrary."""
    return np.array([[*_find_main_axis(np.nan_to_num(covariance[0])), 0] for covariance in covariances])


def project_on_main_axis(image: Tensor) -> Tensor:
    """Mixes the channels of HWC into the one float32 channel that varies most. Its mean is 0."""
    channels = expect_int(image.shape[2])
    mean = evaluate_term(saturate_cast(measure_mean(image, (0, 1)), np.float32))
    centered = evaluate_term(term("subtract", saturate_cast(image, np.float32), mean), image.layout)
    products = (evaluate_term(term("multiply", centered, crop_view(centered, {2: (c, 1)}))) for c in range(channels))
    rows = tuple(reduce_to(product, Reduction.SUM, (1, 1, channels)) for product in products)
    covariance = make(Concatenate(rows, 1), np.float64, (1, channels, channels))
    return apply_matrix(centered, calculate(_plan_projections, values_of(covariance)), 1, centered.dtype, image.layout)
