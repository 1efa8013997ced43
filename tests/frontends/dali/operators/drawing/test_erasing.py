import numpy as np
import pytest

from tests.support.parity import SHAPES, assert_matches_dali, random_images, run


def regions(low, high, axes=2, seed=0):
    """From none to four regions a sample."""
    rng = np.random.default_rng(seed)
    return [rng.uniform(low, high, (row % 5) * axes).astype(np.float32) for row in range(len(SHAPES))]


def in_layout(images, layout):
    sequences = [np.stack([image, image[::-1]]) for image in images]
    dropped = tuple(0 if name not in layout else slice(None) for name in "FHWC")
    kept = [name for name in "FHWC" if name in layout]
    return [np.ascontiguousarray(s[dropped].transpose([kept.index(name) for name in layout])) for s in sequences]


@pytest.mark.parametrize("layout", ["HWC", "CHW", "HW", "FHWC", "FCHW", "CFHW"])
def test_erase_in_every_layout(layout):
    def graph(lib, images, anchor, shape):
        fill = [1, 20, 200] if "C" in layout else 7
        return [
            lib.fn.erase(images, anchor=anchor, shape=shape, axis_names=names, fill_value=fill, centered_anchor=centred)
            for names, centred in [("HW", False), ("WH", True), ("W", False)]
        ]

    inputs = in_layout(random_images(), layout), regions(-5, 30), regions(-2, 40, seed=1)
    assert_matches_dali(graph, *inputs, layouts=[layout, "", ""], exact=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.int64, np.float16, np.float32])
def test_erase_with_shares_and_a_fill_for_each_sample(dtype):
    def graph(lib, images, anchor, shape, fill):
        return [
            lib.fn.erase(images, anchor=anchor, shape=shape, fill_value=fill, **options)
            for options in [
                {"normalized": True},
                {"normalized": True, "centered_anchor": True, "axes": [1, 0]},
                {"normalized_anchor": True},
                {"normalized_shape": True},
            ]
        ]

    fills = list(np.random.default_rng(2).uniform(0, 255, (len(SHAPES), 5)).astype(np.float32))
    inputs = random_images(dtype, 5), regions(-0.2, 1), regions(0, 1.2, seed=1), fills
    assert_matches_dali(graph, *inputs, exact=True)


def test_erase_with_constants():
    def graph(lib, images):
        return [
            lib.fn.erase(images),
            lib.fn.erase(images, shape=[4, 5]),
            lib.fn.erase(images, anchor=[1, 2, 5, 0], shape=[3, 4, 1, 1000], fill_value=-1),
            lib.fn.erase(images, anchor=[0.7, 0.1], shape=[0.2, 0.3], normalized=True, fill_value=300),
            lib.fn.erase(images, anchor=[1], shape=[1], axis_names="C", fill_value=9),
            lib.fn.erase(images, anchor=[0, 1, 2], shape=[5, 6, 1], axes=[0, 1, 2], fill_value=[4, 5, 6]),
            lib.fn.erase(lib.fn.flip(images), anchor=[1, 1], shape=[3, 3], axes=[0, 1], axis_names="WH"),
        ]

    assert_matches_dali(graph, random_images(), exact=True)


def test_erase_without_a_layout_takes_every_axis():
    (output,) = run(lambda lib, x: lib.fn.erase(x, anchor=[0, 1], shape=[1, np.inf]), [np.ones((2, 3), np.int8)])
    assert output.samples[0].tolist() == [[1, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchor": [1, 2], "shape": [1, 2, 3, 4]}, "as many numbers, not 2 and 4"),
        ({"anchor": [1, 2, 3], "shape": [1, 2, 3]}, "2 number.* for each region"),
        ({"axis_names": "D"}, "must be in the input's layout"),
        ({"axes": [3]}, "axes must be from -3 to 2"),
        ({"axes": [0, 0]}, "named twice"),
        ({"fill_value": [1, 2]}, "fill_value must have 1 number"),
        ({"fill_value": np.nan}, "fill_value must be finite"),
        ({"anchor": [np.nan, 0], "shape": [1, 1]}, "not a number"),
        ({"normalized": True, "normalized_shape": True}, "cannot be given together"),
    ],
)
def test_erase_refuses(options, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        run(lambda lib, images: lib.fn.erase(images, **options), random_images())


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.int16, 1), (np.float32, 4)])
def test_grid_mask(dtype, channels):
    rng = np.random.default_rng(0)
    images = random_images(dtype, channels, SHAPES * 4)
    tiles = list(rng.integers(1, 40, len(images), np.int32))
    ratios, angles, xs, ys = (
        list(rng.uniform(low, high, len(images)).astype(np.float32))
        for low, high in [(-0.1, 1.1), (-4, 4), (-50, 50), (-50, 50)]
    )

    def graph(lib, images, tile, ratio, angle, x, y):
        return [
            lib.fn.grid_mask(images),
            lib.fn.grid_mask(images, tile=tile),
            lib.fn.grid_mask(images, tile=10, ratio=0.3, angle=np.pi / 2, shift_x=3),
            lib.fn.grid_mask(images, tile=tile, ratio=ratio, angle=angle, shift_x=x, shift_y=y),
        ]

    assert_matches_dali(graph, images, tiles, ratios, angles, xs, ys, exact=True)


@pytest.mark.parametrize("layout", ["CHW", "HW", "FHWC", "FCHW"])
def test_grid_mask_follows_the_layout(layout):
    def graph(lib, images):
        return lib.fn.grid_mask(images, tile=7, angle=0.4)

    ones = [np.ones_like(image) for image in random_images()]
    masks = [np.stack([mask, mask]) for mask in run(graph, ones)[0].samples]
    (output,) = run(graph, in_layout(ones, layout), layouts=[layout])
    for got, mask in zip(output.samples, masks, strict=True):
        planes = np.moveaxis(got, [layout.index("H"), layout.index("W")], [-2, -1])
        assert (planes == mask[0, ..., 0]).all()


@pytest.mark.parametrize("options", [{"tile": 0}, {"angle": np.nan}, {"shift_x": 1e300}])
def test_grid_mask_refuses(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        run(lambda lib, images: lib.fn.grid_mask(images, **options), random_images())
