"""Tells whether a video has lost frames to damage. Its timestamps cannot, since sound videos have gaps too."""

from collections.abc import Callable

from stoker._io.video.containers import File, check_memory
from stoker._io.video.structure import avi, flv, matroska, mp4, transport_stream
from stoker._io.video.structure.reading import BrokenContainerError, Content

# By the first of FFmpeg's names for the format. Each gives the least number of packets that the video must have.
_COUNTERS = {
    "avi": avi.count_frames,
    "flv": flv.count_frames,
    "matroska": matroska.count_frames,
    "mov": mp4.count_frames,
    "mpegts": transport_stream.count_frames,
}
_ZEROS = bytes(64)


def find_damage(file: File, container: str, packets: int, poll: Callable[[], None]) -> str:
    """The sign of damage in a video that FFmpeg found `packets` in, or "" if it has none."""
    content = Content(file, poll)
    # Without its header, FFmpeg may take a file for a bare stream.
    if content.read(0, len(_ZEROS)) == _ZEROS:
        return "it starts with zeros, so frames may be missing or wrong"
    if (count_frames := _COUNTERS.get(container.partition(",")[0])) is None:
        return ""
    try:
        if (listed := count_frames(content)) <= packets:
            return ""
    except BrokenContainerError as error:
        return f"{error}, so frames may be missing or wrong"
    check_memory()
    return f"it is damaged: its container tells of {listed} frames, but only {packets} can be read"
