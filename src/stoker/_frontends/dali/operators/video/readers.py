"""Readers of clips. Each lists the clips as a source, and decodes them in a sequel, where crops can reach it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType, DALIImageType, DType
from stoker._core.errors import DataWarning
from stoker._core.suspects import warn_once
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.geometry.resampling import Resampling
from stoker._frontends.dali.operators.geometry.resize_geometry import ResizeGeometry
from stoker._frontends.dali.operators.geometry.resizing import RESIZE_HINTS
from stoker._frontends.dali.operators.io.readers import READER_HINTS, Order
from stoker._io.formats.clip_list import Rounding, compute_frame_range, read_clip_list
from stoker._io.listing.file_index import FileIndex, index_files, index_folder
from stoker._io.readers.clips import VIDEO_TYPES, VideoClips, check_short_videos, count_whole_clips
from stoker._io.readers.source import Reader
from stoker._ir.columns import attribute, entry, equal, require
from stoker._ir.primitives import Border, Copy, Tensor, make
from stoker._ir.tensors import tensor_of, values_of
from stoker._ops import video as clips
from stoker._ops.arguments import ArgumentKind, Ints, Path, Paths, within
from stoker._ops.declaration import Operator, default, operator

Length = Annotated[int, within(1, clips.MAX_FRAMES)]
_GPU_HINTS = {"additional_decode_surfaces": 2, "skip_vfr_check": False}


def _to_frame_number_mode(value: Any) -> str:
    mode = ("scalar" if value else "none") if isinstance(value, bool | np.bool) else value
    if not isinstance(mode, str) or mode not in ("none", "scalar", "sequence"):
        raise ValueError("True, False, 'none', 'scalar' or 'sequence'")
    return mode


@dataclass(frozen=True)
class ClipOptions:
    """Which clips a video reader gives, and what comes with them.

    Args:
        sequence_length: The frames in a clip.
        filenames: The videos' paths.
        labels: One for each of `filenames`, or an empty list for their positions. Without it there are no labels.
        file_root: A folder with one sub-folder of videos a class, labelled in byte order.
        file_list: A text file with a path, a label, and perhaps a start and an end on each line. Negative ones count
            from the video's end. Relative paths start from its folder.
        step: The distance between the first frames of a video's clips. By default `sequence_length * stride`.
        stride: The distance between a clip's frames.
        image_type: `types.RGB`, or `types.YCbCr` for the video's own luma and chroma.
        enable_frame_num: "scalar" or True adds an output with the first frame's number, and "sequence" one with
            each frame's. They are int32, and -1 for a frame of constant padding.
        enable_timestamps: Adds an output with each frame's time in seconds from the video's first frame, or -1.
    """

    sequence_length: Length
    filenames: Paths = ()
    labels: Ints | None = None
    file_root: Path = ""
    file_list: Path = ""
    step: Annotated[int, within(-(2**31), 2**31)] = -1
    stride: Length = 1
    image_type: DALIImageType = DALIImageType.RGB
    enable_frame_num: Annotated[str, ArgumentKind(_to_frame_number_mode, "bool | str", opaque=True)] = "none"
    enable_timestamps: bool = False

    def __post_init__(self) -> None:
        if sum(map(bool, (self.filenames, self.file_root, self.file_list))) != 1:
            raise ValueError("exactly one of filenames, file_root and file_list must be given")
        if self.labels and not self.filenames:
            raise ValueError("labels can only be given with filenames")
        if self.labels and len(self.labels) != len(self.filenames):
            raise ValueError(f"labels has {len(self.labels)} entries, but filenames has {len(self.filenames)}")
        if self.step == 0:
            raise ValueError("step must be positive, or negative for clips that follow each other, but step=0")
        if self.image_type not in (DALIImageType.RGB, DALIImageType.YCbCr):
            raise ValueError(f"image_type must be types.RGB or types.YCbCr, not types.{self.image_type.name}")

    def _list_files(self) -> tuple[FileIndex, Array]:
        if self.file_list:
            return read_clip_list(self.file_list)
        if self.file_root:
            filters = [f"*.{extension}" for extension in VIDEO_TYPES]
            files = index_folder(self.file_root, file_filters=filters, dir_filters=None, case_sensitive=False)
        else:
            files = index_files(self.filenames, self.labels or None, None)
        return files, np.zeros((len(files), 2))

    def make_source(self, span: int, count: Callable[[Array, int], Array], **range_options: Any) -> VideoClips:
        """Lists the clips, of which each needs `span` frames. `count(lengths, step)` says how many each range gives.

        A video that cannot be indexed is one sample, which fails when it is read.
        """
        survey = clips.import_video_module().survey
        files, positions = self._list_files()
        paths, listed = [files.path(i) for i in range(len(files))], positions.tolist()
        damage: dict[int, str] = {}

        def summarize(video: int, index: Any) -> tuple[int, ...]:
            if index.damage:
                damage[video] = index.damage
            return *compute_frame_range(index.times, *listed[video], **range_options), len(index)

        found = survey(paths, summarize)
        ranges = np.array([frames or (0, 0, 0) for frames in found], np.int64)
        step = self.step if self.step > 0 else self.sequence_length * self.stride
        lengths = np.maximum(ranges[:, 1] - ranges[:, 0], 0)
        counts = np.where([frames is None for frames in found], 1, count(lengths, step))
        # The others are reported when their clips are read.
        warn_once([DataWarning(paths[video], damage[video]) for video in sorted(damage) if not counts[video]], set())
        if problem := check_short_videos(paths, counts, span):
            warnings.warn(problem, stacklevel=1)
        return VideoClips(files, ranges, counts, step)

    def read(
        self,
        paths: Tensor,
        bounds: Tensor,
        labels: Tensor,
        time_type: Any,
        border: Border | None = Border.CONSTANT,
        fill: tuple[int, ...] = (0,),
    ) -> list[Tensor]:
        """Turns the source's outputs into the reader's. Without a border, the frames are spread over the range."""
        videos, length = clips.open_videos(paths, are_paths=True), self.sequence_length
        start, first, end, indexed = (entry(values_of(bounds), column) for column in range(4))
        frames, changed = attribute(videos, "frames"), "the video has changed since the reader was made"
        require(equal(frames, indexed), changed + ": it had {} frames, and now has {}", indexed, frames)
        if border is None:
            numbers = clips.spread_frames(first, end, length)
        else:
            numbers = clips.apply_border(clips.make_strided_frames(start, self.stride, length), first, end, border)
        outputs = [clips.decode_clip(videos, numbers, length, fill=fill, ycbcr=self.image_type != DALIImageType.RGB)]
        if self.labels is not None or not self.filenames:
            outputs.append(labels)
        if self.enable_frame_num != "none":
            outputs.append(tensor_of(numbers, np.int32, (1 if self.enable_frame_num == "scalar" else length,)))
        if self.enable_timestamps:
            outputs.append(tensor_of(clips.look_up_times(videos, numbers), time_type, (length,)))
        return outputs


def _count_outputs(arguments: Mapping[str, Any]) -> int:
    labelled = "labels" in arguments or not arguments.get("filenames")
    numbered = arguments.get("enable_frame_num", "none") != "none"
    return 1 + sum(map(bool, (labelled, numbered, arguments.get("enable_timestamps"))))


def _declare_reader(sequel: Operator, hints: Mapping[str, Any]) -> Callable[[Callable[..., Any]], Operator]:
    options = {"hosted": True, "is_source": True, "random": True, "hints": READER_HINTS | dict(hints)}
    return operator(sequel.name, outputs=len(VideoClips.types), sequel=lambda arguments: sequel, **options)


@dataclass(frozen=True)
class ClassicOptions:
    """The arguments that only `readers.video` and `readers.video_resize` take.

    Args:
        file_list_frame_num: Whether the starts and ends in `file_list` are frame numbers, and not seconds. A start
            is rounded up to a frame, and an end down. The frame at the end is left out.
        file_list_include_preceding_frame: Rounds a start in seconds down instead, and an end up.
        pad_sequences: Adds the clips that run past a video's end, filled up with black frames.
        normalized: Gives levels from 0 to 1. It needs `dtype=types.FLOAT`.
        channels: It must be 3.
    """

    file_list_frame_num: bool = False
    file_list_include_preceding_frame: bool = False
    pad_sequences: bool = False
    normalized: bool = False
    channels: Annotated[int, within(3, 3)] = 3

    def make_source(self, videos: ClipOptions) -> VideoClips:
        span = 1 if self.pad_sequences else (videos.sequence_length - 1) * videos.stride + 1
        widens = self.file_list_include_preceding_frame and not self.file_list_frame_num
        return videos.make_source(
            span,
            lambda frames, step: count_whole_clips(frames, span, step),
            in_frames=self.file_list_frame_num,
            rounding="start_down_end_up" if widens else "start_up_end_down",
            include_end=False,
        )

    def convert(self, clip: Tensor, dtype: DType) -> Tensor:
        if dtype != np.float32 and (self.normalized or dtype != np.uint8):
            raise ValueError(f"dtype must be types.FLOAT, or without `normalized` types.UINT8, not {dtype}")
        if dtype == clip.dtype and not self.normalized:
            return clip
        scale = 1 / 255 if self.normalized else 1.0
        return make(Copy(clip, (0,) * clip.ndim, affine=(scale, 0.0)), dtype, clip.shape, clip.layout)


@operator("readers.video", outputs=_count_outputs)
def _decode(
    paths: Tensor,
    bounds: Tensor,
    labels: Tensor,
    /,
    *,
    videos: ClipOptions,
    classic: ClassicOptions,
    dtype: DataType = default(DALIDataType.UINT8),
) -> list[Tensor]:
    clip, *others = videos.read(paths, bounds, labels, np.float32)
    return [classic.convert(clip, dtype), *others]


@_declare_reader(_decode, _GPU_HINTS)
def video(
    *, videos: ClipOptions, classic: ClassicOptions, dtype: DataType = default(DALIDataType.UINT8), order: Order
) -> Reader:
    """Reads clips (FHWC) from video files. Labels, frame numbers and float32 timestamps may follow, in that order.

    Args:
        dtype: `types.UINT8` or `types.FLOAT`.
    """
    return order.make_reader(classic.make_source(videos))


@operator("readers.video_resize", outputs=_count_outputs)
def _decode_resized(
    paths: Tensor,
    bounds: Tensor,
    labels: Tensor,
    /,
    *,
    videos: ClipOptions,
    classic: ClassicOptions,
    geometry: ResizeGeometry,
    resampling: Resampling,
    given: frozenset[str],
) -> list[Tensor]:
    clip, *others = videos.read(paths, bounds, labels, np.float32)
    resized = resampling.resize(clip, geometry.plan_axes(clip.shape[1:3], given), given)
    return [classic.convert(resized, resized.dtype), *others]


@_declare_reader(_decode_resized, _GPU_HINTS | RESIZE_HINTS)
def video_resize(
    *, videos: ClipOptions, classic: ClassicOptions, geometry: ResizeGeometry, resampling: Resampling, order: Order
) -> Reader:
    """As `readers.video`, followed by `resize`."""
    return order.make_reader(classic.make_source(videos))


@dataclass(frozen=True)
class FillOptions:
    """How the experimental reader fills a clip.

    Args:
        pad_mode: Unless it is "none", each video gives one more clip, which may run past its end. That is filled as
            by `decoders.video`.
        fill_value: For `pad_mode="constant"`: one level, or one for each channel.
        uniform_sample: Gives one clip a video, with frames evenly spaced from the first to the last. Then `step`,
            `stride` and `pad_mode` play no part.
    """

    pad_mode: clips.PadMode = "none"
    fill_value: clips.FillValue = (0,)
    uniform_sample: bool = False


@operator("experimental.readers.video", outputs=_count_outputs)
def _decode_filled(
    paths: Tensor, bounds: Tensor, labels: Tensor, /, *, videos: ClipOptions, filling: FillOptions
) -> list[Tensor]:
    border = None if filling.uniform_sample else clips.BORDERS[filling.pad_mode]
    return videos.read(paths, bounds, labels, np.float64, border, filling.fill_value)


@_declare_reader(_decode_filled, {})
def experimental_video(
    *,
    videos: ClipOptions,
    filling: FillOptions,
    file_list_format: Literal["timestamps", "frames"] = "timestamps",
    file_list_rounding: Rounding = "start_down_end_up",
    file_list_include_end: bool = False,
    order: Order,
) -> Reader:
    """Reads uint8 clips (FHWC) from video files. Labels, frame numbers and float64 timestamps may follow.

    A clip counts as whole if `sequence_length * stride` frames are left from its start.

    Args:
        file_list_format: Whether the starts and ends in `file_list` are seconds or frame numbers.
        file_list_rounding: Which way a start and an end between two frames go.
        file_list_include_end: Whether the frame at the end belongs to the range.
    """
    span, pads = videos.sequence_length * videos.stride, filling.pad_mode != "none"

    def count(frames: Array, step: int) -> Array:
        if filling.uniform_sample:
            return np.minimum(frames, 1)
        whole = count_whole_clips(frames, span, step)
        return np.asarray(whole + (pads & (whole * step < frames)))

    options = {"in_frames": file_list_format == "frames", "include_end": file_list_include_end}
    needed = 1 if pads or filling.uniform_sample else span
    return order.make_reader(videos.make_source(needed, count, rounding=file_list_rounding, **options))
