"""The state that all steps share while they process one batch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.decode_options import DEFAULT_DECODE_OPTIONS, DecodeOptions

DEFAULT_MAX_PIXELS = 2**28


class Failure(NamedTuple):
    origin: Any  # the graph's node
    cause: str
    blames_data: bool = True  # False if the fault is not the sample's, so that a substitute would fail too


def _do_nothing() -> None:
    pass


@dataclass(slots=True)
class BatchContext:
    """One batch's execution context. It records the rows that have failed, which later steps skip.

    Attributes:
        seed: One uint64, or one for each row. With each row's entries in `epochs` and `positions`, it fixes all draws.
        operator_seeds: In a resized run, each row's seeds for the operators that have their own.
        priority: The batch's priority in the thread pool, where lower goes first. None runs it on the calling thread.
        poll: Raises if the batch has been cancelled.
        map: Like the built-in, but perhaps on several threads, for Python code that releases the GIL.
        allocate: Gets the number and the size in bytes of an output of a segment, and may give the memory for it.
        clips: If the rows are video frames, the index of each row's clip.
        is_strict: Whether a sign of damage fails its row.
        suspicions: Otherwise, the signs, each with its row. A row may have several files.
        short_of_memory: The node and the row that a `MemoryError` is about, for whoever knows the sample's name.
        image_shape: The height and the width that a bucket sampler has chosen for the batch.
        active: A mask of the rows that have not failed.
    """

    rows: int
    seed: Array
    epochs: Array
    positions: Array
    workers: _native.Workers
    priority: int | None = None
    poll: Callable[[], None] = _do_nothing
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    max_pixels: int = DEFAULT_MAX_PIXELS
    decode_options: DecodeOptions = DEFAULT_DECODE_OPTIONS
    clips: Array | None = None
    allocate: Callable[[int, int], Array | None] | None = None
    failures: dict[int, Failure] = field(default_factory=dict)
    is_strict: bool = False
    suspicions: list[tuple[int, Failure]] = field(default_factory=list)
    short_of_memory: tuple[Any, int] | None = None
    image_shape: tuple[int, int] | None = None
    operator_seeds: Mapping[int, Array] = field(default_factory=dict)
    active: Array = field(init=False)

    def __post_init__(self) -> None:
        self.active = np.empty(self.rows, bool)
        self.active.fill(True)

    def get_seeds(self, key: Any) -> Array:
        """The seeds of the operator with this `RandomKey`: one for all rows, or one for each."""
        if key.seed is None:
            return self.seed
        return self.operator_seeds[key.call] if self.operator_seeds else np.array([key.seed], np.uint64)

    def take_seeds(self, rows: Array) -> tuple[Array, Mapping[int, Array]]:
        """The `seed` and `operator_seeds` for a batch of some of the rows."""
        seed = self.seed if len(self.seed) == 1 else self.seed[rows]
        return seed, {call: seeds[rows] for call, seeds in self.operator_seeds.items()}

    def fail(self, row: int, failure: Failure) -> None:
        """Marks a row as failed. Only its first failure is recorded, since later ones are consequences of it."""
        self.failures.setdefault(row, failure)
        self.active[row] = False

    def warn(self, row: int, suspicion: Failure) -> None:
        """Notes that a row has its result, but that its data may be damaged."""
        if self.is_strict:
            self.fail(row, suspicion)
        else:
            self.suspicions.append((row, suspicion))
