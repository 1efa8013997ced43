"""What `iter(loader)` returns, and how it follows a `set_epoch` that comes after `iter`.

Lightning calls `iter(loader)`, then `loader.sampler.set_epoch(n)` if there is such a method, and then `next`. A plain
loop calls `set_epoch` first. So an epoch starts in `iter`, as torch's does, and starts again at the first `next` if
`set_epoch` has changed the sampler in between.
"""

from collections.abc import Iterator
from typing import Any, Self

from stoker._frontends.vision.loading.epoch import Epoch
from stoker._frontends.vision.loading.samplers import get_sampler_epoch, list_samplers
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


class LoaderIterator:
    """After an error, the next call goes on with the next batch."""

    def __init__(self, loader: Any) -> None:
        self._loader, self._restored = loader, loader._restored
        self._epoch: Epoch | None = None
        self._listener: SetEpochListener | None = None
        self._is_unread = True
        has_set_epoch = any(hasattr(sampler, "set_epoch") for sampler in list_samplers(loader))
        if has_set_epoch and get_sampler_epoch(loader) is None:
            # Without an `epoch` attribute a later `set_epoch` cannot be noticed, so the first `next` starts the epoch.
            is_empty = True
        else:
            self._epoch = loader._start_epoch()
            self._epoch.cursor.note_start()
            self._sampler_epoch = get_sampler_epoch(loader)
            is_empty = self._epoch.is_empty
        if self._restored is not None and is_empty:
            self._listener = loader._listener = SetEpochListener(vars(loader)["sampler"])

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        """Drops the batches that are being prefetched."""
        self._stop_listening()
        if self._epoch is not None:
            self._epoch.close()

    def _stop_listening(self) -> None:
        self._is_unread = False
        if self._loader._listener is self._listener:
            self._loader._listener = None

    def _undo_start(self, epoch: Epoch) -> None:
        """Also takes back the epoch's random draws, from each generator that nothing else has drawn from since."""
        epoch.close()
        self._epoch = None
        self._loader._restored = self._loader._restored or self._restored
        assert epoch.cursor is not None
        epoch.cursor.undo()

    def _prepare_first_batch(self) -> None:
        self._stop_listening()
        if self._epoch is not None and get_sampler_epoch(self._loader) != self._sampler_epoch:
            self._undo_start(self._epoch)
        if self._epoch is None:
            self._epoch = self._loader._start_epoch()
        if self._listener is not None and self._listener.was_called and self._epoch.is_empty:
            self._epoch.close()
            self._epoch = self._loader._start_epoch()

    @clear_frames_on_error
    def __next__(self) -> Any:
        if self._is_unread:
            self._prepare_first_batch()
        if self._epoch is None:
            raise StopIteration
        return self._epoch.take_batch()


class StreamIterator:
    """For an `IterableDataset`, which has no sampler to wait for."""

    def __init__(self, loader: Any, epoch: Epoch) -> None:
        self._loader, self._epoch = loader, epoch

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __del__(self) -> None:
        self._epoch.close()

    @clear_frames_on_error
    def __next__(self) -> Any:
        return self._epoch.take_batch()
