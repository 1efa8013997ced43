import itertools

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import newaxis, types
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, run

KEYS = np.s_[0, -1, np.int64(0), (), (0, 0, 0), (-1, -1)] + tuple(np.s_[1:, :-1, 2:5, 5:1, -999:999])
KEYS += (np.s_[:, :, 1], np.s_[1:-1, 2:, :2])
STEPPED_KEYS = (np.s_[-999:999:2], np.s_[::3], np.s_[:, 0, ::2], np.s_[::-1, 1:, 0])
STEPPED_KEYS += (np.s_[::-1], np.s_[:, ::-1], np.s_[::-2, 9:-9:-1, ::-1], np.s_[:, -999::-1])


def assert_matches_numpy(keys, samples):
    def graph(lib, x):
        return [x[key] for key in keys]

    outputs = run(graph, samples)
    assert_same_bytes(outputs, run(graph, samples, optimize=False))
    for key, output in zip(keys, outputs, strict=True):
        for ours, sample in zip(output.samples, samples, strict=True):
            np.testing.assert_array_equal(ours, sample[key], str(key), strict=True)
    return outputs


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float16, np.int64])
def test_constant_subscripts(dtype):
    assert_matches_dali(lambda lib, x: [x[key] for key in KEYS], random_images(dtype), exact=True)


def test_steps():
    # With a step, DALI gets large samples wrong.
    small = random_images(shapes=SHAPES[:7])
    assert_matches_dali(lambda lib, x: [x[key] for key in STEPPED_KEYS], small, exact=True)
    assert_matches_numpy(STEPPED_KEYS, random_images())


def test_ellipsis_and_none():
    keys = [..., np.s_[..., 0], np.s_[0, ..., ::-1], np.s_[0, 0, ..., 0], None, np.s_[..., None], np.s_[:, None, 0]]
    assert [output.layout for output in assert_matches_numpy(keys, random_images())] == ["HWC", "HW", "WC", *[""] * 4]


def test_new_axes():
    def graph(lib, x):
        axis = lib.newaxis
        return [x[axis], x[axis("F")], x[:, :, 0, axis("C")], x[axis("F"), 0, axis("D")], x[0, 0, 0][axis("C")]]

    assert_matches_dali(graph, random_images(), exact=True)


def test_subscripts_of_subscripts():
    images = random_images()

    def graph(lib, x):
        return x[::-1, 1:][None, ::2, ::-3][0, :, :, 1:][..., 0] + 1

    for ours, image in zip(run(graph, images)[0].samples, images, strict=True):
        np.testing.assert_array_equal(ours, graph(None, image.astype(np.int32)), strict=True)


def test_every_slice_follows_python():
    bounds, steps = [None, -(2**70), -6, -5, -1, 0, 2, 5, 2**63], [None, 2, -1, -3, 2**63, -(2**70)]
    keys = [slice(*parts) for parts in itertools.product(bounds, bounds, steps)]
    assert_matches_numpy(keys, [np.arange(length, dtype=np.int16) for length in (0, 1, 5, 20)])


def test_nodes_as_bounds_follow_python():
    extreme = 2**63 - 1
    bounds = [-extreme, -6, -5, -1, 0, 2, 5, extreme]
    cases = list(itertools.product([0, 1, 5], bounds, bounds, [1, 2, -1, -3, extreme, -extreme]))
    lengths, *parts = ([np.array(number) for number in column] for column in zip(*cases, strict=True))
    rows = [np.arange(length) for length in lengths]
    outputs = run(lambda lib, x, a, b, c: [x[a:b:c], x[::c], x[a:], x[:b]], rows, *parts)
    for index, (row, (_, a, b, c)) in enumerate(zip(rows, cases, strict=True)):
        expected = [list(row)[key] for key in np.s_[a:b:c, ::c, a:, :b]]
        assert [output.samples[index].tolist() for output in outputs] == expected


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
def test_nodes_as_indices(dtype):
    indices = [np.array(i % 3 - (np.iinfo(dtype).min < 0), dtype) for i in range(10)]

    def graph(lib, x, i):
        half = x.shape()[0] // 2
        return [x[:, :, i], x[i:, :half], x[half], x.shape()[i], lib.types.Constant([5, 6, 7])[i], x[x[0, 0, 0] :]]

    assert_matches_dali(graph, random_images(), indices, exact=True)


