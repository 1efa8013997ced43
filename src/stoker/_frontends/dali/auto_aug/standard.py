"""The standard augmentations, which `stoker.auto_aug.augmentations` exports."""

from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.auto_aug import fn
from stoker._frontends.dali.auto_aug.decorator import augmentation
from stoker._frontends.dali.graph.constants import ScalarConstant
from stoker._frontends.dali.graph.data_node import DataNode

_WHITE = ScalarConstant(255).uint8()
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PIXEL_AXES = [-3, -2]
_UNCHANGED = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], np.float32)
_SMOOTHED = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


def warp_x_param(magnitude: float) -> list[float]:
    """A vector along x."""
    return [magnitude, 0]


def warp_y_param(magnitude: float) -> list[float]:
    """A vector along y."""
    return [0, magnitude]


def _default_to_linear(interp_type: DALIInterpType | None) -> DALIInterpType:
    return DALIInterpType.INTERP_LINEAR if interp_type is None else interp_type


def _warp(data: DataNode, matrix: DataNode, fill_value: int | None, interp_type: DALIInterpType | None) -> DataNode:
    interp_type = _default_to_linear(interp_type)
    return fn.warp_affine(data, matrix=matrix, inverse_map=False, fill_value=fill_value, interp_type=interp_type)


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_x_param)
def shear_x(
    data: DataNode, shear: DataNode, fill_value: int | None = 128, interp_type: DALIInterpType | None = None
) -> DataNode:
    """Moves each row to the right, by the magnitude times its distance from the top."""
    return _warp(data, fn.shear(shear=shear), fill_value, interp_type)


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_y_param)
def shear_y(
    data: DataNode, shear: DataNode, fill_value: int | None = 128, interp_type: DALIInterpType | None = None
) -> DataNode:
    """Moves each column down, by the magnitude times its distance from the left."""
    return _warp(data, fn.shear(shear=shear), fill_value, interp_type)


@augmentation(mag_range=(0.0, 1.0), randomly_negate=True, mag_to_param=warp_x_param)
def translate_x(
    data: DataNode,
    rel_offset: DataNode,
    shape: DataNode | tuple[int, int],
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
) -> DataNode:
    """Moves the image to the right, by a share of the width `shape[1]`."""
    return _warp(data, fn.translation(offset=rel_offset * shape[1]), fill_value, interp_type)


@augmentation(mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_x_param, name="translate_x")
def translate_x_no_shape(
    data: DataNode, offset: DataNode, fill_value: int | None = 128, interp_type: DALIInterpType | None = None
) -> DataNode:
    """Moves the image to the right, by a number of pixels."""
    return _warp(data, fn.translation(offset=offset), fill_value, interp_type)


@augmentation(mag_range=(0.0, 1.0), randomly_negate=True, mag_to_param=warp_y_param)
def translate_y(
    data: DataNode,
    rel_offset: DataNode,
    shape: DataNode | tuple[int, int],
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
) -> DataNode:
    """Moves the image down, by a share of the height `shape[0]`."""
    return _warp(data, fn.translation(offset=rel_offset * shape[0]), fill_value, interp_type)


@augmentation(mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_y_param, name="translate_y")
def translate_y_no_shape(
    data: DataNode, offset: DataNode, fill_value: int | None = 128, interp_type: DALIInterpType | None = None
) -> DataNode:
    """Moves the image down, by a number of pixels."""
    return _warp(data, fn.translation(offset=offset), fill_value, interp_type)


@augmentation(mag_range=(0, 30), randomly_negate=True)
def rotate(
    data: DataNode,
    angle: DataNode,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    rotate_keep_size: bool = True,
) -> DataNode:
    """Turns the image counter-clockwise, by degrees. Without `rotate_keep_size`, the result grows to hold it all."""
    interp_type = _default_to_linear(interp_type)
    return fn.rotate(data, angle=angle, fill_value=fill_value, interp_type=interp_type, keep_size=rotate_keep_size)


