"""The one place that imports Albumentations, which is optional, and what its objects need to work beside ours."""

import importlib
import os
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._core.stored import stored_as

PACKAGE = "albumentations"
# The version whose interface this front end has.
VERSION = "2.0.8"


def import_albumentations(module: str, wanted: str) -> ModuleType:
    """`module` is a path below the package. `wanted` names what needs it, for the error if it is missing."""
    if PACKAGE not in sys.modules:
        os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # else its import asks a server for a newer version
    advice = f"pip install albumentations=={VERSION}"
    try:
        version = importlib.import_module(PACKAGE).__version__
    except ImportError as error:
        raise ImportError(f"stoker needs Albumentations for {wanted}: {advice}") from error
    if version.startswith(("0.", "1.")):  # its boxes and key points have other forms
        raise ImportError(f"stoker needs Albumentations 2 for {wanted}, but {version} is installed: {advice}")
    return importlib.import_module(f"{PACKAGE}.{module}".rstrip("."))


def get_imported(module: str) -> Any:
    """A module below the package, or None if nothing has imported it."""
    return sys.modules.get(f"{PACKAGE}.{module}")


def list_peer_classes(value: object) -> list[str]:
    """The names of Albumentations' classes that it is an instance of, the most special first."""
    return [cls.__name__ for cls in type(value).__mro__ if cls.__module__.startswith(f"{PACKAGE}.")]


def register_with_peer(part: object) -> None:
    """Albumentations' containers give seeds and processors only to instances of its own base classes."""
    if (composition := get_imported("core.composition")) is None:
        return
    for cls in type(part).__mro__:
        if cls.__module__.startswith("stoker.") and cls.__name__ in ("BasicTransform", "BaseCompose", "Compose"):
            getattr(composition, cls.__name__).register(cls)


@stored_as("albumentations/peer-processor")
class PeerProcessor:
    """One of Albumentations' processors of boxes or key points, with the methods of ours."""

    def __init__(self, real: Any) -> None:
        self.real, self.params, self.default_data_name = real, real.params, real.default_data_name

    @classmethod
    def imitate(cls, ours: Any, aliases: Mapping[str, str]) -> "PeerProcessor":
        classes = get_imported("core.composition")
        params = getattr(classes, type(ours.params).__name__)(**ours.params.to_dict_private())
        return cls(getattr(classes, type(ours).__name__)(params, dict(aliases)))

    def filter(self, rows: Array, size: Shape) -> Any:
        return self.real.filter(rows, {"height": size[0], "width": size[1]})

    def _call(self, methods: Sequence[str], data: dict[str, Any], keys: Sequence[str], size: Shape) -> None:
        values = {key: data.pop(key) for key in (*keys, *(self.params.label_fields or ())) if key in data}
        values["image"] = np.broadcast_to(0, size)  # only its size is read
        for method in methods:
            getattr(self.real, method)(values)
        del values["image"]
        data.update(values)

    def preprocess(self, data: dict[str, Any], keys: Sequence[str], size: Shape) -> Sequence[str]:
        self.real.add_targets(dict.fromkeys(keys, self.default_data_name))
        self._call(["ensure_data_valid", "preprocess"], data, keys, size)
        return keys

    def postprocess(self, data: dict[str, Any], keys: Sequence[str], size: Shape, state: object) -> None:
        self._call(["postprocess"], data, keys, size)
