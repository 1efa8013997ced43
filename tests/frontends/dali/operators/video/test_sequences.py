"""Image operators on clips, values for each frame, and operators along the frames."""

import numpy as np
import pytest

import stoker
from stoker import fn, types
from tests.support.clips import CLIPS, chain, painted
from tests.support.parity import assert_matches_dali, assert_same_bytes, run

RNG = np.random.default_rng(1)
FHWC = {"layouts": ["FHWC"]}


def for_each_frame(low, high, *shape):
    return [RNG.uniform(low, high, (len(clip), *shape)).astype(np.float32) for clip in CLIPS]


OPERATORS = {
    "chain": chain,
    "painted": painted,
    **{name: getattr(fn, name) for name in ("equalize", "invert", "sphere", "water", "grid_mask", "laplacian")},
    **{name: getattr(fn, name) for name in ("jpeg_compression_distortion", "multi_paste", "box_blur")},
    **{name: getattr(fn.experimental, name) for name in ("median_blur", "erode", "dilate")},
    # These draw once a sample, and the seed gives the frames' own pipelines the same draw.
    "random_resized_crop": lambda x: fn.random_resized_crop(x, size=7),
    "permute_channels": fn.permute_channels,
    "hsv": lambda x: fn.hsv(x, hue=fn.random.uniform(range=(0, 360))),
    "color_twist": lambda x: fn.color_twist(x, contrast=1.4, saturation=0.2),
    "hue": lambda x: fn.saturation(fn.hue(x, hue=40), saturation=0.5),
    "brightness_contrast": lambda x: fn.brightness_contrast(x, brightness=0.7, contrast=1.4),
    "gray": lambda x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY),
    "clahe": lambda x: fn.clahe(x, tiles_x=2, tiles_y=2, clip_limit=2.0),
    "clahe by channel": lambda x: fn.clahe(x, tiles_x=3, tiles_y=2, clip_limit=2.0, luma_only=False),
    "tables": lambda x: fn.apply_table(fn.solarize(fn.posterize(x, bits=5), threshold=99), np.uint8(range(256))[::-1]),
    "rotate": lambda x: fn.rotate(x, angle=20.0),
    "warp_affine": lambda x: fn.warp_affine(x, matrix=[1, 0.2, 0, 0.1, 1, 1]),
    "warp_perspective": lambda x: fn.experimental.warp_perspective(x, matrix=[1, 0.2, 0, 0.1, 1, 1, 0, 0.01, 1]),
    "filter": lambda x: fn.filter(x, np.float32([[0.5, 0.25], [0, 0.25]])),
    "paste": lambda x: fn.paste(x, ratio=1.5, fill_value=[1, 2, 3]),
    "erase": lambda x: fn.erase(x, anchor=(1, 2), shape=(4, 5), axis_names="HW", fill_value=[1, 2, 3]),
    "slice": lambda x: fn.slice(x, start=(1, 2), shape=(4, 5), axis_names="HW"),
    "resize_crop_mirror": lambda x: fn.resize_crop_mirror(x, size=(9, 9), crop=(5, 6), mirror=1),
    "crop_mirror_normalize": lambda x: fn.crop_mirror_normalize(x, mean=[1, 2, 3], mirror=1, output_layout=""),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_a_clip_in_any_layout_is_treated_as_its_frames_are(name):
    def graph(lib, x):
        return OPERATORS[name](x)

    clip = CLIPS[0]
    expected = np.stack([run(graph, [frame])[0].samples[0] for frame in clip])
    for layout in ("FHWC", "FCHW", "CFHW"):
        order = ["FHWC".index(axis) for axis in layout]
        (got,) = run(graph, [clip.transpose(order)], layouts=[layout])
        assert got.layout == layout
        np.testing.assert_allclose(got.samples[0], expected.transpose(order).astype(float), atol=1, err_msg=layout)


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
def test_differences_noise_and_shapes_follow_each_other(layout):
    def graph(lib, x):
        moved = fn.permute_channels(fn.frame_difference(chain(x), absolute=True))
        noisy = fn.noise.salt_and_pepper(fn.noise.invert(fn.noise.gaussian(moved, stddev=5.0)), prob=0.2)
        return [fn.transpose(y, perm=[layout.index(axis) for axis in "FHWC"]) for y in (moved, noisy, painted(noisy))]

    still = [CLIPS[0][[0, 0, 0]].transpose(["FHWC".index(axis) for axis in layout])]
    outputs = run(graph, still, layouts=[layout])
    assert_same_bytes(outputs, run(graph, still, layouts=[layout], optimize=False))
    moved, noisy, drawn = (output.samples[0] for output in outputs)
    assert moved.shape == (2, 12, 10, 3) and not moved.any()
    assert (noisy[0] != noisy[1]).any() and (drawn[:, 7, 1] != noisy[:, 7, 1]).any()


