"""Converts decoded HWC pixels: their type, their channels and their orientation."""

from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.errors import BadSampleError

_LUMA = np.array([0.299, 0.587, 0.114])


def to_dtype(pixels: Array, dtype: np.dtype[Any]) -> Array:
    """Rescales so that white stays white: an integer type's maximum, or 1.0. Integers have at most 32 bits."""
    if pixels.dtype == dtype:
        return pixels
    white, new_white = (1 if kind.kind == "f" else np.iinfo(kind).max for kind in (pixels.dtype, dtype))
    if pixels.dtype.kind == "u" and pixels.size > white + 1:
        return np.take(to_dtype(np.arange(white + 1, dtype=pixels.dtype), dtype), pixels)
    precision = np.float32 if pixels.dtype.kind == "f" and dtype.itemsize <= 2 else np.float64  # ties fall as DALI's do
    with np.errstate(over="ignore", invalid="ignore"):
        if pixels.dtype.kind == dtype.kind == "f":
            return pixels.astype(dtype)
        scaled: Array = (pixels.astype(precision) * new_white).astype(np.float64) / white
    if dtype.kind != "f":
        scaled = np.floor(np.nan_to_num(scaled).clip(np.iinfo(dtype).min, new_white) + 0.5)
    return scaled.astype(dtype)


def _holds_intensities(samples: Array) -> bool:
    """Whether the type has a white. Signed and wider integers are labels or measurements."""
    return samples.dtype.kind == "f" or samples.dtype in (np.uint8, np.uint16)


def _is_wide_picture(samples: Array) -> bool:
    """Whether uint32 samples span their range, as a picture's do and labels do not.

    Zero and the greatest value do not count, since labels use them for the background and for missing data.
    """
    rest = samples[(samples > 0) & (samples < samples.max())]
    if not rest.size:
        return bool(samples.max() >= 2**24)
    return bool(rest.max() >= 2**24 and 2 * np.count_nonzero(rest >= 2**16) > rest.size)


def _warn_of_loss(samples: Array, scaled: Array) -> None:
    if samples.dtype == np.uint16 and scaled.itemsize == 1 and not scaled.any() and samples.any():
        warn_user(
            f"an image's 16-bit samples are so small that all become 0 as {scaled.dtype}. Labels need dtype=UINT16"
        )
    elif samples.dtype.kind == "f" and scaled.dtype.kind != "f" and (np.abs(samples) >= 2).any():
        # Pictures overshoot a little.
        warn_user(f"an image's floats are clipped, since 1.0 is white as {scaled.dtype}. Measurements need dtype=FLOAT")


def convert_samples(samples: Array, dtype: np.dtype[Any], *, are_labels: bool = False) -> Array:
    """Rescales intensities. Other numbers keep their values, and raise `BadSampleError` if `dtype` cannot hold them."""
    if samples.dtype == dtype:
        return samples
    if _holds_intensities(samples) and not are_labels:
        _warn_of_loss(samples, scaled := to_dtype(samples, dtype))
        return scaled
    least, most = int(samples.min()), int(samples.max())
    if dtype.kind == "f":
        highest = 2 ** (np.finfo(dtype).nmant + 1)
        lowest = -highest
    else:
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    if lowest <= least and most <= highest:
        return samples.astype(dtype)
    if samples.dtype == np.uint32 and _is_wide_picture(samples):
        warn_user(f"an image's 32-bit samples do not fit {dtype}, so they are scaled. Labels need dtype=UINT32")
        return to_dtype((samples >> 16).astype(np.uint16), dtype)
    advice = f": ask for dtype={samples.dtype.name.upper()}" if samples.itemsize <= 4 else ""
    raise BadSampleError(f"its {samples.dtype} samples go from {least} to {most}, which {dtype} cannot hold{advice}")


def to_color(pixels: Array, color: str) -> Array:
    """The first three channels count as RGB, and the first of fewer as grey."""
    if color not in ("rgb", "gray"):
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., :1].repeat(3, axis=2) if color == "rgb" else pixels[..., :1]
    if color == "rgb":
        return pixels if pixels.shape[2] == 3 else np.stack([pixels[..., i] for i in range(3)], axis=2)
    weights = _LUMA.astype(np.float32) if pixels.itemsize <= 2 or pixels.dtype.kind == "f" else _LUMA
    luma: Array = np.einsum("hwc,c->hw", pixels[..., :3], weights)[..., None]  # `@` would start BLAS's threads
    return luma if pixels.dtype.kind == "f" else np.rint(luma).astype(pixels.dtype)


def apply_orientation(pixels: Array, orientation: int) -> Array:
    pixels = pixels[:: -1 if orientation in (3, 4, 6, 7) else 1, :: -1 if orientation in (2, 3, 7, 8) else 1]
    return pixels.swapaxes(0, 1) if orientation >= 5 else pixels
