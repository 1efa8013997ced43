"""The kinds of argument that take DALI's enumerations. `stoker._ops.arguments` has the others."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType, DALIInterpType, DType
from stoker._ir.columns import PlannedInt
from stoker._ops.arguments import ArgumentKind, Rule, kind_of


def _to_dtype(value: Any) -> DType:
    if isinstance(value, int) and 0 <= value < len(NUMPY_TYPES) and type(value) in (int, DALIDataType):
        return NUMPY_TYPES[value]
    if isinstance(value, type | np.dtype) and np.dtype(value) in DALI_TYPES:
        return np.dtype(value)
    raise TypeError("a numeric type such as types.FLOAT or types.UINT8")


_KNOWN_FILTER = Rule(lambda values: np.isin(values, list(DALIInterpType)), "a DALIInterpType")

DataType = Annotated[DType, ArgumentKind(_to_dtype, "DALIDataType")]
SampleInterpType = Annotated[PlannedInt, replace(kind_of(DALIInterpType), column_type=np.int64, rules=(_KNOWN_FILTER,))]
