"""What the iterators of all frameworks share: counting steps and epochs over one or more pipelines."""

import contextlib
import dataclasses
import enum
import numbers
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, NoReturn, Self

from stoker._core.batch import Batch
from stoker._core.callers import warn_user
from stoker._core.errors import DataError
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline.checkpoint import NOT_RESUMABLE, Checkpoint
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.pipeline.resuming import check_resumable
from stoker._frontends.dali.pipeline.runner import Runner
from stoker._frontends.dali.plugin import options
from stoker._frontends.dali.plugin.epochs import EpochTracker, follow_stream
from stoker._runtime.checkpoints import Envelope
from stoker._runtime.schedule import LastBatch
from stoker._runtime.tracebacks import clear_frames_on_error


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
_EVENTS = ("stepped", "failed", "ended", "exhausted", "was_reset")
_ENVELOPE = Envelope(
    "stoker iterator",
    version=1,
    subject="the state",
    owner="an iterator",
    expected="what an iterator's state_dict() returned",
)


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
        self._counter = 0  # samples so far in this epoch: of one pipeline with reader_name, otherwise of all

        self.__taken: list[list[Batch] | Exception] = []  # from the first pipelines, for a step that was interrupted
        self.__stepped = self.__failed = self.__ended = self.__exhausted = self.__was_reset = False
        for pipe in self._pipes:
            pipe.build()
        self.__tracker = self.__make_tracker(reader_name) if reader_name else None
        if last_batch_policy is _DROP:
            self.__warn_of_useless_drop()
        # Only the first iterator over a restored pipeline goes to its checkpoint.
        restored = [None if runner.has_iterator else runner.restored for runner in self.__runners]
        self.__check_checkpoints(restored)
        self.__start(restored[0])

    def __make_tracker(self, reader_name: str) -> EpochTracker:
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
    def __counting(self) -> str:
        length = "reader_name" if self.__tracker else f"size={self._size}"
        return f"{length}, {self._last_batch_policy.name} and {self._num_gpus} pipeline(s)"

    def __check_checkpoints(self, checkpoints: Iterable[Checkpoint | None]) -> None:
        found = {saved and (saved.counting, saved.epoch, saved.counter, saved.events) for saved in checkpoints}
        if len(found) > 1:
            raise ValueError(f"{type(self).__name__}: the pipelines must be restored from one call of checkpoints()")
        if (checkpoint := found.pop()) and checkpoint[0] != self.__counting and (checkpoint[0] or self.__tracker):
            how = f"with {checkpoint[0]}" if checkpoint[0] else "without an iterator"
            raise ValueError(f"{type(self).__name__}: the checkpoint was taken {how}, but this has {self.__counting}")

    def __start(self, saved: Checkpoint | None) -> None:
        self.__just_restored = saved is not None
        if saved is not None:
            self._counter = saved.counter
            happened = [event in saved.events.split() for event in _EVENTS]
            self.__stepped, self.__failed, self.__ended, self.__exhausted, self.__was_reset = happened
            if self.__tracker:
                self.__tracker.epoch, self.__tracker.begun = saved.epoch or 0, self.__stepped or self.__ended
        if self.__tracker:
            self.__tracker.seek(self._pipes, self._counter)
        else:
            for pipe in self._pipes:
                follow_stream(pipe, restored=saved is not None)
        self.__prepare()

    def __take_checkpoints(self) -> list[Checkpoint]:
        self.__check_attached()
        happened = self.__stepped, self.__failed, self.__ended, self.__exhausted, self.__was_reset
        events = " ".join(event for event, did in zip(_EVENTS, happened, strict=True) if did)
        epoch = self.__tracker.epoch if self.__tracker else None
        if self.__taken:
            raise RuntimeError(f"{type(self).__name__}: a step was interrupted, so finish it with next() first")
        return [
            dataclasses.replace(checkpoint, counting=self.__counting, epoch=epoch, counter=self._counter, events=events)
            for checkpoint in (runner.take_checkpoint(in_stream=epoch is None) for runner in self.__runners)
        ]

    def checkpoints(self) -> list[bytes]:
        """One for each pipeline. An iterator over pipelines made with these goes on where this one is now."""
        return [checkpoint.serialize() for checkpoint in self.__take_checkpoints()]

    def state_dict(self) -> dict[str, Any]:
        """The position after the last step, as a few numbers and strings."""
        if not all(check_resumable(runner.executor) for runner in self.__runners):
            return dict(NOT_RESUMABLE)
        return _ENVELOPE.wrap({"pipelines": [checkpoint.to_dict() for checkpoint in self.__take_checkpoints()]})

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from where an iterator like this one was. It can be called at any time.

        The state of another rank gives this rank's batches from the same step on, with its own pipelines' seeds.
        """
        if state_dict == NOT_RESUMABLE and not all(check_resumable(runner.executor) for runner in self.__runners):
            return
        envelope = dataclasses.replace(_ENVELOPE, subject=f"{type(self).__name__}: the state")
        states: Any = envelope.unwrap(state_dict).get("pipelines")
        envelope.check_field("list of pipelines", isinstance(states, list))
        counts = f"{len(states)} pipeline(s), but this has {self._num_gpus} pipeline(s)"
        envelope.check_fingerprint([(len(states), self._num_gpus, counts)])
        checkpoints = [runner.read_checkpoint(state) for runner, state in zip(self.__runners, states, strict=True)]
        self.__check_checkpoints(checkpoints)
        for runner, checkpoint in zip(self.__runners, checkpoints, strict=True):
            runner.restore(checkpoint)
        self.__taken.clear()
        self.__start(checkpoints[0])

    def __warn_of_useless_drop(self) -> None:
        if self._size < 0:
            warn_user("LastBatchPolicy.DROP has no effect without reader_name or size")
        elif self._size < self.__stride:
            warn_user(
                f"Every epoch is empty: LastBatchPolicy.DROP gives only whole steps of {self.__stride} samples, "
                f"and {'the smallest shard has' if self.__tracker else 'size is'} {self._size}"
            )

    def __prepare(self) -> None:
        if self._prepare_first_batch:
            for pipe in self._pipes:
                pipe.schedule_run()

    @property
    def __stride(self) -> int:
        return self.batch_size * (1 if self.__tracker else self._num_gpus)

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
        self.__check_attached()
        if self.__just_restored or (epoch == tracker.epoch and not tracker.begun):
            return
        if epoch == tracker.epoch + 1 and tracker.begun:
            return self.reset()  # which keeps the prefetched batches
        tracker.epoch, tracker.begun, self._counter = int(epoch), False, 0
        self.__stepped = self.__failed = self.__ended = False
        self.__rewind()
        self.__prepare()

    def __len__(self) -> int:
        """The steps of this epoch or, once it has ended, of the next."""
        if self.__tracker:
            return -(-max(self.__tracker.count_samples(epochs_ahead=self.__ended)) // self.batch_size)
        if self._size < 0:
            raise TypeError(f"{type(self).__name__} has no length without reader_name or size")
        return self._size // self.__stride if self._last_batch_policy is _DROP else -(-self._size // self.__stride)

    def __bool__(self) -> bool:
        """Always true. Otherwise `if loader:` would ask for a length, which not every iterator has."""
        return True

    def __count_rows_due(self) -> list[int]:
        """How many samples each pipeline adds to the next step. All are 0 at the epoch's end."""
        if self.__tracker:
            left = [samples - self._counter for samples in self.__tracker.count_samples()]
        else:
            in_all = self._size - self._counter if self._size >= 0 else self.__stride
            if self._last_batch_policy is _PARTIAL:
                left = [in_all - index * self.batch_size for index in range(self._num_gpus)]
            else:
                needed = self.__stride if self._last_batch_policy is _DROP else 1
                left = [self.batch_size if in_all >= needed else 0] * self._num_gpus
        return [min(max(rows, 0), self.batch_size) for rows in left]

    def __iter__(self) -> Self:
        # A loop that is entered again after an error goes on with its epoch, even if nothing is left of that.
        if self.__ended or (self.__stepped and not self.__failed and not any(self.__count_rows_due())):
            self.reset()
        return self

    @clear_frames_on_error
    def __next__(self) -> Any:
        self.__check_attached()
        due = self.__count_rows_due()
        if not any(due):
            self.__end_epoch()
        taken = self.__take(due)
        errors = [outcome for outcome in taken if isinstance(outcome, Exception)]
        if any(isinstance(error, StopIteration) for error in errors):
            self.__exhausted = True
            errors = [error for error in errors if not isinstance(error, StopIteration)]
            if not errors:
                if self.__was_reset and not self.__stepped and self._size >= 0:
                    # A source as long as the epoch ends only now, after the reset that was meant to restart it.
                    self.__was_reset = False
                    self.__rewind()
                    return _DaliBaseIterator.__next__(self)
                self.__end_epoch()

        self._counter += self.__stride
        self.__just_restored = False
        self.__stepped, self.__ended, self.__failed = True, False, True
        if self.__tracker:
            self.__tracker.begun = True
        if errors:
            for other in errors[1:]:
                errors[0].add_note(f"In another pipeline: {other}")
            raise errors[0]
        step = [
            self._to_framework(pipe, [self.__fit_batch(pipe, batch, rows) for batch in batches])
            for pipe, batches, rows in zip(self._pipes, taken, due, strict=True)
            if rows and isinstance(batches, list)
        ]
        self.__failed = False
        return step

    def next(self) -> Any:
        """The next step: a list with an entry for each pipeline that still has samples in this epoch."""
        return self.__next__()

    def _to_framework(self, pipe: Pipeline, batches: list[Batch]) -> Any:
        """Converts one pipeline's batches to its entry in a step."""
        raise NotImplementedError

    def __check_attached(self) -> None:
        if self.__tracker and not self.__tracker.is_attached(self._pipes):
            raise RuntimeError(f"{type(self).__name__}: a newer iterator has taken over its pipeline")

    def __take(self, due: list[int]) -> list[list[Batch] | Exception]:
        """Takes a batch from each pipeline, also after an error, so that they stay in step. Interrupts lose nothing."""
        for pipe, rows in list(zip(self._pipes, due, strict=True))[len(self.__taken) :]:
            try:
                outputs = pipe._next_outputs() if rows or not self.__tracker else ()
                self.__taken.append([output._batch for output in outputs])
            except Exception as error:
                self.__taken.append(error)
        taken, self.__taken = self.__taken, []
        return taken

    def __fit_batch(self, pipe: Pipeline, batch: Batch, rows: int) -> Batch:
        if self._size < 0 or batch.rows == rows:
            return batch
        if (
            batch.rows < rows
            and pipe._get_runner().cut_short
            and not self.__tracker
            and self._last_batch_policy is not _DROP
        ):
            self.__exhausted = True  # a source of samples has ended, and this is the rest
            if self._last_batch_policy is _PARTIAL:
                return batch
            return batch.take([min(row, batch.rows - 1) for row in range(rows)])
        if batch.rows < rows:
            raise RuntimeError(
                f"{type(self).__name__}: a batch has {batch.rows} samples where {rows} were due. "
                "Batches can vary in size only with neither size nor reader_name"
            )
        if batch.array is None:
            return batch.take(range(rows))
        return Batch.from_array(batch.array[:rows], batch.layout, private=batch.private)

    def __end_epoch(self) -> NoReturn:
        self.__ended = True
        if self.__tracker:
            self.__tracker.begun = True
        if self._auto_reset == "yes":
            self.reset()
        raise StopIteration

    def reset(self) -> None:
        """Goes to the start of the next epoch, unless this one has not begun.

        Only `reader_name` tells where that is. With `size`, a call in the middle of an epoch just warns.
        """
        self.__check_attached()
        if self._size >= 0 and not (self.__stepped or self.__ended):
            return
        unfinished = any(self.__count_rows_due())
        if self.__tracker:
            self.__tracker.advance()
            self._counter = 0
            if unfinished:
                self.__rewind()
        elif self._size >= 0 and unfinished and not self.__exhausted:
            warn_user("reset() is ignored in the middle of an epoch: only an iterator with reader_name can leave one")
            return
        else:
            self.__leave_counted_epoch()
            self.__rewind()
        self.__stepped = self.__failed = self.__ended = False
        self.__was_reset = True
        self.__prepare()

    def __leave_counted_epoch(self) -> None:
        """Ends an epoch without `reader_name`. The samples that filled its last batch count towards the next one."""
        if self._size < 0 or self.__exhausted:
            self._counter = 0
            return
        if self._last_batch_policy is _DROP and self._counter < self._size:
            for pipe in self._pipes:
                with contextlib.suppress(DataError, StopIteration):
                    pipe._next_outputs()
        ran_on = self._last_batch_policy is _FILL and not self._last_batch_padded
        self._counter = self._counter % self._size if ran_on else 0

    def __rewind(self) -> None:
        """Restarts the sources that have ended, and puts a reader at the start of the current epoch."""
        self.__taken.clear()
        if self.__exhausted or not self.__tracker:
            for pipe in self._pipes:
                pipe.reset()
        self.__exhausted = False
        if self.__tracker:
            self.__tracker.seek(self._pipes)
