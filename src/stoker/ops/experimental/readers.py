"""Readers that DALI calls experimental."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.video import readers as _video_readers

Video = operator_class(_video_readers.experimental_video, "Video")

__getattr__ = refusing(__name__)

__all__ = [
    "Video",
]
