"""Resizing with the results of OpenCV. Planning is in Python's numbers, for one image."""

from typing import Literal, NamedTuple

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Planned
from stoker._ir.primitives import Filter, Intermediate, Tensor, WholeSampling
from stoker._ops.geometry.resampling import resample

Method = Literal["nearest", "linear", "cubic", "area", "lanczos4", "linear-exact", "nearest-exact"]


class Filtering(NamedTuple):
    filter: int
    radius_down: float
    radius_across: float
    intermediate: int = int(Intermediate.FLOATS)


def _make_filtering(kind: Filter, radius: float, between: Intermediate = Intermediate.FLOATS) -> Filtering:
    return Filtering(int(kind), radius, radius, int(between))


_USUAL: dict[Method, Filtering] = {
    "nearest": _make_filtering(Filter.NEAREST_START, 0.0),
    "nearest-exact": _make_filtering(Filter.NEAREST_SUMMED, 0.0),
    "linear": _make_filtering(Filter.TRIANGLE, 1.0),
    "linear-exact": _make_filtering(Filter.TRIANGLE, 1.0),
    "cubic": _make_filtering(Filter.SHARP_CUBIC, 2.0),
    "lanczos4": _make_filtering(Filter.LANCZOS4, 4.0),
}
_PAIRS, _EXACT_PAIRS = (
    _make_filtering(Filter.TRIANGLE, 1.0, kind) for kind in (Intermediate.PAIRS, Intermediate.EXACT_PAIRS)
)
_BY_TYPE: dict[DType, dict[Method, Filtering]] = {
    np.dtype(np.uint8): _USUAL | {"linear": _PAIRS, "linear-exact": _EXACT_PAIRS},
    np.dtype(np.float32): _USUAL | {"linear": _EXACT_PAIRS, "linear-exact": _EXACT_PAIRS},
}


def compute_scales(
    method: Method, old: tuple[int, ...], new: tuple[int, ...], factor: float | None = None
) -> tuple[float, float]:
    """The source's pixels for each of the result's, down and across. The last bit decides which pixel is nearest.

    `factor` is what `new` was rounded from, if both sides were multiplied by one number.
    """
    if method == "nearest-exact":
        return old[0] / new[0], old[1] / new[1]
    if factor is not None:
        return 1 / factor, 1 / factor
    return 1 / (new[0] / old[0]), 1 / (new[1] / old[1])


def choose_filtering(method: Method, down: float, across: float, dtype: DType) -> Filtering:
    """Only that of "area" depends on the scales: it averages only if neither axis grows."""
    usual = _BY_TYPE.get(dtype, _USUAL)
    if method != "area":
        return usual[method]
    if down == across == 2:
        return usual["linear"]  # the same, and faster
    if down >= 1 and across >= 1:
        return Filtering(int(Filter.AREA), down / 2, across / 2)
    return Filtering(int(Filter.AREA_PAIR), max(down / 2, 1.0), max(across / 2, 1.0), usual["linear"].intermediate)


def resize_by_scales(
    image: Tensor,
    height: Planned,
    width: Planned,
    down: Planned,
    across: Planned,
    kind: Planned,
    radius_down: Planned,
    radius_across: Planned,
    between: Planned,
) -> Tensor:
    """Resizes the first two axes, by what `compute_scales` and `choose_filtering` gave. The type stays."""
    samplings = WholeSampling(kind, 0.0, down, radius_down), WholeSampling(kind, 0.0, across, radius_across)
    return resample(image, 0, (height, width), samplings, image.dtype, image.layout, between=between)
