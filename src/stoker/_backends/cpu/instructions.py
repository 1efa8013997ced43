"""Each primitive's parameters, in the order in which the native core reads them."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.enums import DALI_TYPES
from stoker._graph import primitives as p
from stoker._graph.columns import Planned
from stoker._graph.video import Clip


def _expression_parameters(root: p.Term) -> list[Planned]:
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
    return [temporaries, np.array([code])]


def _flattened(value: Any) -> Iterator[Planned]:
    if isinstance(value, tuple):
        for item in value:
            yield from _flattened(item)
    elif not isinstance(value, p.Tensor):
        yield -1 if value is None else value


def parameters_of(primitive: p.Primitive) -> list[Planned]:
    """Its fields in order, without the tensors. Tuples are flattened, and None is -1."""
    match primitive:
        case p.Load(addresses=addresses):
            return [addresses]
        case Clip(address, strides):
            return [address, strides]
        case p.Copy(_, origin, border, fill, channel_axis, affine):
            return list(_flattened((border, channel_axis, origin, fill, affine or ())))
        case p.Expression(root):
            return _expression_parameters(root)
        case p.Custom(address=address, stream=stream, parameters=parameters):
            return [address, *stream, *parameters]
    return list(_flattened(tuple(getattr(primitive, field.name) for field in dataclasses.fields(primitive))))
