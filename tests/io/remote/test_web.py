"""Proxies, certificates, listings and aiohttp's options."""

import shutil
import socket
import threading

import pytest

import stoker
from stoker._io.remote.files import list_entries
from tests.support import stores
from tests.support.answers import CONTENT, get, reply, send
from tests.support.records import pipeline


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    monkeypatch.delenv("no_proxy")
    with stores.WebServer(tmp_path) as proxy:
        yield proxy


@pytest.mark.parametrize("name", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_the_environments_proxy_and_its_exceptions(server, proxy, monkeypatch, name):
    server.answer_with(send(b"direct"))
    seen = proxy.answer_with(send(b"relayed"))
    monkeypatch.setenv(name, proxy.url.replace("//", "//me:pass@"))
    assert get(f"{server.url}/a") == b"relayed"
    assert (seen[0][1], seen[0][2]["Proxy-Authorization"]) == (f"{server.url}/a", "Basic bWU6cGFzcw==")
    for exception in ("x.invalid, 127.0.0.1", f"127.0.0.1:{server.server_port}", "127.0.0.0/8", "*"):
        monkeypatch.setenv("NO_PROXY", exception)
        assert get(f"{server.url}/a") == b"direct"


def test_https_is_tunnelled_and_a_proxys_refusal_is_not_the_files(proxy, certificate, monkeypatch, tmp_path):
    def relay(source, target):
        while data := source.recv(1 << 16):
            target.sendall(data)

    def tunnel(handler):
        with socket.create_connection(("127.0.0.1", server.server_port)) as inner:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nETag: of-the-proxy\r\nContent-Encoding: gzip\r\n\r\n")
            threading.Thread(target=relay, args=(inner, handler.connection), daemon=True).start()
            relay(handler.connection, inner)

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("https_proxy", proxy.url)
    with stores.WebServer(tmp_path, certificate) as server:
        server.answer_with(send())
        proxy.answer_with(reply(403))
        with pytest.raises(ConnectionError, match="403"):
            get(f"{server.url}/a")
        proxy.answer_with(tunnel)
        assert get(f"{server.url}/a") == CONTENT


@pytest.mark.parametrize("way", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "ssl"])
def test_a_private_authority(configuration, certificate, monkeypatch, tmp_path, way):
    with stores.WebServer(tmp_path, certificate) as server:
        server.answer_with(send())
        if way == "ssl":
            configuration["https"] = {"ssl": False}
        else:
            shutil.copy(certificate, tmp_path / "0123abcd.0")
            monkeypatch.setenv(way, str(tmp_path if way.endswith("DIR") else certificate))
        assert get(f"{server.url}/a") == CONTENT


def test_https_in_a_python_without_memfd_create(certificate, monkeypatch, tmp_path):
    monkeypatch.delattr("os.memfd_create", raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", shutil.copy(certificate, str(tmp_path)))
    with stores.WebServer(tmp_path, certificate) as server:
        server.answer_with(send())
        assert get(f"{server.url}/a") == CONTENT


def test_aiohttps_options(server, proxy, configuration):
    session = {"headers": {"A": "session", "B": "b"}, "auth": ["me", "pass"]}
    request = {"headers": {"a": "request"}, "params": {"p": "1 2"}, "proxy": proxy.url, "proxy_auth": ("p", "q")}
    configuration["http"] = request | {"client_kwargs": session, "block_size": 5}
    seen = proxy.answer_with(send())
    assert get(f"{server.url}/a?b#c") == CONTENT
    [(_, path, headers)] = seen
    sent = [headers[name] for name in ("A", "B", "Authorization", "Proxy-Authorization")]
    assert (path, sent) == (f"{server.url}/a?b&p=1+2", ["request", "b", "Basic bWU6cGFzcw==", "Basic cDpx"])


def test_trust_env_reads_netrc(server, configuration, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password pass\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    configuration["http"] = {"client_kwargs": {"trust_env": True}}
    seen = server.answer_with(send())
    get(f"{server.url}/a")
    assert seen[0][2]["Authorization"] == "Basic bWU6cGFzcw=="


def test_the_links_of_a_listing(server):
    links = ["a%20b", "./c/", "/d/e", f"{server.url}/d/f/", "g&amp;h", "../", "?x", "/other", "i/j", "//x.invalid/d/k"]
    page = "".join(f"<A class='x' HREF='{link}'>" for link in [*links, "a%20b"])
    server.answer_with(reply(200, page.encode(), Content_Type="text/html; charset=utf-8"))
    found = [entry.name + "/" * entry.is_dir() for entry in list_entries(f"{server.url}/d")]
    assert found == ["a b", "c/", "e", "f/", "g&h"]


@pytest.mark.parametrize("status", [404, 503])
@pytest.mark.parametrize(
    ("reader", "argument"),
    [("file", "files"), ("file", "file_root"), ("file", "file_list"), ("webdataset", "paths"), ("numpy", "files")],
)
def test_no_message_shows_credentials(server, reader, argument, status):
    server.answer_with(reply(status))
    url = server.url.replace("//", "//me:hush@") + "/a?X-Amz-Signature=hush"
    more = {"ext": "jpg"} if reader == "webdataset" else {}
    with pytest.raises((OSError, ValueError, stoker.DataError), match=r"127\.0\.0\.1") as caught:
        pipeline(reader, **{argument: [url] if argument == "files" else url}, **more).run()
    assert "hush" not in str(caught.value)
