"""Readers of data sets."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.io import coco as _coco
from stoker._frontends.dali.operators.io import numpy_files as _numpy_files
from stoker._frontends.dali.operators.io import readers
from stoker._frontends.dali.operators.io import records as _records
from stoker._frontends.dali.operators.video import readers as _video_readers
from stoker._frontends.dali.operators.video import sequences as _sequences

File = operator_class(readers.file, "File")
COCO = operator_class(_coco.coco, "COCO")
TFRecord = operator_class(_records.tfrecord, "TFRecord")
Webdataset = operator_class(_records.webdataset, "Webdataset")
MXNet = operator_class(_records.mxnet, "MXNet")
Numpy = operator_class(_numpy_files.numpy, "Numpy")
Video = operator_class(_video_readers.video, "Video")
VideoResize = operator_class(_video_readers.video_resize, "VideoResize")
Sequence = operator_class(_sequences.sequence, "Sequence")

__getattr__ = refusing(__name__)

__all__ = ["COCO", "File", "MXNet", "Numpy", "Sequence", "TFRecord", "Video", "VideoResize", "Webdataset"]
