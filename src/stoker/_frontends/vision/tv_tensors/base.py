"""The base of the typed tensors, and the rules for which operations keep the type.

`__torch_function__` is switched off, as on `nn.Parameter`, so torch calls no Python code for these, and returns
plain tensors. The few methods that must behave differently are overridden. Only `set_return_type` switches it on.
"""

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from types import MethodType, SimpleNamespace
from typing import Any, ClassVar, Self

import torch

from stoker._frontends.vision.peer import preload
from stoker._frontends.vision.tv_tensors.counterparts import TypedTensorType

Device = torch.device | str | int | None

_DISABLED_HOOK: Any = torch._C._disabled_torch_function_impl
_KEEP_THE_TYPE = ("clone", "detach", "pin_memory", "requires_grad_", "to")
# Like the in-place methods, these return the very tensor that they were called on when there is nothing to do.
_MAY_RETURN_SELF = """
    bfloat16 bool byte cdouble cfloat chalf char conj conj_physical contiguous cpu cuda dequantize double flatten float
    half int long positive resolve_conj resolve_neg short sum_to_size to_dense type type_as xpu __pos__
    __iadd__ __iand__ __idiv__ __ifloordiv__ __ilshift__ __imod__ __imul__ __ior__ __ipow__ __irshift__ __isub__
    __itruediv__ __ixor__
"""
# With torchvision there is one setting, its own, so that either library's `set_return_type` holds for both's tensors.
_settings: Any = preload("tv_tensors._torch_function_helpers")
if not hasattr(_settings, "_TORCHFUNCTION_SUBCLASS"):
    _settings = SimpleNamespace(_TORCHFUNCTION_SUBCLASS=False)


class _Hook:
    """Gives the `__torch_function__` for the present return type."""

    def __get__(self, instance: object, cls: type) -> Any:
        return MethodType(_call_and_keep_type, cls) if _settings._TORCHFUNCTION_SUBCLASS else _DISABLED_HOOK


