import tracemalloc

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.vision import OURS, THEIRS

NEAREST = Image.Resampling.NEAREST


def make_image(name):
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1200, 4), np.uint8)
    if name == "blocks":
        return Image.fromarray(noise[..., :3]).resize((2400, 2000), NEAREST)
    if name == "mapped":
        return Image.fromarray(noise[..., 0].copy())
    return Image.fromarray(noise).convert(name) if name == "RGBA" else Image.fromarray(noise[..., :3]).convert(name)


CROPS = {
    "inside": lambda lib, image: lib.F.crop(image, 500, 600, 30, 40),
    "past the edge": lambda lib, image: lib.F.crop(image, -5, -9, 30, 40),
    "outside": lambda lib, image: lib.F.crop(image, 9000, 9000, 30, 40),
    "resized": lambda lib, image: lib.F.resized_crop(image, 500, 600, 30, 40, [16, 16], NEAREST),
    "composed": lambda lib, image: lib.T.Compose([lib.T.RandomHorizontalFlip(1), lib.T.CenterCrop(32)])(image),
}


@pytest.mark.parametrize("crop", CROPS)
@pytest.mark.parametrize("name", ["RGB", "L", "P", "RGBA", "F", "mapped", "blocks"])
def test_a_small_crop_does_not_copy_the_image(name, crop):
    image = make_image(name)
    assert CROPS[crop](OURS, image).tobytes() == CROPS[crop](THEIRS, image).tobytes()
    tracemalloc.start()
    try:
        CROPS[crop](OURS, image)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < image.width * image.height // 4


@pytest.mark.parametrize("name", ["L", "RGBA", "mapped", "blocks"])
def test_whole_results_do_not_share_the_images_memory(name):
    image = make_image(name)
    expected = THEIRS.F.pil_to_tensor(image)
    got = OURS.F.pil_to_tensor(image)
    assert torch.equal(got, expected)
    got.zero_()
    assert torch.equal(THEIRS.F.pil_to_tensor(image), expected)
    assert OURS.F.crop(image, 0, 0, image.height, image.width).tobytes() == image.tobytes()


def test_a_reused_array_is_read_during_the_call():
    pixels = np.full((400, 400), 7, np.uint8)
    cropped = OURS.T.RandomCrop(20)(Image.fromarray(pixels))
    pixels[:] = 0
    assert cropped.getextrema() == (7, 7)
