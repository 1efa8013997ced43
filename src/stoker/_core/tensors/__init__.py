"""The public views of a sample and of a batch."""

from stoker._core.tensors.tensor import TensorCPU
from stoker._core.tensors.tensor_list import TensorList, TensorListCPU

__all__ = ["TensorCPU", "TensorList", "TensorListCPU"]
