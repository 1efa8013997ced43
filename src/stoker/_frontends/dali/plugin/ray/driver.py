"""A pipeline whose executor is a pool of actors. Order, epochs and checkpoints stay here, as for a local one."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

from stoker._compiler.lowering import lower_node
from stoker._frontends.dali.pipeline.fingerprint import compute_fingerprint
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin.ray.actor import PipelineInfo, PipelineServer
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._ir.order import sort_topologically
from stoker._runtime.actors.pool import ActorPool
from stoker._runtime.evaluation import Result, Settings
from stoker._runtime.executor import Executor
from stoker._runtime.steps.base import Step
from stoker._runtime.user_code.calls import WorkerDiedError
from stoker._runtime.workers.pool import BatchTask

_CALLS_AT_ONCE = 32


class _Agreement:
    """Keeps what the first actor has told, and holds the others to it."""

    info: PipelineInfo | None = None

    def check(self, info: PipelineInfo | BaseException) -> None:
        """A later actor's failure is raised as a death, which leaves the batch that waits to the next call."""
        if isinstance(info, BaseException):
            if self.info is None:
                raise info
            raise WorkerDiedError(f"distribute: an actor cannot build the pipeline: {info}") from info
        self.info = self.info or info
        if info.fingerprint != self.info.fingerprint:
            raise WorkerDiedError(
                "distribute: the actors differ in their data or their graph. All must see the same files"
            )


class _RemoteExecutor(Executor):
    """Gets its batches from the actors. It opens no file: its readers and sources are placeholders."""

    def __init__(
        self,
        make_pipeline: Callable[[], Pipeline],
        actors: int,
        actor_options: Mapping[str, Any],
        outputs: Sequence[Port],
        sinks: Sequence[Node],
        keys: Mapping[Node, RandomKey],
        settings: Settings,
    ) -> None:
        super().__init__((), (), {}, settings)
        self.outputs, self.nodes = outputs, sort_topologically([*(port.node for port in outputs), *sinks], Node.sources)
        for node in self.nodes:
            if node.operator.name == "external_source":
                self.externals[node] = cast(Any, SimpleNamespace(source=lower_node(node, node.inputs, node.arguments)))
        if reason := self.find_resume_blocker():
            raise ValueError(f"distribute: any actor must be able to make any batch. {reason}")
        self._pool, agreement = ActorPool(actors, {"max_concurrency": _CALLS_AT_ONCE, **actor_options}), _Agreement()
        self._service = self._pool.open(partial(PipelineServer, make_pipeline, settings.seed), 1, agreement.check)
        self._pool.wait_until_ready(self._service)
        assert agreement.info is not None
        self._info = info = agreement.info
        self._service.depth = info.batches_at_once
        for number, (sharding, names) in info.readers.items():
            reader = SimpleNamespace(sharding=sharding, source=SimpleNamespace(name=names.get))
            self.readers[self.nodes[min(number, len(self.nodes) - 1)]] = cast(Any, reader)
        if compute_fingerprint(self, keys) != info.fingerprint:
            raise ValueError("distribute: make_pipeline must give the same graph every time that it is called")
        self.types = {port: kind for port, kind in zip(outputs, info.output_types, strict=True) if kind}
        self.steps = [Step()]
        self.steps[0].batches_at_once = actors * info.batches_at_once + 1  # one more is on its way here

    def explain(self) -> str:
        return f"{self._pool.describe()}:\n{self._info.explanation}"

    def make_batch(self, task: BatchTask) -> Result | None:
        title = f"the batch from sample {task.spec.offset}"
        result = self._pool.make(self._service, (task.spec, task.position), task.poll, title)
        return None if result is None else self.move_outputs(result.deserialize(), self.output_devices)


def distribute_pipeline(
    pipe: Pipeline, make_pipeline: Callable[[], Pipeline], actors: int, actor_options: Mapping[str, Any]
) -> Pipeline:
    """`pipe` is what `make_pipeline` has given here."""
    if pipe._get_runner().graph.debug is not None:
        raise ValueError("Pipeline: debug mode runs only in this process")
    remote = pipe._clone()
    remote._get_runner().make_executor = partial(_RemoteExecutor, make_pipeline, actors, actor_options)
    return remote
