"""Checks that an answer holds the bytes that were asked for, and joins those of answers that were cut."""

import gzip
import re
import zlib

import numpy as np
import pycurl

from stoker._core.batch import Array
from stoker._io.remote import faults
from stoker._io.remote.curl.transfer import Transfer
from stoker._io.remote.faults import AttemptError
from stoker._io.remote.store import Content, Read, Status

_RANGE = re.compile(r"bytes[ =]*(?:(\d{1,18})-(\d{1,18})|\*)/(?:(\d{1,18})|\*)", re.IGNORECASE)
_ROOM_FOR_ERRORS = 1 << 20
_UNPACKED_HERE = {"gzip", "x-gzip", "deflate"}
_ENCODINGS = {*_UNPACKED_HERE, "br", "zstd"}


def parse_range(answer: Transfer) -> tuple[int | None, int | None, int | None]:
    """The start and the end of the body in its file, and the file's size, as far as the answer tells."""
    if found := _RANGE.fullmatch(answer.get_header("content-range")):
        first, last, size = (None if number is None else int(number) for number in found.groups())
        return first, None if last is None else last + 1, size
    if answer.status != 200:
        return None, None, None
    length = answer.get_header("content-length")
    size = int(length) if length.isdecimal() and not answer.get_header("transfer-encoding") else None
    return 0, size, size


def get_encoding(answer: Transfer) -> str:
    """Other values, such as a character set, say nothing about the bytes."""
    encoding = answer.get_header("content-encoding").lower()
    return encoding if encoding in _ENCODINGS else ""


def is_stored_encoded(answer: Transfer) -> bool:
    """Google unpacks such an object as it sends it, and then knows neither ranges nor its size."""
    return bool(get_encoding(answer)) or answer.get_header("x-goog-stored-content-encoding") == "gzip"


def get_version(answer: Transfer) -> str:
    return answer.get_header("etag") or answer.get_header("last-modified")


def _get_validator(answer: Transfer) -> str:
    """What is sure to change with the bytes, or "". A date is not, while the file may be written in its second."""
    if (tag := answer.get_header("etag")) and not tag.startswith("W/"):
        return tag
    modified = answer.get_header("last-modified")
    return modified if 0 < faults.parse_date(modified) < faults.parse_date(answer.get_header("date")) - 1 else ""


def _decode(content: Array, encoding: str) -> Array:
    try:
        if encoding != "deflate":
            return np.frombuffer(gzip.decompress(content.data), np.uint8)
        is_wrapped = len(content) and content[0] & 15 == 8  # servers disagree on whether it has zlib's header
        return np.frombuffer(zlib.decompress(content.data, 15 if is_wrapped else -15), np.uint8)
    except (zlib.error, EOFError, gzip.BadGzipFile) as error:
        raise AttemptError(f"its Content-Encoding is {encoding}, but it does not unpack: {error}") from None


def _unpack_range(answer: Transfer) -> Array | None:
    """A range that was cut out and then compressed. One of a compressed file has the stated length as it is."""
    first, end, _ = parse_range(answer)
    length = (end or 0) - (first or 0)
    if answer.status != 206 or len(answer.body) == length or (encoding := get_encoding(answer)) not in _UNPACKED_HERE:
        return None
    return part if len(part := _decode(answer.body, encoding)) == length else None


