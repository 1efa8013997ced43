"""Keeps the patches that users of torchvision make, such as `folder.IMG_EXTENSIONS += (".gif",)`, effective."""

import importlib
import sys
from collections.abc import Collection
from types import ModuleType
from typing import Any


class PublicModule(ModuleType):
    """The base for a public module that needs a class of its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle recognizes a module among a function's globals only by its exact type.
        return importlib.import_module, (self.__name__,)


def forward_patches(public: str, implementation: ModuleType, *, skip: Collection[str] = ()) -> None:
    """Makes an assignment to a name in a public module's `__all__` also reach the module that defines and uses it."""
    names = set(sys.modules[public].__all__) - set(skip)

    class ForwardingModule(PublicModule):
        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name in names:
                setattr(implementation, name, value)

    sys.modules[public].__class__ = ForwardingModule
