"""A bucket or a web server: its fsspec file system, with time-outs and retries around every request."""

import asyncio
import errno
import itertools
import os
import random
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import wait
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np

from stoker._core.batch import Array
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.locations import is_web_url
from stoker._io.remote import fast_paths, faults
from stoker._io.remote.direct import UnexpectedResponseError

T = TypeVar("T")

_MISSING = "reading URLs needs {}, which the `remote` extra installs: pip install 'stoker[remote]'"
_PACKAGES = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "http": "aiohttp", "https": "aiohttp"}
_MAX_CONCURRENT_REQUESTS = 96
_FIRST_PAUSE, _MAX_PAUSE = 0.2, 20.0
# After this many direct requests in a row have failed where fsspec did not, none is tried for a while.
_MAX_FALLBACKS, _PAUSE_SECONDS = 8, 30.0
_POLL_SECONDS = 0.05
_VERSION_FIELDS = ("ETag", "etag", "Last-Modified", "generation", "mtime")
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="


def _open_file_system(protocol: str) -> tuple[Any, dict[str, Any]]:
    """The file system for a protocol, and the user's options for it from fsspec's configuration."""
    try:
        import fsspec
        import fsspec.config
    except ImportError as error:
        raise ModuleNotFoundError(_MISSING.format("fsspec"), name="fsspec") from error
    try:
        kind = fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        if protocol not in _PACKAGES:
            raise
        raise ModuleNotFoundError(_MISSING.format(_PACKAGES[protocol]), name=_PACKAGES[protocol]) from error
    except ValueError:
        raise ValueError(f"fsspec knows no file system for {protocol}://") from None
    given = fsspec.config.apply_config(kind, {})
    own: dict[str, Any] = {"skip_instance_cache": True, "use_listings_cache": False}
    if _PACKAGES.get(protocol) == "s3fs":
        limits = {"max_pool_connections": _MAX_CONCURRENT_REQUESTS, "retries": {"total_max_attempts": 1}}
        own |= {"config_kwargs": limits | given.get("config_kwargs", {}), "max_concurrency": 1}
    elif _PACKAGES.get(protocol) == "aiohttp":
        own |= {"encoded": True, "simple_links": False}
    file_system = kind(**own)
    if _PACKAGES.get(protocol) == "s3fs":
        file_system.retries = 1
    return file_system, given


