"""Conversions between PIL images, arrays and tensors, and between element types."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch

from stoker._frontends.vision.direct import by_pillow, by_torch
from stoker._frontends.vision.tracing.arithmetic import to_channel_tensor, white
from stoker._frontends.vision.tracing.dtypes import WORKING_TYPES
from stoker._frontends.vision.tracing.fallback import make_namesake_form
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.tracing.recording import has_own_dispatch
from stoker._frontends.vision.tv_tensors.kinds import Image
from stoker._ir.columns import equal, stack
from stoker._ir.primitives import Copy, make
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term, wrapping_cast
from stoker._lazy.kinds import PICTURES, PIXELS, SPATIAL, TENSORS, Kind
from stoker._lazy.planning import check, is_number
from stoker._lazy.trace import is_batched
from stoker._lazy.tracers import GraphBreak, ImageTracer, Tracer, kind_of
from stoker._ops.tensor.elementwise import combine, truncate

_TENSOR_PICTURES = PICTURES & ~Kind.PIL
# For each number of channels: the modes that bytes can have, of which the first is the default.
_BYTE_MODES = {1: ("L",), 2: ("LA",), 3: ("RGB", "YCbCr", "HSV"), 4: ("RGBA", "CMYK", "RGBX")}
_WIDE_MODES = {torch.int16: "I;16", torch.int32: "I", torch.float32: "F"}


def _to_tensor_class(pixels: ImageTracer, cls: type) -> ImageTracer:
    if pixels.kind not in TENSORS:
        return pixels.replace(type=cls, mode=None, flat=False, strided=pixels.kind is Kind.PIL)
    return pixels.replace(type=cls, flat=False, untouched=pixels.untouched and not pixels.flat)


@functional(Kind.PIL, by_pillow=by_pillow.pil_to_tensor)
def pil_to_tensor(pic: Any) -> Any:
    """A PIL image as a CHW tensor of the same element type."""
    return _to_tensor_class(pic, torch.Tensor)


def _to_image_by_pillow(image: PIL.Image.Image) -> Any:
    return None if (tensor := by_pillow.pil_to_tensor(image)) is None else tensor.as_subclass(Image)


@functional(PIXELS | Kind.ARRAY, on_real_values=True, by_pillow=_to_image_by_pillow, by_peer=None)
def to_image(inpt: Any) -> Any:
    """A PIL image, an HWC array or a CHW tensor as an `Image`. The values stay."""
    if (kind := kind_of(inpt)) is Kind.IMAGE:
        return inpt
    if isinstance(inpt, torch.Tensor) and kind is not Kind.MASK and (tensor := as_plain_tensor(inpt)).ndim > 2:
        return tensor if has_own_dispatch(type(tensor)) else tensor.as_subclass(Image)
    return _to_image(inpt)


@functional(PIXELS | Kind.ARRAY, by_peer=lambda F, inpt: Image(inpt))
def _to_image(inpt: Any) -> Any:
    return _to_tensor_class(inpt, Image)


@functional(Kind.PIL | Kind.ARRAY, by_pillow=by_pillow.to_scaled_tensor)
def to_scaled_tensor(pic: Any) -> Any:
    """A PIL image or an HWC array as a CHW tensor. Bytes become floats from 0 to 1."""
    pixels = _to_tensor_class(pic, torch.Tensor)
    if pic.mode == "I;16":
        return pixels.with_tensor(evaluate_term(wrapping_cast(pixels.tensor, np.int16)))
    if pic.mode != "1" and pixels.dtype is not torch.uint8:
        return pixels.with_tensor(pixels.tensor)
    dtype = torch.get_default_dtype()
    values = saturate_cast(pixels.tensor, WORKING_TYPES[dtype])
    if pic.mode == "1":
        return pixels.with_tensor(evaluate_term(values), dtype=dtype)
    return pixels.with_tensor(evaluate_term(combine("divide", values, 255)), dtype=dtype, scaled_bytes=pixels.tensor)


def to_tensor(inpt: Any) -> Any:
    """A PIL image or an HWC array as a CHW tensor, with bytes scaled to 0 to 1. Prefer `to_image` and `to_dtype`."""
    warnings.warn("to_tensor is deprecated: use to_image, and then to_dtype with scale=True", stacklevel=2)
    return to_scaled_tensor(inpt)


@functional(PIXELS & ~Kind.PIL | Kind.ARRAY, by_torch=by_torch.to_pil_image)
def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    """A CHW tensor or an HWC array as a PIL image. Floats from 0 to 1 become bytes, unless `mode` is "F"."""
    if not isinstance(pic.channels, int):
        raise GraphBreak("the number of masks decides the mode")
    if pic.leading or is_batched():
        raise ValueError("it takes one image, with 2 or 3 axes")
    if not 1 <= pic.channels <= 4:
        raise ValueError(f"it takes 1 to 4 channels, not {pic.channels}")
    if pic.dtype.is_floating_point and mode != "F":
        pic = pic.with_tensor(evaluate_term(truncate(combine("multiply", pic.tensor, 255), np.uint8)))
    modes: Sequence[str] = _BYTE_MODES[pic.channels]
    if pic.dtype is not torch.uint8:
        modes = [_WIDE_MODES[pic.dtype]] if pic.channels == 1 and pic.dtype in _WIDE_MODES else []
    if mode is not None and mode not in modes:
        raise ValueError(f"mode is {mode!r}, but {pic.channels} channel(s) of {pic.dtype} allow only {list(modes)}")
    if not modes:
        raise TypeError(f"no PIL mode has {pic.channels} channel(s) of {pic.dtype}")
    if pic.dtype is torch.int16:
        pic = pic.with_tensor(evaluate_term(wrapping_cast(pic.tensor, np.uint16)))
    return pic.replace(type=PIL.Image.Image, mode=mode or modes[0], flat=False, gpu=None)


@functional(PIXELS & ~Kind.PIL, by_peer=make_namesake_form("to_dtype"))
def _as_type(pixels: Any, dtype: torch.dtype, scale: bool) -> Any:
    source, working = pixels.dtype, WORKING_TYPES[dtype]
    values: Operand = pixels.tensor
    scaled_bytes = None
    if not scale or (source.is_floating_point and dtype.is_floating_point):
        values, scaled_bytes = truncate(values, working), pixels.scaled_bytes if dtype.is_floating_point else None
    elif source.is_floating_point:
        if source.itemsize >= 4 and dtype.is_signed and dtype.itemsize >= source.itemsize:
            raise RuntimeError(f"{source} has too few digits to be scaled to {dtype}")
        # Each integer gets an equal share of the range, and 1.0 is still rounded down to white.
        values = truncate(combine("multiply", values, white(dtype) + 1 - 1e-3), working)
    elif dtype.is_floating_point:
        values = combine("multiply", saturate_cast(values, working), 1 / white(source))
        scaled_bytes = pixels.tensor if source is torch.uint8 else None
    elif (gain := white(dtype).bit_length() - white(source).bit_length()) >= 0:
        values = combine("shift_left", wrapping_cast(values, working), gain)
    else:
        values = wrapping_cast(combine("shift_right", values, -gain), working)
    return pixels.with_tensor(evaluate_term(values), dtype=dtype, scaled_bytes=scaled_bytes)


@functional(SPATIAL & ~Kind.PIL, on_real_values=True, by_torch=by_torch.to_dtype)
def to_dtype(inpt: Any, dtype: torch.dtype = torch.float, scale: bool = False) -> Any:
    """Converts the elements. With `scale`, an image's or a video's white stays white: 255 becomes 1.0."""
    scale = scale and kind_of(inpt) in PICTURES
    if isinstance(inpt, Tracer):
        if not isinstance(inpt, ImageTracer) or dtype not in WORKING_TYPES:
            raise GraphBreak("it converts something other than pixels")
        return inpt if dtype is inpt.dtype else _as_type(inpt, dtype, scale)
    tensor = as_plain_tensor(inpt)
    if not scale or tensor.dtype is dtype:
        return wrap_like(tensor.to(dtype), type(inpt), inpt)
    if tensor.ndim < 2:
        return _as_type(tensor.reshape(1, -1), dtype, scale).reshape(tensor.shape)
    return _as_type(inpt, dtype, scale)


def to_dtype_image(image: torch.Tensor, dtype: torch.dtype = torch.float, scale: bool = False) -> Any:
    """As `to_dtype`, for a tensor without a type."""
    return (
        image
        if type(image) is torch.Tensor and image.dtype is dtype
        else to_dtype(image if isinstance(image, Tracer) else as_plain_tensor(image), dtype, scale)
    )


def to_dtype_video(video: torch.Tensor, dtype: torch.dtype = torch.float, scale: bool = False) -> Any:
    """As `to_dtype`, for a tensor without a type."""
    return to_dtype_image(video, dtype, scale)


def convert_image_dtype(image: torch.Tensor, dtype: torch.dtype = torch.float32) -> Any:
    """As `to_dtype` with `scale=True`."""
    return to_dtype_image(image, dtype, True)


def _check_statistics(name: str, given: Any, channels: int) -> Sequence[Any]:
    if isinstance(given, Tracer):
        raise TypeError(f"{name} must be a number, or one for each channel")
    values = [
        value if is_number(value) else value.item() for value in (given if isinstance(given, Sequence) else [given])
    ]
    if len(values) != 1 and channels not in (1, len(values)):
        raise RuntimeError(f"{name} has {len(values)} numbers, but the image has {channels} channels")
    return values


@functional(_TENSOR_PICTURES, varying=("mean", "std"), by_torch=by_torch.normalize)
def normalize(inpt: Any, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Any:
    """Subtracts each channel's mean from a float image or video, and divides by its standard deviation."""
    if not inpt.dtype.is_floating_point:
        raise TypeError(f"it takes floats, not {inpt.dtype}. Convert with ToDtype(torch.float32, scale=True) first")
    if inpt.flat:
        raise ValueError("it takes at least 3 axes (..., C, H, W), not 2")
    means, deviations = _check_statistics("mean", mean, inpt.channels), _check_statistics("std", std, inpt.channels)
    for deviation in deviations:
        check(np.logical_not(equal(deviation, 0)), "std must not be 0")
    pixels, working = inpt.with_layout(False), inpt.tensor.dtype
    if working != np.float32 or max(len(means), len(deviations)) > inpt.channels:
        centered = term("subtract", pixels.tensor, to_channel_tensor(means, pixels, working))
        return pixels.with_tensor(
            evaluate_term(term("divide", centered, to_channel_tensor(deviations, pixels, working)))
        )
    source, unit = (pixels.tensor, 1.0) if pixels.scaled_bytes is None else (pixels.scaled_bytes, 1 / 255)
    affine = unit / stack(*deviations), -stack(*means) / stack(*deviations)
    copy = Copy(source, (0,) * source.ndim, channel_axis=pixels.channel_axis, affine=affine)
    return pixels.with_tensor(make(copy, working, source.shape, source.layout))


def normalize_image(image: torch.Tensor, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Any:
    """As `normalize`, for a tensor without a type."""
    return normalize(as_plain_tensor(image), mean, std, inplace)


def normalize_video(video: torch.Tensor, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Any:
    """As `normalize`, for a tensor without a type."""
    return normalize_image(video, mean, std, inplace)
