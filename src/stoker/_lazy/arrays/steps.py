"""The steps of a lazy array, and how several lists of them become one program with optional steps."""

import difflib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType, load_batch
from stoker._lazy.branches import apply_if
from stoker._lazy.trace import Trace
from stoker._lazy.tracers import GraphBreak, ImageTracer

F = TypeVar("F", bound=Callable[..., Any])

# What a program is compiled for: the function, its options, the `Chain` of each other array that it takes, and the
# number of its own values. Plain tuples are several times faster to make than named ones.
Step = tuple[Callable[..., Tensor], tuple[tuple[str, Hashable], ...], tuple["Chain", ...], int]
# The source's element type and channels, or None without a source, and then the steps.
Chain = tuple[tuple[DType, int] | None, tuple[Step, ...]]
# Gets an example of a value, and makes the column that will hold such values.
Feed = Callable[[Any], Column]

DIRECT_FORMS: dict[Callable[..., Tensor], Callable[..., Any]] = {}


def direct_form(form: Callable[..., Any]) -> Callable[[F], F]:
    """Declares how NumPy does the decorated step where it is the only one, if that beats starting a program.

    The form gets the array, HW or HWC, and the values and options. It returns a contiguous array, or None to pass.
    """

    def decorate(function: F) -> F:
        DIRECT_FORMS[function] = form
        return function

    return decorate


def name_step(step: Step) -> str:
    return step[0].__name__.lstrip("_")


class Slot(NamedTuple):
    """A step of a program.

    Attributes:
        examples: Values that it has been noted with. They fill in for a sample that leaves the step out.
    """

    step: Step
    examples: tuple[Any, ...]
    is_optional: bool = False


def make_slots(steps: Sequence[Step], values: Sequence[tuple[Any, ...]]) -> tuple[Slot, ...]:
    return tuple(map(Slot, steps, values))


def merge_slots(first: Sequence[Slot], second: Sequence[Slot]) -> tuple[Slot, ...]:
    """Slots that hold both lists in their order. What only one of them has is optional."""
    matcher = difflib.SequenceMatcher(None, [slot.step for slot in first], [slot.step for slot in second], False)
    merged: list[Slot] = []
    for change, start, end, other_start, other_end in matcher.get_opcodes():
        ours, theirs = first[start:end], second[other_start:other_end]
        if change == "equal":
            merged += [one if one.is_optional else other for one, other in zip(ours, theirs, strict=True)]
        else:
            merged += [slot._replace(is_optional=True) for slot in (*ours, *theirs)]
    return tuple(merged)


def match_slots(slots: Sequence[Slot], steps: Sequence[Step]) -> tuple[int | None, ...] | None:
    """For each slot, the number of the step that fills it. None if the steps do not fit."""
    ways: dict[int, tuple[int | None, ...]] = {0: ()}  # by the number of steps that are placed
    for step, _, is_optional in slots:
        filled = {at + 1: (*way, at) for at, way in ways.items() if at < len(steps) and steps[at] == step}
        ways = {at: (*way, None) for at, way in ways.items() if is_optional} | filled
    return ways.get(len(steps))


def list_values(slots: Sequence[Slot], places: Sequence[int | None], values: Sequence[tuple[Any, ...]]) -> list[Any]:
    """A sample's values, in the order in which `lower_slots` asks for columns. `places` is from `match_slots`."""
    listed: list[Any] = []
    for (_, examples, is_optional), at in zip(slots, places, strict=True):
        if is_optional:
            listed.append(at is not None)
        listed += examples if at is None else values[at]
    return listed


def load_source(source: tuple[DType, int], batch: Column) -> Tensor:
    return load_batch(batch, TensorType(source[0], (None, None, source[1]), "HWC"))


def _lower_step(step: Step, source: Tensor | None, columns: Iterator[Column], trace: Trace) -> Tensor:
    function, options, others, count = step
    tensors = [] if source is None else [source]
    tensors += [_lower_chain(chain, columns, trace) for chain in others]
    with trace.attribute_to(name_step(step)):
        return function(*tensors, *[next(columns) for _ in range(count)], **dict(options))


def _lower_chain(chain: Chain, columns: Iterator[Column], trace: Trace) -> Tensor:
    source, steps = chain
    tensor = source and load_source(source, next(columns))
    for step in steps:
        tensor = _lower_step(step, tensor, columns, trace)
    assert tensor is not None
    return tensor


def _lower_on_tracer(step: Step, columns: Iterator[Column], trace: Trace, pixels: ImageTracer) -> ImageTracer:
    tensor = _lower_step(step, pixels.tensor, columns, trace)
    if tensor.layout != pixels.tensor.layout:
        raise GraphBreak(f"{name_step(step)} reorders the axes of only some samples")
    return pixels.with_tensor(tensor)


def lower_slots(slots: Sequence[Slot], source: Tensor | None, feed: Feed, trace: Trace) -> Tensor:
    """Raises `GraphBreak` if an optional step changes the element type, the channels or the order of the axes."""
    for step, examples, is_optional in slots:
        is_taken = feed(True) if is_optional else None
        columns = iter([feed(example) for example in examples])
        if is_taken is None:
            source = _lower_step(step, source, columns, trace)
            continue
        assert source is not None
        interleaved = source.layout != "CHW"
        pixels = ImageTracer(type=np.ndarray, like=0, tensor=source, dtype=source.dtype, interleaved=interleaved)
        source = apply_if(is_taken, partial(_lower_on_tracer, step, columns, trace), pixels).tensor
    assert source is not None
    return source
