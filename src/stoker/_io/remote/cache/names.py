"""Names an object's entry by a hash of its URL, less what only grants access to it."""

import hashlib
import os
import re

_PASSWORD = re.compile(r"^([^/]*//[^/:@]*):[^/]*@")
_SIGNATURE = re.compile(r"(?:^|&)(?:x-amz-signature|x-goog-signature|signature|sig)=", re.I)
# Of S3, Google's storage, CloudFront and Azure. All other parameters may choose the content.
_SIGNING_PARAMETER = re.compile(
    r"(?:x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|awsaccesskeyid|googleaccessid|key-pair-id|policy"
    r"|sig|s[eptrvis]|srt|spr|sip|sk(?:oid|tid|[tesv]))=",
    re.I,
)


def hash_url(url: str, endpoint: str) -> bytes:
    """16 bytes, which stay the same when a URL is signed anew."""
    if "@" in url:
        url = _PASSWORD.sub(r"\1@", url)
    path, _, query = url.partition("?")
    if query and _SIGNATURE.search(query):
        url = f"{path}?{'&'.join(part for part in query.split('&') if not _SIGNING_PARAMETER.match(part))}"
    return hashlib.blake2b(os.fsencode(f"{endpoint}\0{url}"), digest_size=16).digest()
