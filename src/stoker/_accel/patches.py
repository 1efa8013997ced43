"""Replaces attributes of other libraries, and puts them back."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from stoker._core.callers import warn_user

_MISSING = object()


class Patches:
    """All that one `install()` has changed.

    Attributes:
        warned: The packages whose versions this process, or the one that started it, has warned of.
    """

    def __init__(self, warned: Iterable[str] = ()) -> None:
        self.is_active = True  # a replacement that was imported by name outlives `undo`, and must then stand aside
        self._undoings = ExitStack()
        self.warned = set(warned)

    def set(self, owner: Any, name: str, value: Any) -> None:
        """Sets an attribute of a module or a class. It may be one that the class inherits, or a new one."""
        self.on_undo(_restore, owner, name, value, vars(owner).get(name, _MISSING))
        setattr(owner, name, value)

    def on_undo(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._undoings.callback(function, *arguments)

    def undo(self) -> None:
        self.is_active = False
        self._undoings.close()

    def check_version(self, package: str, version: str, tested: tuple[str, ...], consequence: str) -> bool:
        """Whether `version` is in one of the `tested` series, such as "0.29". Warns once for a package if it is not."""
        if any(f"{version.partition('+')[0]}.".startswith(f"{series}.") for series in tested):
            return True
        if package not in self.warned:
            self.warned.add(package)
            warn_user(f"stoker.accel is tested with {package} {' and '.join(tested)}, not {version}, so {consequence}.")
        return False


# Gets a module once it has been imported.
Patcher = Callable[[ModuleType, Patches], None]


def _restore(owner: Any, name: str, value: Any, original: Any) -> None:
    if vars(owner).get(name) is not value:
        return  # someone has replaced it since, and may call ours
    if original is _MISSING:
        delattr(owner, name)
    else:
        setattr(owner, name, original)
