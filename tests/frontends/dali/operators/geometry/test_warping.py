import numpy as np
import pytest

from stoker import fn, types
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, real_dali, require, run
from tests.support.tolerances import assert_equal_but_for_ties

KINDS = [(np.uint8, 3), (np.uint8, 1), (np.uint8, 4), (np.int16, 2), (np.float32, 3)]
FILTERS = ["INTERP_NN", "INTERP_LINEAR"]
BORDERS = ["constant", "replicate", "reflect", "reflect_101", "wrap"]


def matrices(rows=2, count=None):
    """In 64ths, so that positions are exact in float32, and nearest pixels must agree even where they tie."""
    rng = np.random.default_rng(0)
    count = count or len(SHAPES)
    values = np.eye(3) + rng.integers(-40, 41, (count, 3, 3)) / 64 * [1, 1, 8]
    values[:, 2] = [0, 0, 1] + rng.integers(0, 8, (count, 3)) / 1024
    return list(values[:, :rows].astype(np.float32))


def smooth_images(dtype=np.uint8, shapes=SHAPES):
    """A hundredth of a pixel changes these by next to nothing."""
    grids = [np.indices((*shape, 3)) for shape in shapes]
    return [(127 + 120 * np.sin(x / 9 + c) * np.cos(y / 7)).astype(dtype) for y, x, c in grids]


def assert_nearest_matches_dali(graph, images, *inputs, fills):
    """For nearest pixels at positions that each library rounds in its own way. `fills` has one entry an output."""
    got, expected = run(graph, images, *inputs), run(graph, images, *inputs, lib=real_dali())
    for ours, theirs, fill in zip(got, expected, fills, strict=True):
        assert_equal_but_for_ties(ours.samples, theirs.samples, images, fill)


@pytest.mark.parametrize("interp", FILTERS)
@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_warp_affine(instruction_set, dtype, channels, interp):
    def graph(lib, x, matrix):
        options = {"interp_type": getattr(lib.types, interp)}
        return [
            lib.fn.warp_affine(x, matrix, **options),
            lib.fn.warp_affine(x, matrix=matrix, fill_value=77, size=[40.5, 300], **options),
            lib.fn.warp_affine(x, matrix=[0, 2, 1, -0.5, 0, 9], inverse_map=False, fill_value=300, **options),
            lib.fn.warp_affine(x, matrix, fill_value=-5, dtype=lib.types.FLOAT, **options),
        ]

    assert_matches_dali(graph, random_images(dtype, channels), matrices(), exact=interp == "INTERP_NN")


def test_sizes_and_inverses_for_each_sample():
    def graph(lib, x, matrix, size):
        return lib.fn.warp_affine(x, matrix, size=size, inverse_map=False)

    sizes = [np.float32([h + 3, w * 0.7 + 1]) for h, w in SHAPES]
    assert_matches_dali(graph, smooth_images(), matrices(), sizes)


def test_views_are_read_in_place(instruction_set):
    def graph(lib, x, matrix):
        views = [x[1:, 2:-1], lib.fn.flip(x, vertical=1, horizontal=0), lib.fn.flip(x), x[:, :, 1:2]]
        return [lib.fn.warp_affine(view, matrix, fill_value=9) for view in views]

    assert_matches_dali(graph, random_images(shapes=[(7, 9), (33, 47), (3, 5)]), matrices(count=3))


def test_sequences_and_no_layout():
    frames = [np.stack([image, image[::-1]]) for image in smooth_images()]

    def graph(lib, x, matrix):
        return [lib.fn.warp_affine(x, matrix), lib.fn.rotate(x, angle=20)]

    assert_matches_dali(graph, frames, matrices(), layouts=["FHWC", ""])
    assert_matches_dali(graph, smooth_images(), matrices(), layouts=["", ""])


def test_rotate(instruction_set):
    def graph(lib, x, angle):
        return [
            lib.fn.rotate(x, angle=angle),
            lib.fn.rotate(x, angle=angle, keep_size=True, fill_value=128),
            lib.fn.rotate(x, angle=-33.3, size=[50, 31], fill_value=0),
        ]

    angles = list(np.random.default_rng(0).uniform(-400, 400, len(SHAPES)).astype(np.float32))
    assert_matches_dali(graph, random_images(), angles)
    nearest = lambda lib, x, angle: lib.fn.rotate(x, angle=angle, interp_type=lib.types.INTERP_NN)  # noqa: E731
    assert_nearest_matches_dali(nearest, random_images(), angles, fills=[0])


