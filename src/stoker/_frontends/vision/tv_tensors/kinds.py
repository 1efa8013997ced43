"""The typed tensors. Each takes what `torch.as_tensor` takes, and like it copies only if it must."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import PIL.Image
import torch

from stoker._frontends.vision.tv_tensors.base import Device, TVTensor
from stoker._frontends.vision.tv_tensors.formats import BoundingBoxFormat, is_rotated_bounding_format, to_format


def _pil_to_chw(data: Any) -> Any:
    if not isinstance(data, PIL.Image.Image):
        return data
    # Pillow stores true as the byte 255, which is no valid bool.
    pixels = np.asarray(data).view(np.uint8) != 0 if data.mode == "1" else np.array(data)
    return torch.from_numpy(np.atleast_3d(pixels)).permute(2, 0, 1)


class Image(TVTensor):
    """Images of shape `[..., C, H, W]`, from a tensor, an array or a PIL image. `[H, W]` gains a channel axis."""

    _counterpart_in = "tv_tensors._image"

    def __new__(
        cls, data: Any, *, dtype: torch.dtype | None = None, device: Device = None, requires_grad: bool | None = None
    ) -> Self:
        tensor = cls._to_tensor(_pil_to_chw(data), dtype, device, requires_grad)
        if tensor.ndim < 2:
            raise ValueError(f"An Image needs at least 2 dimensions, but the shape is {tuple(tensor.shape)}")
        return cls._with_type(tensor[None] if tensor.ndim == 2 else tensor)


class Video(TVTensor):
    """Frames of shape `[..., T, C, H, W]`."""

    _counterpart_in = "tv_tensors._video"

    def __new__(
        cls, data: Any, *, dtype: torch.dtype | None = None, device: Device = None, requires_grad: bool | None = None
    ) -> Self:
        tensor = cls._to_tensor(data, dtype, device, requires_grad)
        if tensor.ndim < 4:
            raise ValueError(f"A Video needs at least 4 dimensions, but the shape is {tuple(tensor.shape)}")
        return cls._with_type(tensor)


class Mask(TVTensor):
    """Segmentation or detection masks of shape `[..., H, W]`. A PIL image with a palette gives its indices."""

    _counterpart_in = "tv_tensors._mask"

    def __new__(
        cls, data: Any, *, dtype: torch.dtype | None = None, device: Device = None, requires_grad: bool | None = None
    ) -> Self:
        return cls._with_type(cls._to_tensor(_pil_to_chw(data), dtype, device, requires_grad))


class BoundingBoxes(TVTensor):
    """Boxes of shape `[N, 4]`, or `[N, 5]` or `[N, 8]` if rotated. A single box gains the first axis.

    Args:
        data: The coordinates, in pixels. Those of rotated boxes must be floats.
        format: A `BoundingBoxFormat` or its name.
        canvas_size: The image's height and width.
        clamping_mode: How transforms keep boxes on the canvas: "hard" puts every corner inside, "soft" lets the corners
            of a rotated box stick out, and None leaves boxes alone.
    """

    _counterpart_in = "tv_tensors._bounding_boxes"
    _attributes = ("format", "canvas_size", "clamping_mode")
    format: BoundingBoxFormat
    canvas_size: tuple[int, int]
    clamping_mode: str | None

    def __new__(
        cls,
        data: Any,
        *,
        format: BoundingBoxFormat | str,
        canvas_size: tuple[int, int],
        clamping_mode: str | None = "soft",
        dtype: torch.dtype | None = None,
        device: Device = None,
        requires_grad: bool | None = None,
    ) -> Self:
        tensor = cls._to_tensor(data, dtype, device, requires_grad)
        if not tensor.is_floating_point() and is_rotated_bounding_format(to_format(format)):
            raise ValueError(f"Rotated BoundingBoxes need a floating point dtype, not {tensor.dtype}")
        return cls._wrap(tensor, format=format, canvas_size=canvas_size, clamping_mode=clamping_mode)

    @classmethod
    def _wrap(cls, tensor: torch.Tensor, **attributes: Any) -> Self:
        if tensor.ndim not in (1, 2):
            raise ValueError(f"BoundingBoxes need 1 or 2 dimensions, but the shape is {tuple(tensor.shape)}")
        if (mode := attributes["clamping_mode"]) not in ("soft", "hard", None):
            raise ValueError(f"clamping_mode must be 'soft', 'hard' or None, not {mode!r}")
        attributes["format"] = to_format(attributes["format"])
        return cls._with_type(tensor[None] if tensor.ndim == 1 else tensor, **attributes)


class KeyPoints(TVTensor):
    """Points of shape `[..., 2]`, as x and y in pixels, on an image whose height and width are `canvas_size`."""

    _counterpart_in = "tv_tensors._keypoints"
    _attributes = ("canvas_size",)
    canvas_size: tuple[int, int]

    def __new__(
        cls,
        data: Any,
        *,
        canvas_size: tuple[int, int],
        dtype: torch.dtype | None = None,
        device: Device = None,
        requires_grad: bool | None = None,
    ) -> Self:
        return cls._wrap(cls._to_tensor(data, dtype, device, requires_grad), canvas_size=canvas_size)

    @classmethod
    def _wrap(cls, tensor: torch.Tensor, **attributes: Any) -> Self:
        if tensor.ndim != 1 and tensor.shape[-1:] != (2,):
            raise ValueError(f"KeyPoints need the shape (..., 2), not {tuple(tensor.shape)}")
        return cls._with_type(tensor[None] if tensor.ndim == 1 else tensor, **attributes)


class Label(TVTensor):
    """Class numbers, which no transform mistakes for an image. `categories` may give the classes' names."""

    _attributes = ("categories",)
    categories: Sequence[str] | None

    def __new__(
        cls,
        data: Any,
        *,
        categories: Sequence[str] | None = None,
        dtype: torch.dtype | None = None,
        device: Device = None,
        requires_grad: bool | None = None,
    ) -> Self:
        return cls._with_type(cls._to_tensor(data, dtype, device, requires_grad), categories=categories)
