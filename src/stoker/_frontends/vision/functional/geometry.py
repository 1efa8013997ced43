"""Crops, padding, flips and resizing."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.vision.direct import by_pillow, by_torch
from stoker._frontends.vision.geometry import moves
from stoker._frontends.vision.geometry.arguments import Fill, parse_border, parse_margins, parse_size, to_integer
from stoker._frontends.vision.geometry.draws import InnerStart
from stoker._frontends.vision.interpolation import InterpolationMode, to_interpolation_mode
from stoker._frontends.vision.tracing.functionals import functional
from stoker._ir.columns import Planned, calculate, maximum, minimum
from stoker._ir.primitives import Border
from stoker._lazy.kinds import PICTURES, POINTS, SPATIAL, Kind
from stoker._lazy.planning import check, is_number
from stoker._ops.geometry.sizes import Size, scale_size

Interpolation = InterpolationMode | str | int

_WINDOW = ("top", "left", "height", "width")


@functional(SPATIAL, by_pillow=by_pillow.horizontal_flip, by_torch=by_torch.horizontal_flip)
def horizontal_flip(inpt: Any) -> Any:
    """Swaps left and right."""
    return moves.flip(inpt, vertically=False)


@functional(SPATIAL, by_pillow=by_pillow.vertical_flip, by_torch=by_torch.vertical_flip)
def vertical_flip(inpt: Any) -> Any:
    """Swaps top and bottom."""
    return moves.flip(inpt, vertically=True)


def _check_size(size: Sequence[Planned], least: int) -> Size:
    height, width = (to_integer(length, "size") for length in size)
    check(minimum(height, width) >= least, "the result cannot be {} high and {} wide", height, width)
    return height, width


@functional(SPATIAL, varying=_WINDOW, by_pillow=by_pillow.crop, by_torch=by_torch.crop)
def crop(inpt: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cuts out a window. What it has outside the input is 0."""
    if isinstance(top, InnerStart):
        return moves.crop_inside(inpt, top, left, (height, width))
    return moves.crop(inpt, to_integer(top, "top"), to_integer(left, "left"), _check_size((height, width), 0))


def _halve_margin(spare: Array, pixels: bool) -> Array:
    # torchvision rounds to even, but not when it pads pixels.
    half = spare / 2
    return (np.where(spare < 0, half, np.rint(half)) if pixels else np.rint(half)).astype(np.int64)


def _locate_center_crop(inpt: Any, size: Size) -> list[Planned]:
    pixels = inpt.kind not in POINTS
    return [
        calculate(_halve_margin, length - kept, pixels=pixels) for length, kept in zip(inpt.size, size, strict=True)
    ]


@functional(SPATIAL, varying=("output_size",), by_pillow=by_pillow.center_crop, by_torch=by_torch.center_crop)
def center_crop(inpt: Any, output_size: int | Sequence[int]) -> Any:
    """Cuts out the middle. An input that is too small is padded with 0."""
    size = _check_size(parse_size(output_size), 0)
    top, left = _locate_center_crop(inpt, size)
    return moves.crop(inpt, top, left, size)


@functional(PICTURES, varying=("size",), by_pillow=by_pillow.five_crop, by_torch=by_torch.five_crop)
def five_crop(inpt: Any, size: int | Sequence[int]) -> Any:
    """The top left, top right, bottom left and bottom right corners, and the middle."""
    kept = _check_size(parse_size(size), 0)
    bottom, right = inpt.size[0] - kept[0], inpt.size[1] - kept[1]
    check(np.minimum(bottom, right) >= 0, "crops of {} x {} do not fit into {} x {}", *kept, *inpt.size)
    starts: list[Any] = [(0, 0), (0, right), (bottom, 0), (bottom, right), _locate_center_crop(inpt, kept)]
    return tuple(moves.crop_inside(inpt, top, left, kept) for top, left in starts)


@functional(PICTURES, varying=("size",), by_pillow=by_pillow.ten_crop, by_torch=by_torch.ten_crop)
def ten_crop(inpt: Any, size: int | Sequence[int], vertical_flip: bool = False) -> Any:
    """The crops of `five_crop`, and then those of the flipped input."""
    return five_crop(inpt, size) + five_crop(moves.flip(inpt, vertical_flip), size)


