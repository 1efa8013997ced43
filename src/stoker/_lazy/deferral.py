"""Notes a traced function as a step of a lazy image's recipe, instead of running it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._compiler.compile import compile
from stoker._compiler.program import Graph
from stoker._core.batch import Array
from stoker._ir.columns import Column, Planned, as_rows, expect_int, number_in
from stoker._ir.primitives import Load, Tensor
from stoker._ir.scalar_forms import scalar_form
from stoker._ir.scope import Scope
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.image.image import derive
from stoker._lazy.image.recipes import CHANNELS, Recipe, Step, make_error
from stoker._lazy.kinds import Kind
from stoker._lazy.trace import Trace
from stoker._lazy.tracers import ImageTracer, Tracer
from stoker._lazy.trees import flatten, unflatten
from stoker._runtime.planner import Runnable
from stoker._runtime.scalar_planner import ScalarRunnable

# Gets the image's pixels and a column for each leaf that is a number. Returns the tracers of the leaves and the sample.
Tracing = Callable[[Tensor, Sequence[Column]], tuple[list[Any], Any]]

_MAX_KNOWN_SIZES = 1024


def _store_numbers(sizes: list[int], *lengths: int) -> None:
    sizes[:] = map(int, lengths)


@scalar_form(_store_numbers)
def _store_sizes(sizes: list[int], *lengths: Array) -> None:
    _store_numbers(sizes, *(length[0] for length in lengths))


class DeferredFunction:
    """A function of one lazy image. A call makes its draws, and plans only its checks and its results' sizes.

    Attributes:
        draw_count: How many uniform numbers a call takes.
    """

    def __init__(self, tracing: Tracing, image_at: int, numbers_at: Sequence[int]) -> None:
        self._tracing, self._image_at, self._numbers_at = tracing, image_at, numbers_at
        self._results: list[tuple[int, Step | None, str]] = []
        self._planner: Runnable | None = None
        self._fixed_sizes: list[int] = []
        self._deciding: list[int] | None = None  # which of the planner's numbers it reads, unless it reads draws
        self._known_sizes: dict[Any, list[int]] = {}

    @classmethod
    def try_compile(
        cls, tracing: Tracing, mode: str, image_at: int, numbers_at: Sequence[int]
    ) -> "DeferredFunction | None":
        """None unless all that the function changes are PIL images, whose sizes and checks need no pixels."""
        deferred = cls(tracing, image_at, numbers_at)
        return deferred if deferred._compile(mode) else None

    def _compile(self, mode: str) -> bool:
        sizes, draws, *given = (Column(None) for _ in range(4 + len(self._numbers_at)))
        given[0].from_data = given[1].from_data = True
        height, width, *numbers = map(number_in, given)
        with Scope(share_tensors=True).enter() as scope, Trace("sample", draws).enter() as trace:
            pixels = Tensor(Load(Column(None), Column(None)), np.uint8, (height, width, CHANNELS[mode]), "HWC")
            leaves, sample = self._tracing(pixels, numbers)
            results, self._structure = flatten(sample)
            lengths: list[Planned] = []
            for at, result in enumerate(results):
                if isinstance(result, Tracer) and result is leaves[result.like]:
                    self._results.append((result.like, None, ""))
                elif isinstance(result, ImageTracer) and result.kind is Kind.PIL and result.mode in CHANNELS:
                    step = Step(", ".join(trace.names), self._lower, (at,))
                    self._results.append((result.like, step, str(result.mode)))
                    lengths += result.size[::-1]
                else:
                    return False
            planned = [length if isinstance(length, Column) else as_rows(length) for length in lengths]
            graph = Graph([sizes, draws, *given], [], [*scope.checks])
            if scope.checks or any(isinstance(length, Column) for length in lengths):
                graph.checks.append(Column(_store_sizes, sizes, *planned))
                if trace.gpu is not None or graph.tensors():
                    return False
                read = set(graph.values())
                if draws not in read:
                    self._deciding = [at for at, column in enumerate(graph.inputs[2:]) if column in read]
                self._planner = ScalarRunnable(compile(graph, optimize=False))
            else:
                self._fixed_sizes = [expect_int(length) for length in lengths]
        self.draw_count = trace.count
        return trace.gpu is None

    def _lower(self, pixels: Tensor, draws: Column, *arguments: Any) -> Tensor:
        *numbers, at = arguments
        with Trace("sample", draws).enter():
            result: ImageTracer = flatten(self._tracing(pixels, numbers)[1])[0][at]
            return result.with_layout(True).tensor

    def _plan_sizes(self, planner: Runnable, recipe: Recipe, draws: Array | None, numbers: list[Any]) -> list[int]:
        """Raises if a check fails. Most calls repeat the few numbers that decide this, so the answers are kept."""
        given = *recipe.size[::-1], *numbers
        key = None if self._deciding is None else tuple(map(given.__getitem__, self._deciding))
        if (sizes := self._known_sizes.get(key)) is None:
            sizes, context = [], make_sample_context()
            inputs: list[Any] = [sizes, draws, *given]
            planner(context, inputs)
            for origin, cause, blames_data in context.failures.values():
                raise make_error(origin, cause, recipe.path if blames_data else None)
            if key is not None and len(self._known_sizes) < _MAX_KNOWN_SIZES:
                self._known_sizes[key] = sizes
        return sizes

    def __call__(self, leaves: Sequence[Any], recipe: Recipe, draws: Array | None) -> Any:
        numbers = [*map(leaves.__getitem__, self._numbers_at)]
        sizes = self._fixed_sizes if self._planner is None else self._plan_sizes(self._planner, recipe, draws, numbers)
        lengths, image, results = iter(sizes), leaves[self._image_at], []
        for like, step, mode in self._results:
            if step is None:
                results.append(leaves[like])
            else:
                size = next(lengths), next(lengths)
                results.append(derive(image, recipe.then(step, draws, *numbers, mode=mode, size=size)))
        return results[0] if self._structure is None else unflatten(results, self._structure)
