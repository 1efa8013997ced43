"""How far a result may be from the original's, as docs/torchvision.md has it."""

import math
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.interpolation import to_interpolation_mode
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._lazy.kinds import POINTS, Kind
from stoker._lazy.tracers import kind_of
from stoker._lazy.trees import flatten

_OF_RANGE = 1e-4


class Bound(NamedTuple):
    """What one step may differ by.

    Attributes:
        levels: For integer pixels. Masks, labels and indices into a palette must be equal.
        share: Of the pixels' values, how many may differ by more.
        ties: The same for tensors, where a position exactly between two pixels may take the other one.
        pixels: For integer boxes and key points.
    """

    levels: int = 1
    share: float = 0.0
    ties: float = 0.0
    pixels: int = 1


_WARPS = ("affine", "elastic", "perspective", "rotat", "shear", "translate")


def find_bound(name: str, interpolation: Any) -> Bound:
    """For a transform, a functional or a step of automatic augmentation. Not all have an interpolation."""
    name, method = name.lower(), interpolation is not None and to_interpolation_mode(interpolation).value
    if not any(word in name for word in _WARPS):
        return Bound(levels=2 if method in ("bicubic", "lanczos") else 1)
    return Bound(share=2e-5, ties=0.02 if method == "nearest" else 0.0, pixels=3 if "elastic" in name else 1)


def _describe_form(value: Any) -> str:
    if isinstance(value, PIL.Image.Image):
        return f"an image of mode {value.mode} and size {value.size}"
    if isinstance(value, torch.Tensor | np.ndarray):
        attributes = "".join(f", {name}={item}" for name, item in sorted(getattr(value, "__dict__", {}).items()))
        return f"{type(value).__name__}({value.dtype}, {(*value.shape,)}{attributes})"
    return type(value).__name__


def _to_numbers(value: Any) -> Array:
    if isinstance(value, torch.Tensor):
        tensor = as_plain_tensor(value).detach()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(value, PIL.Image.Image) and value.mode in ("RGBA", "LA"):
        value = value.convert(value.mode[:-1] + "a")  # as it is seen
    return np.asarray(value)


def _find_tolerance(value: Any, numbers: Array, bound: Bound) -> float:
    kind = kind_of(value)
    if numbers.dtype.kind == "f":
        rounding = torch.finfo(value.dtype).eps if isinstance(value, torch.Tensor) else 0
        span = max(1.0, float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0)))
        return max(_OF_RANGE, rounding) * span
    if kind in POINTS:
        return bound.pixels
    mode = value.mode if kind is Kind.PIL else ""
    if kind is Kind.MASK or mode in ("1", "P") or numbers.ndim < 2 or numbers.dtype == bool:
        return 0
    return max(bound.levels, 2) if mode in ("RGBA", "LA") else bound.levels


def _compare_values(ours: Any, theirs: Any, bound: Bound) -> str | None:
    if (form := _describe_form(ours)) != (their_form := _describe_form(theirs)):
        return f"it gives {form}, and the original {their_form}"
    if kind_of(theirs) is Kind.OTHER:
        return None
    numbers, expected = _to_numbers(ours), _to_numbers(theirs)
    allowed = _find_tolerance(theirs, expected, bound)
    beyond = ~np.isclose(numbers.astype(float), expected.astype(float), rtol=0, atol=allowed, equal_nan=True)
    kind = kind_of(theirs)
    share = 0 if kind in POINTS else bound.share if kind is Kind.PIL else max(bound.share, bound.ties)
    # A pixel that comes from elsewhere differs in all its channels, however small the image is.
    channels = 1 if expected.ndim < 3 else expected.shape[-1 if kind is Kind.PIL else -3] or 1
    excused = math.ceil(share * expected.size / channels) * channels
    if (count := np.count_nonzero(beyond)) <= excused:
        return None
    most = np.abs(numbers[beyond].astype(float) - expected[beyond]).max()
    return f"{count:,} of {expected.size:,} values differ by more than {allowed:.3g}, up to {most:.3g}, in {form}"


def find_difference(ours: Any, theirs: Any, bound: Bound) -> str | None:
    """How two samples differ beyond the bound, if they do."""
    (values, structure), (expected, their_structure) = flatten(ours), flatten(theirs)
    if structure != their_structure:
        return "the result is nested in another way than the original's"
    return next(filter(None, (_compare_values(*pair, bound) for pair in zip(values, expected, strict=True))), None)
