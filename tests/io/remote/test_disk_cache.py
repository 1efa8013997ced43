import errno
import fcntl
import functools
import hashlib
import itertools
import os
import pickle
import random
import re
import resource
import shutil
import sys
import time
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stoker
from stoker import _native, fn
from stoker._core import run_start
from stoker._core.batch import view_bytes
from stoker._io.remote.cache import disk_cache, quota
from stoker._io.remote.cache.names import hash_url
from stoker._io.remote.download import download
from stoker._io.remote.files import RemoteDocument, RemoteFile
from tests.support import parquet_files, records, stores, videos

MIB = 2**20


class Site:
    """A web server's folder, and the requests for it."""

    def __init__(self, server):
        self.server, self.gives_versions, self.methods = server, True, []
        server.interfere = self._add_version

    def _add_version(self, handler):
        self.methods.append(handler.command)
        file = self.server.folder / handler.path[1:].partition("?")[0]
        has_version = self.gives_versions and file.is_file()
        tag = f'"{hashlib.md5(file.read_bytes()).hexdigest()}"' if has_version else None
        handler.answer = functools.partial(type(handler).answer, handler, ETag=tag)

    def put(self, name, content):
        (self.server.folder / name).write_bytes(content)
        return f"{self.server.url}/{name}"

    def put_many(self, prefix, count, size=40_000):
        contents = {f"{prefix}{number}": random.Random(f"{prefix}{number}").randbytes(size) for number in range(count)}
        return {self.put(name, content): content for name, content in contents.items()}

    def take_requests(self):
        """How many for bytes, and how many checks, since the last call."""
        methods, self.methods = self.methods, []
        return methods.count("GET"), methods.count("HEAD")


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    with stores.WebServer(tmp_path / "site") as server:
        yield Site(server)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def start_run(monkeypatch, cache):
    """Calling it stands for starting the program again."""

    def start(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"STOKER_REMOTE_CACHE_{name.upper()}", str(value))
        monkeypatch.setattr(run_start, "_start", time.time())
        disk_cache._open_disk_cache.cache_clear()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The server's port would make the entries' buckets a matter of chance.
    monkeypatch.setattr(disk_cache, "hash_url", lambda url, endpoint: hash_url(re.sub(r":\d+/", "/", url), endpoint))
    start(dir=cache, mib=64)
    return start


def fetch_rows(urls, *ranges):
    arrays = (*map(np.array, ranges), np.zeros(len(urls), np.int64)) if ranges else None
    got = download(dict(enumerate(urls)), len(urls), lambda: None, arrays)
    rows = zip(got.fetched.tolist(), got.lengths.tolist(), strict=True)
    return [got.failures.get(row) or view_bytes(*where, got).tobytes() for row, where in enumerate(rows)]


def check_epoch(files, seed=None):
    urls = [*files] if seed is None else random.Random(seed).sample([*files], len(files))
    for start in range(0, len(urls), 8):
        assert fetch_rows(urls[start : start + 8]) == [files[url] for url in urls[start : start + 8]]


