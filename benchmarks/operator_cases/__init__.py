"""The cases of benchmarks/operators.py. Each module here has a list called CASES."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    """One piece of work on an HWC image of three channels, in each library that can do the same.

    Attributes:
        primitive: The one of stoker's that does most of the work.
        graph: Takes `stoker` or `nvidia.dali`, a node, and the image's height and width.
        dali: Whether DALI can run `graph` on the CPU.
        opencv: Takes the array.
        torchvision: Takes a CHW tensor. It is timed with each of the two memory layouts, and the better one counts.
    """

    name: str
    primitive: str
    graph: Callable[[Any, Any, int, int], Any]
    dali: bool = True
    opencv: Callable[[Any], Any] | None = None
    torchvision: Callable[[Any], Any] | None = None
    dtype: str = "uint8"
