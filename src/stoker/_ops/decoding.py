"""Encoded images at planning time: what each file is, and the `Decode` primitive for it.

JPEG, PNG and WebP are decoded natively, a window at a time. Other formats are decoded here by Pillow, and the
primitive then reads their pixels in place.
"""

import math
import os
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext, Failure
from stoker._core.enums import NUMPY_TYPES, DType
from stoker._core.errors import BadSampleError, TooManyPixelsError
from stoker._core.profile import PYTHON_DECODING, wrap_timed
from stoker._io.codecs.native import Color, Format
from stoker._io.codecs.seek_index import start_seek_index
from stoker._ir.columns import CONTEXT, Column, attribute, calculate
from stoker._ir.nodes import Node
from stoker._ir.primitives import Decode, DecodedColor, Tensor, make
from stoker._ir.scope import current_scope
from stoker._ir.tensors import materialize

start_seek_index(os.environ)  # now, so that every process that is forked later shares it

_SHAPE = struct.Struct("3q")


class PixelOptions(NamedTuple):
    color: DecodedColor
    dtype: DType
    allow_truncated: bool = False


@dataclass
class _Images:
    """Columns that describe upright images. A sample that cannot be decoded counts as one pixel."""

    height: Array
    width: Array
    channels: Array
    orientation: Array  # 0 for what no native codec reads
    is_jpeg: Array
    address: Array
    size: Array
    cache: Array
    owners: list[Any]


def _open(
    context: BatchContext,
    files: Batch,
    guard: Array,
    *,
    upright: bool,
    pixels: PixelOptions | None,
    origin: Node,
) -> _Images:
    """Reads the headers. With `pixels`, it also decodes what no native codec reads."""
    sizes = files.shapes.prod(axis=1) * (context.active & guard)
    headers, failures = _native.read_image_headers(files.addresses, sizes)
    height, width, channels, orientation, _, formats = as_int64(headers).reshape(-1, 6).T.copy()
    for row, cause in failures:
        context.fail(row, Failure(origin, cause))
    if upright:
        turned = orientation >= 5
        height, width = np.where(turned, width, height), np.where(turned, height, width)
    else:
        orientation = np.minimum(orientation, 1)
    cache = context.decode_options.image_cache
    cache_address = np.array([0 if cache is None else cache.address])
    is_jpeg, addresses = formats == Format.JPEG, files.addresses.copy()
    images = _Images(height, width, channels, orientation, is_jpeg, addresses, sizes, cache_address, [files, cache])

    if pixels is not None:
        for row in np.flatnonzero(height * width > context.max_pixels).tolist():
            cause = str(TooManyPixelsError(width[row], height[row], context.max_pixels))
            context.fail(row, Failure(origin, cause))
            orientation[row] = 0
    if not orientation.all():
        others = orientation == 0
        height[others] = width[others] = 1
        channels[others] = 3
        _open_with_pillow(
            context, files, np.flatnonzero(others & context.active & guard), images, upright, pixels, origin
        )
    return images


def decode_with_pillow(context: BatchContext, file: Array, upright: bool, options: PixelOptions) -> Array:
    """Decodes a whole image, unless the image cache has it. An entry is the shape, then the pixels."""
    from stoker._io.codecs import pillow as pillow_codec

    color, dtype, allow_truncated = options

    def decode() -> Array:
        name = get_args(Color)[color]
        image = pillow_codec.decode(file, color=name, adjust_orientation=upright, max_pixels=context.max_pixels)
        return pillow_codec.to_dtype(image, dtype)

    if (cache := context.decode_options.image_cache) is None:
        return decode()
    variant_id = NUMPY_TYPES.index(dtype) * 16 + allow_truncated * 8 + color * 2 + upright
    key = _native.fingerprint(_native.address_of(file), file.nbytes, variant_id)
    if address := cache.find(key):
        shape = _SHAPE.unpack(_native.Memory(address, _SHAPE.size, cache))
        pixels: Any = _native.Memory(address + _SHAPE.size, math.prod(shape) * dtype.itemsize, cache)
        return np.ndarray(shape, dtype, pixels)
    image = decode()
    cache.insert(key, _SHAPE.pack(*image.shape), _native.address_of(image), image.nbytes)
    return image


def _open_with_pillow(
    context: BatchContext,
    files: Batch,
    rows: Array,
    images: _Images,
    upright: bool,
    pixels: PixelOptions | None,
    origin: Node,
) -> None:
    if not len(rows):
        return
    from stoker._io.codecs import pillow as pillow_codec  # most data sets never need it, and importing it takes a while

    def open_one(row: int) -> None:
        context.poll()
        data = files.sample(row).reshape(-1)
        try:
            if pixels is None:
                shape: tuple[int, ...] = pillow_codec.peek(data, adjust_orientation=upright)
            else:
                image = decode_with_pillow(context, data, upright, pixels)
                images.owners.append(image)
                images.address[row], images.size[row], shape = _native.address_of(image), image.nbytes, image.shape
            images.height[row], images.width[row], images.channels[row] = shape
        except BadSampleError as error:
            context.fail(row, Failure(origin, str(error)))

    list(context.map(wrap_timed(PYTHON_DECODING, open_one), rows.tolist()))


def _plan_open(encoded: Tensor, upright: bool, pixels: PixelOptions | None) -> Column:
    if encoded.dtype != np.uint8 or encoded.ndim != 1:
        raise TypeError(f"the input must be a file's bytes (uint8, one axis), not {encoded.dtype} with {encoded.ndim}")
    scope = current_scope()
    files, guard, origin = materialize(encoded), scope.guard, scope.origin
    # Shared whichever node asks, so that several crops of the same bytes come from one decoder.
    return scope.memoize(
        (_open, files, guard, upright, pixels),
        lambda: calculate(_open, CONTEXT, files, guard, upright=upright, pixels=pixels, origin=origin),
    )


def read_image_shape(encoded: Tensor, upright: bool) -> tuple[Column, Column, Column]:
    """Reads the height, the width and the stored channels from the header alone."""
    images = _plan_open(encoded, upright, None)
    return attribute(images, "height"), attribute(images, "width"), attribute(images, "channels")


def decode_image(
    encoded: Tensor, color: DecodedColor, dtype: DType, upright: bool, fast_idct: bool, allow_truncated: bool = False
) -> Tensor:
    """Decodes the whole image to HWC. White is the type's maximum, or 1.0. A pass moves crops into the decoder."""
    images = _plan_open(encoded, upright, PixelOptions(color, dtype, allow_truncated))
    address, size, orientation, height, width, channels = (
        attribute(images, name) for name in ("address", "size", "orientation", "height", "width", "channels")
    )
    shape = height, width, {DecodedColor.RGB: 3, DecodedColor.STORED: channels}.get(color, 1)
    decode = Decode(
        address,
        size,
        orientation,
        (height, width),
        (0, 0),
        color,
        fast_idct,
        attribute(images, "cache"),
        allow_truncated=allow_truncated,
        is_jpeg=attribute(images, "is_jpeg"),
    )
    return make(decode, dtype, shape, "HWC")