class TVTensor(torch.Tensor, metaclass=TypedTensorType):
    """The base of the typed tensors. Subclass it for a type of your own, and override `wrap` if that has attributes.

    `clone()`, `to()`, `detach()`, `requires_grad_()` and `pin_memory()` keep the type. Other operations return plain
    tensors, unless `set_return_type` says otherwise. A function of `torch` that returns its very argument, as with
    `out=`, returns it with its type.
    """

    _counterpart_in = "tv_tensors._tv_tensor"
    __torch_function__: Any = _Hook()
    # torchvision's class replaces these with slower ones.
    shape, ndim, device, dtype = (getattr(torch.Tensor, name) for name in ("shape", "ndim", "device", "dtype"))
    # The attributes that are copied to every result that keeps the type.
    _attributes: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        # A subclass's own hook passes its arguments on to the switched-off one, which cannot take None for kwargs.
        if isinstance(own := vars(cls).get("__torch_function__"), classmethod):

            def hook(cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                return own.__func__(cls, function, types, args, kwargs or {})

            cls.__torch_function__ = classmethod(hook)

    @staticmethod
    def _to_tensor(
        data: Any, dtype: torch.dtype | None = None, device: Device = None, requires_grad: bool | None = None
    ) -> torch.Tensor:
        tensor = torch.as_tensor(data, dtype=dtype, device=device)
        if type(tensor) is not torch.Tensor:
            tensor = tensor.as_subclass(torch.Tensor)
        return tensor if requires_grad is None else tensor.requires_grad_(requires_grad)

    @classmethod
    def wrap(cls, tensor: torch.Tensor, like: "TVTensor", **kwargs: Any) -> Self:
        """`tensor` as this type, without a copy. Attributes that `kwargs` does not give are those of `like`."""
        given = {name: kwargs[name] if name in kwargs else getattr(like, name) for name in cls._attributes}
        return cls._wrap(tensor, **given)

    @classmethod
    def _wrap(cls, tensor: torch.Tensor, **attributes: Any) -> Self:
        return cls._with_type(tensor, **attributes)

    @classmethod
    def _with_type(cls, tensor: torch.Tensor, **attributes: Any) -> Self:
        typed = tensor.as_subclass(cls)
        if attributes:
            vars(typed).update(attributes)
        return typed

    @classmethod
    def _wrap_output(cls, output: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None) -> Any:
        """Gives an operation's result this type, and the attributes of the first argument that has it."""
        if isinstance(output, torch.Tensor):
            if isinstance(output, cls):
                return output
            if not cls._attributes:
                return output.as_subclass(cls)
            like = next(leaf for leaf in _flatten((*args, *(kwargs or {}).values())) if isinstance(leaf, cls))
            return cls._with_type(output, **{name: getattr(like, name) for name in cls._attributes})
        if isinstance(output, tuple | list):
            return type(output)([cls._wrap_output(part, args, kwargs) for part in output])
        return output

    def _make_repr(self, **attributes: Any) -> str:
        listed = ", ".join(f"{name}={value}" for name, value in attributes.items())
        plain: str = torch.Tensor.__repr__(self)  # type: ignore[no-untyped-call]
        return f"{plain.removesuffix(')')}{listed and ', '}{listed})"

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return self._make_repr(**{name: getattr(self, name) for name in self._attributes})

    def __deepcopy__(self, memo: dict[int, Any]) -> torch.Tensor:
        copied = self.detach().clone().requires_grad_(self.requires_grad)
        memo[id(self)] = copied
        vars(copied).update(copy.deepcopy(vars(self), memo))
        return copied


def _flatten(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tuple | list):
            yield from _flatten(value)
        else:
            yield value


def _make_type_keeping(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def override(self: TVTensor, /, *args: Any, **kwargs: Any) -> Any:
        return self._wrap_output(method(self, *args, **kwargs), (self, *args), kwargs)

    return override


def _make_type_dropping(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def override(self: TVTensor, /, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        if result is self and not _settings._TORCHFUNCTION_SUBCLASS:
            return self.as_subclass(torch.Tensor)
        return result

    return override


def _override_methods() -> None:
    in_place = [name for name in dir(torch.Tensor) if name.endswith("_") and not name.startswith("_")]
    in_place.remove("set_")  # the one that returns the typed tensor in torchvision
    for name in (*in_place, *_MAY_RETURN_SELF.split(), *_KEEP_THE_TYPE):
        if method := getattr(torch.Tensor, name, None):
            setattr(TVTensor, name, (_make_type_keeping if name in _KEEP_THE_TYPE else _make_type_dropping)(method))


_override_methods()


def _call_and_keep_type(
    cls: type[TVTensor],
    function: Callable[..., Any],
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Any:
    if not all(issubclass(cls, other) for other in types):
        return NotImplemented
    with torch._C.DisableTorchFunctionSubclass():
        return cls._wrap_output(function(*args, **(kwargs or {})), args, kwargs)


class _ReturnType(AbstractContextManager["_ReturnType"]):
    """Takes effect as soon as it is constructed, and restores the previous setting at the end of a `with` block."""

    def __init__(self, keeps_type: bool) -> None:
        self._previous, _settings._TORCHFUNCTION_SUBCLASS = _settings._TORCHFUNCTION_SUBCLASS, keeps_type

    def __exit__(self, *exception: object) -> None:
        _settings._TORCHFUNCTION_SUBCLASS = self._previous


def set_return_type(return_type: str) -> _ReturnType:
    """Chooses what torch's operations on typed tensors return, for the whole process or for a `with` block.

    The setting is shared with torchvision.

    Args:
        return_type: "Tensor", the default, or "TVTensor", which makes every operation keep the type and cost a few
            microseconds more. Case does not matter.
    """
    if return_type.lower() not in ("tensor", "tvtensor"):
        raise ValueError(f"return_type must be 'TVTensor' or 'Tensor', not {return_type!r}")
    return _ReturnType(return_type.lower() == "tvtensor")
