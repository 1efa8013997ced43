"""Where our transforms meet `torch.compile`."""

from collections.abc import Callable
from typing import Any

import torch


def call_outside_torch_compile(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """For a transform inside a compiled model. The compiler would follow it into NumPy, and fail there."""
    disable: Any = torch.compiler.disable
    return disable(function)(*arguments, **options)
