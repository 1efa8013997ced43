"""One kernel: its source, and the table of per-sample parameters that it reads.

Sizes and parameter values are never in the source, so new ones need no new kernel. Every load is clamped to the
size of its sample, so rows and lanes whose results are thrown away may compute with any numbers.
"""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from stoker._backends.triton.kernels.code import (
    BOOL,
    I32,
    I64,
    U8,
    U32,
    Code,
    Number,
    Value,
    maximum,
    minimum,
    multiply,
    pick,
    to_triton_type,
    where,
)
from stoker._backends.triton.kernels.emitters import EMITTERS, Cost, find_channel_axis, is_in_memory, is_short
from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Column, Planned, expect_int, expect_rows, is_known
from stoker._ir.primitives import Table, Tensor

Index = tuple[Number, ...]

# Offsets are int32, and the sum of two must fit too.
MAX_OFFSET = 2**30 - 1
# In bytes: the number of tiles, the result's address, and the address and volume of what is loaded.
_MIN_TABLE_BYTES = 32


@dataclass(frozen=True, eq=False)
class Vector:
    """A planned value with several numbers a row, which are saturated to a type.

    With `samples_of`, `values` is that tensor's settled batch, and the vector holds each member's address and shape.
    """

    values: Planned
    dtype: DType
    samples_of: Tensor | None = None


class Plan(Protocol):
    """One batch, as a kernel's parameters see it. Arrays have an entry a row, or one for all."""

    def of(self, value: Planned) -> Array: ...
    def compute(self, function: Callable[..., Array], *values: Planned) -> Array: ...
    def active(self, tensor: Tensor) -> Array: ...
    def addresses(self, memory: Tensor | Vector) -> Array: ...
    def volumes(self, memory: Tensor | Vector) -> Array: ...


class Parameter(NamedTuple):
    dtype: DType
    compute: Callable[[Plan], Array]


class Check(NamedTuple):
    tensor: Tensor
    holds: Callable[[Plan], Array]
    message: str


def _identity(values: Array) -> Array:
    return values


def _clip_offsets(values: Array) -> Array:
    return np.minimum(np.maximum(values, -MAX_OFFSET), MAX_OFFSET)


def _take_first(values: Array) -> Array:
    return values.reshape(len(values), -1)[:, 0] if values.size else np.zeros(1, values.dtype)


