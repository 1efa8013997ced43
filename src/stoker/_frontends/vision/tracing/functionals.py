"""Makes a public functional from its body, which is written for tracers."""

import functools
import inspect
import itertools
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, TypeVar

import torch

from stoker._frontends.vision.tracing import fallback
from stoker._frontends.vision.tracing.binding import make_binder
from stoker._frontends.vision.tracing.eager import Eager
from stoker._frontends.vision.tracing.fallback import PeerForm
from stoker._frontends.vision.tracing.foreign import call_outside_torch_compile
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.tracing.peer_kernels import get_peer_kernels
from stoker._lazy.image.image import LazyImage
from stoker._lazy.kinds import PICTURES, TENSORS, Kind, cache_by_class, kind_of_class, own_kind
from stoker._lazy.report import current_report, report_fallback
from stoker._lazy.trace import current_trace, prefix_errors
from stoker._lazy.tracers import GraphBreak, PointsTracer, Tracer, class_of, kind_of, require_usable

P = ParamSpec("P")
T = TypeVar("T")

# Computes a functional's result from all of a call's arguments, without a program. It declines by returning None, or
# by raising one of `_UNUSUAL`. So only the body needs to check arguments.
DirectForm = Callable[..., Any]

_UNUSUAL = (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError)
NAMESAKE: Any = object()
_NEW_CLASS: Any = object()
_is_compiling = torch.compiler.is_dynamo_compiling
_MAX_ACCEPTED_CLASSES = 64
_NAMES = {
    Kind.PIL: "PIL images",
    Kind.ARRAY: "NumPy arrays",
    Kind.TENSOR: "tensors",
    Kind.IMAGE: "Image",
    Kind.VIDEO: "Video",
    Kind.MASK: "Mask",
    Kind.BOXES: "BoundingBoxes",
    Kind.KEYPOINTS: "KeyPoints",
}


@cache_by_class
def _list_users_types(cls: type) -> tuple[type, ...]:
    """The classes that a typed tensor has before the first of the built-in ones."""
    is_typed = kind_of_class(cls) in TENSORS & ~Kind.TENSOR
    return tuple(itertools.takewhile(lambda base: not own_kind(base), cls.__mro__)) if is_typed else ()


class Dispatch:
    """Which inputs a functional takes: some kinds, and the classes that users have registered kernels for."""

    def __init__(self, name: str, kinds: Kind) -> None:
        self._name, self.kinds, self._takes_tensors = name, kinds, Kind.TENSOR in kinds
        self.kernels: dict[type, Callable[..., Any]] = {}
        # Real classes that are known to be of these kinds, each with the direct form to try first.
        self.accepted: dict[type, DirectForm | None] = {}

    def find_user_kernel(self, value: object) -> Callable[..., Any] | None:
        """The user may have registered it with either library."""
        for cls in _list_users_types(class_of(value)):
            if (kernel := self.kernels.get(cls) or get_peer_kernels(self._name).get(cls)) is not None:
                if current_trace():
                    raise GraphBreak(f"a kernel of the user's is registered for {cls.__name__}")
                return kernel
        return None

    def takes(self, value: object) -> bool:
        if type(value) is torch.Tensor:  # torch.compile follows this call, and warns of the caches below
            return self._takes_tensors
        return type(value) in self.accepted or self.find_user_kernel(value) is not None or kind_of(value) in self.kinds

    def check(self, value: object) -> None:
        if kind_of(value) not in self.kinds:
            taken = ", ".join(name for kind, name in _NAMES.items() if kind in self.kinds)
            raise TypeError(f"it takes {taken}, not {class_of(value).__name__}")


def _adapt_to_typed(form: DirectForm) -> DirectForm:
    def call(inpt: torch.Tensor, *settings: Any) -> Any:
        plain = as_plain_tensor(inpt)
        result = form(plain, *settings)
        if type(result) is tuple:
            return tuple([wrap_like(part, type(inpt), inpt) for part in result])
        if result is plain:
            return inpt
        return wrap_like(result, type(inpt), inpt) if isinstance(result, torch.Tensor) else result

    return call


def _choose_form(cls: type, by_pillow: DirectForm | None, by_torch: DirectForm | None) -> DirectForm | None:
    if (kind := kind_of_class(cls)) is Kind.PIL:
        return None if issubclass(cls, LazyImage) else by_pillow
    if by_torch is None or kind not in PICTURES:
        return None
    return by_torch if cls is torch.Tensor else _adapt_to_typed(by_torch)


