"""How far a result may be from the original's, as docs/torchvision.md has it."""

from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.interpolation import to_interpolation_mode
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.tracers import kind_of
from stoker._lazy.trees import flatten

_LEVELS, _OF_RANGE = 1, 1e-4
# The share of a tensor's positions that may lie exactly between two pixels. A shear of 0.2 puts every fifth row there.
_TIES, _TIES_OF_SHEAR = 0.02, 0.2
_WARPS = ("affine", "elastic", "perspective", "rotat", "shear", "translate")


class Bound(NamedTuple):
    """For one step. Integers may differ by a level, unless they are masks or labels, and floats by 1e-4 of their range.

    Attributes:
        ties: The share of a warped mask's values that may come from the next pixel.
        takes_nearest: Whether that goes for the tensor of an image too.
    """

    ties: float = 0.0
    takes_nearest: bool = False


def find_bound(name: str, interpolation: Any) -> Bound:
    """For a transform, a functional or a step of automatic augmentation. Not all have an interpolation."""
    if not any(word in name.lower() for word in _WARPS):
        return Bound()
    return Bound(_TIES_OF_SHEAR if "shear" in name else _TIES, to_interpolation_mode(interpolation).value == "nearest")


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
    return np.asarray(value)


def _find_tolerance(value: Any, numbers: Array) -> float:
    if numbers.dtype.kind == "f":
        rounding = torch.finfo(value.dtype).eps if isinstance(value, torch.Tensor) else 0
        return max(_OF_RANGE, rounding) * max(1.0, float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0)))
    kind = kind_of(value)
    is_index = kind is Kind.MASK or (kind is Kind.PIL and value.mode in ("1", "P")) or numbers.ndim < 2
    return 0 if is_index or numbers.dtype == bool else _LEVELS


def _compare_values(ours: Any, theirs: Any, bound: Bound) -> str | None:
    if (form := _describe_form(ours)) != (their_form := _describe_form(theirs)):
        return f"it gives {form}, and the original {their_form}"
    if kind_of(theirs) is Kind.OTHER:
        return None
    numbers, expected = _to_numbers(ours), _to_numbers(theirs)
    allowed = _find_tolerance(theirs, expected)
    beyond = ~np.isclose(numbers.astype(float), expected.astype(float), rtol=0, atol=allowed, equal_nan=True)
    has_ties = kind_of(theirs) is Kind.MASK or (bound.takes_nearest and kind_of(theirs) in PICTURES & ~Kind.PIL)
    if (count := np.count_nonzero(beyond)) <= has_ties * bound.ties * expected.size:
        return None
    most = np.abs(numbers[beyond].astype(float) - expected[beyond]).max()
    return f"{count:,} of {expected.size:,} values differ by more than {allowed:.3g}, up to {most:.3g}, in {form}"


def find_difference(ours: Any, theirs: Any, bound: Bound) -> str | None:
    """How two samples differ beyond the bound, if they do."""
    (values, structure), (expected, their_structure) = flatten(ours), flatten(theirs)
    if structure != their_structure:
        return "the result is nested in another way than the original's"
    return next(filter(None, (_compare_values(*pair, bound) for pair in zip(values, expected, strict=True))), None)
