"""PyTorch's operators as classes."""

from stoker._calls import operator_class
from stoker.plugin.pytorch import _function

TorchPythonFunction = operator_class(_function.torch_python_function, "TorchPythonFunction")

__all__ = ["TorchPythonFunction"]
