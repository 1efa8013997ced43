"""Readers of data sets."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.io import coco as _coco
from stoker._frontends.dali.operators.io import numpy_files as _numpy_files
from stoker._frontends.dali.operators.io import parquet as _parquet
from stoker._frontends.dali.operators.io import readers as _readers
from stoker._frontends.dali.operators.io import records as _records
from stoker._frontends.dali.operators.video import readers as _video_readers
from stoker._frontends.dali.operators.video import sequences as _sequences

file = make_function(_readers.file)
coco = make_function(_coco.coco)
tfrecord = make_function(_records.tfrecord)
webdataset = make_function(_records.webdataset)
mxnet = make_function(_records.mxnet)
parquet = make_function(_parquet.parquet)
numpy = make_function(_numpy_files.numpy)
video = make_function(_video_readers.video)
video_resize = make_function(_video_readers.video_resize)
sequence = make_function(_sequences.sequence)

__all__ = export_functions(__name__)
