"""Gives Python's captured conditions their meaning in the graph: branches and merges."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stoker._frontends.dali.graph.building import state
from stoker._frontends.dali.graph.data_node import DataNode, apply_operator
from stoker._frontends.dali.operators.tensor import control
from stoker._ir.nodes import Branch


class GraphBranching:
    """Implements capture's `Branching` for `DataNode`s."""

    def is_node(self, value: object) -> bool:
        return isinstance(value, DataNode)

    def condition(self, node: DataNode) -> DataNode:
        return node

    @contextmanager
    def branch(self, predicate: DataNode, taken: bool) -> Iterator[None]:
        outer = state.branch
        state.branch = Branch(outer, predicate._port, taken)
        try:
            yield
        finally:
            state.branch = outer

    def merge(self, predicate: DataNode, if_true: Any, if_false: Any) -> DataNode:
        return apply_operator(control.merge, predicate.cpu(), if_true, if_false)

    def negate(self, node: DataNode) -> DataNode:
        return apply_operator(control.logical_not, node)
