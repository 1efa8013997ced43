"""The limits that Linux's control groups put on this process, as in a container or a cluster's job."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_PROCESS = Path("/proc/self")
# The files that hold a quota and its period, by the type of the file system: version 2, and version 1.
_LIMIT_FILES = {"cgroup2": ("cpu.max",), "cgroup": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


def read_core_quotas() -> list[int]:
    """The CPU quotas, in whole cores, of the process's group and of the groups that contain it."""
    quotas = []
    with contextlib.suppress(OSError, ValueError, IndexError):
        for folder, kind in _find_group_folders():
            with contextlib.suppress(OSError, ValueError):  # no limit is "max", -1 or no file
                quota, period = map(int, " ".join((folder / name).read_text() for name in _LIMIT_FILES[kind]).split())
                if quota > 0 and period > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def _read_lines(name: str) -> list[str]:
    return os.fsdecode((_PROCESS / name).read_bytes()).splitlines()


def _unescape(path: str) -> Path:
    return Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path))


def _find_group_folders() -> Iterator[tuple[Path, str]]:
    groups = {}
    for _, controllers, path in (line.split(":", 2) for line in _read_lines("cgroup")):
        if not controllers or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = Path(path)
    for fields in (line.split(" ") for line in _read_lines("mountinfo") if " - cgroup" in line):
        if (kind := fields[fields.index("-") + 1]) in groups:
            # A container's mount shows only a part of the tree, and may not tell where its group is in that.
            shown, mounted, group = _unescape(fields[3]), _unescape(fields[4]), groups[kind]
            inside = group.relative_to(shown) if group.is_relative_to(shown) and ".." not in group.parts else Path()
            yield from ((mounted / part, kind) for part in (inside, *inside.parents))
