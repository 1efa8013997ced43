"""Lightning, and two ranks under torchrun, each from a pipeline and from the DataLoader."""

import importlib
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.support import images
from tests.support.parity import require
from tests.support.paths import ROOT
from tests.support.stores import free_port

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("kind", ["pipeline", "loader"])]
GUESSING = math.log(10)
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Nine, each a class of its own, so that labels tell them apart and two shards differ in size."""
    require("lightning")
    root = tmp_path_factory.mktemp("nine")
    for number in range(9):
        tint = np.uint8([number % 3 * 96, number // 3 * 96, 96])
        (root / str(number)).mkdir()
        (root / str(number) / "0.jpg").write_bytes(images.encode(images.picture(48, 64, seed=number) // 4 + tint))
    return root


@pytest.fixture(scope="module")
def ranks(photos, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("ranks")
    addresses = ["--master-addr", "127.0.0.1", "--local-addr", "127.0.0.1", "--master-port", str(free_port())]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        *addresses,
        "--module",
        "tests.end_to_end.training_runs",
        photos,
        scratch,
    ]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | LOOPBACK, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-5000:]
    return [json.loads((scratch / f"{rank}.json").read_text()) for rank in range(2)]


def assert_resumes(kind, losses, unbroken, resumed, distributed=False):
    first_epoch, _, last_epoch = np.reshape(losses, (3, -1)).mean(axis=1)
    assert last_epoch < first_epoch
    assert len(resumed) == 3
    if kind == "loader":
        # Between epochs Lightning loads no state, and only tells the epoch's number. Only a sampler can use it.
        steps, batches = resumed.pop()
        assert len(batches) == len(unbroken[steps:])
        assert not distributed or labels_in(2, batches) == labels_in(2, unbroken)
    for steps, batches in resumed:
        assert batches == unbroken[steps:], f"after {steps} steps"


def labels_in(epoch, batches):
    return [label for number, _, labels in batches if number == epoch for label in labels]


def test_lightning_trains_and_resumes(kind, photos, tmp_path):
    losses, unbroken, resumed = importlib.import_module("tests.end_to_end.training_runs").lightning_runs(
        photos, tmp_path, kind
    )
    assert all(set(labels_in(epoch, unbroken)) == set(range(9)) for epoch in range(3))
    assert_resumes(kind, losses, unbroken, resumed)


def test_lightning_validates_every_sample_after_its_sanity_check(kind, photos):
    runs, seen = importlib.import_module("tests.end_to_end.training_runs"), []

    class Validating(runs.Classifier):
        val_dataloader = runs.Classifier.train_dataloader

        def on_validation_start(self):
            seen.append(set())

        def validation_step(self, batch, index):
            seen[-1].update((batch[0]["labels"] if kind == "pipeline" else batch[1]).tolist())

    runs.trainer(max_epochs=2, limit_train_batches=2).fit(Validating(photos, kind))
    assert list(map(len, seen)) == [4, 9, 9]


def test_two_ranks_share_every_epoch_and_train_one_model(kind, ranks):
    first, second = (rank[kind] for rank in ranks)
    assert first["weights"] == second["weights"]
    assert first["loss"] + second["loss"] < 2 * GUESSING
    assert first["labels"][0] != first["labels"][1]
    for ours, theirs in zip(first["labels"], second["labels"], strict=True):
        assert len(ours) == len(theirs) <= 6
        assert {*ours, *theirs} == set(range(9))


def test_lightning_resumes_both_ranks_from_the_first_ones_checkpoint(kind, ranks):
    runs = [rank[kind]["lightning"] for rank in ranks]
    for epoch in range(3):
        ours, theirs = (labels_in(epoch, unbroken) for _, unbroken, _ in runs)
        assert len(ours) == len(theirs) <= 6
        assert {*ours, *theirs} == set(range(9))
    for run in runs:
        assert_resumes(kind, *run, distributed=True)
