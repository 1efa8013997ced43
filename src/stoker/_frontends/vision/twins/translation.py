"""Decides whether a transform of a peer's has a twin, and makes it."""

import enum
import functools
import math
import sys
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import torch

from stoker._frontends.vision.tracing.chains import Fusable, name_of
from stoker._frontends.vision.twins.counterparts import CLASSES
from stoker._frontends.vision.twins.names import (
    CONTAINERS,
    FIXED_TRANSFORMS,
    FUNCTIONALS,
    RANDOM_TRANSFORMS,
    TESTED_VERSIONS,
    V1,
    V2,
    get_home,
)
from stoker._lazy.guards import MAX_COMPARED_ELEMENTS, Guard
from stoker._lazy.kinds import cache_by_class

_INTERNALS = vars(torch.nn.Module())
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_SHALLOW = _INTERNALS.keys() - {*_HOOKS, "_modules", "_parameters", "_buffers"}
_SCALARS = frozenset({bool, int, float, str, type(None), torch.dtype})
_NO_TWIN = "stoker has no twin of it"
_TRUSTED = (*TESTED_VERSIONS, "stoker")
# The tables of automatic augmentation, from which users remove entries.
_TABLE_SIZES = {"_AUGMENTATION_SPACE": 14, "_PARTIAL_AUGMENTATION_SPACE": 9}


class Untranslatable(Exception):
    """The transform has no twin. The message says why."""


class Known(NamedTuple):
    """A class that has a twin, and the module that exports it."""

    module: str
    twin: type[Fusable]
    draws: bool


def _is_tested(package: str) -> bool:
    return _is_tested_version(package, getattr(sys.modules.get(package), "__version__", ""))


@functools.cache
def _is_tested_version(package: str, version: str) -> bool:
    return f"{version.partition('+')[0]}.".startswith(tuple(f"{series}." for series in TESTED_VERSIONS[package]))


@cache_by_class
def find_known(cls: type) -> Known | None:
    name, package = cls.__name__, cls.__module__.partition(".")[0]
    for module, fixed in FIXED_TRANSFORMS.items() if package in TESTED_VERSIONS else ():
        draws = name in RANDOM_TRANSFORMS.get(module, ())
        if (draws or name in fixed) and getattr(sys.modules.get(module), name, None) is cls:
            return Known(module, CLASSES[module][name], draws)
    return None


def _is_patch(name: str, value: Any, owner: Any) -> bool:
    if name in _TABLE_SIZES:
        size = _TABLE_SIZES[name] - (name == "_AUGMENTATION_SPACE" and owner.__name__ == "AugMix")
        return len(value) != size or any(get_home(entry[0]) not in _TRUSTED for entry in value.values())
    is_code = (callable(value) or isinstance(value, classmethod | property)) and not isinstance(value, type)
    return is_code and get_home(value) not in _TRUSTED


_inspected: dict[Any, tuple[Guard, str | None]] = {}


def _check_unpatched(owner: Any) -> Guard:
    """Takes a class or a module of functionals. The guard holds for as long as nobody patches it."""
    if (found := _inspected.get(owner)) is None or not found[0].holds():
        names = vars(owner)
        guard = Guard([owner], shallow=names.keys() - _TABLE_SIZES.keys())
        watched = names if isinstance(owner, type) else FUNCTIONALS[owner.__name__]
        patch = next((name for name in watched if _is_patch(name, names.get(name), owner)), None)
        found = _inspected[owner] = guard, patch
    if found[1]:
        raise Untranslatable(f"{owner.__name__}.{found[1]} is patched")
    return found[0]


def _freeze(value: Any) -> tuple[Any, ...]:
    """Equal for settings that mean the same. It refers to nothing that could keep the user's data alive."""
    cls = type(value)
    if cls in _SCALARS or isinstance(value, enum.Enum | type | np.generic):
        return cls, value
    if cls in (list, tuple, torch.Size):
        return cls, *map(_freeze, value)
    if cls is dict:
        return cls, *map(_freeze, value.items())
    is_numbers = cls is np.ndarray or (cls is torch.Tensor and value.is_cpu and not value.requires_grad)
    if is_numbers and math.prod(value.shape) <= MAX_COMPARED_ELEMENTS:
        return cls, value.dtype, _freeze(value.tolist())
    if cls is FunctionType and value.__closure__ is None:
        return cls, value
    raise Untranslatable(f"one of its attributes holds a {cls.__name__}")


def _copy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if type(value) is list else tuple)(map(_copy, value))
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | torch.Tensor):
        return value.copy() if isinstance(value, np.ndarray) else value.clone()
    return value.item() if isinstance(value, np.generic) else value


def _is_as_constructed(step: Any, name: str, value: Any) -> bool:
    """For what torchvision's constructors derive from the settings, and its calls then read instead of those."""
    if name == "_log_ratio":
        return all(abs(math.exp(log) - end) <= 1e-5 * end for log, end in zip(value.tolist(), step.ratio, strict=True))
    if name == "_dist":
        return type(value) is torch.distributions.Beta and all(
            math.isclose(side, step.alpha, rel_tol=1e-5) for side in (value.concentration0, value.concentration1)
        )
    return bool(value == (10 if name == "_PARAMETER_MAX" else step._get_policies(step.policy)))


