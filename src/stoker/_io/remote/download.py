"""Fetches the remote rows of a batch, all at once."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.remote.direct import get_version
from stoker._io.remote.faults import UnreachableError
from stoker._io.remote.store import Store, get_origin, get_store, run_on_loop

# Ranges this close share a request: the members of one sample, or the records of a reader that does not shuffle.
_MAX_GAP = 1 << 14
_MAX_REQUEST_BYTES = 1 << 21
_NOTHING = np.empty(1, np.uint8)


@dataclass(slots=True)
class _Request:
    url: str
    rows: list[int]
    start: int | None = None
    end: int | None = None


@dataclass
class Download:
    """A batch's downloaded rows, in the form that the native readers take.

    Attributes:
        fetched: For each row, the address of its bytes, or 0 if it is to be read from a local file.
        offsets: 0 for the rows that were fetched. One that failed has length 0.
    """

    fetched: Array
    offsets: Array
    lengths: Array
    failures: dict[int, str] = field(default_factory=dict)
    owners: list[Array] = field(default_factory=list)

    def fail(self, row: int, cause: str) -> None:
        self.failures[row], self.lengths[row] = cause, 0


def _plan_range_requests(urls: Mapping[int, str], offsets: list[int], sizes: Array, result: Download) -> list[_Request]:
    requests: list[_Request] = []
    for url, start, row in sorted((url, offsets[row], row) for row, url in urls.items()):
        if (length := int(result.lengths[row])) <= 0:
            continue
        end, last = start + length, requests[-1] if requests else _Request("", [])
        if end > sizes[row]:
            needed = f"{length} are needed from offset {start}"
            result.fail(row, f"the file is truncated: it has {sizes[row]} bytes, but {needed}")
        elif last.url == url and start <= (last.end or 0) + _MAX_GAP and end - (last.start or 0) <= _MAX_REQUEST_BYTES:
            last.rows.append(row)
            last.end = max(end, last.end or 0)
        else:
            requests.append(_Request(url, [row], start, end))
    return requests


async def _fetch(store: Store, request: _Request) -> Array | str:
    try:
        return await store.read(request.url, request.start, request.end)
    except UnreachableError:
        raise
    except OSError as error:
        raise_if_machine_trouble(error, request.url)
        return f"the file cannot be read: {error.strerror}"


async def _fetch_all(stores: list[Store], requests: list[_Request]) -> list[Array | str]:
    tasks = [asyncio.ensure_future(_fetch(*pair)) for pair in zip(stores, requests, strict=True)]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def download(
    urls: Mapping[int, str], rows: int, poll: Callable[[], None], ranges: tuple[Array, ...] | None = None
) -> Download:
    """Fetches the rows in `urls`. Without `ranges`, it fetches whole files.

    `ranges` are offsets, lengths, the files' sizes, and an array that receives the versions that come with the answers.
    """
    offsets, lengths, sizes, versions = ranges or (np.zeros(rows, np.int64), np.full(rows, -1), _NOTHING, _NOTHING)
    result, starts = Download(np.zeros(rows, np.int64), offsets.copy(), lengths.copy()), offsets.tolist()
    result.fetched[list(urls)], result.offsets[list(urls)] = _native.address_of(_NOTHING), 0
    if ranges:
        requests = _plan_range_requests(urls, starts, sizes, result)
    else:
        requests = [_Request(url, [row]) for row, url in urls.items()]
    origins = [get_origin(request.url) for request in requests]
    stores = {origin: get_store(origin) for origin in set(origins)}
    responses = run_on_loop(_fetch_all([stores[origin] for origin in origins], requests), poll) if requests else []
    for request, response in zip(requests, responses, strict=True):
        for row in request.rows:
            if isinstance(response, str):
                result.fail(row, response)
            elif len(response):
                result.owners.append(response)
                if ranges:
                    versions[row] = get_version(response)
                result.fetched[row] = _native.address_of(response) + starts[row] - (request.start or 0)
            if request.start is None and not isinstance(response, str):
                result.lengths[row] = len(response)
    return result
