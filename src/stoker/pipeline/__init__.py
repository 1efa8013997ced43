"""Defining and running pipelines."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.pipeline.definition import pipeline_def
from stoker._frontends.dali.pipeline.hints import OperatorConcurrency, StreamPolicy
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker.data_node import DataNode
from stoker.pipeline import experimental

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
