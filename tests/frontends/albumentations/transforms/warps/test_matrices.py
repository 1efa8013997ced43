"""The warps by a matrix."""

import warnings

import albumentations as real
import cv2
import numpy as np
import pytest

import stoker.albumentations as A
from stoker._lazy.arrays.array import LazyArray
from tests.support.albumentations import (
    assert_matches,
    assert_same_draws,
    assert_same_interface,
    assert_same_results,
    make_image,
    make_targets,
)

pytestmark = pytest.mark.filterwarnings("ignore:ShiftScaleRotate is a special case")

WILD = {"scale": (0.6, 1.4), "rotate": (-180, 180), "shear": (-20, 20), "translate_percent": (-0.2, 0.2)}


def make_noise(shape, dtype):
    """The harshest image: a position that is a little off shows at once."""
    bits = np.random.default_rng(0).integers(0, 2, shape)
    return (bits if np.dtype(dtype).kind == "f" else bits * 255).astype(dtype)


def make_labels(shape, dtype):
    return np.random.default_rng(1).integers(1, 100, shape).astype(dtype)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Affine", {}),
        ("Affine", {"scale": {"x": (2, 0.5)}, "shear": {"y": 5}, "rotate": 30, "translate_px": 4, "fill": [1, 2, 3]}),
        ("Affine", {"translate_percent": {"y": (0.1, 0.2)}, "scale": 2, "keep_ratio": True}),
        ("ShiftScaleRotate", {}),
        ("ShiftScaleRotate", {"shift_limit": 0.2, "shift_limit_y": (0, 0.1), "scale_limit": 0.3, "rotate_limit": 10}),
        ("Rotate", {"limit": 20}),
        ("SafeRotate", {"limit": (30, 10)}),
        ("Perspective", {"scale": 0.2}),
    ],
)
def test_interface(name, keywords):
    ours, theirs = (getattr(lib, name)(**keywords) for lib in (A, real))
    assert ours.to_dict_private().items() <= theirs.to_dict_private().items()
    if name != "ShiftScaleRotate":  # which stores another scale_limit than it saves
        assert_same_interface(name, **keywords)
    assert getattr(ours, "scale", None) == getattr(theirs, "scale", None)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Affine", {}),
        ("Affine", WILD | {"fill": 200, "fill_mask": 9}),
        ("Affine", WILD | {"fit_output": True, "rotate_method": "ellipse", "border_mode": cv2.BORDER_REPLICATE}),
        ("Affine", WILD | {"border_mode": cv2.BORDER_REFLECT, "interpolation": cv2.INTER_CUBIC}),
        ("Affine", WILD | {"border_mode": cv2.BORDER_WRAP, "interpolation": cv2.INTER_AREA}),
        ("ShiftScaleRotate", {"border_mode": cv2.BORDER_REFLECT_101}),
        ("Rotate", {"interpolation": cv2.INTER_LANCZOS4, "fill": (3, 40, 250)}),
        ("Rotate", {"crop_border": True, "interpolation": cv2.INTER_NEAREST}),
        ("SafeRotate", {"fill": (7,)}),
        ("Perspective", {"fill": 200, "fit_output": True}),
        ("Perspective", {"keep_size": False, "interpolation": cv2.INTER_LANCZOS4}),
    ],
)
def test_all_targets_match(name, keywords):
    assert_matches(name, keywords, make_targets() | {"image": make_noise((37, 53, 3), np.uint8)})


@pytest.mark.parametrize("name", ["Rotate", "Perspective"])
@pytest.mark.parametrize(
    ("dtype", "channels"), [("u1", 1), ("u1", 2), ("u1", 4), ("u1", 6), ("u2", 3), ("f4", 1), ("f4", 3), ("f8", 3)]
)
def test_types_and_channels_match(name, dtype, channels):
    data = {"image": make_noise((20, 300, channels), dtype), "mask": make_labels((20, 300, channels), dtype)}
    assert_matches(name, {"fill": 1 if dtype[0] == "f" else 200, "fill_mask": 7}, data, seeds=1)