class Body:
    """The bytes of one read, over all of its attempts.

    Attributes:
        received: The most bytes that it has ever held.
        needs_decoder: Whether libcurl has to undo an encoding that Python cannot.
    """

    received = 0
    needs_decoder = False
    _parts: tuple[Array, ...] = ()
    _held = 0
    _file: tuple[str, int | None] = "", None  # the validator and the size of the file that the parts are from
    _unframed: int | None = None  # the longest body that ended only by its connection

    def __init__(self, read: Read, decodes: bool) -> None:
        self._read, self._decodes = read, decodes
        self._start = read.start or 0

    def choose_range(self) -> tuple[str | None, int]:
        """The range to ask for, and the most bytes to take, so that a server that ignores it sends no whole shard."""
        start, end = self._start + self._held, self._read.end
        if end is not None:
            return f"{start}-{end - 1}", 0 if self._read.is_loose else max(end - start, _ROOM_FOR_ERRORS)
        if self._held:
            return f"{start}-{(self._file[1] or 0) - 1}", 0
        return None, 0

    def find_doubtful_end(self, answer: Transfer) -> int | None:
        """Where the answer has the file end, if that is sooner than was known, or only the end of its connection."""
        if self._read.size is None and _is_plain(answer):
            return None
        size = parse_range(answer)[2]
        if answer.status == 416:
            return self._start if size is None else size if size < (self._read.size or 0) else None
        if answer.failure or (self._decodes and is_stored_encoded(answer)):
            return None
        if size is None and _is_whole(answer):
            size = len(answer.body)
            if not _is_framed(answer):
                return None if size == self._unframed else size
        return size if size is not None and size < (self._read.size or 0) else None

    def confirm_end(self, answer: Transfer, end: int, size: int | None) -> None:
        """`size` is what the server says when it is asked for that alone."""
        size = self._read.size if size is None else size
        if size == end:
            self._unframed = end
        elif size is not None and size > end:
            if self._read.is_loose and _is_whole(answer):  # it may be a range that is not marked as one
                self._give_up_range()
            raise AttemptError(f"the answer ends the file after {end} bytes, but it has {size}")

    def take(self, answer: Transfer) -> Content | None:
        """Gives the result, or None if it is to be asked for again at once. The status is 200, 206 or 416."""
        wanted_end = self._read.end
        if wanted_end is None and _is_plain(answer):
            return Content(answer.body, 0, Status(len(answer.body), get_version(answer)))
        first, end, size = parse_range(answer)
        if answer.status == 416:
            is_new, self._parts, self._held = not self._held, (), 0
            if is_new and wanted_end is not None and (size is None or size <= self._start):
                if self._read.is_loose:
                    return Content(answer.body[:0], self._start, Status(size, get_version(answer)))
                raise faults.make_truncation_error()
            raise AttemptError("status 416, for a range that the file holds")
        is_whole, is_encoded = _is_whole(answer), self._decodes and is_stored_encoded(answer)
        if is_encoded and (first, end) == (self._start, wanted_end) and (part := _unpack_range(answer)) is not None:
            return Content(part, self._start, Status(size, get_version(answer)))
        if is_whole:
            self._parts, self._held = (), 0
        if wanted_end is not None and (is_encoded or (is_whole and (self._start, wanted_end) != (0, size))):
            return self._take_whole_instead(answer, is_whole, is_encoded)
        if self._held and self._file != (_get_validator(answer), size):
            self._parts, self._held = (), 0
            raise AttemptError("it was replaced while it was being fetched")
        if wanted_end is None:
            wanted_end = size
        start, length = self._start + self._held, len(answer.body)
        if not is_whole and (first != start or end is None or wanted_end is None or end > wanted_end):
            raise AttemptError(f"bytes {answer.span or '0-'} were asked for, but the answer has {_describe(answer)}")
        if wanted_end is None or (self.needs_decoder and get_encoding(answer)):
            return self._take_unsized(answer)
        if length > (end or 0) - start or (length < (end or 0) - start and not _may_be_cut(answer)):
            raise AttemptError(f"the answer has {length} bytes, but says that it has {_describe(answer)}")
        if start + length == wanted_end or (start + length == size and self._read.is_loose):
            return self._finish(answer, size)
        if start + length == size:
            raise faults.make_truncation_error()
        return self._keep(answer, size)

    def _take_whole_instead(self, answer: Transfer, is_whole: bool, is_encoded: bool) -> Content | None:
        if not self._read.is_loose:
            cause = "it cannot be read in parts: its server compresses it, or stores it with a Content-Encoding"
            raise AttemptError(cause if is_encoded else faults.IGNORES_RANGES)
        self._give_up_range()
        return self.take(answer) if is_whole else None

    def _give_up_range(self) -> None:
        self._read, self._start, self._parts, self._held = Read(self._read.url, size=self._read.size), 0, (), 0

    def _take_unsized(self, answer: Transfer) -> Content | None:
        """A body that ends with its connection may have been cut. It counts once its length is confirmed."""
        if answer.failure:
            raise AttemptError(answer.failure[1])
        longest, length = self._unframed, len(answer.body)
        if self._decodes and get_encoding(answer) in _UNPACKED_HERE and not self.needs_decoder:
            if not length and not _is_framed(answer):
                raise AttemptError("the answer ends after 0 bytes")
            return self._finish(answer, None)  # it does not unpack if it was cut
        if _is_framed(answer) or length == longest:
            return self._finish(answer, None)
        self._unframed = max(length, longest or 0)
        if longest is None:
            return None
        raise AttemptError("its answers state no length, and differ in it")

    def _keep(self, answer: Transfer, size: int | None) -> Content | None:
        if (validator := _get_validator(answer)) and size is not None and len(answer.body):
            self._parts, self._held = (*self._parts, answer.body), self._held + len(answer.body)
            self._file, self.received = (validator, size), max(self.received, self._held)
        raise AttemptError(answer.failure[1] if answer.failure else f"the answer ends after {len(answer.body)} bytes")

    def _finish(self, answer: Transfer, size: int | None) -> Content | None:
        content = np.concatenate([*self._parts, answer.body]) if self._parts else answer.body
        self._parts, self._held = (), 0
        if self._decodes and not self.needs_decoder and (encoding := get_encoding(answer)):
            if encoding not in _UNPACKED_HERE:
                self.needs_decoder = True
                return None
            content = _decode(content, encoding)
        return Content(
            content, self._start, Status(len(content) if self._read.end is None else size, get_version(answer))
        )


def _is_plain(answer: Transfer) -> bool:
    """The usual answer: a whole file, which libcurl has found to have the stated length."""
    head = answer.head
    is_complete = answer.status == 200 and not answer.failure and b"\ncontent-length:" in head
    return is_complete and b"-encoding:" not in head and b"\ncontent-range:" not in head


def _is_whole(answer: Transfer) -> bool:
    return answer.status == 200 and not answer.get_header("content-range")


def _is_framed(answer: Transfer) -> bool:
    return "chunked" in answer.get_header("transfer-encoding").lower() or bool(answer.get_header("content-length"))


def _may_be_cut(answer: Transfer) -> bool:
    """Whether a short body is the start of the stated range. One that is whole by its own framing could be anything."""
    if answer.failure is None:
        return not _is_framed(answer)
    return bool(answer.failure[0] != pycurl.E_FILESIZE_EXCEEDED)


def _describe(answer: Transfer) -> str:
    return answer.get_header("content-range")[:64] or "no range"
