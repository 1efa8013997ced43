"""Readers of data sets."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.io import coco as _coco
from stoker._frontends.dali.operators.io import numpy_files as _numpy_files
from stoker._frontends.dali.operators.io import readers as _readers
from stoker._frontends.dali.operators.io import records as _records
from stoker._frontends.dali.operators.video import readers as _video_readers
from stoker._frontends.dali.operators.video import sequences as _sequences

file = function(_readers.file)
coco = function(_coco.coco)
tfrecord = function(_records.tfrecord)
webdataset = function(_records.webdataset)
mxnet = function(_records.mxnet)
numpy = function(_numpy_files.numpy)
video = function(_video_readers.video)
video_resize = function(_video_readers.video_resize)
sequence = function(_sequences.sequence)

__all__ = export_functions(__name__)
