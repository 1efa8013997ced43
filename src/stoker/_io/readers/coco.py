"""Images with COCO annotations."""

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._io.formats.coco_index import CocoIndex
from stoker._io.readers.files import FileSource
from stoker._ir.tensors import TensorType


class CocoSource:
    """Outputs the files, then the index's ragged fields in their order, then the sizes if it has runs, and the ids."""

    def __init__(self, index: CocoIndex) -> None:
        self._index, self._files = index, FileSource(index.files)
        self.remote = index.files.remote
        ragged = (index.boxes, index.labels, index.polygons, index.vertices, index.encodings, index.runs)
        self._ragged = [part for part in ragged if part is not None]
        self._annotated_sizes = None if index.sizes is None else np.insert(index.sizes, 2, index.find_units(), axis=1)
        self._mask_sizes = None if index.runs is None else index.sizes
        self._dense = [part.reshape(len(self), -1) for part in (self._mask_sizes, index.ids) if part is not None]
        self.types = (
            FileSource.types[0],
            *(part.type for part in self._ragged),
            *(TensorType(part.dtype, part.shape[1:], "") for part in self._dense),
        )

    def __len__(self) -> int:
        return len(self._files)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        (contents, _), failures = self._files.fetch(context, samples)
        if self._annotated_sizes is not None:
            contents.annotated_sizes = self._annotated_sizes[samples]
        if (sizes := self._mask_sizes) is not None:
            for row in np.flatnonzero(sizes[samples].prod(axis=1, dtype=np.int64) > context.max_pixels).tolist():
                height, width = sizes[samples[row]]
                failures[row] = (
                    f"its annotated size is {width}x{height}, above the limit of {context.max_pixels} pixels"
                )
        if problems := self._index.problems:
            failures.update(
                (row, problems[sample]) for row, sample in enumerate(samples.tolist()) if sample in problems
            )
        dense = [Batch.from_array(part[samples], private=True) for part in self._dense]
        return [contents, *(part.to_batch(samples) for part in self._ragged), *dense], failures

    def defer_large_files(self) -> None:
        self._files.defer_large_files()

    def name(self, sample: int) -> str:
        return self._files.name(sample)

    def path(self, sample: int) -> str:
        return self._files.path(sample)
