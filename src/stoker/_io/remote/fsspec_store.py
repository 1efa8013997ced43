"""Any file system of fsspec's, with time-outs and retries around its calls."""

import asyncio
import errno
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import fsspec
import fsspec.asyn
import fsspec.config
import numpy as np

from stoker._io.locations import is_web_url, quote_web_url
from stoker._io.remote import faults
from stoker._io.remote.faults import AttemptError
from stoker._io.remote.hub import call_checking_ranges
from stoker._io.remote.store import Content, Read, Status
from stoker._io.remote.tasks import Task, run

T = TypeVar("T")

_VERSION_FIELDS = ("ETag", "etag", "Last-Modified", "generation", "mtime", "blob_id")
_ERRNO_OF_KIND: dict[type, int] = {
    FileNotFoundError: errno.ENOENT,
    PermissionError: errno.EACCES,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
}
_MAX_THREADS = 32
_LISTING_LIFE_SECONDS = 5.0
_LISTING_FACTOR = 10  # a listing is many requests in one call


def _choose_options(kind: Any, package: str | None, limits: faults.Limits) -> dict[str, Any]:
    """Where the client is known, it is told to count silence."""
    given, seconds = fsspec.config.apply_config(kind, {}), limits.seconds
    own: dict[str, Any] = {"skip_instance_cache": True}
    if kind.async_impl:  # others may need the cache: without it, hf:// lists a folder for each read
        own["use_listings_cache"] = False
    if package == "s3fs" and hasattr(kind, "set_session"):
        config = {"max_pool_connections": limits.requests, "retries": {"total_max_attempts": 1}}
        config |= {"read_timeout": seconds, "connect_timeout": seconds}
        own |= {"config_kwargs": config | given.get("config_kwargs", {}), "max_concurrency": 1}
    elif package == "aiohttp" and hasattr(kind, "encode_url"):
        import aiohttp

        session = {"timeout": aiohttp.ClientTimeout(None, sock_read=seconds, sock_connect=seconds), "trust_env": True}
        headers = {**dict(given.get("headers") or {}), "Accept-Encoding": "identity"}
        own |= {"client_kwargs": session | given.get("client_kwargs", {}), "headers": headers}
        own |= {"encoded": True, "simple_links": False}
    return own


def _translate(error: BaseException, package: str | None) -> OSError | AttemptError:
    """The error that a local file would raise for this fault, or else that of the attempt."""
    origin = faults.unwrap(error)
    status = faults.get_status(origin)
    if faults.find_shortage(error) or status == 401 or faults.get_code(origin) in faults.BAD_CREDENTIALS:
        return faults.to_attempt_error(error)
    number = faults.ERRNO_OF_STATUS.get(status)
    if package == "gcsfs" and type(origin) is OSError and origin.errno is None and origin.__context__ is None:
        number = errno.EACCES  # it gives 403 as a bare OSError, while one from the network has a number or a context
    number = number or _ERRNO_OF_KIND.get(type(origin))
    return faults.make_file_error(number) if number else faults.to_attempt_error(error)


class _Call:
    """A coroutine on fsspec's event loop."""

    future: Future[Any]

    def __init__(self, make_coroutine: Callable[[], Any]) -> None:
        self._make_coroutine = make_coroutine

    def start(self, report: Callable[["_Call", bool], None]) -> None:
        self.future = asyncio.run_coroutine_threadsafe(self._make_coroutine(), fsspec.asyn.get_loop())
        self.future.add_done_callback(lambda done: report(self, not done.cancelled() and not done.exception()))

    def cancel(self) -> None:
        if hasattr(self, "future"):
            self.future.cancel()


