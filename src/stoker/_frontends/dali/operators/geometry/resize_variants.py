"""Resizes that also crop and mirror, or that work on any axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Literal

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.operators.geometry import resizing
from stoker._frontends.dali.operators.geometry.crop_window import CropWindow
from stoker._frontends.dali.operators.geometry.resampling import Resampling, find_spatial_axes
from stoker._frontends.dali.operators.geometry.resize_geometry import ResizeGeometry
from stoker._frontends.dali.operators.geometry.resizing import RESIZE_HINTS
from stoker._frontends.dali.operators.geometry.surfaces import resolve_axes
from stoker._ir.columns import (
    Computed,
    Condition,
    calculate,
    equal,
    is_known,
    logical_and,
    logical_or,
    require,
    stack,
)
from stoker._ir.primitives import Reshape, Select, Tensor, make
from stoker._ir.scope import current_scope
from stoker._ir.tensors import volume
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._ops.arguments import Floats, Ints, SampleFloats, SampleInt, Vector, within
from stoker._ops.declaration import default, operator
from stoker._ops.geometry.resampling import Axis, crop_axis
from stoker._ops.geometry.sizes import MAX_SIDE

_Sizes = Annotated[SampleFloats, within(-MAX_SIDE, MAX_SIDE)]

resize = replace(resizing.resize, name="experimental.resize", hints=RESIZE_HINTS)


def _has_bit(flags: Array, bit: int) -> Array:
    return np.asarray(flags & (1 << bit) != 0)


@operator("resize_crop_mirror", hints=RESIZE_HINTS)
def resize_crop_mirror(
    input: Tensor,
    /,
    *,
    geometry: ResizeGeometry,
    window: CropWindow,
    resampling: Resampling,
    mirror: SampleInt = 0,
    given: frozenset[str],
) -> Tensor:
    """Resizes, crops and flips, and computes only the window. Beyond the input's edge, the edge pixel repeats.

    Args:
        mirror: The sum of 1 to swap left and right, 2 for top and bottom, and 4 for a volume's front and back.
    """
    axes = geometry.plan_axes([input.shape[axis] for axis in find_spatial_axes(input)], given)
    spans = window.compute_spans([axis.size for axis in axes], "DHW"[-len(axes) :])
    windows = [
        crop_axis(axis, *spans.get(index, (0, axis.size)), calculate(_has_bit, mirror, bit=len(axes) - 1 - index))
        for index, axis in enumerate(axes)
    ]
    return resampling.resize(input, windows, given)


@dataclass(frozen=True)
class _FastResampling(Resampling):
    __doc__ = Resampling.__doc__

    antialias: bool = False


@operator("fast_resize_crop_mirror", hints=RESIZE_HINTS)
def fast_resize_crop_mirror(
    input: Tensor,
    /,
    *,
    geometry: ResizeGeometry,
    window: CropWindow,
    resampling: _FastResampling,
    mirror: SampleInt = 0,
    given: frozenset[str],
) -> Tensor:
    """An old name of `resize_crop_mirror`, under which `antialias` is off by default.

    Args:
        mirror: The sum of 1 to swap left and right, 2 for top and bottom, and 4 for a volume's front and back.
    """
    output: Tensor = resize_crop_mirror.body(
        input, geometry=geometry, window=window, resampling=resampling, mirror=mirror, given=given
    )
    return output


def _scale_size(scale: Array, size: Array) -> Array:
    return np.asarray(np.multiply(scale, size, dtype=np.float32), np.float64)


def _resize_run(
    input: Tensor, axes: Sequence[Axis], run: range, resampling: Resampling, given: frozenset[str]
) -> Tensor:
    """Resizes up to three neighbouring axes, with all before them as frames and all after them as channels."""
    lone = len(run) == 1
    extents = [1] * lone + [input.shape[axis] for axis in run]
    shape = volume(input.shape[: run.start]), *extents, volume(input.shape[run.stop :])
    frames = make(Reshape(input), input.dtype, shape, "FHWC" if len(extents) == 2 else "FDHWC")
    resized = resampling.resize(frames, [Axis(1, 0, 1.0)] * lone + [axes[axis] for axis in run], given)
    return make(Reshape(resized), resized.dtype, [axis.size for axis in axes], input.layout)


def _resize_changed_axes(
    input: Tensor,
    axes: Sequence[Axis],
    unchanged: Mapping[int, Condition],
    resampling: Resampling,
    given: frozenset[str],
) -> Tensor:
    """`unchanged` has a condition for each axis that may change. A sample takes the first run with its changes."""
    first, end = min(unchanged), max(unchanged) + 1
    lengths = sorted({min(2, end - first), min(3, end - first)})
    runs = [range(start, start + length) for length in lengths for start in range(first, end - length + 1)]
    always: Condition = True
    fits = [reduce(logical_and, [unchanged[axis] for axis in unchanged if axis not in run], always) for run in runs]
    message = "only axes within a run of three can be resized, but the shape would go from {} to {}"
    require(reduce(logical_or, fits), message, stack(*input.shape), stack(*(axis.size for axis in axes)))

    scope = current_scope()
    options = [(run, fit) for run, fit in zip(runs, fits, strict=True) if not is_known(fit, False)] or [(runs[0], True)]

    def select_from(index: int) -> Tensor:
        (run, fit), around = options[index], scope.guard
        if index + 1 == len(options) or is_known(fit, True):
            return _resize_run(input, axes, run, resampling, given)
        scope.guard = around & fit
        this = _resize_run(input, axes, run, resampling, given)
        scope.guard = around & np.logical_not(fit)
        other = select_from(index + 1)
        scope.guard = around
        return make(Select(fit, this, other), this.dtype, this.shape, this.layout)

    return select_from(0)


@operator("tensor_resize", hints=RESIZE_HINTS)
def tensor_resize(
    input: Tensor,
    /,
    *,
    sizes: _Sizes | None = None,
    scales: _Sizes | None = None,
    axes: Ints | None = None,
    axis_names: str | None = None,
    size_rounding: Literal["round", "truncate", "ceil"] = "round",
    alignment: Annotated[SampleFloats, within(0, 1)] = default((0.5,)),
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
    max_size: Floats | None = None,
    subpixel_scale: bool = True,
    roi_start: _Sizes | None = None,
    roi_end: _Sizes | None = None,
    roi_relative: bool = False,
    resampling: Resampling,
    given: frozenset[str],
) -> Tensor:
    """Resizes a tensor with any number of axes. Those that change must lie within a run of three.

    Args:
        sizes: The output's extents: one for all of the axes, or one for each. 0 leaves an extent to `mode`, a negative
            number flips the axis, and fractions are allowed.
        scales: In place of `sizes`, factors for the input's extents (not the region's).
        axes: The axes that the other arguments are for, by default all. Negative ones count from the last.
        axis_names: The same, as letters of the input's layout.
        size_rounding: How a fractional size becomes whole. It is never less than 1.
        alignment: The point of the region that stays in place when `subpixel_scale` moves its edges, from 0 (its
            start) to 1 (its end).
        mode: As for `resize`. "not_larger" and "not_smaller" need `sizes`.
        max_size: The largest extent allowed, for all of the axes or for each, or 0 for none.
        subpixel_scale: Whether to keep the scale of a fractional size, by moving the region's edges. Otherwise the
            region is stretched to the whole size.
        roi_start: Where the region to resize starts.
        roi_end: Where it ends. An end before the start flips the axis.
        roi_relative: Whether the region is given in fractions of the input's extents.
    """
    named = resolve_axes(input, axes, axis_names)
    extents = [input.shape[axis] for axis in named]
    if (sizes is None) == (scales is None):
        raise TypeError("it needs either sizes or scales, and not both")
    if max_size and np.isnan(max_size).any():
        raise ValueError(f"each of max_size must be a number, but max_size={list(max_size)}")
    factors: Sequence[Computed | None] = [None] * len(named)
    if scales is not None:
        if mode in ("not_larger", "not_smaller"):
            raise TypeError(f"scales and mode={mode!r} cannot be given together")
        factors = scales.entries(len(named), repeat_single=True)
        wanted = [calculate(_scale_size, factor, extent) for factor, extent in zip(factors, extents, strict=True)]
        sizes = Vector("scales", stack(*wanted), len(named))
    geometry = ResizeGeometry(
        sizes,
        mode=mode,
        max_size=max_size,
        subpixel_scale=subpixel_scale,
        roi_start=roi_start,
        roi_end=roi_end,
        roi_relative=roi_relative,
    )
    planned = geometry.plan_axes(
        extents, frozenset({"size"}), size_rounding, alignment.entries(len(named), repeat_single=True)
    )

    plans = [Axis(extent, 0, 1.0) for extent in input.shape]
    unchanged: dict[int, Condition] = {}
    for axis, plan, factor in zip(named, planned, factors, strict=True):
        same = equal(plan.size, input.shape[axis]) & equal(plan.origin, 0) & equal(plan.step, 1)
        unscaled = factor is not None and is_known(factor, 1)
        if not (is_known(same, True) or (unscaled and not given & {"roi_start", "max_size"})):
            plans[axis], unchanged[axis] = plan, same
    if not unchanged:
        return evaluate_term(saturate_cast(input, resampling.check_output_type(input)))
    return _resize_changed_axes(input, plans, unchanged, resampling, given)
