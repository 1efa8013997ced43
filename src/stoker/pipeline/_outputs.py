"""From what a user's definition returns to the graph's outputs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stoker._building import Draft, blaming, state
from stoker._graph.nodes import Port
from stoker._runtime.debug import Observer
from stoker.data_node import DataNode, _as_node


def as_tuple(returned: Any) -> tuple[Any, ...]:
    return returned if isinstance(returned, tuple) else () if returned is None else (returned,)


def _flattened(outputs: Iterable[Any]) -> Iterator[DataNode]:
    for output in outputs:
        if isinstance(output, list | tuple) and any(isinstance(item, DataNode) for item in output):
            yield from _flattened(output)
        else:
            yield _as_node(output)


def output_nodes(values: Iterable[Any], draft: Draft) -> list[DataNode]:
    with blaming("set_outputs"):
        outputs = list(_flattened(values))
        if not outputs:
            raise ValueError("a pipeline needs at least one output")
        for index, output in enumerate(outputs):
            if output._port.node.branch is not None:
                raise ValueError(f"output {index} is made in a branch, so only some samples have it")
            draft.adopt(output._port.node)
    return outputs


class RepeatedDefinition:
    """Debug mode's definition of a graph.

    Attributes:
        outputs: Those of the latest run.
    """

    def __init__(self, define: Callable[[], Any], pipeline: Callable[[], Any]) -> None:
        self._define, self._pipeline = define, pipeline
        self.outputs: list[DataNode] = []

    def __call__(self, observer: Observer) -> list[Port]:
        draft = Draft(self._pipeline, observer)
        outer, state.branch = state.branch, None
        state.drafts.append(draft)
        try:
            self.outputs = output_nodes(as_tuple(self._define()), draft)
        finally:
            state.drafts.pop()
            state.branch = outer
        return [output._port for output in self.outputs]
