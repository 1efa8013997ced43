"""The one way by which the bytes of remote files are fetched."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from stoker._core.display import hide_credentials
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.remote.cache.disk_cache import get_disk_cache
from stoker._io.remote.faults import UnreachableError
from stoker._io.remote.registry import get_stores
from stoker._io.remote.store import Content, Read, Status
from stoker._io.remote.tasks import Task, run_all

T = TypeVar("T")


def _return_file_error(task: Task[T], url: str) -> Task[T | OSError]:
    try:
        return (yield from task)
    except UnreachableError:
        raise
    except OSError as error:
        raise_if_machine_trouble(error, hide_credentials(url))
        return error.with_traceback(None)


def _ask_for_bytes(reads: Sequence[Read], poll: Callable[[], None]) -> list[Content | OSError]:
    pairs = zip(get_stores([read.url for read in reads]), reads, strict=True)
    return run_all([_return_file_error(store.read(read), read.url) for store, read in pairs], poll)


def _ask_for_statuses(urls: Sequence[str], poll: Callable[[], None]) -> list[Status | OSError]:
    pairs = zip(get_stores(urls), urls, strict=True)
    return run_all([_return_file_error(store.examine(url), url) for store, url in pairs], poll)


def find_cached(reads: Iterable[Read], poll: Callable[[], None]) -> dict[int, Content]:
    """What the disk cache has, by the reads' numbers. It comes before `fetch`, and before ranges are merged."""
    cache = get_disk_cache()
    return cache.find([*reads], partial(_ask_for_statuses, poll=poll)) if cache else {}


def fetch(reads: Sequence[Read], poll: Callable[[], None]) -> list[Content | OSError]:
    """Gives each read's bytes, or its file's own fault. The network's and the machine's trouble is raised.

    It asks the servers, and offers their answers to the disk cache.
    """
    if not reads:
        return []
    cache = get_disk_cache()
    return cache.fetch(reads, partial(_ask_for_bytes, poll=poll)) if cache else _ask_for_bytes(reads, poll)


def examine(urls: Sequence[str], poll: Callable[[], None]) -> list[Status | OSError]:
    """Like `fetch`, for the files' sizes and versions."""
    cache = get_disk_cache()
    return cache.examine(urls, partial(_ask_for_statuses, poll=poll)) if cache else _ask_for_statuses(urls, poll)


def find_cached_status(url: str) -> Status | None:
    """For a file that is opened again in each epoch."""
    cache = get_disk_cache()
    return cache.recall(url) if cache else None
