"""Makes a typed tensor's class and torchvision's of the same name stand for each other.

Ours derives from torchvision's, if that is installed, which is all that its kernels and `isinstance` ask for. The
metaclass adds the other direction, and dictionaries that are keyed by class.
"""

from typing import Any

import torch

from stoker._frontends.vision.peer import preload


class TypedTensorType(torch._C._TensorMeta):
    """The metaclass. A class without a counterpart, such as a user's subclass, behaves like any other."""

    _counterpart: type | None

    def __new__(mcs, name: str, bases: tuple[type, ...], names: dict[str, Any], /, **options: Any) -> Any:
        """A class whose body sets `_counterpart_in`, a module of torchvision's, derives from its namesake there."""
        module = names.pop("_counterpart_in", None)
        counterpart = getattr(preload(module), name, None) if module else None
        if counterpart is not None:
            bases = (*(base for base in bases if base is not torch.Tensor), counterpart)
        return super().__new__(mcs, name, bases, {**names, "_counterpart": counterpart}, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(cls._counterpart or cls, instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls._counterpart or cls, subclass)

    def __eq__(cls, other: object) -> bool:
        return cls is other or (other is not None and cls._counterpart is other)

    def __hash__(cls) -> int:
        return type.__hash__(cls._counterpart or cls)