def measure(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def list_entries(cache):
    return sorted(cache.glob("remote-v1/??/*"))


def test_a_file_is_fetched_once_and_checked_once_in_each_run(site, start_run):
    files = site.put_many("a", 5) | site.put_many("b", 1, 1)
    for expected in [(6, 0), (0, 0)]:
        check_epoch(files)
        assert site.take_requests() == expected
    files[site.put("a0", b"x" * 40_000)] = b"x" * 40_000
    start_run()
    for expected in [(1, 6), (0, 0)]:
        check_epoch(files)
        assert site.take_requests() == expected
    for expected in [(1, 0), (0, 0)]:
        check_epoch({site.put("empty", b""): b""})
        assert site.take_requests() == expected
    (site.server.folder / "a1").unlink()
    start_run()
    assert "cannot be read" in fetch_rows([f"{site.server.url}/a1"])[0]


def test_a_maximum_age_replaces_the_check_in_each_run(site, start_run):
    check_epoch({(url := site.put("a", b"old")): b"old"})
    site.put("a", b"new")
    start_run(max_age="inf")
    assert (fetch_rows([url]), site.take_requests()) == ([b"old"], (1, 0))
    start_run(max_age=0)
    assert fetch_rows([url]) == [b"new"]
    site.put("a", b"now")
    assert fetch_rows([url]) == [b"now"]


def test_a_file_without_a_version_lasts_for_one_run(site, start_run):
    site.gives_versions = False
    for content in (b"old", b"new"):
        url = site.put("a", content)
        start_run()
        assert (fetch_rows([url]) + fetch_rows([url]), site.take_requests()) == ([content] * 2, (1, 0))


def test_ranges_are_found_however_they_were_merged(site):
    rng = random.Random(0)
    url = site.put("a", content := rng.randbytes(600_001))
    cuts = [0, *sorted(rng.sample(range(len(content)), 79)), len(content)]
    spans = [(start, min(end - start, 9000)) for start, end in itertools.pairwise(cuts)]
    for epoch in range(3):
        rng.shuffle(spans)
        for first in range(0, len(spans), size := 5 + 20 * epoch):
            batch = spans[first : first + size]
            found = fetch_rows([url] * len(batch), *zip(*batch, strict=True), [len(content)] * len(batch))
            assert found == [content[start : start + length] for start, length in batch]
        assert (site.take_requests() == (0, 0)) == (epoch > 0)
    for _ in range(2):  # of a file whose size is not known
        assert fetch_rows([url], [599_000], [5000], [-1]) == [content[599_000:]]
    assert sum(site.take_requests()) <= 1


def test_a_range_of_a_new_version_ends_the_old_one(site):
    url = site.put("a", b"a" * 50_000)
    assert fetch_rows([url], [0], [10], [50_000]) == [b"a" * 10]
    site.put("a", b"b" * 50_000)
    assert fetch_rows([url], [40_000], [10], [50_000]) == fetch_rows([url], [0], [10], [50_000]) == [b"b" * 10]
    site.put("a", b"c" * 50_000)
    assert RemoteFile(url).at(0, 10).tobytes() == b"c" * 10  # opening a file always asks


def test_another_scheme_gets_its_versions_when_it_is_opened(start_run, tmp_path, monkeypatch):
    from fsspec.implementations.local import LocalFileSystem

    calls, cat_file = [], LocalFileSystem.cat_file
    monkeypatch.setattr(LocalFileSystem, "cat_file", lambda *a, **k: calls.append(a) or cat_file(*a, **k))
    for content, written, reads in [(b"a", 1, 1), (b"a", 1, 1), (b"b", 2, 2)]:
        (tmp_path / "file").write_bytes(content * 9000)
        os.utime(tmp_path / "file", (written, written))
        start_run()
        file = RemoteFile(f"file://{tmp_path}/file")
        assert (file.at(5000, 3).tobytes(), file.served_version, len(calls)) == (content * 3, 0, reads)


def test_a_document_through_fsspec_is_not_taken_for_replaced(tmp_path):
    (tmp_path / "file").write_bytes(content := random.Random(0).randbytes(351_000))
    file = RemoteDocument(f"file://{tmp_path}/file")
    assert file.read(70_000) + file.read(9000) + file.read() == content  # the second is widened past the end


@pytest.mark.slow
def test_readers_are_local_in_later_epochs_and_runs(site, start_run, tmp_path):
    samples = [random.Random(number).randbytes(9000) for number in range(24)]
    tar = site.put("a.tar", records.tar([(f"{number}.bin", sample) for number, sample in enumerate(samples)]))
    for name, options in {"plain": {"compression": "none", "use_dictionary": False}, "packed": {}}.items():
        parquet_files.write(site.server.folder / name, parquet_files.make_table(range(24), 3000), **options)
    videos.write_video(site.server.folder / "a.mp4", 24)

    @stoker.pipeline_def(batch_size=24, num_threads=1, seed=0, exec_pipelined=False)
    def define(root):
        return (
            fn.readers.webdataset(paths=f"{root}/a.tar", ext="bin", random_shuffle=True),
            fn.readers.parquet(paths=f"{root}/plain", columns="image", random_shuffle=True),
            fn.readers.parquet(paths=f"{root}/packed", columns="image", random_shuffle=True),
            fn.experimental.readers.video(filenames=[f"{root}/a.mp4"], sequence_length=1, random_shuffle=True),
        )

    def run(pipe):
        return [[np.array(sample).tobytes() for sample in output] for output in pipe.run()]

    local = define(site.server.folder)
    expected = [run(local) for _ in range(2)]
    for is_first in (True, False):
        start_run()
        pipe = define(tar.rpartition("/")[0])
        assert run(pipe) == expected[0] and bool(site.take_requests()[0]) == is_first
        assert run(pipe) == expected[1] and site.take_requests() == (0, 0)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_loaders_workers_find_what_earlier_ones_fetched(site, cache):
    from tests.support.record_sets import make_samples, write_records

    write_records(site.server.folder, "WebDataset", make_samples(6), files=1)
    dataset = stoker.datasets.WebDataset(f"{site.server.url}/part-00.tar", np.array, target="cls")
    loader = stoker.DataLoader(dataset, 1, num_workers=2, multiprocessing_context="fork")
    shutil.rmtree(cache)  # making the index has read it all
    for is_first in (True, False):
        site.take_requests()
        assert [(int(image[0, 0, 0, 0]), int(label)) for image, label in loader] == [(10 * n, n) for n in range(6)]
        assert (site.take_requests() != (0, 0)) == is_first


def test_a_spawned_worker_belongs_to_its_parents_run(start_run):
    handover, start = pickle.dumps(run_start.RunStartHandover()), run_start.get_run_start()
    start_run()
    pickle.loads(handover)
    assert run_start.get_run_start() == start


@pytest.mark.slow
@pytest.mark.parametrize("shuffles", [False, True])
def test_more_than_the_budget_gets_hits_in_proportion(site, start_run, cache, shuffles):
    files = site.put_many("a", 48, 60_000)
    start_run(mib=1)
    for epoch in range(5):
        if epoch > 2:
            start_run()
        check_epoch(files, epoch if shuffles else None)
        assert site.take_requests()[0] <= (48 - 13 * (epoch > 0)) and measure(cache) <= MIB


@pytest.mark.parametrize(("is_new_run", "epochs"), [(True, 1), (False, 3)])
def test_a_new_data_set_replaces_an_old_one(site, start_run, cache, is_new_run, epochs):
    start_run(mib=1)
    check_epoch(site.put_many("old", 24))
    files = site.put_many("new", 16)
    if is_new_run:
        start_run()
    for _ in range(epochs):
        check_epoch(files)
    site.take_requests()
    check_epoch(files)
    assert site.take_requests() == (0, 0) and measure(cache) <= MIB


def test_a_rank_that_starts_late_does_not_protect_the_old_data_set(site, start_run, monkeypatch):
    start_run(mib=1)
    check_epoch(site.put_many("old", 24))
    files = site.put_many("new", 16)
    start_run()
    first_start, shared = run_start.get_run_start(), dict([*files.items()][:1])
    check_epoch(shared)
    start_run()
    check_epoch(shared)
    monkeypatch.setattr(run_start, "_start", first_start)
    for _ in range(2):
        site.take_requests()
        check_epoch(files)
    assert site.take_requests() == (0, 0)


def test_writers_share_the_budget_and_a_lower_one_shrinks_the_folder(site, start_run, cache):
    files = site.put_many("a", 64)
    start_run(mib=2)
    with ThreadPoolExecutor(4) as threads:
        [*threads.map(functools.partial(check_epoch, files), range(4))]
    assert MIB < measure(cache) <= 2 * MIB
    start_run(mib=1)
    check_epoch(files)
    assert 0.8 * MIB < measure(cache) <= MIB


def test_room_that_a_killed_writer_had_reserved_comes_back(site, start_run, monkeypatch):
    files = site.put_many("a", 8, 100_000)
    start_run(mib=1)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(_native, "write_cache_entries", lambda *_: sys.exit())
        check_epoch(files)
    monkeypatch.setattr(quota, "_WRITE_SECONDS", 0)
    for _ in range(4):
        site.take_requests()
        check_epoch(files)
    assert site.take_requests() == (0, 0)


def test_a_full_folder_is_searched_in_small_steps_and_counted_where_it_has_changed(site, start_run, cache, monkeypatch):
    files, scanned, scandir = site.put_many("a", 20, 60_000), [], os.scandir
    monkeypatch.setattr(quota, "_WRITE_SECONDS", 0)
    monkeypatch.setattr(quota, "_MAX_SPARED", 1)
    start_run(mib=1)
    check_epoch(files)
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(path) or scandir(path))
    for url in [*files] * 4:
        scanned.clear()
        fetch_rows([url])
        assert len(scanned) <= 2  # one to count, and one to evict

    start_run()
    monkeypatch.setattr(quota.Quota, "_find_horizon", lambda *_: 0)
    (removed := list_entries(cache)[0]).unlink()
    os.utime(removed.parent, (time.time(),) * 2)  # the file system's own clock may lag
    scanned.clear()
    check_epoch(files)
    assert os.fsencode(removed.parent) in scanned and len(set(scanned)) <= 2


