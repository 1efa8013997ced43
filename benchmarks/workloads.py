"""Typical pipelines. Each takes the library, `stoker` or `nvidia.dali`, and the node of the files' bytes."""

import importlib

import numpy as np

NORMALIZATION = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}


def _between(lib, low, high, **options):
    return lib.fn.random.uniform(range=[low, high], **options)


def _chance(lib, probability):
    return lib.fn.random.coin_flip(probability=probability, dtype=lib.types.BOOL)


def _random_crop(lib, files):
    return lib.fn.resize(lib.fn.decoders.image_random_crop(files), size=[224, 224])


def _normalized(lib, images):
    return lib.fn.crop_mirror_normalize(images, mirror=lib.fn.random.coin_flip(), **NORMALIZATION)


def train(lib, files):
    return [_normalized(lib, _random_crop(lib, files))]


def validate(lib, files):
    images = lib.fn.resize(lib.fn.decoders.image(files), resize_shorter=256)
    return [lib.fn.crop_mirror_normalize(images, crop=[224, 224], **NORMALIZATION)]


def _view(lib, images):
    fn, types = lib.fn, lib.types
    images = fn.random_resized_crop(images, size=224, random_area=[0.2, 1.0], interp_type=types.INTERP_CUBIC)
    if _chance(lib, 0.8):
        strengths = {name: _between(lib, 0.6, 1.4) for name in ("brightness", "contrast", "saturation")}
        images = fn.color_twist(images, hue=_between(lib, -36, 36), **strengths)
    if _chance(lib, 0.2):
        images = fn.cat(*[fn.color_space_conversion(images, image_type=types.RGB, output_type=types.GRAY)] * 3, axis=2)
    if _chance(lib, 0.5):
        images = fn.gaussian_blur(images, window_size=23, sigma=_between(lib, 0.1, 2.0))
    if _chance(lib, 0.1):
        images = lib.math.min(images, types.Constant(255, dtype=types.UINT8) - images)
    return _normalized(lib, images)


def two_views(lib, files):
    images = lib.fn.decoders.image(files)
    return [_view(lib, images), _view(lib, images)]


def auto_augment(lib, files):
    policies = importlib.import_module(f"{lib.__name__}.auto_aug.auto_augment")
    images = policies.auto_augment_image_net(_random_crop(lib, files), shape=[224, 224])
    box = {"anchor": _between(lib, 0, 0.5, shape=[2]), "shape": _between(lib, 0.15, 0.5, shape=[2])}
    return [_normalized(lib, lib.fn.erase(images, normalized=True, axis_names="HW", **box))]


def pixel_chain(lib, files):
    fn = lib.fn
    images = (_random_crop(lib, files) + _between(lib, -5, 5)) * _between(lib, 0.9, 1.1)
    images *= fn.random.coin_flip(probability=0.8, shape=[224, 224, 1], dtype=lib.types.UINT8)
    images = fn.gaussian_blur(fn.noise.gaussian(images, stddev=25.0), sigma=_between(lib, 0.1, 3.0))
    return [_normalized(lib, fn.contrast(images, contrast=_between(lib, 0.5, 1.5), contrast_center=128.0))]


def _with_function(lib, files, function, parallel):
    options = {"parallel": parallel} if lib.__name__ == "stoker" else {}
    images = lib.fn.python_function(_random_crop(lib, files), function=function, output_layouts="HWC", **options)
    return [_normalized(lib, images)]


def python_native(lib, files):
    """A function that spends its time in OpenCV, without the GIL."""
    cv2 = importlib.import_module("cv2")
    cv2.setNumThreads(1)
    return _with_function(lib, files, lambda image: cv2.medianBlur(image, 5), "threads")


def _shift_by_checksum(image):
    checksum = 0
    for level in image[:, ::2, 1].ravel().tolist():
        checksum = (checksum * 33 + level) % 223
    return np.roll(image, checksum, axis=0)


def python_bound(lib, files):
    """A function that spends its time in the interpreter."""
    return _with_function(lib, files, _shift_by_checksum, "processes")


WORKLOADS = {
    graph.__name__: graph
    for graph in (train, validate, two_views, auto_augment, pixel_chain, python_native, python_bound)
}


def pipeline(library, workload, folder, **options):
    lib = importlib.import_module(library)

    @lib.pipeline_def(device_id=None, seed=1, enable_conditionals=True, **options)
    def define():
        files, labels = lib.fn.readers.file(file_root=str(folder), random_shuffle=True)
        return *WORKLOADS[workload](lib, files), labels

    return define()
