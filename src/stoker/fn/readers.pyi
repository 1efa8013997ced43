# Written by scripts/write_stubs.py. Do not edit.
"""Readers of data sets."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from numpy.typing import NDArray

from stoker.data_node import DataNode
from stoker.types import DALIDataType, DALIImageType, DALIInterpType

# fmt: off

def file(
    *, file_root: str | PathLike[str] | None = None, file_list: str | PathLike[str] | None = None,
    files: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    labels: int | Sequence[int] | NDArray[Any] | None = None, file_filters: str | Sequence[str] | None = None,
    dir_filters: str | Sequence[str] | None = None, case_sensitive_filter: bool = False, random_shuffle: bool = False,
    shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None, num_shards: int = 1,
    shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False, dont_use_mmap: bool = False,
    initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1, read_ahead: bool = False,
    skip_cached_images: bool = False, tensor_init_bytes: int = 1048576, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> list[DataNode]:
    """Reads files, and gives their bytes and their labels (int32, of shape (1,)).

    Args:
        file_root: A folder with one sub-folder a class, labelled in byte order. With `file_list` or `files`, the
            folder that relative paths start from.
        file_list: A text file with a path and a label on each line. Without `file_root`, relative paths start from
            its folder.
        files: The paths themselves.
        labels: One for each of `files`. By default, their positions.
        file_filters: Glob patterns for the files to take from the class folders. By default, the usual extensions.
        dir_filters: Glob patterns for the class folders to take.
        case_sensitive_filter: Whether those patterns tell upper from lower case.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

