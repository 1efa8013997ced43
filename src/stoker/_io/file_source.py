"""Loose files and their labels."""

import numpy as np

from stoker._core.batch import Array, Batch, integers
from stoker._core.frame import Frame
from stoker._graph.tensors import TensorType
from stoker._io.file_index import FileIndex

# Ahead of all decoding, so that the next batch is planned while the threads still work on this one.
_READ_PRIORITY = -1


class FileSource:
    types = (TensorType(np.dtype(np.uint8), (None,), ""), TensorType(np.dtype(np.int32), (1,), ""))

    def __init__(self, index: FileIndex) -> None:
        self._index = index

    def __len__(self) -> int:
        return len(self._index)

    def fetch(self, frame: Frame, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        index = self._index
        starts, ends = index.offsets[samples], index.offsets[samples + 1]
        priority = None if frame.priority is None else _READ_PRIORITY
        owner, addresses, sizes, failures = frame.workers.read_files(
            index.root, index.names, starts, ends, priority, frame.poll
        )
        contents = Batch.from_addresses(self.types[0].dtype, "", integers(sizes)[:, None], integers(addresses), owner)
        labels = Batch.from_array(index.labels[samples, None], private=True)
        return [contents, labels], {row: cause for row, _, cause in failures}

    def name(self, sample: int) -> str:
        return self._index.name(sample)

    def path(self, sample: int) -> str:
        return self._index.path(sample)
