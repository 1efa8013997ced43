"""What the functionals that change pixels' values share."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, TypeVar

from stoker._frontends.vision.tracing.functionals import functional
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
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """As `functional`, with two functions that get all of a call's arguments by position.

    `check` sees real numbers, so it can raise any type of exception, and costs a program nothing. Draws are not
    checked: a transform answers for their range. `in_pillow` takes the PIL images of other modes than L and RGB.
    """

    def decorate(body: Callable[P, T]) -> Callable[P, T]:
        compiled: Callable[..., T] = functional(kinds, varying)(body)
        signature = inspect.signature(body)

        @functools.wraps(body)
        def call(*positional: P.args, **named: P.kwargs) -> Any:
            bound = signature.bind(*positional, **named)
            bound.apply_defaults()
            inpt, *settings = bound.args
            if check and not any(isinstance(setting, Column) for setting in settings):
                if isinstance(require_usable(inpt), Tracer):
                    check(inpt, *settings)
                else:
                    with prefix_errors(body.__name__):
                        check(inpt, *settings)
            if in_pillow is None or kind_of(inpt) is not Kind.PIL or inpt.mode in _COMPILED_MODES:
                return compiled(inpt, *settings)
            if isinstance(inpt, Tracer):
                raise GraphBreak(f"Pillow does it for images of mode {inpt.mode}")  # type: ignore[attr-defined]
            with prefix_errors(body.__name__):
                return in_pillow(inpt, *settings)

        return functional(kinds, on_real_values=True)(call)

    return decorate


def require_channels(pixels: ImageTracer, error: type[Exception] = TypeError) -> None:
    if pixels.channels not in (1, 3):
        raise error(f"it takes 1 or 3 channels, not {pixels.channels}")


def for_tensors(general: Callable[..., Any], subject: str = "image") -> Callable[..., Any]:
    """The form of a functional whose name ends in `subject`, which is also what it calls its first argument."""
    first, *others = inspect.signature(general).parameters.values()
    signature = inspect.Signature([first.replace(name=subject), *others], return_annotation=Any)

    def call(*positional: Any, **named: Any) -> Any:
        tensor, *settings = (bound := signature.bind(*positional, **named)).args
        return general(as_plain_tensor(tensor), *settings, **bound.kwargs)

    call.__name__ = call.__qualname__ = f"{general.__name__}_{subject}"
    call.__module__, call.__doc__ = general.__module__, f"As `{general.__name__}`, for a tensor without a type."
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def for_images_and_videos(general: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return for_tensors(general), for_tensors(general, "video")
