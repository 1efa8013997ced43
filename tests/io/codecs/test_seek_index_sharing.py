import contextlib
import json
import os
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from stoker import _native
from stoker._io.codecs.seek_index import start_seek_index
from tests.support import seek_rank
from tests.support.images import jpeg, picture
from tests.support.seek_index import make_group, use_index

pytestmark = pytest.mark.usefixtures("own_index")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(12):
        (folder / f"{seed:02}.jpg").write_bytes(jpeg(picture(120, 160, seed=seed), progressive=seed % 4 == 0))
    return sorted(map(str, folder.iterdir()))


@pytest.fixture
def group():
    return make_group()


class Rank:
    def __init__(self, process):
        self.process = process

    def send(self, paths):
        print(json.dumps(paths), file=self.process.stdin, flush=True)

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def decode(self, paths):
        self.send(paths)
        return self.receive()

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start_rank(group):
    def start(*arguments):
        environment = os.environ | {"STOKER_SEEK_INDEX_GROUP": group, "STOKER_SEEK_INDEX_MIB": "8"}
        command, pipe = [sys.executable, "-P", seek_rank.__file__, *arguments], subprocess.PIPE
        return Rank(stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)))

    with contextlib.ExitStack() as stack:
        yield start


def decode_here(paths):
    return seek_rank.decode_files(seek_rank.decoding(), paths)


def lookups(report):
    return report["hits"], report["misses"]


def list_sockets_of(process):
    return [line for line in Path("/proc/net/unix").read_text().splitlines() if f"-{os.geteuid()}-{process}-" in line]


@pytest.mark.slow
def test_ranks_have_all_files_from_the_second_epoch_whoever_ends(start_rank, photos, group):
    expected = decode_here(photos)["checksums"]
    first, second, with_workers = ranks = [start_rank(), start_rank(), start_rank("workers")]
    for number, rank in enumerate(ranks):
        rank.send(photos[number::3])
    assert [lookups(rank.receive()) for rank in ranks] == [(0, 4)] * 3
    for rank in ranks:
        report = rank.decode(photos)
        assert (lookups(report), report["checksums"], report["entries"]) == ((12, 0), expected, 4)
        assert "answered 12 of 12 lookups. It is shared with 2 other processes." in report["text"]

    assert len(list_sockets_of(first.process.pid)) == 1
    first.kill()
    second.process.stdin.close()
    assert second.process.wait(30) == 0
    assert not list_sockets_of(first.process.pid) and not list_sockets_of(second.process.pid)
    assert lookups(with_workers.decode(photos)) == (12, 0)

    use_index(group=group)  # a latecomer, which has met neither of those
    report = decode_here(photos)
    assert (lookups(report), report["checksums"], report["peers"]) == ((12, 0), expected, 1)
    with_workers.kill()
    use_index(group=group)
    assert lookups(decode_here(photos)) == (0, 12)


@pytest.fixture
def idle_rank(photos, group):
    """Has met six photos. It is this process's earlier part, whose announcement is made again."""
    use_index(group=group)
    checksums = decode_here(photos[:6])["checksums"]
    [line] = list_sockets_of(os.getpid())
    use_index()
    with socket.socket(socket.AF_UNIX) as announcement:
        announcement.bind("\0" + line.partition("@")[2])
        yield announcement, checksums


def test_a_peers_part_serves_beyond_its_end(idle_rank, photos, group):
    announcement, checksums = idle_rank
    use_index(group=group)
    for peers in (1, 0):
        report = decode_here(photos[:6])
        assert (lookups(report), report["checksums"], report["peers"]) == ((6, 0), checksums, peers)
        announcement.close()


def test_who_shares(idle_rank, photos, group, tmp_path, monkeypatch):
    def count_hits(script, **settings):
        monkeypatch.setattr(sys, "argv", [script, "--rank=1"])
        start_seek_index({f"STOKER_SEEK_INDEX_{name}": value for name, value in settings.items()})
        report = decode_here(photos[:6])
        assert (report["peers"], report["problem"]) == (bool(report["hits"]), "")
        return report["hits"]

    monkeypatch.delattr(sys, "ps1", raising=False)  # IPython leaves it behind
    assert count_hits(f"/any/folder/{group}") == count_hits("other.py", GROUP=group) == 6
    assert count_hits(f"/{group}/{group}.py") == count_hits(group, GROUP=make_group()) == 0
    assert count_hits(group, DIR=str(tmp_path)) == 0
    monkeypatch.setattr(sys, "ps1", "In : ", raising=False)  # all notebooks run one script
    assert count_hits(group) == 0


@pytest.mark.slow
def test_the_limits_of_a_part_and_of_the_address_space(start_rank, photos, group):
    rank = start_rank()
    rank.decode(photos[:6])
    # A part that is full keeps no other from growing, and still finds what the others add.
    _native.start_seek_index(500, b"", group=group.encode().hex())
    assert 0 < (entries := decode_here(photos)["entries"]) < 6
    assert lookups(rank.decode(photos)) == (6 + entries, 6 - entries)
    assert lookups(decode_here(photos)) == (12, 0)

    start_seek_index({"STOKER_SEEK_INDEX_MIB": str(2**19), "STOKER_SEEK_INDEX_GROUP": group})
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (2**41, limits[1]))
    try:
        report = decode_here(photos)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert lookups(report) == (0, 12) and "ulimit -v" in report["problem"] and "cannot be shared" in report["text"]


def test_nothing_is_announced_before_the_first_lookup(photos, group):
    start_seek_index({"STOKER_SEEK_INDEX_GROUP": group})
    assert not list_sockets_of(os.getpid())
    decode_here(photos[:1])
    assert len(list_sockets_of(os.getpid())) == 1
