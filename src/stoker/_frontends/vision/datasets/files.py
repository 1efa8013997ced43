"""Reads image files: one for `__getitem__`, or a batch for the loader's engine."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from stoker._core.batch import Batch
from stoker._core.context import BatchContext
from stoker._core.errors import UnreadableImageError
from stoker._frontends.vision.tracing.chains import decode_image_files, find_graph_break
from stoker._frontends.vision.tracing.foreign import call_step
from stoker._frontends.vision.tracing.inputs import trace_image_file
from stoker._io.listing.file_index import index_files
from stoker._io.readers.files import FileSource
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.kinds import ImageFile
from stoker._lazy.tracers import Tracer


class SampleReader(Protocol):
    """How the engine reads a kind of data set. Data sets with equal readers can share a batch."""

    @property
    def types(self) -> tuple[TensorType, ...]: ...

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        """Reads each (data set, index) pair. Returns a batch for each of `types`, and the failed rows' errors."""

    def make_tracer(self, *fetched: Tensor) -> Tracer:
        """Makes the tracer that the data set's transform gets from the fetched tensors."""


def _read_files(context: BatchContext, paths: Sequence[str]) -> tuple[Batch, dict[int, str]]:
    (contents, _), failures = FileSource(index_files(paths, None, None)).fetch(context, np.arange(len(paths)))
    return contents, failures


class _ImageFiles:
    types = FileSource.types[:1]

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        contents, failures = _read_files(context, [dataset._path(index) for dataset, index in samples])
        return [contents], failures

    def make_tracer(self, *fetched: Tensor) -> Tracer:
        return trace_image_file(fetched[0])


IMAGE_FILES: SampleReader = _ImageFiles()


def read_image_file(path: str | os.PathLike[str]) -> ImageFile:
    contents, failures = _read_files(make_sample_context(), [name := os.fspath(path)])
    if failures:
        raise UnreadableImageError(name, failures[0])
    return ImageFile(name, contents.sample(0))


def apply_transform(transform: Callable[..., Any] | None, *sample: Any) -> Any:
    """Calls the transform, if any. Only stoker's own get an `ImageFile`: for others it is decoded to a PIL image."""
    if transform is not None and find_graph_break(transform) is None:
        return transform(*sample)
    sample = tuple(map(decode_image_files, sample[:1])) + sample[1:]
    given = sample if len(sample) > 1 else sample[0]
    return given if transform is None else call_step(transform, given, len(sample) > 1)