def test_rotated_sizes():
    cases = [(shape, angle) for shape in [(4, 21), (10, 7), (5, 5), (75, 100)] for angle in range(-720, 721, 15)]
    images = [np.zeros((*shape, 1), np.uint8) for shape, _ in cases]
    assert_matches_dali(lambda lib, x, a: lib.fn.rotate(x, angle=a), images, [np.float32(a) for _, a in cases])


@pytest.mark.parametrize("turns", range(4))
def test_right_angles_lose_nothing(instruction_set, turns):
    images = random_images()
    (result,) = run(lambda lib, x: fn.rotate(x, angle=90 * turns, fill_value=0), images)
    for got, image in zip(result.samples, images, strict=True):
        np.testing.assert_array_equal(got, np.rot90(image, turns))


@pytest.mark.parametrize("interp", ["INTERP_LINEAR", "INTERP_CUBIC"])
@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.uint8, 1), (np.float32, 4)])
def test_warp_perspective(instruction_set, dtype, channels, interp):
    def graph(lib, x, matrix):
        warp, options = lib.fn.experimental.warp_perspective, {"interp_type": getattr(lib.types, interp)}
        return [
            *(warp(x, matrix, border_mode=mode, **options) for mode in BORDERS),
            warp(
                x, matrix=matrix, pixel_origin="center", size=[20, 270], fill_value=[1, 0, 1, 0][:channels], **options
            ),
            warp(x, matrix=[1, 0.25, 2, 0, 2, -1, 0, 2**-9, 1], inverse_map=False, **options),
        ]

    # With cubic interpolation, DALI hangs on a batch with images that are one pixel high or wide.
    shapes = [shape for shape in SHAPES if interp != "INTERP_CUBIC" or min(shape) > 1]
    assert_matches_dali(graph, random_images(dtype, channels, shapes), matrices(3, len(shapes)))


@pytest.mark.parametrize("mode", BORDERS[1:])
def test_cubic_spreads_a_single_pixel(mode):
    def graph(lib, x, matrix):
        return fn.experimental.warp_perspective(
            x, matrix, size=[3, 9], border_mode=mode, interp_type=types.INTERP_CUBIC
        )

    (pixel,) = random_images(shapes=[(1, 1)])
    np.testing.assert_array_equal(run(graph, [pixel], matrices(3, 1))[0].samples[0], np.tile(pixel, (3, 9, 1)))


def test_warp_perspective_nearest(instruction_set):
    def graph(lib, x, matrix):
        warp, options = lib.fn.experimental.warp_perspective, {"interp_type": lib.types.INTERP_NN}
        return [
            *(warp(x, matrix, border_mode=mode, **options) for mode in BORDERS),
            warp(x, matrix=[1, 0, 0.5, 0, 1, -0.5, 0, 0, 1], **options),
        ]

    assert_matches_dali(graph, random_images(), matrices(3), exact=True)


@pytest.mark.parametrize(("layout", "arrange"), [("CHW", lambda x: x.transpose(2, 0, 1)), ("HW", lambda x: x[..., 0])])
@pytest.mark.parametrize("fill", [[5], [5, 60, 200]])
def test_planes_are_warped_like_channels(layout, arrange, fill):
    def graph(lib, x, matrix):
        return fn.experimental.warp_perspective(x, matrix, fill_value=fill if "C" in layout else fill[:1])

    images = random_images()
    (expected,) = run(graph, images, matrices(3))
    (got,) = run(graph, [np.ascontiguousarray(arrange(x)) for x in images], matrices(3), layouts=[layout, ""])
    assert got.layout == layout
    for a, b in zip(got.samples, expected.samples, strict=True):
        np.testing.assert_allclose(a.astype(int), arrange(b), atol=0)


def random_maps(seed, shape=(19, 270)):
    rng = np.random.default_rng(seed)
    return [(rng.integers(-64, 32 * size[1 - seed] + 64, shape) / 32).astype(np.float32) for size in SHAPES]


