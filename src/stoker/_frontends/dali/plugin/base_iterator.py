"""What the iterators of all frameworks share: counting steps and epochs over one or more pipelines."""

import enum
import numbers
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from stoker._core.batch import Batch
from stoker._core.callers import warn_user
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline.checkpoint import NOT_RESUMABLE
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.pipeline.resuming import check_resumable, list_states
from stoker._frontends.dali.pipeline.runner import Runner
from stoker._frontends.dali.pipeline.seeds import check_seeds
from stoker._frontends.dali.plugin import options
from stoker._frontends.dali.plugin.epochs import EpochTracker
from stoker._frontends.dali.plugin.position import Events, Position
from stoker._frontends.dali.plugin.states import check_checkpoints, read_states, write_state
from stoker._runtime.interrupts import is_final
from stoker._runtime.prefetcher import Prefetcher
from stoker._runtime.schedule import LastBatch
from stoker._runtime.tracebacks import clear_our_frames
from stoker._runtime.trainers import recount_lightnings_steps


class LastBatchPolicy(enum.Enum):
    """What happens when an epoch's samples are not a whole number of batches.

    Attributes:
        FILL: Other samples complete the last batch.
        DROP: The incomplete batch is left out.
        PARTIAL: The last batch is shorter.
    """

    FILL = 0
    DROP = 1
    PARTIAL = 2


_FILL, _DROP, _PARTIAL = LastBatchPolicy
_LAST_BATCH: dict[LastBatchPolicy, LastBatch] = {_FILL: "fill", _DROP: "drop", _PARTIAL: "partial"}


class _Step(NamedTuple):
    """A step that is ready to be committed: what it gives or raises, and the prefetchers that it takes a batch from."""

    value: Any
    error: BaseException | None
    taken: list[Prefetcher]
    events: Events


