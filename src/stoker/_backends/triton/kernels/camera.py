"""Demosaicing, and the conversion to and from L*a*b*."""

import functools
from collections.abc import Sequence

import numpy as np

from stoker._backends.triton.kernels.code import F32, I32, U8, Number, Value, clamp, pick, where
from stoker._backends.triton.kernels.emitters import Access, Cost, emits
from stoker._backends.triton.kernels.kernel import Index, Kernel
from stoker._backends.triton.kernels.movement import apply_border
from stoker._core.batch import Array
from stoker._ir.primitives import Border, Demosaic, Green, Lab, Tensor

# As in native/kernels/lab.isa.cpp.
_LINEAR_WHITE, _WEIGHT_BITS, _ROOT_BITS, _OUTPUT_STEPS = 255 * 8, 12, 15, 4096
_WHITE = np.array([0.950456, 1, 1.088754])
_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_FROM_XYZ = np.array(
    [[3.240479, -1.53715, -0.498535], [-0.969256, 1.875991, 0.041556], [0.055648, -0.204043, 1.057311]]
)
_ONE_BITS = 14
_KNEE, _FOOT = 6 / 29, 4 / 29


def _mean(*values: Value) -> Number:
    return (sum(values) + len(values) // 2) >> len(values) // 2


@emits(Demosaic, Cost.HIGH, Access.MANY)
def _emit_demosaic(kernel: Kernel, tensor: Tensor, demosaic: Demosaic, index: Index) -> Value:
    sizes = kernel.shape(demosaic.source)[-2:]
    center = [kernel.constant(position, I32) for position in index[-3:-1]]
    if demosaic.repeats_edges:
        center = [where(size > 2, clamp(at, 1, size - 2), at) for at, size in zip(center, sizes, strict=True)]

    def near(*steps: int) -> Value:
        moved = [
            apply_border(kernel, center[axis] + steps[axis], sizes[axis], Border.REFLECT_101)[0] for axis in (0, 1)
        ]
        return kernel.element(demosaic.source, (*index[:-3], *moved)).to(I32)

    own, left, right, up, down = near(0, 0), near(0, -1), near(0, 1), near(-1, 0), near(1, 0)
    across, upright, green = _mean(left, right), _mean(up, down), _mean(left, right, up, down)
    corners = _mean(near(-1, -1), near(-1, 1), near(1, -1), near(1, 1))
    if demosaic.green == Green.ALONG_GREEN:
        green = where(abs(left - right) > abs(up - down), upright, across)
    elif demosaic.green == Green.ALONG_OWN_COLOR:
        bend_across = abs(own - _mean(near(0, -2), near(0, 2)))
        bend_upright = abs(own - _mean(near(-2, 0), near(2, 0)))
        green = where(bend_across < bend_upright, across, where(bend_upright < bend_across, upright, green))
    off_row, off_column = ((center[axis] ^ kernel.scalar(I32, demosaic.blue[axis])) & 1 for axis in (0, 1))
    has_red, is_green = off_row.equals(1), off_row.differs(off_column)
    of_row, other = where(is_green, across, own), where(is_green, upright, corners)
    rgb = [where(has_red, of_row, other), where(is_green, own, green), where(has_red, other, of_row)]
    return pick(rgb, index[-1]).to(tensor.dtype)


@functools.cache
def _make_curves(like_opencv: bool = False) -> tuple[Array, Array, Array]:
    """From a level to its linear value, from that to its cube root, and from a linear value to its level."""
    x = np.arange(256) / 255
    linear = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4) * _LINEAR_WHITE
    x = np.arange(_LINEAR_WHITE + 2) / _LINEAR_WHITE
    root = np.where(x < _KNEE**3, x / (3 * _KNEE**2) + _FOOT, np.cbrt(x)) * 2**_ROOT_BITS
    if like_opencv:
        root[[49, 628]] += -0.5, 0.5
    x = np.arange(_OUTPUT_STEPS) / _OUTPUT_STEPS
    encoded = 255 * np.where(x <= 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055)
    first, second, third = (np.floor(curve + 0.5).astype(np.int32)[None] for curve in (linear, root, encoded))
    return first, second, third


