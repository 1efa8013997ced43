"""Frame indexes that are cached between runs: a file for each video, in the user's cache folder.

A file has a header (`_HEADER`), the `Track` and the sign of damage as a JSON list, the packets and the times. One that
is of an unknown version, damaged or for another state of the video is built again. Version 1 lacks the sign of damage.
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
from dataclasses import replace
from typing import NamedTuple

import av
import numpy as np

from stoker._core.errors import BadSampleError
from stoker._io.video.containers import File, open_video_stream
from stoker._io.video.damage import find_damage
from stoker._io.video.index import PACKET, FrameIndex, Track, build_index
from stoker._io.video.remote import RemoteVideo

_UNCHECKED_VERSION, _VERSION = 1, 2
# The magic, the version, libavformat's major version, an `FileStamp`, the length of the track and the count of packets.
# A CRC-32 of all before it ends the file.
_HEADER = struct.Struct("<8sII qqqQ II")
_MAGIC = b"stokerFI"
# File timestamps are coarse, so a change this soon after the last one would not show.
_CLOCK_STEP = 0.02

# Indexes held in memory: the cache folder is not writable, or the file's server gives no version.
_unsaved: dict[str, bytes] = {}
# Hashes of the paths and stamps of videos that have an index of version 1, and were found sound.
_checked: set[int] = set()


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


def _make_signature(version: int, identity: FileStamp) -> tuple[object, ...]:
    return _MAGIC, version, av.library_versions["libavformat"][0], *identity


def _pack(index: FrameIndex, identity: FileStamp) -> bytes:
    track = json.dumps([*index.track, index.damage]).encode()
    header = _HEADER.pack(*_make_signature(_VERSION, identity), len(track), len(index.packets))
    content = b"".join([header, track, index.packets.tobytes(), index.times.astype("<f8").tobytes()])
    return content + zlib.crc32(content).to_bytes(4, "little")


def _unpack(content: bytes, identity: FileStamp, version: int) -> FrameIndex | None:
    body = memoryview(content)[:-4]
    if len(body) < _HEADER.size or zlib.crc32(body) != int.from_bytes(content[-4:], "little"):
        return None
    *signature, track_size, count = _HEADER.unpack_from(body)
    if tuple(signature) != _make_signature(version, identity):
        return None
    at = _HEADER.size + track_size
    packets = np.frombuffer(body, PACKET, count, at)
    times = np.frombuffer(body, "<f8", offset=at + packets.nbytes)
    fields = json.loads(content[_HEADER.size : at])
    return FrameIndex(Track(*fields[: len(Track._fields)]), packets, times, *fields[len(Track._fields) :])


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


def _check_old_index(
    index: FrameIndex, file: File, identity: FileStamp, cache_path: str, poll: Callable[[], None]
) -> FrameIndex:
    """Adds the sign of damage. The result is saved, unless it took only a look at a local MP4's tables."""
    file.seek(0)
    if is_mp4 := file.read(8)[4:] == b"ftyp":
        container = "mov"
    else:
        with open_video_stream(file) as stream:
            container = stream.container.format.name
    index = replace(index, damage=find_damage(file, container, len(index.packets), poll))
    check_unchanged(file, identity)
    if index.damage or not is_mp4 or isinstance(file, RemoteVideo):
        _save(cache_path, _pack(index, identity))
    else:
        _checked.add(hash((cache_path, identity)))
    return index


def get_index(path: str, file: File, poll: Callable[[], None], build: bool) -> tuple[FrameIndex | None, FileStamp]:
    """The index of an open file. Without `build`, None if it would have to be made or checked."""
    identity, cache_path = FileStamp.of(file), _get_cache_path(path)
    content = _load(cache_path)
    index = _unpack(content, identity, _VERSION)
    old = _unpack(content, identity, _UNCHECKED_VERSION) if index is None else None
    # Only building it again tells whether a first frame that is not shown was hidden or lost.
    if old is not None and old.packets["frame"][0] >= 0:
        if hash((cache_path, identity)) in _checked:
            index = old
        elif build:
            index = _check_old_index(old, file, identity, cache_path, poll)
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
