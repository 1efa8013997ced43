"""Hands batches to actors, and replaces those that die."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, ObjectLostError, OutOfMemoryError, RayActorError

from stoker._runtime.crew import Assignment
from stoker.pipeline import Pipeline
from stoker.plugin.ray._actor import Delivery, Maker, Survey

_LOSSES = (RayActorError, ObjectLostError, OutOfMemoryError)
# A batch, or a start, that outlives this many actors is taken to be what kills them.
_MOST_LOSSES = 5
_CALLS_AT_ONCE = 32
_POLL_SECONDS = 0.05


@dataclass(eq=False)
class _Member:
    actor: Any
    starting: Any  # its survey, until that has arrived
    failed_starts: int = 0
    busy: int = 0


class Team:
    """Ray ends the actors when it is dropped."""

    def __init__(self, make_pipeline: Callable[[], Pipeline], seed: int, count: int, options: Mapping[str, Any]):
        self._class = ray.remote(Maker).options(**{"max_concurrency": _CALLS_AT_ONCE, **options})
        self._arguments = make_pipeline, seed
        self._lock = threading.Lock()
        self._members = [self._hired() for _ in range(count)]
        self._survey: Survey | None = None

    def _hired(self, failed_starts: int = 0) -> _Member:
        actor: Any = self._class.remote(*self._arguments)
        return _Member(actor, actor.survey.remote(), failed_starts)

    def _replace(self, member: _Member, failed_starts: int = 0) -> None:
        if member in self._members:
            ray.kill(member.actor)
            self._members[self._members.index(member)] = self._hired(failed_starts)

    def _admit(self, member: _Member) -> None:
        try:
            survey = ray.get(member.starting, timeout=0)
        except GetTimeoutError:
            return
        except _LOSSES as error:
            if member.failed_starts + 1 >= _MOST_LOSSES:
                raise RuntimeError(f"distribute: {_MOST_LOSSES} actors in a row died while they started") from error
            return self._replace(member, member.failed_starts + 1)
        if isinstance(survey, Exception):
            raise survey
        self._survey = self._survey or survey
        if survey.fingerprint != self._survey.fingerprint:
            raise RuntimeError(
                "distribute: the actors differ in their data or their graph. All must see the same files"
            )
        member.starting = None

    def _least_busy(self, poll: Callable[[], None]) -> _Member:
        """Of those that have started. A replacement may wait for a machine for as long as it takes."""
        while True:
            with self._lock:
                for member in [member for member in self._members if member.starting is not None]:
                    self._admit(member)
                if ready := [member for member in self._members if member.starting is None]:
                    member = min(ready, key=lambda member: member.busy)
                    member.busy += 1
                    return member
            poll()
            time.sleep(_POLL_SECONDS)

    def survey(self) -> Survey:
        self._least_busy(lambda: None).busy -= 1
        assert self._survey is not None
        return self._survey

    def make(self, assignment: Assignment) -> Delivery | None:
        for _ in range(_MOST_LOSSES):
            member = self._least_busy(assignment.poll)
            try:
                promise = member.actor.make.remote(assignment.ticket, assignment.place)
                while not ray.wait([promise], timeout=_POLL_SECONDS)[0]:
                    assignment.poll()
                outcome: Delivery | Exception | None = ray.get(promise)
            except _LOSSES as error:
                loss = error
                with self._lock:
                    self._replace(member)
                continue
            finally:
                with self._lock:
                    member.busy -= 1
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        problem = f"{_MOST_LOSSES} actors died while they made the batch from sample {assignment.ticket.offset}"
        raise RuntimeError(f"distribute: {problem}") from loss
