"""Writes to the terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from stoker._core.display import make_showable

_SECONDS_BETWEEN_DRAWS = 0.1
_BAR_WIDTH = 30
_CLEAR_LINE = "\r\x1b[K"


def say(line: str, stream: TextIO | None = None) -> None:
    """Prints one line. A file's name may hold anything, so what could move the cursor or not be encoded is escaped."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(make_showable(line).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of images done. It draws only on a terminal, and leaves nothing."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda done: None
        return
    start, next_draw = time.perf_counter(), 0.0

    def show(done: int) -> None:
        nonlocal next_draw
        if (seconds := time.perf_counter() - start) < next_draw:
            return
        next_draw = seconds + _SECONDS_BETWEEN_DRAWS
        bar = "#" * (_BAR_WIDTH * done // total)
        line = f"[{bar:.<{_BAR_WIDTH}}] {done:,}/{total:,}  {done / seconds:,.0f} images/s"
        # A line that wraps could not be overwritten.
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(_CLEAR_LINE + line[: columns - 1], end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
