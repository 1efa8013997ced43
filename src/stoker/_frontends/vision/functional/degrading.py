"""Blur, noise, compression and erasing."""

import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch

from stoker._frontends.vision.direct import by_pillow
from stoker._frontends.vision.functional.adjustments import adjustment, make_image_and_video_variants, require_channels
from stoker._frontends.vision.functional.conversion import pil_to_tensor, to_pil_image
from stoker._frontends.vision.tracing.arguments import make_noise_stream
from stoker._frontends.vision.tracing.draws import as_public, index_below
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.limits import TINY, suits_torch
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.tracing.recording import is_recording
from stoker._ir.columns import Column, Planned, stack
from stoker._ir.primitives import Copy, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term, wrapping_cast
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.planning import is_number
from stoker._lazy.tracers import GraphBreak, ImageTracer, Tracer, kind_of, require_usable
from stoker._ops.color.compression import round_trip_jpeg
from stoker._ops.drawing.erasing import fill_boxes
from stoker._ops.filters.blur import MAX_SIGMA, MAX_WINDOW, plan_gaussian_window
from stoker._ops.filters.linear import convolve
from stoker._ops.random.distributions import draw_normal
from stoker._ops.tensor.elementwise import clamp, to_float, truncate


def check_kernel_size(given: Any) -> tuple[int, int]:
    """Checks a `kernel_size`, and returns its width and height."""
    sizes = tuple(given) if isinstance(given, Sequence) else (int(given),) * 2
    if len(sizes) != 2 or not all(0 < size <= MAX_WINDOW and size % 2 == 1 for size in sizes):
        raise ValueError(f"kernel_size must be one or two odd numbers from 1 to {MAX_WINDOW}, not {given!r}")
    return sizes[0], sizes[1]


def _to_sigma_pair(given: Any) -> Sequence[Planned]:
    if not is_number(given) and not isinstance(given, list | tuple):
        raise TypeError(f"sigma must be a number or a sequence of them, not {type(given).__name__}")
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) not in (1, 2):
        raise ValueError(f"sigma must have 1 or 2 numbers, not {len(values)}")
    return values[0], values[-1]


def _check_blur(inpt: Any, kernel_size: Any, sigma: Any) -> None:
    if sigma is None and kernel_size is None:
        raise ValueError("kernel_size and sigma cannot both be None")
    for value in () if sigma is None else _to_sigma_pair(sigma):
        if isinstance(value, Column):
            continue
        if kernel_size is None and not 0 <= value <= MAX_SIGMA:
            raise ValueError(f"sigma must be from 0 to {MAX_SIGMA}, not {sigma}")
        if kernel_size is not None and not value > 0:
            raise ValueError(f"with a kernel_size, sigma must be positive, not {sigma}")


def _blur_in_pillow(image: PIL.Image.Image, kernel_size: Any, sigma: Any) -> Any:
    return to_pil_image(gaussian_blur(pil_to_tensor(image), kernel_size, sigma), image.mode)


def _blur_by_peer(F: Any, image: Any, kernel_size: Any, sigma: Any) -> Any:
    if kernel_size is None:
        pair = as_public(_to_sigma_pair(sigma))
        kernel_size, sigma = [2 * math.ceil(3 * value) + 1 for value in pair], [value or 1.0 for value in pair]
    return F.gaussian_blur(image, kernel_size, sigma)


@adjustment(varying=("sigma",), check=_check_blur, in_pillow=_blur_in_pillow, by_peer=_blur_by_peer)
def gaussian_blur(inpt: Any, kernel_size: int | Sequence[int] | None, sigma: Any = None) -> Any:
    """Blurs with a Gaussian. Beyond an edge the image is mirrored.

    Args:
        inpt: An image or a video.
        kernel_size: The odd number of taps: one, or one across and one down. None reaches three sigmas to either side,
            and a sigma of 0 then changes nothing.
        sigma: The standard deviation, in the same way. By default it is `0.15 * kernel_size + 0.35`.
    """
    sizes = (0, 0) if kernel_size is None else check_kernel_size(kernel_size)
    sigmas = (0.0, 0.0) if sigma is None else _to_sigma_pair(sigma)
    across, down = (plan_gaussian_window(*pair) for pair in zip(sigmas, sizes, strict=True))
    return inpt.with_tensor(convolve(inpt.tensor, inpt.axis, (down, across), inpt.tensor.dtype))


def _check_noise(inpt: Any, mean: float, sigma: float, clip: bool) -> None:
    if kind_of(inpt) is Kind.PIL:
        raise ValueError("it takes no PIL images. Convert with ToImage() first")
    if sigma < 0:
        raise ValueError(f"sigma must not be negative, but is {sigma}")


def _add_noise_by_torch(image: torch.Tensor, mean: float, sigma: float, clip: bool) -> torch.Tensor | None:
    """Like a program, it takes one draw as the seed of its noise."""
    if is_recording() or image.ndim < 2 or not image.is_cpu or not suits_torch(image, TINY):
        return None
    if ((of_bytes := image.dtype is torch.uint8) and not clip) or not (of_bytes or image.dtype is torch.float32):
        return None
    white, generator = 255 if of_bytes else 1, torch.Generator().manual_seed(as_public(index_below(2**53)))
    noise = torch.empty_like(image, dtype=torch.float32).normal_(mean * white, sigma * white, generator=generator)
    total = (noise.trunc_() if of_bytes else noise).add_(image)
    return total.clamp_(0, white).to(image.dtype) if clip else total


