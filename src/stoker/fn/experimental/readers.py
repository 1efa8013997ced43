"""Readers that DALI calls experimental."""

from stoker._calls import function
from stoker._operators import video_readers as _video_readers
from stoker._unsupported import refusing

video = function(_video_readers.experimental_video)

__getattr__ = refusing(__name__)

__all__ = [
    "video",
]