def flip(at):
    return lambda content, other: content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


DAMAGE = {
    "time of check": flip(7),
    "size": flip(32),
    "version": flip(42),
    "checksum": flip(520),
    "bytes": flip(20_000),
    "cut": lambda content, other: content[:-1],
    "cut in the header": lambda content, other: content[:100],
    "empty": lambda content, other: b"",
    "zeros": lambda content, other: content[:8192] + bytes(len(content) - 8192),
    "another's": lambda content, other: other,
    "another's blocks": lambda content, other: content[:512] + other[512:],
}


def test_a_damaged_entry_is_fetched_again_and_repaired(site, cache):
    check_epoch(files := site.put_many("a", 2))
    entry, other = list_entries(cache)
    for name, spoil in DAMAGE.items():
        entry.write_bytes(spoil(entry.read_bytes(), other.read_bytes()))
        site.take_requests()
        for requests in (1, 0):
            check_epoch(files)
            assert sum(site.take_requests()) == requests, name


@pytest.mark.filterwarnings("error")
def test_any_part_of_the_folder_may_be_deleted(site, cache):
    check_epoch(files := site.put_many("a", 4))
    for remove in [
        lambda: shutil.rmtree(cache),
        lambda: shutil.rmtree(list_entries(cache)[0].parent),
        lambda: [list_entries(cache)[0].unlink(), (cache / "remote-v1/quota").write_bytes(b"junk" * 9000)],
    ]:
        remove()
        for _ in range(3):
            site.take_requests()
            check_epoch(files)
        assert site.take_requests() == (0, 0)


