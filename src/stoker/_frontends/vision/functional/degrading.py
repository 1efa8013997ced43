"""Blur, noise, compression and erasing."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch

from stoker._frontends.dali.operators.filters.blur import LARGEST_SIGMA, LARGEST_WINDOW, convolved, gaussian_windows
from stoker._frontends.vision.functional.adjustments import adjustment, for_images_and_videos, require_channels
from stoker._frontends.vision.functional.color import as_floats, repeated
from stoker._frontends.vision.functional.conversion import pil_to_tensor, to_pil_image
from stoker._frontends.vision.tracing.arithmetic import clamp, combine, truncate
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._ir.columns import Column, Planned, calculate, stack
from stoker._ir.primitives import Copy, Random, Tensor, make
from stoker._ir.primitives.camera import JpegRoundTrip
from stoker._ir.primitives.painting import Figure, Paint
from stoker._ir.tensors import cropped, tensor_of
from stoker._ir.terms import Operand, converted, evaluated, saturated, term
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.planning import is_number
from stoker._lazy.trace import Trace, current_trace
from stoker._lazy.tracers import GraphBreak, ImageTracer, Tracer, kind_of, require_usable


def active_trace() -> Trace:
    trace = current_trace()
    assert trace is not None
    return trace


def kernel_sizes(given: Any) -> tuple[int, int]:
    """Across and down."""
    sizes = tuple(given) if isinstance(given, Sequence) else (int(given),) * 2
    if len(sizes) != 2 or not all(0 < size <= LARGEST_WINDOW and size % 2 == 1 for size in sizes):
        raise ValueError(f"kernel_size must be one or two odd numbers from 1 to {LARGEST_WINDOW}, not {given!r}")
    return sizes[0], sizes[1]


def _sigmas(given: Any) -> Sequence[Planned]:
    if not is_number(given) and not isinstance(given, list | tuple):
        raise TypeError(f"sigma must be a number or a sequence of them, not {type(given).__name__}")
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) not in (1, 2):
        raise ValueError(f"sigma must have 1 or 2 numbers, not {len(values)}")
    return values[0], values[-1]


def _check_blur(inpt: Any, kernel_size: Any, sigma: Any) -> None:
    if sigma is None and kernel_size is None:
        raise ValueError("kernel_size and sigma cannot both be None")
    for value in () if sigma is None else _sigmas(sigma):
        if isinstance(value, Column):
            continue
        if kernel_size is None and not 0 <= value <= LARGEST_SIGMA:
            raise ValueError(f"sigma must be from 0 to {LARGEST_SIGMA}, not {sigma}")
        if kernel_size is not None and not value > 0:
            raise ValueError(f"with a kernel_size, sigma must be positive, not {sigma}")


def _blurred_in_pillow(image: PIL.Image.Image, kernel_size: Any, sigma: Any) -> Any:
    return to_pil_image(gaussian_blur(pil_to_tensor(image), kernel_size, sigma), image.mode)


@adjustment(varying=("sigma",), check=_check_blur, in_pillow=_blurred_in_pillow)
def gaussian_blur(inpt: Any, kernel_size: int | Sequence[int] | None, sigma: Any = None) -> Any:
    """Blurs with a Gaussian. Beyond an edge the image is mirrored.

    Args:
        inpt: An image or a video.
        kernel_size: The odd number of taps: one, or one across and one down. None reaches three sigmas to either side,
            and a sigma of 0 then changes nothing.
        sigma: The standard deviation, in the same way. By default it is `0.15 * kernel_size + 0.35`.
    """
    sizes = (0, 0) if kernel_size is None else kernel_sizes(kernel_size)
    sigmas = (0.0, 0.0) if sigma is None else _sigmas(sigma)
    across, down = (calculate(gaussian_windows, *pair) for pair in zip(sigmas, sizes, strict=True))
    return inpt.with_tensor(convolved(inpt.tensor, inpt.axis, (down, across), inpt.tensor.dtype))


def _check_noise(inpt: Any, mean: float, sigma: float, clip: bool) -> None:
    if kind_of(inpt) is Kind.PIL:
        raise ValueError("it takes no PIL images. Convert with ToImage() first")
    if sigma < 0:
        raise ValueError(f"sigma must not be negative, but is {sigma}")


@adjustment(varying=("mean", "sigma"), check=_check_noise)
def gaussian_noise(inpt: Any, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> Any:
    """Adds a normally distributed number to each element of a float or uint8 tensor.

    `mean` and `sigma` are shares of white. Without `clip`, floats may leave the range from 0 to 1, and bytes wrap.
    """
    source, of_bytes = inpt.tensor, inpt.dtype is torch.uint8
    if not of_bytes and not inpt.dtype.is_floating_point:
        raise ValueError(f"it takes floats or uint8, not {inpt.dtype}")
    unit = 255 if of_bytes else 1
    normal = make(Random(active_trace().noise_stream(), True), as_floats(source).dtype, source.shape, source.layout)
    noise: Operand = combine("add", combine("multiply", normal, sigma * unit), mean * unit)
    if of_bytes:
        total = term("add", saturated(source, np.int32), truncate(noise, np.int32))
        return inpt.with_tensor(evaluated((saturated if clip else converted)(total, np.uint8)))
    total = term("add", source, noise)
    return inpt.with_tensor(evaluated(clamp(total, 0, 1) if clip else total))


def _check_quality(image: Any, quality: int) -> None:
    if not 1 <= quality <= 100:
        raise ValueError(f"quality must be from 1 to 100, not {quality}")


def _compressed_in_pillow(image: PIL.Image.Image, quality: int) -> PIL.Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    with PIL.Image.open(file) as read:
        return read.copy()


@adjustment(varying=("quality",), check=_check_quality, in_pillow=_compressed_in_pillow)
def jpeg(image: Any, quality: int) -> Any:
    """What saving a uint8 image as a JPEG of a quality from 1 to 100, and loading it, would give."""
    if image.dtype is not torch.uint8:
        raise RuntimeError(f"it takes uint8, not {image.dtype}")
    require_channels(image, RuntimeError)
    # Grey has no chroma, so it goes through the same steps as in a file of one component.
    pixels = image.with_layout(True)
    source = pixels.tensor
    rgb = source if image.channels == 3 else repeated(pixels, source, 3)
    result = make(JpegRoundTrip(rgb, quality), np.uint8, rgb.shape, rgb.layout)
    return pixels.with_tensor(result if image.channels == 3 else cropped(result, {pixels.channel_axis: (0, 1)}))


class Filling(NamedTuple):
    """Stands for the `v` of `erase` while tracing: a number or one for each channel, or else CHW noise."""

    numbers: Sequence[float] = (0.0,)
    noise: Tensor | None = None


def _as_elements(values: Operand, dtype: np.dtype[Any]) -> Tensor:
    """Converts as an assignment in torch does."""
    return evaluated(converted(truncate(values, np.int64), dtype) if dtype.kind in "iu" else saturated(values, dtype))


def _erased(
    pixels: ImageTracer, start: tuple[Planned, Planned], size: tuple[Planned, Planned], filling: Filling
) -> ImageTracer:
    pixels = pixels.with_layout(pixels.interleaved and filling.noise is None)
    source = pixels.tensor
    numbers = tensor_of(np.array([filling.numbers]), np.float32, (len(filling.numbers),))
    box = tuple(tensor_of(stack(*pair), np.float32, (1, 2)) for pair in (start, size))
    axes = stack(pixels.axis, pixels.axis + 1)
    paint = Paint(source, _as_elements(numbers, source.dtype), box, Figure.BOX, axes, pixels.channel_axis)
    painted = make(paint, source.dtype, source.shape, source.layout)
    if filling.noise is None:
        return pixels.with_tensor(painted)
    placed = Copy(_as_elements(filling.noise, source.dtype), (0, -start[0], -start[1]))
    patch = make(placed, source.dtype, source.shape[-3:])
    return pixels.with_tensor(evaluated(term("bit_or" if source.dtype == bool else "add", painted, patch)))


@functional(PICTURES, on_real_values=True)
def erase(inpt: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Overwrites `h` rows from row `i` and `w` columns from column `j` with `v`, a tensor that broadcasts to them."""
    if isinstance(inpt, Tracer):
        if getattr(inpt, "mode", None) not in (None, "L", "RGB"):
            raise GraphBreak("the image's mode is neither L nor RGB")
        pixels: Any = require_usable(inpt)
        return _erased(pixels, (i, j), (h, w), v)
    if kind_of(inpt) is Kind.PIL:
        return to_pil_image(erase(pil_to_tensor(inpt), i, j, h, w, v, True), inpt.mode)
    result = as_plain_tensor(inpt) if inplace else as_plain_tensor(inpt).clone()
    result[..., i : i + h, j : j + w] = v
    return inpt if inplace else wrap_like(result, type(inpt), inpt)


gaussian_blur_image, gaussian_blur_video = for_images_and_videos(gaussian_blur)
gaussian_noise_image, gaussian_noise_video = for_images_and_videos(gaussian_noise)
jpeg_image, jpeg_video = for_images_and_videos(jpeg)
erase_image, erase_video = for_images_and_videos(erase)
