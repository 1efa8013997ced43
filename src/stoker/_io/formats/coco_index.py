"""COCO annotations as a few arrays."""

import enum
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._io.listing.file_index import FileIndex
from stoker._ir.tensors import TensorType

Masks = Literal["none", "polygons", "pixels"]


class Units(enum.IntEnum):
    """Those in which annotations reach the model."""

    UNKNOWN = 0  # the program may scale them, or want only the categories
    PIXELS = 1
    RELATIVE = 2


def _is_scaled(annotated: tuple[int, int], decoded: tuple[int, int]) -> bool:
    """Whether the aspect ratios agree, but for rounding to whole pixels."""
    return abs(annotated[0] * decoded[1] - annotated[1] * decoded[0]) < sum(annotated)


def _is_turned(annotated: tuple[int, int], decoded: tuple[int, int]) -> bool:
    swapped = annotated[::-1]
    return swapped == decoded or (_is_scaled(swapped, decoded) and not _is_scaled(annotated, decoded))


def judge_wrong_size(
    annotated: tuple[int, int], decoded: tuple[int, int], units: int = Units.UNKNOWN
) -> Literal["harmless", "doubtful", "damage"]:
    """Images are often resized on purpose. A doubtful one gets a warning, but is never a bad sample."""
    if units == Units.PIXELS or _is_turned(annotated, decoded):
        return "damage"
    return "harmless" if units == Units.RELATIVE and _is_scaled(annotated, decoded) else "doubtful"


def describe_wrong_size(annotated: tuple[int, int], decoded: tuple[int, int], *, is_upright: bool) -> str:
    """Takes heights and widths. `is_upright` says whether the decoder applies the EXIF orientation."""
    sizes = f"its annotations are for an image of {annotated[1]}x{annotated[0]}, but it is {decoded[1]}x{decoded[0]}"
    if not _is_turned(annotated, decoded):
        return f"{sizes}. If it was resized, boxes and masks in pixels do not fit it, but relative ones do"
    hint = f"The decoder {'applies' if is_upright else 'ignores'} an EXIF orientation, and the annotations may not"
    return f"{sizes}, so its boxes and masks may not fit it. {hint}"


@dataclass(frozen=True, eq=False)
class Ragged:
    """A ragged array. The entries of image `i` are `values[offsets[i]:offsets[i + 1]]`."""

    values: Array
    offsets: Array

    @property
    def counts(self) -> Array:
        return np.diff(self.offsets)

    @property
    def type(self) -> TensorType:
        return TensorType(self.values.dtype, (None, *self.values.shape[1:]), "")

    def to_batch(self, samples: Array) -> Batch:
        """Copies the samples' entries into a batch, which its user is free to change."""
        starts = self.offsets[samples]
        counts = self.offsets[samples + 1] - starts
        ends = counts.cumsum()
        taken = self.values.take(np.arange(ends[-1]) + np.repeat(starts + counts - ends, counts), axis=0)
        shapes = np.empty((len(samples), taken.ndim), np.int64)
        shapes[:, 0], shapes[:, 1:] = counts, taken.shape[1:]
        return Batch.from_memory(taken.dtype, "", shapes, taken)


@dataclass(frozen=True, eq=False)
class CocoIndex:
    """The annotations of all images. Fields that were not requested may be None.

    Attributes:
        sizes: Heights and widths. Zeros stand for a size that is not stated, which pixelwise masks do not allow.
        polygons: Each is the number of its box, and a range of its image's `vertices`.
        encodings: Each is the number of its box, and a range of its image's `runs`.
        problems: Why the annotations of some images cannot be used.
    """

    files: FileIndex
    boxes: Ragged
    labels: Ragged
    ids: Array | None = None
    sizes: Array | None = None
    polygons: Ragged | None = None
    vertices: Ragged | None = None
    encodings: Ragged | None = None
    runs: Ragged | None = None
    problems: dict[int, str] = field(default_factory=dict)

    def find_units(self) -> Units:
        """Saved annotations do not record `ratio`, so the boxes must tell."""
        are_large = 4 * np.count_nonzero(self.boxes.values > 2) > self.boxes.values.size
        return Units.PIXELS if are_large or self.runs is not None else Units.RELATIVE

    def to_coordinate_ranges(self) -> "CocoIndex":
        """Returns an index whose polygon ranges count single coordinates instead of vertices."""
        assert self.polygons is not None
        doubled = self.polygons.values * np.array([1, 2, 2], np.int32)
        return replace(self, polygons=Ragged(doubled, self.polygons.offsets))
