"""S3 and its likes. botocore finds the endpoint, the credentials and the headers, and libcurl signs."""

import functools
import os
import re
import threading
import time
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_plus
from xml.etree import ElementTree

import pycurl

from stoker._io.locations import get_origin
from stoker._io.remote import faults
from stoker._io.remote.curl import service
from stoker._io.remote.curl.network import Network
from stoker._io.remote.curl.service import Address, Page, find_element
from stoker._io.remote.curl.transfer import Settings, Transfer
from stoker._io.remote.store import UnsupportedSettingError

_CLIENT_ARGUMENTS = {"key": "aws_access_key_id", "secret": "aws_secret_access_key", "token": "aws_session_token"}
_CLIENT_ARGUMENTS |= {"username": "aws_access_key_id", "password": "aws_secret_access_key"}
_CLIENT_ARGUMENTS |= {"endpoint_url": "endpoint_url", "use_ssl": "use_ssl"}
_OPTIONS = {*_CLIENT_ARGUMENTS, "anon", "profile", "client_kwargs", "config_kwargs", "s3_additional_kwargs"}
_OPTIONS |= {"requester_pays", "version_aware", "cache_regions"}
# These are for s3fs's own file objects.
_OPTIONS |= {"default_block_size", "default_fill_cache", "default_cache_type", "max_concurrency", "fixed_upload_size"}
_OPTIONS |= {"local_expiry_check"}
# What shows in the request that botocore prepares, and what `_make_network` translates.
_CONFIG = {"region_name", "signature_version", "s3", "use_dualstack_endpoint", "use_fips_endpoint", "user_agent"}
_CONFIG |= {"user_agent_extra", "user_agent_appid", "ignore_configured_endpoint_urls", "parameter_validation"}
_CONFIG |= {"request_checksum_calculation", "response_checksum_validation", "tcp_keepalive", "retries"}
_CONFIG |= {"proxies", "proxies_config", "client_cert", "connect_timeout", "read_timeout", "max_pool_connections"}
_OWN_HEADERS = re.compile("authorization|amz-sdk-.*|x-amz-(date|content-sha256|security-token|checksum-mode)")
_SCOPE = re.compile(r"AWS4-HMAC-SHA256 Credential=.*?/\d{8}/([^/]*)/s3/aws4_request")
_PLAIN_KEY = re.compile(r"(?:/[\w-][\w.-]*+)++", re.ASCII)  # most are, and need no quoting
_DOT_SEGMENT = re.compile(r"(?:^|/)\.\.?(?:/|$)")
_KEY = "stoker-key"
_REGION = "x-amz-bucket-region"
_ELSEWHERE = {"PermanentRedirect", "IllegalLocationConstraintException"}  # these need not name the bucket's region


class _PreparedError(Exception):
    """Carries a request out of botocore before it is sent."""


class _Target(NamedTuple):
    """Where and how one operation is asked for. `base` ends where a key would begin."""

    base: str
    query: str
    region: str | None  # None for no signature
    headers: dict[str, str]


class _Connection(NamedTuple):
    credentials: Any
    reading: Address
    query: str
    listing: Address


def _prepare(client: Any, operation: str, arguments: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The URL and the headers of the request that botocore would send, with all that the user's settings do to it."""
    accepted = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[operation]).input_shape
    try:
        getattr(client, operation)(**{name: value for name, value in arguments.items() if name in accepted.members})
    except _PreparedError as prepared:
        request = prepared.args[0]
    return request.url, {name.lower(): os.fsdecode(value) for name, value in request.headers.items()}


def _make_target(url: str, headers: dict[str, str]) -> _Target:
    scope = _SCOPE.match(headers.get("authorization", ""))
    path, _, query = url.partition("?")
    if not scope and ("authorization" in headers or "Signature=" in query):
        raise UnsupportedSettingError("the signature_version that is set, or that the bucket needs")
    own = {name: value for name, value in headers.items() if not _OWN_HEADERS.fullmatch(name)}
    return _Target(path.removesuffix(_KEY), query, scope[1] if scope else None, own)


@functools.cache
def _get_loader(data_path: str | None) -> Any:
    """It keeps the description of S3, which each new session would parse again."""
    import botocore.loaders

    return botocore.loaders.create_loader(data_path)


def _intercept(request: Any, **_: object) -> None:
    raise _PreparedError(request)


