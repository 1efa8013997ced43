"""fn.crop_mirror_normalize, and the `Copy` primitive that does its work."""

import itertools

import numpy as np
import pytest

from stoker._frontends.dali.graph.calls import make_function
from stoker._ir.primitives import Border, Copy, make
from stoker._ir.tensors import transpose_view
from stoker._ops.declaration import Operator
from tests.support.parity import SHAPES, assert_matches_dali, random_images, run

IMAGES = random_images()
MIRRORS = [np.int32(index % 3) for index in range(len(SHAPES))]
IMAGENET = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}


def test_every_width_of_the_fast_path(instruction_set):
    images = random_images(shapes=[(2, width) for width in range(1, 71)])

    def graph(lib, x):
        return [
            lib.fn.crop_mirror_normalize(x, mirror=mirror, dtype=dtype, **IMAGENET)
            for mirror in (0, 1)
            for dtype in (lib.types.FLOAT, lib.types.FLOAT16)
        ]

    assert_matches_dali(graph, images)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, np.float16])
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_types_and_channels(dtype, channels, instruction_set):
    top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    mean, std = (np.linspace(low, high, channels) * top for low, high in ((0.4, 0.6), (0.2, 0.3)))
    options = {"mean": mean.tolist(), "std": std.tolist(), "scale": 70.0, "shift": 40.0}

    def graph(lib, x, mirror):
        return [
            lib.fn.crop_mirror_normalize(x, mirror=mirror, dtype=to, output_layout=layout, **options)
            for to in (lib.types.FLOAT, lib.types.FLOAT16, lib.types.UINT8, lib.types.INT8)
            for layout in (lib.types.NCHW, lib.types.NHWC)
        ]

    assert_matches_dali(graph, random_images(dtype, channels), MIRRORS)


def test_without_normalizing_values_are_exact():
    def graph(lib, x, mirror):
        types = lib.types.FLOAT, lib.types.UINT8
        return [lib.fn.crop_mirror_normalize(x, mirror=mirror, dtype=dtype) for dtype in types]

    assert_matches_dali(graph, IMAGES, MIRRORS, layouts=["", ""], exact=True)


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW", "CFHW", "DHWC", "CDHW", "FDHWC"])
def test_layouts(layout):
    sizes = {"F": 3, "D": 4, "H": 6, "W": 21, "C": 3}
    data = np.random.default_rng(0).integers(0, 256, [sizes[name] for name in layout], np.uint8)
    orders = ["".join(order) for order in itertools.permutations(layout)]

    def graph(lib, x):
        return [
            lib.fn.crop_mirror_normalize(x, crop=(2, 5, 18), mirror=1, output_layout=order, **IMAGENET)
            for order in ["", *orders[:: 1 + len(orders) // 25]]
        ]

    assert_matches_dali(graph, [data], layouts=[layout])


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("policy", ["pad", "trim_to_shape"])
def test_mirror_with_a_window_beyond_the_image(layout, policy, instruction_set):
    options = {"crop": (12, 40), "out_of_bounds_policy": policy, "output_layout": layout, **IMAGENET}

    def graph(lib, x, mirror):
        return [
            lib.fn.crop_mirror_normalize(x, mirror=flag, crop_pos_x=0.3, fill_values=fill, dtype=dtype, **options)
            for flag in (mirror, 1)
            for fill, dtype in ((-7.5, lib.types.FLOAT), ((1, 2, 3), lib.types.FLOAT16))
        ]

    assert_matches_dali(graph, IMAGES, MIRRORS)


@pytest.mark.parametrize("policy", ["edge", "reflect", "reflect_101", "wrap"])
def test_repeating_policies_agree_with_crop(policy):
    window = {"crop": (12, 40), "crop_pos_x": 0.3, "out_of_bounds_policy": policy}

    def graph(lib, x, mirror):
        fused = lib.fn.crop_mirror_normalize(x, mirror=mirror, **window, **IMAGENET)
        return [fused, lib.fn.crop_mirror_normalize(lib.fn.crop(x, **window), mirror=mirror, **IMAGENET)]

    fused, separate = run(graph, IMAGES, MIRRORS)
    np.testing.assert_array_equal(fused.samples, separate.samples)


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
def test_pad_output(layout):
    images = [random_images(channels=channels, shapes=[(5, 19)])[0] for channels in (1, 2, 3, 4, 5, 9)]

    def graph(lib, x):
        options = {"pad_output": True, "output_layout": layout, "mean": 3.0, "std": 2.0, "fill_values": 7.0}
        return [lib.fn.crop_mirror_normalize(x, out_of_bounds_policy=policy, **options) for policy in ("error", "pad")]

    assert_matches_dali(graph, images, exact=True)


def test_pad_output_with_a_number_for_each_padded_channel():
    def graph(lib, x):
        options = {"mean": [1, 2, 3, 4], "std": [2, 4, 8, 1], "fill_values": [5, 6, 7, 8]}
        return lib.fn.crop_mirror_normalize(x, pad_output=True, crop=(9, 9), out_of_bounds_policy="pad", **options)

    assert_matches_dali(graph, IMAGES, exact=True)


def test_one_mean_serves_all_channels_beside_several_fill_values():
    def graph(lib, x):
        options = {"out_of_bounds_policy": "pad", "fill_values": [1, 2, 3], "output_layout": "HWC"}
        return lib.fn.crop_mirror_normalize(x, crop=(1, 2), mean=10, std=2, **options)

    (output,) = run(graph, [np.uint8([[[20, 30, 40]]])])
    assert output.samples[0].tolist() == [[[1, 2, 3], [5, 10, 15]]]


def test_mean_and_std_by_sample():
    rng = np.random.default_rng(0)
    vectors, numbers = (list(rng.uniform(20, 90, (len(SHAPES), *shape)).astype(np.float32)) for shape in ((3,), ()))

    def graph(lib, x, vector, number):
        pairs = (vector, vector), (vector, number), (number, vector), (number, IMAGENET["std"]), (vector, 2.0)
        return [lib.fn.crop_mirror_normalize(x, mean=mean, std=std, scale=2.0, shift=-1.0) for mean, std in pairs]

    assert_matches_dali(graph, IMAGES, vectors, numbers)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mean": [1, 2]}, "mean must have 1 number or one for each of the input's 3 channels, not 2"),
        ({"std": [1, 2, 3, 4]}, "std must have 1 number or one for each of the input's 3 channels, not 4"),
        ({"mean": []}, "mean must have 1 number"),
        ({"mean": [1, 2, 3], "std": [1, 2, 3, 4], "pad_output": True}, "mean and std must have as many numbers"),
        ({"std": [1, 0, 1]}, "std must be finite and not zero"),
        ({"output_layout": "FCHW"}, "output_layout='FCHW' must be a reordering"),
        ({"crop": (2, 2)}, "out of bounds"),
    ],
)
def test_errors(arguments, message):
    with pytest.raises(Exception, match=message):
        run(lambda lib, x: lib.fn.crop_mirror_normalize(x, **arguments), IMAGES)


