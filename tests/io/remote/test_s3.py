"""S3's signatures, regions, credentials and listings, and the settings that s3fs and botocore know."""

import datetime
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from stoker._io.remote.curl import service
from stoker._io.remote.files import RemoteFile, list_entries
from tests.support import stores
from tests.support.answers import CONTENT, cut, get, reply, s3_error, send
from tests.support.parity import require

URL = "s3://bucket/a"
ODD_KEYS = ["a b+c", "100%25 é 字", "q?x=1&y#z", "~!*'()[]{}^`|<>\"", "a=b;c,d:e@f$", "back\\slash", "tab\there"]


def get_signer(request):
    """The access key and the region."""
    return re.search(r"Credential=(.*?)/\d+/(.*?)/s3/", request[2]["Authorization"]).groups()


@pytest.mark.slow
def test_minio_accepts_the_signatures_of_odd_keys_and_lists_them(minio, monkeypatch):
    minio.create_bucket(Bucket="odd")
    for key in ODD_KEYS:
        minio.put_object(Bucket="odd", Key=f"{key}/{key}", Body=key.encode(), ContentEncoding="gzip")
    assert sorted(entry.name for entry in list_entries("s3://odd")) == sorted(ODD_KEYS)
    for key in ODD_KEYS:
        [entry] = list_entries(f"s3://odd/{key}")
        assert get(entry.path) == RemoteFile(entry.path).read() == key.encode()
    with pytest.raises(IsADirectoryError):
        RemoteFile(f"s3://odd/{ODD_KEYS[0]}")
    for name, code in [("AWS_SESSION_TOKEN", "InvalidTokenId"), ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch")]:
        with monkeypatch.context() as patch:
            patch.setenv(name, "another-dummy")
            for read in (get, RemoteFile, lambda url: list(list_entries(url))):
                with pytest.raises(ConnectionError, match=f"credentials were rejected.*{code}"):
                    read(entry.path)


@pytest.mark.parametrize("key", ["a b/é+%", "a/../b//./c"])
def test_settings_reach_the_request_and_its_signature(server, configuration, monkeypatch, key):
    extra = {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": "k" * 32, "ACL": "private"}
    options = {"requester_pays": True, "version_aware": True, "s3_additional_kwargs": extra}
    configuration["s3"] = options | {
        "key": "me",
        "secret": "s:1",
        "token": "t",
        "client_kwargs": {"region_name": "mars"},
    }
    seen = server.answer_with(send())
    assert get(f"s3://bucket/{key}?versionId=v/1", 1, 5) == CONTENT[1:5]
    [(_, path, headers)] = seen
    assert unquote(path) == f"/bucket/{key}?versionId=v/1"
    signed = {name: headers[name] for name in re.search("SignedHeaders=(.*?),", headers["Authorization"])[1].split(";")}
    assert {"x-amz-request-payer", "x-amz-security-token", "x-amz-server-side-encryption-customer-key-md5"} < set(
        signed
    )
    request = require("botocore.awsrequest").AWSRequest("GET", server.url + path, signed)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = require("botocore.auth").S3SigV4Auth(
        require("botocore.credentials").Credentials("me", "s:1"), "s3", "mars"
    )
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert headers["Authorization"].endswith(f"Signature={expected}")


def test_anonymous_requests_with_virtual_hosts_through_a_proxy(server, configuration):
    config = {"s3": {"addressing_style": "virtual"}, "proxies": {"http": server.url}}
    configuration["s3"] = {"anon": True, "endpoint_url": "http://store.invalid", "config_kwargs": config}
    seen = server.answer_with(send())
    assert get(URL) == CONTENT
    assert (seen[0][1], seen[0][2]["Authorization"]) == ("http://bucket.store.invalid/a", None)


@pytest.mark.parametrize(
    "answer",
    [
        s3_error(301, "PermanentRedirect", X_Amz_Bucket_Region="eu-west-3"),
        s3_error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-3</Region>"),
    ],
)
def test_a_bucket_in_another_region_is_found_once(server, answer):
    seen = server.answer_with(answer, send())
    assert get(URL) == get(URL) == CONTENT
    assert [get_signer(request)[1] for request in seen] == ["us-east-1", "eu-west-3", "eu-west-3"]


@pytest.mark.parametrize(
    "answer", [s3_error(301, "PermanentRedirect"), s3_error(400, "IllegalLocationConstraintException")]
)
def test_a_bucket_is_asked_for_a_region_that_the_refusal_does_not_name(server, answer):
    seen = server.answer_with(answer, reply(301, X_Amz_Bucket_Region="af-south-1"), send())
    assert get(URL) == CONTENT
    assert (seen[1][:2], get_signer(seen[2])[1]) == (("HEAD", "/bucket"), "af-south-1")


def test_a_redirect_takes_no_credentials_to_another_host(server, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "t")
    with stores.WebServer(tmp_path) as other:
        seen = other.answer_with(send())
        server.answer_with(reply(307, Location=f"{other.url}/b"))
        assert get(URL) == CONTENT
        other.answer_with(s3_error(403, "AccessDenied"))
        with pytest.raises(ConnectionError, match="redirects to"):
            get(URL)
    assert not [name for name in seen[0][2] if name.lower().startswith(("authorization", "x-amz"))]


def test_only_a_body_tells_rejected_credentials_from_a_forbidden_key(server):
    server.answer_with(s3_error(403, "AccessDenied"))
    assert isinstance(get(URL), PermissionError)
    with pytest.raises(PermissionError):
        RemoteFile(URL)
    for answer in (
        s3_error(403, "InvalidAccessKeyId"),
        s3_error(400, "ExpiredToken"),
        cut(s3_error(403, "InvalidToken"), 9),
    ):
        server.answer_with(answer)
        for read in (get, RemoteFile):
            with pytest.raises(ConnectionError):
                read(URL)


@pytest.fixture
def profile(server, configuration, monkeypatch, tmp_path):
    """The file with the settings of the chosen profile."""
    monkeypatch.setattr(service, "CHECK_CREDENTIALS_SECONDS", 0)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    configuration["s3"] = {"profile": "p"}
    return tmp_path / "config"


def test_rejected_credentials_are_looked_up_again(server, profile):
    text = "[profile p]\naws_access_key_id={}\naws_secret_access_key=s\n"
    profile.write_text(text.format("old"))
    seen = server.answer_with(send(), s3_error(400, "ExpiredToken"), send())
    get(URL)
    profile.write_text(text.format("new"))
    assert get(URL) == CONTENT
    assert [get_signer(request)[0] for request in seen] == ["old", "old", "new"]


@pytest.mark.slow
def test_credentials_that_expire_are_renewed(server, profile, tmp_path):
    profile.write_text(f"[profile p]\ncredential_process=cat {tmp_path / 'keys'}\n")
    soon = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=12)).isoformat()
    seen = server.answer_with(send())
    for name in ("old", "new"):
        keys = {"Version": 1, "AccessKeyId": name, "SecretAccessKey": "s", "SessionToken": name, "Expiration": soon}
        (tmp_path / "keys").write_text(json.dumps(keys))
        get(URL)
    assert [(get_signer(each)[0], each[2]["x-amz-security-token"]) for each in seen] == [("old", "old"), ("new", "new")]


