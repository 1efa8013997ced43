"""What the replacements in torchvision do on this thread."""

import enum
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any


class Mode(enum.Enum):
    ORIGINAL = enum.auto()  # for a comparison, and inside our functionals, which may fall back on torchvision's
    CHECKED = enum.auto()  # every call of a functional is compared


# None while they accelerate.
mode: ContextVar[Mode | None] = ContextVar("mode", default=None)


def call_in_mode(wanted: Mode, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    token = mode.set(wanted)
    try:
        return function(*arguments, **options)
    finally:
        mode.reset(token)
