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

from stoker._core.callers import warn_user
from stoker._lazy.trace import prefix_errors

Arguments = dict[str, Any]
Constructor = Callable[..., None]
REQUIRED = inspect.Parameter.empty
_NUMBERS = int, float, np.integer, np.bool_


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
        is_mistake: Gets the arguments of a call that has only 2.0.8's names. True if 1.3.1 would take values that
            were hardly meant for it.
    """

    defaults: Mapping[str, Any]
    successors: Mapping[str, str] = field(default_factory=dict)
    read: Callable[..., Reading] | None = None
    draw: Callable[..., dict[str, Any]] | None = None
    unread: Collection[str] = ()
    is_mistake: Callable[[Arguments], bool] | None = None


# By the name of the class. `legacy` fills it, since that imports the classes which import this module.
SPELLINGS: dict[str, Spelling] = {}


def draw_as_legacy(transform: Any, *arguments: Any) -> dict[str, Any]:
    """`_draw`, for a transform whose `_legacy` is not None."""
    draw = SPELLINGS[transform._built_in.__name__].draw or transform._built_in._draw
    return draw(transform, *arguments, **transform._legacy)


def respell(transform: Any, arguments: Arguments) -> Arguments:
    """The arguments that make the transform again, given those that 2.0.8 would store, with `p`."""
    if transform._legacy is not None:
        unread = SPELLINGS[transform._built_in.__name__].unread
        kept = {name: value for name, value in arguments.items() if name not in unread}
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
    return value is None or (isinstance(value, _NUMBERS) and value in (0, 1))


def _bind(spelling: Spelling, arguments: tuple[Any, ...], keywords: Arguments) -> Arguments:
    if len(arguments) > len(spelling.defaults):
        raise CallError(f"it takes at most {len(spelling.defaults)} positional arguments, not {len(arguments)}")
    given = dict(zip(spelling.defaults, arguments, strict=False))
    if twice := given.keys() & keywords:
        raise CallError(f"{min(twice)} is given twice")
    if "p" in given and type(given["always_apply"]) is not bool and isinstance(given["p"], bool | None):
        given["p"], given["always_apply"] = given["always_apply"], given["p"]  # the order of 1.4
    return given | keywords


def _read(spelling: Spelling, names: Collection[str], given: Arguments) -> Reading:
    """`given` may also hold names that only 2.0.8 has, which win over 1.3.1's defaults. `names` are all of 2.0.8's."""
    old = dict(spelling.defaults)
    new: Arguments = {}
    for name, value in given.items():
        (old if name in old else new)[name] = value
    replaced = [name for name, successor in spelling.successors.items() if successor in new] if new else []
    for name in replaced:
        if given.get(name) is not None:
            raise CallError(f"give either {name} or {spelling.successors[name]}, not both")
        old[name] = spelling.defaults[name]  # 1.4 has None for the names that it has replaced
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


def _construct_as_legacy(self: Any, constructor: Constructor, spelling: Spelling, given: Arguments) -> None:
    weight, flag = given.pop("_weight", None), given.get("always_apply", spelling.defaults["always_apply"])
    is_probability = isinstance(flag, float) and 0 < flag < 1
    if not (is_probability or _is_flag(flag)):
        raise CallError(f"always_apply must be True or False, not {flag!r}")
    arguments, attributes, own = _read(spelling, _list_parameters(constructor), given)
    try:
        constructor(self, **arguments)
    except ValueError as error:
        new_name, _, rule = str(error).partition(" ")
        used = [name for name in given if spelling.successors.get(name) == new_name]
        raise ValueError(f"{' and '.join(used) or new_name} {rule}") from None
    for name, value in attributes.items():
        setattr(self, name, value)
    if own is not None:
        self._legacy = own
    if flag:
        # Its `p` still counts where a container chooses among transforms.
        self.always_apply, self._weight, self.p = True, self.p if weight is None else float(weight), 1.0
    if is_probability:
        warn_user(f"{type(self).__name__} always applies, since {flag} stands for always_apply. Did you mean p={flag}?")


@functools.cache
def _list_parameters(constructor: Constructor) -> dict[str, bool]:
    """For each name, whether it may be positional."""
    _, *parameters = inspect.signature(constructor).parameters.values()
    return {one.name: one.kind is not one.KEYWORD_ONLY for one in parameters}


def _construct_from_old_call(
    self: Any, constructor: Constructor, spelling: Spelling, arguments: tuple[Any, ...], keywords: Arguments
) -> None:
    """For a call that cannot be meant for 2.0.8."""
    try:
        return _construct_as_legacy(self, constructor, spelling, _bind(spelling, arguments, keywords))
    except (TypeError, ValueError) as error:
        refusal = error
    # Code for 1.4 has old keywords after 2.0.8's positional arguments.
    given = dict(zip(_list_parameters(constructor), arguments, strict=False)) | keywords
    if arguments and len(given) == len(arguments) + len(keywords):
        with contextlib.suppress(TypeError, ValueError):
            return _construct_as_legacy(self, constructor, spelling, given)
    raise refusal


def _construct_again(
    self: Any, constructor: Constructor, arguments: tuple[Any, ...], keywords: Arguments, refusal: Exception
) -> None:
    names, spelling = _list_parameters(constructor), SPELLINGS.get(self._built_in.__name__)
    if spelling is None:
        _refuse_unknown(keywords, names)
        raise refusal
    foreign = keywords.keys() - names
    if unknown := foreign - spelling.defaults.keys() - ({"_weight"} if "always_apply" in foreign else set()):
        _refuse_unknown(sorted(unknown), {**names, **spelling.defaults})
    is_old = foreign or len(arguments) > sum(names.values())
    if is_old or any(isinstance(value, enum.Enum) for value in keywords.values()):
        return _construct_from_old_call(self, constructor, spelling, arguments, keywords)
    # The names do not tell the version, so this may as well be a mistake in a call of 2.0.8's.
    if not keywords.keys() <= spelling.defaults.keys():
        raise refusal
    try:
        given = _bind(spelling, arguments, keywords)
        if not _is_flag(flag := given.get("always_apply", False)) or (flag is None and "p" not in given):
            raise CallError(f"always_apply must be True or False, not {flag!r}")
        _construct_as_legacy(self, constructor, spelling, given)
        if not (spelling.is_mistake and spelling.is_mistake(given)):
            return None
        remark = "For the meaning that this call has in 1.3.1, add always_apply=False"
    except (TypeError, ValueError) as error:
        if [*names][: len(arguments)] == [*spelling.defaults][: len(arguments)]:
            raise refusal from None
        remark = f"In the order of arguments of 1.3.1, {error}"
    raise CallError(f"{refusal}. {remark}")


@functools.cache
def _find_constructor_class(cls: type) -> type:
    return next(base for base in cls.__mro__ if "__init__" in vars(base))


def wrap_constructor(owner: type, constructor: Constructor) -> Constructor:
    """Adds 1.3.1's spellings and `strict`, and names the transform in errors."""

    @functools.wraps(constructor)
    def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
        try:
            return constructor(self, *arguments, **keywords)
        except (TypeError, ValueError) as error:
            if _find_constructor_class(self._built_in) is not owner:
                raise  # the caller is a constructor of stoker's
            # With the traceback, this frame and the transform would wait for the garbage collector.
            refusal = error.with_traceback(None)
        if "strict" in keywords and "strict" not in _list_parameters(constructor):
            # It turns warnings about arguments into errors, which they always are here.
            del keywords["strict"]
            return construct(self, *arguments, **keywords)
        if (text := str(refusal)).startswith(prefix := f"{constructor.__qualname__}() "):
            refusal = CallError(text.removeprefix(prefix))  # Python's message may name a private base
        try:
            _construct_again(self, constructor, arguments, keywords, refusal)
        except (TypeError, ValueError):
            with prefix_errors(type(self).__name__):
                raise

    return construct
