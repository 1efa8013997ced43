"""Serves the private paths that the pickles of version 0.1.0 name, whether or not their files still exist."""

import importlib.abc
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from stoker._core import stored
from stoker._core.old_names import EXPORTED, PRIVATE

# For each old module, where each of its names is now.
_TARGETS: dict[str, dict[str, str]] = {}
for _home, _modules in EXPORTED.items():
    for _module, _names in _modules.items():
        _TARGETS.setdefault(_module, {}).update({name: f"{_home}:{name}" for name in _names.split()})
for _path, _target in PRIVATE.items():
    _module, _name = _path.split(":")
    _TARGETS.setdefault(_module, {})[_name] = _target
_PACKAGES = {module.rsplit(".", cut)[0] for module in _TARGETS for cut in range(1, module.count("."))}


def is_old_module(name: str) -> bool:
    return name in _TARGETS or name in _PACKAGES


def _resolve(target: str) -> Any:
    return stored.find(target) if "/" in target else pkgutil.resolve_name(target)


def _add_old_names(module: ModuleType) -> None:
    targets = _TARGETS.get(module.__name__, {})
    own = vars(module).get("__getattr__")

    def look_up(name: str) -> Any:
        if name in targets:
            return _resolve(targets[name])
        # Old pickles name some classes only to reach a method, so a namespace with that method will do.
        if methods := {path.partition(".")[2]: to for path, to in targets.items() if path.startswith(f"{name}.")}:
            return SimpleNamespace(**{method: _resolve(target) for method, target in methods.items()})
        if own:
            return own(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    if targets:
        vars(module)["__getattr__"] = look_up


class _Loader(importlib.abc.Loader):
    """Runs the module's file, if there is one, and adds the names that it has lost."""

    def __init__(self, real: importlib.abc.Loader | None) -> None:
        self._real = real

    def exec_module(self, module: ModuleType) -> None:
        if self._real and module.__spec__:
            module.__loader__ = module.__spec__.loader = self._real
            self._real.exec_module(module)
        _add_old_names(module)


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not is_old_module(name):
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:
            return ModuleSpec(name, _Loader(None), is_package=name in _PACKAGES)
        if name in _TARGETS:
            spec.loader = _Loader(spec.loader)
        return spec


def install() -> None:
    """Makes the old paths importable. `stoker` calls it on import, which unpickling does before it imports a path."""
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
        for name in _TARGETS.keys() & sys.modules.keys():
            _add_old_names(sys.modules[name])


def old_paths(*homes: str) -> list[Any]:
    """Pairs the classes of these public modules with their old paths, for `torch.serialization.add_safe_globals`.

    torch allows a class only under its present path, so without these it would refuse old files that hold the class.
    """
    return [
        (cls, f"{module}.{name}")
        for home in homes
        for module, names in EXPORTED[home].items()
        for name in names.split()
        if isinstance(cls := getattr(sys.modules[home], name), type)
    ]
