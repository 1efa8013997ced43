"""Raises KeyboardInterrupt at a chosen one of the points where Python can run a signal's handler.

The handler of a simulated signal counts its calls and makes the signal pending again. So the points are the
interpreter's own, and nothing depends on time. A wait that a signal would break counts as the point before it.
"""

import _thread
import itertools
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

_SIGNAL = signal.SIGUSR2
_TESTS = str(Path(__file__).parents[1])

requested_points: int | None = None  # by pytest's option


def count_points(usual: int) -> int:
    """At how many points a test interrupts a call. `pytest --points 100000` tries them all."""
    return requested_points or usual


class _Pending:
    # A subscript, because the interpreter would run the handler again straight after a call.
    __getitem__ = staticmethod(_thread.interrupt_main)


_make_pending = _Pending()


@dataclass
class Probe:
    """What became of an interrupt.

    Attributes:
        points: How many points were passed.
        where: The stack at which it was raised. Empty if the block had too few points.
        escaped: Whether it came out of the block, and was not swallowed, for example in a finalizer.
    """

    points: int = 0
    where: str = ""
    escaped: bool = False

    @property
    def fired(self) -> bool:
        return bool(self.where)


def _counts(frame: FrameType | None, libraries: bool) -> bool:
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith("stoker."):
            return True
        file = frame.f_code.co_filename
        if not libraries or file.startswith((_TESTS, "<frozen importlib")):
            return False
        frame = frame.f_back
    return False


@contextmanager
def interrupt_at(
    point: int,
    error: type[BaseException] = KeyboardInterrupt,
    *,
    libraries: bool = True,
    instead: Callable[[], None] | None = None,
) -> Iterator[Probe]:
    """Raises `error` at that point of the block, from 0, and catches it. It works on the main thread only.

    Points count in stoker's code and, with `libraries`, in the libraries that it calls. They never do in a test's code.
    With `instead`, the handler calls that and returns.
    """
    probe, raised, armed = Probe(), error(), True

    def handle(_: int, frame: FrameType | None) -> None:
        if not armed:
            return
        if _counts(frame, libraries):
            probe.points += 1
            if probe.points > point:
                stack = itertools.islice(traceback.walk_stack(frame), 8)
                probe.where = " < ".join(f"{Path(f.f_code.co_filename).name}:{line}" for f, line in stack)
                if instead is not None:
                    return instead()
                raise raised
        _make_pending[_SIGNAL]

    trace, hook = sys.gettrace(), sys.unraisablehook
    sys.settrace(None)  # a traced function does not start while a signal is pending
    sys.unraisablehook = lambda event: None if event.exc_value is raised else hook(event)
    previous = signal.signal(_SIGNAL, handle)
    try:
        _make_pending[_SIGNAL]
        yield probe
    except error as caught:
        if raised not in (caught, caught.__cause__, caught.__context__):
            raise
        probe.escaped = True
    finally:
        armed = False
        signal.signal(_SIGNAL, previous)
        sys.unraisablehook = hook
        sys.settrace(trace)
        raised.__traceback__ = None
