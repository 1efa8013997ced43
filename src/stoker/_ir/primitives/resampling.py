"""Primitives that interpolate: resizing, and affine, perspective and map-based warps."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives.base import Primitive, Tensor
from stoker._ir.primitives.movement import Border


class Filter(enum.IntEnum):
    """A filter: the weight of each source pixel for an output centred on `c`, a float64 (see `Sampling`).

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
    NEAREST_START = 13  # pixel floor(origin + (first_output + i) * scale), which is under the output's start
    LANCZOS4 = 14  # sinc(4t) * sinc(t), with c - 0.5 rounded to float32
    # How much of the pixel lies within `radius` of c, and 0 beyond the source's ends. A pixel of which that is 1e-3 at
    # most counts in the sum of weights, but is then left out, as in OpenCV. On the CPU, bytes round half to even.
    AREA = 15
    # The pixel that NEAREST_START takes, and the next. That one's weight is the fractional part of the share of the
    # output that lies beyond the first, in float32. It is the same as AREA if the scale is at most 1.
    AREA_PAIR = 16


class Sampling(NamedTuple):
    """Output `i` is centred on `origin + (first_output + i + 0.5) * scale`, where source pixel `j` spans j to j + 1.

    The filter is stretched to reach `radius` source pixels to either side, and an output's weights are divided by their
    sum, unless that is 0. The source's first element is pixel `first_stored`. Passes use the two offsets, which
    leave every weight exactly as it was.
    """

    filter: Planned
    origin: Planned
    scale: Planned
    radius: Planned
    first_output: Planned = 0
    first_stored: Planned = 0


class WholeSampling(Sampling):
    """A sampling whose outputs span the source, so that no pass need look for a window to read."""


class Intermediate(enum.IntEnum):
    """The type between a resampling's two passes.

    With bytes, weights are computed in float64 and rounded to 22 bits of fraction, as in Pillow. Each pass sums
    exactly, rounds half up and clamps. That takes uint8 on both sides, positive scales, no padding, and TRIANGLE or one
    of the filters from FINE_CUBIC to BOX.

    Pairs are OpenCV's two forms of linear interpolation, which take uint8 or float32 on both sides, no padding or cut,
    and AREA_PAIR or a TRIANGLE of radius 1. Bytes have their second axis resized first and go through 16 bits of fixed
    point, except on the GPU, which is within a level of that.
    """

    FLOATS = 0  # the passes may run in either order
    BYTES_ACROSS = 1  # the second axis is resized first
    BYTES_DOWN = 2  # the first axis is resized first
    # Positions are float32. For bytes, weights have 11 bits of fraction, the first pass gives (w0 * a + w1 * b) >> 4,
    # and the second ((w0 * a >> 16) + (w1 * b >> 16) + 2) >> 2.
    PAIRS = 3
    EXACT_PAIRS = 4  # for bytes, weights have 8 bits of fraction, and only the result is rounded, half up


class Padding(NamedTuple):
    """Padding that `Resample` applies as it reads, in place of a `Copy`. `axes` has each axis's length and origin."""

    border: Border
    axes: tuple[tuple[Planned, Planned], tuple[Planned, Planned]]
    fill: Planned


@dataclass(frozen=True, eq=False)
class Resample(Primitive):
    """Resizes `axis` and the one after it in float32 or in fixed point, and saturates to the result's type.

    Past the ends of the source, or of its padded copy, the edge pixel repeats. With `cut_at_edges`, pixels there get
    the weight 0 instead, before the weights are divided by their sum; the nearest kinds still take the edge pixel.

    `short_weights` is the result's height and width before any pass cut a window from it. With it, an axis's
    fixed-point weights keep only as many bits of fraction as let the largest of them fit 16 bits, as in torch.

    `mirrored` reverses the result's second axis. It is not for bytes between the passes.
    """

    source: Tensor
    axis: int
    samplings: tuple[Sampling, Sampling]
    cut_at_edges: bool = False
    intermediate: Planned = Intermediate.FLOATS
    padding: Padding | None = None
    short_weights: tuple[Planned, Planned] | None = None
    mirrored: bool = False


