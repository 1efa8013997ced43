"""One colour adjustment at a time: `brightness_contrast` and `color_twist` with fewer arguments."""

from stoker._core.enums import DALIImageType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.color.twist import Amount, apply_twist, scale_levels
from stoker._ir.primitives import Tensor
from stoker._ops.declaration import operator


@operator("brightness")
def brightness(
    input: Tensor, /, *, brightness: Amount = 1.0, brightness_shift: Amount = 0.0, dtype: DataType | None = None
) -> Tensor:
    """Multiplies every element by a factor and adds a shift.

    Args:
        brightness: The factor, of which 0 gives black.
        brightness_shift: What to add, as a share of the largest value of the result's type, or of 1 for floats.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
    """
    return scale_levels(input, brightness, brightness_shift, 1.0, 0.0, dtype)


@operator("contrast")
def contrast(
    input: Tensor,
    /,
    *,
    contrast: Amount = 1.0,
    contrast_center: Amount = 0.5,
    dtype: DataType | None = None,
    given: frozenset[str],
) -> Tensor:
    """Scales every element's distance from a level of grey.

    Args:
        contrast: The factor, of which 0 gives plain grey.
        contrast_center: The level that stays as it is. Unless given, it is 0.5 for floats and half the positive range
            for integers: 128 for uint8.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
    """
    return scale_levels(input, 1.0, 0.0, contrast, contrast_center if "contrast_center" in given else None, dtype)


@operator("hue", hints={"image_type": DALIImageType.RGB}, channels_last=True)
def hue(input: Tensor, /, *, hue: Amount = 0.0, dtype: DataType | None = None) -> Tensor:
    """Turns the hue of RGB images, as `color_twist` does.

    Args:
        hue: The angle to turn by, in degrees.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
    """
    return apply_twist(input, hue, 1.0, 1.0, 1.0, dtype)


@operator("saturation", hints={"image_type": DALIImageType.RGB}, channels_last=True)
def saturation(input: Tensor, /, *, saturation: Amount = 1.0, dtype: DataType | None = None) -> Tensor:
    """Scales the saturation of RGB images, as `color_twist` does.

    Args:
        saturation: The factor, of which 0 gives grey.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
    """
    return apply_twist(input, 0.0, saturation, 1.0, 1.0, dtype)
