"""`VideoFolder` with a video that has lost frames, or is replaced."""

import pytest

from stoker import DataError, DataLoader
from stoker._core import suspects
from stoker.datasets import VideoFolder
from tests.support.annotations import find_suspects
from tests.support.videos import write_video


def test_lost_frames_are_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(suspects._NAMED_IN_PROCESS, "_digests", suspects._InheritedSet(suspects.MAX_NAMED)._digests)
    write_video(path := tmp_path / "class" / "a.mkv", 12, gop_size=4, muxing={"cluster_time_limit": "300"})
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b"\x1f\x43\xb6\x75")].ljust(len(content), b"\0"))
    dataset = VideoFolder(tmp_path, sequence_length=2)
    assert "its container is damaged" in find_suspects(lambda: dataset[0])["a.mkv"]
    assert find_suspects(lambda: list(DataLoader(dataset))).keys() == {"a.mkv"}
    with pytest.raises(DataError, match=r"a\.mkv: its container is damaged"):
        list(DataLoader(dataset, strict_decoding=True))


@pytest.mark.parametrize("count", [7, 12])
def test_a_video_that_now_has_other_clips_is_a_bad_sample(count, tmp_path):
    write_video(path := tmp_path / "class" / "a.mp4", 8)
    dataset = VideoFolder(tmp_path, sequence_length=4, sampling="all")
    write_video(path, 11)
    assert len(list(DataLoader(dataset))) == 2
    write_video(path, count)
    for read in (lambda: dataset[1], lambda: list(DataLoader(dataset))):
        with pytest.raises(DataError, match=rf"a\.mp4: .*has changed since.* {count} frames"):
            read()
