"""Frame indexes that are cached between runs: a file for each video, in the user's cache folder.

A file has a header (`_HEADER`), the `Track` as JSON, the packets and the times. One that is of another version,
damaged or for another state of the video is built again.
"""

import hashlib
import json
import os
import struct
import tempfile
import time
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np

from stoker._core.errors import BadSampleError
from stoker._io.video.containers import File
from stoker._io.video.index import PACKET, FrameIndex, Track, build_index
from stoker._io.video.remote import RemoteVideo

_VERSION = 1
# The magic, the version, libavformat's major version, an `FileStamp`, the length of the track and the count of packets.
# A CRC-32 of all before it ends the file.
_HEADER = struct.Struct("<8sII qqqQ II")
_MAGIC = b"stokerFI"
# File timestamps are coarse, so a change this soon after the last one would not show.
_CLOCK_STEP = 0.02

# Indexes held in memory: the cache folder is not writable, or the file's server gives no version.
_unsaved: dict[str, bytes] = {}


class FileStamp(NamedTuple):
    """Identifies a file's content. It changes on a write, even if the size and the mtime are restored.

    For a URL, a digest of the server's version replaces the inode.
    """

    size: int
    modified: int
    changed: int
    inode: int

    @classmethod
    def of(cls, file: File) -> "FileStamp":
        if isinstance(file, RemoteVideo):
            file.check()
            return cls(file.size, 0, 0, int.from_bytes(hashlib.blake2b(file.version.encode(), digest_size=8).digest()))
        status = os.fstat(file.fileno())
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def _get_cache_path(path: str) -> str:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.environ.get("STOKER_CACHE_DIR") or os.path.join(shared, "stoker")
    name = hashlib.blake2b(os.fsencode(path), digest_size=16).hexdigest()
    return os.path.join(folder, "video", name[:2], name[2:])


def _make_signature(identity: FileStamp) -> tuple[object, ...]:
    return _MAGIC, _VERSION, av.library_versions["libavformat"][0], *identity


def _pack(index: FrameIndex, identity: FileStamp) -> bytes:
    track = json.dumps(index.track).encode()
    header = _HEADER.pack(*_make_signature(identity), len(track), len(index.packets))
    content = b"".join([header, track, index.packets.tobytes(), index.times.astype("<f8").tobytes()])
    return content + zlib.crc32(content).to_bytes(4, "little")


def _unpack(content: bytes, identity: FileStamp) -> FrameIndex | None:
    body = memoryview(content)[:-4]
    if len(body) < _HEADER.size or zlib.crc32(body) != int.from_bytes(content[-4:], "little"):
        return None
    *signature, track_size, count = _HEADER.unpack_from(body)
    if tuple(signature) != _make_signature(identity):
        return None
    at = _HEADER.size + track_size
    packets = np.frombuffer(body, PACKET, count, at)
    times = np.frombuffer(body, "<f8", offset=at + packets.nbytes)
    return FrameIndex(Track(*json.loads(content[_HEADER.size : at])), packets, times)


def _load(cache_path: str) -> bytes:
    with suppress(OSError), open(cache_path, "rb", buffering=0) as file:
        return _unsaved.get(cache_path) or file.readall()
    return _unsaved.get(cache_path, b"")


def _save(cache_path: str, content: bytes) -> None:
    """Writes the file atomically, so that several processes can do so at once."""
    temporary = None
    try:
        os.makedirs(os.path.dirname(cache_path), exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(cache_path))
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(temporary, cache_path)
        _unsaved.pop(cache_path, None)
    except OSError as error:
        if temporary:
            with suppress(OSError):
                os.unlink(temporary)
        _unsaved[cache_path] = content
        folder = os.path.dirname(os.path.dirname(cache_path))
        advice = "Every start will index the videos again. Set STOKER_CACHE_DIR to a folder that can be written"
        warnings.warn(f"frame indexes cannot be kept in {folder!r}: {error.strerror}. {advice}", stacklevel=1)


def check_unchanged(file: File, identity: FileStamp) -> None:
    if FileStamp.of(file) != identity:
        raise BadSampleError("it changed while it was being read")


def get_index(path: str, file: File, poll: Callable[[], None], build: bool) -> tuple[FrameIndex | None, FileStamp]:
    """The index of an open file. Without `build`, None if none is cached."""
    identity, cache_path = FileStamp.of(file), _get_cache_path(path)
    index = _unpack(_load(cache_path), identity)
    if index is None and build:
        if 0 <= (age := time.time() - identity.changed / 1e9) < _CLOCK_STEP:
            time.sleep(_CLOCK_STEP - age)
        index = build_index(file, poll)
        check_unchanged(file, identity)
        if isinstance(file, RemoteVideo) and not file.version:
            _unsaved[cache_path] = _pack(index, identity)
        else:
            _save(cache_path, _pack(index, identity))
    return index, identity
