"""Each primitive as the native core wants it: a name, and parameters in the order in which it reads them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from stoker import _native
from stoker._core.enums import DALI_TYPES
from stoker._graph import primitives as p
from stoker._graph.columns import Planned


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


def _or_minus_one(axis: int | None) -> int:
    return -1 if axis is None else axis


def encode(primitive: p.Primitive) -> tuple[str, Sequence[Planned]]:
    match primitive:
        case p.Load(addresses=addresses):
            return "load", [addresses]
        case p.Table(values):
            return "table", [values]
        case p.Slice(_, starts, strides):
            return "slice", [*starts, *(value for axis, step in strides for value in (_or_minus_one(axis), step))]
        case p.Reshape():
            return "reshape", []
        case p.Select(condition):
            return "select", [condition]
        case p.Concatenate(axis=axis):
            return "concatenate", [axis]
        case p.Copy(_, origin, border, fill, channel_axis, affine):
            return "copy", [border, _or_minus_one(channel_axis), *origin, fill, *(affine or ())]
        case p.Expression(root):
            return "expression", _expression_parameters(root)
        case p.Lookup():
            return "lookup", []
        case p.ColorMatrix(matrix=matrix):
            return "color_matrix", [matrix]
        case p.Resample(_, axis, (down, across)):
            return "resample", [axis, *down, *across]
        case p.Convolve(_, axis, windows, border):
            return "convolve", [axis, border, *windows]
        case p.Decode(address, size, orientation, extent, start, color, fast_idct):
            return "decode", [address, size, orientation, *extent, *start, color, fast_idct]
        case p.Random(stream, normal):
            return "random", [*stream, normal]
        case p.RandomWindow(stream, extent, area, aspect_ratio, attempts):
            return "random_window", [*stream, *extent, *area, *aspect_ratio, attempts]
    raise NotImplementedError(f"the CPU back end has no {type(primitive).__name__}")
