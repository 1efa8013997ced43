"""Videos at planning time: what each is, which of its frames to take, and the `Clip` primitive for them.

Planning reads only indexes. PyAV decodes a clip just before its row runs, on a Python thread and without the GIL.
"""

import importlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext, Failure
from stoker._core.errors import BadSampleError
from stoker._core.profile import VIDEO_DECODING, call_timed, wrap_timed
from stoker._ir.columns import (
    CONTEXT,
    Column,
    Computed,
    Condition,
    Planned,
    attribute,
    calculate,
    mask_inactive,
    require,
)
from stoker._ir.nodes import Node
from stoker._ir.primitives import Border, Clip, Tensor, make
from stoker._ir.scope import current_scope
from stoker._ir.tensors import materialize
from stoker._ops.arguments import Ints, Vector, within

if TYPE_CHECKING:
    from stoker._io.video.videos import Video

MAX_FRAMES = 2**24
PadMode = Literal["none", "constant", "edge", "repeat", "reflect_1001", "symmetric", "reflect_101", "reflect"]
FillValue = Annotated[Ints, within(0, 255)]

BORDERS = {
    "none": Border.CONSTANT,
    "constant": Border.CONSTANT,
    "edge": Border.CLAMP,
    "repeat": Border.CLAMP,
    "reflect_1001": Border.REFLECT_1001,
    "symmetric": Border.REFLECT_1001,
    "reflect_101": Border.REFLECT_101,
    "reflect": Border.REFLECT_101,
}


def import_video_module() -> Any:
    """Imports the module that needs PyAV. If PyAV is missing, the error names the extra that installs it."""
    return importlib.import_module("stoker._io.video.videos")


@dataclass
class _Videos:
    """Columns that describe upright videos. A sample that cannot be read counts as one pixel."""

    videos: dict[int, "Video"]
    frames: Array
    height: Array
    width: Array


def check_extent(video: "Video", context: BatchContext) -> tuple[int, int]:
    """Returns the height and the width, unless a frame has more than `max_pixels`."""
    height, width = video.extent
    if height * width > context.max_pixels:
        raise BadSampleError(f"too many pixels: {width} x {height} is more than max_pixels={context.max_pixels}")
    return height, width


def _open(context: BatchContext, contents: Batch, guard: Array, *, are_paths: bool, origin: Node) -> _Videos:
    opened = _Videos({}, *np.ones((3, context.rows), np.int64))
    kind, poll = import_video_module().Video, context.poll

    def open_one(row: int) -> None:
        content = contents.sample(row).tobytes()
        try:
            video = kind.in_file(os.fsdecode(content), poll) if are_paths else kind.in_memory(content, poll)
            opened.height[row], opened.width[row] = check_extent(video, context)
            opened.videos[row], opened.frames[row] = video, len(video.index)
            if video.index.damage:
                context.warn(row, Failure(origin, video.index.damage))
        except BadSampleError as error:
            context.fail(row, Failure(origin, str(error)))

    list(context.map(wrap_timed(VIDEO_DECODING, open_one), np.flatnonzero(context.active & guard).tolist()))
    return opened


def open_videos(contents: Tensor, *, are_paths: bool) -> Column:
    """Opens videos from their bytes or absolute paths. The column has the attributes `frames`, `height` and `width`."""
    if contents.dtype != np.uint8 or contents.ndim != 1:
        raise TypeError(
            f"the input must be a file's bytes (uint8, one axis), not {contents.dtype} with {contents.ndim}"
        )
    import_video_module()
    scope = current_scope()
    arguments: tuple[Column, Column, Condition] = CONTEXT, materialize(contents), scope.guard
    # Shared whichever node asks, so that several clips of the same bytes need one index.
    return scope.memoize(
        (_open, *arguments, are_paths), lambda: calculate(_open, *arguments, are_paths=are_paths, origin=scope.origin)
    )


def _make_strided(start: Array, stride: Array, count: Array) -> Array:
    return np.asarray(start[:, None] + stride[:, None] * np.arange(max(count.max(), 0)))


def make_strided_frames(start: Planned, stride: Planned, count: Planned) -> Planned:
    """Gives each sample at least `count` frame numbers. All rows are as long as the batch's longest."""
    return calculate(_make_strided, start, stride, mask_inactive(count, 0))


def _pad_rows(batch: Batch) -> Array:
    samples = [sample.reshape(-1) for sample in batch.samples()]
    rows = np.zeros((batch.rows, max(map(len, samples))), np.int64)
    for row, sample in zip(rows, samples, strict=True):
        row[: len(sample)] = sample
    return rows


def to_frame_matrix(frames: Vector) -> Computed:
    """Gives the frame numbers in an argument as a matrix. Rows that are shorter than others are padded with zeros."""
    if frames.source is None or frames.source.fixed_size is not None:
        return frames.values
    return calculate(_pad_rows, materialize(frames.source))


