"""The CPU time and memory of this process and its descendants, from Linux's /proc."""

import contextlib
import os
import re
from pathlib import Path

# Among the fields of /proc/PID/stat that follow the name. The times include those of children that have ended.
_PARENT, _TIMES = 1, slice(11, 15)


def _read_process_tree() -> dict[int, list[bytes]]:
    everyone = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if fields := (path / "stat").read_bytes().rpartition(b")")[2].split():
                everyone[int(path.name)] = fields
    members = [os.getpid()] if os.getpid() in everyone else []
    for member in members:
        members += (process for process, fields in everyone.items() if int(fields[_PARENT]) == member)
    return {member: everyone[member] for member in members}


def read_cpu_seconds() -> float | None:
    ticks = [int(field) for fields in _read_process_tree().values() for field in fields[_TIMES]]
    return sum(ticks) / os.sysconf("SC_CLK_TCK") if ticks else None


def read_memory_bytes() -> int | None:
    """The proportional set size, which counts a page that the processes share once."""
    kibibytes: list[bytes] = []
    for process in _read_process_tree():
        with contextlib.suppress(OSError):
            kibibytes += re.findall(rb"^Pss: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_bytes(), re.MULTILINE)
    return 1024 * sum(map(int, kibibytes)) if kibibytes else None
