import io

import numpy as np
import pytest

import stoker
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, real_dali, require, run

SMOOTH_FILTERS = ["INTERP_LINEAR", "INTERP_TRIANGULAR", "INTERP_CUBIC", "INTERP_LANCZOS3", "INTERP_GAUSSIAN"]
FILTERS = ["INTERP_NN", *SMOOTH_FILTERS]
MODES = ["default", "stretch", "not_larger", "not_smaller"]
# DALI's own resize can crash on a region that misses the image, so regions are tried on these.
ROOMY_SHAPES = [(12, 12), (16, 13), (33, 47), (12, 101), (90, 14)]


def resize(*per_sample, **arguments):
    """A graph. Further inputs are the arguments named in `per_sample`, and capitals are names in `types`."""

    def graph(lib, images, *nodes):
        constants = {k: getattr(lib.types, v) if str(v).isupper() else v for k, v in arguments.items()}
        return lib.fn.resize(images, **constants, **dict(zip(per_sample, nodes, strict=True)))

    return graph


def rows(values, dtype=np.float32):
    return list(np.asarray(values, dtype))


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": 19},
        {"size": [24, 31]},
        {"size": [-10.3, 7.5]},
        {"size": [0.04, 0.6]},
        {"size": 0, "max_size": 5},
        {"resize_x": 17},
        {"resize_y": -9, "mode": "stretch"},
        {"resize_x": 12, "resize_y": 30, "max_size": [20, 0]},
        {"resize_shorter": 8},
        {"resize_shorter": 8, "subpixel_scale": False},
        {"resize_shorter": 20, "max_size": 33},
        {"resize_longer": -33},
        {"size": [20, 9], "mode": "not_larger"},
        {"size": [0, 9], "mode": "not_smaller", "max_size": [14, 40]},
        {"resize_x": 5, "save_attrs": True},
    ],
    ids=str,
)
def test_constant_sizes_match_dali(arguments):
    assert_matches_dali(resize(**arguments), random_images(np.float32))


@pytest.mark.parametrize("subpixel_scale", [True, False])
@pytest.mark.parametrize("mode", MODES)
def test_sizes_by_sample_match_dali(mode, subpixel_scale):
    images = random_images(np.float32, 1, SHAPES * 8)
    sizes = np.random.default_rng(0).choice([0, 0, 0.3, 1, 6.5, -7, 11.2, 16, 40], (len(images), 2))
    graph = resize("size", mode=mode, max_size=[35, 28.5], subpixel_scale=subpixel_scale)
    assert_matches_dali(graph, images, rows(sizes))


@pytest.mark.parametrize("name", ["resize_x", "resize_y", "resize_shorter", "resize_longer"])
def test_one_side_by_sample_matches_dali(name):
    sizes = rows([3, 0, -2, 9.5, 20, 16, -11, 2.2, 4, 50])
    assert_matches_dali(resize(name), random_images(), sizes)


@pytest.mark.parametrize("arguments", [{"resize_shorter": 7}, {"resize_longer": 21}, {"resize_x": 15}], ids=str)
def test_sizes_that_end_in_a_half_round_as_in_dali(arguments):
    shapes = [(height, width) for height in range(2, 44, 4) for width in range(1, 44)]
    assert_matches_dali(resize(**arguments), random_images(channels=1, shapes=shapes))


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("name", SMOOTH_FILTERS)
def test_filter_weights_match_dali(name, antialias):
    """Resizing an identity matrix gives the weights. Ratios of odd numbers put pixels on the filter's very end."""
    pairs = [(n, m) for n in (1, 2, 3, 7, 9, 16, 21, 45, 58) for m in (1, 3, 7, 8, 16, 21, 27, 58, 63)]
    identities = [np.eye(n, dtype=np.float32)[..., None] for n, _ in pairs]
    for side in ("resize_x", "resize_y"):
        graph = resize(side, mode="stretch", interp_type=name, antialias=antialias)
        assert_matches_dali(graph, identities, rows([m for _, m in pairs]))


def test_nearest_matches_dali_exactly():
    # With an odd input and an even output, no output is centred on the line between two pixels.
    images = random_images(shapes=[(1, 1), (7, 9), (33, 47), (5, 301), (257, 3)])
    for size in ([16, 24], [-2, 50]):
        assert_matches_dali(resize(size=size, interp_type="INTERP_NN"), images, exact=True)


@pytest.mark.parametrize(
    "filters",
    [
        {"min_filter": "INTERP_CUBIC"},
        {"mag_filter": "INTERP_LANCZOS3"},
        {"interp_type": "INTERP_CUBIC", "min_filter": "INTERP_LINEAR"},
        {"interp_type": "INTERP_LANCZOS3", "mag_filter": "INTERP_LINEAR"},
        {"min_filter": "INTERP_GAUSSIAN", "mag_filter": "INTERP_CUBIC"},
    ],
    ids=str,
)
def test_each_axis_chooses_its_filter(filters):
    assert_matches_dali(resize(size=16, **filters), random_images())


