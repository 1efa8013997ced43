"""Hands to an installed torchvision what torch must compute itself."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from stoker._frontends.vision.interpolation import InterpolationMode
from stoker._frontends.vision.peer import has_torchvision, import_torchvision

HAS_PEER = has_torchvision()

# Gets torchvision's `v2.functional`, and then a call's arguments.
PeerForm = Callable[..., Any]


def make_namesake_form(name: str) -> PeerForm:
    return lambda F, *arguments: getattr(F, name)(*arguments)


def call_peer(form: PeerForm, arguments: tuple[Any, ...]) -> Any:
    from stoker._frontends.vision.tracing import peer_functionals  # it takes a second

    modes = peer_functionals.INTERPOLATION_MODES
    given = [modes[value.value] if type(value) is InterpolationMode else value for value in arguments]
    return form(peer_functionals.F, *given)


def refuse(name: str, reason: str, form: PeerForm | None) -> NoReturn:
    cure = "apply it beforehand, to a detached tensor on the CPU or a CUDA device"
    if form is None:
        raise RuntimeError(f"{name}: {reason}, and stoker cannot do this with torch's operations: {cure}")
    raise RuntimeError(f"{name}: {reason}, for which stoker needs torchvision: pip install torchvision, or {cure}")


def find_scriptable(module: str, name: str) -> Any:
    """torchvision's function or class. `torch.jit.script` compiles source code, and cannot read ours."""
    found = getattr(import_torchvision(module, f"torch.jit.script of {name}"), name, None)
    return found or refuse_scripting(name, "torchvision has nothing of that name")


def refuse_scripting(name: str, reason: str) -> NoReturn:
    raise RuntimeError(
        f"{name}: stoker lets torch.jit.script compile torchvision's code in place of its own, but {reason}. "
        "Use torch.jit.trace or torch.export, or apply it outside the model"
    )


def make_scriptable(function: Callable[..., Any], module: str) -> None:
    vars(function)["__prepare_scriptable__"] = functools.partial(find_scriptable, module, function.__name__)


def make_scriptable_twin(transform: Any, module: str, name: str) -> Any:
    """torchvision's transform of that name with the same attributes, as `torch.jit.script` wants it."""
    twin = object.__new__(find_scriptable(module, name))
    for key, value in transform.__getstate__().items():
        vars(twin)[key] = value.copy() if isinstance(value, dict) else call_peer(lambda F, given: given, (value,))
    return twin.__prepare_scriptable__() if hasattr(twin, "__prepare_scriptable__") else twin
