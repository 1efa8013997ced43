"""Makes batches from an `IterableDataset`."""

import itertools
import sys
from collections.abc import Iterator
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple

from torch.utils.data import BatchSampler, get_worker_info

from stoker._core.errors import DataError
from stoker._frontends.vision.loading.isolation import call_apart
from stoker._frontends.vision.loading.losses import DeadEnd, describe_loss
from stoker._frontends.vision.loading.making import BatchMaker
from stoker._frontends.vision.loading.requests import Response
from stoker._frontends.vision.loading.samples import is_bad_data, to_data_error
from stoker._frontends.vision.loading.seeding import GeneratorStates, seed_stream
from stoker._runtime.evaluation import check_failure_limit
from stoker._runtime.interrupts import call_deferring_ctrl_c, call_with_cleanup, is_from_outside, is_timer_running
from stoker._runtime.user_code.context import current

_HOW_TO_SKIP = (
    "Catch the error where it is raised, or have __iter__ return an iterator that can go on, such as map(load, files)"
)
_MAY_BE_SHORT = "The iterator ended right after this error. Unless that was its last item, the others are lost"
_MAY_LACK_ITEM = "may have cost the item that its iterator was making. The next call goes on with that iterator"
# A stream needs no substitutes, so only one that may give bad items for ever is given up: after this many in a row.
_MIN_FAILURES, _FAILURES_PER_ITEM = 10_000, 20
_END = object()


class Batching(NamedTuple):
    size: int
    drop_last: bool


def find_batching(loader: Any) -> Batching | None:
    """None if a batch sampler of the user's decides how many items each batch takes."""
    if not loader._auto_collation:
        return Batching(1, False)
    sampler = loader._index_sampler
    return Batching(sampler.batch_size, loader.drop_last) if type(sampler) is BatchSampler else None


class Stream:
    """One pass over the data set in one process, as an iterator of responses. An interrupted call keeps its items.

    Args:
        seed: On the caller's thread, what the pass starts from. A worker's generators just run on.

    Attributes:
        pending: On the caller's thread, the response that each call gives until its taker has cleared this.
    """

    def __init__(self, maker: BatchMaker, batching: Batching, seed: int | None) -> None:
        self._maker, self._batching = maker, batching
        self.pending: Response | None = None
        self._samples: list[Any] = []
        self._skipped: list[DataError] = []
        self._has_ended, self._count, self._good, self._last_good = False, 0, 0, 0
        self._loss: str | None = None  # what an interrupt has done to the iterator
        self._dead_end = DeadEnd()
        self._is_timed = False
        self._generators: GeneratorStates | None = None
        self._context = None if seed is None else copy_context()
        if self._context is None:
            self._begin(seed)
        else:
            call_apart(self._context, True, self._begin, seed)

    def _begin(self, seed: int | None) -> None:
        if seed is not None:
            seed_stream(seed, self._maker.options.rank)
        with self._maker.enter():
            self._items: Iterator[Any] = self._maker.call_dataset(0, iter, self._maker.dataset)
        # A loop over this stores an item before a signal's handler can run, and does not call its `__iter__`.
        self._source = map(next, itertools.repeat(self._items))
        if seed is not None:
            self._keep_generators()

    def _keep_generators(self) -> None:
        self._generators = GeneratorStates.capture()

    def _name_item(self) -> str:
        worker = get_worker_info()
        return f"item {self._count - 1}" + (f" of worker {worker.id}" if worker else "")

    def _skip(self, error: Exception, outside: BaseException | None) -> None:
        """Raises unless the pass can go on without the item."""
        loss = describe_loss(error, outside, self._items)
        if self._maker.options.on_error != "skip" or not is_bad_data(error):
            if loss:
                error.add_note(f"This error {loss}.")
            raise error
        bad = to_data_error(error, self._name_item())
        if loss:
            cause = f'{bad.cause}. on_error="skip" cannot go on: the error {loss}. {_HOW_TO_SKIP}'
            raise DataError(bad.source, cause) from error
        self._skipped.append(bad)
        if self._count - self._last_good > max(_MIN_FAILURES, _FAILURES_PER_ITEM * self._good):
            self._last_good = self._count
            check_failure_limit(self._skipped, self._batching.size)

    def _end(self) -> None:
        self._has_ended = True
        if self._skipped and self._last_good < self._count:
            self._skipped[-1] = DataError(self._skipped[-1].source, f"{self._skipped[-1].cause}. {_MAY_BE_SHORT}")
        if not self._good and getattr(get_worker_info(), "num_workers", 1) == 1:
            check_failure_limit(self._skipped, self._batching.size)

    def _take_samples(self) -> None:
        samples, placer, outside = self._samples, self._maker.placer, sys.exception()
        while not self._has_ended and len(samples) < self._batching.size:
            placer.row = len(samples)
            if current.place is not None:
                current.place.advance()
            try:
                for item in self._source:  # noqa: B007
                    break
                else:
                    item = _END
            except BaseException as error:
                self._count, self._loss = self._count + 1, _MAY_LACK_ITEM
                if is_from_outside(error, self._is_timed):
                    if loss := describe_loss(error, outside, self._items):
                        self._loss = f"{loss}. Start a new loop"
                    raise
                self._loss = None
                assert isinstance(error, Exception)
                self._skip(error, outside)
                continue
            if item is _END:
                self._end()
            else:
                samples += (item,)
                self._last_good = self._count = self._count + 1
                self._good += 1
                samples[-1] = placer.place(item)
                del item

    def _make_batch(self, response: Response) -> None:
        maker, (size, drop_last) = self._maker, self._batching
        try:
            maker.call_dataset(size, self._take_samples)
            if (count := len(self._samples)) >= (size if drop_last else 1):
                response.samples = count
                response.batch = maker.collate([*self._samples] if maker.options.batched else self._samples[0])
        except Exception as error:
            if is_from_outside(error, self._is_timed):
                raise
            if self._context is None:
                response.skipped, self._samples, self._skipped = self._skipped, [], []
                raise
            response.error = error  # type: ignore[assignment]
        response.skipped, self._samples, self._skipped = self._skipped, [], []
        if self._context is not None:
            self.pending = response

    def _fill(self, response: Response) -> None:
        if self._generators is None:
            self._make_batch(response)
        else:
            self._generators.restore()
            call_with_cleanup(partial(self._make_batch, response), self._keep_generators)

    def __iter__(self) -> Iterator[Response]:
        return self

    def __next__(self) -> Response:
        """The last response may have no samples, and only tell what was skipped after the last batch."""
        if (loss := self._loss) is not None:
            message = f"DataLoader: an interrupt inside the IterableDataset {loss}"
            if loss is not _MAY_LACK_ITEM:
                self._dead_end.report(message)
            self._loss = None
            raise RuntimeError(message)
        response, maker = self.pending, self._maker
        if response is None:
            if self._has_ended and not (self._samples or self._skipped):
                raise StopIteration
            if self._context is None:
                response = maker.respond(self._fill)
            else:
                self._is_timed = is_timer_running()
                respond = partial(call_apart, self._context, maker.options.seeds, maker.respond, self._fill)
                response = call_deferring_ctrl_c(respond)
        if not (response.samples or response.skipped or response.error):
            raise StopIteration
        return response
