"""Trains on one or two hosts, and goes on where it was if one is lost or comes back. Run this on each:

    export TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1
    torchrun --nnodes 1:2 --max-restarts 3 --rdzv-backend c10d --rdzv-endpoint FIRST_HOST:29400 \\
        train_elastic.py FOLDER CHECKPOINT [loader|pipeline]

FOLDER and CHECKPOINT must be on a disk that the hosts share.
"""

import os
import sys
from datetime import timedelta

import torch
import torch.distributed as dist

import stoker
from stoker import datasets, fn, types
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.samplers import ElasticSampler
from stoker.transforms import v2

GLOBAL_BATCH_SIZE, SIZE, CLASSES = 4, 32, 1000


def make_loader(folder, batch_size):
    steps = [v2.RandomResizedCrop(SIZE), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    photos = datasets.ImageFolder(folder, v2.Compose(steps))
    return stoker.DataLoader(photos, batch_size, sampler=ElasticSampler(photos))


@stoker.pipeline_def(num_threads=2, seed=1)
def training(folder):
    shard = {"shard_id": dist.get_rank(), "num_shards": dist.get_world_size()}
    files, labels = fn.readers.file(file_root=folder, shuffle_after_epoch=True, name="Reader", **shard)
    images = fn.crop_mirror_normalize(fn.random_resized_crop(fn.decoders.image(files), size=SIZE), std=255)
    return images, fn.cast(labels[0], dtype=types.INT64)


def make_iterator(folder, batch_size):
    return DALIGenericIterator(training(folder, batch_size=batch_size), ["images", "labels"], reader_name="Reader")


def save(state, path):
    """A step counts once the file has been renamed, so a crash leaves the model and the data at the same step."""
    torch.save(state, f"{path}.new")
    os.replace(f"{path}.new", path)


def train(folder, checkpoint, kind="loader", epochs=2):
    """Yields each step's number, and this rank's labels and loss."""
    make = make_loader if kind == "loader" else make_iterator
    batches, model, step = make(folder, GLOBAL_BATCH_SIZE // dist.get_world_size()), torch.nn.Linear(3, CLASSES), 0
    steps = epochs * len(batches)
    if os.path.exists(checkpoint):
        state = torch.load(checkpoint)
        batches.load_state_dict(state["data"])  # rank 0's, from however many ranks there were
        model.load_state_dict(state["model"])
        step = state["step"]
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    while step < steps:
        for batch in batches:
            images, labels = batch if kind == "loader" else batch[0].values()
            loss = torch.nn.functional.cross_entropy(parallel(images.mean((2, 3))), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            if dist.get_rank() == 0:
                save({"data": batches.state_dict(), "model": model.state_dict(), "step": step}, checkpoint)
            yield step, labels, loss.item()


if __name__ == "__main__":
    # A host that vanishes closes no connection, so the others wait this long before they restart.
    dist.init_process_group("gloo", timeout=timedelta(minutes=1))
    for step, _, loss in train(*sys.argv[1:]):
        print(f"step {step}, rank {dist.get_rank()} of {dist.get_world_size()}: loss {loss:.3f}")
    dist.destroy_process_group()
