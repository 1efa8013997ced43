"""Fast loading and augmentation of training data. It runs code written for NVIDIA DALI with the imports changed."""

from stoker import (
    backend,
    data_node,
    external_source,
    fn,
    math,
    ops,
    pickling,
    pipeline,
    plugin_manager,
    tensors,
    tfrecord,
    types,
)
from stoker._core.errors import DataError
from stoker._native_operators import get_include, native_operator
from stoker._user_code.context import sample_rng
from stoker.data_node import newaxis
from stoker.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

__version__ = "0.1.0"

__all__ = [
    "DataError",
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