@pytest.mark.parametrize(("std", "message"), [([1, 0, 1], "not zero"), ([1, 2], "std must"), ([1] * 20, "std must")])
def test_errors_in_std_by_sample(std, message):
    with pytest.raises(Exception, match=message):
        run(lambda lib, x, std: lib.fn.crop_mirror_normalize(x, mean=[1, 2, 3], std=std), IMAGES[:1], [np.float32(std)])


NUMPY_MODES = dict(zip(Border, ["constant", "edge", "symmetric", "reflect", "wrap"], strict=True))
MARGIN = 12


def plain_copy(source, origin, shape, border, fill, channel_axis, affine, dtype):
    def by_channel(values):
        return np.expand_dims(values[0], [axis for axis in range(source.ndim) if axis != channel_axis])

    def stored(values):
        if np.dtype(dtype).kind == "f":
            return values.astype(dtype)
        return np.clip(np.trunc(values + np.copysign(0.5, values)), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(
            dtype
        )

    values = source if affine is None else stored(source * by_channel(affine[0]) + by_channel(affine[1]))
    window = tuple(slice(MARGIN + start, MARGIN + start + length) for start, length in zip(origin, shape, strict=True))
    result = np.pad(values, MARGIN, NUMPY_MODES[border])[window]
    if border != Border.CONSTANT:
        return result
    return np.where(np.pad(np.ones(source.shape, bool), MARGIN)[window], result, stored(by_channel(fill)))


@pytest.mark.parametrize("border", Border)
@pytest.mark.parametrize("source_type", [np.uint8, np.uint16, np.float16, np.float32])
def test_copy_against_its_definition(border, source_type, instruction_set):
    rng = np.random.default_rng(border)
    sizes = [(1, 1, 3), (2, 2, 3), (3, 40, 3), (4, 5, 1), (3, 7, 4), (2, 900, 2), (41, 43, 2)]
    sources = [rng.integers(0, 256, size).astype(source_type) for size in sizes]
    cases = []
    for source, order, _ in itertools.product(sources, [(0, 1, 2), (2, 0, 1), (0, 2, 1)], range(3)):
        view, channel_axis = source.transpose(order), order.index(2)
        origin = rng.integers(-5, 3, 3) * rng.integers(0, 2, 3)
        shape = np.maximum(view.shape - origin + rng.integers(-2, 6, 3) * rng.integers(0, 2, 3), 0)
        # Quarters keep the arithmetic exact, and still meet every case of rounding.
        fill = rng.integers(0, 400, (1, shape[channel_axis] or 1)) / 4
        affine = tuple(rng.integers(-8, 9, (2, 1, source.shape[2])) / 4) if rng.random() < 0.8 else None
        dtype = rng.choice([np.float32, np.float16, np.uint8, np.int8, np.uint16]) if affine else source_type
        cases.append((source, order, tuple(origin.tolist()), shape.tolist(), fill, channel_axis, affine, dtype))

    def copier(order, origin, shape, fill, channel_axis, affine, dtype):
        def body(x):
            return make(Copy(transpose_view(x, order), origin, border, fill, channel_axis, affine), dtype, shape)

        return make_function(Operator("copy", body))

    def graph(lib, *inputs):
        nodes = dict(zip(map(id, sources), inputs, strict=True))
        return [copier(*case)(nodes[id(source)]) for source, *case in cases]

    outputs = run(graph, *([source] for source in sources))
    for output, (source, order, origin, shape, fill, channel_axis, affine, dtype) in zip(outputs, cases, strict=True):
        fill = fill[:, : shape[channel_axis]]
        expected = plain_copy(source.transpose(order), origin, shape, border, fill, channel_axis, affine, dtype)
        np.testing.assert_array_equal(output.samples[0], expected, strict=True)


@pytest.mark.parametrize("dtype", ["FLOAT", "FLOAT16"])
def test_interleaved_floats_become_planes(dtype, instruction_set):
    def graph(lib, x, mirror):
        options = {"mean": [0.1, 0.2, 0.3], "std": [0.5, 0.7, 0.9], "dtype": getattr(lib.types, dtype)}
        return lib.fn.crop_mirror_normalize(x, mirror=mirror, **options)

    images = random_images(np.float32) * 2
    assert_matches_dali(graph, images, [np.int32(2 * row >= len(images)) for row in range(len(images))])
