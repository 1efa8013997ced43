"""The kinds of argument that operators take, written as annotations on their declarations.

`bool`, `int`, `float`, `str`, an enumeration, a `Literal` of strings and the aliases below are understood, with
`| None`, and with rules added as in `Annotated[SampleFloat, at_least(0)]`. An alias that starts with `Sample` also
takes a node, and reaches the operator as a planned value (see `stoker._ir.columns`) or a `Vector`.
"""

import enum
import numbers
import os
import reprlib
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, Extent, Planned, PlannedInt, calculate, cast, entry, equal, require
from stoker._ir.nodes import Port
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import scalar_of, values_of, volume


@dataclass(frozen=True)
class Rule:
    """A condition on each number of an argument. `holds` takes and returns an array."""

    holds: Callable[[Array], Array]
    text: str


def at_least(low: float) -> Rule:
    return Rule(lambda values: values >= low, f"at least {low}")


def within(low: float, high: float) -> Rule:
    return Rule(lambda values: (values >= low) & (values <= high), f"between {low} and {high}")


POSITIVE = Rule(lambda values: values > 0, "positive")
FINITE = Rule(np.isfinite, "finite")


@dataclass(frozen=True, eq=False)
class Vector:
    """Several numbers for each sample.

    Attributes:
        values: A matrix of int64 or float64, with a row for each sample, or one row if it is a constant.
        length: How many numbers there are. It is an `int` unless only the data can tell.
        source: The node's tensor, if one was given. Unlike `values`, its length may vary within a batch.
    """

    name: str
    values: Computed
    length: Extent
    source: Tensor | None = None

    def entries(self, count: int, *, repeat_single: bool = False) -> tuple[Computed, ...]:
        """Splits it into exactly `count` planned numbers. With `repeat_single`, one may stand for all."""
        fits = equal(self.length, count) | (equal(self.length, 1) if repeat_single else False)
        require(fits, f"{self.name} must have {'1 or ' * repeat_single}{count} numbers, not {{}}", self.length)
        values = self.values if isinstance(self.length, int) and self.length == count else self._resize(count)
        return tuple(entry(values, index) for index in range(count))

    def _resize(self, count: int) -> Computed:
        return calculate(_repeat_columns, self.values, count=count)

    def fixed_length(self) -> int:
        if not isinstance(self.length, int):
            raise ValueError(f"{self.name} must have as many numbers in every sample")
        return self.length


def _repeat_columns(values: Array, count: int) -> Array:
    return (
        values[:, np.arange(count) % values.shape[1]] if values.size else np.zeros((len(values), count), values.dtype)
    )


