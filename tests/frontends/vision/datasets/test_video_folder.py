"""`VideoFolder`, in the engine and through `__getitem__`."""

import pickle
import time

import numpy as np
import pytest
import torch

import stoker
from stoker import _native, tv_tensors
from stoker._core.profile import VIDEO_DECODING
from stoker._runtime.profiling.advice import Capacity, diagnose
from stoker.datasets import VideoFolder
from stoker.transforms import v2
from tests.support.videos import moving_picture, plain_frames, write_video

COUNTS = (12, 3)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for label, count in enumerate(COUNTS):
        write_video(root / f"class{label}" / "video.mkv", count, gop_size=4, colorspace=1)
    (root / "class0" / "notes.txt").touch()
    return root


@pytest.fixture(scope="module")
def numbers(root):
    """Finds a clip's frames among PyAV's, whose conversion is up to three levels off."""
    videos = [plain_frames(str(path)) for path in sorted(root.glob("*/*.mkv"))]
    videos = [np.stack([frame.to_ndarray(format="rgb24") for frame in video]).transpose(0, 3, 1, 2) for video in videos]

    def find(clip, label):
        errors = np.abs(clip.numpy().astype(int)[:, None] - videos[label]).max(axis=(2, 3, 4))
        assert errors.min(axis=1).max() <= 3
        return errors.argmin(axis=1).tolist()

    return find


def by_the_engine(dataset, **options):
    loader = stoker.DataLoader(dataset, batch_size=3, **options)
    assert "not compiled" not in loader.explain()
    return [sample for batch in loader for sample in zip(*batch, strict=True)]


def one_by_one(dataset, sampler=None):
    return [dataset[index] for index in sampler or range(len(dataset))]


WAYS = pytest.mark.parametrize("read", [by_the_engine, one_by_one])


@WAYS
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sampling": "uniform"}, [[0, 4, 7, 11], [0, 1, 1, 2]]),
        ({"sampling": "center", "stride": 2}, [[2, 4, 6, 8], [0, 2, 2, 2]]),
        ({"sampling": "all"}, [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [0, 1, 2, 2]]),
        ({"sampling": "all", "stride": 3, "step": 2}, [[0, 3, 6, 9], [2, 5, 8, 11], [0, 2, 2, 2]]),
    ],
)
def test_the_frames_of_each_sampling(root, numbers, read, options, expected):
    assert [numbers(*sample) for sample in read(VideoFolder(root, sequence_length=4, **options))] == expected


@WAYS
def test_random_clips_start_anywhere_and_follow_torchs_seed(root, numbers, read):
    def clips(seed):
        torch.manual_seed(seed)
        return [numbers(*sample) for sample in read(VideoFolder(root, sequence_length=2, stride=9), sampler=[0] * 24)]

    first = clips(0)
    assert {tuple(clip) for clip in first} == {(0, 9), (1, 10), (2, 11)}
    assert first == clips(0) != clips(1)


def test_the_engine_converts_only_the_crop_and_gives_what_getitem_does(root, monkeypatch):
    steps = [v2.CenterCrop((10, 14)), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.4] * 3, [0.2] * 3)]
    dataset = VideoFolder(root, v2.Compose(steps), lambda label: label + 5, sequence_length=3, sampling="all")
    expected = one_by_one(dataset)
    assert type(expected[0][0]) is tv_tensors.Video
    converted, convert = set(), _native.convert_frame
    monkeypatch.setattr(_native, "convert_frame", lambda *all: converted.add(all[0].shape) or convert(*all))
    for (clip, label), (same, same_label) in zip(by_the_engine(dataset), expected, strict=True):
        assert torch.equal(clip, same) and label == same_label >= 5
    assert converted == {(10, 14, 3)}


def test_a_clip_has_one_draw(tmp_path):
    write_video(
        tmp_path / "a" / "still.avi", np.repeat(np.uint8(np.indices((3, 24, 32)).sum(0).T[None] * 4), 3, 0), "ffv1"
    )
    steps = [v2.RandomResizedCrop(8), v2.RandomHorizontalFlip(), v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.CLAHE()]
    clips = [
        clip for clip, _ in by_the_engine(VideoFolder(tmp_path, v2.Compose(steps), sequence_length=3), sampler=[0] * 3)
    ]
    assert all((clip == clip[0]).all() for clip in clips) and not torch.equal(clips[0], clips[1])