def write_word(table: Array, number: int, dtype: DType, values: Array) -> None:
    table.view(dtype)[:, number * 8 // dtype.itemsize] = values


class Kernel(Code):
    """Computes `result`. A program works on one tile, of BY by BX lanes, of one sample.

    Attributes:
        constant_row: A row of its table, with the parameters that never change.
        varying_parameters: The other parameters, by their position in a row.
        tiles: Gives the number of each sample's tiles, from the plan and the tile's shape.
        tile_shape: The preferred tile shape on a GPU.
        memory: The tensors and vectors that it reads or writes.
        checks: Conditions that the host checks for each row before the launch.
        faults: Errors that the kernel can detect in a row. It writes their numbers, from 1, to `fault_flags`.
        inside: The lanes that hold an element of the result.
    """

    def __init__(self, result: Tensor, stored: Container[Tensor], replacements: Mapping[Tensor, Tensor]) -> None:
        super().__init__()
        self.result, self._stored, self._replacements = result, stored, replacements
        # The first word of a row is the number of its tiles.
        self.constant_row = np.zeros((1, 1), np.int64)
        self.varying_parameters: dict[int, Parameter] = {}
        self.columns: dict[Column, None] = {}
        self.memory: dict[Tensor | Vector, None] = {}
        self.checks: list[Check] = []
        self.faults: list[tuple[Tensor, str]] = []
        self.fault_flags = Vector(0, I32)
        self.tiles: Callable[[Plan, int, int], Array] = lambda plan, height, width: np.ones(1, np.int64)
        self.tile_shape = (1, 512)
        self.tile = Value(self, "tile", I32)
        self.inside: Number = True
        self._known: dict[Hashable, Any] = {}

    def memoize(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def add_dependencies(self, *values: Planned) -> None:
        """Records the columns that the kernel's parameters are computed from."""
        self.columns.update(dict.fromkeys(value for value in values if isinstance(value, Column)))

    def _parameter(self, dtype: DType, compute: Callable[[Plan], Array] | Array) -> Value:
        number, self.constant_row = self.constant_row.size, np.pad(self.constant_row, ((0, 0), (0, 1)))
        if callable(compute):
            self.varying_parameters[number] = Parameter(dtype, compute)
        else:
            write_word(self.constant_row, number, dtype, compute)
        held = U8 if dtype == BOOL else dtype
        pointer = f"(row + {number}).to(tl.pointer_type({to_triton_type(held)}))"
        return self.line(f"tl.load({pointer})", held).to(dtype)

    def scalar(self, dtype: DType, *values: Planned, function: Callable[..., Array] = _identity) -> Value:
        """A per-sample parameter with the value `function(*values)`, which NumPy computes for the batch."""
        self.add_dependencies(*values)

        if not any(isinstance(value, Column) for value in values):
            with np.errstate(all="ignore"):
                return self._parameter(dtype, np.asarray(function(*map(expect_rows, values))))

        def make() -> Value:
            return self._parameter(dtype, lambda plan: plan.compute(function, *values))

        # Sharing constants would make the source depend on which of them happen to be equal.
        shared = all(isinstance(value, Column) for value in values)
        value: Value = self.memoize((dtype, function, *values), make) if shared else make()
        return value

    def integer(self, value: Planned) -> Number:
        """An int32 parameter, such as a start or a step. Constant 0, 1 and -1 stay Python numbers, to be folded."""
        for plain in (0, 1, -1):
            if is_known(value, plain):
                return plain
        return self.scalar(I32, value, function=_clip_offsets)

    def integers(self, owner: Hashable, values: Sequence[Planned]) -> Index:
        """Like `integer`, memoized for each owner, so that a pixel's channels share their arithmetic."""
        numbers: Index = self.memoize(("integers", owner), lambda: tuple(map(self.integer, values)))
        return numbers

    def shape(self, tensor: Tensor) -> Index:
        def extent(size: Planned) -> Number:
            return size if is_short(size) else self.scalar(I32, size, function=_clip_offsets)

        shape: Index = self.memoize(("shape", tensor), lambda: tuple(map(extent, tensor.shape)))
        return shape

    def active(self, tensor: Tensor) -> Value:
        """Whether the sample takes the tensor's branch."""
        self.add_dependencies(tensor.guard, *tensor.shape)
        value: Value = self.memoize(("active", tensor), lambda: self._parameter(BOOL, lambda plan: plan.active(tensor)))
        return value

    def steps(self, tensor: Tensor, count: Number) -> Value:
        """A loop's trip count: `count`, or 0 for samples that skip the tensor, where `count` may be garbage."""
        steps: Value = where(self.active(tensor), self.constant(count, I32), 0)
        return steps

    def require(self, tensor: Tensor, message: str, function: Callable[..., Array], *values: Planned) -> None:
        self.add_dependencies(tensor.guard, *tensor.shape, *values)
        self.checks.append(Check(tensor, lambda plan: function(*map(plan.of, values)), message))

    def fault(self, tensor: Tensor, condition: Value, message: str) -> None:
        """Fails the sample if the condition holds in any lane. The host then has to wait for the kernel."""
        if (tensor, message) not in self.faults:
            self.faults.append((tensor, message))
        address = self.memoize("faults", lambda: self._parameter(I64, lambda plan: plan.addresses(self.fault_flags)))
        mask = condition & self.active(tensor)
        number = self.constant(self.faults.index((tensor, message)) + 1, I32)
        self.store(self.pointer(address, I32), mask.to(I32) * 0, number, mask)

    def pointer(self, address: Value, dtype: DType) -> Value:
        return self.line(f"{{}}.to(tl.pointer_type({to_triton_type(U8 if dtype == BOOL else dtype)}))", I64, address)

    def address(self, memory: Tensor | Vector) -> Value:
        memory = self.use_memory(memory)
        value: Value = self.memoize(("address", memory), lambda: self._parameter(I64, lambda p: p.addresses(memory)))
        return value

    def volume(self, memory: Tensor | Vector) -> Value:
        """The number of elements that are in memory."""
        memory = self.use_memory(memory)
        value: Value = self.memoize(("volume", memory), lambda: self._parameter(I32, lambda p: p.volumes(memory)))
        return value

    def use_memory(self, memory: Tensor | Vector) -> Any:
        memory = self._replacements.get(memory, memory) if isinstance(memory, Tensor) else memory
        self.memory[memory] = None
        return memory

    def load(self, address: Value, volume: Value, dtype: DType, shape: Index, index: Index) -> Value:
        """Loads an element of a dense sample. An index outside it gives an arbitrary value."""
        # The channels of a pixel share its pointer and its mask.
        within, pixel, axes = 0, 1, len(shape)
        while axes and isinstance(index[axes - 1], int) and isinstance(shape[axes - 1], int):
            if pixel * shape[axes - 1] * dtype.itemsize > _MIN_TABLE_BYTES:
                break
            axes -= 1
            if not 0 <= index[axes] < shape[axes]:
                return self.constant(0, dtype)
            within, pixel = within + index[axes] * pixel, pixel * shape[axes]
        start = self.constant(offset_of(shape[:axes], index[:axes], pixel), I32)
        # Clamping costs less than a mask. A sample without a whole pixel is replaced by the table, which has room.
        address = where(volume >= pixel, address, self.line("table.to(tl.int64)", I64))
        start = minimum(start.to(U32), maximum(volume - pixel, 0).to(U32))
        pointer = self.line("{} + {}", I64, self.pointer(address, dtype), start.to(I64))
        return self.line(f"tl.load({{}} + {within})", U8 if dtype == BOOL else dtype, pointer).to(dtype)

    def store(self, pointer: Value, offset: Number, value: Value, mask: Value) -> None:
        value = value.to(U8) if value.dtype == BOOL else value
        self.statement(f"tl.store({pointer.name} + {self.constant(offset, I32).name}, {value.name}, mask={mask.name})")

    def vector(self, owner: object, values: Planned, dtype: DType) -> Vector:
        self.add_dependencies(values)
        vector: Vector = self.memoize((owner, id(values), dtype), lambda: Vector(values, dtype))
        return vector

    def entry(self, vector: Vector, position: Number) -> Value:
        return self.load(self.address(vector), self.volume(vector), vector.dtype, (None,), (position,))

    def entry_or_only(self, vector: Vector, position: Number) -> Value:
        return self.entry(vector, where(self.volume(vector).equals(1), 0, position) if position is not None else 0)

    def element(self, tensor: Tensor, index: Sequence[Number]) -> Value:
        tensor, index = self._replacements.get(tensor, tensor), tuple(index)
        value: Value = self.memoize((tensor, index), lambda: self._emit_element(tensor, index))
        return value

    def flat_element(self, tensor: Tensor, position: Number) -> Value:
        """Loads an element by its flat position. The tensor must be in memory."""
        return self.load(self.address(tensor), self.volume(tensor), tensor.dtype, (None,), (position,))

    def _emit_element(self, tensor: Tensor, index: Index) -> Value:
        primitive = tensor.primitive
        if isinstance(primitive, Table) and tensor.fixed_size == 1:
            number: Value = self.memoize(
                tensor, lambda: self.scalar(tensor.dtype, primitive.values, function=_take_first)
            )
            return number
        if is_in_memory(tensor) or (tensor in self._stored and tensor is not self.result):
            return self.load(self.address(tensor), self.volume(tensor), tensor.dtype, self.shape(tensor), index)
        emitter = EMITTERS[type(primitive)]
        if emitter.axes is None:
            value: Value = emitter.write(self, tensor, primitive, index)
        else:
            # All channels of a pixel go through a filter's loops together.
            axis = find_channel_axis(tensor, emitter.axes(primitive))
            pixel = (
                (index,)
                if axis is None
                else tuple(replace_item(index, axis, c) for c in range(expect_int(tensor.shape[axis])))
            )
            channels = self.memoize(("pixel", tensor, pixel), lambda: emitter.write(self, tensor, primitive, pixel))
            value = pick(channels, 0 if axis is None else index[axis])
        assert value.dtype == tensor.dtype, primitive.name
        return value

    def lanes(self) -> tuple[Value, Value]:
        return self.line("tl.arange(0, BY)[:, None]", I32), self.line("tl.arange(0, BX)[None, :]", I32)

    def write(self) -> "Kernel":
        emitter = EMITTERS[type(self.result.primitive)]
        self.add_dependencies(self.result.guard, *self.result.shape)
        if emitter.cost is Cost.WHOLE:
            emitter.write(self, self.result, self.result.primitive)
        else:
            self._write_elements()
        return self

    def _write_elements(self) -> None:
        result, shape = self.result, self.shape(self.result)
        channel = find_channel_axis(result)
        axes = [axis for axis, size in enumerate(result.shape) if axis != channel and not is_known(size, 1)]
        # A last axis that may be as short as a pixel would leave most lanes idle.
        joined = 2 if len(axes) > 1 and axes[-1] == result.ndim - 1 and not result.layout.endswith("W") else 1
        across, down, outer = axes[-joined:], axes[:-joined][-1:], axes[:-joined][:-1]
        self.tile_shape = (16, 32) if down else (1, 512)

        def tiles(plan: Plan, height: int, width: int) -> Array:
            x, y, planes = (product([plan.of(result.shape[axis]) for axis in group]) for group in (across, down, outer))
            return np.asarray(-(-x // width) * -(-y // height) * planes)

        self.tiles = tiles
        width, height = (self.constant(product([shape[axis] for axis in group]), I32) for group in (across, down))
        columns, rows = self.line("({} + BX - 1) // BX", I32, width), self.line("({} + BY - 1) // BY", I32, height)
        # In a block with two axes, Triton may let neighbouring threads go down a column when they gather.
        self.block_shape, lane = "(BY * BX,)", self.line("tl.arange(0, BY * BX)", I32)
        y, x = self.line("{} // BX", I32, lane), self.line("{} % BX", I32, lane)
        x = self.line("{} * BX", I32, self.tile % columns) + x
        y = self.line("{} * BY", I32, self.tile // columns % rows if outer else self.tile // columns) + y
        self.inside = (x < width) & (y < height)
        index: list[Number] = [0] * result.ndim
        for group, position in ((across, x), (down, y), (outer, self.tile // columns // rows if outer else 0)):
            for axis, part in zip(group, unravel(position, [shape[axis] for axis in group]), strict=True):
                index[axis] = part
        pixel = (
            [index]
            if channel is None
            else [replace_item(index, channel, c) for c in range(expect_int(result.shape[channel]))]
        )
        values = [self.element(result, at) for at in pixel]
        for at, value in zip(pixel, values, strict=True):
            offset = offset_of(shape, at) + (0 if across else x)
            self.store(self.pointer(self.address(result), result.dtype), offset, value, self.inside)

    @property
    def source(self) -> str:
        """The body of the kernel's function."""
        head = [
            f"row = table + tl.program_id(1).to(tl.int64) * {self.constant_row.size}",
            "tile = tl.program_id(0)",
            "if tile < tl.load(row):",
        ]
        return "\n".join([*head, *(f"    {line}" for line in self.lines)])


def replace_item(items: Sequence[Any], position: int, item: Any) -> Index:
    return (*items[:position], item, *items[position + 1 :])


def replace_pair(items: Sequence[Any], position: int, first: Any, second: Any) -> Index:
    return (*items[:position], first, second, *items[position + 2 :])


def product(factors: Sequence[Any]) -> Any:
    result: Any = 1
    for factor in factors:
        result = result * factor
    return result


def offset_of(shape: Sequence[Number], index: Sequence[Number], stride: Number = 1) -> Number:
    """The flat offset of an index. Axes are multiplied separately, so rows and columns meet only in the last sum."""
    offset: Number = 0
    for axis in reversed(range(len(shape))):
        offset = offset + multiply(index[axis], stride)
        stride = stride * shape[axis] if axis else stride
    return offset


def unravel(position: Number, shape: Sequence[Number]) -> list[Number]:
    index: list[Number] = []
    for extent in reversed(shape[1:]):
        index.append(0 if isinstance(extent, int) and extent == 1 else position % extent)
        position = position // extent
    return [position, *reversed(index)] if shape else []
