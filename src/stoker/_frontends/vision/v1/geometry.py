"""Transforms that crop, pad, flip, resize or distort. `stoker.transforms.v2` describes their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry import moves
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._frontends.vision.geometry.draws import WINDOW_DRAWS
from stoker._frontends.vision.interpolation import InterpolationMode
from stoker._frontends.vision.tracing.draws import chance
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v1 import functional as F
from stoker._frontends.vision.v1.base import Module, RandomApplyModule
from stoker._frontends.vision.v1.inputs import to_plain_image
from stoker._frontends.vision.v2 import cropping as v2_cropping
from stoker._frontends.vision.v2 import resizing as v2_resizing
from stoker._frontends.vision.v2 import warping as v2_warping
from stoker._lazy.planning import as_python_number
from stoker._lazy.tracers import Tracer, require_usable

Size = int | Sequence[int]

_NEAREST, _BILINEAR = InterpolationMode.NEAREST, InterpolationMode.BILINEAR


def _check_fill(owner: object, fill: Fill) -> Fill:
    if isinstance(fill, dict):
        raise TypeError(f"{type(owner).__name__}: fill must be a number or a sequence. Only v2 takes a dict")
    return 0 if fill is None else fill


@one_call()
class Resize(Module):
    """Resizes to a height and a width, or in proportion, so that the shorter side is `size`."""

    _SHOWN = ("size", "interpolation", "max_size", "antialias")

    def __init__(
        self,
        size: Size,
        interpolation: Interpolation = _BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        if not isinstance(size, int | Sequence):
            raise TypeError(f"Resize: size must be an int or a sequence, not {type(size).__name__}")
        super().__init__(v2_resizing.Resize(size, interpolation, max_size, antialias), size=size)

    def _apply_to(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


@one_call(draws=WINDOW_DRAWS)
class RandomResizedCrop(Module):
    """Cuts out a random window, and resizes it to `size`."""

    _SHOWN = ("size", "scale", "ratio", "interpolation", "antialias")
    get_params = staticmethod(v2_resizing.RandomResizedCrop.get_params)

    def __init__(
        self,
        size: Size,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = _BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__(v2_resizing.RandomResizedCrop(size, scale, ratio, interpolation, antialias))

    def _apply_to(self, img: Any) -> Any:
        top, left, height, width = self.get_params(to_plain_image(img), self.scale, self.ratio)
        return F.resized_crop(img, top, left, height, width, self.size, self.interpolation, self.antialias)

    def _settings(self) -> dict[str, Any]:
        rounded = {name: tuple(round(end, 4) for end in getattr(self, name)) for name in ("scale", "ratio")}
        return super()._settings() | rounded


@one_call(only_moves=True)
class CenterCrop(Module):
    """Cuts out the middle. An image that is too small is padded with 0."""

    _SHOWN = ("size",)

    def __init__(self, size: Size) -> None:
        super().__init__(v2_cropping.CenterCrop(size))

    def _apply_to(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


@one_call()
class FiveCrop(Module):
    """Gives a tuple: the four corners, and the middle."""

    _SHOWN = ("size",)

    def __init__(self, size: Size) -> None:
        super().__init__(v2_cropping.FiveCrop(size))

    def _apply_to(self, img: Any) -> Any:
        return F.five_crop(img, self.size)


@one_call()
class TenCrop(Module):
    """Gives a tuple: the crops of `FiveCrop`, and then those of the mirror image."""

    _SHOWN = ("size", "vertical_flip")

    def __init__(self, size: Size, vertical_flip: bool = False) -> None:
        super().__init__(v2_cropping.TenCrop(size, vertical_flip))

    def _apply_to(self, img: Any) -> Any:
        return F.ten_crop(img, self.size, self.vertical_flip)


@one_call(only_moves=True)
class Pad(Module):
    """Adds margins, as `functional.pad` does."""

    _SHOWN = ("padding", "fill", "padding_mode")

    def __init__(self, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> None:
        if not isinstance(padding, int | tuple | list):
            raise TypeError(f"Pad: padding must be an int or a sequence, not {type(padding).__name__}")
        super().__init__(v2_cropping.Pad(padding, _check_fill(self, fill), padding_mode), padding=padding)

    def _apply_to(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


@one_call(draws=2, only_moves=True)
class RandomCrop(Module):
    """Cuts out a window of `size` at a random place, after padding as `Pad` does."""

    _SHOWN = ("size", "padding")
    get_params = staticmethod(v2_cropping.RandomCrop.get_params)
    _direct_size = vars(v2_cropping.RandomCrop)["_direct_size"]

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        twin = v2_cropping.RandomCrop(size, padding, pad_if_needed, _check_fill(self, fill), padding_mode)
        super().__init__(twin, size=tuple(twin.size), padding=padding)

    def _apply_to(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            lacking = [
                as_python_number(np.maximum(wanted - length, 0))
                for wanted, length in zip(self.size[::-1], F.get_image_size(img), strict=True)
            ]
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        return F.crop(img, *self.get_params(to_plain_image(img), self.size))


@one_call(only_moves=True)
class _RandomFlip(RandomApplyModule):
    _vertically: bool

    def _run(self, sample: Any, several: bool) -> Any:
        if isinstance(sample, Tracer):
            return moves.flip(require_usable(to_plain_image(sample)), self._vertically, chance(self.p))
        return super()._run(sample, several)

    def _apply_to(self, img: Any) -> Any:
        return F.vflip(img) if self._vertically else F.hflip(img)


class RandomHorizontalFlip(_RandomFlip):
    """Swaps left and right with probability `p`."""

    _vertically = False


class RandomVerticalFlip(_RandomFlip):
    """Swaps top and bottom with probability `p`."""

    _vertically = True


@one_call(draws=1)
class RandomRotation(Module):
    """Turns counter-clockwise by a random angle. `degrees` is a range, or the limit to both sides."""

    _SHOWN = ("degrees", "interpolation", "expand", "center", "fill")
    get_params = staticmethod(v2_warping.RandomRotation.get_params)

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Interpolation = _NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__(v2_warping.RandomRotation(degrees, interpolation, expand, center, _check_fill(self, fill)))

    def _apply_to(self, img: Any) -> Any:
        return F.rotate(img, self.get_params(self.degrees), self.interpolation, self.expand, self.center, self.fill)

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in super()._settings().items() if value is not None}


@one_call()
class RandomAffine(Module):
    """Applies `functional.affine` with random numbers."""

    _SHOWN = ("degrees", "translate", "scale", "shear", "interpolation", "fill", "center")
    get_params = staticmethod(v2_warping.RandomAffine.get_params)
    _parameter_draws = vars(v2_warping.RandomAffine)["_parameter_draws"]

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = _NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__(
            v2_warping.RandomAffine(degrees, translate, scale, shear, interpolation, _check_fill(self, fill), center)
        )

    def _apply_to(self, img: Any) -> Any:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))
        angle, shift, scale, shear = drawn
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill, self.center)

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in super()._settings().items() if value not in (None, 0, "nearest")}


@one_call(draws=8)
class RandomPerspective(RandomApplyModule):
    """With probability `p`, moves each corner inwards, by up to `distortion_scale` of half of each side."""

    get_params = staticmethod(v2_warping.RandomPerspective.get_params)

    def __init__(
        self, distortion_scale: float = 0.5, p: float = 0.5, interpolation: Interpolation = _BILINEAR, fill: Fill = 0
    ) -> None:
        Module.__init__(self, v2_warping.RandomPerspective(distortion_scale, p, interpolation, _check_fill(self, fill)))

    def _apply_to(self, img: Any) -> Any:
        if isinstance(img, Tracer):  # get_params returns lists, which cannot hold a draw for each row
            return v2_warping.RandomPerspective(
                self.distortion_scale, 1, self.interpolation, self.fill
            )._transform_leaves([img])[0]
        width, height = F.get_image_size(img)
        starts, ends = self.get_params(width, height, self.distortion_scale)
        return F.perspective(img, starts, ends, self.interpolation, self.fill)


class ElasticTransform(Module):
    """Distorts as if seen through water. `alpha` is the strength and `sigma` the smoothness, or each for x and y."""

    _SHOWN = ("alpha", "sigma", "interpolation", "fill")
    get_params = staticmethod(v2_warping.ElasticTransform.get_params)

    def __init__(
        self,
        alpha: float | Sequence[float] = 50.0,
        sigma: float | Sequence[float] = 5.0,
        interpolation: Interpolation = _BILINEAR,
        fill: Fill = 0,
    ) -> None:
        twin = v2_warping.ElasticTransform(alpha, sigma, interpolation, _check_fill(self, fill))
        super().__init__(twin, fill=np.array(twin.fill, float).reshape(-1).tolist())

    def _apply_to(self, img: Any) -> Any:
        displacement = self.get_params(self.alpha, self.sigma, F.get_dimensions(img)[1:])
        return F.elastic_transform(img, displacement, self.interpolation, self.fill)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"interpolation": self.interpolation}
