"""Fast loading and augmentation of training data. It runs code written for NVIDIA DALI with the imports changed."""

from stoker import backend, data_node, fn, math, ops, pipeline, tensors, types
from stoker._core.errors import DataError
from stoker.data_node import newaxis
from stoker.pipeline import Pipeline, pipeline_def

__version__ = "0.1.0"

__all__ = [
    "DataError",
    "Pipeline",
    "backend",
    "data_node",
    "fn",
    "math",
    "newaxis",
    "ops",
    "pipeline",
    "pipeline_def",
    "tensors",
    "types",
]
