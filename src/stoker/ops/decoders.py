"""Image decoders."""

from stoker._calls import operator_class
from stoker._operators import decoders

Image = operator_class(decoders.image, "Image")
ImageCrop = operator_class(decoders.image_crop, "ImageCrop")
ImageRandomCrop = operator_class(decoders.image_random_crop, "ImageRandomCrop")
ImageSlice = operator_class(decoders.image_slice, "ImageSlice")

__all__ = ["Image", "ImageCrop", "ImageRandomCrop", "ImageSlice"]
