"""Hands batches to actors, and replaces those that die.

Ray's health checks notice a host that has vanished, and fail the calls that wait for it. The others go on without its
actors until their replacements have found a place.
"""

import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, ObjectLostError, OutOfMemoryError, RayActorError

from stoker._core.callers import warn_user
from stoker._runtime.actors.actor import Actor, BuildServer, Identity
from stoker._runtime.user_code.calls import WorkerDiedError
from stoker._runtime.workers.remote_errors import PickledError

# Raises if the batch is no longer wanted.
Poll = Callable[[], None]

_ACTOR_FAILURES = (RayActorError, ObjectLostError, OutOfMemoryError)
# If this many actors die on one batch, or while starting, it is an error.
_MAX_ACTOR_FAILURES = 5
# Any batch that an actor has may be what kills it. So after this many tries, a batch gets an actor to itself.
_SHARED_TRIES = 2
_POLL_SECONDS = 0.05
# Of waiting without any actor, before the first warning. Each later one comes after twice the time.
_QUIET_SECONDS = 15.0


class DeadlyBatchError(WorkerDiedError):
    """Actors keep dying over one batch."""


def require_connection() -> None:
    """Without one, Ray's functions would start a cluster of their own."""
    if not ray.is_initialized():
        raise RuntimeError("distribute: Ray is not running. Call ray.init() first")


def _unpickle_if_error(outcome: Any) -> Any:
    return outcome.unpickle() if isinstance(outcome, PickledError) else outcome


def _raise_if_error(outcome: Any) -> Any:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


@dataclass(eq=False)
class Service:
    """A server that each actor builds once, and keeps for as long as this object lives.

    Attributes:
        build: The reference to a `BuildServer`.
        check: Gets each server's `info`, or the error of building it. It refuses a server by raising.
        depth: How many batches one actor is given at a time.
    """

    number: int
    build: Any
    check: Callable[[Any], None]
    depth: int


@dataclass(eq=False)
class _Slot:
    """An actor.

    Attributes:
        probe: The reference to its host's name, until that has arrived and shown that it lives.
        loads: By a service's number, the reference to its `info`, and None once that has been accepted.
    """

    number: int
    actor: Any
    probe: Any
    failed_starts: int
    host: str | None = None
    loads: dict[int, Any] = field(default_factory=dict)
    busy: int = 0
    is_reserved: bool = False
    is_used: bool = False


