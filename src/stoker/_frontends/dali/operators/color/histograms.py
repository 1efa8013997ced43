"""Histogram equalization, of whole images and of tiles."""

from typing import Annotated

import numpy as np

from stoker._frontends.dali.operators.tensor.shaping import reshaped
from stoker._ir.columns import Condition, equal, is_known, require, where
from stoker._ir.primitives import Border, Concatenate, Copy, Lookup, Reshape, Select, Tensor, make
from stoker._ir.primitives.channels import Lab
from stoker._ir.primitives.statistics import LEVELS, BlendedLookup, EqualizingTable, Histogram
from stoker._ir.scope import current_scope
from stoker._ir.tensors import cropped, transposed, volume
from stoker._ops.arguments import FINITE, within
from stoker._ops.declaration import operator

_LAYOUTS = ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW", "CFHW")

TileCount = Annotated[int, within(1, 256)]


def _layout(images: Tensor, allowed: tuple[str, ...]) -> str:
    if images.dtype != np.uint8:
        raise TypeError(f"the input must be uint8, not {images.dtype}")
    layout = images.layout or next((name for name in allowed if len(name) == images.ndim), "")
    if layout not in allowed:
        found = f"the layout {layout}" if layout else f"{images.ndim} axes"
        raise ValueError(f"the input must be one of {', '.join(allowed)}, but has {found}")
    return layout


@operator("equalize")
def equalize(input: Tensor, /) -> Tensor:
    """Spreads the levels of uint8 images from 0 to 255, so that they become about equally frequent.

    Each channel and each frame is treated by itself. One that holds a single level stays as it is.
    """
    layout = _layout(input, _LAYOUTS)
    shape = (*(1 if name in "HW" else size for name, size in zip(layout, input.shape, strict=True)), LEVELS)
    tables = make(EqualizingTable(make(Histogram(input), np.uint32, shape), from_darkest=True), np.uint8, shape)
    return make(Lookup(input, tables), np.uint8, input.shape, layout)


def _equalized_tiles(image: Tensor, rows: int, columns: int, clip_limit: float) -> Tensor:
    if image.ndim == 4:
        # Channels are treated by themselves, so the frames can stand side by side as more of them.
        mixed = transposed(image, (1, 2, 0, 3))
        flat = reshaped(mixed, (*mixed.shape[:2], image.shape[0] * image.shape[3]), "HWC")
        mixed = reshaped(_equalized_tiles(flat, rows, columns, clip_limit), mixed.shape, "HWFC")
        return transposed(mixed, (2, 0, 1, 3))
    height, width, channels = image.shape
    # As in OpenCV: if either extent does not divide, both grow, even one that does.
    grows = where(equal(height % rows + width % columns, 0), 0, 1)
    tile_height, tile_width = height // rows + grows, width // columns + grows
    whole_tiles = (rows * tile_height, columns * tile_width, channels)
    padded = make(Copy(image, (0, 0, 0), Border.REFLECT_101), np.uint8, whole_tiles)
    tiles = make(Reshape(padded), np.uint8, (rows, tile_height, columns, tile_width, channels))
    counts = make(Histogram(tiles), np.uint32, (rows, 1, columns, 1, channels, LEVELS))
    tables = make(EqualizingTable(counts, False, clip_limit), np.uint8, (rows, columns, channels, LEVELS))
    return make(BlendedLookup(image, tables, (tile_height, tile_width)), np.uint8, image.shape, "HWC")


def _equalized_lightness(image: Tensor, rows: int, columns: int, clip_limit: float) -> Tensor:
    height, width = volume(image.shape[:-2]), image.shape[-2]  # frames lie below each other
    tall = reshaped(image, (height, width, 3), "HWC") if image.ndim == 4 else image
    planes = make(Lab(tall), np.uint8, (3, height, width))
    lightness = reshaped(cropped(planes, {0: (0, 1)}), (*image.shape[:-1], 1), image.layout)
    lightness = reshaped(_equalized_tiles(lightness, rows, columns, clip_limit), (1, height, width), "")
    planes = make(Concatenate((lightness, cropped(planes, {0: (1, 2)})), 0), np.uint8, planes.shape)
    tall = make(Lab(planes, inverse=True), np.uint8, tall.shape, "HWC")
    return reshaped(tall, image.shape, "FHWC") if image.ndim == 4 else tall


@operator("clahe", channels_last=True)
def clahe(
    input: Tensor,
    /,
    *,
    tiles_x: TileCount,
    tiles_y: TileCount,
    clip_limit: Annotated[float, FINITE],
    bins: int = 256,
    luma_only: bool = True,
) -> Tensor:
    """Equalizes each tile of a uint8 image or frame with a limit on the contrast, and blends between the tiles.

    Args:
        tiles_x: The number of tiles across the image, at most 256.
        tiles_y: The number of tiles down it, at most 256.
        clip_limit: The most that a level counts, as a multiple of the mean count. Higher gives more contrast, and
            0 sets no limit.
        bins: The levels of a histogram. It must be 256.
        luma_only: Whether to change only the lightness (L* of CIE L*a*b*) of RGB images. The input must then have one
            channel or three. Otherwise each channel is treated by itself.
    """
    layout = _layout(input, ("HWC", "FHWC"))
    if bins != LEVELS:
        raise ValueError(f"bins must be {LEVELS}, one for each level, but bins={bins}")
    height, width, channels = input.shape[-3:]
    require(height * width > 0, "the image is empty: {} x {}", height, width)
    options = tiles_y, tiles_x, float(np.float32(clip_limit))
    if not luma_only or is_known(channels, 1):
        return _equalized_tiles(input, *options)
    is_rgb: Condition = equal(channels, 3)
    require(is_rgb | equal(channels, 1), "with luma_only, the input must have 1 or 3 channels, but has {}", channels)
    if isinstance(channels, int):
        return _equalized_lightness(input, *options)
    scope = current_scope()
    around = scope.guard
    scope.guard = around & is_rgb
    colored = _equalized_lightness(input, *options)
    scope.guard = around & np.logical_not(is_rgb)
    grey = _equalized_tiles(input, *options)
    scope.guard = around
    return make(Select(is_rgb, colored, grey), np.uint8, input.shape, layout)
