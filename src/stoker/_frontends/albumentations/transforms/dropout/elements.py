"""Transforms that overwrite single pixels or whole channels."""

import math
import random
from functools import lru_cache
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._core.enums import DType
from stoker._frontends.albumentations.arguments import Fill, to_bool, to_fill, to_float, to_int_range
from stoker._frontends.albumentations.base import Data, DualTransform, ImageOnlyTransform, Params
from stoker._frontends.albumentations.noise_maps import make_stream
from stoker._frontends.albumentations.randomness import draw_int, draw_seed
from stoker._frontends.albumentations.targets.geometry import denormalize_bboxes
from stoker._frontends.albumentations.transforms.dropout.fills import to_color
from stoker._ir.columns import Column
from stoker._ir.primitives import Expression, Reshape, Stride, Tensor, make
from stoker._ir.tensors import slice_view, tensor_of
from stoker._ir.terms import evaluate_term, term
from stoker._lazy.arrays.array import LazyArray, as_lazy
from stoker._lazy.arrays.steps import direct_form
from stoker._ops.color.levels import white_of
from stoker._ops.random.distributions import draw_bernoulli
from stoker._ops.random.noise import replace_masked

_BOOL = np.dtype(bool)


def _choose_pixels(seed: Column, height: Column, width: Column, chance: Column, channels: int, drawn: int) -> Tensor:
    chosen = evaluate_term(draw_bernoulli(make_stream(seed), (height, width, drawn), chance), "HWC")
    if drawn == channels:
        return chosen
    return slice_view(chosen, (0, 0, 0), (Stride(0), Stride(1), Stride(None)), (height, width, channels), "HWC")


def _drop_pixels(image: Tensor, chosen: Tensor, color: Column) -> Tensor:
    return replace_masked(image, (chosen, tensor_of(color, image.dtype, image.shape[2:])))


@lru_cache(maxsize=256)
def _make_bit_masks(dropped: tuple[int, ...], fill: float, dtype: DType, channels: int) -> tuple[Array, Array]:
    """For each channel, the bits that stay and those that are set."""
    chosen, bits = np.isin(np.arange(channels), dropped), np.dtype(f"u{dtype.itemsize}")
    return ~np.zeros(channels, bits) * ~chosen, to_color("fill", fill, dtype, channels).view(bits) * chosen


@lru_cache(maxsize=64)
def _repeat_bytes(pixel: bytes, width: int) -> Array:
    return np.frombuffer(pixel * width, np.uint8)


def _drop_channels_of_array(image: Array, kept: Array, added: Array) -> Array:
    # On the bytes of whole rows, since NumPy is slow along a short axis.
    height, width = image.shape[:2]
    rows = np.ndarray((height, width * kept.nbytes), np.uint8, np.ascontiguousarray(image))
    rows = rows & _repeat_bytes(kept.tobytes(), width)
    if any(color := added.tobytes()):
        rows |= _repeat_bytes(color, width)
    return np.ndarray(image.shape, image.dtype, rows)


@direct_form(_drop_channels_of_array)
def _drop_channels(image: Tensor, kept: Column, added: Column) -> Tensor:
    bits = np.dtype(f"u{image.dtype.itemsize}")
    masks = [tensor_of(mask, bits, image.shape[2:]) for mask in (kept, added)]
    changed = term("bit_or", term("bit_and", _reinterpret(image, bits), masks[0]), masks[1])
    return _reinterpret(make(Expression(changed), bits, image.shape, image.layout), image.dtype)


def _reinterpret(image: Tensor, dtype: DType) -> Tensor:
    return image if image.dtype == dtype else make(Reshape(image), dtype, image.shape, image.layout)


def _count_channels(shape: Shape) -> int:
    return shape[2] if len(shape) > 2 else 1


def _find(data: Data, name: str) -> LazyArray | None:
    """The array of that name, or else the stack."""
    if data.get(name) is not None:
        return as_lazy(data[name])
    stack = data.get(name + "s")
    if stack is None or isinstance(stack, LazyArray):
        return stack
    return as_lazy(stack[0]) if len(stack) else None


def _spread(color: Array, shape: Shape) -> Array:
    """A view with the colour in every pixel."""
    return np.ndarray(shape, color.dtype, color, 0, (0, 0, color.itemsize)[: len(shape)])


def _drop(target: str, array: LazyArray, chosen: Any, values: Array) -> LazyArray:
    chosen = as_lazy(chosen)
    if chosen.shape[:2] != array.shape[:2] or chosen.channels not in (1, array.channels):
        raise ValueError(f"each {target} must have the shape {chosen.shape} of the first, not {array.shape}")
    color = np.empty(array.channels, array.dtype)
    color[:] = values[0, 0]
    return array.then(_drop_pixels, color, using=[chosen])


