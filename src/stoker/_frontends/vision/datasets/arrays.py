"""Reads images that lie in one array of pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._frontends.vision.tracing.inputs import make_pil_tracer
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType, transpose_view
from stoker._lazy.tracers import Tracer

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def view_pixels(images: Any, name: str, channels_first: bool = False) -> Array:
    """The same memory as NHWC. Raises TypeError or ValueError, which name the array, if it does not hold images."""
    if not isinstance(images, np.ndarray | torch.Tensor):
        raise TypeError(f"{name} must be one array, not a {type(images).__name__}")
    if images.dtype != (torch.uint8 if isinstance(images, torch.Tensor) else np.uint8):
        raise TypeError(f"{name} must hold uint8 pixels, not {images.dtype}")
    if isinstance(images, torch.Tensor) and not images.is_cpu:
        raise ValueError(f"{name} must be on the CPU, not on {images.device}")
    pixels = np.asarray(images)
    if pixels.ndim == 3:
        pixels = pixels[..., None]
    elif pixels.ndim == 4 and channels_first:
        pixels = pixels.transpose(0, 2, 3, 1)
    if pixels.ndim != 4 or pixels.shape[3] not in _MODES or 0 in pixels.shape[1:]:
        layout = "NCHW" if channels_first else "NHWC"
        raise ValueError(f"{name} must be NHW, or {layout} with 1 to 4 channels, but has the shape {(*images.shape,)}")
    return pixels


@dataclass(frozen=True)
class ArrayReader:
    """The `SampleReader` of data sets whose `_view_pixels` gives an NHWC array.

    Attributes:
        planar: Whether samples are fetched as CHW. Any array can be read in either way, but its own is a plain copy.
    """

    channels: int
    planar: bool = field(compare=False)

    @classmethod
    def from_pixels(cls, pixels: Array) -> "ArrayReader":
        return cls(pixels.shape[3], pixels.shape[3] > 1 and abs(pixels.strides[3]) > abs(pixels.strides[2]))

    @property
    def types(self) -> tuple[TensorType, ...]:
        shape = (self.channels, None, None) if self.planar else (None, None, self.channels)
        return (TensorType(np.dtype(np.uint8), shape, "CHW" if self.planar else "HWC"),)

    def _gather(self, dataset: Any, indices: Sequence[int]) -> Array:
        """A copy, since the user may write to the array while the batch is under way."""
        pixels = dataset._view_pixels()
        if pixels.shape[3] != self.channels:
            raise RuntimeError("the number of channels of the data set's images has changed during the loop")
        pixels = pixels.transpose(0, 3, 1, 2) if self.planar else pixels
        return np.ascontiguousarray(pixels[np.array(indices, np.int64)])

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        datasets, indices = zip(*samples, strict=True)
        layout, distinct = self.types[0].layout, dict(zip(map(id, datasets), datasets, strict=True))
        if len(distinct) == 1:
            return [Batch.from_array(self._gather(datasets[0], indices), layout, private=True)], {}
        found: dict[int, Array] = {}
        for dataset in distinct.values():
            rows = [row for row, other in enumerate(datasets) if other is dataset]
            found.update(zip(rows, self._gather(dataset, [indices[row] for row in rows]), strict=True))
        return [Batch.from_samples([found[row] for row in range(len(samples))], layout)], {}

    def check(self, dataset: Any, index: int) -> None:
        """Pixels are always readable."""

    def make_tracer(self, *fetched: Tensor) -> Tracer:
        pixels = transpose_view(fetched[0], (1, 2, 0), "HWC") if self.planar else fetched[0]
        return make_pil_tracer(pixels, _MODES[self.channels], 0)
