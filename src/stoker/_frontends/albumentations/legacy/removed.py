"""The transforms of 1.3.1 that 2.0.8 no longer has. `p` is keyword-only, so that 1.3.1's order of arguments holds."""

import random

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import Fill, to_fill, to_int, to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.color import RandomBrightnessContrast
from stoker._frontends.albumentations.transforms.dropout.fills import fill_holes
from stoker._frontends.albumentations.transforms.dropout.holes import make_params
from stoker._frontends.albumentations.transforms.filters import ImageCompression
from stoker._frontends.albumentations.transforms.moves.flips import BaseSymmetry
from stoker._lazy.arrays.array import LazyArray

Limit = tuple[float, float] | float


class Flip(BaseSymmetry):
    """Swaps left and right, top and bottom, or both, each as likely."""

    def __init__(self, *, p: float = 0.5) -> None:
        super().__init__(p)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"d": draw_int(rng, -1, 1)}

    def _name_symmetry(self, params: Params) -> str:
        return ("v", "h", "r180")[int(params["d"])]


class Cutout(ImageOnlyTransform):
    """Overwrites rectangles around random points of the image. The right and the bottom edge cut them off.

    Args:
        num_holes: How many.
        max_h_size: Their height in pixels.
        max_w_size: Their width.
        fill_value: A level, or one for each channel.
    """

    def __init__(
        self, num_holes: int = 8, max_h_size: int = 8, max_w_size: int = 8, fill_value: Fill = 0, *, p: float = 0.5
    ) -> None:
        super().__init__(p)
        self.num_holes = to_int("num_holes", num_holes, 0)
        self.max_h_size = to_int("max_h_size", max_h_size, 0)
        self.max_w_size = to_int("max_w_size", max_w_size, 0)
        self.fill_value = to_fill("fill_value", fill_value)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        holes: list[int] = []
        rows, columns, height, width = shape[0], shape[1], self.max_h_size, self.max_w_size
        for _ in range(self.num_holes):
            top, left = max(draw_int(rng, 0, rows) - height // 2, 0), max(draw_int(rng, 0, columns) - width // 2, 0)
            holes += left, top, min(left + width, columns), min(top + height, rows)
        return {"holes": make_params(rng, holes)["holes"]}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return fill_holes(image, params["holes"], "fill_value", self.fill_value)


def _alias(name: str) -> property:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


class RandomBrightness(RandomBrightnessContrast):
    """Adds a share of white.

    Args:
        limit: The range of that share, or `x` for `(-x, x)`.
    """

    limit = _alias("brightness_limit")

    def __init__(self, limit: Limit = 0.2, *, p: float = 0.5) -> None:
        super().__init__(to_range("limit", limit, lone="symmetric", ordered=False), 0, p=p)


class RandomContrast(RandomBrightnessContrast):
    """Multiplies by 1 plus a random number.

    Args:
        limit: The range of that number, or `x` for `(-x, x)`.
    """

    limit = _alias("contrast_limit")

    def __init__(self, limit: Limit = 0.2, *, p: float = 0.5) -> None:
        super().__init__(0, to_range("limit", limit, lone="symmetric", ordered=False), p=p)


class JpegCompression(ImageCompression):
    """Compresses as JPEG and decodes again.

    Args:
        quality_lower: The lowest quality, from 0 to 100.
        quality_upper: The highest.
    """

    def __init__(self, quality_lower: int = 99, quality_upper: int = 100, *, p: float = 0.5) -> None:
        super().__init__(p=p)
        self.quality_lower = to_int("quality_lower", quality_lower, 0, 100)
        self.quality_upper = to_int("quality_upper", quality_upper, self.quality_lower, 100)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"quality": max(draw_int(rng, self.quality_lower, self.quality_upper), 1), "image_type": ".jpg"}