class PixelDropout(DualTransform):
    """Overwrites pixels at random. Key points stay, and boxes are only filtered.

    Args:
        dropout_prob: Each pixel's chance.
        per_channel: Whether each channel is drawn by itself.
        drop_value: A level, one for each channel, or None for a random colour.
        mask_drop_value: What masks get, at the image's pixels unless `per_channel`. With None, they stay as they are.
    """

    def __init__(
        self,
        dropout_prob: float = 0.01,
        per_channel: bool = False,
        drop_value: Fill | None = 0,
        mask_drop_value: Fill | None = None,
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.dropout_prob = to_float("dropout_prob", dropout_prob, 0, 1)
        self.per_channel = to_bool("per_channel", per_channel)
        self.drop_value = None if drop_value is None else to_fill("drop_value", drop_value)
        self.mask_drop_value = None if mask_drop_value is None else to_fill("mask_drop_value", mask_drop_value)

    def _choose(self, seed: int, shape: Shape) -> LazyArray:
        channels, values = _count_channels(shape), (seed, *shape[:2], float(self.dropout_prob))
        drawn = channels if self.per_channel else 1
        return LazyArray.generate(_choose_pixels, *values, shape=shape, dtype=_BOOL, channels=channels, drawn=drawn)

    def _make_values(self, rng: random.Random, name: str, array: LazyArray) -> Array:
        fill = getattr(self, name)
        if fill is None:
            span = white_of(array.dtype) + (array.dtype.kind != "f")
            color = np.array([rng.random() * span for _ in range(array.channels)]).astype(array.dtype)
        else:
            is_first_enough = array.ndim == 2 and isinstance(fill, tuple | list)
            color = to_color(name, fill[:1] if is_first_enough else fill, array.dtype, array.channels)
        return _spread(color, array.shape)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        seed, image = draw_seed(rng), _find(data, "image")
        assert image is not None
        mask = None if self.mask_drop_value is None else _find(data, "mask")
        return {
            "drop_mask": self._choose(seed, shape),
            "drop_values": self._make_values(rng, "drop_value", image),
            "mask_drop_mask": mask and self._choose(draw_seed(rng) if self.per_channel else seed, mask.shape),
            "mask_drop_values": mask and self._make_values(rng, "mask_drop_value", mask),
        }

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return _drop("image", image, params["drop_mask"], params["drop_values"])

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        if self.mask_drop_value is None or params["mask_drop_mask"] is None:
            return mask
        return _drop("mask", mask, params["mask_drop_mask"], params["mask_drop_values"])

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        processor = self.get_processor("bboxes")
        if self.per_channel or processor is None or not (processor.params.min_area or processor.params.min_visibility):
            return bboxes
        kept, dropped = [], np.atleast_3d(np.asarray(params["drop_mask"]))[..., 0]
        for left, top, right, bottom in denormalize_bboxes(bboxes, params["shape"][:2])[:, :4].tolist():
            # Pixels on a box's far edges count too.
            rows = slice(max(math.ceil(top), 0), max(math.floor(bottom) + 1, 0))
            inside = dropped[rows, max(math.ceil(left), 0) : max(math.floor(right) + 1, 0)]
            least = max(processor.params.min_area, processor.params.min_visibility * (right - left) * (bottom - top))
            kept.append(inside.size - np.count_nonzero(inside) >= least)
        return bboxes[kept]

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return keypoints


class ChannelDropout(ImageOnlyTransform):
    """Overwrites some channels, but never all.

    Args:
        channel_drop_range: The least and the most channels.
        fill: The level that they get.
    """

    def __init__(self, channel_drop_range: tuple[int, int] = (1, 1), fill: float = 0, p: float = 0.5) -> None:
        super().__init__(p)
        self.channel_drop_range = to_int_range("channel_drop_range", channel_drop_range, 1)
        self.fill = fill if isinstance(fill, float) else to_float("fill", fill)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        left, (least, most) = [*range(_count_channels(shape))], self.channel_drop_range
        if len(left) == 1:
            raise NotImplementedError("ChannelDropout needs an image of at least 2 channels")
        if most >= len(left):
            raise ValueError(f"channel_drop_range={(least, most)} must leave one of the image's {len(left)} channels")
        return {
            "channels_to_drop": [left.pop(int(rng.random() * len(left))) for _ in range(draw_int(rng, least, most))]
        }

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        channels, dropped = image.channels, tuple(params["channels_to_drop"])
        if channels <= max(1, *dropped):
            raise ValueError(f"each image must have the channels of the first, but one has {channels}")
        return image.then(_drop_channels, *_make_bit_masks(dropped, float(self.fill), image.dtype, channels))
