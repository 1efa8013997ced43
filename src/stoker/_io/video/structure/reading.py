"""What the walks through containers share."""

import os
from collections.abc import Callable, Iterator

from stoker._io.video.containers import File

_PIECE = 1 << 20


class BrokenContainerError(Exception):
    def __init__(self, position: int, problem: str = "is damaged") -> None:
        super().__init__(f"its container {problem} at byte {position}")


class Content:
    """A file's bytes by their position."""

    def __init__(self, file: File, poll: Callable[[], None]) -> None:
        self._file, self._poll, self.size = file, poll, file.seek(0, os.SEEK_END)

    def read(self, start: int, count: int) -> bytes:
        """The result is shorter at the file's end."""
        self._poll()
        self._file.seek(start)
        return self._file.read(count)

    def read_pieces(self, start: int, end: int, piece: int = _PIECE) -> Iterator[bytes]:
        return (self.read(at, min(piece, end - at)) for at in range(start, end, piece))

    def check_fits(self, start: int, end: float, limit: float = float("inf")) -> None:
        """Raises unless the part from `start` to `end` lies within its parent, which ends at `limit`, and the file."""
        if end > limit:
            raise BrokenContainerError(start)
        if end > self.size:
            raise BrokenContainerError(start, "is damaged or was cut short in the part that starts")
