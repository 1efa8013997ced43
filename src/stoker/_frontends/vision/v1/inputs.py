"""Checks the inputs of v1, which knows no typed tensors and treats every tensor as an image."""

from typing import Any

import PIL.Image
import torch

from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._lazy.kinds import PICTURES, TENSORS, Kind
from stoker._lazy.tracers import GraphBreak, Tracer, class_of, kind_of


def to_plain_tensor(img: Any, wanted: str = "a tensor") -> Any:
    if type(img) is torch.Tensor:
        return img
    kind = kind_of(img)
    if kind not in TENSORS:
        raise TypeError(f"the image must be {wanted}, not {class_of(img).__name__}")
    if not isinstance(img, Tracer):
        return as_plain_tensor(img)
    if kind not in PICTURES:
        raise GraphBreak(f"it takes {img.type.__name__} for an image")
    return img if kind is Kind.TENSOR else img.replace(type=torch.Tensor, untouched=img.untouched)


def to_plain_image(img: Any) -> Any:
    if isinstance(img, PIL.Image.Image) or type(img) is torch.Tensor:
        return img
    return img if kind_of(img) is Kind.PIL else to_plain_tensor(img, "a PIL image or a tensor")
