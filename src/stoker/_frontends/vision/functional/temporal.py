"""Functionals that choose frames of a video."""

from typing import Any

import torch

from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._lazy.kinds import Kind


@functional(Kind.TENSOR | Kind.VIDEO, on_real_values=True)
def uniform_temporal_subsample(inpt: Any, num_samples: int) -> Any:
    """Takes `num_samples` evenly spaced frames of a video, from its first to its last."""
    return wrap_like(uniform_temporal_subsample_video(inpt, num_samples), type(inpt), inpt)


def uniform_temporal_subsample_video(video: torch.Tensor, num_samples: int) -> Any:
    """As `uniform_temporal_subsample`, for a plain tensor."""
    frames = as_plain_tensor(video)
    if frames.ndim < 4:
        raise IndexError(f"uniform_temporal_subsample: a video must have at least 4 axes, not {frames.ndim}")
    times = torch.linspace(0, frames.size(-4) - 1, num_samples, device=frames.device)
    return frames.index_select(-4, times.long())
