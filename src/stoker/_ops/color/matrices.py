"""Affine maps of a pixel's channels: turns of hue, and conversions between colour spaces.

The constant matrices are homogeneous, with the offsets in their last column, so that they compose by multiplication.
"""

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Computed, Planned, calculate
from stoker._ir.primitives import ColorMatrix, Tensor, make

LUMA = (0.299, 0.587, 0.114)
_RGB_TO_YIQ = np.array([LUMA, (0.596, -0.274, -0.321), (0.211, -0.523, 0.311)])
_GREY, _CHROMA, _TURNED_CHROMA, _OFFSET = range(4)


def apply_matrix(images: Tensor, matrix: Computed, channels: int, dtype: DType, layout: str) -> Tensor:
    """Mixes the last axis. `matrix` is flattened: the weights and then the offset, for each of the new `channels`."""
    return make(ColorMatrix(images, matrix), dtype, (*images.shape[:-1], channels), layout)


def _make_twist_basis() -> Array:
    """Returns the flattened matrices that every twist is a weighted sum of."""
    basis = np.zeros((4, 3, 4))
    in_yiq = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]])
    basis[:_OFFSET, :, :3] = np.linalg.inv(_RGB_TO_YIQ) @ in_yiq @ _RGB_TO_YIQ
    basis[_OFFSET, :, 3] = 1
    return basis.reshape(4, 12)


_TWIST_BASIS = _make_twist_basis()


def _compute_twists(hue: Array, saturation: Array, brightness: Array, contrast: Array, center: float) -> Array:
    weights = np.empty((max(len(hue), len(saturation), len(brightness), len(contrast)), 4, 1))
    angle, gain = np.radians(hue), brightness * contrast
    chroma_gain = gain * saturation
    weights[:, _GREY, 0] = gain
    weights[:, _CHROMA, 0] = chroma_gain * np.cos(angle)
    weights[:, _TURNED_CHROMA, 0] = chroma_gain * np.sin(angle)
    weights[:, _OFFSET, 0] = (brightness - gain) * center
    # Not a matrix product, whose rounding may depend on the number of rows.
    return np.asarray((weights * _TWIST_BASIS).sum(axis=1))


def plan_twist(hue: Planned, saturation: Planned, brightness: Planned, contrast: Planned, center: float) -> Computed:
    """Returns a matrix for `apply_matrix` that adjusts RGB.

    It turns the chroma of YIQ by `hue` degrees and scales it, then scales the distance from the level `center` by
    `contrast`, and then multiplies by `brightness`.
    """
    return calculate(_compute_twists, hue, saturation, brightness, contrast, center=center)


def _to_homogeneous(*rows: tuple[float, ...]) -> Array:
    return np.array([*rows, (0,) * (len(rows[0]) - 1) + (1,)], np.float64)


def _make_rgb_to_ycbcr() -> Array:
    luma, (red, _, blue) = np.array(LUMA), np.eye(3)
    cb, cr = (blue - luma) / (2 - 2 * luma[2]), (red - luma) / (2 - 2 * luma[0])
    return _to_homogeneous((*luma * 219 / 255, 16), (*cb * 224 / 255, 128), (*cr * 224 / 255, 128))


RGB_TO_BGR = np.eye(4)[[2, 1, 0, 3]]
RGB_TO_GREY = _to_homogeneous((*LUMA, 0))
GREY_TO_RGB = _to_homogeneous((1, 0), (1, 0), (1, 0))
# ITU-R BT.601, with luma from 16 to 235 and chroma from 16 to 240.
RGB_TO_YCBCR = _make_rgb_to_ycbcr()

# OpenCV's YCrCb of bytes, whose weights have 14 binary places, so float32 is exact. The chroma comes from the rounded
# luma, so the way there takes two matrices.
RGB_TO_YRB = _to_homogeneous((4899 / 2**14, 9617 / 2**14, 1868 / 2**14, 0), (1, 0, 0, 0), (0, 0, 1, 0))
YRB_TO_YCRCB = _to_homogeneous(
    (1, 0, 0, 0), (-11682 / 2**14, 11682 / 2**14, 0, 128), (-9241 / 2**14, 0, 9241 / 2**14, 128)
)
YCRCB_TO_RGB = _to_homogeneous(
    *((1, cr / 2**14, cb / 2**14, -128 * (cr + cb) / 2**14) for cr, cb in ((22987, 0), (-11698, -5636), (0, 29049)))
)
