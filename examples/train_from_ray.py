"""Trains a PyTorch model here, on batches that Ray actors make: python train_from_ray.py FOLDER ADDRESS

ADDRESS is that of a Ray cluster whose machines can read FOLDER, which may be a URL.
"""

import functools
import sys

import ray
import torch

from stoker import fn, pipeline_def, types
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.plugin.ray import distribute

CLASSES = 10


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def training(folder):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="Reader")
    images = fn.random_resized_crop(fn.decoders.image(files), size=32)
    images = fn.crop_mirror_normalize(images, mean=128, std=64, mirror=fn.random.coin_flip(), dtype=types.FLOAT)
    return images, fn.cast(labels[0], dtype=types.INT64)


def train(folder, epochs=10, actors=2):
    """Returns each epoch's last loss."""
    pipe = distribute(functools.partial(training, folder), actors)
    batches = DALIGenericIterator(pipe, ["images", "labels"], reader_name="Reader")
    model, losses = torch.nn.Linear(3, CLASSES), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    for _ in range(epochs):
        for (batch,) in batches:
            loss = torch.nn.functional.cross_entropy(model(batch["images"].mean((2, 3))), batch["labels"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    ray.init(sys.argv[2])
    print(train(sys.argv[1]))
