"""The documented bounds of resizing and warping, on noise, where a wrong neighbour or a wrong rounding shows."""

import random

import numpy as np
import PIL.Image
import pytest
import torch
from torchvision import tv_tensors

from stoker import _native
from tests.support.vision import assert_matches_torchvision

pytestmark = pytest.mark.filterwarnings("ignore:.*alias")


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    before = _native.instruction_set()
    _native.select_instruction_set(request.param)
    yield
    _native.select_instruction_set(before)


def noise(mode, height, width, seed=0):
    levels = np.random.default_rng(seed).integers(0, 256, (height, width, PIL.Image.getmodebands(mode)), np.uint8)
    if mode in ("I", "I;16"):
        return PIL.Image.fromarray(levels[..., 0].astype(np.int32 if mode == "I" else np.uint16) * 200)
    # Black and white makes the filters overshoot most.
    return PIL.Image.frombytes(mode, (width, height), (levels // 128 * 255 if seed % 3 == 2 else levels).tobytes())


def check(sample, *steps, levels=0):
    """Each step makes a transform from a library. In a `Compose` they are fused."""

    def code(lib, given):
        return lib.T.Compose([make(lib) for make in steps])(given)

    assert_matches_torchvision(code, sample, levels=levels, tolerance=0)


def draw_sizes(count):
    rng = random.Random(0)
    return [[rng.randint(1, rng.choice([9, 70, 300])) for _ in range(4)] for _ in range(count)]


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos", "box", "hamming"])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "LA"])
def test_pil_images_are_resized_exactly(mode, method):
    for seed, (height, width, *size) in enumerate([*draw_sizes(6), (40, 50, 40, 9), (40, 50, 90, 50)]):
        check(noise(mode, height, width, seed), lambda lib, size=size: lib.T.Resize(size, method))


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos", "sharp"])
@pytest.mark.parametrize("channels_last", [False, True])
def test_bytes_are_resized_exactly(method, channels_last):
    options = {"interpolation": "bicubic", "antialias": False} if method == "sharp" else {"interpolation": method}
    for seed, (height, width, *size) in enumerate(draw_sizes(8)):
        image = torch.from_numpy(np.array(noise("RGB", height, width, seed))).permute(2, 0, 1)
        image = image if channels_last else image.contiguous()
        check(image, lambda lib, size=size: lib.T.Resize(size, **options))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic"])
def test_a_window_of_a_mirrored_or_padded_resize_is_exact(method):
    for image in (noise("RGB", 150, 230), noise("L", 150, 230), torch.from_numpy(np.array(noise("L", 150, 230)))[None]):
        for first in (lambda lib: lib.T.RandomHorizontalFlip(1), lambda lib: lib.T.Pad(9, 70)):
            check(image, first, lambda lib: lib.T.Resize((99, 170), method), lambda lib: lib.T.CenterCrop((70, 130)))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("mode", ["RGB", "L", "P", "I", "I;16"])
def test_pil_masks_are_warped_exactly(mode):
    image = noise(mode, 301, 522)
    # torchvision draws in float32, which holds these.
    for angle, scale in [(7.25, 1), (-61.75, 0.375), (180, 1.375), (0, 0.75), (30, 2.125)]:
        check(image, lambda lib, a=angle: lib.T.RandomRotation((a, a), expand=True, fill=3))
        check(image, lambda lib, a=angle, s=scale: lib.T.RandomAffine((a, a), scale=(s, s)))


def warp_in_perspective(image, method, seed, levels):
    rng, (width, height) = random.Random(seed), image.size
    starts = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
    ends = [[abs(x - rng.randint(0, width // 3)), abs(y - rng.randint(0, height // 3))] for x, y in starts]
    assert_matches_torchvision(lambda lib, x: lib.F.perspective(x, starts, ends, method, 255), image, levels=levels)


@pytest.mark.parametrize(("method", "levels"), [("nearest", 0), ("bilinear", 1), ("bicubic", 1)])
def test_the_rim_of_a_pil_warp_is_where_pillow_has_it(method, levels):
    image = noise("L", 700, 901)
    for seed in range(6):
        warp_in_perspective(image, method, seed, levels)
    # With sides of unlike parity, a whole row of positions lies on the edge.
    check(noise("RGB", 30, 41), lambda lib: lib.T.RandomAffine((90, 90), interpolation=method), levels=levels)


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_is_warped_exactly(mode, method):
    image = noise(mode, 45, 61)
    warp_in_perspective(image, method, 0, 0)
    for angle in (0, 7.25, 60, 90, 180):
        check(image, lambda lib, a=angle: lib.T.RandomRotation((a, a), method))
        check(image, lambda lib, a=angle: lib.T.RandomRotation((a, a), method, expand=True, fill=9))
        check(image, lambda lib, a=angle: lib.T.RandomAffine((a, a), interpolation=method))


@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
def test_whole_boxes_read_an_elastic_field_at_whole_corners(format):
    generator = torch.Generator().manual_seed(0)
    values = torch.randint(9, 19, (50, 4), generator=generator) + torch.tensor([0, 0, 10, 10]) * (format == "XYXY")
    boxes = tv_tensors.BoundingBoxes(values, format=format, canvas_size=(40, 50))
    field = torch.randn(1, 40, 50, 2, generator=generator) / 5
    assert_matches_torchvision(lambda lib, given: lib.F.elastic(given, field), boxes, levels=0)
