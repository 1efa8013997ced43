"""Frame n is frame n of a plain sequential decode, in the right colours and the right way up."""

import av
import numpy as np
import pytest

from stoker import types
from stoker._io.video import decoding, index
from stoker._io.video.videos import Video
from tests.support.parity import real_dali
from tests.support.tolerances import assert_within
from tests.support.videos import (
    classic,
    decode_whole,
    moving_picture,
    plain_frames,
    planes_of,
    read_epoch,
    remux,
    samples_of,
    video_pipeline,
    write_video,
)

COUNT = 26
B_FRAMES = {"x264-params": "keyint=8:bframes=3:b-adapt=0:scenecut=0"}
OPEN = {"x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}
HEVC = "log-level=none:pools=none:keyint=8:bframes=3:b-adapt=0:scenecut=0"
UNEVEN = np.random.default_rng(0).integers(1, 6, COUNT).cumsum()
VIDEOS = {
    **{f"h264.{kind}": {"options": B_FRAMES} for kind in ("mp4", "mkv", "avi", "ts", "h264")},
    **{f"open.{kind}": {"options": OPEN} for kind in ("mp4", "mkv", "avi")},
    **{f"uneven.{kind}": {"options": B_FRAMES, "times": UNEVEN} for kind in ("mp4", "mkv")},
    **{f"late.{kind}": {"options": B_FRAMES, "times": range(70, 70 + COUNT)} for kind in ("mp4", "mkv")},
    "edited.mp4": {"options": B_FRAMES, "times": range(-3, COUNT - 3)},
    "fragments.mp4": {"options": B_FRAMES, "muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "refresh.mkv": {"options": {"x264-params": "keyint=8:intra-refresh=1:bframes=0:ref=1:scenecut=0"}},
    "interlaced.mp4": {"options": {"x264-params": B_FRAMES["x264-params"] + ":interlaced=1"}},
    **{f"hevc.{kind}": {"codec": "libx265", "options": {"x265-params": HEVC}} for kind in ("mp4", "mkv")},
    "layers.mp4": {"codec": "libx265", "options": {"x265-params": HEVC + ":temporal-layers=3"}},
    **{f"vp9.{kind}": {"codec": "libvpx-vp9", "gop_size": 8} for kind in ("webm", "mp4", "avi")},
    "vp8.webm": {"codec": "libvpx", "gop_size": 8},
    **{f"av1.{kind}": {"codec": "libsvtav1", "gop_size": 8, "options": {"preset": "12"}} for kind in ("mp4", "webm")},
    **{f"mjpeg.{kind}": {"codec": "mjpeg", "pix_fmt": "yuvj420p"} for kind in ("avi", "mkv", "mp4")},
    "mpeg4.avi": {"codec": "mpeg4", "gop_size": 8, "max_b_frames": 2},
    "mpeg2.mpg": {"codec": "mpeg2video", "gop_size": 8, "max_b_frames": 2},
}


def assert_seeks_exactly(path):
    expected = np.stack([planes_of(frame)[0] for frame in plain_frames(path)])
    for length, stride in ((1, 1), (3, 5)):
        arguments = {"sequence_length": length, "stride": stride, "step": 1, "enable_frame_num": "sequence"}
        clips, numbers = read_epoch(classic, filenames=path, image_type=types.YCbCr, **arguments)
        assert len(clips) == len(expected) - (length - 1) * stride
        for start, (clip, frames) in enumerate(zip(clips, numbers, strict=True)):
            assert frames.tolist() == list(range(start, start + length * stride, stride))
            np.testing.assert_array_equal(clip[..., 0], expected[frames])


@pytest.mark.parametrize("name", VIDEOS)
def test_every_frame_is_that_of_a_sequential_decode(name, tmp_path):
    assert_seeks_exactly(write_video(tmp_path / name, moving_picture(COUNT, 64, 64), **VIDEOS[name]))


@pytest.mark.parametrize("skip", [2, 5])
def test_a_recording_that_starts_inside_a_group(skip, tmp_path):
    whole = write_video(tmp_path / "whole.ts", COUNT, options=OPEN)
    assert_seeks_exactly(remux(whole, tmp_path / "cut.ts", skip))


@pytest.mark.parametrize("claimed", [3, 900])
def test_the_headers_frame_count_is_not_believed(claimed, tmp_path):
    path = tmp_path / "wrong.avi"
    write_video(path, 9, "mjpeg", pix_fmt="yuvj420p")
    content = bytearray(path.read_bytes())
    for at in (content.index(b"avih") + 24, content.index(b"strh") + 40):
        content[at : at + 4] = claimed.to_bytes(4, "little")
    path.write_bytes(content)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == claimed
    assert len(decode_whole(path)) == 9


def test_frames_that_are_wrongly_marked_as_keys(tmp_path):
    path = write_video(tmp_path / "keys.mp4", COUNT, options=B_FRAMES)
    honest = Video.in_file(path, lambda: None).index
    packets = honest.packets.copy()
    packets["key"] = True
    lying = index.FrameIndex(honest.track, packets, honest.times)
    with open(path, "rb") as file:
        for number, expected in enumerate(plain_frames(path)):
            frame = dict(decoding.decode_frames(file, lying, np.array([number]), None, lambda: None))[number]
            np.testing.assert_array_equal(planes_of(frame)[0], planes_of(expected)[0])


@pytest.mark.parametrize(
    "name", ["h264.mp4", "open.mp4", "open.mkv", "edited.mp4", "hevc.mkv", "vp9.webm", "mjpeg.avi"]
)
def test_usual_files_take_every_short_cut(name, tmp_path, monkeypatch):
    path = write_video(tmp_path / name, COUNT, **VIDEOS[name])
    runs = decoding._plan_runs
    monkeypatch.setattr(index, "_order_by_decoding", None)
    monkeypatch.setattr(decoding, "open_video_stream", None)
    monkeypatch.setattr(decoding, "_plan_runs", lambda *arguments: 1 / 0 if arguments[2] else runs(*arguments))
    assert len(read_epoch(classic, filenames=path, sequence_length=2, stride=2, step=1)[0]) >= COUNT - 5


@pytest.mark.parametrize("name", ["uneven.mp4", "uneven.mkv", "late.mkv", "h264.avi"])
def test_timestamps_count_from_the_first_frame(name, tmp_path):
    path = write_video(tmp_path / name, COUNT, **VIDEOS[name])
    _, (times,) = read_epoch(classic, filenames=path, sequence_length=COUNT, enable_timestamps=True)
    written = np.array(VIDEOS[name].get("times", range(COUNT)))
    np.testing.assert_allclose(times, (written - written[0]) / 10, atol=1e-6)


def doubled(plane, axis, length):
    if plane.shape[axis] == length:
        return plane
    centres = np.clip((np.arange(length) - 0.5) / 2, 0, None)
    return np.apply_along_axis(lambda line: np.interp(centres, np.arange(len(line)), line), axis, plane)


def by_the_standard(frame, red, blue, full_range):
    bits = frame.format.components[0].bits
    y, cb, cr = (doubled(doubled(p.astype(float), 0, frame.height), 1, frame.width) for p in planes_of(frame))
    unit, largest = 2 ** (bits - 8), 2**bits - 1
    y = y / largest if full_range else (y / unit - 16) / 219
    cb, cr = ((c - 128 * unit) / (largest if full_range else 224 * unit) for c in (cb, cr))
    r, b = y + 2 * (1 - red) * cr, y + 2 * (1 - blue) * cb
    return np.clip(255 * np.stack([r, (y - red * r - blue * b) / (1 - red - blue), b], axis=2), 0, 255)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "size", "colorspace", "full_range"),
    [
        ("a.mp4", "libx264", "yuv420p", (48, 64), 2, False),
        ("a.mp4", "libx264", "yuv420p", (48, 64), 1, False),
        ("a.mkv", "libx264", "yuv422p", (48, 64), 1, True),
        ("a.mp4", "libx264", "yuv444p", (33, 47), 6, True),
        ("a.mp4", "libx265", "yuv420p10le", (48, 64), 9, False),
        ("a.webm", "libvpx-vp9", "yuv420p", (33, 47), 1, False),
        ("a.mkv", "ffv1", "yuv420p10le", (17, 9), 5, True),
        ("a.mkv", "ffv1", "yuv422p12le", (6, 9), 9, False),
        ("a.mkv", "ffv1", "yuv440p", (5, 3), 1, True),
        ("a.avi", "mjpeg", "yuvj420p", (33, 47), 5, True),
    ],
)
def test_matrix_range_depth_and_odd_sizes(
    name, codec, pix_fmt, size, colorspace, full_range, tmp_path, instruction_set
):
    tags = {"pix_fmt": pix_fmt, "colorspace": colorspace, "color_range": 1 + full_range}
    path = write_video(tmp_path / name, moving_picture(2, *size), codec, **tags)
    shares = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}.get(colorspace, (0.299, 0.114))
    expected = [by_the_standard(frame, *shares, full_range) for frame in plain_frames(path)]
    np.testing.assert_allclose(decode_whole(path), expected, atol=0.51)


