"""Transforms that are made of others."""

from collections.abc import Callable, Sequence
from typing import Any

from stoker._frontends.vision.tracing.chains import apply, get_chain
from stoker._frontends.vision.tracing.draws import chance
from stoker._frontends.vision.v1.base import Base, Module
from stoker._frontends.vision.v2 import containers as v2_containers
from stoker._frontends.vision.v2.containers import Transforms
from stoker._lazy.branches import apply_if
from stoker._lazy.trace import current_trace


class _Container(Base):
    transforms: Transforms

    def _parts(self) -> Sequence[Any]:
        return self.transforms

    def _apply_to(self, img: Any) -> Any:
        for step in self.transforms:
            img = apply(step, img)
        return img

    def __repr__(self) -> str:
        lines = [*(f"{name}={value}" for name, value in self._settings().items()), *self.transforms]
        return "".join([f"{type(self).__name__}(", *(f"\n    {line}" for line in lines), "\n)"])


class Compose(_Container):
    """Applies transforms, or any callables, in order. Consecutive stoker transforms run as one native program."""

    def __init__(self, transforms: Transforms) -> None:
        self.transforms = transforms

    def _in_sequence(self) -> bool:
        return True

    def _run(self, sample: Any, several: bool) -> Any:
        return self._apply_to(sample) if current_trace() else get_chain(self).run(sample, False)

    def __call__(self, img: Any) -> Any:
        return self._compiled_call(img)


class RandomApply(_Container, Module):
    """Applies all the transforms in order with probability `p`, and otherwise none."""

    _SHOWN = ("p",)
    p: float

    def __init__(self, transforms: Transforms, p: float = 0.5) -> None:
        super().__init__(transforms=transforms, p=p)

    def _run(self, sample: Any, several: bool) -> Any:
        return apply_if(chance(self.p), self._apply_to, sample)


class RandomTransforms(_Container):
    """The base of `RandomOrder` and `RandomChoice`."""

    def __init__(self, transforms: Transforms) -> None:
        if not isinstance(transforms, Sequence):
            raise TypeError(f"{type(self).__name__}: transforms must be a sequence, not {type(transforms).__name__}")
        self.transforms = transforms

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a subclass of RandomTransforms must define __call__()")


class RandomOrder(RandomTransforms):
    """Applies all the transforms, in a random order."""

    def _graph_break(self) -> str | None:
        return v2_containers.RandomOrder(self.transforms)._graph_break() if self.transforms else None

    def _apply_to(self, img: Any) -> Any:
        return v2_containers.RandomOrder(self.transforms)._run(img, False) if self.transforms else img

    def __call__(self, img: Any) -> Any:
        return self._compiled_call(img)


class RandomChoice(RandomTransforms):
    """Applies one of the transforms. `p` has their weights, which are equal by default."""

    def __init__(self, transforms: Transforms, p: Any = None) -> None:
        super().__init__(transforms)
        if not (p is None or isinstance(p, Sequence)):
            raise TypeError(f"RandomChoice: p must be a sequence of weights, not {type(p).__name__}")
        self.p: Any = p

    def _run(self, sample: Any, several: bool) -> Any:
        return v2_containers.RandomChoice(self.transforms, self.p)._run(sample, several)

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
