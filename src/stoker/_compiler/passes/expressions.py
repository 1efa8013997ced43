"""Fuses chains of element-wise operations into one pass. Intermediates keep their types, and so their rounding."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stoker._compiler.program import Graph
from stoker._ir.columns import Planned, is_known, is_same
from stoker._ir.primitives import LEVELS, MAX_AXES, Expression, Lookup, Slice, Stride, Table, Tensor, Term
from stoker._ir.scope import current_scope
from stoker._ir.terms import Operand

# A lookup costs about as much as vector instructions that write this many bytes for each element.
_LOOKUP_COST = 16
# Tables of bytes are read with vector shuffles.
_BYTE_LOOKUP_COST = 8
_VECTOR_OPERATIONS = frozenset(
    [
        "convert",
        "saturate",
        "add",
        "subtract",
        "multiply",
        "minimum",
        "maximum",
        "bit_and",
        "bit_or",
        "bit_xor",
        "equal",
        "not_equal",
        "less",
        "less_equal",
        "negate",
        "absolute",
    ]
)
# Below this, filling the table is a large share of the work.
_MIN_LOOKUPS = 1024
_MAX_TABLES = 16


def _substitute(root: Term, replacements: Mapping[Tensor, Operand]) -> Term:
    new: dict[Operand, Operand] = {}
    for part in root.in_order():
        if isinstance(part, Tensor):
            new[part] = replacements.get(part, part)
        else:
            root = replace(part, operands=tuple(new[operand] for operand in part.operands))
            new[part] = root
    return root


def _have_same_shape(first: Tensor, second: Tensor) -> bool:
    return first.ndim == second.ndim and all(map(is_same, first.shape, second.shape))


def fuse_expressions(graph: Graph) -> None:
    """f(y), y = g(x) becomes f(g(x)), if nothing else reads y and no element or row of y is added or dropped."""
    readers = graph.readers()
    expressions = {t: t.primitive.root for t in graph.tensors() if isinstance(t.primitive, Expression)}
    fused_into: dict[Tensor | None, Tensor | None] = {}
    for tensor in reversed(expressions):
        hosts = {fused_into.get(reader) for reader in readers[tensor]}
        host = hosts.pop() if len(hosts) == 1 else None
        fits = host is not None and _have_same_shape(tensor, host) and is_same(tensor.guard, host.guard)
        fits = fits and host is not None and host.on_gpu == tensor.on_gpu
        fused_into[tensor] = host if fits else tensor

    inlined: dict[Tensor, Operand] = {}
    for tensor, root in expressions.items():
        tensor.primitive = Expression(_substitute(root, inlined))
        if (host := fused_into[tensor]) is not None and host is not tensor:
            host.absorbed.append(tensor.origin)
            inlined[tensor] = tensor.primitive.root


class _Tabulated(NamedTuple):
    """`Lookup(image, table)`, and what computing it without the table costs."""

    image: Tensor
    table: Tensor
    cost: int


def _find_table_shape(tensor: Tensor, operands: Iterable[Sequence[Planned]]) -> list[Planned] | None:
    """The shape of a table that covers operands of these shapes, if they vary by channel at most."""
    varying = {axis for shape in operands for axis in range(-len(shape), 0) if not is_known(shape[axis], 1)}
    shape = [size if axis - tensor.ndim in varying else 1 for axis, size in enumerate(tensor.shape)]
    for axis in varying:
        size = tensor.shape[axis]
        few = size <= _MAX_TABLES if isinstance(size, int) else tensor.layout and tensor.layout[axis] == "C"
        if not few or len(varying) > 1 or tensor.ndim < 3:
            return None
    return [*shape, LEVELS]


def _add_level_axis(operand: Tensor, own_axes: int = 0) -> Tensor:
    """Adds an axis that broadcasts over a table's entries, before the operand's last `own_axes` axes."""
    at = operand.ndim - own_axes
    if all(is_known(size, 1) for size in operand.shape[:at]):
        return operand
    strides = [Stride(axis) for axis in range(operand.ndim)]
    view = Slice(operand, (0,) * operand.ndim, (*strides[:at], Stride(None), *strides[at:]))
    return Tensor(view, operand.dtype, (*operand.shape[:at], 1, *operand.shape[at:]))


def _tabulate_expression(tensor: Tensor, root: Term, leaf: Tensor, inner: _Tabulated) -> _Tabulated | None:
    others = [other for other in root.leaves() if other is not leaf]
    shape = _find_table_shape(tensor, [inner.table.shape[:-1], *(other.shape for other in others)])
    terms = [part for part in root.in_order() if isinstance(part, Term)]
    # A table covers all 256 values, so it could divide by zero where the image itself does not.
    if shape is None or any(term.operation in ("divide", "remainder") and term.dtype.kind != "f" for term in terms):
        return None
    cost = sum(term.dtype.itemsize if term.operation in _VECTOR_OPERATIONS else _LOOKUP_COST for term in terms)
    operands = {leaf: inner.table} | {other: _add_level_axis(other) for other in others}
    table = Tensor(Expression(_substitute(root, operands)), tensor.dtype, shape)
    return _Tabulated(inner.image, table, inner.cost + cost)


def _tabulate_lookup(tensor: Tensor, table: Tensor, inner: _Tabulated) -> _Tabulated | None:
    shape = _find_table_shape(tensor, [inner.table.shape[:-1], table.shape[:-1]])
    if shape is None:
        return None
    composed = Tensor(Lookup(inner.table, _add_level_axis(table, 1)), tensor.dtype, shape)
    return _Tabulated(inner.image, composed, inner.cost + _LOOKUP_COST)


def tabulate_byte_expressions(graph: Graph) -> None:
    """f(g(x)) = f(g(0..255))[x], for a uint8 image x and any run of expressions and lookups.

    Their other operands are single numbers, or have one for each channel.
    """
    scope, readers = current_scope(), graph.readers()
    known: dict[Tensor, _Tabulated] = {}
    origins: dict[Tensor, list[object]] = {}

    def as_table(operand: Tensor, reader: Tensor) -> _Tabulated | None:
        if _find_table_shape(reader, [operand.shape]) is not None:
            return None  # it is no larger than a table
        if operand in known and readers[operand] == {reader} and is_same(operand.guard, reader.guard):
            return known[operand]
        if operand.dtype != np.uint8:
            return None
        return _Tabulated(operand, Tensor(Table(np.arange(LEVELS, dtype=np.uint8)[None]), np.uint8, (LEVELS,)), 0)

    for tensor in graph.tensors():
        # A GPU computes faster than it looks up.
        if tensor.on_gpu or (tensor.fixed_size or _MIN_LOOKUPS) < _MIN_LOOKUPS or tensor.ndim > MAX_AXES - 2:
            continue
        scope.guard, scope.origin, scope.on_gpu = tensor.guard, tensor.origin, False
        found, pays = None, False
        match tensor.primitive:
            case Expression(root):
                images = [(leaf, inner) for leaf in root.leaves() if (inner := as_table(leaf, tensor))]
                if len(images) == 1 and (found := _tabulate_expression(tensor, root, *images[0])):
                    pays = found.cost >= (_BYTE_LOOKUP_COST if tensor.dtype.itemsize == 1 else _LOOKUP_COST)
            case Lookup(indices, table) if inner := as_table(indices, tensor):
                found, pays = _tabulate_lookup(tensor, table, inner), inner.image is not indices
        if found:
            known[tensor] = found
            run = [source for source in tensor.primitive.inputs() if source in known and source is not found.image]
            origins[tensor] = [
                *(origin for source in run for origin in origins[source]),
                *tensor.absorbed,
                tensor.origin,
            ]
            if pays:
                tensor.absorbed = origins[tensor]
                tensor.primitive = Lookup(found.image, found.table)
