"""The step that compiles a stage and runs its program."""

import threading
from collections.abc import Container, Iterator, Mapping, Sequence

from stoker._backends.triton.choice import DeviceChoice, has_kernel
from stoker._compiler.cache import ProgramCache
from stoker._compiler.explain import explain
from stoker._compiler.lowering import compile_stage
from stoker._compiler.stages import Stage
from stoker._ir.nodes import Node, RandomKey
from stoker._ir.tensors import TensorType
from stoker._runtime.planner import Runnable
from stoker._runtime.steps.base import Attempt, Batches, Step


class StaleProgramError(Exception):
    """Planning has met a row that the program cannot serve, and lowering the stage again gives one that can."""


class StageStep(Step):
    """Compiles its stage once for each combination of input types."""

    def __init__(
        self, stage: Stage, keys: Mapping[Node, RandomKey], data: Container[Node], optimize: bool, gpu: DeviceChoice
    ) -> None:
        self._device = gpu.open_if_requested(
            *(node.device for node in (*stage.nodes, *(port.node for port in stage.inputs)))
        )
        self.inputs, self.outputs = stage.inputs, stage.outputs
        self._stage, self._keys, self._data, self._optimize = stage, keys, data, optimize
        self._programs: ProgramCache[Runnable] = ProgramCache()
        self._lock = threading.Lock()
        self._declared: Runnable | None = None
        self._latest: Runnable | None = None

    def _compile(self, types: tuple[TensorType | None, ...]) -> Runnable:
        gpu = (None, 0) if self._device is None else (has_kernel, self._device.index)
        return Runnable(compile_stage(self._stage, types, self._keys, self._data, self._optimize, *gpu), self._device)

    def _get_program(self, types: tuple[TensorType | None, ...]) -> Runnable:
        with self._lock:
            self._latest = self._programs.get(types, lambda: self._compile(types))
            return self._latest

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType]:
        self._declared_types = tuple(types)
        self._declared = self._get_program(self._declared_types)
        return self._declared.program.output_types

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        while True:
            runnable = self._declared
            if runnable is None or None in inputs:
                type_of = TensorType.of if self._device is None else TensorType.with_channels
                runnable = self._get_program(tuple([None if batch is None else type_of(batch) for batch in inputs]))
            try:
                return runnable(attempt.context, inputs)
            except StaleProgramError:
                self._replace(runnable)

    def _replace(self, stale: Runnable) -> None:
        with self._lock:
            if stale is self._latest:  # or else another thread has done it
                self._programs = ProgramCache()
                if self._declared is not None:
                    self._declared = self._latest = self._compile(self._declared_types)

    def explain(self) -> Iterator[str]:
        if (latest := self._latest) is None:
            names = ", ".join(node.operator.name for node in self._stage.nodes)
            yield f"compile when the first batch shows the types of its inputs: {names}"
        else:
            yield from explain(latest.program, [f"{port.node.operator.name}[{port.output}]" for port in self.inputs])
