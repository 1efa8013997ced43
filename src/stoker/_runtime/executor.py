"""Turns a graph into a list of steps, and makes batches with them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker._backends.triton.batch import Backlog, deliver_batch
from stoker._compiler.lowering import lower_node
from stoker._compiler.stages import Stage, is_only_decoded, split_into_stages
from stoker._io.readers.large_files import LooseFiles
from stoker._io.readers.source import Reader
from stoker._ir.hosted import BatchOperation
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._ir.order import sort_topologically
from stoker._ir.tensors import TensorType
from stoker._runtime.evaluation import Evaluation, Result, Settings
from stoker._runtime.provenance import Provenance
from stoker._runtime.steps.base import Step
from stoker._runtime.steps.external import ExternalStep, SourceResults
from stoker._runtime.steps.function import FunctionStep
from stoker._runtime.steps.hosted import BatchStep
from stoker._runtime.steps.reader import ReaderStep, align_readers
from stoker._runtime.steps.stage import StageStep
from stoker._runtime.user_code.on_gpu import adapt_to_gpu
from stoker._runtime.user_code.sources import UserSource
from stoker._runtime.workers.pool import BatchTask, Fed, SourceBatch, WorkerPool


def make_hosted_step(node: Node, key: RandomKey, settings: Settings, *, inline: bool = False) -> Step:
    """With `inline`, user code runs on the thread that makes the batch, whatever it asked for."""
    hosted = lower_node(node, node.inputs, node.arguments)
    if isinstance(hosted, BatchOperation):
        return BatchStep(node, hosted, key)
    if isinstance(hosted, Reader):
        return ReaderStep(node, hosted, key, settings.seed, settings.batch_size)
    if inline:
        hosted = replace(hosted, parallel=False)
    if (device := settings.gpu.open_if_requested(node.device)) is not None:
        hosted = adapt_to_gpu(hosted, node, device)
    if isinstance(hosted, UserSource):
        return ExternalStep(node, hosted, key, settings.seed, settings.batch_size, settings.py_num_workers)
    processes = settings.py_num_workers if settings.py_num_workers > 1 else settings.threads
    return FunctionStep(node, hosted, key, settings.threads, processes)


class Executor:
    """Makes batches. Several threads can use it at once, each for its own batch.

    Attributes:
        output_devices: The device of each output. Empty if no GPU is used.
    """

    def __init__(
        self, outputs: Sequence[Port], sinks: Sequence[Node], keys: Mapping[Node, RandomKey], settings: Settings
    ) -> None:
        self.outputs = outputs
        self.output_devices: Sequence[str] = ()
        self.settings = settings
        self.nodes = nodes = sort_topologically([*(port.node for port in outputs), *sinks], Node.sources)
        self._provenance = Provenance()
        for node in nodes:
            self._provenance.add_node(node)

        self.steps = [
            StageStep(part, keys, self._provenance.origins, settings.optimize, settings.gpu)
            if isinstance(part, Stage)
            else make_hosted_step(part, keys[part], settings)
            for part in split_into_stages(nodes, outputs)
        ]
        self.readers = {step.node: step for step in self.steps if isinstance(step, ReaderStep)}
        align_readers(self.readers.values())
        self._provenance.sources = {node: step.source for node, step in self.readers.items()}
        for node, reader in self.readers.items():
            if isinstance(reader.source, LooseFiles) and is_only_decoded(Port(node), nodes, outputs):
                reader.source.defer_large_files()
            if lend := getattr(reader.source, "lend", None):
                lend([port.output for port in node.ports() if is_only_decoded(port, nodes, outputs)])
        self.externals = {step.node: step for step in self.steps if isinstance(step, ExternalStep)}
        self._fed_steps = self._get_fed_steps()
        called = [step for step in self.externals.values() if step not in self._fed_steps]
        self._parallel_sources = [step for step in called if step.source.parallel]
        self._serial_sources = [step for step in called if not step.source.parallel]
        self.functions = [step for step in self.steps if isinstance(step, FunctionStep)]
        for external in self.externals.values():
            external.rereads |= settings.on_error == "skip" and bool(self.functions)
        serial = [step for step in self.functions if step.is_serial]
        for function in serial[:-1]:
            function.keeps_turn = True
        for function in self.functions:
            function.spared = [node for node, step in self.externals.items() if step.source.keeps_place]
        self._last_batch = -1, 0  # the round and the number of the task in which a source last ended
        self._backlog = Backlog()

        # Stages with known input types compile now, so wrong arguments are reported while the graph is built.
        self.types: dict[Port, TensorType] = {}
        for step in self.steps:
            if all(port in self.types for port in step.inputs):
                types = step.prepare([self.types[port] for port in step.inputs])
                self.types.update(zip(step.outputs, types or (), strict=False))

    def find_resume_blocker(self) -> str | None:
        """Why it cannot be resumed, or None if every batch is a function of its `BatchSpec` and `SourcePosition`."""
        for node, step in self.externals.items():
            if step.source.keeps_place:
                return node.describe("it keeps its own place, unlike a source that is a function of its argument")
        return None

    def _get_fed_steps(self) -> list[ExternalStep]:
        return [step for step in self.externals.values() if step.source.callback is None]

    def feed(self, target: str | Node, data: object, layout: str | None, stream: Any, feeder: object) -> None:
        """Queues a batch. `withdraw` takes it back, if `feeder` is not None."""
        steps = [step for step in self._get_fed_steps() if target in (step.node, step.node.name)]
        if len(steps) != 1:
            names = [step.node.name for step in self._get_fed_steps()]
            raise ValueError(
                f"feed_input: {target!r} must be one external_source that has no `source` and that an output depends "
                f"on. Those are called {names}"
            )
        steps[0].feed(data, layout, stream, feeder)

    def withdraw(self, feeder: object) -> None:
        for step in self._get_fed_steps():
            step.fed.withdraw(feeder)

    def claim_fed(self, fed: Fed, needed_now: bool) -> bool:
        """Completes `fed` with a batch's data. Returns False if some is missing and the batch is not needed yet."""
        for step in self._fed_steps:
            if step not in fed and not step.has_data(needed_now):
                return False
        for step in self._fed_steps:
            step.claim(fed)
        return True

    def prepare_pool(self, pool: WorkerPool) -> None:
        if not pool.is_prepared:
            for step in (*self._parallel_sources, *self._serial_sources):
                step.prepare_pool(pool)
            pool.is_prepared = True

    def _is_past_end(self, task: BatchTask) -> bool:
        round, number = self._last_batch
        return task.round == round and task.number > number

    def explain(self) -> str:
        lines: list[str] = []
        for step in self.steps:
            lines += step.explain()
            if isinstance(step, BatchStep | FunctionStep) and self.output_devices:
                lines += step.explain_transfers()
        for number, (port, device) in enumerate(zip(self.outputs, self.output_devices, strict=False)):
            if (device == "cpu") != (port.node.device == "cpu"):
                lines.append(f"{'download' if device == 'cpu' else 'upload'} output {number}")
        return "\n".join(lines)

    def deliver_on(self, devices: Sequence[str]) -> None:
        """Sets the device of each output."""
        if self.settings.gpu.open_if_requested(*devices, *(node.device for node in self.nodes)) is not None:
            self.output_devices = devices

    def move_outputs(self, result: Result, devices: Sequence[str]) -> Result:
        for number, device in enumerate(devices):
            result.batches[number] = deliver_batch(result.batches[number], self.settings.gpu.open_if_requested(device))
        return result

    def _pull(self, task: BatchTask) -> dict[Node, SourceResults] | None:
        """Calls every source once for each batch, whatever the others raise, and not after one has ended.

        Serial sources may share state, so all are called for one batch before any is called for the next.
        """
        pulled: dict[Node, SourceResults] = {}
        if not self._parallel_sources and not self._serial_sources:
            return pulled
        for step in self._parallel_sources:
            pulled[step.node] = step.pull(task)
        with task.wait_for_turn("sources"):
            if self._is_past_end(task):
                return None
            for step in self._serial_sources:
                pulled[step.node] = step.pull(task)
            for results in pulled.values():
                if results.ends_epoch:
                    self._last_batch = task.round, task.number
        return pulled

    def make_batch(self, task: BatchTask) -> Result | None:
        """Returns None when an external source has run out."""
        if (pulled := self._pull(task)) is None:
            return None
        received: dict[Node, SourceBatch] = {}
        for node, source in self.externals.items():
            if batch := source.to_source_batch(task, pulled[node]) if node in pulled else task.fed[source]:
                received[node] = batch
        if len(received) < len(self.externals):
            return None
        evaluation = Evaluation(task, self.settings, self._provenance, self.readers, received)
        for step in self.steps:
            evaluation.advance(step)
        result = evaluation.finish(self.outputs)
        if self.output_devices:
            self._backlog.add(self.move_outputs(result, self.output_devices).batches)
        return result
