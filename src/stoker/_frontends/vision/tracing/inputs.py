"""How a sample's values enter a program: what it is compiled for, their tracers, and their memory."""

import functools
from typing import Any

import numpy as np
import PIL.Image
import torch

from stoker._backends.triton.batch import DeviceBatch
from stoker._backends.triton.choice import get_shared_device
from stoker._core.batch import Batch
from stoker._frontends.vision.tracing.devices import gpu_of
from stoker._frontends.vision.tracing.dtypes import TORCH_TYPES, WORKING_TYPES, TorchImageTracer
from stoker._frontends.vision.tracing.recording import find_need_for_torch, has_own_dispatch
from stoker._ir.columns import Column, as_rows, attribute, calculate, entry
from stoker._ir.primitives import MAX_AXES, Tensor
from stoker._ir.scope import current_scope
from stoker._ir.tensors import TensorType, crop_view, load_batch, load_excerpt
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._lazy import pillow
from stoker._lazy.image.image import LazyImage, get_recipe
from stoker._lazy.kinds import Kind, kind_of_class
from stoker._lazy.programs import Signature
from stoker._lazy.tracers import GraphBreak, ImageTracer, PointsTracer, Tracer, layout_of

_FROM_NUMPY = TORCH_TYPES | {np.dtype("f2"): torch.float16}
# Rewrites add axes of their own.
_MAX_IMAGE_AXES = MAX_AXES - 1

_PIL, _ARRAY, _MASK, _BOXES, _KEYPOINTS = Kind.PIL, Kind.ARRAY, Kind.MASK, Kind.BOXES, Kind.KEYPOINTS
_PASSED_ON = (Kind.OTHER, Kind.TYPED)


class _CostlyImage(PIL.Image.Image):
    """In a signature: a large image whose memory cannot be read in place, so that only a window of it is copied."""


def as_plain_tensor(tensor: torch.Tensor) -> torch.Tensor:
    """The same memory. Nothing that is done with it calls a subclass's `__torch_function__`."""
    if (cls := type(tensor)) is torch.Tensor or has_own_dispatch(cls):
        return tensor
    return torch.Tensor.as_subclass(tensor, torch.Tensor)


@functools.cache
def _make_pil_signature(cls: type, mode: str) -> Signature:
    return Signature(cls, details=mode)


def signature_of(value: Any) -> Signature:
    cls = type(value)
    kind = kind_of_class(cls)
    if kind is _PIL:
        if get_recipe(value) is not None:
            return _make_pil_signature(LazyImage, value.mode)
        return _make_pil_signature(_CostlyImage if pillow.is_costly_to_read(value) else PIL.Image.Image, value.mode)
    if kind in _PASSED_ON:
        return Signature(cls)
    if kind is _ARRAY:
        dtype = _FROM_NUMPY.get(value.dtype, value.dtype)
        return Signature(np.ndarray, dtype, value.ndim, value.shape[-1] if value.ndim == 3 else 1, True)
    tensor = as_plain_tensor(value)
    if problem := find_need_for_torch(tensor):
        return Signature(cls, ndim=tensor.ndim, problem=problem)
    gpu = gpu_of(tensor)
    if kind is _BOXES or kind is _KEYPOINTS:
        details = kind is _BOXES and (value.format.name, value.clamping_mode)
        return Signature(cls, tensor.dtype, details=details, gpu=gpu)
    ndim = tensor.ndim
    if ndim < 3 or kind is _MASK:
        return Signature(cls, tensor.dtype, ndim, 1 if ndim < 3 else None, gpu=gpu)
    interleaved = not tensor.is_contiguous() and tensor.stride(-3) == 1
    return Signature(cls, tensor.dtype, ndim, tensor.shape[-3], interleaved, None, None, gpu)


def make_pil_tracer(pixels: Tensor, mode: str, like: int) -> ImageTracer:
    dtype = _FROM_NUMPY[pixels.dtype]
    return TorchImageTracer(type=PIL.Image.Image, like=like, tensor=pixels, dtype=dtype, interleaved=True, mode=mode)


