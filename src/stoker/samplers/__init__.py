"""Samplers for `stoker.DataLoader` that resume on another number of ranks."""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.batch_shape import get_batch_shape, make_bucket_shapes
from stoker._frontends.vision.samplers.buckets import BucketSampler
from stoker._frontends.vision.samplers.elastic import ElasticSampler
from stoker._frontends.vision.samplers.resize_to_bucket import ResizeToBucket
from stoker._frontends.vision.samplers.sizes import read_image_sizes

__all__ = [
    "BucketSampler",
    "ElasticSampler",
    "ResizeToBucket",
    "get_batch_shape",
    "make_bucket_shapes",
    "read_image_sizes",
]

_publish(__name__)