def shift_enhance_range(magnitude: float) -> float:
    """The factor for a magnitude of which 0 changes nothing."""
    return 1 + magnitude


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def brightness(data: DataNode, parameter: DataNode) -> DataNode:
    """Scales the distance from black."""
    return fn.brightness(data, brightness=parameter)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def contrast(data: DataNode, parameter: DataNode) -> DataNode:
    """Scales the distance from the mean luma of the image, or of each frame."""
    means = fn.reduce_mean(data, axes=_PIXEL_AXES, keep_dims=True)
    grey = fn.reduce_sum(means * _LUMA, axes=[-1], keep_dims=True)
    return fn.cast_like(grey + (data - grey) * parameter, data)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def color(data: DataNode, parameter: DataNode) -> DataNode:
    """Scales the saturation of RGB images."""
    return fn.saturation(data, saturation=parameter)


def sharpness_kernel(magnitude: float) -> Array:
    """A 3 x 3 filter that smooths at -1, changes nothing at 0, and sharpens above."""
    return np.asarray(_UNCHANGED + magnitude * (_UNCHANGED - _SMOOTHED), np.float32)


def sharpness_kernel_shifted(magnitude: float) -> Array:
    """A 3 x 3 filter that smooths at 0, changes nothing at 1, and sharpens above."""
    return sharpness_kernel(magnitude - 1)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel, param_device="auto")
def sharpness(data: DataNode, kernel: DataNode) -> DataNode:
    """Scales the distance from a smoothed copy. Unlike in Pillow, the outermost pixels change too."""
    return fn.filter(data, kernel)


def poster_mask_uint8(magnitude: float) -> Array:
    """The mask that keeps so many high bits, and at least one. Outside 0 to 8, it keeps all."""
    bits = round(float(magnitude))
    return np.array(256 - 2 ** (8 - max(bits, 1)) if 0 <= bits <= 8 else 255, np.uint8)


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8, param_device="auto")
def posterize(data: DataNode, mask: DataNode) -> DataNode:
    """Keeps as many of each level's highest bits as the magnitude says."""
    return data & mask


@augmentation(mag_range=(256, 0), param_device="auto")
def solarize(data: DataNode, threshold: DataNode) -> DataNode:
    """Inverts the levels from the magnitude upwards."""
    return (data < threshold) * data + (data >= threshold) * (_WHITE - data)


def solarize_add_shift(shift: float) -> np.uint8:
    """The whole part of a shift, which must not carry any level past white."""
    if not 0 <= shift < 128:
        raise ValueError(f"the shift of solarize_add must be at least 0 and below 128, not {shift}")
    return np.uint8(shift)


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift, param_device="auto")
def solarize_add(data: DataNode, shift: DataNode) -> DataNode:
    """Adds the magnitude to the levels below 128."""
    return data + (data < ScalarConstant(128).uint8()) * shift


@augmentation
def invert(data: DataNode, _: Any) -> DataNode:
    """Gives the negative."""
    return _WHITE - data


@augmentation
def equalize(data: DataNode, _: Any) -> DataNode:
    """Equalizes each channel's histogram, by OpenCV's formula and not Pillow's."""
    return fn.equalize(data)


@augmentation
def auto_contrast(data: DataNode, _: Any) -> DataNode:
    """Stretches each channel to reach from 0 to 255. One that holds a single level stays as it is."""
    darkest = fn.reduce_min(data, axes=_PIXEL_AXES, keep_dims=True)
    spread = fn.reduce_max(data, axes=_PIXEL_AXES, keep_dims=True) - darkest
    varies = spread > 0
    scale = 255.0 / (spread + (spread == 0) * _WHITE)
    return fn.cast_like((data - varies * darkest) * scale, data)


@augmentation
def identity(data: DataNode, _: Any) -> DataNode:
    """Changes nothing."""
    return data
