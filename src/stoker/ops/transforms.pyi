# Written by scripts/write_stubs.py. Do not edit.
"""Affine matrices, for `warp_affine` and `coord_transform`."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class Combine(OperatorObject):
    """One affine transform that takes points through each of the inputs in turn.

    Args:
        reverse_order: Whether points go through the last input first.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, reverse_order: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input_0: DataNode | ArrayLike, input_1: DataNode | ArrayLike, /, *inputs: DataNode | ArrayLike,
        reverse_order: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Crop(OperatorObject):
    """The affine matrix that maps one box onto another, combined with the input matrix if there is one.

    Each corner has a number for each dimension, or one number for all.

    Args:
        from_start: The point that goes to `to_start`.
        from_end: The point that goes to `to_end`. It differs from `from_start` in every dimension.
        to_start: The first corner of the target box.
        to_end: Its opposite corner.
        absolute: Whether each start and end are put in increasing order first, so that nothing is mirrored.
        reverse_order: Whether points go through this transform before the input's, instead of after it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: from_start, from_end, to_start, to_end.
    """

    def __init__(
        self, *, from_start: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        from_end: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,),
        to_start: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        to_end: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,), absolute: bool = False,
        reverse_order: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike | None = None, /, *,
        from_start: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        from_end: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,),
        to_start: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        to_end: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,), absolute: bool = False,
        reverse_order: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Rotation(OperatorObject):
    """The affine matrix of a rotation, combined with the input matrix if there is one.

    Args:
        angle: In degrees. In the plane, a positive one turns the x axis towards the y axis.
        axis: Three numbers, not all 0, to rotate in space around that direction.
        center: The point that stays in place, by default the origin.
        reverse_order: Whether points go through this transform before the input's, instead of after it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: angle, axis, center.
    """

    def __init__(
        self, *, angle: float | DataNode | None = None,
        axis: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        center: float | Sequence[float] | NDArray[Any] | DataNode | None = None, reverse_order: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike | None = None, /, *, angle: float | DataNode | None = None,
        axis: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        center: float | Sequence[float] | NDArray[Any] | DataNode | None = None, reverse_order: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Scale(OperatorObject):
    """The affine matrix of a scaling, combined with the input matrix if there is one.

    Args:
        scale: A factor for each dimension, or one for all.
        center: The point that stays in place, by default the origin.
        ndim: The number of dimensions, for when neither `scale` nor the input tells it.
        reverse_order: Whether points go through this transform before the input's, instead of after it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: scale, center.
    """

    def __init__(
        self, *, scale: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        center: float | Sequence[float] | NDArray[Any] | DataNode | None = None, ndim: int | None = None,
        reverse_order: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike | None = None, /, *,
        scale: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        center: float | Sequence[float] | NDArray[Any] | DataNode | None = None, ndim: int | None = None,
        reverse_order: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Shear(OperatorObject):
    """The affine matrix of a shear, combined with the input matrix if there is one.

    Args:
        shear: The entries off the diagonal, row by row: xy and yx in the plane, or xy, xz, yx, yz, zx and zy in space.
            The factor xy is how far x moves for each step in y.
        angles: Instead of `shear`, the angles in degrees whose tangents those factors are.
        center: The point that stays in place, by default the origin.
        reverse_order: Whether points go through this transform before the input's, instead of after it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shear, angles, center.
    """

    def __init__(
        self, *, shear: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        angles: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        center: float | Sequence[float] | NDArray[Any] | DataNode | None = None, reverse_order: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike | None = None, /, *,
        shear: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        angles: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        center: float | Sequence[float] | NDArray[Any] | DataNode | None = None, reverse_order: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Translation(OperatorObject):
    """The affine matrix of a translation, combined with the input matrix if there is one.

    Args:
        offset: The distance in each dimension.
        reverse_order: Whether points go through this transform before the input's, instead of after it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: offset.
    """

    def __init__(
        self, *, offset: float | Sequence[float] | NDArray[Any] | DataNode | None = None, reverse_order: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike | None = None, /, *,
        offset: float | Sequence[float] | NDArray[Any] | DataNode | None = None, reverse_order: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["Combine", "Crop", "Rotation", "Scale", "Shear", "Translation"]
