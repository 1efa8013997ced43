"""Colour adjustments and conversions. Each is an affine map of a pixel's channels."""

from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType, DALIImageType, DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import Planned, equal, is_known, require
from stoker._ir.primitives import Stride, Tensor
from stoker._ir.tensors import slice_view, tensor_of, transpose_view
from stoker._ops.arguments import FINITE, SampleFloat
from stoker._ops.color import matrices
from stoker._ops.color.levels import mid_grey_of, scale_and_shift, white_of
from stoker._ops.declaration import default, operator

Amount = Annotated[SampleFloat, FINITE]


def _layout_of(images: Tensor) -> str:
    return images.layout or {3: "HWC", 4: "FHWC", 5: "FDHWC"}.get(images.ndim, "")


def _require_channels(images: Tensor, count: int) -> None:
    if not _layout_of(images).endswith("C"):
        found = f"the layout {images.layout}" if images.layout else f"{images.ndim} axes"
        raise ValueError(f"the input must have its channels last, as in HWC or FHWC, but has {found}")
    channels = images.shape[-1]
    require(equal(channels, count), f"the input must have {count} channel(s), but has {{}}", channels)


def apply_twist(
    images: Tensor, hue: Planned, saturation: Planned, brightness: Planned, contrast: Planned, dtype: DType | None
) -> Tensor:
    _require_channels(images, 3)
    # DALI takes signed integers to hold 8-bit levels here, but not in brightness_contrast.
    center = 128.0 if images.dtype in (np.int16, np.int32) else mid_grey_of(images.dtype)
    matrix = matrices.plan_twist(hue, saturation, brightness, contrast, center)
    return matrices.apply_matrix(images, matrix, 3, images.dtype if dtype is None else dtype, _layout_of(images))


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
    return apply_twist(input, hue, saturation, brightness, contrast, dtype)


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
    return apply_twist(input, hue, saturation, value, 1.0, dtype)


def scale_levels(
    images: Tensor, brightness: Planned, shift: Planned, contrast: Planned, center: Planned | None, dtype: DType | None
) -> Tensor:
    dtype = images.dtype if dtype is None else dtype
    gain = brightness * contrast
    offset = shift * float(white_of(dtype))
    if not is_known(contrast, 1):
        offset = offset + (brightness - gain) * (mid_grey_of(images.dtype) if center is None else center)
    working = np.dtype(np.float32)
    amounts = tensor_of(gain, working), tensor_of(offset, working)
    return scale_and_shift(images, *amounts, working=working, dtype=dtype, layout=_layout_of(images))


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
    return scale_levels(input, brightness, brightness_shift, contrast, center, dtype)


_FROM_RGB = {
    DALIImageType.RGB: np.eye(4),
    DALIImageType.BGR: matrices.RGB_TO_BGR,
    DALIImageType.GRAY: matrices.RGB_TO_GREY,
    DALIImageType.YCbCr: matrices.RGB_TO_YCBCR,
}


def _make_matrix_to_rgb(space: DALIImageType) -> Array:
    return matrices.GREY_TO_RGB if space == DALIImageType.GRAY else np.linalg.inv(_FROM_RGB[space])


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
    matrix = (_FROM_RGB[output_type] @ _make_matrix_to_rgb(image_type))[:-1]
    _require_channels(input, matrix.shape[1] - 1)
    if image_type == output_type:
        return transpose_view(input, range(input.ndim), _layout_of(input))
    if {image_type, output_type} == {DALIImageType.RGB, DALIImageType.BGR}:
        last = input.ndim - 1
        strides = [*map(Stride, range(last)), Stride(last, -1)]
        return slice_view(input, (0,) * last + (2,), strides, (*input.shape[:-1], 3), _layout_of(input))
    return matrices.apply_matrix(input, matrix.reshape(1, -1), len(matrix), input.dtype, _layout_of(input))
