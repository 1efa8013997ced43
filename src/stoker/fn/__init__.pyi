# Written by scripts/write_stubs.py. Do not edit.
"""Operators as functions."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from stoker.data_node import DataNode
from stoker.fn import decoders, draw, experimental, io, noise, random, readers, reductions, segmentation, transforms
from stoker.fn.decoders import image as image_decoder
from stoker.fn.decoders import image_crop as image_decoder_crop
from stoker.fn.decoders import image_random_crop as image_decoder_random_crop
from stoker.fn.decoders import image_slice as image_decoder_slice
from stoker.fn.random import coin_flip as coin_flip
from stoker.fn.random import normal as normal_distribution
from stoker.fn.random import uniform as uniform
from stoker.fn.readers import coco as coco_reader
from stoker.fn.readers import file as file_reader
from stoker.fn.readers import mxnet as mxnet_reader
from stoker.fn.readers import numpy as numpy_reader
from stoker.fn.readers import sequence as sequence_reader
from stoker.fn.readers import tfrecord as tfrecord_reader
from stoker.fn.readers import video as video_reader
from stoker.fn.readers import video_resize as video_reader_resize
from stoker.fn.transforms import translation as transform_translation
from stoker.types import DALIDataType, DALIImageType, DALIInterpType

# fmt: off

def resize(
    input: DataNode | ArrayLike, /, *, size: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    resize_x: float | DataNode = 0.0, resize_y: float | DataNode = 0.0, resize_z: float | DataNode = 0.0,
    resize_shorter: float | DataNode = 0.0, resize_longer: float | DataNode = 0.0,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
    max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
    roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
    interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
    dtype: DALIDataType | None = None, save_attrs: bool = False, minibatch_size: int = 32, temp_buffer_hint: int = 0,
    image_type: Any = None, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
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

def random_resized_crop(
    input: DataNode | ArrayLike, /, *, size: int | Sequence[int] | NDArray[Any],
    random_area: float | Sequence[float] | NDArray[Any] = (0.08, 1.0),
    random_aspect_ratio: float | Sequence[float] | NDArray[Any] = (0.75, 1.333333), num_attempts: int = 10,
    interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
    dtype: DALIDataType | None = None, minibatch_size: int = 32, temp_buffer_hint: int = 0, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def crop(
    input: DataNode | ArrayLike, /, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    crop_d: float | DataNode = 0.0, crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0,
    crop_pos_x: float | DataNode = 0.5, crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
    rounding: Literal["round", "truncate"] = "round", out_of_bounds_policy: Literal["error", "trim_to_shape", "pad",
    "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
    fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), dtype: DALIDataType | None = None,
    image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def slice(
    data: DataNode | ArrayLike, anchor: DataNode | ArrayLike | None = None,
    shape_input: DataNode | ArrayLike | None = None, /, *,
    start: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    end: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    axes: int | Sequence[int] | NDArray[Any] | DataNode = (1, 0), axis_names: str = "WH",
    normalized_anchor: bool = True, normalized_shape: bool = True, out_of_bounds_policy: Literal["error",
    "trim_to_shape", "pad", "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
    fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), dtype: DALIDataType | None = None,
    image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def flip(
    input: DataNode | ArrayLike, /, *, horizontal: int | DataNode = 1, vertical: int | DataNode = 0,
    depthwise: int | DataNode = 0, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Mirrors images, sequences or volumes.

    Args:
        horizontal: Swaps left and right, unless it is 0. It is on by default, also when `vertical` is given.
        vertical: Swaps top and bottom, unless it is 0.
        depthwise: Swaps a volume's front and back, unless it is 0.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: horizontal, vertical, depthwise.
    """

