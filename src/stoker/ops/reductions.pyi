# Written by scripts/write_stubs.py. Do not edit.
"""Statistics over some axes."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode
from stoker.types import DALIDataType

# fmt: off

class Max(OperatorObject):
    """The largest element along some axes. Not-a-number is passed over.

    Args:
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
        axis_names: str | None = None, keep_dims: bool = False, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Min(OperatorObject):
    """The smallest element along some axes. Not-a-number is passed over.

    Args:
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
        axis_names: str | None = None, keep_dims: bool = False, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Sum(OperatorObject):
    """The sum along some axes.

    Args:
        dtype: The result's type: by default uint64 or int64 for integers, and float32 for floats. A sum of integers
            that does not fit wraps around.
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
        axis_names: str | None = None, keep_dims: bool = False, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Mean(OperatorObject):
    """The mean along some axes.

    Args:
        dtype: The result's type, by default float32. Integers are rounded to the nearest.
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
        axis_names: str | None = None, keep_dims: bool = False, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class MeanSquare(OperatorObject):
    """The mean of the squares along some axes.

    Args:
        dtype: The result's type, by default float32. Integers are rounded to the nearest.
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
        axis_names: str | None = None, keep_dims: bool = False, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class RMS(OperatorObject):
    """The square root of the mean of the squares along some axes.

    Args:
        dtype: The result's type, by default float32. Integers are rounded to the nearest.
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
        axis_names: str | None = None, keep_dims: bool = False, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class StdDev(OperatorObject):
    """The standard deviation around `mean` along some axes: the square root of `variance`.

    Args:
        ddof: The squares' sum is divided by their number less this.
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, ddof: int = 0, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, data: DataNode | ArrayLike, mean: DataNode | ArrayLike, /, *,
        axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None, keep_dims: bool = False,
        ddof: int = 0, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Variance(OperatorObject):
    """The variance around `mean` along some axes, as float32.

    The mean is one number, or one for each element of the result, with or without the reduced axes.

    Args:
        ddof: The squares' sum is divided by their number less this.
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
        keep_dims: bool = False, ddof: int = 0, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, data: DataNode | ArrayLike, mean: DataNode | ArrayLike, /, *,
        axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None, keep_dims: bool = False,
        ddof: int = 0, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["RMS", "Max", "Mean", "MeanSquare", "Min", "StdDev", "Sum", "Variance"]
