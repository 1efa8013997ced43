"""Readers that DALI calls experimental."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.video import readers as _video_readers

video = make_function(_video_readers.experimental_video)

__all__ = export_functions(__name__)
