"""Gives a pipeline's batches to PyTorch."""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "stoker.plugin.pytorch needs PyTorch, which the `torch` extra installs: pip install 'stoker[torch]'",
        name="torch",
    ) from None

from stoker.plugin.base_iterator import LastBatchPolicy
from stoker.plugin.pytorch import fn
from stoker.plugin.pytorch._iterators import DALIClassificationIterator, DALIGenericIterator, DALIRaggedIterator
from stoker.plugin.pytorch._ops import TorchPythonFunction
from stoker.plugin.pytorch._tensors import feed_ndarray, to_torch_type

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "LastBatchPolicy",
    "TorchPythonFunction",
    "feed_ndarray",
    "fn",
    "to_torch_type",
]
