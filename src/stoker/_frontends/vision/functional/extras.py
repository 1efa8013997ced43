"""The functionals behind the transforms that torchvision lacks. Each keeps an image's shape and type."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from stoker._frontends.vision.tracing.arguments import Constant, make_noise_stream, plan_argument
from stoker._frontends.vision.tracing.functionals import functional
from stoker._ir.columns import stack
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._lazy.kinds import PICTURES
from stoker._lazy.tracers import ImageTracer
from stoker._ops.arguments import FINITE, SampleFloat, SampleFloats, SampleInt, kind_of
from stoker._ops.color import histograms, levels
from stoker._ops.drawing import erasing, figures
from stoker._ops.filters import blur, linear, rank
from stoker._ops.random import noise
from stoker._ops.tensor.elementwise import align_with_axis, promote_to_float

# The type of each setting of a drawing transform, and what None stands for.
_DRAWING_SETTINGS: dict[str, tuple[Any, Any]] = {
    "color": (SampleFloats, None),
    "radius": (SampleFloats, None),
    "text": (figures.Texts, None),
    "thickness": (figures.Thickness, 1),
    "size": (figures.FontSize, 10),
    "filled": (SampleInt, False),
    "normalized": (bool, False),
}


def _check_mode(pixels: ImageTracer) -> None:
    if pixels.mode in ("1", "P", "PA"):
        raise TypeError(f'the mode "{pixels.mode}" has no levels to change. Convert with image.convert("RGB") first')


def _check_numbers(pixels: ImageTracer) -> None:
    _check_mode(pixels)
    if pixels.tensor.dtype == bool:
        raise TypeError("the input must hold numbers, not bools: convert it with fn.cast")


@functional(PICTURES, varying=("factor", "shift"), by_peer=None)
def scale_and_shift(inpt: Any, factor: Any = None, shift: Any = None, center: float | None = 0) -> Any:
    """`factor` and `shift` are lists of one number, or of one for each channel. A `center` of None is mid-grey."""
    _check_numbers(inpt)
    source, working = inpt.tensor, promote_to_float(inpt.tensor.dtype)

    def to_tensor(name: str, given: Any) -> Tensor | None:
        if given is None:
            return None
        amounts = plan_argument(name, given, SampleFloats)
        return align_with_axis(amounts.values, working, amounts.length, source, inpt.channel_axis)

    result = levels.scale_and_shift(
        source,
        to_tensor("factor", factor),
        to_tensor("shift", shift),
        center=levels.mid_grey_of(source.dtype) if center is None else plan_argument("center", center, float),
        working=working,
        dtype=source.dtype,
        layout=source.layout,
    )
    return inpt.with_tensor(result)


@functional(PICTURES, by_peer=None)
def apply_table(inpt: Any, table: Constant) -> Any:
    _check_mode(inpt)
    return inpt.with_tensor(
        levels.apply_table(inpt.tensor, evaluate_term(saturate_cast(table.to_tensor(), inpt.tensor.dtype)))
    )


def _choose_shared_axis(pixels: ImageTracer, per_channel: bool) -> int | None:
    return None if per_channel else pixels.channel_axis


@functional(PICTURES, varying=("loc", "scale"), by_peer=None)
def add_gaussian_noise(inpt: Any, per_channel: bool, loc: Any, scale: Any) -> Any:
    _check_numbers(inpt)
    moments = plan_argument("loc", loc, SampleFloat), plan_argument("scale", scale, SampleFloat)
    axis = _choose_shared_axis(inpt, per_channel)
    return inpt.with_tensor(noise.add_gaussian_noise(inpt.tensor, make_noise_stream(), axis, *moments))


@functional(PICTURES, varying=("prob",), by_peer=None)
def drop_out(inpt: Any, per_channel: bool, prob: Any) -> Any:
    _check_numbers(inpt)
    source, axis, prob = (
        inpt.tensor,
        _choose_shared_axis(inpt, per_channel),
        plan_argument("prob", prob, noise.Probability),
    )
    black = align_with_axis(np.zeros((1, 1)), source.dtype, 1, source, inpt.channel_axis)
    return inpt.with_tensor(noise.drop_out(source, make_noise_stream(), axis, prob, black))


@functional(PICTURES, varying=("prob",), by_peer=None)
def invert_pixels(inpt: Any, per_channel: bool, prob: Any) -> Any:
    _check_numbers(inpt)
    axis, prob = _choose_shared_axis(inpt, per_channel), plan_argument("prob", prob, noise.Probability)
    return inpt.with_tensor(noise.invert_at_random(inpt.tensor, make_noise_stream(), axis, prob))


@functional(PICTURES, varying=("prob",), by_peer=None)
def add_salt_and_pepper(inpt: Any, per_channel: bool, prob: Any) -> Any:
    _check_numbers(inpt)
    source, axis, prob = (
        inpt.tensor,
        _choose_shared_axis(inpt, per_channel),
        plan_argument("prob", prob, noise.Probability),
    )
    white, black = (tensor_of(source.dtype.type(level), source.dtype) for level in (levels.white_of(source.dtype), 0))
    return inpt.with_tensor(noise.add_salt_and_pepper(source, make_noise_stream(), axis, prob, 0.5, white, black))


@functional(PICTURES, varying=("window_size",), by_peer=None)
def box_blur(inpt: Any, window_size: Any) -> Any:
    _check_mode(inpt)
    sizes = plan_argument("window_size", window_size, blur.BoxSizes).entries(2, repeat_single=True)
    return inpt.with_tensor(blur.box_blur(inpt.tensor, inpt.axis, sizes))


@functional(PICTURES, varying=("window_size",), by_peer=None)
def median_blur(inpt: Any, window_size: Any) -> Any:
    _check_mode(inpt)
    width, height = plan_argument("window_size", window_size, rank.MedianSizes).entries(2, repeat_single=True)
    return inpt.with_tensor(rank.median_blur(inpt.tensor, inpt.axis, height, width))


@functional(PICTURES, varying=("factor",), by_peer=None)
def sharpen(inpt: Any, factor: Any) -> Any:
    _check_mode(inpt)
    factor = plan_argument("factor", factor, Annotated[SampleFloat, FINITE])
    return inpt.with_tensor(linear.sharpen(inpt.tensor, inpt.axis, factor))


@functional(PICTURES, by_peer=None)
def clahe(inpt: Any, clip_limit: float, tiles: tuple[int, int]) -> Any:
    _check_mode(inpt)
    pixels, clip_limit = inpt.with_layout(True), plan_argument("clip_limit", clip_limit, Annotated[float, FINITE])
    rows, columns = (plan_argument("tiles", tiles[index], histograms.TileCount) for index in range(2))
    return pixels.with_tensor(histograms.equalize_adaptively(pixels.tensor, rows, columns, clip_limit, luma_only=True))


@functional(PICTURES, varying=("tile", "ratio", "angle", "shift_x", "shift_y"), by_peer=None)
def grid_mask(inpt: Any, tile: Any, ratio: Any, angle: Any, shift_x: Any, shift_y: Any) -> Any:
    _check_mode(inpt)
    tile = plan_argument("tile", tile, erasing.GridTile)
    numbers = {"ratio": ratio, "angle": angle, "shift_x": shift_x, "shift_y": shift_y}
    ratio, angle, shift_x, shift_y = (plan_argument(*item, erasing.GridNumber) for item in numbers.items())
    axes = stack(inpt.axis, inpt.axis + 1)
    return inpt.with_tensor(erasing.mask_grid(inpt.tensor, axes, tile, ratio, angle, (shift_x, shift_y)))


def check_drawing_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings of a drawing transform in their canonical form."""
    checked = {}
    for name, given in settings.items():
        annotation, default = _DRAWING_SETTINGS[name]
        if given is None and default is None:
            raise TypeError(f"the argument {name} is required")
        checked[name] = kind_of(annotation).check(name, default if given is None else given)
    return checked


@functional(PICTURES, by_peer=None)
def draw(inpt: Any, method: Callable[..., Tensor], geometry: Constant, settings: dict[str, Any]) -> Any:
    """Calls a method of `Painter`. Its arguments are the geometry, and the settings that the painter does not take."""
    _check_mode(inpt)
    planned = {
        name: kind_of(_DRAWING_SETTINGS[name][0]).plan(name, value)
        for name, value in check_drawing_settings(settings).items()
    }
    painter = figures.Painter(
        inpt.tensor, inpt.axis, inpt.channel_axis, planned.pop("color"), planned.pop("normalized")
    )
    return inpt.with_tensor(method(painter, geometry.to_tensor(), **planned))
