"""Sets up the JPEG decoder's seek index from the environment."""

import os
import resource
import warnings
from collections.abc import Mapping
from typing import Any

from stoker import _native
from stoker._core.decode_options import get_physical_memory
from stoker._core.descriptors import hand_over, take_over
from stoker._core.trouble import is_machine_trouble

_BUDGET, _FOLDER = "STOKER_SEEK_INDEX_MIB", "STOKER_SEEK_INDEX_DIR"
_MAX_DEFAULT_BUDGET = 2 * 2**30
_SHARE_OF_MEMORY = 32  # so that eight ranks together take a quarter at most


def _compute_default_budget() -> int:
    memory = get_physical_memory()
    addresses = resource.getrlimit(resource.RLIMIT_AS)[0]
    if addresses != resource.RLIM_INFINITY:
        memory = min(memory, addresses)
    return min(_MAX_DEFAULT_BUDGET, memory // _SHARE_OF_MEMORY)


def start_seek_index(settings: Mapping[str, str]) -> None:
    """Gives this process an empty index, which the processes that it forks from now on share."""
    text, folder = settings.get(_BUDGET, ""), settings.get(_FOLDER, "")
    if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise ValueError(f"{_BUDGET} must be a whole number of MiB, or 0 for no index, but it is {text!r}")
    budget = int(text) * 2**20 if text else _compute_default_budget()
    if budget and (problem := _native.check_entropy_hook()):
        warnings.warn(
            f"the JPEG seek index is off, because {problem}. Images are the same, but decode more slowly. "
            f"Set {_BUDGET}=0 to silence this warning",
            RuntimeWarning,
            stacklevel=2,
        )
        budget = 0
    if folder:
        folder = os.path.abspath(os.path.expanduser(folder))
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            problem = f"{_FOLDER}: the folder {folder!r} cannot be made: {error.strerror}"
            if not is_machine_trouble(error):
                raise ValueError(problem) from None
            warnings.warn(f"{problem}. The seek index stays in memory", RuntimeWarning, stacklevel=2)
    try:
        _native.start_seek_index(budget, os.fsencode(folder))
    except MemoryError:
        raise MemoryError(f"{budget // 2**20} MiB cannot be reserved for the seek index: lower {_BUDGET}") from None


class SeekIndexHandover:
    """A spawned process that gets one among its arguments shares its parent's index from then on."""

    def __reduce__(self) -> tuple[Any, ...]:
        budget, folder, descriptor = _native.describe_seek_index()
        handle = hand_over(descriptor)
        return (SeekIndexHandover, ()) if handle is None else (_join_seek_index, (budget, folder, handle))


def _join_seek_index(budget: int, folder: bytes, handle: Any) -> SeekIndexHandover:
    _native.start_seek_index(budget, folder, take_over(handle))
    return SeekIndexHandover()
