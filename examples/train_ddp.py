"""Trains with DistributedDataParallel: torchrun --nproc-per-node 2 train_ddp.py FOLDER [pipeline|loader]"""

import itertools
import sys

import torch
import torch.distributed as dist

import stoker
from stoker import datasets, fn, types
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2

BATCH_SIZE, SIZE, CLASSES = 2, 32, 10


@stoker.pipeline_def(batch_size=BATCH_SIZE, num_threads=2, seed=1)
def training(folder):
    shard = {"shard_id": dist.get_rank(), "num_shards": dist.get_world_size()}
    files, labels = fn.readers.file(file_root=folder, shuffle_after_epoch=True, name="Reader", **shard)
    images = fn.crop_mirror_normalize(fn.random_resized_crop(fn.decoders.image(files), size=SIZE), mean=128, std=64)
    return images, fn.cast(labels[0], dtype=types.INT64)


def epochs_of_pipeline(folder):
    batches = DALIGenericIterator(training(folder), ["images", "labels"], reader_name="Reader")
    while True:
        yield (batch.values() for (batch,) in batches)


def epochs_of_loader(folder):
    steps = [v2.RandomResizedCrop(SIZE), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    transform = v2.Compose([*steps, v2.Normalize([0.5] * 3, [0.25] * 3)])
    sampler = torch.utils.data.DistributedSampler(photos := datasets.ImageFolder(folder, transform))
    loader = stoker.DataLoader(photos, BATCH_SIZE, sampler=sampler, num_workers=2)
    for epoch in itertools.count():
        sampler.set_epoch(epoch)
        yield loader


EPOCHS = {"pipeline": epochs_of_pipeline, "loader": epochs_of_loader}


def train(folder, kind="pipeline", epochs=10):
    """Returns the model and its last loss."""
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, CLASSES))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    for batches in itertools.islice(EPOCHS[kind](folder), epochs):
        for images, labels in batches:
            loss = torch.nn.functional.cross_entropy(model(images.mean((2, 3))), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return model.module, loss.item()


if __name__ == "__main__":
    dist.init_process_group("gloo")
    print(f"rank {dist.get_rank()} ends with loss {train(*sys.argv[1:])[1]:.3f}")
    dist.destroy_process_group()
