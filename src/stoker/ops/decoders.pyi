# Written by scripts/write_stubs.py. Do not edit.
"""Decoders."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode
from stoker.types import DALIDataType, DALIImageType

# fmt: off

class Image(OperatorObject):
    """Decodes images to HWC. The format is told by the content: JPEG, PNG, BMP, GIF, TIFF, WebP, PNM and others.

    Args:
        output_type: The colour space. `ANY_DATA` keeps the file's own channels, alpha included.
        dtype: White is the maximum of an integer type, or 1.0.
        adjust_orientation: Turns the image upright by its EXIF tag.
        use_fast_idct: Decodes JPEG with a slightly less accurate transform.
        hw_decoder_load: With `device="mixed"` and nvImageCodec installed, the share of a batch that the GPU decodes.
        allow_truncated: Decodes a file that ends before its image does, and fills in the rest as Pillow does with
            `LOAD_TRUNCATED_IMAGES`.
        palette_indices: Gives one channel of labels, for a mask: a palette's indices in place of its colours, or grey
            levels of up to 8 bits. They are never scaled, so `dtype` must be an integer type that holds 255. Any other
            image is a bad sample. `output_type` may be left out, or be `GRAY` or `ANY_DATA`.
        device: 'cpu' or 'mixed'.

    Without effect: affine, device_memory_padding, device_memory_padding_jpeg2k, host_memory_padding,
    host_memory_padding_jpeg2k, hybrid_huffman_threshold, jpeg_fancy_upsampling, memory_stats,
    preallocate_height_hint, preallocate_width_hint, split_stages, use_chunk_allocator, cache_batch_copy,
    cache_debug, cache_size, cache_threshold, cache_type.
    """

    def __init__(
        self, *, output_type: DALIImageType = DALIImageType.RGB, dtype: DALIDataType = DALIDataType.UINT8,
        adjust_orientation: bool = True, use_fast_idct: bool = False, hw_decoder_load: float = 0.65,
        allow_truncated: bool = False, palette_indices: bool = False, affine: bool = True,
        device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, cache_batch_copy: bool = True, cache_debug: bool = False,
        cache_size: int = 0, cache_threshold: int = 0, cache_type: str = "", device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, output_type: DALIImageType = DALIImageType.RGB,
        dtype: DALIDataType = DALIDataType.UINT8, adjust_orientation: bool = True, use_fast_idct: bool = False,
        hw_decoder_load: float = 0.65, allow_truncated: bool = False, palette_indices: bool = False,
        affine: bool = True, device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, cache_batch_copy: bool = True, cache_debug: bool = False,
        cache_size: int = 0, cache_threshold: int = 0, cache_type: str = "", device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class ImageCrop(OperatorObject):
    """Decodes a window of given size to HWC. It must lie inside the image, and by default is in the centre.

    Args:
        crop: The window's (height, width) or (depth, height, width). Fractions are dropped, and 0 keeps a whole axis.
        crop_d: The depth, in place of `crop`. It counts frames in a sequence of images.
        crop_h: The height, in place of `crop`.
        crop_w: The width, in place of `crop`.
        crop_pos_x: Where the window lies, from 0 (at the left edge) to 1 (at the right edge).
        crop_pos_y: The same from top to bottom.
        crop_pos_z: The same from front to back.
        rounding: How the window's corner becomes a whole pixel. "round" takes halves away from zero.
        output_type: The colour space. `ANY_DATA` keeps the file's own channels, alpha included.
        dtype: White is the maximum of an integer type, or 1.0.
        adjust_orientation: Turns the image upright by its EXIF tag.
        use_fast_idct: Decodes JPEG with a slightly less accurate transform.
        hw_decoder_load: With `device="mixed"` and nvImageCodec installed, the share of a batch that the GPU decodes.
        allow_truncated: Decodes a file that ends before its image does, and fills in the rest as Pillow does with
            `LOAD_TRUNCATED_IMAGES`.
        palette_indices: Gives one channel of labels, for a mask: a palette's indices in place of its colours, or grey
            levels of up to 8 bits. They are never scaled, so `dtype` must be an integer type that holds 255. Any other
            image is a bad sample. `output_type` may be left out, or be `GRAY` or `ANY_DATA`.
        device: 'cpu' or 'mixed'.

    Can be nodes, with a value for each sample: crop, crop_d, crop_h, crop_w, crop_pos_x, crop_pos_y, crop_pos_z.

    Without effect: affine, device_memory_padding, device_memory_padding_jpeg2k, host_memory_padding,
    host_memory_padding_jpeg2k, hybrid_huffman_threshold, jpeg_fancy_upsampling, memory_stats,
    preallocate_height_hint, preallocate_width_hint, split_stages, use_chunk_allocator.
    """

    def __init__(
        self, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None, crop_d: float | DataNode = 0.0,
        crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0, crop_pos_x: float | DataNode = 0.5,
        crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
        rounding: Literal["round", "truncate"] = "round", output_type: DALIImageType = DALIImageType.RGB,
        dtype: DALIDataType = DALIDataType.UINT8, adjust_orientation: bool = True, use_fast_idct: bool = False,
        hw_decoder_load: float = 0.65, allow_truncated: bool = False, palette_indices: bool = False,
        affine: bool = True, device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, crop: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        crop_d: float | DataNode = 0.0, crop_h: float | DataNode = 0.0, crop_w: float | DataNode = 0.0,
        crop_pos_x: float | DataNode = 0.5, crop_pos_y: float | DataNode = 0.5, crop_pos_z: float | DataNode = 0.5,
        rounding: Literal["round", "truncate"] = "round", output_type: DALIImageType = DALIImageType.RGB,
        dtype: DALIDataType = DALIDataType.UINT8, adjust_orientation: bool = True, use_fast_idct: bool = False,
        hw_decoder_load: float = 0.65, allow_truncated: bool = False, palette_indices: bool = False,
        affine: bool = True, device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class ImageRandomCrop(OperatorObject):
    """Decodes a random window of each image to HWC.

    Args:
        random_area: The range of the window's share of the image's area.
        random_aspect_ratio: The range of its width over its height, drawn evenly on a log scale.
        num_attempts: How often to draw. If no window fits, the largest allowed one is taken.
        output_type: The colour space. `ANY_DATA` keeps the file's own channels, alpha included.
        dtype: White is the maximum of an integer type, or 1.0.
        adjust_orientation: Turns the image upright by its EXIF tag.
        use_fast_idct: Decodes JPEG with a slightly less accurate transform.
        hw_decoder_load: With `device="mixed"` and nvImageCodec installed, the share of a batch that the GPU decodes.
        allow_truncated: Decodes a file that ends before its image does, and fills in the rest as Pillow does with
            `LOAD_TRUNCATED_IMAGES`.
        palette_indices: Gives one channel of labels, for a mask: a palette's indices in place of its colours, or grey
            levels of up to 8 bits. They are never scaled, so `dtype` must be an integer type that holds 255. Any other
            image is a bad sample. `output_type` may be left out, or be `GRAY` or `ANY_DATA`.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'mixed'.

    Without effect: affine, device_memory_padding, device_memory_padding_jpeg2k, host_memory_padding,
    host_memory_padding_jpeg2k, hybrid_huffman_threshold, jpeg_fancy_upsampling, memory_stats,
    preallocate_height_hint, preallocate_width_hint, split_stages, use_chunk_allocator.
    """

    def __init__(
        self, *, random_area: float | Sequence[float] | NDArray[Any] = (0.08, 1.0),
        random_aspect_ratio: float | Sequence[float] | NDArray[Any] = (0.75, 1.333333), num_attempts: int = 10,
        output_type: DALIImageType = DALIImageType.RGB, dtype: DALIDataType = DALIDataType.UINT8,
        adjust_orientation: bool = True, use_fast_idct: bool = False, hw_decoder_load: float = 0.65,
        allow_truncated: bool = False, palette_indices: bool = False, affine: bool = True,
        device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, random_area: float | Sequence[float] | NDArray[Any] = (0.08, 1.0),
        random_aspect_ratio: float | Sequence[float] | NDArray[Any] = (0.75, 1.333333), num_attempts: int = 10,
        output_type: DALIImageType = DALIImageType.RGB, dtype: DALIDataType = DALIDataType.UINT8,
        adjust_orientation: bool = True, use_fast_idct: bool = False, hw_decoder_load: float = 0.65,
        allow_truncated: bool = False, palette_indices: bool = False, affine: bool = True,
        device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class ImageSlice(OperatorObject):
    """Decodes a window to HWC. It is given as for `slice`, on the axes H and W, and must lie inside the image.

    Args:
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
        output_type: The colour space. `ANY_DATA` keeps the file's own channels, alpha included.
        dtype: White is the maximum of an integer type, or 1.0.
        adjust_orientation: Turns the image upright by its EXIF tag.
        use_fast_idct: Decodes JPEG with a slightly less accurate transform.
        hw_decoder_load: With `device="mixed"` and nvImageCodec installed, the share of a batch that the GPU decodes.
        allow_truncated: Decodes a file that ends before its image does, and fills in the rest as Pillow does with
            `LOAD_TRUNCATED_IMAGES`.
        palette_indices: Gives one channel of labels, for a mask: a palette's indices in place of its colours, or grey
            levels of up to 8 bits. They are never scaled, so `dtype` must be an integer type that holds 255. Any other
            image is a bad sample. `output_type` may be left out, or be `GRAY` or `ANY_DATA`.
        device: 'cpu' or 'mixed'.

    Can be nodes, with a value for each sample: start, rel_start, end, rel_end, shape, rel_shape, axes.

    Without effect: affine, device_memory_padding, device_memory_padding_jpeg2k, host_memory_padding,
    host_memory_padding_jpeg2k, hybrid_huffman_threshold, jpeg_fancy_upsampling, memory_stats,
    preallocate_height_hint, preallocate_width_hint, split_stages, use_chunk_allocator.
    """

    def __init__(
        self, *, start: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        end: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        rel_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        axes: int | Sequence[int] | NDArray[Any] | DataNode = (1, 0), axis_names: str = "WH",
        normalized_anchor: bool = True, normalized_shape: bool = True, output_type: DALIImageType = DALIImageType.RGB,
        dtype: DALIDataType = DALIDataType.UINT8, adjust_orientation: bool = True, use_fast_idct: bool = False,
        hw_decoder_load: float = 0.65, allow_truncated: bool = False, palette_indices: bool = False,
        affine: bool = True, device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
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
        normalized_anchor: bool = True, normalized_shape: bool = True, output_type: DALIImageType = DALIImageType.RGB,
        dtype: DALIDataType = DALIDataType.UINT8, adjust_orientation: bool = True, use_fast_idct: bool = False,
        hw_decoder_load: float = 0.65, allow_truncated: bool = False, palette_indices: bool = False,
        affine: bool = True, device_memory_padding: int = 16777216, device_memory_padding_jpeg2k: int = 0,
        host_memory_padding: int = 8388608, host_memory_padding_jpeg2k: int = 0,
        hybrid_huffman_threshold: int = 1000000, jpeg_fancy_upsampling: bool = False, memory_stats: bool = False,
        preallocate_height_hint: int = 0, preallocate_width_hint: int = 0, split_stages: bool = False,
        use_chunk_allocator: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Numpy(OperatorObject):
    """Gives the arrays of numbers that the bytes of .npy files hold.

    They must have the number of axes that most in their batch have, and without `dtype` the type too.

    Args:
        dtype: The output's type, by default the arrays'. Values are rounded and clamped.
        device: 'cpu'.
    """

    def __init__(
        self, *, dtype: DALIDataType | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, data: DataNode | ArrayLike, /, *, dtype: DALIDataType | None = None, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Inflate(OperatorObject):
    """Decompresses bytes: one block a sample, or several chunks that become a new first axis.

    A block is bare, with no frame or stored size, and must hold exactly the bytes of `shape` and `dtype`.

    Args:
        shape: Of what one block holds.
        dtype: Its type.
        layout: Its layout.
        algorithm: "LZ4" is the only one.
        chunk_offsets: Where each chunk starts. Without `chunk_sizes`, it ends where the next starts or the sample ends.
        chunk_sizes: How long each chunk is. Without `chunk_offsets`, they follow each other from the sample's start.
        sequence_axis_name: The layout's letter for the axis of the chunks.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: shape, chunk_offsets, chunk_sizes.

    Without effect: check_output_size.
    """

    def __init__(
        self, *, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        dtype: DALIDataType = DALIDataType.UINT8, layout: str = "", algorithm: str = "LZ4",
        chunk_offsets: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        chunk_sizes: int | Sequence[int] | NDArray[Any] | DataNode | None = None, sequence_axis_name: str = "F",
        check_output_size: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        dtype: DALIDataType = DALIDataType.UINT8, layout: str = "", algorithm: str = "LZ4",
        chunk_offsets: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        chunk_sizes: int | Sequence[int] | NDArray[Any] | DataNode | None = None, sequence_axis_name: str = "F",
        check_output_size: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Video(OperatorObject):
    """Decodes the bytes of video files to uint8 RGB clips (FHWC). By default it takes every frame.

    Args:
        frames: The numbers of the frames to take, in any order. It cannot be combined with the next four.
        start_frame: The first frame to take, by default 0. It must exist.
        end_frame: The frame to stop before.
        sequence_length: How many frames to take, in place of `end_frame`.
        stride: The distance between the frames, by default 1.
        pad_mode: What follows the video's end. With "none" the clip is shorter, and each of `frames` must exist.
            "constant" gives `fill_value`, and "edge" or "repeat" the last frame. "reflect_1001" or "symmetric" runs
            backwards from the last frame, and "reflect_101" or "reflect" from the one before it.
        fill_value: One level, or one for each channel.
        device: 'cpu' or 'mixed'.

    Can be nodes, with a value for each sample: frames, start_frame, end_frame, sequence_length, stride.

    Without effect: affine, build_index.
    """

    def __init__(
        self, *, frames: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        start_frame: int | DataNode | None = None, end_frame: int | DataNode | None = None,
        sequence_length: int | DataNode | None = None, stride: int | DataNode | None = None, pad_mode: Literal["none",
        "constant", "edge", "repeat", "reflect_1001", "symmetric", "reflect_101", "reflect"] = "constant",
        fill_value: int | Sequence[int] | NDArray[Any] = (0,), affine: bool = True, build_index: bool = True,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, encoded: DataNode | ArrayLike, /, *, frames: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        start_frame: int | DataNode | None = None, end_frame: int | DataNode | None = None,
        sequence_length: int | DataNode | None = None, stride: int | DataNode | None = None, pad_mode: Literal["none",
        "constant", "edge", "repeat", "reflect_1001", "symmetric", "reflect_101", "reflect"] = "constant",
        fill_value: int | Sequence[int] | NDArray[Any] = (0,), affine: bool = True, build_index: bool = True,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["Image", "ImageCrop", "ImageRandomCrop", "ImageSlice", "Inflate", "Numpy", "Video"]