@pytest.mark.parametrize("names", [("interp_type",), ("min_filter", "mag_filter")])
def test_filters_by_sample_match_dali(names):
    images = random_images(shapes=[(7, 9), (33, 47), (5, 301), (257, 3)] * 8)
    filters = np.random.default_rng(0).integers(0, 6, (len(names), len(images)))

    def graph(lib, images, *nodes):
        if lib is not stoker:  # DALI refuses plain integers here
            nodes = [lib.fn.reinterpret(node, dtype=lib.types.DALIDataType.INTERP_TYPE) for node in nodes]
        return resize(*names, size=[16, 24])(lib, images, *nodes)

    assert_matches_dali(graph, images, *(rows(row, np.int32) for row in filters))


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.float32])
def test_types_and_channels_match_dali(dtype, channels, instruction_set):
    def graph(lib, images):
        options = [{}, {"dtype": "FLOAT"}, {"interp_type": "INTERP_CUBIC"}]
        return [resize(size=[13, 21], **extra)(lib, images) for extra in options]

    # Sizes stay small, as DALI's positions are float32 and one level of uint16 is little more than their rounding.
    assert_matches_dali(graph, random_images(dtype, channels, [(1, 1), (2, 3), (7, 9), (16, 16), (33, 47)]))


def test_float16_is_resized_in_float32():
    images = random_images(np.float16)
    (got,) = run(resize(size=9), images)
    (expected,) = run(resize(size=9), [image.astype(np.float32) for image in images])
    np.testing.assert_array_equal(np.array(got.samples), np.array(expected.samples).astype(np.float16), strict=True)


@pytest.mark.parametrize(
    "layout", ["CHW", "FHWC", "FCHW", "CFHW", "DHWC", "FDHWC", "CDHW", "FCDHW", "CFDHW", "???", "????", "?????"]
)
def test_layouts_match_dali(layout):
    rng = np.random.default_rng(0)
    samples = [rng.integers(0, 256, rng.integers(1, 9, len(layout)), np.uint8) for _ in range(6)]

    def graph(lib, images):
        return [*lib.fn.resize(images, resize_x=6, save_attrs=True), lib.fn.resize(images, resize_longer=-7)]

    assert_matches_dali(graph, samples, layouts=[layout.strip("?")])


def test_a_volume_with_a_region_matches_dali():
    volumes = [np.random.default_rng(0).random(shape, np.float32) for shape in [(9, 8, 7, 1), (4, 20, 11, 2)]]
    region = {"roi_start": [0.9, 0.1, 0.2], "roi_end": [0.2, 0.8, 0.7], "roi_relative": True}
    assert_matches_dali(resize(resize_z=5, resize_y=9, **region), volumes, layouts=["DHWC"])


def test_an_image_without_a_channel_axis_is_resized_like_one_channel():
    images = random_images(channels=1)
    (got,) = run(resize(resize_longer=12), [image[..., 0] for image in images], layouts=["HW"])
    assert got.layout == "HW"
    for flat, expected in zip(got.samples, run(resize(resize_longer=12), images)[0].samples, strict=True):
        np.testing.assert_array_equal(flat, expected[..., 0], strict=True)


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize("mode", MODES)
def test_regions_by_sample_match_dali(mode, relative):
    rng = np.random.default_rng(0)
    images = random_images(np.float32, 1, ROOMY_SHAPES * 12)
    starts, ends = rng.uniform(0, 1 if relative else 12, (2, len(images), 2))
    sizes = rng.choice([0, 4.4, -7, 16], (len(images), 2))
    graph = resize("size", "roi_start", "roi_end", mode=mode, roi_relative=relative, max_size=40)
    assert_matches_dali(graph, images, rows(sizes), rows(starts), rows(ends))


@pytest.mark.parametrize(
    ("start", "end"), [([2, 3], [9, 11]), ([9.5, 3], [2.25, 11]), ([-4, -2.5], [20, 15]), ([5, 4], [5, 4]), (1, 8)]
)
def test_constant_regions_match_dali(start, end):
    graph = resize(size=[10, -6], roi_start=start, roi_end=end, interp_type="INTERP_CUBIC")
    assert_matches_dali(graph, random_images(shapes=ROOMY_SHAPES))


def test_a_region_outside_the_image_repeats_the_nearest_pixel():
    images = random_images()
    (got,) = run(resize(size=3, roi_start=[-50, 1000], roi_end=[-40, 1010]), images)
    for sample, image in zip(got.samples, images, strict=True):
        assert (sample == image[0, -1]).all()


