"""Readers that DALI calls experimental."""

from stoker._calls import operator_class
from stoker._operators import video_readers as _video_readers
from stoker._unsupported import refusing

Video = operator_class(_video_readers.experimental_video, "Video")

__getattr__ = refusing(__name__)

__all__ = [
    "Video",
]
