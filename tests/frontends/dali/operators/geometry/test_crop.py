"""fn.crop, fn.flip and decoders.image_crop."""

import numpy as np
import pytest

from tests.support.images import as_array, encode, jpeg, picture
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, run

IMAGES = random_images()
LARGE_ENOUGH = random_images(shapes=[(7, 9), (8, 10), (16, 16), (33, 47), (120, 161)])
LAYOUTS = ["HWC", "CHW", "FHWC", "FCHW", "CFHW", "DHWC", "CDHW"]


def tensors(layout, dtype=np.uint8):
    rng = np.random.default_rng(0)
    sizes = [{"F": 2 + i, "D": 5 - i, "H": 6 + 3 * i, "W": 19 - 5 * i, "C": 1 + 2 * i} for i in range(3)]
    return [rng.integers(0, 256, [size[name] for name in layout]).astype(dtype) for size in sizes]


def floats(values):
    return list(np.asarray(values, np.float32))


@pytest.mark.parametrize("rounding", ["round", "truncate"])
def test_corner_is_rounded_as_dali_does(rounding):
    # Twentieths are not exact in float32, and land on halves and whole pixels.
    cases = [(slack, twentieths / 20) for slack in (-30, -10, -5, -1, 1, 3, 5, 10, 30, 50) for twentieths in range(21)]
    ramps = [np.arange(1, 41 + slack, dtype=np.uint8).reshape(1, -1, 1) for slack, _ in cases]

    def graph(lib, x, position):
        options = {"crop": (1, 40), "rounding": rounding, "out_of_bounds_policy": "pad"}
        return [lib.fn.crop(x, crop_pos_x=p, **options) for p in (position, 0.35, 0.7, 0.9)]

    assert_matches_dali(graph, ramps, floats([position for _, position in cases]), exact=True)


def test_ways_to_give_the_size():
    def graph(lib, x):
        sizes = [(4, 5), (4.7, 4.7), (0, 3), (3, -1), (0.5, 2), (9, 2, 2)]
        separate = [lib.fn.crop(x, crop_h=3, crop_w=w, crop_pos_x=0, crop_pos_y=1) for w in (0, 6.5)]
        return [lib.fn.crop(x), *separate, *(lib.fn.crop(x, crop=size) for size in sizes)]

    assert_matches_dali(graph, LARGE_ENOUGH, exact=True)


def test_window_by_sample():
    rng = np.random.default_rng(0)
    sizes = floats(rng.random((len(SHAPES), 2)) * SHAPES)

    def graph(lib, x, size, height, width, position):
        return [
            lib.fn.crop(x, crop=size, crop_pos_x=position),
            lib.fn.crop(x, crop_h=height, crop_w=width, crop_pos_y=position),
        ]

    heights, widths = map(floats, np.transpose(sizes))
    assert_matches_dali(graph, IMAGES, sizes, heights, widths, floats(rng.random(len(SHAPES))), exact=True)


@pytest.mark.parametrize(
    "policy", ["pad", "constant", "trim_to_shape", "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap"]
)
def test_window_larger_than_the_image(policy):
    def graph(lib, x):
        options = {"crop": (12, 21), "out_of_bounds_policy": policy}
        return [lib.fn.crop(x, **options), lib.fn.crop(x, crop_pos_x=1, crop_pos_y=0, dtype=lib.types.FLOAT, **options)]

    assert_matches_dali(graph, IMAGES, exact=True)


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FCHW"])
def test_fill_values(layout):
    def graph(lib, x):
        return [
            lib.fn.crop(x, crop=(14, 17), out_of_bounds_policy="pad", fill_values=fill, dtype=dtype)
            for fill in (127.5, -1, (1, 2.5, 250))
            for dtype in (None, lib.types.FLOAT, lib.types.FLOAT16)
        ]

    assert_matches_dali(graph, tensors(layout)[1:2], layouts=[layout], exact=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("named", [True, False])
def test_crop_layouts(layout, named):
    if not named:
        layout = "DHWC"[-len(layout) :]

    def graph(lib, x):
        return [lib.fn.crop(x, crop=(4, 5)), lib.fn.crop(x, crop_d=2, crop_h=3, crop_w=4, crop_pos_z=1)]

    assert_matches_dali(graph, tensors(layout), layouts=[layout * named], exact=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.int32, np.int64, np.float32, np.float16])
