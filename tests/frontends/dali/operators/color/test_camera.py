import numpy as np
import pytest

from tests.support.parity import SHAPES, assert_matches_dali, random_images, run

EVEN_SHAPES = [(4, 4), (4, 38), (42, 4), (8, 10), (16, 16), (34, 66), (6, 302), (120, 162)]
POSITIONS = list(np.int32([(0, 0), (0, 1), (1, 0), (1, 1)] * 2))


@pytest.mark.parametrize("content", ["noise", "extremes", "smooth"])
def test_jpeg_distortion_gives_dalis_bytes(content, instruction_set):
    images = random_images(shapes=[*SHAPES, (9, 4), (9, 5), (18, 24), (24, 18), (8, 8)] * 3)
    if content == "extremes":
        images = [(image > 127) * np.uint8(255) for image in images]
    elif content == "smooth":
        images = [(image.cumsum(0).cumsum(1) // 3000).astype(np.uint8) for image in images]
    qualities = np.random.default_rng(0).permutation(np.linspace(-3, 104, len(images)).astype(np.int32))

    def graph(lib, x, quality):
        return [lib.fn.jpeg_compression_distortion(x, quality=quality), lib.fn.jpeg_compression_distortion(x)]

    assert_matches_dali(graph, images, list(qualities), exact=True)


@pytest.mark.parametrize(("layout", "shape"), [("FHWC", (3, 19, 21, 3)), ("", (19, 21, 3))])
def test_jpeg_distortion_layouts(layout, shape):
    def graph(lib, x):
        return lib.fn.jpeg_compression_distortion(x, quality=20)

    assert_matches_dali(graph, random_images(shapes=[shape[:-1]]), layouts=[layout], exact=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("algorithm", [None, "bilinear_ocv", "edgeaware_ocv", "gray_ocv"])
def test_debayer_matches_dali(dtype, algorithm, instruction_set):
    def graph(lib, x, position):
        return lib.fn.debayer(x, blue_position=position, algorithm=algorithm)

    assert_matches_dali(graph, random_images(dtype, 1, EVEN_SHAPES), POSITIONS, exact=algorithm != "gray_ocv")


@pytest.mark.parametrize(
    ("layout", "shape"), [("HW", (6, 8)), ("", (6, 8)), ("FHW", (3, 6, 8)), ("FHWC", (3, 6, 8, 1))]
)
def test_debayer_layouts(layout, shape):
    mosaic = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert_matches_dali(lambda lib, x: lib.fn.debayer(x, blue_position=[1, 0]), [mosaic], layouts=[layout], exact=True)


@pytest.mark.parametrize("algorithm", ["bilinear_ocv", "edgeaware_ocv", "default_npp"])
def test_debayer_restores_a_flat_colour_at_any_size(algorithm):
    """DALI gives black for a mosaic of two rows or columns."""
    mosaics = [np.tile(np.uint8([[200, 90], [90, 10]]), tiles) for tiles in [(1, 1), (1, 5), (5, 1), (4, 40)]]
    [got] = run(lambda lib, x: lib.fn.debayer(x, blue_position=[0, 0], algorithm=algorithm), mosaics)
    assert all((sample == [200, 90, 10]).all() for sample in got.samples)


def test_chroma_correlation_keeps_green_sharp_across_stripes(instruction_set):
    stripes = np.tile(np.uint8([0, 10, 200, 250] * 20), (80, 1))
    mosaics = [stripes, stripes.T.copy()]
    [got] = run(lambda lib, x: lib.fn.debayer(x, blue_position=[0, 0], algorithm="default_npp"), mosaics)
    for ours, mosaic in zip(got.samples, mosaics, strict=True):
        np.testing.assert_array_equal(ours[..., 1], mosaic)


@pytest.mark.parametrize(
    ("name", "arguments", "image", "message"),
    [
        ("jpeg_compression_distortion", {}, np.zeros((4, 4, 1), np.uint8), "3 channels, not 1"),
        ("jpeg_compression_distortion", {}, np.zeros((4, 4), np.uint8), "must be HWC or FHWC"),
        ("jpeg_compression_distortion", {}, np.zeros((4, 4, 3), np.float32), "uint8, not float32"),
        ("debayer", {"blue_position": [0, 0]}, np.zeros((4, 5), np.uint8), "even, but are 4 and 5"),
        ("debayer", {"blue_position": [0, 0]}, np.zeros((4, 4, 3), np.uint8), "1 channel, not 3"),
        ("debayer", {"blue_position": [0, 0]}, np.zeros((4, 4), np.int16), "uint16, not int16"),
        ("debayer", {"blue_position": [0, 2]}, np.zeros((4, 4), np.uint8), "between 0 and 1"),
        ("debayer", {"blue_position": [0, 0], "algorithm": "vng_ocv"}, np.zeros((4, 4), np.uint8), "not supported"),
    ],
)
def test_wrong_arguments_are_named(name, arguments, image, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda lib, x: getattr(lib.fn, name)(x, **arguments), [image])
