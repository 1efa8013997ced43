"""The five ways to move a tracer, whatever it holds: a window, a mirror, a new size, a matrix and a field."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.geometry import coordinates, matrices
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._frontends.vision.tracing.arithmetic import combine, for_each_channel
from stoker._ir.columns import Column, Condition, Planned, calculate, equal, expect_int, is_known, is_same, where
from stoker._ir.primitives import Border, Copy, Stride, Tensor, make
from stoker._ir.primitives.warp import Interpolation, Rim, Warp
from stoker._ir.tensors import cropped, sliced, values_of
from stoker._ir.terms import evaluated, saturated, term
from stoker._lazy.branches import cond
from stoker._lazy.kinds import Kind
from stoker._lazy.planning import check, for_sample
from stoker._lazy.tracers import ImageTracer, PointsTracer
from stoker._ops.geometry.resize import resized

Size = tuple[Planned, Planned]

_PILLOW_WARPS = {
    "nearest": Interpolation.NEAREST,
    "nearest-exact": Interpolation.NEAREST,
    "bilinear": Interpolation.LINEAR,
    "bicubic": Interpolation.SHARPER_CUBIC,
}
_TORCH_WARPS = {"nearest": Interpolation.NEAREST_EVEN, "bilinear": Interpolation.LINEAR}


def moved(
    points: PointsTracer, move: Callable[..., Array], *arguments: Planned, size: Size, **options: Any
) -> PointsTracer:
    """Plans one of the functions of `coordinates`, which gets the new canvas after its own arguments."""
    options = {"move": move, "format": points.format, "clamping": points.clamping_mode, **options}
    values = for_sample(coordinates.in_own_type, points.values, *arguments, *size, **options)
    return points.replace(values=values, size=size)


def holds_labels(pixels: ImageTracer) -> bool:
    """Whether a mix of two pixels would mean nothing."""
    return pixels.kind is Kind.MASK or pixels.mode in ("1", "P")


def _fill_values(pixels: ImageTracer, fill: Fill, to_whole: Callable[[Array], Array]) -> Array:
    """One number, or one a channel, in the type of the pixels. Pillow clamps them into it, and torch wraps them."""
    values, dtype = np.array(0 if fill is None else fill, np.float64).reshape(1, -1), pixels.tensor.dtype
    if values.size != 1:
        problem = "fill has {} numbers, but there are {} channels"
        check(equal(pixels.channels, values.size), problem, values.size, pixels.channels)
    if dtype.kind in "iu" and pixels.mode:
        values = np.trunc(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    elif dtype.kind in "iu":
        values = to_whole(values).astype(np.int64)
    return (values[:, :1] if (values == values[:, :1]).all() else values).astype(dtype)


def _with_size(pixels: ImageTracer, size: Size) -> tuple[Planned, ...]:
    return (*pixels.tensor.shape[: pixels.axis], *size, *pixels.tensor.shape[pixels.axis + 2 :])


def inner_window(inpt: Any, top: Planned, left: Planned, size: Size) -> Any:
    """For a window that lies inside the canvas."""
    if isinstance(inpt, PointsTracer):
        return moved(inpt, coordinates.shifted, top, left, size=size)
    return inpt.with_tensor(cropped(inpt.tensor, {inpt.axis: (top, size[0]), inpt.axis + 1: (left, size[1])}))


def _within(position: Array, length: Array) -> Array:
    return np.asarray(np.minimum(np.maximum(position, 0), length))


def window(inpt: Any, top: Planned, left: Planned, size: Size, fill: Fill = 0, border: Border = Border.CONSTANT) -> Any:
    """For any window. A border continues the part of the canvas that the window holds."""
    if isinstance(inpt, PointsTracer):
        return inner_window(inpt, top, left, size)
    if not inpt.untouched or border is not Border.CONSTANT:
        # What makes the pixels, such as a decoder, then makes no more than these.
        starts = [calculate(_within, *axis) for axis in zip((top, left), inpt.size, strict=True)]
        ends = [calculate(_within, *axis) for axis in zip((top + size[0], left + size[1]), inpt.size, strict=True)]
        inpt = inner_window(inpt, starts[0], starts[1], (ends[0] - starts[0], ends[1] - starts[1]))
        if all(map(is_same, inpt.size, size)):
            return inpt
        top, left = top - starts[0], left - starts[1]
    source, values = inpt.tensor, _fill_values(inpt, fill, np.trunc)
    origin = (*(0,) * inpt.axis, top, left, *(0,) * inpt.interleaved)
    copy = Copy(source, origin, border, values, inpt.channel_axis if values.size > 1 else None)
    return inpt.with_tensor(make(copy, source.dtype, _with_size(inpt, size), source.layout))


def mirrored(inpt: Any, vertically: bool, wanted: Condition = True) -> Any:
    """Pixels that are not `wanted` mirrored take the same way, with another stride."""
    if is_known(wanted, False):
        return inpt
    if isinstance(inpt, PointsTracer):
        return moved(inpt, coordinates.mirrored, wanted, size=inpt.size, axis=int(vertically))
    source, axis = inpt.tensor, inpt.axis + (not vertically)
    last = source.shape[axis] - 1
    start, step = wanted * last if isinstance(wanted, Column) else last, where(wanted, -1, 1)
    starts = [start if at == axis else 0 for at in range(source.ndim)]
    strides = [Stride(at, step if at == axis else 1) for at in range(source.ndim)]
    return inpt.with_tensor(sliced(source, starts, strides, source.shape, source.layout))


def _opacity(pixels: ImageTracer) -> Any:
    """For each color its alpha, and for alpha 255."""
    alpha = cropped(pixels.tensor, {pixels.channel_axis: (pixels.channels - 1, 1)})
    least = for_each_channel([0] * (expect_int(pixels.channels) - 1) + [255], pixels, np.float32)
    return term("maximum", saturated(alpha, np.float32), least)


def _weighted_by_alpha(pixels: ImageTracer, mix: Callable[[ImageTracer], ImageTracer]) -> ImageTracer:
    """As in Pillow, the color of what is transparent does not bleed into its neighbours."""
    product = term("multiply", saturated(pixels.tensor, np.float32), _opacity(pixels))
    mixed = mix(pixels.with_tensor(evaluated(saturated(combine("divide", product, 255), np.uint8))))
    opacity = _opacity(mixed)
    opacity = term("add", opacity, combine("multiply", saturated(combine("equal", opacity, 0), np.float32), 255))
    colors = term("divide", combine("multiply", saturated(mixed.tensor, np.float32), 255), opacity)
    return mixed.with_tensor(evaluated(saturated(term("floor", colors), np.uint8)))


def _interpolated(
    pixels: ImageTracer,
    apply: Callable[[ImageTracer, str], ImageTracer],
    method: str,
    only_moves: Callable[[], Condition],
) -> ImageTracer:
    """Where pixels only move, nothing may be lost to alpha or to the digits of a float32."""
    has_alpha = pixels.mode in ("LA", "RGBA")
    wide = pixels.tensor.dtype.itemsize >= 4 and pixels.tensor.dtype != np.float32
    if method.startswith("nearest") or not (has_alpha or wide):
        return apply(pixels, method)
    return cond(
        only_moves(),
        lambda: apply(pixels, "nearest"),
        lambda: _weighted_by_alpha(pixels, lambda given: apply(given, method)) if has_alpha else apply(pixels, method),
    )


def scaled(inpt: Any, size: Size, method: str, antialias: bool) -> Any:
    if all(map(is_same, inpt.size, size)):
        return inpt
    if isinstance(inpt, PointsTracer):
        return moved(inpt, coordinates.scaled, *inpt.size, size=size)

    def apply(pixels: ImageTracer, method: Any) -> ImageTracer:
        pillow = pixels.kind is Kind.PIL
        return pixels.with_tensor(resized(pixels.tensor, pixels.axis, size, method, antialias=antialias, pillow=pillow))

    return _interpolated(inpt, apply, method, lambda: equal(inpt.size[0], size[0]) & equal(inpt.size[1], size[1]))


def _for_warping(pixels: ImageTracer, fill: Fill) -> ImageTracer:
    """Planes would share one fill, and each would find its positions anew."""
    three_bytes = is_known(pixels.channels, 3) and pixels.dtype is torch.uint8
    return pixels.with_layout(True) if three_bytes or _fill_values(pixels, fill, np.rint).size > 1 else pixels


def _warp(pixels: ImageTracer, size: Size, fill: Fill, pillow: bool, **fields: Any) -> ImageTracer:
    values = _fill_values(pixels, fill, np.rint).astype(np.float64)
    pixels = _for_warping(pixels, fill)
    source, rim = pixels.tensor, Rim.HARD if pillow else Rim.BLENDED if fill is None else Rim.DIMMED
    warp = Warp(source, pixels.axis, fill=values, rim=rim, **fields)
    return pixels.with_tensor(make(warp, source.dtype, _with_size(pixels, size), source.layout))


def _chosen(method: str, known: dict[str, Interpolation]) -> Interpolation:
    if method not in known:
        raise ValueError(f"interpolation must be one of {list(known)} for this input, not {method!r}")
    return known[method]


def _is_whole(matrix: Array) -> Array:
    return np.asarray((matrices.between_pixels(matrix, False) % 1 == 0).all((1, 2)))


def warped(inpt: Any, matrix: Planned, size: Size, method: str, fill: Fill, *, affine: bool = True) -> Any:
    """`matrix` is one of `matrices`."""
    if isinstance(inpt, PointsTracer):
        return moved(inpt, coordinates.projected, calculate(matrices.inverse, matrix), size=size)
    pillow = inpt.kind is Kind.PIL

    def apply(pixels: ImageTracer, method: str) -> ImageTracer:
        interpolation = _chosen(method, _PILLOW_WARPS if pillow else _TORCH_WARPS)
        fixed_point = affine and interpolation is Interpolation.NEAREST and pixels.tensor.dtype != np.uint16
        steps = calculate(matrices.between_pixels, matrix, fixed_point=fixed_point)
        return _warp(pixels, size, fill, pillow, matrix=steps, interpolation=interpolation)

    method = "nearest" if holds_labels(inpt) else method
    return _interpolated(inpt, apply, method, lambda: affine and calculate(_is_whole, matrix))


def displaced(inpt: Any, field: Tensor, method: str, fill: Fill) -> Any:
    """`field` has for x and for y how many pixels away each pixel is read. PIL images count as tensors here."""
    if isinstance(inpt, PointsTracer):
        return moved(inpt, coordinates.displaced, values_of(field), size=inpt.size)
    known = {**_TORCH_WARPS, "bicubic": Interpolation.CUBIC}
    interpolation = _chosen("nearest" if holds_labels(inpt) else method, known)
    inpt = _for_warping(inpt, fill)
    strides, shape = [*[Stride(None)] * inpt.axis, Stride(1), Stride(2)], (*(1,) * inpt.axis, *field.shape[1:])
    offsets = tuple(sliced(field, (axis, 0, 0), strides, shape, "") for axis in (0, 1))
    return _warp(inpt, inpt.size, fill, False, matrix=np.eye(3)[None], interpolation=interpolation, offsets=offsets)
