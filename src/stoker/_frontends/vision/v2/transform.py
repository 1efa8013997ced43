"""The base of all v2 transforms."""

import enum
import functools
from collections.abc import Callable
from typing import Any

import torch

from stoker._frontends.vision.queries import TypeCheck, check_type, has_any
from stoker._frontends.vision.tracing.chains import Fusable
from stoker._frontends.vision.tracing.choices import Sometimes
from stoker._frontends.vision.tracing.peer_kernels import is_refused_by_peer
from stoker._lazy.kinds import TENSORS, Kind
from stoker._lazy.trace import prefix_errors
from stoker._lazy.tracers import kind_of
from stoker._lazy.trees import flatten, unflatten


def _prefix_constructor_errors(cls: type) -> None:
    """Makes the errors from the constructor of a stoker class start with the class's name."""
    constructor = vars(cls).get("__init__")
    if constructor is None or not cls.__module__.startswith("stoker."):
        return

    @functools.wraps(constructor)
    def construct(self: object, *arguments: Any, **options: Any) -> None:
        with prefix_errors(type(self).__name__):
            constructor(self, *arguments, **options)

    cls.__init__ = construct  # type: ignore[misc]


class Transform(Fusable, torch.nn.Module):
    """The base of transforms. Override `transform`, and `make_params` to draw what all values of a sample share.

    A sample is a value, or any nest of tuples, lists and dicts. Only its first plain tensor counts as an image, and
    none does if the sample also has a PIL image, an `Image` or a `Video`.
    """

    _transformed_types: tuple[TypeCheck, ...] = (TENSORS | Kind.PIL,)

    def __init__(self) -> None:
        super().__init__()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _prefix_constructor_errors(cls)

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Raises if the sample, given as a list of all its values, cannot be transformed."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws the parameters for one sample, from the values that will be transformed."""
        return {}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Transforms one value of the sample."""
        raise NotImplementedError("a subclass of Transform must define transform() or forward()")

    def _call_kernel(self, functional: Callable[..., Any], inpt: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Applies a functional, or returns the input unchanged if the functional does not take its type."""
        dispatch = getattr(functional, "dispatch", None)
        is_taken = not is_refused_by_peer(functional, type(inpt)) if dispatch is None else dispatch.takes(inpt)
        return functional(inpt, *args, **kwargs) if is_taken else inpt

    def _needs_transform_list(self, flat_inputs: list[Any]) -> list[bool]:
        wanted = [check_type(value, self._transformed_types) for value in flat_inputs]
        if len(wanted) == 1:
            return wanted
        untyped = [at for at, value in enumerate(flat_inputs) if wanted[at] and kind_of(value) is Kind.TENSOR]
        for at in untyped if has_any(flat_inputs, Kind.PIL | Kind.IMAGE | Kind.VIDEO) else untyped[1:]:
            wanted[at] = False
        return wanted

    def _transform_leaves(self, leaves: list[Any], **more_params: Any) -> list[Any]:
        wanted = self._needs_transform_list(leaves)
        if wanted == [True] and not more_params:
            return [self.transform(leaves[0], self.make_params([*leaves]))]
        params = self.make_params([value for value, needed in zip(leaves, wanted, strict=True) if needed])
        params = {**params, **more_params} if more_params else params
        return [
            self.transform(value, params) if needed else value for value, needed in zip(leaves, wanted, strict=True)
        ]

    def _run(self, sample: Any, several: bool) -> Any:
        leaves, structure = flatten(sample)
        self.check_inputs(leaves)
        return unflatten(self._transform_leaves(leaves), structure)

    def _run_directly(self, sample: Any) -> Any:
        self.check_inputs([sample])
        return self._transform_leaves([sample])[0]

    def forward(self, *inputs: Any) -> Any:
        """Transforms a sample. Several arguments are one sample, and come back as a tuple."""
        if not inputs:
            raise TypeError(f"{type(self).__name__}: there is nothing to transform")
        return self._compiled_call(inputs, True) if len(inputs) > 1 else self._compiled_call(inputs[0])

    def extra_repr(self) -> str:
        shown = (int, float, str, tuple, list, enum.Enum)
        settings = {name: value for name, value in vars(self).items() if name[0] != "_" and name != "training"}
        return ", ".join(f"{name}={value}" for name, value in settings.items() if isinstance(value, shown))


def check_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p!r}")
    return p


class _RandomApplyTransform(Sometimes, Transform):
    """Changes a sample with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = check_probability(p)

    def _run(self, sample: Any, several: bool) -> Any:
        leaves, structure = flatten(sample)
        self.check_inputs(leaves)
        return unflatten(self._apply_sometimes(self._transform_leaves, leaves), structure)

    def _run_directly(self, sample: Any) -> Any:
        self.check_inputs([sample])
        return self._apply_sometimes(lambda leaf: self._transform_leaves([leaf])[0], sample, True)
