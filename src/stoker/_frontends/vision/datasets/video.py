"""Clips from class folders of videos."""

import operator
import os
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import torch

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError, UnreadableImageError
from stoker._core.profile import VIDEO_DECODING, call_timed
from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.base import Function, StandardTransform, describe_computed, describe_override
from stoker._frontends.vision.datasets.folder import DatasetFolder, get_samples
from stoker._frontends.vision.tracing.draws import index_below
from stoker._frontends.vision.tracing.dtypes import TorchImageTracer
from stoker._frontends.vision.tv_tensors import Video
from stoker._io.readers.clips import VIDEO_TYPES, Clips, count_whole_clips, encode_paths
from stoker._ir.columns import Planned, attribute, calculate, entry, expect_rows, maximum, require
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType, values_of
from stoker._lazy.contexts import make_sample_context, report_suspect
from stoker._lazy.tracers import ImageTracer
from stoker._ops import video as video_ops

Sampling = Literal["random", "center", "uniform", "all"]
# A clip's first frame, and the least and the most frames with which its video has the clips that were counted.
_Place = tuple[int, int, int]

_CHANGED = "the video has changed since its clips were counted, and now has {} frames"


def _compute_frame_numbers(start: Array, total: Array, length: int, stride: int) -> Array:
    """The frames of each clip. Past the end of a video, its last frame repeats."""
    return np.asarray(np.minimum(start[:, None] + stride * np.arange(length), total[:, None] - 1))


@stored_as("datasets/video-files")
@dataclass(frozen=True)
class _VideoFiles:
    """The `SampleReader` of clips. It fetches a path, and the `_Place` that only sampling="all" uses."""

    length: int
    stride: int
    sampling: Sampling

    types = (TensorType(np.dtype(np.uint8), (None,), ""), TensorType(np.dtype(np.int64), (3,), ""))

    @property
    def span(self) -> int:
        return (self.length - 1) * self.stride + 1

    def _choose_frames(self, total: Planned, start: Planned) -> Planned:
        if self.sampling == "uniform":
            return video_ops.spread_frames(0, total, self.length)
        if self.sampling != "all":
            spare = maximum(total - self.span, 0)
            start = index_below(spare + 1) if self.sampling == "random" else spare // 2
        return calculate(_compute_frame_numbers, start, total, length=self.length, stride=self.stride)

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        paths = [os.path.abspath(dataset._path(index)) for dataset, index in samples]
        places = np.array([dataset._place(index) for dataset, index in samples], np.int64)
        return [encode_paths(paths), Batch.from_array(places, private=True)], {}

    def make_tracer(self, *fetched: Tensor) -> ImageTracer:
        paths, places = fetched
        videos = video_ops.open_videos(paths, are_paths=True)
        total = attribute(videos, "frames")
        start, least, most = (entry(values_of(places), column) for column in range(3))
        if self.sampling == "all":
            require((least <= total) & (total <= most), _CHANGED, total)
        numbers = self._choose_frames(total, start)
        clip = video_ops.decode_clip(videos, numbers, self.length, interpolate_chroma=False)
        return TorchImageTracer(type=Video, like=0, tensor=clip, dtype=torch.uint8, interleaved=True)

    def check(self, dataset: Any, index: int) -> None:
        """Reads the clip, or a fixed one in place of a random one."""
        reader = replace(self, sampling="center") if self.sampling == "random" else self
        reader.read(dataset._path(index), dataset._place(index))

    def read(self, path: str, place: _Place) -> Video:
        """Decodes one clip, for `__getitem__`."""
        files, context = video_ops.import_video_module(), make_sample_context()
        try:
            video = files.Video.in_file(os.path.abspath(path), context.poll)
            signs = [video.index.damage] if video.index.damage else []
            start, least, most = place
            if self.sampling == "all" and not least <= len(video.index) <= most:
                raise BadSampleError(_CHANGED.format(len(video.index)))
            window = [(0, size) for size in video_ops.check_extent(video, context)]
            numbers = expect_rows(self._choose_frames(len(video.index), start))[0]
            colors = files.Colors(ycbcr=False, interpolate=False)
            clip = video.clip(numbers, window, colors, (0,), None, context.poll, signs=signs)
        except BadSampleError as error:
            raise UnreadableImageError(path, str(error)) from None
        if signs:
            report_suspect(path, signs[0])
        return Video(torch.from_numpy(np.ascontiguousarray(clip)).permute(0, 3, 1, 2))


def _check_frame_count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or not 1 <= value <= video_ops.MAX_FRAMES:
        expected = f"an integer from 1 to {video_ops.MAX_FRAMES}"
        raise ValueError(f"VideoFolder: {name} must be {expected}, but {name}={reprlib.repr(value)}")
    return operator.index(value)


@stored_as("datasets/no-loader")
def _no_loader(path: str) -> Any:
    raise TypeError("VideoFolder has no loader: index the data set for a clip")


