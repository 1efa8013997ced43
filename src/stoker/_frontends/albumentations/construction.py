"""Reads a constructor's call as Albumentations 2.0.8 does, or else as 1.3.1 does.

A call that 2.0.8 takes has its meaning, and costs nothing here. What 1.3.1 means is declared in `legacy`.
"""

import contextlib
import difflib
import enum
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stoker._lazy.trace import prefix_errors

Arguments = dict[str, Any]
REQUIRED = inspect.Parameter.empty


class CallError(TypeError, ValueError):
    """The arguments fit no signature. That is a TypeError in 1.3.1, and a ValueError in 2.0.8."""


class Reading(NamedTuple):
    """What a call of 1.3.1's becomes.

    Attributes:
        arguments: For the constructor.
        attributes: Set afterwards, since the constructor would refuse or change these values.
        own: The arguments of `Spelling.draw` that 2.0.8 lacks. The transform keeps them as `_legacy`. None if
            2.0.8's transform is right as it is.
    """

    arguments: Arguments
    attributes: Mapping[str, Any] = {}
    own: Arguments | None = None


@dataclass(frozen=True)
class Spelling:
    """A constructor of 1.3.1's.

    Attributes:
        defaults: Its parameters, in order.
        successors: For a parameter that 2.0.8 lacks, the one that took its place.
        read: Gets all arguments but `p` and `always_apply`. Without it, they are only renamed.
        draw: Stands in for the transform's `_draw`, and gives the same keys.
        unread: The arguments of 2.0.8's that `draw` has no use for. A call with one of them gets 2.0.8's draw.
    """

    defaults: Mapping[str, Any]
    successors: Mapping[str, str] = field(default_factory=dict)
    read: Callable[..., Reading] | None = None
    draw: Callable[..., dict[str, Any]] | None = None
    unread: Collection[str] = ()


# By the name of the class. `legacy` fills it, since that imports the classes which import this module.
SPELLINGS: dict[str, Spelling] = {}


def _find_own_class(cls: type) -> type:
    return next(base for base in cls.__mro__ if base.__module__.startswith("stoker."))


def _find_spelling(cls: type) -> Spelling | None:
    return SPELLINGS.get(_find_own_class(cls).__name__)


def draw_as_legacy(transform: Any, *arguments: Any) -> dict[str, Any]:
    """`_draw`, for a transform whose `_legacy` is not None."""
    spelling = _find_spelling(type(transform))
    assert spelling is not None
    draw = spelling.draw or type(transform)._draw
    return draw(transform, *arguments, **transform._legacy)


def respell(transform: Any, arguments: Arguments) -> Arguments:
    """The arguments that make the transform again, given those that 2.0.8 would store, with `p`."""
    if transform._legacy is not None:
        spelling = _find_spelling(type(transform))
        assert spelling is not None
        kept = {name: value for name, value in arguments.items() if name not in spelling.unread}
        arguments = {"always_apply": False} | kept | transform._legacy
    if transform._weight is not None:
        arguments = arguments | {"always_apply": True, "_weight": transform._weight}
    return arguments


def _refuse_unknown(keywords: Collection[str], names: Collection[str]) -> None:
    for name in keywords:
        if name not in names:
            near = difflib.get_close_matches(name, names, 1)
            advice = f"Did you mean {near[0]!r}?" if near else f"It takes {', '.join(names)}."
            raise CallError(f"there is no argument {name!r} in Albumentations 2.0.8 or 1.3.1. {advice}")


def _is_flag(value: Any) -> bool:
    """A probability in that place, as in `Flip(0.5)`, is true for 1.3.1."""
    return isinstance(value, int | float | np.bool_) and bool(0 <= value <= 1)


def _bind(spelling: Spelling, arguments: tuple[Any, ...], keywords: Arguments) -> Arguments:
    if len(arguments) > len(spelling.defaults):
        raise CallError(f"it takes at most {len(spelling.defaults)} positional arguments, not {len(arguments)}")
    given = dict(zip(spelling.defaults, arguments, strict=False))
    if twice := given.keys() & keywords:
        raise CallError(f"{min(twice)} is given twice")
    flag = given.get("always_apply", False)
    if "p" in given and type(flag) is not bool and isinstance(given["p"], bool | None):
        given["p"], given["always_apply"] = flag, given["p"]  # the order of 1.4
    elif not (_is_flag(flag) or (flag is None and "p" in given)):
        raise CallError(f"always_apply must be True or False, not {flag!r}")
    return given | keywords


