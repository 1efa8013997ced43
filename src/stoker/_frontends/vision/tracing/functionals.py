"""Makes a public functional from its body, which is written for tracers."""

import enum
import functools
import inspect
import math
from collections.abc import Callable, Collection, Hashable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch

from stoker._compiler.cache import ProgramCache
from stoker._frontends.vision.tracing.foreign import call_outside_torch_compile
from stoker._frontends.vision.tracing.inputs import as_plain_tensor, signature_of
from stoker._frontends.vision.tracing.programs import CompiledFunction, choose_rows
from stoker._lazy.kinds import TENSORS, Kind, kind_of_class, own_kind
from stoker._lazy.programs import NUMBER, Signature
from stoker._lazy.trace import current_trace, prefix_errors
from stoker._lazy.tracers import GraphBreak, PointsTracer, Tracer, class_of, kind_of, require_usable
from stoker._lazy.trees import flatten, unflatten

P = ParamSpec("P")
T = TypeVar("T")

# An argument's name, its structure, and for each leaf the type of an input, or a pair of a constant and its type.
_Template = tuple[str, Hashable, tuple[Any, ...]]

_NUMBERS, _CONSTANTS = (int, float), (int, float, str, enum.Enum)
_NAMES = {
    Kind.PIL: "PIL images",
    Kind.ARRAY: "NumPy arrays",
    Kind.TENSOR: "tensors",
    Kind.IMAGE: "Image",
    Kind.VIDEO: "Video",
    Kind.MASK: "Mask",
    Kind.BOXES: "BoundingBoxes",
    Kind.KEYPOINTS: "KeyPoints",
}


class Dispatch:
    """Which inputs a functional takes: some kinds, and the classes that users have registered kernels for."""

    def __init__(self, kinds: Kind) -> None:
        self.kinds = kinds
        self.kernels: dict[type, Callable[..., Any]] = {}

    def find_user_kernel(self, value: object) -> Callable[..., Any] | None:
        for cls in class_of(value).__mro__ if self.kernels else ():
            if cls in self.kernels and current_trace():
                raise GraphBreak(f"a kernel of the user's is registered for {cls.__name__}")
            if cls in self.kernels or own_kind(cls):
                return self.kernels.get(cls)
        return None

    def takes(self, value: object) -> bool:
        return self.find_user_kernel(value) is not None or kind_of(value) in self.kinds

    def check(self, value: object) -> None:
        if kind_of(value) not in self.kinds:
            taken = ", ".join(name for kind, name in _NAMES.items() if kind in self.kinds)
            raise TypeError(f"it takes {taken}, not {class_of(value).__name__}")


def _as_numbers(value: Any) -> Any:
    if isinstance(value, torch.Tensor | np.ndarray | np.generic) and math.prod(value.shape[1:]) == 1:
        return value.reshape(-1).tolist() if value.ndim else value.item()
    return tuple(value) if isinstance(value, torch.Size) else value


def _add_inputs(leaves: list[Any], varies: bool, inputs: list[Any], signatures: list[Signature]) -> tuple[Any, ...]:
    """Returns the leaves as a `_Template` lists them. The first leaf of a call is always an input."""
    listed: list[Any] = []
    for leaf in leaves:
        leaf = _as_numbers(leaf) if varies and type(leaf) not in _NUMBERS else leaf
        number = varies and isinstance(leaf, _NUMBERS)
        if number or not inputs or kind_of_class(type(leaf)) is not Kind.OTHER:
            listed.append(type(leaf))
            inputs.append(leaf)
            signatures.append(NUMBER if number else signature_of(leaf))
        else:
            listed.append((leaf, type(leaf)))
    return tuple(listed)


