"""Recipes: graphs of the steps that give an image's pixels. Each step lowers to primitives when a program needs it."""

import itertools
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stoker._compiler.cache import ProgramCache
from stoker._compiler.compile import compile
from stoker._compiler.program import Graph
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import SuspectImageError, UnfitSampleError, UnreadableImageError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._ir.columns import Column, number_in
from stoker._ir.primitives import Copy, Load, Tensor
from stoker._ir.scope import Scope
from stoker._ir.tensors import TensorType, crop_view, load_batch
from stoker._lazy.contexts import make_sample_context, report_suspect
from stoker._lazy.image.retention import Tiles, watchlist
from stoker._lazy.report import Event, call_reported, report_fused
from stoker._lazy.trace import Trace
from stoker._runtime.planner import Runnable
from stoker._runtime.scalar_planner import ScalarRunnable

CHANNELS = {"RGB": 3, "L": 1, "P": 1}  # the modes that a recipe can have
DECODING = "decoding"

# Longer recipes are cut, or a loop of calls would compile a longer program in each round.
_MAX_DEPTH = 12
_NUMBERS = itertools.repeat((int, float, Tiles))


class Step(NamedTuple):
    """One kind of operation. Programs are cached by their steps, so all that varies by sample belongs in the values.

    Attributes:
        name: What `explain()` and `stats()` call it.
        lower: Gets a tensor for each source, a column for each value, and then the options. Images are uint8 HWC.
        is_cheap: Whether it is a view or a source, which is better repeated than kept.
    """

    name: str
    lower: Callable[..., Tensor]
    options: tuple[Any, ...] = ()
    is_cheap: bool = False


class Operation(NamedTuple):
    """A call of a step. Each value is a number or a column's contents for one row, but a source's last may be `Tiles`.

    `owner` is kept alive.
    """

    step: Step
    sources: tuple["Recipe", ...] = ()
    values: tuple[Any, ...] = ()
    owner: Any = None


# The operations in the order in which they run, each with the positions of its sources, and which values are numbers.
Structure = tuple[tuple[Step, tuple[int, ...], tuple[bool, ...]], ...]


class Recipe:
    """Pixels that never change. It refers only to memory that stoker owns.

    Attributes:
        size: The width and the height, as in Pillow.
        palette: For the mode P, the palette's mode and its bytes.
        source_bytes: The memory that its sources take.
        path: The file that errors blame, if a data set of stoker's opened it.
    """

    __slots__ = ("_is_cheap", "_was_used", "depth", "mode", "operation", "palette", "path", "size", "source_bytes")

    def __init__(self, operation: Operation, mode: str, size: tuple[int, int], source_bytes: int = 0) -> None:
        self.operation, self.mode, self.size, self.source_bytes = operation, mode, size, source_bytes
        if source_bytes:
            watchlist.count_source(source_bytes)
        self.palette: tuple[str, bytes] | None = None
        self.path: str | None = None
        self.depth, self._is_cheap, self._was_used = 0, operation.step.is_cheap, False
        for source in operation.sources:
            if source.depth >= _MAX_DEPTH:
                source.compute()
            self.depth = max(self.depth, source.depth + 1)
            self.source_bytes += source.source_bytes
            self._is_cheap = self._is_cheap and source._is_cheap
            self.palette, self.path = self.palette or source.palette, self.path or source.path

    @classmethod
    def from_array(cls, pixels: Array, mode: str) -> "Recipe":
        """Nobody may change the array later. It is contiguous HWC, and RGB may have a fourth, unused channel."""
        return cls(_make_load(pixels, mode), mode, (pixels.shape[1], pixels.shape[0]), pixels.nbytes)

    def then(self, step: Step, *values: Any, mode: str | None = None, size: tuple[int, int] | None = None) -> "Recipe":
        """The recipe of a step on this one's pixels. By default, the mode and the size stay."""
        if self.depth >= _MAX_DEPTH:
            self.compute()
        # Each noted call comes here, and the constructor's general course takes three times as long.
        new = object.__new__(Recipe)
        new.operation, new.mode, new.size = Operation(step, (self,), values), mode or self.mode, size or self.size
        new.source_bytes, new.palette, new.path, new.depth = self.source_bytes, self.palette, self.path, self.depth + 1
        new._is_cheap, new._was_used = step.is_cheap and self._is_cheap, False
        return new

    def linearize(self) -> tuple[Structure, list[Any]]:
        """The structure and the inputs of a program that is about to run.

        A costly recipe that a program has used before is computed and kept, so no step runs more than twice.
        """
        structure: list[Any] = []
        inputs: list[Any] = []
        self._append_to(structure, inputs, {})
        return tuple(structure), inputs

    def _append_to(self, structure: list[Any], inputs: list[Any], positions: dict["Recipe", int]) -> int:
        if self in positions:
            return positions[self]
        if self._was_used and not self._is_cheap:
            self.compute()
        # The inputs keep the operation, since another thread may compute this recipe while the program runs.
        owner: Any
        step, sources, values, _ = owner = self.operation
        found: tuple[int, ...] = ()
        for source in sources:
            found += (source._append_to(structure, inputs, positions),)
        inputs += values
        if not sources and type(values[-1]) is Tiles:
            owner = owner, (cache := values[-1].acquire())
            inputs[-1] = cache.address
        inputs.append(owner)
        position = positions[self] = len(structure)
        self._was_used = True
        structure.append((step, found, tuple(map(isinstance, values, _NUMBERS))))
        return position

    @property
    def is_computed(self) -> bool:
        return self.operation.step.lower is _load

    def compute(self) -> Array:
        """The pixels, as for `from_array`. They are kept, and must not be written to."""
        if not self.is_computed:
            self._was_used = False
            structure, inputs = self.linearize()
            program = _programs.get(structure, partial(_PixelProgram, structure))
            self.operation = _make_load(call_reported(program.describe, program, inputs, self.path), self.mode)
            self.depth, self._is_cheap, self.source_bytes = 0, True, self.operation.owner.nbytes
        pixels: Array = self.operation.owner
        return pixels