def test_shape():
    def graph(lib, x):
        shape = x.shape()
        typed = [x.shape(dtype=dtype) for dtype in (lib.types.INT32, lib.types.FLOAT, lib.types.UINT64)]
        return [shape, *typed, shape[:2], shape[-1], shape[::-1], shape[lib.newaxis], shape[0].shape(), shape[0] * 0.5]

    assert_matches_dali(graph, random_images(), exact=True)


def test_shape_as_an_argument():
    def graph(lib, x):
        return lib.fn.crop(x, crop_h=x.shape()[0] * 0.5, crop_w=x.shape()[1] * 0.25)

    assert_matches_dali(graph, random_images(shapes=[(8, 16), (20, 40), (16, 4)]), exact=True)


def test_shape_does_not_compute_the_sample():
    (output,) = run(lambda lib, x: (1 // x).shape(), [np.zeros((2, 3), np.uint8)])
    assert output.samples[0].tolist() == [2, 3]


def test_shape_decodes_nothing(tmp_path):
    Image.new("RGB", (30, 20)).save(tmp_path / "a.jpg")

    @stoker.pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def define():
        encoded, _ = stoker.fn.readers.file(files=[tmp_path / "a.jpg"])
        return stoker.fn.decoders.image(encoded).shape()[:2] * 0.5

    pipe = define()
    assert np.array(pipe.run()[0].at(0)).tolist() == [10, 15]
    assert "decode(" not in pipe.explain()


def test_shape_is_on_the_cpu_unless_asked():
    node = types.Constant([1]).gpu()
    assert (node.shape().device, node.shape(device="gpu").device, node[0].device) == ("cpu", "gpu", "gpu")


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (lambda x: x[0, 0, 0, :], ValueError, "4 indices, but the data has 3 axes"),
        (lambda x: x[::0], ValueError, "step of a slice cannot be zero"),
        (lambda x: x[..., 0, ...], ValueError, "only one ellipsis"),
        (lambda x: x[1.0], TypeError, "must be an integer or a node, not 1.0"),
        (lambda x: x[[0, 1]], TypeError, "must be an integer or a node"),
        (lambda x: x[x.shape()[0] * 0.5 :], TypeError, "must be an integer, not float32"),
        (lambda x: x[x.shape()], ValueError, "must be a scalar"),
        (lambda x: x.shape()[3], ValueError, "index 3 is out of range for axis 0, whose length is 3"),
        (lambda x: x[newaxis("F"), newaxis], ValueError, "every new axis is named"),
        (lambda x: x[newaxis("FD")], ValueError, "single letter"),
        (lambda x: x[(newaxis,) * 6], ValueError, "at most 8 axes"),
        (lambda x: x.shape(dtype=types.UINT8), TypeError, "32 or 64 bits"),
        (lambda x: x.shape(device="tpu"), ValueError, "device='tpu'"),
    ],
)
def test_errors(graph, error, message):
    with pytest.raises(error, match=message):
        run(lambda lib, x: graph(x), random_images())


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x[25], "index 25 is out of range for axis 0, whose length is 20"),
        (lambda x: x[-21], "index -21 is out of range"),
        (lambda x: x[:: x.shape()[0] - 20], "step of a slice cannot be zero"),
    ],
)
def test_one_samples_error(graph, message):
    with pytest.raises(stoker.DataError, match=f"sample 1.*{message}"):
        run(lambda lib, x: graph(x), [np.ones(30), np.ones(20)])
