import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import fn
from stoker._core.enums import DALI_TYPES
from tests.support.parity import assert_matches_dali, assert_same_bytes, random_images, real_dali, run

IMAGES = random_images()
EVEN = random_images(shapes=[(2, 2), (4, 6), (10, 2), (30, 44)])
SCALARS = [np.array(value, np.int16) for value in (3, -4, 5)]
TYPE_NAMES = [member.name for member in DALI_TYPES.values()]


def edge_values(dtype):
    """Around the limits of every type, and around halves. More than a vector's length of them."""
    whole = [
        sign * (2**bits + step)
        for bits in (0, 7, 8, 11, 15, 16, 24, 31, 32, 63, 64)
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]
    if dtype.kind == "b":
        return np.array(whole, object) > 0
    if dtype.kind != "f":
        return np.array([value for value in whole if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max], dtype)
    halves = np.array([0.5, 1.5, 2.5, 126.5, 127.5, 254.5, 255.5, 32767.5], dtype)
    near = [*halves, *np.nextafter(halves, dtype.type(0)), 0.3, 1e-7, 65504, 65519, 65520, 1e30, np.inf]
    with np.errstate(over="ignore"):
        return np.array([*whole, *near, *np.negative(near)], np.float64).astype(dtype)


@pytest.mark.parametrize("dtype", DALI_TYPES, ids=str)
def test_cast_to_every_type(dtype, instruction_set):
    def graph(lib, x):
        return [lib.fn.cast(x, dtype=getattr(lib.types, name)) for name in TYPE_NAMES]

    values = edge_values(dtype)
    samples = [values, values[::-1].copy(), values[:3], values[:0]]
    for target, ours, theirs in zip(DALI_TYPES, run(graph, samples), run(graph, samples, lib=real_dali()), strict=True):
        for given, a, b in zip(samples, ours.samples, theirs.samples, strict=True):
            assert a.dtype == b.dtype == target
            if target == np.float16:
                # Ties go to the even neighbour, as in NumPy. DALI's go away from zero.
                with np.errstate(over="ignore"):
                    np.testing.assert_array_equal(a, given.astype(np.float32).astype(np.float16))
                np.testing.assert_allclose(a.astype(np.float32), b.astype(np.float32), 2**-10)
            else:
                np.testing.assert_array_equal(a, b, err_msg=f"to {target}")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_cast_of_not_a_number(dtype, instruction_set):
    outputs = run(lambda lib, x: [fn.cast(x, dtype=to) for to in DALI_TYPES.values()], [np.full(19, np.nan, dtype)])
    for target, output in zip(DALI_TYPES, outputs, strict=True):
        np.testing.assert_array_equal(output.samples[0], {"f": np.nan, "b": True}.get(target.kind, 0))


def test_cast_keeps_shapes_and_layouts():
    assert_matches_dali(lambda lib, x: lib.fn.cast(lib.fn.transpose(x), dtype=lib.types.INT8), IMAGES, exact=True)
    assert_matches_dali(lambda lib, x: lib.fn.cast(x, dtype=lib.types.BOOL), [s / 8 for s in SCALARS], exact=True)


def test_cast_of_a_bilevel_pillow_image():
    mask = np.asarray(Image.new("1", (20, 2), 1))
    (output,) = run(lambda lib: fn.cast(mask, dtype=lib.types.UINT8), batch_size=1)
    np.testing.assert_array_equal(output.samples[0], 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int64])
def test_cat_and_stack(dtype):
    def graph(lib, x, y):
        return [
            *(lib.fn.cat(x, y, x, axis=axis) for axis in range(-3, 3)),
            *(lib.fn.stack(x, y, x, axis=axis) for axis in range(-3, 4)),
            *(lib.fn.stack(x, y, axis=axis, axis_name="F") for axis in (0, 2, -1)),
            lib.fn.cat(x, y, axis_name="W"),
            lib.fn.cat(x),
            lib.fn.stack(x, axis_name="F"),
            lib.fn.cat(lib.fn.transpose(x), lib.fn.transpose(y)),
        ]

    assert_matches_dali(graph, random_images(dtype), random_images(dtype, seed=1), exact=True)


