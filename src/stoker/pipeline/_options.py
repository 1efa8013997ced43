"""Checks `Pipeline`'s arguments."""

import secrets
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from stoker._core.batch import Batch
from stoker._core.enums import DType
from stoker._core.trades import Trades
from stoker._operators.arguments import DataType, at_least, kind_of
from stoker._runtime.threads import usable_cores

Count = Annotated[int, at_least(1)]
Size = Annotated[int, at_least(0)]
OnError = Literal["raise", "skip"]


def checked(name: str, value: Any, annotation: Any) -> Any:
    return kind_of(annotation).optional(name, value)


def checked_or_unset(name: str, value: Any) -> int | None:
    """Older DALI code writes -1 for a count that it does not set."""
    count: int | None = checked(name, None if value == -1 else value, Count)
    return count


def thread_count(value: Any) -> int:
    return checked_or_unset("num_threads", value) or usable_cores()


def seed_or_random(value: Any) -> int:
    seed = checked("seed", value, int)
    return secrets.randbits(63) if seed is None or seed < 0 else int(seed)


def queue_depth(value: Any) -> int:
    """DALI also takes a size for each device."""
    sizes = value.values() if isinstance(value, dict) else [2 if value is None else value]
    return max(int(checked("prefetch_queue_depth", size, Count)) for size in sizes)


def trades(image_cache_bytes: Any, scaled_decoding: Any, optimize: bool = True) -> Trades:
    scaled = bool(checked("scaled_decoding", scaled_decoding, bool))
    if scaled and not optimize:
        raise ValueError("scaled_decoding needs optimize=True")
    return Trades.chosen(checked("image_cache_bytes", image_cache_bytes, Size) or 0, scaled)


@dataclass(frozen=True)
class OutputPromise:
    """What the user says that the outputs will be. Each is one value for all, or a list; None promises nothing."""

    dtype: Any
    ndim: Any
    layout: Any

    def for_outputs(self, count: int) -> list[tuple[DType | None, int | None, str | None]]:
        columns = []
        for name, annotation in (("dtype", DataType), ("ndim", Size), ("layout", str)):
            values = getattr(self, name)
            values = values if isinstance(values, list | tuple) else [values] * count
            if len(values) != count:
                raise ValueError(f"output_{name} has {len(values)} entries, but the pipeline has {count} outputs")
            columns.append([checked(f"output_{name}", value, annotation) for value in values])
        return list(zip(*columns, strict=True))


def check_output(index: int, batch: Batch, promised: tuple[DType | None, int | None, str | None]) -> None:
    for name, expected in zip(("dtype", "ndim", "layout"), promised, strict=True):
        if expected is not None and getattr(batch, name) != expected:
            raise ValueError(f"output {index} has {name} {getattr(batch, name)!s}, but output_{name} says {expected!s}")
