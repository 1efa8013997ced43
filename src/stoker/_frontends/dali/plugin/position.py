"""Where an iterator is in its epoch, and how it gets its pipelines to the next one."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from stoker._core.callers import warn_user
from stoker._core.errors import DataError
from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.pipeline.readers import find_shard
from stoker._frontends.dali.plugin.epochs import EpochTracker, follow_stream
from stoker._runtime.prefetcher import Prefetcher, consume_together
from stoker._runtime.resizing import ResizedEpochs
from stoker._runtime.schedule import LastBatch

_COUNTING = re.compile(r"(reader_name|size=-?)\d*, (\w+) and ([1-9]\d*) pipeline\(s\)")


class Events(NamedTuple):
    """What has happened in the current epoch. Checkpoints store the names of those that have.

    Attributes:
        failed: The last step raised.
        exhausted: An external source has run out.
        owes_stop: The epoch has ended, and perhaps the next begun, but an interrupt came before the `StopIteration`.
    """

    stepped: bool = False
    failed: bool = False
    ended: bool = False
    exhausted: bool = False
    was_reset: bool = False
    owes_stop: bool = False


class Position:
    """Each change is one commit, as `_runtime/interrupts.py` describes, so the pipelines are never out of step.

    Moving them takes several calls. So a commit only lists those, and `settle` makes them, before anything else.

    Attributes:
        size: The samples in an epoch, or -1.
        counter: The samples so far in this epoch: of one pipeline with a `tracker`, otherwise of all.
        stride: What a step adds to that.
        just_restored: Whether no step has been taken since a checkpoint was restored.
    """

    def __init__(
        self, pipes: Sequence[Pipeline], tracker: EpochTracker | None, size: int, last_batch: LastBatch, padded: bool
    ) -> None:
        self.pipes, self.tracker, self.size, self.last_batch = pipes, tracker, size, last_batch
        self.batch_size = pipes[0].max_batch_size
        self.stride = self.batch_size * (1 if tracker else len(pipes))
        self.lock = pipes[0]._get_runner().lock  # threads that share the iterator take turns
        self.counter = 0
        self.events = Events()
        self.just_restored = False
        self._runs_on = last_batch == "fill" and not padded
        self._grown_in: int | None = None  # an epoch
        self._moves: list[Callable[[], object]] = []

    @property
    def counting(self) -> str:
        length = "reader_name" if self.tracker else f"size={self.size}"
        return f"{length}, {self.last_batch.upper()} and {len(self.pipes)} pipeline(s)"

    def convert_counter(self, saved: Checkpoint) -> int:
        """The checkpoint's `counter` for this iterator. Raises if it was taken by one that counts in another way.

        With other shards or another number of pipelines for them, `size` may have changed.
        """
        old, new = _COUNTING.fullmatch(saved.counting), _COUNTING.fullmatch(self.counting)
        if old and new and saved.operators and old.group(1, 2) == new.group(1, 2):
            shards, pipes = find_shard(self.pipes[0]._get_runner().executor)[1], len(self.pipes)
            old_shards, old_pipes = saved.num_shards, int(old[3])
            if max(old_shards, shards) > 1 and (old_shards, old_pipes) != (shards, pipes):
                return saved.counter if self.tracker else saved.counter * old_shards * pipes // (old_pipes * shards)
        if saved.counting != self.counting and (saved.counting or self.tracker):
            how = f"with {saved.counting}" if saved.counting else "without an iterator"
            raise ValueError(f"the checkpoint was taken {how}, but this has {self.counting}")
        return saved.counter

    @property
    def awaits_other_ranks(self) -> bool:
        """Whether a resized run has just been restored to an epoch that is not over, at least for some ranks."""
        tracker = self.tracker
        if not self.just_restored or tracker is None or not isinstance(tracker.plans[0], ResizedEpochs):
            return False
        return tracker.plans[0].resumed != (tracker.epoch, tracker.sharding.size)

    def warn_if_cut_short(self, next_epoch: int) -> None:
        """A trainer that counts on from its checkpoint ends the epoch too early once the global batch has grown."""
        if self.tracker and self._grown_in == self.tracker.epoch < next_epoch and any(self.count_rows_due()):
            warn_user(
                "set_epoch() leaves the rest of the epoch in which the global batch size grew, so its samples are not "
                "delivered. Keep num_shards * batch_size, or change it between epochs"
            )

    def settle(self) -> None:
        while moves := self._moves:
            with self.lock():
                if moves is self._moves:
                    moves[0]()
                if moves is self._moves:  # or a handler that saved a state has made the rest
                    self._moves = moves[1:]

    def count_rows_due(self) -> list[int]:
        """How many samples each pipeline adds to the next step. All are 0 at the epoch's end."""
        if self.tracker:
            return self.tracker.count_rows(self.counter)
        in_all = self.size - self.counter if self.size >= 0 else self.stride
        if self.last_batch == "partial":
            left = [in_all - index * self.batch_size for index in range(len(self.pipes))]
        else:
            needed = self.stride if self.last_batch == "drop" else 1
            left = [self.batch_size if in_all >= needed else 0] * len(self.pipes)
        return [min(max(rows, 0), self.batch_size) for rows in left]

    def take_checkpoints(self) -> list[Checkpoint]:
        events = " ".join(name for name, happened in self.events._asdict().items() if happened)
        fields: dict[str, Any] = {"counting": self.counting, "counter": self.counter, "events": events}
        if tracker := self.tracker:
            delivered = tracker.sharding.size if self.events.ended else tracker.count_delivered(self.counter)
            fields |= {"epoch": tracker.epoch, "delivered": delivered, "is_rank_done": not any(self.count_rows_due())}
            fields["is_epoch_done"] = delivered == tracker.sharding.size
        runners = [pipe._get_runner() for pipe in self.pipes]
        waits = all(runner.may_wait for runner in runners)
        return [
            dataclasses.replace(runner.take_checkpoint(in_stream=not tracker, waits=waits), **fields)
            for runner in runners
        ]

    def start(self, checkpoints: Sequence[Checkpoint | None], restores: Sequence[Callable[[], object]] = ()) -> None:
        """Takes over the pipelines. They are at their checkpoints already, or `restores` gets them there."""
        tracker, saved = self.tracker, checkpoints[0]
        counter = self.convert_counter(saved) if saved else 0
        events = Events(*(name in saved.events.split() for name in Events._fields)) if saved else Events()
        moves = [*restores]
        if tracker is None:
            moves += (partial(follow_stream, pipe, restored=saved is not None) for pipe in self.pipes)
        else:
            plans = tracker.plan(self.pipes, checkpoints)
            if saved is not None and isinstance(plans[0], ResizedEpochs):
                counter = plans[0].find_first_slot(saved.epoch or 0)
                self._grown_in = saved.epoch if counter // self.batch_size < saved.counter // saved.batch_size else None
            moves.append(partial(tracker.seek, self.pipes, counter))
            if saved is not None:
                tracker.epoch, tracker.begun, tracker.plans = saved.epoch or 0, events.stepped or events.ended, plans
        self.counter, self.events, self.just_restored, self._moves = counter, events, saved is not None, moves
        self.settle()

    def step(self, taken: list[Prefetcher], events: Events) -> None:
        """Counts a step, and consumes its batches."""
        consume_together(taken)
        self.counter += self.stride
        self.events, self.just_restored = events, False
        if self.tracker is not None:
            self.tracker.begun = True

    def end(self, taken: list[Prefetcher], *, exhausted: bool) -> None:
        """Ends the epoch, and drops the batches of the pipelines that had one left."""
        events = self.events._replace(ended=True, exhausted=exhausted or self.events.exhausted)
        consume_together(taken)
        self.events = events
        if self.tracker is not None:
            self.tracker.begun = True

    def _list_rewinds(self, *, exhausted: bool) -> list[Callable[[], object]]:
        """Restarts the sources that have ended, and puts a reader at the start of the current epoch."""
        resets: list[Callable[[], object]] = [pipe.reset for pipe in self.pipes if exhausted or not self.tracker]
        return [*resets, partial(self.tracker.seek, self.pipes)] if self.tracker else resets

    def restart_sources(self, taken: list[Prefetcher]) -> None:
        """For a source as long as the epoch, which ends only after the reset that was meant to restart it."""
        events, moves = self.events._replace(exhausted=False, was_reset=False), self._list_rewinds(exhausted=True)
        consume_together(taken)
        self.events, self._moves = events, moves
        self.settle()

    def go_to_epoch(self, epoch: int) -> None:
        assert self.tracker is not None
        events, moves = Events(was_reset=self.events.was_reset), self._list_rewinds(exhausted=self.events.exhausted)
        self.tracker.epoch, self.tracker.begun, self.tracker.plans = epoch, False, self.tracker.plan_whole_epochs()
        self.counter, self.events, self._moves = 0, events, moves
        self.settle()

    def reset(self) -> bool:
        """Goes to the start of the next epoch, and tells whether it could."""
        before, tracker, unfinished = self.events, self.tracker, any(self.count_rows_due())
        if self.size >= 0 and not (before.stepped or before.ended):
            self.events = before._replace(owes_stop=False)
            return False
        is_counted = self.size >= 0 and not tracker and not before.exhausted
        if is_counted and unfinished:
            warn_user("reset() is ignored in the middle of an epoch: only an iterator with reader_name can leave one")
            return False
        events, moves = Events(was_reset=True), self._list_rewinds(exhausted=before.exhausted)
        if tracker and not unfinished:  # the batches in flight are the next epoch's
            events, moves = events._replace(exhausted=before.exhausted), []
        drops = is_counted and self.last_batch == "drop" and self.counter < self.size
        taken, errors = self._peek_dropped_step() if drops else ([], [])
        # The samples that filled the last batch count towards the next epoch.
        counter = self.counter % self.size if is_counted and self._runs_on else 0
        consume_together(taken)
        self.counter, self.events, self._moves = counter, events, moves
        if tracker is not None:
            tracker.epoch, tracker.begun = tracker.epoch + 1, False
        self.settle()
        if errors:
            raise errors[0]
        return True

    def _peek_dropped_step(self) -> tuple[list[Prefetcher], list[BaseException]]:
        taken, errors = [], []
        for pipe in self.pipes:
            try:
                outcome = pipe._peek_outputs()
            except StopIteration:
                continue
            taken.append(pipe._get_runner().build())
            if isinstance(outcome, BaseException) and not isinstance(outcome, DataError):
                errors.append(outcome)
        return taken, errors
