"""Whatever a server answers, a read gives the file's own bytes, its own fault, or a `ConnectionError`."""

import email.utils
import gzip
import threading
import time
import zlib

import numpy as np
import pytest

from stoker._io.opening import open_binary
from stoker._io.remote import faults
from stoker._io.remote.download import download
from stoker._io.remote.files import RemoteFile
from tests.support import stores
from tests.support.answers import CONTENT, OTHER, SIZE, SPOILT_RANGES, cut, get, hang_up, reply, s3_error, send, stall


@pytest.mark.parametrize("fault", SPOILT_RANGES)
def test_a_spoilt_range_is_retried_and_is_no_fault_of_the_file(server, fault):
    server.answer_with(SPOILT_RANGES[fault], send(ETag='"1"'))
    assert get(f"{server.url}/a", 100, 200) == CONTENT[100:200]
    server.answer_with(SPOILT_RANGES[fault])
    with pytest.raises(ConnectionError, match="/a could not be fetched in 3 attempts"):
        get(f"{server.url}/a", 100, 200)


@pytest.mark.parametrize(
    "fault",
    [
        cut(send(), 30),
        cut(send(Content_Length=None), 30),
        cut(send(Content_Length=None), 0),
        cut(reply(200, b"ffff\r\nabc", Content_Length=None, Transfer_Encoding="chunked"), 99),
        reply(206, CONTENT[5:], Content_Range=f"bytes 5-{SIZE - 1}/{SIZE}"),
        reply(200, gzip.compress(CONTENT)[:-20], Content_Encoding="gzip"),
    ],
)
def test_a_spoilt_file_is_retried(server, fault):
    server.answer_with(fault, send())
    assert get(f"{server.url}/a") == CONTENT


def test_a_server_that_never_states_a_length(server):
    whole, short = (cut(reply(200, CONTENT, Content_Length=None), length) for length in (SIZE, 30))
    server.answer_with(short, whole)
    assert get(f"{server.url}/a") == CONTENT


def spoil_twice(fault, answer):
    """HEAD stays sound."""
    left = [fault] * 2
    return lambda handler: (left.pop() if left and handler.command == "GET" else answer)(handler)


EARLY_ENDS = {
    "no length": cut(reply(200, CONTENT, Content_Length=None), 30),
    "a short file": reply(200, CONTENT[:30]),
    "a short file in chunks": reply(200, b"1\r\nx\r\n0\r\n\r\n", Content_Length=None, Transfer_Encoding="chunked"),
    "a range of a short file": send(CONTENT[:30]),
    "416": reply(416),
    "416 for a short file": reply(416, Content_Range="bytes */0"),
}


@pytest.mark.parametrize("fault", EARLY_ENDS)
def test_a_false_end_neither_shortens_a_list_nor_truncates_a_record(server, fault):
    server.answer_with(spoil_twice(EARLY_ENDS[fault], send()))
    assert open_binary(f"{server.url}/a").read() == CONTENT
    server.answer_with(spoil_twice(EARLY_ENDS[fault], send()))
    assert RemoteFile(f"{server.url}/a").at(10, 90).tobytes() == CONTENT[10:100]


@pytest.mark.parametrize(("length", "encoding"), [(30, None), (0, None), (30, "gzip"), (0, "gzip")])
def test_a_file_that_is_cut_twice_at_one_place(server, length, encoding):
    fault = cut(reply(200, gzip.compress(CONTENT), Content_Length=None, Content_Encoding=encoding), length)
    server.answer_with(spoil_twice(fault, reply(200, CONTENT)))
    assert get(f"{server.url}/a") == CONTENT


def test_a_false_416_makes_no_file_empty_where_head_is_refused(server):
    server.answer_with(reply(405), reply(416), reply(416), send())
    assert RemoteFile(f"{server.url}/a").size == SIZE


def alter(answer, change):
    """`change` takes the status and the body, and gives them again with more headers."""

    def altered(handler):
        def send_changed(status, body, **headers):
            status, body, more = change(status, body)
            type(handler).answer(handler, status, body, **headers | more)

        handler.answer = send_changed
        answer(handler)
        del handler.answer

    return altered


def test_a_list_comes_whole_from_a_server_that_does_not_mark_its_ranges(server):
    server.answer_with(alter(send(), lambda status, body: (200, body, {"Content_Range": None})))
    assert open_binary(f"{server.url}/a").read() == CONTENT


