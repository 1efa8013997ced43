"""A process's counts in a mapped file, which is current at every moment: most workers end by a signal."""

import json
import mmap
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# An entry has two numbers and a length, and then so many bytes of JSON. A length of 0 ends the entries.
_NUMBERS, _LENGTH = struct.Struct("dd"), struct.Struct("Q")
_HEAD = _NUMBERS.size + _LENGTH.size
_SIZE = 2**21

Key = tuple[str, ...]


class Journal:
    def __init__(self, folder: str) -> None:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.truncate(_SIZE)
            self._memory = mmap.mmap(file.fileno(), _SIZE)
        self._offsets: dict[Key, int] = {}
        self._end = 0

    def write(self, key: Key, first: float, second: float) -> None:
        if (offset := self._offsets.get(key)) is None:
            text, offset = json.dumps(key).encode(), self._end
            if offset + 2 * _HEAD + len(text) > _SIZE:
                return
            self._offsets[key], self._end = offset, offset + _HEAD + len(text)
            self._memory[offset + _HEAD : self._end] = text
            _LENGTH.pack_into(self._memory, offset + _NUMBERS.size, len(text))
        _NUMBERS.pack_into(self._memory, offset, first, second)


def read_journals(folder: str) -> Iterator[tuple[Any, float, float]]:
    for path in sorted(Path(folder).glob("*")):
        content, offset = path.read_bytes(), 0
        while content and (length := _LENGTH.unpack_from(content, offset + _NUMBERS.size)[0]):
            yield json.loads(content[offset + _HEAD : offset + _HEAD + length]), *_NUMBERS.unpack_from(content, offset)
            offset += _HEAD + length
