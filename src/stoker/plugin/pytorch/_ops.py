"""PyTorch's operators as classes."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.plugin.pytorch import function as _function

TorchPythonFunction = operator_class(_function.torch_python_function, "TorchPythonFunction")

__all__ = ["TorchPythonFunction"]
