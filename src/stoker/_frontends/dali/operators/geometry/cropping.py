"""Crops, slices and flips: views of their input, followed by one pass where they pad or convert."""

from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.geometry.bounds import Bounds
from stoker._frontends.dali.operators.geometry.crop_window import CropWindow
from stoker._frontends.dali.operators.geometry.slice_window import SliceWindow
from stoker._ir.columns import Planned, calculate, equal, is_known, require
from stoker._ir.primitives import Tensor
from stoker._ops.arguments import FINITE, Rule, SampleFloats, SampleInt
from stoker._ops.declaration import default, operator
from stoker._ops.geometry.windows import view_window

_HINTS = {"image_type": None}
_RENAMED = {"output_dtype": "dtype"}
_DIVISOR = Rule(lambda values: np.isfinite(values) & (values != 0), "finite and not zero")


def _infer_layout(images: Tensor, four_axes: str = "DHWC") -> str:
    layout = images.layout or {2: "HW", 3: "HWC", 4: four_axes, 5: "FDHWC"}.get(images.ndim, "")
    if "H" not in layout or "W" not in layout:
        raise ValueError(
            f"the input must be images, with H and W axes, but has {images.ndim} axes and the layout {images.layout!r}"
        )
    return layout


@operator("crop", hints=_HINTS, renamed=_RENAMED)
def crop(input: Tensor, /, *, window: CropWindow, bounds: Bounds, dtype: DataType | None = None) -> Tensor:
    """Cuts a window of given size out of images, sequences or volumes. By default it is in the centre.

    Args:
        dtype: The output's type, by default the input's. Values are clamped, not rescaled; integers drop fractions.
    """
    layout = _infer_layout(input)
    return bounds.read(input, window.compute_spans(input.shape, layout), dtype, layout)


@operator("slice", hints=_HINTS, renamed=_RENAMED)
def slice_(
    data: Tensor,
    anchor: Tensor | None = None,
    shape_input: Tensor | None = None,
    /,
    *,
    window: SliceWindow,
    bounds: Bounds,
    dtype: DataType | None = None,
    given: frozenset[str],
) -> Tensor:
    """Cuts a window out of a tensor with any number of axes.

    The window is given either by named arguments, or by two more inputs: its first corner and its shape. Both its
    ends are rounded to the nearest index.

    Args:
        dtype: The output's type, by default the input's. Values are clamped, not rescaled; integers drop fractions.
    """
    return bounds.read(
        data, window.compute_spans(data.shape, data.layout, anchor, shape_input, given), dtype, data.layout
    )


@operator("flip")
def flip(input: Tensor, /, *, horizontal: SampleInt = 1, vertical: SampleInt = 0, depthwise: SampleInt = 0) -> Tensor:
    """Mirrors images, sequences or volumes.

    Args:
        horizontal: Swaps left and right, unless it is 0. It is on by default, also when `vertical` is given.
        vertical: Swaps top and bottom, unless it is 0.
        depthwise: Swaps a volume's front and back, unless it is 0.
    """
    layout = _infer_layout(input, four_axes="FHWC")
    flags = {"W": horizontal, "H": vertical, "D": depthwise}
    flips = {axis: flags.get(name, 0) for axis, name in enumerate(layout)}
    return view_window(input, {}, flips, range(input.ndim), layout)


def _compute_factors(std: Array, scale: float) -> Array:
    return scale / std if std.size else np.ones((1, 1))


def _compute_offsets(mean: Array, factors: Array, shift: float) -> Array:
    # Samples whose lengths do not match have failed already, but must not raise here.
    fits = mean.size and (mean.shape[1] == factors.shape[1] or 1 in (mean.shape[1], factors.shape[1]))
    return shift - mean * factors if fits else np.zeros((1, 1))


def _round_up_to_power_of_two(count: Array) -> Array:
    power: Array = np.left_shift(np.minimum(count, 1), np.frexp(np.maximum(count - 1, 0))[1])
    return power


@operator("crop_mirror_normalize", hints=_HINTS, renamed=_RENAMED)
def crop_mirror_normalize(
    input: Tensor,
    /,
    *,
    window: CropWindow,
    bounds: Bounds,
    mirror: SampleInt = 0,
    mean: Annotated[SampleFloats, FINITE] = default((0.0,)),
    std: Annotated[SampleFloats, _DIVISOR] = default((1.0,)),
    scale: Annotated[float, FINITE] = 1.0,
    shift: Annotated[float, FINITE] = 0.0,
    dtype: DataType = default(DALIDataType.FLOAT),
    output_layout: str = "CHW",
    pad_output: bool = False,
) -> Tensor:
    """Crops, mirrors, computes `scale * (input - mean) / std + shift` and reorders the axes, all in one pass.

    Args:
        mirror: Swaps left and right of the cropped window, unless it is 0.
        mean: One number or one for each channel, in the input's units: 0 to 255 for uint8.
        std: The same for the standard deviation.
        scale: Multiplies the normalized values.
        shift: Is added last.
        dtype: The output's type. Integers are rounded and clamped.
        output_layout: The input's layout in any order. An empty one keeps the order.
        pad_output: Adds channels up to a power of two. They hold 0, or `fill_values` if the policy is "pad".
    """
    layout = _infer_layout(input)
    output_layout = output_layout or layout
    if sorted(output_layout) != sorted(layout) or len(set(layout)) < len(layout):
        raise ValueError(f"output_layout={output_layout!r} must be a reordering of the input's layout, {layout!r}")
    if pad_output and "C" not in layout:
        raise ValueError(f"pad_output needs a C axis, but the input's layout is {layout!r}")
    channels: Planned = input.shape[layout.index("C")] if "C" in layout else 1
    padded = calculate(_round_up_to_power_of_two, channels) if pad_output else channels

    for vector in (mean, std):
        if not is_known(vector.length, 1):
            message = f"{vector.name} must have 1 number or one for each of the input's {{}} channels, not {{}}"
            fits = equal(vector.length, 1) | equal(vector.length, channels) | equal(vector.length, padded)
            require(fits, message, channels, vector.length)
    fits = equal(mean.length, std.length) | equal(mean.length, 1) | equal(std.length, 1)
    require(fits, "mean and std must have as many numbers, not {} and {}", mean.length, std.length)
    factors = calculate(_compute_factors, std.values, scale=scale)
    offsets = calculate(_compute_offsets, mean.values, factors, shift=shift)
    unchanged = dtype == input.dtype and is_known(factors, 1) and is_known(offsets, 0)

    return bounds.read(
        input,
        window.compute_spans(input.shape, layout),
        dtype,
        output_layout,
        order=[layout.index(name) for name in output_layout],
        flips={layout.index("W"): mirror},
        channels=padded if pad_output else None,
        affine=None if unchanged else (factors, offsets),
    )
