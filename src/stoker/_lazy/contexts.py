"""The contexts in which traced functions run: their native threads, and the options of the loader that calls them."""

import functools
import itertools
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Shape
from stoker._core.context import DEFAULT_MAX_PIXELS, BatchContext
from stoker._core.decode_options import DEFAULT_DECODE_OPTIONS, DecodeOptions
from stoker._core.enums import DType
from stoker._core.errors import DataWarning, UnreadableImageError
from stoker._core.suspects import warn_once
from stoker._runtime.exits import leave_if_exiting

# Idle buffers age by ticks, and must last while a batch of results is collected.
_CALLS_PER_TICK = 256
# From this size on, malloc may hand out fresh pages each time.
_MIN_POOLED_BYTES = 1 << 16
_ZERO = np.zeros(1, np.int64)

_options: ContextVar[dict[str, Any] | None] = ContextVar("context_options", default=None)
_suspects: ContextVar[tuple[list[DataWarning], bool] | None] = ContextVar("suspects", default=None)
_calls = itertools.count()


@functools.cache
def _get_workers(threads: int) -> _native.Workers:
    return _native.Workers(threads)


os.register_at_fork(after_in_child=_get_workers.cache_clear)


@contextmanager
def use_context_options(options: dict[str, Any]) -> Iterator[None]:
    """Gives a loader's options, such as `max_pixels`, to the programs that its data set runs."""
    token = _options.set(options)
    try:
        yield
    finally:
        _options.reset(token)


@contextmanager
def collect_suspects(suspects: list[DataWarning], is_strict: bool) -> Iterator[None]:
    """For a loader, which gives the warnings itself, in its own process."""
    token = _suspects.set((suspects, is_strict))
    try:
        yield
    finally:
        _suspects.reset(token)


def warn_of_suspect(source: str, cause: str) -> None:
    """Warns once that a file was decoded in spite of a sign of damage."""
    if (collecting := _suspects.get()) is None:
        warn_once([DataWarning(source, cause)])
    else:
        collecting[0].append(DataWarning(source, cause))


def report_suspect(source: str, cause: str) -> None:
    """Like `warn_of_suspect`, but raises inside a loader that takes such a file for a bad sample."""
    if (collecting := _suspects.get()) is not None and collecting[1]:
        raise UnreadableImageError(source, cause)
    warn_of_suspect(source, cause)


def get_decode_options() -> DecodeOptions:
    options: DecodeOptions = (_options.get() or {}).get("decode_options", DEFAULT_DECODE_OPTIONS)
    return options


def is_in_loader() -> bool:
    return _options.get() is not None


def get_max_pixels() -> int:
    most: int = (_options.get() or {}).get("max_pixels", DEFAULT_MAX_PIXELS)
    return most


def allocate_result(shape: Shape, dtype: DType, is_for_batch: bool) -> Array:
    """For a program's output. `is_for_batch` lets the calling loader give a row of its batch."""
    leave_if_exiting()
    size = math.prod(shape) * dtype.itemsize
    if size < _MIN_POOLED_BYTES:
        return np.empty(shape, dtype)
    allocate = is_for_batch and (options := _options.get()) is not None and options.get("allocate")
    memory = allocate(0, size) if allocate else None
    return np.ndarray(shape, dtype, _native.allocate(size) if memory is None else memory)


def make_sample_context() -> BatchContext:
    """For one sample, on the calling thread."""
    leave_if_exiting()
    workers = _get_workers(0)
    if next(_calls) % _CALLS_PER_TICK == 0:
        workers.tick()
    return BatchContext(1, _ZERO, _ZERO, _ZERO, workers, **_options.get() or {})


def make_batch_context(positions: Array, threads: int) -> BatchContext:
    """For the images of a batched tensor, which threads can share."""
    leave_if_exiting()
    parallel = threads > 1 and len(positions) > 1
    (workers := _get_workers(threads * parallel)).tick()
    return BatchContext(
        len(positions), _ZERO, _ZERO, positions, workers, 0 if parallel else None, **_options.get() or {}
    )