def _flatten(values: Array) -> Array:
    return values.reshape(len(values), values.size // len(values))


def _holds_for_row(values: Array, rule: Rule) -> Array:
    holds = rule.holds(values)
    return holds if holds.ndim == 1 else np.asarray(holds.all(axis=1))


def _to_plain(value: Any) -> Any:
    """Converts anything that has `__array__` to Python's numbers and lists."""
    if hasattr(value, "__array__") and not isinstance(value, str):
        return np.asarray(value).tolist()
    return value


def _to_int(value: Any) -> int:
    if not isinstance(value, numbers.Real):
        raise TypeError("an integer")
    if not (abs(value) < 2**64 and int(value) == value):  # type: ignore[call-overload, operator]
        raise ValueError("an integer")
    return int(value)  # type: ignore[call-overload, no-any-return]


def _to_float(value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError("a number")
    return float(value)


def _to_bool(value: Any) -> bool:
    if not isinstance(value, numbers.Real):
        raise TypeError("True or False")
    return bool(value)


def _to_str(value: Any) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError("a string")
    return os.fsdecode(value)


def _to_member(enumeration: type[enum.IntEnum]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        foreign = isinstance(value, enum.Enum) and not isinstance(value, enumeration)
        if foreign or not isinstance(value, int) or value not in list(enumeration):
            raise (ValueError if type(value) is int else TypeError)(
                _describe_options(f"types.{m.name}" for m in enumeration)
            )
        return enumeration(value)

    return convert


def _to_choice(choices: tuple[str, ...]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(_describe_options(map(repr, choices)))
        return value

    return convert


def _describe_options(options: Iterable[str]) -> str:
    return "one of " + ", ".join(options)


@dataclass(frozen=True)
class ArgumentKind:
    """How an argument is checked and passed on.

    Attributes:
        convert: Converts one of the user's values. The message of its error says what it expected.
        shown: The type that users see, as source code.
        many: Whether the argument is a list of values.
        column_type: The type of a node's values when planning reads them; None if nodes are not taken.
        opaque: Whether `convert` gets the value as it is, even an array or a list.
    """

    convert: Callable[[Any], Any]
    shown: str
    many: bool = False
    column_type: Any = None
    rules: tuple[Rule, ...] = ()
    opaque: bool = False

    def check(self, name: str, value: Any) -> Any:
        """Checks a user's constant, and returns its canonical form: one value, or a tuple."""
        try:
            if self.opaque:
                return self.convert(value)
            plain: Any = value if isinstance(value, type) else _to_plain(value)
            listed = isinstance(plain, Iterable) and not isinstance(plain, str | bytes | type)
            items = list(plain) if listed else [plain]
            if self.many and self.column_type and any(isinstance(item, list) for item in items):
                items = np.ravel(items).tolist()  # a mean shaped for broadcasting
            if not self.many and len(items) != 1:
                raise TypeError("a single value")
            items = [self.convert(item if isinstance(item, str | int | type) else _to_plain(item)) for item in items]
            for rule in self.rules:
                if not rule.holds(np.array(items)).all():
                    raise ValueError(rule.text)
        except (TypeError, ValueError) as error:
            subject = f"each of {name}" if self.many else name
            raise type(error)(f"{subject} must be {error}, but {name}={reprlib.repr(value)}") from None
        return tuple(items) if self.many else items[0]

    def check_optional(self, name: str, value: Any) -> Any:
        return None if value is None else self.check(name, value)

    def plan(self, name: str, value: Any) -> Any:
        """Turns a checked constant or a tensor into what the operator's body gets. A hosted operator gets ports."""
        if self.column_type is None or value is None or isinstance(value, Port):
            return value
        if not isinstance(value, Tensor):
            return Vector(name, np.array([value], self.column_type), len(value)) if self.many else value
        if value.dtype.kind == "f" and self.column_type != np.float64:
            raise TypeError(f"{name} must hold integers, not {value.dtype}: convert it with fn.cast")
        values = calculate(_flatten, values_of(value)) if self.many else scalar_of(value, name)
        values = cast(values, self.column_type)
        for rule in self.rules:
            require(calculate(_holds_for_row, values, rule=rule), f"{name} must be {rule.text}, not {{}}", values)
        return Vector(name, values, volume(value.shape), value) if self.many else values


_PLAIN_KINDS = {
    bool: ArgumentKind(_to_bool, "bool"),
    int: ArgumentKind(_to_int, "int"),
    float: ArgumentKind(_to_float, "float"),
    str: ArgumentKind(_to_str, "str"),
}

# For arguments that the operator checks itself, or that only stoker passes.
Unchecked = Annotated[Any, ArgumentKind(lambda value: value, "Any", opaque=True)]
Path = Annotated[str, ArgumentKind(_to_str, "str | PathLike[str]")]
Paths = Annotated[tuple[str, ...], ArgumentKind(_to_str, "str | PathLike[str]", many=True)]
Strings = Annotated[tuple[str, ...], ArgumentKind(_to_str, "str", many=True)]
Ints = Annotated[tuple[int, ...], ArgumentKind(_to_int, "int", many=True)]
Floats = Annotated[tuple[float, ...], ArgumentKind(_to_float, "float", many=True)]
SampleInt = Annotated[PlannedInt, ArgumentKind(_to_int, "int", column_type=np.int64)]
SampleFloat = Annotated[Planned, ArgumentKind(_to_float, "float", column_type=np.float64)]
SampleInts = Annotated[Vector, ArgumentKind(_to_int, "int", many=True, column_type=np.int64)]
SampleFloats = Annotated[Vector, ArgumentKind(_to_float, "float", many=True, column_type=np.float64)]


def kind_of(annotation: Any) -> ArgumentKind:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        return kind_of(parts[0])
    if origin is Annotated:
        kind = next((part for part in parts if isinstance(part, ArgumentKind)), None) or kind_of(parts[0])
        return replace(kind, rules=(*kind.rules, *(part for part in parts if isinstance(part, Rule))))
    if origin is Literal:
        return ArgumentKind(_to_choice(parts), f"Literal[{', '.join(map(repr, parts))}]")
    if issubclass(annotation, enum.IntEnum):
        return ArgumentKind(_to_member(annotation), annotation.__name__)
    return _PLAIN_KINDS[annotation]
