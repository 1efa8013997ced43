# Written by scripts/write_stubs.py. Do not edit.
"""Operators as classes: arguments go to the constructor, and inputs to the call."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from stoker._calls import OperatorObject
from stoker.data_node import DataNode
from stoker.ops import decoders, random, readers
from stoker.ops.decoders import Image as ImageDecoder
from stoker.ops.decoders import ImageCrop as ImageDecoderCrop
from stoker.ops.decoders import ImageRandomCrop as ImageDecoderRandomCrop
from stoker.ops.decoders import ImageSlice as ImageDecoderSlice
from stoker.ops.random import CoinFlip as CoinFlip
from stoker.ops.random import Normal as NormalDistribution
from stoker.ops.random import Uniform as Uniform
from stoker.ops.readers import File as FileReader
from stoker.types import DALIDataType, DALIImageType, DALIInterpType

# fmt: off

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

    Without effect: minibatch_size, temp_buffer_hint, image_type.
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
        temp_buffer_hint: int = 0, image_type: Any = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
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
        temp_buffer_hint: int = 0, image_type: Any = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

class RandomResizedCrop(OperatorObject):
    """Resizes a random window of each image. The frames of a sequence share one window.

    Args:
        size: The output's height and width, or one number for both.
        random_area: The range of the window's share of the image's area.
        random_aspect_ratio: The range of its width over its height, drawn evenly on a log scale.
        num_attempts: How often to draw. If no window fits, the largest allowed one is taken.
        interp_type: The filter, for axes that shrink and axes that grow.
        min_filter: The filter for axes that shrink. It overrides `interp_type`.
        mag_filter: The filter for the other axes. It overrides `interp_type`.
        antialias: Whether to widen the filter as much as an axis shrinks. It does nothing for `INTERP_NN`.
        dtype: The output's type: the input's, which is the default, or `types.FLOAT`.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: interp_type, min_filter, mag_filter.

    Without effect: minibatch_size, temp_buffer_hint.
    """

    def __init__(
        self, *, size: int | Sequence[int] | NDArray[Any] | None = None,
        random_area: float | Sequence[float] | NDArray[Any] = (0.08, 1.0),
        random_aspect_ratio: float | Sequence[float] | NDArray[Any] = (0.75, 1.333333), num_attempts: int = 10,
        interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
        dtype: DALIDataType | None = None, minibatch_size: int = 32, temp_buffer_hint: int = 0,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, size: int | Sequence[int] | NDArray[Any] | None = None,
        random_area: float | Sequence[float] | NDArray[Any] = (0.08, 1.0),
        random_aspect_ratio: float | Sequence[float] | NDArray[Any] = (0.75, 1.333333), num_attempts: int = 10,
        interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
        mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
        dtype: DALIDataType | None = None, minibatch_size: int = 32, temp_buffer_hint: int = 0,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Crop(OperatorObject):
    """Cuts a window of given size out of images, sequences or volumes. By default it is in the centre.

    Args:
        dtype: The output's type, by default the input's. Values are clamped, not rescaled; integers drop fractions.
        crop: The window's (height, width) or (depth, height, width). Fractions are dropped, and 0 keeps a whole axis.
        crop_d: The depth, in place of `crop`. It counts frames in a sequence of images.
        crop_h: The height, in place of `crop`.
        crop_w: The width, in place of `crop`.
        crop_pos_x: Where the window lies, from 0 (at the left edge) to 1 (at the right edge).
        crop_pos_y: The same from top to bottom.
        crop_pos_z: The same from front to back.
        rounding: How the window's corner becomes a whole pixel. "round" takes halves away from zero.
        out_of_bounds_policy: "error" refuses a window that reaches outside the input, and "trim_to_shape" cuts it
            down. The others extend the input `abcd`: "pad" or "constant" with `fill_values`, "edge" or "clamp" as
            `aa|abcd|dd`, "reflect" or "reflect_1001" as `ba|abcd|dc`, "reflect_101" as `cb|abcd|cb`, and "wrap" as
            `cd|abcd|ab`.
        fill_values: What "pad" writes, as it is: one number, or one for each channel of the output.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: crop, crop_d, crop_h, crop_w, crop_pos_x, crop_pos_y, crop_pos_z.

    Without effect: image_type.
    """

    def __init__(
        self, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None, crop_d: float | DataNode = 0.0,
        crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0, crop_pos_x: float | DataNode = 0.5,
        crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
        rounding: Literal["round", "truncate"] = "round", out_of_bounds_policy: Literal["error", "trim_to_shape", "pad",
        "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
        fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), dtype: DALIDataType | None = None,
        image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        crop_d: float | DataNode = 0.0, crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0,
        crop_pos_x: float | DataNode = 0.5, crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
        rounding: Literal["round", "truncate"] = "round", out_of_bounds_policy: Literal["error", "trim_to_shape", "pad",
        "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
        fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), dtype: DALIDataType | None = None,
        image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Slice(OperatorObject):
    """Cuts a window out of a tensor with any number of axes.

    The window is given either by named arguments, or by two more inputs: its first corner and its shape. Both its
    ends are rounded to the nearest index.

    Args:
        dtype: The output's type, by default the input's. Values are clamped, not rescaled; integers drop fractions.
        start: The first index on each of the axes, 0 by default. Note that the default axes are width, then height.
        rel_start: The same, as a share of the input's extent.
        end: The index after the last. By default the window reaches the end of the input.
        rel_end: The same, as a share of the input's extent.
        shape: The window's extent, in place of an end.
        rel_shape: The same, as a share of the input's extent.
        axes: The axes that the coordinates are for. Negative ones count from the last, and an empty list means all.
        axis_names: The same, as letters of the input's layout.
        normalized_anchor: Whether a positional anchor of floats holds shares. Integers are always indices.
        normalized_shape: The same for a positional shape.
        out_of_bounds_policy: "error" refuses a window that reaches outside the input, and "trim_to_shape" cuts it
            down. The others extend the input `abcd`: "pad" or "constant" with `fill_values`, "edge" or "clamp" as
            `aa|abcd|dd`, "reflect" or "reflect_1001" as `ba|abcd|dc`, "reflect_101" as `cb|abcd|cb`, and "wrap" as
            `cd|abcd|ab`.
        fill_values: What "pad" writes, as it is: one number, or one for each channel of the output.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: start, rel_start, end, rel_end, shape, rel_shape, axes.

    Without effect: image_type.
    """

    def __init__(
        self, *, start: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        end: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        axes: int | Sequence[int] | NDArray[Any] | DataNode = (1, 0), axis_names: str = "WH",
        normalized_anchor: bool = True, normalized_shape: bool = True, out_of_bounds_policy: Literal["error",
        "trim_to_shape", "pad", "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101",
        "wrap"] = "error", fill_values: float | Sequence[float] | NDArray[Any] = (0.0,),
        dtype: DALIDataType | None = None, image_type: Any = None, output_dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, data: DataNode | ArrayLike, anchor: DataNode | ArrayLike | None = None,
        shape_input: DataNode | ArrayLike | None = None, /, *,
        start: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        end: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        axes: int | Sequence[int] | NDArray[Any] | DataNode = (1, 0), axis_names: str = "WH",
        normalized_anchor: bool = True, normalized_shape: bool = True, out_of_bounds_policy: Literal["error",
        "trim_to_shape", "pad", "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101",
        "wrap"] = "error", fill_values: float | Sequence[float] | NDArray[Any] = (0.0,),
        dtype: DALIDataType | None = None, image_type: Any = None, output_dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Flip(OperatorObject):
    """Mirrors images, sequences or volumes.

    Args:
        horizontal: Swaps left and right, unless it is 0. It is on by default, also when `vertical` is given.
        vertical: Swaps top and bottom, unless it is 0.
        depthwise: Swaps a volume's front and back, unless it is 0.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: horizontal, vertical, depthwise.
    """

    def __init__(
        self, *, horizontal: int | DataNode = 1, vertical: int | DataNode = 0, depthwise: int | DataNode = 0,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, horizontal: int | DataNode = 1, vertical: int | DataNode = 0,
        depthwise: int | DataNode = 0, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class CropMirrorNormalize(OperatorObject):
    """Crops, mirrors, computes `scale * (input - mean) / std + shift` and reorders the axes, all in one pass.

    Args:
        mirror: Swaps left and right of the cropped window, unless it is 0.
        mean: One number or one for each channel, in the input's units: 0 to 255 for uint8.
        std: The same for the standard deviation.
        scale: Multiplies the normalized values.
        shift: Is added last.
        dtype: The output's type. Integers are rounded and clamped.
        output_layout: The input's layout in any order. An empty one keeps the order.
        pad_output: Adds channels up to a power of two. They hold 0, or `fill_values` if the policy is "pad".
        crop: The window's (height, width) or (depth, height, width). Fractions are dropped, and 0 keeps a whole axis.
        crop_d: The depth, in place of `crop`. It counts frames in a sequence of images.
        crop_h: The height, in place of `crop`.
        crop_w: The width, in place of `crop`.
        crop_pos_x: Where the window lies, from 0 (at the left edge) to 1 (at the right edge).
        crop_pos_y: The same from top to bottom.
        crop_pos_z: The same from front to back.
        rounding: How the window's corner becomes a whole pixel. "round" takes halves away from zero.
        out_of_bounds_policy: "error" refuses a window that reaches outside the input, and "trim_to_shape" cuts it
            down. The others extend the input `abcd`: "pad" or "constant" with `fill_values`, "edge" or "clamp" as
            `aa|abcd|dd`, "reflect" or "reflect_1001" as `ba|abcd|dc`, "reflect_101" as `cb|abcd|cb`, and "wrap" as
            `cd|abcd|ab`.
        fill_values: What "pad" writes, as it is: one number, or one for each channel of the output.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: crop, crop_d, crop_h, crop_w, crop_pos_x, crop_pos_y, crop_pos_z,
    mirror, mean, std.

    Without effect: image_type.
    """

    def __init__(
        self, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None, crop_d: float | DataNode = 0.0,
        crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0, crop_pos_x: float | DataNode = 0.5,
        crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
        rounding: Literal["round", "truncate"] = "round", out_of_bounds_policy: Literal["error", "trim_to_shape", "pad",
        "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
        fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), mirror: int | DataNode = 0,
        mean: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        std: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,), scale: float = 1.0, shift: float = 0.0,
        dtype: DALIDataType = DALIDataType.FLOAT, output_layout: str = "CHW", pad_output: bool = False,
        image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        crop_d: float | DataNode = 0.0, crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0,
        crop_pos_x: float | DataNode = 0.5, crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
        rounding: Literal["round", "truncate"] = "round", out_of_bounds_policy: Literal["error", "trim_to_shape", "pad",
        "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
        fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), mirror: int | DataNode = 0,
        mean: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        std: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,), scale: float = 1.0, shift: float = 0.0,
        dtype: DALIDataType = DALIDataType.FLOAT, output_layout: str = "CHW", pad_output: bool = False,
        image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class ColorTwist(OperatorObject):
    """Changes the hue, saturation, contrast and brightness of RGB images, in that order and with one rounding.

    Hue and saturation turn and scale the two chroma axes of the YIQ space. The channels must be the last axis.

    Args:
        hue: The angle to turn by, in degrees.
        saturation: A factor, of which 0 gives grey.
        brightness: A factor, of which 0 gives black.
        contrast: A factor on the distance from grey: 128 for uint8, int16 and int32 input, 0.5 for floats, and half
            the positive range otherwise.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: hue, saturation, brightness, contrast.

    Without effect: image_type.
    """

    def __init__(
        self, *, hue: float | DataNode = 0.0, saturation: float | DataNode = 1.0, brightness: float | DataNode = 1.0,
        contrast: float | DataNode = 1.0, dtype: DALIDataType | None = None,
        image_type: DALIImageType = DALIImageType.RGB, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, hue: float | DataNode = 0.0, saturation: float | DataNode = 1.0,
        brightness: float | DataNode = 1.0, contrast: float | DataNode = 1.0, dtype: DALIDataType | None = None,
        image_type: DALIImageType = DALIImageType.RGB, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Hsv(OperatorObject):
    """Changes the hue, saturation and value of RGB images.

    This is `color_twist` without contrast: a linear map, which only approximates a change in the HSV space.

    Args:
        hue: The angle to turn by, in degrees.
        saturation: A factor, of which 0 gives grey.
        value: A factor, of which 0 gives black.
        dtype: The result's type. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: hue, saturation, value.
    """

    def __init__(
        self, *, hue: float | DataNode = 0.0, saturation: float | DataNode = 1.0, value: float | DataNode = 1.0,
        dtype: DALIDataType = DALIDataType.UINT8, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, hue: float | DataNode = 0.0, saturation: float | DataNode = 1.0,
        value: float | DataNode = 1.0, dtype: DALIDataType = DALIDataType.UINT8, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class BrightnessContrast(OperatorObject):
    """Changes the contrast and then the brightness of every element, with one rounding.

    The result is `brightness * (contrast_center + contrast * (input - contrast_center))` plus the shift.

    Args:
        brightness: A factor, of which 0 gives black.
        brightness_shift: What to add, as a share of the largest value of the result's type, or of 1 for floats.
        contrast: A factor on the distance from `contrast_center`.
        contrast_center: The level that contrast leaves alone. Unless given, it is 0.5 for floats and half the
            positive range for integers: 128 for uint8.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: brightness, brightness_shift, contrast, contrast_center.
    """

    def __init__(
        self, *, brightness: float | DataNode = 1.0, brightness_shift: float | DataNode = 0.0,
        contrast: float | DataNode = 1.0, contrast_center: float | DataNode = 0.5, dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, brightness: float | DataNode = 1.0,
        brightness_shift: float | DataNode = 0.0, contrast: float | DataNode = 1.0,
        contrast_center: float | DataNode = 0.5, dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class ColorSpaceConversion(OperatorObject):
    """Converts uint8 images between RGB, BGR, YCbCr and GRAY.

    The channels must be the last axis, and GRAY has one. YCbCr is that of ITU-R BT.601, with luma from 16 to 235.

    Args:
        image_type: The input's colour space.
        output_type: The result's.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, image_type: DALIImageType | None = None, output_type: DALIImageType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, image_type: DALIImageType | None = None,
        output_type: DALIImageType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class GaussianBlur(OperatorObject):
    """Blurs along each axis other than F and C. There may be one to three of them.

    Without a layout every axis is blurred. Beyond an edge the input is mirrored, without repeating the edge itself.
    `sigma` and `window_size` each take one number, or one for each blurred axis from the outermost on.

    Args:
        sigma: The Gaussian's standard deviation, at most 2000. Where it is 0, it is `0.3 * (window_size // 2) + 0.5`.
        window_size: The odd number of taps. Where it is 0, the window reaches three sigmas to either side.
        dtype: The result's type, by default the input's.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: sigma, window_size.
    """

    def __init__(
        self, *, sigma: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        window_size: int | Sequence[int] | NDArray[Any] | DataNode = (0,), dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, sigma: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
        window_size: int | Sequence[int] | NDArray[Any] | DataNode = (0,), dtype: DALIDataType | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Cast(OperatorObject):
    """Converts the elements to another type.

    For an integer type, numbers are rounded, with halves away from zero, and clamped to its range, and not-a-number
    becomes 0. For `BOOL`, whatever does not round to 0 is true.

    Args:
        dtype: The type of the result.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Cat(OperatorObject):
    """Joins tensors of one type along an axis that they have. Their other extents must be equal.

    The result has the first input's layout.

    Args:
        axis: The axis to join along. A negative one counts from the end.
        axis_name: That axis's letter in the layout, in place of `axis`.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axis: int = 0, axis_name: str | None = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input_0: DataNode | ArrayLike, /, *inputs: DataNode | ArrayLike, axis: int = 0,
        axis_name: str | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Stack(OperatorObject):
    """Joins tensors of one type and shape along a new axis.

    Args:
        axis: The new axis's place in the result. A negative one counts from the end.
        axis_name: The new axis's letter, which is added to the inputs' layout. Without it the result has no layout.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, axis: int = 0, axis_name: str | None = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input_0: DataNode | ArrayLike, /, *inputs: DataNode | ArrayLike, axis: int = 0,
        axis_name: str | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Transpose(OperatorObject):
    """Puts the axes in another order.

    Args:
        perm: For each axis of the result, the axis of the input: [2, 0, 1] turns HWC into CHW. By default the order is
            reversed.
        output_layout: The result's layout, whatever `transpose_layout` says.
        transpose_layout: Whether the layout's letters move with their axes. Otherwise the layout stays as it is.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, perm: int | Sequence[int] | NDArray[Any] | None = None, output_layout: str | None = None,
        transpose_layout: bool = True, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, perm: int | Sequence[int] | NDArray[Any] | None = None,
        output_layout: str | None = None, transpose_layout: bool = True, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Reshape(OperatorObject):
    """Gives the same elements, in the same order, another shape or layout. A second input can stand for `shape`.

    Args:
        shape: The result's extents. One may be negative, and then takes what the others leave.
        rel_shape: In place of `shape`, factors for the input's extents. The products are rounded. One may be negative,
            as in `shape`, and if it is the last, it may stand for an axis that the input lacks.
        src_dims: For each axis of the result, the axis of the input whose extent it takes, or -1 for an extent of 1.
            `rel_shape` then multiplies these.
        layout: The result's layout. By default the input's is kept if the number of axes stays.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shape, rel_shape, src_dims.
    """

    def __init__(
        self, *, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        src_dims: int | Sequence[int] | NDArray[Any] | DataNode | None = None, layout: str | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, data: DataNode | ArrayLike, shape_input: DataNode | ArrayLike | None = None, /, *,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        src_dims: int | Sequence[int] | NDArray[Any] | DataNode | None = None, layout: str | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class PeekImageShape(OperatorObject):
    """Gives the height, width and channels that decoding would, from the file's header alone.

    Args:
        adjust_orientation: Swaps height and width if the EXIF tag turns the image on its side.
        dtype: The type of the three numbers.
        image_type: The decoder's `output_type`, which decides the channels.
        device: 'cpu'.
    """

    def __init__(
        self, *, adjust_orientation: bool = True, dtype: DALIDataType = DALIDataType.INT64,
        image_type: DALIImageType = DALIImageType.RGB, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, adjust_orientation: bool = True,
        dtype: DALIDataType = DALIDataType.INT64, image_type: DALIImageType = DALIImageType.RGB,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class ExternalSource(OperatorObject):
    """Brings data in from Python: NumPy arrays, torch tensors, DLPack objects, bytes or tensor lists.

    A batch is a list of samples, or one array of them, and may be shorter than the pipeline's batch size.

    Args:
        source: A callable, an iterable or a generator function. It ends an epoch with StopIteration. A callable may
            take one argument: a `SampleInfo` if it gives samples, else the batch's number in the epoch. Without a
            source, data comes from `Pipeline.feed_input`.
        num_outputs: With this, the source gives tuples, and the operator returns a list of nodes.
        cycle: What an iterable does at its end. True or "quiet" starts it again. "raise" ends the epoch, and starts
            it again after `Pipeline.reset`.
        layout: One for all outputs, or a list.
        dtype: The type that the data must have. One for all outputs, or a list.
        ndim: Likewise, the number of axes.
        batch: Whether the source gives whole batches. It does by default, unless it is parallel.
        batch_info: Passes a `BatchInfo` instead of the batch's number.
        no_copy: Reads the data where it is. It must then not change until its batch has been delivered.
        parallel: Runs the source in the pipeline's `py_num_workers` processes. A callable must take its argument and
            keep no state. An iterable must give batches, and gets one process.
        prefetch_queue_depth: How many batches a parallel source is ahead.
        repeat_last: Uses the last data that was fed again, when there is no new data.
        blocking: Waits for another thread to feed data, instead of raising.
        device: 'cpu' or 'gpu'.

    Without effect: cuda_stream, use_copy_kernel.
    """

    def __init__(
        self, *, cycle: bool | Literal["no", "quiet", "raise"] | None = None, layout: str | Sequence[str] | None = None,
        dtype: Any = None, ndim: Any = None, batch: bool | None = None, batch_info: bool = False, no_copy: bool = False,
        parallel: bool = False, prefetch_queue_depth: int = 1, repeat_last: bool = False, blocking: bool = False,
        cuda_stream: Any = None, use_copy_kernel: Any = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, *, cycle: bool | Literal["no", "quiet", "raise"] | None = None, layout: str | Sequence[str] | None = None,
        dtype: Any = None, ndim: Any = None, batch: bool | None = None, batch_info: bool = False, no_copy: bool = False,
        parallel: bool = False, prefetch_queue_depth: int = 1, repeat_last: bool = False, blocking: bool = False,
        cuda_stream: Any = None, use_copy_kernel: Any = None, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

class PythonFunction(OperatorObject):
    """Calls a Python function on NumPy arrays.

    Args:
        batch_processing: Calls it once a batch, with a list of arrays for each input and output.
        function: Gets a value for each input, and returns one for each output: a tuple if there are several. Inputs
            are views that stay valid if it keeps them. It must not change one that another operator or the caller
            also gets. `stoker.sample_rng()` gives it random numbers.
        num_outputs: How many values it returns.
        output_layouts: One layout for all outputs, or a list.
        parallel: False calls it in order, on one thread, so it may keep state. "threads" suits code that releases
            the GIL, as NumPy and OpenCV do. "processes" suits code that holds it; the function is then pickled.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.
    """

    def __init__(
        self, *, output_layouts: str | Sequence[str] | None = None,
        parallel: Literal["threads", "processes", False] = False, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, *inputs: DataNode | ArrayLike, output_layouts: str | Sequence[str] | None = None,
        parallel: Literal["threads", "processes", False] = False, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

class DLTensorPythonFunction(OperatorObject):
    """Calls a Python function on DLPack capsules, whose memory is aligned to 64 bytes.

    PyTorch and TensorFlow take a capsule as it is. For NumPy and JAX, wrap it in `stoker.tensors.TensorCPU`. The
    function returns capsules, or any array.

    Args:
        batch_processing: Calls it once a batch, with a list of capsules for each input and output.
        function: Gets a value for each input, and returns one for each output: a tuple if there are several. Inputs
            are views that stay valid if it keeps them. It must not change one that another operator or the caller
            also gets. `stoker.sample_rng()` gives it random numbers.
        num_outputs: How many values it returns.
        output_layouts: One layout for all outputs, or a list.
        parallel: False calls it in order, on one thread, so it may keep state. "threads" suits code that releases
            the GIL, as NumPy and OpenCV do. "processes" suits code that holds it; the function is then pickled.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Without effect: synchronize_stream.
    """

    def __init__(
        self, *, output_layouts: str | Sequence[str] | None = None,
        parallel: Literal["threads", "processes", False] = False, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, *inputs: DataNode | ArrayLike, output_layouts: str | Sequence[str] | None = None,
        parallel: Literal["threads", "processes", False] = False, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

# fmt: on

__all__ = [
    "BrightnessContrast",
    "Cast",
    "Cat",
    "CoinFlip",
    "ColorSpaceConversion",
    "ColorTwist",
    "Crop",
    "CropMirrorNormalize",
    "DLTensorPythonFunction",
    "ExternalSource",
    "FileReader",
    "Flip",
    "GaussianBlur",
    "Hsv",
    "ImageDecoder",
    "ImageDecoderCrop",
    "ImageDecoderRandomCrop",
    "ImageDecoderSlice",
    "NormalDistribution",
    "PeekImageShape",
    "PythonFunction",
    "RandomResizedCrop",
    "Reshape",
    "Resize",
    "Slice",
    "Stack",
    "Transpose",
    "Uniform",
    "decoders",
    "random",
    "readers",
]
