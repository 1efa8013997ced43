"""Puts the replacements into Albumentations."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from stoker._accel.patches import Patcher, Patches
from stoker._frontends.albumentations.peer import VERSION
from stoker._frontends.vision.twins.names import get_home
from stoker._lazy.arrays.pipelines import TRANSLATORS

Function = Callable[..., Any]


def _replace_call(original: Function, call: Function) -> Function:
    @functools.wraps(original)
    def replacement(self: Any, /, *arguments: Any, **data: Any) -> Any:
        return original(self, *arguments, **data) if arguments else call(original, self, data)

    return replacement


def _replace_seeding(original: Function, keep_generator: Function) -> Function:
    @functools.wraps(original)
    def replacement(self: Any, /, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)
        keep_generator(self, original.__name__ == "set_random_state")

    return replacement


def _patch(albumentations: ModuleType, patches: Patches) -> None:
    version = getattr(albumentations, "__version__", "?")
    if not patches.check_version("Albumentations", version, (VERSION,), "it is left as it is"):
        return
    calls = importlib.import_module("stoker._accel.albumentations.calls")
    replacements = {"BasicTransform": calls.call_transform, "Compose": calls.call_compose}
    replacements |= dict.fromkeys(["OneOf", "OneOrOther", "Sequential", "SomeOf"], calls.call_container)
    for name, call in replacements.items():
        cls = getattr(albumentations, name)
        if get_home(original := vars(cls)["__call__"]) == "albumentations":
            patches.set(cls, "__call__", _replace_call(original, call))
    for cls in albumentations.BasicTransform, albumentations.BaseCompose:
        for name in "set_random_seed", "set_random_state":
            patches.set(cls, name, _replace_seeding(vars(cls)[name], calls.keep_generator))
    TRANSLATORS.append(calls.find_pipeline)
    patches.on_undo(TRANSLATORS.remove, calls.find_pipeline)


PATCHERS: dict[str, Patcher] = {"albumentations": _patch}
