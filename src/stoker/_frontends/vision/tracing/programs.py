"""Compiles a function of stand-ins, and runs it on a sample on the calling thread."""

import functools
import itertools
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from stoker import _native
from stoker._backends.triton.batch import delivered
from stoker._backends.triton.choice import has_kernel, shared_device
from stoker._compiler.explain import explain
from stoker._compiler.passes import PASSES
from stoker._compiler.program import Graph
from stoker._compiler.schedule import schedule
from stoker._core.batch import Array
from stoker._core.context import BatchContext, Failure
from stoker._core.errors import UnfitSampleError, UnreadableImageError
from stoker._frontends.vision.tracing.draws import draw_from_torch
from stoker._frontends.vision.tracing.inputs import Signature, as_plain_tensor, make_tracer, read_input
from stoker._frontends.vision.tracing.outputs import Outputs
from stoker._ir.columns import Column
from stoker._ir.scope import Scope
from stoker._lazy.kinds import POINTS, ImageFile, Kind, kind_of_class
from stoker._lazy.trace import Rows, Trace
from stoker._lazy.tracers import ImageTracer, Tracer
from stoker._lazy.trees import flatten, unflatten
from stoker._runtime.planner import Runnable

T = TypeVar("T")

_MOST_PROGRAMS = 128
# Idle buffers age by ticks, and must last while a batch of results is collected.
_CALLS_A_TICK = 256
_ZERO = np.zeros(1, np.int64)
_BATCH_AXES = {Kind.TENSOR: 4, Kind.IMAGE: 4, Kind.VIDEO: 5}

NUMBER = Signature(Column)  # of a leaf that the program takes as a planned value


class ProgramCache(Generic[T]):
    """Programs by what they were compiled for. The oldest make room."""

    # Counts changes that outdate every program.
    generation = 0

    def __init__(self) -> None:
        self._entries: dict[Hashable, T] = {}
        self._generation = ProgramCache.generation

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if self._generation != ProgramCache.generation:
            self._entries, self._generation = {}, ProgramCache.generation
        if (found := self._entries.get(key)) is None:
            found = make()
            self._entries = dict([*self._entries.items(), (key, found)][-_MOST_PROGRAMS:])
        return found


@functools.cache
def _workers(threads: int) -> _native.Workers:
    return _native.Workers(threads)


os.register_at_fork(after_in_child=_workers.cache_clear)
_context_options: ContextVar[dict[str, Any] | None] = ContextVar("frame_options", default=None)
_calls = itertools.count()


@contextmanager
def use_context_options(options: dict[str, Any]) -> Iterator[None]:
    """Gives a loader's options, such as `max_pixels`, to the programs that its data set runs."""
    token = _context_options.set(options)
    try:
        yield
    finally:
        _context_options.reset(token)


def make_sample_context() -> BatchContext:
    """For one sample, on the calling thread."""
    workers = _workers(0)
    if next(_calls) % _CALLS_A_TICK == 0:
        workers.tick()
    return BatchContext(1, _ZERO, _ZERO, _ZERO, workers, **_context_options.get() or {})


def is_batch(signature: Signature) -> bool:
    return signature.ndim >= _BATCH_AXES.get(kind_of_class(signature.type), 99)


def choose_rows(leaves: Sequence[Any], signatures: Sequence[Signature], per_sample: bool) -> Rows:
    """A lone batch is taken image by image even with one draw: each then stays in cache, and threads can share them."""
    if not any(signature.ndim > 3 for signature in signatures):
        return "sample"
    batches = [leaf for leaf, signature in zip(leaves, signatures, strict=True) if is_batch(signature)]
    if not batches or not len(as_plain_tensor(batches[0])):
        return "sample"
    kinds = [kind_of_class(signature.type) for signature in signatures]
    others = any(kind in POINTS | Kind.PIL or (kind is Kind.ARRAY and not per_sample) for kind in kinds)
    if per_sample and others:
        raise TypeError("Compose: with per_sample=True, a batch can come with masks, but not with boxes or key points")
    alone = sum(signature.ndim > 1 for signature in signatures) == 1
    return "each" if per_sample else "batch" if alone and not others else "sample"