def _load_pil_image(mode: str, contents: Column, like: int, is_costly: bool) -> ImageTracer:
    dtype, channels = pillow.element_type(mode), pillow.stored_channels(mode)
    if is_costly:
        size = [calculate(as_rows, attribute(contents, name)) for name in ("height", "width")]
        tensor = Tensor(load_excerpt(pillow.read_window, contents, (0, 0), size), dtype, (*size, channels), "HWC")
    else:
        tensor = load_batch(contents, TensorType(dtype, (None, None, channels), "HWC"))
    if mode == "RGB":
        tensor = crop_view(tensor, {2: (0, 3)})
    return make_pil_tracer(tensor, mode, like).replace(untouched=not is_costly)


def _find_refusal(signature: Signature, kind: Kind, ndim: int) -> Exception | None:
    if signature.problem:
        return GraphBreak(signature.problem)
    if signature.dtype not in WORKING_TYPES:
        return TypeError(f"elements of type {signature.dtype} cannot be transformed")
    most = 3 if kind is _ARRAY else _MAX_IMAGE_AXES
    if kind not in (_BOXES, _KEYPOINTS) and not 2 <= ndim <= most:
        return (TypeError if ndim < 2 and kind is not _ARRAY else ValueError)(
            f"an image must have from 2 to {most} axes, not {ndim}"
        )
    return None


def make_tracer(signature: Signature, like: int, contents: Column, extra: Column, batched: bool) -> Tracer:
    """The two columns will get what `read_input` gives. If `batched`, the first axis of pixels counts the rows."""
    cls, dtype, ndim, channels, interleaved, details, _, gpu = signature
    kind, ndim = kind_of_class(cls), ndim - batched
    if kind in _PASSED_ON:
        return Tracer(type=cls, like=like, untouched=True)
    if kind is _PIL:
        return _load_pil_image(str(details), contents, like, cls is _CostlyImage)
    if refusal := _find_refusal(signature, kind, ndim):
        return Tracer(type=cls, like=like, untouched=True, refusal=refusal)
    if kind is _BOXES or kind is _KEYPOINTS:
        format, clamping_mode = details if isinstance(details, tuple) else (None, None)
        size = entry(extra, 0), entry(extra, 1)
        attributes = {"size": size, "format": format, "clamping_mode": clamping_mode, "gpu": gpu}
        return PointsTracer(type=cls, like=like, untouched=True, values=contents, dtype=dtype, **attributes)
    leading = (None,) * (ndim - 3)
    shape = (*leading, None, None, channels) if interleaved else (*leading, channels, None, None)
    stored_type = np.dtype(np.float16) if dtype is torch.float16 else WORKING_TYPES[dtype]
    tensor = load_batch(contents, TensorType(stored_type, shape, layout_of(len(shape), interleaved)))
    tensor.on_gpu = current_scope().on_gpu = gpu is not None
    tensor = evaluate_term(saturate_cast(tensor, WORKING_TYPES[dtype]))
    return TorchImageTracer(
        type=cls,
        like=like,
        untouched=True,
        tensor=tensor,
        dtype=dtype,
        interleaved=interleaved,
        flat=ndim == 2,
        gpu=gpu,
    )


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.float() if tensor.dtype is torch.bfloat16 else tensor


def _arrange(pixels: Any, signature: Signature, batched: bool) -> Any:
    """An array or a tensor, with the axes of its tracer."""
    if signature.ndim - batched == 2:
        return pixels[..., None] if signature.interleaved else pixels[..., None, :, :]
    return pixels.swapaxes(-3, -2).swapaxes(-2, -1) if signature.interleaved else pixels


def read_input(value: Any, signature: Signature, batched: bool) -> tuple[Any, Any]:
    if signature.type is _CostlyImage:
        return value, None
    kind = kind_of_class(signature.type)
    if kind is _PIL:
        array = pillow.to_array(value)
    elif kind is _ARRAY:
        array = value[..., None] if value.ndim == 2 else value
    elif kind is _BOXES or kind is _KEYPOINTS:
        values = _widen(as_plain_tensor(value)).numpy(force=True).astype(WORKING_TYPES[signature.dtype])
        return values[None], np.array([value.canvas_size], np.int64)
    elif signature.gpu is None:
        array = _arrange(_widen(as_plain_tensor(value)).numpy(force=True), signature, batched)
    else:
        tensor = _arrange(_widen(as_plain_tensor(value)).detach(), signature, batched)
        return DeviceBatch.of_tensor(get_shared_device(signature.gpu), tensor if batched else tensor[None]), None
    return Batch.from_array(np.ascontiguousarray(array if batched else array[None])), None
