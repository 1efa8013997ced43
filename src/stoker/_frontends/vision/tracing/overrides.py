"""Finds what a user's subclass or patch changes in a transform."""

from collections.abc import Iterator
from typing import Any

from stoker._core.callers import warn_user
from stoker._lazy.kinds import cache_by_class

# A subclass that defines only these behaves as its base does.
_HARMLESS = {"__init__", "__module__", "__doc__", "__repr__", "__str__", "__dict__", "__weakref__", "extra_repr"}
_HARMLESS |= {"__annotations__", "__firstlineno__", "__static_attributes__", "__getstate__", "__setstate__"}
# Methods that some version of torchvision calls and stoker does not, with what to override in their place.
_NOT_CALLED = {
    "_transform": "transform",
    "_get_params": "make_params",
    "_check_inputs": "check_inputs",
    "_check_input": "__init__",
    "_generate_value": "make_params",
    "_mixup_label": "transform",
    "_check_image_or_video": "transform",
    "_flatten_and_extract_image_or_video": "forward",
    "_unflatten_and_insert_image_or_video": "forward",
    "_pil_to_tensor": "forward",
    "_tensor_to_pil": "forward",
}


def _is_users(cls: type) -> bool:
    return not cls.__module__.startswith(("stoker.", "torch.", "builtins"))


@cache_by_class
def find_override(cls: type) -> str | None:
    """The first name by which a user's subclass, or a patch of our class, may change what our transform does."""
    ours = [base for base in cls.__mro__ if not _is_users(base)]
    for base in cls.__mro__:
        for name, value in vars(base).items() if base.__module__.startswith("stoker.") else ():
            home = getattr(getattr(value, "__func__", value), "__globals__", {}).get("__name__", "stoker.")
            is_patch = not home.startswith("stoker.") or type(value).__module__ == "unittest.mock"
            if name not in _HARMLESS and is_patch:
                return name
        for name, value in vars(base).items() if base not in ours else ():
            known = name == "__getattr__" or any(name in vars(own) for own in ours)
            if name not in _HARMLESS and (known or isinstance(value, property)):
                return name
    return None


def _list_used_names(code: Any) -> Iterator[str]:
    yield from getattr(code, "co_names", ())
    for inner in getattr(code, "co_consts", ()):
        yield from _list_used_names(inner)


def warn_of_unused_overrides(cls: type) -> None:
    """Warns if a new subclass replaces a method of torchvision's that neither stoker nor the subclass calls."""
    if not _is_users(cls):
        return
    members = {name: value for base in reversed(cls.__mro__) if _is_users(base) for name, value in vars(base).items()}
    codes = [getattr(getattr(value, "__func__", value), "__code__", None) for value in members.values()]
    used = {name for code in codes if code and code.co_name not in _NOT_CALLED for name in _list_used_names(code)}
    ours = {name for base in cls.__mro__ if not _is_users(base) for name in vars(base)}
    # v2 has `get_params` only for callers that were written for v1.
    not_called = _NOT_CALLED | ({"get_params": "make_params"} if {"get_params", "make_params"} <= ours else {})
    for name, other in not_called.items():
        if name in vars(cls) and name not in used and (other == "__init__" or other not in members):
            warn_user(f"stoker never calls {cls.__name__}.{name}. Override {other} instead")
