"""Reads and writes Albumentations' JSON and YAML files."""

import enum
import importlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np

from stoker._core.callers import warn_user
from stoker._frontends.albumentations.arguments import to_choice
from stoker._frontends.albumentations.borrowing import PUBLIC
from stoker._frontends.albumentations.containers import OneOf, Sequential
from stoker._frontends.albumentations.parts import USER_CLASSES
from stoker._frontends.albumentations.peer import PACKAGE, get_imported

File = str | os.PathLike[str] | IO[Any]

# 2.0.8 also writes these arguments of the classes' parents, which follow from the classes' own.
_DERIVED = {
    "PadIfNeeded": ("padding",),
    "RGBShift": ("approximation", "noise_params", "noise_type", "spatial_mode"),
    "SafeRotate": (
        *("balanced_scale", "fit_output", "keep_ratio", "rotate"),
        *("scale", "shear", "translate_percent", "translate_px"),
    ),
}


def _find_class(name: str) -> Any:
    if name in USER_CLASSES:
        return USER_CLASSES[name]
    short = name.rpartition(".")[2] if name.startswith(f"{PACKAGE}.") else name
    if "." in short:
        theirs = get_imported("core.serialization")
        found = theirs and (theirs.SERIALIZABLE_REGISTRY.get(name) or theirs.NON_SERIALIZABLE_REGISTRY.get(name))
        if found is None:
            raise ValueError(f"the transform {name!r} is unknown: import the module that defines it first")
        return found
    try:
        found = getattr(importlib.import_module(PUBLIC), short)
    except AttributeError as error:
        raise ValueError(f"the transform {name!r} is unknown: {error}") from None
    if not (isinstance(found, type) and hasattr(found, "get_dict_with_id")):
        raise ValueError(f"{name} is not a transform")
    return found


def build_part(description: Any, build_inner: Callable[[Any], Any], nonserializable: Mapping[str, Any] | None) -> Any:
    """Makes the transform or container that `to_dict_private` has described."""
    if not isinstance(description, Mapping) or not isinstance(name := description.get("__class_fullname__"), str):
        raise ValueError(f"a transform must be a dictionary with a __class_fullname__, not {description!r:.200}")
    cls = _find_class(name)
    if not cls.is_serializable():
        if not isinstance(key := description.get("__name__"), str) or key not in (nonserializable or {}):
            raise ValueError(
                f"the {name} named {key!r} holds code, so it must be given: nonserializable={{{key!r}: ...}}"
            )
        return (nonserializable or {})[key]
    left_out = ("__class_fullname__", *_DERIVED.get(cls.get_class_fullname(), ()))
    arguments = {str(key): value for key, value in description.items() if key not in left_out}
    if "transforms" in arguments:
        if not isinstance(arguments["transforms"], list | tuple):
            raise ValueError(f"{name}: transforms must be a list, not {arguments['transforms']!r:.200}")
        arguments["transforms"] = [build_inner(inner) for inner in arguments["transforms"]]
    return cls(**arguments)


def _build_old_container(name: str, container: Any) -> Any:
    """In 1.3.1, `Sequential` ignores its `p`, and `SomeOf` chooses and applies as `OneOf` does."""
    if name == "Sequential":
        container.p = 1.0
    elif container.replace:
        return Sequential([OneOf(container.transforms, p=1.0)] * container.n, container.p)
    else:
        warn_user("A SomeOf of 1.3.1 without replace gets 2.0.8's meaning: equal chances, and then each transform's p")
    return container


def to_dict(transform: Any, on_not_implemented_error: str = "raise") -> dict[str, Any]:
    """Describes a transform or a pipeline, as `save` writes it."""
    if not hasattr(transform, "to_dict"):
        raise TypeError(f"only a transform or a container can be saved, not {type(transform).__name__}")
    description: dict[str, Any] = transform.to_dict(on_not_implemented_error)
    return description


def from_dict(transform_dict: Mapping[str, Any], nonserializable: Mapping[str, Any] | None = None) -> Any:
    """Makes a pipeline from the result of `to_dict`, ours or that of Albumentations 2.0.8 or 1.3.1.

    Args:
        nonserializable: The `Lambda` for each name that the description has.
    """
    if not isinstance(transform_dict, Mapping) or "transform" not in transform_dict:
        raise ValueError(f"a saved pipeline must be a dictionary with the key 'transform', not {transform_dict!r:.200}")
    is_old = str(transform_dict.get("__version__", "")).startswith(("0.", "1.0", "1.1", "1.2", "1.3"))

    def build(description: Any) -> Any:
        if isinstance(description, Mapping) and "__name__" not in description:
            name = str(description.get("__class_fullname__")).rpartition(".")[2]
            if is_old and name in ("Sequential", "SomeOf"):
                return _build_old_container(name, build_part(description, build, nonserializable))
            if "p" not in description and name not in ("Compose", "Sequential", "None"):
                warn_user(f"The saved {name} has no p, so it gets 0.5")
                description = {**description, "p": 0.5}
        return build_part(description, build, nonserializable)

    try:
        return build(transform_dict["transform"])
    except RecursionError:
        raise ValueError("a saved pipeline must not hold itself, nor be nested hundreds deep") from None


def _import_yaml() -> ModuleType:
    try:
        return importlib.import_module("yaml")
    except ImportError as error:
        raise ImportError("stoker needs PyYAML for data_format='yaml': pip install pyyaml") from error


def _make_plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _make_plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_make_plain(inner) for inner in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, enum.Enum):
        return value.value
    if value is not None and not isinstance(value, str | int | float):
        raise TypeError(f"a saved argument must consist of numbers, text, lists and dictionaries, not {value!r:.200}")
    return value


def save(
    transform: Any, filepath_or_buffer: File, data_format: str = "json", on_not_implemented_error: str = "raise"
) -> None:
    """Writes a pipeline to a path or a text stream, as "json" or "yaml". Albumentations 2.0.8 can load it.

    Args:
        on_not_implemented_error: "raise" or "warn", for a subclass that cannot list its arguments.
    """
    to_choice("data_format", data_format, ("json", "yaml"))
    plain = _make_plain(to_dict(transform, on_not_implemented_error))
    text = json.dumps(plain, indent=2) if data_format == "json" else _import_yaml().safe_dump(plain)
    if isinstance(filepath_or_buffer, str | os.PathLike):
        Path(filepath_or_buffer).write_text(text, "utf-8")
    else:
        filepath_or_buffer.write(text)


def load(filepath_or_buffer: File, data_format: str = "json", nonserializable: Mapping[str, Any] | None = None) -> Any:
    """Reads a pipeline from a path or a stream, as "json" or "yaml". See `from_dict`."""
    to_choice("data_format", data_format, ("json", "yaml"))
    yaml = _import_yaml() if data_format == "yaml" else None
    if isinstance(filepath_or_buffer, str | os.PathLike):
        source, text = os.fspath(filepath_or_buffer), Path(filepath_or_buffer).read_bytes()
    else:
        source, text = getattr(filepath_or_buffer, "name", "the stream"), filepath_or_buffer.read()
    syntax_errors = (ValueError, RecursionError, yaml.YAMLError if yaml else ValueError)
    try:
        description = yaml.safe_load(text) if yaml else json.loads(text)
    except syntax_errors as error:
        advice = "" if yaml else ". A YAML file needs data_format='yaml'"
        raise ValueError(f"{source} is not valid {data_format.upper()}: {error}{advice}") from None
    try:
        return from_dict(description, nonserializable)
    except (TypeError, ValueError) as error:
        error.args = (f"{source}: {error}",)
        raise
