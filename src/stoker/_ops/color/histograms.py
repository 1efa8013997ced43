"""Changes of contrast that depend on the levels which occur: stretching, and equalizing whole images or tiles.

`axis` is that of the height, and the width's is the next. Each channel of each frame is treated by itself.
"""

from typing import Annotated

import numpy as np

from stoker._ir.columns import Column, Condition, Planned, equal, is_known, require, where
from stoker._ir.primitives import (
    LEVELS,
    BlendedLookup,
    Border,
    Concatenate,
    Copy,
    EqualizingTable,
    Histogram,
    Lab,
    Lookup,
    Reduction,
    Reshape,
    Select,
    SteppedTable,
    Tensor,
    make,
)
from stoker._ir.scope import current_scope
from stoker._ir.tensors import crop_view, tensor_of, transpose_view, volume
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import within
from stoker._ops.color.levels import floor_to_levels, white_of
from stoker._ops.tensor.elementwise import combine, to_float
from stoker._ops.tensor.reductions import collapse_axes, reduce_to
from stoker._ops.tensor.shaping import reshape_to

MAX_TILES = 256
TileCount = Annotated[int, within(1, MAX_TILES)]


def stretch_levels(images: Tensor, axis: int, *, like_pillow: bool) -> Tensor:
    """Maps the darkest level to black and the brightest to white.

    Pillow multiplies by a gain in float64. Otherwise it divides by a step, in float32 for integers. The order of the
    operations decides whether a whole number comes out just below itself, and is then rounded down.
    """
    values = saturate_cast(images, np.float64) if like_pillow else to_float(images)
    low, high = (
        saturate_cast(reduce_to(images, extreme, collapse_axes(images, axis, axis + 1)), values.dtype)
        for extreme in (Reduction.MINIMUM, Reduction.MAXIMUM)
    )
    # A channel of one level stays as it is: it is taken to run from black to white.
    is_flat, white = saturate_cast(term("equal", low, high), values.dtype), white_of(images.dtype)
    span = term("add", term("subtract", high, low), combine("multiply", is_flat, white))
    start = evaluate_term(term("subtract", low, term("multiply", low, is_flat)))
    if like_pillow:
        gain = evaluate_term(term("divide", tensor_of(white, values.dtype), span))
        return floor_to_levels(term("subtract", term("multiply", values, gain), term("multiply", start, gain)), images)
    step = evaluate_term(combine("multiply", span, 1 / white))
    return floor_to_levels(term("divide", term("subtract", values, start), step), images)


def check_byte_layout(images: Tensor, allowed: tuple[str, ...]) -> str:
    """Returns the layout of uint8 images. If they have none, it is the first allowed one with as many axes."""
    if images.dtype != np.uint8:
        raise TypeError(f"the input must be uint8, not {images.dtype}")
    layout = images.layout or next((name for name in allowed if len(name) == images.ndim), "")
    if layout not in allowed:
        found = f"the layout {layout}" if layout else f"{images.ndim} axes"
        raise ValueError(f"the input must be one of {', '.join(allowed)}, but has {found}")
    return layout


def count_levels(images: Tensor, axis: int, mask: Tensor | None = None) -> Tensor:
    """The histograms of uint8 images, along a new last axis. With a uint8 `mask`, only where that is not 0."""
    shape = (*collapse_axes(images, axis, axis + 1), LEVELS)
    if mask is None:
        return make(Histogram(images), np.uint32, shape)
    # The other pixels are counted as black, and then taken off again.
    counts = count_levels(evaluate_term(term("multiply", images, combine("minimum", mask, 1))), axis)
    others = crop_view(count_levels(mask, axis), {mask.ndim: (0, 1)})
    is_black = tensor_of(np.eye(1, LEVELS), np.uint32, (LEVELS,))
    return evaluate_term(term("subtract", counts, term("multiply", others, is_black)))


def make_equalizing_tables(counts: Tensor, *, like_pillow: bool, inclusive: bool = False) -> Tensor:
    """Pillow's table for each histogram, or else OpenCV's. `inclusive` is that of `SteppedTable`."""
    tables = SteppedTable(counts, inclusive) if like_pillow else EqualizingTable(counts, from_darkest=True)
    return make(tables, np.uint8, counts.shape)


