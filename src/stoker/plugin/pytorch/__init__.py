"""Gives a pipeline's batches to PyTorch."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.plugin import extras as _extras

_extras.require("torch", "PyTorch", plugin=__name__, extra="torch")

# ruff: noqa: E402
from stoker._frontends.dali.plugin.pytorch.iterators import (
    DALIClassificationIterator,
    DALIGenericIterator,
    DALIRaggedIterator,
)
from stoker._frontends.dali.plugin.pytorch.tensors import feed_ndarray, to_torch_type
from stoker.plugin.base_iterator import LastBatchPolicy
from stoker.plugin.pytorch import fn
from stoker.plugin.pytorch._ops import TorchPythonFunction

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

_publish(__name__)
