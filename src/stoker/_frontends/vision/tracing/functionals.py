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
from stoker._frontends.vision.tracing.binding import SEQUENCES, are_numbers, make_binder
from stoker._frontends.vision.tracing.foreign import call_outside_torch_compile
from stoker._frontends.vision.tracing.inputs import as_plain_tensor, signature_of
from stoker._frontends.vision.tracing.programs import CompiledFunction, choose_rows
from stoker._lazy.kinds import TENSORS, Kind, kind_of_class, own_kind
from stoker._lazy.programs import NUMBER, Signature
from stoker._lazy.trace import Rows, current_trace, prefix_errors
from stoker._lazy.tracers import GraphBreak, PointsTracer, Tracer, class_of, kind_of, require_usable
from stoker._lazy.trees import flatten, unflatten

P = ParamSpec("P")
T = TypeVar("T")

# An argument's structure, and for each leaf the type of an input, or a pair of a constant and its type.
_Template = tuple[Hashable, tuple[Any, ...]]

_NUMBERS, _CONSTANTS = (int, float), (int, float, str, enum.Enum)
_is_compiling, _get_default_dtype = torch.compiler.is_dynamo_compiling, torch.get_default_dtype
_MAX_ACCEPTED_CLASSES = 64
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
        # Real classes that are known to be of these kinds.
        self.accepted: set[type] = set()

    def find_user_kernel(self, value: object) -> Callable[..., Any] | None:
        for cls in class_of(value).__mro__ if self.kernels else ():
            if cls in self.kernels and current_trace():
                raise GraphBreak(f"a kernel of the user's is registered for {cls.__name__}")
            if cls in self.kernels or own_kind(cls):
                return self.kernels.get(cls)
        return None

    def takes(self, value: object) -> bool:
        return type(value) in self.accepted or self.find_user_kernel(value) is not None or kind_of(value) in self.kinds

    def check(self, value: object) -> None:
        if kind_of(value) not in self.kinds:
            taken = ", ".join(name for kind, name in _NAMES.items() if kind in self.kinds)
            raise TypeError(f"it takes {taken}, not {class_of(value).__name__}")


def _as_numbers(value: Any) -> Any:
    if isinstance(value, torch.Tensor | np.ndarray | np.generic) and math.prod(value.shape[1:]) == 1:
        return value.reshape(-1).tolist() if value.ndim else value.item()
    return tuple(value) if isinstance(value, torch.Size) else value


def _split_argument(argument: Any, varies: bool, inputs: list[Any], signatures: list[Signature]) -> _Template:
    """Adds the argument's tensors, and its numbers if they vary, to a program's inputs."""
    leaves, structure = flatten(_as_numbers(argument) if varies else argument)
    listed: list[Any] = []
    for leaf in leaves:
        leaf = _as_numbers(leaf) if varies and type(leaf) not in _NUMBERS else leaf
        number = varies and isinstance(leaf, _NUMBERS)
        if number or kind_of_class(type(leaf)) is not Kind.OTHER:
            listed.append(type(leaf))
            inputs.append(leaf)
            signatures.append(NUMBER if number else signature_of(leaf))
        else:
            listed.append((leaf, type(leaf)))
    return structure, tuple(listed)


