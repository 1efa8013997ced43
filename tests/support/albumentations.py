"""Compares a transform with Albumentations' of the same name: its interface, its results and its draws."""

import copy
import inspect
import random

import albumentations as real
import numpy as np

import stoker.albumentations as A
from stoker._lazy.arrays.array import LazyArray
from tests.support.distributions import assert_same_distribution
from tests.support.images import picture
from tests.support.tolerances import assert_within


def make_image(height=37, width=53, channels=3, dtype=np.uint8, seed=0):
    """HW if `channels` is None. Floats run from 0 to 1."""
    pixels = picture(height, width, channels or 1, seed=seed)
    pixels = pixels if channels else pixels[..., 0]
    return np.ascontiguousarray(pixels if dtype == np.uint8 else (pixels / 255).astype(dtype))


def make_mask(height=37, width=53, dtype=np.uint8, seed=0):
    """Blocks of classes that are far apart, so that a blend of two is a new one."""
    blocks = np.random.default_rng(seed).choice([0, 7, 40, 200], (height // 5 + 1, width // 5 + 1))
    return np.ascontiguousarray(blocks.repeat(5, 0).repeat(5, 1)[:height, :width].astype(dtype))


def make_targets(height=37, width=53, channels=3, dtype=np.uint8, seed=0):
    """Boxes and key points are as transforms see them, each with a label in its last column."""
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 0.6, (4, 2))
    bboxes = np.column_stack([corners, corners + rng.uniform(0.1, 0.4, (4, 2)), np.arange(4)])
    keypoints = np.column_stack([rng.uniform(0, (width - 1, height - 1, 0, 6, 3), (5, 5)), np.arange(5)])
    image, mask = make_image(height, width, channels, dtype, seed), make_mask(height, width, seed=seed)
    return {"image": image, "mask": mask, "bboxes": np.float32(bboxes), "keypoints": np.float32(keypoints)}


def assert_same_interface(name, *arguments, **keywords):
    """The signature, and the attributes that these arguments become."""
    ours, theirs = (inspect.signature(getattr(lib, name).__init__).parameters.values() for lib in (A, real))
    assert [(one.name, one.default) for one in ours] == [(one.name, one.default) for one in theirs]
    ours, theirs = (getattr(lib, name)(*arguments, **keywords) for lib in (A, real))
    for key, value in theirs.get_transform_init_args().items():
        np.testing.assert_equal(getattr(ours, key), value, err_msg=key)


def assert_same_image(got, expected, **bounds):
    """Within 1 level, or 1e-4. `bounds` may have `share` and `maximum`, or a tighter `allowed`."""
    assert (type(got), got.dtype) == (type(expected), expected.dtype)
    assert got.flags.c_contiguous and got.flags.writeable
    assert_within(got, expected, **{"allowed": 1e-4 if expected.dtype.kind == "f" else 1} | bounds)


def assert_same_results(got, expected, **bounds):
    assert got.keys() == expected.keys()
    for key, value in expected.items():
        if key.startswith("image"):
            assert_same_image(got[key], value, **bounds)
        elif key.startswith("mask"):
            np.testing.assert_array_equal(got[key], value, strict=True)
        elif len(value) or len(got[key]):
            np.testing.assert_allclose(got[key], value, rtol=1e-5, atol=1e-5 if key == "bboxes" else 1e-3, err_msg=key)


def _assert_lowers_as_an_option(transform, params, data, results):
    """What a pipeline with many optional transforms runs, and so does the compiled loader."""
    from stoker._lazy.arrays.programs import ArrayProgram
    from stoker._lazy.arrays.steps import list_values, make_slots

    source = LazyArray(data["image"])
    noted = transform._apply(source, params)
    assert (noted.shape, noted.dtype) == (results["image"].shape, results["image"].dtype)
    if not noted.steps or noted.source is not data["image"]:
        return
    keeps_type = (noted.dtype, noted.channels, len(noted.steps)) == (source.dtype, source.channels, 1)
    slots = tuple(slot._replace(is_optional=keeps_type) for slot in make_slots(noted.steps, noted.values))
    details, batch = source._load()
    program = ArrayProgram(("stack", details), slots)
    cases = [(range(len(slots)), results["image"]), *[([None], data["image"])] * keeps_type]
    for places, expected in cases:
        inputs = [batch, *list_values(slots, places, noted.values)]
        np.testing.assert_array_equal(program(inputs, (1, *expected.shape), expected.dtype, False)[0], expected)


def assert_matches(name, keywords=None, data=None, *, seeds=2, compare=assert_same_results, **bounds):
    """Each library applies the parameters that it has drawn, and those that the other has. No input may change."""
    keywords, data = {**(keywords or {}), "p": 1}, data or make_targets()
    ours, theirs = (getattr(lib, name)(**keywords) for lib in (A, real))
    before = copy.deepcopy(data)
    for seed in range(seeds):
        theirs.set_random_seed(seed)
        expected = theirs(**copy.deepcopy(data))
        compare(ours.apply_with_params(theirs.params, **data), expected, **bounds)
        random.seed(seed)
        got = ours(**data)
        if not seed and "image" in data:
            _assert_lowers_as_an_option(ours, ours._params, data, got)
        assert ours.params.keys() == theirs.params.keys()
        compare(got, theirs.apply_with_params(ours.params, **copy.deepcopy(data)), **bounds)
    np.testing.assert_equal(data, before)


def assert_same_draws(name, keywords, measure, data=None, count=400):
    """`measure(params, results)` gives some numbers, each of which must have one distribution in both libraries."""
    data, columns = data or {"image": make_image(12, 16)}, []
    ours, theirs = (getattr(lib, name)(**keywords, p=1) for lib in (A, real))
    theirs.set_random_seed(0)
    random.seed(1)
    for transform in ours, theirs:
        runs = ((transform(**copy.deepcopy(data)), transform.params) for _ in range(count))
        columns.append(np.array([measure(params, results) for results, params in runs], float).reshape(count, -1).T)
    for pair in zip(*columns, strict=True):
        assert_same_distribution(*pair)
