"""COCO's run-length encoding of a mask."""

import reprlib
from typing import Any

import numpy as np

from stoker._core.batch import Array

_MORE, _NEGATIVE, _DIGIT, _DIGIT_BITS = 32, 16, 31, 5
_MAX_DIGITS = 7


def _unpack(text: str) -> Array:
    """Signed numbers in base 32, lowest digit first. From the fourth on, each is added to the last but one."""
    codes = np.frombuffer(text.encode("ascii", "backslashreplace"), np.uint8).astype(np.int64) - ord("0")
    if not text or not text.isascii() or codes.min() < 0 or codes.max() >= 2 * _MORE or codes[-1] & _MORE:
        raise ValueError(f"the counts of its segmentation are damaged: {reprlib.repr(text)}")
    ends = np.flatnonzero(codes < _MORE) + 1
    digits = np.diff(ends, prepend=0)
    if digits.max() > _MAX_DIGITS:
        raise ValueError("the counts of its segmentation hold a run that is longer than any image")
    digit_positions = np.arange(len(codes)) - np.repeat(ends - digits, digits)
    runs: Array = np.add.reduceat((codes & _DIGIT) << (_DIGIT_BITS * digit_positions), ends - digits)
    runs -= np.where(codes[ends - 1] & _NEGATIVE, 1 << (_DIGIT_BITS * digits), 0)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def read_runs(segmentation: dict[str, Any], height: int, width: int) -> Array:
    """Returns the run lengths as uint32, after checking that they cover the image exactly."""
    if (size := segmentation.get("size")) != [height, width]:
        raise ValueError(f"its segmentation has the size {reprlib.repr(size)}, but the image has {[height, width]}")
    counts = segmentation.get("counts")
    runs = _unpack(counts) if isinstance(counts, str) else np.array(counts if isinstance(counts, list) else None)
    if runs.ndim != 1 or runs.dtype.kind not in "if" or not ((runs >= 0) & (runs < 2**32)).all() or (runs % 1).any():
        raise ValueError(f"the counts of its segmentation must be lengths, but are {reprlib.repr(counts)}")
    if (covered := int(runs.sum())) != height * width:
        raise ValueError(f"the counts of its segmentation cover {covered} pixels, but the image has {height * width}")
    return runs.astype(np.uint32)
