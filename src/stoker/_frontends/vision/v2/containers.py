"""Transforms that are made of others."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch

from stoker._frontends.vision.tracing.chains import apply, get_chain
from stoker._frontends.vision.tracing.draws import chance, permutation, weighted_index
from stoker._frontends.vision.v2.transform import Transform, check_probability
from stoker._ir.columns import entry
from stoker._lazy.branches import apply_if, preserve_placement, switch
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import GraphBreak, ImageTracer
from stoker._lazy.trees import flatten

Transforms = Sequence[Callable[..., Any]]

# RandomOrder traces every transform at every position, so its program grows with the square of their number.
_MAX_ORDERED = 6


class _Container(Transform):
    def __init__(self, transforms: Transforms) -> None:
        super().__init__()
        if not isinstance(transforms, Sequence | torch.nn.ModuleList):
            raise TypeError(f"transforms must be a sequence of callables, not {type(transforms).__name__}")
        if not len(transforms):
            raise ValueError("transforms is empty")
        self.transforms = transforms

    def _parts(self) -> Sequence[Any]:
        return self.transforms

    def _apply_in_order(self, sample: Any, several: bool) -> Any:
        for step in self.transforms:
            sample = apply(step, sample, several)
        return sample


class _ListedContainer(_Container):
    def extra_repr(self) -> str:
        return "\n".join(f"    {step}" for step in self.transforms)


class Compose(_ListedContainer):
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

    def _run(self, sample: Any, several: bool) -> Any:
        if (trace := current_trace()) is None:
            return get_chain(self).run(sample, several)
        if not self._in_sequence() and trace.rows != "each":
            stacked = any(isinstance(leaf, ImageTracer) and leaf.leading for leaf in flatten(sample)[0])
            if stacked or trace.rows == "batch":
                raise GraphBreak("it draws for each image, and what is around it for the whole batch")
        return self._apply_in_order(sample, several)


class RandomApply(_ListedContainer):
    """Applies all the transforms in order with probability `p`, and otherwise none."""

    def __init__(self, transforms: Transforms, p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = check_probability(p)

    def _run(self, sample: Any, several: bool) -> Any:
        return apply_if(chance(self.p), partial(self._apply_in_order, several=several), sample)


class RandomChoice(_Container):
    """Applies one of the transforms. `p` has their weights, which are equal by default."""

    def __init__(self, transforms: Transforms, p: list[float] | None = None) -> None:
        super().__init__(transforms)
        weights = [1.0] * len(transforms) if p is None else p
        if len(weights) != len(transforms):
            raise ValueError(f"p has {len(weights)} weights for {len(transforms)} transforms")
        if min(weights) < 0 or not sum(weights) > 0:
            raise ValueError(f"p must have no negative weight and some positive one, but is {p}")
        self.p = [weight / sum(weights) for weight in weights]

    def _run(self, sample: Any, several: bool) -> Any:
        return switch(weighted_index(self.p), [partial(apply, step, sample, several) for step in self.transforms])


class RandomOrder(_Container):
    """Applies all the transforms, in a random order."""

    def _graph_break(self) -> str | None:
        return f"it orders more than {_MAX_ORDERED} transforms" if len(self.transforms) > _MAX_ORDERED else None

    def _run(self, sample: Any, several: bool) -> Any:
        order = permutation(len(self.transforms))
        for position in range(len(self.transforms)):
            sample = switch(entry(order, position), [partial(apply, step, sample, several) for step in self.transforms])
        return sample


class MultiView(_ListedContainer):
    """Gives a list with a view of the sample from each transform. A data set decodes each file once for all of them."""

    def _run(self, sample: Any, several: bool) -> Any:
        views = []
        for step in self.transforms:
            with preserve_placement() if current_trace() else nullcontext():
                views.append(apply(step, sample, several))
        return views
