"""Each primitive's kernel against the CPU's."""

import numpy as np
import pytest

from stoker import DataError, fn, math, types
from stoker._backends.triton import jit
from tests.support.on_gpu import assert_matches_cpu, pictures, pipeline
from tests.support.random_graphs import between
from tests.support.tolerances import NEARLY_ALL

WHITE = {"color": [250, 9, 99], "normalized": True}


def chosen(*values):
    return fn.random.uniform(values=[int(value) for value in values], dtype=types.INT32)


def past_the_edge(x, policy):
    start = between(-50, 9, shape=[2], dtype=types.INT32)
    return fn.slice(x, start=start, shape=[40, 70], out_of_bounds_policy=policy, fill_values=[1, 2, 3])


def branches(x):
    if x.shape()[0] > 1:
        x = fn.flip(x[1:]) if x.shape()[1] > 10 else fn.transpose(x, perm=[1, 0, 2], transpose_layout=False)
    return x


def mosaic(x):
    return fn.crop(x, crop=[12, 10], out_of_bounds_policy="pad")[:, :, 0]


def rotated_by(x):
    return fn.transforms.rotation(angle=between(-30, 30), center=[5, 7])


EXACT = {
    "subscript": lambda x: x[::-1, ::2, ::-1],
    "padding": lambda x: [past_the_edge(x, policy) for policy in ("pad", "edge", "reflect", "reflect_101", "wrap")],
    "pad to the largest": lambda x: fn.pad(x, axes=[0, 1], fill_value=7),
    "joining": lambda x: [fn.cat(x, fn.flip(x), axis=1), fn.cat(x[:, :, 2:], x, axis=2), fn.stack(x, x ^ x)],
    "reshape": lambda x: [fn.reshape(x + 1, shape=[-1]), fn.reinterpret(x * 1.5, dtype=types.UINT8)],
    "branches": branches,
    "a crop by a pixel": lambda x: x[:, fn.cast(fn.flip(x)[0, 0, 0], dtype=types.INT64) % x.shape()[1] :],
    "tables": lambda x: [fn.apply_table(x, between(0, 255, shape=[256], dtype=types.UINT8)), fn.posterize(x, bits=3)],
    "channels": lambda x: fn.permute_channels(x, order=[2, 0, 1]),
    "nearest": lambda x: fn.resize(x, size=[23, 5], interp_type=types.INTERP_NN),
    "nearest warp": lambda x: fn.warp_affine(x, matrix=rotated_by(x), interp_type=types.INTERP_NN, fill_value=9),
    "median": lambda x: fn.experimental.median_blur(x, window_size=3),
    "morphology": lambda x: [fn.experimental.erode(x, mask_size=[2, 3]), fn.experimental.dilate(x * -0.5)],
    "extremes": lambda x: [fn.reductions.max(x, axes=[0, 1]), fn.reductions.min(x - 0.5, axes=[2])],
    "sums": lambda x: fn.reductions.sum(x, axes=[0]),
    "equalize": fn.equalize,
    "debayer": lambda x: [
        fn.debayer(mosaic(x), blue_position=blue, algorithm=name)
        for blue, name in (([0, 1], "bilinear_ocv"), ([1, 1], "edgeaware_ocv"), ([0, 0], "default_npp"))
    ],
    "dropout": lambda x: [fn.noise.dropout(x, prob=0.4), fn.noise.salt_and_pepper(x * 0.5, prob=0.5, per_channel=True)],
    "uniform": lambda x: [fn.random.uniform(x), fn.random.uniform(x, dtype=types.FLOAT64)],
    "erase": lambda x: fn.erase(
        x, anchor=between(-0.2, 1, shape=[4]), shape=[0.3] * 4, axis_names="HW", normalized=True, fill_value=[1, 2, 3]
    ),
    "grid": lambda x: fn.grid_mask(x, tile=7, angle=between(0, 3)),
    "lines": lambda x: fn.draw.line(x, between(-0.2, 1.2, shape=[4, 4]), thickness=chosen(1, 2, 3), **WHITE),
    "rectangle": lambda x: fn.draw.rectangle(x, types.Constant(np.float32([[0.1, 0.2, 0.7, 0.9]])), **WHITE),
    "circles": lambda x: fn.draw.circle(
        x, between(0, 1, shape=[3, 2]), radius=6, filled=fn.random.coin_flip(), **WHITE
    ),
    "polygon": lambda x: fn.draw.polygon(x, between(-0.2, 1.2, shape=[5, 2]), filled=True, **WHITE),
    "collage": lambda x: fn.multi_paste(x, fn.flip(x), shapes_rel=[1, 1, 0.5, 0.4], dtype=types.FLOAT),
    "collage of the batch": lambda x: fn.multi_paste(
        fn.flip(x), in_ids=[1, 2], shapes=[9, 7, 5, 9], out_anchors=[0, 0, 6, 3], output_size=[12, 14]
    ),
    "on the host": lambda x: fn.flip(fn.jpeg_compression_distortion(fn.flip(x), quality=40)),
}
CLOSE = {
    "normalize": lambda x: [
        fn.crop_mirror_normalize(x, mean=[9, 8, 7], std=[2, 3, 4], mirror=fn.random.coin_flip(), **options)
        for options in ({}, {"dtype": types.FLOAT16, "pad_output": True}, {"dtype": types.INT8, "output_layout": "HWC"})
    ],
    "colour": lambda x: fn.color_twist(x, hue=between(-40, 40), contrast=between(0.5, 1.5)),
    "linear": lambda x: fn.resize(x, size=[11, 40]),
    "filters by sample": lambda x: fn.resize(x, size=[14, 14], interp_type=chosen(*range(6))),
    "gaussian filter": lambda x: fn.resize(x, size=[19, 3], interp_type=types.INTERP_GAUSSIAN, dtype=types.FLOAT),
    "padded resize": lambda x: fn.resize(fn.paste(fn.flip(x), ratio=1.5, fill_value=[1, 128, 255]), size=[20, 20]),
    "planar resize": lambda x: fn.resize(fn.transpose(x, perm=[2, 0, 1]), size=[9, 9], interp_type=types.INTERP_CUBIC),
    "rotate": lambda x: fn.rotate(x, angle=between(-180, 180), fill_value=77),
    "perspective": lambda x: fn.experimental.warp_perspective(
        x, matrix=[1, 0.1, -3, 0, 0.9, 2, 0.01, 0, 1], border_mode="reflect", interp_type=types.INTERP_CUBIC
    ),
    "remap": lambda x: fn.experimental.remap(x, x[:, :, 0] * 0.1, x[:, :, 1] * 0.1),
    "blur": lambda x: fn.gaussian_blur(x, sigma=between(0.2, 1.2)),
    "filter": lambda x: [
        fn.filter(x, types.Constant(np.float32([[0, -0.5, 0], [0.25, 1, 0.25]])), border="constant"),
        fn.sharpen(x, factor=1.7),
    ],
    "statistics": lambda x: fn.normalize(x, axes=[0, 1], epsilon=1),
    "clahe": lambda x: fn.clahe(x, tiles_x=2, tiles_y=3, clip_limit=2.0, luma_only=False),
    "clahe of the luma": lambda x: fn.clahe(x, tiles_x=2, tiles_y=2, clip_limit=2.0),
    "gaussian noise": lambda x: [fn.noise.gaussian(x * 1.0, stddev=30), fn.random.normal(x, dtype=types.FLOAT64)],
}


