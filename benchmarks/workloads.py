"""Typical pipelines. Each takes the library, `stoker` or `nvidia.dali`, and the node of the files' bytes."""

import importlib

from stoker.cli._recipes import MEAN, RECIPES, STD

NORMALIZATION = {"mean": MEAN, "std": STD}


def _between(lib, low, high, **options):
    return lib.fn.random.uniform(range=[low, high], **options)


def _chance(lib, probability):
    return lib.fn.random.coin_flip(probability=probability, dtype=lib.types.BOOL)


def _normalized(lib, images):
    return lib.fn.crop_mirror_normalize(images, mirror=lib.fn.random.coin_flip(), **NORMALIZATION)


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


def _from_recipe(recipe):
    return lambda lib, files: [recipe(lib, lambda: files)]


WORKLOADS = {recipe.__name__: _from_recipe(recipe) for recipe in RECIPES.values()}
# An `if` inside stoker's package is not captured when other code calls it.
WORKLOADS["two_views"] = two_views


def pipeline(library, workload, folder, **options):
    lib = importlib.import_module(library)

    @lib.pipeline_def(device_id=None, seed=1, enable_conditionals=True, **options)
    def define():
        files, labels = lib.fn.readers.file(file_root=str(folder), random_shuffle=True)
        return *WORKLOADS[workload](lib, files), labels

    return define()
