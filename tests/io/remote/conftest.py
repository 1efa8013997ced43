import os
import shutil
import socket

import pytest

from stoker._io.remote import faults
from tests.support import stores
from tests.support.parity import require


@pytest.fixture(autouse=True)
def configuration(monkeypatch):
    """fsspec's configuration, in an environment that leads to nobody's real store, with short pauses."""
    for name in stores.foreign_settings():
        monkeypatch.delenv(name)
    for name, value in (stores.QUIET_CLIENTS | {"STOKER_REMOTE_ATTEMPTS": "3"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(require("fsspec.config"), "conf", given := {"gs": {"token": "anon", "project": "dummy"}})
    monkeypatch.setattr(faults, "_FIRST_PAUSE", 0.001)
    return given


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Stops a vendor's library that falls back on its public endpoint."""

    def resolve(host, *given, plain=socket.getaddrinfo, **more):
        assert host == "127.0.0.1", f"a library has asked for {host}"
        return plain(host, *given, **more)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture
def server(tmp_path, configuration, monkeypatch):
    """It is the web at its `url`, and the endpoint for s3:// and gs://."""
    with stores.WebServer(tmp_path) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        yield server


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return stores.write_certificate(tmp_path_factory.mktemp("tls") / "certificate.pem")


@pytest.fixture(scope="session")
def minio_url(tmp_path_factory):
    if not shutil.which("minio") and not os.environ.get("CI"):
        pytest.skip("minio is not on the PATH")
    with stores.minio(tmp_path_factory.mktemp("minio")) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def minio(minio_url, configuration, monkeypatch):
    """A client for filling it."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio_url)
    return require("botocore.session").Session().create_client("s3")
