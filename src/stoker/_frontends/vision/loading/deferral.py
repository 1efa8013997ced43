"""Lets a short call finish before Ctrl-C takes effect."""

import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from stoker._frontends.vision.loading.interruptions import call_with_cleanup


def call_deferring_ctrl_c(function: Callable[[], None]) -> None:
    """A second Ctrl-C is not deferred, in case the call hangs."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        return function()
    pending: list[tuple[int, Any]] = []

    def defer(number: int, frame: Any) -> None:
        pending.append((number, frame))
        if len(pending) > 1:
            pending.clear()
            handler(number, frame)

    def call() -> None:
        signal.signal(signal.SIGINT, defer)
        function()

    try:
        call_with_cleanup(call, partial(signal.signal, signal.SIGINT, handler))
    finally:
        if pending:
            handler(*pending.pop())