def test_a_range_that_is_compressed_on_its_way(server):
    server.answer_with(alter(send(), lambda status, body: (status, gzip.compress(body), {"Content_Encoding": "gzip"})))
    assert get(f"{server.url}/a", 100, 2000) == CONTENT[100:2000]


@pytest.mark.parametrize("place", [(None, None), (1000, 99_000)])
def test_a_download_resumes_for_as_long_as_it_gains(server, place):
    seen = server.answer_with(cut(send(ETag='"1"'), 20_000))
    assert get(f"{server.url}/a", *place) == CONTENT[slice(*place)]
    assert len(seen) > 3
    assert seen[2][2]["Range"].startswith(f"bytes={(place[0] or 0) + 40_000}-")


NOW = email.utils.formatdate(time.time() + 3600, usegmt=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [({"ETag": '"1"'}, {"ETag": '"2"'}), ({}, {}), ({"ETag": 'W/"1"'},) * 2, ({"Last_Modified": NOW},) * 2],
)
def test_two_versions_of_a_file_are_never_joined(server, before, after):
    server.answer_with(cut(send(**before), 20_000), send(OTHER, **after))
    assert get(f"{server.url}/a") == OTHER


def test_a_document_that_is_replaced_midway_is_refused(server):
    server.answer_with(send(ETag='"1"'), send(ETag='"1"'), send(OTHER, ETag='"2"'))
    with pytest.raises(ConnectionError, match="replaced"), open_binary(f"{server.url}/a") as file:
        while file.read(1000):
            pass


def test_a_document_comes_from_mirrors_whose_versions_differ(server):
    server.answer_with(*(send(ETag=f'"{mirror}"') for mirror in range(4)))
    with open_binary(f"{server.url}/a") as file:
        assert b"".join(iter(lambda: file.read(1000), b"")) == CONTENT


@pytest.mark.slow
def test_time_outs_count_silence(server, monkeypatch):
    def trickle(handler):
        handler.answer(200, Content_Length=14)
        for _ in range(14):
            time.sleep(0.05)
            handler.wfile.write(b"x")

    monkeypatch.setenv("STOKER_REMOTE_TIMEOUT", "0.5")
    server.answer_with(stall, trickle)
    assert get(f"{server.url}/a") == b"x" * 14


@pytest.mark.parametrize(("value", "least"), [("7", 7), (NOW, 300), ("soon", 0), ("nan", 0), ("-1", 0)])
def test_retry_after_lengthens_the_pause(server, monkeypatch, value, least):
    pauses, choose = [], faults.choose_pause
    monkeypatch.setattr(faults, "choose_pause", lambda *given: pauses.append(choose(*given)) or 0.0)
    server.answer_with(reply(503, Retry_After=value), reply(429, Retry_After=value), send())
    assert RemoteFile(f"{server.url}/a").size == SIZE
    assert len(pauses) == 2 and all(least < pause < least + 0.01 for pause in pauses)


@pytest.mark.parametrize(
    "answer",
    [
        reply(200, CONTENT),
        reply(203, CONTENT),
        reply(200, gzip.compress(CONTENT), Content_Encoding="gzip"),
        reply(200, zlib.compress(CONTENT), Content_Encoding="deflate"),
        send(gzip.compress(CONTENT), Content_Encoding="gzip"),
        send(Content_Encoding="UTF-8"),
        reply(200, CONTENT, X_Goog_Stored_Content_Encoding="gzip"),
        lambda handler: (reply(405) if handler.command == "HEAD" else send())(handler),
        lambda handler: (reply(403) if handler.command == "HEAD" else reply(200, CONTENT))(handler),
        lambda handler: (hang_up if handler.command == "HEAD" else send())(handler),
        lambda handler: (reply(200) if handler.command == "HEAD" else send())(handler),
    ],
)
def test_documents_come_from_servers_that_compress_ignore_ranges_or_refuse_head(server, answer):
    server.answer_with(answer)
    with open_binary(f"{server.url}/a") as file:
        assert file.read(10) + file.read() == CONTENT
    assert get(f"{server.url}/a") == CONTENT


def test_brotli_is_left_to_libcurl(server):
    server.answer_with(reply(200, b"\x0b\x01\x80abc\x03", Content_Encoding="br"))
    assert get(f"{server.url}/a") == b"abc"