@adjustment(varying=("mean", "sigma"), check=_check_noise, by_torch=_add_noise_by_torch)
def gaussian_noise(inpt: Any, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> Any:
    """Adds a normally distributed number to each element of a float or uint8 tensor.

    `mean` and `sigma` are shares of white. Without `clip`, floats may leave the range from 0 to 1, and bytes wrap.
    """
    source, of_bytes = inpt.tensor, inpt.dtype is torch.uint8
    if not of_bytes and not inpt.dtype.is_floating_point:
        raise ValueError(f"it takes floats or uint8, not {inpt.dtype}")
    unit = 255 if of_bytes else 1
    dtype = to_float(source).dtype
    noise = draw_normal(make_noise_stream(), source.shape, dtype, mean * unit, sigma * unit, source.layout)
    if of_bytes:
        total = term("add", saturate_cast(source, np.int32), truncate(noise, np.int32))
        return inpt.with_tensor(evaluate_term((saturate_cast if clip else wrapping_cast)(total, np.uint8)))
    total = term("add", source, noise)
    return inpt.with_tensor(evaluate_term(clamp(total, 0, 1) if clip else total))


def _check_quality(image: Any, quality: int) -> None:
    if not 1 <= quality <= 100:
        raise ValueError(f"quality must be from 1 to 100, not {quality}")


def _compress_in_pillow(image: PIL.Image.Image, quality: int) -> PIL.Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    with PIL.Image.open(file) as read:
        return read.copy()


@adjustment(varying=("quality",), check=_check_quality, in_pillow=_compress_in_pillow)
def jpeg(image: Any, quality: int) -> Any:
    """What saving a uint8 image as a JPEG of a quality from 1 to 100, and loading it, would give."""
    if image.dtype is not torch.uint8:
        raise RuntimeError(f"it takes uint8, not {image.dtype}")
    require_channels(image, RuntimeError)
    pixels = image.with_layout(True)
    return pixels.with_tensor(round_trip_jpeg(pixels.tensor, quality, pixels.tensor.layout))


class TracedFill(NamedTuple):
    """What `erase` gets as `v` while tracing: one number or one for each channel, or else CHW noise."""

    numbers: Sequence[float] = (0.0,)
    noise: Tensor | None = None


def _cast_for_assignment(values: Operand, dtype: np.dtype[Any]) -> Tensor:
    """Converts as an assignment in torch does."""
    return evaluate_term(
        wrapping_cast(truncate(values, np.int64), dtype) if dtype.kind in "iu" else saturate_cast(values, dtype)
    )


def _erase_traced(
    pixels: ImageTracer, start: tuple[Planned, Planned], size: tuple[Planned, Planned], filling: TracedFill
) -> ImageTracer:
    pixels = pixels.with_layout(pixels.interleaved and filling.noise is None)
    source = pixels.tensor
    numbers = tensor_of(np.array([filling.numbers]), np.float32, (len(filling.numbers),))
    starts, lengths = (tensor_of(stack(*pair), np.float32, (1, 2)) for pair in (start, size))
    axes = stack(pixels.axis, pixels.axis + 1)
    painted = fill_boxes(
        source, axes, starts, lengths, _cast_for_assignment(numbers, source.dtype), pixels.channel_axis
    )
    if filling.noise is None:
        return pixels.with_tensor(painted)
    placed = Copy(_cast_for_assignment(filling.noise, source.dtype), (0, -start[0], -start[1]))
    patch = make(placed, source.dtype, source.shape[-3:])
    return pixels.with_tensor(evaluate_term(term("bit_or" if source.dtype == bool else "add", painted, patch)))


@functional(PICTURES, on_real_values=True, by_pillow=by_pillow.erase)
def erase(inpt: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Overwrites `h` rows from row `i` and `w` columns from column `j` with `v`, a tensor that broadcasts to them."""
    if isinstance(inpt, Tracer):
        if getattr(inpt, "mode", None) not in (None, "L", "RGB"):
            raise GraphBreak("the image's mode is neither L nor RGB")
        pixels: Any = require_usable(inpt)
        return _erase_traced(pixels, (i, j), (h, w), v)
    if kind_of(inpt) is Kind.PIL:
        return to_pil_image(erase(pil_to_tensor(inpt), i, j, h, w, v, True), inpt.mode)
    result = as_plain_tensor(inpt) if inplace else as_plain_tensor(inpt).clone()
    result[..., i : i + h, j : j + w] = v
    return inpt if inplace else wrap_like(result, type(inpt), inpt)


gaussian_blur_image, gaussian_blur_video = make_image_and_video_variants(gaussian_blur)
gaussian_noise_image, gaussian_noise_video = make_image_and_video_variants(gaussian_noise)
jpeg_image, jpeg_video = make_image_and_video_variants(jpeg)
erase_image, erase_video = make_image_and_video_variants(erase)
