"""The engine's batch: samples of one type and layout, whose shapes may differ."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._core.enums import DType

Array = NDArray[Any]
Shape = tuple[int, ...]


def as_int64(data: bytes) -> NDArray[np.int64]:
    """Views bytes that the native core returned as int64."""
    return np.frombuffer(data, np.int64)


def accumulate(counts: Array) -> Array:
    """Where each of some consecutive runs starts, and then their end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def view_bytes(address: int, size: int, owner: object) -> Array:
    """A uint8 view of the memory at an address, which keeps `owner` alive."""
    memory: Any = _native.Memory(address, size, owner)
    return np.frombuffer(memory, np.uint8)


def _are_all_equal(shapes: Array) -> bool:
    """False for no shapes. Comparing bytes takes a fraction of the time that NumPy needs to start."""
    return len(shapes) == 1 or (len(shapes) > 0 and shapes[1:].tobytes() == shapes[:-1].tobytes())


class Batch:
    """A batch of samples, called rows. Each is contiguous in memory, but they need not be adjacent to each other.

    Attributes:
        array: All samples as one array, if they have one shape and are adjacent in memory. Otherwise None.
        private: Whether the engine allocated the memory, so that it is safe to write in place.
        source_of: Maps a row to the name of its source, such as a file's path.
        largest: The batch's largest extent on each axis, repeated for each row. Only the `settle` operator sets it.
        members: Maps a user's sample index to a row, as one list for all rows or one each. Also set by `settle`.
        annotated_sizes: For image files, the heights and widths that their annotations state, or zeros. The COCO
            reader adds their `Units` as a third column.
    """

    __slots__ = (
        "_addresses",
        "_owner",
        "_shapes",
        "annotated_sizes",
        "array",
        "dtype",
        "largest",
        "layout",
        "members",
        "ndim",
        "private",
        "rows",
        "source_of",
    )
    largest: Array
    members: Array
    on_gpu = False

    def __init__(self, dtype: DType, layout: str, rows: int, ndim: int, owner: object) -> None:
        self.dtype = dtype
        self.layout = layout
        self.rows = rows
        self.ndim = ndim
        self.array: Array | None = None
        self.private = False
        self.source_of: Callable[[int], str] | None = None
        self.annotated_sizes: Array | None = None
        self._owner = owner
        self._shapes: Array | None = None
        self._addresses: Array | None = None

    @classmethod
    def from_array(cls, array: Array, layout: str = "", *, private: bool = False) -> Self:
        """Wraps a C-contiguous array whose first axis is the batch axis."""
        batch = cls(array.dtype, layout, len(array), array.ndim - 1, array)
        batch.array = array
        batch.private = private
        return batch

    @classmethod
    def from_samples(cls, samples: Sequence[Array], layout: str = "") -> Self:
        """Takes C-contiguous arrays of one type and number of axes, at least one, without copying them."""
        return cls(samples[0].dtype, layout, len(samples), samples[0].ndim, list(samples))

    @classmethod
    def from_addresses(cls, dtype: DType, layout: str, shapes: Array, addresses: Array, owner: object) -> Self:
        batch = cls(dtype, layout, len(shapes), shapes.shape[1], owner)
        batch._shapes, batch._addresses = shapes, addresses
        return batch

    @classmethod
    def from_memory(cls, dtype: DType, layout: str, shapes: Array, memory: Any) -> Self:
        """Wraps a buffer that the engine allocated, in which the samples lie back to back."""
        if _are_all_equal(shapes):
            return cls.from_array(np.ndarray((len(shapes), *shapes[0].tolist()), dtype, memory), layout, private=True)
        sizes = shapes.prod(axis=1) * dtype.itemsize
        return cls.from_addresses(dtype, layout, shapes, _native.address_of(memory) + sizes.cumsum() - sizes, memory)

    @property
    def shapes(self) -> Array:
        """The samples' shapes, as int64 of shape (rows, ndim)."""
        if self._shapes is None:
            shapes = np.empty((self.rows, self.ndim), np.int64)
            shapes[:] = self.array.shape[1:] if self.array is not None else [s.shape for s in self.samples()]
            self._shapes = shapes
        return self._shapes

    @property
    def addresses(self) -> Array:
        if self._addresses is None:
            if self.array is not None:
                start, size = _native.address_of(self.array), math.prod(self.array.shape[1:]) * self.dtype.itemsize
                if size and self.rows > 1:
                    self._addresses = np.arange(start, start + self.rows * size, size)
                else:
                    self._addresses = np.array([start] * self.rows, np.int64)
            else:
                self._addresses = np.array([_native.address_of(sample) for sample in self.samples()], np.int64)
        return self._addresses

    @property
    def borrowed(self) -> bool:
        """Whether the memory may belong to the user, such as an array that was fed to the pipeline."""
        return isinstance(self._owner, list) or (self.array is not None and not self.private)

    def uniform_shape(self) -> Shape | None:
        """The shape of every sample, or None if they differ."""
        if self.array is not None:
            return self.array.shape[1:]
        shapes = self.shapes
        return tuple(shapes[0].tolist()) if _are_all_equal(shapes) else None

    def sample(self, row: int) -> Array:
        """A view of one sample, which keeps the memory alive."""
        if self.array is not None:
            return self.array[row, ...]
        if isinstance(self._owner, list):
            sample: Array = self._owner[row]
            return sample
        shape = self.shapes[row].tolist()
        memory: Any = _native.Memory(int(self.addresses[row]), math.prod(shape) * self.dtype.itemsize, self._owner)
        return np.ndarray(shape, self.dtype, memory)

    def samples(self) -> list[Array]:
        return [self.sample(row) for row in range(self.rows)]

    def dense(self) -> Array:
        """All samples as one array, copied only if they are scattered. Their shapes must be equal."""
        return self.array if self.array is not None else np.stack(self.samples())

    def take(self, rows: Sequence[int] | Array) -> "Batch":
        """A batch of the given rows, without a copy. There must be at least one."""
        return Batch.from_samples([self.sample(row) for row in rows], self.layout)

    def replace_rows(self, rows: Sequence[int], replacements: Sequence[Array]) -> "Batch":
        """A batch with other samples in the given rows. It may be this batch, changed in place."""
        if self.annotated_sizes is not None:
            self.annotated_sizes[list(rows)] = 0
        if self.private and self.array is not None and all(s.shape == self.array.shape[1:] for s in replacements):
            for row, sample in zip(rows, replacements, strict=True):
                self.array[row] = sample
            return self
        samples = self.samples()
        for row, sample in zip(rows, replacements, strict=True):
            samples[row] = sample
        batch = Batch.from_samples(samples, self.layout)
        if batch.uniform_shape() is not None:
            batch = Batch.from_array(batch.dense(), self.layout, private=True)
        batch.annotated_sizes = self.annotated_sizes
        return batch
