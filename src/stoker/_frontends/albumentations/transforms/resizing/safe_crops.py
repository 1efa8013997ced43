"""Crops that keep the boxes."""

import random

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_float, to_int
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.moves.crops import BaseCrop
from stoker._frontends.albumentations.transforms.moves.steps import crop
from stoker._frontends.albumentations.transforms.resizing.crops import fit_keypoints, place_window
from stoker._frontends.albumentations.transforms.resizing.pixels import resize, to_interpolation
from stoker._lazy.arrays.array import LazyArray

Span = tuple[float, float]
# As a share of a side. Several boxes that span less count as none.
_LEAST_SPAN = 1e-6


def _find_spans_to_keep(bboxes: Array, erosion_rate: float) -> list[Span] | None:
    """Along x and along y. A lone box is not eroded."""
    if not len(bboxes) or erosion_rate == 1:
        return None
    lefts, tops, rights, bottoms = bboxes[:, :4].T.tolist()
    spans = [(min(lefts), max(rights)), (min(tops), max(bottoms))]
    if len(bboxes) == 1:
        return spans
    spans = [(start + (cut := (end - start) * erosion_rate / 2), end - cut) for start, end in spans]
    return spans if all(abs(end - start) >= _LEAST_SPAN for start, end in spans) else None


def _widen(rng: random.Random, span: Span, side: int) -> tuple[int, int]:
    """Moves each end outwards by a random share of the room that it has. In pixels, of which there is at least one."""
    start = min(max(span[0], 0), 1)
    end = min(max(span[1], start), 1)
    first = min(int(start * rng.random() * side), side - 1)
    return first, max(int((end + (1 - end) * rng.random()) * side), first + 1)


class BBoxSafeRandomCrop(BaseCrop):
    """Crops a random window around all the boxes. It needs `bboxes`, which may be empty.

    Args:
        erosion_rate: The share of the boxes' joint width and height that may be cut off, half on each side. Without
            boxes, it is the share of the image's sides.
    """

    def __init__(self, erosion_rate: float = 0.0, p: float = 1.0) -> None:
        super().__init__(p)
        self.erosion_rate = to_float("erosion_rate", erosion_rate, 0, 1)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        if (bboxes := data.get("bboxes")) is None:
            raise ValueError(f"{type(self).__name__} needs bboxes, which may be empty")
        rows, columns = shape[:2]
        if (spans := _find_spans_to_keep(bboxes, self.erosion_rate)) is None:
            height = draw_int(rng, int(rows * (1 - self.erosion_rate)), rows)
            return {"crop_coords": place_window(rng, shape, height, height * columns // rows)}
        (left, right), (top, bottom) = _widen(rng, spans[0], columns), _widen(rng, spans[1], rows)
        return {"crop_coords": (left, top, right, bottom)}


class RandomSizedBBoxSafeCrop(BBoxSafeRandomCrop):
    """Crops as `BBoxSafeRandomCrop` does with this `erosion_rate`, and resizes to `height` and `width`.

    Args:
        interpolation: As for `Resize`, and so is `mask_interpolation`.
    """

    def __init__(
        self,
        height: int,
        width: int,
        erosion_rate: float = 0.0,
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        p: float = 1.0,
    ) -> None:
        super().__init__(erosion_rate=erosion_rate, p=p)
        self.height, self.width = to_int("height", height, 1), to_int("width", width, 1)
        self.interpolation = to_interpolation("interpolation", interpolation)
        self.mask_interpolation = to_interpolation("mask_interpolation", mask_interpolation)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return resize(crop(image, params["crop_coords"]), (self.height, self.width), self.interpolation)

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return resize(crop(mask, params["crop_coords"]), (self.height, self.width), self.mask_interpolation)

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return fit_keypoints(keypoints, params["crop_coords"], self.height, self.width)
