"""torch's element types, and the tracer of images that have one."""

from dataclasses import dataclass

import numpy as np
import torch

from stoker._core.enums import DType
from stoker._lazy.tracers import ImageTracer

# The type in which each is computed. Half-precision floats are narrowed only when they leave a program.
WORKING_TYPES: dict[torch.dtype, DType] = {
    **{getattr(torch, name): np.dtype(name) for name in ("bool", "float32", "float64")},
    **{
        getattr(torch, f"{sign}int{bits}"): np.dtype(f"{sign}int{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    torch.float16: np.dtype(np.float32),
    torch.bfloat16: np.dtype(np.float32),
}


TORCH_TYPES = {working: dtype for dtype, working in reversed(WORKING_TYPES.items())}


@dataclass(frozen=True, eq=False, kw_only=True)
class TorchImageTracer(ImageTracer):
    dtype: torch.dtype

    def _to_user_dtype(self, working: DType) -> torch.dtype:
        return TORCH_TYPES[working]
