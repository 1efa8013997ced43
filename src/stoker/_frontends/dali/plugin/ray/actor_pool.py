"""Hands batches to actors, and replaces those that die."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, ObjectLostError, OutOfMemoryError, RayActorError

from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin.ray.actor import PipelineActor, PipelineInfo, SerializedResult
from stoker._runtime.user_code.calls import WorkerDiedError
from stoker._runtime.workers.pool import BatchTask

_ACTOR_FAILURES = (RayActorError, ObjectLostError, OutOfMemoryError)
# If this many actors die on one batch, or while starting, it is an error.
_MAX_ACTOR_FAILURES = 5
_CALLS_AT_ONCE = 32
_POLL_SECONDS = 0.05


@dataclass(eq=False)
class _ActorSlot:
    actor: Any
    starting: Any  # the reference to its `PipelineInfo`, until that has arrived
    failed_starts: int = 0
    busy: int = 0


class ActorPool:
    """A fixed number of actors. Ray ends them when the pool is dropped."""

    def __init__(self, make_pipeline: Callable[[], Pipeline], seed: int, count: int, options: Mapping[str, Any]):
        self._class = ray.remote(PipelineActor).options(**{"max_concurrency": _CALLS_AT_ONCE, **options})
        self._arguments = make_pipeline, seed
        self._lock = threading.Lock()
        self._slots = [self._start_actor() for _ in range(count)]
        self._info: PipelineInfo | None = None

    def _start_actor(self, failed_starts: int = 0) -> _ActorSlot:
        actor: Any = self._class.remote(*self._arguments)
        return _ActorSlot(actor, actor.get_info.remote(), failed_starts)

    def _replace(self, slot: _ActorSlot, failed_starts: int = 0) -> None:
        if slot in self._slots:
            ray.kill(slot.actor)
            self._slots[self._slots.index(slot)] = self._start_actor(failed_starts)

    def _check_started(self, slot: _ActorSlot) -> None:
        try:
            info = ray.get(slot.starting, timeout=0)
        except GetTimeoutError:
            return
        except _ACTOR_FAILURES as error:
            if slot.failed_starts + 1 >= _MAX_ACTOR_FAILURES:
                raise WorkerDiedError(
                    f"distribute: {_MAX_ACTOR_FAILURES} actors in a row died while they started"
                ) from error
            return self._replace(slot, slot.failed_starts + 1)
        if isinstance(info, Exception):
            raise info
        self._info = self._info or info
        if info.fingerprint != self._info.fingerprint:
            raise RuntimeError(
                "distribute: the actors differ in their data or their graph. All must see the same files"
            )
        slot.starting = None

    def _acquire_least_busy(self, poll: Callable[[], None]) -> _ActorSlot:
        """Waits, without a limit, until an actor has started: a replacement may need a new machine."""
        while True:
            with self._lock:
                for slot in [slot for slot in self._slots if slot.starting is not None]:
                    self._check_started(slot)
                if ready := [slot for slot in self._slots if slot.starting is None]:
                    slot = min(ready, key=lambda slot: slot.busy)
                    slot.busy += 1
                    return slot
            poll()
            time.sleep(_POLL_SECONDS)

    def get_info(self) -> PipelineInfo:
        self._acquire_least_busy(lambda: None).busy -= 1
        assert self._info is not None
        return self._info

    def make(self, task: BatchTask) -> SerializedResult | None:
        for _ in range(_MAX_ACTOR_FAILURES):
            slot = self._acquire_least_busy(task.poll)
            try:
                reference = slot.actor.make.remote(task.spec, task.position)
                while not ray.wait([reference], timeout=_POLL_SECONDS)[0]:
                    task.poll()
                outcome: SerializedResult | Exception | None = ray.get(reference)
            except _ACTOR_FAILURES as error:
                failure = error
                with self._lock:
                    self._replace(slot)
                continue
            finally:
                with self._lock:
                    slot.busy -= 1
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        problem = f"{_MAX_ACTOR_FAILURES} actors died while they made the batch from sample {task.spec.offset}"
        raise WorkerDiedError(f"distribute: {problem}") from failure
