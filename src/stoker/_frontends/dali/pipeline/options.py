"""Checks `Pipeline`'s arguments."""

import secrets
from dataclasses import dataclass
from typing import Any

from stoker._backends.triton.choice import DeviceChoice
from stoker._core.batch import Batch
from stoker._core.decode_options import DecodeOptions
from stoker._core.enums import DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._runtime.evaluation import Settings
from stoker._runtime.options import Count, OnError, Size, check, is_strict
from stoker._runtime.workers.threads import count_usable_cores


def check_optional_count(name: str, value: Any) -> int | None:
    """Older DALI code writes -1 for a count that it does not set."""
    count: int | None = check(name, None if value == -1 else value, Count)
    return count


def check_thread_count(value: Any) -> int:
    return check_optional_count("num_threads", value) or count_usable_cores()


def check_device_id(value: Any) -> int | None:
    """DALI writes a negative number for no GPU."""
    index: int | None = check("device_id", value, int)
    return None if index is None or index < 0 else index


def choose_seed(value: Any) -> int:
    seed = check("seed", value, int)
    return secrets.randbits(63) if seed is None or seed < 0 else int(seed)


def check_queue_depth(value: Any) -> int:
    """DALI also takes a size for each device."""
    sizes = value.values() if isinstance(value, dict) else [2 if value is None else value]
    return max(int(check("prefetch_queue_depth", size, Count)) for size in sizes)


@dataclass(frozen=True)
class OutputSpec:
    """What the user says that the outputs will be. Each is one value for all, or a list; None allows anything."""

    dtype: Any
    ndim: Any
    layout: Any

    def expand(self, count: int) -> list[tuple[DType | None, int | None, str | None]]:
        columns = []
        for name, annotation in (("dtype", DataType), ("ndim", Size), ("layout", str)):
            values = getattr(self, name)
            values = values if isinstance(values, list | tuple) else [values] * count
            if len(values) != count:
                raise ValueError(f"output_{name} has {len(values)} entries, but the pipeline has {count} outputs")
            columns.append([check(f"output_{name}", value, annotation) for value in values])
        return list(zip(*columns, strict=True))


@dataclass(frozen=True, kw_only=True)
class Config:
    """A pipeline's checked arguments.

    Attributes:
        has_seed: Whether `seed` comes from the user or a checkpoint, and was not drawn.
        given_seed: The user's argument, which a checkpoint may have replaced.
    """

    batch_size: int | None
    threads: int
    device_id: int | None
    seed: int
    has_seed: bool
    given_seed: int | None
    depth: int
    asynchronous: bool
    pipelined: bool
    py_num_workers: int
    on_error: OnError
    strict_decoding: bool
    max_pixels: int
    decode_options: DecodeOptions
    optimize: bool
    require_gpu: bool
    output_spec: OutputSpec

    def require_batch_size(self) -> int:
        if self.batch_size is None:
            raise ValueError("Pipeline: batch_size is required")
        return self.batch_size

    def make_settings(self) -> Settings:
        numbers = self.require_batch_size(), self.seed, self.threads, self.py_num_workers
        strict = is_strict(self.on_error, self.strict_decoding)
        return Settings(*numbers, self.optimize, self.on_error, DeviceChoice(self.device_id), strict)


def check_output(index: int, batch: Batch, spec: tuple[DType | None, int | None, str | None]) -> None:
    for name, expected in zip(("dtype", "ndim", "layout"), spec, strict=True):
        if expected is not None and getattr(batch, name) != expected:
            raise ValueError(f"output {index} has {name} {getattr(batch, name)!s}, but output_{name} says {expected!s}")
