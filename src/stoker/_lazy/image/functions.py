"""Lazy versions of the few functions of Pillow's that reach pixels without calling a method of the image."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from stoker._core.batch import Array
from stoker._lazy import pillow
from stoker._lazy.image.image import LazyImage, derive, get_recipe
from stoker._lazy.image.operations import colors, geometry
from stoker._lazy.image.recipes import CHANNELS, Recipe

_MAX_ALPHA = 1e30
_pillow_expand = PIL.ImageOps.expand


def _take_operand(image: PIL.Image.Image) -> Recipe | Array:
    """A plain image may change later, so this is its one colour, as for `ImageEnhance`, or else a copy."""
    if (recipe := get_recipe(image)) is not None:
        return recipe
    pixels = pillow.to_array(image)
    words = pixels.view(np.uint32) if image.mode == "RGB" else pixels
    if (words == words[0, 0, 0]).all():
        return pixels[0, 0, : CHANNELS[image.mode]].copy()
    return Recipe.from_array(pixels.copy(), image.mode)


def blend(im1: Any, im2: Any, alpha: Any) -> PIL.Image.Image | None:
    if not isinstance(im1, PIL.Image.Image) or not isinstance(im2, PIL.Image.Image):
        return None
    if get_recipe(im1) is None and get_recipe(im2) is None:
        return None
    if im1.mode != im2.mode or im1.mode == "P" or im1.size != im2.size or not math.fabs(alpha) < _MAX_ALPHA:
        return None
    recipe = colors.blend(_take_operand(im1), _take_operand(im2), float(alpha))
    if isinstance(im1, LazyImage):
        return derive(im1, recipe)
    result = LazyImage.from_recipe(recipe)
    result.info = im1.info.copy()
    return result


def _frame(image: Any, left: int, top: int, size: tuple[int, int], fill: Any) -> PIL.Image.Image | None:
    """Pastes the image on a canvas. Pillow frames a stand-in, to give the colour, the palette and the notes."""
    if (recipe := get_recipe(image)) is None or fill is None or (image.mode == "P" and not isinstance(fill, int)):
        return None
    model = _pillow_expand(image._make_stand_in(), 1, fill)
    if (result := geometry.cut_window(recipe, -left, -top, *size, model.getpixel((0, 0)))) is None:
        return None
    framed = LazyImage.from_recipe(result)
    framed.info, framed.palette = model.info, model.palette
    return framed


def expand(image: Any, border: Any = 0, fill: Any = 0) -> PIL.Image.Image | None:
    if not isinstance(image, LazyImage):
        return None
    sides = (border * 2 if len(border) == 2 else border) if isinstance(border, tuple) else (border,) * 4
    left, top, right, bottom = map(operator.index, sides)
    return _frame(image, left, top, (left + image.width + right, top + image.height + bottom), fill)


def pad(
    image: Any, size: Any, method: Any = PIL.Image.Resampling.BICUBIC, color: Any = None, centering: Any = (0.5, 0.5)
) -> PIL.Image.Image | None:
    if not isinstance(image, LazyImage) or not isinstance(size, tuple):
        return None
    resized = PIL.ImageOps.contain(image, size, method)
    if resized.size == size:
        return resized
    left, top = (
        round((length - taken) * min(max(share, 0), 1))
        for length, taken, share in zip(size, resized.size, centering, strict=True)
    )
    return _frame(resized, left, top, size, 0 if color is None else color)


# Each has the signature of the module's function of the same name, and follows the rules of `operations`.
REPLACEMENTS: list[tuple[Any, Callable[..., PIL.Image.Image | None]]] = [
    (PIL.Image, blend),
    (PIL.ImageOps, expand),
    (PIL.ImageOps, pad),
]
