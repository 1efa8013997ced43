"""Looks into an optional package without importing it, for the front ends that serve its names."""

import contextlib
import dis
import functools
import importlib.util
import os
import re
from pathlib import Path
from types import FrameType


@functools.cache
def find_folders(package: str) -> list[str]:
    """Empty if the package is not installed."""
    with contextlib.suppress(ImportError, ValueError):
        if (spec := importlib.util.find_spec(package)) is not None and spec.origin is not None:
            return list(spec.submodule_search_locations or ())
    return []


def find_source(package: str, module: str) -> Path | None:
    """The file of a module below the package, or for "" of the package."""
    paths = (Path(folder, *module.split(".")) for folder in find_folders(package))
    files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
    return next(filter(os.path.isfile, files), None)


@functools.cache
def search_source(source: Path | None, pattern: str) -> frozenset[str]:
    return frozenset(re.findall(pattern, source.read_text("utf-8"), re.MULTILINE) if source else ())


def make_lookup_error(message: str, caller: FrameType | None) -> Exception:
    """For a module's `__getattr__`, where `caller` is the frame that asked.

    `hasattr` needs an AttributeError, but `from ... import` would replace that with a message of its own.
    """
    is_import = caller is not None and dis.opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM"
    return (ImportError if is_import else AttributeError)(message)
