"""A pipeline's graph: the nodes that the user's definition makes, and its outputs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stoker._frontends.dali.graph.building import GraphBuilder, annotate_errors, state
from stoker._frontends.dali.graph.data_node import DataNode, as_node
from stoker._ir.nodes import Port
from stoker._runtime.debug import Observer
from stoker._runtime.tracebacks import clear_our_frames


def as_tuple(returned: Any) -> tuple[Any, ...]:
    return returned if isinstance(returned, tuple) else () if returned is None else (returned,)


def _flatten(outputs: Iterable[Any]) -> Iterator[DataNode]:
    for output in outputs:
        if isinstance(output, list | tuple) and any(isinstance(item, DataNode) for item in output):
            yield from _flatten(output)
        else:
            yield as_node(output)


def _to_output_nodes(values: Iterable[Any], builder: GraphBuilder) -> list[DataNode]:
    with annotate_errors("set_outputs"):
        outputs = list(_flatten(values))
        if not outputs:
            raise ValueError("a pipeline needs at least one output")
        for index, output in enumerate(outputs):
            if output._port.node.branch is not None:
                raise ValueError(f"output {index} is made in a branch, so only some samples have it")
            builder.adopt(output._port.node)
    return outputs


class DebugDefinition:
    """The user's function, which debug mode calls again for every batch.

    Attributes:
        outputs: The output nodes of its latest run.
    """

    def __init__(self, define: Callable[[], Any], pipeline: Callable[[], Any]) -> None:
        self._define, self._pipeline = define, pipeline
        self.outputs: list[DataNode] = []

    def __call__(self, observer: Observer) -> list[Port]:
        builder = GraphBuilder(self._pipeline, observer)
        outer, depth = state.branch, len(state.builders)
        try:
            state.branch = None
            state.builders.append(builder)
            self.outputs = _to_output_nodes(as_tuple(self._define()), builder)
        except BaseException as error:
            clear_our_frames(error)  # which leaves any branch that an interrupt has left open
            raise
        finally:
            del state.builders[depth:]
            state.branch = outer
        return [output._port for output in self.outputs]


class Graph:
    """A pipeline's nodes and outputs. `pipeline` is a weak reference to it.

    Attributes:
        debug: In debug mode, the definition that makes the nodes for each batch.
    """

    def __init__(self, pipeline: Callable[[], Any]) -> None:
        self.builder = GraphBuilder(pipeline)
        self.debug: DebugDefinition | None = None
        self._outputs: list[DataNode] = []

    @property
    def is_defined(self) -> bool:
        return bool(self._outputs) or self.debug is not None

    @property
    def outputs(self) -> list[DataNode]:
        return self._outputs if self.debug is None else self.debug.outputs

    def set_outputs(self, values: Iterable[Any]) -> None:
        self._outputs = _to_output_nodes(values, self.builder)

    def define(self, define: Callable[[], None]) -> None:
        """Calls a function that adds nodes and sets the outputs. If it fails, a second call gives the same keys."""
        before, depth = self.builder.save(), len(state.builders)
        try:
            state.builders.append(self.builder)
            define()
        except BaseException:
            if not self.is_defined:
                self.builder.restore(before)
            raise
        finally:
            del state.builders[depth:]

    def add_sink(self, edge: DataNode) -> None:
        self.builder.adopt(edge._port.node)
        self.builder.sinks.append(edge._port.node)

    def enable_debug(self, define: Callable[[], Any]) -> None:
        self.debug = DebugDefinition(define, self.builder.pipeline)
