"""Transforms that add noise. All images of a call get the same."""

import math
import random
from typing import Any

import numpy as np

from stoker._core.batch import Shape
from stoker._core.enums import DType
from stoker._frontends.albumentations.arguments import to_bool, to_float, to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.noise_maps import make_normal_noise, make_stream, make_uniform_noise
from stoker._frontends.albumentations.opencv import INTER_LINEAR
from stoker._frontends.albumentations.randomness import draw_seed
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8, check_type
from stoker._frontends.albumentations.transforms.color.conversions import WHITES
from stoker._frontends.albumentations.transforms.resizing.pixels import resize
from stoker._ir.columns import Column
from stoker._ir.primitives import Copy, QuickNormal, Slice, Stride, Tensor, make
from stoker._ir.tensors import tensor_of, transpose_view
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.levels import floor_to_levels, shift_levels
from stoker._ops.random.distributions import draw_subset
from stoker._ops.random.noise import replace_masked, to_level
from stoker._ops.random.sensor_noise import add_sensor_noise
from stoker._ops.tensor.elementwise import clamp, combine, promote_to_float
from stoker._ops.tensor.shaping import repeat_axis

_BOOL = np.dtype(bool)


def _fit_map(name: str, values: Any, dtype: DType, image: LazyArray) -> LazyArray:
    """A parameter with a number for each element of the image, or for each pixel."""
    array = values if isinstance(values, LazyArray) else LazyArray(np.asarray(values, dtype))
    if array.shape[:2] != image.shape[:2] or array.ndim > 3 or array.channels not in (1, image.channels):
        raise ValueError(f"{name} has the shape {array.shape}, which does not fit an image of the shape {image.shape}")
    return array


def _share_among_channels(noise: Tensor, *, channels: int) -> Tensor:
    return repeat_axis(noise, 2, channels, noise.layout)


def _widen(noise: LazyArray, shape: Shape) -> LazyArray:
    return noise if noise.shape == shape else noise.then(_share_among_channels, shape=shape, channels=shape[2])


def _truncate_noise(noise: Tensor) -> Operand:
    """Rounds towards zero, to int16 that a byte can be added to. Where it can, it spares making or widening floats."""
    match noise.primitive:
        case QuickNormal():
            return make(noise.primitive, np.int16, noise.shape)
        case Copy(Tensor(primitive=Slice(shared, _, (Stride(0), Stride(1), Stride(None))))):
            return evaluate_term(_truncate_noise(shared))
    # Half a level less, and then rounded, is rounded towards zero.
    return saturate_cast(clamp(term("subtract", noise, clamp(noise, -0.5, 0.5)), -255, 255), np.int16)


def _add_noise(image: Tensor, noise: Tensor) -> Tensor:
    return shift_levels(image, evaluate_term(_truncate_noise(noise)) if image.dtype == UINT8 else noise)


