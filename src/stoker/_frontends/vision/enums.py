"""Enumerations whose members stand for torchvision's of the same name, and the other way round."""

import enum
from typing import Any, Self

from stoker._frontends.vision.peer import get_imported

_HOMES = {
    "AutoAugmentPolicy": "transforms.autoaugment",
    "BoundingBoxFormat": "tv_tensors._bounding_boxes",
    "ImageReadMode": "io.image",
    "InterpolationMode": "transforms.functional",
}


def _get_counterpart(cls: type) -> type:
    """torchvision's enumeration. Until that is imported nobody can hold it, so `cls` will do."""
    return getattr(get_imported(_HOMES[cls.__name__]), cls.__name__, cls) if cls.__name__ in _HOMES else cls


class _SharedEnumType(enum.EnumType):
    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls) or type(instance) is _get_counterpart(cls)


class SharedEnum(enum.Enum, metaclass=_SharedEnumType):
    """A member equals torchvision's, has its hash, and is an instance of its class. Only `is` tells them apart."""

    # An enumeration with members cannot be derived from, but `isinstance` also believes this.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return _get_counterpart(type(self))

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(value._name_) if isinstance(value, cls) else None

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, type(self)) and self._name_ == other._name_) or NotImplemented

    def __hash__(self) -> int:
        return hash(self._name_)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (self._value_,)
