"""Patches a module when the program imports it, so that no library is imported for stoker's sake."""

import importlib.util
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from stoker._accel.patches import Patcher, Patches


class _Thread(threading.local):
    def __init__(self) -> None:
        # The modules that are being found or run. OpenCV imports a second module of its own name meanwhile.
        self.busy: set[str] = set()


_thread = _Thread()


def _call_unwatched(name: str, function: Callable[..., Any], argument: Any) -> Any:
    _thread.busy.add(name)
    try:
        return function(argument)
    finally:
        _thread.busy.discard(name)


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, real: Any, spec: ModuleSpec, patch: Callable[[str, ModuleType], None]) -> None:
        self._real, self._spec, self._patch = real, spec, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_real"), name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._real
        _call_unwatched(self._spec.name, self._real.exec_module, module)
        self._patch(self._spec.name, module)


class _Finder:
    def __init__(self, patchers: Sequence[Mapping[str, Patcher]], patches: Patches) -> None:
        self._patchers, self._patches = patchers, patches
        self._waiting = {name for table in patchers for name in table}

    def patch(self, name: str, module: ModuleType) -> None:
        if self._patches.is_active and name in self._waiting:
            self._waiting.remove(name)
            for table in self._patchers:
                if name in table:
                    table[name](module, self._patches)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._waiting or name in _thread.busy:
            return None
        spec: Any = _call_unwatched(name, importlib.util.find_spec, name)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, spec, self.patch)
        return spec  # type: ignore[no-any-return]

    def remove(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]


def patch_on_import(patchers: Sequence[Mapping[str, Patcher]], patches: Patches) -> None:
    """Calls each patcher once: now if its module has been imported, and else at the end of that import."""
    finder = _Finder(patchers, patches)
    sys.meta_path.insert(0, finder)
    patches.on_undo(finder.remove)
    for name in [name for table in patchers for name in table]:
        if (module := sys.modules.get(name)) is not None:
            finder.patch(name, module)
