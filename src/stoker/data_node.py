"""The values that a pipeline's definition passes from operator to operator."""

from collections.abc import Iterator
from typing import Any, NoReturn

from stoker._building import add_node, blaming
from stoker._constants import constant_port
from stoker._graph.nodes import Port
from stoker._operators.declaration import Operator

__all__ = ["DataNode"]


class DataNode:
    """Stands for a batch that the pipeline will compute.

    Attributes:
        device: "cpu" or "gpu".
    """

    # NumPy then leaves `array + node` to the node.
    __array_ufunc__ = None

    def __init__(self, port: Port, device: str = "cpu") -> None:
        self._port = port
        self.device = device

    @property
    def name(self) -> str:
        node = self._port.node
        name = node.name or f"__{node.operator.name}_{node.serial}"
        return name if node.outputs == 1 else f"{name}[{self._port.output}]"

    def gpu(self) -> "DataNode":
        """The same data on the GPU."""
        return DataNode(self._port, "gpu")

    def cpu(self) -> "DataNode":
        """The same data on the CPU."""
        return DataNode(self._port, "cpu")

    def __repr__(self) -> str:
        return f'DataNode(name="{self.name}", device="{self.device}")'

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a node has a value for each sample, so it cannot be tested here. To use it with if, and, or and not, "
            "define the pipeline with @pipeline_def(enable_conditionals=True), in a file that Python can read back"
        )

    def __iter__(self) -> Iterator[NoReturn]:
        raise TypeError("a node cannot be iterated or unpacked: index it instead, as in node[0]")


def _as_node(value: Any) -> DataNode:
    """A node as it is, and anything else as a constant."""
    return value if isinstance(value, DataNode) else DataNode(constant_port(value))


def _apply(operator: Operator, *inputs: Any, **arguments: Any) -> DataNode:
    """Calls an operator that has one output and no public name."""
    with blaming(operator.name):
        nodes = [_as_node(value) for value in inputs]
        device = "gpu" if any(node.device == "gpu" for node in nodes) else "cpu"
        checked = operator.checked({k: v._port if isinstance(v, DataNode) else v for k, v in arguments.items()})
    return DataNode(Port(add_node(operator, [node._port for node in nodes], checked, device=device)), device)
