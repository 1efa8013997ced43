"""Makes batches by calling the data set, in torch's worker processes or on the caller's thread."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
import torch
from torch.utils.data import default_collate, get_worker_info

from stoker import _native
from stoker._core.errors import DataError
from stoker._core.profile import Activity, Profile, call_timed, record_into
from stoker._frontends.vision.loading.indices import find_path, list_members
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.shared_memory import SharedMemoryPool
from stoker._frontends.vision.loading.state import preserve_default_generator
from stoker._io.readers.sampling import draw_substitutes
from stoker._lazy.contexts import use_context_options
from stoker._runtime.evaluation import check_failure_limit
from stoker._runtime.user_code.calls import Raised, call_each
from stoker._runtime.user_code.context import SampleKey

# These errors mean a bad sample. Any other is a fault of the code that reads it.
_BAD_DATA = (DataError, OSError, PIL.Image.DecompressionBombError)
_SAMPLE, _COLLATION = 0, 1
_DATA_SET = Activity("user code", "the data set's own code", mode="data set")
_COLLATE_FN = Activity("user code", "collate_fn", mode="data set")
_STACKING = Activity("planning", "default_collate")


@dataclass
class RequestDataset:
    """A data set whose indices are requests. Each sample has random numbers of its own, whoever makes it."""

    dataset: Any
    collate: Callable[[Any], Any]
    batched: bool
    options: dict[str, Any]

    def __post_init__(self) -> None:
        self._collating = _STACKING if self.collate is default_collate else _COLLATE_FN

    def _call(self, request: Request, row: int, purpose: int, function: Callable[[Any], Any], argument: Any) -> Any:
        identity = SampleKey(0, purpose, request.epoch, request.position + row)
        torch.default_generator.manual_seed(_native.derive_key(2 * request.epoch + purpose, identity.position))
        (outcome,) = call_each(function, [(identity, (argument,))])
        if isinstance(outcome, Raised):
            raise outcome.error
        return outcome

    def _as_data_error(self, error: Exception, index: Any) -> DataError:
        if isinstance(error, DataError):
            return error
        source = getattr(error, "filename", None) or find_path(self.dataset, index) or f"sample {index!r}"
        return DataError(str(source), f"{type(error).__name__}: {error}")

    def _load_or_substitute(
        self, request: Request, row: int, load: Callable[[Any], Any], skipped: list[DataError]
    ) -> Any:
        """The index of the row's sample or of its substitute, and that sample."""
        index, tries = request.indices[row], 0
        while True:
            try:
                return index, self._call(request, row, _SAMPLE, load, index)
            except _BAD_DATA as error:
                if request.substitute_pool is None:
                    raise
                skipped.append(self._as_data_error(error, index))
            check_failure_limit(skipped, len(request.indices))
            slot = [np.array([number]) for number in (request.epoch, request.position + row, tries)]
            index, tries = (
                request.substitute_pool[draw_substitutes(len(request.substitute_pool), 0, *slot)[0]],
                tries + 1,
            )

    def _samples(self, request: Request, skipped: list[DataError]) -> Any:
        rows, dataset = range(len(request.indices)), self.dataset
        if not self.batched or not any(getattr(member, "__getitems__", None) for member in list_members(dataset)):
            return [self._load_or_substitute(request, row, dataset.__getitem__, skipped)[1] for row in rows]
        load_all = getattr(dataset, "__getitems__", None) or partial(_get_each, dataset)
        try:
            return self._call(request, 0, _SAMPLE, load_all, request.indices)
        except _BAD_DATA:
            if request.substitute_pool is None:
                raise
        good = [self._load_or_substitute(request, row, lambda index: load_all([index]), skipped)[0] for row in rows]
        return self._call(request, 0, _SAMPLE, load_all, good)

    def __getitem__(self, request: Request) -> Response:
        skipped: list[DataError] = []
        with (
            preserve_default_generator(),
            use_context_options(self.options),
            record_into(Profile(shares_gil=False)) as profile,
        ):
            try:
                samples = call_timed(_DATA_SET, self._samples, request, skipped)
            except DataError as error:
                return Response(None, [], 0, {}, error.with_traceback(None))
            batch = call_timed(
                self._collating,
                self._call,
                request,
                0,
                _COLLATION,
                self.collate,
                samples if self.batched else samples[0],
            )
        return Response(batch, skipped, len(request.indices), profile.totals())


def _get_each(dataset: Any, indices: list[Any]) -> list[Any]:
    return [dataset[index] for index in indices]


def _pass_through(response: Response) -> Response:
    return response


def _start_worker(users_function: Callable[[int], None] | None, number: int) -> None:
    info: Any = get_worker_info()
    batches: RequestDataset = info.dataset
    object.__setattr__(info, "dataset", batches.dataset)
    if batches.collate is default_collate:
        batches.collate = SharedMemoryPool().collate
    if users_function is not None:
        users_function(number)


class _RequestSampler:
    """A sampler that gives the current epoch's requests, and counts how often it is asked for one."""

    requests: Iterator[Request] = iter(())
    times_asked = 0

    def __iter__(self) -> Iterator[Request]:
        return self

    def __next__(self) -> Request:
        self.times_asked += 1
        return next(self.requests)


class TorchWorkers:
    """A torch `DataLoader` over requests, for one epoch at a time. With `persistent_workers`, its processes stay."""

    def __init__(self, loader: Any, options: dict[str, Any]) -> None:
        self._sampler, self._generator = _RequestSampler(), torch.Generator()
        self.is_batch_pending = False
        shared = "num_workers timeout multiprocessing_context prefetch_factor persistent_workers in_order pin_memory"
        self._loader: Any = torch.utils.data.DataLoader(
            RequestDataset(loader.dataset, loader.collate_fn, loader.batch_sampler is not None, options),  # type: ignore[arg-type]
            batch_size=None,
            sampler=self._sampler,
            collate_fn=_pass_through,  # type: ignore[arg-type]
            worker_init_fn=partial(_start_worker, loader.worker_init_fn),
            generator=self._generator,
            **{name: getattr(loader, name) for name in shared.split() if hasattr(loader, name)},
        )
        self._responses: Iterator[Response] = iter(())

    def start(self, requests: Iterator[Request], key: int) -> None:
        self._sampler.requests = requests
        self._generator.manual_seed(key)
        self._responses = iter(self._loader)

    def stop(self) -> None:
        self._responses, self._sampler.requests = iter(()), iter(())

    def next(self) -> Response:
        times_asked = self._sampler.times_asked
        try:
            response = next(self._responses)
        finally:
            # torch asks its sampler for more whenever it hands over a batch or a batch's error, but not at a timeout.
            self.is_batch_pending = self._sampler.times_asked == times_asked
        if response.error is not None:
            raise response.error
        return response