async def _call_in_thread(function: Callable[[], T]) -> T:
    """asyncio's own threads are few, a call that hangs would keep one, and the exit would wait for it."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=work, name="stoker-fsspec", daemon=True).start()
    return await asyncio.wrap_future(future)


class FsspecStore:
    """`package` is the library behind the file system, for the schemes that libcurl usually reads."""

    endpoint, versions_reads = "", False

    def __init__(self, kind: Any, package: str | None, limits: faults.Limits) -> None:
        options = _choose_options(kind, package, limits)
        self._package, self._limits, self._open = package, limits, partial(kind, **options)
        self._file_system, self._opened = self._open(), time.monotonic()
        self._is_hub = kind.__module__.startswith("huggingface_hub.")
        self._counts_silence = "config_kwargs" in options or "client_kwargs" in options
        self._slots = asyncio.Semaphore(limits.requests if kind.async_impl else min(limits.requests, _MAX_THREADS))
        # fsspec's plain `cat_file` opens a file that would read megabytes ahead.
        reads_ahead = not kind.async_impl and kind.cat_file is fsspec.AbstractFileSystem.cat_file
        self._reading = {"cache_type": "none"} if reads_ahead else {}

    def _forget_listings(self, before: float) -> None:
        """Opens the file system again, since clearing its cache could upset the calls that are under way."""
        if self._opened < before and len(self._file_system.dircache):
            self._file_system, self._opened = self._open(), time.monotonic()

    async def _call_once(self, method: str, url: str, arguments: dict[str, Any], seconds: float) -> Any:
        path = quote_web_url(url) if is_web_url(url) else url
        async with self._slots:
            try:
                async with asyncio.timeout(None if self._counts_silence else seconds) as limit:
                    if self._file_system.async_impl:
                        return await getattr(self._file_system, f"_{method}")(path, **arguments)
                    call = partial(getattr(self._file_system, method), path, **arguments)
                    return await _call_in_thread(partial(call_checking_ranges, call) if self._is_hub else call)
            except TimeoutError:
                raise ConnectionError(
                    f"no answer within {seconds if limit.expired() else self._limits.seconds:g} s"
                ) from None

    def _call(self, method: str, url: str, seconds: float, **arguments: Any) -> Task[Any]:
        began = time.monotonic()
        if method != "cat_file":
            self._forget_listings(began - _LISTING_LIFE_SECONDS)
        while True:
            used = self._file_system
            yield (call := _Call(partial(self._call_once, method, url, arguments, seconds)))
            if (error := call.future.exception()) is None:
                return call.future.result()
            if isinstance(error, FileNotFoundError):  # it may be newer than the cached listing
                self._forget_listings(began)
            if used is self._file_system:
                raise _translate(error, self._package)

    def _retry(self, url: str, attempt_within: Callable[[float], Task[T]]) -> Task[T]:
        """A call shows no progress, so its time doubles whenever it runs out, until a slow link has enough."""
        attempt, seconds = 0, self._limits.seconds
        while True:
            try:
                return (yield from attempt_within(seconds))
            except AttemptError as error:
                attempt += 1
                seconds *= 2 if "no answer within" in str(error) else 1
                pause = faults.choose_pause(url, error, attempt, self._limits)
            yield pause

    def _read_once(self, read: Read, seconds: float) -> Task[Content]:
        url, start, end, is_loose, _ = read
        try:
            data = yield from self._call("cat_file", url, seconds, start=start, end=end, **self._reading)
        except AttemptError as error:
            # A range past the file's end gives status 416, or in gcsfs a plain RuntimeError.
            if end is None or not (
                type(cause := faults.unwrap(error.__cause__ or error)) is RuntimeError
                or faults.get_status(cause) == 416
            ):
                raise
            data, failure = b"", AttemptError(str(error))
        else:
            failure = AttemptError(f"the answer has {len(data)} bytes")
        content = np.frombuffer(data, np.uint8)
        if start is None or end is None:
            return Content(content, 0, Status(len(content)))
        if len(content) == end - start:
            return Content(content, start, Status())
        size = (yield from self._call("info", url, seconds))["size"]
        if is_loose and size is not None and len(content) in (size, max(min(size, end) - start, 0)):
            return Content(content, 0 if len(content) == size else start, Status(size))
        if size is not None and size < end and not is_loose:
            raise faults.make_truncation_error()
        raise AttemptError(faults.IGNORES_RANGES) if len(content) == size else failure

    def read(self, read: Read) -> Task[Content]:
        return self._retry(read.url, partial(self._read_once, read))

    def examine(self, url: str) -> Task[Status]:
        try:
            about = yield from self._retry(url, partial(self._call, "info", url))
        except PermissionError:
            yield from self.read(Read(url, 0, 1))  # only an answer with a body tells if it was the credentials
            raise
        if about["type"] == "directory":
            raise faults.make_file_error(errno.EISDIR)
        return Status(about["size"], " ".join(str(about[name]) for name in _VERSION_FIELDS if about.get(name)))

    def list_entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        folder, is_web = folder.rstrip("/") + "/", is_web_url(folder)
        prefix = quote_web_url(folder) if is_web else self._file_system._strip_protocol(folder).rstrip("/") + "/"
        entries = run(
            self._retry(folder, lambda seconds: self._call("ls", folder, _LISTING_FACTOR * seconds, detail=True))
        )
        found: dict[tuple[str, bool], None] = {}
        for entry in entries:
            if isinstance(entry, dict) and entry["name"].startswith(prefix):
                name = entry["name"][len(prefix) :].removeprefix("./").removesuffix("/")
                if not is_web or not {"?", "#"} & set(name):
                    name = unquote(name, errors="surrogateescape") if is_web else name
                    found[name, entry["type"] == "directory"] = None
        return iter(found)
