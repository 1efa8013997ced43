"""Makes a public functional from its body, which is written for tracers."""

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
        key: list[Any] = []
        recipes: list[tuple[str, Hashable, list[tuple[int | None, Any]]]] = []
        for name, argument in arguments.items():
            varies = name in self._varying
            leaves, structure = flatten(_as_numbers(argument) if varies else argument)
            recipe: list[tuple[int | None, Any]] = []
            for leaf in leaves:
                leaf = _as_numbers(leaf) if varies else leaf
                number = varies and isinstance(leaf, int | float)
                if number or not inputs or kind_of_class(type(leaf)) is not Kind.OTHER:
                    recipe.append((len(inputs), type(leaf)))
                    inputs.append(leaf)
                    signatures.append(NUMBER if number else signature_of(leaf))
                else:
                    recipe.append((None, leaf))
                    key.append(type(leaf))
            recipes.append((name, structure, recipe))
            key.append((name, structure, *recipe))
        rows = choose_rows(inputs, signatures, False)
        compile_ = functools.partial(CompiledFunction, functools.partial(self._define, recipes), signatures, rows)
        try:
            hash(full_key := (rows, torch.get_default_dtype(), *signatures, *key))
        except TypeError:
            return compile_()(inputs)
        return self._programs.get(full_key, compile_)(inputs)

    def _define(self, recipes: list[Any], inputs: list[Any]) -> Any:
        arguments = {
            name: unflatten([leaf if at is None else require_usable(inputs[at]) for at, leaf in recipe], structure)
            for name, structure, recipe in recipes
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
