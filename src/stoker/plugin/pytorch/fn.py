"""PyTorch's operators as functions."""

from stoker._calls import function
from stoker.plugin.pytorch import _function

torch_python_function = function(_function.torch_python_function)

__all__ = ["torch_python_function"]