class Store:
    """One origin. Its coroutines run on fsspec's event loop, and raise file errors or `UnreachableError`."""

    def __init__(self, origin: str) -> None:
        self._origin, self._is_web = origin, is_web_url(origin)
        self._retry_policy = faults.RetryPolicy.from_environment()
        self._file_system, options = _open_file_system(protocol := origin.partition("://")[0])
        self._package = _PACKAGES.get(protocol)
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)
        self._fast_path = fast_paths.make_web_fast_path(origin, options) if self._is_web else None
        self._fallbacks, self._paused_until = 0, 0.0
        self._jitter = random.Random()
        if self._package == "s3fs":
            self._fast_path = run_on_loop(
                self._call_with_retries(
                    origin, partial(fast_paths.make_s3_fast_path, origin, options, self._file_system)
                )
            )

    async def _call_with_retries(self, url: str, request: Callable[[], Awaitable[T]]) -> T:
        seconds, attempts = self._retry_policy
        for attempt in itertools.count(1):
            try:
                async with self._slots, asyncio.timeout(seconds):
                    return await request()
            except Exception as error:
                if not faults.find_shortage(error) and (fault := faults.to_file_error(error, self._package)):
                    raise fault from None
                if attempt == attempts or not faults.is_transient(error):
                    if shortage := faults.find_shortage(error):
                        raise_if_machine_trouble(shortage, url)
                    raise faults.make_unreachable_error(url, error, attempt, seconds) from error
            pause = min(_FIRST_PAUSE * 2 ** min(attempt - 1, 20), _MAX_PAUSE)
            await asyncio.sleep(pause * self._jitter.uniform(0.5, 1))
        raise AssertionError

    def _quote(self, url: str) -> str:
        return quote(os.fsencode(url), _URL_PUNCTUATION) if self._is_web else url

    async def _call(self, method: str, url: str, **arguments: Any) -> Any:
        if self._file_system.async_impl:
            return await getattr(self._file_system, f"_{method}")(url, **arguments)
        return await asyncio.to_thread(getattr(self._file_system, method), url, **arguments)

    async def _read_once(self, url: str, start: int | None, end: int | None) -> Array:
        fast_path = self._fast_path if time.monotonic() >= self._paused_until else None
        if fast_path:
            try:
                content = await fast_path(url, start, end)
                self._fallbacks = 0
                return content
            except (UnexpectedResponseError, OSError):
                pass
        content = np.frombuffer(await self._call("cat_file", url, start=start, end=end), np.uint8)
        self._fallbacks += fast_path is not None
        if self._fallbacks >= _MAX_FALLBACKS:
            self._fallbacks, self._paused_until = 0, time.monotonic() + _PAUSE_SECONDS
        return content

    async def read(self, url: str, start: int | None = None, end: int | None = None) -> Array:
        """The whole file, or a range that it is known to hold."""
        try:
            content = await self._call_with_retries(url, partial(self._read_once, self._quote(url), start, end))
        except faults.UnreachableError as error:
            # gcsfs can refuse a range past the file's end with a plain RuntimeError. The size tells if it was that.
            if end is not None and type(error.__cause__) is RuntimeError:
                size, _ = await self.fetch_size_and_version(url)
                if size is not None and size < end:
                    raise OSError(errno.EINVAL, faults.TRUNCATED) from None
            raise
        if start is not None and end is not None and len(content) != end - start:
            if len(content) < end - start:
                raise OSError(0, faults.TRUNCATED)
            raise faults.UnreachableError(0, f"{url!r} cannot be read in parts: its server ignores range requests")
        return content

    async def fetch_size_and_version(self, url: str) -> tuple[int | None, str]:
        """The file's size, and a string that changes with its content: None and "" if the server does not tell."""
        about = await self._call_with_retries(url, partial(self._call, "info", self._quote(url)))
        if about["type"] == "directory":
            raise IsADirectoryError(0, "it is a folder")
        return about["size"], " ".join(str(about[name]) for name in _VERSION_FIELDS if about.get(name))

    async def list_entries(self, folder: str) -> list[tuple[str, bool]]:
        """The names in a folder, as its URLs spell them, and whether each is a folder."""
        folder = self._quote(folder).rstrip("/") + "/"
        prefix = folder if self._is_web else self._file_system._strip_protocol(folder).rstrip("/") + "/"
        found: dict[tuple[str, bool], None] = {}
        for entry in await self._call_with_retries(folder, partial(self._call, "ls", folder, detail=True)):
            if isinstance(entry, dict) and entry["name"].startswith(prefix):
                name = entry["name"][len(prefix) :].removeprefix("./").removesuffix("/")
                if name and "/" not in name and not (self._is_web and ("?" in name or "#" in name)):
                    found[name, entry["type"] == "directory"] = None
        return list(found)


# A forked child keeps its parent's stores unused, because closing them would wait for a thread that it lacks.
_stores: dict[tuple[object, ...], Store] = {}
_locks: dict[int, threading.Lock] = {}


def get_origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def get_store(origin: str) -> Store:
    """Returns the origin's store, which all readers share until the relevant environment variables change."""
    names = [name for name in os.environ if name.startswith(("AWS_", "STOKER_REMOTE_", "STORAGE_", "GOOGLE_", "SSL_"))]
    key = os.getpid(), origin, *((name, os.environ.get(name)) for name in names)
    with _locks.setdefault(os.getpid(), threading.Lock()):
        if key not in _stores:
            _stores[key] = Store(origin)
        return _stores[key]


def run_on_loop(work: Coroutine[Any, Any, T], poll: Callable[[], None] = lambda: None) -> T:
    """Runs a coroutine on fsspec's event loop, and cancels it if `poll` raises."""
    from fsspec.asyn import get_loop

    future = asyncio.run_coroutine_threadsafe(work, get_loop())
    try:
        while not wait([future], _POLL_SECONDS).done:
            poll()
        return future.result()
    finally:
        future.cancel()
