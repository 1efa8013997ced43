"""One pass of a loader: hands its batches over, and counts only those that have reached the caller."""

import itertools
import time
from functools import partial
from typing import Any, Protocol

import torch

from stoker import _native
from stoker._core.callers import report_skipped
from stoker._core.errors import DataError
from stoker._core.suspects import warn_once
from stoker._core.trouble import RepeatPolicy, is_machine_trouble
from stoker._frontends.vision.loading.cursor import Cursor
from stoker._frontends.vision.loading.delivery import Answer, move_batch
from stoker._frontends.vision.loading.engine import GetRequest
from stoker._frontends.vision.loading.planned import PlannedCursor
from stoker._frontends.vision.loading.requests import Request
from stoker._frontends.vision.loading.seeding import draw_seed
from stoker._frontends.vision.loading.workers import TorchWorkers
from stoker._runtime.exits import leave_if_exiting
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.tracebacks import clear_our_frames


class Producer(Protocol):
    """Makes an epoch's batches: the engine, torch's workers or Ray's actors."""

    def take(self) -> Answer | None:
        """None if it has no more. What it raises is no batch's fault."""

    def survives(self, error: BaseException) -> bool:
        """Whether `take` can simply be called again after it has raised this, as after a time-out."""

    def abandon(self) -> None:
        """Drops all its work, in whatever state that is. It can be started again."""

    def stop(self) -> None: ...

    def capacity(self) -> Capacity: ...


class IndexedProducer(Producer, Protocol):
    """One that asks for requests by their place, as all do but torch's workers."""

    timeout: float

    def start(self, get_request: GetRequest) -> None: ...


class _Numbering:
    """The numbers of the requests that a producer is given: all from `first` on, except those that came `early`."""

    def __init__(self, first: int, early: list[int]) -> None:
        self._first, self._early = first, sorted(number for number in early if number >= first)

    def find(self, place: int) -> int:
        number = self._first + place
        for delivered in self._early:
            number += delivered <= number
        return number

    def get_request(self, cursor: Cursor | PlannedCursor, place: int) -> Request | None:
        return cursor.get_request(self.find(place))


def _make_seeder(cursor: Cursor | PlannedCursor, delivered: int) -> torch.Generator:
    """Workers that join later get other seeds, or the generators that are not seeded anew would repeat their draws."""
    seeder = cursor.seeder.clone_state()
    return seeder.manual_seed(_native.derive_key(draw_seed(seeder), delivered) >> 1) if delivered else seeder