TILTS = [tilt + np.float32([[1, 0, 0], [0, 1, 0]]) for tilt in for_each_frame(-0.3, 0.3, 2, 3)]
PER_FRAME = {
    "brightness": (lambda fn, x, v: fn.brightness_contrast(x, brightness=v, contrast=1.2), for_each_frame(0, 2)),
    "hue": (lambda fn, x, v: fn.hsv(x, hue=v, value=fn.shapes(x, dtype=9)[0] / 4), for_each_frame(0, 360)),
    "blur": (lambda fn, x, v: fn.gaussian_blur(x, sigma=v), for_each_frame(0.3, 2, 2)),
    "one for all": (lambda fn, x, v: fn.gaussian_blur(x, sigma=v), [np.float32([1.5])] * 3),
    "rotate": (lambda fn, x, v: fn.rotate(x, angle=v), for_each_frame(-90, 90)),
    "matrix": (lambda fn, x, v: fn.warp_affine(x, matrix=v), TILTS),
    "matrix as an input": (lambda fn, x, v: fn.warp_affine(x, v), TILTS),
    "transforms": (
        lambda fn, x, v: fn.warp_affine(x, fn.transforms.scale(fn.transforms.rotation(angle=v), scale=(0.9, 1.1))),
        for_each_frame(-20, 20),
    ),
}


@pytest.mark.parametrize("name", PER_FRAME)
def test_values_for_each_frame_match_dali(name):
    call, values = PER_FRAME[name]
    assert_matches_dali(lambda lib, x, v: call(lib.fn, x, lib.fn.per_frame(v)), CLIPS, values, layouts=["FHWC", ""])


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
def test_any_argument_may_have_a_value_for_each_frame(layout):
    def graph(lib, x, place, boxes):
        x = fn.crop(fn.hue(x, hue=place), crop=(8, 8), crop_pos_x=place)
        return fn.draw.rectangle(x, boxes, color=[1, 2, 3], filled=True)

    places, boxes = for_each_frame(0, 1), [np.sort(box) for box in for_each_frame(0, 8, 2, 4)]
    order = ["FHWC".index(axis) for axis in layout]
    (got,) = run(graph, [clip.transpose(order) for clip in CLIPS], places, boxes, layouts=[layout, "F", "F**"])
    for clip, *inputs in zip(got.samples, CLIPS, places, boxes, strict=True):
        np.testing.assert_array_equal(clip, np.stack(run(graph, *inputs)[0].samples).transpose(order))


def test_values_for_each_frame_in_a_branch():
    def graph(lib, x, flags, taken):
        if taken:
            x = fn.flip(x, horizontal=fn.per_frame(flags))
        return x

    flags = [np.int32([1, 0, 1]), np.int32([7, 7]), np.int32([1])]
    for taken in ([True, False, True], [False] * 3):
        (got,) = run(graph, CLIPS, flags, taken, layouts=["FHWC", "", ""], conditionals=True)
        for clip, result, flips, flipped in zip(CLIPS, got.samples, flags, taken, strict=True):
            expected = np.where(flips[:, None, None, None], clip[:, :, ::-1], clip) if flipped else clip
            np.testing.assert_array_equal(result, expected)