class _Eager:
    """Runs a body on real values. Numbers that vary are inputs of the program, so new ones compile nothing."""

    def __init__(self, body: Callable[..., Any], varying: Collection[str]) -> None:
        names = list(inspect.signature(body).parameters)
        self._body, self._varies = body, list(enumerate([name in varying for name in names]))[1:]
        self._programs: ProgramCache[CompiledFunction] = ProgramCache()
        assert set(varying) <= set(names), f"{body.__name__} lacks some of {varying}"

    def run(self, arguments: tuple[Any, ...]) -> Any:
        """The commonest arguments get a shorter key than their template, which is made only for compiling."""
        inputs = [arguments[0]]
        key: list[Any] = [first := signature_of(arguments[0]), _get_default_dtype()]
        for at, varies in self._varies:
            argument = arguments[at]
            cls = type(argument)
            if argument is None:
                key.append(None)
            elif varies and cls in _NUMBERS:
                inputs.append(argument)
                key.append(cls)
            elif not varies and isinstance(argument, _CONSTANTS):
                key.append((argument, cls))
            elif varies and cls in SEQUENCES and are_numbers(argument):
                inputs += argument
                key.append((cls, *map(type, argument)))
            else:
                signatures: list[Signature] = []
                key.append((_split_argument(argument, varies, inputs, signatures), *signatures))
                if any(signature.ndim > 3 for signature in signatures):
                    key.append(self._describe(arguments)[2])
        if first.ndim > 3:
            key.append(self._describe(arguments)[2])
        try:
            hash(frozen := tuple(key))
        except TypeError:
            return self._compile(arguments)(inputs)
        return self._programs.get(frozen, functools.partial(self._compile, arguments))(inputs)

    def _describe(self, arguments: tuple[Any, ...]) -> tuple[list[_Template], list[Signature], Rows]:
        inputs, signatures = [arguments[0]], [signature_of(arguments[0])]
        templates = [_split_argument(arguments[at], varies, inputs, signatures) for at, varies in self._varies]
        return templates, signatures, choose_rows(inputs, signatures, False)

    def _compile(self, arguments: tuple[Any, ...]) -> CompiledFunction:
        templates, signatures, rows = self._describe(arguments)
        return CompiledFunction(functools.partial(self._trace, templates), signatures, rows)

    def _trace(self, templates: list[_Template], inputs: list[Any]) -> Any:
        given = map(require_usable, inputs)
        arguments = [next(given)]
        for structure, leaves in templates:
            arguments.append(unflatten([leaf[0] if type(leaf) is tuple else next(given) for leaf in leaves], structure))
        trace = current_trace()
        assert trace is not None
        with trace.attribute_to(self._body.__name__):
            return self._body(*arguments)


def functional(
    kinds: Kind, varying: Collection[str] = (), *, on_real_values: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The body gets a tracer of one of `kinds` first.

    Each number in the arguments named by `varying`, alone or in a sequence, may arrive as a column. Tensors in other
    arguments arrive as tracers. The body need not heed `inplace`. With `on_real_values`, no program is made for a
    call: the body gets what was passed, real or traced.
    """

    def decorate(body: Callable[P, T]) -> Callable[P, T]:
        dispatch, names, bind = Dispatch(kinds), list(inspect.signature(body).parameters), make_binder(body)
        accepted, count = dispatch.accepted, len(names)
        inplace_at = names.index("inplace") if "inplace" in names else None
        run_program = _Eager(body, varying).run

        def run_real(arguments: tuple[Any, ...]) -> Any:
            if on_real_values:
                return body(*arguments)  # type: ignore[call-arg]
            result, inpt = run_program(arguments), arguments[0]
            if inplace_at and arguments[inplace_at] and kind_of(inpt) in TENSORS:
                as_plain_tensor(inpt).copy_(as_plain_tensor(result))
                return inpt
            return result

        run = run_real if on_real_values or inplace_at else run_program

        def run_other(arguments: tuple[Any, ...]) -> Any:
            inpt = arguments[0]
            if kernel := dispatch.find_user_kernel(inpt):
                return kernel(inpt, **dict(zip(names[1:], arguments[1:], strict=True)))
            if isinstance(inpt, Tracer):
                dispatch.check(inpt if on_real_values else require_usable(inpt))
                if isinstance(inpt, PointsTracer) and inpt.kind is Kind.TENSOR:
                    raise GraphBreak("it takes boxes or key points for an image")
                if inplace_at and arguments[inplace_at] and inpt.untouched:
                    raise GraphBreak("it writes into its input")
                return body(*arguments)  # type: ignore[call-arg]
            with prefix_errors(body.__name__):
                dispatch.check(inpt)
            if len(accepted) < _MAX_ACCEPTED_CLASSES:
                accepted.add(type(inpt))
            return run(arguments)

        @functools.wraps(body)
        def call(*arguments: Any, **named: Any) -> Any:
            if _is_compiling():
                return call_outside_torch_compile(call, *arguments, **named)
            if named or len(arguments) != count:
                arguments = bind(arguments, named)
            return run(arguments) if type(arguments[0]) in accepted else run_other(arguments)

        call.dispatch = dispatch  # type: ignore[attr-defined]
        return call

    return decorate
