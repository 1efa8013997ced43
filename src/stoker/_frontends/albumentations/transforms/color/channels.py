"""Transforms that mix or reorder the channels."""

import random
import warnings
from collections.abc import Callable

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import to_choice, to_int
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8, USUAL_TYPES, check_type
from stoker._frontends.albumentations.transforms.color.conversions import WHITES, through_bytes
from stoker._frontends.albumentations.transforms.color.normalization import normalize_by_itself
from stoker._ir.columns import Column
from stoker._ir.primitives import Lab, Reduction, Tensor, make
from stoker._ir.tensors import crop_view, transpose_view
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.channels import OPENCV_LUMA, take_channels, to_grey
from stoker._ops.color.components import project_on_main_axis
from stoker._ops.color.levels import floor_to_levels, quantize
from stoker._ops.color.matrices import LUMA
from stoker._ops.tensor.elementwise import combine, promote_to_float, truncate
from stoker._ops.tensor.reductions import collapse_axes, measure_mean, reduce_to
from stoker._ops.tensor.shaping import repeat_axis


def compute_luma(image: Tensor, count: int = 1) -> Tensor:
    """What OpenCV gives as grey, in `count` channels."""
    return to_grey(image, 2, count, LUMA if image.dtype.kind == "f" else OPENCV_LUMA, round_down=False)


@through_bytes
def _compute_lightness(image: Tensor) -> Tensor:
    planes = make(Lab(image, like_opencv=True), UINT8, (3, *image.shape[:2]), "CHW")
    return transpose_view(crop_view(planes, {0: (0, 1)}), (1, 2, 0))


def _find_extreme(image: Tensor, extreme: Reduction = Reduction.MAXIMUM) -> Tensor:
    return evaluate_term(saturate_cast(reduce_to(image, extreme, collapse_axes(image, 2)), image.dtype))


def _compute_midrange(image: Tensor) -> Tensor:
    working = promote_to_float(image.dtype)
    low, high = (saturate_cast(_find_extreme(image, end), working) for end in (Reduction.MINIMUM, Reduction.MAXIMUM))
    return floor_to_levels(combine("multiply", term("add", low, high), 0.5), image)


def _compute_average(image: Tensor) -> Tensor:
    return evaluate_term(truncate(measure_mean(image, (2,)), image.dtype))


def _compute_main_component(image: Tensor) -> Tensor:
    shares = normalize_by_itself(project_on_main_axis(image), by_channel=False, by_extremes=True)
    if image.dtype.kind == "f":
        return floor_to_levels(shares, image)
    return quantize(shares, WHITES[image.dtype], image.dtype)


_METHODS: dict[str, Callable[[Tensor], Tensor]] = {
    "weighted_average": compute_luma,
    "from_lab": _compute_lightness,
    "desaturation": _compute_midrange,
    "average": _compute_average,
    "max": _find_extreme,
    "pca": _compute_main_component,
}
# The methods that need RGB, and the types that they take.
_RGB_TYPES = {"weighted_average": (UINT8, np.dtype(np.uint16), FLOAT32, FLOAT64), "from_lab": USUAL_TYPES}


def _to_gray(image: Tensor, *, method: str, count: int) -> Tensor:
    if method == "weighted_average" and count <= 3:
        return compute_luma(image, count)
    return repeat_axis(_METHODS[method](image), 2, count, image.layout)


class ToGray(ImageOnlyTransform):
    """Makes an image grey. One with a single channel stays as it is, with a warning.

    Args:
        num_output_channels: How many equal channels the result has. With 1, it has no axis of channels.
        method: For RGB, "weighted_average" is the luma of BT.601, and "from_lab" is the L* of CIE L*a*b*. For any
            channels, there are their "average", their "max", "desaturation", which is midway between the least and the
            greatest, and "pca", which is their principal component, stretched from black to white.
    """

    def __init__(self, num_output_channels: int = 3, method: str = "weighted_average", p: float = 0.5) -> None:
        super().__init__(p)
        self.num_output_channels = to_int("num_output_channels", num_output_channels, 1)
        self.method = to_choice("method", method, _METHODS)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        channels, count, method = image.channels, self.num_output_channels, self.method
        if channels == 1:
            warnings.warn("ToGray: the image is already gray", stacklevel=2)
            return image
        if channels != 3 and method in _RGB_TYPES:
            raise TypeError(f"ToGray: for the method {method!r}, the image must have 3 channels, but has {channels}")
        check_type(self, image, _RGB_TYPES.get(method, WHITES))
        size = image.shape[:2]
        return image.then(_to_gray, shape=size if count == 1 else (*size, count), method=method, count=count)


def _shuffle_channels(image: Tensor, order: Column) -> Tensor:
    return take_channels(image, 2, order, image.shape[2])


class ChannelShuffle(ImageOnlyTransform):
    """Puts the channels in a random order."""

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        if len(shape) == 2 or shape[2] == 1:
            return {"channels_shuffled": None}
        order = list(range(shape[2]))
        rng.shuffle(order)
        return {"channels_shuffled": order}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        if (order := params["channels_shuffled"]) is None:
            return image
        if len(order) != image.channels:
            raise ValueError(
                f"ChannelShuffle: all images must have {len(order)} channels, but one has {image.channels}"
            )
        return image.then(_shuffle_channels, np.array(order))
