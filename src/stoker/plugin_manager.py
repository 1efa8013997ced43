"""DALI's compiled plug-ins link against DALI itself. Loading one says so."""

from typing import NoReturn

from stoker._core.public import publish as _publish

__all__ = ["load_library"]


def load_library(library_path: str, global_symbols: bool = False) -> NoReturn:
    """Always raises. `stoker.native_operator` runs C and C++ functions."""
    raise NotImplementedError(
        f"{library_path}: stoker cannot load a DALI plug-in. Wrap its function with stoker.native_operator"
    )


_publish(__name__)
