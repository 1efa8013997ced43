"""Google Cloud Storage, by its JSON interface. gcsfs finds the endpoint and renews the token."""

import json
import os
import re
import threading
import time
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode

import pycurl

from stoker._io.locations import get_origin
from stoker._io.remote import faults
from stoker._io.remote.curl import service
from stoker._io.remote.curl.network import Network
from stoker._io.remote.curl.service import Address, Page
from stoker._io.remote.curl.transfer import Settings, Transfer
from stoker._io.remote.curl.web import apply_aiohttp_options
from stoker._io.remote.store import UnsupportedSettingError

_OPTIONS = {"project", "access", "token", "endpoint_url", "requester_pays", "version_aware", "session_kwargs"}
_OPTIONS |= {"requests_timeout", "timeout"}
# These are for writing, and for gcsfs's own file objects.
_OPTIONS |= {"block_size", "cache_type", "cache_timeout", "consistency", "default_location", "secure_serialize"}
_ZONAL_BUCKETS = "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT"  # gcsfs's switch for them, which is on by default


def _find_client_certificate() -> dict[int, Any]:
    from google.auth.transport import mtls

    if not getattr(mtls, "should_use_client_cert", bool)() or not mtls.has_default_client_cert_source():  # type: ignore[no-untyped-call]
        return {}
    return dict(zip((pycurl.SSLCERT_BLOB, pycurl.SSLKEY_BLOB), mtls.default_client_cert_source()(), strict=True))  # type: ignore[no-untyped-call]


class GoogleService(service.Service):
    def __init__(self, origin: str, options: dict[str, Any], limits: faults.Limits) -> None:
        from gcsfs.core import GCSFileSystem

        service.refuse_others(options, _OPTIONS)
        self.network = Network(limits, options=_find_client_certificate())
        apply_aiohttp_options(self.network, options.get("session_kwargs") or {})
        apply_aiohttp_options(self.network, {"timeout": options.get("requests_timeout") or options.get("timeout")})
        self._origin, self._file_system = origin, GCSFileSystem(**options, skip_instance_cache=True)
        self.endpoint = self._file_system.base
        payer = self._file_system.requester_pays
        self._query = {"userProject": payer if isinstance(payer, str) else self._file_system.project} if payer else {}
        self._lock = threading.Lock()
        self._headers: dict[str, str] | None = None
        self._renewed = -service.CHECK_CREDENTIALS_SECONDS
        self._bucket = f"{self._file_system.base}b/{quote(origin.partition('://')[2])}"
        self._authorize()
        if os.environ.get(_ZONAL_BUCKETS, "true").lower() in ("true", "1") and self._is_zonal():
            raise UnsupportedSettingError("a zonal bucket, which is read over gRPC")

    def _is_zonal(self) -> bool:
        """As in gcsfs, a bucket that does not tell is an ordinary one."""
        url = f"{self._bucket}/storageLayout?{urlencode(self._query)}".removesuffix("?")
        answer = service.ask_once(Address(self._settings, url))
        return bool(answer and re.search(rb'"locationType":\s*"zone"', answer.body.tobytes()))

    def _authorize(self) -> None:
        headers: dict[str, str] = {}
        self._file_system.credentials.apply(headers)
        if headers != self._headers:
            network = replace(self.network, headers=self.network.headers | {k.lower(): v for k, v in headers.items()})
            self._settings = network.make_settings(get_origin(self._file_system.base), is_own=True)
            self._headers = headers
        self._checked = time.monotonic()

    def _get_settings(self) -> Settings:
        if time.monotonic() - self._checked > service.CHECK_CREDENTIALS_SECONDS:
            with self._lock:
                self._authorize()
        return self._settings

    def locate(self, url: str) -> Address:
        if not url[len(self._origin) + 1 :]:
            raise IsADirectoryError(0, "it is a folder")
        payer = f"&{urlencode(self._query)}" if self._query else ""
        return Address(self._get_settings(), self._file_system.url(url) + payer)

    def locate_page(self, folder: str, token: str) -> Address:
        query = {"delimiter": "/", "prefix": os.fsencode(folder[len(self._origin) + 1 :]), **self._query}
        query |= {"fields": "kind,items(name),prefixes,nextPageToken"} | ({"pageToken": token} if token else {})
        return Address(self._get_settings(), f"{self._bucket}/o?{urlencode(query, quote_via=quote)}")

    def parse_page(self, folder: str, answer: Transfer) -> Page:
        page, prefix = json.loads(answer.body.tobytes()), folder[len(self._origin) + 1 :]
        if not isinstance(page, dict) or "error" in page:
            raise ValueError("it is another document")
        keys = [(key, True) for key in page.get("prefixes") or []]
        keys += [(item["name"], False) for item in page.get("items") or []]
        entries = [(key[len(prefix) :].removesuffix("/"), kind) for key, kind in keys if key.startswith(prefix)]
        return Page(entries, page.get("nextPageToken") or "")

    def adapt(self, answer: Transfer, located: float) -> bool:
        """Renews a token that was revoked before its time."""
        if answer.status != 401 or (credentials := self._file_system.credentials.credentials) is None:
            return False
        from google.auth.exceptions import RefreshError
        from google.auth.transport.requests import Request

        with self._lock:
            if (
                answer.settings is self._settings
                and time.monotonic() - self._renewed > service.CHECK_CREDENTIALS_SECONDS
            ):
                self._renewed = time.monotonic()
                try:
                    credentials.refresh(Request())
                except RefreshError:
                    return False
                self._authorize()
        return answer.settings is not self._settings

    def explain(self, answer: Transfer) -> OSError | faults.AttemptError:
        text = service.read_error_text(answer)
        reason = found[1] if (found := re.search(r'"reason":\s*"(\w{1,64})"', text)) else ""
        if reason.endswith("LimitExceeded"):  # its status may be 403
            return faults.AttemptError(
                f"status {answer.status} ({reason})", retry_after=answer.get_header("retry-after")
            )
        # Without credentials, one private object in a public bucket gives 401 too.
        is_rejection = (answer.status == 401 and "Anonymous caller" not in text) or reason == "accountDisabled"
        return service.explain_status(answer, reason, is_rejection=is_rejection)
