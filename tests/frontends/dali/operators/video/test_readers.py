"""The video readers' and the decoder's arguments."""

import numpy as np
import pytest

import stoker
from stoker import _native, types
from tests.support import images
from tests.support.parity import assert_matches_dali, assert_same_bytes, real_dali, run
from tests.support.videos import (
    classic,
    decode_whole,
    experimental,
    read_epoch,
    samples_of,
    video_pipeline,
    write_video,
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two classes with a video each, of 10 and 7 frames at 10 a second, in a codec that DALI reads."""
    root = tmp_path_factory.mktemp("videos")
    write_video(root / "a" / "x.mp4", 10, "libvpx-vp9", gop_size=4)
    write_video(root / "b" / "y.mp4", 7, "libvpx-vp9")
    return root


@pytest.fixture(scope="module")
def path(root):
    return str(root / "a" / "x.mp4")


@pytest.fixture(scope="module")
def encoded(root):
    return [np.fromfile(file, np.uint8) for file in sorted(root.glob("*/*.mp4"))]


def assert_reads_as_dali(reader, **arguments):
    ours, theirs = (read_epoch(reader, lib, **arguments) for lib in (stoker, real_dali()))
    for got, expected in zip(ours, theirs, strict=True):
        got, expected = np.array(got), np.array(expected)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(got, expected.astype(float), atol=1 if got.dtype == np.uint8 else 1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        {"sequence_length": 3, "enable_frame_num": True, "enable_timestamps": True},
        {"sequence_length": 3, "stride": 2, "step": 1, "enable_frame_num": "sequence"},
        {
            "sequence_length": 4,
            "step": 3,
            "pad_mode": "constant",
            "fill_value": [9, 99, 199],
            "enable_timestamps": True,
        },
        *(
            {"sequence_length": 6, "stride": 2, "step": 3, "pad_mode": mode, "enable_frame_num": "sequence"}
            for mode in ("constant", "edge", "reflect", "symmetric")
        ),
        {"sequence_length": 4, "uniform_sample": True, "enable_frame_num": "sequence"},
        {"sequence_length": 13, "uniform_sample": True, "enable_frame_num": "sequence"},
    ],
)
def test_the_experimental_reader_matches_dali(root, arguments):
    assert_reads_as_dali(experimental, file_root=str(root), **arguments)


@pytest.mark.parametrize("labels", [None, [7]])
def test_labels_come_only_if_given(path, labels):
    assert_reads_as_dali(experimental, filenames=[path], labels=labels, sequence_length=5)


@pytest.mark.parametrize(
    ("ends", "arguments"),
    [
        ("", {}),
        ("0.25 0.55", {}),
        ("0.2 0.5", {}),
        *(("0.25 0.55", {"file_list_rounding": way}) for way in ("start_up_end_down", "all_up", "all_down")),
        *((ends, {"file_list_format": "frames"}) for ends in ("2 6", "2 -2", "2 60")),
    ],
)
def test_ranges_match_dali(path, tmp_path, ends, arguments):
    (tmp_path / "list.txt").write_text(f"{path} 5 {ends}\n")
    listed = str(tmp_path / "list.txt")
    assert_reads_as_dali(experimental, file_list=listed, sequence_length=1, enable_frame_num=True, **arguments)


@pytest.mark.parametrize(
    ("reader", "ends", "arguments", "frames"),
    [
        (classic, "0.25 0.65", {}, [3, 4, 5]),
        (classic, "0.25 0.65", {"file_list_include_preceding_frame": True}, [2, 3, 4, 5, 6]),
        (classic, "1.5 4.5", {"file_list_frame_num": True}, [2, 3]),
        (classic, "-3", {"file_list_frame_num": True}, [7, 8, 9]),
        (classic, "0.6 -0.2", {}, [6, 7]),
        (experimental, "0.8 70", {}, [8, 9]),
        (experimental, "2 4", {"file_list_format": "frames", "file_list_include_end": True}, [2, 3, 4]),
    ],
)
def test_ranges(root, reader, ends, arguments, frames):
    (root / "list.txt").write_text(f"\ufeffa/x.mp4 5 {ends}\r\n\r\n")
    got = read_epoch(reader, file_list=root / "list.txt", sequence_length=1, enable_frame_num=True, **arguments)
    assert np.ravel(got[1]).tolist() == [5] * len(frames)
    assert np.ravel(got[2]).tolist() == frames


def test_the_classic_reader_pads_and_normalizes(path):
    options = {"enable_frame_num": "sequence", "enable_timestamps": True, "dtype": types.FLOAT, "normalized": True}
    clips, labels, numbers, times = read_epoch(
        classic, filenames=[path], labels=[], sequence_length=3, stride=2, step=4, pad_sequences=True, **options
    )
    assert np.array(numbers).tolist() == [[0, 2, 4], [4, 6, 8], [8, -1, -1]]
    assert (np.ravel(labels).tolist(), times[0].dtype, clips[0].dtype) == ([0, 0, 0], np.float32, np.float32)
    np.testing.assert_allclose(times[2], [0.8, -1, -1])
    whole = np.concatenate([decode_whole(path) / 255, np.zeros((1, 48, 64, 3))])
    np.testing.assert_allclose(clips, whole[np.array(numbers)], atol=1e-6)


def test_video_resize_is_the_reader_and_then_resize(root):
    def graph(fn):
        side = fn.random.uniform(range=(10, 30))
        clips, labels = fn.readers.video(file_root=root, sequence_length=3)
        both = fn.readers.video_resize(file_root=root, sequence_length=3, resize_shorter=side)
        return [fn.resize(clips, resize_shorter=side), labels, *both]

    outputs = samples_of(video_pipeline(graph, 5))
    assert len({clip.shape for clip in outputs[0]}) > 1
    np.testing.assert_equal(outputs[:2], outputs[2:])


def test_shards_and_shuffling_give_every_clip_once(root):
    def shard(number):
        def graph(fn):
            order = {"num_shards": 3, "shard_id": number, "random_shuffle": True}
            return fn.readers.video(file_root=root, sequence_length=2, step=1, enable_frame_num=True, **order)[1:]

        return np.concatenate(samples_of(video_pipeline(graph, 5)), axis=1).tolist()

    clips = [clip for number in range(3) for clip in shard(number)]
    assert clips != sorted(clips) == [[0, start] for start in range(9)] + [[1, start] for start in range(6)]


def test_debug_mode_and_checkpoints_give_the_same_clips(root):
    def graph(fn):
        clips, _ = fn.readers.video(file_root=root, sequence_length=2, step=1, random_shuffle=True)
        return fn.hue(fn.random_resized_crop(clips, size=8), hue=fn.per_frame(fn.random.normal(stddev=90, shape=2)))

    pipe = video_pipeline(graph, 3, enable_checkpointing=True)
    first, checkpoint, second = samples_of(pipe), pipe.checkpoint(), samples_of(pipe)
    np.testing.assert_equal(samples_of(video_pipeline(graph, 3, checkpoint=checkpoint)), second)
    debugged = stoker.pipeline.experimental.pipeline_def(lambda: graph(stoker.fn))(batch_size=3, seed=1, debug=True)
    np.testing.assert_equal(samples_of(debugged), first)


def test_fewer_shards_give_the_same_clips_and_draws_for_each_frame(root):
    def make(rank, ranks):
        def graph(fn):
            order = {"random_shuffle": True, "shard_id": rank, "num_shards": ranks}
            clips, _ = fn.readers.video(file_root=root, sequence_length=2, step=1, **order)
            stddev = fn.per_frame(np.float32([5, 9]))
            return fn.noise.gaussian(fn.noise.gaussian(clips, stddev=stddev), stddev=stddev, seed=rank)

        return stoker.pipeline_def(lambda: graph(stoker.fn))(batch_size=4 // ranks, seed=rank)

    first, resized = [make(0, 2), make(1, 2)], make(0, 1)
    resized.load_state_dict([pipe.state_dict() for pipe in first])
    np.testing.assert_equal(resized.run()[0].as_array(), np.concatenate([pipe.run()[0].as_array() for pipe in first]))


def test_videos_that_are_too_short_are_named(root):
    with pytest.warns(UserWarning, match=r"1 of 2 videos give no clip, because one needs 9 frame.*y\.mp4"):
        assert len(read_epoch(classic, file_root=root, sequence_length=5, stride=2)[0]) == 1
    with pytest.raises(ValueError, match="2 of 2 videos give no clip"):
        read_epoch(classic, file_root=root, sequence_length=11)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file_root": "."}, "exactly one of filenames, file_root and file_list"),
        ({"labels": [1, 2]}, "labels has 2 entries, but filenames has 1"),
        ({"step": 0}, "step must be positive"),
        ({"stride": 0}, "stride must be between"),
        ({"normalized": True}, "dtype must be types.FLOAT"),
        ({"channels": 1}, "channels must be"),
        ({"image_type": types.GRAY}, "image_type must be types.RGB or types.YCbCr"),
        ({"enable_frame_num": "all"}, "enable_frame_num must be True, False"),
    ],
)
def test_wrong_arguments(path, arguments, message):
    with pytest.raises(ValueError, match=message):
        read_epoch(classic, filenames=[path], sequence_length=2, **arguments)


def test_a_wrong_list_names_its_line(tmp_path):
    (tmp_path / "list.txt").write_text("a.mp4 0\nb.mp4 cat\n")
    with pytest.raises(ValueError, match="line 2: expected a file name, an integer label"):
        read_epoch(classic, file_list=tmp_path / "list.txt", sequence_length=1)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"start_frame": 4, "stride": 4},
        {"start_frame": 5, "sequence_length": 4, "fill_value": [1, 2, 3]},
        {"start_frame": 5, "sequence_length": 4, "pad_mode": "none"},
        {"start_frame": 6, "end_frame": 13, "stride": 2},
        {"start_frame": 6, "end_frame": 13, "pad_mode": "none"},
        {"frames": [6, 0, 6, 3], "pad_mode": "none"},
        *({"frames": [1, 12, 25], "pad_mode": mode} for mode in ("constant", "repeat", "reflect_1001", "reflect_101")),
    ],
)
def test_the_decoder_matches_dali(encoded, arguments):
    assert_matches_dali(lambda lib, files: lib.fn.decoders.video(files, **arguments), encoded)


def test_the_decoders_arguments_may_vary_by_sample(encoded):
    def graph(lib, files, frames, number):
        decode = lib.fn.decoders.video
        return [decode(files, frames=frames), decode(files, start_frame=number, sequence_length=number, stride=number)]

    assert_matches_dali(graph, encoded, [np.int32([3, 1, 9]), np.int32([2])], np.int32([2, 3]))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"start_frame": 12}, stoker.DataError, r"x\.mp4.*start_frame is 12, but the video has only 10 frames"),
        ({"frames": [10], "pad_mode": "none"}, stoker.DataError, r"x\.mp4.*one of the 10 frames"),
        ({"frames": [1], "stride": 2}, ValueError, "frames cannot be combined"),
        ({"end_frame": 3, "sequence_length": 2}, ValueError, "cannot both be given"),
        ({"start_frame": 3, "end_frame": 3}, ValueError, "end_frame must be greater"),
        ({"fill_value": [1, 2]}, ValueError, "fill_value must have one number"),
    ],
)
def test_wrong_frames(path, arguments, error, message):
    with pytest.raises(error, match=message):
        decode_whole(path, **arguments)


def test_only_the_frames_and_the_window_in_use_are_converted(path, monkeypatch):
    converted, convert = [], _native.convert_frame
    monkeypatch.setattr(_native, "convert_frame", lambda *all: converted.append(all[0].shape) or convert(*all))

    def graph(fn):
        return fn.crop(fn.decoders.video(fn.readers.file(files=[path])[0])[4:7], crop=(9, 11))

    samples_of(video_pipeline(graph, exec_async=False, exec_pipelined=False))
    assert converted == [(9, 11, 3)] * 3


def test_windows_change_no_byte(encoded):
    def graph(lib, files):
        fn = lib.fn
        clip = fn.decoders.video(files, stride=2)
        if fn.random.coin_flip():
            view = fn.random_resized_crop(clip, size=9, random_area=(0.01, 0.5))
        else:
            view = fn.crop(fn.flip(clip), crop=(9, 9), crop_pos_x=fn.random.uniform(range=(0, 1)))
        return [view, fn.element_extract(fn.decoders.video(files, start_frame=2), element_map=[3])[5::2, 63:]]

    options = {"batch_size": 24, "conditionals": True}
    assert_same_bytes(run(graph, encoded, **options), run(graph, encoded, optimize=False, **options))


@pytest.fixture
def frame_folders(tmp_path):
    for name, count in (("a", 5), ("b", 7)):
        (tmp_path / name).mkdir()
        for number in range(count):
            (tmp_path / name / f"{number}.jpg").write_bytes(images.jpeg(images.picture(9, 12, seed=number + count)))
    return tmp_path


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("arguments", [{}, {"stride": 2, "step": 2}, {"image_type": 1}])
def test_folders_of_frames_match_dali(frame_folders, arguments):
    assert_reads_as_dali(lambda fn: fn.readers.sequence, file_root=str(frame_folders), sequence_length=3, **arguments)


@pytest.mark.parametrize(
    ("content", "message"), [(b"junk", ""), (images.jpeg(images.picture(8, 8)), "one shape")], ids=["junk", "smaller"]
)
def test_a_bad_frame_names_its_clip(frame_folders, content, message):
    (frame_folders / "a" / "4.jpg").write_bytes(content)
    with pytest.raises(stoker.DataError, match=rf"a/2\.jpg to 4\.jpg.*{message}"):
        read_epoch(lambda fn: fn.readers.sequence, file_root=frame_folders, sequence_length=3)
