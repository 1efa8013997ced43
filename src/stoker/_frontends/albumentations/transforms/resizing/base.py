"""What the transforms that resize have in common."""

from typing import Literal

from stoker._core.batch import Array
from stoker._frontends.albumentations.arguments import to_choice
from stoker._frontends.albumentations.base import DualTransform, Params
from stoker._frontends.albumentations.transforms.resizing.pixels import resize, to_interpolation
from stoker._lazy.arrays.array import LazyArray

AreaTargets = Literal["image", "image_mask"] | None


class Resizing(DualTransform):
    """Chooses each target's interpolation. Boxes stay, since they are shares of the sides."""

    def __init__(self, interpolation: int, mask_interpolation: int, area_for_downscale: AreaTargets, p: float) -> None:
        super().__init__(p)
        self.interpolation = to_interpolation("interpolation", interpolation)
        self.mask_interpolation = to_interpolation("mask_interpolation", mask_interpolation)
        self.area_for_downscale = to_choice("area_for_downscale", area_for_downscale, (None, "image", "image_mask"))

    def _find_size(self, array: LazyArray, params: Params) -> tuple[int, int]:
        raise NotImplementedError

    def _shrinks(self, array: LazyArray, size: tuple[int, int], params: Params) -> bool:
        return size[0] < array.shape[0] or size[1] < array.shape[1]

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        size = self._find_size(image, params)
        by_area = self._shrinks(image, size, params) if self.area_for_downscale else None
        return resize(image, size, self.interpolation, by_area)

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        size = self._find_size(mask, params)
        by_area = self._shrinks(mask, size, params) if self.area_for_downscale == "image_mask" else None
        return resize(mask, size, self.mask_interpolation, by_area)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        return bboxes
