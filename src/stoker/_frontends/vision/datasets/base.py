"""The base of the data sets."""

import inspect
import os
from collections.abc import Callable, Iterator
from types import GenericAlias
from typing import Any, NamedTuple

import torch.utils.data

from stoker._core.display import make_showable
from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.files import IMAGE_FILES, SampleReader
from stoker._frontends.vision.peer import find_base
from stoker._frontends.vision.twins.unpatched import call_transform

Function = Callable[..., Any]

_ABSENT = object()


def _format_transform(title: str, transform: Function | None) -> Iterator[str]:
    for number, line in enumerate(repr(transform).splitlines() if transform is not None else ()):
        yield (" " * len(title) if number else title) + line


@stored_as("datasets/standard-transform")
class StandardTransform:
    """Applies one function to the input, and another to the target."""

    def __init__(self, transform: Function | None = None, target_transform: Function | None = None) -> None:
        self.transform = transform
        self.target_transform = target_transform

    def __call__(self, input: Any, target: Any) -> tuple[Any, Any]:
        input = input if self.transform is None else call_transform(self.transform, input)
        return input, target if self.target_transform is None else self.target_transform(target)

    def __repr__(self) -> str:
        lines = (
            *_format_transform("Transform: ", self.transform),
            *_format_transform("Target transform: ", self.target_transform),
        )
        return "\n".join([type(self).__name__, *lines])


class JointTransform(NamedTuple):
    """Takes an input together with its target, which is a dict with these keys."""

    transform: Function
    keys: tuple[str, ...]


class VisionDataset(find_base("datasets.vision", "VisionDataset"), torch.utils.data.Dataset[Any]):  # type: ignore[misc]
    """Holds a root and the transforms. A subclass defines `__getitem__` and `__len__`.

    Args:
        root: The folder of the data.
        transforms: Takes an input and its target, and returns both. It cannot be combined with the next two.
        transform: Changes the input.
        target_transform: Changes the target.
    """

    _sample_reader: SampleReader = IMAGE_FILES
    _repr_indent = 4

    def __class_getitem__(cls, sample: Any) -> GenericAlias:
        return GenericAlias(cls, sample)

    def __init__(
        self,
        root: Any = None,
        transforms: Function | None = None,
        transform: Function | None = None,
        target_transform: Function | None = None,
    ) -> None:
        separate = transform is not None or target_transform is not None
        if separate and transforms is not None:
            raise ValueError(f"{type(self).__name__}: give transforms, or transform and target_transform, but not both")
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform = transform
        self.target_transform = target_transform
        self.transforms = StandardTransform(transform, target_transform) if separate else transforms

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def _separate_transforms(self) -> StandardTransform | JointTransform | str:
        """The transforms that the loader may apply to `_sample_reader`'s input and to `_target`.

        A string is the reason why the loader must call `__getitem__` instead.
        """
        return f"{type(self).__name__}.__getitem__ is the user's code"

    def _path(self, index: int) -> str:
        raise NotImplementedError

    def _target(self, index: int) -> Any:
        raise NotImplementedError

    def extra_repr(self) -> str:
        """More lines for `repr`."""
        return ""

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}"]
        lines += [make_showable(f"Root location: {self.root}")] if self.root is not None else []
        lines += self.extra_repr().splitlines()
        lines += [repr(self.transforms)] if getattr(self, "transforms", None) is not None else []
        return ("\n" + " " * self._repr_indent).join([f"Dataset {type(self).__name__}", *lines])


def _get_package(method: object) -> str | None:
    """Where a function was written. A wrapper may have copied another's `__module__`, but not its globals."""
    return str(method.__globals__.get("__name__")).partition(".")[0] if inspect.isfunction(method) else None


def describe_override(dataset: object, base: type, *names: str) -> str | None:
    """Names, in a message, the first of `names` that the user has overridden, or patched in `base` itself."""
    for name in names:
        found = getattr(type(dataset), name, _ABSENT)
        is_patched = _get_package(found) not in (None, base.__module__.partition(".")[0])
        if found is not getattr(base, name, _ABSENT) or is_patched or name in vars(dataset):
            return f"{type(dataset).__name__}.{name} is the user's code"
    return None


def describe_computed(dataset: object, *attributes: str) -> str | None:
    """Names, in a message, the first of `attributes` that may have another value for each sample, as a property may."""
    for name in attributes:
        is_stored = name in vars(dataset) and not inspect.isdatadescriptor(getattr(type(dataset), name, None))
        is_constant = not hasattr(getattr(type(dataset), name, None), "__get__") and hasattr(type(dataset), name)
        if not (is_stored or is_constant):
            return f"{type(dataset).__name__}.{name} is the user's code"
    return describe_override(dataset, object, "__getattribute__")
