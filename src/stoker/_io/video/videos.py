"""A video in a file or in memory, and windows of its frames."""

import io
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._core.trouble import retry_briefly
from stoker._io.locations import is_url
from stoker._io.video.containers import File, open_file, translate_errors
from stoker._io.video.decoding import decode_frames
from stoker._io.video.index import FrameIndex, build_index
from stoker._io.video.index_cache import FileStamp, check_unchanged, get_index
from stoker._io.video.pixels import Colors, convert

T = TypeVar("T")

Poll = Callable[[], None]
Span = tuple[int, int]  # a start and a length

# Indexing holds the GIL for part of its time, so more threads would only wait.
_MAX_INDEXERS = 16


def _to_stored_span(span: Span, extent: int, flipped: bool) -> Span:
    return (extent - span[0] - span[1], span[1]) if flipped else span


def _read_index(path: str, poll: Poll, build: bool) -> tuple[FrameIndex | None, FileStamp]:
    def read() -> tuple[FrameIndex | None, FileStamp]:
        with translate_errors(path), open_file(path, poll) as file:
            return get_index(path, file, poll, build)

    return retry_briefly(read)


@dataclass(frozen=True, eq=False)
class Video:
    """An indexed video, which holds no file open. Any fault of the video is raised as a `BadSampleError`."""

    index: FrameIndex
    content: bytes | tuple[str, FileStamp]

    @classmethod
    def in_file(cls, path: str, poll: Poll) -> "Video":
        index, identity = _read_index(path, poll, build=True)
        assert index is not None
        return cls(index, (path, identity))

    @classmethod
    def in_memory(cls, content: bytes, poll: Poll) -> "Video":
        with translate_errors():
            return cls(build_index(io.BytesIO(content), poll), content)

    @property
    def extent(self) -> tuple[int, int]:
        """The height and width of the upright frames."""
        track = self.index.track
        return (track.width, track.height) if track.transpose else (track.height, track.width)

    @contextmanager
    def _open(self, poll: Poll) -> Iterator[File]:
        if isinstance(self.content, bytes):
            with translate_errors():
                yield io.BytesIO(self.content)
            return
        path, identity = self.content
        with translate_errors(path), open_file(path, poll) as file:
            check_unchanged(file, identity)  # or the decoder would call the new file damaged
            yield file
            check_unchanged(file, identity)

    def clip(
        self,
        numbers: Array,
        window: Sequence[Span],
        colors: Colors,
        fill: Sequence[int],
        device: int | None,
        poll: Poll,
        allocate: Callable[[int], Any] = _native.allocate,
        signs: list[str] | None = None,
    ) -> Array:
        """A window of the upright frames as FHWC, perhaps with any strides. The number -1 gives a frame of `fill`.

        `signs` gets the signs of damage in the packets that were decoded.
        """
        track = self.index.track
        rows, columns = window[::-1] if track.transpose else window
        top, height = _to_stored_span(rows, track.height, track.flip_rows)
        left, width = _to_stored_span(columns, track.width, track.flip_columns)
        shape = len(numbers), height, width, 3
        clip: Array = np.ndarray(shape, np.uint8, allocate(math.prod(shape)))
        if (numbers < 0).any():
            clip.reshape(len(clip), height, -1)[numbers < 0] = np.resize(np.array(fill, np.uint8), 3 * width)

        def decode() -> None:
            with self._open(poll) as file:
                for number, frame in decode_frames(file, self.index, numbers[numbers >= 0], device, poll, signs):
                    first, *repeats = np.flatnonzero(numbers == number)
                    convert(clip[first], frame, track, top, left, colors)
                    for repeat in repeats:
                        clip[repeat] = clip[first]

        retry_briefly(decode)
        clip = clip[:, :: -1 if track.flip_rows else 1, :: -1 if track.flip_columns else 1]
        return clip.swapaxes(1, 2) if track.transpose else clip


def survey(paths: Sequence[str], summary: Callable[[int, FrameIndex], T]) -> list[T | None]:
    """`summary(position, index)` for each file, or None for one that cannot be indexed."""
    abandoned = False

    def poll() -> None:
        if abandoned:
            raise BadSampleError("abandoned")

    def summarize(position: int, build: bool = True) -> T | None:
        try:
            index = _read_index(paths[position], poll, build)[0]
        except BadSampleError:
            return None
        return None if index is None else summary(position, index)

    # Threads would only slow the loading of cached indexes down, unless it waits for a server.
    remote = [*map(is_url, paths)]
    summaries = [None if remote[position] else summarize(position, build=False) for position in range(len(paths))]
    missing = [position for position, found in enumerate(summaries) if found is None]
    pool = ThreadPoolExecutor(
        _MAX_INDEXERS if any(remote) else min(_MAX_INDEXERS, os.cpu_count() or 1), "stoker-indexer"
    )
    try:
        for position, found in zip(missing, pool.map(summarize, missing), strict=True):
            summaries[position] = found
    finally:
        abandoned = True
        pool.shutdown(cancel_futures=True)
    return summaries
