"""Conversions, tables and blends, all of which give Pillow's very bytes."""

from typing import Any

import numpy as np
import PIL.Image

from stoker._core.batch import Array
from stoker._ir.columns import Column
from stoker._ir.primitives import LEVELS, Lookup, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._lazy.image.recipes import CHANNELS, Operation, Recipe, Step
from stoker._ops.color import enhancing
from stoker._ops.color.channels import PILLOW_LUMA, to_grey
from stoker._ops.tensor.shaping import repeat_axis

_ALL_LEVELS = np.arange(LEVELS, dtype=np.float32)


def _lower_to_grey(pixels: Tensor) -> Tensor:
    return to_grey(pixels, 2, 1, PILLOW_LUMA, round_down=False)


def _lower_to_rgb(pixels: Tensor) -> Tensor:
    return repeat_axis(pixels, 2, 3, "HWC")


def _lower_tables(pixels: Tensor, tables: Column) -> Tensor:
    lookup = Lookup(pixels, tensor_of(tables, np.uint8, (1, 1, pixels.shape[2], LEVELS)))
    return make(lookup, np.uint8, pixels.shape, "HWC")


def _lower_blend(first: Tensor, second: Tensor, alpha: Column) -> Tensor:
    return enhancing.blend(second, first, alpha)


TO_GREY, _TO_RGB = Step("convert", _lower_to_grey), Step("convert", _lower_to_rgb, is_cheap=True)
_POINT, _BLEND = Step("point", _lower_tables), Step("blend", _lower_blend)


def _apply_tables(image: Recipe, tables: Array, mode: str | None = None) -> Recipe:
    """`tables` has a row of bytes for each channel, and nobody will change it."""
    if (earlier := image.operation).step is _POINT:
        tables = np.array([second[first] for first, second in zip(earlier.values[0][0], tables, strict=True)])
        return earlier.sources[0].then(_POINT, tables[None], mode=mode or image.mode)
    return image.then(_POINT, tables[None], mode=mode)


def _convert_palette(palette: tuple[str, bytes], mode: str) -> Array:
    indices = PIL.Image.frombytes("P", (LEVELS, 1), bytes(range(LEVELS)))
    indices.putpalette(palette[1], palette[0])
    return np.frombuffer(indices.convert(mode).tobytes(), np.uint8).reshape(LEVELS, -1).T.copy()


def convert(
    image: Recipe, mode: Any = None, matrix: Any = None, dither: Any = None, palette: Any = 0, colors: Any = 256
) -> Recipe | None:
    """Pillow uses the last three only on the way to a palette or to bits."""
    if matrix is not None or not isinstance(dither, int | None):
        return None
    if mode == image.mode or (mode is None and image.mode != "P"):
        return image
    if mode not in ("RGB", "L") or (image.mode == "P" and image.palette is None):
        return None
    if image.mode == "RGB":
        return image.then(TO_GREY, mode="L")
    result = image.then(_TO_RGB, mode="RGB") if mode == "RGB" else image
    if image.mode == "P" and image.palette is not None:
        return _apply_tables(result, _convert_palette(image.palette, mode), mode)
    return result


def _read_levels(entries: Any) -> Array:
    if isinstance(entries, list | tuple):
        try:
            return np.frombuffer(bytes(entries), np.uint8)
        except (TypeError, ValueError):
            pass  # not all are whole numbers from 0 to 255
    return np.array([round(entry) for entry in entries], np.int32).clip(0, 255).astype(np.uint8)


def point(image: Recipe, lut: Any, mode: Any = None) -> Recipe | None:
    if mode not in (None, image.mode) or isinstance(lut, PIL.Image.ImagePointHandler):
        return None
    channels = CHANNELS[image.mode]
    if callable(lut):
        return _apply_tables(image, _read_levels([lut(level) for level in range(LEVELS)])[None].repeat(channels, 0))
    if len(lut) != channels * LEVELS:
        return None
    return _apply_tables(image, _read_levels(lut).reshape(channels, LEVELS))


def blend(first: Recipe | Array, second: Recipe | Array, alpha: float) -> Recipe:
    """The images have one size and one mode. One of them may be a single colour, with a level for each channel."""
    if isinstance(first, Recipe) and isinstance(second, Recipe):
        values = (np.array([alpha], np.float32),)
        return Recipe(Operation(_BLEND, (first, second), values), first.mode, first.size)
    image = first if isinstance(first, Recipe) else second
    assert isinstance(image, Recipe)
    start, end = (
        _ALL_LEVELS if isinstance(side, Recipe) else side[:, None].astype(np.float32) for side in (first, second)
    )
    levels = start + np.float32(alpha) * (end - start)
    return _apply_tables(image, np.minimum(np.maximum(levels, 0), 255).astype(np.uint8))