def equalize(images: Tensor, axis: int, layout: str, *, like_pillow: bool) -> Tensor:
    """Makes the levels of uint8 images about equally frequent."""
    tables = make_equalizing_tables(count_levels(images, axis), like_pillow=like_pillow)
    return make(Lookup(images, tables), np.uint8, images.shape, layout)


def _equalize_tiles(image: Tensor, rows: int, columns: int, clip_limit: Planned) -> Tensor:
    if image.ndim == 4:
        # Channels are treated by themselves, so the frames can be passed as more channels.
        mixed = transpose_view(image, (1, 2, 0, 3))
        flat = reshape_to(mixed, (*mixed.shape[:2], image.shape[0] * image.shape[3]), "HWC")
        mixed = reshape_to(_equalize_tiles(flat, rows, columns, clip_limit), mixed.shape, "HWFC")
        return transpose_view(mixed, (2, 0, 1, 3))
    height, width, channels = image.shape
    # As in OpenCV: if the tiles do not divide either extent evenly, they grow by a pixel in both directions.
    grows = where(equal(height % rows + width % columns, 0), 0, 1)
    tile_height, tile_width = height // rows + grows, width // columns + grows
    whole_tiles = (rows * tile_height, columns * tile_width, channels)
    padded = make(Copy(image, (0, 0, 0), Border.REFLECT_101), np.uint8, whole_tiles)
    tiles = make(Reshape(padded), np.uint8, (rows, tile_height, columns, tile_width, channels))
    counts = make(Histogram(tiles), np.uint32, (rows, 1, columns, 1, channels, LEVELS))
    tables = make(EqualizingTable(counts, False, clip_limit), np.uint8, (rows, columns, channels, LEVELS))
    return make(BlendedLookup(image, tables, (tile_height, tile_width)), np.uint8, image.shape, "HWC")


def _equalize_lightness(image: Tensor, rows: int, columns: int, clip_limit: Planned, like_opencv: bool) -> Tensor:
    height, width = volume(image.shape[:-2]), image.shape[-2]  # the frames become one tall image
    tall = reshape_to(image, (height, width, 3), "HWC") if image.ndim == 4 else image
    planes = make(Lab(tall, like_opencv=like_opencv), np.uint8, (3, height, width))
    lightness = reshape_to(crop_view(planes, {0: (0, 1)}), (*image.shape[:-1], 1), image.layout)
    lightness = reshape_to(_equalize_tiles(lightness, rows, columns, clip_limit), (1, height, width), "")
    planes = make(Concatenate((lightness, crop_view(planes, {0: (1, 2)})), 0), np.uint8, planes.shape)
    tall = make(Lab(planes, inverse=True, like_opencv=like_opencv), np.uint8, tall.shape, "HWC")
    return reshape_to(tall, image.shape, "FHWC") if image.ndim == 4 else tall


def equalize_adaptively(
    images: Tensor, rows: int, columns: int, clip_limit: Planned, *, luma_only: bool, like_opencv: bool = False
) -> Tensor:
    """CLAHE: equalizes each of `rows` by `columns` tiles of uint8 HWC or FHWC images, and blends between the tiles.

    A positive `clip_limit` cuts each level's count at that multiple of the mean count. With `luma_only`, only the
    lightness of RGB (L* of CIE L*a*b*) is changed, and `like_opencv` is that of `Lab`.
    """
    layout = check_byte_layout(images, ("HWC", "FHWC"))
    height, width, channels = images.shape[-3:]
    require(height * width > 0, "the image is empty: {} x {}", height, width)
    options = rows, columns, clip_limit if isinstance(clip_limit, Column) else float(np.float32(clip_limit))
    if not luma_only or is_known(channels, 1):
        return _equalize_tiles(images, *options)
    is_rgb: Condition = equal(channels, 3)
    require(is_rgb | equal(channels, 1), "with luma_only, the input must have 1 or 3 channels, but has {}", channels)
    if isinstance(channels, int):
        return _equalize_lightness(images, *options, like_opencv)
    scope = current_scope()
    outer_guard = scope.guard
    scope.guard = outer_guard & is_rgb
    colored = _equalize_lightness(images, *options, like_opencv)
    scope.guard = outer_guard & np.logical_not(is_rgb)
    grey = _equalize_tiles(images, *options)
    scope.guard = outer_guard
    return make(Select(is_rgb, colored, grey), np.uint8, images.shape, layout)
