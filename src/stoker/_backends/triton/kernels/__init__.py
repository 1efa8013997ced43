"""Writes the source of Triton kernels. It imports neither Triton nor torch.

Each primitive has an emitter, which writes the code for one element of its result, and asks for the elements of its
inputs that it needs. So a kernel is whatever its result's emitter pulls in, back to the tensors that are in memory.
"""

from stoker._backends.triton.kernels import (
    camera,
    filters,
    movement,
    painting,
    pointwise,
    random,
    resampling,
    statistics,
    tones,
    warp,
)

__all__ = [
    "camera",
    "filters",
    "movement",
    "painting",
    "pointwise",
    "random",
    "resampling",
    "statistics",
    "tones",
    "warp",
]
