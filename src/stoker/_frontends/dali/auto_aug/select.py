"""Sends each sample through one of several functions."""

from collections.abc import Callable, Sequence
from typing import Any

from stoker._core.callers import find_user_line
from stoker._frontends.dali.auto_aug.bins import check_integer
from stoker._frontends.dali.auto_aug.choices import is_below
from stoker._frontends.dali.capture import convert, do_not_convert
from stoker._frontends.dali.capture.merge import Merge
from stoker._frontends.dali.graph.conditionals import GraphBranching
from stoker._frontends.dali.graph.data_node import DataNode


def enable_conditionals(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a user's function test nodes. stoker's own test none, so converting them would only cost time."""
    is_ours = (getattr(function, "__module__", None) or "").partition(".")[0] == "stoker"
    return function if is_ours else convert(function, GraphBranching())


@do_not_convert
def select(ops: Sequence[Callable[..., Any]], selected_op_idx: DataNode | int, *op_args: Any, **op_kwargs: Any) -> Any:
    """Gives each sample the result of `ops[selected_op_idx](*op_args, **op_kwargs)`, and runs no other for it.

    The functions must agree in the number, types and layouts of their results.

    Args:
        ops: Augmentations, or any functions that build a graph.
        selected_op_idx: For each sample, a number from 0 to `len(ops) - 1`.
    """
    if not len(ops):
        raise ValueError("ops must hold at least one function to select from")
    if not isinstance(selected_op_idx, DataNode):
        index = check_integer("selected_op_idx", selected_op_idx, 0, len(ops) - 1)
        return enable_conditionals(ops[index])(*op_args, **op_kwargs)
    branching = GraphBranching()

    def select_among(start: int, stop: int, count: int | None = None) -> Any:
        if stop - start == 1:
            return enable_conditionals(ops[start])(*op_args, **op_kwargs)
        middle = (start + stop) // 2
        predicate = is_below(selected_op_idx, bound=middle, count=count)
        with branching.branch(predicate, True):
            lower = select_among(start, middle)
        with branching.branch(predicate, False):
            upper = select_among(middle, stop)
        return Merge(branching, predicate, find_user_line()).merge_values("<result>", lower, upper)

    return select_among(0, len(ops), len(ops))