class _Eager:
    """Runs a body on real values. Numbers that vary are inputs of the program, so new ones compile nothing."""

    def __init__(self, body: Callable[..., Any], varying: Collection[str]) -> None:
        self._body, self._varying = body, varying
        self._names = list(inspect.signature(body).parameters)
        self._programs: ProgramCache[CompiledFunction] = ProgramCache()
        assert set(varying) <= set(self._names), f"{body.__name__} lacks some of {varying}"

    def __call__(self, arguments: dict[str, Any]) -> Any:
        inputs: list[Any] = []
        signatures: list[Signature] = []
        templates: list[_Template] = []
        for name, argument in arguments.items():
            varies, cls = name in self._varying, type(argument)
            if varies and cls in _NUMBERS:
                templates.append((name, None, (cls,)))
                inputs.append(argument)
                signatures.append(NUMBER)
            elif inputs and (argument is None or (not varies and isinstance(argument, _CONSTANTS))):
                templates.append((name, None, ((argument, cls),)))
            else:
                leaves, structure = flatten(_as_numbers(argument) if varies else argument)
                templates.append((name, structure, _add_inputs(leaves, varies, inputs, signatures)))
        rows = choose_rows(inputs, signatures, False)

        def compile() -> CompiledFunction:
            return CompiledFunction(functools.partial(self._trace, templates), signatures, rows)

        try:
            hash(key := (rows, torch.get_default_dtype(), *signatures, *templates))
        except TypeError:
            return compile()(inputs)
        return self._programs.get(key, compile)(inputs)

    def _trace(self, templates: list[_Template], inputs: list[Any]) -> Any:
        given = map(require_usable, inputs)
        arguments = {
            name: unflatten([leaf[0] if type(leaf) is tuple else next(given) for leaf in leaves], structure)
            for name, structure, leaves in templates
        }
        trace = current_trace()
        assert trace is not None
        with trace.attribute_to(self._body.__name__):
            return self._body(**arguments)


def functional(
    kinds: Kind, varying: Collection[str] = (), *, on_real_values: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The body gets a tracer of one of `kinds` first.

    Each number in the arguments named by `varying`, alone or in a sequence, may arrive as a column. Tensors in other
    arguments arrive as tracers. The body need not heed `inplace`. With `on_real_values`, no program is made for a
    call: the body gets what was passed, real or traced.
    """

    def decorate(body: Callable[P, T]) -> Callable[P, T]:
        dispatch, eager = Dispatch(kinds), _Eager(body, varying)
        signature = inspect.signature(body)
        names = list(signature.parameters)

        @functools.wraps(body)
        def call(*positional: Any, **named: Any) -> Any:
            if torch.compiler.is_dynamo_compiling():
                return call_outside_torch_compile(call, *positional, **named)
            arguments = dict(zip(names, positional, strict=False), **named)
            if len(arguments) != len(positional) + len(named) or names[0] not in arguments:
                signature.bind(*positional, **named)  # raises
            inpt = arguments[names[0]]
            if kernel := dispatch.find_user_kernel(inpt):
                bound = signature.bind(*positional, **named)
                bound.apply_defaults()
                return kernel(inpt, **{name: bound.arguments[name] for name in names[1:]})
            if isinstance(inpt, Tracer):
                dispatch.check(inpt if on_real_values else require_usable(inpt))
                if isinstance(inpt, PointsTracer) and inpt.kind is Kind.TENSOR:
                    raise GraphBreak("it takes boxes or key points for an image")
                if arguments.get("inplace") and inpt.untouched:
                    raise GraphBreak("it writes into its input")
                return body(*positional, **named)
            if kind_of(inpt) not in kinds:
                with prefix_errors(body.__name__):
                    dispatch.check(inpt)
            if on_real_values:
                return body(*positional, **named)
            result = eager({names[0]: inpt, **arguments})
            if arguments.get("inplace") and kind_of(inpt) in TENSORS:
                as_plain_tensor(inpt).copy_(as_plain_tensor(result))
                return inpt
            return result

        call.dispatch = dispatch  # type: ignore[attr-defined]
        return call

    return decorate
