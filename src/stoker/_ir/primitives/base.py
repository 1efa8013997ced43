"""Symbolic tensors, the base class of primitives, and the two primitives that have no input tensor."""

import dataclasses
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Column, Condition, Extent, Planned
from stoker._ir.order import sort_topologically
from stoker._ir.scope import current_scope

MAX_AXES = 8


class Tensor:
    """A symbolic array for each sample. Passes may replace its primitive, but not the values that its readers see."""

    def __init__(self, primitive: "Primitive", dtype: Any, shape: Sequence[Planned], layout: str = "") -> None:
        if len(shape) > MAX_AXES:
            raise ValueError(f"a tensor can have at most {MAX_AXES} axes, not {len(shape)}")
        scope = current_scope()
        self.primitive = primitive
        self.dtype: DType = np.dtype(dtype)
        self.shape: tuple[Extent, ...] = tuple(size if isinstance(size, Column) else int(size) for size in shape)
        self.layout = layout
        self.guard: Condition = scope.guard
        self.origin = scope.origin
        self.absorbed: list[Any] = []  # the origins of the tensors that were fused into it
        # Only a request until the compiler places the tensor. For a `Load`, where the batch is expected to be.
        self.on_gpu = scope.on_gpu and not isinstance(primitive, Load)
        self.from_data: bool = any(source.from_data for source in self.sources())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def fixed_size(self) -> int | None:
        """The number of elements, if every sample has the same shape."""
        sizes = [size for size in self.shape if not isinstance(size, Column)]
        return math.prod(sizes) if len(sizes) == self.ndim else None

    def sources(self) -> list["Tensor | Column"]:
        return [
            *self.primitive.dependencies,
            *[value for value in (*self.shape, self.guard) if isinstance(value, Column)],
        ]


def make(primitive: "Primitive", dtype: Any, shape: Sequence[Planned], layout: str = "") -> Tensor:
    """Makes a tensor. When optimizing, it returns an equal tensor instead if one exists already."""
    scope = current_scope()
    tensor = Tensor(primitive, dtype, shape, layout)
    if not scope.share_tensors or not primitive.shareable:
        return tensor
    return scope.memoize((primitive, tensor.dtype, tensor.shape, layout, scope.guard, scope.on_gpu), lambda: tensor)


def sources_of(value: Tensor | Column) -> list[Tensor | Column]:
    return value.sources() if isinstance(value, Tensor) else _find_values(value.arguments)


def _find_values(items: Iterable[object]) -> list[Tensor | Column]:
    found: list[Tensor | Column] = []
    for item in items:
        if isinstance(item, (Tensor, Column)):
            found.append(item)
        elif isinstance(item, tuple):
            found += _find_values(item)
        elif isinstance(item, Term):
            found += item.leaves()
        elif isinstance(item, Primitive):
            found += item.dependencies
    return found


@dataclass(frozen=True, eq=False)
class Primitive:
    """An operation of the IR. The native function of the same name gets its fields as inputs and parameters."""

    is_recipe: ClassVar[bool] = True
    # Whether two primitives with equal fields may be computed only once.
    shareable: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return re.sub(r"(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()

    def describe_options(self) -> str:
        """A note on the primitive's options, for `Pipeline.explain`."""
        return ""

    @property
    def dependencies(self) -> list[Tensor | Column]:
        """Every pass asks for them again. A `cached_property` has a lock, which a forked child may inherit held."""
        found: list[Tensor | Column] | None = vars(self).get("_dependencies")
        if found is None:
            found = vars(self)["_dependencies"] = _find_values(getattr(self, f.name) for f in dataclasses.fields(self))
        return found

    def inputs(self) -> list[Tensor]:
        return [value for value in self.dependencies if isinstance(value, Tensor)]


@dataclass(frozen=True, eq=False)
class Load(Primitive):
    """The samples of a batch that already exists, read in place."""

    batch: Column
    addresses: Column


@dataclass(frozen=True, eq=False)
class Table(Primitive):
    """A tensor whose elements come from planning, in the tensor's type. A row of `values` may have unused entries."""

    values: Planned


@dataclass(frozen=True, eq=False)
class Term:
    """A node of an element-wise expression. The functions in `terms` build these."""

    is_recipe: ClassVar[bool] = True

    operation: str
    dtype: DType
    operands: tuple["Term | Tensor", ...]

    def in_order(self) -> list["Term | Tensor"]:
        roots: list[Term | Tensor] = [self]
        return sort_topologically(roots, lambda part: part.operands if isinstance(part, Term) else ())

    def leaves(self) -> list[Tensor]:
        return [part for part in self.in_order() if isinstance(part, Tensor)]
