"""Reads the lines of a text file that lists files or records."""

import io
import json
from collections.abc import Iterator
from typing import BinaryIO

from stoker._io.opening import open_binary

MAX_LINE_LENGTH = 1 << 16


def read_numbered_lines(path: str, subject: str, max_length: int = MAX_LINE_LENGTH) -> Iterator[tuple[int, str]]:
    """Reads UTF-8, UTF-16 or UTF-32. Other bytes pass through, as they may be just what the file system holds.

    A line may start with a byte-order mark, in files joined with `cat` not only the first. A longer line than
    `max_length` comes in pieces. `subject` is what an error calls the file.
    """
    with open_binary(path) as file:
        raw: BinaryIO = file if file.seekable() else io.BytesIO(file.read())
        if (encoding := json.detect_encoding(raw.read(4))) not in ("utf-8-sig", "utf-16", "utf-32"):
            # Without a mark, JSON's rule needs four bytes of ASCII text. A list can start with any letter.
            raw.seek(max(raw.seek(0, io.SEEK_END) - 4, 0))
            encoding = json.detect_encoding(raw.read(4))
        raw.seek(0)
        with io.TextIOWrapper(raw, encoding, "surrogateescape") as text:
            try:
                yield from enumerate(iter(lambda: text.readline(max_length), ""), 1)
            except UnicodeError as error:
                raise ValueError(f"{subject} {path!r} is damaged or is not text ({error}). Save it as UTF-8.") from None