@pytest.mark.parametrize("name", [*EXACT, *CLOSE])
def test_kernel_matches_the_cpu(name, launches):
    assert_matches_cpu((EXACT | CLOSE)[name], pictures(), exact=name in EXACT)
    assert launches


def test_shot_noise_differs_by_at_most_one_event():
    # A uniform draw that lies on the line between two counts goes to either, by the last bit of a float32. An event is
    # worth `factor` levels. Of 648,000 values, 3 differed, each by that much.
    assert_matches_cpu(lambda x: fn.noise.shot(x, factor=6.0), pictures(), share=NEARLY_ALL, maximum=6)


@pytest.mark.parametrize("name", ["linear", "rotate", "blur", "median"])
def test_filters_take_floats_with_many_channels(name):
    assert_matches_cpu((EXACT | CLOSE)[name], [image - 0.5 for image in pictures(np.float32, 5, [(7, 9), (3, 4)])])


def test_a_large_sample_is_summed_up_in_parts(monkeypatch):
    tiles, launch = [], jit.launch
    monkeypatch.setattr(jit, "launch", lambda *given: tiles.append(given[3]) or launch(*given))
    images = pictures(shapes=[(170, 301), (3, 5)])

    def graph(x):
        return fn.reductions.sum(x), fn.reductions.max(x * -0.5, axes=[0, 1]), fn.equalize(x)

    assert_matches_cpu(graph, images, exact=True, exec_async=False)
    assert tiles.count(9) == 3
    assert_matches_cpu(lambda x: fn.reductions.std_dev(x, fn.reductions.mean(x)), images)


