"""Answers reads from the cache's folder, as long as their objects are known not to have changed."""

import functools
import math
import os
import time
from collections.abc import Callable, Sequence

from stoker import _native
from stoker._core.run_start import get_run_start
from stoker._core.settings import read_mib
from stoker._io.remote.cache.folder import CacheFolder, Entry, Piece
from stoker._io.remote.cache.names import hash_url
from stoker._io.remote.registry import get_stores
from stoker._io.remote.store import Content, Read, Status, Store

_FOLDER, _BUDGET, _MAX_AGE = "STOKER_REMOTE_CACHE_DIR", "STOKER_REMOTE_CACHE_MIB", "STOKER_REMOTE_CACHE_MAX_AGE"
_BLOCK = _native.CACHE_BLOCK_BYTES

Examine = Callable[[Sequence[str]], list[Status | OSError]]
Fetch = Callable[[Sequence[Read]], list[Content | OSError]]


def _name_objects(urls: Sequence[str]) -> list[bytes]:
    return [hash_url(url, store.endpoint) for url, store in zip(urls, get_stores(urls), strict=True)]


def _widen(read: Read) -> Read:
    """To whole blocks, since only those are kept."""
    if read.start is None or read.end is None:
        return read
    end = read.end + -read.end % _BLOCK
    if not read.is_loose:
        end = read.end if read.size is None else max(read.end, min(end, read.size))
    return read._replace(start=read.start - read.start % _BLOCK, end=end)


def _narrow(content: Content, read: Read, store: Store) -> Content:
    if read.start is None or read.end is None or (read.is_loose and len(content.data) == content.status.size):
        return content
    data = content.data[read.start - content.start : read.end - content.start]
    # fsspec tells the size only if a read passes the file's end, and readers would take the new status for a change.
    is_silent = not store.versions_reads and len(data) == read.end - read.start
    return Content(data, read.start, Status() if is_silent else content.status)


class DiskCache:
    """`examine` and `fetch` ask the servers. Without a `max_age` in seconds, an object is checked once in each run."""

    def __init__(self, folder: CacheFolder, max_age: float | None) -> None:
        self._folder, self._max_age = folder, max_age

    def find(self, reads: Sequence[Read], examine: Examine) -> dict[int, Content]:
        """What the servers would answer, by the numbers of the reads that need no bytes from them."""
        stores = get_stores([read.url for read in reads])
        names = [hash_url(read.url, store.endpoint) for read, store in zip(reads, stores, strict=True)]
        results = {}
        for row, entry in enumerate(self._read_entries(reads, names, examine)):
            if entry and entry.data is not None:
                # Readers compare the statuses, so a hit must not tell more than a miss does.
                status = Status(entry.size, entry.version) if stores[row].versions_reads else Status()
                results[row] = Content(entry.data, reads[row].start or 0, status)
        return results

    def fetch(self, reads: Sequence[Read], fetch: Fetch) -> list[Content | OSError]:
        """Fetches them all, and keeps what there is room for."""
        asked, oldest_check = time.time(), self._compute_oldest_check()
        answers, pieces = fetch([*map(_widen, reads)]), []
        for row, (read, store) in enumerate(zip(reads, get_stores([read.url for read in reads]), strict=True)):
            if isinstance(content := answers[row], OSError):
                continue
            if (size := read.size if content.status.size is None else content.status.size) is not None:
                name = hash_url(read.url, store.endpoint)
                pieces.append(Piece(name, size, content.status.version, content.start, content.data))
            answers[row] = _narrow(content, read, store)
        self._folder.write(pieces, asked, oldest_check)
        return answers

    def recall(self, url: str) -> Status | None:
        """The object's status, if that needs no check."""
        oldest_check = self._compute_oldest_check()
        [entry] = self._folder.read([(_name_objects([url])[0], 0, 0)], oldest_check)
        return Status(entry.size, entry.version) if entry and entry.version and entry.checked >= oldest_check else None

    def examine(self, urls: Sequence[str], examine: Examine) -> list[Status | OSError]:
        """Asks the servers, and drops what is kept of other versions."""
        asked, oldest_check, names = time.time(), self._compute_oldest_check(), _name_objects(urls)
        answers = examine(urls)
        entries = self._folder.read([(name, 0, 0) for name in names], oldest_check)
        known, new = list[Piece](), list[Piece]()
        for name, status, entry in zip(names, answers, entries, strict=True):
            if isinstance(status, OSError):
                continue
            # Through fsspec, this is the only way in which an entry gets a version.
            if status.size is not None and status.version and not (entry and (entry.size, entry.version) == status):
                new.append(Piece(name, status.size, status.version))
            elif entry:
                known.append(Piece(name, entry.size if status.size is None else status.size, status.version))
        self._folder.write(known, asked, oldest_check, may_grow=False)
        self._folder.write(new, asked, oldest_check)
        return answers

    def _compute_oldest_check(self) -> float:
        return get_run_start() if self._max_age is None else time.time() - self._max_age

    def _read_entries(self, reads: Sequence[Read], names: Sequence[bytes], examine: Examine) -> list[Entry | None]:
        oldest_check = self._compute_oldest_check()
        ranges = [
            (name, read.start or 0, -1 if read.end is None else read.end)
            for name, read in zip(names, reads, strict=True)
        ]
        entries = self._folder.read(ranges, oldest_check)
        statuses: dict[str, Status | OSError] = {}
        if due := {
            read.url: None
            for read, entry in zip(reads, entries, strict=True)
            if entry and entry.version and entry.checked < oldest_check
        }:
            statuses = dict(zip(due, self.examine([*due], examine), strict=True))
        for row, (read, entry) in enumerate(zip(reads, entries, strict=True)):
            if entry and read.is_loose and ranges[row][1] <= entry.size < ranges[row][2]:
                ranges[row] = *ranges[row][:2], entry.size
                if entry.checked >= oldest_check:
                    statuses.setdefault(read.url, Status(entry.size, entry.version))
        # These are compared here, since a folder that is read-only cannot note their check.
        again = [row for row, read in enumerate(reads) if isinstance(statuses.get(read.url), Status)]
        for row, entry in zip(again, self._folder.read([ranges[row] for row in again], -math.inf), strict=True):
            is_same = entry and statuses[reads[row].url] in ((entry.size, entry.version), (None, entry.version))
            entries[row] = entry if is_same else None
        return entries


def _read_max_age(text: str) -> float | None:
    try:
        if not text or float(text) >= 0:
            return float(text) if text else None
    except ValueError:
        pass
    raise ValueError(f"{_MAX_AGE} must be a number of seconds, 0 or more, but it is {text!r}")


@functools.lru_cache(8)
def _open_disk_cache(folder: str, mib: str, max_age: str) -> DiskCache | None:
    if (budget := read_mib({_BUDGET: mib}, _BUDGET, "no cache")) == 0 or not (folder or mib or max_age):
        return None
    if not folder or budget is None:
        missing = _BUDGET if folder else _FOLDER
        raise ValueError(f"the disk cache needs both {_FOLDER} and {_BUDGET}, but {missing} is not set")
    return DiskCache(CacheFolder(os.path.abspath(os.path.expanduser(folder)), budget), _read_max_age(max_age))


def get_disk_cache() -> DiskCache | None:
    """The one that the environment asks for now."""
    return _open_disk_cache(*(os.environ.get(name, "") for name in (_FOLDER, _BUDGET, _MAX_AGE)))
