"""Readers. Each gives a source, and shares the arguments that shard and shuffle it."""

from dataclasses import dataclass
from typing import Annotated

from stoker._io.listing.file_index import index_file_list, index_files, index_folder
from stoker._io.readers.files import FileSource
from stoker._io.readers.sampling import Sharding
from stoker._io.readers.source import Reader, Source
from stoker._ops.arguments import Ints, Path, Paths, Strings, at_least
from stoker._ops.declaration import operator

READER_HINTS = {
    "dont_use_mmap": False,
    "initial_fill": 1024,
    "lazy_init": False,
    "prefetch_queue_depth": 1,
    "read_ahead": False,
    "skip_cached_images": False,
    "tensor_init_bytes": 1048576,
}


@dataclass(frozen=True)
class Order:
    """The order in which a reader gives its samples.

    Args:
        random_shuffle: Shuffles the whole data set, anew in each epoch. The order follows the seed, but which samples
            a shard holds does not.
        shuffle_after_epoch: Also deals the samples out to the shards anew for each epoch. Readers of one length in
            one pipeline stay aligned.
        shuffle_after_epoch_seed: Seeds that dealing. It must be the same on all ranks.
        num_shards: How many parts the data set is cut into.
        shard_id: The part to read in the first epoch. Each later epoch reads the next one.
        stick_to_shard: Reads the same part in every epoch.
        pad_last_batch: Repeats a shard's last sample, until all shards have the same whole number of batches.
    """

    random_shuffle: bool = False
    shuffle_after_epoch: bool = False
    shuffle_after_epoch_seed: int | None = None
    num_shards: Annotated[int, at_least(1)] = 1
    shard_id: Annotated[int, at_least(0)] = 0
    stick_to_shard: bool = False
    pad_last_batch: bool = False

    def __post_init__(self) -> None:
        if self.shard_id >= self.num_shards:
            raise ValueError(f"shard_id={self.shard_id} must be less than num_shards={self.num_shards}")
        for name in ("random_shuffle", "stick_to_shard"):
            if self.shuffle_after_epoch and getattr(self, name):
                raise ValueError(f"shuffle_after_epoch=True cannot be combined with {name}=True")

    def make_reader(self, source: Source) -> Reader:
        shuffled = self.random_shuffle or self.shuffle_after_epoch
        dealing_seed = (self.shuffle_after_epoch_seed or 0) % 2**64 if self.shuffle_after_epoch else 0
        sharding = Sharding(
            len(source),
            self.shard_id,
            self.num_shards,
            stick_to_shard=self.stick_to_shard or self.shuffle_after_epoch,
            pad_last_batch=self.pad_last_batch,
            shared_seed=dealing_seed if shuffled else None,
            reshuffles=self.shuffle_after_epoch,
            blocks=getattr(source, "blocks", None),
        )
        return Reader(source, sharding)


@operator("readers.file", outputs=2, hosted=True, is_source=True, random=True, hints=READER_HINTS, devices=("cpu",))
def file(
    *,
    file_root: Path | None = None,
    file_list: Path | None = None,
    files: Paths | None = None,
    labels: Ints | None = None,
    file_filters: Strings | None = None,
    dir_filters: Strings | None = None,
    case_sensitive_filter: bool = False,
    order: Order,
) -> Reader:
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
    """
    if files is not None and file_list:
        raise ValueError("files and file_list cannot both be given")
    if labels is not None and files is None:
        raise ValueError("labels can only be given with files")
    if (files is not None or file_list) and (file_filters or dir_filters):
        raise ValueError("file_filters and dir_filters apply to the search of file_root, not to files or file_list")
    if files is not None:
        index = index_files(files, labels, file_root or None)
    elif file_list:
        index = index_file_list(file_list, file_root or None)
    elif file_root:
        index = index_folder(
            file_root, file_filters=file_filters, dir_filters=dir_filters, case_sensitive=case_sensitive_filter
        )
    else:
        raise TypeError("one of file_root, file_list and files is required")
    return order.make_reader(FileSource(index))