@pytest.mark.parametrize("name", ["Rotate", "Perspective"])
@pytest.mark.parametrize(("dtype", "border"), [("u1", 0), ("u1", 4), ("i2", 1), ("i4", 0), ("f4", 0)])
def test_masks_take_opencvs_very_pixels(name, dtype, border):
    """Each other arithmetic of positions misses some of so many pixels."""
    mask = make_labels((500, 525), dtype)
    ours, theirs = (getattr(lib, name)(border_mode=border, p=1) for lib in (A, real))
    theirs.set_random_seed(0)
    expected = theirs(image=np.zeros(mask.shape, np.uint8), mask=mask)["mask"]
    np.testing.assert_array_equal(ours.apply_with_params(theirs.params, mask=mask)["mask"], expected)


@pytest.mark.parametrize("border", [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE])
def test_masks_take_opencvs_pixel_at_exact_halves(border):
    cases = [(name, {"limit": (angle, angle)}) for name in ("Rotate", "SafeRotate") for angle in (90, -90, 180, 45)]
    cases += [("Affine", {"scale": scale, "rotate": angle}) for scale in (0.75, 1.2, 1.5) for angle in (0, 90)]
    for name, keywords in cases:
        ours, theirs = (getattr(lib, name)(**keywords, border_mode=border, p=1) for lib in (A, real))
        for size in (75, 100), (100, 75), (64, 64), (139, 76), (29, 246):
            mask = make_labels(size, np.uint8)
            got, expected = (transform(image=mask, mask=mask)["mask"] for transform in (ours, theirs))
            np.testing.assert_array_equal(got, expected, err_msg=f"{name} {keywords} {size}")


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Affine", {"scale": 2}),
        ("Affine", {"scale": (0.8, 0.8), "rotate": 30, "shear": 10, "translate_px": -3, "fit_output": True}),
        ("Rotate", {"limit": (90, 90)}),
        ("Rotate", {"limit": (20, 20), "crop_border": True}),
        ("Rotate", {"limit": (50, 50), "crop_border": True}),
        ("SafeRotate", {"limit": (-25, -25)}),
        ("Perspective", {"scale": 0}),
    ],
)
def test_fixed_arguments_give_the_same_results(name, keywords):
    data = make_targets(40, 55) | {"mask": make_labels((40, 55), np.uint8)}
    assert_same_results(*(getattr(lib, name)(**keywords, p=1)(**data) for lib in (A, real)))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Affine", WILD | {"scale": (0.9, 3), "balanced_scale": True}),
        ("Affine", {"scale": (0.5, 2), "keep_ratio": True, "translate_px": {"x": (-3, 2)}}),
        ("Perspective", {"scale": (0.05, 0.3)}),
        ("Perspective", {"fit_output": True}),
    ],
)
def test_draws(name, keywords):
    def measure(params, results):
        return [*params["matrix"].round(6).flat[:8], params.get("max_width", 0), params.get("max_height", 0)]

    assert_same_draws(name, keywords, measure, {"image": make_image(24, 32)}, count=200)


@pytest.mark.parametrize(("border", "dtype"), [(0, "u1"), (1, "f4"), (2, "u1"), (3, "u2"), (4, "f4")])
def test_whole_shifts_copy_the_pixels(border, dtype):
    data = {"image": make_labels((20, 300, 3), dtype), "mask": make_labels((20, 300), np.int32)}
    for x, y in (5, -3), (-270, 0), (0, 25), (400, 1):
        keywords = {"translate_px": {"x": x, "y": y}, "border_mode": border, "fill": 7, "fill_mask": 2, "p": 1}
        assert_same_results(*(lib.Affine(**keywords)(**data) for lib in (A, real)), allowed=0)


