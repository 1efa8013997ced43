"""Compiles a function of tracers, and runs its program on a sample on the calling thread."""

import abc
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from stoker._backends.triton.batch import deliver_batch
from stoker._backends.triton.choice import get_shared_device, has_kernel
from stoker._compiler.cache import ProgramCache
from stoker._compiler.compile import compile
from stoker._compiler.explain import explain
from stoker._compiler.program import Graph
from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._ir.columns import Column, number_in
from stoker._ir.primitives import Tensor
from stoker._ir.scope import Scope
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.deferral import DeferredFunction
from stoker._lazy.image.image import LazyImage, require_recipe
from stoker._lazy.image.recipes import Structure, list_names, lower_recipe, make_error, make_loaded_structure
from stoker._lazy.kinds import Kind, kind_of_class
from stoker._lazy.report import report_fused
from stoker._lazy.trace import Rows, Trace
from stoker._lazy.tracers import ImageTracer, Tracer
from stoker._lazy.trees import flatten, unflatten
from stoker._runtime.planner import Runnable
from stoker._runtime.scalar_planner import ScalarRunnable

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


class _Program(NamedTuple):
    """A traced function for certain recipes of its lazy images.

    Attributes:
        used: The positions of the leaves that it reads.
        destinations: If it uses a GPU, the device of each output.
    """

    runnable: Runnable
    used: list[int]
    draw_count: int
    destinations: list[Any]
    builders: list[Builder]
    structure: Hashable
    names: list[str]


