"""Transforms between PIL images, arrays and tensors, and between element types."""

from typing import Any

import torch

from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v1 import functional as F
from stoker._frontends.vision.v1.base import Base, Module
from stoker._frontends.vision.v1.inputs import to_plain_tensor
from stoker._frontends.vision.v2 import with_torch as v2_with_torch
from stoker._frontends.vision.v2.with_torch import transform_linearly
from stoker._lazy.trace import prefix_errors


@one_call()
class _Conversion(Base):
    def __call__(self, pic: Any) -> Any:
        return self._compiled_call(pic)


class ToTensor(_Conversion):
    """Makes a PIL image or an HWC array a CHW tensor, with bytes scaled to floats from 0 to 1."""

    def _apply_to(self, img: Any) -> Any:
        return F.to_tensor(img)


class PILToTensor(_Conversion):
    """Makes a PIL image a CHW tensor of the same element type."""

    def _apply_to(self, img: Any) -> Any:
        return F.pil_to_tensor(img)


class ToPILImage(_Conversion):
    """Makes a CHW tensor or an HWC array a PIL image. By default the mode follows its channels and type."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def _apply_to(self, img: Any) -> Any:
        return F.to_pil_image(img, self.mode)

    def _settings(self) -> dict[str, Any]:
        return {} if self.mode is None else {"mode": self.mode}


@one_call()
class ConvertImageDtype(Module):
    """Converts a tensor's elements, so that white stays white: 255 becomes 1.0."""

    dtype: torch.dtype

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__(dtype=dtype)

    def _apply_to(self, img: Any) -> Any:
        return F.convert_image_dtype(img, self.dtype)

    def forward(self, image: Any) -> Any:
        """Converts a tensor."""
        return self._compiled_call(image)


class _OnTensor(Module):
    def forward(self, tensor: Any) -> Any:
        """Transforms a tensor of the shape (..., C, H, W)."""
        return self._compiled_call(tensor)


@one_call()
class Normalize(_OnTensor):
    """Subtracts each channel's mean from a float tensor, and divides by its standard deviation."""

    _SHOWN = ("mean", "std")

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__(mean=mean, std=std, inplace=inplace)

    def _graph_break(self) -> str | None:
        learned = any(getattr(value, "requires_grad", False) for value in (self.mean, self.std))
        return "its mean or its standard deviation requires gradients" if learned else None

    def _apply_to(self, img: Any) -> Any:
        return F.normalize(img, self.mean, self.std, self.inplace)


class LinearTransformation(_OnTensor):
    """Takes each image as one vector, subtracts `mean_vector` and multiplies by a square matrix, as in whitening."""

    _SHOWN = ("transformation_matrix", "mean_vector")

    def __init__(self, transformation_matrix: torch.Tensor, mean_vector: torch.Tensor) -> None:
        super().__init__(v2_with_torch.LinearTransformation(transformation_matrix, mean_vector))

    def _graph_break(self) -> str:
        return "torch computes it"

    def _apply_to(self, img: Any) -> Any:
        with prefix_errors(type(self).__name__):
            return transform_linearly(to_plain_tensor(img), self.transformation_matrix, self.mean_vector)

    def _settings(self) -> dict[str, Any]:
        return {name: value.tolist() for name, value in super()._settings().items()}
