"""Gives a tensor the type of another, ours or torchvision's."""

import sys
from typing import Any, TypeVar, cast

import torch

from stoker._frontends.vision.tv_tensors.base import TVTensor
from stoker._frontends.vision.tv_tensors.formats import to_format

Typed = TypeVar("Typed", bound=torch.Tensor)


def wrap(wrappee: torch.Tensor, *, like: Typed, **kwargs: Any) -> Typed:
    """`wrappee` with the type and attributes of `like`, without a copy.

    Args:
        wrappee: The values.
        like: A typed tensor. One of torchvision's gives torchvision's type.
        kwargs: Attributes to set otherwise, such as `canvas_size`.
    """
    if isinstance(like, TVTensor):
        return cast(Typed, type(like).wrap(wrappee, like, **kwargs))
    # Whoever holds one of torchvision's tensors has imported it.
    theirs = sys.modules.get("torchvision.tv_tensors")
    if theirs is None or not isinstance(like, theirs.TVTensor):
        return wrappee.as_subclass(type(like))
    if "format" in kwargs and isinstance(like, theirs.BoundingBoxes):
        kwargs["format"] = theirs.BoundingBoxFormat[to_format(kwargs["format"]).name]
    return cast(Typed, theirs.wrap(wrappee, like=like, **kwargs))
