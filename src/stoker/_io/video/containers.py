"""Opens video files, and turns FFmpeg's errors into bad samples."""

import io
import mmap
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import av

from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.locations import is_url
from stoker._io.video.remote import RemoteVideo

File = io.BufferedReader | io.BytesIO | RemoteVideo

# The allowed formats. Playlists are left out, since they would make FFmpeg open other files or addresses.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,ogg,asf,ivf,nut,mxf,h264,hevc,m4v,obu,mjpeg,gif,yuv4mpegpipe"
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
# More than a decoder asks for at once, also for 8K frames. The pages are never touched.
_SPARE_BYTES = 256 << 20
# `av.open` can crash if an allocation fails while it probes the streams.
_OPENING_BYTES = 16 << 20


def _require_memory(size: int) -> None:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        raise MemoryError from None


def check_memory() -> None:
    """For when FFmpeg has failed. Raises `MemoryError` if that may be for lack of memory.

    FFmpeg's codes do not tell: it also asks for too much memory, or reports an I/O error, when a file is damaged, and
    it takes some failed allocations for invalid data.
    """
    _require_memory(_SPARE_BYTES)


@contextmanager
def translate_errors(path: str = "") -> Iterator[None]:
    try:
        try:
            yield
        except av.FFmpegError as error:
            check_memory()
            raise BadSampleError(f"it is damaged, or is not a video that can be read ({error.strerror})") from None
    except (OSError, MemoryError) as error:
        raise_if_machine_trouble(error, path)
        assert isinstance(error, OSError)
        raise BadSampleError(f"it cannot be read: {error.strerror or error}") from None


def open_file(path: str, poll: Callable[[], None]) -> File:
    if is_url(path):
        return RemoteVideo(path, poll)
    # Opening a pipe would block.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise BadSampleError("it is not a regular file")
    return open(path, "rb")


@contextmanager
def open_video_stream(file: File) -> Iterator[Any]:
    """Opens the first video stream that is not a cover picture."""
    if not file.seek(0, os.SEEK_END):
        raise BadSampleError("it is empty")
    file.seek(0)
    _require_memory(_OPENING_BYTES)
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    with av.open(file, "r", options=options, metadata_errors="replace") as container:
        streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams:
            check_memory()
            raise BadSampleError("it has no video stream, or is damaged")
        if streams[0].codec_context is None:
            raise BadSampleError("this build of PyAV has no decoder for its codec")
        streams[0].codec_context.thread_count = 1
        yield streams[0]


def packets_of(stream: Any) -> Iterator[Any]:
    return (packet for packet in stream.container.demux(stream) if packet.size)


def _read_matroska_end(head: bytes) -> int:
    at = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= at < len(head) or not head[at]:
        return 0
    length = 9 - head[at].bit_length()
    unknown = (1 << 7 * length) - 1  # as a live recording leaves it
    size = int.from_bytes(head[at : at + length]) & unknown
    return 0 if size == unknown else at + length + size


def check_not_truncated(file: File, stream: Any) -> None:
    """Raises for a truncated file, which FFmpeg would read as if it were a shorter video."""
    resume, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(256)
    file.seek(resume)
    end = 0
    if head.startswith(_MATROSKA):
        end = _read_matroska_end(head)
    elif head.startswith(b"RIFF") and head[4:8] != b"\xff" * 4:
        end = int.from_bytes(head[4:8], "little")
    elif "mp4" in stream.container.format.name and len(entries := stream.index_entries):
        last = entries[len(entries) - 1]
        end = last.pos + last.size
    if end > size:
        raise BadSampleError(f"it was cut short: it has {size} bytes, but its header tells of {end}")