class Epoch:
    """`peek` readies a batch, its error or the end, and may be interrupted and repeated. `commit` hands that over.

    A producer that an interrupt or a worker's death has put out of step is started again from the cursor's position.
    An `IterableDataset` has no cursor, and its producer never needs that.
    """

    def __init__(
        self, loader: Any, cursor: Cursor | PlannedCursor | None, producer: IndexedProducer | TorchWorkers
    ) -> None:
        self._loader, self.cursor = loader, cursor
        self._producer: IndexedProducer | TorchWorkers | None = producer
        self._is_in_step = self._has_ended = self._is_complete = False
        self._numbering = _Numbering(0, [])
        self._early: dict[int, None] = {}  # delivered ahead of their turn, with in_order=False
        self._policy = RepeatPolicy()
        # The batches before these numbers were in the making when a worker died, and when one died for a second time.
        self._suspects_end = self._singly_end = 0
        self._first = 0 if cursor is None else cursor.delivered
        self._answer: Answer | None = None
        # The batch or its error, its number if it counts, and the cursor's position after it.
        self._ready: tuple[Any, BaseException | None, int | None, int] | None = None

    @property
    def is_empty(self) -> bool:
        return self.cursor is not None and self.cursor.is_empty

    @property
    def has_ended(self) -> bool:
        return self._has_ended

    def start(self) -> None:
        producer, cursor = self._producer, self.cursor
        assert producer is not None
        if cursor is None:
            assert isinstance(producer, TorchWorkers)
            producer.start_stream(self._loader._IterableDataset_len_called)
        else:
            self._numbering = _Numbering(cursor.delivered, list(self._early))
            get_request = partial(self._numbering.get_request, cursor)
            if not isinstance(producer, TorchWorkers):
                producer.timeout = self._loader.timeout
                producer.start(get_request)
            else:
                requests: Any = itertools.takewhile(bool, map(get_request, itertools.count()))
                seeder = _make_seeder(cursor, cursor.delivered - self._first)
                producer.start(requests, seeder, singly=max(0, self._singly_end - cursor.delivered))
        self._is_in_step = True

    def close(self) -> None:
        """Drops the batches that are being prefetched, and hands the producer back for the next epoch."""
        self._has_ended, self._answer, self._ready = True, None, None
        if (producer := self._producer) is not None:
            was_in_step, self._is_in_step = self._is_in_step, False
            if not was_in_step:
                producer.abandon()
            producer.stop()
            self._loader._idle, self._producer = producer, None

    def _has_requests(self) -> bool:
        return self.cursor is not None and self.cursor.get_request(self.cursor.delivered) is not None

    def _end(self) -> None:
        if self.cursor is not None:
            self.cursor.note_progress(self.cursor.delivered)
        self._has_ended = self._is_complete = True

    def _gives_up(self, error: BaseException, workers: TorchWorkers) -> bool:
        """Whether a worker has died over the awaited batch too often.

        Any batch in the making may be the cause. So after a second death they are made one at a time, and a third is
        the awaited one's.
        """
        if self.cursor is None or not isinstance(error, RuntimeError) or not workers.has_dead_worker():
            return False
        if (number := self.cursor.delivered) < self._suspects_end:
            self._singly_end = self._suspects_end
        else:
            self._suspects_end = number + workers.depth + len(self._early)
        return not self._policy.repeats(error, number, is_death=True)

    def _fetch(self, producer: Producer) -> None:
        """Stores the producer's next answer, unless it has to be asked again or the epoch has ended."""
        if not (has_started := self._is_in_step):
            producer.abandon()
            if not self._has_requests():
                return self._end()
        try:
            if not has_started:
                self.start()
            has_started, self._is_in_step = True, self.cursor is None
            self._answer = producer.take()
        except BaseException as error:
            self._is_in_step = has_started and producer.survives(error)
            if self._is_in_step:
                raise
            try:
                is_given_up = isinstance(producer, TorchWorkers) and self._gives_up(error, producer)
            finally:
                producer.abandon()  # now, or the news of its workers' end might interrupt the caller
            if not is_given_up:
                raise
            assert self.cursor is not None
            return self._hold(self.cursor.delivered, None, error)
        self._is_in_step = True
        if self._answer is None:
            if self._has_requests():
                self._is_in_step = False
            else:
                self._end()

    def _hold(self, number: int | None, batch: Any, error: BaseException | None) -> None:
        position = 0
        if self.cursor is not None:
            position = self.cursor.delivered
            for passed in [early for early in self._early if early < position]:
                del self._early[passed]
            while position == number or position in self._early:
                position += 1
            self.cursor.note_progress(position)
        if self._answer is not None:
            self._answer.response.error = None  # torch's frames, which a traceback keeps, may hold the response
        self._ready, self._answer = (batch, error, number, position), None

    def _hold_error(self, error: BaseException, number: int, is_final: bool) -> None:
        cursor = self.cursor
        if cursor is not None and isinstance(error, DataError) and cursor.widen_substitutes(error, number):
            self._is_in_step, self._answer = False, None
        elif cursor is not None and not is_final and self._policy.repeats(error, number):
            self._is_in_step = False
            self._hold(None, None, error)
        elif isinstance(error, StopIteration):  # as in torch, a data set may end its epoch so
            self._end()
        else:
            self._hold(number, None, error)

    def _accept(self, answer: Answer, asked: float) -> None:
        loader, (place, response, error, is_final), is_stream = self._loader, answer, self.cursor is None
        number, batch = self._numbering.find(place), None
        if response.events or loader._events is None:
            loader._events = (loader._events or {}) | dict.fromkeys(response.events)
        try:
            if error is None or is_stream:
                report_skipped(response.skipped, loader._skipped)
            warn_once(response.suspects, loader._suspects)
            if error is None:
                batch = move_batch(response.batch, loader._gpu)
        except Exception as failure:  # such as a warning that the program has made an error
            if is_interrupt(failure) or is_machine_trouble(failure) or isinstance(failure, torch.OutOfMemoryError):
                raise
            error = failure
        if error is not None:
            self._hold_error(error, number, is_final)
        elif response.samples or not is_stream:
            self._hold(number, batch, None)
            loader._watch.record_batch(asked, response.samples, response.times)
        else:
            self._answer = None

    def peek(self) -> None:
        asked = time.perf_counter()
        while self._ready is None:
            if self._has_ended:
                return self.close()
            if self._answer is not None:
                self._accept(self._answer, asked)
            else:
                assert self._producer is not None
                self._fetch(self._producer)
        if self._ready[1] is not None:
            leave_if_exiting()
            clear_our_frames(self._ready[1])

    def commit(self) -> Any:
        """Follows `peek`. It only stores, so no interrupt can come between the count and the caller."""
        if self._ready is None:
            if self._is_complete and self._loader._cursor is self.cursor:
                self._loader.__dict__["_cursor"] = None  # torch's `__setattr__` is a call
            raise StopIteration
        (batch, error, number, position), self._ready = self._ready, None
        if self.cursor is not None and number is not None:
            self.cursor.delivered = position
            if number >= position:
                self._early[number] = None
        if error is None:
            return batch
        try:
            raise error
        finally:
            del error  # its traceback holds this frame
