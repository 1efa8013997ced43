"""Has actors answer an epoch's requests."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from stoker import _native
from stoker._core.trouble import RepeatPolicy
from stoker._frontends.vision.loading.actors.server import LoaderServer, pickle_work
from stoker._frontends.vision.loading.changes import DatasetSnapshot
from stoker._frontends.vision.loading.delivery import Answer, find_pin_device
from stoker._frontends.vision.loading.engine import GetRequest
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.workers import get_maker_options
from stoker._runtime.actors.pool import ActorPool, DeadlyBatchError, Poll, Service
from stoker._runtime.pending import Cancellation
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.workers.jobs import Job
from stoker._runtime.workers.threads import Threads

_DEFAULT_PREFETCH = 2


def _fetch(pool: ActorPool, service: Service, place: int, request: Request, poll: Poll, pin: int | None) -> Answer:
    """Runs on a thread of its own. What it raises is no fault of the batch's samples."""
    title = f"the batch whose first indices are {request.indices[:4]}"
    answer: Answer = pool.make(service, (request,), poll, title).deserialize(place)
    if pin is None or answer.error is not None:
        return answer
    try:
        with torch.cuda.device(pin):
            return answer._replace(response=answer.response.pin_memory())
    except Exception as error:
        return answer._replace(error=error)


class ActorProducer:
    """A `Producer`. The actors get the data set anew for each epoch, or with `persistent_workers` when it has changed.

    Args:
        threads: Of each actor.
    """

    def __init__(self, loader: Any, get_pool: Callable[[], ActorPool], actors: int, threads: int) -> None:
        self.timeout = 0.0
        self._loader, self._get_pool = weakref.proxy(loader), get_pool
        self._actors, self._threads = actors, threads
        self._prefetch = loader.prefetch_factor or _DEFAULT_PREFETCH
        self._fetchers = Threads(actors * self._prefetch, "fetcher")
        self._service: Service | None = None
        self._snapshot: DatasetSnapshot | None = None
        self._cancellation, self._policy = Cancellation(), RepeatPolicy()
        self._get_request: GetRequest | None = None
        self._jobs: dict[int, Job[Answer]] = {}  # by place
        self._taken, self._is_waiting = 0, False
        self._is_late = False  # whether the wait for a batch has timed out or been interrupted

    def __del__(self) -> None:
        if cancellation := getattr(self, "_cancellation", None):
            cancellation.is_requested = True

    def is_current(self) -> bool:
        """Whether the actors' copy of the data set can serve another epoch."""
        return self._snapshot is not None and self._snapshot.holds()

    def capacity(self) -> Capacity:
        return Capacity(self._actors * self._threads, "num_actors", calls_dataset=True)

    def _get_service(self, first: Request) -> Service:
        if self._service is None:
            loader = self._loader
            options = get_maker_options(loader, self._actors)._replace(threads=self._threads)
            snapshot = DatasetSnapshot(loader.dataset) if loader.persistent_workers else None
            work = pickle_work(loader.dataset, options, loader.worker_init_fn)
            seed = _native.derive_key(first.epoch, first.position) >> 2
            service = self._get_pool().open(partial(LoaderServer, work, seed), self._prefetch)
            self._service, self._snapshot = service, snapshot
        return self._service

    def _fill(self, first: int) -> None:
        """Starts the batches that are missing, from that place on. It may be interrupted and repeated."""
        assert self._get_request is not None
        (pool := self._get_pool()).check_usable()
        for place in range(first, first + self._actors * self._prefetch):
            if place not in self._jobs:
                if (request := self._get_request(place)) is None:
                    return
                service, poll = self._get_service(request), self._cancellation.poll
                pin = find_pin_device() if self._loader.pin_memory else None
                fetch = partial(_fetch, pool, service, place, request, poll, pin)
                self._jobs[place] = self._fetchers.submit(fetch)

    def start(self, get_request: GetRequest) -> None:
        self.abandon()
        self._get_request, self._taken = get_request, 0
        self._fill(0)

    def abandon(self) -> None:
        was_late, self._is_late, self._is_waiting = self._is_late, False, False
        if was_late:
            self._get_pool().replace_used()
        self._cancellation.is_requested = True
        self._cancellation, self._jobs, self._get_request = Cancellation(), {}, None

    def stop(self) -> None:
        self.abandon()
        if self._snapshot is None:
            self._service = None

    def survives(self, error: BaseException) -> bool:
        return self._is_waiting

    def take(self) -> Answer | None:
        place, self._is_waiting = self._taken, True
        self._fill(place)
        if (job := self._jobs.get(place)) is None:
            return None
        self._is_late = True
        if not job.wait(self.timeout or -1):
            raise RuntimeError(f"DataLoader timed out after {self.timeout} seconds")
        self._is_late = False
        if (error := job.error) is not None:
            # The others have most likely met the same error, and would each raise it once more.
            self._jobs = {at: other for at, other in self._jobs.items() if other.error is None}
            if not isinstance(error, DeadlyBatchError) or self._policy.repeats(error, place, is_death=True):
                raise error
        answer = job.value if error is None else Answer(place, Response(), error, is_final=True)
        self._fill(place + 1)
        self._is_waiting, self._taken = False, place + 1
        self._jobs.pop(place, None)
        return answer
