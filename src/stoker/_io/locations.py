"""Tells paths from URLs, and joins them."""

import collections
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar
from urllib.parse import quote

T = TypeVar("T")
R = TypeVar("R")

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="
_MAX_CONCURRENT_CALLS = 16
_this_thread = threading.local()


def is_url(location: str | bytes) -> bool:
    return _URL.match(os.fsdecode(location)) is not None


def is_web_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def get_origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def strip_query(location: str) -> str:
    """A web address's query may be a signature. In any other location, "?" is part of a name."""
    return location.partition("?")[0] if is_web_url(location) else location


def quote_web_url(url: str | bytes) -> str:
    """Quotes spaces and the like. What is quoted already stays as it is."""
    return quote(os.fsencode(url), _URL_PUNCTUATION)


def join_location(folder: str | bytes, name: str | bytes) -> str:
    """A name that is absolute, or a URL, stands alone."""
    folder, name = os.fsdecode(folder), os.fsdecode(name)
    if is_url(name):
        return name
    if is_url(folder) and not name.startswith("/"):
        while name.startswith("./"):  # a store would take it for part of the key
            name = name[2:]
        name = "" if name == "." else quote(os.fsencode(name)) if is_web_url(folder) else name
    return os.path.join(folder, name)


def map_concurrently(function: Callable[[T], R], items: Iterable[T], remote: bool) -> Iterator[R]:
    """Like `map`, but for remote data several calls wait at once."""
    if not remote:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    threads = ThreadPoolExecutor(_MAX_CONCURRENT_CALLS, "stoker-index", setattr, (_this_thread, "abandoned", abandoned))
    started: collections.deque[Future[R]] = collections.deque()
    try:
        for item in items:
            started.append(threads.submit(function, item))
            if len(started) == _MAX_CONCURRENT_CALLS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        abandoned.set()
        threads.shutdown(wait=False, cancel_futures=True)


def raise_if_abandoned() -> None:
    """Ends a call of `map_concurrently` whose result nobody awaits, as after Ctrl-C. The exit would wait for it."""
    if (abandoned := getattr(_this_thread, "abandoned", None)) and abandoned.is_set():
        raise CancelledError
