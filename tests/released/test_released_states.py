"""Every release's checkpoints, loader states and indexes are still used, and bench.json keeps its form."""

import hashlib
import json
import os
import shutil
import struct
import zlib
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest
import torch

from tests.released import sample_runs as runs
from tests.released.releases import RELEASES, sample_files, states  # noqa: F401
from tests.released.sample_runs import AFTER, BEFORE

pytestmark = pytest.mark.usefixtures("sample_files")


def stored(kind):
    return [
        pytest.param(name.partition(": ")[2], entry, id=f"{version}-{name}")
        for version in RELEASES
        for name, entry in states(version).items()
        if name.startswith(kind)
    ]


def assert_goes_on(resumed, unbroken, entry):
    assert [step[0] for step in resumed] == entry["next"]
    assert resumed == unbroken[BEFORE:] != unbroken[:AFTER]


@pytest.mark.parametrize(("name", "entry"), stored("pipeline"))
def test_a_pipeline_goes_on(name, entry):
    unbroken = runs.batches(runs.pipeline(name), BEFORE + AFTER)
    assert_goes_on(runs.batches(runs.pipeline(name, entry["checkpoint"].encode()), AFTER), unbroken, entry)
    (pipe := runs.pipeline(name)).load_state_dict(entry["state"])
    assert_goes_on(runs.batches(pipe, AFTER), unbroken, entry)


def test_another_pipeline_refuses_the_checkpoint():
    checkpoint = states("0.1.0")["pipeline: training"]["checkpoint"].encode()
    with pytest.raises(ValueError, match="other operators"):
        runs.pipeline("across samples", checkpoint).run()


@pytest.mark.parametrize(("name", "entry"), stored("iterator"))
def test_an_iterator_goes_on(name, entry):
    unbroken = runs.steps(runs.iterator(name), BEFORE + AFTER)
    checkpoints = [checkpoint.encode() for checkpoint in entry["checkpoints"]]
    assert_goes_on(runs.steps(runs.iterator(name, checkpoints), AFTER), unbroken, entry)
    (iterator := runs.iterator(name)).load_state_dict(entry["state"])
    assert_goes_on(runs.steps(iterator, AFTER), unbroken, entry)


@pytest.mark.parametrize(("name", "entry"), stored("loader"))
def test_a_loader_goes_on(name, entry):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        unbroken = runs.loaded(iter(runs.LOADERS[name]()), BEFORE + AFTER)
        torch.manual_seed(1)
        (loader := runs.LOADERS[name]()).load_state_dict(entry["state"])
        assert_goes_on(runs.loaded(iter(loader), AFTER), unbroken, entry)


def files_in(folder):
    """A file that is written again, even with the same content, differs."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.mark.slow
@pytest.mark.parametrize("version", RELEASES)
def test_the_seek_folder_is_used(version, tmp_path):
    photo, hits = (
        RELEASES[version] / "photo.jpg",
        "from stoker import _native; print(_native.seek_index_counts()['hits'])",
    )
    before = files_in(shutil.copytree(RELEASES[version] / "seek", tmp_path / "seek"))
    window, printed = runs.decode_window(photo, tmp_path / "seek", hits)
    assert int(printed) > 0
    assert files_in(tmp_path / "seek") == before
    with PIL.Image.open(photo) as whole:
        np.testing.assert_array_equal(window, np.asarray(whole)[70:110, 40:100])


def place_index(folder, video, cache, *, for_this_copy):
    """Puts the stored index where a release would look for it.

    Its header says which file it belongs to, by inode and times, and which FFmpeg wrote it. No stored copy can match
    those, so they and the checksum are replaced.
    """
    content = bytearray((folder / "video.index").read_bytes())
    if for_this_copy:
        status, ffmpeg = video.stat(), av.library_versions["libavformat"][0]
        identity = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        struct.pack_into("<IqqqQ", content, 12, ffmpeg, *identity)
        content[-4:] = zlib.crc32(content[:-4]).to_bytes(4, "little")
    name = hashlib.blake2b(os.fsencode(video), digest_size=16).hexdigest()
    (place := cache / "video" / name[:2] / name[2:]).parent.mkdir(parents=True)
    place.write_bytes(content)


@pytest.mark.parametrize("version", RELEASES)
def test_the_video_index_is_used(version, tmp_path, monkeypatch):
    clips = {}
    for fits in (True, False):
        video, cache = tmp_path / f"{fits}.mp4", tmp_path / f"cache-{fits}"
        shutil.copyfile(RELEASES[version] / "video.mp4", video)
        place_index(RELEASES[version], video, cache, for_this_copy=fits)
        monkeypatch.setenv("STOKER_CACHE_DIR", str(cache))
        before = files_in(cache)
        clips[fits] = runs.read_clip(video)
        assert (files_in(cache) == before) == fits
    assert clips[True].shape == (3, 48, 64, 3)
    np.testing.assert_array_equal(clips[True], clips[False])


def fields_of(value, path=""):
    """Each field's path and type. A field that the release left null may have any."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields_of(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, f"{path}[]")}
    return {path} if value is None else {path, f"{path}: {type(value).__name__}"}


@pytest.mark.slow
def test_bench_json_keeps_its_fields():
    """Nothing in stoker reads the file. Users' scripts do, so what they find in an old one must be in a new one."""
    runs.run_bench()
    new = json.loads(Path("bench.json").read_text())
    for folder in RELEASES.values():
        old = json.loads((folder / "bench.json").read_text())
        assert fields_of(old) - fields_of(new) == set()
        assert (new["version"], new["results"][0]["library"]) == (old["version"], old["results"][0]["library"])