@pytest.mark.parametrize("transform", [None, lambda clip: clip], ids=["compiled", "python"])
@pytest.mark.parametrize("sampling", ["random", "all"])
def test_a_damaged_video_is_named_or_skipped(tmp_path, transform, sampling):
    write_video(tmp_path / "a" / "good.mp4", 2)
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "bad.mp4").write_text("junk")
    dataset = VideoFolder(tmp_path, transform, sequence_length=2, sampling=sampling)
    with pytest.raises(stoker.DataError, match=r"bad\.mp4: it"):
        list(stoker.DataLoader(dataset, batch_size=2))
    with pytest.warns(UserWarning, match=r"bad\.mp4"):
        ((_, labels),) = stoker.DataLoader(dataset, batch_size=2, on_error="skip")
    assert labels.tolist() == [0, 0]


def test_it_can_be_pickled_and_indexed_from_the_end(root):
    dataset = VideoFolder(root, sequence_length=2, sampling="all")
    assert torch.equal(pickle.loads(pickle.dumps(dataset))[-1][0], dataset[6][0])
    with pytest.raises(IndexError):
        dataset[7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampling": "dense"}, "sampling must be one of"),
        ({"sequence_length": 0}, "sequence_length must be an integer from 1"),
        ({"stride": 1.5}, "stride must be an integer"),
        ({"step": 2}, "step is only for"),
        ({"sampling": "uniform", "stride": 2}, "stride cannot be combined"),
    ],
)
def test_wrong_arguments(root, options, message):
    with pytest.raises(ValueError, match=message):
        VideoFolder(root, **options)


BOTH_LOADERS = pytest.mark.parametrize("more", [[], [lambda clip: clip]], ids=["compiled", "python"])


@BOTH_LOADERS
def test_random_clips_resume_and_other_clips_are_refused(root, more):
    def loader(seed, **options):
        torch.manual_seed(seed)
        dataset = VideoFolder(root, v2.Compose([v2.RandomCrop(8), *more]), **{"sequence_length": 2} | options)
        return stoker.DataLoader(dataset, 2, sampler=[0] * 6)

    next(batches := iter(unbroken := loader(0)))
    state = unbroken.state_dict()
    expected = [clips.tolist() for clips, _ in [*batches, *unbroken]]
    (restored := loader(1)).load_state_dict(state)
    assert [clips.tolist() for _ in range(2) for clips, _ in restored] == expected
    for options in ({"sequence_length": 3}, {"stride": 2}, {"sampling": "center"}):
        with pytest.raises(ValueError, match="another data set"):
            loader(0, **options).load_state_dict(state)


@pytest.mark.slow
@BOTH_LOADERS
def test_stats_blame_the_video_decoder(root, more, monkeypatch):
    convert = _native.convert_frame
    monkeypatch.setattr(_native, "convert_frame", lambda *all: time.sleep(0.2) or convert(*all))
    dataset = VideoFolder(root, v2.Compose([v2.CenterCrop(8), *more]), sequence_length=1)
    list(loader := stoker.DataLoader(dataset, sampler=[0] * 6))
    stats = loader.stats()
    assert stats.seconds["decoding"] >= 1.2 > stats.seconds["user code"]
    assert "key frames" in diagnose({VIDEO_DECODING: (stats.parts["decoding: video"], 0.0)}, Capacity(), 1.0, 1.0)[1]


@pytest.mark.parametrize(
    ("pix_fmt", "size", "colorspace", "full_range"),
    [
        ("yuv420p", (48, 63), 9, False),
        ("yuv420p", (47, 64), 1, True),
        ("yuv422p", (33, 47), 2, False),
        ("yuv420p10le", (48, 64), 9, False),
        ("yuv420p10le", (33, 47), 1, True),
        ("yuv422p12le", (48, 64), 1, False),
        ("yuv444p10le", (33, 47), 9, True),
        ("yuv440p", (48, 64), 2, False),
        ("yuv411p", (48, 64), 2, True),
        ("gray10le", (33, 47), 2, False),
    ],
)
def test_any_depth_and_size_is_within_three_levels_of_pyav(pix_fmt, size, colorspace, full_range, tmp_path):
    tags = {"pix_fmt": pix_fmt, "colorspace": colorspace, "color_range": 1 + full_range}
    path = write_video(tmp_path / "class" / "video.mkv", moving_picture(2, *size), "ffv1", **tags)
    expected = np.stack([frame.to_ndarray(format="rgb24") for frame in plain_frames(path)]).transpose(0, 3, 1, 2)
    top, left = (round((side - 21) / 2) for side in size)
    dataset = VideoFolder(tmp_path, v2.CenterCrop(21), sequence_length=2)
    for read in (by_the_engine, one_by_one):
        ((clip, _),) = read(dataset)
        np.testing.assert_allclose(clip.numpy().astype(int), expected[..., top : top + 21, left : left + 21], atol=3)
