"""Gives public classes and functions their public paths, which pickles and error messages then name."""

import sys
from collections.abc import Collection
from types import FunctionType
from typing import TypeVar

T = TypeVar("T")


def publish(module: str, *, skip: Collection[str] = ()) -> None:
    """Makes a public module the home of the names in its `__all__` that are defined in private ones.

    The home is the `__module__` that pickles store. It must never change, since `torch.load` allows classes by their
    path. If several modules export a name, each of the others must `skip` it or import its home first.
    """
    names = vars(sys.modules[module])
    exported = [name for name in names["__all__"] if name not in skip]
    # A function's own name goes before its aliases.
    for name in sorted(exported, key=lambda name: getattr(names[name], "__name__", None) != name):
        publish_as(module, name, names[name])


def publish_as(module: str, name: str, value: T) -> T:
    """Publishes one class or function. Other values, and those that already have a public home, are left alone."""
    if isinstance(value, type | FunctionType) and value.__module__.startswith("stoker.") and "._" in value.__module__:
        # Pickle finds a static method by its own module and name.
        for member in vars(value).values() if isinstance(value, type) else ():
            function = getattr(member, "__func__", member)
            if isinstance(function, FunctionType) and function.__qualname__.startswith(f"{value.__qualname__}."):
                function.__module__, function.__qualname__ = module, f"{name}.{function.__name__}"
        value.__module__, value.__qualname__ = module, name
    return value