_DERIVED = frozenset({"_log_ratio", "_dist", "_PARAMETER_MAX", "_policies", "policies"})
_NOT_SETTINGS = _INTERNALS.keys() | _DERIVED | {"transforms"}


def is_container(step: Any) -> bool:
    """For a transform of a known class."""
    return type(step).__name__ in CONTAINERS


def check_classes(step: Any) -> None:
    """The commonest reasons for which `describe` raises, at a tenth of its cost."""
    if find_known(type(step)) is None:
        raise Untranslatable(_NO_TWIN)
    parts = getattr(step, "transforms", ()) if is_container(step) else ()
    for part in parts if type(parts) in (list, tuple, torch.nn.ModuleList) else ():
        if find_known(type(part)) is None:
            raise Untranslatable(f"{name_of(part)} is inside it, and {_NO_TWIN}")


def check_own(step: Any) -> list[Guard]:
    """Raises unless the transform, apart from its settings and parts, is as its library made it."""
    if (known := find_known(cls := type(step))) is None:
        raise Untranslatable(_NO_TWIN)
    attributes = vars(step)
    if not (_is_tested("torchvision") and _is_tested(known.module.partition(".")[0])):
        raise Untranslatable("stoker is not tested with this version of its library")
    if any(map(attributes.get, (*_HOOKS, "_parameters", "_buffers"))):
        raise Untranslatable("it has hooks or parameters")
    if name := next((name for name in attributes.keys() - _NOT_SETTINGS if hasattr(cls, name)), None):
        raise Untranslatable(f"its {name} is replaced")
    _check_unpatched(sys.modules[f"{V2 if known.module == V2 else V1}.functional"])
    return [_check_unpatched(base) for base in _list_peer_bases(cls)]


@cache_by_class
def _list_peer_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith(tuple(TESTED_VERSIONS))]


class Description(NamedTuple):
    """All that decides what a transform does.

    Attributes:
        key: Equal for transforms that can share a twin.
        classes: Those of the transform and of all that is inside it.
        members: The objects whose attributes the key was made from.
        guards: They hold while the classes stay unpatched.
    """

    key: tuple[Any, ...]
    classes: tuple[type, ...]
    members: list[Any]
    guards: list[Guard]

    @property
    def draws(self) -> bool:
        return any(known and known.draws for known in map(find_known, self.classes))


_NO_PARTS = Description((), (), [], [])


def _describe_part(part: Any) -> Description:
    try:
        return describe(part)
    except Untranslatable as reason:
        raise Untranslatable(f"{name_of(part)} is inside it, and {reason}") from None


def join(parts: Sequence[Description]) -> Description:
    classes = tuple([cls for part in parts for cls in part.classes])
    members = [member for part in parts for member in part.members]
    guards = [guard for part in parts for guard in part.guards]
    return Description(tuple([part.key for part in parts]), classes, members, guards)


def describe(step: Any) -> Description:
    """Raises `Untranslatable` unless the transform and all that is inside it have twins."""
    parts = getattr(step, "transforms", None) if find_known(type(step)) and is_container(step) else ()
    if type(parts) not in (list, tuple, torch.nn.ModuleList):
        raise Untranslatable(f"its transforms are a {type(parts).__name__}")
    inner = join([*map(_describe_part, parts)]) if parts else _NO_PARTS
    guards, attributes = check_own(step), vars(step)
    for name in _DERIVED.intersection(attributes):
        if not _is_as_constructed(step, name, attributes[name]):
            raise Untranslatable(f"its {name} no longer follows from its settings")
    settings = [(name, _freeze(value)) for name, value in attributes.items() if name not in _NOT_SETTINGS]
    members = [step, *([parts] if isinstance(parts, torch.nn.ModuleList) else ()), *inner.members]
    return Description((type(step), *settings, inner.key), (type(step), *inner.classes), members, guards + inner.guards)


def make_guard(members: Sequence[Any]) -> Guard:
    return Guard(members, shallow=_SHALLOW)


def make_twin(step: Any, make_part: Callable[[Any], Any] | None = None) -> Any:
    """Of a transform that `describe` accepts. By default a container's twin holds the twins of its parts."""
    known = find_known(type(step))
    assert known is not None
    twin = object.__new__(known.twin)
    # Ours have the attributes of torchvision's. Nothing is ever registered on a twin, so all can share empty hooks.
    vars(twin).update(_INTERNALS if isinstance(twin, torch.nn.Module) else {})
    vars(twin).update({name: _copy(value) for name, value in vars(step).items() if name not in _NOT_SETTINGS})
    if "_fill" in vars(twin):
        vars(twin)["fill"] = vars(twin)["_fill"]  # v2 reads only the latter, and some of ours only the former
    if is_container(step):
        vars(twin)["transforms"] = [*map(make_part or make_twin, step.transforms)]
    return twin
