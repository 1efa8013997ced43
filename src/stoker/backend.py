"""The tensor classes, under the other name that DALI gives their module."""

from stoker._backends.triton.tensors import TensorGPU, TensorListGPU
from stoker._core.tensors import TensorCPU, TensorListCPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]
