"""Serves Albumentations' module paths below `stoker.albumentations`, and the names that stoker lacks.

Every such module has all of stoker's names, since the versions keep their classes in different ones. Other names come
from an installed Albumentations. Its source is searched first, so that a probe such as `hasattr` does not import torch.
"""

import functools
import importlib
import importlib.abc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from stoker._core.peers import find_folders, find_source, make_lookup_error, search_source
from stoker._frontends.albumentations.peer import PACKAGE, VERSION, import_albumentations

PUBLIC = f"stoker.{PACKAGE}"
# The paths of 2.0.8 and 1.3.1 that hold something of stoker's, and so must be there without the package.
_MODULES = {
    "augmentations": ("transforms",),
    "augmentations.blur": ("transforms",),
    "augmentations.crops": ("transforms",),
    "augmentations.dropout": ("channel_dropout", "coarse_dropout", "cutout", "grid_dropout", "transforms"),
    "augmentations.geometric": ("distortion", "flip", "pad", "resize", "rotate", "transforms"),
    "augmentations.other": ("lambda_transform", "type_transform"),
    "augmentations.pixel": ("transforms",),
    "core": ("composition", "serialization"),
}
_PATHS = {*_MODULES, *(f"{package}.{name}" for package, names in _MODULES.items() for name in names)}


def _to_peer_path(public: str) -> str:
    return public.removeprefix(PUBLIC).lstrip(".")


def _is_module(public: str) -> bool:
    path = _to_peer_path(public)
    return path in _PATHS or bool(find_source(PUBLIC, path) or find_source(PACKAGE, path))


@functools.cache
def _list_peer_words() -> frozenset[str]:
    sources = (source for folder in find_folders(PACKAGE) for source in Path(folder).rglob("*.py"))
    return frozenset().union(*(search_source(source, r"^(?:class |def |)(\w+) ?[(:=]") for source in sources))


def borrow(public: str, name: str) -> Any:
    """For the `__getattr__` of the package and of its modules."""
    root = sys.modules[PUBLIC]
    if name.startswith("__") or not name.isidentifier():
        raise AttributeError(f"module {public!r} has no attribute {name!r}")
    if name in root.__all__:
        return getattr(root, name)
    if name == "ToTensorV2":
        return importlib.import_module(f"{PUBLIC}.pytorch").ToTensorV2
    # The package also has the modules of `augmentations`, as in `A.geometric`.
    for path in [f"{public}.{name}", *[f"{PUBLIC}.augmentations.{name}"] * (public == PUBLIC)]:
        if _is_module(path):
            return importlib.import_module(path)
    if name in _list_peer_words():
        path = _to_peer_path(public)
        # A path of 1.3.1's is not in the installed version.
        theirs = import_albumentations(path if find_source(PACKAGE, path) else "", name)
        if hasattr(theirs, name):
            return getattr(theirs, name)
    advice = "The installed Albumentations has none there either"
    if not find_folders(PACKAGE):
        advice = (
            f"If {name} is one of Albumentations' names, it comes from there: pip install albumentations=={VERSION}"
        )
    raise make_lookup_error(f"module {public!r} has no attribute {name!r}. {advice}", sys._getframe(1))


def borrow_missing_names(public: str) -> None:
    vars(sys.modules[public])["__getattr__"] = functools.partial(borrow, public)


class _Borrower(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """The last finder, so it is asked only for modules that stoker has no file for."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.startswith(f"{PUBLIC}.") and _is_module(name) else None

    def exec_module(self, module: ModuleType) -> None:
        path = _to_peer_path(module.__name__)
        defined = search_source(find_source(PACKAGE, path), r"^(?:class|def) ([^\W_]\w*)")
        vars(module)["__all__"] = list(sys.modules[PUBLIC].__all__) if path in _PATHS else sorted(defined)
        borrow_missing_names(module.__name__)


def install() -> None:
    if not any(isinstance(finder, _Borrower) for finder in sys.meta_path):
        sys.meta_path.append(_Borrower())
    borrow_missing_names(PUBLIC)
