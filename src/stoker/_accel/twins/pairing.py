"""Warns a program that seeds twice, to move an image and its mask alike, when its transforms draw in two ways."""

from collections import deque
from collections.abc import Callable
from typing import Any

import torch

from stoker._core.callers import warn_user

# A program that seeds twice does so from its first samples on, and a look at the generator takes as long as a flip.
_RECENT_CALLS, _WATCHED_CALLS = 16, 256


def _read_generator() -> bytes:
    return torch.get_rng_state().numpy().tobytes()


class PairingWatch:
    """Costs nothing until a random transform has run without its twin.

    Attributes:
        suspect: The name of that transform. It is None again once the watch is over.
    """

    def __init__(self) -> None:
        self.suspect: str | None = None
        self._calls_left = _WATCHED_CALLS
        self._starts: deque[bytes] = deque(maxlen=_RECENT_CALLS)

    def add_suspect(self, name: str) -> None:
        self.suspect = name if self._calls_left > 0 else None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Notices a call that draws the numbers that a recent one drew."""
        if self.suspect is None:
            return function(*arguments)
        name, start = self.suspect, _read_generator()
        is_repeated, result = start in self._starts, function(*arguments)
        if _read_generator() != start:
            self._starts.append(start)
            if is_repeated and self._calls_left > 0:
                self._calls_left = 0
                warn_user(
                    f"This program gives two transforms one seed. Under stoker.accel, {name} runs as your own code "
                    "and draws other numbers than torchvision's class does, so an image and its mask move alike only "
                    "if both or neither pass through it. Give them to one call of a v2 transform to be safe."
                )
        self._calls_left -= 1
        self.add_suspect(name)
        return result
