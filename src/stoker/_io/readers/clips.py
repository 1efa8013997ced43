"""Clips as samples: of video files, and of folders with an image for each frame."""

import os
from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.stored import stored_as
from stoker._io.listing.file_index import FileIndex
from stoker._io.readers.files import FileSource
from stoker._ir.tensors import TensorType

VIDEO_TYPES = (
    *("mp4", "m4v", "mov", "3gp", "mkv", "webm", "avi", "mpg", "mpeg", "ts", "mts", "m2ts", "flv", "wmv", "ogv"),
    *("ivf", "mxf", "y4m", "h264", "h265", "hevc"),
)
_BYTES = TensorType(np.dtype(np.uint8), (None,), "")


def encode_paths(paths: Sequence[str]) -> Batch:
    return Batch.from_samples([np.frombuffer(os.fsencode(path), np.uint8) for path in paths])


@stored_as("datasets/clip-numbers")
class Clips:
    """Numbers the clips of all videos consecutively. The clips of one video start `step` frames apart."""

    def __init__(self, firsts: Array, counts: Array, step: int) -> None:
        self._firsts, self._step = firsts, step
        self._offsets = np.append(0, counts.cumsum())

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def locate(self, samples: Array | int) -> tuple[Array, Array]:
        """Each sample's video and first frame."""
        videos = np.asarray(self._offsets.searchsorted(samples, "right") - 1)
        return videos, self._firsts[videos] + (samples - self._offsets[videos]) * self._step

    def bound_length(self, video: int, span: int) -> tuple[int, int]:
        """The least and the most frames with which a video gives as many clips as it has, if a short one gives one."""
        count = int(self._offsets[video + 1] - self._offsets[video])
        return span + (count - 1) * self._step if count > 1 else 1, span + count * self._step - 1


class VideoClips(Clips):
    """Clips of video files, which it does not read. A sample is a path, four numbers and a label.

    The numbers are the clip's start, and the video's row of `ranges`: its first and end frame, and its length.
    """

    types = (_BYTES, TensorType(np.dtype(np.int64), (4,), ""), TensorType(np.dtype(np.int32), (1,), ""))

    def __init__(self, files: FileIndex, ranges: Array, counts: Array, step: int) -> None:
        super().__init__(ranges[:, 0], counts, step)
        self._files, self._ranges, self.remote = files, ranges, files.remote

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        videos, starts = self.locate(samples)
        paths = encode_paths([self._files.path(video) for video in videos.tolist()])
        numbers = np.column_stack([starts, self._ranges[videos]]), self._files.labels[videos, None]
        return [paths, *(Batch.from_array(array, private=True) for array in numbers)], {}

    def name(self, sample: int) -> str:
        return self._files.name(int(self.locate(sample)[0]))

    def path(self, sample: int) -> str:
        return self._files.path(int(self.locate(sample)[0]))


class FrameFiles(Clips):
    """Clips of image files, with an output for each frame's bytes. Files with the same label are one video.

    The outputs go straight to an image decoder.
    """

    def __init__(self, files: FileIndex, length: int, stride: int, step: int) -> None:
        _, firsts, sizes = np.unique(files.labels, return_index=True, return_counts=True)
        self.counts = count_whole_clips(sizes, (length - 1) * stride + 1, step)
        self.folders = [os.path.dirname(files.path(first)) for first in firsts.tolist()]
        super().__init__(firsts, self.counts, step)
        self.types, self.remote = (_BYTES,) * length, files.remote
        self._files, self._distances = files, range(0, length * stride, stride)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        starts = self.locate(samples)[1]
        batches: list[Batch] = []
        failures: dict[int, str] = {}
        for distance in self._distances:
            (contents, _), causes = FileSource(self._files, defers_large=True).fetch(context, starts + distance)
            batches.append(contents)
            failures = {row: f"{self._files.name(starts[row] + distance)}: {c}" for row, c in causes.items()} | failures
        return batches, failures

    def name(self, sample: int) -> str:
        return self._files.name(int(self.locate(sample)[1]))

    def path(self, sample: int) -> str:
        start = int(self.locate(sample)[1])
        return f"{self._files.path(start)} to {os.path.basename(self._files.name(start + self._distances[-1]))}"


def count_whole_clips(frames: Array, span: int, step: int) -> Array:
    """For each video, how many clips of `span` frames fit into it."""
    return np.asarray(np.maximum((frames - span) // step + 1, 0))


def check_short_videos(paths: Sequence[str], counts: Array, span: int) -> str:
    """Returns a warning about the videos that are too short for a clip, if any. Raises if all are."""
    short = [paths[video] for video in np.flatnonzero(counts == 0).tolist()]
    if not short:
        return ""
    named = ", ".join(map(repr, short[:3])) + ", ..." * (len(short) > 3)
    problem = f"{len(short)} of {len(paths)} videos give no clip, because one needs {span} frame(s): {named}"
    if len(short) == len(paths):
        raise ValueError(problem)
    return problem
