"""Transforms that take information away from images and videos: blur, noise, compression and erasing."""

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.functional import degrading as F
from stoker._frontends.vision.queries import dimensions_of, query_chw
from stoker._frontends.vision.tracing.draws import index_below, plan_draw, uniform
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v2.transform import Transform, _RandomApplyTransform
from stoker._ir.columns import Planned, entry, expect_int, expect_rows
from stoker._ir.scalar_forms import scalar_form
from stoker._lazy.kinds import POINTS, Kind
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import class_of, kind_of
from stoker._ops.filters.blur import MAX_SIGMA
from stoker._ops.random.distributions import draw_standard_normal

Range = tuple[float, float]

_ATTEMPTS = 10
_PATCH_DRAWS = 2 * _ATTEMPTS + 2
# A ratio multiplies the height and divides the width.
_RATIO_SIGNS = np.array([1.0, -1.0])


def _check_sigma_range(given: Any, most: float) -> list[float]:
    if not isinstance(given, int | float | Sequence):
        raise TypeError(f"sigma must be a number or a pair of them, not {type(given).__name__}")
    ends = given if isinstance(given, Sequence) else [given]
    if not all(isinstance(end, int | float) for end in ends) or len(ends) not in (1, 2):
        raise ValueError(f"sigma must be a number or a pair of them, not {given!r}")
    if not 0 <= ends[0] <= ends[-1] <= most:
        raise ValueError(f"sigma must run upwards between 0 and {most}, but is {given!r}")
    return [float(ends[0]), float(ends[-1])]


@one_call(draws=1)
class GaussianBlur(Transform):
    """Blurs with a Gaussian of a random width.

    Args:
        kernel_size: The odd number of taps: one, or one across and one down. By default the kernel reaches three
            sigmas to either side.
        sigma: The standard deviation, or its least and greatest value. Without a kernel size it may be 0, which changes
            nothing.
    """

    def __init__(
        self, kernel_size: int | Sequence[int] | None = None, sigma: float | Sequence[float] = (0.1, 2.0)
    ) -> None:
        super().__init__()
        if isinstance(kernel_size, Sequence) and len(kernel_size) == 1:
            kernel_size = kernel_size[0]
        if kernel_size is not None:
            sizes = F.check_kernel_size(kernel_size)
            kernel_size = kernel_size if isinstance(kernel_size, Sequence) else sizes
        self.kernel_size = kernel_size
        self.sigma = _check_sigma_range(sigma, MAX_SIGMA if kernel_size is None else np.inf)
        if kernel_size is not None and self.sigma[0] == 0:
            raise ValueError("sigma can be 0 only without a kernel_size")

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> Any:
        """Draws a sigma."""
        return uniform(sigma_min, sigma_max)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"sigma": [uniform(*self.sigma)] * 2}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.gaussian_blur, inpt, self.kernel_size, **params)


@one_call(draws=1)
class GaussianNoise(Transform):
    """Adds normally distributed noise to float or uint8 tensors. Each image of a batch gets its own.

    Args:
        mean: The mean of the noise, as a share of white.
        sigma: Its standard deviation, likewise.
        clip: Keeps the result between black and white. Otherwise bytes wrap.
    """

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        super().__init__()
        self.mean, self.sigma, self.clip = mean, sigma, clip

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.gaussian_noise, inpt, mean=self.mean, sigma=self.sigma, clip=self.clip)


@one_call(draws=1)
class JPEG(Transform):
    """Gives uint8 images the artifacts of JPEG. `quality` is from 1 to 100, or the least and the greatest to draw."""

    def __init__(self, quality: int | Sequence[int]) -> None:
        super().__init__()
        if isinstance(quality, bool) or not isinstance(quality, int | Sequence):
            raise TypeError(f"quality must be an integer or a pair of them, not {quality!r}")
        ends = [quality] * 2 if isinstance(quality, int) else quality
        if len(ends) != 2 or not all(isinstance(end, int) for end in ends) or not 1 <= ends[0] <= ends[1] <= 100:
            raise ValueError(f"quality must be an integer from 1 to 100, or a rising pair of them, not {quality!r}")
        self.quality = ends

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        low, high = self.quality
        return {"quality": low + index_below(high - low + 1)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.jpeg, inpt, quality=params["quality"])


def _compute_one_patch(draws: list[float], height: int, width: int, scale: Range, log_ratio: Range) -> list[int]:
    rows = columns = 0
    for at in range(_ATTEMPTS):
        area = (scale[0] + (scale[1] - scale[0]) * draws[at]) * (height * width)
        log = log_ratio[0] + (log_ratio[1] - log_ratio[0]) * draws[_ATTEMPTS + at]
        tried = round(math.sqrt(area * math.exp(log))), round(math.sqrt(area * math.exp(-log)))
        if tried[0] < height and tried[1] < width:
            rows, columns = tried
            break
    return [int(draws[-2] * (height - rows + 1)), int(draws[-1] * (width - columns + 1)), rows, columns]


