"""The interpolation modes."""

from typing import Any

from stoker._frontends.vision.enums import SharedEnum


class InterpolationMode(SharedEnum):
    """torchvision's members, their values and Pillow's constants are accepted wherever one of these is."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


BY_PILLOW_CONSTANT = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


def to_interpolation_mode(given: Any) -> InterpolationMode:
    if isinstance(given, int) and 0 <= given < len(BY_PILLOW_CONSTANT):
        return InterpolationMode(BY_PILLOW_CONSTANT[given])
    try:
        return InterpolationMode(getattr(given, "value", given))
    except ValueError:
        raise ValueError(f"interpolation must be an InterpolationMode or a Pillow constant, not {given!r}") from None