def check_warns(files, cause):
    with pytest.warns(RuntimeWarning, match=f"disk cache in .* cannot be written: {cause}") as caught:
        check_epoch(files)
        check_epoch(files)
    assert len(caught) == 1


def test_a_write_that_fails_midway_costs_only_time(site):
    files, limits = site.put_many("a", 3, 100_000), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        check_warns(files, os.strerror(errno.EFBIG))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_is_smaller_than_the_budget_is_not_stuck_with_old_data(site, start_run, cache, monkeypatch):
    def describe_disk(_):
        return types.SimpleNamespace(f_frsize=1, f_blocks=MIB, f_bavail=MIB - measure(cache))

    monkeypatch.setattr(os, "statvfs", describe_disk)
    check_warns(site.put_many("old", 24), "its disk is nearly full")
    start_run()
    check_epoch(files := site.put_many("new", 16))
    site.take_requests()
    check_epoch(files)
    assert site.take_requests() == (0, 0) and measure(cache) < 0.98 * MIB


def test_a_folder_that_cannot_be_made_costs_only_time(site, cache):
    cache.touch()
    check_warns(site.put_many("a", 2), "")


def test_a_stopped_process_does_not_hold_the_others_up(site, cache, monkeypatch):
    check_epoch(kept := site.put_many("a", 2))
    monkeypatch.setattr(quota, "_LOCK_SECONDS", 0.01)
    with open(cache / "remote-v1/quota") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        check_warns(kept | site.put_many("b", 1), "another process keeps it locked")
    assert site.take_requests() == (4, 0)


def test_a_url_that_is_signed_anew_is_the_same_and_no_secret_is_stored(site, cache):
    url = site.put("a", b"content").replace("//", "//user:{}@") + "?id={}&X-Amz-Date={}&X-Amz-Signature={}"
    url += "&X-Amz-Credential=someone"
    for parts, requests in [(("secret", 1, 1, "secret"), 1), (("other", 1, 2, "other"), 0), (("secret", 2, 1, "s"), 1)]:
        assert (fetch_rows([url.format(*parts)]), site.take_requests()) == ([b"content"], (requests, 0))
    assert not any(b"secret" in path.read_bytes() for path in cache.rglob("*") if path.is_file())
    assert hash_url("s3://a/b", "http://one") != hash_url("s3://a/b", "http://two")


@pytest.mark.parametrize(
    ("url", "is_one_object"),
    [
        ("https://a/b?X-Goog-Credential=c&X-Goog-Date={0}&X-Goog-Signature={0}", True),
        ("https://a/b?AWSAccessKeyId=c&Expires={0}&Signature={0}", True),
        ("https://a/b?GoogleAccessId=c&Expires={0}&Signature={0}", True),
        ("https://a/b?Policy={0}&Signature={0}&Key-Pair-Id=c", True),
        ("https://a/b?sv=2024&se={0}&sig={0}", True),
        ("https://a/random?sig={0}", False),
        ("https://a/file?signature={0}", False),
        ("https://a/b?expires={0}", False),
        ("https://a/b?st={0}&AWSAccessKeyId=c&Signature=s", False),
        ("https://a/b?x-amz-version={0}&X-Amz-Credential=c&X-Amz-Signature=s", False),
        ("s3://a/b?sv=2024&sig={0}", False),
    ],
)
def test_only_a_known_way_of_signing_is_left_out_of_the_name(url, is_one_object):
    assert (hash_url(url.format(1), "") == hash_url(url.format(2), "")) == is_one_object


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mib": "2G"}, "STOKER_REMOTE_CACHE_MIB must be a whole number"),
        ({"mib": ""}, "STOKER_REMOTE_CACHE_MIB is not set"),
        ({"dir": ""}, "STOKER_REMOTE_CACHE_DIR is not set"),
        ({"max_age": "nan"}, "STOKER_REMOTE_CACHE_MAX_AGE must be a number of seconds"),
    ],
)
def test_wrong_settings(start_run, settings, message):
    start_run(**settings)
    with pytest.raises(ValueError, match=message):
        disk_cache.get_disk_cache()


def test_a_budget_of_nothing_switches_it_off(site, start_run, cache):
    start_run(mib=0)
    check_epoch(site.put_many("a", 1))
    assert not cache.exists()
