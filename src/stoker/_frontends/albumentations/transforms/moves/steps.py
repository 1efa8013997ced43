"""The steps that move pixels. All but padding are views, which cost no pass of their own."""

from stoker._core.batch import Array
from stoker._frontends.albumentations.targets.geometry import Window
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.steps import direct_form
from stoker._ops.geometry.windows import view_window


def _crop_array(image: Array, top: int, left: int, height: int, width: int) -> Array:
    return image[top : top + height, left : left + width].copy()


@direct_form(_crop_array)
def _crop(image: Tensor, top: Column, left: Column, height: Column, width: Column) -> Tensor:
    return view_window(image, {0: (top, height), 1: (left, width)}, {}, range(3), image.layout)


def crop(image: LazyArray, window: Window) -> LazyArray:
    """Notes a crop to (x_min, y_min, x_max, y_max), which must have pixels and lie inside the image."""
    left, top, right, bottom = map(int, window)
    shape = image.shape
    if not (0 <= left < right <= shape[1] and 0 <= top < bottom <= shape[0]):
        raise ValueError(
            f"a crop must have pixels and lie inside the image, which is {shape[1]} wide and {shape[0]} high, "
            f"but (x_min, y_min, x_max, y_max) is {(left, top, right, bottom)}"
        )
    height, width = bottom - top, right - left
    return image.then(_crop, top, left, height, width, shape=(height, width, *shape[2:]))
