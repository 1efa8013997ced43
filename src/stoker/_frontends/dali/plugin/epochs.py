"""Takes the pipelines of one iterator through a reader's epochs together."""

import weakref
from collections.abc import Sequence
from dataclasses import replace

from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.pipeline.readers import find_sharding
from stoker._runtime.resizing import ResizedEpochs
from stoker._runtime.schedule import Epochs, LastBatch

_trackers: "weakref.WeakKeyDictionary[Pipeline, EpochTracker]" = weakref.WeakKeyDictionary()


class EpochTracker:
    """An iterator's current epoch, and each pipeline's schedule. It holds no pipeline, so it keeps none alive."""

    def __init__(self, pipelines: Sequence[Pipeline], reader_name: str, last_batch: LastBatch) -> None:
        self._reader_name, self._last_batch = reader_name, last_batch
        self._shardings = [find_sharding(pipe._get_runner().executor, reader_name) for pipe in pipelines]
        self.sharding = self._shardings[0]
        for attribute, what in (("size", "number of samples"), ("num_shards", "num_shards")):
            values = [getattr(sharding, attribute) for sharding in self._shardings]
            if len(set(values)) > 1:
                raise ValueError(f"the reader {reader_name!r} needs the same {what} in all pipelines, but has {values}")
        self.plans = self.plan(pipelines, [None] * len(pipelines))
        # Code that makes a new iterator for each epoch must not get the same order and random numbers each time.
        earlier = [_trackers[pipe] for pipe in pipelines if pipe in _trackers]
        self.epoch: int = max((tracker.epoch + tracker.begun for tracker in earlier), default=0)
        self.begun: bool = False

    def plan(self, pipelines: Sequence[Pipeline], saved: Sequence[Checkpoint | None]) -> list[Epochs | ResizedEpochs]:
        """Each pipeline's epochs once its checkpoint is restored, or without one as it is now."""
        plans: list[Epochs | ResizedEpochs] = []
        for pipe, sharding, checkpoint in zip(pipelines, self._shardings, saved, strict=True):
            runner = pipe._get_runner()
            resizing = runner.make_resizing(checkpoint) if checkpoint else runner.resizing
            if resizing is None:
                plans.append(Epochs(sharding, pipe.max_batch_size, self._last_batch))
                continue
            if sharding.num_shards != resizing.ranks:
                raise ValueError(
                    f"the run has changed its size, so reader_name={self._reader_name!r} must have its shards"
                )
            resumed = (checkpoint.epoch or 0, checkpoint.delivered) if checkpoint else None
            plans.append(ResizedEpochs(sharding, resizing, self._last_batch, resumed))
        return plans

    def plan_whole_epochs(self) -> list[Epochs | ResizedEpochs]:
        return [plan if isinstance(plan, Epochs) else replace(plan, resumed=None) for plan in self.plans]

    def seek(self, pipelines: Sequence[Pipeline], first_slot: int = 0) -> None:
        """Drops the batches in flight, and goes to a sample of the current epoch."""
        for pipe, epochs in zip(pipelines, self.plans, strict=True):
            pipe._get_runner().attach_iterator(epochs.schedule(self.epoch, first_slot))
            _trackers[pipe] = self

    def is_attached(self, pipelines: Sequence[Pipeline]) -> bool:
        return all(_trackers.get(pipe) is self for pipe in pipelines)

    def count_steps(self, epochs_ahead: int = 0) -> int:
        return max(plan.steps(self.epoch + epochs_ahead) for plan in self.plans)

    def count_rows(self, slot: int) -> list[int]:
        """How many samples each pipeline gives in the step that starts at a slot."""
        return [plan.rows(self.epoch, slot) for plan in self.plans]

    def count_delivered(self, slot: int) -> int:
        return self.plans[0].count_delivered(self.epoch, slot)


def follow_stream(pipe: Pipeline, *, restored: bool) -> None:
    """Hands a pipeline to an iterator that knows no reader."""
    runner = pipe._get_runner()
    runner.attach_iterator(runner.schedule_stream() if _trackers.pop(pipe, None) and not restored else None)
