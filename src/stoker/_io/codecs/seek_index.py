"""Sets up the JPEG decoder's seek index from the environment."""

import os
import resource
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from stoker import _native
from stoker._core.decode_options import get_physical_memory
from stoker._core.descriptors import hand_over, take_over
from stoker._core.settings import read_mib
from stoker._core.trouble import is_machine_trouble

_BUDGET, _FOLDER, _GROUP = "STOKER_SEEK_INDEX_MIB", "STOKER_SEEK_INDEX_DIR", "STOKER_SEEK_INDEX_GROUP"
_MAX_DEFAULT_BUDGET = 2 * 2**30
_SHARE_OF_MEMORY = 32  # so that eight ranks together take a quarter at most
_FULL = 0.99  # of the budget, whose last bytes no entry may fit into


def _compute_default_budget() -> int:
    memory = get_physical_memory()
    addresses = resource.getrlimit(resource.RLIMIT_AS)[0]
    if addresses != resource.RLIM_INFINITY:
        memory = min(memory, addresses)
    return min(_MAX_DEFAULT_BUDGET, memory // _SHARE_OF_MEMORY)


def _choose_default_group() -> str:
    """Every launcher runs one script for all ranks. Other programs must neither speed this one up nor hold its part."""
    if hasattr(sys, "ps1"):  # a prompt or a notebook
        return os.urandom(8).hex()
    return os.path.basename(sys.argv[0]) if sys.argv else ""


def start_seek_index(settings: Mapping[str, str]) -> None:
    """Gives this process an empty part of the machine's index, which the processes that it forks from now on share.

    It looks for the other parts at its first lookup.
    """
    budget, folder = read_mib(settings, _BUDGET, "no index"), settings.get(_FOLDER, "")
    if budget is None:
        budget = _compute_default_budget()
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
    group = settings.get(_GROUP) or _choose_default_group()
    try:
        _native.start_seek_index(budget, os.fsencode(folder), group=os.fsencode(group).hex())
    except MemoryError:
        raise MemoryError(f"{budget // 2**20} MiB cannot be reserved for the seek index: lower {_BUDGET}") from None


def count_lookups() -> tuple[int, int]:
    """The hits and the misses of this process and its workers."""
    counts = _native.seek_index_counts()
    return counts["hits"], counts["misses"]


def report_lookups(hits: int = 0, misses: int = 0) -> dict[str, Any]:
    """What `Stats.seek_index` holds. A process that has looked nothing up does not join the others for this."""
    peers, problem, is_full = 0, "", False
    if hits or misses:
        peers, problem = _native.join_seek_group(looks_again=True)
        is_full = _native.seek_index_counts()["bytes"] > _FULL * _native.describe_seek_index()[0]
    return {"hits": hits, "misses": misses, "peers": peers, "problem": problem, "is_full": is_full}


def keep_up_with_peers() -> None:
    """For a process that takes batches from workers, which may end before a rank that only they have met."""
    if any(count_lookups()):
        _native.join_seek_group()


# Workers come and go with the epochs, and their parent may never decode. It has to offer its part in between.
os.register_at_fork(before=_native.join_seek_group)


class SeekIndexHandover:
    """A spawned process that gets one among its arguments shares its parent's index from then on."""

    def __reduce__(self) -> tuple[Any, ...]:
        budget, folder, descriptor, group = _native.describe_seek_index()
        if (handle := hand_over(descriptor)) is None:
            return SeekIndexHandover, ()
        _native.join_seek_group()  # as before a fork
        return _join_seek_index, (budget, folder, handle, group)


def _join_seek_index(budget: int, folder: bytes, handle: Any, group: str | None) -> SeekIndexHandover:
    _native.start_seek_index(budget, folder, take_over(handle), group)
    return SeekIndexHandover()
