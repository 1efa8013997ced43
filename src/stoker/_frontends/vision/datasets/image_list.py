"""A data set of images that the user lists."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._frontends.vision.datasets.arrays import ArrayReader, view_pixels
from stoker._frontends.vision.datasets.base import (
    Function,
    StandardTransform,
    VisionDataset,
    describe_computed,
    describe_override,
)
from stoker._frontends.vision.datasets.files import IMAGE_FILES, SampleReader, open_image_bytes, read_image_file
from stoker._ir.primitives import Tensor
from stoker._lazy.image.switches import resolve_max_pixels
from stoker._lazy.tracers import Tracer

_PATHS = str, os.PathLike
_BYTES = bytes, bytearray, memoryview


def _to_sequence(values: Any, name: str) -> Any:
    """Something that is indexed by position, which a column of pandas is not."""
    if isinstance(values, (*_PATHS, *_BYTES, dict, set, frozenset)) or not isinstance(values, Iterable):
        raise TypeError(f"ImageList: {name} must be a list or an array, not a {type(values).__name__}")
    if isinstance(values, list | np.ndarray | torch.Tensor):
        return values
    return np.asarray(values) if hasattr(values, "__array__") else list(values)


def _holds_pixels(images: Any) -> bool:
    return isinstance(images, torch.Tensor) or (isinstance(images, np.ndarray) and images.dtype.kind not in "OUT")


def _to_array(content: bytes | bytearray | memoryview) -> Array:
    """It copies what is not `bytes`, since that may change before it is decoded."""
    return np.frombuffer(bytes(content), np.uint8)


class _EncodedImages:
    """Reads lists in which some or all files are in memory."""

    types = IMAGE_FILES.types

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        context.max_pixels = resolve_max_pixels(context.max_pixels)
        contents = [dataset.images[index] for dataset, index in samples]
        rows = [row for row, content in enumerate(contents) if isinstance(content, _PATHS)]
        contents = [_to_array(b"" if isinstance(content, _PATHS) else content) for content in contents]
        failures: dict[int, str] = {}
        if rows:
            (files,), failures = IMAGE_FILES.fetch(context, [samples[row] for row in rows])
            for at, row in enumerate(rows):
                contents[row] = contents[row] if at in failures else files.sample(at)
        return [Batch.from_samples(contents)], {rows[at]: cause for at, cause in failures.items()}

    def make_tracer(self, *fetched: Tensor) -> Tracer:
        return IMAGE_FILES.make_tracer(*fetched)

    def check(self, dataset: Any, index: int) -> None:
        dataset._image(index)


_ENCODED_IMAGES = _EncodedImages()


class ImageList(VisionDataset):
    """Images and their targets, which the loader compiles like an `ImageFolder`. The transform gets PIL images.

    Args:
        images: Paths, URLs or the bytes of image files, which become RGB. Or one array or tensor of uint8 pixels, NHW
            or NHWC, which become L, LA, RGB or RGBA by their channels. A list or an array is not copied.
        targets: One for each image, of any type. By default an image's target is its index.
        transform: Changes the image.
        target_transform: Changes the target.
    """

    def __init__(
        self,
        images: Any,
        targets: Any = None,
        transform: Function | None = None,
        target_transform: Function | None = None,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.images = _to_sequence(images, "images")
        self.targets = None if targets is None else _to_sequence(targets, "targets")
        self._choose_reader()

    def _check_lengths(self) -> None:
        if self.targets is not None and len(self.targets) != len(self.images):
            raise ValueError(f"ImageList: there are {len(self.images)} images, but {len(self.targets)} targets")

    def _choose_reader(self) -> SampleReader:
        """Also checks the attributes, which the user may have changed."""
        self._check_lengths()
        if _holds_pixels(self.images):
            return ArrayReader.from_pixels(self._view_pixels())
        kinds = set(map(type, self.images))
        if wrong := {kind for kind in kinds if not issubclass(kind, (*_PATHS, *_BYTES))}:
            index, item = next(pair for pair in enumerate(self.images) if type(pair[1]) in wrong)
            raise TypeError(
                f"ImageList: images[{index}] must be a path, a URL or a file's bytes, not a {type(item).__name__}. "
                "Give pixels as one array"
            )
        if "" in self.images:
            raise ValueError(f"ImageList: images[{list(self.images).index('')}] is an empty path")
        return IMAGE_FILES if all(issubclass(kind, _PATHS) for kind in kinds) else _ENCODED_IMAGES

    @property
    def _sample_reader(self) -> SampleReader:  # type: ignore[override]
        return self._choose_reader()

    def _separate_transforms(self) -> StandardTransform | str:
        reason = describe_override(self, ImageList, "__getitem__", "__getitems__", "_image")
        reason = reason or describe_computed(self, "transform", "target_transform")
        return reason or StandardTransform(self.transform, self.target_transform)

    def _view_pixels(self) -> Array:
        return view_pixels(self.images, "ImageList: images")

    def _path(self, index: int) -> str:
        item = self.images[index]
        return os.fsdecode(item) if isinstance(item, _PATHS) else f"images[{index}]"

    def _target(self, index: int) -> Any:
        return range(len(self.images))[index] if self.targets is None else self.targets[index]

    def _image(self, index: int) -> PIL.Image.Image:
        if _holds_pixels(self.images):
            pixels = self._view_pixels()[int(index)]
            return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        item = self.images[index]
        if isinstance(item, _PATHS):
            return read_image_file(self._path(index))
        return open_image_bytes(_to_array(item), self._path(index))

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        self._check_lengths()
        return StandardTransform(self.transform, self.target_transform)(self._image(index), self._target(index))

    def __len__(self) -> int:
        return len(self.images)