class _DaliBaseIterator:
    """The base of every framework's iterator, which overrides `_to_framework`.

    Users' subclasses read the attributes with one underscore, so those have DALI's names and values.
    """

    _first_batch = None  # Subclasses that override __next__ look here for a batch that was taken early.
    batch_sampler = None  # Lightning expects it beside `sampler`.

    def __init__(
        self,
        pipelines: Pipeline | Iterable[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        with annotate_errors(type(self).__name__):
            self._pipes = options.check_pipelines(pipelines)
            self._size = options.check_size(size, reader_name, last_batch_padded, len(self._pipes))
            self._auto_reset = options.check_auto_reset(auto_reset)
            if not isinstance(last_batch_policy, LastBatchPolicy):
                raise ValueError(f"last_batch_policy={last_batch_policy!r} must be a LastBatchPolicy")
        if fill_last_batch is not None:
            warn_user("fill_last_batch is deprecated: use last_batch_policy", DeprecationWarning)
            last_batch_policy = _FILL if fill_last_batch else _PARTIAL
        self.batch_size = self._pipes[0].max_batch_size
        self._num_gpus = len(self._pipes)
        self._reader_name = reader_name
        self._last_batch_policy = last_batch_policy
        self._last_batch_padded = bool(last_batch_padded)
        self._prepare_first_batch = prepare_first_batch

        for pipe in self._pipes:
            pipe.build()
        self.__tracker = self.__make_tracker(reader_name) if reader_name else None
        self.__position = Position(
            self._pipes, self.__tracker, self._size, _LAST_BATCH[last_batch_policy], self._last_batch_padded
        )
        if last_batch_policy is _DROP:
            self.__warn_of_useless_drop()
        # Only the first iterator over a restored pipeline goes to its checkpoint.
        restored = [None if runner.has_iterator else runner.restored for runner in self.__runners]
        check_checkpoints(type(self).__name__, restored, self.__position)
        self.__position.start(restored)
        self.__prepare()

    def __make_tracker(self, reader_name: str) -> EpochTracker:
        for pipe in self._pipes:
            pipe._output_nodes()  # in debug mode, there are readers only after the first batch
        with annotate_errors(type(self).__name__):
            tracker = EpochTracker(self._pipes, reader_name, _LAST_BATCH[self._last_batch_policy])
        sharding = tracker.sharding
        self._size_no_pad, self._shards_num = sharding.size, sharding.num_shards
        self._last_batch_padded = sharding.pad_last_batch
        if self._last_batch_policy is _DROP:
            self._size = sharding.smallest_shard
        else:
            multiple = 1 if sharding.pad_last_batch else self.batch_size
            self._size = -(-sharding.largest_shard // multiple) * multiple
        return tracker

    @property
    def __runners(self) -> list[Runner]:
        return [pipe._get_runner() for pipe in self._pipes]

    @property
    def _counter(self) -> int:
        return self.__position.counter

    @_counter.setter
    def _counter(self, samples: int) -> None:
        self.__position.counter = samples

    def __get_position(self) -> Position:
        self.__position.size = self._size  # which a subclass may have changed
        self.__position.settle()
        if self.__tracker and not self.__tracker.is_attached(self._pipes):
            raise RuntimeError(f"{type(self).__name__}: a newer iterator has taken over its pipeline")
        return self.__position

    def checkpoints(self) -> list[bytes]:
        """One for each pipeline. An iterator over pipelines made with these goes on where this one is now."""
        return [checkpoint.serialize() for checkpoint in self.__get_position().take_checkpoints()]

    def state_dict(self) -> dict[str, Any]:
        """The position after the last step, as a few numbers and strings."""
        if not all(check_resumable(runner.executor) for runner in self.__runners):
            return dict(NOT_RESUMABLE)
        return write_state(self.__get_position().take_checkpoints())

    def load_state_dict(
        self, state_dict: Mapping[str, Any] | Sequence[Mapping[str, Any]], *, seeds: Iterable[int] | None = None
    ) -> None:
        """Goes on from where an iterator like this one was. It can be called at any time.

        The state of another rank gives this rank's batches from the same step on, with its own pipelines' seeds. If
        `num_shards` or `batch_size` has changed, the new ranks share the samples that the old ones had yet to deliver.
        The arguments are as for `Pipeline.load_state_dict`.
        """
        states, name = list_states(state_dict), type(self).__name__
        if states[0] == NOT_RESUMABLE and not all(check_resumable(runner.executor) for runner in self.__runners):
            return
        checkpoints = read_states(name, states, self.__runners, check_seeds(seeds))
        check_checkpoints(name, checkpoints, self.__position)
        restores = [partial(runner.restore, saved) for runner, saved in zip(self.__runners, checkpoints, strict=True)]
        with self.__position.lock():
            self.__position.start(checkpoints, restores)
        if (tracker := self.__tracker) and checkpoints[0].first_shards:
            steps = tracker.count_steps()
            recount_lightnings_steps(self, steps, steps - self._counter // self.batch_size)
        self.__prepare()

    def __warn_of_useless_drop(self) -> None:
        if self._size < 0:
            warn_user("LastBatchPolicy.DROP has no effect without reader_name or size")
        elif self._size < (stride := self.__position.stride):
            warn_user(
                f"Every epoch is empty: LastBatchPolicy.DROP gives only whole steps of {stride} samples, "
                f"and {'the smallest shard has' if self.__tracker else 'size is'} {self._size}"
            )

    def __prepare(self) -> None:
        if self._prepare_first_batch:
            for pipe in self._pipes:
                pipe.schedule_run()

    @property
    def size(self) -> int:
        """The `size` that was given, or -1. With `reader_name`, a shard's size, rounded as the policy requires."""
        return self._size

    @property
    def skipped(self) -> list[str]:
        """The files that `on_error="skip"` has replaced so far in any of the pipelines, each once."""
        return list(dict.fromkeys(path for pipe in self._pipes for path in pipe.skipped))

    @property
    def sampler(self) -> Any:
        """With `reader_name`, `sampler.set_epoch(number)` goes to the start of that epoch. Lightning calls it.

        A position that was restored is kept, until a step has been taken from it.
        """
        if "sampler" in vars(self):
            return vars(self)["sampler"]
        return self.__tracker and SimpleNamespace(set_epoch=self.__set_epoch)

    @sampler.setter
    def sampler(self, own: Any) -> None:
        vars(self)["sampler"] = own

    def __set_epoch(self, epoch: int) -> None:
        tracker = self.__tracker
        assert tracker is not None
        if not isinstance(epoch, numbers.Integral) or epoch < 0:
            raise ValueError(f"{type(self).__name__}: set_epoch takes an integer from 0, not {epoch!r}")
        position = self.__get_position()
        if position.just_restored or (epoch == tracker.epoch and not tracker.begun):
            return
        position.warn_if_cut_short(epoch)
        if epoch == tracker.epoch + 1 and tracker.begun:
            return self.reset()  # which keeps the prefetched batches
        position.go_to_epoch(int(epoch))
        self.__prepare()

    def __len__(self) -> int:
        """The steps of this epoch or, once it has ended, of the next. A resumed epoch counts as a whole one."""
        position = self.__position
        if self.__tracker:
            return self.__tracker.count_steps(epochs_ahead=position.events.ended)
        if self._size < 0:
            raise TypeError(f"{type(self).__name__} has no length without reader_name or size")
        return self._size // position.stride if self._last_batch_policy is _DROP else -(-self._size // position.stride)

    def __bool__(self) -> bool:
        """Always true. Otherwise `if loader:` would ask for a length, which not every iterator has."""
        return True

    def __iter__(self) -> Self:
        # A loop that is entered again after an error goes on with its epoch, even if nothing is left of that.
        position = self.__position
        position.size = self._size  # which a subclass may have changed
        with position.lock():
            events = position.events
            goes_on = events.failed or position.awaits_other_ranks or any(position.count_rows_due())
            is_over = events.ended or (events.stepped and not goes_on)
            if is_over and not events.owes_stop:
                self.reset()
        return self

    def __next__(self) -> Any:
        position, lock = self.__position, self.__position.lock()
        lock.held = True
        try:
            step = self.__peek_step()
            if step is None:
                try:
                    if position.events.owes_stop:
                        position.events = position.events._replace(owes_stop=False)
                    if self._auto_reset == "yes" and position.events.ended:
                        self.reset()
                except BaseException:
                    position.events = position.events._replace(owes_stop=True)
                    raise
            else:
                if step.error is not None:
                    clear_our_frames(step.error)
                position.step(step.taken, step.events)
        except BaseException as error:
            step = None
            clear_our_frames(error)
            raise
        finally:
            del lock.held
        # From the commit on, nothing is called, so no interrupt can keep the step from the caller.
        if step is None:
            raise StopIteration
        if step.error is None:
            return step.value
        try:
            raise step.error
        finally:
            del step  # the traceback holds this frame

    def next(self) -> Any:
        """The next step: a list with an entry for each pipeline that still has samples in this epoch."""
        return self.__next__()

    def _to_framework(self, pipe: Pipeline, batches: list[Batch]) -> Any:
        """Converts one pipeline's batches to its entry in a step."""
        raise NotImplementedError

    def _join_entries(self, entries: list[Any]) -> Any:
        """Makes a step of the pipelines' entries."""
        return entries

    def __peek_step(self) -> _Step | None:
        """Gets a batch from each pipeline, also after an error, so that they stay in step. None is the epoch's end."""
        position = self.__get_position()
        before, due = position.events, position.count_rows_due()
        if before.owes_stop:
            return None
        if not any(due):
            position.end([], exhausted=False)
            return None
        taken, errors, exhausted = [], [], False
        given: list[tuple[Pipeline, tuple[Any, ...], int]] = []
        for pipe, rows in zip(self._pipes, due, strict=True):
            if rows or not self.__tracker:
                try:
                    outcome = pipe._peek_outputs()
                except StopIteration:
                    exhausted = True
                    continue
                taken.append(pipe._get_runner().build())
                if isinstance(outcome, BaseException):
                    errors.append(outcome)
                elif rows:
                    given.append((pipe, outcome, rows))
        if exhausted and not errors:
            if before.was_reset and not before.stepped and self._size >= 0:
                position.restart_sources(taken)
                return self.__peek_step()
            position.end(taken, exhausted=True)
            return None

        value = None
        if not errors:
            try:
                entries = []
                for pipe, outputs, rows in given:
                    # If a source of samples has ended, this is the rest.
                    is_rest = self.__may_fall_short(pipe) and outputs[0]._batch.rows < rows
                    exhausted |= is_rest
                    batches = [self.__fit_batch(output._batch, rows, is_rest) for output in outputs]
                    entries.append(self._to_framework(pipe, batches))
                value = self._join_entries(entries)
            except Exception as error:
                if not is_final(error):
                    raise
                errors.append(error)
        for other in errors[1:]:
            if (note := f"In another pipeline: {other}") not in getattr(errors[0], "__notes__", ()):
                errors[0].add_note(note)
        events = Events(True, bool(errors), False, exhausted or before.exhausted, before.was_reset)
        return _Step(value, errors[0] if errors else None, taken, events)

    def __may_fall_short(self, pipe: Pipeline) -> bool:
        is_counted = self._size >= 0 and not self.__tracker
        return is_counted and self._last_batch_policy is not _DROP and pipe._get_runner().cut_short

    def __fit_batch(self, batch: Batch, rows: int, is_rest: bool) -> Batch:
        if self._size < 0 or batch.rows == rows or (is_rest and self._last_batch_policy is _PARTIAL):
            return batch
        if is_rest:
            return batch.take([min(row, batch.rows - 1) for row in range(rows)])
        if batch.rows < rows:
            raise RuntimeError(
                f"{type(self).__name__}: a batch has {batch.rows} samples where {rows} were due. "
                "Batches can vary in size only with neither size nor reader_name"
            )
        if batch.array is None:
            return batch.take(range(rows))
        return Batch.from_array(batch.array[:rows], batch.layout, private=batch.private)

    def reset(self) -> None:
        """Goes to the start of the next epoch, unless this one has not begun.

        Only `reader_name` tells where that is. With `size`, a call in the middle of an epoch just warns.
        """
        with self.__position.lock():
            if self.__get_position().reset():
                self.__prepare()
