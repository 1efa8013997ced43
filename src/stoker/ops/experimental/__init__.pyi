# Written by scripts/write_stubs.py. Do not edit.
"""Operators that DALI calls experimental."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode
from stoker.ops import Debayer as Debayer
from stoker.ops import Equalize as Equalize
from stoker.ops import Filter as Filter
from stoker.ops import PeekImageShape as PeekImageShape
from stoker.ops import TensorResize as TensorResize
from stoker.ops.decoders import Inflate as Inflate
from stoker.ops.experimental import decoders, readers
from stoker.types import DALIDataType, DALIInterpType

# fmt: off

class WarpPerspective(OperatorObject):
    """Applies a projective transform to an image, or to each frame of a sequence.

    The result at (x, y) is the input at (u / w, v / w), where (u, v, w) is `matrix @ (x, y, 1)`.

    Args:
        matrix: Three rows of three numbers. It may be given as the second input instead.
        inverse_map: If False, the matrix maps the input to the result, and so must have an inverse.
        size: The result's height and width, by default the input's.
        pixel_origin: Whether (0, 0) is the first pixel's outer corner or, as in OpenCV, its centre.
        interp_type: `types.INTERP_LINEAR`, `types.INTERP_NN` or `types.INTERP_CUBIC`.
        border_mode: What lies beyond the input's edges. "reflect" repeats the edge pixel, and "reflect_101" does not.
        fill_value: For the constant border, one number or one for each channel. By default it is 0.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: matrix, size.
    """

    def __init__(
        self, *, matrix: float | Sequence[float] | NDArray[Any] | DataNode = (), inverse_map: bool = True,
        size: float | Sequence[float] | NDArray[Any] | DataNode = (),
        pixel_origin: Literal["corner", "center"] = "corner",
        interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
        fill_value: float | Sequence[float] | NDArray[Any] = (), device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, matrix_input: DataNode | ArrayLike | None = None, /, *,
        matrix: float | Sequence[float] | NDArray[Any] | DataNode = (), inverse_map: bool = True,
        size: float | Sequence[float] | NDArray[Any] | DataNode = (),
        pixel_origin: Literal["corner", "center"] = "corner",
        interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
        fill_value: float | Sequence[float] | NDArray[Any] = (), device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Remap(OperatorObject):
    """The result at (x, y) is the input at `(mapx[y, x], mapy[y, x])`, and 0 where that is outside.

    The result has the maps' height and width. A sequence takes maps for each frame, or one pair for all frames.

    Args:
        interp: `types.INTERP_LINEAR`, `types.INTERP_NN` or `types.INTERP_CUBIC`.
        pixel_origin: Whether (0, 0) is the first pixel's outer corner or, as in OpenCV, its centre.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, interp: DALIInterpType = DALIInterpType.INTERP_LINEAR,
        pixel_origin: Literal["corner", "center"] = "corner", device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, mapx: DataNode | ArrayLike, mapy: DataNode | ArrayLike, /, *,
        interp: DALIInterpType = DALIInterpType.INTERP_LINEAR, pixel_origin: Literal["corner", "center"] = "corner",
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class MedianBlur(OperatorObject):
    """Replaces each element with the median of a rectangle around it, in its own channel.

    Beyond an edge, the edge's pixels repeat.

    Args:
        window_size: The rectangle's width and height, or one number for both. They are odd, and at most 255.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: window_size.
    """

    def __init__(
        self, *, window_size: int | Sequence[int] | NDArray[Any] | DataNode = (3, 3), device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, window_size: int | Sequence[int] | NDArray[Any] | DataNode = (3, 3),
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Erode(OperatorObject):
    """Replaces each element with the least of a rectangle around it, in its own channel. Bright areas shrink.

    Args:
        mask_size: The rectangle's width and height, or one number for both.
        anchor: The column and row of the rectangle that lie on the pixel being computed. -1 is half the size, rounded
            down.
        iterations: How many times over to apply the rectangle, which is done in one pass with a larger one.
        border_mode: What lies beyond `a b c d`: "replicate" (`d d d`), "reflect" (`d c b`), "reflect_101" (`c b a`) or
            "wrap" (`a b c`). With "constant", only pixels inside the image count.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mask_size, anchor.
    """

    def __init__(
        self, *, mask_size: int | Sequence[int] | NDArray[Any] | DataNode = (3, 3),
        anchor: int | Sequence[int] | NDArray[Any] | DataNode = (-1, -1), iterations: int = 1,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, mask_size: int | Sequence[int] | NDArray[Any] | DataNode = (3, 3),
        anchor: int | Sequence[int] | NDArray[Any] | DataNode = (-1, -1), iterations: int = 1,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Dilate(OperatorObject):
    """Replaces each element with the greatest of a rectangle around it, in its own channel. Bright areas grow.

    Args:
        mask_size: The rectangle's width and height, or one number for both.
        anchor: The column and row of the rectangle that lie on the pixel being computed. -1 is half the size, rounded
            down.
        iterations: How many times over to apply the rectangle, which is done in one pass with a larger one.
        border_mode: What lies beyond `a b c d`: "replicate" (`d d d`), "reflect" (`d c b`), "reflect_101" (`c b a`) or
            "wrap" (`a b c`). With "constant", only pixels inside the image count.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mask_size, anchor.
    """

    def __init__(
        self, *, mask_size: int | Sequence[int] | NDArray[Any] | DataNode = (3, 3),
        anchor: int | Sequence[int] | NDArray[Any] | DataNode = (-1, -1), iterations: int = 1,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, mask_size: int | Sequence[int] | NDArray[Any] | DataNode = (3, 3),
        anchor: int | Sequence[int] | NDArray[Any] | DataNode = (-1, -1), iterations: int = 1,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Resize(OperatorObject):
    """Resizes images, sequences or volumes, or a region of them. Beyond the input's edge, the edge pixel repeats.

    Args:
        save_attrs: Whether to add a second output: the input's height and width (after its depth), as int32.
        size: The output's height and width (after its depth, for volumes), or one number for all. In this and the
            other sizes, 0 leaves the extent to `mode`, a negative number flips the axis, and fractions are allowed.
        resize_x: The output's width.
        resize_y: The output's height.
        resize_z: The output's depth, for volumes.
        resize_shorter: The length of the shorter side. The aspect ratio stays.
        resize_longer: The length of the longer side. The aspect ratio stays.
        mode: With "default", extents that are not given follow the mean scale of the others; with "stretch", they
            stay. "not_larger" and "not_smaller" keep the aspect ratio, and take the size as a bound.
        max_size: The largest extent allowed, for all axes or for each, or 0 for none. It wins over the other sizes.
        subpixel_scale: Whether to keep the scale of a fractional size, by moving the region's edges about its centre.
            Otherwise the region is stretched to the rounded size.
        roi_start: Where the region to resize starts, in the order of `size`. The filter also reads around it.
        roi_end: Where the region ends. An end before the start flips the axis, unless `mode` is "default" or
            "stretch" and the axis is given no size.
        roi_relative: Whether the region is given in fractions of the input's extents, and not in pixels.
        interp_type: The filter, for axes that shrink and axes that grow.
        min_filter: The filter for axes that shrink. It overrides `interp_type`.
        mag_filter: The filter for the other axes. It overrides `interp_type`.
        antialias: Whether to widen the filter as much as an axis shrinks. It does nothing for `INTERP_NN`.
        dtype: The output's type: the input's, which is the default, or `types.FLOAT`.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: size, resize_x, resize_y, resize_z, resize_shorter, resize_longer,
    roi_start, roi_end, interp_type, min_filter, mag_filter.

    Without effect: minibatch_size, temp_buffer_hint.
    """

    def __init__(
        self, *, size: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        resize_x: float | DataNode = 0.0, resize_y: float | DataNode = 0.0, resize_z: float | DataNode = 0.0,
        resize_shorter: float | DataNode = 0.0, resize_longer: float | DataNode = 0.0,
        mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
        max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
        roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
        interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
        dtype: DALIDataType | None = None, save_attrs: bool = False, minibatch_size: int = 32,
        temp_buffer_hint: int = 0, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, size: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        resize_x: float | DataNode = 0.0, resize_y: float | DataNode = 0.0, resize_z: float | DataNode = 0.0,
        resize_shorter: float | DataNode = 0.0, resize_longer: float | DataNode = 0.0,
        mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
        max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
        roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
        interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
        dtype: DALIDataType | None = None, save_attrs: bool = False, minibatch_size: int = 32,
        temp_buffer_hint: int = 0, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

# fmt: on

__all__ = [
    "Debayer",
    "Dilate",
    "Equalize",
    "Erode",
    "Filter",
    "Inflate",
    "MedianBlur",
    "PeekImageShape",
    "Remap",
    "Resize",
    "TensorResize",
    "WarpPerspective",
    "decoders",
    "readers",
]
