"""Lowers warps by a matrix or by maps of offsets to `Warp`."""

from collections.abc import Sequence

from stoker._core.enums import DType
from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives import Border, ExactWarp, Interpolation, Precision, Rim, Stride, Tensor, Warp, make
from stoker._ir.tensors import slice_view
from stoker._ops.geometry.sizes import replace_size


def warp(
    source: Tensor,
    axis: int,
    size: Sequence[Planned],
    matrix: Computed,
    interpolation: Interpolation,
    *,
    border: Border = Border.CONSTANT,
    fill: Planned = 0,
    offsets: Sequence[Tensor] = (),
    rim: Rim = Rim.BLENDED,
    precision: Precision = Warp.precision,
    dtype: DType | None = None,
    layout: str | None = None,
) -> Tensor:
    """Warps `axis` and the one after it to `size`. See `Warp`. The type and the layout are the source's by default.

    Maps of offsets that lack the leading axes are repeated along them.
    """
    maps = tuple(_add_axes(offset, axis + 2) for offset in offsets)
    primitive = Warp(source, axis, matrix, interpolation, border, fill, maps, rim, precision)
    shape = replace_size(source, axis, size)
    return make(primitive, source.dtype if dtype is None else dtype, shape, source.layout if layout is None else layout)


def warp_exactly(
    image: Tensor, size: Sequence[Planned], coefficients: Computed, taps: Planned, fill: Planned
) -> Tensor:
    """Warps an HWC image to `size`. See `ExactWarp`."""
    return make(ExactWarp(image, coefficients, taps, fill), image.dtype, replace_size(image, 0, size), image.layout)


def _add_axes(offsets: Tensor, ndim: int) -> Tensor:
    """Adds axes before the last two."""
    if offsets.ndim == ndim:
        return offsets
    strides, shape, added = [Stride(axis) for axis in range(offsets.ndim)], list(offsets.shape), ndim - offsets.ndim
    strides[-2:-2], shape[-2:-2] = [Stride(None)] * added, [1] * added
    return slice_view(offsets, (0,) * offsets.ndim, strides, shape, "")


def split_field(field: Tensor, leading: int = 0) -> tuple[Tensor, ...]:
    """Splits a 2 x H x W field into maps for x and for y, each with `leading` axes of length 1 in front."""
    strides, shape = [*[Stride(None)] * leading, Stride(1), Stride(2)], (*(1,) * leading, *field.shape[1:])
    return tuple(slice_view(field, (index, 0, 0), strides, shape, "") for index in (0, 1))
