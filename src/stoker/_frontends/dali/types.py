"""The functions and classes of `stoker.types`: layouts, type conversions and constants."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import Annotated, Any, Literal

import numpy as np

from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.graph.constants import ScalarConstant, add_array, check_dtype, to_constant_array
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._ops.arguments import Ints, at_least, kind_of


class TensorLayout(str):
    """A letter for each axis, such as "HWC". Plain strings serve as well."""

    __slots__ = ()


def to_numpy_type(dali_type: DALIDataType) -> type[np.generic]:
    """NumPy's scalar type for a numeric `DALIDataType`."""
    scalar_type: type[np.generic] = check_dtype(dali_type).type
    return scalar_type


def to_dali_type(framework_type: Any) -> DALIDataType:
    """The `DALIDataType` for a type of NumPy or PyTorch, or for its name."""
    name = framework_type if isinstance(framework_type, type) else str(framework_type).removeprefix("torch.")
    try:
        return DALI_TYPES[np.dtype(name)]
    except (TypeError, KeyError):
        raise TypeError(f"there is no DALIDataType for {framework_type!r}") from None


def ConstantNode(
    device: str | None,
    value: Any,
    dtype: DALIDataType | None,
    shape: int | Sequence[int] | None,
    layout: str | None,
    *,
    name: str | None = None,
    preserve: bool = False,
) -> DataNode:
    """Like `Constant`, but the result is always a node."""
    with annotate_errors("constant"):
        device = kind_of(Literal["cpu", "gpu"]).check("device", "cpu" if device is None else device)
        array = to_constant_array(value, dtype)
        if shape is not None:
            extents = kind_of(Annotated[Ints, at_least(0)]).check("shape", shape)
            if array.size not in (1, math.prod(extents)):
                raise ValueError(f"shape={extents} needs 1 or {math.prod(extents)} values, but there are {array.size}")
            array = np.full(extents, array.reshape(())) if array.size == 1 else array.reshape(extents)
        layout = kind_of(str).check("layout", "" if layout is None else layout)
        return DataNode(add_array(array, layout, name=name, preserve=preserve), device or "cpu")


def Constant(
    value: Any,
    dtype: DALIDataType | None = None,
    shape: int | Sequence[int] | None = None,
    layout: str | None = None,
    device: str | None = None,
    **kwargs: Any,
) -> Any:
    """A value that is the same for every sample, for use as an operand, an input or an argument.

    Args:
        value: A number, a member of an enumeration, a list, a NumPy array or a PyTorch tensor.
        dtype: The type to convert to. A node's values are rounded and clamped, and a `ScalarConstant` is truncated.
            Without it, a node's 64-bit values become 32-bit, and it is an error if one does not fit. PyTorch's
            integers stay as they are.
        shape: The shape to arrange the values in, or to fill with a single one.
        layout: A letter for each axis.
        device: "cpu" or "gpu".
        **kwargs: The node's `name` and `preserve`.

    Returns:
        A `ScalarConstant` for a single number with at most a `dtype`, and otherwise a node.
    """
    single = not isinstance(value, list | tuple | Enum) and getattr(value, "ndim", 0) == 0
    if single and shape is None and layout is None and device is None and not kwargs:
        with annotate_errors("constant"):
            return ScalarConstant(value, dtype)
    return ConstantNode(device, value, dtype, shape, layout, **kwargs)
