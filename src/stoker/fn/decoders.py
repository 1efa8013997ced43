"""Image decoders."""

from stoker._calls import function
from stoker._operators import decoders

image = function(decoders.image)
image_crop = function(decoders.image_crop)
image_random_crop = function(decoders.image_random_crop)
image_slice = function(decoders.image_slice)

__all__ = ["image", "image_crop", "image_random_crop", "image_slice"]