def functional(
    kinds: Kind,
    varying: Collection[str] = (),
    *,
    on_real_values: bool = False,
    by_pillow: DirectForm | None = None,
    by_torch: DirectForm | None = None,
    by_peer: PeerForm | None = NAMESAKE,
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The body gets a tracer of one of `kinds` first, and need not heed `inplace`.

    Args:
        kinds: What it takes.
        varying: The arguments in which each number, alone or in a sequence, may arrive as a column. Tensors in other
            arguments arrive as tracers.
        on_real_values: No program is made for a call: the body gets what was passed, real or traced.
        by_pillow: Tried first for a PIL image that is not lazy.
        by_torch: Tried first for the tensor of an image or a video.
        by_peer: For tensors that torch must compute itself, if `by_torch` declines. By default it is torchvision's
            function of the same name.
    """

    def decorate(body: Callable[P, T]) -> Callable[P, T]:
        dispatch = Dispatch(body.__name__, kinds)
        names, bind = list(inspect.signature(body).parameters), make_binder(body)
        name, accepted, count = body.__name__, dispatch.accepted, len(names)
        inplace_at = names.index("inplace") if "inplace" in names else None
        peer_form = fallback.make_namesake_form(name) if by_peer is NAMESAKE else by_peer

        def fall_back(arguments: tuple[Any, ...], reason: str) -> Any:
            if peer_form is None or not fallback.HAS_PEER:
                fallback.refuse(name.lstrip("_"), reason, peer_form)
            report_fallback(name, "torchvision", reason)
            return fallback.call_peer(peer_form, arguments)

        run_program = Eager(body, varying, fall_back).run

        def run_body(arguments: tuple[Any, ...]) -> Any:
            return body(*arguments)  # type: ignore[call-arg]

        def run_in_place(arguments: tuple[Any, ...]) -> Any:
            result, inpt = run_program(arguments), arguments[0]
            if inplace_at and arguments[inplace_at] and kind_of(inpt) in TENSORS and result is not inpt:
                as_plain_tensor(inpt).copy_(as_plain_tensor(result))
                return inpt
            return result

        run = run_body if on_real_values else run_in_place if inplace_at else run_program

        def run_other(arguments: tuple[Any, ...]) -> Any:
            inpt = arguments[0]
            if kernel := dispatch.find_user_kernel(inpt):
                return kernel(inpt, **dict(zip(names[1:], arguments[1:], strict=True)))
            if isinstance(inpt, Tracer):
                dispatch.check(inpt if on_real_values else require_usable(inpt))
                if isinstance(inpt, PointsTracer) and inpt.kind is Kind.TENSOR:
                    raise GraphBreak("it takes boxes or key points for an image")
                if inplace_at and arguments[inplace_at] and inpt.untouched:
                    raise GraphBreak("it writes into its input")
                return run_body(arguments)
            with prefix_errors(name):
                dispatch.check(inpt)
            if len(accepted) >= _MAX_ACCEPTED_CLASSES:
                accepted.clear()
            accepted[type(inpt)] = _choose_form(type(inpt), by_pillow, by_torch)
            return call(*arguments)

        @functools.wraps(body)
        def call(*arguments: Any, **named: Any) -> Any:
            if named or len(arguments) != count:
                arguments = bind(arguments, named)
            if _is_compiling():
                if type(arguments[0]) is torch.Tensor and peer_form is not None and fallback.HAS_PEER:
                    return fallback.call_peer(peer_form, arguments)
                return call_outside_torch_compile(call, *arguments)
            if (form := accepted.get(type(arguments[0]), _NEW_CLASS)) is None:
                return run(arguments)
            if form is _NEW_CLASS:
                return run_other(arguments)
            try:
                result = form(*arguments)
            except _UNUSUAL:
                result = None
            if result is None:
                return run(arguments)
            if current_report() is not None:
                report_fallback(name, "Pillow" if form is by_pillow else "torch", "a program would be no faster")
            return result

        call.dispatch = dispatch  # type: ignore[attr-defined]
        fallback.make_scriptable(call, "transforms.v2.functional")
        return call

    return decorate
