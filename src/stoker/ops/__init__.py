"""Operators as classes: arguments go to the constructor, and inputs to the call."""

from stoker import fn as _functions
from stoker._core.public import publish as _publish
from stoker._frontends.dali.graph.compose import Compose
from stoker._frontends.dali.graph.exports import export_classes
from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker.ops import decoders, draw, experimental, io, noise, random, readers, reductions, segmentation, transforms

__all__ = [
    "Compose",
    "decoders",
    "draw",
    "experimental",
    "io",
    "noise",
    "random",
    "readers",
    "reductions",
    "segmentation",
    "transforms",
]
__all__ += export_classes(__name__, _functions)

_publish(__name__)
_borrow_missing_names(__name__)
