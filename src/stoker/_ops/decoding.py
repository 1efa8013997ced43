"""Encoded images at planning time: what each file is, and the `Decode` primitive for it.

Planning reads only headers. JPEG, PNG and WebP are decoded natively, a window at a time. Python decodes an image of
another format just before its row runs, and the primitive then reads its pixels in place.
"""

import copy
import math
import os
import struct
from typing import Any, NamedTuple, get_args

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext, Failure
from stoker._core.enums import NUMPY_TYPES, DType
from stoker._core.errors import BadSampleError, TooManyPixelsError
from stoker._core.profile import PYTHON_DECODING, call_timed, wrap_timed
from stoker._io.codecs.images import DECODER, Decoder
from stoker._io.codecs.native import Color, Format, Header, read_header
from stoker._io.codecs.opened import OpenedImage
from stoker._io.codecs.seek_index import start_seek_index
from stoker._io.formats.coco_index import describe_wrong_size, judge_wrong_size
from stoker._io.readers.files import read_file
from stoker._io.readers.large_files import find_unread_path, read_start_of_non_image
from stoker._ir.columns import CONTEXT, Column, attribute, calculate
from stoker._ir.nodes import Node
from stoker._ir.primitives import Decode, DecodedColor, Tensor, make
from stoker._ir.scope import current_scope
from stoker._ir.tensors import materialize

start_seek_index(os.environ)  # now, so that every process that is forked later shares it

_SHAPE = struct.Struct("3q")
# Up to this size, a file is opened on the planning thread, and stays open until its row runs.
_SMALL_FILE_BYTES = 256 << 10
# Keeps these entries of the image cache apart from those of the native codecs, which have no shape in front.
_FIRST_VARIANT = 1 << 16
_CHANGED = "the file changed while it was being read"


class PixelOptions(NamedTuple):
    color: DecodedColor
    dtype: DType
    allow_truncated: bool = False
    decoder: Decoder = DECODER


def _make_cache_key(file: Array, upright: bool, options: PixelOptions) -> int:
    color, dtype, allow_truncated, decoder = options
    variant = NUMPY_TYPES.index(dtype) * 128 + decoder.variant * 16 + allow_truncated * 8 + color * 2 + upright
    return _native.fingerprint(_native.address_of(file), file.nbytes, _FIRST_VARIANT + variant)


def _find_cached(context: BatchContext, file: Array, upright: bool, options: PixelOptions) -> Array | None:
    """An entry of the image cache is the shape, then the pixels."""
    cache = context.decode_options.image_cache
    if cache is None or not (address := cache.find(_make_cache_key(file, upright, options))):
        return None
    shape = _SHAPE.unpack(_native.Memory(address, _SHAPE.size, cache))
    pixels: Any = _native.Memory(address + _SHAPE.size, math.prod(shape) * options.dtype.itemsize, cache)
    return np.ndarray(shape, options.dtype, pixels)


def _decode_and_cache(
    context: BatchContext, file: Array, opened: OpenedImage, upright: bool, options: PixelOptions
) -> Array:
    image = opened.decode(
        color=get_args(Color)[options.color],
        adjust_orientation=upright,
        max_pixels=context.max_pixels,
        allow_truncated=options.allow_truncated,
        dtype=options.dtype,
    )
    if not (image.flags.c_contiguous and image.flags.aligned):
        image = image.copy()
    if (cache := context.decode_options.image_cache) is not None:
        key = _make_cache_key(file, upright, options)
        cache.insert(key, _SHAPE.pack(*image.shape), _native.address_of(image), image.nbytes)
    return image


def decode_in_python(context: BatchContext, file: Array, upright: bool, options: PixelOptions) -> Array:
    """Decodes a whole image, unless the image cache has it."""
    cached = _find_cached(context, file, upright, options)
    return _decode_and_cache(context, file, options.decoder.open(file), upright, options) if cached is None else cached


def _read_large_file(context: BatchContext, path: str, decoder: Decoder) -> tuple[Array, bool]:
    """Its bytes, and whether they are all. The start of a file that is no image is enough for the decoder to refuse."""
    start = read_start_of_non_image(path, asks_pillow=decoder is not DECODER)
    return (read_file(context, path), True) if start is None else (start, False)