@pytest.mark.parametrize("layouts", [["HW", ""], ["", "HW"], ["HW", "AB"], ["", ""]])
def test_cat_of_different_and_empty_extents(layouts):
    first, second = ([np.full((n, 2), n, np.int32) for n in counts] for counts in ((0, 3, 0, 40), (2, 0, 0, 1)))
    assert_matches_dali(lambda lib, x, y: lib.fn.cat(x, y), first, second, layouts=layouts, exact=True)


def test_scalars():
    def graph(lib, x):
        pair = lib.fn.stack(x, x, axis_name="C")
        return [pair, lib.fn.cat(pair, np.int16([7])), lib.fn.transpose(x), lib.fn.reshape(x, shape=[1, 1])]

    assert_matches_dali(graph, SCALARS, exact=True)


@pytest.mark.parametrize("layout", ["HWC", ""])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_transpose(layout, dtype):
    def graph(lib, x):
        return [
            *(lib.fn.transpose(x, perm=perm) for perm in ([0, 1, 2], [2, 0, 1], [1, 0, 2], [1, 2, 0], [0, 2, 1])),
            lib.fn.transpose(x),
            lib.fn.transpose(x, transpose_layout=False),
            lib.fn.transpose(x, perm=[0, 1, 2], output_layout="ABC"),
            lib.fn.transpose(lib.fn.stack(x, x), perm=[3, 0, 2, 1]),
        ]

    assert_matches_dali(graph, random_images(dtype), layouts=[layout], exact=True)


@pytest.mark.parametrize("layout", ["HWC", ""])
def test_reshape(layout):
    cases = [
        {"shape": [-1]},
        {"shape": [2, -5, 3]},
        {"shape": [-1, 6], "layout": "AB"},
        {"layout": "ABC"},
        {"layout": ""},
        {"rel_shape": [0.5, -1]},
        {"rel_shape": [0.5, 2, 1]},
        {"rel_shape": [1, 1, 1, -1]},
        {"rel_shape": [1, -1, 1 / 3]},
        {"src_dims": [2, 0, 1]},
        {"src_dims": [-1, 0, 1, -1, 2], "rel_shape": [1] * 5, "layout": "ABCDE"},
        {"src_dims": [-1, 1, 0], "rel_shape": [-1, 0.5, 2]},
        {"src_dims": [-1, 0], "rel_shape": [2, -1], "layout": "AB"},
    ]

    def graph(lib, x):
        return [lib.fn.reshape(source, **case) for case in cases for source in (x, lib.fn.transpose(x, perm=[1, 0, 2]))]

    assert_matches_dali(graph, EVEN, layouts=[layout], exact=True)


def test_reshape_per_sample():
    shapes = [np.int32(shape) for shape in ([3, 4], [-1, 9], [5, -1], [1, 3960])]
    factors = [np.float32(factor) for factor in ([1, -1], [0.625, -1], [-1, 3], [1.5, 2])]

    def graph(lib, x, shape, factor):
        return [lib.fn.reshape(x, shape), lib.fn.reshape(x, shape=shape), lib.fn.reshape(x, rel_shape=factor)]

    assert_matches_dali(graph, EVEN, shapes, factors, layouts=["", "", ""], exact=True)
    orders = [np.int32(order) for order in ([0, 1, 2], [2, 1, 0], [1, 0, 2], [2, 0, 1])]
    (output,) = run(lambda lib, x, order: fn.reshape(x, src_dims=order), EVEN, orders)
    for sample, image, order in zip(output.samples, EVEN, orders, strict=True):
        np.testing.assert_array_equal(sample, image.reshape(np.take(image.shape, order)), strict=True)


