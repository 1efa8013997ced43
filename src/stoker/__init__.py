"""Fast loading and augmentation of training data. It runs code for torchvision, Albumentations or NVIDIA DALI."""

import importlib as _importlib
import typing as _typing

from stoker import backend, data_node, math, pickling, pipeline, plugin_manager, tensors, tfrecord, types
from stoker._core import old_modules as _old_modules
from stoker._core import run_start as _run_start  # noqa: F401 (it notes the time)
from stoker._core.errors import DataError, DataWarning
from stoker._core.public import publish as _publish
from stoker._core.public import publish_as as _publish_as
from stoker._frontends.dali.graph.native_operators import get_include, native_operator
from stoker._frontends.vision import borrowing as _borrowing
from stoker._ops import decoding as _decoding  # noqa: F401 (it starts the seek index)
from stoker._runtime.user_code.context import sample_rng
from stoker.data_node import newaxis
from stoker.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

# Their hundreds of operators would add to the start of every program, also of one that is written for torchvision.
_OPERATORS = ("external_source", "fn", "ops")

if _typing.TYPE_CHECKING:
    from stoker import accel as accel
    from stoker import albumentations as albumentations
    from stoker import datasets as datasets
    from stoker import external_source, fn, ops
    from stoker import io as io
    from stoker import samplers as samplers
    from stoker import transforms as transforms
    from stoker import tv_tensors as tv_tensors
    from stoker._frontends.vision.loading.loader import DataLoader as DataLoader
else:

    def __getattr__(name):
        """Imports the operators, and the front end for torchvision, which needs torch, when they are first used."""
        if name == "DataLoader":
            _importlib.import_module("stoker.datasets")  # it publishes the classes that the loader imports
            return _publish_as(
                __name__, name, _importlib.import_module("stoker._frontends.vision.loading.loader").DataLoader
            )
        if name in ("accel", "albumentations", "datasets", "io", "samplers", "transforms", "tv_tensors", *_OPERATORS):
            return _importlib.import_module(f"stoker.{name}")
        return _borrowing.borrow(__name__, name)

    def __dir__():
        return sorted({*globals(), *_OPERATORS})


__version__ = "0.1.0"

__all__ = [
    "DataError",
    "DataWarning",
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "backend",
    "data_node",
    "external_source",
    "fn",
    "get_include",
    "math",
    "native_operator",
    "newaxis",
    "ops",
    "pickling",
    "pipeline",
    "pipeline_def",
    "plugin_manager",
    "sample_rng",
    "tensors",
    "tfrecord",
    "types",
]

_publish(__name__, skip=_OPERATORS)
_old_modules.install()
_borrowing.install()
