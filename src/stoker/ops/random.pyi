# Written by scripts/write_stubs.py. Do not edit.
"""Random numbers."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode
from stoker.types import DALIDataType

# fmt: off

class CoinFlip(OperatorObject):
    """Draws 1 with a given probability and 0 otherwise, as int32 by default.

    The optional input only lends its shape to the result.

    Args:
        probability: The chance of a 1. Below 0 it counts as 0, and above 1 as 1.
        shape: The shape of each sample. Without it and without an input, a sample is a single number.
        dtype: The type of the result, to which the numbers are rounded and clamped.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: probability, shape.
    """

    def __init__(
        self, *, probability: float | DataNode = 0.5,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, shape_like: DataNode | ArrayLike | None = None, /, *, probability: float | DataNode = 0.5,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Uniform(OperatorObject):
    """Draws evenly from a range or from a list, as float32 by default.

    The optional input only lends its shape to the result.

    Args:
        range: The low end, which may be drawn, and the high end, which is not. With an integer `dtype` the ends
            lose their fractions and draws are rounded, so both ends occur, half as often as the integers between.
        values: The numbers to choose from, instead of a range.
        shape: The shape of each sample. Without it and without an input, a sample is a single number.
        dtype: The type of the result, to which the numbers are rounded and clamped.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: range, values, shape.
    """

    def __init__(
        self, *, range: float | Sequence[float] | NDArray[Any] | DataNode = (-1.0, 1.0),
        values: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, shape_like: DataNode | ArrayLike | None = None, /, *,
        range: float | Sequence[float] | NDArray[Any] | DataNode = (-1.0, 1.0),
        values: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Normal(OperatorObject):
    """Draws from a normal distribution, as float32 by default.

    The optional input only lends its shape to the result.

    Args:
        mean: The distribution's mean.
        stddev: Its standard deviation.
        shape: The shape of each sample. Without it and without an input, a sample is a single number.
        dtype: The type of the result, to which the numbers are rounded and clamped.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mean, stddev, shape.
    """

    def __init__(
        self, *, mean: float | DataNode = 0.0, stddev: float | DataNode = 1.0,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, shape_like: DataNode | ArrayLike | None = None, /, *, mean: float | DataNode = 0.0,
        stddev: float | DataNode = 1.0, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Beta(OperatorObject):
    """Draws numbers from 0 to 1 from a beta distribution, as float32 or float64.

    The optional input only lends its shape to the result.

    Args:
        alpha: The first parameter, which is positive. A larger one moves the draws towards 1.
        beta: The second parameter, which is positive. A larger one moves the draws towards 0.
        shape: The shape of each sample. Without it and without an input, a sample is a single number.
        dtype: The type of the result, to which the numbers are rounded and clamped.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: alpha, beta, shape.
    """

    def __init__(
        self, *, alpha: float | DataNode = 1.0, beta: float | DataNode = 1.0,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, shape_like: DataNode | ArrayLike | None = None, /, *, alpha: float | DataNode = 1.0,
        beta: float | DataNode = 1.0, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Choice(OperatorObject):
    """Draws entries of the first input, with replacement. An integer scalar `n` stands for 0 to `n - 1`.

    The result has that input's type. If the input has several axes, its entries are those of the first axis. The
    optional second input only lends its shape to the result.

    Args:
        p: The chance of each entry. They add up to 1, and are equal by default.
        shape: The shape of the draws. Without it and without a second input, there is one draw.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: p, shape.
    """

    def __init__(
        self, *, p: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, a: DataNode | ArrayLike, shape_like: DataNode | ArrayLike | None = None, /, *,
        p: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["Beta", "Choice", "CoinFlip", "Normal", "Uniform"]
