"""Albumentations 1.3.1, beside 2.0.8. scripts/environment.sh installs it in a folder of its own."""

import functools
import os
import sys
import warnings
from pathlib import Path
from types import ModuleType
from unittest import mock

import pytest

# Only transforms that stoker lacks use these, and scikit-learn is large.
_UNUSED = ("albumentations.augmentations.domain_adaptation",)


def _is_peer(name):
    return name.partition(".")[0] == "albumentations"


@functools.cache
def load():
    """The package. Its modules are taken out of `sys.modules` again, so its objects cannot be pickled."""
    folder = Path(os.environ.get("STOKER_ALBUMENTATIONS_1", ""))
    if not (folder / "albumentations-1.3.1.dist-info").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Albumentations 1.3.1 is missing. Use scripts/test")
    current = {name: sys.modules.pop(name) for name in list(sys.modules) if _is_peer(name)}
    sys.modules.update({name: ModuleType(name) for name in _UNUSED})
    try:
        with mock.patch.object(sys, "path", [str(folder), *sys.path]), warnings.catch_warnings(action="ignore"):
            import albumentations
    finally:
        for name in [name for name in sys.modules if _is_peer(name)]:
            del sys.modules[name]
        sys.modules.update(current)
    assert albumentations.__version__ == "1.3.1"
    return albumentations
