"""The state of the tracing that this thread is doing, if any."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import numpy as np

from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._ir.columns import CONTEXT, Column, Planned, attribute, calculate
from stoker._ir.nodes import Node
from stoker._ir.primitives import Random, Stream, Tensor
from stoker._ir.scope import current_scope
from stoker._ir.tensors import materialize
from stoker._ops.declaration import Operator

# What a program's rows are: one sample, or the images of a batched tensor, with one draw for all or a draw for each.
Rows = Literal["sample", "batch", "each"]

_current: ContextVar["Trace | None"] = ContextVar("trace", default=None)
current_trace = _current.get


def _row_numbers(context: BatchContext) -> Array:
    return np.arange(context.rows)


def _seed(numbers: Array, at: int) -> Array:
    return (numbers[:1, at] * 2**53).astype(np.uint64)


class Trace:
    """Hands out random numbers. All parameters come from one vector a row, whose length is known only at the end.

    Args:
        numbers: The input that will hold those vectors. Without it, the program draws them from the context's seed.

    Attributes:
        count: The vectors' length so far.
        gpu: The index of the GPU that the program uses, if any.
        names: The outermost names that `attribute_to` has been given.
    """

    def __init__(self, rows: Rows = "sample", numbers: Column | None = None) -> None:
        self.rows, self.count, self._numbers = rows, 0, numbers
        self._keys = itertools.count(1)
        self._pool: Tensor | None = None
        self._origin = current_scope().origin
        self.gpu: int | None = None
        self.names: list[str] = []
        self._depth = 0

    @property
    def is_loaders(self) -> bool:
        """Whether its rows are a data set's samples, which may differ in size."""
        return self._numbers is None

    def use_gpu(self, gpu: int) -> None:
        """All that is traced after this call asks for that GPU."""
        if self.gpu not in (None, gpu):
            raise RuntimeError(f"a sample must stay on one GPU, but this one is on {self.gpu} and {gpu}")
        scope = current_scope()
        self.gpu, scope.gpu_index, scope.on_gpu = gpu, gpu, True

    @contextmanager
    def enter(self) -> Iterator["Trace"]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def _stream(self, key: int, positions: Planned) -> Stream:
        if self._numbers is not None:
            return Stream(
                calculate(_seed, self._numbers, at=self.reserve(1)[1]), 0, attribute(CONTEXT, "epochs"), positions
            )
        return Stream(attribute(CONTEXT, "seed"), key, attribute(CONTEXT, "epochs"), positions)

    def parameter_stream(self) -> Stream:
        return self._stream(next(self._keys), attribute(CONTEXT, "positions"))

    def noise_stream(self) -> Stream:
        """Differs between the images of a batch, also when they share their parameters."""
        shared = self.rows == "batch"
        return self._stream(
            next(self._keys), calculate(_row_numbers, CONTEXT) if shared else attribute(CONTEXT, "positions")
        )

    def reserve(self, count: int) -> tuple[Column, int]:
        """Each row's vector of uniform numbers, and where `count` unused ones start in it."""
        start, self.count = self.count, self.count + count
        if self._numbers is not None:
            return self._numbers, start
        if self._pool is None:
            self._pool = Tensor(Random(self._stream(0, attribute(CONTEXT, "positions")), False), np.float64, (0,))
            self._pool.guard = True
        self._pool.shape = (self.count,)
        return attribute(materialize(self._pool), "array"), start

    @contextmanager
    def attribute_to(self, name: str) -> Iterator[None]:
        """Errors and `explain()` blame what is traced inside on this name."""
        scope = current_scope()
        outer = scope.origin
        scope.origin = Node(Operator(name, _row_numbers), self._origin.inputs if self._origin else (), {})
        self.names += [] if self._depth else [name]
        self._depth += 1
        try:
            with prefix_errors(name):
                yield
        finally:
            self._depth -= 1
            scope.origin = outer


def is_batched() -> bool:
    """Whether the tracers lack the first axis of the user's tensors, which counts the rows."""
    trace = current_trace()
    return trace is not None and trace.rows != "sample"


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Puts a transform's name in front of an error's message, unless an inner transform's is there."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError, AssertionError) as error:
        if not hasattr(error, "transform") and len(error.args) == 1:
            error.args = (f"{name}: {error}",)
            error.transform = name  # type: ignore[union-attr]
        raise