def coco(
    *, file_root: str | PathLike[str] | None = None, annotations_file: str | PathLike[str] = "",
    images: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None, skip_empty: bool = False,
    size_threshold: float = 0.1, include_iscrowd: bool = True, avoid_class_remapping: bool = False, ltrb: bool = False,
    ratio: bool = False, polygon_masks: bool = False, masks: bool = False, pixelwise_masks: bool = False,
    image_ids: bool = False, preprocessed_annotations: str | PathLike[str] = "",
    save_preprocessed_annotations: bool = False, save_preprocessed_annotations_dir: str | PathLike[str] = "",
    random_shuffle: bool = False, shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None,
    num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False,
    dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1,
    read_ahead: bool = False, skip_cached_images: bool = False, tensor_init_bytes: int = 1048576,
    dump_meta_files: bool | None = None, dump_meta_files_path: str | PathLike[str] | None = None,
    meta_files_path: str | PathLike[str] | None = None, save_img_ids: bool | None = None, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads a data set in the COCO format, in the order of the images' ids.

    It gives each file's bytes, its boxes (float32, of shape (N, 4)) and their labels (int32, of shape (N,)). Masks
    follow if they are asked for, and then ids. An image with a faulty annotation is a bad sample. One that is
    decoded at another size than the annotations state gets a `DataWarning`, unless it is only scaled and
    `ratio=True` covers all its annotations.

    Args:
        file_root: The folder that the images' names start from.
        annotations_file: The JSON file.
        images: The names of the images to read, in this order, as the annotations spell them. By default, all.
        skip_empty: Leaves out images that have no object left.
        size_threshold: Leaves out objects whose box is narrower or lower than this many pixels.
        include_iscrowd: Whether to keep objects that are marked as crowds.
        avoid_class_remapping: Gives the categories' ids as labels. By default, a label is its category's position in
            the file, from 1.
        ltrb: Gives boxes as left, top, right and bottom, instead of left, top, width and height.
        ratio: Gives boxes and vertices as shares of the image's width and height, instead of pixels.
        polygon_masks: Adds two outputs, polygons (int32, (P, 3)) and vertices (float32, (V, 2), x first). A polygon is
            the number of its box, its first vertex and the one after its last. Run-length masks have no polygons.
        masks: An old form of `polygon_masks`, whose polygons count coordinates, two to a vertex.
        pixelwise_masks: Adds an int32 image of shape (H, W, 1), painted from polygons and run-length masks. A pixel
            has the highest label among the objects that cover it, or 0.
        image_ids: Adds each image's id (int32, of shape (1,)).
        preprocessed_annotations: A folder of saved annotations, which load much faster than `annotations_file`. The
            arguments that choose images and objects, and shape boxes and labels, took effect when it was saved.
        save_preprocessed_annotations: Saves such a folder.
        save_preprocessed_annotations_dir: Where to save it.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

def tfrecord(
    *, path: str | PathLike[str] | Sequence[str | PathLike[str]],
    index_path: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None, features: dict[str, Any],
    random_shuffle: bool = False, shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None,
    num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False,
    dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1,
    read_ahead: bool = False, skip_cached_images: bool = False, tensor_init_bytes: int = 1048576,
    use_o_direct: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads `tf.train.Example`s from TFRecord files, and gives a dict with a node for each feature.

    Every record's checksums are verified.

    Args:
        path: The files, which must not be compressed.
        index_path: An index for each file, as `tfrecord2idx` writes it. Without them, the files are walked when the
            pipeline is built.
        features: For each feature's name, a `tfrecord.FixedLenFeature` or a `tfrecord.VarLenFeature`.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes, use_o_direct.
    """

def webdataset(
    *, paths: str | PathLike[str] | Sequence[str | PathLike[str]], ext: str | Sequence[str],
    index_paths: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    dtypes: DALIDataType | Sequence[DALIDataType] | None = None, missing_component_behavior: str = "",
    case_sensitive_extensions: bool = True, random_shuffle: bool = False, shuffle_after_epoch: bool = False,
    shuffle_after_epoch_seed: int | None = None, num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False,
    pad_last_batch: bool = False, dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False,
    prefetch_queue_depth: int = 1, read_ahead: bool = False, skip_cached_images: bool = False,
    tensor_init_bytes: int = 1048576, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads samples from tar files, and gives the contents of one member for each entry of `ext`.

    Members make a sample when their paths agree up to the first dot of the file name. What follows that dot is the
    extension. A link gives its target's contents. Hidden files and folders are left out.

    Args:
        paths: The tar files, which must not be compressed.
        ext: The extension for each output. With alternatives, as in "jpg;png", the sample's first match is taken.
        index_paths: An index for each file, as `wds2idx` writes it. Without them, the files are walked when the
            pipeline is built.
        dtypes: The type that each output's bytes are taken for. By default, uint8.
        missing_component_behavior: For a sample that lacks an extension: "empty" (the default) gives an empty output,
            "skip" leaves the sample out, and "error" stops the pipeline from being built.
        case_sensitive_extensions: Whether `ext` tells upper from lower case.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

def mxnet(
    *, path: str | PathLike[str] | Sequence[str | PathLike[str]],
    index_path: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None, random_shuffle: bool = False,
    shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None, num_shards: int = 1,
    shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False, dont_use_mmap: bool = False,
    initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1, read_ahead: bool = False,
    skip_cached_images: bool = False, tensor_init_bytes: int = 1048576, device: str | None = None,
    name: str | None = None, seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> list[DataNode]:
    """Reads MXNet's RecordIO files, and gives each record's encoded image and its labels (float32, with one axis).

    Args:
        path: The .rec files.
        index_path: An .idx file for each, or one whose offsets run through all of them. Without any, the files are
            walked when the pipeline is built.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

def parquet(
    *, paths: str | PathLike[str] | Sequence[str | PathLike[str]], columns: str | Sequence[str],
    window_bytes: int = 536870912, random_shuffle: bool = False, shuffle_after_epoch: bool = False,
    shuffle_after_epoch_seed: int | None = None, num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False,
    pad_last_batch: bool = False, dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False,
    prefetch_queue_depth: int = 1, read_ahead: bool = False, skip_cached_images: bool = False,
    tensor_init_bytes: int = 1048576, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads the rows of Parquet files, and gives an output for each entry of `columns`. It needs the `parquet` extra.

    An image of Hugging Face's or a binary cell gives its bytes, for a decoder, and a string its UTF-8. Numbers and
    booleans keep their type, and have an axis for each list around them. Other cells give JSON. A null is a bad sample.

    Args:
        paths: Files, folders or patterns such as "data/train-*.parquet", on a disk or as URLs.
        columns: The names of columns, or of nested fields, as in "objects.bbox".
        window_bytes: Uncompressed images are fetched one by one, and all else by row groups, which are held in memory.
            If those take more than this, a shuffle mixes the row groups, and then the rows within a window of this
            size. The reader holds two such windows.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

def numpy(
    *, file_root: str | PathLike[str] | None = None, file_list: str | PathLike[str] | None = None,
    files: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None, file_filter: str = "*.npy",
    roi_start: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_end: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_shape: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
    rel_roi_shape: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_axes: int | Sequence[int] | NDArray[Any] = (),
    out_of_bounds_policy: Literal["error", "trim_to_shape", "pad"] = "error", fill_value: float = 0.0,
    random_shuffle: bool = False, shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None,
    num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False,
    dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1,
    read_ahead: bool = False, skip_cached_images: bool = False, tensor_init_bytes: int = 1048576,
    cache_header_information: bool = False, register_buffers: bool = True, use_o_direct: bool = False,
    device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
    bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads arrays of numbers from .npy files, or a region of each.

    All must have the type and the number of axes that most of the first few have. A file that differs, is damaged or
    holds Python objects is a bad sample.

    Args:
        file_root: A folder to search, with the folders directly in it. With `file_list` or `files`, the folder that
            relative paths start from.
        file_list: A text file with a path on each line. Without `file_root`, relative paths start from its folder.
        files: The paths themselves.
        file_filter: A glob pattern for the files that the search takes.
        roi_start: The region's first index on each of `roi_axes`, 0 by default.
        rel_roi_start: The same, as a share of the array's extent.
        roi_end: The index after its last. By default it reaches the end of the array.
        rel_roi_end: The same, as a share of the array's extent.
        roi_shape: Its extent, in place of an end.
        rel_roi_shape: The same, as a share of the array's extent.
        roi_axes: The axes that these are for, by default all. Negative ones count from the last.
        out_of_bounds_policy: "error" refuses a region that reaches outside the array, "trim_to_shape" cuts it down,
            and "pad" extends the array.
        fill_value: What "pad" writes, rounded and clamped to the array's type.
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

    Can be nodes, with a value for each sample: roi_start, rel_roi_start, roi_end, rel_roi_end, roi_shape,
    rel_roi_shape.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes, cache_header_information, register_buffers, use_o_direct.
    """

def video(
    *, sequence_length: int, filenames: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    labels: int | Sequence[int] | NDArray[Any] | None = None, file_root: str | PathLike[str] = "",
    file_list: str | PathLike[str] = "", step: int = -1, stride: int = 1, image_type: DALIImageType = DALIImageType.RGB,
    enable_frame_num: bool | str = "none", enable_timestamps: bool = False, file_list_frame_num: bool = False,
    file_list_include_preceding_frame: bool = False, pad_sequences: bool = False, normalized: bool = False,
    channels: int = 3, dtype: DALIDataType = DALIDataType.UINT8, random_shuffle: bool = False,
    shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None, num_shards: int = 1,
    shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False, dont_use_mmap: bool = False,
    initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1, read_ahead: bool = False,
    skip_cached_images: bool = False, tensor_init_bytes: int = 1048576, additional_decode_surfaces: int = 2,
    skip_vfr_check: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads clips (FHWC) from video files. Labels, frame numbers and float32 timestamps may follow, in that order.

    Args:
        dtype: `types.UINT8` or `types.FLOAT`.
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
        file_list_frame_num: Whether the starts and ends in `file_list` are frame numbers, and not seconds. A start
            is rounded up to a frame, and an end down. The frame at the end is left out.
        file_list_include_preceding_frame: Rounds a start in seconds down instead, and an end up.
        pad_sequences: Adds the clips that run past a video's end, filled up with black frames.
        normalized: Gives levels from 0 to 1. It needs `dtype=types.FLOAT`.
        channels: It must be 3.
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
    tensor_init_bytes, additional_decode_surfaces, skip_vfr_check.
    """

def video_resize(
    *, sequence_length: int, filenames: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    labels: int | Sequence[int] | NDArray[Any] | None = None, file_root: str | PathLike[str] = "",
    file_list: str | PathLike[str] = "", step: int = -1, stride: int = 1, image_type: DALIImageType = DALIImageType.RGB,
    enable_frame_num: bool | str = "none", enable_timestamps: bool = False, file_list_frame_num: bool = False,
    file_list_include_preceding_frame: bool = False, pad_sequences: bool = False, normalized: bool = False,
    channels: int = 3, size: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    resize_x: float | DataNode = 0.0, resize_y: float | DataNode = 0.0, resize_z: float | DataNode = 0.0,
    resize_shorter: float | DataNode = 0.0, resize_longer: float | DataNode = 0.0,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default",
    max_size: float | Sequence[float] | NDArray[Any] | None = None, subpixel_scale: bool = True,
    roi_start: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
    roi_end: float | Sequence[float] | NDArray[Any] | DataNode | None = None, roi_relative: bool = False,
    interp_type: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    min_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR,
    mag_filter: DALIInterpType | DataNode = DALIInterpType.INTERP_LINEAR, antialias: bool = True,
    dtype: DALIDataType | None = None, random_shuffle: bool = False, shuffle_after_epoch: bool = False,
    shuffle_after_epoch_seed: int | None = None, num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False,
    pad_last_batch: bool = False, dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False,
    prefetch_queue_depth: int = 1, read_ahead: bool = False, skip_cached_images: bool = False,
    tensor_init_bytes: int = 1048576, additional_decode_surfaces: int = 2, skip_vfr_check: bool = False,
    minibatch_size: int = 32, temp_buffer_hint: int = 0, device: str | None = None, name: str | None = None,
    seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """As `readers.video`, followed by `resize`.

    Args:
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
        file_list_frame_num: Whether the starts and ends in `file_list` are frame numbers, and not seconds. A start
            is rounded up to a frame, and an end down. The frame at the end is left out.
        file_list_include_preceding_frame: Rounds a start in seconds down instead, and an end up.
        pad_sequences: Adds the clips that run past a video's end, filled up with black frames.
        normalized: Gives levels from 0 to 1. It needs `dtype=types.FLOAT`.
        channels: It must be 3.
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

    Can be nodes, with a value for each sample: size, resize_x, resize_y, resize_z, resize_shorter, resize_longer,
    roi_start, roi_end, interp_type, min_filter, mag_filter.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes, additional_decode_surfaces, skip_vfr_check, minibatch_size, temp_buffer_hint.
    """

def sequence(
    *, file_root: str | PathLike[str], sequence_length: int, step: int = 1, stride: int = 1,
    image_type: DALIImageType = DALIImageType.RGB, random_shuffle: bool = False, shuffle_after_epoch: bool = False,
    shuffle_after_epoch_seed: int | None = None, num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False,
    pad_last_batch: bool = False, dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False,
    prefetch_queue_depth: int = 1, read_ahead: bool = False, skip_cached_images: bool = False,
    tensor_init_bytes: int = 1048576, device: str | None = None, name: str | None = None, seed: int = -1,
    preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
) -> Any:
    """Reads uint8 clips (FHWC) from folders that hold an image for each frame. Only whole clips are read.

    Args:
        file_root: A folder with one sub-folder a video. The frames are in the byte order of their names.
        sequence_length: The frames in a clip.
        step: The distance between the first frames of a video's clips.
        stride: The distance between a clip's frames.
        image_type: The colour space.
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
        device: 'cpu'.

    Without effect: dont_use_mmap, initial_fill, lazy_init, prefetch_queue_depth, read_ahead, skip_cached_images,
    tensor_init_bytes.
    """

# fmt: on

__all__ = ["coco", "file", "mxnet", "numpy", "parquet", "sequence", "tfrecord", "video", "video_resize", "webdataset"]
