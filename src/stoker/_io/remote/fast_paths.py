"""Turns URLs into direct requests, where those do just what fsspec would."""

import functools
import hashlib
import hmac
import os
import time
import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from stoker._core.batch import Array
from stoker._io.remote.direct import Server, UnexpectedResponseError

FastPath = Callable[[str, int | None, int | None], Awaitable[Array]]

# The options of s3fs that show in its client's address, region and credentials.
_PLAIN_S3_OPTIONS = {"anon", "client_kwargs", "endpoint_url", "key", "profile", "secret", "token", "use_ssl"}
_EMPTY_BODY = hashlib.sha256().hexdigest()


def make_web_fast_path(origin: str, options: Mapping[str, Any]) -> FastPath | None:
    if options or "@" in origin:
        return None
    server = Server(origin)
    return lambda url, start, end: server.get(url[len(origin) :].partition("#")[0] or "/", "", start, end)


async def make_s3_fast_path(origin: str, options: Mapping[str, Any], file_system: Any) -> FastPath | None:
    """Makes direct, signed requests. s3fs still supplies the endpoint, the region and fresh credentials."""
    own_trust = "AWS_CA_BUNDLE" in os.environ or "verify" in options.get("client_kwargs", {})
    if own_trust or options.keys() - _PLAIN_S3_OPTIONS:
        return None
    client = await file_system.set_session()
    bucket = origin.partition("://")[2]
    example = await client.generate_presigned_url("get_object", Params={"Bucket": bucket, "Key": "k"})
    parts = urlsplit(example)
    if parts.scheme in urllib.request.getproxies() and not urllib.request.proxy_bypass(parts.netloc):
        return None
    if not hasattr(signer := getattr(client, "_request_signer", None), "_credentials"):
        return None
    server, folder, region = Server(example), parts.path[:-1], client.meta.region_name
    source = None if file_system.anon else vars(signer)["_credentials"]
    region = "us-east-1" if region in (None, "aws-global") else region

    async def get(url: str, start: int | None, end: int | None) -> Array:
        if "?versionId=" in url:
            raise UnexpectedResponseError
        path = folder + quote(os.fsencode(url[len(origin) + 1 :]))
        headers = source and sign_headers(server.host, path, region, await source.get_frozen_credentials())
        return await server.get(path, headers or "", start, end)

    return get


@functools.lru_cache(maxsize=8)
def _derive_signing_key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key


@functools.lru_cache(maxsize=1)
def _format_timestamp(second: int) -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(second))


def sign_headers(host: str, path: str, region: str, credentials: Any) -> str:
    """AWS's Signature Version 4 for a GET without a query."""
    stamp = _format_timestamp(int(time.time()))
    scope = f"{stamp[:8]}/{region}/s3/aws4_request"
    names, lines = "host;x-amz-content-sha256;x-amz-date", f"x-amz-content-sha256:{_EMPTY_BODY}\nx-amz-date:{stamp}\n"
    if credentials.token:
        names, lines = f"{names};x-amz-security-token", f"{lines}x-amz-security-token:{credentials.token}\n"
    request = hashlib.sha256(f"GET\n{path}\n\nhost:{host}\n{lines}\n{names}\n{_EMPTY_BODY}".encode()).hexdigest()
    text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{request}".encode()
    signature = hmac.digest(_derive_signing_key(credentials.secret_key, scope), text, "sha256").hex()
    proof = f"Credential={credentials.access_key}/{scope}, SignedHeaders={names}, Signature={signature}"
    return f"{lines}Authorization: AWS4-HMAC-SHA256 {proof}\n".replace("\n", "\r\n")
