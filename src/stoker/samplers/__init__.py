"""Samplers for `stoker.DataLoader` that resume on another number of ranks."""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.samplers.elastic import ElasticSampler

__all__ = [
    "ElasticSampler",
]

_publish(__name__)