class TracedFunction(abc.ABC):
    """A function of a sample's leaves, compiled for their signatures. A front end says how its values enter and leave.

    The steps that a lazy image has noted become the start of the program. If the function only makes PIL images from
    one lazy image, it is noted too.

    Args:
        function: Gets a tracer for each leaf, and returns a sample. With lazy images it is traced again later, and must
            then do the same.
    """

    def __init__(self, function: Callable[[list[Any]], Any], signatures: Sequence[Signature], rows: Rows) -> None:
        self._function, self._signatures, self._rows, self._batched = function, signatures, rows, rows != "sample"
        self._lazy = [at for at, signature in enumerate(signatures) if signature.type is LazyImage]
        self._programs: ProgramCache[_Program] = ProgramCache()
        self._deferred: DeferredFunction | None = None
        others = [kind_of_class(signature.type) for signature in signatures if signature.type is not LazyImage]
        if len(self._lazy) == 1 and all(kind is Kind.OTHER for kind in others):
            numbers = [at for at, signature in enumerate(signatures) if signature is NUMBER]
            mode = str(signatures[self._lazy[0]].details)
            self._deferred = DeferredFunction.try_compile(self._trace_on_pixels, mode, self._lazy[0], numbers)
        else:
            # Compiling now raises any `GraphBreak` here, and not in a call.
            self._latest = self._compile([make_loaded_structure(str(signatures[at].details)) for at in self._lazy])

    @staticmethod
    @abc.abstractmethod
    def _make_tracer(signature: Signature, like: int, contents: Column, extra: Column, batched: bool) -> Tracer:
        """The two columns will get what `_read_input` returns."""

    @staticmethod
    @abc.abstractmethod
    def _make_pil_tracer(pixels: Tensor, mode: str, like: int) -> Tracer: ...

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
    def _make_batch_context(self, values: Sequence[Any]) -> BatchContext:
        """For a program whose rows are the first axis of these inputs."""

    def _trace_on_pixels(self, pixels: Tensor, numbers: Sequence[Column]) -> tuple[list[Any], Any]:
        columns = iter(numbers)
        leaves = [
            next(columns)
            if signature is NUMBER
            else self._make_pil_tracer(pixels, str(signature.details), like)
            if signature.type is LazyImage
            else Tracer(type=signature.type, like=like, untouched=True)
            for like, signature in enumerate(self._signatures)
        ]
        return leaves, self._function(leaves)

    def _compile(self, structures: Sequence[Structure]) -> _Program:
        columns = [(Column(None, from_data=True), Column(None)) for _ in self._signatures]
        numbers, recipes = Column(None), dict(zip(self._lazy, structures, strict=True))
        with Scope(share_tensors=True).enter() as scope, Trace(self._rows, numbers).enter() as trace:
            leaves: list[Tracer | Column] = []
            for like, (signature, pair) in enumerate(zip(self._signatures, columns, strict=True)):
                if like in recipes:
                    pixels = lower_recipe(recipes[like], pair[0], trace)
                    leaves.append(self._make_pil_tracer(pixels, str(signature.details), like))
                elif signature is NUMBER:
                    leaves.append(number_in(pair[0]))
                else:
                    with trace.attribute_to("copies"):
                        leaves.append(self._make_tracer(signature, like, *pair, self._batched))
            for leaf in leaves:
                if isinstance(leaf, ImageTracer) and leaf.gpu is not None:
                    trace.use_gpu(leaf.gpu)
            trace.names.clear()
            results, structure = flatten(self._function(leaves))
            outputs = self._make_outputs(leaves, self._batched)
            builders = [outputs.add(result) for result in results]
            graph = Graph([], outputs.tensors, [*scope.checks, *outputs.checks])
            needed = set(graph.values())
            used = [at for at, pair in enumerate(columns) if needed.intersection(pair)]
            graph.inputs = [outputs.planned, numbers, *(column for at in used for column in columns[at])]
            device = None if trace.gpu is None else get_shared_device(trace.gpu)
            program = compile(graph, has_kernel=has_kernel if device else None)
            runnable = Runnable(program, device) if device or self._batched else ScalarRunnable(program)
        destinations = [None if gpu is None else device for gpu in outputs.gpus] if device else []
        names = [*list_names(structures), *trace.names]
        return _Program(runnable, used, trace.count, destinations, builders, structure, names)

    def explain(self) -> list[str]:
        """The program of the latest call."""
        program = self._latest.runnable.program
        return list(explain(program, ["input"] * len(program.inputs)))

    def _draw(self, rows: int, count: int) -> Array | None:
        if not count:
            return None
        if self._rows == "batch":
            return self._draw_uniform(1, count).repeat(rows, axis=0)
        return self._draw_uniform(rows, count)

    def __call__(self, leaves: Sequence[Any]) -> Any:
        if self._deferred is not None:
            return self._deferred(
                leaves, require_recipe(leaves[self._lazy[0]]), self._draw(1, self._deferred.draw_count)
            )
        recipe_inputs: dict[int, Any] = {}
        if self._lazy:
            structures = []
            for at in self._lazy:
                structure, recipe_inputs[at] = require_recipe(leaves[at]).linearize()
                structures.append(structure)
            program = self._latest = self._programs.get(tuple(structures), lambda: self._compile(structures))
        else:
            program = self._latest
        return self._run(program, leaves, recipe_inputs)

    def _run(self, program: _Program, leaves: Sequence[Any], recipe_inputs: dict[int, Any]) -> Any:
        report_fused(program.runnable, program.names.copy)
        signatures = self._signatures
        stacked = self._batched and [leaves[at] for at in program.used if signatures[at] is not NUMBER]
        context = self._make_batch_context(stacked) if stacked else make_sample_context()
        planned: dict[int, Any] = {}
        inputs: list[Any] = [planned, self._draw(context.rows, program.draw_count)]
        for at in program.used:
            if at in recipe_inputs:
                inputs += recipe_inputs[at], None
            elif signatures[at] is NUMBER:
                inputs += leaves[at], None
            else:
                inputs += self._read_input(leaves[at], signatures[at], self._batched)
        batches: list[Any] = program.runnable(context, inputs)
        if context.failures:
            origin, cause, blames_data = context.failures[min(context.failures)]
            paths = (require_recipe(leaves[at]).path for at in self._lazy if blames_data)
            raise make_error(origin, cause, next(filter(None, paths), None))
        for at, device in enumerate(program.destinations):
            batches[at] = deliver_batch(batches[at], device)
        return unflatten([build(leaves, batches, planned) for build in program.builders], program.structure)
