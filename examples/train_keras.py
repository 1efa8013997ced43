"""Trains a small Keras model on a folder with a sub-folder for each class: python train_keras.py FOLDER"""

import math
import sys

import keras
import tensorflow as tf

from stoker import fn, pipeline_def, types
from stoker.plugin.tf import DALIDataset

BATCH_SIZE, SIZE, CLASSES = 4, 32, 10


@pipeline_def(batch_size=BATCH_SIZE, seed=1)
def training(folder):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="Reader")
    images = fn.random_resized_crop(fn.decoders.image(files), size=SIZE)
    images = fn.crop_mirror_normalize(
        images, mean=128, std=64, mirror=fn.random.coin_flip(), dtype=types.FLOAT, output_layout="HWC"
    )
    return images, labels


def train(folder, epochs=10):
    """Returns each epoch's loss."""
    pipe = training(folder)
    shapes = (BATCH_SIZE, SIZE, SIZE, 3), (BATCH_SIZE,)
    dataset = DALIDataset(pipe, (tf.float32, tf.int32), shapes, batch_size=BATCH_SIZE)

    layers = keras.layers
    model = keras.Sequential(
        [layers.Conv2D(16, 4, 4, activation="relu"), layers.GlobalAvgPool2D(), layers.Dense(CLASSES)]
    )
    model.compile(keras.optimizers.SGD(0.1), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    steps = math.ceil(pipe.epoch_size("Reader") / BATCH_SIZE)
    return model.fit(dataset, epochs=epochs, steps_per_epoch=steps, shuffle=False, verbose=2).history["loss"]


if __name__ == "__main__":
    train(sys.argv[1])
