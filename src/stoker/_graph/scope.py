"""The state that operators lower in. Whatever they make takes its branch and its origin from here."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from stoker._graph.nodes import Node, RandomKey

T = TypeVar("T")


@dataclasses.dataclass
class Scope:
    """One stage's lowering.

    Attributes:
        guard: The planned value that says which rows take the current branch.
        streams: Gives operators their random numbers where there is no `random_key`.
        on_gpu: Whether what is made asks for the GPU.
        gpu_index: That GPU's number.
        checks: Columns that must be computed though nothing reads them.
    """

    share_tensors: bool
    origin: Node | None = None
    guard: Any = True
    on_gpu: bool = False
    gpu_index: int = 0
    random_key: RandomKey | None = None
    streams: Callable[[], Any] | None = None
    checks: list[Any] = dataclasses.field(default_factory=list)
    _made: dict[Hashable, Any] = dataclasses.field(default_factory=dict)

    def shared(self, recipe: object, make: Callable[[], T]) -> T:
        """What was made from an equal recipe before, or else a new one."""
        key = _identity(recipe)
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    @contextmanager
    def entered(self) -> Iterator["Scope"]:
        token = _current.set(self)
        try:
            with np.errstate(all="ignore"):
                yield self
        finally:
            _current.reset(token)


_current: ContextVar[Scope] = ContextVar("scope")


def current_scope() -> Scope:
    return _current.get()


def _identity(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return tuple(map(_identity, value))
    if isinstance(value, int | float):
        return type(value), repr(value)  # 1, 1.0 and True are equal, as are 0.0 and -0.0
    if dataclasses.is_dataclass(value) and getattr(value, "is_recipe", False):
        return type(value), *(_identity(getattr(value, field.name)) for field in dataclasses.fields(value))
    return value