class VideoFolder(DatasetFolder):
    """Clips of the videos under `root/class/`, with their classes' labels. torchvision has no such data set.

    The transform gets a uint8 RGB `tv_tensors.Video` of shape (T, C, H, W). If a video is shorter than a clip, its last
    frame repeats. `samples` and `targets` have an entry for each video, and the clips follow a change to `samples`.

    Args:
        sequence_length: The frames in a clip.
        stride: The distance between them.
        sampling: Each video is one sample, which starts anywhere ("random", anew each time), lies in its middle
            ("center"), or has evenly spaced frames from its first to its last ("uniform"). With "all", each clip that
            starts at a multiple of `step` is a sample.
        step: For "all". By default `sequence_length * stride`.
        is_valid_file: Tells from a path whether to take it. By default, the usual extensions of videos are taken.
        allow_empty: Whether a class may have no file.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        transform: Function | None = None,
        target_transform: Function | None = None,
        *,
        sequence_length: int = 16,
        stride: int = 1,
        sampling: Sampling = "random",
        step: int | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        if sampling not in get_args(Sampling):
            raise ValueError(f"VideoFolder: sampling must be one of {get_args(Sampling)}, not {reprlib.repr(sampling)}")
        if step is not None and sampling != "all":
            raise ValueError(f'VideoFolder: step is only for sampling="all", but sampling={sampling!r}')
        if stride != 1 and sampling == "uniform":
            raise ValueError('VideoFolder: stride cannot be combined with sampling="uniform"')
        # Pickles store the reader under this name.
        self._medium = reader = _VideoFiles(
            _check_frame_count("sequence_length", sequence_length), _check_frame_count("stride", stride), sampling
        )
        self._step = reader.length * reader.stride if step is None else _check_frame_count("step", step)
        video_ops.import_video_module()
        extensions = tuple(f".{extension}" for extension in VIDEO_TYPES) if is_valid_file is None else None
        super().__init__(root, _no_loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self._clips: Clips | None = None
        if sampling == "all":
            self._clips = Clips(np.zeros(0, int), np.zeros(0, int), self._step)
            self._surveyed: list[tuple[Any, Any]] = []
            self._renew_clips()

    def _get_surveyed(self) -> Any:
        """The samples that `_clips` counts. Only a list that has replaced the listing needs a copy."""
        return vars(self).get("_surveyed", vars(self).get("_listing", ()))

    def _renew_clips(self) -> None:
        """With sampling="all", numbers the clips again if `samples` has changed. Only new videos are opened."""
        samples, surveyed = get_samples(self), self._get_surveyed()
        if self._clips is None or samples is surveyed or (type(samples) is list and samples == surveyed):
            return
        counts = dict(zip((os.fspath(path) for path, _ in surveyed), np.diff(self._clips._offsets), strict=False))
        paths = [os.fspath(path) for path, _ in samples]
        new = [path for path in dict.fromkeys(paths) if path not in counts]
        totals = video_ops.import_video_module().survey([*map(os.path.abspath, new)], lambda _, index: len(index))
        whole = count_whole_clips(np.array([total or 0 for total in totals], int), self._medium.span, self._step)
        # A video that is short or damaged still has a sample.
        counts.update(zip(new, np.maximum(whole, 1), strict=True))
        self._clips = Clips(np.zeros(len(paths), int), np.array([counts[path] for path in paths], int), self._step)
        if samples is vars(self).get("_listing"):
            self.__dict__.pop("_surveyed", None)
        else:
            self._surveyed = [(path, label) for path, label in samples]

    def _is_still_surveyed(self, clips: Clips, index: int) -> bool:
        """Looks at one video. Comparing all for each clip would take too long, so `len` and a loop's start do that."""
        samples, surveyed = get_samples(self), self._get_surveyed()
        if samples is surveyed:
            return True
        if "_surveyed" not in vars(self) or len(samples) != len(surveyed) or not -len(clips) <= index < len(clips):
            return False
        video = int(clips.locate(index % len(clips))[0])
        return bool(samples[video][0] == surveyed[video][0])

    @property
    def _sample_reader(self) -> _VideoFiles:  # type: ignore[override]
        return self._medium

    def _locate(self, index: int) -> tuple[int, int]:
        """The index of a sample's video, and the clip's first frame, which is 0 unless sampling is "all"."""
        if self._clips is None:
            return index, 0
        if not self._is_still_surveyed(self._clips, index):
            self._renew_clips()
        video, start = self._clips.locate(range(len(self._clips))[index])
        return int(video), int(start)

    def _place(self, index: int) -> _Place:
        video, start = self._locate(index)
        return (0, 0, 0) if self._clips is None else (start, *self._clips.bound_length(video, self._medium.span))

    def _clip_settings(self) -> tuple[object, ...]:
        """How clips are cut from the videos, which a loader's state must agree on."""
        return self._sample_reader.length, self._sample_reader.stride, self._sample_reader.sampling, self._step

    def _separate_transforms(self) -> StandardTransform | str:
        reason = describe_override(self, VideoFolder, "__getitem__", "__getitems__")
        reason = reason or describe_computed(self, "transform", "target_transform")
        return reason or StandardTransform(self.transform, self.target_transform)

    def _path(self, index: int) -> str:
        return super()._path(self._locate(index)[0])

    def _target(self, index: int) -> Any:
        return super()._target(self._locate(index)[0])

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        clip = call_timed(VIDEO_DECODING, self._sample_reader.read, self._path(index), self._place(index))
        return StandardTransform(self.transform, self.target_transform)(clip, self._target(index))

    def __len__(self) -> int:
        self._renew_clips()
        return super().__len__() if self._clips is None else len(self._clips)
