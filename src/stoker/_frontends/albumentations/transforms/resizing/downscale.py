"""Loses detail by shrinking and enlarging again."""

import random
from collections.abc import Mapping
from typing import Any

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.opencv import INTER_NEAREST
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8, check_type
from stoker._frontends.albumentations.transforms.color.conversions import through_bytes
from stoker._frontends.albumentations.transforms.resizing.pixels import plan_resize, to_interpolation
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.geometry.opencv_resizing import resize_by_scales

_BOTH_NEAREST = {"upscale": INTER_NEAREST, "downscale": INTER_NEAREST}


@through_bytes
def _downscale(
    image: Tensor, *planned: Column, split: int, fixed_down: tuple[float, ...], fixed_up: tuple[float, ...]
) -> Tensor:
    small = resize_by_scales(image, *planned[:split], *fixed_down)
    return resize_by_scales(small, *image.shape[:2], *planned[split:], *fixed_up)


def _to_interpolation_pair(value: Any) -> dict[str, int]:
    if not isinstance(value, Mapping) or value.keys() != _BOTH_NEAREST.keys():
        raise ValueError(
            f'interpolation_pair must be a dictionary with the keys "downscale" and "upscale", not {value!r}'
        )
    return {key: to_interpolation(f'interpolation_pair["{key}"]', number) for key, number in value.items()}


class Downscale(ImageOnlyTransform):
    """Shrinks an image and brings it back to its size. Floats are rounded to 256 levels, and come back as float32.

    Args:
        scale_range: The range of the factor for both sides, from 0 to 1.
        interpolation_pair: One of OpenCV's `INTER_` numbers for "downscale", and one for "upscale".
    """

    def __init__(
        self,
        scale_range: tuple[float, float] = (0.25, 0.25),
        interpolation_pair: Mapping[str, int] = _BOTH_NEAREST,
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.scale_range = to_range("scale_range", scale_range, 0, 1)
        self.interpolation_pair = _to_interpolation_pair(interpolation_pair)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"scale": rng.uniform(*self.scale_range)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, (UINT8, FLOAT32, FLOAT64))
        shape, scale, pair = image.shape, float(params["scale"]), self.interpolation_pair
        size = round(shape[0] * scale), round(shape[1] * scale)
        if min(size) < 1:
            raise ValueError(f"scale_range gave the factor {scale:.3g}, which leaves no pixel of the shape {shape}")
        down, fixed_down = plan_resize(
            shape, size, UINT8, pair["downscale"], factor=None if size == shape[:2] else scale
        )
        up, fixed_up = plan_resize(size, shape, UINT8, pair["upscale"])
        dtype = UINT8 if image.dtype == UINT8 else FLOAT32
        return image.then(
            _downscale, *size, *down, *up, dtype=dtype, split=2 + len(down), fixed_down=fixed_down, fixed_up=fixed_up
        )
