import numpy as np
import pytest

from stoker import fn
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, real_dali, run
from tests.support.tolerances import NEARLY_ALL, assert_within


def skewed(channels=3):
    """Noise with few bright levels and none at either end."""
    images = random_images(np.float32, channels, [*SHAPES, (96, 128), (33, 48)])
    return [(20 + 200 * image**2).astype(np.uint8) for image in images]


def test_equalize_matches_dali(instruction_set):
    flat, two_levels = np.full((9, 9, 3), 77, np.uint8), np.uint8([[[0, 254, 3], [255, 255, 3]]])
    images = [flat, two_levels, *(image for channels in range(1, 6) for image in skewed(channels))]
    assert_matches_dali(lambda lib, x: lib.fn.equalize(x), images, exact=True)


@pytest.mark.parametrize("layout", ["HW", "CHW", "FHW", "FHWC", "FCHW"])
def test_equalize_treats_frames_and_planes_apart(layout):
    shapes = [[{"H": h, "W": w, "C": 3, "F": 2}[name] for name in layout] for h, w in SHAPES]
    inputs = [np.random.default_rng(0).binomial(255, 0.3, shape).astype(np.uint8) for shape in shapes]
    assert_matches_dali(lambda lib, x: lib.fn.equalize(x), inputs, layouts=[layout], exact=True)


def test_equalize_reads_crops_and_empty_images():
    copies = [image[::-1, ::2].copy() for image in skewed()]
    expected = assert_matches_dali(lambda lib, x: lib.fn.equalize(x), copies, exact=True)
    assert_same_bytes(run(lambda lib, x: fn.equalize(x[::-1, ::2]), skewed()), expected)
    (output,) = run(lambda lib, x: fn.equalize(x), [np.zeros((0, 4, 3), np.uint8)])
    assert output.samples[0].shape == (0, 4, 3)


SETTINGS = [(8, 8, 2.0), (4, 3, 40.0), (1, 1, 0.0), (2, 5, 0.7)]


def clahes(lib, x, **options):
    return [lib.fn.clahe(x, tiles_x=a, tiles_y=b, clip_limit=limit, **options) for a, b, limit in SETTINGS]


def test_clahe_by_channel_matches_dali(instruction_set):
    assert_matches_dali(lambda lib, x: clahes(lib, x, luma_only=False), skewed(), exact=True)
    assert_matches_dali(clahes, skewed(1), exact=True)


def test_clahe_of_the_lightness_matches_dali(instruction_set):
    """DALI converts back from L*a*b* in fixed point."""
    images = [*skewed(), *random_images(), *skewed(1)]
    for ours, theirs in zip(run(clahes, images), run(clahes, images, lib=real_dali()), strict=True):
        a, b = (np.concatenate([sample.ravel() for sample in output.samples]) for output in (ours, theirs))
        assert_within(a, b, 1, share=NEARLY_ALL, maximum=4)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.equalize(x * 0.5), "must be uint8, not float32"),
        (lambda x: fn.equalize(fn.transpose(x, perm=[1, 0, 2])), "has the layout WHC"),
        (lambda x: fn.clahe(x, tiles_x=0, tiles_y=2, clip_limit=2), "tiles_x must be between 1 and 256"),
        (lambda x: fn.clahe(x, tiles_x=2, tiles_y=2, clip_limit=2, bins=64), "bins must be 256"),
        (lambda x: fn.clahe(x[:, :, :2], tiles_x=2, tiles_y=2, clip_limit=2), "1 or 3 channels, but has 2"),
        (lambda x: fn.clahe(x[:0], tiles_x=2, tiles_y=2, clip_limit=2), "the image is empty"),
    ],
)
def test_errors(graph, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda lib, x: graph(x), random_images())
