"""Transforms that are made of others."""

from collections.abc import Callable, Sequence
from typing import Any

from stoker._frontends.vision.tracing.chains import get_chain
from stoker._frontends.vision.tracing.choices import (
    Choosing,
    InOrder,
    Ordering,
    Sometimes,
    apply_in_random_order,
    apply_random_choice,
)
from stoker._frontends.vision.v1.base import Base, Module
from stoker._frontends.vision.v2.containers import Transforms, check_weights
from stoker._lazy.trace import current_trace


class _Container(Base):
    transforms: Transforms

    def _parts(self) -> Sequence[Any]:
        return self.transforms

    def __repr__(self) -> str:
        lines = [*(f"{name}={value}" for name, value in self._settings().items()), *self.transforms]
        return "".join([f"{type(self).__name__}(", *(f"\n    {line}" for line in lines), "\n)"])


class Compose(_Container, InOrder):
    """Applies transforms, or any callables, in order. Consecutive stoker transforms run as one native program."""

    def __init__(self, transforms: Transforms) -> None:
        self.transforms = transforms

    def _in_sequence(self) -> bool:
        return True

    def _run_directly(self, sample: Any) -> Any:
        return self._apply_in_order(sample)

    def _run(self, sample: Any, several: bool) -> Any:
        return self._apply_in_order(sample) if current_trace() else get_chain(self).run(sample, False)

    def __call__(self, img: Any) -> Any:
        return self._compiled_call(img)


class RandomApply(_Container, Sometimes, InOrder, Module):
    """Applies all the transforms in order with probability `p`, and otherwise none."""

    _SHOWN = ("p",)
    p: float

    def __init__(self, transforms: Transforms, p: float = 0.5) -> None:
        super().__init__(transforms=transforms, p=p)

    def _run(self, sample: Any, several: bool) -> Any:
        return self._apply_sometimes(self._apply_in_order, sample)

    def _run_directly(self, sample: Any) -> Any:
        return self._apply_sometimes(self._apply_in_order, sample, True)


class RandomTransforms(_Container):
    """The base of `RandomOrder` and `RandomChoice`."""

    def __init__(self, transforms: Transforms) -> None:
        if not isinstance(transforms, Sequence):
            raise TypeError(f"{type(self).__name__}: transforms must be a sequence, not {type(transforms).__name__}")
        self.transforms = transforms

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a subclass of RandomTransforms must define __call__()")


class RandomOrder(RandomTransforms, Ordering):
    """Applies all the transforms, in a random order."""

    def _apply_to(self, img: Any) -> Any:
        return apply_in_random_order(self.transforms, img, False)

    def __call__(self, img: Any) -> Any:
        return self._compiled_call(img)


class RandomChoice(RandomTransforms, Choosing):
    """Applies one of the transforms. `p` has their weights, which are equal by default."""

    def __init__(self, transforms: Transforms, p: Any = None) -> None:
        super().__init__(transforms)
        if not (p is None or isinstance(p, Sequence)):
            raise TypeError(f"RandomChoice: p must be a sequence of weights, not {type(p).__name__}")
        self.p: Any = p

    def _run(self, sample: Any, several: bool) -> Any:
        return apply_random_choice(self.transforms, check_weights(self.transforms, self.p), sample, several)

    def __call__(self, *args: Any) -> Any:
        return self._compiled_call(args[0]) if len(args) == 1 else self._compiled_call(args, True)

    def __repr__(self) -> str:
        return f"{super().__repr__()}(p={self.p})"


class Lambda(Base):
    """Calls a function."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda: lambd must be callable, not {type(lambd).__name__}")
        self.lambd = lambd

    def _graph_break(self) -> str:
        return "it calls the user's code"

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)
