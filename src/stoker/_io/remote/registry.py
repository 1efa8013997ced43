"""Chooses the store for a URL, and keeps it for as long as the user's settings stay the same."""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from stoker._core.callers import warn_user
from stoker._io.locations import get_origin, raise_if_abandoned
from stoker._io.remote import faults
from stoker._io.remote.curl.gcs import GoogleService
from stoker._io.remote.curl.s3 import S3Service
from stoker._io.remote.curl.service import Service
from stoker._io.remote.curl.store import CurlStore
from stoker._io.remote.curl.web import WebService
from stoker._io.remote.store import Store, UnsupportedSettingError

_MISSING = "reading these URLs needs {}, which the `remote` extra installs: pip install 'stoker[remote]'"
_PACKAGES = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "http": "aiohttp", "https": "aiohttp"}
_SERVICES: dict[str, Callable[..., Service]] = {"s3fs": S3Service, "gcsfs": GoogleService, "aiohttp": WebService}
# Options of fsspec's own file objects and caches, which have no bearing on a request.
_FSSPEC_OPTIONS = {"skip_instance_cache", "use_listings_cache", "listings_expiry_time", "max_paths", "batch_size"}
_VARIABLES = b"AWS_", b"STOKER_REMOTE_", b"STORAGE_", b"GOOGLE_", b"GCSFS_", b"SSL_", b"HF_", b"AZURE_", b"NETRC"
_VARIABLE_ENDINGS = b"_proxy", b"_PROXY", b"_CA_BUNDLE"
_MAX_STORES = 1024  # a list of URLs may name a million hosts


def _find_file_system(protocol: str) -> Any:
    try:
        import fsspec
    except ImportError as error:
        raise ModuleNotFoundError(_MISSING.format("fsspec"), name="fsspec") from error
    try:
        return fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        if protocol not in _PACKAGES:
            raise
        raise ModuleNotFoundError(_MISSING.format(_PACKAGES[protocol]), name=_PACKAGES[protocol]) from error
    except ValueError:
        raise ValueError(f"fsspec knows no file system for {protocol}://") from None


def _read_options(protocol: str) -> dict[str, Any]:
    """The user's options from fsspec's configuration. The web needs no extra as long as there are none."""
    if _PACKAGES[protocol] == "aiohttp":
        try:
            import fsspec
        except ImportError:
            return {}
        if protocol not in fsspec.registry:
            return {**fsspec.config.conf.get("http", {}), **fsspec.config.conf.get("https", {})}
    kind = _find_file_system(protocol)
    if kind.__module__.partition(".")[0] not in (_PACKAGES[protocol], "fsspec"):
        raise UnsupportedSettingError(f"the file system {kind.__name__}, which is registered for {protocol}://")
    return dict(sys.modules["fsspec.config"].apply_config(kind, {}))


def _open_curl_store(origin: str, protocol: str, limits: faults.Limits) -> Store:
    options = {name: value for name, value in _read_options(protocol).items() if name not in _FSSPEC_OPTIONS}
    attempt = 0
    while True:
        try:
            return CurlStore(_SERVICES[_PACKAGES[protocol]](origin, options, limits))
        except UnsupportedSettingError:
            raise
        except Exception as error:  # finding credentials can take requests too
            attempt += 1
            pause = faults.choose_pause(origin, faults.to_attempt_error(error), attempt, limits)
        time.sleep(pause)
        raise_if_abandoned()


def _open_store(origin: str, _settings: object) -> Store:
    protocol, limits = origin.partition("://")[0], faults.Limits.from_environment()
    if protocol in _PACKAGES:
        try:
            return _open_curl_store(origin, protocol, limits)
        except UnsupportedSettingError as setting:
            warn_user(f"{origin} is read through fsspec, which is much slower, because libcurl cannot take {setting}.")
    kind = _find_file_system(protocol)
    from stoker._io.remote.fsspec_store import FsspecStore

    return FsspecStore(kind, _PACKAGES.get(protocol), limits)


class _Stores:
    def __init__(self) -> None:
        self.lock, self.open = threading.Lock(), functools.lru_cache(_MAX_STORES)(_open_store)


# A forked child keeps its parent's stores unused, because closing them would wait for a thread that it lacks.
_by_process: dict[int, _Stores] = {}


def _describe_settings() -> object:
    names = [name for name in os.environb if name.startswith(_VARIABLES) or name.endswith(_VARIABLE_ENDINGS)]
    configuration = getattr(sys.modules.get("fsspec.config"), "conf", {})
    return repr(configuration), *((name, os.environb.get(name)) for name in names)


def get_stores(urls: Sequence[str]) -> list[Store]:
    """The store of each URL. All readers share them."""
    origins, settings = [*map(get_origin, urls)], _describe_settings()
    stores = _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), _Stores())
    with stores.lock:
        found = {origin: stores.open(origin, settings) for origin in set(origins)}
    return [found[origin] for origin in origins]


def get_store(url: str) -> Store:
    return get_stores([url])[0]