class CompiledFunction:
    """`define` gets a stand-in for each leaf, and gives a sample."""

    def __init__(self, define: Callable[[list[Any]], Any], signatures: Sequence[Signature], rows: Rows) -> None:
        self._rows, self._batched = rows, rows != "sample"
        columns = [(Column(None, from_data=True), Column(None)) for _ in signatures]
        numbers = Column(None)
        with Scope(share_tensors=True).entered() as scope, Trace(rows, numbers).entered() as trace:
            with trace.named("decoding"):
                self._decoding = scope.origin
                leaves: list[Tracer | Column] = [
                    pair[0] if signature is NUMBER else make_tracer(signature, like, *pair, self._batched)
                    for like, (signature, pair) in enumerate(zip(signatures, columns, strict=True))
                ]
            for leaf in leaves:
                if isinstance(leaf, ImageTracer) and leaf.gpu is not None:
                    trace.use_gpu(leaf.gpu)
            results, self._structure = flatten(define(leaves))
            exits = Outputs(leaves, self._batched)
            self._builders = [exits.builder(result) for result in results]
            graph = Graph([], exits.tensors, [*scope.checks, *exits.checks])
            for rewrite in PASSES:
                rewrite(graph)
            needed = set(graph.values())
            self._used = [(at, signatures[at]) for at, pair in enumerate(columns) if needed.intersection(pair)]
            graph.inputs = [exits.handed, numbers, *(column for at, _ in self._used for column in columns[at])]
            device = None if trace.gpu is None else shared_device(trace.gpu)
            self._runnable = Runnable(schedule(graph, has_kernel) if device else schedule(graph), device)
        self._destinations = [None if gpu is None else device for gpu in exits.gpus] if device else []
        self._draws = trace.count

    def explain(self) -> list[str]:
        return list(explain(self._runnable.program, ["input"] * len(self._runnable.program.inputs)))

    def _make_context(self, leaves: Sequence[Any]) -> BatchContext:
        lengths = self._batched and {len(as_plain_tensor(leaves[at])) for at, kind in self._used if kind is not NUMBER}
        if not lengths:
            return make_sample_context()
        if len(lengths) > 1:
            raise ValueError(f"Compose: with per_sample=True, all inputs need one length, not {sorted(lengths)}")
        rows, threads = lengths.pop(), torch.get_num_threads()
        positions = np.arange(rows) if self._rows == "each" else np.zeros(rows, np.int64)
        parallel = threads > 1 and rows > 1
        (workers := _workers(threads * parallel)).tick()
        return BatchContext(rows, _ZERO, _ZERO, positions, workers, 0 if parallel else None)

    def _numbers(self, rows: int) -> Array:
        if self._rows == "batch":
            return draw_from_torch(1, self._draws).repeat(rows, axis=0)
        return draw_from_torch(rows, self._draws)

    def _error(self, failure: Failure, leaves: Sequence[Any]) -> Exception:
        path = next((leaf.path for leaf in leaves if isinstance(leaf, ImageFile)), None)
        if path is None or not failure.blames_data:
            return ValueError(failure.cause)
        return (UnreadableImageError if failure.origin is self._decoding else UnfitSampleError)(path, failure.cause)

    def __call__(self, leaves: Sequence[Any]) -> Any:
        handed: dict[int, Any] = {}
        context = self._make_context(leaves)
        inputs: list[Any] = [handed, self._numbers(context.rows) if self._draws else None]
        for at, signature in self._used:
            leaf = leaves[at]
            inputs += (np.array([leaf]), None) if signature is NUMBER else read_input(leaf, signature, self._batched)
        batches: list[Any] = self._runnable(context, inputs)
        if context.failures:
            raise self._error(context.failures[min(context.failures)], leaves)
        for at, device in enumerate(self._destinations):
            batches[at] = delivered(batches[at], device)
        return unflatten([build(leaves, batches, handed) for build in self._builders], self._structure)
