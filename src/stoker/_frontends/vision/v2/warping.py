"""Transforms that distort at random."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._frontends.vision.functional import warping as F
from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry import draws
from stoker._frontends.vision.geometry.arguments import Fills, check_sequence, parse_angle_range, to_integer
from stoker._frontends.vision.queries import query_size
from stoker._frontends.vision.tracing.arithmetic import to_channel_tensor
from stoker._frontends.vision.tracing.draws import plan_draw, uniform
from stoker._frontends.vision.tracing.dtypes import TorchImageTracer
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v2.cropping import Filling
from stoker._frontends.vision.v2.transform import _RandomApplyTransform
from stoker._ir.columns import Computed, Planned, calculate, expect_int, expect_rows
from stoker._ir.primitives import Random, Tensor
from stoker._ir.terms import evaluate_term, term
from stoker._lazy.kinds import Kind
from stoker._lazy.trace import current_trace
from stoker._ops.geometry import perspective
from stoker._ops.geometry.fields import smooth_field
from stoker._ops.tensor.elementwise import combine


def _check_optional_pair(given: Any, name: str) -> Any:
    return None if given is None else check_sequence(given, name)


@one_call(draws=1)
class RandomRotation(Filling):
    """Turns counter-clockwise, as `functional.rotate` does. `degrees` is a range, or the limit to both sides."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Interpolation = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fills = 0,
    ) -> None:
        super().__init__()
        self.degrees = parse_angle_range(degrees, "degrees")
        self.interpolation = interpolation
        self.expand = expand
        self._set_fill(fill)
        self.center = _check_optional_pair(center, "center")

    @staticmethod
    def get_params(degrees: Sequence[float]) -> Any:
        """Draws an angle."""
        return uniform(float(degrees[0]), float(degrees[1]))

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"angle": RandomRotation.get_params(self.degrees)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        settings = {"interpolation": self.interpolation, "expand": self.expand, "center": self.center}
        return self._call_kernel(F.rotate, inpt, **params, **settings, fill=self._fill_for(inpt))


