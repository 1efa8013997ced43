"""Gets a request's samples from a data set with indices, each with random numbers of its own."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
from torch.utils.data import Subset

from stoker._core.errors import DataError
from stoker._core.trouble import is_machine_trouble
from stoker._frontends.vision.datasets.base import VisionDataset
from stoker._frontends.vision.datasets.records.base import RecordDataset
from stoker._frontends.vision.datasets.records.lookahead import look_ahead
from stoker._frontends.vision.loading.indices import find_path, locate
from stoker._frontends.vision.loading.placement import RowPlacer
from stoker._frontends.vision.loading.requests import Request
from stoker._frontends.vision.loading.seeding import SAMPLE
from stoker._io.codecs.opened import attach_lack_of_memory
from stoker._io.readers.sampling import draw_substitutes
from stoker._runtime.evaluation import check_failure_limit

BAD_DATA = (DataError, OSError, PIL.Image.DecompressionBombError)


def is_bad_data(error: BaseException) -> bool:
    """Whether it means a bad sample, and not the machine's trouble or a fault of the code that reads it."""
    if isinstance(error, OSError) and not isinstance(error, DataError):
        attach_lack_of_memory(error)
    return isinstance(error, BAD_DATA) and not is_machine_trouble(error)


def to_data_error(error: Exception, source: str) -> DataError:
    """Without the traceback and causes, whose frames hold samples. `source` serves if the error names no file."""
    if isinstance(error, DataError):
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
    return DataError(str(getattr(error, "filename", None) or source), f"{type(error).__name__}: {error}")


def _takes_batches(dataset: Any) -> bool:
    """A `Subset` has `__getitems__` whatever it wraps. Records are read together without it, by `look_ahead`."""
    while isinstance(dataset, Subset) and all(
        getattr(type(dataset), name) is getattr(Subset, name) for name in ("__getitem__", "__getitems__")
    ):
        dataset = dataset.dataset
    method = getattr(dataset, "__getitems__", None)
    return bool(method) and getattr(method, "__func__", None) is not RecordDataset.__getitems__


def _forecast(dataset: Any, indices: list[Any], asked: RecordDataset) -> Iterator[Any]:
    """A data set of the user's usually passes its indices on to the records that it wraps."""
    for index in indices:
        with contextlib.suppress(TypeError, LookupError):  # it fails in its turn
            member, inner = locate(dataset, index)
            if member is asked or (asked._is_remote and not isinstance(member, VisionDataset)):
                yield inner


def _load_or_substitute(
    dataset: Any, load: Callable[[Any], Any], request: Request, row: int, skipped: list[DataError]
) -> tuple[Any, Any]:
    """The index of the row's sample or of its substitute, and that sample."""
    index, tries, pool = request.indices[row], 0, request.substitute_pool
    while True:
        request.seed(SAMPLE, row)
        try:
            return index, load(index)
        except BAD_DATA as error:
            if pool is None or not is_bad_data(error):
                raise
            skipped.append(to_data_error(error, find_path(dataset, index) or f"sample {index!r}"))
        check_failure_limit(skipped, len(request.indices))
        slot = [np.array([number]) for number in (request.epoch, request.position + row, tries)]
        index, tries = pool[draw_substitutes(len(pool), 0, *slot)[0]], tries + 1


def _load_together(dataset: Any, request: Request, skipped: list[DataError]) -> Any:
    load = dataset.__getitems__
    request.seed(SAMPLE)
    try:
        return load(request.indices if request.item is None else request.item)
    except BAD_DATA as error:
        if request.substitute_pool is None or not is_bad_data(error):
            raise
    rows = range(len(request.indices))
    good = [_load_or_substitute(dataset, lambda index: load([index]), request, row, skipped)[0] for row in rows]
    request.seed(SAMPLE)
    return load(good)


def load_samples(dataset: Any, request: Request, batched: bool, placer: RowPlacer, skipped: list[DataError]) -> Any:
    """What torch would give to the `collate_fn`."""
    if batched and _takes_batches(dataset):
        return _load_together(dataset, request, skipped)
    load, samples = dataset.__getitem__, []
    with look_ahead(partial(_forecast, dataset, request.indices)):
        for row in range(len(request.indices)):
            placer.row = row
            samples.append(placer.place(_load_or_substitute(dataset, load, request, row, skipped)[1]))
    return samples if batched else samples[0]
