# Written by scripts/write_stubs.py. Do not edit.
"""Readers that DALI calls experimental."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from numpy.typing import NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.types import DALIImageType

# fmt: off

class Video(OperatorObject):
    """Reads uint8 clips (FHWC) from video files. Labels, frame numbers and float64 timestamps may follow.

    A clip counts as whole if `sequence_length * stride` frames are left from its start.

    Args:
        file_list_format: Whether the starts and ends in `file_list` are seconds or frame numbers.
        file_list_rounding: Which way a start and an end between two frames go.
        file_list_include_end: Whether the frame at the end belongs to the range.
        sequence_length: The frames in a clip.
        filenames: The videos' paths.
        labels: One for each of `filenames`, or an empty list for their positions. Without it there are no labels.
        file_root: A folder with one sub-folder of videos a class, labelled in byte order.
        file_list: A text file with a path, a label, and perhaps a start and an end on each line. Negative ones count
            from the video's end. Relative paths start from its folder.
        step: The distance between the first frames of a video's clips. By default `sequence_length * stride`.
        stride: The distance between a clip's frames.
        image_type: `types.RGB`, or `types.YCbCr` for the video's own luma and chroma.
        enable_frame_num: "scalar" or True adds an output with the first frame's number, and "sequence" one with
            each frame's. They are int32, and -1 for a frame of constant padding.
        enable_timestamps: Adds an output with each frame's time in seconds from the video's first frame, or -1.
        pad_mode: Unless it is "none", each video gives one more clip, which may run past its end. That is filled as
            by `decoders.video`.
        fill_value: For `pad_mode="constant"`: one level, or one for each channel.
        uniform_sample: Gives one clip a video, with frames evenly spaced from the first to the last. Then `step`,
            `stride` and `pad_mode` play no part.
        random_shuffle: Shuffles the whole data set, anew in each epoch. The order follows the seed, but which samples
            a shard holds does not.
        shuffle_after_epoch: Also deals the samples out to the shards anew for each epoch. Readers of one length in
            one pipeline stay aligned.
        shuffle_after_epoch_seed: Seeds that dealing. It must be the same on all ranks.
        num_shards: How many parts the data set is cut into.
        shard_id: The part to read in the first epoch. Each later epoch reads the next one.
        stick_to_shard: Reads the same part in every epoch.
        pad_last_batch: Repeats a shard's last sample, until all shards have the same whole number of batches.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu' or 'gpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

    def __init__(
        self, *, sequence_length: int | None = None,
        filenames: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
        labels: int | Sequence[int] | NDArray[Any] | None = None, file_root: str | PathLike[str] = "",
        file_list: str | PathLike[str] = "", step: int = -1, stride: int = 1,
        image_type: DALIImageType = DALIImageType.RGB, enable_frame_num: bool | str = "none",
        enable_timestamps: bool = False, pad_mode: Literal["none", "constant", "edge", "repeat", "reflect_1001",
        "symmetric", "reflect_101", "reflect"] = "none", fill_value: int | Sequence[int] | NDArray[Any] = (0,),
        uniform_sample: bool = False, file_list_format: Literal["timestamps", "frames"] = "timestamps",
        file_list_rounding: Literal["start_down_end_up", "start_up_end_down", "all_up",
        "all_down"] = "start_down_end_up", file_list_include_end: bool = False, random_shuffle: bool = False,
        shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None, num_shards: int = 1,
        shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False, dont_use_mmap: bool = False,
        initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1, read_ahead: bool = False,
        skip_cached_images: bool = False, tensor_init_bytes: int = 1048576, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, *, sequence_length: int | None = None,
        filenames: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
        labels: int | Sequence[int] | NDArray[Any] | None = None, file_root: str | PathLike[str] = "",
        file_list: str | PathLike[str] = "", step: int = -1, stride: int = 1,
        image_type: DALIImageType = DALIImageType.RGB, enable_frame_num: bool | str = "none",
        enable_timestamps: bool = False, pad_mode: Literal["none", "constant", "edge", "repeat", "reflect_1001",
        "symmetric", "reflect_101", "reflect"] = "none", fill_value: int | Sequence[int] | NDArray[Any] = (0,),
        uniform_sample: bool = False, file_list_format: Literal["timestamps", "frames"] = "timestamps",
        file_list_rounding: Literal["start_down_end_up", "start_up_end_down", "all_up",
        "all_down"] = "start_down_end_up", file_list_include_end: bool = False, random_shuffle: bool = False,
        shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None, num_shards: int = 1,
        shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False, dont_use_mmap: bool = False,
        initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1, read_ahead: bool = False,
        skip_cached_images: bool = False, tensor_init_bytes: int = 1048576, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

# fmt: on

__all__ = ["Video"]