class Interpolation(enum.IntEnum):
    NEAREST = 0  # halves round up
    NEAREST_EVEN = 1  # halves round to the even pixel
    LINEAR = 2
    CUBIC = 3  # Keys's, with a = -0.75
    SHARPER_CUBIC = 4  # Keys's, with a = -1
    LANCZOS4 = 5  # sinc(d) * sinc(d / 4) over eight pixels, at the nearest 32nd of a pixel, and divided by their sum


class Projection(enum.IntEnum):
    """The arithmetic of a position `a * x + b * y + c`, which decides the pixel that is nearest where two almost are.

    The last three need a grid, and the last two an affine matrix.
    """

    RUNS = 0  # in float64 for every 256th pixel, and from there in float32
    FLOAT32 = 1  # fma(a, x, b * y + c), but fma(a, x, b * y) + c after a row's last whole group of 16 pixels
    FLOAT64 = 2
    # Whole pixels, from running sums in float64 that start where the result first reads the source: of b down the rows,
    # and of a along them (native/primitives/summed_warp.h). Halves round up, but the source's very edges are inside.
    # It is for the nearest pixel with a constant or clamped border. The GPU multiplies instead, so an exact half may
    # round the other way there.
    SUMMED = 3
    FIXED = 4  # a * x and b * y + c are each rounded to 10 bits of fraction, and halves of the grid round up


class Precision(NamedTuple):
    """How a warp rounds. With any but the default projection and weights, the CPU just copies for a whole shift.

    Attributes:
        grid: If it is not 0, positions are rounded to multiples of 1 / grid, with halves to even.
        byte_weights: Lets the CPU mix uint8 linearly with 8-bit weights, which is faster and adds up to half a level.
    """

    projection: Projection = Projection.RUNS
    grid: int = 0
    byte_weights: bool = False


_PLAIN = Precision()


class Rim(enum.IntEnum):
    """How interpolation blends a constant border with the image's edge.

    Below, `s` is the weighted sum of the taps that lie inside the source, and `m` is the sum of their weights.
    """

    BLENDED = 0  # s + (1 - m) * fill
    DIMMED = 1  # m * s + (1 - m) * fill, as in torchvision
    # As in Pillow: inside the source what Border.CLAMP gives, and else the fill. The matrix ends in 1, and has its
    # origin at the corner, as `ExactWarp`'s has. On the CPU, what is inside is decided in float64 as it is there.
    HARD = 2


@dataclass(frozen=True, eq=False)
class Warp(Primitive):
    """Along `axis` (y) and the one after it (x), `result[y, x]` is the source at `matrix @ (x, y, 1) + offsets[y, x]`.

    Source pixel `j` lies at position `j`, and positions are float32. One that is not a number lies outside. Pixels
    are mixed in float32, or bytes with 14-bit weights, and saturated to the result's type.

    Attributes:
        matrix: 2 x 3, or 3 x 3, in which case the first two coordinates are divided by the third.
        interpolation: An `Interpolation`. LANCZOS4 is a constant, never a column.
        fill: One number, or one for each element of a pixel. It is saturated to the source's type, or, with
            nearest pixels, to the result's.
        offsets: None, or a map for x and one for y. They have the result's axes up to x, of which any may be 1 long.
        rim: HARD needs the constant border. The others have no effect with another, or on nearest pixels.
    """

    source: Tensor
    axis: int
    matrix: Computed
    interpolation: Planned
    border: Border = Border.CONSTANT
    fill: Planned = 0
    offsets: tuple[Tensor, ...] = ()
    rim: Rim = Rim.BLENDED
    precision: Precision = _PLAIN

    def describe_options(self) -> str:
        return "by maps" if self.offsets else ""


@dataclass(frozen=True, eq=False)
class ExactWarp(Primitive):
    """Warps an HWC image to Pillow's very bytes, which `Warp`'s float32 cannot.

    A pixel has at most four bytes, and only uint8 is mixed.
    Pixel `j` spans `j` to `j` + 1, in the source and in the result. Positions and mixing are float64, and results are
    rounded down. A position outside the source gives `fill`, and taps beyond an edge repeat it.

    Attributes:
        matrix: Six coefficients that map the result to the source, or eight for a perspective. With six and one tap,
            positions are running sums, in 16.16 fixed point if the map mixes the axes and stays below 32768.
        taps: On each axis: 1 for the nearest pixel, 2 for linear, and 4 for Keys's cubic with a = -1.
    """

    source: Tensor
    matrix: Computed
    taps: Planned
    fill: Planned = 0
