import errno
import resource
import threading

import pytest

from tests.support.answers import CONTENT, get, send


def test_a_limit_below_the_open_sockets_fails_the_read_and_not_the_client(server, monkeypatch):
    monkeypatch.setenv("STOKER_REMOTE_ATTEMPTS", "1")
    limits, has_failed = resource.getrlimit(resource.RLIMIT_NOFILE), threading.Event()

    def lower_the_limit(handler):
        resource.setrlimit(resource.RLIMIT_NOFILE, (1, limits[1]))
        has_failed.wait(30)
        handler.close_connection = True

    server.answer_with(send(), lower_the_limit, send())
    assert get(f"{server.url}/a") == CONTENT
    try:
        with pytest.raises(OSError) as caught:
            get(f"{server.url}/a")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        has_failed.set()
    assert caught.value.errno == errno.EMFILE
    assert get(f"{server.url}/a") == CONTENT
