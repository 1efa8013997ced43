"""Ray and torchrun across two hosts, of which one vanishes in the middle of an epoch."""

import collections
import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.end_to_end.two_hosts.elastic_rank import KINDS, LAST_SHARED_STEP
from tests.support.hosts import PATIENCE, two_hosts, wait_for
from tests.support.loading import write_numbered
from tests.support.parity import require
from tests.support.paths import ROOT
from tests.support.ray_clusters import isolate_ray

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
SAMPLES = 24


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    write_numbered(tmp_path / "photos", SAMPLES)
    # Ray's sockets need a short path. The folder must outlast the programs that write to it.
    with tempfile.TemporaryDirectory(prefix="ray") as home, two_hosts(tmp_path) as both:
        for name, value in isolate_ray(home).items():
            monkeypatch.setenv(name, value)
        yield both


def take_away(far, survivor, folder):
    wait_for(folder / "paused", survivor)
    far.vanish()
    (folder / "gone").touch()
    assert survivor.wait(PATIENCE) == 0


def test_ray_makes_the_lost_batches_on_the_other_host(hosts, tmp_path):
    """The driver compares each batch with a local run's."""
    require("ray")
    near, far = hosts
    driver = near.start(sys.executable, HERE / "ray_driver.py")
    wait_for(tmp_path / "address", driver)
    far.start(sys.executable, HERE / "ray_node.py")
    take_away(far, driver, tmp_path)


def test_torchrun_goes_on_with_a_smaller_world_and_every_sample_once(hosts, tmp_path):
    near, far = hosts
    # The second rendezvous ends when the far host's heartbeats have been missed.
    settings = "keep_alive_interval=1,keep_alive_max_attempt=5,last_call_timeout=3"
    agents = [
        host.start(
            *(sys.executable, "-m", "torch.distributed.run", "--nnodes", "1:2", "--max-restarts", 3),
            *("--rdzv-backend", "c10d", "--rdzv-endpoint", f"{near.address}:29400", "--local-addr", host.address),
            *("--rdzv-conf", f"{settings},is_host={host is near}"),
            HERE / "elastic_rank.py",
            GLOO_SOCKET_IFNAME="eth0",
        )
        for host in hosts
    ]
    take_away(far, agents[0], tmp_path)

    logs = {path.stem: [*map(json.loads, path.read_text().splitlines())] for path in tmp_path.glob("*.jsonl")}
    steps = {name: sorted({step for _, step, _ in log}) for name, log in logs.items()}
    before, after = [*range(1, LAST_SHARED_STEP + 1)], [*range(LAST_SHARED_STEP + 1, 13)]
    assert steps == {"rank0of2": before, "rank1of2": before, "rank0of1": after}
    epochs = collections.defaultdict(list)
    for log in logs.values():
        for kind, step, labels in log:
            epochs[kind, (step - 1) // 6] += labels
    assert {key: sorted(labels) for key, labels in epochs.items()} == {
        (kind, epoch): [*range(SAMPLES)] for kind in KINDS for epoch in range(2)
    }
