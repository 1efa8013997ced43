"""The recipe of a JPEG, which decodes only the windows that its views read."""

import functools
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._ir.primitives import Decode, DecodedColor, Tensor, make
from stoker._lazy.contexts import get_decode_options
from stoker._lazy.image.recipes import CHANNELS, DECODING, Operation, Recipe, Step
from stoker._lazy.image.retention import Tiles

_COLORS = {"RGB": DecodedColor.RGB, "L": DecodedColor.GRAY, "P": DecodedColor.INDICES}


def _decode(*arguments: Any) -> Tensor:
    address, size, height, width, cache, tiles, *options = arguments
    mode, orientation, reduction, keeps, allow_truncated, is_jpeg = options
    color, tiles = _COLORS[mode], tiles if keeps else 0
    decode = Decode(
        address,
        size,
        orientation,
        (height, width),
        (0, 0),
        color,
        False,
        cache,
        reduction,
        tiles,
        allow_truncated=allow_truncated,
        is_jpeg=is_jpeg,
    )
    return make(decode, np.uint8, (height, width, CHANNELS[mode]), "HWC")


@functools.cache
def _make_step(*options: Any, is_jpeg: bool) -> Step:
    return Step(DECODING, _decode, (*options, is_jpeg), is_cheap=is_jpeg)


def make_decoding(
    content: bytes | Array,
    mode: str,
    size: tuple[int, int],
    orientation: int,
    reduction: int,
    keeps: bool,
    *,
    allow_truncated: bool = False,
    is_jpeg: bool = True,
) -> Operation:
    """`size` is the result's, after an EXIF `orientation` and the `reduction`. `keeps` shares windows between views."""
    cache = get_decode_options().image_cache
    values = _native.address_of(content), len(content), size[1], size[0], 0 if cache is None else cache.address
    step = _make_step(mode, orientation, reduction, keeps, allow_truncated, is_jpeg=is_jpeg)
    return Operation(step, (), (*values, Tiles() if keeps else 0), (content, cache))


def open_jpeg(
    content: bytes | Array, mode: str, size: tuple[int, int], path: str | None = None, *, allow_truncated: bool = False
) -> Recipe:
    """Checks the whole file, and raises OSError if it is damaged. `mode` and `size` are those of its header.

    A mere sign of damage is reported under `path`. Without one, it raises `SuspectImageError`.
    """
    # Views that are decoded at different scales cannot share their windows.
    keeps = not get_decode_options().scaled_decoding
    operation = make_decoding(content, mode, size, 1, 1, keeps, allow_truncated=allow_truncated)
    recipe = Recipe(operation, mode, size, len(content))
    recipe.path = path
    if not _native.check_jpeg(_native.address_of(content), len(content)):
        recipe.compute()
    return recipe
