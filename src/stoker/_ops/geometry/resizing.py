"""Resizing with the results of Pillow and of torch."""

from typing import Any, Literal

import numpy as np
import PIL

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Planned, calculate
from stoker._ir.primitives import Filter, Intermediate, Sampling, Tensor
from stoker._ir.scalar_forms import scalar_form
from stoker._ops.geometry.resampling import resample
from stoker._ops.geometry.sizes import Size

Method = Literal["nearest", "nearest-exact", "bilinear", "bicubic", "lanczos", "box", "hamming"]

# Each filter, and how many pixels it reaches to either side before it is stretched.
FILTERS = {
    "bilinear": (Filter.TRIANGLE, 1.0),
    "bicubic": (Filter.FINE_CUBIC, 2.0),
    "lanczos": (Filter.FINE_LANCZOS3, 3.0),
    "box": (Filter.BOX, 0.5),
    "hamming": (Filter.HAMMING, 1.0),
}
# Where the result's height and width add up to this at most, torch takes another loop, which rounds differently.
_SMALL_RESULT = 128
_PILLOW_CHOOSES_THE_ORDER = int(PIL.__version__.partition(".")[0]) >= 13


@scalar_form()
def choose_pillow_order(height: Any, width: Any, new_height: Any, new_width: Any) -> Any:
    """The `Intermediate` of Pillow's two passes, for numbers or for arrays."""
    lost = height - new_height
    down_first = (lost > 2 * (width - new_width)) & (lost > 0) & _PILLOW_CHOOSES_THE_ORDER
    return int(Intermediate.BYTES_ACROSS) + down_first * (Intermediate.BYTES_DOWN - Intermediate.BYTES_ACROSS)


@scalar_form(lambda scale, reach: max(scale, 1.0) * reach)
def _widen_radius(scale: Array, reach: float) -> Array:
    return np.maximum(scale, 1.0) * reach


def _compute_torch_scale(length: Array, size: Array, height: Array, width: Array, double: bool) -> Array:
    single: Array = np.divide(length, size, dtype=np.float32)
    return np.where(height + width > _SMALL_RESULT, length / size, single) if double else single


def _choose_nearest_exact_filter(height: Array, width: Array) -> Array:
    return np.where(height + width > _SMALL_RESULT, Filter.NEAREST_FLOAT_SHIFTED, Filter.NEAREST_FLOAT)


def _make_torch_nearest(length: Planned, size: Planned, result: Size, dtype: DType, exact: bool) -> Sampling:
    scale = calculate(_compute_torch_scale, length, size, *result, double=dtype == np.float64)
    if exact:
        return Sampling(calculate(_choose_nearest_exact_filter, *result), 0.0, scale, 0.0)
    # An output takes the pixel under its start, not under its center.
    return Sampling(Filter.NEAREST_FLOAT, scale * -0.5, scale, 0.0)


def resize(source: Tensor, axis: int, size: Size, method: Method, *, antialias: bool, pillow: bool) -> Tensor:
    """Resizes `axis` and the one after it to `size`, which must be positive. The type stays.

    The nearest methods pick exactly the pixels that the library does. Bytes get its very results too, apart from
    torch's "bilinear" without `antialias`. The rest is computed in float32.

    Args:
        antialias: Whether a filter widens as much as an axis shrinks. Only torch's "bilinear" and "bicubic"
            can do without.
        pillow: Whether to follow `Image.resize` and not torch's `interpolate`. The caller handles Pillow's special
            modes: palettes and bits take "nearest", and colors are multiplied by alpha first.
    """
    lengths = source.shape[axis : axis + 2]
    axes = list(zip(lengths, size, strict=True))
    cut_at_edges = in_bytes = False
    if method in FILTERS:
        kind, reach = FILTERS[method]
        cut_at_edges = antialias or pillow or method not in ("bilinear", "bicubic")
        if method == "bicubic" and not cut_at_edges:
            kind = Filter.SHARP_CUBIC
        # Floats are within a level there, and filter across only the rows that they keep.
        in_bytes = source.dtype == np.uint8 and (cut_at_edges or method != "bilinear")
        down, across = (
            Sampling(kind, 0.0, scale, calculate(_widen_radius, scale, reach=reach) if cut_at_edges else reach)
            for scale in (length / count for length, count in axes)
        )
    elif pillow:
        kind = Filter.NEAREST if source.dtype == np.uint16 else Filter.NEAREST_SUMMED
        down, across = (Sampling(kind, 0.0, length / count, 0.0) for length, count in axes)
    else:
        down, across = (_make_torch_nearest(*pair, size, source.dtype, method == "nearest-exact") for pair in axes)
    between: Planned = Intermediate.FLOATS
    if in_bytes:
        chooses = pillow and _PILLOW_CHOOSES_THE_ORDER
        between = calculate(choose_pillow_order, *lengths, *size) if chooses else Intermediate.BYTES_ACROSS
    return resample(
        source,
        axis,
        size,
        (down, across),
        source.dtype,
        source.layout,
        cut_at_edges=cut_at_edges,
        between=between,
        short_weights=in_bytes and not pillow,
    )
