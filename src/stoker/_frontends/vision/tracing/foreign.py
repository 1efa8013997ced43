"""Where our transforms meet torchvision's, and `torch.compile`."""

import sys
from collections.abc import Callable
from typing import Any

import torch

from stoker._lazy.kinds import cache_by_class, own_kind
from stoker._lazy.trees import flatten, unflatten

_OURS, _THEIRS = "stoker.tv_tensors", "torchvision.tv_tensors"


@cache_by_class
def _is_torchvisions(cls: type) -> bool:
    return any(base.__module__.startswith("torchvision.transforms.v2") for base in cls.__mro__)


def _holds_torchvisions(step: Any) -> bool:
    parts = step.modules() if isinstance(step, torch.nn.Sequential) else [step]
    return any(_is_torchvisions(type(part)) for part in parts)


def _as_twin(value: Any, package: str) -> Any:
    module = sys.modules[package]
    twin = torch.Tensor.as_subclass(value, getattr(module, type(value).__name__))
    vars(twin).update(vars(value))
    if type(value).__name__ == "BoundingBoxes":
        twin.format = module.BoundingBoxFormat[value.format.name]
    return twin


def _is_from(value: Any, package: str) -> bool:
    return type(value).__module__.startswith(package) and own_kind(type(value)) is not None


def call_step(step: Any, sample: Any, several: bool) -> Any:
    """A transform of torchvision's would take our masks and boxes for labels, so it gets them as its own types."""
    if not _holds_torchvisions(step):
        return step(*sample) if several else step(sample)
    leaves, structure = flatten(sample)
    lent = {type(leaf).__name__ for leaf in leaves if _is_from(leaf, _OURS)}
    sample = unflatten([_as_twin(leaf, _THEIRS) if _is_from(leaf, _OURS) else leaf for leaf in leaves], structure)
    leaves, structure = flatten(step(*sample) if several else step(sample))
    returned = [_is_from(leaf, _THEIRS) and type(leaf).__name__ in lent for leaf in leaves]
    return unflatten(
        [_as_twin(leaf, _OURS) if ours else leaf for leaf, ours in zip(leaves, returned, strict=True)], structure
    )


def call_outside_torch_compile(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """For a transform inside a compiled model. The compiler would follow it into NumPy, and fail there."""
    disable: Any = torch.compiler.disable
    return disable(function)(*arguments, **options)
