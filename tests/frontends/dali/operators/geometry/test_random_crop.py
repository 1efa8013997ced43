import numpy as np
import pytest

import stoker
from tests.support.parity import assert_matches_dali, random_images, real_dali, run

DRAWS = 1500
# Kolmogorov and Smirnov's bound, which two samples of one distribution pass all but once in 100,000 times.
LARGEST_DISTANCE = np.sqrt(np.log(2 / 1e-5) / DRAWS)


def stoker_windows(shape, count=DRAWS, **arguments):
    """Top, left, height and width, read from the corners of cropped coordinate ramps."""
    ramp = np.indices(shape, np.uint8).transpose(1, 2, 0)

    def graph(lib, ramps):
        return lib.fn.random_resized_crop(ramps, size=shape, interp_type=lib.types.INTERP_NN, **arguments)

    crops = np.array(run(graph, [ramp], batch_size=count)[0].samples)
    first, last = crops[:, 0, 0].astype(int), crops[:, -1, -1].astype(int)
    return np.hstack([first, last - first + 1])


def dali_windows(shape, **arguments):
    def graph(lib):
        return lib.fn.random_crop_generator(np.array(shape), **arguments)

    return np.hstack([output.samples for output in run(graph, lib=real_dali(), batch_size=DRAWS)])


def measures(windows):
    top, left, height, width = windows.T
    return {"top": top, "left": left, "height": height, "width": width, "area": height * width, "ratio": width / height}


def distance(first, second):
    """The largest gap between two samples' cumulative distributions."""
    values = np.union1d(first, second)
    counts = [np.searchsorted(np.sort(sample), values, "right") for sample in (first, second)]
    return np.abs(counts[0] - counts[1]).max() / DRAWS


@pytest.mark.parametrize("shape", [(45, 60), (8, 120), (150, 11), (1, 1), (5, 4), (1, 9)], ids=str)
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"num_attempts": 1},
        {"random_area": [0.9, 1.0]},
        {"random_area": [0.1, 0.2], "random_aspect_ratio": [2.0, 3.0]},
        {"random_area": [0.01, 0.02], "random_aspect_ratio": [1.37, 1.37]},
        {"random_area": [0.0, 0.3], "random_aspect_ratio": [0.1, 0.3], "num_attempts": 2},
    ],
    ids=str,
)
def test_windows_match_dali_in_distribution(shape, arguments):
    ours, theirs = measures(stoker_windows(shape, **arguments)), measures(dali_windows(shape, **arguments))
    for name in ours:
        assert distance(ours[name], theirs[name]) < LARGEST_DISTANCE, name


@pytest.mark.parametrize("shape", [(75, 100), (100, 75)])
def test_the_default_ratios_allow_the_whole_of_a_four_by_three_image(shape):
    assert [0, 0, *shape] in stoker_windows(shape, 8, random_area=1.0).tolist()


def test_a_seed_fixes_the_windows():
    first, again, other = (stoker_windows((45, 60), 32, seed=seed) for seed in (3, 3, 4))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW", "CFHW", "???", "????"])
def test_layouts_match_dali(layout):
    def graph(lib, images):
        whole = {"random_area": [1.0, 1.0], "random_aspect_ratio": [1.0, 1.0]}
        return lib.fn.random_resized_crop(images, size=[5, 11], dtype=lib.types.FLOAT, **whole)

    cubes = [np.random.default_rng(0).integers(0, 256, (side,) * len(layout), np.uint8) for side in (1, 4, 7)]
    assert_matches_dali(graph, cubes, layouts=[layout.strip("?")])


def test_the_frames_of_a_sequence_share_a_window():
    sequences = [np.stack([image] * 3) for image in random_images()]
    (got,) = run(lambda lib, frames: lib.fn.random_resized_crop(frames, size=6), sequences, layouts=["FHWC"])
    assert all((frames == frames[0]).all() for frames in got.samples)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "size must be between 1 and"),
        ({"size": [1, 2, 3]}, "size must have 1 or 2 numbers"),
        ({"random_area": [0.5, 0.2]}, "random_area must be a low and a high end"),
        ({"random_area": [0.5, 1.2]}, "random_area must be between 0 and 1"),
        ({"random_aspect_ratio": [0, 1]}, "random_aspect_ratio must be positive"),
        ({"random_aspect_ratio": [1, 2, 3]}, "random_aspect_ratio must be a low and a high end"),
        ({"num_attempts": 0}, "num_attempts must be at least 1"),
    ],
    ids=str,
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        run(lambda lib, images: lib.fn.random_resized_crop(images, **{"size": 4} | arguments), random_images())


def test_wrong_inputs_are_named():
    def graph(lib, images):
        return lib.fn.random_resized_crop(images, size=4)

    with pytest.raises(stoker.DataError, match=r"sample 1.*an empty image"):
        run(graph, random_images(shapes=[(20, 20), (0, 20)]))
    with pytest.raises(ValueError, match="not volumes"):
        run(graph, [np.zeros((2, 2, 2, 1), np.uint8)], layouts=["DHWC"])
