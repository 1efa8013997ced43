"""Users' kernels for typed tensors of their own."""

from collections.abc import Callable
from typing import Any, TypeVar

from stoker._compiler.cache import ProgramCache
from stoker._lazy.kinds import TENSORS, Kind, kind_of_class, own_kind

K = TypeVar("K", bound=Callable[..., Any])

# `stoker.transforms.v2.functional` fills it with its exports, aliases included.
FUNCTIONALS_BY_NAME: dict[str, object] = {}


def register_kernel(functional: str | Callable[..., Any], tv_tensor_cls: type) -> Callable[[K], K]:
    """Returns a decorator that registers a kernel for your `TVTensor` subclass with a functional, or its name."""
    found = FUNCTIONALS_BY_NAME.get(functional) if isinstance(functional, str) else functional
    if (dispatch := getattr(found, "dispatch", None)) is None:
        raise ValueError(f"register_kernel: {functional!r} is no functional of stoker.transforms.v2.functional")
    typed = isinstance(tv_tensor_cls, type) and kind_of_class(tv_tensor_cls) in TENSORS & ~Kind.TENSOR
    if not typed or own_kind(tv_tensor_cls):
        raise ValueError(f"register_kernel: {tv_tensor_cls!r} must be a subclass of TVTensor of your own")
    if tv_tensor_cls in dispatch.kernels:
        raise ValueError(f"register_kernel: {functional!r} already has a kernel for {tv_tensor_cls.__name__}")

    def register(kernel: K) -> K:
        dispatch.kernels[tv_tensor_cls] = kernel
        dispatch.accepted.clear()
        ProgramCache.invalidate_all()
        return kernel

    return register
