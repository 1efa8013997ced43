"""The one place that imports torchvision, which is optional."""

import functools
import importlib
import importlib.util
from types import ModuleType


@functools.cache
def has_torchvision() -> bool:
    return importlib.util.find_spec("torchvision") is not None


def import_torchvision(module: str, wanted: str) -> ModuleType:
    """`module` is a path below the package. `wanted` names what needs it, for the error if it is missing."""
    try:
        return importlib.import_module(f"torchvision.{module}")
    except ImportError as error:
        raise ImportError(f"stoker needs torchvision for {wanted}: pip install torchvision") from error
