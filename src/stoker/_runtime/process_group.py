"""The job's `torch.distributed` group, if the program has made one. torch is never imported for it.

Ranks tell each other things through its key-value store. A collective would hang if only some of them came to it.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

# A store whose host has vanished stays silent for the group's time-out, which is half an hour.
_PATIENCE_SECONDS = 10.0
_unusable_groups: list[Any] = []


def _find_group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    return getattr(getattr(distributed, "group", None), "WORLD", None)


# A forked child shares its parent's connection to the store, and would garble it.
os.register_at_fork(after_in_child=lambda: _unusable_groups.append(_find_group()))


def count_processes() -> int:
    """The job's world size, or 0 if nothing tells it."""
    if (group := _find_group()) is not None:
        return int(group.size())
    return int(size) if (size := os.environ.get("WORLD_SIZE", "")).isdecimal() else 0


def has_store() -> bool:
    return (group := _find_group()) is not None and not any(group is other for other in _unusable_groups)


def _get_store(group: Any) -> Any:
    distributed = sys.modules["torch.distributed"]
    if distributed.get_backend() == "mpi":
        return None  # its store is only a placeholder
    if hasattr(group, "get_group_store"):
        return group.get_group_store()
    return distributed.distributed_c10d._get_default_store()  # older torch has no public way


def call_store(name: str, function: Callable[[Any, str], T]) -> T | None:
    """Calls `function` with the store and the key for `name`. It gives None if there is no store that answers.

    A job that is losing its machines must still be able to go on and to save, so this neither raises nor waits long.
    """
    if not has_store():
        return None
    group, results = _find_group(), []
    key = f"stoker/{os.environ.get('TORCHELASTIC_RESTART_COUNT', '')}/{name}"  # torchrun's store outlives the workers

    def call() -> None:
        with suppress(Exception):  # each kind of store has its own errors
            if (store := _get_store(group)) is not None:
                results.append(function(store, key))

    thread = threading.Thread(target=call, name="stoker-store", daemon=True)
    with suppress(RuntimeError):  # no thread starts while the interpreter exits
        thread.start()
        thread.join(_PATIENCE_SECONDS)
    if thread.is_alive():
        _unusable_groups.append(group)
    return results[0] if results else None
