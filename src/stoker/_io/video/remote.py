"""A video at a URL, as a file for FFmpeg."""

import os
from collections import deque
from collections.abc import Callable
from typing import Any

from stoker._core.batch import Array
from stoker._io.remote.files import RemoteFile

# Indexing looks back at each packet, and then walks the container again.
_KEPT_BLOCKS, _KEPT_BYTES = 32, 32 << 20


class RemoteVideo(RemoteFile):
    """FFmpeg may swallow a read error or blame the video, so after one the file just ends and `check` raises it."""

    _is_reopened = True

    def __init__(self, url: str, poll: Callable[[], None]) -> None:
        super().__init__(url, poll=poll)
        self._fault: BaseException | None = None
        self._earlier: deque[tuple[int, Array]] = deque()  # the newest first

    def check(self) -> None:
        if self._fault is not None:
            raise self._fault

    def __exit__(self, *details: object) -> None:
        self.close()
        self.check()

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def _read_next_part(self, most: int) -> Array:
        for start, block in ((self._start, self._block), *self._earlier):
            if 0 <= (at := self._position - start) < len(block):
                return block[at : at + most]
        self._earlier.appendleft((self._start, self._block))
        while len(self._earlier) > _KEPT_BLOCKS or sum(len(block) for _, block in self._earlier) > _KEPT_BYTES:
            self._earlier.pop()
        return self.at(self._position, most)

    def readinto(self, buffer: Any) -> int:
        target, done = memoryview(buffer), 0
        try:
            while self._fault is None and done < len(target) and self._position < self.size:
                part = self._read_next_part(len(target) - done)
                target[done : done + len(part)] = part.data
                done, self._position = done + len(part), self._position + len(part)
        except BaseException as error:
            self._fault = error
        return done
