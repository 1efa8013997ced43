"""Primitives for a camera's processing: demosaicing and lossy compression."""

import enum
from dataclasses import dataclass

from stoker._ir.columns import Planned
from stoker._ir.primitives.base import Primitive, Tensor


class Green(enum.IntEnum):
    """Which of its four green neighbours are averaged to get the green of a red or blue pixel."""

    BILINEAR = 0  # all
    ALONG_GREEN = 1  # the pair that differs less, or else the one across
    ALONG_OWN_COLOR = 2  # the pair along which the pixel's own colour bends less, or else all


@dataclass(frozen=True, eq=False)
class Demosaic(Primitive):
    """Adds an RGB axis to the Bayer mosaic in the last two axes, which is uint8 or uint16.

    A missing colour is the rounded mean of the nearest pixels that have it, and the mosaic is mirrored beyond its edge.
    With `repeats_edges`, the outermost rows and columns are then replaced with those next to them, if there are more.
    """

    source: Tensor
    blue: tuple[Planned, Planned]  # the row and column of any blue pixel
    green: Green
    repeats_edges: bool


@dataclass(frozen=True, eq=False)
class JpegRoundTrip(Primitive):
    """The bytes that libjpeg decodes from its own encoding of the last three axes: uint8 grey, or colour at 4:2:0."""

    source: Tensor
    quality: Planned  # clamped to 1 to 100
    bgr: bool = False


@dataclass(frozen=True, eq=False)
class WebpRoundTrip(Primitive):
    """The bytes that libwebp decodes from its own lossy encoding of the last three axes, which are uint8 BGR."""

    source: Tensor
    quality: Planned  # clamped to 1 to 100
