"""Between a running pipeline and its checkpoints."""

from dataclasses import replace

from stoker._building import warn_user
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher
from stoker._runtime.schedule import stream
from stoker.pipeline._checkpoint import Checkpoint


def resumable_or_warned(executor: Executor) -> bool:
    if reason := executor.why_not_resumable():
        warn_user(f"The state does not hold this pipeline's place in its data, so it will not resume. {reason}")
    return not reason


def place_of(prefetcher: Prefetcher, start: Checkpoint, in_stream: bool) -> Checkpoint:
    ended = prefetcher.at_end()
    epoch, iteration, samples = prefetcher.source_place()
    if ended:
        iteration = samples = 0
    place = replace(start, source_epoch=epoch, source_iteration=iteration, source_samples=samples)
    return replace(place, source_ended=ended, offset=prefetcher.upcoming().offset if in_stream else 0)


def go_to(prefetcher: Prefetcher, saved: Checkpoint) -> None:
    prefetcher.restart(stream(saved.batch_size, saved.offset))
    prefetcher.move_sources(saved.source_place, saved.source_ended)


def fitted(saved: Checkpoint, own: Checkpoint, seeded: bool) -> Checkpoint:
    """The state for this pipeline's rank. Raises if it does not fit."""
    if saved.is_of_other_rank(own):
        saved = saved.moved_to(own)
        if not seeded:
            warn_user(
                "The state is another rank's, and this pipeline has no seed, so the rest of the epoch comes in a "
                "new order. Give each rank's pipeline a seed, or save a state on each rank"
            )
    saved.check_fits(own)
    return saved
