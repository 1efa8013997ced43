"""What a pipeline returns."""

from stoker._core.tensors import TensorCPU, TensorListCPU

__all__ = ["TensorCPU", "TensorListCPU"]
