"""Makes files in memory, and hands descriptors to a process that is being spawned, or started by a fork server."""

import os
import sys
import tempfile
import weakref
from typing import Any

# For each start of a process. An object may be pickled in several copies, and `spawn` refuses a descriptor twice.
_handles: "weakref.WeakKeyDictionary[Any, dict[int, Any]]" = weakref.WeakKeyDictionary()


def create_anonymous_file(label: str = "stoker") -> int:
    """Creates a file without a name, so that nothing is left behind and the size of /dev/shm does not limit it."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(label)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def hand_over(descriptor: int) -> Any:
    """A handle to put into the pickle that is being written, or None if that does not start a process."""
    context = sys.modules.get("multiprocessing.context")
    if descriptor < 0 or context is None or (start := context.get_spawning_popen()) is None:
        return None
    handles = _handles.setdefault(start, {})
    if descriptor not in handles:
        handles[descriptor] = context.reduction.DupFd(descriptor)
    return handles[descriptor]


def take_over(handle: Any) -> int:
    """In the new process. The descriptor must stay open, since others may have got the same handle."""
    descriptor: int = handle.detach()
    os.set_inheritable(descriptor, False)
    return descriptor
