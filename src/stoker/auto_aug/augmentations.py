"""The standard augmentations, for uint8 images (HWC) and sequences of them (FHWC).

Each is called as `rotate(images, magnitude_bin=..., num_magnitude_bins=...)`, and `rotate.augmentation(...)` gives a
copy with other magnitudes. Those that move pixels also take `fill_value`, where None repeats the edges, and
`interp_type`.
"""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.decorator import augmentation as augmentation  # as in DALI
from stoker._frontends.dali.auto_aug.standard import (
    auto_contrast,
    brightness,
    color,
    contrast,
    equalize,
    identity,
    invert,
    poster_mask_uint8,
    posterize,
    rotate,
    sharpness,
    sharpness_kernel,
    sharpness_kernel_shifted,
    shear_x,
    shear_y,
    shift_enhance_range,
    solarize,
    solarize_add,
    solarize_add_shift,
    translate_x,
    translate_x_no_shape,
    translate_y,
    translate_y_no_shape,
    warp_x_param,
    warp_y_param,
)

__all__ = [
    "auto_contrast",
    "brightness",
    "color",
    "contrast",
    "equalize",
    "identity",
    "invert",
    "poster_mask_uint8",
    "posterize",
    "rotate",
    "sharpness",
    "sharpness_kernel",
    "sharpness_kernel_shifted",
    "shear_x",
    "shear_y",
    "shift_enhance_range",
    "solarize",
    "solarize_add",
    "solarize_add_shift",
    "translate_x",
    "translate_x_no_shape",
    "translate_y",
    "translate_y_no_shape",
    "warp_x_param",
    "warp_y_param",
]

_publish(__name__)
