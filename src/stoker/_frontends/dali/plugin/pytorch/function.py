"""The Python operator whose function works on torch tensors."""

import torch

from stoker._core.batch import Array
from stoker._frontends.dali.operators.user_code.python import CallOptions, python_operator
from stoker._ir.nodes import Port
from stoker._runtime.user_code.arrays import copy_to_pool
from stoker._runtime.user_code.functions import UserFunction


def _as_tensor(array: Array) -> torch.Tensor:
    """Copies a read-only array, since PyTorch has no read-only tensors."""
    return torch.from_numpy(array if array.flags.writeable else copy_to_pool(array))


@python_operator("torch_python_function")
def torch_python_function(*inputs: Port, calling: CallOptions, batch_processing: bool = False) -> UserFunction:
    """Calls a Python function on torch tensors.

    Args:
        batch_processing: Calls it once a batch, with a list of tensors for each input and output.
    """
    return calling.make_function(_as_tensor, batch_processing, "torch")
