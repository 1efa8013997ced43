"""`DataNode`, and how its operators and subscripts add nodes to the graph."""

import reprlib
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from stoker._backends.triton.availability import find_unavailable_reason
from stoker._backends.triton.batch import deliver_batch
from stoker._backends.triton.choice import get_shared_device
from stoker._backends.triton.tensors import TensorListGPU, is_on_gpu, to_tensor_list
from stoker._core.tensors import TensorListCPU
from stoker._frontends.dali.graph.building import add_node, annotate_errors, current_builder
from stoker._frontends.dali.graph.constants import ScalarConstant, add_constant
from stoker._frontends.dali.operators.io import files
from stoker._frontends.dali.operators.tensor import arithmetic, indexing
from stoker._frontends.dali.operators.user_code.external import given_batch
from stoker._ir.nodes import Port
from stoker._ops.declaration import Operator
from stoker._runtime import debug

newaxis = indexing.NewAxis()

_Method = Callable[["DataNode", Any], "DataNode"]


def _is_numpy_number(value: Any) -> bool:
    return isinstance(value, np.generic | np.ndarray) and value.ndim == 0


def _make_binary_methods(name: str) -> tuple[_Method, _Method]:
    def forward(self: "DataNode", other: Any) -> "DataNode":
        return apply_arithmetic(name, self, other)

    def reflected(self: "DataNode", other: Any) -> "DataNode":
        # In DALI, a NumPy number on the left arrives as a Python number, and so has no type of its own.
        return apply_arithmetic(name, other.item() if _is_numpy_number(other) else other, self)

    return forward, reflected


class DataNode:
    """Stands for a batch that the pipeline will compute.

    Python's arithmetic, bitwise and comparison operators work on each element, and broadcast as in NumPy. A Python
    int counts as int32 and a float as float32. Integers wrap, `//` and `%` round towards zero, and on floats `//` is
    `/`. Subscripts select from each sample as in NumPy, and may hold integer nodes.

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

    def get(self) -> Any:
        """In debug mode, the node's data. Inside a branch, that is the samples which take the branch."""
        batches = debug.results.get(self._port.node)
        if batches is None:
            raise RuntimeError("a node has data only inside a pipeline that is defined with pipeline_def(debug=True)")
        batch = batches[self._port.output]
        if batch is None:
            return TensorListCPU([])
        if self.device == "cpu" or find_unavailable_reason():
            return to_tensor_list(deliver_batch(batch, None))
        builder = current_builder()
        pipeline = builder.pipeline() if builder else None
        return to_tensor_list(
            batch if batch.on_gpu else deliver_batch(batch, get_shared_device(pipeline and pipeline.device_id))
        )

    def gpu(self) -> "DataNode":
        """The same data on the GPU."""
        return DataNode(self._port, "gpu")

    def cpu(self) -> "DataNode":
        """The same data on the CPU."""
        return DataNode(self._port, "cpu")

    def shape(self, *, dtype: Any = None, device: str = "cpu") -> "DataNode":
        """Each sample's shape. The sample itself is not computed for this.

        Args:
            dtype: A type of 32 or 64 bits. The default is INT64.
            device: Where the result is: "cpu" or "gpu".
        """
        return _place_on("shape", device, apply_operator(indexing.shape_of, self, dtype=dtype))

    def source_info(self, *, device: str = "cpu") -> "DataNode":
        """The name that each sample's reader knows it by, as uint8. `device` is where the result is."""
        return self.property("source_info", device=device)

    # This hides the built-in `property` from the rest of the class.
    def property(self, key: str, *, device: str = "cpu") -> "DataNode":
        """A text about each sample, as uint8.

        Args:
            key: "source_info" or "layout".
            device: Where the result is: "cpu" or "gpu".
        """
        return _place_on("property", device, apply_operator(files.get_property, self, key=key))

    def __getitem__(self, key: Any) -> "DataNode":
        nodes: list[DataNode] = []
        with annotate_errors(indexing.subscript.name):
            subscripts = [_convert_subscript(item, nodes) for item in (key if isinstance(key, tuple) else (key,))]
            if subscripts.count(...) > 1:
                raise ValueError("a subscript can have only one ellipsis")
        return apply_operator(indexing.subscript, self, *nodes, subscripts=subscripts)

    __add__, __radd__ = _make_binary_methods("add")
    __sub__, __rsub__ = _make_binary_methods("subtract")
    __mul__, __rmul__ = _make_binary_methods("multiply")
    __truediv__, __rtruediv__ = _make_binary_methods("true_divide")
    __floordiv__, __rfloordiv__ = _make_binary_methods("divide")
    __mod__, __rmod__ = _make_binary_methods("remainder")
    __pow__, __rpow__ = _make_binary_methods("pow")
    __xor__, __rxor__ = _make_binary_methods("bit_xor")
    __lshift__, __rlshift__ = _make_binary_methods("shift_left")
    __rshift__, __rrshift__ = _make_binary_methods("shift_right")
    __and__, __rand__ = _make_binary_methods("bit_and")
    __or__, __ror__ = _make_binary_methods("bit_or")

    def __eq__(self, other: Any) -> "DataNode":  # type: ignore[override]
        return apply_arithmetic("equal", self, other)

    def __ne__(self, other: Any) -> "DataNode":  # type: ignore[override]
        return apply_arithmetic("not_equal", self, other)

    def __lt__(self, other: Any) -> "DataNode":
        return apply_arithmetic("less", self, other)

    def __le__(self, other: Any) -> "DataNode":
        return apply_arithmetic("less_equal", self, other)

    def __gt__(self, other: Any) -> "DataNode":
        return apply_arithmetic("greater", self, other)

    def __ge__(self, other: Any) -> "DataNode":
        return apply_arithmetic("greater_equal", self, other)

    def __neg__(self) -> "DataNode":
        return apply_arithmetic("negate", self)

    def __abs__(self) -> "DataNode":
        return apply_arithmetic("abs", self)

    def __invert__(self) -> "DataNode":
        return apply_arithmetic("invert", self)

    def __pos__(self) -> "DataNode":
        return self

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f'DataNode(name="{self.name}", device="{self.device}")'

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a node has a value for each sample, so it cannot be tested here. To use it with if, and, or and not, "
            "define the pipeline with @pipeline_def(enable_conditionals=True), in a file that Python can read back. "
            "Write `a < node < b` as `a < node and node < b`"
        )

    def __iter__(self) -> Iterator[NoReturn]:
        raise TypeError("a node cannot be iterated or unpacked: index it instead, as in node[0]")