class GaussNoise(ImageOnlyTransform):
    """Adds normally distributed noise, and clips. For uint8, the noise is first rounded towards zero.

    Args:
        std_range: The range of its standard deviation, as a share of white.
        mean_range: Likewise, of its mean.
        per_channel: If False, a pixel's channels get the same number.
        noise_scale_factor: Below 1, the noise is drawn for an image of that scale and enlarged, which smooths it.
    """

    def __init__(
        self,
        std_range: tuple[float, float] = (0.2, 0.44),
        mean_range: tuple[float, float] = (0.0, 0.0),
        per_channel: bool = True,
        noise_scale_factor: float = 1,
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.std_range = to_range("std_range", std_range, 0, 1)
        self.mean_range = to_range("mean_range", mean_range, -1, 1)
        self.per_channel = to_bool("per_channel", per_channel)
        self.noise_scale_factor = to_float("noise_scale_factor", noise_scale_factor, 0, 1)
        if self.noise_scale_factor == 0:
            raise ValueError("noise_scale_factor must be above 0")

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        image = data["image"] if "image" in data else data["images"]
        check_type(self, image, WHITES)
        white, scale = WHITES[image.dtype], self.noise_scale_factor
        mean, std = rng.uniform(*self.mean_range) * white, rng.uniform(*self.std_range) * white
        size = shape[:2] if scale == 1 else (max(int(shape[0] * scale), 1), max(int(shape[1] * scale), 1))
        noise = make_normal_noise(draw_seed(rng), size + shape[2:] if self.per_channel else size, mean, std)
        return {"noise_map": _widen(noise if scale == 1 else resize(noise, (shape[0], shape[1]), INTER_LINEAR), shape)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        return image.then(_add_noise, using=[_fit_map("GaussNoise: noise_map", params["noise_map"], FLOAT32, image)])


def _add_iso_noise(image: Tensor, seed: Column, *amounts: Column) -> Tensor:
    white = WHITES[image.dtype]
    levels = combine("multiply", saturate_cast(transpose_view(image, (2, 0, 1)), FLOAT32), 1 / white)
    noisy = add_sensor_noise(evaluate_term(levels), (make_stream(seed), make_stream(seed, 1)), *amounts)
    dtype = FLOAT32 if image.dtype == FLOAT64 else image.dtype
    planes = evaluate_term(saturate_cast(combine("multiply", noisy, white), dtype))
    return transpose_view(planes, (1, 2, 0), image.layout)


class ISONoise(ImageOnlyTransform):
    """Adds a camera's noise to an RGB image: scattered lighter pixels, and a slight jitter of the hue.

    Args:
        color_shift: The range of the hue's standard deviation, in degrees, at an intensity of 1.
        intensity: The range of the strength. It scales how many pixels get lighter, and by how much.
    """

    def __init__(
        self,
        color_shift: tuple[float, float] = (0.01, 0.05),
        intensity: tuple[float, float] = (0.1, 0.5),
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.color_shift = to_range("color_shift", color_shift, 0, 1)
        self.intensity = to_range("intensity", intensity, 0)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        color_shift, intensity = rng.uniform(*self.color_shift), rng.uniform(*self.intensity)
        return {"color_shift": color_shift, "intensity": intensity, "random_seed": rng.getrandbits(32)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        if image.channels != 3:
            raise ValueError(f"ISONoise: the image must have 3 channels, but has {image.channels}")
        check_type(self, image, WHITES)
        intensity, dtype = float(params["intensity"]), FLOAT32 if image.dtype == FLOAT64 else image.dtype
        hue_std = float(params["color_shift"]) * intensity
        # 1.3.1 has the hue in turns, not degrees, and counts events in levels of bytes.
        amounts = (hue_std / 360, intensity, intensity) if self._legacy is None else (hue_std, intensity * 255, 1 / 255)
        return image.then(_add_iso_noise, int(params["random_seed"]), *amounts, dtype=dtype)


def _multiply(image: Tensor, factors: Operand) -> Tensor:
    working = promote_to_float(image.dtype)
    return floor_to_levels(term("multiply", saturate_cast(image, working), saturate_cast(factors, working)), image)


def _multiply_all(image: Tensor, factor: Column) -> Tensor:
    return _multiply(image, tensor_of(factor, FLOAT32))


def _multiply_channels(image: Tensor, factors: Column) -> Tensor:
    return _multiply(image, tensor_of(factors, FLOAT32, (image.shape[2],)))


class MultiplicativeNoise(ImageOnlyTransform):
    """Multiplies by uniformly distributed factors, and clips. Integers are rounded down.

    Args:
        multiplier: The factors' range.
        per_channel: Whether each channel has its own.
        elementwise: Whether each pixel has its own.
    """

    def __init__(
        self,
        multiplier: tuple[float, float] = (0.9, 1.1),
        per_channel: bool = False,
        elementwise: bool = False,
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.multiplier = to_range("multiplier", multiplier, 0)
        self.per_channel = to_bool("per_channel", per_channel)
        self.elementwise = to_bool("elementwise", elementwise)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        if self.elementwise:
            noise = make_uniform_noise(draw_seed(rng), shape if self.per_channel else shape[:2], *self.multiplier)
            return {"multiplier": _widen(noise, shape)}
        if len(shape) == 2 or shape[2] == 1:
            return {"multiplier": np.array(rng.uniform(*self.multiplier), FLOAT32)}
        if self.per_channel:
            return {"multiplier": np.array([rng.uniform(*self.multiplier) for _ in range(shape[2])], FLOAT32)}
        return {"multiplier": np.array([rng.uniform(*self.multiplier)] * shape[2], FLOAT32)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        factors = params["multiplier"]
        if not isinstance(factors, LazyArray):
            factors = np.asarray(factors, FLOAT32)
            if not self.elementwise:
                # The factors are drawn for the main image. For another one with more channels, the first serves all.
                if self.per_channel and 1 < image.channels <= factors.size:
                    return image.then(_multiply_channels, factors.ravel()[: image.channels])
                return image.then(_multiply_all, factors.item(0))
            if factors.ndim < image.ndim and factors.size == math.prod(image.shape):
                factors = factors.reshape(image.shape)  # Albumentations drops the axes of extent 1
        return image.then(_multiply, using=[_fit_map("MultiplicativeNoise: multiplier", factors, FLOAT32, image)])


def _choose_pixels(seed: Column, height: Column, width: Column, start: Column, stop: Column) -> Tensor:
    return draw_subset(make_stream(seed), (height, width, 1), start, stop)


def _add_salt_and_pepper(image: Tensor, salt: Tensor, pepper: Tensor) -> Tensor:
    black, white = (to_level(level, image.dtype) for level in (0, WHITES[image.dtype]))
    return replace_masked(image, (pepper, black), (salt, white))


class SaltAndPepper(ImageOnlyTransform):
    """Makes some pixels white, and others black.

    Args:
        amount: The range of the share of all pixels that change.
        salt_vs_pepper: The range of the share of those that become white.
    """

    def __init__(
        self,
        amount: tuple[float, float] = (0.01, 0.06),
        salt_vs_pepper: tuple[float, float] = (0.4, 0.6),
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.amount = to_range("amount", amount, 0, 1, ordered=False)
        self.salt_vs_pepper = to_range("salt_vs_pepper", salt_vs_pepper, 0, 1, ordered=False)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        size, seed = shape[:2], draw_seed(rng)
        changed = int(size[0] * size[1] * rng.uniform(*self.amount))
        white = int(changed * rng.uniform(*self.salt_vs_pepper))
        return {
            "salt_mask": LazyArray.generate(_choose_pixels, seed, *size, 0, white, shape=size, dtype=_BOOL),
            "pepper_mask": LazyArray.generate(_choose_pixels, seed, *size, white, changed, shape=size, dtype=_BOOL),
        }

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        masks = [_fit_map(f"SaltAndPepper: {key}", params[key], _BOOL, image) for key in ("salt_mask", "pepper_mask")]
        return image.then(_add_salt_and_pepper, using=masks)
