"""The one place that imports Albumentations, which is optional."""

import sys

# The version whose interface this front end has.
VERSION = "2.0.8"


def is_borrowed(value: object) -> bool:
    """Whether it is an instance of one of Albumentations' own classes."""
    return type(value).__module__.startswith("albumentations.")


def register_with_peer(part: object) -> None:
    """Albumentations' containers give seeds and processors only to instances of its own base classes."""
    if (composition := sys.modules.get("albumentations.core.composition")) is None:
        return
    for cls in type(part).__mro__:
        if cls.__module__.startswith("stoker.") and cls.__name__ in ("BasicTransform", "BaseCompose", "Compose"):
            theirs = getattr(composition, cls.__name__, None)
            if hasattr(theirs, "register"):
                theirs.register(cls)