def read_if_deferred(context: BatchContext, sample: Array, decoder: Decoder) -> Array:
    """The bytes for the decoder, given a file's own or the stand-in for a large one. Raises `BadSampleError`."""
    return sample if (path := find_unread_path(sample)) is None else _read_large_file(context, path, decoder)[0]


class _Deferred(NamedTuple):
    """A row's file, for when the row runs.

    Attributes:
        file: Its bytes, or the path of a large one.
        header: What planning was told, if a native codec reads it.
    """

    file: Array | str
    header: Header | None = None


class _Images:
    """Columns that describe upright images, and their `DeferredRows`. Without `pixels`, only shapes are wanted.

    A sample that cannot be decoded counts as one pixel. The orientation is 0 for what no native codec reads.
    """

    def __init__(
        self,
        context: BatchContext,
        files: Batch,
        guard: Array,
        *,
        upright: bool,
        pixels: PixelOptions | None,
        origin: Node,
    ) -> None:
        self.origin = origin
        self.rows: dict[int, _Deferred] = {}
        self._opened: dict[int, OpenedImage] = {}
        self._upright, self._pixels, self._decoder = upright, pixels, DECODER if pixels is None else pixels.decoder
        cache = context.decode_options.image_cache
        self._owners = files, cache
        self.cache = np.array([0 if cache is None else cache.address])
        self.address, self.size = files.addresses.copy(), files.shapes.prod(axis=1) * (context.active & guard)

        headers, failures = self._read_headers(context, files, self.size)
        for row, cause in failures.items():
            context.fail(row, Failure(origin, cause))
        if not headers[:, 3].all():
            self._open_others(context, files, np.flatnonzero((headers[:, 3] == 0) & context.active & guard), headers)
        height, width, self.channels, orientation, _, formats = headers.T.copy()
        if upright:
            turned = orientation >= 5
            height, width = np.where(turned, width, height), np.where(turned, height, width)
        self.height, self.width, self.is_jpeg = height, width, formats == Format.JPEG
        self.orientation = (orientation if upright else np.minimum(orientation, 1)) * (formats != Format.NONE)

        if pixels is not None:
            for row in np.flatnonzero(height * width > context.max_pixels).tolist():
                cause = str(TooManyPixelsError(width[row], height[row], context.max_pixels))
                context.fail(row, Failure(origin, cause))
                orientation[row] = 0
        if not orientation.all():
            unread = orientation == 0
            height[unread], width[unread], self.channels[unread], self.orientation[unread] = 1, 1, 3, 0
        if pixels is not None and files.annotated_sizes is not None:
            self._compare_sizes(context, files.annotated_sizes, guard)

    def _compare_sizes(self, context: BatchContext, annotated: Array, guard: Array) -> None:
        differs = (annotated[:, 0] != self.height) | (annotated[:, 1] != self.width)
        if not differs.any():
            return
        for row in np.flatnonzero(differs & (annotated[:, 0] > 0) & context.active & guard).tolist():
            decoded = int(self.height[row]), int(self.width[row])
            height, width, *units = annotated[row].tolist()  # a reader adds the `Units` as a third column
            if (verdict := judge_wrong_size((height, width), decoded, *units)) == "harmless":
                continue
            sign = Failure(self.origin, describe_wrong_size((height, width), decoded, is_upright=self._upright))
            if verdict == "damage":
                context.warn(row, sign)
            else:
                context.suspicions.append((row, sign))

    def _read_headers(self, context: BatchContext, files: Batch, sizes: Array) -> tuple[Array, dict[int, str]]:
        """The fields of each `Header`, which are 0 for a file that is left to Python, and the causes of failures."""
        fields, failures = _native.read_image_headers(files.addresses, sizes)
        headers = as_int64(fields).reshape(-1, len(Header._fields)).copy()
        if not len(claimed := self._decoder.claim(context, files, headers)):
            return headers, dict(failures)
        headers[list(claimed)] = 0
        return headers, {row: cause for row, cause in failures if row not in claimed}

    def _open_others(self, context: BatchContext, files: Batch, rows: Array, headers: Array) -> None:
        def open_one(row: int) -> None:
            context.poll()
            try:
                headers[row] = self._open(context, row, files.sample(row).reshape(-1))
            except BadSampleError as error:
                context.fail(row, Failure(self.origin, str(error)))

        large = []
        open_timed = wrap_timed(PYTHON_DECODING, open_one)
        for row in rows.tolist():
            if self.size[row] > _SMALL_FILE_BYTES or find_unread_path(files.sample(row).reshape(-1)):
                large.append(row)
            else:
                open_timed(row)
        list(context.map(open_timed, large))

    def _open(self, context: BatchContext, row: int, file: Array) -> Header:
        """Of an image that Python decodes, the header has no format."""
        if (path := find_unread_path(file)) is not None:
            file, is_whole = _read_large_file(context, path, self._decoder)
            path = path if is_whole else None
        if path is not None:
            alone = copy.copy(context)
            alone.map = map  # this is one of its threads, which must not wait for the others
            headers, failures = self._read_headers(alone, Batch.from_samples([file]), np.array([len(file)]))
            if failures:
                raise BadSampleError(failures[0])
            if (header := Header(*headers[0].tolist())).format:
                self.rows[row] = _Deferred(path, header)
                return header
        cached = None if self._pixels is None else _find_cached(context, file, self._upright, self._pixels)
        if cached is not None:
            self.address[row], self.size[row] = _native.address_of(cached), cached.nbytes
            height, width, channels = cached.shape
            return Header(height, width, channels, 1, 0, Format.NONE)
        opened = self._decoder.open(file)
        self.rows[row] = _Deferred(path or file)
        if path is None and len(file) <= _SMALL_FILE_BYTES:
            self._opened[row] = opened
        return Header(opened.height, opened.width, opened.channels, opened.orientation, 0, Format.NONE)

    def _decode(self, context: BatchContext, row: int, file: Array) -> Array:
        assert self._pixels is not None
        opened = self._opened.pop(row, None) or self._decoder.open(file)
        image = _decode_and_cache(context, file, opened, self._upright, self._pixels)
        channels = self.channels[row] if self._pixels.color == DecodedColor.STORED else image.shape[2]
        if image.shape != (self.height[row], self.width[row], channels):
            raise BadSampleError(_CHANGED)
        if cause := self._decoder.find_suspicion(file):
            context.suspicions.append((row, Failure(self.origin, cause)))
        return image

    def load(self, context: BatchContext, row: int) -> Array:
        file, header = self.rows[row]
        if isinstance(file, str):
            file = read_file(context, file)
            if header is not None and read_header(file) != header:
                raise BadSampleError(_CHANGED)
        loaded = file if header else call_timed(PYTHON_DECODING, self._decode, context, row, file)
        self.address[row], self.size[row] = _native.address_of(loaded), loaded.nbytes
        return loaded


