"""A video at a URL, as a file for FFmpeg."""

import os
from collections.abc import Callable
from typing import Any

from stoker._core.batch import Array
from stoker._io.remote.files import RemoteFile


class RemoteVideo(RemoteFile):
    """FFmpeg may swallow a read error or blame the video, so after one the file just ends and `check` raises it."""

    def __init__(self, url: str, poll: Callable[[], None]) -> None:
        super().__init__(url, poll=poll)
        self._fault: BaseException | None = None
        self._earlier = self._start, self._block  # indexing looks back at each packet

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
        for start, block in (self._earlier, (self._start, self._block)):
            if 0 <= (at := self._position - start) < len(block):
                return block[at : at + most]
        self._earlier = self._start, self._block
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