def _are_in_range(numbers: Array, end: Array) -> Array:
    return np.asarray(((numbers >= 0) & (numbers < end[:, None])).all(axis=1))


def require_frames(numbers: Planned, total: Planned, name: str) -> None:
    problem = f"each of {name} must be the number of one of the {{}} frames, but they are {{}}"
    require(calculate(_are_in_range, numbers, total), problem, total, numbers)


def _spread(first: Array, end: Array, count: int) -> Array:
    intervals = max(count - 1, 1)
    offsets = (2 * (end - first - 1)[:, None] * np.arange(count) + intervals) // (2 * intervals)
    return np.asarray(first[:, None] + offsets)


def spread_frames(first: Planned, end: Planned, count: int) -> Planned:
    """Gives evenly spaced frame numbers from `first` to the one before `end`. Halves are rounded up."""
    return calculate(_spread, first, end, count=count)


def _apply_border(numbers: Array, first: Array, end: Array, border: Border) -> Array:
    at, size = numbers - first[:, None], np.maximum(end - first, 1)[:, None]
    if border == Border.CONSTANT:
        return np.where((at >= 0) & (at < size), numbers, -1)
    if border == Border.CLAMP:
        return np.asarray(first[:, None] + np.clip(at, 0, size - 1))
    repeats_edge = border == Border.REFLECT_1001
    period = 2 * size if repeats_edge else np.maximum(2 * size - 2, 1)
    at = at % period
    return np.asarray(first[:, None] + np.where(at < size, at, period - repeats_edge - at))


def apply_border(numbers: Planned, first: Planned, end: Planned, border: Border) -> Planned:
    """Maps frame numbers into the range [first, end). With a constant border, those outside it become -1."""
    return calculate(_apply_border, numbers, first, end, border=border)


def _look_up_times(context: BatchContext, opened: _Videos, numbers: Array) -> Array:
    numbers = np.broadcast_to(numbers, (context.rows, numbers.shape[1]))
    times = np.full(numbers.shape, -1.0)
    for row, video in opened.videos.items():
        if context.active[row]:
            times[row] = np.where(numbers[row] < 0, -1, video.index.times[numbers[row]])
    return times


def look_up_times(videos: Column, numbers: Planned) -> Planned:
    """Gives each frame's time in seconds from its video's first frame, or -1 for the frame number -1."""
    return calculate(_look_up_times, CONTEXT, videos, numbers)


@dataclass
class _Clips:
    """The `DeferredRows` of a `Clip`. For each, `rows` has the function that decodes it."""

    origin: Node
    rows: dict[int, Callable[..., Array]]
    address: Array
    strides: Array

    def load(self, context: BatchContext, row: int) -> Array:
        signs: list[str] = []
        clip = call_timed(VIDEO_DECODING, partial(self.rows[row], signs=signs))
        for sign in signs:
            context.warn(row, Failure(self.origin, sign))
        self.address[row], self.strides[row] = _native.address_of(clip), clip.strides
        return clip


def _plan_clips(
    context: BatchContext, opened: _Videos, guard: Array, numbers: Array, *window: Array, origin: Node, **options: Any
) -> _Clips:
    clips = _Clips(origin, {}, np.zeros(context.rows, np.int64), np.zeros((context.rows, 4), np.int64))
    windows = np.stack([np.broadcast_to(column, context.rows) for column in window], axis=1).tolist()
    options |= {"poll": context.poll, "allocate": _native.allocate_scratch}
    for row in np.flatnonzero(context.active & guard).tolist():
        first, top, left, count, height, width = windows[row]
        if count and height and width:
            wanted = numbers[row % len(numbers), first : first + count]
            clips.rows[row] = partial(opened.videos[row].clip, wanted, ((top, height), (left, width)), **options)
    return clips


def decode_clip(
    videos: Column,
    numbers: Planned,
    count: Planned,
    *,
    fill: Sequence[int] = (0,),
    ycbcr: bool = False,
    interpolate_chroma: bool = True,
) -> Tensor:
    """Decodes the first `count` frames in `numbers` to uint8 FHWC. A pass moves crops into the colour conversion.

    Each number is that of a frame that exists, or -1 for a frame filled with `fill`.
    """
    if len(fill) not in (1, 3):
        raise ValueError(f"fill_value must have one number, or one for each of the 3 channels, not {list(fill)}")
    scope = current_scope()
    guard, colors = scope.guard, import_video_module().Colors(ycbcr, interpolate_chroma)
    device = scope.gpu_index if scope.on_gpu and os.environ.get("STOKER_NVDEC") != "0" else None
    options = {"origin": scope.origin, "fill": tuple(fill), "colors": colors, "device": device}

    def decoder(start: Sequence[Planned], size: Sequence[Planned]) -> Column:
        return calculate(_plan_clips, CONTEXT, videos, guard, numbers, *start, *size, **options)

    shape = count, attribute(videos, "height"), attribute(videos, "width"), 3
    return make(Clip.of(decoder, (0, 0, 0), shape), np.uint8, shape, "FHWC")
