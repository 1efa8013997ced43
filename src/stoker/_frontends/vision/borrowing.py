"""Serves the names and modules of torchvision's that stoker lacks, such as `stoker.utils`, from an installed one.

Its source is searched before it is imported, so that a probe such as `hasattr` does not import torch.
"""

import contextlib
import functools
import importlib
import importlib.abc
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from stoker._core.old_modules import is_old_module
from stoker._core.peers import make_lookup_error, search_source
from stoker._frontends.vision.patching import PublicModule
from stoker._frontends.vision.peer import find_source, has_torchvision, import_torchvision

_ADVICE = "What stoker lacks of torchvision's names comes from that package: pip install torchvision"
# Without torchvision, these and what is below them are the imports that get the advice.
_PEER_PACKAGES = ("datasets", "io", "models", "ops", "transforms", "tv_tensors", "utils")


def _to_peer_path(public: str) -> str:
    return public.partition(".")[2]


@functools.cache
def _search_source(public: str, pattern: str) -> frozenset[str]:
    return search_source(find_source(_to_peer_path(public)), pattern)


def _explain_absence(public: str, name: str, caller: FrameType | None) -> Exception:
    problem = f"module {public!r} has no attribute {name!r}"
    if has_torchvision() or name.startswith("__") or f"{public}.{name}" in sys.modules:
        return AttributeError(problem)
    return make_lookup_error(f"{problem}. {_ADVICE}", caller)


def borrow(public: str, name: str) -> Any:
    """For the `__getattr__` of one of our modules: what torchvision's module of that path has under the name."""
    path = f"{public}.{name}"
    is_module = name.isidentifier() and find_source(_to_peer_path(path)) is not None
    if not name.startswith("__") and (is_module or name in _search_source(public, r"\w+")):
        names = vars(import_torchvision(_to_peer_path(public), path))
        # A function may hide the module of its name, as in `ops.roi_align`.
        if name in names and not (is_module and isinstance(names[name], ModuleType)):
            return names[name]
        if is_module:
            return importlib.import_module(path)
    raise _explain_absence(public, name, sys._getframe(1).f_back)


def borrow_missing_names(public: str) -> None:
    """A `__getattr__` that the module has is asked first."""
    names = vars(sys.modules[public])
    own = names.get("__getattr__")

    def look_up(name: str) -> Any:
        if own is not None:
            with contextlib.suppress(AttributeError):
                return own(name)
        return borrow(public, name)

    names["__getattr__"] = look_up


def list_borrowed_names(public: str) -> None:
    """Makes the module's `__dict__` and `dir` hold torchvision's exports too, as in `datasets.__dict__[name]`."""

    class ListingModule(PublicModule):
        @property
        def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
            names: dict[str, Any] = vars(ModuleType)["__dict__"].__get__(self)
            with contextlib.suppress(Exception):  # tools read this, and must not fail over a broken torchvision
                for name in import_torchvision(_to_peer_path(public), public).__all__:
                    names[name] = getattr(self, name)
            return names

    sys.modules[public].__class__ = ListingModule


def _alias(public: str) -> None:
    """Also the modules below, since importing one later would hide a function of its name in torchvision's package."""
    theirs = sys.modules[public] = import_torchvision(_to_peer_path(public), public)
    for inner in pkgutil.iter_modules(getattr(theirs, "__path__", [])):
        _alias(f"{public}.{inner.name}")


class _Borrower(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """The last finder, so it is asked only for modules that stoker has no file for."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("stoker."):
            return None
        if has_torchvision():
            return ModuleSpec(name, self) if find_source(_to_peer_path(name)) else None
        return ModuleSpec(name, self) if name.split(".")[1] in _PEER_PACKAGES and not is_old_module(name) else None

    def exec_module(self, module: ModuleType) -> None:
        """A module that defines something that stoker has, such as `datasets.vision`, gives stoker's."""
        public = module.__name__
        if not has_torchvision():
            raise ModuleNotFoundError(f"No module named {public!r}. {_ADVICE}", name=public)
        parent = sys.modules[public.rpartition(".")[0]]
        defined = _search_source(public, r"^(?:class|def) (\w+)")
        if defined.isdisjoint(parent.__all__) and not is_old_module(public):
            _alias(public)
            return
        for name in _search_source(public, r"\w+").intersection(parent.__all__):
            setattr(module, name, getattr(parent, name))
        vars(module)["__all__"] = sorted(name for name in defined if not name.startswith("_"))
        borrow_missing_names(public)


def install() -> None:
    """Makes the modules importable. Like the finder of old paths, this one answers only for paths under `stoker`."""
    if not any(isinstance(finder, _Borrower) for finder in sys.meta_path):
        sys.meta_path.append(_Borrower())
