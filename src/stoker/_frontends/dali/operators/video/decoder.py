"""Clips from videos that are in memory."""

from typing import Annotated

from stoker._ir.columns import Planned, attribute, minimum, require
from stoker._ir.primitives import Tensor
from stoker._ops import video as clips
from stoker._ops.arguments import SampleInt, SampleInts, within
from stoker._ops.declaration import operator

_MAX_FRAME_NUMBER = 2**31 - 1


def _compute_frame_range(
    total: Planned, start: Planned, end: Planned | None, stride: Planned, length: Planned | None, pads: bool
) -> tuple[Planned, Planned]:
    """Returns the frame numbers of a strided range, and their count."""
    require(start < total, "start_frame is {}, but the video has only {} frames", start, total)
    if end is not None:
        require(end > start, "end_frame must be greater than start_frame, but they are {} and {}", end, start)
    if length is not None and pads:
        count = length
    else:
        end = start + length * stride if length is not None else total if end is None else end
        count = ((end if pads else minimum(end, total)) - start + stride - 1) // stride
        require(count <= clips.MAX_FRAMES, f"a clip can have at most {clips.MAX_FRAMES} frames, not {{}}", count)
    return clips.make_strided_frames(start, stride, count), count


@operator("decoders.video", hints={"affine": True, "build_index": True}, devices=("cpu", "mixed"))
def video(
    encoded: Tensor,
    /,
    *,
    frames: SampleInts | None = None,
    start_frame: Annotated[SampleInt, within(0, _MAX_FRAME_NUMBER)] | None = None,
    end_frame: Annotated[SampleInt, within(0, _MAX_FRAME_NUMBER)] | None = None,
    sequence_length: Annotated[SampleInt, within(0, clips.MAX_FRAMES)] | None = None,
    stride: Annotated[SampleInt, within(1, _MAX_FRAME_NUMBER)] | None = None,
    pad_mode: clips.PadMode = "constant",
    fill_value: clips.FillValue = (0,),
) -> Tensor:
    """Decodes the bytes of video files to uint8 RGB clips (FHWC). By default it takes every frame.

    Args:
        frames: The numbers of the frames to take, in any order. It cannot be combined with the next four.
        start_frame: The first frame to take, by default 0. It must exist.
        end_frame: The frame to stop before.
        sequence_length: How many frames to take, in place of `end_frame`.
        stride: The distance between the frames, by default 1.
        pad_mode: What follows the video's end. With "none" the clip is shorter, and each of `frames` must exist.
            "constant" gives `fill_value`, and "edge" or "repeat" the last frame. "reflect_1001" or "symmetric" runs
            backwards from the last frame, and "reflect_101" or "reflect" from the one before it.
        fill_value: One level, or one for each channel.
    """
    if frames is not None and any(other is not None for other in (start_frame, end_frame, sequence_length, stride)):
        raise ValueError("frames cannot be combined with start_frame, end_frame, sequence_length or stride")
    if end_frame is not None and sequence_length is not None:
        raise ValueError("end_frame and sequence_length cannot both be given")
    videos = clips.open_videos(encoded, are_paths=False)
    total = attribute(videos, "frames")
    if frames is None:
        start, step = 0 if start_frame is None else start_frame, 1 if stride is None else stride
        numbers, count = _compute_frame_range(total, start, end_frame, step, sequence_length, pad_mode != "none")
    else:
        numbers, count = clips.to_frame_matrix(frames), frames.length
        if pad_mode == "none":
            clips.require_frames(numbers, total, "frames")
    numbers = clips.apply_border(numbers, 0, total, clips.BORDERS[pad_mode])
    return clips.decode_clip(videos, numbers, count, fill=fill_value)
