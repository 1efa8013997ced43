"""Readers that DALI calls experimental."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.video import readers as _video_readers

video = function(_video_readers.experimental_video)

__getattr__ = refusing(__name__)

__all__ = [
    "video",
]
