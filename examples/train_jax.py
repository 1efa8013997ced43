"""Trains a linear classifier on all of JAX's devices: python train_jax.py FOLDER"""

import sys

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from stoker import fn, types
from stoker.plugin.jax import data_iterator

SIZE, CLASSES = 32, 10
sharding = NamedSharding(Mesh(jax.devices(), ("batch",)), PartitionSpec("batch"))


@data_iterator(output_map=["images", "labels"], reader_name="Reader", sharding=sharding)
def training(folder, shard_id, num_shards):
    files, labels = fn.readers.file(
        file_root=folder, shard_id=shard_id, num_shards=num_shards, random_shuffle=True, name="Reader"
    )
    images = fn.random_resized_crop(fn.decoders.image(files), size=SIZE)
    images = fn.crop_mirror_normalize(images, mean=128, std=64, mirror=fn.random.coin_flip(), dtype=types.FLOAT)
    return images, labels


def loss_of(parameters, batch):
    logits = batch["images"].mean(axis=(2, 3)) @ parameters["weights"] + parameters["bias"]
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), batch["labels"], axis=1).mean()


@jax.jit
def step(parameters, batch):
    loss, gradients = jax.value_and_grad(loss_of)(parameters, batch)
    return jax.tree.map(lambda value, gradient: value - 0.3 * gradient, parameters, gradients), loss


def train(folder, epochs=10):
    """Returns each epoch's last loss."""
    batches = training(folder, batch_size=2 * jax.device_count(), seed=1)
    parameters, losses = {"weights": jnp.zeros((3, CLASSES)), "bias": jnp.zeros(CLASSES)}, []
    for _ in range(epochs):
        for batch in batches:
            parameters, loss = jax.block_until_ready(step(parameters, batch))
        losses.append(float(loss))
    return losses


if __name__ == "__main__":
    print(train(sys.argv[1]))
