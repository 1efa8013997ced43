"""The back end that runs primitives as Triton kernels. Only `device`, `cuda` and `jit` import torch or Triton."""