@pytest.mark.parametrize("interp", ["NN", "LINEAR", "CUBIC"])
@pytest.mark.parametrize("channels", [1, 3])
def test_remap_matches_opencv(instruction_set, interp, channels):
    cv2 = require("cv2")
    inputs = random_images(channels=channels), random_maps(0), random_maps(1)
    options = {"interp": getattr(types, "INTERP_" + interp), "pixel_origin": "center"}
    (result,) = run(lambda lib, *nodes: fn.experimental.remap(*nodes, **options), *inputs)
    for got, *arrays in zip(result.samples, *inputs, strict=True):
        expected = cv2.remap(*arrays, getattr(cv2, "INTER_" + interp.replace("NN", "NEAREST")))
        np.testing.assert_allclose(got.astype(int), expected.reshape(got.shape), atol=interp != "NN")


@pytest.mark.parametrize("interp", FILTERS)
def test_remap_of_sequences_from_the_corner(interp):
    video = np.stack(random_images(shapes=[(9, 11)] * 2))
    y, x = np.indices((9, 11), np.float32) + 0.5

    def remapped(mapx, mapy, layout):
        graph = lambda lib, *nodes: fn.experimental.remap(*nodes, interp=getattr(types, interp))  # noqa: E731
        return run(graph, [video], [mapx], [mapy], layouts=["FHWC", layout, layout])[0].samples[0]

    np.testing.assert_array_equal(remapped(x, y, "HW"), video)
    np.testing.assert_array_equal(remapped(x[..., None], y[..., None], "HWC"), video)
    each = remapped(np.stack([x, 11 - x]), np.stack([y, y]), "FHW")
    np.testing.assert_array_equal(each, [video[0], video[1, :, ::-1]])


@pytest.mark.parametrize("interp", [*FILTERS, "INTERP_CUBIC"])
@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_wild_positions_are_outside(instruction_set, dtype, channels, interp):
    wild = np.resize(np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 2**31, -(2**31)]), (3, 21))

    def graph(lib, x, far, near):
        return [fn.experimental.remap(x, *maps, interp=getattr(types, interp)) for maps in [(far, near), (near, far)]]

    for output in run(graph, random_images(dtype, channels), [wild], [np.ones_like(wild)], batch_size=len(SHAPES)):
        assert not np.any(output.samples)


def test_a_bad_matrix_matters_only_in_its_branch():
    def graph(lib, x, matrix, taken):
        if taken:
            x = fn.sphere(
                fn.rotate(fn.warp_affine(x, matrix, inverse_map=False), angle=1 / matrix[0, 0] - 1, keep_size=True),
                mask=0,
            )
        return x

    images, identity = random_images(shapes=[(20, 30)] * 2), np.eye(2, 3, dtype=np.float32)
    (result,) = run(graph, images, [identity, identity * 0], [np.True_, np.False_], conditionals=True)
    np.testing.assert_array_equal(result.samples, images)


def test_matrices_of_different_shapes_are_refused():
    with pytest.raises((ValueError, RuntimeError), match=r"2 x 3 matrix|one shape"):
        run(lambda lib, x, m: fn.warp_affine(x, m), random_images()[:2], [matrices()[0], matrices(3)[0]])


def test_an_empty_source_gives_the_fill():
    (result,) = run(lambda lib, x: fn.rotate(x, angle=5, size=[2, 9], fill_value=7), [np.zeros((0, 4, 3), np.uint8)])
    np.testing.assert_array_equal(result.samples[0], np.full((2, 9, 3), 7))


def test_nearest_keeps_large_integers():
    images = random_images(np.int64, 1)
    same = run(lambda lib, x: fn.rotate(x, angle=0, interp_type=types.INTERP_NN), images)
    assert_same_bytes(same, run(lambda lib, x: x, images))


WAVES = {"ampl_x": 3.3, "ampl_y": -2, "freq_x": 0.2, "freq_y": 0.31, "phase_x": 1, "phase_y": -0.4}
DISTORTED_SHAPES = [shape for shape in SHAPES if shape != (1, 1)]


