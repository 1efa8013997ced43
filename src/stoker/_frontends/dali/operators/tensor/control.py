"""Operators that only the front end calls: constants, and those behind Python's `if` and `not`."""

import numpy as np

from stoker._ir.columns import cast, where
from stoker._ir.nodes import MERGE
from stoker._ir.primitives import Select, Tensor, make
from stoker._ir.tensors import scalar_of, tensor_of
from stoker._ops.arguments import Unchecked
from stoker._ops.declaration import operator


@operator("constant")
def constant(*, value: Unchecked, layout: str = "") -> Tensor:
    """The same array for every sample."""
    if layout and len(layout) != value.ndim:
        raise ValueError(f"layout={layout!r} must have a letter for each of the value's {value.ndim} axes")
    return tensor_of(value[None], value.dtype, value.shape, layout)


@operator("not")
def logical_not(operand: Tensor, /) -> Tensor:
    return tensor_of(np.logical_not(scalar_of(operand, "the operand")), bool)


@operator(MERGE)
def merge(predicate: Tensor, if_true: Tensor, if_false: Tensor, /) -> Tensor:
    if if_true.dtype != if_false.dtype:
        raise TypeError(f"the branches must give one type, but give {if_true.dtype} and {if_false.dtype}")
    if if_true.ndim != if_false.ndim:
        raise ValueError(f"the branches must give as many axes, but give {if_true.ndim} and {if_false.ndim}")
    if if_true.layout and if_false.layout and if_true.layout != if_false.layout:
        raise ValueError(f"the branches must give one layout, but give {if_true.layout} and {if_false.layout}")
    condition = cast(scalar_of(predicate, "a condition"), bool)
    shape = [where(condition, *sizes) for sizes in zip(if_true.shape, if_false.shape, strict=True)]
    return make(Select(condition, if_true, if_false), if_true.dtype, shape, if_true.layout or if_false.layout)
