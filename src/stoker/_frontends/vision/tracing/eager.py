"""Runs a functional's body, which is written for tracers, on real values."""

import enum
import functools
import inspect
import math
from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np
import torch

from stoker._compiler.cache import ProgramCache
from stoker._frontends.vision.tracing.binding import SEQUENCES, are_numbers
from stoker._frontends.vision.tracing.inputs import as_plain_tensor, signature_of
from stoker._frontends.vision.tracing.programs import CompiledFunction, choose_rows
from stoker._frontends.vision.tracing.recording import find_need_for_torch
from stoker._lazy.kinds import Kind, kind_of_class
from stoker._lazy.programs import NUMBER, Signature
from stoker._lazy.trace import Rows, current_trace
from stoker._lazy.tracers import require_usable
from stoker._lazy.trees import flatten, unflatten

# An argument's structure, and for each leaf the type of an input, or a pair of a constant and its type.
_Template = tuple[Hashable, tuple[Any, ...]]

_NUMBERS, _CONSTANTS = (int, float), frozenset({bool, int, float, str, torch.dtype})
_get_default_dtype = torch.get_default_dtype


def find_need_among(argument: Any) -> str | None:
    tensors = (as_plain_tensor(leaf) for leaf in flatten(argument)[0] if isinstance(leaf, torch.Tensor))
    return next(filter(None, map(find_need_for_torch, tensors)), None)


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


class Eager:
    """Numbers that vary are inputs of the program, so new ones compile nothing.

    Args:
        fall_back: Gets the arguments and the reason, if no program can take one of their tensors.
    """

    def __init__(
        self, body: Callable[..., Any], varying: Collection[str], fall_back: Callable[[tuple[Any, ...], str], Any]
    ) -> None:
        names = list(inspect.signature(body).parameters)
        self._body, self._varies = body, list(enumerate([name in varying for name in names]))[1:]
        self._fall_back = fall_back
        self._programs: ProgramCache[CompiledFunction] = ProgramCache()
        assert set(varying) <= set(names), f"{body.__name__} lacks some of {varying}"

    def run(self, arguments: tuple[Any, ...]) -> Any:
        """The commonest arguments get a shorter key than their template, which is made only for compiling."""
        inputs = [arguments[0]]
        key: list[Any] = [first := signature_of(arguments[0]), _get_default_dtype()]
        if first.problem:
            return self._fall_back(arguments, first.problem)
        is_batched = first.ndim > 3
        for at, varies in self._varies:
            argument = arguments[at]
            cls = type(argument)
            if argument is None:
                key.append(None)
            elif varies and cls in _NUMBERS:
                inputs.append(argument)
                key.append(cls)
            elif varies and cls in SEQUENCES and are_numbers(argument):
                inputs += argument
                key.append((cls, *map(type, argument)))
            elif not varies and cls in _CONSTANTS:
                key.append((argument, cls))
            elif not varies and issubclass(cls, enum.Enum):
                key.append((argument._name_, cls))  # a member's own hash is slow
            elif reason := find_need_among(argument):
                return self._fall_back(arguments, reason)
            else:
                signatures: list[Signature] = []
                key.append((_split_argument(argument, varies, inputs, signatures), *signatures))
                is_batched = is_batched or any(signature.ndim > 3 for signature in signatures)
                try:
                    hash(key[-1])
                except TypeError:
                    key[-1] = object()  # the call gets a program of its own
        if is_batched:
            key.append(self._describe(arguments)[2])
        return self._programs.get(tuple(key), lambda: self._compile(arguments))(inputs)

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
        with trace.attribute_to(self._body.__name__.lstrip("_")):
            return self._body(*arguments)
