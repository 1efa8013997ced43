"""What every step of one batch shares."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.trades import NO_TRADES, Trades

DEFAULT_MAX_PIXELS = 2**28


class Failure(NamedTuple):
    origin: Any  # the graph's node
    cause: str
    blames_data: bool = True  # if not, another sample would fail too


def _carry_on() -> None:
    pass


@dataclass(slots=True)
class Frame:
    """A row that fails is noted here, and no later step runs it.

    Attributes:
        seed: One uint64. With `epochs` and `positions`, which have an entry a row, it determines all random numbers.
        priority: Of this batch's work on the threads, where lower goes first. None keeps it on the calling thread.
        poll: Raises if the batch is no longer wanted.
        map: Like the built-in, but perhaps on several threads, for Python code that releases the GIL.
        clips: If the rows are the frames of clips, each one's clip.
    """

    rows: int
    seed: Array
    epochs: Array
    positions: Array
    workers: _native.Workers
    priority: int | None = None
    poll: Callable[[], None] = _carry_on
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    max_pixels: int = DEFAULT_MAX_PIXELS
    trades: Trades = NO_TRADES
    clips: Array | None = None
    failures: dict[int, Failure] = field(default_factory=dict)
    wanted: Array = field(init=False)

    def __post_init__(self) -> None:
        self.wanted = np.empty(self.rows, bool)
        self.wanted.fill(True)

    def fail(self, row: int, failure: Failure) -> None:
        """Only a row's first failure counts: later ones follow from it."""
        self.failures.setdefault(row, failure)
        self.wanted[row] = False
