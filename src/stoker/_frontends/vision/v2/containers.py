"""Transforms that are made of others."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch

from stoker._frontends.vision.tracing.chains import Fusable, apply, get_chain
from stoker._frontends.vision.tracing.choices import (
    Choosing,
    InOrder,
    Ordering,
    Sometimes,
    apply_in_random_order,
    apply_random_choice,
)
from stoker._frontends.vision.v2.transform import Transform, check_probability
from stoker._lazy.branches import preserve_placement
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import GraphBreak, ImageTracer
from stoker._lazy.trees import flatten

Transforms = Sequence[Callable[..., Any]]


class _Container(Transform):
    def __init__(self, transforms: Transforms) -> None:
        super().__init__()
        if not isinstance(transforms, Sequence | torch.nn.ModuleList):
            raise TypeError(f"transforms must be a sequence of callables, not {type(transforms).__name__}")
        if not len(transforms):
            raise ValueError("transforms is empty")
        self.transforms = transforms

    _run_directly = Fusable._run_directly

    def _parts(self) -> Sequence[Any]:
        return self.transforms


class _ListedContainer(_Container):
    def extra_repr(self) -> str:
        return "\n".join(f"    {step}" for step in self.transforms)


class Compose(_ListedContainer, InOrder):
    """Applies transforms in order. Consecutive stoker transforms run as one native program.

    Args:
        transforms: Transforms, or any callables.
        per_sample: Gives each image of a batched tensor, with its mask, a draw of its own. Other callables are then
            called for each image.
    """

    def __init__(self, transforms: Transforms, *, per_sample: bool = False) -> None:
        super().__init__(transforms)
        self.per_sample = per_sample

    def _in_sequence(self) -> bool:
        return not getattr(self, "per_sample", False)

    def _run_directly(self, sample: Any) -> Any:
        return self._apply_in_order(sample) if self._in_sequence() else self._run(sample, False)

    def _run(self, sample: Any, several: bool) -> Any:
        if (trace := current_trace()) is None:
            return get_chain(self).run(sample, several)
        if not self._in_sequence() and trace.rows != "each":
            stacked = any(isinstance(leaf, ImageTracer) and leaf.leading for leaf in flatten(sample)[0])
            if stacked or trace.rows == "batch":
                raise GraphBreak("it draws for each image, and what is around it for the whole batch")
        return self._apply_in_order(sample, several)


class RandomApply(_ListedContainer, Sometimes, InOrder):
    """Applies all the transforms in order with probability `p`, and otherwise none."""

    def __init__(self, transforms: Transforms, p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = check_probability(p)

    def _run(self, sample: Any, several: bool) -> Any:
        return self._apply_sometimes(partial(self._apply_in_order, several=several), sample)

    def _run_directly(self, sample: Any) -> Any:
        return self._apply_sometimes(self._apply_in_order, sample, True)


def check_weights(transforms: Transforms, p: Sequence[float] | None) -> list[float]:
    """Returns the transforms' probabilities."""
    if p is None and len(transforms):
        return [1 / len(transforms)] * len(transforms)
    if p is None or len(p) != len(transforms):
        raise ValueError(f"p has {len(p or ())} weights for {len(transforms)} transforms")
    if min(p) < 0 or not (total := sum(p)) > 0:
        raise ValueError(f"p must have no negative weight and some positive one, but is {p}")
    return [weight / total for weight in p]


class RandomChoice(_Container, Choosing):
    """Applies one of the transforms. `p` has their weights, which are equal by default."""

    def __init__(self, transforms: Transforms, p: list[float] | None = None) -> None:
        super().__init__(transforms)
        self.p = check_weights(transforms, p)

    def _run(self, sample: Any, several: bool) -> Any:
        return apply_random_choice(self.transforms, self.p, sample, several)


class RandomOrder(_Container, Ordering):
    """Applies all the transforms, in a random order."""

    def _run(self, sample: Any, several: bool) -> Any:
        return apply_in_random_order(self.transforms, sample, several)


class MultiView(_ListedContainer):
    """Gives a list with a view of the sample from each transform. A data set decodes each file once for all of them."""

    def _run(self, sample: Any, several: bool) -> Any:
        views = []
        for step in self.transforms:
            with preserve_placement() if current_trace() else nullcontext():
                views.append(apply(step, sample, several))
        return views
