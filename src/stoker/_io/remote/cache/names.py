"""Names an object's entry by a hash of its URL, less what only grants access to it."""

import hashlib
import os
import re

_PASSWORD = re.compile(r"^([^/]*//[^/:@]*):[^/]*@")
_AZURE = {"sig", "sv", "se", "st", "sp", "sr", "si", "ss", "srt", "spr", "sip"}
_AZURE |= {"skoid", "sktid", "skt", "ske", "sks", "skv"}
_V4 = "algorithm", "credential", "date", "expires", "signedheaders", "signature", "security-token"
# The parameters by which a way of signing is known, and all that it uses. A lone `sig` may well choose the content.
_SIGNINGS = [
    ({"x-amz-signature", "x-amz-credential"}, {f"x-amz-{name}" for name in _V4}),
    ({"x-goog-signature", "x-goog-credential"}, {f"x-goog-{name}" for name in _V4}),
    ({"signature", "awsaccesskeyid"}, {"signature", "awsaccesskeyid", "expires", "x-amz-security-token"}),
    ({"signature", "googleaccessid"}, {"signature", "googleaccessid", "expires"}),
    ({"signature", "key-pair-id"}, {"signature", "key-pair-id", "expires", "policy"}),  # CloudFront
    ({"sig", "sv"}, _AZURE),
]


def _remove_signing(url: str) -> str:
    path, _, query = url.partition("?")
    parts = query.split("&")
    names = [part.partition("=")[0].lower() for part in parts]
    for marks, signing in _SIGNINGS:
        if marks.issubset(names):
            return f"{path}?{'&'.join(part for part, name in zip(parts, names, strict=True) if name not in signing)}"
    return url


def hash_url(url: str, endpoint: str) -> bytes:
    """16 bytes, which stay the same when a URL is signed anew."""
    if "@" in url:
        url = _PASSWORD.sub(r"\1@", url)
    if "?" in url and url.startswith(("http://", "https://")):  # in a bucket, it is a part of the key
        url = _remove_signing(url)
    return hashlib.blake2b(os.fsencode(f"{endpoint}\0{url}"), digest_size=16).digest()
