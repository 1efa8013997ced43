# Written by scripts/write_stubs.py. Do not edit.
"""Random changes to single pixels."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class Gaussian(OperatorObject):
    """Adds a normally distributed number to each element. Integers are then rounded and clamped.

    Args:
        mean: The mean of the noise.
        stddev: Its standard deviation, in the input's units.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mean, stddev.
    """

    def __init__(
        self, *, mean: float | DataNode = 0.0, stddev: float | DataNode = 1.0, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, mean: float | DataNode = 0.0, stddev: float | DataNode = 1.0,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class SaltAndPepper(OperatorObject):
    """Sets random pixels to a bright value (salt) or a dark one (pepper).

    Args:
        prob: The chance that a pixel is changed.
        salt_vs_pepper: The chance that a changed pixel is salt.
        salt_val: By default an integer type's largest value, or 1. For integers it loses its fraction and is clamped.
        pepper_val: By default an integer type's smallest value, or -1. It is converted like `salt_val`.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: prob, salt_vs_pepper, salt_val, pepper_val.
    """

    def __init__(
        self, *, prob: float | DataNode = 0.05, salt_vs_pepper: float | DataNode = 0.5,
        salt_val: float | DataNode | None = None, pepper_val: float | DataNode | None = None, per_channel: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, prob: float | DataNode = 0.05, salt_vs_pepper: float | DataNode = 0.5,
        salt_val: float | DataNode | None = None, pepper_val: float | DataNode | None = None, per_channel: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Shot(OperatorObject):
    """Imitates a sensor that counts photons: each element becomes `poisson(max(0, input / factor)) * factor`.

    Args:
        factor: What one photon adds to an element, so that a larger factor gives more noise. 0 gives none.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: factor.
    """

    def __init__(
        self, *, factor: float | DataNode = 20.0, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, factor: float | DataNode = 20.0, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Dropout(OperatorObject):
    """Sets random pixels to a fill value. DALI has no such operator.

    Args:
        prob: The chance that a pixel is set.
        fill_value: One number, or one for each channel. For integers it is rounded and clamped.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: prob, fill_value.
    """

    def __init__(
        self, *, prob: float | DataNode = 0.05, fill_value: float | Sequence[float] | NDArray[Any] | DataNode = 0.0,
        per_channel: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, prob: float | DataNode = 0.05,
        fill_value: float | Sequence[float] | NDArray[Any] | DataNode = 0.0, per_channel: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Invert(OperatorObject):
    """Inverts random pixels, as `fn.invert` inverts all of them. DALI has no such operator.

    Args:
        prob: The chance that a pixel is inverted.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: prob.
    """

    def __init__(
        self, *, prob: float | DataNode = 0.05, per_channel: bool = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, prob: float | DataNode = 0.05, per_channel: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["Dropout", "Gaussian", "Invert", "SaltAndPepper", "Shot"]
