"""Marks functions that go to worker processes with their code."""

from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])


def pickle_by_value(fun: _F) -> _F:
    """Sends a module's function to the workers with its code and the globals that it uses, instead of by name.

    Lambdas, closures and the main script's functions always travel that way.
    """
    # Cloudpickle sends by value what it cannot find under its name.
    fun.__qualname__ = f"<by value>.{fun.__qualname__}"
    return fun
