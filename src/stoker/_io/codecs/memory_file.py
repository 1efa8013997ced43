"""A file object for the libraries that want one."""

import io
from typing import Any

from stoker._core.batch import Array


class MemoryFile(io.RawIOBase):
    """Reads memory without the copy that `io.BytesIO` makes of anything but `bytes`.

    Attributes:
        is_strict: Whether a read at the end raises `EOFError`. No setting of Pillow's passes over that.
    """

    def __init__(self, content: bytes | Array) -> None:
        self._content = content if isinstance(content, bytes) else content.data
        self._position, self.is_strict = 0, False

    @property
    def size(self) -> int:
        return len(self._content)

    @property
    def is_at_end(self) -> bool:
        return self._position >= len(self._content)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + (0, self._position, len(self._content))[whence]
        if offset < 0 and whence == io.SEEK_SET:
            raise ValueError(f"the position {offset} is negative")
        self._position = max(0, position)
        return self._position

    def _take(self, size: int | None) -> Any:
        part = self._content[self._position : None if size is None or size < 0 else self._position + size]
        if self.is_strict and size and not len(part):
            raise EOFError("the file ends before the image does")
        self._position += len(part)
        return part

    def read(self, size: int | None = -1, /) -> bytes:
        return bytes(self._take(size))

    def readinto(self, buffer: Any, /) -> int:
        if not (target := memoryview(buffer)).nbytes:
            return 0
        part = self._take(target.nbytes)
        target.cast("B")[: len(part)] = part
        return len(part)
