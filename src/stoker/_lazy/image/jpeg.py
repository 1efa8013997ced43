"""The recipe of a JPEG, which decodes only the windows that its views read."""

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._ir.columns import Column
from stoker._ir.primitives import Decode, DecodedColor, Tensor, make
from stoker._lazy.contexts import get_decode_options
from stoker._lazy.image.recipes import CHANNELS, DECODING, Operation, Recipe, Step
from stoker._lazy.image.retention import Tiles
from stoker._ops import decoding  # noqa: F401 (it starts the seek index)

_COLORS = {"RGB": DecodedColor.RGB, "L": DecodedColor.GRAY}


def _decode(
    address: Column, size: Column, height: Column, width: Column, cache: Column, tiles: Column, mode: str, keeps: bool
) -> Tensor:
    decode = Decode(address, size, 1, (height, width), (0, 0), _COLORS[mode], False, cache, 1, tiles if keeps else 0)
    return make(decode, np.uint8, (height, width, CHANNELS[mode]), "HWC")


_STEPS = {
    (mode, keeps): Step(DECODING, _decode, (mode, keeps), is_cheap=True) for mode in _COLORS for keeps in (False, True)
}


def open_jpeg(content: bytes | Array, mode: str, size: tuple[int, int], path: str | None = None) -> Recipe:
    """Checks the whole file, and raises OSError if it is damaged. `mode` and `size` are those of its header."""
    options, tiles = get_decode_options(), Tiles()
    address, cache = _native.address_of(content), options.image_cache
    values = address, len(content), size[1], size[0], 0 if cache is None else cache.address, tiles
    # Views that are decoded at different scales cannot share their windows.
    step = _STEPS[mode, not options.scaled_decoding]
    recipe = Recipe(Operation(step, (), values, (content, cache)), mode, size, len(content))
    recipe.path = path
    if not _native.check_jpeg(address, len(content)):
        recipe.compute()
    return recipe