def _load(batch: Column, stored: int, channels: int) -> Tensor:
    pixels = load_batch(batch, TensorType(np.dtype(np.uint8), (None, None, stored), "HWC"))
    return pixels if stored == channels else crop_view(pixels, {2: (0, channels)})


def _make_load(pixels: Array, mode: str) -> Operation:
    step = Step("", _load, (pixels.shape[2], CHANNELS[mode]), is_cheap=True)
    return Operation(step, (), (Batch.from_array(pixels[None]),), pixels)


def make_loaded_structure(mode: str) -> Structure:
    """The structure of a recipe whose pixels have been computed."""
    return Recipe.from_array(np.zeros((1, 1, CHANNELS[mode]), np.uint8), mode).linearize()[0]


def lower_recipe(structure: Structure, inputs: Column, trace: Trace) -> Tensor:
    """`inputs` will get the list that `Recipe.linearize` gives."""
    tensors: list[Tensor] = []
    start = 0
    for step, sources, are_numbers in structure:
        items = [Column(operator.itemgetter(start + at), inputs) for at in range(len(are_numbers))]
        values = [number_in(item) if is_number else item for item, is_number in zip(items, are_numbers, strict=True)]
        with trace.attribute_to(step.name or "copies"):
            tensors.append(step.lower(*(tensors[at] for at in sources), *values, *step.options))
        start += len(values) + 1
    return tensors[-1]


def list_names(structures: Sequence[Structure]) -> list[str]:
    return [step.name for structure in structures for step, _, _ in structure if step.name]


def make_error(origin: Any, cause: str, path: str | None) -> Exception:
    """What a sample's failure in a program is raised as."""
    is_unreadable = origin is not None and origin.operator.name == DECODING
    if path is None:
        return (OSError if is_unreadable else ValueError)(cause)
    return (UnreadableImageError if is_unreadable else UnfitSampleError)(path, cause)


def run_program(runnable: Runnable, context: BatchContext, inputs: Sequence[Any], path: str | None) -> Batch:
    """Runs a program with one output, and raises for a row that fails. `path` is the file that errors blame."""
    try:
        (batch,) = runnable(context, inputs)
    except MemoryError as error:
        raise_if_machine_trouble(error, path or "")
        raise
    for origin, cause, _ in context.failures.values():
        raise make_error(origin, cause, path)
    for _, suspicion in context.suspicions:
        if path is None:
            raise SuspectImageError(suspicion.cause)
        report_suspect(path, suspicion.cause)
    assert batch is not None
    return batch


class _PixelProgram:
    def __init__(self, structure: Structure) -> None:
        self._structure, inputs = structure, Column(None, from_data=True)
        with Scope(share_tensors=True).enter() as scope, Trace().enter() as trace:
            pixels = lower_recipe(structure, inputs, trace)
            if isinstance(pixels.primitive, Load):
                pixels = Tensor(Copy(pixels, (0, 0, 0)), pixels.dtype, pixels.shape, pixels.layout)
            self._runnable = ScalarRunnable(compile(Graph([inputs], [pixels], scope.checks)))

    def describe(self) -> Event:
        return Event("fused", ", ".join(list_names([self._structure])), "")

    def __call__(self, inputs: Any, path: str | None) -> Array:
        report_fused(self, lambda: list_names([self._structure]))
        context = make_sample_context()
        context.allocate = None
        return run_program(self._runnable, context, [inputs], path).sample(0)


_programs: ProgramCache[_PixelProgram] = ProgramCache()