@scalar_form(_compute_one_patch, takes_vectors=True)
def _compute_patches(draws: Array, height: Array, width: Array, scale: Range, log_ratio: Range) -> Array:
    """Returns the top, left, height and width of each row's first attempt that fits, or zeros."""
    shares = scale[0] + (scale[1] - scale[0]) * draws[:, :_ATTEMPTS, None]
    logs = log_ratio[0] + (log_ratio[1] - log_ratio[0]) * draws[:, _ATTEMPTS:-2, None]
    size = np.stack(np.broadcast_arrays(height, width), 1)[:, None]
    tried = np.rint(np.sqrt(shares * (size[..., :1] * size[..., 1:]) * np.exp(logs * _RATIO_SIGNS)))
    smaller = tried < size
    fits = smaller[..., :1] & smaller[..., 1:]
    extent = (tried * fits)[np.arange(len(tried)), fits.argmax(axis=1)[:, 0]]
    return np.concatenate([draws[:, -2:] * (size[:, 0] - extent + 1), extent], axis=1).astype(np.int64)


def _draw_patch(height: Planned, width: Planned, scale: Sequence[float], ratio: Sequence[float]) -> list[Planned]:
    log_ratio = math.log(ratio[0]), math.log(ratio[1])
    patch = plan_draw(_compute_patches, _PATCH_DRAWS, height, width, scale=tuple(scale[:2]), log_ratio=log_ratio)
    return [entry(patch, index) for index in range(4)] if current_trace() else list(expect_rows(patch)[0].tolist())


def _make_fill(value: Sequence[float] | None, shape: tuple[Planned, ...]) -> Any:
    if (trace := current_trace()) is None:
        if value is None:
            return torch.randn([*map(expect_int, shape)], dtype=torch.float32)
        return torch.tensor(value).reshape(-1, 1, 1)
    if value is None:
        return F.TracedFill(noise=draw_standard_normal(trace.parameter_stream(), shape, np.float32))
    return F.TracedFill(value)


def parse_erasing_value(value: Any) -> list[float] | None:
    """None stands for noise."""
    return None if isinstance(value, str) else np.array(value, np.float64).reshape(-1).tolist()


@one_call()
class RandomErasing(_RandomApplyTransform):
    """Overwrites a random rectangle with probability `p`: Random Erasing (arXiv:1708.04896).

    Args:
        p: The probability. If ten rectangles in a row do not fit, nothing is erased either.
        scale: The least and the greatest share of the image's area.
        ratio: The least and the greatest height over width.
        value: What to write: a number, one for each channel, or "random" for standard normal noise.
        inplace: Whether to write into a tensor that is passed in.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0.0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p)
        if not isinstance(value, numbers.Number | str | tuple | list):
            raise TypeError(f'value must be a number, a sequence of them or "random", not {type(value).__name__}')
        if isinstance(value, str) and value != "random":
            raise ValueError(f'the only text that value can be is "random", not {value!r}')
        if not isinstance(scale, Sequence) or not isinstance(ratio, Sequence):
            raise TypeError(f"scale and ratio must be pairs of numbers, not {scale!r} and {ratio!r}")
        if scale[0] > scale[1] or ratio[0] > ratio[1]:
            warnings.warn("RandomErasing: scale and ratio should each have their smaller number first", stacklevel=3)
        if min(scale) < 0 or max(scale) > 1 or not min(ratio) > 0:
            raise ValueError(f"scale must be from 0 to 1 and ratio positive, but they are {scale} and {ratio}")
        self.scale, self.ratio = scale, ratio
        self.value = parse_erasing_value(value)
        self.inplace = inplace

    @property
    def _parameter_draws(self) -> int | None:
        """Noise on real values is not the noise of a program."""
        return None if self.value is None or isinstance(self.value, str) else _PATCH_DRAWS

    @property
    def _direct_size(self) -> float:
        return 0 if self._parameter_draws is None else math.inf

    @staticmethod
    def get_params(
        img: torch.Tensor, scale: Sequence[float], ratio: Sequence[float], value: list[float] | None = None
    ) -> tuple[Any, ...]:
        """Draws the arguments of `erase`. If no rectangle fits, they overwrite the image with itself."""
        channels, height, width = dimensions_of(img)
        i, j, h, w = _draw_patch(height, width, scale, ratio)
        return (i, j, h, w, _make_fill(value, (channels, h, w))) if h or w else (0, 0, height, width, img)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        channels, height, width = query_chw(flat_inputs)
        if self.value is not None and len(self.value) not in (1, channels):
            raise ValueError(f"value has {len(self.value)} numbers for {channels} channel(s)")
        i, j, h, w = _draw_patch(height, width, self.scale, self.ratio)
        if current_trace() is None and not h and not w:
            return {"i": 0, "j": 0, "h": height, "w": width, "v": None}
        return {"i": i, "j": j, "h": h, "w": w, "v": _make_fill(self.value, (channels, h, w))}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if kind_of(inpt) in POINTS | Kind.MASK:
            warnings.warn(f"RandomErasing passes {class_of(inpt).__name__} on unchanged", stacklevel=1)
        return inpt if params["v"] is None else self._call_kernel(F.erase, inpt, **params, inplace=self.inplace)