def _place_on(method: str, device: str, node: DataNode) -> DataNode:
    with annotate_errors(method):
        if device not in ("cpu", "gpu"):
            raise ValueError(f"device must be 'cpu' or 'gpu', but device={device!r}")
    return DataNode(node._port, device)


def is_debug_batch(value: Any) -> bool:
    """Whether the value is a whole batch. Only in debug mode is a tensor list or a list of arrays taken as one."""
    builder = current_builder()
    if builder is None or builder.observer is None:
        return False
    listed = isinstance(value, list) and bool(value) and all(hasattr(item, "__dlpack__") for item in value)
    return listed or isinstance(value, TensorListCPU | TensorListGPU)


def as_node(value: Any) -> DataNode:
    """Returns a node as it is, and turns anything else into a constant or, in debug mode, a batch."""
    if is_debug_batch(value):
        device = "gpu" if is_on_gpu(value[0] if isinstance(value, list) else value) else "cpu"
        return DataNode(Port(add_node(given_batch, (), {"data": value}, device=device)), device)
    return value if isinstance(value, DataNode) else DataNode(add_constant(value))


def apply_operator(operator: Operator, *inputs: Any, **arguments: Any) -> DataNode:
    """Adds the node of an operator with one output, without the options and checks of a call under `fn`."""
    with annotate_errors(operator.name):
        nodes = [as_node(value) for value in inputs]
        device = "gpu" if any(node.device == "gpu" for node in nodes) else "cpu"
        checked = operator.check_arguments({k: v._port if isinstance(v, DataNode) else v for k, v in arguments.items()})
    return DataNode(Port(add_node(operator, [node._port for node in nodes], checked, device=device)), device)


def apply_arithmetic(name: str, *operands: Any) -> DataNode:
    # A single NumPy number keeps its 64 bits, as in DALI, unless it is also a Python float.
    with annotate_errors(name):
        typed = [ScalarConstant(v) if _is_numpy_number(v) and not isinstance(v, float) else v for v in operands]
    return apply_operator(arithmetic.OPERATORS[name], *typed)


def _convert_index(value: Any, nodes: list[DataNode]) -> int | indexing.Input:
    """Converts one index of a subscript. A node is appended to `nodes`, and is referred to by its position there."""
    if isinstance(value, DataNode):
        nodes.append(value)
        return indexing.Input(len(nodes) - 1)
    number = np.asarray(value).tolist() if hasattr(value, "__array__") else value
    if not isinstance(number, int):
        raise TypeError(f"an index must be an integer or a node, not {reprlib.repr(value)}")
    return max(-indexing.MAX_INDEX, min(int(number), indexing.MAX_INDEX))


def _convert_subscript(item: Any, nodes: list[DataNode]) -> indexing.Subscript:
    if item is None:
        return newaxis
    if item is ... or isinstance(item, indexing.NewAxis):
        return item
    if isinstance(item, slice):
        return slice(
            *(None if part is None else _convert_index(part, nodes) for part in (item.start, item.stop, item.step))
        )
    return _convert_index(item, nodes)
