"""Loose files and their labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch, integers
from stoker._core.frame import Frame
from stoker._core.ledger import READING, spend
from stoker._graph.tensors import TensorType
from stoker._io.file_index import FileIndex

# Ahead of all decoding, so that the next batch is planned while the threads still work on this one.
_READ_PRIORITY = -1


def read_rows(
    read: Callable[..., tuple[object, bytes, bytes, list[tuple[int, int, str]]]],
    frame: Frame,
    index: FileIndex,
    files: Array,
    ranges: tuple[Array, Array, Array] | None = None,
) -> tuple[object, bytes, bytes, dict[int, str]]:
    """Calls a native reader, after fetching what is remote. `ranges` are offsets, lengths and the files' sizes."""
    where: Any = ranges[:2] if ranges else ()
    unfetched = {}
    if urls := index.urls(files):
        from stoker._io.remote.download import download

        got = download(urls, len(files), frame.poll, ranges)
        where, unfetched = (got.offsets, got.lengths, got.fetched), got.failures
    priority = None if frame.priority is None else _READ_PRIORITY
    starts, ends = index.offsets[files], index.offsets[files + 1]
    owner, addresses, sizes, failures = spend(
        READING, read, index.root, index.names, starts, ends, priority, frame.poll, *where
    )
    return owner, addresses, sizes, dict(sorted(({row: cause for row, _, cause in failures} | unfetched).items()))


class FileSource:
    types = (TensorType(np.dtype(np.uint8), (None,), ""), TensorType(np.dtype(np.int32), (1,), ""))

    def __init__(self, index: FileIndex) -> None:
        self._index, self.remote = index, index.remote

    def __len__(self) -> int:
        return len(self._index)

    def fetch(self, frame: Frame, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        index = self._index
        owner, addresses, sizes, failures = read_rows(frame.workers.read_files, frame, index, samples)
        contents = Batch.from_addresses(self.types[0].dtype, "", integers(sizes)[:, None], integers(addresses), owner)
        labels = Batch.from_array(index.labels[samples, None], private=True)
        return [contents, labels], failures

    def name(self, sample: int) -> str:
        return self._index.name(sample)

    def path(self, sample: int) -> str:
        return self._index.path(sample)
