"""What a pipeline returns."""

from stoker._backends.triton.tensors import TensorGPU, TensorListGPU
from stoker._core.public import publish as _publish
from stoker._core.tensors import TensorCPU, TensorListCPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]

_publish(__name__)
