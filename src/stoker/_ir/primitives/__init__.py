"""Tensors, and the primitives that make them: all that a back end has to implement.

A primitive's fields are input tensors, planned values (see `columns`) and fixed options. The shape and type of its
result are the tensor's.
"""

import dataclasses
import enum
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Column, Computed, Condition, Extent, Planned
from stoker._ir.order import sort_topologically
from stoker._ir.scope import current_scope

MOST_AXES = 8


class Tensor:
    """A symbolic array for each sample. Rewrites may replace its primitive, but not the values that its readers see."""

    def __init__(self, primitive: "Primitive", dtype: Any, shape: Sequence[Planned], layout: str = "") -> None:
        if len(shape) > MOST_AXES:
            raise ValueError(f"a tensor can have at most {MOST_AXES} axes, not {len(shape)}")
        scope = current_scope()
        self.primitive = primitive
        self.dtype: DType = np.dtype(dtype)
        self.shape: tuple[Extent, ...] = tuple(size if isinstance(size, Column) else int(size) for size in shape)
        self.layout = layout
        self.guard: Condition = scope.guard
        self.origin = scope.origin
        self.absorbed: list[Any] = []  # the origins of the tensors that were fused into it
        # Only a request until the compiler places the tensor. For a `Load`, where the batch is expected to be.
        self.on_gpu = scope.on_gpu and not isinstance(primitive, Load)
        self.from_data: bool = any(source.from_data for source in self.sources())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def fixed_size(self) -> int | None:
        """The number of elements, if every sample has the same shape."""
        sizes = [size for size in self.shape if not isinstance(size, Column)]
        return math.prod(sizes) if len(sizes) == self.ndim else None

    def sources(self) -> list["Tensor | Column"]:
        return list(_values_in((self.primitive, self.shape, self.guard)))


def make(primitive: "Primitive", dtype: Any, shape: Sequence[Planned], layout: str = "") -> Tensor:
    """Makes a tensor. When rewrites are on, an equal tensor that already exists is returned instead."""
    scope = current_scope()
    tensor = Tensor(primitive, dtype, shape, layout)
    if not scope.share_tensors or not primitive.shareable:
        return tensor
    return scope.shared((primitive, tensor.dtype, tensor.shape, layout, scope.guard, scope.on_gpu), lambda: tensor)


def sources_of(value: Tensor | Column) -> list[Tensor | Column]:
    return value.sources() if isinstance(value, Tensor) else list(_values_in(value.arguments))


def _values_in(value: object) -> Iterator[Tensor | Column]:
    if isinstance(value, Tensor | Column):
        yield value
    elif isinstance(value, Term):
        yield from value.leaves()
    elif isinstance(value, Primitive):
        for field in dataclasses.fields(value):
            yield from _values_in(getattr(value, field.name))
    elif isinstance(value, tuple):
        for item in value:
            yield from _values_in(item)


