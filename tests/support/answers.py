"""Answers for `WebServer.answer_with`, and the shortest way to ask for them."""

from stoker._io.remote.fetching import fetch
from stoker._io.remote.store import Read

CONTENT = bytes(range(251)) * 400
SIZE = len(CONTENT)
OTHER = CONTENT[::-1]


def get(url, start=None, end=None):
    """The bytes, or the file's own fault."""
    [content] = fetch([Read(url, start, end)], lambda: None)
    return content if isinstance(content, OSError) else content.data.tobytes()


def reply(status, body=b"", **headers):
    return lambda handler: handler.answer(status, body, **headers)


def send(content=CONTENT, **headers):
    """Honours ranges."""
    return lambda handler: handler.send_content(content, **headers)


def s3_error(status, code, details="", **headers):
    return reply(status, f"<Error><Code>{code}</Code>{details}</Error>".encode(), **headers)


def hang_up(handler):
    handler.close_connection = True


def stall(handler):
    handler.rfile.read()  # until the client gives up


def cut(answer, length):
    """Hangs up after so many bytes of the body."""

    def spoil(handler):
        plain = handler.answer
        handler.answer = lambda status, body, **more: plain(
            status, body[:length], **{"Content_Length": len(body)} | more
        )
        answer(handler)
        hang_up(handler)

    return spoil


SPOILT_RANGES = {
    "another range": reply(206, CONTENT[200:300], Content_Range=f"bytes 200-299/{SIZE}"),
    "a longer range": reply(206, CONTENT[100:300], Content_Range=f"bytes 100-299/{SIZE}"),
    "a shorter range": reply(206, CONTENT[100:150], Content_Range=f"bytes 100-149/{SIZE}"),
    "a short body": reply(206, OTHER[:50], Content_Range=f"bytes 100-199/{SIZE}", ETag='"1"'),
    "a long body": reply(206, CONTENT[:200], Content_Range=f"bytes 100-199/{SIZE}"),
    "no range": reply(206, CONTENT[:100]),
    "the file's start": reply(200, CONTENT[:100]),
    "the whole file": reply(200, CONTENT),
    "compressed": reply(206, OTHER[:100], Content_Range=f"bytes 100-199/{SIZE}", Content_Encoding="gzip"),
    "cut": cut(send(), 30),
    "cut, with no length": cut(send(Content_Length=None), 30),
    "a false 416": reply(416, Content_Range=f"bytes */{SIZE}"),
    "a cut head": lambda handler: handler.wfile.write(b"HTTP/1.1 404 Not") and hang_up(handler),
    "429": reply(429),
}
