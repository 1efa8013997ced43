"""Web servers, with the options that fsspec's configuration holds for aiohttp."""

import base64
import html
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlencode, urlsplit

import pycurl

from stoker._io.locations import get_origin, quote_web_url
from stoker._io.remote import faults
from stoker._io.remote.curl import service
from stoker._io.remote.curl.network import Network, format_headers
from stoker._io.remote.curl.service import Address, Page
from stoker._io.remote.curl.transfer import Transfer
from stoker._io.remote.store import UnsupportedSettingError

_AIOHTTP_OPTIONS = {"headers", "auth", "cookies", "proxy", "proxy_auth", "proxy_headers", "trust_env", "timeout"}
_AIOHTTP_OPTIONS |= {"ssl", "verify_ssl", "raise_for_status", "read_bufsize"}
# These are for fsspec's own file objects and listings.
_OPTIONS = {"block_size", "cache_type", "cache_options", "size_policy", "simple_links", "same_scheme", "encoded"}
_OPTIONS |= {*_AIOHTTP_OPTIONS, "client_kwargs", "params", "auto_decompress", "allow_redirects"}
_LINK = re.compile(r"""<a\s(?:[^>]*?\s)?href\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)


def _encode_basic(login: bytes, password: bytes) -> str:
    return f"Basic {base64.b64encode(login + b':' + password).decode()}"


def _encode_auth(options: Mapping[str, Any], name: str) -> str:
    """Takes aiohttp's BasicAuth, which is a tuple, or the list that JSON makes of one."""
    if not isinstance(auth := options[name], tuple | list) or len(auth) not in (2, 3):
        raise UnsupportedSettingError(f"the option {name!r} as a {type(auth).__name__}")
    return _encode_basic(*(part.encode(auth[2] if len(auth) == 3 else "latin-1") for part in auth[:2]))


def apply_aiohttp_options(network: Network, options: Mapping[str, Any]) -> None:
    """Translates those of a session or of a request."""
    service.refuse_others(options, _AIOHTTP_OPTIONS)
    headers = network.headers
    headers |= {name.lower(): str(value) for name, value in dict(options.get("headers") or {}).items()}
    if options.get("auth"):
        headers["authorization"] = _encode_auth(options, "auth")
    if cookies := dict(options.get("cookies") or {}):
        pairs = [f"{name}={getattr(value, 'coded_value', value)}" for name, value in cookies.items()]
        headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), *pairs]))
    for name in ("ssl", "verify_ssl"):
        if not isinstance(verify := options.get(name), bool | None):
            raise UnsupportedSettingError(f"the option {name!r} as a {type(verify).__name__}")
        network.verify = network.verify and verify is not False
    _apply_proxy(network, options)
    if timeout := options.get("timeout"):
        total = timeout if isinstance(timeout, int | float) else timeout.total
        connect = getattr(timeout, "sock_connect", None) or getattr(timeout, "connect", None)
        for option, seconds in ((pycurl.TIMEOUT_MS, total), (pycurl.CONNECTTIMEOUT_MS, connect)):
            network.options[option] = round(1000 * (seconds or 0))
        network.limits = network.limits._replace(seconds=getattr(timeout, "sock_read", None) or network.limits.seconds)


def _apply_proxy(network: Network, options: Mapping[str, Any]) -> None:
    if options.get("trust_env"):
        network.credentials[pycurl.NETRC] = pycurl.NETRC_OPTIONAL
        if path := os.environ.get("NETRC"):
            network.credentials[pycurl.NETRC_FILE] = os.fsencode(path)
    elif options.get("trust_env") is False:
        network.proxies = {}
    if proxy := options.get("proxy"):
        network.proxies = dict.fromkeys(("http", "https"), str(proxy))
    headers = dict(options.get("proxy_headers") or {})
    if options.get("proxy_auth"):
        headers["Proxy-Authorization"] = _encode_auth(options, "proxy_auth")
    if headers:
        network.options[pycurl.PROXYHEADER] = format_headers(headers)


class WebService(service.Service):
    is_bucket = False

    def __init__(self, origin: str, options: dict[str, Any], limits: faults.Limits) -> None:
        session = options.get("client_kwargs") or {}
        service.refuse_others(options, _OPTIONS)
        service.refuse_others(session, {*_AIOHTTP_OPTIONS, "auto_decompress"}, "client_kwargs")
        if options.get("allow_redirects") is False:
            raise UnsupportedSettingError("the option allow_redirects=False")
        self.network = network = Network(limits)
        for given in (session, options):
            apply_aiohttp_options(network, {name: given[name] for name in _AIOHTTP_OPTIONS & given.keys()})
        self.decodes = {**session, **options}.get("auto_decompress") is not False
        parameters = options.get("params") or ""
        self._query = quote_web_url(parameters) if isinstance(parameters, str) else urlencode(parameters, True)

        scheme, _, authority = origin.partition("://")
        user, _, host = authority.rpartition("@")
        if user:
            network.headers["authorization"] = _encode_basic(*map(unquote_to_bytes, user.partition(":")[::2]))
        cookies = pycurl.CurlShare()  # some sites set one and redirect
        cookies.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        network.options |= {pycurl.SHARE: cookies, pycurl.COOKIEFILE: ""}
        self._origin = origin
        self._base = f"{scheme}://{host if host.isascii() else host.encode('idna').decode()}"
        self._settings = network.make_settings(self._base, is_own=True)

    def locate(self, url: str) -> Address:
        target = quote_web_url(url[len(self._origin) :].partition("#")[0])
        if self._query:
            target += ("&" if "?" in target else "?") + self._query
        return Address(self._settings, self._base + target)

    def locate_page(self, folder: str, token: str) -> Address:
        return self.locate(folder)

    def parse_page(self, folder: str, answer: Transfer) -> Page:
        if answer.get_header("content-type").partition(";")[0].strip() not in ("text/html", ""):
            return Page([])
        places = {unquote(urlsplit(url).path).rstrip("/") + "/" for url in (folder, answer.url)}
        hosts = {get_origin(url).partition("://")[2] for url in (self._base, answer.url)}
        found: dict[tuple[str, bool], None] = {}
        for groups in _LINK.findall(answer.body.tobytes().decode(errors="surrogateescape")):
            link = html.unescape("".join(groups))
            if absolute := re.match("(?:https?:)?//([^/]*)", link):
                link = link[absolute.end() :] if absolute[1] in hosts else ""
            name = unquote(link, errors="surrogateescape").removeprefix("./")
            name = next((name[len(place) :] for place in places if name.startswith(place)), name)
            if not {"?", "#"} & set(link):
                found[name.removesuffix("/"), name.endswith("/")] = None
        return Page([*found])

    def explain(self, answer: Transfer) -> OSError | faults.AttemptError:
        has_credentials = self.network.headers.keys() - {"user-agent", "accept", "referer"} or self.network.credentials
        is_rejection = answer.status == 401 and bool(has_credentials or "?" in answer.url)
        # A store refuses a signed URL, or one that has expired, with 400 or 403 as it does a forbidden file.
        code = service.find_element(text := service.read_error_text(answer), "Code")
        is_rejection |= code in faults.BAD_CREDENTIALS or (code == "AccessDenied" and "Request has expired" in text)
        return service.explain_status(answer, code, is_rejection=is_rejection)
