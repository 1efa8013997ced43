"""Primitives that decode stored data: images, video, masks and compressed blocks."""

import enum
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from stoker._core.context import BatchContext
from stoker._ir.columns import Column, Planned, attribute
from stoker._ir.nodes import Node
from stoker._ir.primitives.base import Primitive, Tensor


class DecodedColor(enum.IntEnum):
    RGB = 0
    GRAY = 1
    STORED = 2
    INDICES = 3  # a palette's, or grey as it is stored


class DeferredRows(Protocol):
    """The rows of a batch whose input Python supplies, just before each one runs, so that few exist at a time."""

    @property
    def origin(self) -> Node: ...

    @property
    def rows(self) -> Collection[int]: ...

    def load(self, context: BatchContext, row: int) -> object:
        """Makes a row's input, enters its address in the primitive's columns, and returns what keeps it alive.

        Raises `BadSampleError`. Several threads call it at once, each for its own row.
        """


@dataclass(frozen=True, eq=False)
class Decode(Primitive):
    """A window of an upright image, as HWC.

    The bytes are a file of a native codec with an EXIF `orientation` from 1 to 8, or, where that is 0, the image's
    pixels already. `deferred` is a column of `DeferredRows`.
    """

    address: Planned
    size: Planned
    orientation: Planned
    extent: tuple[Planned, Planned]  # of the whole upright image
    start: tuple[Planned, Planned]
    color: DecodedColor
    fast_idct: bool
    cache: Planned = 0  # the address of a `ContentStore` for whole decoded images
    reduction: Planned = 1  # 2, 4 or 8 divide a JPEG's sides, rounding up; `extent` and `start` count what remains
    tiles: Planned = 0  # the address of a `TileCache`, which keeps the window for other views of the image
    allow_truncated: bool = False
    is_jpeg: Planned = True
    deferred: Column | None = None


Decoder = Callable[[Sequence[Planned], Sequence[Planned]], Column]


@dataclass(frozen=True, eq=False)
class Clip(Primitive):
    """A window of a video's frames, as FHWC, read in place from the host's memory. The strides are in bytes.

    `decoder` takes the window's start and size along F, H and W. It returns `deferred`, a column of `DeferredRows`
    that decode the frames, from which `address` and `strides` are read.
    """

    shareable = False

    address: Planned
    strides: Planned
    start: tuple[Planned, ...]
    decoder: Decoder
    deferred: Column

    @classmethod
    def of(cls, decoder: Decoder, start: tuple[Planned, ...], shape: Sequence[Planned]) -> "Clip":
        clips = decoder(start, shape[:3])
        return cls(attribute(clips, "address"), attribute(clips, "strides"), start, decoder, clips)

    def describe_options(self) -> str:
        return "whole frames" if all(isinstance(at, int) and at == 0 for at in self.start[1:]) else "a window"


@dataclass(frozen=True, eq=False)
class CocoMask(Primitive):
    """An int32 image of shape (H, W, 1), with the highest label of the objects that cover each pixel, or else 0.

    A row of `polygons` is an object's number and a range of `vertices`, and covers the pixels that the COCO tools give
    it. A row of `encodings` is an object's number and a range of `runs`: lengths that go down the columns, and are
    outside and inside the object in turn.
    """

    labels: Tensor
    polygons: Tensor
    vertices: Tensor
    encodings: Tensor
    runs: Tensor


@dataclass(frozen=True, eq=False)
class Inflate(Primitive):
    """The contents of LZ4 blocks, each of which fills an equal share of the result.

    The blocks lie in `source` at `offsets`, and have `sizes`. One of the two may be empty, if the blocks are packed.
    If both are, `source` is one block.
    """

    source: Tensor
    offsets: Tensor
    sizes: Tensor