def jpegs():
    files = []
    for index, image in enumerate(random_images(shapes=[*ROOMY_SHAPES, (1, 1), (120, 161)] * 3)):
        file = io.BytesIO()
        require("PIL.Image").fromarray(image).save(file, "JPEG", subsampling=index % 3)
        files.append(np.frombuffer(file.getvalue(), np.uint8))
    return files


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("region", [False, True])
def test_moving_windows_into_the_resampler_and_decoder_changes_no_byte(name, antialias, region):
    rng = np.random.default_rng(0)
    files = jpegs() * 3
    sizes = rng.choice([9, -9, 12, 33, -47, 14.4, 99], (len(files), 2))
    starts, ends = rng.uniform(-0.3, 1.3, (2, len(files), 2))

    def graph(lib, files, size, start, end, position):
        roi = {"roi_start": start, "roi_end": end, "roi_relative": True} if region else {}
        filters = {"interp_type": getattr(lib.types, name), "antialias": antialias}
        image = lib.fn.resize(lib.fn.decoders.image(files), size=size, dtype=lib.types.FLOAT, **roi, **filters)
        return lib.fn.crop(image, crop=[5, 7], crop_pos_x=position, crop_pos_y=position)

    inputs = files, rows(sizes), rows(starts), rows(ends), rows(rng.choice([0, 0.3, 0.5, 1], len(files)))
    assert_same_bytes(run(graph, *inputs), run(graph, *inputs, optimize=False))


@pytest.mark.parametrize("name", FILTERS)
def test_random_windows_of_one_decoded_image_change_no_byte(name):
    def graph(lib, files):
        image = lib.fn.decoders.image(files)
        filters = {"interp_type": getattr(lib.types, name), "dtype": lib.types.FLOAT}
        return [lib.fn.random_resized_crop(image, size=size, random_area=[0.02, 0.3], **filters) for size in (5, 33)]

    assert_same_bytes(run(graph, jpegs()), run(graph, jpegs(), optimize=False))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, TypeError, "needs a size"),
        ({"size": 4, "resize_x": 4}, TypeError, "size and resize_x cannot be given together"),
        ({"resize_shorter": 4, "resize_longer": 4}, TypeError, "resize_longer and resize_shorter cannot"),
        ({"resize_shorter": 4, "mode": "stretch"}, TypeError, "mode and resize_shorter cannot"),
        ({"size": [1, 2, 3]}, ValueError, "size must have 1 or 2 numbers, not 3"),
        ({"size": float("nan")}, ValueError, "size must be between"),
        ({"size": 4, "max_size": [1, 2, 3]}, ValueError, "max_size must have 1 or 2 numbers"),
        ({"size": 4, "max_size": float("nan")}, ValueError, "max_size must be a number"),
        ({"size": 4, "mode": "fit"}, ValueError, "mode must be one of"),
        ({"resize_z": 4}, ValueError, "resize_z needs a volume"),
        ({"size": 4, "roi_end": [2, 2]}, TypeError, "roi_start and roi_end must be given together"),
        ({"size": 4, "roi_start": 0, "roi_end": 1e7}, stoker.DataError, "far more than the input's"),
        ({"size": 4, "dtype": "INT16"}, TypeError, r"dtype must be the input's type \(uint8\) or float32"),
    ],
    ids=str,
)
def test_wrong_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        run(resize(**arguments), random_images())


def test_wrong_values_by_sample_are_named():
    images = random_images(shapes=[(4, 4)] * 2)
    with pytest.raises(Exception, match=r"sample 1.*resize_x must be between .* not inf"):
        run(resize("resize_x"), images, rows([3, np.inf]))
    with pytest.raises(Exception, match=r"sample 1.*interp_type must be a DALIInterpType, not 9"):
        run(resize("interp_type", size=3), images, rows([1, 9], np.int32))


def test_wrong_inputs_are_named():
    with pytest.raises(TypeError, match=r"the input's type must be one of .* not int32"):
        run(resize(size=3), random_images(np.int32))
    with pytest.raises(ValueError, match=r"axes HW in a row.*the layout WHC"):
        run(resize(size=3), random_images(), layouts=["WHC"])


@pytest.mark.parametrize("arguments", [{"size": 5}, {"resize_shorter": 5}, {"resize_y": 5}], ids=str)
def test_an_empty_image_is_a_data_error(arguments):
    with pytest.raises(stoker.DataError, match=r"sample 1.*an empty image"):
        run(resize(**arguments), random_images(shapes=[(20, 20), (0, 20)]))


def test_random_resized_crop_reads_around_its_window_as_in_dali():
    """A ramp shows which window a seed gives. Each library's crop must equal the other's resize of that region."""
    images = random_images(shapes=[(33, 47)] * 16)
    ramps = [np.indices((33, 47), np.uint8).transpose(1, 2, 0).copy()] * 16

    def crops(lib, ramps, images):
        shown = lib.fn.random_resized_crop(ramps, size=[33, 47], interp_type=lib.types.INTERP_NN, seed=5)
        return [shown, lib.fn.random_resized_crop(images, size=[12, 40], interp_type=lib.types.INTERP_CUBIC, seed=5)]

    for one, other in [(stoker, real_dali()), (real_dali(), stoker)]:
        shown, got = run(crops, ramps, images, lib=one)
        starts, ends = rows([ramp[0, 0] for ramp in shown.samples]), rows([ramp[-1, -1] + 1 for ramp in shown.samples])
        graph = resize("roi_start", "roi_end", size=[12, 40], interp_type="INTERP_CUBIC")
        (expected,) = run(graph, images, starts, ends, lib=other)
        np.testing.assert_allclose(np.array(got.samples, int), np.array(expected.samples, int), 0, 1)
