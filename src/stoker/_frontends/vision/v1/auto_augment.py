"""AutoAugment and its successors, for one image. `stoker.transforms.v2` describes their arguments."""

import inspect
from typing import Any, ClassVar

from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._frontends.vision.interpolation import InterpolationMode
from stoker._frontends.vision.v1.base import Module
from stoker._frontends.vision.v1.inputs import to_plain_image
from stoker._frontends.vision.v2 import auto_augment as v2_auto_augment
from stoker._frontends.vision.v2.auto_augment import AutoAugmentPolicy, refuse_other_choices
from stoker._frontends.vision.v2.transform import Transform


class _AutoAugmentBase(Module):
    _TWIN: ClassVar[type[Transform]]

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(self._TWIN).parameters}

    def _apply_to(self, img: Any) -> Any:
        refuse_other_choices(self)
        return self._TWIN(**_AutoAugmentBase._settings(self))._run(to_plain_image(img), False)


class AutoAugment(_AutoAugmentBase):
    """Applies one of a policy's 25 pairs of augmentations (arXiv:1805.09501)."""

    _TWIN = v2_auto_augment.AutoAugment
    _parameter_draws = vars(_TWIN)["_parameter_draws"]
    get_params = staticmethod(v2_auto_augment.AutoAugment.get_params)

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(v2_auto_augment.AutoAugment(policy, interpolation, fill))

    def _settings(self) -> dict[str, Any]:
        return {"policy": self.policy, "fill": self.fill}


class RandAugment(_AutoAugmentBase):
    """Applies `num_ops` of 14 augmentations at one magnitude (arXiv:1909.13719)."""

    _TWIN = v2_auto_augment.RandAugment
    _parameter_draws = vars(_TWIN)["_parameter_draws"]

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(v2_auto_augment.RandAugment(num_ops, magnitude, num_magnitude_bins, interpolation, fill))


class TrivialAugmentWide(_AutoAugmentBase):
    """Applies one of 14 augmentations at a random magnitude (arXiv:2103.10158)."""

    _TWIN = v2_auto_augment.TrivialAugmentWide
    _parameter_draws = vars(_TWIN)["_parameter_draws"]

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = InterpolationMode.NEAREST, fill: Fill = None
    ) -> None:
        super().__init__(v2_auto_augment.TrivialAugmentWide(num_magnitude_bins, interpolation, fill))


class AugMix(_AutoAugmentBase):
    """Mixes an image with augmented copies of itself (arXiv:1912.02781)."""

    _TWIN = v2_auto_augment.AugMix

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
        super().__init__(
            v2_auto_augment.AugMix(severity, mixture_width, chain_depth, alpha, all_ops, interpolation, fill)
        )
