"""Puts the replacements into torchvision. They load the rest of this package at their first call.

timm's and lightly's transforms need no patch: they are made of torchvision's containers and functionals, and of Pillow.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import PIL.Image

from stoker._accel.patches import Patcher, Patches
from stoker._accel.record import record
from stoker._frontends.vision.twins import names
from stoker._frontends.vision.twins.names import PRESETS, V1, V2, get_home

Function = Callable[..., Any]


@functools.cache
def _load_calls() -> Any:
    return importlib.import_module("stoker._accel.twins.calls")


def _is_tested(package: str, patches: Patches, consequence: str = "it is left as it is") -> bool:
    return patches.check_version(package, sys.modules[package].__version__, names.TESTED_VERSIONS[package], consequence)


def _replace(original: Function, handler: str, patches: Patches, *leading: Any) -> Function:
    """`handler` is a function of `calls`. It gets the leading values, the original, and the call's arguments."""
    is_compiling = sys.modules["torch"].compiler.is_compiling

    @functools.wraps(original)
    def replacement(*arguments: Any, **options: Any) -> Any:
        if is_compiling() or not patches.is_active:
            return original(*arguments, **options)
        return getattr(_load_calls(), handler)(*leading, original, arguments, options)

    vars(replacement)["__prepare_scriptable__"] = lambda: original
    return replacement


def _make_inherited_call(cls: Any) -> Function:
    """Looks `Module.__call__` up each time, since `torch.fx` replaces it while it traces."""

    def __call__(self: Any, *arguments: Any, **options: Any) -> Any:
        return super(cls, self).__call__(*arguments, **options)

    return __call__


def _patch_classes(module: str, listed: list[str], patches: Patches) -> None:
    """`forward` stays, since `torch.jit.script` compiles its source."""
    for cls in (getattr(sys.modules[module], name) for name in listed):
        if "__call__" not in vars(cls) and cls.__module__.startswith("torchvision."):
            patches.set(cls, "__call__", _replace(_make_inherited_call(cls), "call_transform", patches, cls))


def _patch_compose(cls: type, method: str, patches: Patches) -> None:
    if get_home(original := vars(cls).get(method)) == "torchvision":
        patches.set(cls, method, _replace(original, "call_compose", patches, method == "forward"))  # type: ignore[arg-type]


def _patch_v1(torchvision: ModuleType, patches: Patches) -> None:
    if not _is_tested("torchvision", patches):
        return
    _patch_compose(torchvision.transforms.Compose, "__call__", patches)
    _patch_classes(V1, names.RANDOM_TRANSFORMS[V1], patches)
    _patch_classes(PRESETS, names.FIXED_TRANSFORMS[PRESETS], patches)
    module = torchvision.transforms.functional
    for name in names.FUNCTIONALS[module.__name__]:
        if get_home(original := getattr(module, name)) == "torchvision":
            patches.set(module, name, _replace(original, "call_functional", patches, module.__name__, name))
    patches.set(names, "find_call_reason", lambda: "--verify compares each transform" if record.verifies else None)


def _restore_kernel(kernels: dict[type, Function], cls: type, replacement: Function, original: Function) -> None:
    if kernels.get(cls) is replacement:
        kernels[cls] = original


def _patch_v2(v2: ModuleType, patches: Patches) -> None:
    """Replaces the kernels behind the functionals, which also serves subclasses and what was imported by name."""
    if not _is_tested("torchvision", patches):
        return
    _patch_compose(v2.Compose, "forward", patches)
    _patch_classes(V2, names.RANDOM_TRANSFORMS[V2], patches)
    module = v2.functional
    for functional, kernels in module._utils._KERNEL_REGISTRY.items():
        name = functional.__name__
        for cls, original in list(kernels.items()) if name in names.FUNCTIONALS[module.__name__] else ():
            if get_home(original) == "torchvision" and (name not in names.PIL_ONLY or cls is PIL.Image.Image):
                kernels[cls] = _replace(original, "call_functional", patches, module.__name__, name)
                patches.on_undo(_restore_kernel, kernels, cls, kernels[cls], original)


def _check_timm(timm: ModuleType, patches: Patches) -> None:
    _is_tested("timm", patches, "its own transforms are not translated")


PATCHERS: dict[str, Patcher] = {"torchvision": _patch_v1, V2: _patch_v2, "timm": _check_timm}
