"""Resizing as Pillow and torch do it."""

import io
import itertools

import numpy as np
import PIL.Image
import pytest
import torch
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2 import functional as F

from stoker import fn, pipeline_def
from stoker._frontends.dali.graph.calls import make_function
from stoker._ir.primitives import Tensor
from stoker._ops.arguments import SampleInt
from stoker._ops.declaration import operator
from stoker._ops.geometry import resizing
from tests.support.parity import assert_same_bytes, random_images, run
from tests.support.tolerances import NEARLY_ALL, assert_within

# The method, antialias, and whether Pillow is followed.
NEAREST = [("nearest", False, True), ("nearest", False, False), ("nearest-exact", False, False)]
PILLOW = [(method, True, True) for method in ("bilinear", "bicubic", "lanczos", "box", "hamming")]
TORCH = [("lanczos", True, False), *itertools.product(("bilinear", "bicubic"), (True, False), [False])]


def resize(images, height, width, way, axis=0):
    method, antialias, pillow = way

    @operator("resize_as_peers")
    def declared(input: Tensor, /, *, height: SampleInt, width: SampleInt) -> Tensor:
        """Resizes.

        Args:
            height: Of the result.
            width: Of the result.
        """
        return resizing.resize(input, axis, (height, width), method, antialias=antialias, pillow=pillow)

    return make_function(declared)(images, height=height, width=width)


def ours(images, sizes, way, axis=0):
    def graph(lib, x, height, width):
        return resize(x, height, width, way, axis)

    return run(graph, images, *np.array(sizes, np.int32).T, layouts=[""] * 3)[0].samples


def theirs(image, size, way):
    method, antialias, pillow = way
    mode = InterpolationMode(method)
    if pillow:
        return np.asarray(F.resize(PIL.Image.fromarray(image), size, mode))
    planes = torch.from_numpy(np.atleast_3d(image)).permute(2, 0, 1)
    return F.resize(planes, size, mode, antialias=antialias).permute(1, 2, 0).reshape(*size, *image.shape[2:]).numpy()


def encoded_as_jpeg(image):
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG")
    return np.frombuffer(file.getvalue(), np.uint8)


def random_sizes(count, seed, most=200):
    return np.exp(np.random.default_rng(seed).uniform(0.7, np.log(most), (count, 2))).astype(int).tolist()


@pytest.mark.parametrize(
    ("way", "dtype"),
    [(NEAREST[0], np.int32), (NEAREST[0], np.uint16), *itertools.product(NEAREST[1:], (np.float32, np.float64))],
)
def test_nearest_picks_the_same_pixels(way, dtype):
    pairs = [*itertools.product((2, 4, 6, 14, 26), range(1, 200, 2)), *random_sizes(300, 0, 3000)]
    images = [np.arange(length, dtype=dtype)[None] for length, _ in pairs]
    sizes = [(1, size) for _, size in pairs]
    images += [image.T.copy() for image in images[::5]]
    sizes += [(size, 130) for _, size in sizes[::5]]
    results = zip(images, sizes, ours(images, sizes, way), strict=True)
    assert [(x.shape, size) for x, size, got in results if not np.array_equal(got, theirs(x, size, way))] == []


@pytest.mark.parametrize("way", NEAREST)
@pytest.mark.parametrize("dtype", [np.bool, np.int8, np.int16, np.float16, np.int64, np.uint64, np.float64])
def test_nearest_loses_no_bit(way, dtype):
    values = np.random.default_rng(0).integers(0, 2 if dtype is np.bool else 256, 600 * np.dtype(dtype).itemsize)
    mask = values.astype(np.uint8).view(dtype).reshape(20, 30)
    places = theirs(np.arange(600, dtype=np.int32).reshape(20, 30), (33, 17), way)
    assert ours([mask], [(33, 17)], way)[0].tobytes() == mask.ravel()[places].tobytes()


@pytest.mark.parametrize("way", PILLOW + TORCH)
def test_bytes_are_within_a_level(way, instruction_set):
    # Negative weights can magnify a level by which the first of the two passes differs.
    outliers = {"share": NEARLY_ALL, "maximum": 2} if way[0] in ("bicubic", "lanczos") else {}
    noise = random_images(shapes=random_sizes(24, 1))
    images = [*noise, *(np.where(image > 127, 255, 0).astype(np.uint8) for image in noise)]
    images += [np.kron(image[:9, :9], np.ones((7, 5, 1), np.uint8)) for image in images[24:36]]
    sizes = random_sizes(len(images), 2)
    sizes[0][0], sizes[1][1] = images[0].shape[0], images[1].shape[1]
    planar = ours([image.transpose(2, 0, 1).copy() for image in images], sizes, way, axis=1)
    for image, size, got, planes in zip(images, sizes, ours(images, sizes, way), planar, strict=True):
        assert_within(got, theirs(image, size, way), 1, **outliers)
        np.testing.assert_array_equal(planes.transpose(1, 2, 0), got)


@pytest.mark.parametrize("way", PILLOW + TORCH)
def test_floats(way):
    images = [image[..., 0].copy() for image in random_images(np.float32, 1, random_sizes(40, 3))]
    sizes = random_sizes(len(images), 4)
    for image, size, got in zip(images, sizes, ours(images, sizes, way), strict=True):
        np.testing.assert_allclose(got, theirs(image, size, way), atol=1e-4, rtol=0)


@pytest.mark.parametrize("way", [NEAREST[0], PILLOW[0], PILLOW[1]])
def test_views_and_padding_give_what_their_copies_do(way):
    def views(lib, x):
        padded = fn.crop(x[:, :, :3], crop=[70, 90], out_of_bounds_policy="pad", fill_values=[9, 99, 199])
        return [x[:, :, :3], x[:, :, 1:], x[::-1, ::-1, :3], x[2:-1, 3:-2], padded]

    images = random_images(channels=4, shapes=[(40, 50), (9, 300), (120, 7)])
    results = run(lambda lib, x: tuple(resize(view, 37, 61, way) for view in views(lib, x)), images)
    for got, copies in zip(results, run(lambda lib, x: tuple(views(lib, x)), images), strict=True):
        for a, b in zip(got.samples, ours(copies.samples, [(37, 61)] * 3, way), strict=True):
            np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("way", NEAREST + PILLOW + TORCH)
def test_crops_move_into_the_decoder(way, photo_folder):
    def graph(files, window):
        return resize(fn.decoders.image(files)[3:-2, 1:], 45, 150, way)[window]

    files = [np.fromfile(path, np.uint8) for path in sorted(photo_folder.rglob("*.jpg"))]
    files += [encoded_as_jpeg(random_images(shapes=[(300, 60)])[0])]
    for window in (np.s_[:9, 100:], np.s_[20:31, 40:77], np.s_[40:, :5]):
        results = (run(lambda lib, x, at=window: graph(x, at), files, optimize=on) for on in (True, False))
        assert_same_bytes(*results)
    define = pipeline_def(lambda: graph(fn.readers.file(file_root=photo_folder)[0], window))
    assert "a window" in define(batch_size=2).explain()
