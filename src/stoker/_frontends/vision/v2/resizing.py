"""Transforms that resize or flip."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.vision.functional import geometry as F
from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry import draws, moves
from stoker._frontends.vision.geometry.arguments import parse_size
from stoker._frontends.vision.geometry.draws import WINDOW_DRAWS
from stoker._frontends.vision.queries import dimensions_of, query_size
from stoker._frontends.vision.tracing.draws import as_public, chance, index_below, uniform
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v2.transform import Transform, _RandomApplyTransform
from stoker._ir.columns import Planned, calculate, cast, maximum, minimum
from stoker._lazy.planning import as_python_numbers
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import require_usable
from stoker._lazy.trees import flatten, unflatten


@one_call(only_moves=True)
class _RandomFlip(_RandomApplyTransform):
    _vertically: bool

    def _run(self, sample: Any, several: bool) -> Any:
        if current_trace() is None:
            return super()._run(sample, several)
        # Without a branch, the flip folds into whatever reads the pixels next.
        leaves, structure = flatten(sample)
        return unflatten(self._transform_leaves(leaves, wanted=chance(self.p)), structure)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        flip: Any = F.vertical_flip if self._vertically else F.horizontal_flip
        if "wanted" in params and flip.dispatch.takes(inpt):
            return moves.flip(require_usable(inpt), self._vertically, params["wanted"])
        return self._call_kernel(flip, inpt)


class RandomHorizontalFlip(_RandomFlip):
    """Swaps left and right with probability `p`."""

    _vertically = False


class RandomVerticalFlip(_RandomFlip):
    """Swaps top and bottom with probability `p`."""

    _vertically = True


class _Resizing(Transform):
    interpolation: Interpolation
    antialias: bool | None

    def _call_resize(self, functional: Callable[..., Any], inpt: Any, **more: Any) -> Any:
        return self._call_kernel(functional, inpt, interpolation=self.interpolation, antialias=self.antialias, **more)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_resize(F.resize, inpt, size=params["size"])


@one_call()
class Resize(_Resizing):
    """Resizes to a height and a width, or in proportion, so that the shorter side is `size`.

    The longer side is then at most `max_size`, and exactly that if `size` is None. Masks take the nearest pixels.
    """

    def __init__(
        self,
        size: int | Sequence[int] | None,
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        lengths = [size] if isinstance(size, int) else size
        if lengths is None and not isinstance(max_size, int):
            raise ValueError(f"without a size, max_size must be an int, not {max_size!r}")
        if lengths is not None and not (isinstance(lengths, Sequence) and len(lengths) in (1, 2)):
            raise ValueError(f"size must be an int, one or two of them, or None, not {size!r}")
        self.size = None if lengths is None else list(lengths)
        self.interpolation = interpolation
        self.max_size = max_size
        self.antialias = antialias

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_resize(F.resize, inpt, size=self.size, max_size=self.max_size)


@one_call(draws=WINDOW_DRAWS)
class RandomResizedCrop(_Resizing):
    """Cuts out a random window, and resizes it to `size`.

    `scale` is the range of its share of the area, and `ratio` that of its width over its height.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = parse_size(size)
        for name, bounds in (("scale", scale), ("ratio", ratio)):
            if not isinstance(bounds, Sequence) or len(bounds) != 2:
                raise TypeError(f"{name} must be two numbers, not {bounds!r}")
            if bounds[0] > bounds[1]:
                warnings.warn(f"RandomResizedCrop: {name} should have its smaller number first", stacklevel=3)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = interpolation
        self.antialias = antialias

    @staticmethod
    def get_params(img: Any, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, ...]:
        """Draws the top, left, height and width of a window."""
        return tuple(as_public(draws.draw_window_by_area(*dimensions_of(img)[1:], scale, ratio)))

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        top, left, height, width = draws.draw_window_by_area(*query_size(flat_inputs), self.scale, self.ratio)
        return {"top": top, "left": left, "height": height, "width": width}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_resize(F.resized_crop, inpt, **params, size=self.size)


def _make_size_params(height: Planned, width: Planned, factor: Planned) -> dict[str, Any]:
    if type(factor) is float and type(height) is type(width) is int:
        return {"size": (int(height * factor), int(width * factor))}
    return as_python_numbers(size=(cast(height * factor), cast(width * factor)))


@one_call(draws=1)
class ScaleJitter(_Resizing):
    """Resizes in proportion: to fit into `target_size`, which is (width, height), times a factor of `scale_range`."""

    def __init__(
        self,
        target_size: tuple[int, int],
        scale_range: tuple[float, float] = (0.1, 2.0),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.target_size = target_size
        self.scale_range = scale_range
        self.interpolation, self.antialias = interpolation, antialias

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        height, width = query_size(flat_inputs)
        fitting = minimum(self.target_size[1] / height, self.target_size[0] / width)
        # torchvision's products are float32, in which a side that fits exactly does not fall short.
        return _make_size_params(height, width, fitting * uniform(*self.scale_range) * (1 + 1e-9))


def _take_option(index: Array, options: tuple[int, ...]) -> Array:
    return np.take(options, index)


@one_call(draws=1)
class RandomShortestSize(_Resizing):
    """Resizes in proportion, so that the shorter side is one of `min_size`, and the longer at most `max_size`."""

    def __init__(
        self,
        min_size: int | Sequence[int],
        max_size: int | None = None,
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.min_size = [min_size] if isinstance(min_size, int) else list(min_size)
        if not self.min_size:
            raise ValueError("min_size is empty")
        self.max_size = max_size
        self.interpolation, self.antialias = interpolation, antialias

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        height, width = query_size(flat_inputs)
        index = index_below(len(self.min_size))
        traced = current_trace() is not None
        least: Any = minimum if traced else min
        most: Any = maximum if traced else max
        shorter = (
            calculate(_take_option, index, options=tuple(self.min_size)) if traced else self.min_size[as_public(index)]
        )
        factor = shorter / least(height, width)
        if self.max_size is not None:
            factor = least(factor, self.max_size / most(height, width))
        return _make_size_params(height, width, factor)


@one_call(draws=1)
class RandomResize(_Resizing):
    """Resizes in proportion, so that the shorter side is from `min_size` to `max_size` - 1."""

    def __init__(
        self, min_size: int, max_size: int, interpolation: Interpolation = "bilinear", antialias: bool | None = True
    ) -> None:
        super().__init__()
        self.min_size, self.max_size = min_size, max_size
        self.interpolation, self.antialias = interpolation, antialias

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        if self.max_size <= self.min_size:
            raise RuntimeError(f"max_size is {self.max_size}, but must be more than min_size, which is {self.min_size}")
        return {"size": [index_below(self.max_size - self.min_size) + self.min_size]}
