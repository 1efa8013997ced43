"""A pipeline whose executor is a pool of actors. Order, epochs and checkpoints stay here, as for a local one."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

import ray

from stoker._compiler.lowering import lower_node
from stoker._core.callers import warn_user
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline.fingerprint import compute_fingerprint
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin.ray.actor_pool import ActorPool
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._ir.order import sort_topologically
from stoker._runtime.evaluation import Result, Settings
from stoker._runtime.executor import Executor
from stoker._runtime.options import Count, check
from stoker._runtime.steps.base import Step
from stoker._runtime.workers.pool import BatchTask


class _RemoteExecutor(Executor):
    """Gets its batches from the actors. It opens no file: its readers and sources are placeholders."""

    def __init__(
        self,
        make_pool: Callable[[int], ActorPool],
        actors: int,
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
        self._pool = make_pool(settings.seed)
        self._info = info = self._pool.get_info()
        for number, (sharding, names) in info.readers.items():
            reader = SimpleNamespace(sharding=sharding, source=SimpleNamespace(name=names.get))
            self.readers[self.nodes[min(number, len(self.nodes) - 1)]] = cast(Any, reader)
        if compute_fingerprint(self, keys) != info.fingerprint:
            raise ValueError("distribute: make_pipeline must give the same graph every time that it is called")
        self.types = {port: kind for port, kind in zip(outputs, info.output_types, strict=True) if kind}
        self.steps = [Step()]
        self.steps[0].batches_at_once = actors * info.batches_at_once + 1  # one more is on its way here

    def explain(self) -> str:
        return f"on Ray actors:\n{self._info.explanation}"

    def make_batch(self, task: BatchTask) -> Result | None:
        result = self._pool.make(task)
        return None if result is None else self.move_outputs(result.deserialize(), self.output_devices)


def distribute(
    make_pipeline: Callable[[], Pipeline], num_actors: int, *, actor_options: Mapping[str, Any] | None = None
) -> Pipeline:
    """A pipeline whose batches are made by Ray actors. They are those of a local run, in the same order.

    It works with the iterators and with checkpoints. An actor that dies is replaced, and its batches are made again.
    Only the actors read the data. Call `ray.init` first.

    Args:
        make_pipeline: Takes no argument and returns the pipeline, such as a `functools.partial` of a `pipeline_def`
            function. It is called here and in every actor. Give it `num_threads`: each actor has that many.
        num_actors: How many share the work.
        actor_options: For Ray's `options()`, such as `resources`. `num_cpus` is `num_threads` by default.
    """
    with annotate_errors("distribute"):
        count = check("num_actors", num_actors or 0, Count)
    pipe = make_pipeline() if callable(make_pipeline) else None
    if not isinstance(pipe, Pipeline):
        raise TypeError("distribute: make_pipeline must be a function without arguments that returns a Pipeline")
    if not ray.is_initialized():
        raise RuntimeError("distribute: call ray.init() first")
    wanted = {"num_cpus": pipe.num_threads, **(actor_options or {})}
    if (needed := count * wanted["num_cpus"]) > (present := ray.cluster_resources().get("CPU", 0)):
        warn_user(f"The actors need {needed} CPUs and the Ray cluster has {present:g}, so some wait until it grows")
    if pipe._get_runner().graph.debug is not None:
        raise ValueError("Pipeline: debug mode runs only in this process")
    remote = pipe._clone()
    remote._get_runner().make_executor = partial(
        _RemoteExecutor, lambda seed: ActorPool(make_pipeline, seed, count, wanted), count
    )
    return remote
