"""Describes the features that `fn.readers.tfrecord` takes from each record."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.tfrecord import FixedLenFeature, VarLenFeature, float32, int64, string
from stoker._io.readers.tfrecord import Feature

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]

_publish(__name__)
