"""Turns a primitive into the arguments of a native instruction, by the names in the native function's signature."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.enums import DALI_TYPES
from stoker._ir import primitives as p
from stoker._ir.columns import Planned

_describe_primitive = functools.cache(_native.describe_primitive)


@dataclass
class Arguments:
    """Flat lists in the signature's order. `lengths` are those of tuples of any length, and 0 or 1 for optionals."""

    inputs: list[p.Tensor] = field(default_factory=list)
    parameters: list[Planned] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)


class Bytecode(NamedTuple):
    """What the native core gets in place of an `Expression`."""

    operands: tuple[p.Tensor, ...]
    temporaries: int
    code: Planned


def _compile_expression(root: p.Term) -> Bytecode:
    """Assigns registers, and reuses them so that a long expression stays in the first-level cache."""
    leaves = root.leaves()
    terms = [part for part in root.in_order() if isinstance(part, p.Term)]
    registers: dict[p.Term | p.Tensor, int] = {leaf: number for number, leaf in enumerate(leaves)}
    reads_left = Counter(operand for term in terms for operand in term.operands)
    free: list[int] = []
    temporaries = 0
    code = []
    for term in terms:
        if term is root:
            registers[term] = len(leaves)
        elif free:
            registers[term] = free.pop()
        else:
            temporaries += 1
            registers[term] = len(leaves) + temporaries
        left, right = term.operands[0], term.operands[-1]
        code += [_native.OPERATIONS.index(term.operation), DALI_TYPES[left.dtype], DALI_TYPES[term.dtype]]
        code += [registers[term], registers[left], registers[right]]
        for operand in term.operands:
            reads_left[operand] -= 1
            if isinstance(operand, p.Term) and not reads_left[operand]:
                free.append(registers[operand])
    return Bytecode(tuple(leaves), temporaries, np.array([code]))


def _append(arguments: Arguments, value: Any, kind: str, members: "list[_native._Field]") -> None:
    if kind == "tensor" and isinstance(value, p.Tensor):
        arguments.inputs.append(value)
    elif kind in ("int", "float", "bool", "enum", "array") and not isinstance(value, (p.Tensor, tuple, type(None))):
        arguments.parameters.append(value)
    elif kind == "struct":
        for name, member_kind, parts in members:
            _append(arguments, getattr(value, name), member_kind, parts)
    elif kind == "tuple" and isinstance(value, tuple) and len(value) == len(members):
        for item, (_, member_kind, parts) in zip(value, members, strict=True):
            _append(arguments, item, member_kind, parts)
    elif kind == "optional" or (kind == "list" and isinstance(value, tuple)):
        items = value if kind == "list" else () if value is None else (value,)
        arguments.lengths.append(len(items))
        for item in items:
            _append(arguments, item, *members[0][1:])
    else:
        raise AssertionError(f"a native argument of kind {kind} cannot take {value!r}")


def lower_arguments(primitive: p.Primitive) -> Arguments:
    arguments = Arguments()
    fields = _compile_expression(primitive.root) if isinstance(primitive, p.Expression) else primitive
    _append(arguments, fields, "struct", _describe_primitive(primitive.name))
    return arguments
