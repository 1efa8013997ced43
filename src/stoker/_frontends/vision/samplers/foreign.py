"""Recognises the objects of trainers by name, since stoker does not import those."""

import inspect
from typing import Any


def is_named(value: object, name: str, *packages: str) -> bool:
    """Whether it is an instance of a class with that name from one of those packages."""
    return any(cls.__name__ == name and cls.__module__.partition(".")[0] in packages for cls in type(value).__mro__)


def find_caller(name: str, *packages: str) -> Any:
    """The instance of such a class whose method has led to this call, or None."""
    frame = inspect.currentframe()
    while frame is not None:
        is_there = str(frame.f_globals.get("__name__")).partition(".")[0] in packages
        if is_there and is_named(owner := frame.f_locals.get("self"), name, *packages):
            return owner
        frame = frame.f_back
    return None
