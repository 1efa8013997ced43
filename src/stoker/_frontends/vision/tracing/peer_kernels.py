"""Reads torchvision's table of kernels. It is empty until something imports that package."""

from collections.abc import Callable, Mapping
from typing import Any

from stoker._frontends.vision.peer import get_imported


def get_peer_kernels(functional: object) -> Mapping[type, Callable[..., Any]]:
    """By class, for one of torchvision's functionals or its name."""
    if isinstance(functional, str):
        functional = getattr(get_imported("transforms.v2.functional"), functional, None)
    table: dict[object, Any] = getattr(get_imported("transforms.v2.functional._utils"), "_KERNEL_REGISTRY", {})
    return table.get(functional) or {}


def is_refused_by_peer(functional: object, cls: type) -> bool:
    """Whether this is a functional of torchvision's that has no kernel for the class."""
    if not get_peer_kernels(functional):
        return False
    utilities: Any = get_imported("transforms.v2.functional._utils")
    try:
        utilities._get_kernel(functional, cls)
    except TypeError:
        return True
    return False
