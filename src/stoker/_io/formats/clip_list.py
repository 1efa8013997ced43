"""A video reader's `file_list`, and the frames that the start and the end on one of its lines stand for."""

import math
from typing import Literal

from stoker._core.batch import Array
from stoker._io.listing.file_index import FileIndex, index_lines
from stoker._io.listing.file_list import Columns

Rounding = Literal["start_down_end_up", "start_up_end_down", "all_up", "all_down"]

# Times that are written in decimal are not exactly those of the frames.
_SLACK = 1e-6


def read_clip_list(path: str) -> tuple[FileIndex, Array]:
    """Returns the files, and a start and an end for each. An end of 0 means the end of the video."""
    return index_lines(path, None, Columns.RANGE)


def compute_frame_range(
    times: Array, start: float, end: float, *, in_frames: bool, rounding: Rounding, include_end: bool
) -> tuple[int, int]:
    """A line's first frame, and the one after its last. `times` has an entry for each frame, and one for the end."""
    total = len(times) - 1

    def frame_at(position: float, up: bool) -> int:
        if position < 0:
            position += total if in_frames else times[-1]
        if in_frames:
            return math.ceil(position) if up else math.floor(position)
        return int(times.searchsorted(position - _SLACK) if up else times.searchsorted(position + _SLACK) - 1)

    first = frame_at(start, rounding in ("start_up_end_down", "all_up"))
    stop = frame_at(end, rounding in ("start_down_end_up", "all_up")) + include_end if end else total
    return min(max(first, 0), total), min(max(stop, 0), total)
