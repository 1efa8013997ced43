"""What all warps share: their settings for images and for masks, and the checks of ranges."""

from typing import Any, Literal

from stoker._frontends.albumentations import opencv
from stoker._frontends.albumentations.arguments import Fill, Lone, to_choice, to_fill, to_range
from stoker._frontends.albumentations.base import DualTransform, Params
from stoker._frontends.albumentations.transforms.warps.pixels import INTERPOLATIONS, Settings, Target
from stoker._lazy.arrays.array import LazyArray

Range = tuple[float, float]
RotateMethod = Literal["largest_box", "ellipse"]

_LIMIT = 1e30  # beyond it, products of a few arguments overflow


def to_sorted_range(name: str, value: Any, lone: Lone, low: float = -_LIMIT, high: float = _LIMIT) -> Range:
    """The ends may come in either order."""
    ends = to_range(name, value, low, high, lone=lone, ordered=False)
    return min(ends), max(ends)


def to_rotate_method(value: Any) -> str:
    return to_choice("rotate_method", value, ("largest_box", "ellipse"))


class BaseWarp(DualTransform):
    _image_target: Target = "joined images"

    def __init__(
        self, interpolation: int, mask_interpolation: int, border_mode: int, fill: Fill, fill_mask: Fill, p: float
    ) -> None:
        super().__init__(p)
        self.interpolation = to_choice("interpolation", interpolation, INTERPOLATIONS)
        self.mask_interpolation = to_choice("mask_interpolation", mask_interpolation, INTERPOLATIONS)
        self.border_mode = to_choice("border_mode", border_mode, opencv.BORDERS)
        self.fill, self.fill_mask = to_fill("fill", fill), to_fill("fill_mask", fill_mask)

    @property
    def _copies_targets(self) -> bool:
        """Whether mirror images of boxes and key points count. In 1.3.1 they never do."""
        return self.border_mode in (opencv.BORDER_REFLECT, opencv.BORDER_REFLECT_101) and self._legacy is None

    def _warp(self, array: LazyArray, params: Params, settings: Settings) -> LazyArray:
        raise NotImplementedError

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return self._warp(image, params, (self.interpolation, self.border_mode, self.fill, self._image_target))

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return self._warp(mask, params, (self.mask_interpolation, self.border_mode, self.fill_mask, "mask"))
