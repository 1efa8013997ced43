"""The sizes of a value."""

import warnings
from typing import Any

import torch

from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.draws import as_public
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._ir.columns import expect_int
from stoker._lazy.kinds import PICTURES, SPATIAL, Kind


@functional(PICTURES, on_real_values=True)
def get_dimensions(inpt: Any) -> list[int]:
    """The channels, height and width of an image or a video."""
    return list(as_public(dimensions_of(inpt)))


@functional(PICTURES, on_real_values=True)
def get_num_channels(inpt: Any) -> int:
    """The number of channels of an image or a video."""
    return expect_int(dimensions_of(inpt)[0])


@functional(SPATIAL, on_real_values=True)
def get_size(inpt: Any) -> list[int]:
    """The height and width. Boxes and key points have those of their canvas."""
    return list(as_public(dimensions_of(inpt)[1:]))


@functional(Kind.TENSOR | Kind.VIDEO, on_real_values=True)
def get_num_frames(inpt: torch.Tensor) -> int:
    """The number of frames of a video."""
    return as_plain_tensor(inpt).shape[-4]


def get_image_size(inpt: Any) -> list[int]:
    """The width and then the height. Prefer `get_size`."""
    warnings.warn("get_image_size is deprecated: use get_size, which gives the height first", stacklevel=2)
    return get_size(inpt)[::-1]


get_image_num_channels = get_num_channels
