"""Crops, flips, resizes, warps or displaces a tracer, whether it holds pixels, boxes or key points."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._ir.columns import Condition, Planned, calculate, equal, is_known, is_same
from stoker._ir.primitives import Border, Interpolation, Rim, Tensor
from stoker._ir.scope import current_scope
from stoker._ir.tensors import crop_view, values_of
from stoker._lazy.branches import cond
from stoker._lazy.kinds import Kind
from stoker._lazy.planning import check, for_sample
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import GraphBreak, ImageTracer, PointsTracer
from stoker._ops.boxes import coordinates
from stoker._ops.geometry import alpha, matrices, resizing, warping, windows
from stoker._ops.geometry.sizes import Size

_PILLOW_WARPS = {
    "nearest": Interpolation.NEAREST,
    "nearest-exact": Interpolation.NEAREST,
    "bilinear": Interpolation.LINEAR,
    "bicubic": Interpolation.SHARPER_CUBIC,
}
_TAPS = {Interpolation.NEAREST: 1, Interpolation.LINEAR: 2, Interpolation.SHARPER_CUBIC: 4}
_TORCH_WARPS = {"nearest": Interpolation.NEAREST_EVEN, "bilinear": Interpolation.LINEAR}


def move_points(
    points: PointsTracer, move: Callable[..., Array], *arguments: Planned, size: Size, **options: Any
) -> PointsTracer:
    """Plans one of the functions of `coordinates`, which gets the new canvas's size after `arguments`."""
    options = {"move": move, "format": points.format, "clamping": points.clamping_mode, **options}
    values = for_sample(coordinates.apply_in_float64, points.values, *arguments, *size, **options)
    return points.replace(values=values, size=size)


def holds_labels(pixels: ImageTracer) -> bool:
    """Whether the pixels are labels or palette indices, which must not be interpolated."""
    return pixels.kind is Kind.MASK or pixels.mode in ("1", "P")


