"""The arguments that decide a resize's output size and the region that it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Literal, NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import (
    Column,
    Condition,
    Planned,
    calculate,
    equal,
    fmax,
    fmin,
    is_known,
    is_same,
    logical_and,
    minimum,
    not_equal,
    require,
    where,
)
from stoker._ops.arguments import Floats, Rule, SampleFloat, SampleFloats, within
from stoker._ops.geometry.resampling import Axis
from stoker._ops.geometry.sizes import MAX_SIDE, round_to_float32

_SIZE = within(-MAX_SIDE, MAX_SIDE)
_NUMBER = Rule(lambda values: ~np.isnan(values), "a number")
_BEYOND_ANY_BUFFER = 2.0**40
_ASPECT_MODES = ("not_larger", "not_smaller")
_MIN_REGION_LENGTH = 1e-3
_MAX_WIDENING = 10.0  # of a region whose size is rounded up to one pixel
# The filter's work grows with the region, even outside the image.
_MAX_OVERHANG = 1024


class _Region(NamedTuple):
    """The part of one axis that is read."""

    low: Planned
    length: Planned
    flipped: Condition


def _compute_ratio(size: Array, length: Array) -> Array:
    """Divides in float32, as for every size here: that decides how a size that ends in a half is rounded."""
    ratio: Array = np.divide(size, length, dtype=np.float32)
    return ratio


def _scale_length(length: Array, scale: Array) -> Array:
    return np.asarray(length * scale, np.float32)


def _round_size(size: Array) -> Array:
    # An empty image has an infinite scale. fmod turns that into NaN and so into 1, and the resampler reports the cause.
    raised = np.fmod(np.add(size, 0.5, dtype=np.float64), np.inf)
    whole: Array = np.fmin(np.fmax(raised, 1.0), _BEYOND_ANY_BUFFER).astype(np.int64)
    return whole


def _compute_subpixel_step(length: Array, exact: Array, size: Array) -> Array:
    step: Array = length / np.maximum(exact, size / _MAX_WIDENING)
    return step


def _compute_margin(length: Array, step: Array, size: Array, alignment: Array) -> Array:
    margin: Array = (length - step * size) * alignment
    return margin


def _may_be_zero(size: Planned) -> bool:
    return isinstance(size, Column) or size == 0


def _are_all_zero(sizes: Sequence[Planned]) -> Condition:
    return reduce(logical_and, (equal(size, 0) for size in sizes)) if all(map(_may_be_zero, sizes)) else False


def _compute_mean_scale(sizes: Sequence[Planned], lengths: Sequence[Planned]) -> Planned:
    """The geometric mean of the scales of the axes that were given a size."""
    sized = [(size, length) for size, length in zip(sizes, lengths, strict=True) if not is_known(size, 0)]
    scales = [calculate(_compute_ratio, size, length) for size, length in sized]
    return scales[0] if len(sized) == 1 and not _may_be_zero(sized[0][0]) else calculate(_geometric_mean, *scales)


def _geometric_mean(*scales: Array) -> Array:
    product = reduce(np.multiply, (np.where(scale == 0, 1.0, scale.astype(np.float64)) for scale in scales))
    mean: Array = product ** (1 / np.maximum(sum(scale != 0 for scale in scales), 1))
    return mean


@dataclass(frozen=True)
class ResizeGeometry:
    """The output's size, and the part of the input that fills it.

    Args:
        size: The output's height and width (after its depth, for volumes), or one number for all. In this and the
            other sizes, 0 leaves the extent to `mode`, a negative number flips the axis, and fractions are allowed.
        resize_x: The output's width.
        resize_y: The output's height.
        resize_z: The output's depth, for volumes.
        resize_shorter: The length of the shorter side. The aspect ratio stays.
        resize_longer: The length of the longer side. The aspect ratio stays.
        mode: With "default", extents that are not given follow the mean scale of the others; with "stretch", they
            stay. "not_larger" and "not_smaller" keep the aspect ratio, and take the size as a bound.
        max_size: The largest extent allowed, for all axes or for each, or 0 for none. It wins over the other sizes.
        subpixel_scale: Whether to keep the scale of a fractional size, by moving the region's edges about its centre.
            Otherwise the region is stretched to the rounded size.
        roi_start: Where the region to resize starts, in the order of `size`. The filter also reads around it.
        roi_end: Where the region ends. An end before the start flips the axis, unless `mode` is "default" or
            "stretch" and the axis is given no size.
        roi_relative: Whether the region is given in fractions of the input's extents, and not in pixels.
    """

    size: Annotated[SampleFloats, _SIZE] | None = None
    resize_x: Annotated[SampleFloat, _SIZE] = 0.0
    resize_y: Annotated[SampleFloat, _SIZE] = 0.0
    resize_z: Annotated[SampleFloat, _SIZE] = 0.0
    resize_shorter: Annotated[SampleFloat, _SIZE] = 0.0
    resize_longer: Annotated[SampleFloat, _SIZE] = 0.0
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default"
    max_size: Annotated[Floats, _NUMBER] | None = None
    subpixel_scale: bool = True
    roi_start: Annotated[SampleFloats, _SIZE] | None = None
    roi_end: Annotated[SampleFloats, _SIZE] | None = None
    roi_relative: bool = False

    def plan_axes(
        self,
        extents: Sequence[Planned],
        given: frozenset[str],
        rounding: str = "round",
        alignment: Sequence[Planned] = (),
    ) -> list[Axis]:
        """Plans each axis of an input with these spatial extents. `given` names the arguments that the user passed.

        `rounding` and `alignment` are those of `tensor_resize`.
        """
        mode, requested = self._read_request(len(extents), given)
        regions = self._read_regions(extents)
        sizes = [calculate(round_to_float32, abs(size)) for size in requested]
        exact_sizes = self._compute_exact_sizes(mode, sizes, [region.length for region in regions])
        axes: list[Axis] = []
        for region, exact, size in zip(regions, exact_sizes, requested, strict=True):
            flipped = size < 0
            if not is_known(region.flipped, False):
                # As in DALI, an axis that is left without a size runs forwards.
                unsized = _are_all_zero(sizes if mode in _ASPECT_MODES else [size])
                flipped = where(unsized, False, not_equal(region.flipped, flipped))
            axes.append(self._plan_axis(region, exact, flipped, rounding, alignment[len(axes)] if alignment else 0.5))
        return axes

    def _read_request(self, count: int, given: frozenset[str]) -> tuple[str, Sequence[Planned]]:
        by_axis = sorted(given & {"resize_x", "resize_y", "resize_z"})
        ways = sorted(given & {"size", "resize_shorter", "resize_longer"}) + by_axis[:1]
        if not ways:
            raise TypeError("it needs a size: give size, resize_x, resize_y, resize_shorter or resize_longer")
        if len(ways) > 1:
            raise TypeError(f"{' and '.join(ways)} cannot be given together")
        if self.size is not None:
            return self.mode, self.size.entries(count, repeat_single=True)
        if by_axis:
            if count == 2 and not is_known(self.resize_z, 0):
                raise ValueError("resize_z needs a volume, but the input's layout has no D axis")
            return self.mode, (self.resize_z, self.resize_y, self.resize_x)[-count:]
        if "mode" in given:
            raise TypeError(f"mode and {ways[0]} cannot be given together")
        if "resize_shorter" in given:
            return "not_smaller", [self.resize_shorter] * count
        return "not_larger", [self.resize_longer] * count

    def _read_regions(self, extents: Sequence[Planned]) -> list[_Region]:
        if self.roi_start is None and self.roi_end is None:
            return [_Region(0, extent, False) for extent in extents]
        if self.roi_start is None or self.roi_end is None:
            raise TypeError("roi_start and roi_end must be given together")
        regions = []
        corners = (corner.entries(len(extents), repeat_single=True) for corner in (self.roi_start, self.roi_end))
        for extent, *ends in zip(extents, *corners, strict=True):
            start, end = (calculate(round_to_float32, at) for at in ends)
            if self.roi_relative:
                start, end = (calculate(round_to_float32, at * extent) for at in (start, end))
            low, length = minimum(start, end), calculate(round_to_float32, abs(end - start))
            fits = length <= np.maximum(extent, _MAX_OVERHANG) * _MAX_OVERHANG
            require(fits, "roi_start and roi_end span {} pixels, far more than the input's {}", length, extent)
            margin = where(length < _MIN_REGION_LENGTH, _MIN_REGION_LENGTH / 2, 0)
            regions.append(_Region(low - margin, length + 2 * margin, end < start))
        return regions

    def _compute_exact_sizes(self, mode: str, sizes: Sequence[Planned], lengths: Sequence[Planned]) -> list[Planned]:
        """The output's extents before they are rounded."""
        limits = self._read_limits(len(sizes))
        unsized = _are_all_zero(sizes)
        if is_known(unsized, True):
            return list(lengths)
        if mode in _ASPECT_MODES:
            exact = _keep_aspect_ratio(mode == "not_larger", sizes, lengths, limits)
        else:
            scale = _compute_mean_scale(sizes, lengths) if mode == "default" and any(map(_may_be_zero, sizes)) else 1.0
            exact = [
                where(equal(s, 0), calculate(_scale_length, n, scale), s) for s, n in zip(sizes, lengths, strict=True)
            ]
            exact = [minimum(size, limits[axis]) if axis in limits else size for axis, size in enumerate(exact)]
        return [where(unsized, length, size) for length, size in zip(lengths, exact, strict=True)]

    def _read_limits(self, count: int) -> dict[int, float]:
        """The largest size of each axis that has one."""
        if self.max_size is None:
            return {}
        if len(self.max_size) not in (1, count):
            raise ValueError(f"max_size must have 1 or {count} numbers, not {len(self.max_size)}")
        limits = np.resize(np.array(self.max_size, np.float32), count).tolist()
        return {axis: limit for axis, limit in enumerate(limits) if limit > 0}

    def _plan_axis(
        self, region: _Region, exact: Planned, flipped: Condition, rounding: str, alignment: Planned
    ) -> Axis:
        size = calculate(
            _round_size, exact if rounding == "round" else (np.ceil if rounding == "ceil" else np.floor)(exact)
        )
        origin = region.low if is_known(flipped, False) else where(flipped, region.low + region.length, region.low)
        if not self.subpixel_scale or is_same(exact, size):
            return Axis(size, origin, region.length / size, flipped)
        step = calculate(_compute_subpixel_step, region.length, exact, size)
        margin = calculate(_compute_margin, region.length, step, size, alignment)
        return Axis(size, origin + (margin * where(flipped, -1, 1)), step, flipped)


def _keep_aspect_ratio(
    fit_inside: bool, sizes: Sequence[Planned], lengths: Sequence[Planned], limits: Mapping[int, float]
) -> list[Planned]:
    scales = [calculate(_compute_ratio, size, length) for size, length in zip(sizes, lengths, strict=True)]
    # NaN stands for an axis without a size: fmin and fmax pass it over.
    bounds = [where(equal(size, 0), np.nan, scale) for size, scale in zip(sizes, scales, strict=True)]
    scale = reduce(fmin if fit_inside else fmax, bounds)
    for axis, limit in limits.items():
        scale = minimum(scale, limit / lengths[axis])
    return [
        where(equal(bound, scale), size, calculate(_scale_length, length, scale))
        for size, length, bound in zip(sizes, lengths, bounds, strict=True)
    ]
