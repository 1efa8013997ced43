"""The feature descriptions of `stoker.tfrecord`."""

import operator
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from stoker._io.readers.tfrecord import DTYPES, FLOAT32, INT64, STRING, Feature

int64: int = INT64
string: int = STRING
float32: int = FLOAT32

_MAX_VALUES = 2**28


def FixedLenFeature(shape: Sequence[int], dtype: int, default_value: Any = None) -> Feature:
    """A feature with the same shape in every record.

    Args:
        shape: Its shape, which the number of values must fit exactly. For a string it is `()` or `[1]`, and the
            output is the string's bytes.
        dtype: `int64`, `float32` or `string`.
        default_value: Stands in where a record has no value for the feature. With None, such a record is an error.
    """
    extents = _check_shape("shape", shape, dtype)
    if dtype == string:
        if any(extent != 1 for extent in extents):
            raise ValueError(f"a string feature holds one string, so its shape must be () or [1], but shape={shape!r}")
        if not isinstance(default_value, str | bytes | None):
            raise TypeError(f"default_value must be a string, but default_value={default_value!r}")
        return Feature(dtype, (None,), default_value.encode() if isinstance(default_value, str) else default_value)
    if default_value is None:
        return Feature(dtype, extents, None)
    try:
        values = np.asarray(default_value).astype(DTYPES[dtype], casting="same_kind")
        return Feature(dtype, extents, np.broadcast_to(values, extents).tobytes())
    except (TypeError, ValueError):
        raise TypeError(
            f"default_value must be {'an integer' if dtype == int64 else 'a number'} or an array of them that fits "
            f"the shape, but default_value={default_value!r}"
        ) from None


@overload
def VarLenFeature(dtype: int, default_value: Any = None, /) -> Feature: ...
@overload
def VarLenFeature(partial_shape: Sequence[int], dtype: int, default_value: Any = None, /) -> Feature: ...
def VarLenFeature(*arguments: Any) -> Feature:
    """A feature with any number of values: `VarLenFeature([partial_shape,] dtype, default_value)`.

    The output's first axis has whatever length the values need, and `partial_shape` gives the other axes. `dtype` is
    `int64` or `float32`. A record without the feature gives an empty output, so `default_value` is never needed.
    """
    if arguments and isinstance(arguments[0], int):
        arguments = ((), *arguments)
    if not 2 <= len(arguments) <= 3:
        raise TypeError("VarLenFeature takes (dtype, default_value) or (partial_shape, dtype, default_value)")
    partial_shape, dtype = arguments[:2]
    extents = _check_shape("partial_shape", partial_shape, dtype)
    if dtype == string:
        raise ValueError("a list of strings cannot be read. For one string, use FixedLenFeature((), string, '')")
    return Feature(dtype, (None, *extents), b"")


def _check_shape(name: str, shape: Sequence[int], dtype: int) -> tuple[int, ...]:
    if type(dtype) is not int or dtype not in (int64, string, float32):
        raise TypeError(f"dtype must be tfrecord.int64, tfrecord.float32 or tfrecord.string, but dtype={dtype!r}")
    try:
        extents = tuple(map(operator.index, shape))
    except TypeError:
        raise TypeError(f"{name} must be a list of integers, but {name}={shape!r}") from None
    if any(extent < 1 for extent in extents) or np.prod(extents, dtype=float) > _MAX_VALUES:
        raise ValueError(f"{name} must have positive extents and at most {_MAX_VALUES} values, but {name}={shape!r}")
    return extents
