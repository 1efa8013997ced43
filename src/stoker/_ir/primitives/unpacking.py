"""Primitives that unpack stored data other than images."""

from dataclasses import dataclass

from stoker._ir.primitives import Primitive, Tensor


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
