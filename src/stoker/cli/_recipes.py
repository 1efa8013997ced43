"""The pipelines that the command runs. Each gives normalized CHW views of every image."""

from typing import Any

from stoker import fn, pipeline_def, types

SIZE = 224
MEAN = [255 * value for value in (0.485, 0.456, 0.406)]
STD = [255 * value for value in (0.229, 0.224, 0.225)]


def _read(files: list[str]) -> Any:
    encoded, _ = fn.readers.file(files=files, random_shuffle=True)
    return encoded


def _chance(probability: float) -> Any:
    return fn.random.coin_flip(probability=probability, dtype=types.BOOL)


def _between(low: float, high: float) -> Any:
    return fn.random.uniform(range=[low, high])


def _normalized(images: Any, **options: Any) -> Any:
    return fn.crop_mirror_normalize(images, dtype=types.FLOAT, output_layout="CHW", mean=MEAN, std=STD, **options)


@pipeline_def(enable_conditionals=True)
def two_views(files: list[str]) -> Any:
    """Two independent augmentations of each image, for self-supervised training."""
    images = fn.decoders.image(_read(files))
    views = []
    for _ in range(2):
        view = fn.random_resized_crop(images, size=SIZE, random_area=[0.2, 1.0], interp_type=types.INTERP_CUBIC)
        if _chance(0.8):
            view = fn.color_twist(
                view,
                brightness=_between(0.6, 1.4),
                contrast=_between(0.6, 1.4),
                saturation=_between(0.8, 1.2),
                hue=_between(-36.0, 36.0),
            )
        if _chance(0.2):
            grey = fn.color_space_conversion(view, image_type=types.RGB, output_type=types.GRAY)
            view = fn.cat(grey, grey, grey, axis=2)
        if _chance(0.5):
            view = fn.gaussian_blur(view, window_size=23, sigma=_between(0.1, 2.0))
        if _chance(0.1):
            bright = view >= 128
            view = bright * (types.Constant(255, dtype=types.UINT8) - view) + (True ^ bright) * view
        views.append(_normalized(view, mirror=fn.random.coin_flip()))
    return tuple(views)


@pipeline_def
def train(files: list[str]) -> Any:
    """A random resized crop and a flip, for supervised training."""
    images = fn.decoders.image_random_crop(_read(files), random_area=[0.08, 1.0])
    return _normalized(fn.resize(images, size=[SIZE, SIZE]), mirror=fn.random.coin_flip())


@pipeline_def
def validate(files: list[str]) -> Any:
    """The centre of each image, once its shorter side is 256 pixels."""
    images = fn.resize(fn.decoders.image(_read(files)), resize_shorter=256)
    return _normalized(images, crop=[SIZE, SIZE])


RECIPES = {"two-views": two_views, "train": train, "validate": validate}
