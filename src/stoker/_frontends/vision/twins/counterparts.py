"""Our classes and functions for the peers' names."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

from stoker._frontends.vision.functional import color as color_functionals
from stoker._frontends.vision.functional import conversion as conversions
from stoker._frontends.vision.functional import degrading as degrading_functionals
from stoker._frontends.vision.functional import geometry, levels
from stoker._frontends.vision.functional import warping as warps
from stoker._frontends.vision.tracing.chains import Fusable
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.twins.names import PRESETS, TIMM, V1, V2
from stoker._frontends.vision.v1 import auto_augment as v1_auto_augment
from stoker._frontends.vision.v1 import color as v1_color
from stoker._frontends.vision.v1 import containers as v1_containers
from stoker._frontends.vision.v1 import conversion as v1_conversion
from stoker._frontends.vision.v1 import functional as F
from stoker._frontends.vision.v1 import geometry as v1_geometry
from stoker._frontends.vision.v1.base import Module
from stoker._frontends.vision.v2 import (
    auto_augment,
    color,
    containers,
    conversion,
    cropping,
    degrading,
    mixing,
    points,
    resizing,
    warping,
)
from stoker._lazy.kinds import TENSORS
from stoker._lazy.tracers import Tracer, kind_of


class ToImage(conversion.ToImage):
    """Gives torchvision's `Image`, and not ours."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        image, cls = super().transform(inpt, params), importlib.import_module("torchvision.tv_tensors").Image
        if isinstance(image, Tracer):
            return image.replace(type=cls, untouched=image.untouched)
        return as_plain_tensor(image).as_subclass(cls)


@one_call()
class MaybeToTensor(Module):
    def _apply_to(self, img: Any) -> Any:
        return img if kind_of(img) in TENSORS else F.to_tensor(img)


@one_call()
class MaybePILToTensor(Module):
    def _apply_to(self, img: Any) -> Any:
        return img if kind_of(img) in TENSORS else F.pil_to_tensor(img)


class ObjectDetection(Module):
    _parameter_draws = 0

    def _apply_to(self, img: Any) -> Any:
        return F.convert_image_dtype(img if kind_of(img) in TENSORS else F.pil_to_tensor(img), torch.float32)


class SemanticSegmentation(ObjectDetection):
    def _fit(self, img: Any) -> Any:
        if not isinstance(self.resize_size, list):
            return img
        return F.resize(img, self.resize_size, self.interpolation, antialias=self.antialias)

    def _apply_to(self, img: Any) -> Any:
        return F.normalize(super()._apply_to(self._fit(img)), self.mean, self.std)


class ImageClassification(SemanticSegmentation):
    def _fit(self, img: Any) -> Any:
        resized = F.resize(img, self.resize_size, self.interpolation, antialias=self.antialias)
        return F.center_crop(resized, self.crop_size)


def _collect(*modules: Any) -> dict[str, Any]:
    return {name: value for module in modules for name, value in vars(module).items()}


def _name(*classes: type) -> dict[str, Any]:
    return {cls.__name__: cls for cls in classes}


_V2_MODULES = auto_augment, color, containers, conversion, cropping, degrading, mixing, points, resizing, warping

# By the peer's module, and then by name.
CLASSES: dict[str, dict[str, type[Fusable]]] = {
    V1: _collect(v1_auto_augment, v1_color, v1_containers, v1_conversion, v1_geometry),
    V2: _collect(*_V2_MODULES) | _name(ToImage),
    PRESETS: _name(ImageClassification, ObjectDetection, SemanticSegmentation),
    TIMM: _name(MaybePILToTensor, MaybeToTensor),
}
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    f"{V1}.functional": _collect(F),
    f"{V2}.functional": _collect(color_functionals, conversions, degrading_functionals, geometry, levels, warps),
}
