# Written by scripts/write_stubs.py. Do not edit.
"""Readers of data sets."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from numpy.typing import NDArray

from stoker.data_node import DataNode
from stoker.types import DALIDataType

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
) -> Any:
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
    follow if they are asked for, and then ids. An image with a faulty annotation is a bad sample.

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

    Neighbouring members make a sample when their paths agree up to the first dot of the file name. What follows that
    dot is the extension. Hidden files, links and folders are left out.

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
) -> Any:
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

# fmt: on

__all__ = ["coco", "file", "mxnet", "numpy", "tfrecord", "webdataset"]
