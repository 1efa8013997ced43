"""Lazy arrays. They live only inside a front end's call: user code always gets real ones."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from stoker._core.batch import Array, Batch, Shape
from stoker._core.enums import DType
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.copying import make_contiguous
from stoker._lazy.arrays.programs import prepare_call
from stoker._lazy.arrays.steps import DIRECT_FORMS, Chain, Step
from stoker._lazy.image.recipes import CHANNELS, Recipe
from stoker._lazy.tracers import GraphBreak
from stoker._native import address_of

_UINT8 = np.dtype(np.uint8)
_new = object.__new__


class Placeholder:
    """The source of an array whose steps are only noted, for a program that someone else runs."""

    def __init__(self, shape: Shape, dtype: DType) -> None:
        self.shape, self.dtype = shape, dtype


class LazyArray:
    """An image or a mask, HW or HWC, or a stack of them that all get the same steps.

    Args:
        family: Tells which arrays come from one pipeline, and so may share a program with optional steps.

    Attributes:
        shape: That of one image, also in a stack.
        count: The stack's length, or None.
        values: Those of each step.
        deliver: Turns the computed array into what the user gets.
    """

    __slots__ = ("_before", "count", "deliver", "dtype", "family", "shape", "source", "steps", "values")

    _before: "LazyArray"  # the array that the last step was noted on

    def __init__(self, source: Array | Placeholder, family: Hashable = None, is_stack: bool = False) -> None:
        self.source: Any = source
        self.shape: Shape = source.shape[1:] if is_stack else source.shape
        self.count = source.shape[0] if is_stack else None
        self.dtype: DType = source.dtype
        self.steps: tuple[Step, ...] = ()
        self.values: tuple[tuple[Any, ...], ...] = ()
        self.family = family
        self.deliver: Callable[[Array], Any] | None = None

    @classmethod
    def from_recipe(cls, recipe: Recipe, family: Hashable = None) -> "LazyArray":
        """What `np.asarray` would give for a lazy image."""
        channels = CHANNELS[recipe.mode]
        array = cls(Placeholder((*recipe.size[::-1], channels)[: 2 + (channels > 1)], _UINT8), family)
        array.source = recipe
        return array

    @classmethod
    def generate(
        cls, function: Callable[..., Tensor], *values: Any, shape: Shape, dtype: DType, **options: Any
    ) -> "LazyArray":
        """The result of a step that takes no image, such as noise."""
        array = cls(Placeholder(shape, dtype))
        array.source = None
        return array.then(function, *values, **options)

    @property
    def channels(self) -> int:
        return self.shape[2] if len(self.shape) > 2 else 1

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def then(
        self,
        function: Callable[..., Tensor],
        *values: Any,
        using: Sequence["LazyArray"] = (),
        shape: Shape | None = None,
        dtype: DType | None = None,
        **options: Any,
    ) -> "LazyArray":
        """Notes `function(tensor, *tensors of using, *columns of values, **options)`.

        Tensors are HWC, with a constant number of channels, also where the array is HW.

        Args:
            function: The same object in every call, so no lambda or partial.
            values: What may vary without a new program: Python's numbers and small arrays, each always of one kind and
                number of axes. In a batch, arrays are padded with zeros at their ends to one shape.
            shape: The result's, if it changes.
            dtype: Likewise.
            options: What the program is compiled for. They are hashable.
        """
        chains: tuple[Chain, ...] = ()
        count = len(values)
        if using:
            for other in using[::-1]:
                chain, inputs = other._describe()
                chains, values = (chain, *chains), (*inputs, *values)
        new = _new(LazyArray)
        step = function, tuple(options.items()) if options else (), chains, count
        new.steps = self.steps + (step,)  # noqa: RUF005 (unpacking goes by way of a list)
        new.values = self.values + (values,)  # noqa: RUF005
        new.shape = self.shape if shape is None else shape
        new.dtype = self.dtype if dtype is None else dtype
        new.source, new.count = self.source, self.count
        new.family, new.deliver, new._before = self.family, None, self
        return new

    def _load(self) -> tuple[tuple[DType, int], Batch]:
        array = make_contiguous(self.source)
        array = array[None] if self.count is None else array
        array = array[..., None] if array.ndim == 3 else array
        return (array.dtype, array.shape[3]), Batch.from_array(array)

    def _describe(self) -> tuple[Chain, list[Any]]:
        """For a step that takes this array besides its image."""
        values = [value for group in self.values for value in group]
        if self.source is None:
            return (None, self.steps), values
        details, batch = self._load()
        return (details, self.steps), [batch, *values]

    def _run_on_array(self, is_result: bool) -> Array:
        source = make_contiguous(self.source)
        size = source.shape
        inputs = [source, address_of(source), size[0], size[1]]
        details = source.dtype, size[2] if len(size) > 2 else 1
        program = prepare_call(self.family, ("array", details), self.steps, self.values, inputs)
        return self._run_apart(is_result) if program is None else program(inputs, self.shape, self.dtype, is_result)

    def _run_on_other(self, is_result: bool) -> Array:
        source, count, shape, path = self.source, self.count, self.shape, None
        details: Any
        first: Any
        if isinstance(source, Placeholder):
            raise GraphBreak("a transform needs the pixels to draw its parameters")
        if count == 0:
            return np.empty((0, *shape), self.dtype)
        if count is not None:
            kind, (details, first), shape = "stack", self._load(), (count, *shape)
        elif source is None:
            kind, details, first = "array", None, None
        else:
            kind, (details, first), path = "recipe", source.linearize(), source.path
        program = prepare_call(self.family, (kind, details), self.steps, self.values, inputs := [first])
        return self._run_apart(is_result) if program is None else program(inputs, shape, self.dtype, is_result, path)

    def _run_apart(self, is_result: bool) -> Array:
        """Each step as a program of its own, for a list of them that is too rare to be compiled."""
        stages = [self]
        while len(stages) < len(self.steps):
            stages.append(stages[-1]._before)
        array = self.source
        for step, values, stage in zip(self.steps, self.values, reversed(stages), strict=True):
            one = _new(LazyArray)
            one.source, one.steps, one.values = array, (step,), (values,)
            one.shape, one.dtype, one.count = stage.shape, stage.dtype, self.count
            one.family = one.deliver = None
            array = one.finish(is_result and stage is self)
        result: Array = array
        return result

    def compute(self) -> Array:
        """The pixels, which are kept. Without steps, they are the source itself."""
        array: Array = self.finish(is_result=False)
        return array

    def finish(self, is_result: bool = True) -> Any:
        """What the user gets."""
        array, steps = self.source, self.steps
        if not isinstance(array, ndarray) or (steps and self.count is not None):
            array = self._run_on_other(is_result)
        elif steps:
            function, options, _, _ = steps[0]
            if len(steps) > 1 or function not in DIRECT_FORMS:
                array = None
            elif options:
                array = DIRECT_FORMS[function](array, *self.values[0], **dict(options))
            else:
                array = DIRECT_FORMS[function](array, *self.values[0])
            if array is None:
                array = self._run_on_array(is_result)
        self.source, self.steps, self.values = array, (), ()
        return array if self.deliver is None or not is_result else self.deliver(array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.compute(), dtype, copy=copy)


def as_lazy(array: "Array | LazyArray") -> LazyArray:
    return array if isinstance(array, LazyArray) else LazyArray(np.asarray(array))