def _to_lab(kernel: Kernel, rgb: Sequence[Value], like_opencv: bool) -> list[Value]:
    linear, root = (kernel.vector(None, curve, I32) for curve in _make_curves(like_opencv)[:2])
    weights = np.floor(_TO_XYZ / _WHITE[:, None] * 2**_WEIGHT_BITS + 0.5).astype(int).tolist()
    sums = [
        sum(kernel.entry(linear, level) * weight for level, weight in zip(rgb, row, strict=True)) for row in weights
    ]
    x, y, z = (kernel.entry(root, (total + 2 ** (_WEIGHT_BITS - 1)) >> _WEIGHT_BITS) for total in sums)
    lightness = y * ((116 * 255 + 50) // 100) - ((16 * 255 << _ROOT_BITS) + 50) // 100
    scaled = lightness, (x - y) * 500 + (128 << _ROOT_BITS), (y - z) * 200 + (128 << _ROOT_BITS)
    return [clamp((value + 2 ** (_ROOT_BITS - 1)) >> _ROOT_BITS, 0, 255) for value in scaled]


def _find_steps(lab: Sequence[Value]) -> list[Value]:
    middle = lab[0].to(F32) * (100 / 255 / 116) + _FOOT
    roots = middle + (lab[1] - 128).to(F32) * 0.002, middle, middle - (lab[2] - 128).to(F32) * 0.005
    x, y, z = (where(root > _KNEE, root * root * root, (root - _FOOT) * (3 * _KNEE**2)) for root in roots)
    return [(x * a + y * b + z * c + 0.5).to(I32) for a, b, c in (_FROM_XYZ * _WHITE * _OUTPUT_STEPS).tolist()]


@functools.cache
def _make_lightness_curves() -> list[Array]:
    """From L* to the cube root of Y, and to Y."""
    root = np.arange(256) * (100 / 255 / 116) + _FOOT
    y = np.where(root > _KNEE, root**3, (root - _FOOT) * (3 * _KNEE**2))
    return [np.floor(curve * 2**_ONE_BITS + 0.5).astype(np.int32)[None] for curve in (root, y)]


def _find_steps_in_integers(kernel: Kernel, lab: Sequence[Value]) -> list[Value]:
    middle, y = (kernel.entry(kernel.vector(None, curve, I32), lab[0]) for curve in _make_lightness_curves())
    roots = middle + ((lab[1] * 268435 + 128) >> 13) - 4194, middle - ((lab[2] * 41943 + 16) >> 9) + 10484
    x, z = (where(r > 3390, (r * r >> _ONE_BITS) * r >> _ONE_BITS, r * 108 // 841 - 290) for r in roots)
    weights = np.rint(_FROM_XYZ * _WHITE * _OUTPUT_STEPS).astype(int).tolist()
    return [(x * a + y * b + z * c + 2 ** (_ONE_BITS - 1)) >> _ONE_BITS for a, b, c in weights]


def _from_lab(kernel: Kernel, lab: Sequence[Value], like_opencv: bool) -> list[Value]:
    steps = _find_steps_in_integers(kernel, lab) if like_opencv else _find_steps(lab)
    return [
        kernel.entry(kernel.vector(None, _make_curves()[2], I32), clamp(step, 0, _OUTPUT_STEPS - 1)) for step in steps
    ]


@emits(Lab, Cost.POINT, Access.MOVED)
def _emit_lab(kernel: Kernel, tensor: Tensor, lab: Lab, index: Index) -> Value:
    if lab.inverse:
        channels = [kernel.element(lab.source, (channel, *index[:2])).to(I32) for channel in range(3)]
        return pick(_from_lab(kernel, channels, lab.like_opencv), index[2]).to(U8)
    channels = [kernel.element(lab.source, (*index[1:], channel)).to(I32) for channel in range(3)]
    return pick(_to_lab(kernel, channels, lab.like_opencv), index[0]).to(U8)