def _make_network(config: dict[str, Any], verify: Any, limits: faults.Limits) -> Network:
    retries = config.get("retries") or {}
    limits = faults.Limits(
        config.get("read_timeout") or limits.seconds,
        max(limits.attempts, retries.get("total_max_attempts", 0), retries.get("max_attempts", 0) + 1),
        config.get("max_pool_connections") or limits.requests,
    )
    network = Network(limits, verify if isinstance(verify, bool) else os.fspath(verify), config.get("proxies"))
    network.takes_all_proxy = False  # as in botocore
    if seconds := config.get("connect_timeout"):
        network.options[pycurl.CONNECTTIMEOUT_MS] = round(1000 * seconds)
    proxy = config.get("proxies_config") or {}
    service.refuse_others(proxy, {"proxy_ca_bundle", "proxy_client_cert"}, "proxies_config")
    if bundle := proxy.get("proxy_ca_bundle"):
        network.options[pycurl.PROXY_CAINFO] = os.fsencode(bundle)
    for files, options in (
        (config.get("client_cert"), (pycurl.SSLCERT, pycurl.SSLKEY)),
        (proxy.get("proxy_client_cert"), (pycurl.PROXY_SSLCERT, pycurl.PROXY_SSLKEY)),
    ):
        paths = [files] if isinstance(files, str | os.PathLike) else files or []
        network.options |= dict(zip(options, map(os.fsencode, paths), strict=False))
    return network


