"""Runs Albumentations' transforms beside their twins, with the same parameters.

The bounds are those of one step, and a later step can amplify a difference. So each step is compared on the same
input, and a fused run with its own steps one by one.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._accel.albumentations.translation import Translation
from stoker._accel.record import record
from stoker._accel.twins.modes import Mode, call_in_mode
from stoker._frontends.albumentations.base_compose import BaseCompose
from stoker._frontends.albumentations.conversions import PIXELS, ROWS

# The bounds of docs/albumentations.md.
_LEVELS, _OF_RANGE, _OF_COORDINATES, _OUTLIERS = 1, 1e-4, 1e-3, 0.001


def _compare_target(key: str, name: str, ours: Any, theirs: Any, is_exact: bool, blends: bool) -> str | None:
    got, expected = np.asarray(ours), np.asarray(theirs)
    if not got.size and not expected.size:
        return None
    if got.dtype == np.int64 and expected.dtype == np.int32:
        expected = expected.astype(np.int64)  # OpenCV has narrowed it
    if got.shape != expected.shape or (name in PIXELS and got.dtype != expected.dtype):
        return f"{key} is {got.dtype} {got.shape}, and the original's {expected.dtype} {expected.shape}"
    if is_exact or expected.dtype.kind not in "iuf":
        return None if np.array_equal(got, expected, expected.dtype.kind == "f") else f"{key} differs"
    if expected.dtype.kind == "f":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
        allowed = _OF_COORDINATES if name in ROWS else _OF_RANGE * largest
    else:
        allowed = _LEVELS * (blends or name.startswith(("image", "volume")))
    beyond = ~np.isclose(got.astype(float), expected.astype(float), rtol=0, atol=allowed, equal_nan=True)
    if (count := np.count_nonzero(beyond)) <= (name in PIXELS) * _OUTLIERS * expected.size:
        return None
    most = np.abs(got[beyond].astype(float) - expected[beyond]).max()
    return f"{count:,} of {expected.size:,} values of {key} differ by more than {allowed:.3g}, up to {most:.3g}"


def _list_targets(part: Any, data: dict[str, Any]) -> dict[str, str]:
    names = {key: part._additional_targets.get(key, key) for key, value in data.items() if value is not None}
    return {key: name for key, name in names.items() if name in PIXELS or name in ROWS}


def _find_difference(part: Any, ours: dict[str, Any], theirs: dict[str, Any], is_exact: bool = False) -> str | None:
    blends_masks = bool(getattr(part, "mask_interpolation", 0))
    for key, name in _list_targets(part, theirs).items():
        if difference := _compare_target(key, name, ours[key], theirs[key], is_exact, blends_masks):
            return difference
    return None


def _has_own_noise(twin: Any) -> bool:
    """Whether the parameters hold only a seed, from which each library makes other numbers."""
    fill = getattr(twin, "fill", None)
    return type(twin).__name__ == "ISONoise" or (isinstance(fill, str) and fill.startswith("random"))


class _CheckedStep:
    """Takes a twin's place, as a function between programs."""

    def __init__(self, original: Any, twin: Any) -> None:
        self._original, self._twin, self.p = original, twin, twin.p
        self.available_keys = twin.available_keys

    def __call__(self, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        original, twin = self._original, self._twin
        results: dict[str, Any] = twin(force_apply=force_apply, **data)
        original.params = twin.params
        if original.params and not _has_own_noise(twin):
            given = copy.deepcopy({key: data[key] for key in _list_targets(twin, data)})
            try:
                with record.pause():
                    expected = call_in_mode(Mode.ORIGINAL, original.apply_with_params, original.params, **given)
            except Exception as error:
                difference: str | None = f"it gives a result, and the original raises {type(error).__name__}: {error}"
            else:
                difference = _find_difference(twin, results, expected)
            record.add_check(type(twin).__name__, difference)
        return results


def _with_checks(twin: Any, originals: dict[int, Any]) -> Any:
    if BaseCompose in type(twin).__mro__:
        twin.transforms = [_with_checks(part, originals) for part in twin.transforms]
    return _CheckedStep(originals[id(twin)], twin) if id(twin) in originals else twin


def call_checked(part: Any, names: str, call_fused: Callable[[], Any], data: dict[str, Any]) -> Any:
    """Returns the twin's results, and leaves the generator as that does. The user's code runs only once."""
    translation = Translation(part)
    rng = translation.twin.py_random
    stepwise = _with_checks(translation.twin, {id(twin): original for original, twin in translation.pairs})
    if not translation.is_whole or len(translation.pairs) < 2:
        return stepwise(**data)
    start = rng.getstate()
    expected = stepwise(**data)
    rng.setstate(start)
    results = call_fused()
    record.add_check(f"{names}: fused, against one by one", _find_difference(part, results, expected, is_exact=True))
    return results
