"""Tries stoker's decoder, and else calls the original."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._accel.patches import Patches
from stoker._accel.record import record
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._lazy.report import Event

ARGUMENTS = "these arguments are left to the original"


class Declined(Exception):
    """Has the reason why the original takes this call."""


def _compare(ours: Any, theirs: Any) -> str | None:
    if theirs is None or ours.shape != theirs.shape:
        return f"the shape is {(*ours.shape,)}, and the original gives {theirs if theirs is None else (*theirs.shape,)}"
    most = np.abs(np.asarray(ours).astype(int) - np.asarray(theirs)).max()
    return f"values differ by up to {most}, where none may" if most else None


def accelerate(name: str, original: Any, decode: Callable[..., Any], patches: Patches) -> Callable[..., Any]:
    fused = Event("fused", name, "")

    def call(*arguments: Any, **options: Any) -> Any:
        if not patches.is_active:
            return original(*arguments, **options)
        try:
            result = record.call(fused, decode, *arguments, **options)
        except Declined as declined:
            reason = str(declined)
        except (BadSampleError, OSError) as error:
            raise_if_machine_trouble(error)  # OpenCV would answer None, as for a bad file
            reason = "a file that is missing, damaged, interlaced or huge"
        else:
            if record.wants_check(name):
                record.add_check(name, _compare(result, original(*arguments, **options)))
            return result
        return record.call(Event("fallback", name, "", reason), original, *arguments, **options)

    return call
