"""Colour adjustments and conversions. Each is an affine map of a pixel's channels."""

from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType, DALIImageType, DType
from stoker._ir.columns import Computed, Planned, calculate, equal, is_known, require
from stoker._ir.primitives import ColorMatrix, Stride, Tensor, make
from stoker._ir.tensors import sliced, tensor_of, transposed
from stoker._ir.terms import evaluated, saturated, term
from stoker._ops.arguments import FINITE, DataType, SampleFloat
from stoker._ops.declaration import default, operator

Amount = Annotated[SampleFloat, FINITE]

_LUMA = (0.299, 0.587, 0.114)
_TO_YIQ = np.array([_LUMA, (0.596, -0.274, -0.321), (0.211, -0.523, 0.311)])
_GREY, _CHROMA, _TURNED_CHROMA, _OFFSET = range(4)


def _twist_parts() -> Array:
    """The flattened matrices that every twist is a weighted sum of."""
    parts = np.zeros((4, 3, 4))
    in_yiq = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]])
    parts[:_OFFSET, :, :3] = np.linalg.inv(_TO_YIQ) @ in_yiq @ _TO_YIQ
    parts[_OFFSET, :, 3] = 1
    return parts.reshape(4, 12)


_TWIST_PARTS = _twist_parts()


def _twist_matrices(hue: Array, saturation: Array, brightness: Array, contrast: Array, center: float) -> Array:
    weights = np.empty((max(len(hue), len(saturation), len(brightness), len(contrast)), 4, 1))
    angle, gain = np.radians(hue), brightness * contrast
    chroma_gain = gain * saturation
    weights[:, _GREY, 0] = gain
    weights[:, _CHROMA, 0] = chroma_gain * np.cos(angle)
    weights[:, _TURNED_CHROMA, 0] = chroma_gain * np.sin(angle)
    weights[:, _OFFSET, 0] = (brightness - gain) * center
    # Not a matrix product, whose rounding may depend on the number of rows.
    return np.asarray((weights * _TWIST_PARTS).sum(axis=1))


def _full_range(dtype: DType) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def _middle(dtype: DType) -> float:
    return (_full_range(dtype) + 1) / 2 if dtype.kind in "iu" else 0.5


def _layout(images: Tensor) -> str:
    return images.layout or {3: "HWC", 4: "FHWC", 5: "FDHWC"}.get(images.ndim, "")


def _require_channels(images: Tensor, count: int) -> None:
    if not _layout(images).endswith("C"):
        found = f"the layout {images.layout}" if images.layout else f"{images.ndim} axes"
        raise ValueError(f"the input must have its channels last, as in HWC or FHWC, but has {found}")
    channels = images.shape[-1]
    require(equal(channels, count), f"the input must have {count} channel(s), but has {{}}", channels)


def _mixed(images: Tensor, matrix: Computed, channels: int, dtype: DType | None = None) -> Tensor:
    dtype = images.dtype if dtype is None else dtype
    return make(ColorMatrix(images, matrix), dtype, (*images.shape[:-1], channels), _layout(images))


def twisted(
    images: Tensor, hue: Planned, saturation: Planned, brightness: Planned, contrast: Planned, dtype: DType | None
) -> Tensor:
    _require_channels(images, 3)
    # DALI takes signed integers to hold 8-bit levels here, but not in brightness_contrast.
    center = 128.0 if images.dtype in (np.int16, np.int32) else _middle(images.dtype)
    matrices = calculate(_twist_matrices, hue, saturation, brightness, contrast, center=center)
    return _mixed(images, matrices, 3, dtype)


@operator("color_twist", hints={"image_type": DALIImageType.RGB}, channels_last=True)
def color_twist(
    input: Tensor,
    /,
    *,
    hue: Amount = 0.0,
    saturation: Amount = 1.0,
    brightness: Amount = 1.0,
    contrast: Amount = 1.0,
    dtype: DataType | None = None,
) -> Tensor:
    """Changes the hue, saturation, contrast and brightness of RGB images, in that order and with one rounding.

    Hue and saturation turn and scale the two chroma axes of the YIQ space.

    Args:
        hue: The angle to turn by, in degrees.
        saturation: A factor, of which 0 gives grey.
        brightness: A factor, of which 0 gives black.
        contrast: A factor on the distance from grey: 128 for uint8, int16 and int32 input, 0.5 for floats, and half
            the positive range otherwise.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
    """
    return twisted(input, hue, saturation, brightness, contrast, dtype)