def distortions(lib, x, mask, interp):
    options = {"interp_type": getattr(lib.types, interp)}
    return [
        lib.fn.water(x, **options),
        lib.fn.water(x, **WAVES, mask=mask, fill_value=1, **options),
        lib.fn.sphere(x, **options),
        lib.fn.sphere(x, mask=mask, fill_value=1, **options),
    ]


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.uint8, 1), (np.float32, 3)])
def test_water_and_sphere(instruction_set, dtype, channels):
    inputs = random_images(dtype, channels, DISTORTED_SHAPES), list(np.int32([1, 0, 1, 1, 1, 0, 1, 2, 1]))
    assert_matches_dali(lambda *arguments: distortions(*arguments, "INTERP_LINEAR"), *inputs)
    assert_nearest_matches_dali(lambda *arguments: distortions(*arguments, "INTERP_NN"), *inputs, fills=[0, 1, 0, 1])


def test_a_sphere_of_one_pixel_is_that_pixel():
    images = random_images(shapes=[(1, 1)])
    np.testing.assert_array_equal(run(lambda lib, x: fn.sphere(x), images)[0].samples, images)


def test_jitter_moves_pixels_independently_within_its_range():
    grid = np.moveaxis(np.indices((200, 200), np.float32), 0, -1).copy()

    def graph(lib, x, mask):
        return fn.jitter(x, nDegree=4, mask=mask, fill_value=-1, seed=3)

    inputs = [grid] * 3, list(np.int32([1, 1, 0]))
    first, second, masked = run(graph, *inputs)[0].samples
    moves = (first - grid)[2:-2, 2:-2].reshape(-1, 2)
    for along in moves.T:
        shares = np.bincount((along + 2).astype(int)) / len(along)
        np.testing.assert_allclose(shares, [1 / 8, 1 / 4, 1 / 4, 1 / 4, 1 / 8], atol=0.01)
    assert abs(np.corrcoef(moves.T)[0, 1]) < 0.02
    assert (first[0] == -1).any()
    assert (first != second).any()
    np.testing.assert_array_equal(masked, grid)
    np.testing.assert_array_equal(run(graph, *inputs, optimize=False)[0].samples[0], first)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x, m: fn.warp_affine(x), "exactly once"),
        (lambda x, m: fn.warp_affine(x, m, matrix=m), "exactly once"),
        (lambda x, m: fn.warp_affine(x, matrix=[1, 2, 3]), "matrix must have 6 numbers"),
        (lambda x, m: fn.warp_affine(x, fn.transpose(m, perm=[1, 0])), "must be a 2 x 3 matrix"),
        (lambda x, m: fn.warp_affine(x, m / 0.0), "matrix must be finite"),
        (lambda x, m: fn.warp_affine(x, m * 0, inverse_map=False), "have an inverse"),
        (lambda x, m: fn.warp_affine(x, m, size=[5]), "size must have 2 numbers"),
        (lambda x, m: fn.warp_affine(x, m, size=[5, -1]), "size must be between"),
        (lambda x, m: fn.warp_affine(x, m, interp_type=types.INTERP_CUBIC), "not types.INTERP_CUBIC"),
        (lambda x, m: fn.warp_affine(x, m, size=m[0, :2] * 0 + 0.7), "size must be at least 1"),
        (lambda x, m: fn.warp_affine(m[0], m), "must be an image"),
        (lambda x, m: fn.rotate(fn.reshape(x, shape=[1, 1, -1, 3], layout="DHWC"), angle=1), "volumes are not"),
        (lambda x, m: fn.rotate(x, angle=1, axis=[0, 0, 1]), "only for volumes"),
        (lambda x, m: fn.rotate(x, angle=1, size=[3, 3], keep_size=True), "together with keep_size"),
        (lambda x, m: fn.rotate(x, angle=m[0, 0] / 0.0), "angle must be finite"),
        (lambda x, m: fn.experimental.warp_perspective(x, m), "must be a 3 x 3 matrix"),
        (lambda x, m: fn.experimental.warp_perspective(x, matrix=np.eye(3), fill_value=[1, 2]), "3 channels, not 2"),
        (lambda x, m: fn.experimental.remap(x, m, m[:1]), "must have one size"),
        (lambda x, m: fn.experimental.remap(x, x, m), "one number for each pixel"),
        (lambda x, m: fn.experimental.remap(x, m, m[0]), "mapy must have 2 axes"),
        (lambda x, m: fn.jitter(x, nDegree=-1), "nDegree must be between"),
    ],
)
def test_errors(graph, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        run(lambda lib, *nodes: graph(*nodes), random_images(), matrices())
