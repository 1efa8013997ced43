"""The head of a Ray cluster, and a program that takes batches from both hosts until the test removes the far one."""

import functools
import os
import socket
import time
import warnings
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

HEALTH_CHECKS = {"initial_delay_ms": 0, "period_ms": 500, "timeout_ms": 2000, "failure_threshold": 4}
PHOTOS = os.path.abspath("photos")
SIZE = 128  # such a batch crosses through the object stores, and not inside a reply


def find_host(_=None):
    return np.int64(socket.gethostname() == "far")


@stoker.pipeline_def(batch_size=2, num_threads=1, seed=1)
def training():
    files, labels = fn.readers.file(file_root=PHOTOS, shuffle_after_epoch=True, name="Reader")
    images = fn.crop_mirror_normalize(fn.random_resized_crop(fn.decoders.image(files), size=SIZE))
    return images, labels, fn.python_function(labels, function=find_host)


def collate(samples):
    return *torch.utils.data.default_collate(samples), find_host()


def make_loader():
    steps = [v2.RandomResizedCrop(SIZE), v2.ToImage(), v2.ToDtype(torch.float32)]
    photos, generator = datasets.ImageFolder(PHOTOS, v2.Compose(steps)), torch.Generator().manual_seed(1)
    return stoker.DataLoader(photos, 2, shuffle=True, collate_fn=collate, generator=generator)


def compare_epoch(remote, local):
    """Yields whether the far host has made each batch."""
    for pair in zip(remote, local, strict=True):
        (*got, host), (*expected, _) = (batch[0].values() if isinstance(batch[0], dict) else batch for batch in pair)
        assert all(map(torch.equal, got, expected))
        yield bool(host.all())


def main():
    settings = {f"health_check_{name}": value for name, value in HEALTH_CHECKS.items()}
    place = {"_node_ip_address": ADDRESSES["near"], "_temp_dir": os.environ["HOME"]}
    ray.init("local", **ROOM, **place, include_dashboard=False, _system_config=settings)
    Path("address.new").write_text(ray.get_runtime_context().gcs_address)
    Path("address.new").rename("address")
    warnings.filterwarnings("ignore", "The actors need")  # the far host is still starting
    iterate = functools.partial(DALIGenericIterator, output_map=["images", "labels", "host"], reader_name="Reader")
    pipe = distribute(training, 2, actor_options={"resources": {"pipeline": 1}})
    loader = distribute(make_loader(), 2, actor_options={"resources": {"loader": 1}})
    pairs = [(loader, make_loader()), (iterate(pipe), iterate(training()))]
    for pair in pairs:  # until both hosts serve
        while len(set(compare_epoch(*pair))) < 2:
            time.sleep(1)

    epochs = [compare_epoch(*pair) for pair in pairs]
    for epoch in epochs * 2:
        next(epoch)
    Path("paused").touch()
    wait_for("gone")
    for epoch, pair in zip(epochs, pairs, strict=True):
        assert len(list(epoch)) == len(pair[0]) - 2
        assert not any(compare_epoch(*pair))
    assert all("2 Ray actor(s) (1 running now)" in remote.explain() for remote in (pipe, loader))


if __name__ == "__main__":
    main()
