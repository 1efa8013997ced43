"""Gives a tensor the type of another, ours or torchvision's."""

from typing import Any, TypeVar, cast

import torch

from stoker._frontends.vision.peer import import_torchvision
from stoker._frontends.vision.tv_tensors.base import TVTensor
from stoker._frontends.vision.tv_tensors.counterparts import TypedTensorType
from stoker._frontends.vision.tv_tensors.formats import to_format

Typed = TypeVar("Typed", bound=torch.Tensor)


def wrap(wrappee: torch.Tensor, *, like: Typed, **kwargs: Any) -> Typed:
    """`wrappee` with the type and attributes of `like`, without a copy.

    Args:
        wrappee: The values.
        like: A typed tensor. One of torchvision's gives torchvision's type.
        kwargs: Attributes to set otherwise, such as `canvas_size`.
    """
    if isinstance(type(like), TypedTensorType):
        return cast(Typed, cast(Any, type(like)).wrap(wrappee, like, **kwargs))
    if not isinstance(like, TVTensor):
        return wrappee.as_subclass(type(like))
    theirs = import_torchvision("tv_tensors", "its typed tensors")
    if "format" in kwargs and isinstance(like, theirs.BoundingBoxes):
        kwargs["format"] = theirs.BoundingBoxFormat[to_format(kwargs["format"]).name]
    return cast(Typed, theirs.wrap(wrappee, like=like, **kwargs))
