import ctypes
import subprocess

import numpy as np
import pytest

import stoker
from stoker import DataError, fn, pipeline_def, types
from tests.support.parity import random_images, require, run

C_SOURCE = """
#include <stoker.h>
#include <string.h>

int PyGILState_Check(void);

/* The sums of the first rows of two images. */
int add_rows(const stoker_call* call) {
  const uint8_t *a = call->inputs[0].data, *b = call->inputs[1].data;
  const int64_t* shape = call->output->shape;
  float* output = call->output->data;
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) output[i] = (a[i] + b[i]) * call->parameters[1];
  return 0;
}

int report(const stoker_call* call) {
  uint64_t* output = call->output->data;
  output[0] = call->seed;
  output[1] = PyGILState_Check();
  return 0;
}

int refuse_tall(const stoker_call* call) {
  memset(call->output->data, 0, 1);
  if (call->inputs[0].shape[0] > 170) strcpy(call->error, "too tall \\xff");
  return call->inputs[0].shape[0] > 170;
}
"""
CPP_SOURCE = """
#include <stoker.h>
#include <stdexcept>
extern "C" int throws(const stoker_call* call) {
  if (call->parameters[0]) throw 7;
  throw std::runtime_error("from C++");
}
"""


def compiled(folder, compiler, name, source):
    (folder / name).write_text(source)
    flags = ["-Wall", "-Werror", "-pedantic", "-shared", "-fPIC", "-I", stoker.get_include()]
    subprocess.run([compiler, *flags, folder / name, "-o", folder / f"{name}.so"], check=True)
    return ctypes.CDLL(str(folder / f"{name}.so"))


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("c"), "cc", "operators.c", C_SOURCE)


def first_rows(first, second, rows, scale):
    if rows > first[0]:
        raise ValueError(f"it has only {first[0]} rows")
    return int(rows), first[1] * first[2]


def add_rows(c, shape=first_rows):
    options = {"dtype": types.FLOAT, "ndim": 2, "layout": "HW", "num_inputs": 2}
    return stoker.native_operator(c.add_rows, shape=shape, parameters={"rows": None, "scale": 1.0}, **options)


def test_inputs_parameters_and_a_shape_rule(c):
    images = random_images()
    rows = [np.array(len(image) // 2) for image in images]
    (sums,) = run(lambda lib, x, n: add_rows(c)(x, lib.fn.flip(x), rows=n, scale=0.5), images, rows)
    assert sums.layout == "HW"
    for got, image, count in zip(sums.samples, images, rows, strict=True):
        expected = (image.astype(np.float32) + image[:, ::-1]).reshape(len(image), -1)[:count] / 2
        np.testing.assert_array_equal(got, expected, strict=True)


def test_it_runs_inside_the_samples_program_without_the_gil(c, photo_folder):
    report = stoker.native_operator(c.report, shape=lambda _: (2,), dtype=types.UINT64, ndim=1)

    @pipeline_def(batch_size=6, seed=1)
    def define():
        images = fn.decoders.image(fn.readers.file(file_root=photo_folder)[0])
        return fn.cast(report(images), dtype=types.UINT64), report(images)

    first, second = (output.as_array() for output in define(num_threads=1).run())
    assert len({*first[:, 0], *second[:, 0]}) == 12
    assert not first[:, 1].any()
    np.testing.assert_array_equal(define(num_threads=3).run()[0].as_array(), first)
    assert define().explain().count("for each sample") == 1


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_failure_makes_a_bad_sample(c, photo_folder):
    refuse = stoker.native_operator(c.refuse_tall, shape=lambda _: (), ndim=0)
    define = pipeline_def(lambda: refuse(fn.decoders.image(fn.readers.file(file_root=photo_folder)[0])))
    with pytest.raises(DataError, match=r"11\.jpg: refuse_tall: too tall \\xff"):
        define(batch_size=12).run()
    (pipe := define(batch_size=12, on_error="skip")).run()
    assert pipe.skipped == [str(photo_folder / "class2" / "11.jpg")]


@pytest.mark.parametrize(("odd", "message"), [(0, r"from C\+\+"), (1, "not a std::exception")])
def test_cpp_exceptions(tmp_path, odd, message):
    throws = stoker.native_operator(compiled(tmp_path, "c++", "throws.cpp", CPP_SOURCE).throws, parameters={"odd": 0})
    with pytest.raises(DataError, match=message):
        run(lambda lib, x: throws(x, odd=odd), random_images())


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (first_rows, DataError, "sample 0 .*add_rows: it has only 1 rows"),
        (lambda *_, **__: (1,), DataError, "must return ndim=2 sizes"),
        (lambda *_, **__: (1.5, 2), TypeError, "must return a tuple of integers"),
        (lambda: (), TypeError, "raised by the shape rule"),
    ],
)
def test_wrong_shape_rules(c, rule, error, message):
    with pytest.raises(error, match=message):
        run(lambda lib, x: add_rows(c, rule)(x, x, rows=2), random_images())


def test_wrong_declarations_and_calls(c):
    with pytest.raises(TypeError, match=r"For Python code, use fn\.python_function"):
        stoker.native_operator(lambda: None)
    with pytest.raises(ValueError, match="cannot be called 'seed'"):
        stoker.native_operator(c.report, parameters={"seed": 1})
    with pytest.raises(TypeError, match="add_rows: the argument rows is required"):
        add_rows(c)(1, 2)
    with pytest.raises(TypeError, match="add_rows: it takes 2 positional"):
        add_rows(c)(1, rows=1)


@pytest.mark.slow
def test_numba_functions_and_their_failures():
    numba = require("numba")

    @numba.njit
    def brightest(output, image, limit):
        if image.shape[0] > limit:
            raise ValueError("too tall")
        output[0] = image.max()

    operator = stoker.native_operator(brightest, shape=lambda _, limit: (), ndim=0, parameters={"limit": 1000})
    for dtype in (np.uint8, np.float32):
        images = random_images(dtype)
        assert run(lambda lib, x: operator(x), images)[0].samples == [image.max() for image in images]
    with pytest.raises(DataError, match=r"sample 8 .*brightest"):
        run(lambda lib, x: operator(x, limit=200), random_images())
    with pytest.raises(TypeError, match="Numba cannot compile"):
        run(lambda lib, x: stoker.native_operator(brightest)(x), random_images())
