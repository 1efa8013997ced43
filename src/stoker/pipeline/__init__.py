"""Defining and running pipelines."""

from stoker._capture import do_not_convert
from stoker._core.public import publish as _publish
from stoker.data_node import DataNode
from stoker.pipeline import experimental
from stoker.pipeline._definition import pipeline_def
from stoker.pipeline._hints import OperatorConcurrency, StreamPolicy
from stoker.pipeline._pipeline import Pipeline

__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]

_publish(__name__)
