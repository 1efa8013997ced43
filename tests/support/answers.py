"""Answers for `WebServer.answer_with`, and the shortest way to ask for them."""

from stoker._io.remote.fetching import fetch
from stoker._io.remote.store import Read

CONTENT = bytes(range(251)) * 400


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
