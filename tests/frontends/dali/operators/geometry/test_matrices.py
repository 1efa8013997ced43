import numpy as np
import pytest

import stoker
from stoker import fn
from tests.support.parity import assert_matches_dali, random_images, run

rng = np.random.default_rng(0)


def numbers(*shape, low=-2, high=2):
    return list(rng.uniform(low, high, (5, *shape)).astype(np.float32))


def test_constant_arguments():
    def graph(lib, _):
        t = lib.fn.transforms
        return [
            t.translation(offset=[1, -2]),
            t.translation(offset=3),
            t.scale(scale=[2, 3], center=[4, 5]),
            t.scale(scale=2),
            t.scale(scale=2, ndim=3),
            t.rotation(angle=30),
            t.rotation(angle=-200, center=[4, 5]),
            t.rotation(angle=50, axis=[1, 2, -3], center=[1, 2, 3]),
            t.shear(shear=[0.5, -1], center=[1, 2]),
            t.shear(angles=[10, 20, 30, -40, 50, 60]),
            t.crop(),
            t.crop(from_start=[1, 2], from_end=[5, -4], to_end=3),
            t.crop(from_start=[1, 2], from_end=[5, -4], to_start=[2, 0], to_end=[1, 1], absolute=True),
        ]

    assert_matches_dali(graph, numbers())


@pytest.mark.parametrize("reverse_order", [False, True])
def test_per_sample_arguments_and_input_transforms(reverse_order):
    def graph(lib, plane, space, one, two, three, square, tall):
        t, order = lib.fn.transforms, {"reverse_order": reverse_order}
        return [
            t.translation(plane, offset=two, **order),
            t.scale(plane, scale=one, center=two, **order),
            t.scale(space, scale=three, **order),
            t.rotation(plane, angle=one * 100, center=two, **order),
            t.rotation(space, angle=one * 100, axis=three, **order),
            t.shear(plane, angles=two * 30, center=two, **order),
            t.shear(space, shear=tall, **order),
            t.crop(plane, from_start=two, from_end=[3, 4], to_end=one, **order),
            t.combine(plane, square, t.rotation(angle=one), **order),
        ]

    inputs = [numbers(*shape) for shape in [(2, 3), (3, 4), (), (2,), (3,), (2, 3), (3, 2)]]
    assert_matches_dali(graph, *inputs)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int16, np.int32])
def test_coord_transform(dtype):
    points = [rng.uniform(0, 100, (count, 2)).astype(dtype) for count in (1, 0, 7, 300, 17)]

    def graph(lib, x, wide, tall, offset, one):
        apply = lib.fn.coord_transform
        same = getattr(lib.types, np.dtype(dtype).name.upper().replace("FLOAT32", "FLOAT"))
        return [
            apply(x),
            apply(x, M=2.0, T=[1, 2]),
            apply(x, M=one),
            apply(x, M=[1, 2]),
            apply(x, T=one),
            apply(x, MT=[1, 2, 3, 4, 5, 6]),
            apply(x, MT=wide),
            apply(x, M=tall, T=offset),
            apply(x, M=tall, T=0.5, dtype=same),
            apply(x, MT=lib.fn.transforms.rotation(angle=one), dtype=same),
        ]

    assert_matches_dali(graph, points, numbers(2, 3), numbers(3, 2), numbers(3), numbers())


def test_a_single_mt_scales_every_coordinate():
    points = numbers(4, 2)
    (result,) = run(lambda lib, x: fn.coord_transform(x, MT=2), points)
    np.testing.assert_array_equal(result.samples, 2 * np.array(points))


def test_points_may_differ_in_their_number_of_coordinates():
    points = [np.float32([[1, 2]]), np.float32([[1, 2, 3]] * 20)]
    (result,) = run(lambda lib, x: fn.coord_transform(x, M=[1, 0, 0, 1, 1, 1], T=1), points)
    np.testing.assert_array_equal(result.samples[0], [[2, 3, 4]])
    np.testing.assert_array_equal(result.samples[1], [[2, 7]] * 20)


def test_coord_transform_mixes_colors():
    assert_matches_dali(
        lambda lib, x: lib.fn.coord_transform(x, M=[0.3, 0.6, 0.1], dtype=lib.types.UINT8), random_images()
    )


def test_matrices_are_left_to_planning():
    @stoker.pipeline_def(batch_size=2, num_threads=1, device_id=None)
    def define():
        matrix = fn.transforms.scale(
            fn.transforms.rotation(angle=fn.external_source(lambda: np.float32([1, 2]))), scale=[2, 3]
        )
        return fn.warp_affine(stoker.types.Constant(np.ones((20, 20, 3), np.uint8)), matrix)

    pipe = define()
    pipe.run()
    assert pipe.explain().count("for each sample") == 1
    assert "transforms" not in pipe.explain()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda m: fn.transforms.translation(m, offset=[1, 2, 3]), "the input must be a 3 x 4 matrix"),
        (lambda m: fn.transforms.translation(offset=[]), "1 to 6 dimensions"),
        (lambda m: fn.transforms.combine(m, fn.transforms.scale(scale=[1, 2, 3])), "input 1 must be a 2 x 3"),
        (lambda m: fn.transforms.rotation(angle=1, axis=[0, 0, 0]), "axis must have a length"),
        (lambda m: fn.transforms.rotation(angle=m[0, 0] / 0.0), "angle must be finite"),
        (lambda m: fn.transforms.scale(scale=[1, 2], center=[1, 2, 3]), "center must have 2 numbers"),
        (lambda m: fn.transforms.shear(), "exactly one of shear and angles"),
        (lambda m: fn.transforms.shear(shear=[1, 2, 3]), "2 numbers, or 6"),
        (lambda m: fn.transforms.shear(angles=[91, 0]), "between -90 and 90"),
        (lambda m: fn.transforms.crop(from_start=[1, 0]), "must differ in every dimension"),
        (lambda m: fn.coord_transform(m, M=1, MT=1), "MT cannot be given together"),
        (lambda m: fn.coord_transform(m, M=[1, 2]), "M must have rows of 3 numbers"),
        (lambda m: fn.coord_transform(m, MT=m), "MT must have rows of 4 numbers"),
        (lambda m: fn.coord_transform(m, T=[1, 2]), "T must have 1 or 3 numbers"),
    ],
)
def test_errors(graph, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        run(lambda lib, m: graph(m), numbers(2, 3))
