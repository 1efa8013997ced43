"""Fetches the remote rows of a batch, all at once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._io.remote.fetching import fetch, find_cached
from stoker._io.remote.store import Content, Read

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
    is_loose: bool = False
    size: int | None = None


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
        if sizes[row] < 0:
            requests.append(_Request(url, [row], start, end, is_loose=True))
        elif end > sizes[row]:
            needed = f"{length} are needed from offset {start}"
            result.fail(row, f"the file is truncated: it has {sizes[row]} bytes, but {needed}")
        elif last.url == url and start <= (last.end or 0) + _MAX_GAP and end - (last.start or 0) <= _MAX_REQUEST_BYTES:
            last.rows.append(row)
            last.end = max(end, last.end or 0)
        else:
            requests.append(_Request(url, [row], start, end, size=int(sizes[row])))
    return requests


def download(
    urls: Mapping[int, str], rows: int, poll: Callable[[], None], ranges: tuple[Array, ...] | None = None
) -> Download:
    """Fetches the rows in `urls`. Without `ranges`, it fetches whole files.

    `ranges` are offsets, lengths, the files' sizes, and an array that receives the versions that come with the answers.
    A size of -1 is unknown. Such a range is cut where its file ends, and the result has the length that came.
    """
    offsets, lengths, sizes, versions = ranges or (np.zeros(rows, np.int64), np.full(rows, -1), _NOTHING, _NOTHING)
    result, starts = Download(np.zeros(rows, np.int64), offsets.copy(), lengths.copy()), offsets.tolist()
    result.fetched[list(urls)], result.offsets[list(urls)] = _native.address_of(_NOTHING), 0

    def deliver(served: list[int], content: Content) -> None:
        data, start, status = content
        result.owners.append(data)
        for row in served:
            skipped = starts[row] - start
            if ranges:
                versions[row] = status.digest()
                result.lengths[row] = min(lengths[row], max(len(data) - skipped, 0))
            else:
                result.lengths[row] = len(data)
            if skipped < len(data):
                result.fetched[row] = _native.address_of(data) + skipped

    def make_read(row: int) -> Read:
        span = (starts[row], starts[row] + int(lengths[row]), bool(sizes[row] < 0)) if ranges else (None, None, False)
        return Read(urls[row], *span)

    wanted = [row for row in urls if lengths[row] > 0] if ranges else [*urls]
    if cached := {wanted[number]: content for number, content in find_cached(map(make_read, wanted), poll).items()}:
        urls = {row: url for row, url in urls.items() if row not in cached}
        for row, content in cached.items():
            deliver([row], content)
    if ranges:
        requests = _plan_range_requests(urls, starts, sizes, result)
    else:
        requests = [_Request(url, [row]) for row, url in urls.items()]
    responses = fetch([Read(each.url, each.start, each.end, each.is_loose, each.size) for each in requests], poll)
    for request, response in zip(requests, responses, strict=True):
        if isinstance(response, OSError):
            for row in request.rows:
                result.fail(row, f"the file cannot be read: {response.strerror}")
        else:
            deliver(request.rows, response)
    return result