def test_reshape_of_empty_and_single_elements():
    samples = [np.zeros((0, 3), np.uint8), np.ones((5, 3), np.uint8)]
    assert_matches_dali(lambda lib, x: lib.fn.reshape(x, shape=[5, -1]), samples, exact=True)
    assert_matches_dali(lambda lib, x: lib.fn.reshape(x, shape=[]), [np.ones((1, 1), np.uint8)], exact=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: fn.reshape(fn.reshape(x, layout="ABC"), layout="HWC"),
        lambda x: fn.reshape(x, src_dims=[-1, 0, 1, 2], layout="FHWC"),
        lambda x: fn.reshape(x, rel_shape=[1, 1, -1], layout="HWC"),
        lambda x: fn.stack(x, axis_name="F"),
        lambda x: fn.transpose(x, perm=[2, 0, 1]),
    ],
)
def test_crops_move_into_the_decoder_through_layout_changes(change, tmp_path):
    Image.fromarray(IMAGES[-1]).save(tmp_path / "a.jpg")

    def graph(lib):
        return fn.crop(change(fn.decoders.image(fn.readers.file(files=[tmp_path / "a.jpg"])[0])), crop=(20, 30))

    pipe = stoker.pipeline_def(graph, batch_size=1, num_threads=1, device_id=None)(stoker)
    assert "a window" in pipe.explain()
    assert_same_bytes(run(graph, batch_size=1), run(graph, batch_size=1, optimize=False))


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (lambda x: fn.cast(x), TypeError, "dtype is required"),
        (lambda x: fn.cast(x, dtype=stoker.types.STRING), TypeError, "numeric type"),
        (lambda x: fn.cat(x, fn.cast(x, dtype=stoker.types.FLOAT)), TypeError, "input 1 is float32"),
        (lambda x: fn.cat(x, fn.stack(x)), ValueError, "input 1 has 4"),
        (lambda x: fn.cat(x, x, axis=3), ValueError, "between -3 and 2"),
        (lambda x: fn.cat(x, x, axis=0, axis_name="H"), ValueError, "together"),
        (lambda x: fn.cat(x, x, axis_name="F"), ValueError, "not in the inputs' layout 'HWC'"),
        (lambda x: fn.cat(np.float32(1), np.float32(2)), ValueError, "use fn.stack"),
        (
            lambda x: fn.cat(x, fn.transpose(x, perm=[1, 0, 2])),
            RuntimeError,
            r"\[4, 6, 3\] and input 1 has \[6, 4, 3\]",
        ),
        (lambda x: fn.stack(x, fn.transpose(x, perm=[1, 0, 2])), RuntimeError, "must have one shape"),
        (lambda x: fn.stack(x, x, axis=-5), ValueError, "between -4 and 3"),
        (lambda x: fn.stack(x, axis_name="FF"), ValueError, "one letter"),
        (lambda x: fn.stack(fn.stack(x), axis_name="F"), ValueError, "inputs with a layout"),
        (lambda x: fn.transpose(x, perm=[0, 0, 1]), ValueError, "each of the input's 3 axes once"),
        (lambda x: fn.transpose(x, output_layout="HW"), ValueError, "each of the 3 axes"),
        (lambda x: fn.reshape(x), ValueError, "give a shape"),
        (lambda x: fn.reshape(x, shape=[-1, -1]), ValueError, "only one extent"),
        (lambda x: fn.reshape(x, shape=[-1, 12, 5]), RuntimeError, r"\[2, 2, 3\] cannot be given the shape"),
        (lambda x: fn.reshape(x, shape=[-1, 0]), RuntimeError, "cannot be given"),
        (lambda x: fn.reshape(x, rel_shape=[1e30, -1]), RuntimeError, "cannot be given"),
        (lambda x: fn.reshape(x, src_dims=[0, 1]), RuntimeError, "cannot be given"),
        (lambda x: fn.reshape(x, shape=[-1], layout="HW"), ValueError, "each of the result's 1 axes"),
        (lambda x: fn.reshape(x, shape=[-1], rel_shape=[-1]), ValueError, "together"),
        (lambda x: fn.reshape(x, np.int32([-1]), shape=[-1]), ValueError, "together"),
        (lambda x: fn.reshape(x, np.float32([-1])), TypeError, "must hold integers"),
        (lambda x: fn.reshape(x, rel_shape=[1, 1, 1, 1]), ValueError, "add axes with src_dims"),
        (lambda x: fn.reshape(x, rel_shape=[1], src_dims=[0, 1]), ValueError, "as long"),
        (lambda x: fn.reshape(x, src_dims=[0, 1, 3]), ValueError, "3 axes, not 3"),
    ],
)
def test_errors(graph, error, message):
    with pytest.raises(error, match=message):
        run(lambda lib, x: graph(x), EVEN)