def crop_mirror_normalize(
    input: DataNode | ArrayLike, /, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    crop_d: float | DataNode = 0.0, crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0,
    crop_pos_x: float | DataNode = 0.5, crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
    rounding: Literal["round", "truncate"] = "round", out_of_bounds_policy: Literal["error", "trim_to_shape", "pad",
    "constant", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"] = "error",
    fill_values: float | Sequence[float] | NDArray[Any] = (0.0,), mirror: int | DataNode = 0,
    mean: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
    std: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,), scale: float = 1.0, shift: float = 0.0,
    dtype: DALIDataType = DALIDataType.FLOAT, output_layout: str = "CHW", pad_output: bool = False,
    image_type: Any = None, output_dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def color_twist(
    input: DataNode | ArrayLike, /, *, hue: float | DataNode = 0.0, saturation: float | DataNode = 1.0,
    brightness: float | DataNode = 1.0, contrast: float | DataNode = 1.0, dtype: DALIDataType | None = None,
    image_type: DALIImageType = DALIImageType.RGB, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Changes the hue, saturation, contrast and brightness of RGB images, in that order and with one rounding.

    Hue and saturation turn and scale the two chroma axes of the YIQ space.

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

def hsv(
    input: DataNode | ArrayLike, /, *, hue: float | DataNode = 0.0, saturation: float | DataNode = 1.0,
    value: float | DataNode = 1.0, dtype: DALIDataType = DALIDataType.UINT8, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def brightness_contrast(
    input: DataNode | ArrayLike, /, *, brightness: float | DataNode = 1.0, brightness_shift: float | DataNode = 0.0,
    contrast: float | DataNode = 1.0, contrast_center: float | DataNode = 0.5, dtype: DALIDataType | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def color_space_conversion(
    input: DataNode | ArrayLike, /, *, image_type: DALIImageType, output_type: DALIImageType, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Converts uint8 images between RGB, BGR, YCbCr and GRAY.

    GRAY has one channel. YCbCr is that of ITU-R BT.601, with luma from 16 to 235.

    Args:
        image_type: The input's colour space.
        output_type: The result's.
        device: 'cpu' or 'gpu'.
    """

def gaussian_blur(
    input: DataNode | ArrayLike, /, *, sigma: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
    window_size: int | Sequence[int] | NDArray[Any] | DataNode = (0,), dtype: DALIDataType | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def cast(
    input: DataNode | ArrayLike, /, *, dtype: DALIDataType, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Converts the elements to another type.

    For an integer type, numbers are rounded, with halves away from zero, and clamped to its range, and not-a-number
    becomes 0. For `BOOL`, whatever does not round to 0 is true.

    Args:
        dtype: The type of the result.
        device: 'cpu' or 'gpu'.
    """

def cat(
    input_0: DataNode | ArrayLike, /, *inputs: DataNode | ArrayLike, axis: int = 0, axis_name: str | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Joins tensors of one type along an axis that they have. Their other extents must be equal.

    The result has the first input's layout.

    Args:
        axis: The axis to join along. A negative one counts from the end.
        axis_name: That axis's letter in the layout, in place of `axis`.
        device: 'cpu' or 'gpu'.
    """

def stack(
    input_0: DataNode | ArrayLike, /, *inputs: DataNode | ArrayLike, axis: int = 0, axis_name: str | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Joins tensors of one type and shape along a new axis.

    Args:
        axis: The new axis's place in the result. A negative one counts from the end.
        axis_name: The new axis's letter, which is added to the inputs' layout. Without it the result has no layout.
        device: 'cpu' or 'gpu'.
    """

def transpose(
    input: DataNode | ArrayLike, /, *, perm: int | Sequence[int] | NDArray[Any] | None = None,
    output_layout: str | None = None, transpose_layout: bool = True, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Puts the axes in another order.

    Args:
        perm: For each axis of the result, the axis of the input: [2, 0, 1] turns HWC into CHW. By default the order is
            reversed.
        output_layout: The result's layout, whatever `transpose_layout` says.
        transpose_layout: Whether the layout's letters move with their axes. Otherwise the layout stays as it is.
        device: 'cpu' or 'gpu'.
    """

def reshape(
    data: DataNode | ArrayLike, shape_input: DataNode | ArrayLike | None = None, /, *,
    shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    src_dims: int | Sequence[int] | NDArray[Any] | DataNode | None = None, layout: str | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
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

def peek_image_shape(
    input: DataNode | ArrayLike, /, *, adjust_orientation: bool = True, dtype: DALIDataType = DALIDataType.INT64,
    image_type: DALIImageType = DALIImageType.RGB, palette_indices: bool = False, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives the height, width and channels that decoding would, from the file's header alone.

    Args:
        adjust_orientation: Swaps height and width if the EXIF tag turns the image on its side.
        dtype: The type of the three numbers.
        image_type: The decoder's `output_type`, which decides the channels.
        palette_indices: As the decoder's, which then gives one channel.
        device: 'cpu'.
    """

def external_source(
    source: Any = None, num_outputs: int | None = None, *, cycle: bool | Literal["no", "quiet", "raise"] | None = None,
    layout: str | Sequence[str] | None = None, dtype: Any = None, ndim: Any = None, batch: bool | None = None,
    batch_info: bool = False, no_copy: bool = False, parallel: bool = False, prefetch_queue_depth: int = 1,
    repeat_last: bool = False, blocking: bool = False, cuda_stream: Any = None, use_copy_kernel: Any = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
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
        cuda_stream: With `device="gpu"`, the stream on which the source makes its data. By default, torch's current.
        device: 'cpu' or 'gpu'.

    Without effect: use_copy_kernel.
    """

def python_function(
    *inputs: DataNode | ArrayLike, function: Callable[..., Any], num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None, parallel: Literal["threads", "processes", False] = False,
    batch_processing: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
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

def dl_tensor_python_function(
    *inputs: DataNode | ArrayLike, function: Callable[..., Any], num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None, parallel: Literal["threads", "processes", False] = False,
    batch_processing: bool = True, synchronize_stream: bool = True, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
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

def warp_affine(
    data: DataNode | ArrayLike, mtx: DataNode | ArrayLike | None = None, /, *,
    matrix: float | Sequence[float] | NDArray[Any] | DataNode = (), inverse_map: bool = True,
    size: float | Sequence[float] | NDArray[Any] | DataNode = (),
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR, fill_value: float | None = None,
    dtype: DALIDataType | None = None, output_dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Applies an affine transform to an image, or to each frame of a sequence.

    The result at (x, y) is the input at `matrix @ (x, y, 1)`, where (0, 0) is the first pixel's outer corner. It has
    the input's size by default.

    Args:
        matrix: Two rows of three numbers. It may be given as the second input instead.
        inverse_map: If False, the matrix maps the input to the result, and so must have an inverse.
        size: The result's height and width. Constants are rounded, and a node's numbers are rounded down.
        interp_type: `types.INTERP_LINEAR` or `types.INTERP_NN`.
        fill_value: What lies beyond the input's edges, within the range of its type. By default the edges repeat.
        dtype: The result's type, by default the input's.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: matrix, size.
    """

def rotate(
    input: DataNode | ArrayLike, /, *, angle: float | DataNode,
    axis: float | Sequence[float] | NDArray[Any] | DataNode | None = None, keep_size: bool = False,
    size: float | Sequence[float] | NDArray[Any] | DataNode = (),
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR, fill_value: float | None = None,
    dtype: DALIDataType | None = None, output_dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Rotates an image, or each frame of a sequence, around its middle. By default the result grows to hold it all.

    Args:
        angle: In degrees, counter-clockwise.
        axis: Only for volumes, which are not supported.
        keep_size: Whether the result has the input's size. It cannot be combined with `size`.
        size: The result's height and width. Constants are rounded, and a node's numbers are rounded down.
        interp_type: `types.INTERP_LINEAR` or `types.INTERP_NN`.
        fill_value: What lies beyond the input's edges, within the range of its type. By default the edges repeat.
        dtype: The result's type, by default the input's.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: angle, axis, size.
    """

def water(
    input: DataNode | ArrayLike, /, *, ampl_x: float = 10.0, ampl_y: float = 10.0, freq_x: float = 0.049087,
    freq_y: float = 0.049087, phase_x: float = 0.0, phase_y: float = 0.0, mask: int | DataNode = 1,
    interp_type: DALIInterpType = DALIInterpType.INTERP_NN, fill_value: float = 0.0, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Ripples an image.

    The result at (x, y) is the input at `x + ampl_x * sin(freq_x * y + phase_x)` and
    `y + ampl_y * cos(freq_y * x + phase_y)`, measured from the first pixel's outer corner.

    Args:
        ampl_x: How far rows move sideways, in pixels.
        ampl_y: How far columns move up and down.
        freq_x: Of the rows' wave, in radians a pixel. By default a wave is 128 pixels long.
        freq_y: Of the columns' wave.
        phase_x: Of the rows' wave, in radians.
        phase_y: Of the columns' wave.
        mask: A sample for which it is 0 stays as it is.
        interp_type: `types.INTERP_NN` or `types.INTERP_LINEAR`.
        fill_value: What lies beyond the input's edges.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mask.
    """

def sphere(
    input: DataNode | ArrayLike, /, *, mask: int | DataNode = 1, interp_type: DALIInterpType = DALIInterpType.INTERP_NN,
    fill_value: float = 0.0, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Bulges an image: a pixel at distance `r` from the middle comes from distance `r * r / R`.

    `R` is half the longer side, rounded down.

    Args:
        mask: A sample for which it is 0 stays as it is.
        interp_type: `types.INTERP_NN` or `types.INTERP_LINEAR`.
        fill_value: What lies beyond the input's edges.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mask.
    """

def jitter(
    input: DataNode | ArrayLike, /, *, nDegree: int = 2, mask: int | DataNode = 1,
    interp_type: DALIInterpType = DALIInterpType.INTERP_NN, fill_value: float = 0.0, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Takes each pixel from a random place near it.

    Args:
        nDegree: The width of the square, centred on the pixel, from which that place is drawn uniformly.
        mask: A sample for which it is 0 stays as it is.
        interp_type: `types.INTERP_NN` or `types.INTERP_LINEAR`.
        fill_value: What lies beyond the input's edges.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mask.
    """

def coord_transform(
    input: DataNode | ArrayLike, /, *, M: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    T: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    MT: float | Sequence[float] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType = DALIDataType.FLOAT,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Computes `M @ point + T`, in float32, for each point along the input's last axis.

    Args:
        M: A row for each coordinate of the result, with a number for each of the input. A single number scales all
            coordinates. By default it is the identity.
        T: A number for each coordinate of the result, or one for all. By default it is 0.
        MT: Instead of those two, `M` with `T` as a last column, which is what `fn.transforms` make.
        dtype: The result's type. Integers are rounded and clamped.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: M, T, MT.
    """

def filter(
    data: DataNode | ArrayLike, filter: DataNode | ArrayLike, fill_value: DataNode | ArrayLike | None = None, /, *,
    anchor: int | Sequence[int] | NDArray[Any] | DataNode = (-1,), border: str = "reflect_101",
    dtype: DALIDataType | None = None, mode: str = "same", device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Slides a matrix of weights over each channel, without flipping it, and sums the products in float32.

    `filter` is that matrix, and may have another shape in each sample. `fill_value` is the number that a constant
    border holds, by default 0.

    Args:
        anchor: The row and column of the weight that lies on the pixel being computed. -1 is half the size, rounded
            down. It has no part in the mode "valid".
        border: What lies beyond `a b c d`: "reflect_101" (`c b a`), "reflect_1001" (`d c b`), "wrap" (`a b c`), "clamp"
            (`d d d`) or "constant".
        dtype: The result's type, by default the input's.
        mode: "same" keeps the input's size. "valid" keeps only the pixels whose whole window is inside the input.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: anchor.
    """

def laplacian(
    input: DataNode | ArrayLike, /, *, window_size: int | Sequence[int] | NDArray[Any] | DataNode = (3,),
    smoothing_size: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    scale: float | Sequence[float] | NDArray[Any] | DataNode = (1.0,), normalized_kernel: bool = False,
    dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Adds up the second derivatives along each axis other than F and C. There may be one to three of them.

    Each derivative is a Sobel filter: it differentiates along its own axis and smooths along the others. Beyond an edge
    the input is mirrored, without repeating the edge itself. The sizes and `scale` each take one number, or one for
    each axis from the outermost on.

    Args:
        window_size: The odd number of taps that differentiate an axis, from 3 to 23.
        smoothing_size: The odd number of taps that smooth an axis, from 1 to 23. By default, a derivative is smoothed
            with as many as its own `window_size`.
        scale: A factor for each derivative.
        normalized_kernel: Whether to choose `scale` so that the result does not grow with the windows.
        dtype: The result's type, by default the input's. An unsigned type turns negative results into 0.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: window_size, smoothing_size, scale.
    """

def box_blur(
    input: DataNode | ArrayLike, /, *, window_size: int | Sequence[int] | NDArray[Any] | DataNode = (3,),
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Replaces each element with the mean of a box around it, along each axis other than F and C.

    There may be one to three such axes; without a layout, every axis is blurred. Beyond an edge the input is mirrored,
    without repeating the edge itself. DALI has no such operator.

    Args:
        window_size: The box's odd size: one number, or one for each blurred axis from the outermost on.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: window_size.
    """

def sharpen(
    input: DataNode | ArrayLike, /, *, factor: float | DataNode = 2.0, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Moves each channel away from a slightly smoothed copy of itself, as Pillow's `ImageEnhance.Sharpness` does.

    The outermost rows and columns stay as they are. DALI has no such operator.

    Args:
        factor: 0 gives the smoothed copy, 1 the input, and more than 1 a sharper image.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: factor.
    """

def jpeg_compression_distortion(
    input: DataNode | ArrayLike, /, *, quality: int | DataNode = 50, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives uint8 RGB images the artifacts of JPEG: the result is what saving and loading them with libjpeg would give.

    The layout is HWC or FHWC. Colour is stored at half the resolution in both directions.

    Args:
        quality: From 1, the worst, to 100. A number outside that range counts as the nearer end.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: quality.
    """

def debayer(
    input: DataNode | ArrayLike, /, *, blue_position: int | Sequence[int] | NDArray[Any] | DataNode,
    algorithm: Literal["bilinear_ocv", "edgeaware_ocv", "gray_ocv", "vng_ocv", "default_npp"] | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Makes RGB from a sensor's Bayer mosaic, which is uint8 or uint16 and has an even height and width.

    The input is HW or FHW, with or without an axis for its one channel. The result is HWC or FHWC.

    Args:
        blue_position: The row and column of blue in the 2 by 2 tile that starts at the second row and second column.
            So (0, 0) is a sensor whose first row starts with red and green.
        algorithm: "bilinear_ocv", the default, averages the nearest pixels of each colour, and "gray_ocv" gives the
            luma of that. "edgeaware_ocv" averages green along the direction in which green changes less, and
            "default_npp" along that in which the pixel's own colour does. "vng_ocv" is not supported.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: blue_position.
    """

def brightness(
    input: DataNode | ArrayLike, /, *, brightness: float | DataNode = 1.0, brightness_shift: float | DataNode = 0.0,
    dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Multiplies every element by a factor and adds a shift.

    Args:
        brightness: The factor, of which 0 gives black.
        brightness_shift: What to add, as a share of the largest value of the result's type, or of 1 for floats.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: brightness, brightness_shift.
    """

def contrast(
    input: DataNode | ArrayLike, /, *, contrast: float | DataNode = 1.0, contrast_center: float | DataNode = 0.5,
    dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Scales every element's distance from a level of grey.

    Args:
        contrast: The factor, of which 0 gives plain grey.
        contrast_center: The level that stays as it is. Unless given, it is 0.5 for floats and half the positive range
            for integers: 128 for uint8.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: contrast, contrast_center.
    """

def hue(
    input: DataNode | ArrayLike, /, *, hue: float | DataNode = 0.0, dtype: DALIDataType | None = None,
    image_type: DALIImageType = DALIImageType.RGB, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Turns the hue of RGB images, as `color_twist` does.

    Args:
        hue: The angle to turn by, in degrees.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: hue.

    Without effect: image_type.
    """

def saturation(
    input: DataNode | ArrayLike, /, *, saturation: float | DataNode = 1.0, dtype: DALIDataType | None = None,
    image_type: DALIImageType = DALIImageType.RGB, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Scales the saturation of RGB images, as `color_twist` does.

    Args:
        saturation: The factor, of which 0 gives grey.
        dtype: The result's type, by default the input's. Values are not rescaled to it.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: saturation.

    Without effect: image_type.
    """

def lookup_table(
    input: DataNode | ArrayLike, /, *, keys: int | Sequence[int] | NDArray[Any] = [],
    values: float | Sequence[float] | NDArray[Any] = [], default_value: float = 0.0,
    dtype: DALIDataType = DALIDataType.FLOAT, output_dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Replaces each integer by the value that is listed for it. For a table that varies, see `apply_table`.

    Args:
        keys: The integers to replace, from 0 to 65535. Of equal keys, the last counts.
        values: What each key becomes.
        default_value: What all other integers become.
        dtype: The result's type, to which the values are rounded and clamped.
        device: 'cpu' or 'gpu'.
    """

def apply_table(
    images: DataNode | ArrayLike, table: DataNode | ArrayLike, /, *, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Replaces each level of uint8 or uint16 images by its entry in the sample's own table.

    The table has an entry for every level: its shape is (256,) or (65536,), or (C, 256) or (C, 65536) to give each
    channel its own. The result has the table's type.

    Args:
        device: 'cpu' or 'gpu'.
    """

def invert(
    images: DataNode | ArrayLike, /, *, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives the negative: each level is subtracted from its type's largest value, or from 1 for floats.

    Args:
        device: 'cpu' or 'gpu'.
    """

def solarize(
    images: DataNode | ArrayLike, /, *, threshold: float | DataNode, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Inverts the levels from a threshold upwards, as `invert` does.

    Args:
        threshold: The lowest level to invert, in the images' own range: 128 is the middle for uint8, 0.5 for floats.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: threshold.
    """

def posterize(
    images: DataNode | ArrayLike, /, *, bits: int | DataNode, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Leaves `2 ** bits` evenly spaced levels, by rounding down. Floats are taken to run from 0 to 1.

    Args:
        bits: How many of the highest bits to keep: from 0 to 8 for uint8. A sign bit is kept and not counted.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: bits.
    """

def permute_channels(
    images: DataNode | ArrayLike, /, *, order: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Reorders the channels: the axis C of the layout, or the last axis if there is no layout.

    Args:
        order: For each channel of the result, the input's channel to take. Channels may be repeated or left out.
            By default, each sample gets a random permutation.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: order.
    """

def equalize(
    input: DataNode | ArrayLike, /, *, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Spreads the levels of uint8 images from 0 to 255, so that they become about equally frequent.

    Each channel and each frame is treated by itself. One that holds a single level stays as it is.

    Args:
        device: 'cpu' or 'gpu'.
    """

def clahe(
    input: DataNode | ArrayLike, /, *, tiles_x: int, tiles_y: int, clip_limit: float, bins: int = 256,
    luma_only: bool = True, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Equalizes each tile of a uint8 image or frame with a limit on the contrast, and blends between the tiles.

    Args:
        tiles_x: The number of tiles across the image, at most 256.
        tiles_y: The number of tiles down it, at most 256.
        clip_limit: The most that a level counts, as a multiple of the mean count. Higher gives more contrast, and
            0 sets no limit.
        bins: The levels of a histogram. It must be 256.
        luma_only: Whether to change only the lightness (L* of CIE L*a*b*) of RGB images. The input must then have one
            channel or three. Otherwise each channel is treated by itself.
        device: 'cpu' or 'gpu'.
    """

def normalize(
    input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | None = None,
    axis_names: str | None = None, batch: bool = False,
    mean: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    stddev: float | Sequence[float] | NDArray[Any] | DataNode | None = None, ddof: int = 0, epsilon: float = 0.0,
    scale: float = 1.0, shift: float = 0.0, dtype: DALIDataType = DALIDataType.FLOAT, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Computes `scale * (input - mean) / stddev + shift`, and measures the mean or the deviation unless it is given.

    Where the deviation is 0, the result is `shift`.

    Args:
        axes: The axes that the statistics are taken over. By default, those along which the given `mean` or `stddev`
            has extent 1, or else all.
        axis_names: The same as letters of the layout, such as "HW".
        batch: Whether the statistics are taken over all samples together, which must then agree in the other axes.
            `mean` and `stddev` can then only be single constants.
        mean: A number or an array that broadcasts to the input, instead of the measured mean.
        stddev: Likewise, instead of the deviation that is measured around the mean.
        ddof: The measured variance is the squares' sum divided by their number less this.
        epsilon: What to add to the variance, whether measured or given.
        scale: A factor on the result.
        shift: What the mean becomes.
        dtype: The result's type, to which it is rounded and clamped.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: mean, stddev.
    """

def random_crop_generator(
    input: DataNode | ArrayLike, /, *, random_area: float | Sequence[float] | NDArray[Any] = (0.08, 1.0),
    random_aspect_ratio: float | Sequence[float] | NDArray[Any] = (0.75, 1.333333), num_attempts: int = 10,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> list[DataNode]:
    """Draws a window for an image whose shape, HW or HWC, is the input.

    The outputs are the window's top and left, and its height and width, as int32. `slice` and `decoders.image_slice`
    take them with `axes=[0, 1]`.

    Args:
        random_area: The range of the window's share of the image's area.
        random_aspect_ratio: The range of its width over its height, drawn evenly on a log scale.
        num_attempts: How often to draw. If no window fits, the largest allowed one is taken.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.
    """

def batch_permutation(
    *, allow_repetitions: bool = False, no_fixed_points: bool = False, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives each sample the int32 index of a random sample of the batch, for `permute_batch`.

    Args:
        allow_repetitions: Whether the indices are drawn independently, so that some repeat and others are missing.
        no_fixed_points: Whether no sample gets its own index, unless it is the only one.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.
    """

def permute_batch(
    input: DataNode | ArrayLike, /, *, indices: int | Sequence[int] | NDArray[Any] | DataNode,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives each sample the input of another: `result[i] = input[indices[i]]`.

    Args:
        indices: A list with a number for each sample of the batch, or a node with one number a sample. They may repeat.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: indices.
    """

def constant(
    *, fdata: float | Sequence[float] | NDArray[Any] | None = None,
    idata: int | Sequence[int] | NDArray[Any] | None = None, shape: int | Sequence[int] | NDArray[Any] | None = None,
    dtype: DALIDataType | None = None, layout: str = "", device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives every sample the same tensor. `types.Constant` does so for an array.

    Args:
        fdata: The elements in order, as floats, or one number for all of them.
        idata: The same as integers, in place of `fdata`.
        shape: The result's shape. By default it has one axis.
        dtype: The type to which the numbers are rounded and clamped: float32 for `fdata` and int32 for `idata` by
            default.
        layout: The result's layout.
        device: 'cpu' or 'gpu'.
    """

def full(
    fill_value: DataNode | ArrayLike, /, *, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    layout: str | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Fills a tensor with the input, which broadcasts as in NumPy and gives the result its type.

    Args:
        shape: The result's shape. Without it, the result is a scalar.
        layout: The result's layout.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shape.
    """

def full_like(
    data_like: DataNode | ArrayLike, fill_value: DataNode | ArrayLike, /, *, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Fills a tensor of the first input's shape, type and layout with the second, which broadcasts as in NumPy.

    Args:
        device: 'cpu' or 'gpu'.
    """

def zeros(
    *, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType = DALIDataType.INT32,
    layout: str | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Makes a tensor of zeros.

    Args:
        shape: The result's shape. Without it, the result is a scalar.
        dtype: The type of the result.
        layout: The result's layout.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shape.
    """

def zeros_like(
    data_like: DataNode | ArrayLike, /, *, dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Makes zeros in the input's shape and layout.

    Args:
        dtype: The type of the result, which is the input's by default.
        device: 'cpu' or 'gpu'.
    """

def ones(
    *, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType = DALIDataType.INT32,
    layout: str | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Makes a tensor of ones.

    Args:
        shape: The result's shape. Without it, the result is a scalar.
        dtype: The type of the result.
        layout: The result's layout.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shape.
    """

def ones_like(
    data_like: DataNode | ArrayLike, /, *, dtype: DALIDataType | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Makes ones in the input's shape and layout.

    Args:
        dtype: The type of the result, which is the input's by default.
        device: 'cpu' or 'gpu'.
    """

def one_hot(
    input: DataNode | ArrayLike, /, *, num_classes: int = 0, axis: int = -1, axis_name: str | None = None,
    dtype: DALIDataType = DALIDataType.FLOAT, on_value: float = 1.0, off_value: float = 0.0, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Turns class numbers into a new axis, with `on_value` at the class's index and `off_value` elsewhere.

    A fraction is dropped, and a number that is no class gives `off_value` throughout. Unless `axis` is given, an
    input whose samples all have one element, such as a reader's labels, counts as a scalar.

    Args:
        num_classes: The extent of the new axis.
        axis: Its place in the result, or -1 for the end.
        axis_name: Its letter, which is added to the input's layout. Without it the result has no layout.
        dtype: The type of the result.
        on_value: The value for an element's class. For an integer type it loses its fraction and is clamped.
        off_value: The value for the other classes.
        device: 'cpu' or 'gpu'.
    """

def squeeze(
    data: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    axis_names: str | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Drops axes of extent 1. An empty sample may lose any axes, as long as it stays empty.

    Args:
        axes: The axes to drop. A negative one counts from the end. If they vary by sample, the result has no layout.
        axis_names: Their letters in the layout, in place of `axes`.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: axes.
    """

def expand_dims(
    data: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any], new_axis_names: str = "",
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Adds axes of extent 1.

    Args:
        axes: Their places in the result.
        new_axis_names: A letter for each, which is added to the input's layout. Without them the result has no layout.
        device: 'cpu' or 'gpu'.
    """

def reinterpret(
    data: DataNode | ArrayLike, shape_input: DataNode | ArrayLike | None = None, /, *,
    dtype: DALIDataType | None = None, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    src_dims: int | Sequence[int] | NDArray[Any] | DataNode | None = None, layout: str | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Reads the same bytes as another type, shape or layout. A second input can stand for `shape`.

    Args:
        dtype: The type of the result. Without `shape` or `rel_shape`, the last axis changes to make the bytes fit.
        shape: The result's extents. One may be negative, and then takes what the others leave.
        rel_shape: In place of `shape`, factors for the input's extents, as in `reshape`.
        src_dims: For each axis of the result, the axis of the input whose extent it takes, or -1 for an extent of 1.
        layout: The result's layout. By default the input's is kept if the number of axes stays.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shape, rel_shape, src_dims.
    """

def cast_like(
    input_0: DataNode | ArrayLike, input_1: DataNode | ArrayLike, /, *, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Converts the first input to the type of the second, as `cast` does.

    Args:
        device: 'cpu' or 'gpu'.
    """

def copy(
    input: DataNode | ArrayLike, /, *, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives the input again. No operator changes its inputs, so this costs nothing.

    Args:
        device: 'cpu' or 'gpu'.
    """

def shapes(
    input: DataNode | ArrayLike, /, *, dtype: DALIDataType = DALIDataType.INT64, type: DALIDataType | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives each sample's shape, as a node's `shape()` does. The sample itself is not computed for this.

    Args:
        dtype: The type of the result, of 32 or 64 bits.
        device: 'cpu' or 'gpu'.
    """

def pad(
    input: DataNode | ArrayLike, /, *, axes: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    axis_names: str | None = None, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    align: int | Sequence[int] | NDArray[Any] | DataNode | None = None, fill_value: float | DataNode = 0.0,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Extends axes at their ends, by default to the largest extent in the batch. It never cuts anything off.

    Args:
        axes: The axes to extend, by default all. Negative ones count from the last.
        axis_names: The same, as letters of the input's layout.
        shape: The least extent, for all of those axes or for each. 0 or less stands for the batch's largest.
        align: The extents are then rounded up to multiples of this. To do only that, give `shape=1`.
        fill_value: What the new elements hold. Integer types drop its fraction, and wrap.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: axes, shape, align, fill_value.
    """

def paste(
    input: DataNode | ArrayLike, /, *, ratio: float | DataNode, fill_value: int | Sequence[int] | NDArray[Any],
    paste_x: float | DataNode = 0.5, paste_y: float | DataNode = 0.5, min_canvas_size: float | DataNode = 0.0,
    n_channels: int = 3, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Puts each image on a larger canvas of one colour. `bbox_paste` moves its boxes along.

    Args:
        ratio: The canvas's height and width over the image's. Fractions of a pixel are dropped.
        fill_value: The colour: one number, or one for each channel.
        paste_x: Where the image lies, from 0 (at the left edge) to 1 (at the right edge).
        paste_y: The same from top to bottom.
        min_canvas_size: The least height and width of the canvas.
        n_channels: If it is given, images with another number of channels are refused.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: ratio, paste_x, paste_y, min_canvas_size.
    """

def multi_paste(
    input_0: DataNode | ArrayLike, /, *inputs: DataNode | ArrayLike,
    in_ids: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    in_anchors: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    in_anchors_rel: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    shapes: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    shapes_rel: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    out_anchors: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    out_anchors_rel: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    output_size: int | Sequence[int] | NDArray[Any] | DataNode | None = None, dtype: DALIDataType | None = None,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Pastes regions of HWC images or FHWC sequences on a black canvas. Later regions cover earlier ones.

    There is one region from each input, or, with `in_ids`, any number from the samples of a single input. Anchors and
    shapes have a (y, x) pair for each region, which must fit inside both its source and the canvas.

    Args:
        in_ids: For each region, the place in the batch of the sample that it comes from.
        in_anchors: The regions' top left corners in their sources, by default (0, 0).
        in_anchors_rel: The same as shares of the source's extents, rounded down.
        shapes: The regions' heights and widths. By default they reach the end of the source.
        shapes_rel: The same as shares of the source's extents, rounded up.
        out_anchors: The regions' top left corners on the canvas, by default (0, 0).
        out_anchors_rel: The same as shares of the canvas's extents, rounded down.
        output_size: The canvas's height and width, by default those of the first region's source.
        dtype: The output's type, by default the input's. Values are rounded and clamped, not rescaled.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: in_ids, in_anchors, in_anchors_rel, shapes, shapes_rel, out_anchors,
    out_anchors_rel, output_size.
    """

def erase(
    input: DataNode | ArrayLike, /, *, anchor: float | Sequence[float] | NDArray[Any] | DataNode = (),
    shape: float | Sequence[float] | NDArray[Any] | DataNode = (), axes: int | Sequence[int] | NDArray[Any] = (1, 0),
    axis_names: str = "HW", fill_value: float | Sequence[float] | NDArray[Any] | DataNode = (0.0,),
    centered_anchor: bool = False, normalized: bool = False, normalized_anchor: bool = False,
    normalized_shape: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Overwrites boxes in a tensor with any number of axes. What lies outside the tensor is ignored.

    Args:
        anchor: Where each box starts: a number for each of the axes, then the next box's. The number of boxes may vary
            from sample to sample. The start and the end drop their fractions. By default the boxes start at 0.
        shape: The boxes' extents, in the same way.
        axes: The axes that the numbers are for. A box spans all of the others. If neither this nor `axis_names` is
            given, the numbers are for every axis but C, in order.
        axis_names: The same, as letters of the input's layout. It wins over `axes`.
        fill_value: What to write: one number, or one for each channel. Integer types drop fractions, and wrap.
        centered_anchor: Whether `anchor` holds the boxes' centres.
        normalized: Whether both `anchor` and `shape` are shares of the input's extents.
        normalized_anchor: The same for `anchor` alone.
        normalized_shape: The same for `shape` alone.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: anchor, shape, fill_value.
    """

def grid_mask(
    input: DataNode | ArrayLike, /, *, tile: int | DataNode = 100, ratio: float | DataNode = 0.5,
    angle: float | DataNode = 0.0, shift_x: float | DataNode = 0.0, shift_y: float | DataNode = 0.0,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Blacks out a regular grid of squares: GridMask (arXiv:2001.04086). The frames of a sequence share one grid.

    Args:
        tile: The distance in pixels from one square to the next.
        ratio: A square's side, as a share of `tile`.
        angle: Turns the grid about the top left corner, in radians.
        shift_x: Moves the turned grid along its own x axis, in pixels.
        shift_y: The same along its y axis.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: tile, ratio, angle, shift_x, shift_y.
    """

def resize_crop_mirror(
    input: DataNode | ArrayLike, /, *, size: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    resize_x: float | DataNode = 0.0, resize_y: float | DataNode = 0.0, resize_z: float | DataNode = 0.0,
    resize_shorter: float | DataNode = 0.0, resize_longer: float | DataNode = 0.0,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
    max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
    roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
    crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None, crop_d: float | DataNode = 0.0,
    crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0, crop_pos_x: float | DataNode = 0.5,
    crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
    rounding: Literal["round", "truncate"] = "round",
    interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
    dtype: DALIDataType | None = None, mirror: int | DataNode = 0, minibatch_size: int = 32, temp_buffer_hint: int = 0,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Resizes, crops and flips, and computes only the window. Beyond the input's edge, the edge pixel repeats.

    Args:
        mirror: The sum of 1 to swap left and right, 2 for top and bottom, and 4 for a volume's front and back.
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
        crop: The window's (height, width) or (depth, height, width). Fractions are dropped, and 0 keeps a whole axis.
        crop_d: The depth, in place of `crop`. It counts frames in a sequence of images.
        crop_h: The height, in place of `crop`.
        crop_w: The width, in place of `crop`.
        crop_pos_x: Where the window lies, from 0 (at the left edge) to 1 (at the right edge).
        crop_pos_y: The same from top to bottom.
        crop_pos_z: The same from front to back.
        rounding: How the window's corner becomes a whole pixel. "round" takes halves away from zero.
        interp_type: The filter, for axes that shrink and axes that grow.
        min_filter: The filter for axes that shrink. It overrides `interp_type`.
        mag_filter: The filter for the other axes. It overrides `interp_type`.
        antialias: Whether to widen the filter as much as an axis shrinks. It does nothing for `INTERP_NN`.
        dtype: The output's type: the input's, which is the default, or `types.FLOAT`.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: size, resize_x, resize_y, resize_z, resize_shorter, resize_longer,
    roi_start, roi_end, crop, crop_d, crop_h, crop_w, crop_pos_x, crop_pos_y, crop_pos_z, interp_type, min_filter,
    mag_filter, mirror.

    Without effect: minibatch_size, temp_buffer_hint.
    """

def tensor_resize(
    input: DataNode | ArrayLike, /, *, sizes: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    scales: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    axes: int | Sequence[int] | NDArray[Any] | None = None, axis_names: str | None = None,
    size_rounding: Literal["round", "truncate", "ceil"] = "round",
    alignment: float | Sequence[float] | NDArray[Any] | DataNode = (0.5,),
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
    max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
    roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
    interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
    dtype: DALIDataType | None = None, minibatch_size: int = 32, temp_buffer_hint: int = 0, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Resizes a tensor with any number of axes. Those that change must lie within a run of three.

    Args:
        sizes: The output's extents: one for all of the axes, or one for each. 0 leaves an extent to `mode`, a negative
            number flips the axis, and fractions are allowed.
        scales: In place of `sizes`, factors for the input's extents (not the region's).
        axes: The axes that the other arguments are for, by default all. Negative ones count from the last.
        axis_names: The same, as letters of the input's layout.
        size_rounding: How a fractional size becomes whole. It is never less than 1.
        alignment: The point of the region that stays in place when `subpixel_scale` moves its edges, from 0 (its
            start) to 1 (its end).
        mode: As for `resize`. "not_larger" and "not_smaller" need `sizes`.
        max_size: The largest extent allowed, for all of the axes or for each, or 0 for none.
        subpixel_scale: Whether to keep the scale of a fractional size, by moving the region's edges. Otherwise the
            region is stretched to the whole size.
        roi_start: Where the region to resize starts.
        roi_end: Where it ends. An end before the start flips the axis.
        roi_relative: Whether the region is given in fractions of the input's extents.
        interp_type: The filter, for axes that shrink and axes that grow.
        min_filter: The filter for axes that shrink. It overrides `interp_type`.
        mag_filter: The filter for the other axes. It overrides `interp_type`.
        antialias: Whether to widen the filter as much as an axis shrinks. It does nothing for `INTERP_NN`.
        dtype: The output's type: the input's, which is the default, or `types.FLOAT`.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: sizes, scales, alignment, roi_start, roi_end, interp_type,
    min_filter, mag_filter.

    Without effect: minibatch_size, temp_buffer_hint.
    """

def bb_flip(
    input: DataNode | ArrayLike, /, *, horizontal: int | DataNode = 1, vertical: int | DataNode = 0, ltrb: bool = False,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Mirrors boxes whose coordinates run from 0 to 1, as `flip` mirrors their image.

    Args:
        horizontal: Mirrors left and right, unless it is 0.
        vertical: Mirrors top and bottom, unless it is 0.
        ltrb: Whether a box is its left, top, right and bottom edge, in place of left, top, width and height.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: horizontal, vertical.
    """

def bbox_paste(
    input: DataNode | ArrayLike, /, *, ratio: float | DataNode, paste_x: float | DataNode = 0.5,
    paste_y: float | DataNode = 0.5, ltrb: bool = False, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Moves boxes whose coordinates run from 0 to 1, as `paste` moves their image onto a larger canvas.

    Args:
        ratio: The canvas's size over the image's.
        paste_x: Where the image lies, from 0 at the canvas's left edge to 1 at its right edge.
        paste_y: The same from top to bottom.
        ltrb: Whether a box is its left, top, right and bottom edge, in place of left, top, width and height.
        device: 'cpu'.

    Can be nodes, with a value for each sample: ratio, paste_x, paste_y.
    """

def bbox_rotate(
    bboxes: DataNode | ArrayLike, labels: DataNode | ArrayLike | None = None, /, *, angle: float | DataNode,
    input_shape: int | Sequence[int] | NDArray[Any] | DataNode, shape_layout: str = "HW",
    bbox_layout: Literal["xyXY", "xyWH"] = "xyXY", bbox_normalized: bool = True, keep_size: bool = False,
    size: float | Sequence[float] | NDArray[Any] | DataNode = (),
    mode: Literal["expand", "halfway", "fixed"] = "expand", remove_threshold: float = 0.1, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Moves boxes as `rotate` moves their image, and cuts them off at the canvas's edges.

    Returns the boxes that remain, and their labels if any were given.

    Args:
        angle: In degrees, anticlockwise.
        input_shape: The image's shape before it is rotated.
        shape_layout: The letters of the first axes of `input_shape`, with H and W among them.
        bbox_layout: Whether a box's start is followed by its end or by its size.
        bbox_normalized: Whether coordinates run from 0 to 1, in place of counting pixels.
        keep_size: As given to `rotate`.
        size: As given to `rotate`: the canvas's height and width.
        mode: "expand" encloses the whole turned box. "fixed" keeps a box's size, with the sides swapped when it is
            nearer to lying on its side. "halfway" takes the mean of those sizes.
        remove_threshold: Boxes with a smaller share of their area on the canvas are dropped, as are those of no area.
        device: 'cpu'.

    Can be nodes, with a value for each sample: angle, input_shape, size.
    """

def coord_flip(
    input: DataNode | ArrayLike, /, *, flip_x: int | DataNode = 1, flip_y: int | DataNode = 0,
    flip_z: int | DataNode = 0, center_x: float | DataNode = 0.5, center_y: float | DataNode = 0.5,
    center_z: float | DataNode = 0.5, layout: str = "", device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Mirrors points, given as rows of one to three coordinates.

    Args:
        flip_x: Mirrors the x coordinates, unless it is 0.
        flip_y: The same for y.
        flip_z: The same for z.
        center_x: The x coordinate that stays in place.
        center_y: The same for y.
        center_z: The same for z.
        layout: The order of a point's coordinates, as letters. By default it is "x", "xy" or "xyz".
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: flip_x, flip_y, flip_z, center_x, center_y, center_z.
    """

def box_encoder(
    input_0: DataNode | ArrayLike, input_1: DataNode | ArrayLike, /, *, anchors: float | Sequence[float] | NDArray[Any],
    criteria: float = 0.5, offset: bool = False, scale: float = 1.0,
    means: float | Sequence[float] | NDArray[Any] = (0.0, 0.0, 0.0, 0.0),
    stds: float | Sequence[float] | NDArray[Any] = (1.0, 1.0, 1.0, 1.0), device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> list[DataNode]:
    """Gives each anchor a box and a label, as SSD is trained.

    The inputs are boxes (left, top, right, bottom) and their labels. Each box takes the anchor that fits it best, and
    any other anchor takes its best box if they overlap enough. The first output has the centre's x and y, the width and
    the height of each anchor's box, and the second has its label. An anchor without a box gets itself, and the label 0.

    Args:
        anchors: The left, top, right and bottom edge of each anchor, in one flat list.
        criteria: The intersection over union that an anchor and a box must exceed.
        offset: Gives the shift of the centre in anchor sizes, and the logarithms of the ratios of the sizes. An anchor
            without a box then gets zeros.
        scale: Multiplies boxes and anchors before offsets are taken.
        means: Subtracted from the four offsets.
        stds: Divides the four offsets after that.
        device: 'cpu' or 'gpu'.
    """

def random_bbox_crop(
    boxes: DataNode | ArrayLike, labels: DataNode | ArrayLike | None = None, /, *,
    thresholds: float | Sequence[float] | NDArray[Any] = (0.0,), threshold_type: Literal["iou", "overlap"] = "iou",
    all_boxes_above_threshold: bool = True, allow_no_crop: bool = True,
    scaling: float | Sequence[float] | NDArray[Any] = (1.0, 1.0),
    aspect_ratio: float | Sequence[float] | NDArray[Any] = (1.0, 1.0),
    crop_shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    input_shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, shape_layout: str | None = None,
    bbox_layout: str | None = None, ltrb: bool = True, bbox_prune_threshold: float | None = None, num_attempts: int = 1,
    total_num_attempts: int = -1, output_bbox_indices: bool = False, quiet: bool = False, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Draws a window that overlaps the boxes enough, and moves the boxes into it. Their coordinates run from 0 to 1.

    Returns the window's anchor and shape, x first, for `slice` or `decoders.image_slice`. Then come the boxes that
    remain, their labels if any were given, and their indices if asked for. A window must keep at least one box, unless
    there are none. An edge that is up to 0.02 outside the image is clipped, and one further out is an error.

    Args:
        thresholds: How much the window must overlap the boxes. One of these is drawn for each round of attempts.
        threshold_type: Whether overlap is intersection over union, or the share of a box that is inside the window.
        all_boxes_above_threshold: Whether every box must reach the threshold, or only one.
        allow_no_crop: Makes the whole image one more choice beside the thresholds. It does not apply to `crop_shape`.
        scaling: The range of each side's share of the image. A window that is larger than the image reaches beyond it.
        aspect_ratio: The range of width over height, and for volumes perhaps also of x over z and of y over z. It is in
            pixels if `input_shape` is given, and otherwise relative to the image's own. If both ends are equal, the
            longer side keeps its drawn length in pixels, which may take the window outside an oblong image.
        crop_shape: A shape in pixels, in place of `scaling` and `aspect_ratio`. The anchor and shape are then returned
            in pixels too, as floats. It needs `input_shape`.
        input_shape: The image's shape in pixels.
        shape_layout: The order of those two shapes' numbers. By default it is "WH" or "WHD".
        bbox_layout: The order of a box's numbers: x, y, z for its start, with X, Y, Z for its end or W, H, D for its
            size. By default it is "xyXY". Give it for boxes in a volume.
        ltrb: The older way to choose between "xyXY" and "xyWH".
        bbox_prune_threshold: Keeps the boxes that have at least this share inside the window, or at 0 any part. By
            default those whose centre is inside are kept.
        num_attempts: How many windows are tried in a round.
        total_num_attempts: No round starts after this many attempts, or 100,000 by default. The window that overlapped
            most is then taken, or the whole image if none had an allowed ratio.
        output_bbox_indices: Also returns where each remaining box was in the input.
        quiet: Gives no warning when the attempts run out.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu'.

    Can be nodes, with a value for each sample: crop_shape, input_shape.
    """

def roi_random_crop(
    input: DataNode | ArrayLike | None = None, /, *, crop_shape: int | Sequence[int] | NDArray[Any] | DataNode,
    roi_start: int | Sequence[int] | NDArray[Any] | DataNode,
    roi_end: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    roi_shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    in_shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Draws the start of a window that holds as much of a region as it can, as int64.

    On each axis the window encloses the region, or lies within it if the region is larger. Given an input or
    `in_shape`, it also stays inside that.

    Args:
        crop_shape: The window's shape.
        roi_start: The region's first index on each axis.
        roi_end: The index after its last.
        roi_shape: Its shape, in place of an end.
        in_shape: The shape of the data, in place of an input.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu'.

    Can be nodes, with a value for each sample: crop_shape, roi_start, roi_end, roi_shape, in_shape.
    """

def ssd_random_crop(
    input_0: DataNode | ArrayLike, input_1: DataNode | ArrayLike, input_2: DataNode | ArrayLike, /, *,
    num_attempts: int = 1, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> list[DataNode]:
    """Crops an HWC image, its relative boxes (left, top, right, bottom) and their labels as SSD was first trained.

    It is `random_bbox_crop` and `slice` with these settings: sides from 0.3 to 1, a ratio from 1/2 to 2, and the
    thresholds 0, 0.1, 0.3, 0.5, 0.7 and 0.9 or no crop. An image without boxes stays whole.

    Args:
        num_attempts: How many windows are tried before another threshold is drawn.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu'.
    """

def get_property(
    input: DataNode | ArrayLike, /, *, key: Literal["source_info", "layout"], device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Gives a text about each sample, as uint8.

    Args:
        key: "source_info" for the name that the sample's reader knows it by, or "layout". Either may be empty.
        device: 'cpu' or 'gpu'.
    """

def dump_image(
    input: DataNode | ArrayLike, /, *, suffix: str = "", input_layout: Literal["HWC"] = "HWC",
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Saves uint8 images with 1 or 3 channels in the working directory, for debugging, and passes them on.

    A file is called `ROW-SUFFIX-0.ppm`, after the sample's place in its batch, so each batch replaces the one before.

    Args:
        suffix: Part of the files' names.
        input_layout: The order of the images' axes.
        device: 'cpu' or 'gpu'.
    """

def per_frame(
    input: DataNode | ArrayLike, /, *, replace: bool = False, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Marks the first axis as frames, so that an operator that is given the result takes one entry for each frame.

    Every argument that can be a node can be given so. The operator then treats each frame as an image by itself.

    Args:
        replace: Whether a layout that does not start with F has its first letter replaced. Otherwise it is an error.
        device: 'cpu' or 'gpu'.
    """

def element_extract(
    input: DataNode | ArrayLike, /, *, element_map: int | Sequence[int] | NDArray[Any], device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Takes single frames out of a sequence, each as an output of its own without the F axis.

    Args:
        element_map: Their numbers.
        device: 'cpu' or 'gpu'.
    """

def sequence_rearrange(
    input: DataNode | ArrayLike, /, *, new_order: int | Sequence[int] | NDArray[Any] | DataNode,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Reorders, repeats or drops the frames of a sequence.

    Args:
        new_order: For each frame of the result, the number of the input's frame. It cannot be empty.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: new_order.
    """

def frame_difference(
    input: DataNode | ArrayLike, /, *, distance: int = 1, absolute: bool = False, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """Subtracts each frame of a sequence from a later one, which leaves fewer frames. DALI has no such operator.

    Floats keep their type, and so do unsigned integers if `absolute` is set. Other integers become signed, with
    twice their bits: uint8 gives int16.

    Args:
        distance: Frame `i` of the result is frame `i + distance` less frame `i`.
        absolute: Whether to drop the sign.
        device: 'cpu' or 'gpu'.
    """

def fast_resize_crop_mirror(
    input: DataNode | ArrayLike, /, *, size: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    resize_x: float | DataNode = 0.0, resize_y: float | DataNode = 0.0, resize_z: float | DataNode = 0.0,
    resize_shorter: float | DataNode = 0.0, resize_longer: float | DataNode = 0.0,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
    max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
    roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
    crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None, crop_d: float | DataNode = 0.0,
    crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0, crop_pos_x: float | DataNode = 0.5,
    crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
    rounding: Literal["round", "truncate"] = "round",
    interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = False,
    dtype: DALIDataType | None = None, mirror: int | DataNode = 0, minibatch_size: int = 32, temp_buffer_hint: int = 0,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> DataNode:
    """An old name of `resize_crop_mirror`, under which `antialias` is off by default.

    Args:
        mirror: The sum of 1 to swap left and right, 2 for top and bottom, and 4 for a volume's front and back.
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
        crop: The window's (height, width) or (depth, height, width). Fractions are dropped, and 0 keeps a whole axis.
        crop_d: The depth, in place of `crop`. It counts frames in a sequence of images.
        crop_h: The height, in place of `crop`.
        crop_w: The width, in place of `crop`.
        crop_pos_x: Where the window lies, from 0 (at the left edge) to 1 (at the right edge).
        crop_pos_y: The same from top to bottom.
        crop_pos_z: The same from front to back.
        rounding: How the window's corner becomes a whole pixel. "round" takes halves away from zero.
        interp_type: The filter, for axes that shrink and axes that grow.
        min_filter: The filter for axes that shrink. It overrides `interp_type`.
        mag_filter: The filter for the other axes. It overrides `interp_type`.
        antialias: Whether to widen the filter as much as an axis shrinks. It does nothing for `INTERP_NN`.
        dtype: The output's type: the input's, which is the default, or `types.FLOAT`.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: size, resize_x, resize_y, resize_z, resize_shorter, resize_longer,
    roi_start, roi_end, crop, crop_d, crop_h, crop_w, crop_pos_x, crop_pos_y, crop_pos_z, interp_type, min_filter,
    mag_filter, mirror.

    Without effect: minibatch_size, temp_buffer_hint.
    """

# fmt: on

__all__ = [
    "apply_table",
    "batch_permutation",
    "bb_flip",
    "bbox_paste",
    "bbox_rotate",
    "box_blur",
    "box_encoder",
    "brightness",
    "brightness_contrast",
    "cast",
    "cast_like",
    "cat",
    "clahe",
    "coco_reader",
    "coin_flip",
    "color_space_conversion",
    "color_twist",
    "constant",
    "contrast",
    "coord_flip",
    "coord_transform",
    "copy",
    "crop",
    "crop_mirror_normalize",
    "debayer",
    "decoders",
    "dl_tensor_python_function",
    "draw",
    "dump_image",
    "element_extract",
    "equalize",
    "erase",
    "expand_dims",
    "experimental",
    "external_source",
    "fast_resize_crop_mirror",
    "file_reader",
    "filter",
    "flip",
    "frame_difference",
    "full",
    "full_like",
    "gaussian_blur",
    "get_property",
    "grid_mask",
    "hsv",
    "hue",
    "image_decoder",
    "image_decoder_crop",
    "image_decoder_random_crop",
    "image_decoder_slice",
    "invert",
    "io",
    "jitter",
    "jpeg_compression_distortion",
    "laplacian",
    "lookup_table",
    "multi_paste",
    "mxnet_reader",
    "noise",
    "normal_distribution",
    "normalize",
    "numpy_reader",
    "one_hot",
    "ones",
    "ones_like",
    "pad",
    "paste",
    "peek_image_shape",
    "per_frame",
    "permute_batch",
    "permute_channels",
    "posterize",
    "python_function",
    "random",
    "random_bbox_crop",
    "random_crop_generator",
    "random_resized_crop",
    "readers",
    "reductions",
    "reinterpret",
    "reshape",
    "resize",
    "resize_crop_mirror",
    "roi_random_crop",
    "rotate",
    "saturation",
    "segmentation",
    "sequence_reader",
    "sequence_rearrange",
    "shapes",
    "sharpen",
    "slice",
    "solarize",
    "sphere",
    "squeeze",
    "ssd_random_crop",
    "stack",
    "tensor_resize",
    "tfrecord_reader",
    "transform_translation",
    "transforms",
    "transpose",
    "uniform",
    "video_reader",
    "video_reader_resize",
    "warp_affine",
    "water",
    "zeros",
    "zeros_like",
]