def test_a_missing_profile_is_named(server, profile):
    with pytest.raises(ConnectionError, match=r"profile \(p\) could not be found"):
        get(URL)


def test_a_private_authority_and_a_client_certificate(configuration, certificate, monkeypatch, tmp_path):
    with stores.WebServer(tmp_path, certificate, checks_clients=True) as server:
        server.answer_with(send())
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        configuration["s3"] = {"config_kwargs": {"client_cert": str(certificate)}}
        with pytest.raises(ConnectionError, match="could not be fetched: SSL certificate"):
            get(URL)
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        assert get(URL) == CONTENT
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "none"))
        with pytest.raises(ConnectionError, match=r"CA bundle .*none' does not exist"):
            get(URL)
        configuration["s3"]["client_kwargs"] = {"verify": False}
        assert get(URL) == CONTENT


def test_each_page_of_a_listing_has_its_own_attempts(server):
    def page(number, token):
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>" * bool(token)
        return reply(
            200, f"<ListBucketResult>{more}<Contents><Key>d/{number}</Key></Contents></ListBucketResult>".encode()
        )

    faults = [reply(200, b"<html/>"), s3_error(503, "SlowDown")], [cut(page(9, ""), 40), page(9, "a+/=")]
    seen = server.answer_with(*faults[0], page(0, "a+/="), *faults[1], page(1, ""))
    assert [entry.name for entry in list_entries("s3://bucket/d")] == ["0", "1"]
    tokens = [parse_qs(urlsplit(path).query).get("continuation-token") for _, path, _ in seen]
    assert tokens == [None] * 3 + [["a+/="]] * 3
