"""The recipes that start from a JPEG, PNG or WebP, and decode only the windows that their views read."""

import functools
from typing import Any, ClassVar

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._io.codecs import native
from stoker._ir.primitives import Decode, DecodedColor, Tensor, make
from stoker._lazy.contexts import get_decode_options
from stoker._lazy.image.recipes import CHANNELS, DECODING, Operation, Recipe, Step
from stoker._lazy.image.retention import Tiles

_COLORS = {"RGB": DecodedColor.RGB, "L": DecodedColor.GRAY, "P": DecodedColor.INDICES}
# After a PNG or WebP has had a second view, so many further ones are decoded whole at once.
_PROBE_INTERVAL = 64


def _decode(*arguments: Any) -> Tensor:
    address, size, height, width, cache, tiles, *options = arguments
    mode, orientation, reduction, keeps, is_jpeg = options
    color, tiles = _COLORS[mode], tiles if keeps else 0
    decode = Decode(
        address, size, orientation, (height, width), (0, 0), color, False, cache, reduction, tiles, is_jpeg=is_jpeg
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
    is_jpeg: bool = True,
) -> Operation:
    """`size` is the result's, after an EXIF `orientation` and the `reduction`. `keeps` shares windows between views."""
    cache = get_decode_options().image_cache
    values = _native.address_of(content), len(content), size[1], size[0], 0 if cache is None else cache.address
    step = _make_step(mode, orientation, reduction, keeps, is_jpeg=is_jpeg)
    return Operation(step, (), (*values, Tiles() if keeps else 0), (content, cache))


def make_jpeg_recipe(content: bytes | Array, mode: str, size: tuple[int, int], path: str | None = None) -> Recipe:
    """Checks the whole file, and raises OSError if it is damaged. `mode` and `size` are those of its header.

    A mere sign of damage is reported under `path`. Without one, it raises `SuspectImageError`.
    """
    # Views that are decoded at different scales cannot share their windows.
    keeps = not get_decode_options().scaled_decoding
    operation = make_decoding(content, mode, size, 1, 1, keeps)
    recipe = Recipe(operation, mode, size, len(content))
    recipe.path = path
    if not _native.check_jpeg(_native.address_of(content), len(content)):
        recipe.compute()
    return recipe


class _SequentialRecipe(Recipe):
    """Of a PNG or a WebP, whose decoders can stop after a window's last row, but must start at the top.

    The first view decodes its window, and a second one the whole image, which makes the first decode a waste.
    """

    __slots__ = ()
    whole_decodes_left: ClassVar[int] = 0  # it bears only on speed, so threads may race

    def compute(self) -> Array:
        if self._was_used and not self.is_computed:
            _SequentialRecipe.whole_decodes_left = _PROBE_INTERVAL
        return super().compute()


def make_sequential_recipe(content: bytes | Array, mode: str, size: tuple[int, int]) -> Recipe | None:
    """For a PNG or WebP of up to 8 bits. None unless it is known to be sound: only a whole decode can tell."""
    if not native.is_known_sound(content):
        return None
    operation = make_decoding(content, mode, size, 1, 1, False, is_jpeg=False)
    recipe = _SequentialRecipe(operation, mode, size, len(content))
    if _SequentialRecipe.whole_decodes_left > 0:
        _SequentialRecipe.whole_decodes_left -= 1
        recipe.compute()
    return recipe
