"""Readers of data sets."""

from stoker._calls import function
from stoker._operators import coco as _coco
from stoker._operators import numpy_files as _numpy_files
from stoker._operators import readers
from stoker._operators import records as _records
from stoker._operators import sequences as _sequences
from stoker._operators import video_readers as _video_readers
from stoker._unsupported import refusing

file = function(readers.file)
coco = function(_coco.coco)
tfrecord = function(_records.tfrecord)
webdataset = function(_records.webdataset)
mxnet = function(_records.mxnet)
numpy = function(_numpy_files.numpy)
video = function(_video_readers.video)
video_resize = function(_video_readers.video_resize)
sequence = function(_sequences.sequence)

__getattr__ = refusing(__name__)

__all__ = ["coco", "file", "mxnet", "numpy", "sequence", "tfrecord", "video", "video_resize", "webdataset"]
