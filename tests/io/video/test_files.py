"""Damaged videos, kept frame indexes, and what happens without PyAV or NVDEC."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import psutil
import pytest

import stoker
from stoker._core.errors import BadSampleError
from stoker._io.video import index_cache, nvdec
from stoker._io.video.pixels import Colors, convert
from stoker._io.video.videos import Video
from tests.support.videos import (
    classic,
    decode_whole,
    moving_picture,
    read_epoch,
    samples_of,
    video_pipeline,
    write_video,
)

GROUPS = {
    "libx264": {"options": {"x264-params": "keyint=6:scenecut=0"}},
    "libx265": {"options": {"x265-params": "log-level=none:pools=none:keyint=6:scenecut=0:open-gop=0"}},
    "libvpx-vp9": {"gop_size": 6},
    "mpeg4": {"gop_size": 6, "options": {"sc_threshold": "1000000000"}},
    "mjpeg": {"pix_fmt": "yuvj420p"},
}
RGB = Colors(ycbcr=False, interpolate=True)


def whole_clip(video, device=None):
    window = [(0, size) for size in video.extent]
    return video.clip(np.arange(len(video.index)), window, RGB, (0,), device, lambda: None)


def cut_short(path, **options):
    write_video(path, 12, **options)
    os.truncate(path, path.stat().st_size * 3 // 4)


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 80), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))


DAMAGE = {
    "missing.mp4": (lambda path: None, "No such file"),
    "empty.mp4": (Path.touch, "it is empty"),
    "text.mkv": (lambda path: path.write_text("<html>" * 99), "not a video"),
    "pipe.mp4": (os.mkfifo, "not a regular file"),
    "folder.mp4": (Path.mkdir, "not a regular file"),
    "sound.mkv": (write_sound, "no video stream"),
    "list.mp4": (lambda path: path.write_text("ffconcat version 1.0\nfile good.mp4\n"), "not a video"),
    "no_index.mp4": (cut_short, "damaged"),
    "cut.mp4": (lambda path: cut_short(path, muxing={"movflags": "faststart"}), "cut short"),
    "cut.mkv": (cut_short, "cut short"),
    "cut.avi": (lambda path: cut_short(path, codec="mjpeg", pix_fmt="yuvj420p"), "cut short"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_bad_file_is_named_or_skipped(name, tmp_path):
    damage, cause = DAMAGE[name]
    files = [write_video(tmp_path / "good.mp4", 4), str(tmp_path / name)]
    damage(tmp_path / name)
    with pytest.raises(stoker.DataError, match=cause) as caught:
        read_epoch(classic, filenames=files, sequence_length=2)
    assert caught.value.source == files[1]
    with pytest.warns(UserWarning, match=name):
        _, labels = read_epoch(classic, options={"on_error": "skip"}, filenames=files, labels=[], sequence_length=2)
    assert np.ravel(labels).tolist() == [0, 0, 0]


@pytest.mark.parametrize("frame", [6, 7])
@pytest.mark.parametrize("codec", GROUPS)
def test_damage_inside_fails_only_the_clips_that_need_it(codec, frame, tmp_path):
    path = write_video(tmp_path / "a.mp4", 18, codec, **GROUPS[codec])
    expected = decode_whole(path)
    position, size, _, _ = Video.in_file(path, lambda: None).index.packets[frame].tolist()
    with open(path, "r+b") as file:
        intact = 0 if codec in ("libx265", "libvpx-vp9") else size // 2  # to those, a tail of zeros is a valid picture
        file.seek(position + intact)
        file.write(bytes(size - intact))
    pipe = video_pipeline(lambda fn: fn.readers.video(filenames=path, sequence_length=6))
    np.testing.assert_array_equal(samples_of(pipe)[0][0], expected[:6])
    with pytest.raises(stoker.DataError, match=r"a\.mp4: it is damaged at or before frame"):
        pipe.run()
    np.testing.assert_array_equal(samples_of(pipe)[0][0], expected[12:])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx265"), ("a.webm", "libvpx-vp9"), ("a.avi", "mpeg4")]
)
def test_random_damage_gives_frames_or_a_bad_sample(name, codec, tmp_path):
    content = np.fromfile(write_video(tmp_path / name, 8, codec), np.uint8)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(60):
        damaged = content.copy()
        damaged[rng.integers(len(content), size=8)] = rng.integers(256, size=8)
        try:
            assert whole_clip(Video.in_memory(damaged.tobytes(), lambda: None)).size
        except BadSampleError:
            refused += 1
    assert 0 < refused < 60


def test_too_many_pixels(tmp_path):
    path = write_video(tmp_path / "a.mp4", 2)
    with pytest.raises(stoker.DataError, match="64 x 48 is more than max_pixels=999"):
        read_epoch(classic, options={"max_pixels": 999}, filenames=path, sequence_length=1)


@pytest.fixture
def built(tmp_path, monkeypatch):
    """The files that have been indexed, with an empty cache in `tmp_path / "cache"`."""
    names, build = [], index_cache.build_index
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(index_cache, "build_index", lambda file, poll: names.append(file.name) or build(file, poll))
    return names


def frame_count(path):
    return len(read_epoch(classic, filenames=path, sequence_length=1)[0])


def test_an_index_is_built_once_and_kept_away_from_the_data(tmp_path, built):
    path = write_video(tmp_path / "data" / "a.mp4", 5)
    assert (frame_count(path), frame_count(path), built) == (5, 5, [path])
    assert os.listdir(tmp_path / "data") == ["a.mp4"]


def test_an_index_is_not_used_for_a_changed_file(tmp_path, built):
    contents = [Path(write_video(tmp_path / "a.mp4", count)).read_bytes().ljust(20000, b"\0") for count in (5, 3)]
    for content, count in zip(contents, (5, 3), strict=True):
        (tmp_path / "a.mp4").write_bytes(content)
        os.utime(tmp_path / "a.mp4", (1, 1))
        assert frame_count(tmp_path / "a.mp4") == count


@pytest.mark.parametrize("count", [3, 10])
def test_a_file_that_shrinks_or_grows_under_a_reader_is_a_bad_sample(count, tmp_path):
    path = write_video(tmp_path / "a.mp4", 5)
    pipe = video_pipeline(
        lambda fn: fn.readers.video(filenames=path, sequence_length=5), exec_async=False, exec_pipelined=False
    )
    pipe.run()
    write_video(tmp_path / "a.mp4", count)
    with pytest.raises(stoker.DataError, match=rf"a\.mp4: .*has changed since.* 5 frames, and now has {count}"):
        pipe.run()


@pytest.mark.parametrize("fault", ["version", "flipped", "short"])
def test_an_index_that_cannot_be_trusted_is_built_again(fault, tmp_path, built, monkeypatch):
    path = write_video(tmp_path / "a.mp4", 5)
    frame_count(path)
    (place,) = (tmp_path / "cache").glob("video/*/*")
    content = place.read_bytes()
    if fault == "version":
        monkeypatch.setattr(index_cache, "_VERSION", index_cache._VERSION + 1)
    else:
        place.write_bytes(content[:9] if fault == "short" else content[:-20] + b"\7" + content[-19:])
    assert (frame_count(path), built) == (5, [path, path])


def test_a_cache_that_cannot_be_written_is_only_a_warning(tmp_path, built):
    (tmp_path / "cache").touch()
    path = write_video(tmp_path / "a.mp4", 5)
    with pytest.warns(UserWarning, match="cannot be kept.*STOKER_CACHE_DIR"):
        assert (frame_count(path), built) == (5, [path])


def test_no_file_stays_open(tmp_path):
    files = [shutil.copy(write_video(tmp_path / "a.ts", 2), tmp_path / f"{i}.ts") for i in range(3)]
    files += [write_video(tmp_path / "a.mp4", 2)]
    pipe = video_pipeline(
        lambda fn: fn.readers.video(filenames=files, sequence_length=2), 4, exec_async=False, exec_pipelined=False
    )
    pipe.run()
    assert not [file for file in psutil.Process().open_files() if file.path.startswith(str(tmp_path))]


@pytest.mark.filterwarnings("ignore:video is decoded in software")
@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9"])
def test_asking_for_nvdec_gives_the_same_frames_with_or_without_it(codec, tmp_path):
    video = Video.in_file(write_video(tmp_path / "a.mp4", 4, codec), lambda: None)
    np.testing.assert_array_equal(whole_clip(video, device=0), whole_clip(video))


def test_a_video_that_nvdec_fails_on_is_decoded_in_software_after_one_warning(tmp_path, monkeypatch):
    video = Video.in_file(write_video(tmp_path / "a.mp4", 4), lambda: None)
    monkeypatch.setattr(nvdec, "find_unavailable_reason", lambda codec, device: None)
    monkeypatch.setattr(nvdec, "open_decoder", lambda codec, device: av.CodecContext.create("vp9", "r"))
    nvdec.warn_of_fallback.cache_clear()
    with pytest.warns(UserWarning, match="failed on a video in h264") as warned:
        for _ in range(2):
            np.testing.assert_array_equal(whole_clip(video, device=0), whole_clip(video))
    assert len(warned) == 1


@pytest.mark.parametrize(("planar", "interleaved"), [("yuv420p", "nv12"), ("yuv420p10le", "p010le")])
def test_nvdecs_formats_convert_like_the_software_decoders(planar, interleaved, tmp_path):
    track = Video.in_file(write_video(tmp_path / "a.mp4", 1), lambda: None).index.track
    frame = av.VideoFrame.from_ndarray(moving_picture(1)[0].copy()).reformat(format=planar)
    expected, got = np.empty((2, 48, 64, 3), np.uint8)
    convert(expected, frame, track, 0, 0, RGB)
    convert(got, frame.reformat(format=interleaved), track, 0, 0, RGB)
    np.testing.assert_array_equal(got, expected)


WITHOUT_PYAV = """
import sys
sys.modules["av"] = None
import stoker
define = stoker.pipeline_def(lambda: stoker.fn.readers.video(filenames="a.mp4", sequence_length=1))
print("imported")
define(batch_size=1).build()
"""


@pytest.mark.slow
def test_without_pyav_the_error_names_the_extra():
    done = subprocess.run([sys.executable, "-c", WITHOUT_PYAV], capture_output=True, text=True)
    assert done.stdout == "imported\n"
    assert "stoker[video]" in done.stderr.splitlines()[-1]
