# Written by scripts/write_stubs.py. Do not edit.
"""Readers of data sets."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from numpy.typing import NDArray

from stoker._calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class File(OperatorObject):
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

    def __init__(
        self, *, file_root: str | PathLike[str] | None = None, file_list: str | PathLike[str] | None = None,
        files: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
        labels: int | Sequence[int] | NDArray[Any] | None = None, file_filters: str | Sequence[str] | None = None,
        dir_filters: str | Sequence[str] | None = None, case_sensitive_filter: bool = False,
        random_shuffle: bool = False, shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None,
        num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False,
        dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1,
        read_ahead: bool = False, skip_cached_images: bool = False, tensor_init_bytes: int = 1048576,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, *, file_root: str | PathLike[str] | None = None, file_list: str | PathLike[str] | None = None,
        files: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
        labels: int | Sequence[int] | NDArray[Any] | None = None, file_filters: str | Sequence[str] | None = None,
        dir_filters: str | Sequence[str] | None = None, case_sensitive_filter: bool = False,
        random_shuffle: bool = False, shuffle_after_epoch: bool = False, shuffle_after_epoch_seed: int | None = None,
        num_shards: int = 1, shard_id: int = 0, stick_to_shard: bool = False, pad_last_batch: bool = False,
        dont_use_mmap: bool = False, initial_fill: int = 1024, lazy_init: bool = False, prefetch_queue_depth: int = 1,
        read_ahead: bool = False, skip_cached_images: bool = False, tensor_init_bytes: int = 1048576,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> list[DataNode]: ...

# fmt: on

__all__ = ["File"]
