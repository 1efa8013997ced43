"""PyTorch's operators as functions."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.plugin.pytorch import function as _function

torch_python_function = make_function(_function.torch_python_function)

__all__ = export_functions(__name__)