@pytest.mark.parametrize(
    ("codec", "pix_fmt"), [("ffv1", "bgr0"), ("png", "rgb24"), ("ffv1", "gray"), ("rawvideo", "bgr24")]
)
def test_video_that_is_not_luma_and_chroma(codec, pix_fmt, tmp_path):
    path = write_video(tmp_path / "a.avi", 3, codec, pix_fmt=pix_fmt)
    np.testing.assert_array_equal(decode_whole(path), [f.to_ndarray(format="rgb24") for f in plain_frames(path)])


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"), [("a.mp4", "libvpx-vp9", "yuv420p"), ("a.avi", "mjpeg", "yuvj422p")]
)
def test_pixels_are_dalis(name, codec, pix_fmt, tmp_path):
    path = write_video(tmp_path / name, 3, codec, pix_fmt=pix_fmt)
    np.testing.assert_allclose(decode_whole(path), decode_whole(path, real_dali()).astype(int), atol=1)


def test_frames_of_another_size_are_scaled_to_the_firsts(tmp_path):
    parts = [
        write_video(tmp_path / f"{size}.h264", np.full((3, size, size, 3), 5 * size, np.uint8)) for size in (32, 48)
    ]
    (tmp_path / "both.h264").write_bytes(b"".join((tmp_path / part).read_bytes() for part in parts))
    clip = decode_whole(tmp_path / "both.h264")
    assert clip.shape == (6, 32, 32, 3)
    assert_within(clip, np.broadcast_to(np.repeat([160, 240], 3)[:, None, None, None], clip.shape), 3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    ("degrees", "name"), [(0, "a.mp4"), (90, "a.mp4"), (180, "a.mp4"), (270, "a.mp4"), (90, "a.mkv")]
)
def test_rotation_is_honoured_also_by_windows(degrees, name, mirrored, tmp_path):
    frames = moving_picture(3, 21, 35)
    upright = np.rot90(decode_whole(write_video(tmp_path / "plain.mp4", frames, "libvpx-vp9")), degrees // 90, (1, 2))
    upright = upright[:, :, ::-1] if mirrored else upright
    path = write_video(tmp_path / name, frames, "libvpx-vp9", display=(degrees, mirrored))
    np.testing.assert_array_equal(decode_whole(path), upright)
    pipe = video_pipeline(lambda fn: fn.readers.video(filenames=path, sequence_length=3)[1:, 3:12, 5:-2])
    np.testing.assert_array_equal(samples_of(pipe)[0][0], upright[1:, 3:12, 5:-2])
