"""Trains here, on batches that Ray actors make: python train_from_ray.py FOLDER ADDRESS [pipeline|loader]

ADDRESS is that of a Ray cluster whose machines can read FOLDER, which is an absolute path or a URL.
"""

import functools
import sys

import ray
import torch

import stoker
from stoker import datasets, fn, pipeline_def, types
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.plugin.ray import distribute
from stoker.transforms import v2

CLASSES = 10


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def training(folder):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="Reader")
    images = fn.random_resized_crop(fn.decoders.image(files), size=32)
    images = fn.crop_mirror_normalize(images, mean=128, std=64, mirror=fn.random.coin_flip(), dtype=types.FLOAT)
    return images, fn.cast(labels[0], dtype=types.INT64)


def make_batches(folder, kind, actors):
    if kind == "pipeline":
        pipe = distribute(functools.partial(training, folder), actors)
        return DALIGenericIterator(pipe, ["images", "labels"], reader_name="Reader")
    steps = [v2.RandomResizedCrop(32), v2.RandomHorizontalFlip(), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    photos = datasets.ImageFolder(folder, v2.Compose([*steps, v2.Normalize([0.5] * 3, [0.25] * 3)]))
    return distribute(stoker.DataLoader(photos, batch_size=4, shuffle=True), actors)


def train(folder, kind="pipeline", epochs=10, actors=2):
    """Returns each epoch's last loss."""
    batches = make_batches(folder, kind, actors)
    model, losses = torch.nn.Linear(3, CLASSES), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    for _ in range(epochs):
        for batch in batches:
            images, labels = batch[0].values() if kind == "pipeline" else batch
            loss = torch.nn.functional.cross_entropy(model(images.mean((2, 3))), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    ray.init(sys.argv[2])
    print(train(sys.argv[1], *sys.argv[3:]))
