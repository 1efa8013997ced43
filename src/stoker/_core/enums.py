"""DALI's enumerations, with its names and numbers."""

import enum
from typing import Any

import numpy as np


class _Enumeration(enum.IntEnum):
    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class DALIDataType(_Enumeration):
    """The type of a tensor's elements."""

    NO_TYPE = -1
    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    UINT64 = 3
    INT8 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    FLOAT16 = 8
    FLOAT = 9
    FLOAT64 = 10
    BOOL = 11
    STRING = 12
    FEATURE = 17
    IMAGE_TYPE = 20
    DATA_TYPE = 21
    INTERP_TYPE = 22
    TENSOR_LAYOUT = 23
    PYTHON_OBJECT = 24


class DALIImageType(_Enumeration):
    """A colour space."""

    RGB = 0
    BGR = 1
    GRAY = 2
    YCbCr = 3
    ANY_DATA = 4


class DALIInterpType(_Enumeration):
    """A resampling filter."""

    INTERP_NN = 0
    INTERP_LINEAR = 1
    INTERP_CUBIC = 2
    INTERP_LANCZOS3 = 3
    INTERP_TRIANGULAR = 4
    INTERP_GAUSSIAN = 5


DType = np.dtype[Any]

# The types that a tensor can have, in the order of DALIDataType.
NUMPY_TYPES: tuple[DType, ...] = tuple(
    map(np.dtype, ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "?"))
)
DALI_TYPES = {dtype: DALIDataType(number) for number, dtype in enumerate(NUMPY_TYPES)}
