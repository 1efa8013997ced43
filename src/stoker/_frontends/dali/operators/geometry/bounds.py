"""Reading a window of a tensor, and what happens where the window reaches outside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Planned, calculate, equal, is_known, is_same, require
from stoker._ir.primitives import Border, Copy, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import Floats
from stoker._ops.geometry.windows import Window, locate_window, trim_span, view_window

_BORDERS = {
    "constant": Border.CONSTANT,
    "pad": Border.CONSTANT,
    "edge": Border.CLAMP,
    "clamp": Border.CLAMP,
    "reflect": Border.REFLECT_1001,
    "reflect_1001": Border.REFLECT_1001,
    "reflect_101": Border.REFLECT_101,
    "wrap": Border.WRAP,
}


def _is_inside(start: Array, length: Array, size: Array) -> Array:
    return (start >= 0) & (start + length <= size)


def _convert(source: Tensor, dtype: DType) -> Tensor:
    """Unlike its casts, DALI's crops drop fractions, and clamp to the finite range of float16."""
    drops_fractions = source.dtype.kind == "f" and dtype.kind in "iu"
    if not drops_fractions and (dtype != np.float16 or np.can_cast(source.dtype, dtype)):
        return evaluate_term(saturate_cast(source, dtype))
    values = saturate_cast(source, np.float64 if source.dtype == np.float64 else np.float32)
    if drops_fractions:
        values = term(
            "maximum", term("floor", values), term("minimum", term("ceil", values), tensor_of(0, values.dtype))
        )
    else:
        largest = float(np.finfo(dtype).max)
        values = term("minimum", values, tensor_of(largest, values.dtype))
        values = term("maximum", values, tensor_of(-largest, values.dtype))
    return evaluate_term(saturate_cast(values, dtype))


def require_inside(source: Tensor, spans: Window, advice: str = "") -> Window:
    for axis, (start, length) in spans.items():
        name = f"{axis} ({source.layout[axis]})" if source.layout.isalpha() else axis
        message = (
            f"the window is out of bounds: on axis {name} it starts at {{}} and is {{}} long, but the input has {{}}"
        )
        size = source.shape[axis]
        require(calculate(_is_inside, start, length, size), message + advice, start, length, size)
    return spans


@dataclass(frozen=True)
class Bounds:
    """What to do with a window that reaches outside its input.

    Args:
        out_of_bounds_policy: "error" refuses a window that reaches outside the input, and "trim_to_shape" cuts it
            down. The others extend the input `abcd`: "pad" or "constant" with `fill_values`, "edge" or "clamp" as
            `aa|abcd|dd`, "reflect" or "reflect_1001" as `ba|abcd|dc`, "reflect_101" as `cb|abcd|cb`, and "wrap" as
            `cd|abcd|ab`.
        fill_values: What "pad" writes, as it is: one number, or one for each channel of the output.
    """

    out_of_bounds_policy: Literal[
        "error", "trim_to_shape", "pad", "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"
    ] = "error"
    fill_values: Floats = (0.0,)

    def _convert_fill(self, dtype: DType, channels: Planned) -> Array | int:
        if _BORDERS.get(self.out_of_bounds_policy) is not Border.CONSTANT:
            return 0
        count = len(self.fill_values)
        message = f"fill_values must have 1 number or one for each of the output's {{}} channels, not {count}"
        require(count == 1 or equal(channels, count), message, channels)
        fill = np.array([self.fill_values or (0.0,)])
        if dtype.kind not in "iu":
            return fill
        if not (np.abs(fill) < 2**63).all():
            raise ValueError(f"fill_values must be finite for a {dtype} output, but fill_values={fill[0].tolist()}")
        # As in DALI, fractions are dropped and the rest wraps: -1 fills a uint8 mask with 255.
        return fill.astype(np.int64).astype(dtype).astype(np.float64)

    def _split(self, source: Tensor, spans: Window) -> tuple[Window, Window]:
        """The part of the source that is read, and the result's window."""
        if self.out_of_bounds_policy == "error":
            return require_inside(source, spans, '. out_of_bounds_policy="pad" or "trim_to_shape" allows that'), spans
        if _BORDERS.get(self.out_of_bounds_policy, Border.CONSTANT) is Border.CONSTANT:
            inside = {axis: trim_span(span, source.shape[axis]) for axis, span in spans.items()}
            return inside, inside if self.out_of_bounds_policy == "trim_to_shape" else spans
        for axis, (_, length) in spans.items():
            message = f"axis {axis} of the input is empty, so out_of_bounds_policy has nothing to repeat"
            require((source.shape[axis] > 0) | equal(length, 0), message)
        return {}, spans

    def read(
        self,
        source: Tensor,
        spans: Window,
        dtype: DType | None,
        layout: str,
        *,
        order: Sequence[int] | None = None,
        flips: Mapping[int, Planned] | None = None,
        channels: Planned | None = None,
        affine: tuple[Planned, Planned] | None = None,
    ) -> Tensor:
        """A window of the source in another type: a view of what is inside, and at most one pass over it.

        `layout` is the result's, and `channels` pads its channels. Flips apply to the padded window.
        """
        dtype = source.dtype if dtype is None else dtype
        order, flips = order or range(source.ndim), flips or {}
        inside, spans = self._split(source, spans)
        view = view_window(source, inside, flips, order, layout)

        origin: list[Planned] = [0] * view.ndim
        shape: list[Planned] = list(view.shape)
        for at, axis in enumerate(order):
            if spans is not inside and axis in spans:
                viewed = inside.get(axis, (0, source.shape[axis]))
                origin[at], shape[at] = locate_window(spans[axis], viewed, flips.get(axis, 0)), spans[axis][1]
        channel_axis = layout.find("C") if "C" in layout else view.ndim - 1
        if channels is not None:
            shape[channel_axis] = channels

        pads = not (all(is_known(start, 0) for start in origin) and all(map(is_same, shape, view.shape)))
        if affine is None and dtype != view.dtype:
            if pads and np.can_cast(view.dtype, dtype) and np.can_cast(view.dtype, np.float32):
                affine = 1.0, 0.0
            else:
                view = _convert(view, dtype)
        if affine is None and not pads:
            return view
        border = _BORDERS.get(self.out_of_bounds_policy, Border.CONSTANT)
        fill = self._convert_fill(dtype, shape[channel_axis]) if pads else 0
        by_channel = "C" in layout or np.size(fill) > 1
        copy = Copy(view, tuple(origin), border, fill, channel_axis if by_channel else None, affine)
        return make(copy, dtype, shape, layout)
