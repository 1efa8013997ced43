"""How functions travel to worker processes, and what pickles of stoker's objects call."""

from collections.abc import Callable
from typing import Any, TypeVar

from stoker._core.public import publish as _publish
from stoker._core.stored import restore

__all__ = ["pickle_by_value", "restore"]

_F = TypeVar("_F", bound=Callable[..., Any])


def pickle_by_value(fun: _F) -> _F:
    """Sends a module's function to the workers with its code and the globals that it uses, instead of by name.

    Lambdas, closures and the main script's functions always travel that way.
    """
    # Cloudpickle sends by value what it cannot find under its name.
    fun.__qualname__ = f"<by value>.{fun.__qualname__}"
    return fun


_publish(__name__)
