"""Warps lazy arrays as `cv2.warpAffine`, `cv2.warpPerspective` and `cv2.remap` of OpenCV 5 do."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from stoker._core.enums import DType
from stoker._frontends.albumentations import opencv
from stoker._frontends.albumentations.arguments import Fill, to_choice, to_fill
from stoker._frontends.albumentations.transforms.moves.padding import spread_fill
from stoker._frontends.albumentations.transforms.warps.matrices import Entries, invert_affine, invert_perspective
from stoker._ir.columns import Column, Computed, Planned
from stoker._ir.primitives import Border, Interpolation, Precision, Projection, Stride, Tensor
from stoker._ir.tensors import slice_view
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.geometry.warping import warp

Kind = Literal["affine", "perspective", "maps"]

INTERPOLATIONS = {
    opencv.INTER_NEAREST: Interpolation.NEAREST_EVEN,
    opencv.INTER_LINEAR: Interpolation.LINEAR,
    opencv.INTER_CUBIC: Interpolation.CUBIC,
    opencv.INTER_AREA: Interpolation.LINEAR,
    opencv.INTER_LANCZOS4: Interpolation.LANCZOS4,
}
_NO_MATRIX = np.zeros((1, 6))

# Albumentations warps most stacks of images as the channels of one image, which decides how OpenCV rounds.
Target = Literal["mask", "image", "joined images"]
# A transform's interpolation, border and fill for one target.
Settings = tuple[int, int, Fill, Target]


class _Sampler(NamedTuple):
    kind: Kind  # so that matrices of different lengths never share a step
    interpolation: Interpolation
    border: Border
    fill: tuple[float, ...]
    precision: Precision

    def warp(self, image: Tensor, size: Sequence[Planned], matrix: Computed, maps: Sequence[Tensor] = ()) -> Tensor:
        fill, interpolation, precision = np.array([self.fill]), self.interpolation, self.precision
        return warp(
            image, 0, size, matrix, interpolation, border=self.border, fill=fill, offsets=maps, precision=precision
        )


def _choose_precision(kind: Kind, dtype: DType, channels: int, how: Interpolation, border: Border) -> Precision:
    """OpenCV has three implementations, which round positions differently: Intel's, a new one and an old one."""
    is_new = dtype in (np.uint8, np.uint16, np.float32) and channels != 2
    old = {"affine": Projection.FIXED, "perspective": Projection.FLOAT64, "maps": Projection.RUNS}[kind]
    new = Projection.RUNS if kind == "maps" else Projection.FLOAT32
    if how != Interpolation.NEAREST_EVEN:
        is_new = how == Interpolation.CUBIC or (is_new and how == Interpolation.LINEAR)
        return Precision(new) if is_new else Precision(old, 32)
    if border in (Border.CONSTANT, Border.CLAMP):
        if kind == "affine" and (is_new or (dtype == np.int16 and channels != 2)):
            return Precision(Projection.SUMMED, 1)
        is_new &= not (dtype == np.float32 and channels == 1)
    return Precision(new if is_new else old, 1)


@lru_cache(maxsize=256)
def _make_sampler(kind: Kind, dtype: DType, channels: int, count: int, settings: Settings) -> _Sampler:
    interpolation, border_mode, fill, target = settings
    how = INTERPOLATIONS[to_choice("an interpolation", interpolation, INTERPOLATIONS)]
    border = opencv.BORDERS[to_choice("border_mode", border_mode, opencv.BORDERS)]
    precision = _choose_precision(kind, dtype, channels * count, how, border)
    if dtype == np.uint8 and not (precision.grid or target == "mask"):
        precision = Precision(byte_weights=True)
    if kind != "affine" and not isinstance(fill, tuple):
        fill = (fill,)  # Albumentations repeats one number only for affine warps
    return _Sampler(kind, how, border, tuple(spread_fill(fill, border_mode, channels, dtype).tolist()), precision)


def _find_sampler(kind: Kind, array: LazyArray, settings: Settings) -> _Sampler:
    if 0 in array.shape:
        raise ValueError(f"an empty image or mask cannot be warped, and this one has the shape {array.shape}")
    if type(settings[2]) is not float:  # it may have been set to a list
        settings = (*settings[:2], to_fill("fill", settings[2]), settings[3])
    count = array.count if array.count and settings[3] == "joined images" else 1
    return _make_sampler(kind, array.dtype, array.channels, count, settings)


def _warp(image: Tensor, matrix: Column, height: Column, width: Column, *, sampler: _Sampler) -> Tensor:
    return sampler.warp(image, (height, width), matrix)


def warp_by_matrix(array: LazyArray, forward: Entries, size: Sequence[int], settings: Settings) -> LazyArray:
    """`forward` takes the array to the result, and `size` starts with the result's height and width."""
    is_affine, height, width = len(forward) == 6, int(size[0]), int(size[1])
    sampler = _find_sampler("affine" if is_affine else "perspective", array, settings)
    matrix = np.array(invert_affine(forward) if is_affine else invert_perspective(forward))
    return array.then(_warp, matrix, height, width, shape=(height, width, *array.shape[2:]), sampler=sampler)


def _remap(image: Tensor, *maps: Tensor, sampler: _Sampler) -> Tensor:
    planes = [slice_view(plane, (0, 0, 0), [Stride(0), Stride(1)], plane.shape[:2], "") for plane in maps]
    return sampler.warp(image, planes[0].shape, _NO_MATRIX, planes)


def warp_by_maps(array: LazyArray, map_x: LazyArray, map_y: LazyArray, settings: Settings) -> LazyArray:
    """The maps have the result's size, and say where each of its pixels reads."""
    if map_x.ndim != 2 or map_x.shape != map_y.shape:
        raise ValueError(f"map_x and map_y must have two axes and one shape, not {map_x.shape} and {map_y.shape}")
    shape, sampler = (*map_x.shape, *array.shape[2:]), _find_sampler("maps", array, settings)
    return array.then(_remap, using=(map_x, map_y), shape=shape, sampler=sampler)
