"""Checks the values of a call, and gives them the forms that transforms work on."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeGuard

import numpy as np
from numpy import ndarray

from stoker._core.batch import Array, Shape
from stoker._core.enums import DALI_TYPES
from stoker._core.stored import stored_as

# For each target with pixels: its kind, and the axes in front of an image's.
PIXELS = {
    "image": ("image", ""),
    "images": ("image", "N"),
    "volume": ("image", "D"),
    "volumes": ("image", "ND"),
    "mask": ("mask", ""),
    "masks": ("mask", "N"),
    "mask3d": ("mask", "D"),
    "masks3d": ("mask", "ND"),
}
# For the others, the columns that transforms work on.
ROWS = {"bboxes": 4, "keypoints": 5}
_DTYPES = frozenset(DALI_TYPES)


@stored_as("albumentations/missing-target")
class MissingTargetError(KeyError, ValueError):
    """Albumentations raises either, depending on who notices."""

    __str__ = Exception.__str__


class Unusable:
    """Stands in for a value that breaks a rule, and raises once a built-in transform wants it. User code gets it."""

    def __init__(self, value: Any, error: Exception) -> None:
        vars(self).update(value=value, error=error)

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise self.error

    def __getattr__(self, name: str) -> NoReturn:
        raise self.error

    def __len__(self) -> int:
        raise self.error


class Conversion(NamedTuple):
    """A value that was `given` in another form than it is worked on, with the way back for a result."""

    given: Any
    made: Any
    restore: Callable[[Any], Any] | None = None


def is_plain(value: Any) -> TypeGuard[Array]:
    """Whether it is one image or mask that needs no conversion."""
    if type(value) is not ndarray:
        return False
    return 1 < value.ndim < 4 and value.size > 0 and value.dtype in _DTYPES and value.flags.c_contiguous


def is_plain_call(data: dict[str, Any], checks_sizes: bool) -> bool:
    """Whether it has a plain image, and besides that at most a plain mask."""
    if not is_plain(image := data.get("image")):
        return False
    if len(data) == 1:
        return True
    if len(data) > 2 or not is_plain(mask := data.get("mask")):
        return False
    return not checks_sizes or mask.shape[:2] == image.shape[:2]


def _stack(key: str, arrays: Any) -> Array:
    for number, array in enumerate(arrays):
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{key}[{number}] must be a NumPy array, not {type(array).__name__}")
        if array.shape != arrays[0].shape:
            raise ValueError(f"all {key} must have one shape, but there are {arrays[0].shape} and {array.shape}")
    return np.array(arrays)


def check_pixels(key: str, value: Any, axes: str) -> Array:
    if len(axes) == 1 and isinstance(value, list | tuple):
        value = _stack(key, value)
    if not isinstance(value, np.ndarray):
        advice = ", and ToTensorV2 must come last" if type(value).__name__ == "Tensor" else ""
        raise TypeError(
            f"{key} must be a NumPy array{' or a list of them' * (axes == 'N')}, not {type(value).__name__}{advice}"
        )
    if value.ndim - len(axes) not in (2, 3):
        error = TypeError if axes else ValueError
        raise error(f"{key} must have the axes {axes}HW or {axes}HWC, but its shape is {value.shape}")
    if 0 in value.shape[len(axes) :]:
        raise ValueError(f"{key} must have at least one row, column and channel, but its shape is {value.shape}")
    if (dtype := value.dtype.newbyteorder("=")) not in _DTYPES:
        raise TypeError(f"{key} must hold integers, floats of up to 64 bits or booleans, not {value.dtype}")
    return np.asarray(value, dtype)


def split_volumes(counts: Shape, stack: Any) -> Any:
    return stack.reshape(*counts, *stack.shape[1:])


def drop_channel(mask: Any) -> Any:
    """Its only one, which is first in a transposed tensor."""
    return mask[..., :0] if mask.shape[-1] == 1 else mask[:0]


def convert_rows(key: str, name: str, value: Any) -> Conversion:
    """For rows that no processor has prepared. Key points get the columns that they lack."""
    try:
        rows = np.array(value, np.float32)
    except (TypeError, ValueError):
        rows = np.zeros(1, np.float32)
    width, least = ROWS[name], 4 if name == "bboxes" else 2
    if rows.shape[:1] != (0,) and (rows.ndim != 2 or rows.shape[1] < least):
        raise ValueError(f"{key} must be rows of at least {least} numbers, unless a Compose has parameters for them")
    given = rows.shape[-1]
    if len(rows) and given < width:
        rows = np.pad(rows, ((0, 0), (0, width - given)))

    def restore(result: Array) -> Any:
        result = np.ascontiguousarray(result[:, :given]) if given < width else result
        return result if isinstance(value, np.ndarray) else result.tolist()

    return Conversion(value, rows, restore)
