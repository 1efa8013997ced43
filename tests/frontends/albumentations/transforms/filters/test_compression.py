import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import assert_matches, assert_same_interface, make_image


def test_interface():
    assert_same_interface("ImageCompression")
    assert_same_interface("ImageCompression", "webp", [5, 60])
    with pytest.raises(ValueError, match="quality_range must be between 1 and 100"):
        A.ImageCompression(quality_range=(0, 50))


@pytest.mark.parametrize("kind", ["jpeg", "webp"])
@pytest.mark.parametrize("channels", [None, 1, 2, 3, 5])
def test_bytes_are_those_of_opencv(kind, channels):
    keywords = {"compression_type": kind, "quality_range": (1, 100)}
    for size in (1, 1), (3, 4), (37, 53), (32, 64):
        assert_matches("ImageCompression", keywords, {"image": make_image(*size, channels)}, allowed=0)


@pytest.mark.parametrize("kind", ["jpeg", "webp"])
def test_a_stack_of_floats(kind):
    images = np.stack([make_image(dtype=np.float32, seed=seed) for seed in range(2)])
    assert_matches("ImageCompression", {"compression_type": kind, "quality_range": (20, 90)}, {"images": images})


def test_an_image_too_wide_for_webp_is_refused():
    with pytest.raises(Exception, match="at most 16383 pixels"):
        A.ImageCompression("webp", p=1)(image=np.zeros((1, 16384, 3), np.uint8))