@pytest.mark.parametrize(("border", "channels"), [(0, 1), (0, 3), (1, 4), (4, 1)])
def test_floats_that_are_only_scaled_match(border, channels):
    images = np.stack([make_noise((21, 300, channels), np.float32)] * 2) * np.float32([1, 0.5]).reshape(2, 1, 1, 1)
    for scale in 0.3, 1.7, {"x": -1.2, "y": -0.9}:
        keywords = {"scale": scale, "translate_px": 3, "border_mode": border, "fill": 0.25, "p": 1}
        assert_same_results(*(lib.Affine(**keywords)(images=images) for lib in (A, real)))


def test_affine_and_perspective_warps_are_different_steps():
    """A batch would pad the shorter matrix with zeros."""
    image = make_image()
    transforms = A.Rotate(p=1), A.Perspective(fill=(0, 0, 0), p=1)
    for transform in transforms:
        transform(image=image)
    first, second = (transform._apply(LazyArray(image), transform.params).steps for transform in transforms)
    assert first != second


@pytest.mark.parametrize("name", ["Rotate", "SafeRotate"])
@pytest.mark.parametrize("shape", [(3, 37, 53, 3), (2, 37, 53), (2, 37, 53, 2)])
def test_stacks_match(name, shape):
    assert_matches(
        name, {}, {"images": make_labels(shape, np.uint8) * 2, "masks": make_labels(shape, np.uint8)}, seeds=1
    )


def test_safe_rotate_takes_opencvs_middle_pixel():
    """On even sides, it always lies half-way between pixels."""
    mask = make_labels((40, 54), np.uint8)
    assert_matches("SafeRotate", {}, {"image": mask, "mask": mask}, seeds=20)


@pytest.mark.parametrize("name", ["Rotate", "SafeRotate", "ShiftScaleRotate", "Perspective"])
def test_one_pixel_with_a_repeated_edge_stays(name):
    image = np.array([[[10, 130, 250]]], np.uint8)
    np.testing.assert_array_equal(getattr(A, name)(border_mode=cv2.BORDER_REPLICATE, p=1)(image=image)["image"], image)


@pytest.mark.parametrize("dtype", [np.int64, np.uint32, bool])
def test_masks_that_opencv_lacks_keep_their_type(dtype):
    mask = make_labels((37, 53), np.int32) % 2
    transform = A.Rotate((33, 33), p=1)
    got, expected = (transform(image=make_image(), mask=mask.astype(kind))["mask"] for kind in (dtype, np.int32))
    np.testing.assert_array_equal(got, expected.astype(dtype), strict=True)


def test_a_singular_or_huge_scale_gives_an_image():
    with warnings.catch_warnings(action="error"):
        for scale in 0, 1e-12, 1e12:
            results = A.Affine(scale=scale, rotate=10, p=1)(**make_targets())
            assert set(np.unique(results["mask"])) <= {0, 7, 40, 200}


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("Affine", {"translate_px": 1, "translate_percent": 0.1}, "not both"),
        ("Affine", {"scale": {"x": 1, "y": 2}, "keep_ratio": True}, "same for x and y"),
        ("Affine", {"shear": {"z": 1}}, "key 'x' or 'y'"),
        ("Affine", {"rotate": float("inf")}, "rotate must be"),
        ("Rotate", {"mask_interpolation": cv2.INTER_NEAREST_EXACT}, "mask_interpolation must be"),
        ("ShiftScaleRotate", {"shift_limit_x": 2}, "shift_limit_x must be"),
        ("Perspective", {"scale": -1}, "scale must be"),
    ],
)
def test_wrong_arguments_are_refused(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        getattr(A, name)(**keywords, fill=0)


def test_a_long_fill_must_fit_the_channels():
    transform = A.Affine(translate_px=100, fill=range(5), p=1)
    assert transform(image=make_image(channels=5))["image"][0, 0].tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="one for each of the 3 channels"):
        transform(image=make_image())
