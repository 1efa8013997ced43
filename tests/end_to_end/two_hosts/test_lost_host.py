"""Ray and torchrun across two hosts, of which one vanishes in the middle of an epoch."""

import collections
import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.end_to_end.two_hosts.torchrun_rank import KINDS, SHARED_STEPS
from tests.support.hosts import PATIENCE, explain_missing_support, two_hosts, wait_for
from tests.support.loading import write_numbered
from tests.support.parity import require
from tests.support.paths import ROOT
from tests.support.ray_clusters import isolate_ray

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
SAMPLES, EPOCH_STEPS = 20, 5


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    if reason := explain_missing_support():
        pytest.skip(reason)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    write_numbered(tmp_path / "photos", SAMPLES)
    # Ray's sockets need a short path. The folder must outlast the programs that write to it.
    with tempfile.TemporaryDirectory(prefix="ray") as home, two_hosts(tmp_path) as both:
        for name, value in (isolate_ray(home) | {"TMPDIR": home}).items():
            monkeypatch.setenv(name, value)
        yield both


def lose_far_host(hosts, programs, signs):
    """Runs a program on each, and removes the far one when those files have appeared. The near one must succeed."""
    started = [host.start(sys.executable, HERE / program) for host, program in zip(hosts, programs, strict=True)]
    for sign in signs:
        wait_for(sign, *started)
    hosts[1].vanish()
    sign.with_name("gone").touch()
    assert started[0].wait(PATIENCE) == 0


def test_ray_makes_the_lost_batches_on_the_other_host(hosts, tmp_path):
    """The host goes while it makes a batch of each kind. The driver compares every batch with a local run's."""
    require("ray")
    lose_far_host(hosts, ["ray_driver.py", "ray_node.py"], [tmp_path / f"{kind}.paused" for kind in KINDS])


def test_torchrun_delivers_every_sample_once_when_a_host_joins_and_is_lost(hosts, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "eth0")
    monkeypatch.setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")
    lose_far_host(hosts, ["torchrun_agent.py"] * 2, [tmp_path / f"rank{rank}.paused" for rank in range(2)])

    logs = {path.stem: [*map(json.loads, path.read_text().splitlines())] for path in tmp_path.glob("*.jsonl")}
    steps = {name: sorted({step for _, step, _ in log}) for name, log in logs.items()}
    alone = [step for step in range(1, 2 * EPOCH_STEPS + 1) if step not in SHARED_STEPS]
    assert steps == {"rank0of2": SHARED_STEPS, "rank1of2": SHARED_STEPS, "rank0of1": alone}
    epochs = collections.defaultdict(list)
    for log in logs.values():
        for kind, step, labels in log:
            epochs[kind, (step - 1) // EPOCH_STEPS] += labels
    assert {key: sorted(labels) for key, labels in epochs.items()} == {
        (kind, epoch): [*range(SAMPLES)] for kind in KINDS for epoch in range(2)
    }
