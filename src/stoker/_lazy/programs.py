"""Compiles a function of tracers, and runs its program on a sample on the calling thread."""

import abc
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from stoker._backends.triton.batch import deliver_batch
from stoker._backends.triton.choice import get_shared_device, has_kernel
from stoker._compiler.compile import compile
from stoker._compiler.explain import explain
from stoker._compiler.program import Graph
from stoker._core.batch import Array
from stoker._core.context import BatchContext, Failure
from stoker._core.errors import UnfitSampleError, UnreadableImageError
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.scope import Scope
from stoker._lazy.kinds import ImageFile
from stoker._lazy.trace import Rows, Trace
from stoker._lazy.tracers import ImageTracer, Tracer
from stoker._lazy.trees import flatten, unflatten
from stoker._runtime.planner import Runnable

# Makes a result from the sample's leaves, the program's batches, and the values that planning has computed.
Builder = Callable[[Sequence[Any], Sequence[Any], dict[int, Any]], Any]


class Signature(NamedTuple):
    """What a program is compiled for: all about a value but its contents and size.

    Attributes:
        channels: None if the program takes any number.
        details: A PIL image's mode, or the format and clamping mode of boxes.
        problem: Why the value cannot be transformed, if so.
    """

    type: type
    dtype: Any = None
    ndim: int = 0
    channels: int | None = None
    interleaved: bool = False
    details: Hashable = None
    problem: str | None = None
    gpu: int | None = None


NUMBER = Signature(Column)  # of a leaf that the program takes as a planned value


class OutputCollector(Protocol):
    """Collects what a program has to compute for its results.

    Attributes:
        gpus: Where each of the tensors is wanted.
        planned: The input that receives the results of planning, which `checks` put there.
    """

    tensors: list[Tensor]
    gpus: list[int | None]
    checks: list[Column]
    planned: Column

    def add(self, result: Any) -> Builder: ...


class TracedFunction(abc.ABC):
    """A function of a sample's leaves, compiled for their signatures. A front end says how its values enter and leave.

    Args:
        function: Gets a tracer for each leaf, and returns a sample.
    """

    def __init__(self, function: Callable[[list[Any]], Any], signatures: Sequence[Signature], rows: Rows) -> None:
        self._rows, self._batched = rows, rows != "sample"
        columns = [(Column(None, from_data=True), Column(None)) for _ in signatures]
        numbers = Column(None)
        with Scope(share_tensors=True).enter() as scope, Trace(rows, numbers).enter() as trace:
            with trace.attribute_to("decoding"):
                self._decoding = scope.origin
                leaves: list[Tracer | Column] = [
                    pair[0] if signature is NUMBER else self._make_tracer(signature, like, *pair, self._batched)
                    for like, (signature, pair) in enumerate(zip(signatures, columns, strict=True))
                ]
            for leaf in leaves:
                if isinstance(leaf, ImageTracer) and leaf.gpu is not None:
                    trace.use_gpu(leaf.gpu)
            results, self._structure = flatten(function(leaves))
            outputs = self._make_outputs(leaves, self._batched)
            self._builders = [outputs.add(result) for result in results]
            graph = Graph([], outputs.tensors, [*scope.checks, *outputs.checks])
            needed = set(graph.values())
            self._used = [(at, signatures[at]) for at, pair in enumerate(columns) if needed.intersection(pair)]
            graph.inputs = [outputs.planned, numbers, *(column for at, _ in self._used for column in columns[at])]
            device = None if trace.gpu is None else get_shared_device(trace.gpu)
            self._runnable = Runnable(compile(graph, has_kernel=has_kernel if device else None), device)
        self._destinations = [None if gpu is None else device for gpu in outputs.gpus] if device else []
        self._draw_count = trace.count

    @staticmethod
    @abc.abstractmethod
    def _make_tracer(signature: Signature, like: int, contents: Column, extra: Column, batched: bool) -> Tracer:
        """The two columns will get what `_read_input` returns."""

    @staticmethod
    @abc.abstractmethod
    def _read_input(value: Any, signature: Signature, batched: bool) -> tuple[Any, Any]: ...

    @staticmethod
    @abc.abstractmethod
    def _make_outputs(inputs: Sequence[Any], batched: bool) -> OutputCollector: ...

    @staticmethod
    @abc.abstractmethod
    def _draw_uniform(rows: int, count: int) -> Array: ...

    @abc.abstractmethod
    def _make_context(self, leaves: Sequence[Any]) -> BatchContext: ...

    def explain(self) -> list[str]:
        return list(explain(self._runnable.program, ["input"] * len(self._runnable.program.inputs)))

    def _draw(self, rows: int) -> Array:
        if self._rows == "batch":
            return self._draw_uniform(1, self._draw_count).repeat(rows, axis=0)
        return self._draw_uniform(rows, self._draw_count)

    def _make_error(self, failure: Failure, leaves: Sequence[Any]) -> Exception:
        path = next((leaf.path for leaf in leaves if isinstance(leaf, ImageFile)), None)
        if path is None or not failure.blames_data:
            return ValueError(failure.cause)
        return (UnreadableImageError if failure.origin is self._decoding else UnfitSampleError)(path, failure.cause)

    def __call__(self, leaves: Sequence[Any]) -> Any:
        planned: dict[int, Any] = {}
        context = self._make_context(leaves)
        inputs: list[Any] = [planned, self._draw(context.rows) if self._draw_count else None]
        for at, signature in self._used:
            if signature is NUMBER:
                inputs += np.array([leaves[at]]), None
            else:
                inputs += self._read_input(leaves[at], signature, self._batched)
        batches: list[Any] = self._runnable(context, inputs)
        if context.failures:
            raise self._make_error(context.failures[min(context.failures)], leaves)
        for at, device in enumerate(self._destinations):
            batches[at] = deliver_batch(batches[at], device)
        return unflatten([build(leaves, batches, planned) for build in self._builders], self._structure)
