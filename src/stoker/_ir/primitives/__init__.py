"""Tensors, and the primitives that make them: all that a back end has to implement.

A primitive's fields are input tensors, planned values (see `columns`) and fixed options. The shape and type of its
result are the tensor's. Code outside this package imports them from here, and not from the families' modules.
"""

from stoker._ir.primitives.base import MAX_AXES, Load, Primitive, Table, Tensor, Term, make, sources_of
from stoker._ir.primitives.camera import Demosaic, Green, JpegRoundTrip
from stoker._ir.primitives.custom import Custom
from stoker._ir.primitives.decoding import Clip, CocoMask, Decode, DecodedColor, Inflate
from stoker._ir.primitives.detection import (
    BY_CENTRE,
    BoxesInWindow,
    EncodeMatches,
    GatherRuns,
    MatchAnchors,
    PolygonRuns,
    RandomBoxWindow,
    RandomMaskElement,
    RandomMaskObject,
)
from stoker._ir.primitives.filters import BoxBlur, Convolve, Correlate, Order, Rank
from stoker._ir.primitives.movement import Border, Concatenate, Copy, Reshape, Select, Slice, Stride, Take
from stoker._ir.primitives.painting import Collage, Figure, Font, Letter, Paint, Unit
from stoker._ir.primitives.pointwise import ColorMatrix, Expression, Lab, Lookup, ShiftHue
from stoker._ir.primitives.random import Random, RandomBeta, RandomIndex, RandomPoisson, RandomWindow, Stream
from stoker._ir.primitives.resampling import (
    ExactWarp,
    Filter,
    Intermediate,
    Interpolation,
    Padding,
    Resample,
    Rim,
    Sampling,
    Warp,
    WholeSampling,
)
from stoker._ir.primitives.statistics import (
    LEVELS,
    BlendedLookup,
    EqualizingTable,
    Histogram,
    Reduce,
    Reduction,
    SteppedTable,
)

__all__ = [
    "BY_CENTRE",
    "LEVELS",
    "MAX_AXES",
    "BlendedLookup",
    "Border",
    "BoxBlur",
    "BoxesInWindow",
    "Clip",
    "CocoMask",
    "Collage",
    "ColorMatrix",
    "Concatenate",
    "Convolve",
    "Copy",
    "Correlate",
    "Custom",
    "Decode",
    "DecodedColor",
    "Demosaic",
    "EncodeMatches",
    "EqualizingTable",
    "ExactWarp",
    "Expression",
    "Figure",
    "Filter",
    "Font",
    "GatherRuns",
    "Green",
    "Histogram",
    "Inflate",
    "Intermediate",
    "Interpolation",
    "JpegRoundTrip",
    "Lab",
    "Letter",
    "Load",
    "Lookup",
    "MatchAnchors",
    "Order",
    "Padding",
    "Paint",
    "PolygonRuns",
    "Primitive",
    "Random",
    "RandomBeta",
    "RandomBoxWindow",
    "RandomIndex",
    "RandomMaskElement",
    "RandomMaskObject",
    "RandomPoisson",
    "RandomWindow",
    "Rank",
    "Reduce",
    "Reduction",
    "Resample",
    "Reshape",
    "Rim",
    "Sampling",
    "Select",
    "ShiftHue",
    "Slice",
    "SteppedTable",
    "Stream",
    "Stride",
    "Table",
    "Take",
    "Tensor",
    "Term",
    "Unit",
    "Warp",
    "WholeSampling",
    "make",
    "sources_of",
]
