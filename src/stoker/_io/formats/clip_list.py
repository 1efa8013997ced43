"""The text format of a video reader's `file_list`: a file name, a label, and perhaps a start and an end a line."""

import math
import os
import re
from typing import Literal

import numpy as np

from stoker._core.batch import Array
from stoker._io.listing.file_index import FileIndex, explain_os_error, index_files
from stoker._io.listing.file_list import read_numbered_lines

Rounding = Literal["start_down_end_up", "start_up_end_down", "all_up", "all_down"]

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
# The name is as short as it can be, so numbers at its end are taken for the label and the range.
_LINE = re.compile(rf"(\S.*?)[ \t,;]+([+-]?[0-9]{{1,9}})(?:[ \t,;]+({_NUMBER}))?(?:[ \t,;]+({_NUMBER}))?")
# Times that are written in decimal are not exactly those of the frames.
_SLACK = 1e-6


def read_clip_list(path: str) -> tuple[FileIndex, Array]:
    """Returns the files, and a start and an end for each. An end of 0 means the end of the video."""
    names, labels, ranges = [], [], []
    try:
        lines = [(number, line.lstrip("\ufeff").strip()) for number, line in read_numbered_lines(path)]
    except OSError as error:
        raise explain_os_error(error, f"file_list {path!r}", path) from None
    for number, line in lines:
        if fields := "\0" not in line and _LINE.fullmatch(line):
            name = fields[1]
            names.append(name[1:-1] if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'" else name)
            labels.append(int(fields[2]))
            ranges.append((float(fields[3] or 0), float(fields[4] or 0)))
        elif line:
            raise ValueError(
                f"file_list {path!r}, line {number}: expected a file name, an integer label and perhaps a start and "
                f"an end, such as 'run/1.mp4 0 2.5 7', got {line[:200]!r}."
            )
    if not names:
        raise ValueError(f"file_list {path!r} has no samples. Each line holds a file name and an integer label.")
    return index_files(names, labels, os.path.dirname(path) or None), np.array(ranges)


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
