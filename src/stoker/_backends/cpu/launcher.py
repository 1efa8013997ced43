"""Runs one segment's primitives in the native core."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stoker import _native
from stoker._backends.cpu.deferred import list_deferred_rows, run_deferred_rows
from stoker._backends.cpu.instructions import lower_arguments
from stoker._compiler.program import Segment
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext, Failure
from stoker._core.enums import DALI_TYPES
from stoker._core.profile import Activity, ProgramActivities, call_timed, this_thread
from stoker._core.trouble import NO_MEMORY, make_machine_error
from stoker._ir.columns import Column, Planned, as_rows, expect_int, is_known
from stoker._ir.primitives import Clip, Custom, Decode, Tensor

# A segment whose tensors are all this small, such as one of random draws, is not worth waking the threads for.
_MAX_LIGHT_SIZE = 64


def _is_light(tensor: Tensor) -> bool:
    size = tensor.fixed_size
    return size is not None and size <= _MAX_LIGHT_SIZE and not isinstance(tensor.primitive, Decode | Custom)


def _make_activity(tensor: Tensor) -> Activity:
    nodes = [node for node in (*tensor.absorbed, tensor.origin) if node is not None]
    name = " + ".join(dict.fromkeys(node.operator.name for node in nodes))
    if isinstance(tensor.primitive, Decode) or name == "decoding":
        return Activity("decoding", "decoding")
    return Activity("operators", name, nodes[-1].location) if nodes else Activity("operators", "copies")


class Launcher:
    """Called with a context and the values of `columns`, it returns a batch for each of the segment's outputs.

    The last columns are the decoders' `DeferredRows`, for which None means no rows.

    Attributes:
        is_self_contained: Whether it has one output, and decodes nothing.
    """

    def __init__(self, segment: Segment) -> None:
        self._tensors, self._outputs = segment.tensors, list(segment.outputs)
        self.activities = ProgramActivities([_make_activity(tensor) for tensor in segment.tensors])
        self._light = all(map(_is_light, segment.tensors))
        self._output_types = [
            (t.dtype, t.layout, t.ndim, None if t.fixed_size is None else [*map(expect_int, t.shape)])
            for t in segment.outputs
        ]

        lowered = {tensor: lower_arguments(tensor.primitive) for tensor in segment.tensors}
        planned = [[t.guard, *t.shape, *lowered[t].parameters] for t in segment.tensors]
        values = [value for group in planned for value in group]
        constants = [as_rows(value) for value in values if not isinstance(value, Column)]
        self.columns = list(dict.fromkeys(value for value in values if isinstance(value, Column)))
        self._parameter_count = len(self.columns)
        decoders = [t.primitive for t in segment.tensors if isinstance(t.primitive, Decode | Clip)]
        self.columns += dict.fromkeys(decoder.deferred for decoder in decoders if decoder.deferred is not None)
        self.is_self_contained = len(self._outputs) == 1 and not decoders
        constant_numbers = iter(range(len(constants)))
        column_numbers = {column: len(constants) + number for number, column in enumerate(self.columns)}

        def number_of(value: Planned) -> int:
            return column_numbers[value] if isinstance(value, Column) else next(constant_numbers)

        self.program = _native.Program(constants)
        numbers = {tensor: number for number, tensor in enumerate(segment.tensors)}
        for tensor, group in zip(segment.tensors, planned, strict=True):
            guard, *rest = map(number_of, group)
            inputs = [numbers[segment.loads.get(source, source)] for source in lowered[tensor].inputs]
            shape, parameters = rest[: tensor.ndim], rest[tensor.ndim :]
            arguments = inputs, parameters, lowered[tensor].lengths
            always = is_known(tensor.guard, True)
            self.program.add(
                tensor.primitive.name, DALI_TYPES[tensor.dtype], shape, *arguments, -1 if always else guard
            )
        self.program.set_outputs([numbers[tensor] for tensor in segment.outputs])

    def __call__(
        self, context: BatchContext, *columns: Any, allocate: Callable[[int, int], Array | None] | None = None
    ) -> list[Batch]:
        """`allocate` gets an output's number and its size in bytes, and may give the memory for it."""
        rows = context.rows
        priority = None if self._light else context.priority
        allocate = allocate or context.allocate
        profile = this_thread.profile
        counters = profile and profile.get_counters(self.activities)
        parameters, sources = [*columns[: self._parameter_count]], [*filter(None, columns[self._parameter_count :])]
        deferred = list_deferred_rows(context, sources) if sources else []
        run_deferred = partial(run_deferred_rows, context, sources, deferred) if deferred else None
        arguments = self.program, rows, context.active, parameters, priority, context.poll, allocate, counters
        try:
            outputs, failures, warnings = call_timed(
                self.activities, context.workers.run, *arguments, deferred, run_deferred
            )
        except MemoryError:
            if context.short_of_memory is not None:  # in a deferred row
                raise
            raise self._make_memory_error(context, parameters) from None
        for row, step, cause, number in failures:
            if number == NO_MEMORY:
                context.short_of_memory = self._tensors[step].origin, row
                raise make_machine_error(number, "", self._make_failure(self._tensors[step], cause).cause)
            context.fail(row, self._make_failure(self._tensors[step], cause))
        for row, step, cause, _ in warnings:
            context.warn(row, self._make_failure(self._tensors[step], cause))
        return [
            Batch.from_memory(dtype, layout, as_int64(shapes).reshape(rows, ndim), memory)
            if shape is None
            else Batch.from_array(np.ndarray((rows, *shape), dtype, memory), layout, private=True)
            for (dtype, layout, ndim, shape), (memory, shapes) in zip(self._output_types, outputs, strict=True)
        ]

    def _make_memory_error(self, context: BatchContext, parameters: list[Any]) -> Exception:
        """For a batch whose results do not fit. A row that takes most of the room is named."""
        largest = max(self._outputs, key=lambda tensor: math.inf if tensor.fixed_size is None else tensor.fixed_size)
        values = dict(zip(self.columns, parameters, strict=False))
        sizes = context.active.astype(float)
        for side in largest.shape:
            sizes *= values[side] if isinstance(side, Column) else 1
        if 2 * sizes.max(initial=0) > sizes.sum() and largest.fixed_size is None:
            context.short_of_memory = largest.origin, int(sizes.argmax())
        shape = ", ".join("?" if isinstance(size, Column) else str(size) for size in largest.shape)
        problem = (
            f"there is not enough memory for {context.rows} results of shape ({shape}): lower their size or batch_size"
        )
        earlier = [failure.cause for failure in context.failures.values()][:1]
        problem = largest.origin.describe(problem) if largest.origin else problem
        return make_machine_error(NO_MEMORY, "", ". ".join([*earlier, problem]))

    @staticmethod
    def _make_failure(tensor: Tensor, cause: str) -> Failure:
        # The error for a damaged file names the file, and not the call that decodes it.
        if tensor.origin is not None and not isinstance(tensor.primitive, Decode):
            cause = tensor.origin.describe(cause)
        return Failure(tensor.origin, cause, tensor.from_data)