def test_frames_with_values_of_their_own_draw_for_themselves():
    def graph(lib, x):
        return fn.noise.gaussian(x, stddev=fn.per_frame(np.float32([0, 1, 1])))

    quiet, first, second = run(graph, [np.zeros((3, 8, 8, 1), np.float32)], **FHWC)[0].samples[0]
    assert not quiet.any() and first.std() > 0.5 and (first != second).all()


def test_a_bad_frame_fails_its_clip_alone():
    def graph(lib, x, sigma):
        return fn.gaussian_blur(x, sigma=fn.per_frame(sigma))

    sigmas = for_each_frame(1, 2)
    expected = run(graph, CLIPS, sigmas, layouts=["FHWC", ""])[0].samples
    sigmas[1][3] = -1
    with pytest.raises(stoker.DataError, match=r"sample 1 of .*sigma must be.*in frame 3"):
        run(graph, CLIPS, sigmas, layouts=["FHWC", ""])
    with pytest.warns(UserWarning, match="sigma must be"):
        (got,) = run(graph, CLIPS, sigmas, layouts=["FHWC", ""], on_error="skip")
    np.testing.assert_equal(got.samples, [expected[0], expected[2], expected[2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fn.hue(x, hue=fn.per_frame(np.float32([1, 2]))), "needs 3 entries, or a single one, but has 2"),
        (lambda x: fn.hue(x[0], hue=fn.per_frame(np.float32([1, 2]))), "the input has no F axis"),
        (lambda x: fn.resize(x, resize_x=fn.per_frame(np.float32([4, 5, 6]))), "must come out in one shape"),
        (lambda x: fn.per_frame(x[0]), "must start with F"),
        (lambda x: fn.element_extract(x, element_map=[3]), "one of the 3 frames"),
        (lambda x: fn.element_extract(x[0], element_map=[0]), "must be a sequence"),
        (lambda x: fn.sequence_rearrange(x, new_order=[0, -1]), "one of the 3 frames"),
        (lambda x: fn.sequence_rearrange(x, new_order=[]), "cannot be empty"),
        (lambda x: fn.frame_difference(x, distance=3), "more than distance=3 frames, but has 3"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises((ValueError, stoker.DataError), match=message):
        run(lambda lib, x: call(x), CLIPS[:1], **FHWC)


def test_operators_along_the_frames_match_dali():
    def graph(lib, x, order):
        rearrange = lib.fn.sequence_rearrange
        marked = lib.fn.per_frame(lib.fn.element_extract(x, element_map=[1]), replace=True)
        frames = lib.fn.element_extract(x, element_map=[2, 0, 2])
        return [*frames, marked, rearrange(x, new_order=[2, 2, 0]), rearrange(x, new_order=order)]

    for orders in ([[2, 1], [4, 0]], [[2], [4, 0, 0, 3]]):
        assert_matches_dali(graph, CLIPS[:2], [np.int32(order) for order in orders], layouts=["FHWC", ""], exact=True)


@pytest.mark.parametrize(
    ("dtype", "absolute", "result"),
    [("uint8", False, "int16"), ("uint8", True, "uint8"), ("int8", True, "int16"), ("float16", False, "float16")],
)
def test_frame_difference(dtype, absolute, result):
    clip = CLIPS[1].astype(dtype).transpose(3, 0, 1, 2)
    (got,) = run(lambda lib, x: fn.frame_difference(x, distance=2, absolute=absolute), [clip], layouts=["CFHW"])
    expected = clip[:, 2:].astype(float) - clip[:, :-2]
    assert (got.samples[0].dtype, got.layout) == (result, "CFHW")
    np.testing.assert_array_equal(got.samples[0], abs(expected) if absolute else expected)
