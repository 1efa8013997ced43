"""Reads image files: one for `__getitem__`, or a batch for the loader's engine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError, UnreadableImageError
from stoker._frontends.vision.datasets.errors import add_pillows_class, make_read_error
from stoker._frontends.vision.tracing.inputs import make_pil_tracer
from stoker._io.listing.file_index import index_files
from stoker._io.readers.files import FileSource, read_file
from stoker._ir.primitives import DecodedColor, Tensor
from stoker._ir.tensors import TensorType
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.image.decoders import DATASET_DECODER, DatasetDecoder
from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.strict import open_strictly
from stoker._lazy.image.switches import resolve_max_pixels
from stoker._lazy.tracers import Tracer
from stoker._ops.decoding import decode_image, read_if_deferred


class SampleReader(Protocol):
    """How the engine reads a kind of data set. Data sets with equal readers can share a batch."""

    @property
    def types(self) -> tuple[TensorType, ...]: ...

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        """Reads each (data set, index) pair. Returns a batch for each of `types`, and the failed rows' errors."""

    def make_tracer(self, *fetched: Tensor) -> Tracer:
        """Makes the tracer that the data set's transform gets from the fetched tensors."""

    def check(self, dataset: Any, index: int) -> None:
        """Raises what the data set itself would, if it cannot read the sample."""


@dataclass(frozen=True)
class ImageFiles:
    decoder: DatasetDecoder = DATASET_DECODER
    types = FileSource.types[:1]

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        context.max_pixels = resolve_max_pixels(context.max_pixels)
        paths = [dataset._path(index) for dataset, index in samples]
        source = FileSource(index_files(paths, None, None), defers_large=True)
        (contents, _), failures = source.fetch(context, np.arange(len(paths)))
        if any(hasattr(dataset, "_annotated_size") for dataset, _ in samples):
            sizes = [d._annotated_size(index) if hasattr(d, "_annotated_size") else (0, 0) for d, index in samples]
            contents.annotated_sizes = np.array(sizes)
        return [contents], failures

    def make_tracer(self, *fetched: Tensor) -> Tracer:
        pixels = decode_image(
            fetched[0], DecodedColor.RGB, np.dtype(np.uint8), upright=False, fast_idct=False, decoder=self.decoder
        )
        return make_pil_tracer(pixels, "RGB", 0)

    def check(self, dataset: Any, index: int) -> None:
        read_image_file(dataset._path(index), self.decoder)


IMAGE_FILES: SampleReader = ImageFiles()


def open_image_bytes(content: Array, name: str, decoder: DatasetDecoder = DATASET_DECODER) -> LazyImage:
    try:
        return open_strictly(content, name, decoder)
    except UnreadableImageError as error:
        raise add_pillows_class(error, content) from None


def read_image_file(path: str | os.PathLike[str], decoder: DatasetDecoder = DATASET_DECODER) -> LazyImage:
    context, name = make_sample_context(), os.fspath(path)
    try:
        content = read_if_deferred(context, read_file(context, name, defers_large=True), decoder)
    except BadSampleError as error:
        raise make_read_error(name, error) from None
    return open_image_bytes(content, name, decoder)
