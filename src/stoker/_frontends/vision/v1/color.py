"""Transforms of colours and levels, blur and erasing. `stoker.transforms.v2` describes their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v1 import functional as F
from stoker._frontends.vision.v1.base import Module, RandomApplyModule
from stoker._frontends.vision.v1.inputs import to_plain_image, to_plain_tensor
from stoker._frontends.vision.v2 import color as v2_color
from stoker._frontends.vision.v2 import degrading as v2_degrading
from stoker._lazy.tracers import Tracer

Jitter = float | Sequence[float]

_JITTERS = ("brightness", "contrast", "saturation", "hue")
# One instance serves all, since its `transform` reads only the drawn params.
_ADJUSTER = v2_color.ColorJitter()


@one_call()
class ColorJitter(Module):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    _SHOWN = _JITTERS
    get_params = staticmethod(v2_color.ColorJitter.get_params)
    _parameter_draws = vars(v2_color.ColorJitter)["_parameter_draws"]
    _direct_size = vars(v2_color.ColorJitter)["_direct_size"]

    def __init__(self, brightness: Jitter = 0, contrast: Jitter = 0, saturation: Jitter = 0, hue: Jitter = 0) -> None:
        super().__init__(v2_color.ColorJitter(brightness, contrast, saturation, hue))

    def _apply_to(self, img: Any) -> Any:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        params = {f"{name}_factor": factor for name, factor in zip(_JITTERS, factors, strict=True)}
        return _ADJUSTER.transform(to_plain_image(img), {"fn_idx": order, **params})


@one_call()
class Grayscale(Module):
    """Makes an image grey, with 1 channel or with 3 equal ones."""

    _SHOWN = ("num_output_channels",)

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__(num_output_channels=num_output_channels)

    def _apply_to(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, self.num_output_channels)


@one_call()
class RandomGrayscale(RandomApplyModule):
    """Makes an image grey with probability `p`. It keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _apply_to(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img))


@one_call()
class RandomInvert(RandomApplyModule):
    """Gives the negative with probability `p`."""

    def _apply_to(self, img: Any) -> Any:
        return F.invert(img)


@one_call()
class RandomAutocontrast(RandomApplyModule):
    """With probability `p`, stretches each channel from black to white."""

    def _apply_to(self, img: Any) -> Any:
        return F.autocontrast(img)


@one_call()
class RandomEqualize(RandomApplyModule):
    """With probability `p`, spreads each channel's levels so that they become about equally frequent."""

    def _apply_to(self, img: Any) -> Any:
        return F.equalize(img)


@one_call()
class RandomPosterize(RandomApplyModule):
    """With probability `p`, keeps only the highest `bits` of each level."""

    _SHOWN, _SEPARATOR = ("bits", "p"), ","

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def _apply_to(self, img: Any) -> Any:
        return F.posterize(img, self.bits)


@one_call()
class RandomSolarize(RandomApplyModule):
    """With probability `p`, inverts the levels from `threshold` upwards, which is in the image's own range."""

    _SHOWN, _SEPARATOR = ("threshold", "p"), ","

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def _apply_to(self, img: Any) -> Any:
        return F.solarize(img, self.threshold)


@one_call()
class RandomAdjustSharpness(RandomApplyModule):
    """Changes the sharpness with probability `p`. A factor of 0 blurs a little, and one above 1 sharpens."""

    _SHOWN, _SEPARATOR = ("sharpness_factor", "p"), ","

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor

    def _apply_to(self, img: Any) -> Any:
        return F.adjust_sharpness(img, self.sharpness_factor)


@one_call(draws=1)
class GaussianBlur(Module):
    """Blurs with a Gaussian of a random width."""

    _SHOWN = ("kernel_size", "sigma")
    get_params = staticmethod(v2_degrading.GaussianBlur.get_params)

    def __init__(self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        paired = isinstance(sigma, Sequence) and len(sigma) == 2
        super().__init__(
            v2_degrading.GaussianBlur(kernel_size, sigma), sigma=sigma if paired else (np.ravel(sigma).item(0),) * 2
        )

    def _apply_to(self, img: Any) -> Any:
        return F.gaussian_blur(img, self.kernel_size, [self.get_params(*self.sigma)] * 2)


@one_call()
class RandomErasing(RandomApplyModule):
    """Overwrites a random rectangle of a tensor with probability `p`: Random Erasing (arXiv:1708.04896)."""

    _SHOWN = ("p", "scale", "ratio", "value", "inplace")
    get_params = staticmethod(v2_degrading.RandomErasing.get_params)
    _parameter_draws = vars(v2_degrading.RandomErasing)["_parameter_draws"]
    _direct_size = vars(v2_degrading.RandomErasing)["_direct_size"]

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        Module.__init__(self, v2_degrading.RandomErasing(p, scale, ratio, value, inplace), value=value)

    def _apply_to(self, img: Any) -> Any:
        if isinstance(img, Tracer):  # get_params returns a tensor of a random shape, which cannot be traced
            twin = v2_degrading.RandomErasing(1, self.scale, self.ratio, self.value, self.inplace)
            return twin._transform_leaves([to_plain_tensor(img)])[0]
        value = v2_degrading.parse_erasing_value(self.value)
        if value is not None and len(value) not in (1, channels := F.get_image_num_channels(img)):
            raise ValueError(f"value has {len(value)} numbers for {channels} channel(s)")
        i, j, h, w, v = self.get_params(to_plain_tensor(img), scale=self.scale, ratio=self.ratio, value=value)
        return F.erase(img, i, j, h, w, v, self.inplace)
