"""The registry of emitters: the function that writes each primitive's code, and what fusion needs to know of it."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from stoker._ir.primitives import Load, Primitive, Table, Tensor

F = TypeVar("F")

# An axis up to this long is unrolled, so that a thread has all channels of its pixels.
MAX_CHANNELS = 4


class Access(enum.Enum):
    """Which elements of an input one element of the result needs."""

    SAME = enum.auto()  # those of the same pixel
    MOVED = enum.auto()  # one, at another place
    MANY = enum.auto()
    MEMORY = enum.auto()  # its raw bytes, so it must be in memory


class Cost(enum.Enum):
    FREE = enum.auto()  # it only moves elements, and may be repeated for every tap of a filter
    POINT = enum.auto()
    HIGH = enum.auto()  # not worth computing for samples that take another branch
    WHOLE = enum.auto()  # it writes a kernel of its own, stores included


@dataclass(frozen=True)
class Emitter:
    """How a primitive runs on the GPU.

    Attributes:
        write: Gets the kernel, the tensor, its primitive and an index, and returns that element. With `axes`, it gets
            a list of indices, which are the channels of one pixel, and returns a list. A whole kernel gets no index.
        access: One for all inputs, or a function of the tensor that gives one for each.
        axes: The axes that a filter works along.
        takes: Whether it can compute the tensor.
        stands_alone: Whether the tensor must be a kernel's result.
    """

    write: Callable[..., Any]
    cost: Cost
    access: Access | Callable[[Tensor], Sequence[Access]]
    axes: Callable[[Any], Sequence[int]] | None = None
    takes: Callable[[Tensor], bool] = lambda tensor: True
    stands_alone: Callable[[Tensor], bool] = lambda tensor: False

    def reads(self, tensor: Tensor) -> list[tuple[Tensor, Access]]:
        inputs = tensor.primitive.inputs()
        kinds = [self.access] * len(inputs) if isinstance(self.access, Access) else self.access(tensor)
        return list(zip(inputs, kinds, strict=True))


EMITTERS: dict[type[Primitive], Emitter] = {}


def emits(
    primitive: type[Primitive], cost: Cost, access: Access | Callable[[Tensor], Sequence[Access]], **options: Any
) -> Callable[[F], F]:
    def register(write: Any) -> Any:
        EMITTERS[primitive] = Emitter(write, cost, access, **options)
        return write

    return register


def make_access_rule(first: Access, others: Access) -> Callable[[Tensor], Sequence[Access]]:
    return lambda tensor: [first] + [others] * (len(tensor.primitive.inputs()) - 1)


def get_two_axes(primitive: Any) -> Sequence[int]:
    return primitive.axis, primitive.axis + 1


def is_in_memory(tensor: Tensor) -> bool:
    return isinstance(tensor.primitive, Load | Table)


def has_kernel(tensor: Tensor) -> bool:
    emitter = EMITTERS.get(type(tensor.primitive))
    return emitter is not None and emitter.takes(tensor)


def is_short(extent: object) -> bool:
    return isinstance(extent, int) and 0 < extent <= MAX_CHANNELS


def find_channel_axis(tensor: Tensor, apart_from: Sequence[int] = ()) -> int | None:
    """The axis to unroll, if any."""
    named = [tensor.layout.index("C")] if "C" in tensor.layout else [tensor.ndim - 1, 0] if tensor.ndim else []
    return next((axis for axis in named if axis not in apart_from and is_short(tensor.shape[axis])), None)
