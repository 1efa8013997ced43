"""Primitives for boxes, polygons and masks.

Boxes are float32 rows that hold the low corner and then the high one, x first. A *run table* is int32, and says which
rows of another tensor are kept. Its first row starts with the number of runs and their total length. Each run then has
a row that starts with its first index and its length, and zeros fill the rest.
"""

from dataclasses import dataclass

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives.base import Primitive, Tensor
from stoker._ir.primitives.random import Stream

# In place of the minimum share of a box that a window must hold: the window must hold the box's centre.
BY_CENTRE = -1.0


@dataclass(frozen=True, eq=False)
class GatherRuns(Primitive):
    """The rows of the source that a run table lists, in its order."""

    source: Tensor
    runs: Tensor


@dataclass(frozen=True, eq=False)
class BoxesInWindow(Primitive):
    """A run table with a run for each box that the window keeps.

    `window` starts with a box, and then the least share of another box's volume that it must hold to keep it. That may
    also be `BY_CENTRE`, or -2 to keep even boxes without a volume.
    """

    boxes: Tensor
    window: Tensor


@dataclass(frozen=True, eq=False)
class RandomBoxWindow(Primitive):
    """A window that overlaps relative boxes enough and keeps one, by rejection sampling.

    The result is float32: what `BoxesInWindow` reads, then the window's anchor and its shape, then whether it meets
    the requirements. If none does, it is the one that overlaps most, or else the whole image.

    Attributes:
        thresholds: One is drawn for each round of `attempts`, or with `allow_whole` perhaps the whole image.
        by_union: Whether overlap is intersection over union, or the share of a box that is inside.
        needs_box: For a sample without boxes, whether every window is rejected. Otherwise any is accepted.
        scaling: The range of each side's share of the image.
        ratios: Six numbers: the ranges of x over y, x over z and y over z, in pixels.
        fixed_shape: In pixels, as the anchor and the shape then are. Zeros mean a random shape.
    """

    shareable = False

    boxes: Tensor
    stream: Stream
    thresholds: Computed
    allow_whole: bool
    by_union: bool
    every_box: bool
    needs_box: bool
    least_share: float
    attempts: int
    total_attempts: int
    scaling: tuple[float, ...]
    ratios: Computed
    image_shape: tuple[Planned, ...]
    fixed_shape: tuple[Planned, ...]


@dataclass(frozen=True, eq=False)
class MatchAnchors(Primitive):
    """For each anchor, as int32, the number of its box counted from 1, or 0. `anchors` has a row for each edge.

    Each box takes the anchor with which it has the highest intersection over union. Any other anchor takes its best
    box, if that is above the threshold. In a tie, the last wins.
    """

    boxes: Tensor
    anchors: Tensor
    threshold: float


@dataclass(frozen=True, eq=False)
class EncodeMatches(Primitive):
    """For each anchor, the centre and size of its box, or without one its own. `anchors` holds centres and sizes.

    With `as_offsets`, it is the shift of the centre in anchor sizes and the logarithm of the ratio of the sizes, less
    `means` and over `deviations`, or without a box zeros.
    """

    boxes: Tensor
    matches: Tensor
    anchors: Tensor
    as_offsets: bool
    scale: float
    means: tuple[float, ...]
    deviations: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class PolygonRuns(Primitive):
    """A run table of vertices, with a run for each polygon (mask, start, end) of each of the masks in turn.

    Three further columns hold the polygon once the runs are gathered. With `renumber`, its mask is an index of `masks`.
    """

    masks: Tensor
    polygons: Tensor
    vertex_count: Planned
    renumber: bool


@dataclass(frozen=True, eq=False)
class RandomMaskElement(Primitive):
    """The int64 indices of a random element.

    With `foreground`, it is one above `level`, or with `exactly` one equal to it, if there are any.
    """

    shareable = False

    mask: Tensor
    stream: Stream
    foreground: Planned
    level: Planned
    exactly: bool


@dataclass(frozen=True, eq=False)
class RandomMaskObject(Primitive):
    """As int32, the start, end and label of a random object: elements of one label that are joined by their faces.

    It is the whole mask and the background's label if no object qualifies, or `chance` decides so.

    Attributes:
        given: Whether the user set each of `background`, `classes` and `weights`.
        by_class: Whether a label is drawn first, and then one of its objects.
    """

    shareable = False

    mask: Tensor
    classes: Tensor
    weights: Tensor
    stream: Stream
    background: Planned
    given: tuple[bool, bool, bool]
    chance: Planned
    by_class: bool
    largest: int | None
    least_sizes: tuple[Planned, ...]
