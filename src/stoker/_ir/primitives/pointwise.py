"""Primitives that compute each element or pixel from the same position in their inputs."""

import enum
from dataclasses import dataclass

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives.base import Primitive, Tensor, Term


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

    With `source_share`, the source is uint8 RGB, and the one row is a weighted mean that gives a level of grey. The
    result is `source * source_share + grey * (1 - source_share)`, with halves rounded to even.
    """

    source: Tensor
    matrix: Computed
    source_share: Planned | None = None


@dataclass(frozen=True, eq=False)
class Lab(Primitive):
    """From sRGB as HWC to CIE L*a*b* as CHW, or back. Both are uint8: L* ends at 255, and a* and b* start at -128.

    With `like_opencv`, every byte is OpenCV's. Otherwise the way back is in float32, and a few differ by a level.
    """

    source: Tensor
    inverse: bool = False
    like_opencv: bool = False


class HueScale(enum.IntEnum):
    """What the hue is rounded to. If it is rounded, so is the saturation, and the image must be uint8."""

    CONTINUOUS = 0
    BYTE = 1  # as in Pillow
    DOUBLE_DEGREES = 2  # as in OpenCV


# OpenCV converts this many pixels of a row at a time, and rounds those that are left over differently.
HSV_BLOCK = 32


@dataclass(frozen=True, eq=False)
class ShiftHue(Primitive):
    """Adds `turn`, a share of the circle from -1 to 1, to the hue of HSV. RGB is uint8 as HWC, or float32 as CHW.

    In float32, with `v` a pixel's greatest channel, `c` that less the least, and `f = (v - middle channel) / c`, the
    hue `h` in sixths is the first that applies: if red is greatest, `1 - f` where blue is least and else `f - 1`; if
    green is, `1 + f` where blue is least and else `3 - f`; otherwise `3 + f` where red is least and else `5 - f`.
    Grey stays. Red, green and blue have `n` = 5, 3 and 1.

    A channel becomes `v - c * w`, where `w = clamp(min(k, 4 - k), 0, 1)` and `k = (n + h + 6 * turn) mod 6`. Floats
    are clamped to 0 to 1 where `w > 0`. Bytes are multiplied by 255.999 / 255 and rounded down.

    For the scale BYTE, let `u` be `h / 6`, plus 1 if that is negative. Then
    `H = (floor(255 * u) + trunc(255 * turn)) mod 256`, with both products in float64, and `S = floor(255 * c / v)`.
    A channel is `v - v * S * w / 255`, rounded, for `k = (n + 6 * H / 255) mod 6`.

    For DOUBLE_DEGREES, `H = (round(30 * h) + round(180 * turn)) mod 180` and `S = round(255 * c / v)`, where `30 / c`
    and `255 / v` are first rounded to 12 binary places. Only this scale adds `saturation` to `S`, unless that is 0, and
    `value` to `v`. Both sums are clamped to bytes. A channel is `v * (1 - S * w / 255)`, for `k = (n + H / 30) mod 6`.
    It is rounded down in a row's whole blocks of HSV_BLOCK pixels, and to the nearest level after them.
    """

    source: Tensor
    turn: Planned
    scale: HueScale
    saturation: Planned = 0
    value: Planned = 0