def _read(spelling: Spelling, names: Collection[str], given: Arguments) -> Reading:
    """`given` may also hold names that only 2.0.8 has, which win over 1.3.1's defaults. `names` are all of 2.0.8's."""
    old = dict(spelling.defaults)
    new: Arguments = {}
    for name, value in given.items():
        (old if name in old else new)[name] = value
    replaced = [name for name, successor in spelling.successors.items() if successor in new]
    for name in replaced:
        if given.get(name) is not None:
            raise CallError(f"give either {name} or {spelling.successors[name]}, not both")
    if missing := [name for name, value in old.items() if value is REQUIRED and name not in replaced]:
        raise CallError(f"it needs {' and '.join(missing)}")
    new["p"], _ = old.pop("p"), old.pop("always_apply")
    read, attributes, own = Reading(old) if spelling.read is None else spelling.read(**old)
    arguments = {}
    for name, value in read.items():
        if name in names and name not in replaced:
            arguments[name] = value
        elif value is not None and name not in replaced:
            arguments[spelling.successors[name]] = value
    if unread := new.keys() & spelling.unread:
        for name in own or ():
            if given.get(name) is not None and spelling.successors.get(name) not in arguments:
                raise CallError(f"{name} of 1.3.1 cannot be combined with {min(unread)}")
        own = None
    return Reading(arguments | new, attributes, own)


def _construct_as_legacy(self: Any, constructor: Callable[..., None], spelling: Spelling, given: Arguments) -> None:
    weight = given.pop("_weight", None)
    arguments, attributes, own = _read(spelling, _list_parameters(constructor), given)
    constructor(self, **arguments)
    for name, value in attributes.items():
        setattr(self, name, value)
    if own is not None:
        self._legacy = own
    if given.get("always_apply", spelling.defaults["always_apply"]):
        # Its `p` still counts where a container chooses among transforms.
        self.always_apply, self._weight, self.p = True, self.p if weight is None else float(weight), 1.0


@functools.cache
def _list_parameters(constructor: Callable[..., None]) -> list[str]:
    return list(inspect.signature(constructor).parameters)[1:]


def _construct_again(
    self: Any, constructor: Callable[..., None], arguments: tuple[Any, ...], keywords: Arguments, refusal: Exception
) -> None:
    names, spelling = _list_parameters(constructor), _find_spelling(type(self))
    if "strict" in keywords and "strict" not in names:
        # It turns warnings about arguments into errors, which they always are here.
        del keywords["strict"]
        return wrap_constructor(type(self), constructor)(self, *arguments, **keywords)
    if spelling is None:
        _refuse_unknown(keywords, names)
        raise refusal
    foreign = [name for name in keywords if name not in names]
    if any(name not in spelling.defaults and name != "_weight" for name in foreign):
        _refuse_unknown(foreign, dict.fromkeys([*names, *spelling.defaults]))
    is_old = bool(foreign) or any(isinstance(value, enum.Enum) for value in keywords.values())
    same_order = names[: len(arguments)] == [*spelling.defaults][: len(arguments)]
    if not is_old and same_order and not keywords.keys() <= spelling.defaults.keys():
        raise refusal  # only 2.0.8's spelling is in the call
    try:
        return _construct_as_legacy(self, constructor, spelling, _bind(spelling, arguments, keywords))
    except (TypeError, ValueError) as error:
        refusal = error if is_old or len(arguments) > len(names) else refusal
    # Code for 1.4 has old keywords after 2.0.8's positional arguments.
    given = dict(zip(names, arguments, strict=False)) | keywords
    if is_old and not same_order and len(given) == len(arguments) + len(keywords):
        with contextlib.suppress(TypeError, ValueError):
            return _construct_as_legacy(self, constructor, spelling, given)
    raise refusal


def wrap_constructor(owner: type, constructor: Callable[..., None]) -> Callable[..., None]:
    """Adds 1.3.1's spellings and `strict`, and names the transform in errors."""

    @functools.wraps(constructor)
    def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
        try:
            return constructor(self, *arguments, **keywords)
        except (TypeError, ValueError) as error:
            refusal = error
        with prefix_errors(type(self).__name__):
            if inspect.unwrap(_find_own_class(type(self)).__init__) is not constructor:  # type: ignore[misc]
                raise refusal  # the caller is a constructor of stoker's
            _construct_again(self, constructor, arguments, keywords, refusal)

    return construct
