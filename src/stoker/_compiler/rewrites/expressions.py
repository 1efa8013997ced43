"""Runs of element-wise operations become one pass. Every intermediate keeps its type, and so its rounding."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stoker._compiler.program import Graph
from stoker._graph.columns import is_same
from stoker._graph.primitives import Expression, Lookup, Table, Tensor, Term
from stoker._graph.scope import current_scope
from stoker._graph.terms import Operand

# A lookup costs about as much as vector instructions that write this many bytes for each element.
_LOOKUP_COST = 16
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
_FEWEST_LOOKUPS = 1024


def _substituted(root: Term, replacements: Mapping[Tensor, Operand]) -> Term:
    new: dict[Operand, Operand] = {}
    for part in root.in_order():
        if isinstance(part, Tensor):
            new[part] = replacements.get(part, part)
        else:
            root = replace(part, operands=tuple(new[operand] for operand in part.operands))
            new[part] = root
    return root


def _same_shape(first: Tensor, second: Tensor) -> bool:
    return first.ndim == second.ndim and all(map(is_same, first.shape, second.shape))


def fuse_expressions(graph: Graph) -> None:
    """f(y), y = g(x) becomes f(g(x)), if nothing else reads y and no element or row of y is added or dropped."""
    readers = graph.readers()
    expressions = {t: t.primitive.root for t in graph.tensors() if isinstance(t.primitive, Expression)}
    fused_into: dict[Tensor | None, Tensor | None] = {}
    for tensor in reversed(expressions):
        hosts = {fused_into.get(reader) for reader in readers[tensor]}
        host = hosts.pop() if len(hosts) == 1 else None
        fits = host is not None and _same_shape(tensor, host) and is_same(tensor.guard, host.guard)
        fused_into[tensor] = host if fits else tensor

    inlined: dict[Tensor, Operand] = {}
    for tensor, root in expressions.items():
        tensor.primitive = Expression(_substituted(root, inlined))
        if fused_into[tensor] is not tensor:
            inlined[tensor] = tensor.primitive.root


def tabulate_byte_expressions(graph: Graph) -> None:
    """f(x) = f(0..255)[x], for a uint8 image x and any single numbers."""
    scope = current_scope()
    for tensor in graph.tensors():
        if not isinstance(tensor.primitive, Expression) or (tensor.fixed_size or _FEWEST_LOOKUPS) < _FEWEST_LOOKUPS:
            continue
        root = tensor.primitive.root
        images = [leaf for leaf in root.leaves() if leaf.fixed_size != 1]
        terms = [part for part in root.in_order() if isinstance(part, Term)]
        cost = sum(term.dtype.itemsize if term.operation in _VECTOR_OPERATIONS else _LOOKUP_COST for term in terms)
        # The table would also divide by the values that the image does not hold.
        may_fail = any(term.operation in ("divide", "remainder") and term.dtype.kind != "f" for term in terms)
        if len(images) != 1 or images[0].dtype != np.uint8 or cost < _LOOKUP_COST or may_fail:
            continue
        scope.guard, scope.origin = tensor.guard, tensor.origin
        shape = (*(1,) * (tensor.ndim - 1), 256)
        every_byte = Tensor(Table(np.arange(256, dtype=np.uint8)[None]), np.uint8, shape)
        table = Tensor(Expression(_substituted(root, {images[0]: every_byte})), tensor.dtype, shape)
        tensor.primitive = Lookup(images[0], table)
