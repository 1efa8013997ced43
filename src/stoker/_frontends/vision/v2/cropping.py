"""Transforms that crop or pad."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.functional import geometry as F
from stoker._frontends.vision.geometry import draws, moves
from stoker._frontends.vision.geometry.arguments import (
    Fill,
    Fills,
    check_padding,
    check_sequence,
    parse_border,
    parse_fills,
    parse_margins,
    parse_size,
)
from stoker._frontends.vision.queries import dimensions_of, get_bounding_boxes, has_any, query_size
from stoker._frontends.vision.tracing.binding import are_numbers
from stoker._frontends.vision.tracing.draws import as_public, index_below, uniform
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.limits import MEDIUM, one_call
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.v2.transform import Transform, _RandomApplyTransform
from stoker._ir.columns import Planned, cast, equal, expect_rows, is_known, where
from stoker._lazy.branches import apply_if
from stoker._lazy.kinds import PIXELS, Kind
from stoker._lazy.planning import as_python_numbers, check, for_sample
from stoker._lazy.tracers import ImageTracer, PointsTracer, Tracer, kind_of, look_up_by_class
from stoker._ops.boxes import coordinates
from stoker._ops.boxes.crops import is_center_inside, pick_window_by_overlap


class Filling(Transform):
    """A transform whose `fill` is a number, one for each channel, or a dict of those by class and for "others"."""

    def _set_fill(self, fill: Fills) -> None:
        self.fill = fill
        self._fill = parse_fills(fill)

    def _fill_for(self, inpt: Any) -> Fill:
        return look_up_by_class(inpt, self._fill, None)


@one_call(only_moves=True)
class CenterCrop(Transform):
    """Cuts out the middle. An input that is too small is padded with 0."""

    def __init__(self, size: int | Sequence[int]) -> None:
        super().__init__()
        self.size = parse_size(size)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.center_crop, inpt, output_size=self.size)


class _SeveralCrops(Transform):
    def __init__(self, size: int | Sequence[int]) -> None:
        super().__init__()
        self.size = parse_size(size)

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if has_any(flat_inputs, Kind.BOXES | Kind.MASK):
            raise TypeError("it takes no boxes and no masks")
        if has_any(flat_inputs, Kind.KEYPOINTS):
            warnings.warn(f"{type(self).__name__} leaves key points as they are", stacklevel=1)


@one_call()
class FiveCrop(_SeveralCrops):
    """Makes each image or video a tuple: its four corners, and its middle."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.five_crop, inpt, self.size)


@one_call()
class TenCrop(_SeveralCrops):
    """Makes each image or video a tuple: the crops of `FiveCrop`, and then those of its mirror image."""

    def __init__(self, size: int | Sequence[int], vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.vertical_flip = vertical_flip

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.ten_crop, inpt, self.size, vertical_flip=self.vertical_flip)


@one_call(only_moves=True)
class Pad(Filling):
    """Adds margins, as `functional.pad` does. `fill` can also be a dict by class, with an entry for "others"."""

    def __init__(self, padding: int | Sequence[int], fill: Fills = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        self.padding = check_padding(padding)
        self._set_fill(fill)
        parse_border(padding_mode)
        self.padding_mode = padding_mode

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        fill = self._fill_for(inpt)
        return self._call_kernel(F.pad, inpt, padding=self.padding, fill=fill, padding_mode=self.padding_mode)


@one_call(draws=3)
class RandomZoomOut(_RandomApplyTransform, Filling):
    """With probability `p`, puts the input somewhere on a canvas whose sides are `side_range` times as long."""

    def __init__(self, fill: Fills = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5) -> None:
        super().__init__(p)
        self._set_fill(fill)
        self.side_range = check_sequence(side_range, "side_range")
        if not 1 <= side_range[0] <= side_range[1]:
            raise ValueError(f"side_range must be in order, and start at 1 or more, but is {side_range}")

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        factor = uniform(*self.side_range)
        down, across = (cast(length * factor) - length for length in query_size(flat_inputs))
        left, top = index_below(across), index_below(down)
        return as_python_numbers(padding=[left, top, across - left, down - top])

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.pad, inpt, **params, fill=self._fill_for(inpt))


def _is_fixed_at(value: Planned, expected: int) -> bool:
    return value == expected if type(value) is int else is_known(value, expected)


def _draw_corner(height: Planned, width: Planned, size: Sequence[int]) -> tuple[Planned, Planned]:
    tops, lefts = height - (size[0] - 1), width - (size[1] - 1)
    check((tops > 0) & (lefts > 0), "a crop of {} x {} does not fit into {} x {}", *size, height, width)
    return draws.mark_inside(index_below(tops)), index_below(lefts)


