"""What `iter(loader)` returns, and how it follows a `set_epoch` that comes after `iter`.

Lightning calls `iter(loader)`, then `loader.sampler.set_epoch(n)` if there is such a method, and then `next`. A plain
loop calls `set_epoch` first. So an epoch starts in `iter`, as torch's does, and starts again at the first `next` if
`set_epoch` has changed the sampler in between.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, Self

from stoker._frontends.vision.loading.changes import review_dataset
from stoker._frontends.vision.loading.cursor import Cursor
from stoker._frontends.vision.loading.epoch import Epoch, IndexedProducer
from stoker._frontends.vision.loading.planned import PlannedCursor, find_planner
from stoker._frontends.vision.loading.samplers import get_sampler_epoch, list_samplers
from stoker._frontends.vision.loading.workers import TorchWorkers
from stoker._runtime.exits import leaves_at_exit
from stoker._runtime.tracebacks import clear_frames_on_error


class SetEpochListener:
    """Stands in for `loader.sampler` between `iter` and the first `next` of a restored epoch that has no batch left.

    A plain loop gets that empty rest. Lightning has counted the epoch as over and wants the next, and the only sign of
    that is its call of `set_epoch`, which most samplers lack.
    """

    def __init__(self, wrapped: Any) -> None:
        self.wrapped, self.was_called = wrapped, False

    def set_epoch(self, epoch: int) -> None:
        self.was_called = True
        if hasattr(self.wrapped, "set_epoch"):
            self.wrapped.set_epoch(epoch)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "wrapped"), name)

    def __iter__(self) -> Iterator[Any]:
        yield from self.wrapped

    def __len__(self) -> int:
        return len(self.wrapped)


def _open_cursor(loader: Any) -> Cursor | PlannedCursor:
    planner = find_planner(loader)
    return Cursor(loader, loader._restored) if planner is None else PlannedCursor(loader, planner)


def _find_sampler_start(loader: Any) -> object:
    """What `set_epoch` changes."""
    planner = find_planner(loader)
    return get_sampler_epoch(loader) if planner is None else planner._elastic_sampler._find_start()


class _Iterator:
    """After a batch's own error, the next call goes on with the next batch. After any other, it gives the same one."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._epoch: Epoch | None = None
        self._is_unread = False

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # At exit the modules may be gone. And an interrupt may have cut `__init__` short.
        if not is_finalizing() and hasattr(self, "_is_unread"):
            self.close()

    def close(self) -> None:
        """Drops the batches that are being prefetched."""
        if self._epoch is not None:
            self._epoch.close()

    def _open_epoch(self, cursor: Cursor | PlannedCursor | None, producer: IndexedProducer | TorchWorkers) -> None:
        loader = self._loader
        self._epoch, loader._idle = Epoch(loader, cursor, producer), None
        loader._watch.pause()
        loader._watch.capacity = producer.capacity()
        self._epoch.start()

    def _begin(self) -> None:
        raise NotImplementedError

    def _undo_start(self) -> None:
        self.close()

    def start(self) -> Self:
        """If it raises, the loader and its generators are as they were."""
        try:
            self._begin()
        except BaseException:
            self._undo_start()
            self.close()
            raise
        return self

    def _prepare_first_batch(self) -> None:
        pass

    @leaves_at_exit
    @clear_frames_on_error
    def _peek(self) -> Epoch:
        """Readies the next batch, which the epoch's `commit` gives. It may be interrupted and repeated."""
        if self._is_unread:
            self._prepare_first_batch()
        if self._epoch is None:
            raise StopIteration
        self._epoch.peek()
        return self._epoch

    def __next__(self) -> Any:
        return self._peek().commit()


class LoaderIterator(_Iterator):
    def __init__(self, loader: Any) -> None:
        self._restored, self._earlier_cursor = loader._restored, loader._cursor
        self._listener: SetEpochListener | None = None
        self._cursors: list[Cursor | PlannedCursor] = []  # the one whose start can still be taken back
        self._sampler_start: object = None
        super().__init__(loader)
        self._is_unread = True

    def __len__(self) -> int:
        """With one of stoker's samplers, it leaves out the batches before a state that the loop goes on from."""
        cursor = self._cursors[0] if self._cursors else None
        return cursor.steps if isinstance(cursor, PlannedCursor) else super().__len__()

    @leaves_at_exit
    def _begin(self) -> None:
        loader = self._loader
        has_set_epoch = any(hasattr(sampler, "set_epoch") for sampler in list_samplers(loader))
        # Without an `epoch` attribute a later `set_epoch` cannot be noticed, so the first `next` starts the epoch.
        if not has_set_epoch or get_sampler_epoch(loader) is not None:
            self._start_epoch()
        if self._restored is not None and (self._epoch is None or self._epoch.is_empty):
            self._listener = loader._listener = SetEpochListener(vars(loader)["sampler"])

    def close(self) -> None:
        self._is_unread = False
        self._stop_listening()
        super().close()

    def _stop_listening(self) -> None:
        if self._loader._listener is self._listener:
            self._loader._listener = None

    def _start_epoch(self) -> None:
        loader = self._loader
        review_dataset(loader.dataset)
        producer, self._restored = loader._choose_producer(), loader._restored
        try:
            self._cursors += map(_open_cursor, [loader])  # a plain call could lose it to an interrupt
            vars(loader).update(_restored=None, _cursor=self._cursors[0])  # for a state saved while workers start
            self._open_epoch(self._cursors[0], producer)
            self._cursors[0].note_start()
            self._sampler_start = _find_sampler_start(loader)
        except BaseException:
            self._undo_start()
            raise

    def _undo_start(self) -> None:
        """Also takes back the epoch's random draws, from each generator that nothing else has drawn from since."""
        loader = self._loader
        if self._cursors:
            if loader._cursor is self._cursors[0]:
                loader._restored, loader._cursor = loader._restored or self._restored, self._earlier_cursor
            self._cursors[0].undo()
        super().close()
        self._epoch, self._cursors = None, []

    def _prepare_first_batch(self) -> None:
        self._stop_listening()
        if self._epoch is not None and _find_sampler_start(self._loader) != self._sampler_start:
            self._undo_start()
        if self._epoch is None:
            self._start_epoch()
        if self._listener is not None and self._listener.was_called:
            assert self._epoch is not None
            if self._epoch.is_empty:
                self._epoch.close()
                self._epoch, self._cursors, self._listener = None, [], None
                self._start_epoch()
        self._is_unread, self._earlier_cursor = False, None


class StreamIterator(_Iterator):
    """For an `IterableDataset`, which has no sampler to wait for."""

    @leaves_at_exit
    def _begin(self) -> None:
        self._open_epoch(None, self._loader._get_workers())