class S3Service(service.Service):
    decodes = False  # as with every client of S3

    def __init__(self, origin: str, options: dict[str, Any], limits: faults.Limits) -> None:
        service.refuse_others(options, _OPTIONS)
        service.refuse_others(options.get("config_kwargs") or {}, _CONFIG, "config_kwargs")
        if origin.endswith((":accesspoint", ":outpost")):
            raise UnsupportedSettingError("an ARN with a slash in it")
        self._origin, self._options, self._limits = origin, options, limits
        self._region: str | None = None  # once the store has named one
        self._lock = threading.Lock()
        self._connect()
        self.endpoint = self._targets[0].base

    def _connect(self) -> None:
        import botocore.config
        import botocore.session

        options, config = self._options, dict(self._options.get("config_kwargs") or {})
        arguments = {
            theirs: options[ours] for ours, theirs in _CLIENT_ARGUMENTS.items() if options.get(ours) is not None
        }
        arguments |= (options.get("client_kwargs") or {}) | ({"region_name": self._region} if self._region else {})
        keys = [arguments.pop(_CLIENT_ARGUMENTS[name], None) for name in ("key", "secret", "token")]
        session = botocore.session.Session(profile=options.get("profile"))
        session.register_component("data_loader", _get_loader(session.get_config_variable("data_path")))
        if options.get("anon"):
            config["signature_version"] = botocore.UNSIGNED
        elif bool(keys[0]) != bool(keys[1]):
            raise ValueError("the options key and secret must be given together")
        elif keys[0]:
            session.set_credentials(str(keys[0]), str(keys[1]), keys[2])  # fsspec makes numbers of digits
        client = session.create_client("s3", config=botocore.config.Config(**config), **arguments)
        for operation in ("GetObject", "ListObjectsV2"):
            client.meta.events.register(f"before-send.s3.{operation}", _intercept)
        asked = {"Bucket": self._origin.partition("://")[2], "Key": _KEY} | (options.get("s3_additional_kwargs") or {})
        asked |= {"RequestPayer": "requester"} if options.get("requester_pays") else {}
        self._targets = [_make_target(*_prepare(client, name, asked)) for name in ("get_object", "list_objects_v2")]
        self._client, self._asked = client, asked
        self._source = None if self._targets[0].region is None else session.get_credentials()
        if (verify := arguments.get("verify")) is None:
            verify = os.environ.get("AWS_CA_BUNDLE") or session.get_config_variable("ca_bundle") or True
        self.network = _make_network(config, verify, self._limits)
        self._connected = self._checked = time.monotonic()
        self._authorize(self._source and self._source.get_frozen_credentials())

    def _authorize(self, credentials: Any) -> None:
        reading, listing = (self._make_settings(target, credentials) for target in self._targets)
        files, pages = self._targets
        self._connection = _Connection(
            credentials, Address(reading, files.base), files.query, Address(listing, pages.base)
        )
        self._changed = time.monotonic()

    def _make_settings(self, target: _Target, credentials: Any) -> Settings:
        network = replace(self.network, headers=dict(target.headers))
        if credentials:
            network.headers |= {"x-amz-security-token": credentials.token} if credentials.token else {}
            network.credentials = {
                pycurl.AWS_SIGV4: f"aws:amz:{target.region}:s3",
                pycurl.USERNAME: credentials.access_key.encode(),
                pycurl.PASSWORD: credentials.secret_key.encode(),
            }
        return network.make_settings(get_origin(target.base), is_own=True)

    def _get_connection(self) -> _Connection:
        if self._source and time.monotonic() - self._checked > service.CHECK_CREDENTIALS_SECONDS:
            with self._lock:
                if (credentials := self._source.get_frozen_credentials()) != self._connection.credentials:
                    self._authorize(credentials)
                self._checked = time.monotonic()
        return self._connection

    def locate(self, url: str) -> Address:
        _, (settings, base), query, _ = self._get_connection()
        if not query and _PLAIN_KEY.fullmatch(url, len(self._origin)):
            return Address(settings, base + url[len(self._origin) + 1 :])
        key, _, version = url[len(self._origin) + 1 :].partition("?versionId=")
        version = version if self._options.get("version_aware") else ""
        if not key:
            raise IsADirectoryError(0, "it is a folder")
        if _DOT_SEGMENT.search(key):
            return self._locate_as_is({"Key": key} | ({"VersionId": version} if version else {}))
        if version:
            query += "&" * bool(query) + f"versionId={quote(version, '')}"
        return Address(settings, base + quote(os.fsencode(key)) + (query and f"?{query}"))

    def _locate_as_is(self, arguments: dict[str, str]) -> Address:
        """libcurl signs a path only after it has resolved "." and "..", which are ordinary parts of a key."""
        url, headers = _prepare(self._client, "get_object", self._asked | arguments)
        network = replace(self.network, headers=headers, credentials={pycurl.PATH_AS_IS: 1})
        return Address(network.make_settings(get_origin(url), is_own=True), url)

    def locate_page(self, folder: str, token: str) -> Address:
        settings, base = self._get_connection().listing
        prefix = quote(os.fsencode(folder[len(self._origin) + 1 :]), "")
        start = token and f"continuation-token={quote(token, '')}&"
        return Address(settings, f"{base}?{start}delimiter=%2F&encoding-type=url&list-type=2&prefix={prefix}")

    def parse_page(self, folder: str, answer: Transfer) -> Page:
        try:
            root = ElementTree.fromstring(answer.body.tobytes())
        except ElementTree.ParseError as error:
            raise ValueError(str(error)) from None
        space, prefix = root.tag[: root.tag.find("}") + 1], folder[len(self._origin) + 1 :]
        token = root.findtext(f"{space}NextContinuationToken") or ""
        goes_on = root.findtext(f"{space}IsTruncated", "true" if token else "").lower() == "true"
        if not root.tag.startswith(f"{space}ListBucket") or (goes_on and not token):
            raise ValueError("it is another document, or lacks the token for its next page")
        is_encoded, entries = root.findtext(f"{space}EncodingType") == "url", []
        for group, field, is_folder in (("CommonPrefixes", "Prefix", True), ("Contents", "Key", False)):
            keys = [element.findtext(space + field, "") for element in root.findall(space + group)]
            keys = [unquote_plus(key, errors="surrogateescape") for key in keys] if is_encoded else keys
            entries += [(key[len(prefix) :].removesuffix("/"), is_folder) for key in keys if key.startswith(prefix)]
        return Page(entries, token if goes_on else "")

    def adapt(self, answer: Transfer, located: float) -> bool:
        """Moves to the bucket's own region, or looks for newer credentials, as in a file that was rewritten."""
        if answer.status not in (301, 302, 307, 400, 401, 403):
            return False
        text = service.read_error_text(answer)
        code, region = find_element(text, "Code"), answer.get_header(_REGION) or find_element(text, "Region")
        is_rejection = answer.status == 401 or code in faults.BAD_CREDENTIALS
        with self._lock:
            before, changed = self._connection, self._changed
            if not region and code in _ELSEWHERE:
                if located < changed:
                    return True
                region = about.get_header(_REGION) if (about := service.ask_once(before.listing, is_head=True)) else ""
            if answer.status != 403 and region and region != (self._region or self._targets[0].region):
                self._region = region
                self._connect()
            elif is_rejection and time.monotonic() - self._connected > service.CHECK_CREDENTIALS_SECONDS:
                self._connect()
                if self._connection.credentials == before.credentials:
                    self._changed = changed
        return located < self._changed and (is_rejection or (bool(region) and answer.status != 403))

    def explain(self, answer: Transfer) -> OSError | faults.AttemptError:
        code = find_element(service.read_error_text(answer), "Code")
        if code in ("RequestTimeout", "SlowDown"):
            return faults.AttemptError(f"status {answer.status} ({code})", retry_after=answer.get_header("retry-after"))
        return service.explain_status(answer, code, is_rejection=answer.status == 401 or code in faults.BAD_CREDENTIALS)
