"""Reads the lines of a text file that lists files or records."""

import io
from collections.abc import Iterator

from stoker._io.opening import open_binary

MAX_LINE_LENGTH = 1 << 16
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"


def read_numbered_lines(path: str, subject: str, max_length: int = MAX_LINE_LENGTH) -> Iterator[tuple[int, str]]:
    """Reads UTF-8, UTF-16 or UTF-32. Other bytes pass through, as they may be just what the file system holds.

    A line may start with a byte-order mark, in files joined with `cat` not only the first. A longer line than
    `max_length` comes in pieces. `subject` is what an error calls the file.
    """
    with open_binary(path) as raw, io.TextIOWrapper(raw, _find_encoding(raw.peek(4096)), "surrogateescape") as text:
        try:
            yield from enumerate(iter(lambda: text.readline(max_length), ""), 1)
        except UnicodeError as error:
            raise ValueError(f"{subject} {path!r} is damaged or is not text ({error}). Save it as UTF-8.") from None


def _find_encoding(head: bytes) -> str:
    if head.isascii() and b"\0" not in head:  # the library takes a tenth of a second to load
        return "utf-8"
    import chardet

    return chardet.detect(head, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"