@dataclass(frozen=True, eq=False)
class Primitive:
    """An operation of the IR. The native function of the same name gets its fields as inputs and parameters."""

    is_recipe: ClassVar[bool] = True
    # Whether two with equal fields may be computed once.
    shareable: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return re.sub(r"(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()

    def details(self) -> str:
        """For `Pipeline.explain`."""
        return ""

    def inputs(self) -> list[Tensor]:
        return [value for value in _values_in(self) if isinstance(value, Tensor)]


@dataclass(frozen=True, eq=False)
class Load(Primitive):
    """The samples of a batch that already exists, read in place."""

    batch: Column
    addresses: Column


@dataclass(frozen=True, eq=False)
class Table(Primitive):
    """A tensor whose elements come from planning, in the tensor's type. A row of `values` may have unused entries."""

    values: Planned


class Stride(NamedTuple):
    axis: int | None  # the source's axis, or None to broadcast along a new one
    step: Planned = 1


@dataclass(frozen=True, eq=False)
class Slice(Primitive):
    """A view inside the source: a crop, a flip, a transposition, an index or all of them."""

    source: Tensor
    starts: tuple[Planned, ...]  # for each axis of the source
    strides: tuple[Stride, ...]  # for each axis of the result


@dataclass(frozen=True, eq=False)
class Reshape(Primitive):
    """The same bytes in another shape."""

    source: Tensor


@dataclass(frozen=True, eq=False)
class Select(Primitive):
    """One of two tensors, of which only the chosen one need have been computed."""

    condition: Condition
    if_true: Tensor
    if_false: Tensor


@dataclass(frozen=True, eq=False)
class Concatenate(Primitive):
    parts: tuple[Tensor, ...]
    axis: int


class Border(enum.IntEnum):
    """A padding mode, shown for a tensor that holds a b c d."""

    CONSTANT = 0
    CLAMP = 1  # a a | a b c d | d d
    REFLECT_1001 = 2  # b a | a b c d | d c
    REFLECT_101 = 3  # c b | a b c d | c b
    WRAP = 4  # c d | a b c d | a b


@dataclass(frozen=True, eq=False)
class Copy(Primitive):
    """`result[i] = source[origin + i]`, where that may be outside the source.

    With `affine`, a (scale, bias) pair, elements become `source * scale + bias` in float32 and are saturated to the
    result's type. Without it the type stays. `fill` is stored as it is. Those three have one number, or one for each
    index of `channel_axis`: of the result for `fill`, of the source for the others.
    """

    source: Tensor
    origin: tuple[Planned, ...]
    border: Border = Border.CONSTANT
    fill: Planned = 0
    channel_axis: int | None = None
    affine: tuple[Planned, Planned] | None = None


@dataclass(frozen=True, eq=False)
class Term:
    """An element-wise operation. `terms` has the functions that make these."""

    is_recipe: ClassVar[bool] = True

    operation: str
    dtype: DType
    operands: tuple["Term | Tensor", ...]

    def in_order(self) -> list["Term | Tensor"]:
        roots: list[Term | Tensor] = [self]
        return sort_topologically(roots, lambda part: part.operands if isinstance(part, Term) else ())

    def leaves(self) -> list[Tensor]:
        return [part for part in self.in_order() if isinstance(part, Tensor)]


@dataclass(frozen=True, eq=False)
class Expression(Primitive):
    """Element-wise arithmetic, in one pass. Operands broadcast as in NumPy."""

    root: Term


@dataclass(frozen=True, eq=False)
class Lookup(Primitive):
    """`result[i] = table[i, indices[i]]`. The indices and the table's leading axes broadcast as in NumPy.

    So a table with one axis serves every element. An index outside the table takes its last entry.
    """

    indices: Tensor
    table: Tensor


@dataclass(frozen=True, eq=False)
class ColorMatrix(Primitive):
    """Mixes the last axis in float32, and saturates to the result's type.

    `matrix` has a row for each channel of the result: a weight for each channel of the source, and then an offset.
    """

    source: Tensor
    matrix: Computed


class Filter(enum.IntEnum):
    """What weight a pixel has for an output centred on `c`, which is a float64 (see `Sampling`).

    Below, `t` is `(j + 0.5 - c) / radius` for pixel `j`, and `keys(a, x)` is Keys' cubic. A weight is 0 beyond |t| = 1.
    TRIANGLE is `1 - |t|`. CUBIC, LANCZOS3 and GAUSSIAN are interpolated in tables as coarse as DALI's. The nearest
    kinds take one pixel, and copy its bits if the type stays and both axes have such a kind.
    """

    NEAREST = 0  # pixel floor(c)
    TRIANGLE = 1
    CUBIC = 2
    LANCZOS3 = 3
    GAUSSIAN = 4
    FINE_CUBIC = 5  # keys(-0.5, 2t)
    FINE_LANCZOS3 = 6  # sinc(3t) * sinc(t)
    SHARP_CUBIC = 7  # keys(-0.75, 2t)
    HAMMING = 8  # sinc(t) * (0.54 + 0.46 * cos(pi * t))
    # 1 if floor(c - radius + 0.5) <= j < floor(c + radius + 0.5) and -0.5 < (j - c + 0.5) * (1 / (2 * radius)) <= 0.5,
    # in float64 and in that order
    BOX = 9
    # Pixel floor(s), where s starts as origin + 0.5 * scale, and has scale added first_output + i times in float64
    NEAREST_SUMMED = 10
    NEAREST_FLOAT = 11  # pixel floor(float32(c))
    NEAREST_FLOAT_SHIFTED = 12  # pixel floor(float32(float32(c - 0.5) + 0.5))


class Sampling(NamedTuple):
    """Output `i` is centred on `origin + (first_output + i + 0.5) * scale`, where source pixel `j` spans j to j + 1.

    The filter is stretched to reach `radius` source pixels to either side, and an output's weights are divided by their
    sum, unless that is 0. The source's first element is pixel `first_stored`. Rewrites use the two offsets, which
    leave every weight exactly as it was.
    """

    filter: Planned
    origin: Planned
    scale: Planned
    radius: Planned
    first_output: Planned = 0
    first_stored: Planned = 0


class Intermediate(enum.IntEnum):
    """The type between a resampling's two passes. Bytes are rounded half up and clamped, and need a uint8 result."""

    FLOATS = 0  # the passes may run in either order
    BYTES_ACROSS = 1  # the second axis is resized first
    BYTES_DOWN = 2  # the first axis is resized first


class Padding(NamedTuple):
    """Padding that `Resample` applies as it reads, in place of a `Copy`. `axes` has each axis's length and origin."""

    border: Border
    axes: tuple[tuple[Planned, Planned], tuple[Planned, Planned]]
    fill: Planned


@dataclass(frozen=True, eq=False)
class Resample(Primitive):
    """Resizes `axis` and the one after it in float32, and saturates to the result's type.

    Past the ends of the source, or of its padded copy, the edge pixel repeats. With `cut_at_edges`, pixels there get
    the weight 0 instead, before the weights are divided by their sum; the nearest kinds still take the edge pixel.
    """

    source: Tensor
    axis: int
    samplings: tuple[Sampling, Sampling]
    cut_at_edges: bool = False
    intermediate: Planned = Intermediate.FLOATS
    padding: Padding | None = None


@dataclass(frozen=True, eq=False)
class Convolve(Primitive):
    """Correlates `axis` and the one after it with symmetric windows of odd length, in float32, and saturates.

    Tails with negligible weights are skipped, so the rows' windows can be padded with zeros to one length. A weighted
    mean from uint8 to uint8 may be summed in fixed point, to within a fraction of a level.
    """

    source: Tensor
    axis: int
    windows: tuple[Computed, Computed]
    border: Border = Border.REFLECT_101


class DecodedColor(enum.IntEnum):
    RGB = 0
    GRAY = 1
    STORED = 2


@dataclass(frozen=True, eq=False)
class Decode(Primitive):
    """A window of an upright image, as HWC.

    The bytes are a JPEG with an EXIF `orientation` from 1 to 8, or, where that is 0, the image's pixels already.
    """

    address: Planned
    size: Planned
    orientation: Planned
    extent: tuple[Planned, Planned]  # of the whole upright image
    start: tuple[Planned, Planned]
    color: DecodedColor
    fast_idct: bool
    cache: Planned = 0  # the address of a `ContentStore` for whole decoded JPEGs
    reduction: Planned = 1  # 2, 4 or 8 divide a JPEG's sides, rounding up; `extent` and `start` count what remains


class Stream(NamedTuple):
    """The inputs of the counter-based generator, which determine one sample's random numbers."""

    seed: Planned
    key: int
    epoch: Planned
    position: Planned


@dataclass(frozen=True, eq=False)
class Random(Primitive):
    """Float32 or float64 numbers: standard normal, or uniform in [0, 1)."""

    shareable = False

    stream: Stream
    normal: bool


@dataclass(frozen=True, eq=False)
class RandomWindow(Primitive):
    """Four int64: the top, left, height and width of a random crop, by rejection sampling."""

    shareable = False

    stream: Stream
    extent: tuple[Planned, Planned]
    area: tuple[Planned, Planned]
    aspect_ratio: tuple[Planned, Planned]
    attempts: int


@dataclass(frozen=True, eq=False)
class Custom(Primitive):
    """Calls a user's `stoker_function` (see include/stoker.h), which `owner` keeps alive."""

    shareable = False

    sources: tuple[Tensor, ...]
    address: int
    owner: object
    stream: Stream
    parameters: tuple[Planned, ...]
