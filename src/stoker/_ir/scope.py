"""The compiler's state during lowering. New tensors and checks take their branch and their source node from it."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from stoker._ir.nodes import Node, RandomKey

T = TypeVar("T")


@dataclasses.dataclass
class Scope:
    """The state for lowering one stage.

    Attributes:
        share_tensors: Whether equal tensors are computed once (common subexpression elimination).
        origin: The node that is being lowered, for error messages.
        guard: A `columns.Condition` that is true for the rows of the current branch. That module imports this one.
        on_gpu: Whether new tensors request the GPU.
        gpu_index: That GPU's number.
        checks: Columns that must be computed though nothing reads them.
    """

    share_tensors: bool
    origin: Node | None = None
    guard: Any = True
    on_gpu: bool = False
    gpu_index: int = 0
    random_key: RandomKey | None = None
    checks: list[Any] = dataclasses.field(default_factory=list)
    _made: dict[Hashable, Any] = dataclasses.field(default_factory=dict)

    def memoize(self, recipe: object, make: Callable[[], T]) -> T:
        """Memoizes `make()`, with `recipe` as the key. Recipes are compared by value."""
        key = _make_key(recipe)
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    @contextmanager
    def enter(self) -> Iterator["Scope"]:
        token = _current.set(self)
        try:
            with np.errstate(all="ignore"):
                yield self
        finally:
            _current.reset(token)


_current: ContextVar[Scope] = ContextVar("scope")


def current_scope() -> Scope:
    return _current.get()


def _make_key(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return tuple(map(_make_key, value))
    if isinstance(value, int | float):
        return type(value), repr(value)  # 1, 1.0 and True are equal, as are 0.0 and -0.0
    if dataclasses.is_dataclass(value) and getattr(value, "is_recipe", False):
        return type(value), *(_make_key(getattr(value, field.name)) for field in dataclasses.fields(value))
    return value
