"""Loose .npy files, with an array in each."""

import os
from collections import Counter

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble, retry_briefly
from stoker._io.formats.npy import MAX_HEADER_BYTES, decode_arrays, read_header
from stoker._io.listing.file_index import FileIndex
from stoker._io.locations import is_url
from stoker._io.opening import open_binary
from stoker._io.readers.files import FileSource
from stoker._ir.tensors import TensorType

# A data set's type is the commonest among this many of its first readable files.
_VOTERS = 9
_MAX_CANDIDATES = 1000


def _read_local_start(path: str) -> Array:
    # Opening a pipe must not block.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        return np.frombuffer(file.read(MAX_HEADER_BYTES) or b"", np.uint8)


def _read_start(path: str) -> Array:
    try:
        if is_url(path):
            with open_binary(path) as remote:
                return np.frombuffer(remote.read(MAX_HEADER_BYTES), np.uint8)
        return retry_briefly(lambda: _read_local_start(path))
    except OSError as error:
        raise_if_machine_trouble(error, path)
        raise BadSampleError(f"cannot read the file: {error.strerror}") from None


def _find_common_type(index: FileIndex) -> TensorType:
    votes: Counter[TensorType] = Counter()
    faults = []
    for sample in range(min(len(index), _MAX_CANDIDATES)):
        try:
            votes[read_header(_read_start(index.path(sample))).type] += 1
        except BadSampleError as error:
            faults.append(f"{index.path(sample)}: {error}")
        if votes.total() == _VOTERS:
            break
    if not votes:
        raise ValueError(f"none of the first {len(faults)} file(s) can be read as an array. {faults[0]}")
    return votes.most_common(1)[0][0]


class NpySource:
    def __init__(self, index: FileIndex) -> None:
        self._files, self.remote = FileSource(index), index.remote
        self.types = (_find_common_type(index),)

    def __len__(self) -> int:
        return len(self._files)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        (contents, _), unread = self._files.fetch(context, samples)
        kind = self.types[0]
        arrays, failures = decode_arrays(
            context, contents, (row for row in range(context.rows) if row not in unread), kind
        )
        if arrays is None:
            arrays = Batch.from_array(np.zeros((context.rows, *(0,) * len(kind.shape)), kind.dtype))
        return [arrays], unread | failures

    def name(self, sample: int) -> str:
        return self._files.name(sample)

    def path(self, sample: int) -> str:
        return self._files.path(sample)
