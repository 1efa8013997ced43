"""The public views of a sample and of a batch."""

from typing import Any, Self

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.enums import DALI_TYPES, DALIDataType


class TensorCPU:
    def __init__(self, array: Array, layout: str = "") -> None:
        self._array = array
        self._layout = layout

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class TensorListCPU:
    _batch: Batch

    @classmethod
    def _of(cls, batch: Batch) -> Self:
        tensors = cls.__new__(cls)
        tensors._batch = batch
        return tensors

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._batch.dtype]

    def __len__(self) -> int:
        return self._batch.rows

    def layout(self) -> str:
        return self._batch.layout

    def at(self, index: int) -> Array:
        return self._batch.sample(index)

    def as_array(self) -> Array:
        return self._batch.dense()

    def as_tensor(self) -> TensorCPU:
        return TensorCPU(self.as_array())
