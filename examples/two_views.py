"""Self-supervised training's input: two differently augmented views of each image.

This is DALI code. Only the imports say otherwise. Usage: python two_views.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from stoker import ops, pipeline_def, types
from stoker.plugin.pytorch import DALIGenericIterator

MEAN = 255 * np.array([0.485, 0.456, 0.406])
STD = 255 * np.array([0.229, 0.224, 0.225])


def chance(probability):
    return ops.random.CoinFlip(probability=probability, dtype=types.BOOL)


class ColorJitter:
    def __init__(self, probability, device):
        self.applies = chance(probability)
        self.twist = ops.ColorTwist(device=device)
        self.strength = ops.random.Uniform(range=[0.6, 1.4])
        self.saturation = ops.random.Uniform(range=[0.8, 1.2])
        self.hue = ops.random.Uniform(range=[-36.0, 36.0])

    def __call__(self, images):
        if self.applies():
            images = self.twist(
                images,
                brightness=self.strength(),
                contrast=self.strength(),
                saturation=self.saturation(),
                hue=self.hue(),
            )
        return images


class Gray:
    def __init__(self, probability, device):
        self.applies = chance(probability)
        self.convert = ops.ColorSpaceConversion(device=device, image_type=types.RGB, output_type=types.GRAY)
        self.join = ops.Cat(device=device, axis=2)

    def __call__(self, images):
        if not self.applies():
            return images
        gray = self.convert(images)
        return self.join(gray, gray, gray)


class Blur:
    def __init__(self, probability, device):
        self.applies = chance(probability)
        self.blur = ops.GaussianBlur(device=device, window_size=(23, 23))
        self.sigma = ops.random.Uniform(range=[0.1, 2.0])

    def __call__(self, images):
        if self.applies():
            return self.blur(images, sigma=self.sigma())
        return images


class Solarize:
    def __init__(self, probability):
        self.applies = chance(probability)

    def __call__(self, images):
        if self.applies():
            bright = images >= 128
            inverted = types.Constant(255, dtype=types.UINT8) - images
            return bright * inverted + (True ^ bright) * images
        return images


class View:
    def __init__(self, size, blur, solarize, device):
        self.crop = ops.RandomResizedCrop(
            device=device, size=size, random_area=[0.2, 1.0], interp_type=types.INTERP_CUBIC
        )
        self.steps = [ColorJitter(0.8, device), Gray(0.2, device), Blur(blur, device), Solarize(solarize)]
        self.mirror = ops.random.CoinFlip()
        self.normalize = ops.CropMirrorNormalize(
            device=device, dtype=types.FLOAT, output_layout=types.NCHW, mean=MEAN, std=STD
        )

    def __call__(self, images):
        images = self.crop(images)
        for step in self.steps:
            images = step(images)
        return self.normalize(images, mirror=self.mirror())


def make_loader(folder: Path, size=224, batch_size=32, device="cpu"):
    reader = ops.readers.File(file_root=folder, random_shuffle=True)
    decoder = ops.decoders.Image(device="mixed" if device == "gpu" else "cpu", output_type=types.RGB)
    views = [View(size, 1.0, 0.0, device), View(size, 0.1, 0.2, device)]

    @pipeline_def(enable_conditionals=True)
    def define():
        files, labels = reader()
        images = decoder(files)
        if decoder.device == "mixed":
            labels = labels.gpu()
        return (*[view(images) for view in views], labels)

    pipeline = define(batch_size=batch_size, num_threads=2, device_id=0 if device == "gpu" else None, seed=1)
    return DALIGenericIterator(pipeline, ["first", "second", "label"])


if __name__ == "__main__":
    for step, (batch,) in zip(range(3), make_loader(Path(sys.argv[1])), strict=False):
        print(step, {name: tuple(tensor.shape) for name, tensor in batch.items()})
