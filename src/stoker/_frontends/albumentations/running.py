"""Runs one part of a container: fused if it is stoker's own, and otherwise on real values, between programs."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from stoker._core.profile import Activity, call_timed, this_thread
from stoker._frontends.albumentations.hooks import Hooks
from stoker._frontends.albumentations.parts import Part
from stoker._frontends.albumentations.peer import list_peer_classes
from stoker._frontends.albumentations.randomness import seed_peer_part
from stoker._frontends.albumentations.sample import NOTHING, Sample, calling_sample
from stoker._lazy.report import report_fallback

T = TypeVar("T")


def walk(parts: Iterable[Any]) -> Iterator[Any]:
    """The parts at any depth, each container before what it holds."""
    for part in parts:
        yield part
        if isinstance(inner := getattr(part, "transforms", None), list | tuple):
            yield from walk(inner)


def call_within(sample: Sample, function: Callable[..., T], *arguments: Any) -> T:
    """Transforms that the function calls take the sample's draws."""
    token = calling_sample.set(sample)
    try:
        return function(*arguments)
    finally:
        calling_sample.reset(token)


def _name_part(part: object) -> str:
    return getattr(part, "__name__", None) or type(part).__name__


def call_as_user_code(part: object, function: Callable[..., T], *arguments: Any) -> T:
    """Times it for `stats()`."""
    if this_thread.profile is None:
        return function(*arguments)
    return call_timed(Activity("user code", _name_part(part), mode="data set"), function, *arguments)


def call_user_code(part: object, sample: Sample, function: Callable[..., T], *arguments: Any) -> T:
    result: T = call_as_user_code(part, call_within, sample, function, *arguments)
    return result


def _run_on_real_values(part: Any, sample: Sample, function: Callable[[dict[str, Any]], Any]) -> None:
    results = call_user_code(part, sample, function, sample.compute())
    if type(results) is not dict and not isinstance(results, Mapping):
        raise TypeError(f"{_name_part(part)} must return a dictionary of targets, not {type(results).__name__}")
    sample.replace(results)
    if sample.applied is not None and not hasattr(part, "transforms") and (params := getattr(part, "params", None)):
        sample.applied.append((type(part).__name__, dict(params)))


def _call(part: Any, force: bool, data: dict[str, Any]) -> Any:
    # A plain function would take `force_apply` for a target.
    return part(force_apply=True, **data) if force and hasattr(part, "p") else part(**data)


def _prepare_foreign(parts: Iterable[Any], sample: Sample) -> None:
    """Albumentations' objects have generators of their own, which would repeat each other in a loader's workers."""
    for part in parts:
        if isinstance(part, Part):
            _prepare_foreign(() if isinstance(part, Hooks) else getattr(part, "transforms", ()), sample)
        elif classes := list_peer_classes(part):
            report_fallback(type(part).__name__, "Albumentations", f"it is an instance of that package's {classes[0]}")
            if hasattr(part, "set_random_state"):
                seed_peer_part(part, sample.rng)


def _run_by_call(part: Any, sample: Sample, force: bool) -> None:
    _prepare_foreign([part], sample)
    _run_on_real_values(part, sample, functools.partial(_call, part, force))


def _run_unusual(part: Any, sample: Sample, force: bool) -> None:
    if (
        not isinstance(part, Part)
        or part._has_own_call
        or not part._additional_targets.items() <= sample.aliases.items()
    ):
        _run_by_call(part, sample, force)
    elif not part._has_hooks and part._HOOKS.isdisjoint(part.__dict__):
        outer = sample.rng
        sample.rng = part._random_source.begin_call() if part._has_own_seed else outer
        part._run(sample, force)
        sample.rng = outer
    elif not isinstance(part, Hooks):
        _run_by_call(part, sample, force)
    elif call_within(sample, part._decide, force):  # where it does not apply, it does not end a program
        _run_on_real_values(part, sample, part._call_hooks)


def run_part(part: Any, sample: Sample, force: bool = False) -> None:
    if (
        getattr(type(part), "_is_fused", False)
        and not part._has_own_seed
        and (part._additional_targets is NOTHING or part._additional_targets == sample.aliases)
        and part._HOOKS.isdisjoint(part.__dict__)
    ):
        part._run(sample, force)
    else:
        _run_unusual(part, sample, force)
    if sample.filters:
        sample.filter()
