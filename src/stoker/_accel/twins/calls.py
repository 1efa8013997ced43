"""What the replacements in torchvision do."""

from collections.abc import Callable, Hashable
from typing import Any

import torch

from stoker._accel.record import record
from stoker._accel.twins.modes import Mode, mode
from stoker._accel.twins.pairing import PairingWatch
from stoker._accel.twins.verification import INCOMPARABLE, check_functional, check_run
from stoker._core.trouble import is_machine_trouble
from stoker._frontends.vision.tracing.chains import name_of
from stoker._frontends.vision.tracing.inputs import signature_of
from stoker._frontends.vision.tracing.recording import is_recording
from stoker._frontends.vision.twins.counterparts import FUNCTIONS
from stoker._frontends.vision.twins.names import PIL_ONLY, PRESETS
from stoker._frontends.vision.twins.originals import find_obstacle
from stoker._frontends.vision.twins.plans import Run, Translator, Twin
from stoker._frontends.vision.twins.translation import Untranslatable
from stoker._lazy.report import Event

Function = Callable[..., Any]

_RECORDING = "torch is tracing or mapping the call"

_refusals: dict[Hashable, str] = {}
_watch = PairingWatch()


def _call_recorded(twin: Twin, run: Run, sample: Any, several: bool) -> Any:
    call = twin.transform._compiled_call
    event = Event("fused", ", ".join(cls.__name__ for cls in run.classes), "")
    if record.wants_check(run.classes):
        return check_run(_translator, run, lambda: record.call(event, call, sample, several), sample, several)
    return record.call(event, call, sample, several)


def _call_twin(twin: Twin, run: Run, sample: Any, several: bool) -> Any:
    if record.reports or record.verifies or _watch.suspect:
        return _watch.call(_call_recorded, twin, run, sample, several)
    return twin.transform._compiled_call(sample, several)


_translator = Translator(draws=True, call_twin=_call_twin)


def _fall_back(name: str, reason: str, original: Function, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if not record.reports:
        return original(*arguments, **options)
    return record.call(Event("fallback", name, "", reason), original, *arguments, **options)


def call_compose(takes_several: bool, original: Function, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    count = len(arguments) - 1
    steps = getattr(arguments[0], "transforms", ()) if arguments else ()
    is_usual = not options and (count == 1 or (takes_several and count > 1)) and type(steps) in (list, tuple) and steps
    if not is_usual or mode.get() or is_recording():
        return original(*arguments, **options)
    return _translator.call_in_order(steps, arguments[1:] if count > 1 else arguments[1], count > 1)


def call_transform(cls: type, original: Function, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    step, count = arguments[0], len(arguments) - 1
    if mode.get():
        return original(*arguments, **options)
    if is_recording():
        return _fall_back(name_of(step), _RECORDING, original, arguments, options)
    try:
        run = _translator.find_run(step)
    except Untranslatable as error:
        reason = str(error) if type(step) is cls else f"it is a subclass of {cls.__name__}"
    else:
        if count and not options:
            return _translator.call_run(run, arguments[1:] if count > 1 else arguments[1], count > 1)
        reason = "its input is passed by name"
    if cls.__module__ == PRESETS:
        return _fall_back(name_of(step), reason, original, arguments, options)
    _watch.add_suspect(name_of(step))
    return _watch.call(_fall_back, name_of(step), reason, original, arguments, options)


def call_functional(
    module: str, name: str, original: Function, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    if not arguments or mode.get() is Mode.ORIGINAL or (name in PIL_ONLY and isinstance(arguments[0], torch.Tensor)):
        return original(*arguments, **options)
    first, function = arguments[0], FUNCTIONS[module][name]
    if reason := find_obstacle(first) or (_refusals and _refusals.get((function, signature_of(first)))):
        return _fall_back(name, reason, original, arguments, options)
    token = mode.set(Mode.ORIGINAL)
    try:
        if not (record.reports or record.verifies):
            return function(*arguments, **options)
        if token.old_value is Mode.CHECKED:
            return check_functional(name, function, original, arguments, options, fused=True)
        if name not in INCOMPARABLE and record.wants_check(function):
            check_functional(name, function, original, arguments, options, fused=False)
        return record.call(Event("fused", name, ""), function, *arguments, **options)
    except Exception as error:  # the original then raises its own error, or shows that there is none
        reason, may_pass = f"stoker's own refuses it: {error}", is_machine_trouble(error)
    finally:
        mode.reset(token)
    result = _fall_back(name, reason, original, arguments, options)
    if not may_pass:
        _refusals[function, signature_of(first)] = reason
    return result
