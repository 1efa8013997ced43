"""Loose files and their labels."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch, as_int64, view_bytes
from stoker._core.context import BatchContext
from stoker._core.errors import UnreadableFileError
from stoker._core.profile import READING, call_timed
from stoker._core.trouble import NO_MEMORY, TROUBLE_NUMBERS, make_machine_error
from stoker._io.listing.file_index import FileIndex, index_files
from stoker._io.readers.large_files import compute_size_limit, make_stand_in
from stoker._ir.tensors import TensorType

# Ahead of all decoding, so that the next batch is planned while the threads still work on this one.
_READ_PRIORITY = -1
_FIRST = np.zeros(1, np.int64)


def _raise_if_trouble(number: int, path: str) -> None:
    if number == NO_MEMORY or number in TROUBLE_NUMBERS:
        raise make_machine_error(number, path)


def read_rows(
    read: Callable[..., tuple[object, bytes, bytes, list[tuple[int, int, str, int]]]],
    context: BatchContext,
    index: FileIndex,
    files: Array,
    ranges: tuple[Array, ...] | None = None,
) -> tuple[object, bytes, bytes, dict[int, str]]:
    """Calls a native reader, after fetching what is remote. `ranges` are as for `download`."""
    where: Any = ranges[:2] if ranges else ()
    unfetched = {}
    if urls := index.urls(files):
        from stoker._io.remote.download import download

        got = download(urls, len(files), context.poll, ranges)
        where, unfetched = (got.offsets, got.lengths, got.fetched), got.failures
    priority = None if context.priority is None else _READ_PRIORITY
    starts, ends = index.offsets[files], index.offsets[files + 1]
    owner, addresses, sizes, failures = call_timed(
        READING, read, index.root, index.names, starts, ends, priority, context.poll, *where
    )
    for row, _, _, number in sorted(failures):
        _raise_if_trouble(number, index.path(files[row]))
    return owner, addresses, sizes, dict(sorted(({row: cause for row, _, cause, _ in failures} | unfetched).items()))


def read_file(context: BatchContext, path: str, *, defers_large: bool = False) -> Array:
    """Raises `UnreadableFileError`, or the machine's trouble. `defers_large` is as in `FileSource`.

    A local file needs no index, which would take longer to make than the file to read.
    """
    name, limit = os.fsencode(path), compute_size_limit(1) * defers_large
    if not name or b"\0" in name or b"://" in name:
        read = read_rows(context.workers.read_files, context, index_files([path], None, None), _FIRST)
        owner, address, size, causes = *read[:3], [(cause, 0) for cause in read[3].values()]
    else:
        arguments = b"", name, _FIRST, np.array([len(name)]), None, context.poll, None, None, None, limit
        owner, address, size, failures = call_timed(READING, context.workers.read_files, *arguments)
        causes = [failure[2:] for failure in failures]
    for cause, number in causes:
        _raise_if_trouble(number, path)
        raise UnreadableFileError(cause, number)
    count = as_int64(size).item()
    return make_stand_in(path) if count < 0 else view_bytes(as_int64(address).item(), count, owner)


class FileSource:
    """With `defers_large`, it gives stand-ins for large local files, which only an image decoder understands."""

    types = (TensorType(np.dtype(np.uint8), (None,), ""), TensorType(np.dtype(np.int32), (1,), ""))

    def __init__(self, index: FileIndex, *, defers_large: bool = False) -> None:
        self._index, self.remote, self._defers_large = index, index.remote, defers_large

    def __len__(self) -> int:
        return len(self._index)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        index = self._index
        read = partial(context.workers.read_files, limit=compute_size_limit(len(samples)) * self._defers_large)
        owner, addresses, sizes, failures = read_rows(read, context, index, samples)
        shapes = as_int64(sizes)[:, None]
        contents = Batch.from_addresses(self.types[0].dtype, "", shapes, as_int64(addresses), owner)
        if shapes.min(initial=0) < 0:
            contents = Batch.from_samples(
                [
                    make_stand_in(index.path(sample)) if shapes[row, 0] < 0 else contents.sample(row)
                    for row, sample in enumerate(samples.tolist())
                ]
            )
        labels = Batch.from_array(index.labels[samples, None], private=True)
        return [contents, labels], failures

    def defer_large_files(self) -> None:
        self._defers_large = True

    def name(self, sample: int) -> str:
        return self._index.name(sample)

    def path(self, sample: int) -> str:
        return self._index.path(sample)