def test_crop_types(dtype, instruction_set):
    rng = np.random.default_rng(0)
    images = [rng.integers(-200, 1200, image.shape) / 4 for image in LARGE_ENOUGH]
    if dtype == np.uint16:
        # Past 2048, float16 has ties, which DALI does not round to even.
        images = [np.where(image < 0, 65535, image) for image in images]
    images = [image.astype(dtype if np.dtype(dtype).kind == "f" else np.int64).astype(dtype) for image in images]

    def graph(lib, x):
        return [
            lib.fn.crop(x, crop=size, dtype=to, out_of_bounds_policy=policy, fill_values=7)
            for size, policy in (((5, 7), "error"), ((9, 20), "pad"))
            for to in (None, lib.types.UINT8, lib.types.FLOAT, lib.types.FLOAT16)
        ]

    assert_matches_dali(graph, images, exact=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_argument_names():
    def graph(lib, x):
        return lib.fn.crop(x, crop=(2, 2), output_dtype=lib.types.FLOAT, image_type=lib.types.RGB)

    assert_matches_dali(graph, LARGE_ENOUGH, exact=True)


def test_images_without_a_channel_axis():
    planes = [image[..., 0] for image in LARGE_ENOUGH]
    cropped, flipped = run(
        lambda lib, x: [lib.fn.crop(x, crop=(2, 3), crop_pos_x=0, crop_pos_y=0), lib.fn.flip(x)], planes
    )
    for plane, corner, mirrored in zip(planes, cropped.samples, flipped.samples, strict=True):
        np.testing.assert_array_equal(corner, plane[:2, :3])
        np.testing.assert_array_equal(mirrored, plane[:, ::-1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"crop": (8, 2)}, r"out of bounds: on axis 0 \(H\) .* 8 long, but the input has 7"),
        ({"crop": 2}, r"crop must be \(height, width\)"),
        ({"crop": (2, 2), "crop_h": 2}, "either crop, or crop_h"),
        ({"crop": (2, float("nan"))}, "crop must be a size"),
        ({"crop": (2, 2), "crop_pos_x": 1.5}, "crop_pos_x must be between 0 and 1"),
        ({"rounding": "up"}, "rounding must be one of"),
        ({"out_of_bounds_policy": "mirror"}, "out_of_bounds_policy must be one of"),
        ({"crop": (9, 9), "out_of_bounds_policy": "pad", "fill_values": (1, 2)}, "fill_values .* 3 channels, not 2"),
        ({"crop": (9, 9), "out_of_bounds_policy": "pad", "fill_values": np.nan}, "fill_values must be finite"),
    ],
)
def test_crop_errors(arguments, message):
    with pytest.raises(Exception, match=message):
        run(lambda lib, x: lib.fn.crop(x, **arguments), LARGE_ENOUGH)


@pytest.mark.parametrize("name", ["crop", "flip", "crop_mirror_normalize"])
def test_input_must_be_images(name):
    with pytest.raises(ValueError, match="H and W axes"):
        run(lambda lib, x: getattr(lib.fn, name)(x), IMAGES, layouts=["ABC"])


