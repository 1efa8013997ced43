"""AutoAugment and its successors, for one image. `stoker.transforms.v2` describes their arguments."""

import inspect
from typing import Any, ClassVar

from stoker._core.public import publish as _publish
from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._frontends.vision.interpolation import InterpolationMode
from stoker._frontends.vision.v1.base import Module
from stoker._frontends.vision.v1.inputs import picture
from stoker._frontends.vision.v2.auto_augment import refuse_other_choices
from stoker.transforms import v2
from stoker.transforms.v2 import AutoAugmentPolicy

__all__ = ["AugMix", "AutoAugment", "AutoAugmentPolicy", "RandAugment", "TrivialAugmentWide"]


class _Automatic(Module):
    _TWIN: ClassVar[type[v2.Transform]]

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(self._TWIN).parameters}

    def _apply_to(self, img: Any) -> Any:
        refuse_other_choices(self)
        return self._TWIN(**_Automatic._settings(self))._run(picture(img), False)


class AutoAugment(_Automatic):
    """Applies one of a policy's 25 pairs of augmentations (arXiv:1805.09501)."""

    _TWIN = v2.AutoAugment
    get_params = staticmethod(v2.AutoAugment.get_params)

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(v2.AutoAugment(policy, interpolation, fill))

    def _settings(self) -> dict[str, Any]:
        return {"policy": self.policy, "fill": self.fill}


class RandAugment(_Automatic):
    """Applies `num_ops` of 14 augmentations at one magnitude (arXiv:1909.13719)."""

    _TWIN = v2.RandAugment

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(v2.RandAugment(num_ops, magnitude, num_magnitude_bins, interpolation, fill))


class TrivialAugmentWide(_Automatic):
    """Applies one of 14 augmentations at a random magnitude (arXiv:2103.10158)."""

    _TWIN = v2.TrivialAugmentWide

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = InterpolationMode.NEAREST, fill: Fill = None
    ) -> None:
        super().__init__(v2.TrivialAugmentWide(num_magnitude_bins, interpolation, fill))


class AugMix(_Automatic):
    """Mixes an image with augmented copies of itself (arXiv:1912.02781)."""

    _TWIN = v2.AugMix

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        fill: Fill = None,
    ) -> None:
        super().__init__(v2.AugMix(severity, mixture_width, chain_depth, alpha, all_ops, interpolation, fill))


_publish(__name__, skip=["AutoAugmentPolicy"])
