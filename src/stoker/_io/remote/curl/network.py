"""How an origin is reached: through which proxy, trusting which authorities, and with which headers."""

import contextlib
import functools
import os
import re
import ssl
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pycurl

from stoker._core.descriptors import create_anonymous_file
from stoker._io.remote.curl.transfer import Settings
from stoker._io.remote.faults import Limits

# Any other header may be a credential, such as X-Api-Key, so a redirect to another host drops it.
_PUBLIC_HEADERS = {"accept", "accept-language", "cache-control", "referer"}
_CERTIFICATE = re.compile(rb"-----BEGIN [A-Z ]*CERTIFICATE-----[^-]+-----END [A-Z ]*CERTIFICATE-----")
_HASHED_NAME = "[0-9a-f]" * 8 + ".[0-9]*"


@dataclass
class Network:
    """The user's settings for one store.

    Attributes:
        verify: False, a file or folder of the only authorities to trust, or True for the machine's.
        proxies: By scheme. None leaves them to the environment.
        options: For libcurl, wherever a request goes.
        credentials: Options for libcurl that only the store's own origin gets.
    """

    limits: Limits
    verify: bool | str = True
    proxies: dict[str, str] | None = None
    takes_all_proxy: bool = True
    headers: dict[str, str] = field(default_factory=dict)  # by their names in lower case
    options: dict[int, Any] = field(default_factory=dict)
    credentials: dict[int, Any] = field(default_factory=dict)

    def make_settings(self, origin: str, *, is_own: bool) -> Settings:
        headers = {"user-agent": "stoker"} | self.headers | {"accept-encoding": "identity"}
        options = {pycurl.USERAGENT: headers.pop("user-agent").encode()} | self._choose_proxy(origin)
        if not is_own:
            headers = {name: headers[name] for name in headers if name in _PUBLIC_HEADERS or name == "accept-encoding"}
        options[pycurl.HTTPHEADER] = format_headers(headers)
        if self.verify is False:
            options |= {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}
        elif origin.startswith("https:"):
            options[pycurl.CAINFO] = _find_authorities(self.verify)
        return Settings(origin, options | self.options | (self.credentials if is_own else {}), self.limits)

    def _choose_proxy(self, origin: str) -> dict[int, Any]:
        """libcurl by itself would overlook HTTP_PROXY in capitals, and a port in no_proxy. It does add IP ranges."""
        parts, proxies = urlsplit(origin), self.proxies
        options: dict[int, Any] = {} if proxies is None else {pycurl.NOPROXY: ""}
        if proxies is None:
            proxies = {} if urllib.request.proxy_bypass(parts.netloc) else urllib.request.getproxies()
        options[pycurl.PROXY] = proxy = proxies.get(parts.scheme, proxies.get("all", "") * self.takes_all_proxy)
        if proxy.startswith("https:"):
            options[pycurl.PROXY_CAINFO] = _find_authorities(self.verify or True)
        return options


def format_headers(headers: dict[str, str]) -> list[bytes]:
    if broken := [name for name, value in headers.items() if re.search("[\r\n\0]", name + value)]:
        raise ValueError(f"the header {broken[0]!r} holds a line break or a NUL")
    return [(f"{name}: {value}" if value else f"{name};").encode() for name, value in headers.items()]


def _find_authorities(verify: bool | str) -> str:
    """A file of the certificates to trust. The path built into pycurl's wheel is of the machine that made it."""
    if isinstance(verify, str):
        if not os.path.exists(path := os.path.expanduser(os.path.expandvars(verify))):
            raise ValueError(f"the CA bundle {verify!r} does not exist")
        places = [path]
    else:
        system = ssl.get_default_verify_paths()
        places = [
            system.cafile,
            system.capath,
            *(os.environ.get(f"{name}_CA_BUNDLE", "") for name in ("REQUESTS", "CURL")),
        ]
        if not os.environ.get(system.openssl_cafile_env):
            with contextlib.suppress(ImportError):
                import certifi

                places.append(certifi.where())
    return _join_certificates(*((place, os.stat(place).st_mtime_ns) for place in places if os.path.exists(place or "")))


@functools.cache
def _join_certificates(*places: tuple[str, int]) -> str:
    """libcurl parses a single file once. Given a folder too, or bytes, it parses them for every connection."""
    found: dict[bytes, None] = {}
    for place, _ in places:
        for file in Path(place).glob(_HASHED_NAME) if os.path.isdir(place) else [Path(place)]:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                found |= dict.fromkeys(_CERTIFICATE.findall(file.read_bytes()))
    if not found:
        raise ValueError(f"there are no certificates in {[place for place, _ in places]}. Name a file in SSL_CERT_FILE")
    with open(descriptor := create_anonymous_file("stoker-authorities"), "wb", closefd=False) as joined:
        joined.write(b"\n".join(found) + b"\n")
    return f"/proc/self/fd/{descriptor}"
