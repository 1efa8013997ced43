"""What the replacements in Albumentations do."""

import functools
import sys
import traceback
from collections import UserDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stoker._accel.albumentations.translation import Translation, Untranslatable
from stoker._accel.albumentations.verification import call_checked
from stoker._accel.record import record
from stoker._accel.twins.modes import mode
from stoker._core.trouble import is_machine_trouble
from stoker._frontends.albumentations.compiled import Pipeline
from stoker._frontends.albumentations.compose import Compose
from stoker._frontends.albumentations.randomness import RandomSource
from stoker._frontends.albumentations.running import call_user_code
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.pipelines import Objects, Survey
from stoker._lazy.report import Event
from stoker._lazy.tracers import GraphBreak

Function = Callable[..., Any]


class _LateParams(UserDict[str, Any]):
    """Parameters with a map of noise or the like, which is computed if someone looks."""

    def __init__(self, twin: Any) -> None:
        self._twin = twin

    @functools.cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        params: dict[str, Any] = self._twin.params
        return params

    def copy(self) -> Any:
        return self.data.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.data,)


def _call_twin(translation: Translation, data: dict[str, Any]) -> Any:
    results = translation.twin(**data)
    for original, twin in translation.pairs:
        is_late = LazyArray in map(type, twin._params.values())
        original.params = _LateParams(twin) if is_late else twin.params
    return results


def _is_from_user_code(error: Exception) -> bool:
    return any(frame.f_code is call_user_code.__code__ for frame, _ in traceback.walk_tb(error.__traceback__))


def call(original: Function, part: Any, data: dict[str, Any]) -> Any:
    if mode.get() or not getattr(part, "main_compose", True):
        return original(part, **data)
    try:
        translation = Translation(part)
        if not (record.reports or record.verifies):
            return _call_twin(translation, data)
        names = ", ".join(type(twin).__name__ for _, twin in translation.pairs)
        event, run = Event("fused", names or "Compose", ""), functools.partial(_call_twin, translation, data)
        if not record.wants_check(names):
            return record.call(event, run)
        results = call_checked(part, names, run, data)
        record.count(event)
        return results
    except Exception as error:
        if _is_from_user_code(error) or is_machine_trouble(error):
            raise
        # The original then raises its own error, or shows that there is none.
        reason = str(error) if isinstance(error, Untranslatable) else f"stoker's own refuses it: {error}"
    return record.call(Event("fallback", type(part).__name__, "", reason), original, part, **data)


def keep_generator(part: Any, is_given: bool) -> None:
    """An object that a loader's sample has just seeded must draw from that seed, and not from the sample's place."""
    if is_given or part.seed is not None:
        RandomSource().adopt(part.py_random)


@dataclass(frozen=True)
class _OriginalPipeline:
    """An object of Albumentations' that one of stoker's data sets has as its transform."""

    original: Any

    def _translate(self) -> Pipeline:
        try:
            return Pipeline(Translation(self.original).twin)
        except Untranslatable:
            return Pipeline(Compose([self.original]))

    def __call__(self, image: Any) -> Any:
        if record.reports or record.verifies:
            return self.original(image=image.compute() if isinstance(image, LazyArray) else image)["image"]
        return self._translate()(image)

    def call_with_objects(self, image: Any, objects: Objects) -> tuple[Any, Objects]:
        return self._translate().call_with_objects(image, objects)

    def note(self, image: LazyArray) -> LazyArray:
        return self._translate().note(image)

    def survey(self, image: LazyArray) -> Survey:
        if record.verifies:
            raise GraphBreak("--verify compares each transform")
        return self._translate().survey(image)


def find_pipeline(transform: Any) -> _OriginalPipeline | None:
    """A subclass with a `__call__` of its own may take anything, so it is called like any other function."""
    peer, cls = sys.modules["albumentations"], type(transform)
    owner = next((base for base in cls.__mro__ if "__call__" in vars(base)), object)
    is_part = peer.BaseCompose in owner.__mro__ or peer.BasicTransform in owner.__mro__
    return _OriginalPipeline(transform) if is_part and owner.__module__.startswith("albumentations.") else None