def _convert_fill(pixels: ImageTracer, fill: Fill, to_whole: Callable[[Array], Array]) -> Array:
    """One number, or one for each channel, in the pixels' type. Pillow clamps them to it, and torch wraps them."""
    values, dtype = np.array(0 if fill is None else fill, np.float64).reshape(1, -1), pixels.tensor.dtype
    if values.size != 1:
        problem = "fill has {} numbers, but there are {} channels"
        check(equal(pixels.channels, values.size), problem, values.size, pixels.channels)
    if dtype.kind in "iu" and pixels.mode:
        values = np.trunc(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    elif dtype.kind in "iu":
        values = to_whole(values).astype(np.int64)
    return (values[:, :1] if (values == values[:, :1]).all() else values).astype(dtype)


def crop_inside(inpt: Any, top: Planned, left: Planned, size: Size) -> Any:
    """Crops to a window that is known to lie inside the canvas."""
    if isinstance(inpt, PointsTracer):
        return move_points(inpt, coordinates.shift, top, left, size=size)
    return inpt.with_tensor(crop_view(inpt.tensor, {inpt.axis: (top, size[0]), inpt.axis + 1: (left, size[1])}))


def crop(inpt: Any, top: Planned, left: Planned, size: Size, fill: Fill = 0, border: Border = Border.CONSTANT) -> Any:
    """Crops to any window. Outside the canvas, the border extends the part of the canvas that is in the window."""
    if isinstance(inpt, PointsTracer):
        return crop_inside(inpt, top, left, size)
    if not inpt.untouched or border is not Border.CONSTANT:
        # With a view of the inside first, whatever produces the pixels, such as a decoder, produces only these.
        rows = windows.trim_span((top, size[0]), inpt.size[0])
        columns = windows.trim_span((left, size[1]), inpt.size[1])
        inpt = crop_inside(inpt, rows[0], columns[0], (rows[1], columns[1]))
        if all(map(is_same, inpt.size, size)):
            return inpt
        top, left = top - rows[0], left - columns[0]
    window, values = {inpt.axis: (top, size[0]), inpt.axis + 1: (left, size[1])}, _convert_fill(inpt, fill, np.trunc)
    channel_axis = inpt.channel_axis if values.size > 1 else None
    return inpt.with_tensor(windows.copy_window(inpt.tensor, window, border, values, channel_axis))


def flip(inpt: Any, vertically: bool, wanted: Condition = True) -> Any:
    """Flips the samples for which `wanted` holds, without a branch."""
    if is_known(wanted, False):
        return inpt
    if isinstance(inpt, PointsTracer):
        return move_points(inpt, coordinates.flip, wanted, size=inpt.size, axis=int(vertically))
    return inpt.with_tensor(windows.flip(inpt.tensor, {inpt.axis + (not vertically): wanted}))


def _has_alpha(pixels: ImageTracer) -> bool:
    return pixels.mode in ("LA", "RGBA")


def _mix_premultiplied(pixels: ImageTracer, mix: Callable[[ImageTracer], ImageTracer]) -> ImageTracer:
    mixed = mix(pixels.with_tensor(alpha.premultiply(pixels.tensor, pixels.channel_axis)))
    return mixed.with_tensor(alpha.unpremultiply(mixed.tensor, mixed.channel_axis))


def _interpolate(
    pixels: ImageTracer,
    apply: Callable[[ImageTracer, str], ImageTracer],
    method: str,
    only_moves: Callable[[], Condition],
) -> ImageTracer:
    """Calls `apply`. Premultiplied alpha and float32 lose digits, so pixels that only move are copied instead."""
    has_alpha = _has_alpha(pixels)
    wide = pixels.tensor.dtype.itemsize >= 4 and pixels.tensor.dtype != np.float32
    if method.startswith("nearest") or not (has_alpha or wide):
        return apply(pixels, method)
    return cond(
        only_moves(),
        lambda: apply(pixels, "nearest"),
        lambda: _mix_premultiplied(pixels, lambda given: apply(given, method)) if has_alpha else apply(pixels, method),
    )


def resize(inpt: Any, size: Size, method: str, antialias: bool) -> Any:
    if all(map(is_same, inpt.size, size)):
        return inpt
    if isinstance(inpt, PointsTracer):
        return move_points(inpt, coordinates.scale, *inpt.size, size=size)

    def apply(pixels: ImageTracer, method: Any) -> ImageTracer:
        pillow = pixels.kind is Kind.PIL
        resized = resizing.resize(pixels.tensor, pixels.axis, size, method, antialias=antialias, pillow=pillow)
        return pixels.with_tensor(resized)

    return _interpolate(inpt, apply, method, lambda: equal(inpt.size[0], size[0]) & equal(inpt.size[1], size[1]))


def _choose_warp_layout(pixels: ImageTracer, fill: Fill) -> ImageTracer:
    """Prefers interleaved pixels, since planes would share one fill, and each compute its positions again."""
    three_bytes = is_known(pixels.channels, 3) and pixels.dtype is torch.uint8
    return pixels.with_layout(True) if three_bytes or _convert_fill(pixels, fill, np.rint).size > 1 else pixels


def _warp_pixels(pixels: ImageTracer, size: Size, fill: Fill, rim: Rim, **options: Any) -> ImageTracer:
    values = _convert_fill(pixels, fill, np.rint).astype(np.float64)
    pixels = _choose_warp_layout(pixels, fill)
    return pixels.with_tensor(warping.warp(pixels.tensor, pixels.axis, size, fill=values, rim=rim, **options))


def _choose_torch_rim(fill: Fill) -> Rim:
    return Rim.BLENDED if fill is None else Rim.DIMMED


def _choose_interpolation(method: str, known: dict[str, Interpolation]) -> Interpolation:
    if method not in known:
        raise ValueError(f"interpolation must be one of {list(known)} for this input, not {method!r}")
    return known[method]


def warp(
    inpt: Any, matrix: Planned, size: Size, method: str, fill: Fill, *, affine: bool = True, turns: Condition = False
) -> Any:
    """`matrix` maps the result to the source, with the origin at the canvas's corner.

    Where `turns` holds, Pillow only transposes the image, and so leaves its alpha alone.
    """
    if isinstance(inpt, PointsTracer):
        return move_points(inpt, coordinates.project, calculate(matrices.compute_adjugate, matrix), size=size)
    pillow = inpt.kind is Kind.PIL

    def apply(pixels: ImageTracer, method: str) -> ImageTracer:
        interpolation = _choose_interpolation(method, _PILLOW_WARPS if pillow else _TORCH_WARPS)
        nearest = interpolation is Interpolation.NEAREST
        fixed_point = affine and nearest and pixels.tensor.dtype != np.uint16
        # Labels must be exact, and dividing by alpha magnifies a level. Elsewhere `Warp` mixes faster.
        if pillow and (nearest or _has_alpha(pixels)) and not current_scope().on_gpu:
            coefficients = calculate(matrices.to_coefficients, matrix, count=6 if fixed_point else 8)
            pixels, values = pixels.with_layout(True), _convert_fill(pixels, fill, np.rint).astype(np.float64)
            return pixels.with_tensor(
                warping.warp_exactly(pixels.tensor, size, coefficients, _TAPS[interpolation], values)
            )
        if pillow and not nearest:
            return _warp_pixels(pixels, size, fill, Rim.HARD, matrix=matrix, interpolation=interpolation)
        steps = calculate(matrices.to_pixel_centers, matrix, fixed_point=fixed_point)
        return _warp_pixels(pixels, size, fill, _choose_torch_rim(fill), matrix=steps, interpolation=interpolation)

    def only_moves() -> Condition:
        return turns if _has_alpha(inpt) else affine and calculate(matrices.is_integral, matrix)

    return _interpolate(inpt, apply, "nearest" if holds_labels(inpt) else method, only_moves)


def displace(inpt: Any, field: Tensor, method: str, fill: Fill) -> Any:
    """`field` holds how many pixels away, in x and in y, each pixel is read. PIL images are treated as tensors."""
    if isinstance(inpt, PointsTracer):
        if (trace := current_trace()) is not None and trace.is_loaders:
            raise GraphBreak("boxes read the whole field of displacements, whose size may differ between samples")
        return move_points(
            inpt, coordinates.displace, values_of(field), size=inpt.size, whole=not inpt.dtype.is_floating_point
        )
    known = {**_TORCH_WARPS, "bicubic": Interpolation.CUBIC}
    interpolation = _choose_interpolation("nearest" if holds_labels(inpt) else method, known)
    inpt = _choose_warp_layout(inpt, fill)
    offsets = warping.split_field(field, inpt.axis)
    return _warp_pixels(
        inpt,
        inpt.size,
        fill,
        _choose_torch_rim(fill),
        matrix=np.eye(3)[None],
        interpolation=interpolation,
        offsets=offsets,
    )
