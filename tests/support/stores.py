"""Object stores and web servers on loopback, and settings that keep their clients from reaching anything else."""

import contextlib
import http.server
import json
import os
import re
import socket
import ssl
import subprocess
import threading
import time
import urllib.request
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

QUIET_CLIENTS = {
    "AWS_ACCESS_KEY_ID": "dummy-user",
    "AWS_SECRET_ACCESS_KEY": "dummy-password",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # that asks Google for each bucket's kind
    "NO_GCE_CHECK": "true",
    "GCSFS_NO_TELEMETRY": "1",
    "no_proxy": "127.0.0.1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def foreign_settings():
    """The names of the variables that could lead a client to somebody's real store."""
    starts = "AWS_", "FSSPEC_", "GOOGLE_", "STORAGE_", "STOKER_REMOTE_"
    return [name for name in os.environ if name.startswith(starts) or name.lower().endswith("_proxy")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def minio(folder, launcher=()):
    """Gives its port."""
    port = free_port()
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MINIO_ROOT_USER": QUIET_CLIENTS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": QUIET_CLIENTS["AWS_SECRET_ACCESS_KEY"],
        **dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off"),
    }
    command = [*launcher, "minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", Path(folder, "data")]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                with contextlib.suppress(OSError), opener.open(f"http://127.0.0.1:{port}/minio/health/cluster"):
                    break
                assert server.poll() is None and time.monotonic() < deadline, "minio did not start"
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


class _Handler(http.server.BaseHTTPRequestHandler):
    """Serves the server's folder as a web site, and as the bucket "data" of Google's JSON interface."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        self.server.requests.append(self.path)
        if not self.server.interfere(self):
            self.serve()

    do_HEAD = do_CONNECT = do_GET

    def serve(self):
        parts = urlsplit(self.path)
        path, query = unquote(parts.path), parse_qs(parts.query)
        bucket = re.fullmatch(r"(/download)?/storage/v1/b/data/o/?(.*)", path)
        if bucket and not bucket[2]:
            return self.answer(200, json.dumps(self.objects(query.get("prefix", [""])[0])).encode())
        file = self.server.folder / (bucket[2] if bucket else path.lstrip("/"))
        if file.is_dir() and not bucket:
            links = [quote(entry.name) + "/" * entry.is_dir() for entry in file.iterdir()]
            page = "".join(f'<a href="{link}">x</a>' for link in ["../", "?sort=name", *links])
            return self.answer(200, page.encode(), Content_Type="text/html")
        if not file.is_file():
            return self.answer(404)
        if bucket and not bucket[1]:
            return self.answer(200, json.dumps(self.described(file)).encode())
        return self.send_content(file.read_bytes())

    def send_content(self, content, **headers):
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.answer(200, content, **headers)
        if not (part := content[int(wanted[1]) : int(wanted[2]) + 1]):
            return self.answer(416)
        place = f"bytes {wanted[1]}-{int(wanted[1]) + len(part) - 1}/{len(content)}"
        return self.answer(206, part, Content_Range=place, **headers)

    def described(self, file):
        name = str(file.relative_to(self.server.folder))
        return {"kind": "storage#object", "bucket": "data", "name": name, "size": str(file.stat().st_size)}

    def objects(self, prefix):
        folder, _, start = prefix.rpartition("/")
        found = [entry for entry in (self.server.folder / folder).glob("*") if entry.name.startswith(start)]
        prefixes = [f"{entry.relative_to(self.server.folder)}/" for entry in found if entry.is_dir()]
        items = [self.described(entry) for entry in found if entry.is_file()]
        return {"kind": "storage#objects", "prefixes": prefixes, "items": items}


class WebServer(http.server.ThreadingHTTPServer):
    """`interfere` sees each request's handler first, and returns true if it has dealt with it.

    With `checks_clients`, they must show the server's own certificate.
    """

    request_queue_size = 256

    def __init__(self, folder, certificate=None, checks_clients=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.requests, self.interfere = folder, [], lambda handler: False
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if checks_clients:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer_with(self, *answers):
        """Each request takes the next of these functions of its handler, and the last one stays.

        Returns the list that collects each request's method, path and headers.
        """
        seen = []

        def interfere(handler):
            seen.append((handler.command, handler.path, handler.headers))
            answers[min(len(seen), len(answers)) - 1](handler)
            return True

        self.interfere = interfere
        return seen

    def handle_error(self, request, address):
        """Clients hang up on purpose."""

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


def write_certificate(path):
    options = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=test"]
    where = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
    subprocess.run(["openssl", "req", "-x509", *options, *where], check=True, capture_output=True)
    return path
