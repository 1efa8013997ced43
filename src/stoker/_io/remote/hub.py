"""Checks the ranges that huggingface_hub receives, since it takes any answer for the one that it asked for."""

import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_RANGE = re.compile(r"bytes[ =]*(\d+)-(\d*)", re.IGNORECASE)
_this_thread = threading.local()


def _check_answer(answer: Any, **_: object) -> None:
    """The store checks the length, so this checks the start."""
    asked = _RANGE.match(answer.request.headers.get("range", ""))
    if not (asked and answer.status_code in (200, 206) and getattr(_this_thread, "is_checked", False)):
        return
    if stated := _RANGE.match(answer.headers.get("content-range", "")):
        is_right = int(stated[1]) == int(asked[1])
    else:  # it must be the whole file, which the store tells from the range by its length
        length = int(answer.headers.get("content-length", 0))
        is_right = answer.status_code == 200 and (not int(asked[1]) or length > int(asked[2] or length))
    if not is_right:
        raise ConnectionError(f"{asked[0]} was asked for, but the answer has another range")


def call_checking_ranges(function: Callable[[], T]) -> T:
    """Call it in a thread of stoker's own. The program shares the session, and its requests are left alone."""
    from huggingface_hub import get_session

    session = get_session()  # httpx's, or before 1.0 that of requests
    hooks = getattr(session, "event_hooks" if hasattr(session, "event_hooks") else "hooks")["response"]
    if _check_answer not in hooks:
        hooks.append(_check_answer)
    _this_thread.is_checked = True
    return function()
