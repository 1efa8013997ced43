"""An absurdly thin image is resized in parts, which changes no result."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2 as reference

from stoker import DataError, fn
from stoker.transforms import v2
from tests.support.parity import run

LENGTH = 600_001


@pytest.fixture(params=[0, 1], ids=["wide", "tall"])
def thin(request):
    ramp = np.linspace(0, 200, LENGTH).astype(np.uint8)[None, :, None]
    pixels = ramp + np.random.default_rng(0).integers(0, 50, (2, LENGTH, 3), np.uint8)
    return np.ascontiguousarray(pixels.swapaxes(0, request.param))


def test_bytes_are_pillows_and_torchs(thin):
    for image in Image.fromarray(thin), torch.from_numpy(thin).permute(2, 0, 1):
        ours, theirs = (library.Resize((24, 24))(image) for library in (v2, reference))
        np.testing.assert_array_equal(ours, theirs)


def test_parts_give_what_each_window_gives_alone(thin):
    """A window of a few outputs is short enough to be done at once."""
    axis = int(np.argmax(thin.shape))

    def resize(*window):
        return run(lambda _, image: fn.resize(image, size=[24, 24])[window], [thin])[0].samples[0]

    whole = resize(slice(None))
    for start in (8, 20):
        window = *[slice(None)] * axis, slice(start, start + 4)
        np.testing.assert_array_equal(resize(*window), whole[window])


def test_a_filter_of_millions_of_pixels_is_refused():
    with pytest.raises(DataError, match=r"too long to be shrunk .* line of 8388608 pixels"):
        run(lambda _, image: fn.resize(image, size=[1, 1]), [np.zeros((1, 2**22, 1), np.uint8)])
