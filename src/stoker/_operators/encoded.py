"""Encoded images at planning time: what each file is, and the `Decode` primitive for it.

JPEG is decoded natively, a window at a time. Other formats are decoded here by Pillow, and the primitive then reads
their pixels in place.
"""

import os
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, integers
from stoker._core.enums import DType
from stoker._core.errors import BadSampleError
from stoker._core.frame import Failure, Frame
from stoker._graph.columns import FRAME, Planned, attribute, calculate
from stoker._graph.nodes import Node
from stoker._graph.primitives import Decode, DecodedColor, Tensor, make
from stoker._graph.scope import current_scope
from stoker._graph.tensors import stored
from stoker._io.seek_index import start_seek_index

start_seek_index(os.environ)  # now, so that every process that is forked later shares it

_PILLOW_COLORS: dict[DecodedColor, Literal["rgb", "gray", "stored"]] = {
    DecodedColor.RGB: "rgb",
    DecodedColor.GRAY: "gray",
    DecodedColor.STORED: "stored",
}


@dataclass
class _Images:
    """Columns that describe upright images. A row that cannot be decoded is one pixel."""

    height: Array
    width: Array
    channels: Array
    orientation: Array  # 0 for all but JPEG
    address: Array
    size: Array
    owners: list[Any]


def _open(
    frame: Frame, files: Batch, guard: Array, *, upright: bool, pixels: tuple[DecodedColor, DType] | None, origin: Node
) -> _Images:
    """Reads the headers. With `pixels`, it also decodes what is not a JPEG."""
    sizes = files.shapes.prod(axis=1) * (frame.wanted & guard)
    headers, failures = _native.read_jpeg_headers(files.addresses, sizes)
    height, width, channels, orientation = integers(headers).reshape(-1, 4).T.copy()
    for row, cause in failures:
        frame.fail(row, Failure(origin, cause))
    if upright:
        turned = orientation >= 5
        height, width = np.where(turned, width, height), np.where(turned, height, width)
    else:
        orientation = np.minimum(orientation, 1)
    images = _Images(height, width, channels, orientation, files.addresses.copy(), sizes, [files])

    if pixels is not None:
        for row in np.flatnonzero(height * width > frame.max_pixels).tolist():
            cause = f"too many pixels: {width[row]} x {height[row]} is more than max_pixels={frame.max_pixels}"
            frame.fail(row, Failure(origin, cause))
            orientation[row] = 0
    if not orientation.all():
        others = orientation == 0
        height[others] = width[others] = 1
        channels[others] = 3
        _open_with_pillow(frame, files, np.flatnonzero(others & frame.wanted & guard), images, upright, pixels, origin)
    return images


def _open_with_pillow(
    frame: Frame,
    files: Batch,
    rows: Array,
    images: _Images,
    upright: bool,
    pixels: tuple[DecodedColor, DType] | None,
    origin: Node,
) -> None:
    if not len(rows):
        return
    from stoker._io import pillow_codec  # most data sets never need it, and importing it takes a while

    def open_one(row: int) -> None:
        frame.poll()
        data = files.sample(row).reshape(-1)
        try:
            if pixels is None:
                shape: tuple[int, ...] = pillow_codec.peek(data, adjust_orientation=upright)
            else:
                color = _PILLOW_COLORS[pixels[0]]
                image = pillow_codec.decode(data, color=color, adjust_orientation=upright, max_pixels=frame.max_pixels)
                image = pillow_codec.to_dtype(image, pixels[1])
                images.owners.append(image)
                images.address[row], images.size[row], shape = _native.address_of(image), image.nbytes, image.shape
            images.height[row], images.width[row], images.channels[row] = shape
        except BadSampleError as error:
            frame.fail(row, Failure(origin, str(error)))

    list(frame.map(open_one, rows.tolist()))


def _opened(encoded: Tensor, upright: bool, pixels: tuple[DecodedColor, DType] | None) -> Planned:
    if encoded.dtype != np.uint8 or encoded.ndim != 1:
        raise TypeError(f"the input must be a file's bytes (uint8, one axis), not {encoded.dtype} with {encoded.ndim}")
    scope = current_scope()
    files, guard, origin = stored(encoded), scope.guard, scope.origin
    # Shared whichever node asks, so that several crops of the same bytes come from one decoder.
    return scope.shared(
        (_open, files, guard, upright, pixels),
        lambda: calculate(_open, FRAME, files, guard, upright=upright, pixels=pixels, origin=origin),
    )


def image_shape(encoded: Tensor, upright: bool) -> tuple[Planned, Planned, Planned]:
    """Height, width and stored channels, from the header alone."""
    images = _opened(encoded, upright, None)
    return attribute(images, "height"), attribute(images, "width"), attribute(images, "channels")


def decoded(encoded: Tensor, color: DecodedColor, dtype: DType, upright: bool, fast_idct: bool) -> Tensor:
    """The whole image as HWC, with white at the type's maximum, or at 1.0. Crops of it move into the decoder."""
    images = _opened(encoded, upright, (color, dtype))
    address, size, orientation, height, width, channels = (
        attribute(images, name) for name in ("address", "size", "orientation", "height", "width", "channels")
    )
    shape = height, width, {DecodedColor.RGB: 3, DecodedColor.GRAY: 1}.get(color, channels)
    return make(Decode(address, size, orientation, (height, width), (0, 0), color, fast_idct), dtype, shape, "HWC")
