"""What libcurl does not read: other schemes, and stores with settings that it cannot take."""

import json
import ssl
import threading

import pytest

from stoker._io.opening import open_binary
from stoker._io.remote.files import RemoteFile, list_entries
from tests.support import stores
from tests.support.answers import CONTENT, SPOILT_RANGES, cut, get, reply, s3_error, send
from tests.support.parity import require


@pytest.mark.slow
def test_an_ssl_context_is_served_with_a_warning(configuration, certificate, tmp_path):
    configuration["https"] = {"ssl": ssl.create_default_context(cafile=certificate)}
    with stores.WebServer(tmp_path, certificate) as server:
        seen = server.answer_with(reply(503), reply(206, CONTENT[:2]), send())
        with pytest.warns(UserWarning, match="through fsspec.*the option 'ssl' as a SSLContext"):
            assert get(f"{server.url}/a b", 1, 5) == CONTENT[1:5]
        assert (seen[0][1], seen[0][2]["Accept-Encoding"]) == ("/a%20b", "identity")
        assert "truncated" in str(get(f"{server.url}/a", len(CONTENT), len(CONTENT) + 1))
        server.answer_with(reply(200, CONTENT))
        assert open_binary(f"{server.url}/a").read() == CONTENT


@pytest.mark.slow
def test_an_older_signature_is_served_with_a_warning(server, configuration):
    configuration["s3"] = {"config_kwargs": {"signature_version": "s3"}}
    seen = server.answer_with(send())
    with pytest.warns(UserWarning, match="s3://bucket is read through fsspec.*signature_version"):
        assert get("s3://bucket/a") == CONTENT
    assert seen[0][2]["Authorization"].startswith("AWS dummy-user:")
    for code, kind in [("InvalidAccessKeyId", ConnectionError), ("AccessDenied", PermissionError)]:
        server.answer_with(s3_error(403, code))
        with pytest.raises(kind):
            RemoteFile("s3://bucket/a")


@pytest.mark.slow
def test_an_access_point_by_its_arn(server, configuration):
    configuration["s3"] = {"endpoint_url": "http://store.invalid", "config_kwargs": {"proxies": {"http": server.url}}}
    seen = server.answer_with(send())
    arn = "s3://arn:aws:s3:us-east-1:123456789012:accesspoint"
    assert get(f"{arn}:point/a") == CONTENT
    with pytest.warns(UserWarning, match="through fsspec.*ARN"):
        assert get(f"{arn}/point/a") == CONTENT
    assert {path for _, path, _ in seen} == {"http://point-123456789012.store.invalid/a"}


def test_a_call_that_hangs_is_given_up(monkeypatch):
    memory, released = require("fsspec").filesystem("memory"), threading.Event()
    monkeypatch.setenv("STOKER_REMOTE_TIMEOUT", "0.01")
    monkeypatch.setattr(type(memory), "cat_file", lambda *given, **more: released.wait())
    with pytest.raises(ConnectionError, match=r"in 3 attempts.*no answer within 0\.04 s"):
        get("memory://stoker-test/x")
    released.set()


def test_credentials_that_azure_rejects_are_no_bad_sample(monkeypatch):
    def refuse(*given, **more):
        raise type("ClientAuthenticationError", (Exception,), {"status_code": 403, "error_code": code})

    monkeypatch.setattr(type(require("fsspec").filesystem("memory")), "cat_file", refuse)
    code = "AuthorizationPermissionMismatch"
    assert isinstance(get("memory://stoker-test/x"), PermissionError)
    code = "AuthenticationFailed"
    with pytest.raises(ConnectionError, match="ClientAuthenticationError"):
        get("memory://stoker-test/x")


@pytest.mark.slow
def test_the_hugging_face_hub(server, configuration, monkeypatch):
    def answer(handler):
        path = handler.path.partition("?")[0]
        if handler.headers["Authorization"] != "Bearer dummy":
            handler.answer(401)
        elif "/resolve/main/d/" in path:
            (faults.pop() if faults else send())(handler)
        elif "/tree/" in path:
            files = [{"type": "file", "path": f"d/{name}", "size": len(CONTENT), "oid": name} for name in names]
            handler.answer(200, json.dumps(files).encode())
        else:
            handler.answer(200, b'{"id": "me/set"}')

    constants = require("huggingface_hub.constants")
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    settings = {"ENDPOINT": server.url, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    for name, value in (settings | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_TELEMETRY": True}).items():
        monkeypatch.setattr(constants, name, value)
    configuration["hf"] = {"endpoint": server.url, "token": "dummy"}
    folder, names, faults = "hf://datasets/me/set/d", ["a", "b"], []
    seen = server.answer_with(answer)
    assert [entry.name for entry in list_entries(folder)] == names
    seen.clear()
    assert get(f"{folder}/a", 10, 20) == CONTENT[10:20]
    assert [headers["Range"] for _, _, headers in seen] == ["bytes=10-19"]
    for fault in ("another range", "a short body", "no range", "the file's start", "the whole file", "a false 416"):
        faults += [SPOILT_RANGES[fault]]
        assert (get(f"{folder}/a", 100, 200), faults) == (CONTENT[100:200], []), fault
    faults += [cut(send(), 5)] * 2
    assert get(f"{folder}/b") == CONTENT
    assert isinstance(get(f"{folder}/c"), FileNotFoundError)
    names.append("c")
    assert RemoteFile(f"{folder}/c").version == "c"
    configuration["hf"]["token"] = "wrong"
    with pytest.raises(ConnectionError, match="401"):
        get(f"{folder}/a")
