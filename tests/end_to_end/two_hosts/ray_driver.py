"""The head of a Ray cluster, and a program that takes batches from both hosts until the test removes the far one."""

import itertools
import os
import socket
import threading
import warnings
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import ray
import torch

import stoker
from stoker import datasets, fn
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.plugin.ray import distribute
from stoker.transforms import v2
from tests.end_to_end.two_hosts.ray_node import ROOM
from tests.support.hosts import ADDRESSES, wait_for

HEALTH_CHECKS = {"initial_delay_ms": 0, "period_ms": 1000, "timeout_ms": 3000, "failure_threshold": 4}
FOLDER = Path.cwd()
SIZE = 128  # such a batch crosses through the object stores, and not inside a reply


def is_far(kind, _=None):
    """Runs in the actors, for each batch. Its waits decide which host makes what, however fast each one is."""
    host, sign = socket.gethostname(), lambda name: FOLDER / f"{kind}.{name}"
    sign(host).touch()
    for other in ADDRESSES:
        wait_for(sign(other))
    if sign("midway").exists():
        if host == "far":
            sign("paused").touch()
            threading.Event().wait()  # this batch is lost with the host
        wait_for(sign("paused"))
    return np.int64(host == "far")


def nowhere(_=None):
    return np.int64(0)


@stoker.pipeline_def(batch_size=1, num_threads=1, seed=1)
def training(tell_host):
    files, labels = fn.readers.file(file_root=FOLDER / "photos", shuffle_after_epoch=True, name="Reader")
    images = fn.crop_mirror_normalize(fn.random_resized_crop(fn.decoders.image(files), size=SIZE))
    return images, labels, fn.python_function(labels, function=tell_host)


def make_loader(tell_host):
    def collate(samples):
        return *torch.utils.data.default_collate(samples), tell_host()

    steps = [v2.RandomResizedCrop(SIZE), v2.ToImage(), v2.ToDtype(torch.float32)]
    photos, generator = datasets.ImageFolder(FOLDER / "photos", v2.Compose(steps)), torch.Generator().manual_seed(1)
    return stoker.DataLoader(photos, shuffle=True, collate_fn=collate, generator=generator)


def compare_epoch(remote, local):
    """Yields whether the far host has made each batch."""
    for pair in zip(remote, local, strict=True):
        (*got, host), (*expected, _) = (batch[0].values() if isinstance(batch[0], dict) else batch for batch in pair)
        assert all(map(torch.equal, got, expected))
        yield bool(host)


def check(kind):
    make = make_loader if kind == "loader" else training
    remote = distribute(partial(make, partial(is_far, kind)), 2, actor_options={"resources": {kind: 1}})
    pair = [remote, make(nowhere)]
    if kind == "pipeline":
        pair = [DALIGenericIterator(pipe, ["images", "labels", "host"], reader_name="Reader") for pipe in pair]
    assert set(compare_epoch(*pair)) == {False, True}

    epoch = compare_epoch(*pair)
    hosts = [*itertools.islice(epoch, 6)]
    Path(f"{kind}.midway").touch()
    hosts += epoch
    assert Path(f"{kind}.paused").exists()
    assert len(hosts) == len(os.listdir("photos"))
    assert not any(compare_epoch(*pair))
    assert "2 Ray actor(s) (1 running now)" in remote.explain()


if __name__ == "__main__":
    settings = {f"health_check_{name}": value for name, value in HEALTH_CHECKS.items()}
    place = {"_node_ip_address": ADDRESSES["near"], "_temp_dir": os.environ["HOME"]}
    ray.init("local", **ROOM, **place, include_dashboard=False, _system_config=settings)
    Path("address.new").write_text(ray.get_runtime_context().gcs_address)
    Path("address.new").rename("address")
    warnings.filterwarnings("ignore", "The actors need")  # the far host is still starting
    with ThreadPool(2) as threads:  # both wait for a lost batch at once, and the first failure ends the program
        list(threads.imap_unordered(check, ["loader", "pipeline"]))
