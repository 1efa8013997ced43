"""What the replacements in Albumentations do."""

import contextlib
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
from stoker._frontends.albumentations.randomness import RandomSource, is_replaced, pin, seed_peer_part
from stoker._frontends.albumentations.running import call_user_code
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.pipelines import Objects, Survey
from stoker._lazy.report import Event
from stoker._lazy.tracers import GraphBreak

Function = Callable[..., Any]

# Alone, each only copies its pixels or looks them up, which takes less time than a twin could save.
_QUICK = frozenset(
    {"CenterCrop", "Crop", "RandomCrop", "Pad", "PadIfNeeded", "HorizontalFlip", "VerticalFlip", "RandomRotate90"}
    | {"InvertImg", "NoOp", "ToTensorV2"}
)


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
        if LazyArray in map(type, (drawn := twin._params).values()):
            original.params = _LateParams(twin)
        else:
            original.params = twin._list_settings() | drawn if drawn else {}
    return results


def _is_from_user_code(error: Exception) -> bool:
    return any(frame.f_code is call_user_code.__code__ for frame, _ in traceback.walk_tb(error.__traceback__))


def _call_original(original: Function, part: Any, data: dict[str, Any]) -> Any:
    """In a loader it gets generators for this sample, since all workers and epochs have copies of its own."""
    if is_replaced(part.py_random):
        seed_peer_part(part, RandomSource(part.seed, part.py_random).begin_call())
    return original(part, **data)


def _is_quick(part: Any) -> bool:
    """A seeded `Compose` never is, since it may have to draw like a longer one with the same seed."""
    if (name := type(part).__name__) == "Compose":
        is_short = 0 < len(part.transforms) <= 2 and part.seed is None and not part.processors
        return is_short and all(map(_is_quick, part.transforms))
    return name in _QUICK and not (record.verifies or is_replaced(part.py_random))


def call_transform(original: Function, part: Any, data: dict[str, Any]) -> Any:
    return original(part, **data) if _is_quick(part) and not record.reports else _call(original, part, data)


def call_compose(original: Function, part: Any, data: dict[str, Any]) -> Any:
    return (call_transform if part.main_compose else _call_original)(original, part, data)


def call_container(original: Function, part: Any, data: dict[str, Any]) -> Any:
    """If it filters the boxes or key points of a `Compose` that has fallen back, only its parts are translated."""
    return (_call_original if part.check_each_transform else _call)(original, part, data)


def _call(original: Function, part: Any, data: dict[str, Any]) -> Any:
    if mode.get():
        return original(part, **data)
    try:
        translation = Translation(part)
        if not (record.reports or record.verifies):
            return _call_twin(translation, data)
        if _is_quick(part):
            raise Untranslatable("so little work is done as quickly by the original")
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
    return record.call(Event("fallback", type(part).__name__, "", reason), _call_original, original, part, data)


def keep_generator(part: Any, is_given: bool) -> None:
    """An object that a loader's sample has just seeded must draw from that seed, and not from the sample's place."""
    if is_given or part.seed is not None:
        pin(part.py_random, None if is_given else part.seed)


@dataclass(frozen=True)
class _OriginalPipeline:
    """An object of Albumentations' that one of stoker's data sets has as its transform."""

    original: Any

    def _translate(self) -> Pipeline:
        try:
            return Pipeline(Translation(self.original).twin)
        except Untranslatable as error:
            raise GraphBreak(f"the transform is a {type(self.original).__name__}, and {error}") from None

    def _choose(self, image: Any) -> tuple[Pipeline, Any]:
        """The twin takes a lazy image. The original's own call counts for the report, and falls back."""
        if not (record.reports or record.verifies):
            with contextlib.suppress(GraphBreak):
                return self._translate(), image
        return Pipeline(self.original), image.compute() if isinstance(image, LazyArray) else image

    def __call__(self, image: Any) -> Any:
        pipeline, image = self._choose(image)
        return pipeline(image)

    def call_with_objects(self, image: Any, objects: Objects) -> tuple[Any, Objects]:
        pipeline, image = self._choose(image)
        return pipeline.call_with_objects(image, objects)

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