def test_a_blur_that_is_wider_than_the_image():
    assert_matches_cpu(lambda x: fn.gaussian_blur(x, sigma=4.0), pictures(shapes=[(1, 2), (3, 5)]))


def test_sequences_and_volumes():
    clips = [np.stack([image, ~image]) for image in pictures()]
    assert_matches_cpu(lambda x: fn.gaussian_blur(fn.resize(x, size=[6, 7]), sigma=0.5), clips, layout="FHWC")
    assert_matches_cpu(lambda x: fn.resize(x, size=[3, 6, 7]), clips, layout="DHWC")


def test_empty_samples():
    assert_matches_cpu(lambda x: [fn.flip(x) * 2, x[:0]], pictures(shapes=[(0, 3), (5, 4), (2, 0)]), exact=True)


def extremes(dtype):
    limits = (np.finfo if np.dtype(dtype).kind == "f" else np.iinfo)(dtype)
    special = [np.nan, np.inf, -np.inf, 0.5, -0.5, 2.5, 0.49999997, 255.5, -3e4] if np.dtype(dtype).kind == "f" else []
    values = np.array([limits.min, limits.max, 0, 1, 2, 3, 7, 100, *special], dtype)
    return np.tile(np.concatenate([values, values[2:8] * np.array(-1).astype(dtype)]), 6)


@pytest.mark.parametrize("dtype", ["u1", "i4", "u8", "f2", "f4", "f8"])
def test_casts_saturate(dtype):
    targets = types.UINT8, types.INT16, types.UINT32, types.INT64, types.FLOAT16, types.BOOL
    assert_matches_cpu(lambda x: [fn.cast(x, dtype=target) for target in targets], [extremes(dtype)], exact=True)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i8", "u4"])
def test_integer_arithmetic_wraps(dtype):
    def graph(a, b):
        results = [
            a + b,
            a - b,
            a * b,
            a // b,
            a % b,
            a**b,
            a << b,
            a >> b,
            a & b,
            a | b,
            a ^ b,
            math.min(a, b),
            abs(a),
        ]
        return [fn.stack(*results), fn.stack(a < b, a == b, (a <= b) * (a != b))]

    left, right = (grid.ravel() for grid in np.meshgrid(extremes(dtype)[:14], extremes(dtype)[:14]))
    assert_matches_cpu(graph, [left[right != 0]], [right[right != 0]], exact=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_float_functions(dtype):
    names = "sqrt rsqrt cbrt exp log log2 log10 floor ceil sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"

    def graph(x):
        return fn.stack(*(getattr(math, name)(x) for name in names.split()), math.atan2(x, 1 - x), x % 0.3, x**1.5, -x)

    assert_matches_cpu(graph, [np.linspace(-2, 2, 99, dtype=dtype)])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x // (x - x), "divided by zero"),
        (
            lambda x: fn.draw.circle(x, x[:1, :1, 0] * types.Constant([1e30, 1.0]), radius=2, color=1),
            "coordinate must be",
        ),
        (lambda x: fn.multi_paste(x, shapes=[20, 20]), "must be inside"),
        (lambda x: fn.multi_paste(x, in_ids=[7]), "in_ids must be"),
        (lambda x: fn.resize(x[:0], size=[9, 9]), "empty image"),
        (lambda x: fn.resize(x, size=[40000, 40000]), r"at most 2\^30 elements"),
    ],
)
def test_faults_are_errors(graph, message):
    with pytest.raises((DataError, ValueError), match=message):
        pipeline(graph, pictures()).run()