@one_call()
class RandomAffine(Filling):
    """Applies `functional.affine` with random numbers.

    Args:
        degrees: The range of the clockwise turn, or its limit to both sides.
        translate: The largest shift, as shares of the width and of the height.
        scale: The range of the scale.
        shear: As `degrees`, for the shear along x. Two more numbers are the range along y.
        interpolation: "nearest" or "bilinear", and for PIL images also "bicubic".
        fill: A number, one for each channel, or a dict of those by class and for "others".
        center: The (x, y) that stays in place. By default it is the middle.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = "nearest",
        fill: Fills = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        self.degrees = parse_angle_range(degrees, "degrees")
        self.translate = _check_optional_pair(translate, "translate")
        if not all(0 <= share <= 1 for share in translate or ()):
            raise ValueError(f"translate must be from 0 to 1, not {translate}")
        self.scale = _check_optional_pair(scale, "scale")
        if not all(factor > 0 for factor in scale or ()):
            raise ValueError(f"scale must be positive, not {scale}")
        self.shear = None if shear is None else parse_angle_range(shear, "shear", (2, 4))
        self.interpolation = interpolation
        self._set_fill(fill)
        self.center = _check_optional_pair(center, "center")

    @property
    def _parameter_draws(self) -> int:
        return 1 + 2 * (self.translate is not None) + (self.scale is not None) + len(self.shear or ()) // 2

    @staticmethod
    def get_params(
        degrees: Sequence[float],
        translate: Sequence[float] | None,
        scale_ranges: Sequence[float] | None,
        shears: Sequence[float] | None,
        img_size: Sequence[Any],
    ) -> tuple[Any, ...]:
        """Draws the angle, translation, scale and shear for an image of (width, height)."""
        angle, ranges = uniform(*degrees), shears or ()
        shift: tuple[Planned, Planned] = 0, 0
        if translate is not None:
            x, y = (uniform(-share, share) * length for share, length in zip(translate, img_size, strict=True))
            shift = to_integer(x, "translate"), to_integer(y, "translate")
        scale = 1.0 if scale_ranges is None else uniform(*scale_ranges)
        return angle, shift, scale, tuple(uniform(*ranges[at : at + 2]) if ranges[at:] else 0.0 for at in (0, 2))

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        size = query_size(flat_inputs)[::-1]
        numbers = RandomAffine.get_params(self.degrees, self.translate, self.scale, self.shear, size)
        return dict(zip(("angle", "translate", "scale", "shear"), numbers, strict=True))

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        settings = {"interpolation": self.interpolation, "center": self.center}
        return self._call_kernel(F.affine, inpt, **params, **settings, fill=self._fill_for(inpt))


def _draw_corners(height: Planned, width: Planned, distortion: float) -> tuple[Computed, Computed]:
    starts = calculate(perspective.compute_corner_pixels, height, width)
    return starts, plan_draw(perspective.pull_corners_inwards, 8, height, width, distortion=distortion)


@one_call(draws=8)
class RandomPerspective(_RandomApplyTransform, Filling):
    """With probability `p`, moves each corner inwards, by up to `distortion_scale` of half of each side."""

    def __init__(
        self, distortion_scale: float = 0.5, p: float = 0.5, interpolation: Interpolation = "bilinear", fill: Fills = 0
    ) -> None:
        super().__init__(p)
        if not 0 <= distortion_scale <= 1:
            raise ValueError(f"distortion_scale must be from 0 to 1, not {distortion_scale}")
        self.distortion_scale = distortion_scale
        self.interpolation = interpolation
        self._set_fill(fill)

    @staticmethod
    def get_params(width: int, height: int, distortion_scale: float) -> tuple[list[list[int]], list[list[int]]]:
        """Gives the four corners, and draws where they go."""
        starts, ends = _draw_corners(height, width, distortion_scale)
        return expect_rows(starts)[0].tolist(), expect_rows(ends)[0].tolist()

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        corners = _draw_corners(*query_size(flat_inputs), self.distortion_scale)
        return {"coefficients": draws.unpack_vector(calculate(perspective.solve_homography_or_identity, *corners), 8)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        settings = {"interpolation": self.interpolation, "fill": self._fill_for(inpt)}
        return self._call_kernel(F.perspective, inpt, startpoints=None, endpoints=None, **params, **settings)


def _parse_xy(given: Any, name: str) -> list[float]:
    numbers = [given] if isinstance(given, int | float) else check_sequence(given, name, (1, 2))
    if not all(isinstance(number, int | float) for number in numbers):
        raise ValueError(f"{name} must be made of numbers, not {given!r}")
    return [float(numbers[0]), float(numbers[-1])]


def _make_displacement_by_peer(F: Any, noise: torch.Tensor, alpha: Sequence[float], sigma: Sequence[float]) -> Any:
    maps = [
        F.gaussian_blur(plane, [int(8 * own + 1) // 2 * 2 + 1] * 2, [*sigma]) if own > 0 else plane
        for plane, own in zip(noise.chunk(2), sigma, strict=False)
    ]
    return torch.cat([(maps[at] - 0.5) * (2 * alpha[at] / noise.shape[2 - at]) for at in range(2)])


@functional(Kind.TENSOR, by_peer=_make_displacement_by_peer)
def _make_displacement(noise: Any, alpha: Sequence[float], sigma: Sequence[float]) -> Any:
    """Turns two maps of uniform numbers into a displacement."""
    # As in torchvision, each map's own sigma sets the length of the window on both axes.
    smooth = smooth_field(noise.tensor, sigma, [None if own <= 0 else int(8 * own + 1) // 2 for own in sigma[:2]])
    spans = to_channel_tensor([2 * alpha[0] / noise.size[1], 2 * alpha[1] / noise.size[0]], noise, np.float32)
    return noise.with_tensor(evaluate_term(term("multiply", combine("subtract", smooth, 0.5), spans)))


def _draw_displacement(alpha: Sequence[float], sigma: Sequence[float], height: Planned, width: Planned) -> Any:
    if (trace := current_trace()) is None:
        numbers = torch.rand(2, expect_int(height), expect_int(width), dtype=torch.float32)
        return _make_displacement(numbers, alpha, sigma).permute(1, 2, 0)[None]
    noise = Tensor(Random(trace.parameter_stream(), False), np.float32, (2, height, width), "CHW")
    pixels = TorchImageTracer(type=torch.Tensor, like=0, tensor=noise, dtype=torch.float32, interleaved=False)
    return _make_displacement(pixels, alpha, sigma)


class ElasticTransform(Filling):
    """Distorts as if seen through water. `alpha` is the strength and `sigma` the smoothness, or each for x and y."""

    def __init__(
        self,
        alpha: float | Sequence[float] = 50.0,
        sigma: float | Sequence[float] = 5.0,
        interpolation: Interpolation = "bilinear",
        fill: Fills = 0,
    ) -> None:
        super().__init__()
        self.alpha = _parse_xy(alpha, "alpha")
        self.sigma = _parse_xy(sigma, "sigma")
        self.interpolation = interpolation
        self._set_fill(fill)

    @staticmethod
    def get_params(alpha: Sequence[float], sigma: Sequence[float], size: Sequence[int]) -> Any:
        """Draws a displacement for an image of (height, width)."""
        return _draw_displacement(alpha, sigma, *size)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"displacement": _draw_displacement(self.alpha, self.sigma, *query_size(flat_inputs))}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.elastic, inpt, **params, interpolation=self.interpolation, fill=self._fill_for(inpt))
