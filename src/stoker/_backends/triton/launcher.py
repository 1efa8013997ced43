"""Runs one segment's primitives as kernels."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stoker._backends.triton.batch import DeviceBatch, pack, sizes_of, starts_of
from stoker._backends.triton.kernels.fusion import build_kernels
from stoker._backends.triton.kernels.kernel import MAX_OFFSET, Kernel, Vector, write_word
from stoker._compiler.program import Segment
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext, Failure
from stoker._ir.columns import Column, Planned, as_rows
from stoker._ir.primitives import Load, Table, Tensor
from stoker._ir.terms import saturate_array

if TYPE_CHECKING:
    import torch

    from stoker._backends.triton.device import Device

_ALIGNMENT = 16


class _Location(NamedTuple):
    """Where each row's elements are. For staged data, addresses are offsets into the upload."""

    addresses: Array
    volumes: Array
    is_staged: bool = False


def _make_failure(tensor: Tensor, cause: str) -> Failure:
    return Failure(tensor.origin, tensor.origin.describe(cause) if tensor.origin else cause, tensor.from_data)


class _Plan:
    """One batch's numbers and memory. All that the kernels need from the host goes up in one copy."""

    def __init__(self, context: BatchContext, values: dict[Column, Any]) -> None:
        self.context, self._values = context, values
        self.locations: dict[Tensor | Vector, _Location] = {}
        self.staged: list[tuple[int, Array | Batch]] = []
        self.size = self.base = self.fault_offset = 0
        self.held: dict[Tensor, Batch] = {}
        self._shapes: dict[Tensor, Array] = {}
        self._active: dict[Tensor, Array] = {}
        self._computed: dict[Hashable, Array] = {}

    def of(self, value: Planned) -> Any:
        return self._values[value] if isinstance(value, Column) else as_rows(value)

    def compute(self, function: Callable[..., Array], *values: Planned) -> Array:
        key = function, *map(id, values)
        if key not in self._computed:
            self._computed[key] = function(*map(self.of, values))
        return self._computed[key]

    def shapes(self, tensor: Tensor) -> Array:
        """Each row's shape. In rows that are not computed, dynamic extents are 0, as on the CPU."""
        if tensor not in self._shapes:
            shapes = self._shapes[tensor] = np.empty((self.context.rows, tensor.ndim), np.int64)
            if (volume := tensor.fixed_size) and volume <= MAX_OFFSET and min(tensor.shape, default=0) >= 0:
                shapes[:] = tensor.shape
                return shapes
            taken = self.context.active & self.of(tensor.guard)
            for axis, size in enumerate(tensor.shape):
                shapes[:, axis] = self.of(size) * taken if isinstance(size, Column) else size
            too_large = np.maximum(shapes, 1).prod(axis=1, dtype=np.float64) > MAX_OFFSET
            for wrong, cause in (
                ((shapes < 0).any(axis=1), "the result would have a negative size"),
                (too_large, "on the GPU, a sample can have at most 2^30 elements"),
            ):
                if wrong.any():
                    self.fail(tensor, wrong & taken, cause)
                    shapes[wrong] = 0
        return self._shapes[tensor]

    def active(self, tensor: Tensor) -> Array:
        if tensor not in self._active:
            filled = self.shapes(tensor).all(axis=1)
            self._active[tensor] = filled & self.context.active & self.of(tensor.guard)
        return self._active[tensor]

    def fail(self, tensor: Tensor, rows: Array, cause: str) -> None:
        self._active.clear()
        for row in np.flatnonzero(rows).tolist():
            self.context.fail(row, _make_failure(tensor, cause))

    def reserve(self, size: int) -> int:
        start, self.size = self.size, self.size + size + -size % _ALIGNMENT
        return start

    def stage_values(self, memory: Tensor | Vector, values: Array) -> None:
        self.staged.append((start := self.reserve(values.nbytes), values))
        volume = values.size // len(values)
        addresses = start + np.arange(len(values)) * volume * values.itemsize
        self.locations[memory] = _Location(addresses, np.array([volume]), True)

    def stage_batch(self, tensor: Tensor, batch: Batch) -> None:
        sizes = sizes_of(batch)
        self.staged.append((start := self.reserve(int(sizes.sum())), batch))
        self.locations[tensor] = _Location(start + starts_of(sizes), sizes // batch.dtype.itemsize, True)

    def addresses(self, memory: Tensor | Vector) -> Array:
        place = self.locations[memory]
        return place.addresses + self.base if place.is_staged else place.addresses

    def volumes(self, memory: Tensor | Vector) -> Array:
        return np.minimum(self.locations[memory].volumes, MAX_OFFSET)

    def members(self, vector: Vector) -> Array:
        assert isinstance(vector.samples_of, Tensor)
        batch = self.of(vector.values)
        addresses = np.broadcast_to(self.addresses(vector.samples_of), batch.rows)
        return np.asarray(np.column_stack([addresses, batch.shapes])[batch.members])


def _assign_buffers(kernels: Sequence[Kernel], outputs: Sequence[Tensor]) -> list[int]:
    """For each kernel, the buffer that it writes. One that no later kernel reads is used again."""
    last_readers = {memory: number for number, kernel in enumerate(kernels) for memory in kernel.memory}
    numbers: list[int] = []
    free: list[int] = []
    for number, kernel in enumerate(kernels):
        numbers.append(free.pop() if free and kernel.result not in outputs else number)
        results = (earlier.result for earlier in kernels)
        free += [
            at
            for at, made in zip(numbers, results, strict=False)
            if last_readers[made] == number and made not in outputs
        ]
    return numbers


class GpuLauncher:
    """Called with a context and the values of `columns`, it returns a batch for each of the segment's outputs.

    It only queues the work, unless a kernel can find a fault in a sample.
    """

    def __init__(self, segment: Segment, device: "Device") -> None:
        self._device = device
        self.kernels, self._outputs = build_kernels(segment)
        self._sources = [kernel.source for kernel in self.kernels]
        self._buffers = _assign_buffers(self.kernels, self._outputs)
        results = {kernel.result for kernel in self.kernels}
        self._inputs = list(
            {memory: None for kernel in self.kernels for memory in kernel.memory if memory not in results}
        )
        # Kernels read the addresses of these tensors' samples as data, so they are uploaded before the rest.
        self._mixed = {memory.samples_of for memory in self._inputs if isinstance(memory, Vector)}
        planned: list[Planned] = [column for kernel in self.kernels for column in kernel.columns]
        for memory in self._inputs:
            made = memory if isinstance(memory, Vector) else memory.primitive
            assert isinstance(made, Vector | Load | Table)
            planned.append(made.batch if isinstance(made, Load) else made.values)
        self.columns = list(dict.fromkeys(value for value in planned if isinstance(value, Column)))
        segment.launches = [kernel.result for kernel in self.kernels]

    def __call__(self, context: BatchContext, *columns: Any) -> list[Batch]:
        context.poll()
        plan, device = _Plan(context, dict(zip(self.columns, columns, strict=True))), self._device
        for kernel in self.kernels:
            for tensor, holds, message in kernel.checks:
                if not (fine := holds(plan)).all():
                    plan.fail(tensor, ~fine & plan.active(tensor), message)
            plan.shapes(kernel.result)
        with device.use_kernel_stream():
            self._place_inputs(plan)
            buffers = self._place_results(plan)
            self._launch(plan)
            event = device.mark()
        if any(isinstance(column, DeviceBatch) and column.must_finish for column in columns):
            device.wait([event])
        return [DeviceBatch(device, t.dtype, t.layout, plan.shapes(t), buffers[t], event) for t in self._outputs]

    def _place_inputs(self, plan: _Plan) -> None:
        # A batch's members come last, since they hold the addresses of another input.
        for memory in sorted(self._inputs, key=lambda memory: isinstance(memory, Vector)):
            made = memory if isinstance(memory, Vector) else memory.primitive
            if isinstance(made, Vector) and made.samples_of is not None:
                plan.stage_values(memory, plan.members(made))
            elif isinstance(made, Vector | Table):
                plan.stage_values(memory, saturate_array(plan.of(made.values), memory.dtype))
            else:
                assert isinstance(made, Load) and isinstance(memory, Tensor)
                batch = plan.of(made.batch)
                if memory in self._mixed:
                    batch = plan.held[memory] = DeviceBatch.of(self._device, batch)
                if isinstance(batch, DeviceBatch) and batch.device.index == self._device.index:
                    batch.join_stream()
                    plan.locations[memory] = _Location(batch.device_addresses, batch.shapes.prod(axis=1))
                else:
                    plan.stage_batch(memory, batch)
        for kernel in self.kernels:
            if kernel.faults:
                plan.stage_values(kernel.fault_flags, np.zeros((plan.context.rows, 1), np.int32))

    def _place_results(self, plan: _Plan) -> dict[Tensor, "torch.Tensor"]:
        volumes = [plan.shapes(kernel.result).prod(axis=1) for kernel in self.kernels]
        sizes = [volume * kernel.result.dtype.itemsize for volume, kernel in zip(volumes, self.kernels, strict=True)]
        needed = dict.fromkeys(self._buffers, 0)
        for number, size in zip(self._buffers, sizes, strict=True):
            needed[number] = max(needed[number], int(size.sum()))
        buffers = {number: self._device.empty(size) for number, size in needed.items()}
        for kernel, number, volume, size in zip(self.kernels, self._buffers, volumes, sizes, strict=True):
            addresses = buffers[number].data_ptr() + starts_of(size)
            plan.locations[kernel.result] = _Location(addresses, volume * plan.active(kernel.result))
        return {kernel.result: buffers[number] for kernel, number in zip(self.kernels, self._buffers, strict=True)}

    def _launch(self, plan: _Plan) -> None:
        device, rows = self._device, plan.context.rows
        sizes = [8 * rows * kernel.constant_row.size for kernel in self.kernels]
        spans = [slice(start := plan.reserve(size), start + size) for size in sizes]
        pinned, landing = device.allocate_pinned(plan.size), device.allocate_for_upload(plan.size)
        plan.base, host = landing.data_ptr(), pinned.numpy()
        for start, content in plan.staged:
            if isinstance(content, Batch):
                pack(content, pinned.data_ptr() + start)
            else:
                host[start : start + content.nbytes] = np.ascontiguousarray(content).reshape(-1).view(np.uint8)
        tiles = [self._fill(plan, kernel, host[span]) for kernel, span in zip(self.kernels, spans, strict=True)]
        device.follow([device.send(pinned, landing)], [landing])
        for kernel, source, span, count in zip(self.kernels, self._sources, spans, tiles, strict=True):
            if count:
                device.launch(source, landing[span], rows, count, device.tile_shape(kernel.tile_shape))
        for kernel in (kernel for kernel in self.kernels if kernel.faults):
            start = int(plan.locations[kernel.fault_flags].addresses[0])
            flags = device.fetch(landing[start : start + 4 * rows]).view(np.int32)
            for number, (tensor, message) in enumerate(kernel.faults, 1):
                plan.fail(tensor, flags == number, message)

    def _fill(self, plan: _Plan, kernel: Kernel, memory: Array) -> int:
        """Writes a kernel's table, with a word for each parameter, and returns the most tiles that a row has."""
        table = memory.view(np.int64).reshape(plan.context.rows, -1)
        table[:] = kernel.constant_row
        table[:, 0] = kernel.tiles(plan, *self._device.tile_shape(kernel.tile_shape)) * plan.active(kernel.result)
        for number, (dtype, compute) in kernel.varying_parameters.items():
            write_word(table, number, dtype, compute(plan))
        return int(table[:, 0].max())
