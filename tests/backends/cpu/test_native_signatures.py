"""Each primitive's dataclass against the signature of its native function."""

import dataclasses
import enum
import importlib
import pkgutil
import sys
import types
import typing

import pytest

from stoker import _ir as _graph
from stoker import _native
from stoker._backends.cpu.instructions import Bytecode, lower_arguments
from stoker._ir import primitives as p
from stoker._ir.columns import Column

for module in pkgutil.walk_packages(_graph.__path__, f"{_graph.__name__}."):
    importlib.import_module(module.name)

PRIMITIVES = {
    object.__new__(cls).name: cls for cls in p.Primitive.__subclasses__() if cls.__module__.startswith(_graph.__name__)
}
# Fields that only planning reads.
NOT_PASSED = {
    "load": {"batch"},
    "clip": {"start", "decoder", "deferred"},
    "decode": {"is_jpeg", "deferred"},
    "custom": {"owner"},
}
SIMPLE_KINDS = {p.Tensor: "tensor", bool: "bool", int: "int", float: "float"}


def list_fields(cls):
    """Names and types, in order."""
    hints = typing.get_type_hints(cls)
    names = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else cls._fields
    return [(name, hints[name]) for name in names]


def list_native_fields(primitive):
    cls = Bytecode if primitive == "expression" else PRIMITIVES[primitive]
    return [(name, hint) for name, hint in list_fields(cls) if name not in NOT_PASSED.get(primitive, ())]


def list_enumerators(cls):
    return [cls(number).name.lower() for number in range(len(cls))]


def check_fields(fields, signature, enums, path):
    ours, theirs = [name for name, _ in fields], [name for name, _, _ in signature]
    assert ours == theirs, f"{path}: Python has the fields {ours}, and C++ {theirs}"
    for (name, hint), (_, kind, members) in zip(fields, signature, strict=True):
        check_type(hint, kind, members, enums, f"{path}.{name}")


def check_type(hint, kind, members, enums, path):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    options = arguments if origin in (typing.Union, types.UnionType) else (hint,)
    names, items = [name for name, _, _ in members], []
    if type(None) in options:
        matches = kind == "optional"
        items = [typing.Union[tuple(option for option in options if option is not type(None))]]  # noqa: UP007
    elif hint is typing.Any or Column in options:
        # A planned value's annotation does not say which kind of number it holds.
        matches = kind in ("bool", "int", "float", "array") or (kind == "enum" and names in enums)
    elif origin is tuple and arguments[-1] is Ellipsis:
        matches, items = kind == "list", arguments[:1]
    elif origin is tuple:
        matches, items = kind == "tuple" and len(members) == len(arguments), arguments
    elif isinstance(hint, enum.EnumType):
        matches = kind == "enum" and names == list_enumerators(hint)
    elif hasattr(hint, "_fields") and kind == "struct":
        return check_fields(list_fields(hint), members, enums, path)
    else:
        matches = kind == SIMPLE_KINDS.get(hint)
    assert matches, f"{path}: Python has the type {hint}, and C++ {kind} {names}"
    for item, (_, item_kind, parts) in zip(items, members, strict=bool(items)):
        check_type(item, item_kind, parts, enums, path)


def check_primitive(name, fields):
    neighbours = vars(sys.modules[PRIMITIVES[name].__module__]).values()
    enums = [list_enumerators(value) for value in neighbours if isinstance(value, enum.EnumType)]
    check_fields(fields, _native.describe_primitive(name), enums, name)


def test_both_sides_have_the_same_primitives():
    assert sorted(PRIMITIVES) == _native.list_primitives()


def test_every_primitive_matches_its_native_signature():
    for name in PRIMITIVES:
        check_primitive(name, list_native_fields(name))


def test_any_swapped_renamed_or_missing_field_is_caught():
    for name in PRIMITIVES:
        fields = list_native_fields(name)
        for at, (field, hint) in enumerate(fields):
            before, after = fields[:at], fields[at + 1 :]
            variants = [[*before, (f"{field}_2", hint), *after], [*before, *after]]
            if after:
                variants.append([*before, after[0], (field, hint), *after[1:]])
            for variant in variants:
                with pytest.raises(AssertionError, match=f"{name}: Python has the fields"):
                    check_primitive(name, variant)


def test_a_retyped_field_is_caught():
    reordered_border = enum.IntEnum("Border", "CLAMP CONSTANT REFLECT_1001 REFLECT_101 WRAP", start=0)
    stream = list_fields(p.Stream)
    planned = dict(stream)["seed"]
    for name, field, hint in [
        ("concatenate", "axis", float),
        ("concatenate", "axis", int | None),
        ("concatenate", "parts", p.Tensor),
        ("concatenate", "parts", tuple[planned, ...]),
        ("lookup", "table", planned),
        ("color_matrix", "matrix", p.Tensor),
        ("match_anchors", "threshold", int),
        ("random", "normal", int),
        ("random", "stream", typing.NamedTuple("Stream", stream[::-1])),
        ("copy", "channel_axis", int),
        ("copy", "border", p.Filter),
        ("copy", "border", reordered_border),
        ("decode", "extent", tuple[planned, planned, planned]),
        ("decode", "extent", tuple[planned, ...]),
    ]:
        with pytest.raises(AssertionError, match=f"{name}.{field}: Python has"):
            check_primitive(name, list((dict(list_native_fields(name)) | {field: hint}).items()))


def test_arguments_are_passed_by_name():
    swapped = dataclasses.make_dataclass("Random", ["normal", "stream"], bases=(p.Primitive,), frozen=True, eq=False)
    assert lower_arguments(swapped(True, p.Stream(5, 6, 7, 8))).parameters == [5, 6, 7, 8, True]


def test_a_value_of_the_wrong_kind_is_refused():
    stream = p.Stream(5, 6, 7, 8)
    for primitive in (p.Reshape(1), p.Random(stream, None), p.RandomWindow(stream, (1, 2, 3), (1, 2), (1, 2), 1)):
        with pytest.raises(AssertionError, match="cannot take"):
            lower_arguments(primitive)
