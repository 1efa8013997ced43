"""Takes checkpoints of a running pipeline, and checks stored ones against it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stoker._core.callers import warn_user
from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.fingerprint import compute_fingerprint
from stoker._ir.nodes import Node, RandomKey
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher


def check_resumable(executor: Executor) -> bool:
    """Tells whether the pipeline can be resumed, and warns if it cannot."""
    if reason := executor.find_resume_blocker():
        warn_user(f"The state does not hold this pipeline's place in its data, so it will not resume. {reason}")
    return not reason


def _list_record_sources(executor: Executor) -> list[Any]:
    return [step.source for step in executor.readers.values() if hasattr(step.source, "compare_contents")]


def _compare_contents(saved: Checkpoint, executor: Executor) -> None:
    for source, contents in zip(_list_record_sources(executor), saved.contents.split(), strict=False):
        source.compare_contents(contents)


class Checkpointer:
    """Takes and checks one pipeline's checkpoints. It computes the fingerprint once, when that is first needed."""

    def __init__(self, keys: Mapping[Node, RandomKey], has_seed: bool) -> None:
        self._keys, self._has_seed = keys, has_seed
        self._initial: Checkpoint | None = None

    def capture_initial(self, executor: Executor) -> Checkpoint:
        """Takes the checkpoint before the first batch."""
        if reason := executor.find_resume_blocker():
            raise NotImplementedError(f"Pipeline: it cannot be resumed. {reason}")
        if self._initial is None:
            initial = Checkpoint.at_start(0, executor.settings.batch_size, compute_fingerprint(executor, self._keys))
            contents = " ".join(source.contents for source in _list_record_sources(executor))
            self._initial = replace(initial, contents=contents)
        return replace(self._initial, seed=executor.settings.seed)

    def capture(self, prefetcher: Prefetcher, in_stream: bool, waits: bool) -> Checkpoint:
        """Takes the checkpoint after the last delivered batch. `in_stream` is False if an iterator follows epochs.

        With `waits`, it waits for the next batch, to learn whether the external sources have ended instead.
        """
        initial = self.capture_initial(prefetcher.executor)
        ended = prefetcher.at_end(waits=waits)
        epoch, iteration, samples = prefetcher.source_position()
        if ended:
            iteration = samples = 0
        saved = replace(initial, source_epoch=epoch, source_iteration=iteration, source_samples=samples)
        return replace(saved, source_ended=ended, offset=prefetcher.peek_spec().offset if in_stream else 0)

    def check(self, saved: Checkpoint, executor: Executor) -> None:
        """Raises if the checkpoint is another pipeline's or another rank's."""
        saved.check_matches(self.capture_initial(executor))
        _compare_contents(saved, executor)

    def adapt(self, saved: Checkpoint, executor: Executor) -> Checkpoint:
        """Moves a checkpoint to this pipeline's rank. Raises if the checkpoint is another pipeline's."""
        own = self.capture_initial(executor)
        if saved.is_of_other_rank(own):
            saved = saved.with_rank_of(own)
            if not self._has_seed:
                warn_user(
                    "The state is another rank's, and this pipeline has no seed, so the rest of the epoch comes in a "
                    "new order. Give each rank's pipeline a seed, or save a state on each rank"
                )
        saved.check_matches(own)
        _compare_contents(saved, executor)
        return saved