def _plan_open(encoded: Tensor, upright: bool, pixels: PixelOptions | None) -> Column:
    if encoded.dtype != np.uint8 or encoded.ndim != 1:
        raise TypeError(f"the input must be a file's bytes (uint8, one axis), not {encoded.dtype} with {encoded.ndim}")
    scope = current_scope()
    files, guard, origin = materialize(encoded), scope.guard, scope.origin
    # Shared whichever node asks, so that several crops of the same bytes come from one decoder.
    return scope.memoize(
        (_Images, files, guard, upright, pixels),
        lambda: calculate(_Images, CONTEXT, files, guard, upright=upright, pixels=pixels, origin=origin),
    )


def read_image_shape(encoded: Tensor, upright: bool) -> tuple[Column, Column, Column]:
    """Reads the height, the width and the stored channels from the header alone."""
    images = _plan_open(encoded, upright, None)
    return attribute(images, "height"), attribute(images, "width"), attribute(images, "channels")


def decode_image(
    encoded: Tensor,
    color: DecodedColor,
    dtype: DType,
    upright: bool,
    fast_idct: bool,
    allow_truncated: bool = False,
    decoder: Decoder = DECODER,
) -> Tensor:
    """Decodes the whole image to HWC. White is the type's maximum, or 1.0. A pass moves crops into the decoder."""
    images = _plan_open(encoded, upright, PixelOptions(color, dtype, allow_truncated, decoder))
    address, size, orientation, height, width, channels = (
        attribute(images, name) for name in ("address", "size", "orientation", "height", "width", "channels")
    )
    shape = height, width, channels if color == DecodedColor.STORED else 3 if color == DecodedColor.RGB else 1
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
        deferred=images,
    )
    return make(decode, dtype, shape, "HWC")