def _check_fill(inpt: Any, fill: Any, border: Border) -> None:
    several = isinstance(fill, list | tuple)
    if not (several or fill is None or is_number(fill)):
        raise TypeError(f"fill must be a number, or one for each channel, not {fill!r}")
    if several and inpt.kind is Kind.MASK:
        raise ValueError(f"fill must be a single number for masks, not {fill}")
    if inpt.kind is Kind.PIL:
        return
    if several and len(fill) > 1 and border is not Border.CONSTANT:
        raise ValueError(f'fill is {fill}, which needs padding_mode="constant"')
    if several and len(fill) not in (1, inpt.channels):
        raise RuntimeError(f"fill has {len(fill)} numbers, but there are {inpt.channels} channels")
    dtype = inpt.tensor.dtype
    if (
        is_number(fill)
        and border is Border.CONSTANT
        and dtype.kind in "iu"
        and abs(fill) > np.iinfo(dtype).max + (dtype.kind == "i" and fill < 0)
    ):
        raise RuntimeError(f"fill is {fill}, which {inpt.dtype} cannot hold")


@functional(SPATIAL, varying=("padding",), by_pillow=by_pillow.pad, by_torch=by_torch.pad)
def pad(inpt: Any, padding: int | Sequence[int], fill: Fill = None, padding_mode: str = "constant") -> Any:
    """Adds margins, or cuts off negative ones.

    Args:
        inpt: What to pad.
        padding: One number, two for left and right and for top and bottom, or four for left, top, right and bottom.
        fill: A number, or one for each channel.
        padding_mode: "constant", "edge", "reflect" (c b | a b c) or "symmetric" (b a | a b c).
    """
    left, top, right, bottom = parse_margins(padding)
    border = parse_border(padding_mode)
    if inpt.kind not in POINTS:
        _check_fill(inpt, fill, border)
    elif border is not Border.CONSTANT:
        raise ValueError(f'boxes and key points need padding_mode="constant", not {padding_mode!r}')
    size = _check_size((inpt.size[0] + (top + bottom), inpt.size[1] + (left + right)), 0)
    return moves.crop(inpt, -top, -left, size, fill if border is Border.CONSTANT else 0, border)


def _compute_new_size(old: Size, size: Any, max_size: Planned | None) -> Size:
    if size is None:
        if not is_number(max_size):
            raise ValueError(f"without a size, max_size must be an int, not {max_size!r}")
        return _check_size(scale_size(old, max_size, maximum(*old)), 1)
    lengths = [size] if is_number(size) else list(size)
    if len(lengths) == 2 and max_size is None:
        return _check_size(lengths, 1)
    if len(lengths) != 1:
        raise ValueError(f"size must be one number, or two if there is no max_size, not {len(lengths)}")
    shorter = to_integer(lengths[0], "size")
    check(shorter > 0, "size must be positive, not {}", shorter)
    check(minimum(*old) > 0, "an empty image cannot be resized")
    new = scale_size(old, shorter, minimum(*old))
    if max_size is None:
        return new
    check(max_size > shorter, "max_size is {}, but must be more than size, which is {}", max_size, shorter)
    return _check_size(scale_size(new, minimum(maximum(*new), max_size), maximum(*new)), 1)


def _choose_resize_method(inpt: Any, interpolation: Interpolation, antialias: bool | None) -> str:
    method: str = to_interpolation_mode(interpolation).value
    if inpt.kind is Kind.PIL and antialias is False:
        warnings.warn("antialias=False has no effect on PIL images", stacklevel=1)
    if inpt.kind in POINTS or moves.holds_labels(inpt):
        return method if method == "nearest-exact" else "nearest"
    if inpt.kind is not Kind.PIL and method in ("box", "hamming"):
        raise NotImplementedError(f"the interpolation {method!r} is only for PIL images")
    if inpt.kind is not Kind.PIL and method == "lanczos" and not antialias:
        raise ValueError("the interpolation 'lanczos' needs antialias=True")
    return method


@functional(SPATIAL, varying=("size", "max_size"), by_pillow=by_pillow.resize, by_torch=by_torch.resize)
def resize(
    inpt: Any,
    size: int | Sequence[int] | None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resizes to a height and a width, or in proportion, so that the shorter side is `size`.

    The longer side is then at most `max_size`, and exactly that if `size` is None. Masks take the nearest pixels.
    """
    method = _choose_resize_method(inpt, interpolation, antialias)
    return moves.resize(inpt, _compute_new_size(inpt.size, size, max_size), method, bool(antialias))


@functional(SPATIAL, varying=(*_WINDOW, "size"), by_pillow=by_pillow.resized_crop, by_torch=by_torch.resized_crop)
def resized_crop(
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: int | Sequence[int],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """`crop`, and then `resize`."""
    interpolation = InterpolationMode.NEAREST if inpt.kind is Kind.MASK else interpolation
    return resize(crop(inpt, top, left, height, width), size, interpolation, antialias=antialias)


hflip, vflip = horizontal_flip, vertical_flip
