"""Takes the pipelines of one iterator through a reader's epochs together."""

import weakref
from collections.abc import Sequence

from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.pipeline.readers import find_sharding
from stoker._io.readers.sampling import Sharding
from stoker._runtime.schedule import Epochs, LastBatch, schedule_stream

_trackers: "weakref.WeakKeyDictionary[Pipeline, EpochTracker]" = weakref.WeakKeyDictionary()


def _find_sharding(pipe: Pipeline, reader_name: str) -> Sharding:
    pipe._output_nodes()  # in debug mode, there are readers only after the first batch
    return find_sharding(pipe._get_runner().executor, reader_name)


class EpochTracker:
    """An iterator's current epoch, and each pipeline's schedule. It holds no pipeline, so it keeps none alive."""

    def __init__(self, pipelines: Sequence[Pipeline], reader_name: str, last_batch: LastBatch) -> None:
        self._epochs = [
            Epochs(_find_sharding(pipe, reader_name), pipe.max_batch_size, last_batch) for pipe in pipelines
        ]
        self.sharding = self._epochs[0].sharding
        for attribute, what in (("size", "number of samples"), ("num_shards", "num_shards")):
            values = [getattr(epochs.sharding, attribute) for epochs in self._epochs]
            if len(set(values)) > 1:
                raise ValueError(f"the reader {reader_name!r} needs the same {what} in all pipelines, but has {values}")
        # Code that makes a new iterator for each epoch must not get the same order and random numbers each time.
        earlier = [_trackers[pipe] for pipe in pipelines if pipe in _trackers]
        self.epoch: int = max((tracker.epoch + tracker.begun for tracker in earlier), default=0)
        self.begun: bool = False

    def seek(self, pipelines: Sequence[Pipeline], first_slot: int = 0) -> None:
        """Drops the batches in flight, and goes to a sample of the current epoch."""
        for pipe, epochs in zip(pipelines, self._epochs, strict=True):
            pipe._get_runner().attach_iterator(epochs.schedule(self.epoch, first_slot))
            _trackers[pipe] = self

    def is_attached(self, pipelines: Sequence[Pipeline]) -> bool:
        return all(_trackers.get(pipe) is self for pipe in pipelines)

    def count_samples(self, epochs_ahead: int = 0) -> list[int]:
        """How many samples each pipeline gives in an epoch."""
        return [epochs.samples(self.epoch + epochs_ahead) for epochs in self._epochs]


def follow_stream(pipe: Pipeline, *, restored: bool) -> None:
    """Hands a pipeline to an iterator that knows no reader."""
    pipe._get_runner().attach_iterator(
        schedule_stream(pipe.max_batch_size) if _trackers.pop(pipe, None) and not restored else None
    )