@operator("hsv", channels_last=True)
def hsv(
    input: Tensor,
    /,
    *,
    hue: Amount = 0.0,
    saturation: Amount = 1.0,
    value: Amount = 1.0,
    dtype: DataType = default(DALIDataType.UINT8),
) -> Tensor:
    """Changes the hue, saturation and value of RGB images.

    This is `color_twist` without contrast: a linear map, which only approximates a change in the HSV space.

    Args:
        hue: The angle to turn by, in degrees.
        saturation: A factor, of which 0 gives grey.
        value: A factor, of which 0 gives black.
        dtype: The result's type. Values are not rescaled to it.
    """
    return twisted(input, hue, saturation, value, 1.0, dtype)


def scaled_levels(
    images: Tensor, brightness: Planned, shift: Planned, contrast: Planned, center: Planned | None, dtype: DType | None
) -> Tensor:
    dtype = images.dtype if dtype is None else dtype
    gain = brightness * contrast
    offset = shift * _full_range(dtype)
    if not is_known(contrast, 1):
        offset = offset + (brightness - gain) * (_middle(images.dtype) if center is None else center)
    scaled = term("multiply", saturated(images, np.float32), tensor_of(gain, np.float32))
    return evaluated(saturated(term("add", scaled, tensor_of(offset, np.float32)), dtype), _layout(images))


@operator("brightness_contrast")
def brightness_contrast(
    input: Tensor,
    /,
    *,
    brightness: Amount = 1.0,
    brightness_shift: Amount = 0.0,
    contrast: Amount = 1.0,
    contrast_center: Amount = 0.5,
    dtype: DataType | None = None,
    given: frozenset[str],
) -> Tensor:
    """Changes the contrast and then the brightness of every element, with one rounding.

    The result is `brightness * (contrast_center + contrast * (input - contrast_center))` plus the shift.

    Args:
        brightness: A factor, of which 0 gives black.
        brightness_shift: What to add, as a share of the largest value of the result's type, or of 1 for floats.
        contrast: A factor on the distance from `contrast_center`.
        contrast_center: The level that contrast leaves alone. Unless given, it is 0.5 for floats and half the
            positive range for integers: 128 for uint8.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
    """
    center = contrast_center if "contrast_center" in given else None
    return scaled_levels(input, brightness, brightness_shift, contrast, center, dtype)


def _affine(*rows: tuple[float, ...]) -> Array:
    """A square form of the rows of weights and an offset, so that maps compose by multiplication."""
    return np.array([*rows, (0,) * (len(rows[0]) - 1) + (1,)], np.float64)


def _to_ycbcr() -> Array:
    """ITU-R BT.601, with luma from 16 to 235 and chroma from 16 to 240."""
    luma, (red, _, blue) = np.array(_LUMA), np.eye(3)
    cb, cr = (blue - luma) / (2 - 2 * luma[2]), (red - luma) / (2 - 2 * luma[0])
    return _affine((*luma * 219 / 255, 16), (*cb * 224 / 255, 128), (*cr * 224 / 255, 128))


_FROM_RGB = {
    DALIImageType.RGB: np.eye(4),
    DALIImageType.BGR: np.eye(4)[[2, 1, 0, 3]],
    DALIImageType.GRAY: _affine((*_LUMA, 0)),
    DALIImageType.YCbCr: _to_ycbcr(),
}


def _to_rgb(space: DALIImageType) -> Array:
    return _affine((1, 0), (1, 0), (1, 0)) if space == DALIImageType.GRAY else np.linalg.inv(_FROM_RGB[space])


@operator("color_space_conversion", channels_last=True)
def color_space_conversion(input: Tensor, /, *, image_type: DALIImageType, output_type: DALIImageType) -> Tensor:
    """Converts uint8 images between RGB, BGR, YCbCr and GRAY.

    GRAY has one channel. YCbCr is that of ITU-R BT.601, with luma from 16 to 235.

    Args:
        image_type: The input's colour space.
        output_type: The result's.
    """
    for name, space in ("image_type", image_type), ("output_type", output_type):
        if space not in _FROM_RGB:
            raise ValueError(f"{name} must be RGB, BGR, YCbCr or GRAY, not {space.name}")
    if input.dtype != np.uint8:
        raise TypeError(f"the input must be uint8, not {input.dtype}")
    matrix = (_FROM_RGB[output_type] @ _to_rgb(image_type))[:-1]
    _require_channels(input, matrix.shape[1] - 1)
    if image_type == output_type:
        return transposed(input, range(input.ndim), _layout(input))
    if {image_type, output_type} == {DALIImageType.RGB, DALIImageType.BGR}:
        last = input.ndim - 1
        strides = [*map(Stride, range(last)), Stride(last, -1)]
        return sliced(input, (0,) * last + (2,), strides, (*input.shape[:-1], 3), _layout(input))
    return _mixed(input, matrix.reshape(1, -1), len(matrix))
