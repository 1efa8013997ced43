"""An epoch's batches as requests: the sampler's indices, and all that their random numbers depend on."""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stoker._core.errors import DataError
from stoker._core.profile import Totals

# Substitutes for bad samples come from at least this many of the sampler's own indices, so that none is held-out data.
_MIN_SUBSTITUTES = 1024


class Request(NamedTuple):
    """One batch.

    Attributes:
        epoch: The low 32 bits of the epoch's key.
        position: The key's high bits, plus the number of samples before this batch.
        substitute_pool: The indices that may stand in for bad samples.
        digest: Of all the epoch's indices so far, these included.
    """

    indices: list[Any]
    epoch: int
    position: int
    substitute_pool: list[Any] | None
    digest: int


class Response(NamedTuple):
    """The answer to a request. `error` travels as a value, since torch would rebuild it from its message alone."""

    batch: Any
    skipped: list[DataError]
    samples: int
    times: Totals
    error: DataError | None = None


def _digest(indices: list[Any], so_far: int) -> int:
    try:
        return zlib.crc32(np.array(indices, np.int64).tobytes(), so_far)
    except (TypeError, ValueError, OverflowError):
        return zlib.crc32(repr([index for index in indices if isinstance(index, str | bytes)]).encode(), so_far)


def _group_batches(batches: Iterator[list[Any]], least: int) -> Iterator[list[list[Any]]]:
    window, count = [], 0
    for batch in batches:
        window.append(batch)
        if (count := count + len(batch)) >= least:
            yield window
            window, count = [], 0
    yield window


def make_requests(sampled: Iterator[Any], batched: bool, key: int, with_substitutes: bool) -> Iterator[Request]:
    """`sampled` gives lists of indices if `batched`, or else single ones."""
    position, epoch = divmod(key, 2**32)
    position, digest, earlier = position << 32, 0, list[Any]()
    batches = (list(item) if batched else [item] for item in sampled)
    for window in _group_batches(batches, _MIN_SUBSTITUTES * with_substitutes):
        own = [index for batch in window for index in batch] if with_substitutes else []
        substitute_pool, earlier = earlier + own, own
        for indices in window:
            digest = _digest(indices, digest)
            yield Request(indices, epoch, position, substitute_pool or None, digest)
            position += len(indices)
