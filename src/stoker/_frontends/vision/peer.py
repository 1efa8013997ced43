"""The one place that imports torchvision, which is optional."""

import importlib
import importlib.abc
import importlib.util
import inspect
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from stoker._core import peers

# The modules that `preload` can run without their package, each with those of torchvision's that it imports.
_RETURN_TYPE, _TV_TENSOR = "tv_tensors._torch_function_helpers", "tv_tensors._tv_tensor"
_PRELOADABLE = {
    _RETURN_TYPE: (),
    _TV_TENSOR: (_RETURN_TYPE,),
    **{f"tv_tensors._{name}": (_TV_TENSOR,) for name in ("image", "video", "mask", "bounding_boxes", "keypoints")},
    "utils": (),
    "datasets.vision": ("utils",),
    "datasets.folder": ("datasets.vision",),
    "datasets.coco": ("datasets.vision",),
}


def has_torchvision() -> bool:
    return bool(peers.find_folders("torchvision"))


def find_source(module: str) -> Path | None:
    return peers.find_source("torchvision", module)


def import_torchvision(module: str, wanted: str) -> ModuleType:
    """`module` is a path below the package. `wanted` names what needs it, for the error if it is missing."""
    try:
        import torchvision
    except ImportError as error:
        raise ImportError(f"stoker needs torchvision for {wanted}: pip install torchvision") from error
    return importlib.import_module(f"{torchvision.__name__}.{module}".rstrip("."))


def get_imported(module: str) -> ModuleType | None:
    """A module below the package, if something has imported it already."""
    return sys.modules.get(f"torchvision.{module}")


class _Preloaded(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Keeps the preloaded modules until torchvision imports them, so that each of their classes exists once."""

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.modules or (real := PathFinder.find_spec(name, path)) is None:
            return None
        same_file = real.origin == self.modules[name].__file__
        return ModuleSpec(name, self, origin=real.origin, loader_state=real) if same_file else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self.modules.pop(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = module.__spec__ and module.__spec__.loader_state


_preloaded = _Preloaded()


def _run_alone(module: str) -> ModuleType | None:
    name, source = f"torchvision.{module}", find_source(module)
    if source is None or (spec := importlib.util.spec_from_file_location(name, source)) is None or spec.loader is None:
        return None
    needed = {found.__name__: found for found in map(preload, _PRELOADABLE[module]) if found is not None}
    loaded = importlib.util.module_from_spec(spec)
    if _preloaded not in sys.meta_path:
        sys.meta_path.insert(0, _preloaded)
    sys.modules.update(needed)
    try:
        spec.loader.exec_module(loaded)
    finally:
        for other in needed if "torchvision" not in sys.modules else ():
            del sys.modules[other]
    # In another version the module may import its package, which then has a copy of its own.
    if "torchvision" in sys.modules:
        return importlib.import_module(name)
    # `typing.get_type_hints` would look for the module in `sys.modules`.
    for cls in vars(loaded).values():
        if isinstance(cls, type) and cls.__module__ == name and inspect.get_annotations(cls):
            cls.__annotations__ = inspect.get_annotations(cls, globals=vars(loaded), eval_str=True)
    return _preloaded.modules.setdefault(name, loaded)


def preload(module: str) -> ModuleType | None:
    """A module that defines base classes of ours, or None if torchvision is missing or cannot be imported.

    Importing the package takes a second and much memory, and these modules need none of it. So one is run alone, and
    becomes part of the package if that is ever imported.
    """
    name = f"torchvision.{module}"
    if not has_torchvision() or name in _preloaded.modules:
        return _preloaded.modules.get(name)
    try:
        return importlib.import_module(name) if "torchvision" in sys.modules else _run_alone(module)
    except Exception:  # whoever imports a broken torchvision sees the error, and nobody else has anything to mix
        return None


def find_base(module: str, name: str) -> Any:
    """torchvision's class, for ours of that name to derive from. If there is none, a class that adds nothing."""
    return getattr(preload(module), name, None) or type(f"_No{name}", (), {"__slots__": ()})