def test_only_samples_in_the_branch_must_be_large_enough():
    def graph(lib, x, large):
        if large:
            x = lib.fn.crop(x, crop=(7, 9), crop_pos_x=0, crop_pos_y=0)
        return x

    large = [np.array(height >= 7 and width >= 9) for height, width in SHAPES]
    (output,) = run(graph, IMAGES, large, conditionals=True)
    for image, chosen, sample in zip(IMAGES, large, output.samples, strict=True):
        np.testing.assert_array_equal(sample, image[:7, :9] if chosen else image)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_flip(dtype, channels):
    def graph(lib, x, across, down):
        return [
            lib.fn.flip(x),
            lib.fn.flip(x, vertical=1),
            lib.fn.flip(x, horizontal=0),
            lib.fn.flip(x, horizontal=across, vertical=down),
        ]

    flags = [[np.int32(index // period % 3 - 1) for index in range(len(SHAPES))] for period in (1, 3)]
    assert_matches_dali(graph, random_images(dtype, channels), *flags, exact=True)


@pytest.mark.parametrize("layout", ["CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC", "FCDHW"])
def test_flip_layouts(layout):
    def graph(lib, x):
        return [lib.fn.flip(x), lib.fn.flip(x, horizontal=0, vertical=1), lib.fn.flip(x, horizontal=0, depthwise=1)]

    assert_matches_dali(graph, tensors(layout), layouts=[layout], exact=True)


def test_flip_of_empty_images():
    empty = [np.zeros(shape, np.uint8) for shape in ((0, 4, 3), (4, 0, 3))]
    (output,) = run(lambda lib, x: lib.fn.flip(x, vertical=1), empty)
    assert [sample.shape for sample in output.samples] == [(0, 4, 3), (4, 0, 3)]


def test_chain_of_views():
    def graph(lib, x):
        x = lib.fn.flip(lib.fn.crop(lib.fn.flip(x), crop=(6, 7), crop_pos_x=0.2), vertical=1)
        return lib.fn.flip(lib.fn.crop(x, crop=(8, 3), crop_pos_x=1, out_of_bounds_policy="pad"))

    assert_matches_dali(graph, LARGE_ENOUGH, exact=True)


def files():
    jpegs = [jpeg(picture(50 + 7 * i, 90 - 9 * i), sampling) for i, sampling in enumerate(("444", "422", "420"))]
    return [as_array(content) for content in (*jpegs, encode(picture(), "PNG"), encode(picture(), orientation=6))]


@pytest.mark.parametrize("output_type", ["RGB", "BGR", "GRAY"])
def test_image_crop_is_decoding_and_cropping(output_type):
    windows = [{}, {"crop": (20, 31)}, {"crop_h": 1, "crop_w": 17, "crop_pos_y": 1, "rounding": "truncate"}]

    def fused(lib, data, position):
        color = getattr(lib.types, output_type)
        return [lib.fn.decoders.image_crop(data, output_type=color, crop_pos_x=position, **w) for w in windows]

    def separate(lib, data, position):
        image = lib.fn.decoders.image(data, output_type=getattr(lib.types, output_type))
        return [lib.fn.crop(image, crop_pos_x=position, **window) for window in windows]

    inputs = files(), floats([0, 0.3, 0.5, 0.77, 1])
    assert_same_bytes(run(fused, *inputs), run(separate, *inputs, optimize=False))


def test_image_crop_matches_dali():
    assert_matches_dali(lambda lib, data: lib.fn.decoders.image_crop(data, crop=(20, 31)), files(), exact=True)


def test_image_crop_names_the_file_that_is_too_small():
    with pytest.raises(Exception, match=r"sample 3.*out of bounds"):
        run(lambda lib, data: lib.fn.decoders.image_crop(data, crop=(40, 10)), files())


@pytest.mark.parametrize("policy", ["pad", "trim_to_shape", "reflect"])
def test_crop_beyond_a_decoded_image(policy):
    def graph(lib, data):
        return lib.fn.crop(lib.fn.decoders.image(data), crop=(55, 60), out_of_bounds_policy=policy)

    assert_matches_dali(graph, files(), exact=True)


def test_image_crop_blames_a_damaged_file_and_not_its_size():
    with pytest.raises(Exception, match="sample 1") as raised:
        run(lambda lib, data: lib.fn.decoders.image_crop(data, crop=(9, 9)), [files()[0], as_array(b"no image")])
    assert "out of bounds" not in str(raised.value)
