# Written by scripts/write_stubs.py. Do not edit.
"""PyTorch's operators as classes."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class TorchPythonFunction(OperatorObject):
    """Calls a Python function on torch tensors.

    Args:
        batch_processing: Calls it once a batch, with a list of tensors for each input and output.
        function: Gets a value for each input, and returns one for each output: a tuple if there are several. Inputs
            are views that stay valid if it keeps them. It must not change one that another operator or the caller
            also gets. `stoker.sample_rng()` gives it random numbers.
        num_outputs: How many values it returns.
        output_layouts: One layout for all outputs, or a list.
        parallel: False calls it in order, on one thread, so it may keep state. "threads" suits code that releases
            the GIL, as NumPy and OpenCV do. "processes" suits code that holds it; the function is then pickled.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, function: Callable[..., Any] | None = None, num_outputs: int = 1, device: str | None = None,
        batch_processing: bool = False, *, output_layouts: str | Sequence[str] | None = None,
        parallel: Literal["threads", "processes", False] = False, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, *inputs: DataNode | ArrayLike, function: Callable[..., Any] | None = None, num_outputs: int = 1,
        device: str | None = None, batch_processing: bool = False, output_layouts: str | Sequence[str] | None = None,
        parallel: Literal["threads", "processes", False] = False, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

# fmt: on

__all__ = ["TorchPythonFunction"]