def test_an_empty_file(server):
    server.answer_with(send(b""))
    assert (get(f"{server.url}/a"), open_binary(f"{server.url}/a").read()) == (b"", b"")
    server.answer_with(cut(reply(200, Content_Length=None), 0))
    assert get(f"{server.url}/a") == b""


@pytest.mark.parametrize("answer", [send, lambda content: reply(200, content)])
@pytest.mark.parametrize("size", [0, 7, 50])
def test_a_range_of_a_file_of_unknown_size_ends_with_it(server, answer, size):
    seen = server.answer_with(answer(CONTENT[:size]))
    ranges = np.array([5]), np.array([10]), np.array([-1]), np.array([0])
    got = download({0: f"{server.url}/a"}, 1, lambda: None, ranges)
    assert (got.lengths[0], got.failures) == (len(CONTENT[:size][5:15]), {})
    assert len(seen) == 1 or not size


def test_credentials_follow_a_redirect_only_to_their_own_host(server, configuration, tmp_path):
    configuration["http"] = {"headers": {"X-Api-Key": "k", "User-Agent": "mine"}, "cookies": {"c": "1"}}
    with stores.WebServer(tmp_path) as other:
        there = other.answer_with(send())
        here = server.answer_with(reply(302, Location="b c"), reply(307, Location=f"{other.url}/c?x=%2F"))
        assert get(server.url.replace("//", "//me:p%40ss@") + "/a", 3, 9) == CONTENT[3:9]
    sent = [
        [headers[name] for name in ("Authorization", "X-Api-Key", "Cookie", "User-Agent")]
        for _, _, headers in here + there
    ]
    assert sent == [["Basic bWU6cEBzcw==", "k", "c=1", "mine"]] * 2 + [[None, None, None, "mine"]]
    assert [path for _, path, _ in here + there] == ["/a", "/b%20c", "/c?x=%2F"]


def test_a_cookie_that_a_redirect_sets_is_sent_back(server):
    seen = server.answer_with(reply(302, Location="/b", Set_Cookie="ticket=1"), send())
    assert (get(f"{server.url}/a"), seen[1][2]["Cookie"]) == (CONTENT, "ticket=1")


@pytest.mark.parametrize(("location", "cause"), [("/a", "more than 10 times"), ("file:///dev/null", "not a web")])
def test_redirects_that_lead_nowhere(server, location, cause):
    server.answer_with(reply(302, Location=location))
    with pytest.raises(ConnectionError, match=cause):
        get(f"{server.url}/a")


def test_status_401_blames_the_credentials_if_there_are_any(server):
    server.answer_with(reply(401))
    assert isinstance(get(f"{server.url}/a"), PermissionError)
    for read in (get, RemoteFile):
        with pytest.raises(ConnectionError, match=r"//\*\*\*@127.*credentials were rejected"):
            read(server.url.replace("//", "//me:wrong@") + "/a")
        with pytest.raises(ConnectionError, match="credentials were rejected"):
            read(f"{server.url}/a?token=wrong")


@pytest.mark.parametrize(
    "answer",
    [
        s3_error(403, "AccessDenied", "<Message>Request has expired</Message>"),
        s3_error(403, "SignatureDoesNotMatch"),
        s3_error(403, "AuthenticationFailed"),
    ],
)
def test_a_signed_url_that_is_rejected_is_no_bad_sample(server, answer):
    server.answer_with(answer)
    for read in (get, RemoteFile):
        with pytest.raises(ConnectionError, match="credentials were rejected"):
            read(f"{server.url}/a?Signature=old")
    server.answer_with(s3_error(403, "AccessDenied"))
    assert isinstance(get(f"{server.url}/a?Signature=new"), PermissionError)


def test_no_more_requests_wait_at_once_than_is_set(server, monkeypatch):
    monkeypatch.setenv("STOKER_REMOTE_REQUESTS", "3")
    together, ports = threading.Barrier(3, timeout=60), set()
    server.answer_with(lambda handler: (ports.add(handler.client_address), together.wait(), send()(handler)))
    got = download(dict.fromkeys(range(12), f"{server.url}/a"), 12, lambda: None)
    assert (got.lengths.tolist(), len(ports)) == ([SIZE] * 12, 3)


def test_a_held_body_is_never_overwritten(server):
    server.answer_with(send(), send(OTHER))
    held = RemoteFile(f"{server.url}/a", SIZE).at(0, SIZE)
    assert all(get(f"{server.url}/a") == OTHER for _ in range(5))
    assert held.tobytes() == CONTENT
