"""What every transform's constructor does before its own work."""

import functools
from collections.abc import Callable
from typing import Any

from stoker._lazy.trace import prefix_errors


def wrap_constructor(owner: type, constructor: Callable[..., None]) -> Callable[..., None]:
    """Names the transform in errors."""

    @functools.wraps(constructor)
    def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
        with prefix_errors(type(self).__name__):
            constructor(self, *arguments, **keywords)

    return construct