@one_call(draws=2, only_moves=True)
class RandomCrop(Filling):
    """Cuts out a window of `size` at a random place, after padding as `Pad` does.

    With `pad_if_needed`, an input that is still too small gets what it lacks on both sides.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Fills = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size = parse_size(size)
        if padding is not None or pad_if_needed:
            parse_border(padding_mode)
        left, top, right, bottom = parse_margins(check_padding(0 if padding is None else padding))
        self.padding = [left, right, top, bottom] if padding else None  # torchvision shows them in this order
        self.pad_if_needed = pad_if_needed
        self._set_fill(fill)
        self.padding_mode = padding_mode

    @property
    def _direct_size(self) -> float:
        return MEDIUM if self.padding or self.pad_if_needed else math.inf  # a program pads only the window

    @staticmethod
    def get_params(img: Any, output_size: Sequence[int]) -> tuple[int, ...]:
        """Draws the top, left, height and width of a window."""
        return *as_public(_draw_corner(*dimensions_of(img)[1:], output_size)), *output_size

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        height, width = query_size(flat_inputs)
        left, right, top, bottom = self.padding or (0, 0, 0, 0)
        if self.pad_if_needed:
            down = np.maximum(self.size[0] - top - bottom - height, 0)
            across = np.maximum(self.size[1] - left - right - width, 0)
            left, right, top, bottom = across + left, across + right, down + top, down + bottom
        height, width, padding = height + (top + bottom), width + (left + right), [left, top, right, bottom]
        top, left = _draw_corner(height, width, self.size)
        # Python's own numbers need no conversion, which would take as long as the crop.
        return (dict if are_numbers((top, left, *padding, *self.size)) else as_python_numbers)(
            needs_crop=not (_is_fixed_at(height, self.size[0]) and _is_fixed_at(width, self.size[1])),
            top=top,
            left=left,
            height=self.size[0],
            width=self.size[1],
            needs_pad=not all(_is_fixed_at(margin, 0) for margin in padding),
            padding=padding,
        )

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        top, left, height, width = (params[name] for name in ("top", "left", "height", "width"))
        if params["needs_pad"]:
            fill, padding = self._fill_for(inpt), params["padding"]
            padded = self._call_kernel(F.pad, inpt, padding=padding, fill=fill, padding_mode=self.padding_mode)
            if isinstance(inpt, ImageTracer) and self.padding_mode == "constant":
                # One window both pads and crops, so the padded image is never computed.
                return moves.crop(inpt, top - padding[1], left - padding[0], (height, width), fill)
            inpt = padded
        if not params["needs_crop"]:
            if params["needs_pad"] or isinstance(inpt, Tracer) or kind_of(inpt) not in PIXELS:
                return inpt
            top, left, height, width = 0, 0, *dimensions_of(inpt)[1:]  # a crop is always a copy
        return self._call_kernel(F.crop, inpt, top=top, left=left, height=height, width=width)


def _to_xyxy(values: Array, format: str) -> Array:
    return coordinates.convert_format(values, format, "XYXY").astype(np.float64)


def _is_in_window(window: Array, boxes: Array) -> Array:
    return np.asarray(is_center_inside(window[None], boxes)[0])


def _zero_dropped(values: Array, kept: Array) -> Array:
    return np.where(kept[:, None], values, 0) if len(kept) == len(values) else values


def _count(values: Array) -> int:
    return len(values)


class RandomIoUCrop(Transform):
    """SSD's crop: a random window whose intersection over union with some box is at least one of `sampler_options`.

    An option of 1 or more leaves the sample alone. Boxes whose center is outside the window become zeros, which
    `SanitizeBoundingBoxes` removes.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: list[float] | None = None,
        trials: int = 40,
    ) -> None:
        super().__init__()
        self.min_scale, self.max_scale = min_scale, max_scale
        self.min_aspect_ratio, self.max_aspect_ratio = min_aspect_ratio, max_aspect_ratio
        self.options = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0] if sampler_options is None else sampler_options
        if not self.options:
            raise ValueError("sampler_options is empty")
        self.trials = trials

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if not (has_any(flat_inputs, Kind.BOXES) and has_any(flat_inputs, Kind.PIL | Kind.IMAGE | Kind.TENSOR)):
            raise TypeError("the sample needs an image and BoundingBoxes")

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        given, (height, width) = get_bounding_boxes(flat_inputs), query_size(flat_inputs)
        traced = isinstance(given, PointsTracer)
        values, format = (
            (given.values, given.format)
            if traced
            else (as_plain_tensor(given).double().numpy(force=True)[None], given.format.name)
        )
        if format not in coordinates.AXIS_ALIGNED:
            raise ValueError(f"it takes no rotated boxes, but their format is {format}")
        boxes = for_sample(_to_xyxy, values, format=format)
        scale, ratio = (self.min_scale, self.max_scale), (self.min_aspect_ratio, self.max_aspect_ratio)
        settings = {"scale": scale, "ratio": ratio, "thresholds": tuple(self.options), "trials": self.trials}
        window = for_sample(pick_window_by_overlap, uniform(), boxes, height, width, **settings)
        left, top, right, bottom = draws.unpack_vector(window, 4)
        found, kept = right > left, for_sample(_is_in_window, window, boxes)
        size = {"height": where(found, bottom - top, height), "width": where(found, right - left, width)}
        params = {"top": draws.mark_inside(top) if self.max_scale <= 1 else top, "left": left, **size}
        if traced:
            return {**params, "is_within_crop_area": kept, "found": found}
        return {**params, "is_within_crop_area": torch.from_numpy(expect_rows(kept).reshape(-1))} if found else {}

    def _crop(self, inpt: Any, params: dict[str, Any]) -> Any:
        result = self._call_kernel(F.crop, inpt, **{name: params[name] for name in ("top", "left", "height", "width")})
        if kind_of(result) is not Kind.BOXES:
            return result
        kept = params["is_within_crop_area"]
        if not isinstance(result, PointsTracer):
            return wrap_like(as_plain_tensor(result).masked_fill(~kept[:, None], 0), type(result), result)
        counts = for_sample(_count, kept), for_sample(_count, result.values)
        check(equal(*counts), "all BoundingBoxes of a sample must have one length, not {} and {}", *counts)
        return result.replace(values=for_sample(_zero_dropped, result.values, kept))

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if isinstance(inpt, PointsTracer):
            return apply_if(params["found"], lambda points: self._crop(points, params), inpt)
        return self._crop(inpt, params) if params else inpt