class ActorPool:
    """A fixed number of actors, for any number of threads. Ray ends the actors when the pool is dropped."""

    def __init__(self, count: int, options: Mapping[str, Any]) -> None:
        require_connection()
        self._count, self._options, self._process = count, options, os.getpid()
        # An actor that Ray had restarted would lack its servers.
        self._class = ray.remote(Actor).options(**{**options, "max_restarts": 0, "max_task_retries": 0})
        self._changed = threading.Condition()
        self._serials, self._service_numbers, self._turns = (itertools.count() for _ in range(3))
        self._services: weakref.WeakValueDictionary[int, Service] = weakref.WeakValueDictionary()
        self._waiting: set[int] = set()  # the turns
        self._empty_since: float | None = None
        self._quiet_seconds = _QUIET_SECONDS
        self._slots = [self._start_actor(number, 0) for number in range(count)]

    def check_usable(self) -> None:
        if self._process != os.getpid():
            raise RuntimeError("distribute: a forked process cannot use its parent's actors, nor its connection to Ray")
        require_connection()

    def _start_actor(self, number: int, failed_starts: int) -> _Slot:
        actor: Any = self._class.remote(Identity(number, self._count, next(self._serials)))
        return _Slot(number, actor, actor.find_host.remote(), failed_starts)

    def _replace(self, slot: _Slot, failed_starts: int = 0) -> None:
        if self._slots[slot.number] is not slot:
            return
        require_connection()
        ray.kill(slot.actor)
        self._slots[slot.number] = self._start_actor(slot.number, failed_starts)
        # If its host has gone, a batch must not use up its tries on the others that were there.
        for other in self._slots:
            if other.probe is None and other.host == slot.host:
                other.probe = other.actor.find_host.remote()

    def replace_used(self) -> None:
        """For when a batch has been waited for in vain. An actor may hang over it, or over one that was dropped."""
        if self._process == os.getpid() and ray.is_initialized():
            with self._changed:
                for slot in [slot for slot in self._slots if slot.is_used]:
                    self._replace(slot)

    def _count_running(self) -> int:
        """How many actors have found a place, as of the last batch."""
        return sum(slot.host is not None for slot in self._slots)

    def describe(self) -> str:
        running = self._count_running()
        return f"on {self._count} Ray actor(s)" + (f" ({running} running now)" if running < self._count else "")

    def open(self, build: BuildServer, depth: int, check: Callable[[Any], None] = _raise_if_error) -> Service:
        with self._changed:
            service = Service(next(self._service_numbers), ray.put(build), check, depth)
            self._services[service.number] = service
        return service

    def _advance(self, slot: _Slot, service: Service) -> None:
        """Takes an actor as far towards serving as it gets without a wait. Raises `GetTimeoutError` at that point."""
        if service.number not in slot.loads:
            wanted = list(self._services)
            slot.loads = {number: load for number, load in slot.loads.items() if number in wanted}
            slot.loads[service.number] = slot.actor.load.remote(service.number, [service.build], wanted)
        if slot.probe is not None:
            slot.host, slot.probe = ray.get(slot.probe, timeout=0), None
        if (load := slot.loads[service.number]) is not None:
            outcome = ray.get(load, timeout=0)
            del slot.loads[service.number]  # if it has failed, the next call tries again
            service.check(_unpickle_if_error(outcome))
            slot.loads[service.number], slot.failed_starts = None, 0

    def _is_ready(self, slot: _Slot, service: Service) -> bool:
        try:
            self._advance(slot, service)
        except GetTimeoutError:
            return False
        except _ACTOR_FAILURES as error:
            error.with_traceback(None)  # as in `make`
            failures = slot.failed_starts + 1
            self._replace(slot, failures % _MAX_ACTOR_FAILURES)
            if failures < _MAX_ACTOR_FAILURES:
                return False
            raise WorkerDiedError(f"distribute: {failures} actors in a row died while they started") from error
        return True

    def _warn_if_empty(self) -> None:
        """Waiting goes on, since the cluster may grow."""
        if self._count_running():
            self._empty_since, self._quiet_seconds = None, _QUIET_SECONDS
            return
        self._empty_since = self._empty_since or time.monotonic()
        if (waited := time.monotonic() - self._empty_since) < self._quiet_seconds:
            return
        self._quiet_seconds = 2 * waited
        free = {name: amount for name, amount in ray.available_resources().items() if not name.startswith("node:")}
        needs = {name: value for name, value in self._options.items() if name != "max_concurrency"}
        try:
            warn_user(
                f"distribute: no actor has been running for {waited:.0f} s, so no batch is being made. This waits "
                f"until the Ray cluster has room for an actor with {needs}. Its free resources are {free}"
            )
        except Warning as error:  # the program has made it an error, which is not the batch's own
            raise WorkerDiedError(str(error)) from None

    def _choose(self, service: Service, alone: bool) -> _Slot | None:
        ready = [slot for slot in list(self._slots) if self._is_ready(slot, service)]
        self._warn_if_empty()
        most = 1 if alone else service.depth
        free = (slot for slot in ready if slot.probe is None and slot.busy < most and not slot.is_reserved)
        return min(free, key=lambda slot: slot.busy, default=None)

    def _acquire(self, service: Service, turn: int, poll: Poll, *, alone: bool = False) -> _Slot:
        """Waits, without a limit, for an actor with room. The oldest batch is served first."""
        with self._changed:
            try:
                self._waiting.add(turn)
                while True:
                    poll()
                    require_connection()
                    if turn == min(self._waiting) and (slot := self._choose(service, alone)) is not None:
                        slot.busy, slot.is_reserved = slot.busy + 1, alone
                        slot.is_used = True
                        return slot
                    self._changed.wait(_POLL_SECONDS)
            finally:
                self._waiting.discard(turn)
                self._changed.notify_all()

    def _release(self, slot: _Slot) -> None:
        with self._changed:
            slot.busy, slot.is_reserved = slot.busy - 1, False
            self._changed.notify_all()

    def wait_until_ready(self, service: Service) -> None:
        """Until one actor has built the service's server."""
        self._release(self._acquire(service, next(self._turns), lambda: None))

    def make(self, service: Service, arguments: tuple[Any, ...], poll: Poll, title: str) -> Any:
        """What a server's `make` returns or raises. `title` names the batch in errors."""
        self.check_usable()
        turn = next(self._turns)
        for tries in range(_MAX_ACTOR_FAILURES):
            slot = self._acquire(service, turn, poll, alone=tries >= _SHARED_TRIES)
            try:
                reference = slot.actor.make.remote(service.number, *arguments)
                while not ray.wait([reference], timeout=_POLL_SECONDS)[0]:
                    poll()
                    require_connection()
                outcome = ray.get(reference)
            except _ACTOR_FAILURES as error:
                failure = error.with_traceback(None)  # a cycle would keep the actors from ending
                with self._changed:
                    self._replace(slot)
                continue
            finally:
                self._release(slot)
            return _raise_if_error(_unpickle_if_error(outcome))
        raise DeadlyBatchError(f"distribute: {_MAX_ACTOR_FAILURES} actors died while they made {title}") from failure
