"""Google Cloud Storage, against a mock."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from stoker._io.remote.files import RemoteFile, list_entries
from stoker._io.remote.registry import get_store
from tests.support.answers import CONTENT, get, reply, send
from tests.support.parity import require

pytestmark = pytest.mark.slow  # importing gcsfs takes a second

URL = "gs://data/a"


def refuse(status, reason="", message=""):
    return reply(status, json.dumps({"error": {"errors": [{"reason": reason}], "message": message}}).encode())


def test_the_token_the_payer_and_the_generation_are_sent_and_a_revoked_token_is_renewed(server, configuration):
    class Counting(require("google.auth.credentials").Credentials):
        def refresh(self, request):
            self.token = str(int(self.token or 0) + 1)

    configuration["gs"] |= {"token": Counting(), "requester_pays": "payer", "version_aware": True}
    seen = server.answer_with(refuse(401), send())
    assert get("gs://data/a/b c#17") == CONTENT
    assert seen[1][1] == "/download/storage/v1/b/data/o/a%2Fb%20c?alt=media&generation=17&userProject=payer"
    first, second = (int(headers["Authorization"].removeprefix("Bearer ")) for _, _, headers in seen)
    assert second == first + 1


def test_only_a_zonal_bucket_is_left_to_gcsfs(server, monkeypatch):
    # It was imported with the switch off, so it will not try gRPC.
    assert require("gcsfs").GCSFileSystem is require("gcsfs.core").GCSFileSystem
    monkeypatch.delenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT")
    for bucket, answer in [("regional", reply(200, b'{"locationType": "region"}')), ("private", refuse(403))]:
        seen = server.answer_with(answer, send())
        assert get(f"gs://{bucket}/a") == CONTENT
        assert seen[0][1] == f"/storage/v1/b/{bucket}/storageLayout"
    server.answer_with(reply(200, b'{"locationType": "zone"}'))
    with pytest.warns(UserWarning, match="gs://zonal is read through fsspec.*zonal bucket"):
        get_store("gs://zonal/a")


def test_whose_fault_a_refusal_is(server):
    server.answer_with(refuse(403, "rateLimitExceeded"), send())
    assert get(URL) == CONTENT
    for answer in (refuse(403, "forbidden"), refuse(401, "required", "Anonymous caller does not have access")):
        server.answer_with(answer)
        assert isinstance(get(URL), PermissionError)
    server.answer_with(refuse(401, "authError", "Invalid Credentials"))
    for read in (get, RemoteFile):
        with pytest.raises(ConnectionError, match="credentials were rejected"):
            read(URL)


def test_an_object_that_is_unpacked_on_the_way_has_no_ranges(server):
    server.answer_with(reply(200, CONTENT, X_Goog_Stored_Content_Encoding="gzip"))
    assert RemoteFile(URL).at(5, 5).tobytes() == CONTENT[5:10]
    with pytest.raises(ConnectionError, match="cannot be read in parts"):
        get(URL, 5, 10)


def test_a_listing_goes_page_by_page(server):
    pages = {"prefixes": ["d/e/"], "nextPageToken": "n"}, {"items": [{"name": "d/"}, {"name": "d/f"}]}
    first, second = (reply(200, json.dumps(page).encode()) for page in pages)
    seen = server.answer_with(first, reply(503), reply(200, b"{"), second)
    assert [(entry.name, entry.is_dir()) for entry in list_entries("gs://data/d")] == [("e", True), ("f", False)]
    assert [parse_qs(urlsplit(path).query).get("pageToken") for _, path, _ in seen] == [None, ["n"], ["n"], ["n"]]
