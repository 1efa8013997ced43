"""Turns acceleration on and off, in this process and in those that `multiprocessing` starts from it."""

import atexit
import functools
import os
import sys
from types import ModuleType
from typing import Any

from stoker._accel import albumentations, decoders, images, loaders, twins
from stoker._accel.imports import patch_on_import
from stoker._accel.patches import Patches
from stoker._accel.record import record
from stoker._accel.report import format_report
from stoker._lazy.report import set_timer

_PATCHERS = images.PATCHERS, loaders.PATCHERS, decoders.PATCHERS, twins.PATCHERS, albumentations.PATCHERS
# A spawned process unpickles this before it has its parent's `sys.path`, and before it imports the main module.
_JOIN = "import sys; sys.path[:] = path; from stoker._accel.activation import join_parent; join_parent(*settings)"

_patches: Patches | None = None


class _Invitation:
    """Activates the process that unpickles it."""

    def __init__(self, path: list[str], warned: set[str]) -> None:
        self._names = {"path": path, "settings": (record.reports, record.verifies, record.folder, warned)}

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (_JOIN, self._names)


def _patch_spawning(spawn: ModuleType, patches: Patches) -> None:
    """What this function returns is the first thing that a child gets, both under spawn and from a fork server."""
    original = spawn.get_preparation_data

    @functools.wraps(original)
    def get_preparation_data(name: str) -> Any:
        data = original(name)
        return data | {"stoker": _Invitation(data["sys_path"], patches.warned)} if patches.is_active else data

    patches.set(spawn, "get_preparation_data", get_preparation_data)


def _activate(warned: set[str]) -> None:
    global _patches
    if _patches is None:
        _patches = Patches(warned)
        patch_on_import([*_PATCHERS, {"multiprocessing.spawn": _patch_spawning}], _patches)
    set_timer(record.call if record.reports else None)


def join_parent(reports: bool, verifies: bool, folder: str | None, warned: set[str]) -> None:
    record.reports, record.verifies = reports, verifies
    record.join(folder)
    _activate(warned)


def _print_report() -> None:
    if record.is_collector:
        record.collect()
        print(format_report(record, os.environ.get("RANK")), file=sys.stderr, flush=True)
        record.clear()


def install(*, report: bool = False, verify: bool = False) -> None:
    """Runs torch's `DataLoader`, Pillow, OpenCV's decoders, torchvision, timm and Albumentations on stoker.

    It imports none of them, and serves both those that have been imported and those that will be. A second call can
    turn an option on, and changes nothing else.

    Args:
        report: Prints what was fused, what fell back and why, and the time in each, at exit or at `uninstall`.
        verify: Runs the originals beside stoker on some samples, and prints then what differed beyond the bounds.
    """
    record.reports |= bool(report)
    record.verifies |= bool(verify)
    # A fork server imports the main module too, under this name.
    is_server = getattr(sys.modules.get("__mp_main__"), "__name__", None) == "__mp_main__"
    if (report or verify) and record.folder is None and not is_server:
        record.start_collecting()
        atexit.register(_print_report)
    _activate(set())


def uninstall() -> None:
    """Puts back all that `install` has replaced. Loops that have begun go on, and so do lazy images."""
    global _patches
    if _patches is not None:
        patches, _patches = _patches, None
        patches.undo()
        set_timer(None)
        atexit.unregister(_print_report)
        _print_report()
        record.reports = record.verifies = False


def load_ipython_extension(ipython: object) -> None:
    """IPython calls it for `%load_ext stoker.accel`."""
    install()


def unload_ipython_extension(ipython: object) -> None:
    """IPython calls it for `%unload_ext stoker.accel`."""
    uninstall()
