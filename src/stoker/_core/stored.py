"""Pickles the private objects that public ones hold, as a tag and plain data, so that their classes can move.

They pickle themselves, and not through their owners, because a user's subclass may replace the owner's `__getstate__`.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar, cast

T = TypeVar("T", bound=Callable[..., Any])

_BY_TAG: dict[str, Any] = {}


class _Function(functools.partial[Any]):
    """Wraps a function so that it is pickled by its tag. A plain function would be pickled by its path."""

    tag: str

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self.tag,)


def stored_as(tag: str) -> Callable[[T], T]:
    """Decorates a private class or function. Pickles store the tag and the attributes' names, so neither may change.

    A tag starts with an attribute of `stoker`, as in "datasets/listing". Reading that must import the definition.
    """

    def decorate(target: T) -> T:
        if not isinstance(target, type):
            function = _BY_TAG[tag] = _Function(target)
            function.tag = tag
            return cast(T, functools.update_wrapper(function, target))
        cls: Any = target
        inherited = cls.__reduce_ex__

        def reduce(self: object, protocol: SupportsIndex) -> Any:
            if type(self) is not cls:
                return inherited(self, protocol)
            make, arguments, *state = inherited(self, 2)
            # An exception is made by a call of its class, and anything else by `copyreg.__newobj__(cls, ...)`.
            return restore, (tag, *arguments[make is not cls :]), *state

        cls.__reduce_ex__ = reduce
        _BY_TAG[tag] = cls
        return cast(T, cls)

    return decorate


def find(tag: str) -> Any:
    """Returns the class or function that has this tag, and imports it if necessary."""
    if tag not in _BY_TAG:
        getattr(importlib.import_module("stoker"), tag.partition("/")[0], None)
    if tag not in _BY_TAG:
        raise ValueError(f"the pickle holds a {tag!r}, which this stoker does not know: was it written by a later one?")
    return _BY_TAG[tag]


def restore(tag: str, /, *arguments: Any) -> Any:
    """Pickles call this to make the inner parts of stoker's objects. There is no need to call it yourself."""
    found: Any = find(tag)
    if isinstance(found, _Function):
        return found
    return found(*arguments) if issubclass(found, BaseException) else found.__new__(found, *arguments)
