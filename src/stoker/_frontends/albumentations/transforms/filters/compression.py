"""The artifacts of JPEG and WebP. The codecs take the first channel for blue, as they do under OpenCV."""

import random
from collections.abc import Callable

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import to_choice, to_int_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8, check_type
from stoker._frontends.albumentations.transforms.color.conversions import through_bytes
from stoker._ir.columns import Column, expect_int
from stoker._ir.primitives import Concatenate, Copy, Tensor, make
from stoker._ir.tensors import crop_view
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.channels import to_grey
from stoker._ops.color.compression import round_trip_jpeg, round_trip_webp
from stoker._ops.tensor.shaping import repeat_axis

_TYPES = (UINT8, np.dtype(np.float16), FLOAT32, FLOAT64)
_BGR_LUMA = (0.114, 0.587, 0.299)


def _compress_bands(image: Tensor, round_trip: Callable[[Tensor], Tensor]) -> Tensor:
    """`round_trip` takes one band or three. Two get a black third, and each beyond the third is a file of its own."""
    bands = expect_int(image.shape[2])
    if bands in (1, 3):
        return round_trip(image)
    if bands == 2:
        padded = make(Copy(image, (0, 0, 0)), UINT8, (*image.shape[:2], 3), image.layout)
        return crop_view(round_trip(padded), {2: (0, 2)})
    files = [(0, 3), *((band, 1) for band in range(3, bands))]
    parts = tuple(round_trip(crop_view(image, {2: file})) for file in files)
    return make(Concatenate(parts, 2), UINT8, image.shape, image.layout)


@through_bytes
def _compress_jpeg(image: Tensor, quality: Column) -> Tensor:
    return _compress_bands(image, lambda part: round_trip_jpeg(part, quality, part.layout, bgr=True))


@through_bytes
def _compress_webp(image: Tensor, quality: Column) -> Tensor:
    def round_trip(part: Tensor) -> Tensor:
        if part.shape[2] == 3:
            return round_trip_webp(part, quality)
        colours = round_trip_webp(repeat_axis(part, 2, 3, part.layout), quality)
        return to_grey(colours, 2, 1, _BGR_LUMA, round_down=False)

    return _compress_bands(image, round_trip)


class ImageCompression(ImageOnlyTransform):
    """Gives what saving an image lossily with OpenCV and loading it would. Floats are rounded to bytes for that.

    Args:
        compression_type: "jpeg" or "webp".
        quality_range: From 1, the worst, to 100.
    """

    def __init__(
        self, compression_type: str = "jpeg", quality_range: tuple[int, int] = (99, 100), p: float = 0.5
    ) -> None:
        super().__init__(p)
        self.compression_type = to_choice("compression_type", compression_type, ("jpeg", "webp"))
        self.quality_range = to_int_range("quality_range", quality_range, 1, 100)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        image_type = ".jpg" if self.compression_type == "jpeg" else ".webp"
        return {"quality": draw_int(rng, *self.quality_range), "image_type": image_type}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, _TYPES)
        step = _compress_jpeg if params["image_type"] == ".jpg" else _compress_webp
        return image.then(step, int(params["quality"]), dtype=UINT8 if image.dtype == UINT8 else FLOAT32)
