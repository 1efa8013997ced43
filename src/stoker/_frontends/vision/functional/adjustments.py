"""Helpers for the functionals that change pixels' values."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, TypeVar

import PIL.Image
import torch

from stoker._frontends.vision.tracing.fallback import PeerForm
from stoker._frontends.vision.tracing.functionals import NAMESAKE, DirectForm, functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._ir.columns import Column
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.trace import prefix_errors
from stoker._lazy.tracers import GraphBreak, ImageTracer, Tracer, kind_of, require_usable

P = ParamSpec("P")
T = TypeVar("T")

_COMPILED_MODES = ("L", "RGB")


def adjustment(
    kinds: Kind = PICTURES,
    varying: Collection[str] = (),
    *,
    check: Callable[..., None] | None = None,
    in_pillow: Callable[..., Any] | None = None,
    prefers_pillow: Callable[[PIL.Image.Image], bool] | None = None,
    by_torch: DirectForm | None = None,
    by_peer: PeerForm = NAMESAKE,
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Like `functional`, with two more functions, which get all of a call's arguments by position.

    `check` runs on real numbers, so it can raise any type of exception and adds nothing to the program. It is skipped
    for drawn values, whose range the transform has checked. `in_pillow` handles PIL images whose mode is not L or RGB,
    and is the direct form for those that `prefers_pillow` picks.
    """

    def decorate(body: Callable[P, T]) -> Callable[P, T]:
        compiled: Callable[..., T] = functional(kinds, varying, by_peer=by_peer)(body)

        def check_and_call_pillow(image: PIL.Image.Image, *settings: Any) -> Any:
            if not (in_pillow and prefers_pillow and prefers_pillow(image)):
                return None
            if check:
                check(image, *settings)
            return in_pillow(image, *settings)

        def check_and_call_torch(image: torch.Tensor, *settings: Any) -> Any:
            if check:
                check(image, *settings)
            return by_torch and by_torch(image, *settings)

        @functools.wraps(body)
        def call(inpt: Any, *settings: Any) -> Any:
            if isinstance(inpt, Tracer):
                return call_traced(inpt, *settings)
            try:
                if check:
                    check(inpt, *settings)
                if in_pillow and isinstance(inpt, PIL.Image.Image) and inpt.mode not in _COMPILED_MODES:
                    return in_pillow(inpt, *settings)
            except Exception:
                with prefix_errors(body.__name__):
                    raise
            return compiled(inpt, *settings)

        def call_traced(inpt: Any, *settings: Any) -> Any:
            if check and not any(isinstance(setting, Column) for setting in settings):
                check(require_usable(inpt), *settings)
            if in_pillow and kind_of(inpt) is Kind.PIL and inpt.mode not in _COMPILED_MODES:
                raise GraphBreak(f"Pillow does it for images of mode {inpt.mode}")
            return compiled(inpt, *settings)

        adjust: Callable[..., T] = functional(
            kinds,
            on_real_values=True,
            by_pillow=check_and_call_pillow if prefers_pillow else None,
            by_torch=check_and_call_torch if check and by_torch else by_torch,
            by_peer=by_peer,
        )(call)
        return adjust

    return decorate


def require_channels(pixels: ImageTracer, error: type[Exception] = TypeError) -> None:
    if pixels.channels not in (1, 3):
        raise error(f"it takes 1 or 3 channels, not {pixels.channels}")


def make_tensor_variant(general: Callable[..., Any], subject: str = "image") -> Callable[..., Any]:
    """Makes a functional's variant for plain tensors. `subject` ends its name, and names its first argument."""
    first, *others = inspect.signature(general).parameters.values()
    signature = inspect.Signature([first.replace(name=subject), *others], return_annotation=Any)

    def call(*positional: Any, **named: Any) -> Any:
        if not positional:
            positional, named = (bound := signature.bind(**named)).args, bound.kwargs
        return general(as_plain_tensor(positional[0]), *positional[1:], **named)

    call.__name__ = call.__qualname__ = f"{general.__name__}_{subject}"
    call.__module__, call.__doc__ = general.__module__, f"As `{general.__name__}`, for a tensor without a type."
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def make_image_and_video_variants(general: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return make_tensor_variant(general), make_tensor_variant(general, "video")
