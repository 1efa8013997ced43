"""The pipelines that the command runs. Each gives normalized CHW views of every image.

A recipe takes the library, which is stoker or one with the same interface, and a function that makes the node of the
files' bytes.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array

SIZE = 224
MEAN = [255 * value for value in (0.485, 0.456, 0.406)]
STD = [255 * value for value in (0.229, 0.224, 0.225)]

Read = Callable[[], Any]


def _flip_coin(lib: Any, probability: float) -> Any:
    return lib.fn.random.coin_flip(probability=probability, dtype=lib.types.BOOL)


def _draw_uniform(lib: Any, low: float, high: float, **options: Any) -> Any:
    return lib.fn.random.uniform(range=[low, high], **options)


def _random_crop(lib: Any, read: Read) -> Any:
    return lib.fn.resize(lib.fn.decoders.image_random_crop(read()), size=[SIZE, SIZE])


def _flip_and_normalize(lib: Any, images: Any) -> Any:
    return lib.fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=lib.fn.random.coin_flip())


def two_views(lib: Any, read: Read) -> Any:
    """Two independent augmentations of each image, for self-supervised training."""
    fn, types = lib.fn, lib.types
    images = fn.decoders.image(read())
    views = []
    for _ in range(2):
        view = fn.random_resized_crop(images, size=SIZE, random_area=[0.2, 1.0], interp_type=types.INTERP_CUBIC)
        if _flip_coin(lib, 0.8):
            view = fn.color_twist(
                view,
                brightness=_draw_uniform(lib, 0.6, 1.4),
                contrast=_draw_uniform(lib, 0.6, 1.4),
                saturation=_draw_uniform(lib, 0.8, 1.2),
                hue=_draw_uniform(lib, -36.0, 36.0),
            )
        if _flip_coin(lib, 0.2):
            grey = fn.color_space_conversion(view, image_type=types.RGB, output_type=types.GRAY)
            view = fn.cat(grey, grey, grey, axis=2)
        if _flip_coin(lib, 0.5):
            view = fn.gaussian_blur(view, window_size=23, sigma=_draw_uniform(lib, 0.1, 2.0))
        if _flip_coin(lib, 0.1):
            view = lib.math.min(view, types.Constant(255, dtype=types.UINT8) - view)
        views.append(_flip_and_normalize(lib, view))
    return tuple(views)


def train(lib: Any, read: Read) -> Any:
    """A random resized crop and a flip, for supervised training."""
    return _flip_and_normalize(lib, _random_crop(lib, read))


def validate(lib: Any, read: Read) -> Any:
    """The centre of each image, once its shorter side is 256 pixels."""
    images = lib.fn.resize(lib.fn.decoders.image(read()), resize_shorter=256)
    return lib.fn.crop_mirror_normalize(images, crop=[SIZE, SIZE], mean=MEAN, std=STD)


def auto_augment(lib: Any, read: Read) -> Any:
    """`train` with AutoAugment's ImageNet policy and an erased box."""
    policies = importlib.import_module(f"{lib.__name__}.auto_aug.auto_augment")
    images = policies.auto_augment_image_net(_random_crop(lib, read), shape=[SIZE, SIZE])
    box = {"anchor": _draw_uniform(lib, 0, 0.5, shape=[2]), "shape": _draw_uniform(lib, 0.15, 0.5, shape=[2])}
    return _flip_and_normalize(lib, lib.fn.erase(images, normalized=True, axis_names="HW", **box))


def pixel_chain(lib: Any, read: Read) -> Any:
    """`train` with a long run of arithmetic, noise and blur."""
    fn = lib.fn
    images = (_random_crop(lib, read) + _draw_uniform(lib, -5, 5)) * _draw_uniform(lib, 0.9, 1.1)
    images *= fn.random.coin_flip(probability=0.8, shape=[SIZE, SIZE, 1], dtype=lib.types.UINT8)
    images = fn.gaussian_blur(fn.noise.gaussian(images, stddev=25.0), sigma=_draw_uniform(lib, 0.1, 3.0))
    return _flip_and_normalize(lib, fn.contrast(images, contrast=_draw_uniform(lib, 0.5, 1.5), contrast_center=128.0))


def _train_with_function(lib: Any, read: Read, function: Callable[[Array], Array], parallel: str) -> Any:
    options = {"parallel": parallel} if lib.__name__ == "stoker" else {}
    images = lib.fn.python_function(_random_crop(lib, read), function=function, output_layouts="HWC", **options)
    return _flip_and_normalize(lib, images)


def python_native(lib: Any, read: Read) -> Any:
    """`train` with a function that spends its time in OpenCV, without the GIL."""
    cv2 = importlib.import_module("cv2")
    cv2.setNumThreads(1)
    return _train_with_function(lib, read, lambda image: cv2.medianBlur(image, 5), "threads")


def _shift_by_checksum(image: Array) -> Array:
    checksum = 0
    for level in image[:, ::2, 1].ravel().tolist():
        checksum = (checksum * 33 + level) % 223
    return np.roll(image, checksum, axis=0)


def python_bound(lib: Any, read: Read) -> Any:
    """`train` with a function that spends its time in the interpreter."""
    return _train_with_function(lib, read, _shift_by_checksum, "processes")


RECIPES = {
    recipe.__name__.replace("_", "-"): recipe
    for recipe in (two_views, train, validate, auto_augment, pixel_chain, python_native, python_bound)
}
# These need nothing else installed, and show on a contact sheet what training would see.
COMMON = ("train", "validate", "two-views")


def make_pipeline(lib: Any, recipe: str, files: list[str], **options: Any) -> Any:
    def read() -> Any:
        return lib.fn.readers.file(files=files, random_shuffle=True)[0]

    return lib.pipeline_def(enable_conditionals=True, **options)(RECIPES[recipe])(lib, read)
