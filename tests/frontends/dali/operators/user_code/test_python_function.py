import os
import random
import threading
import time
import traceback
import warnings

import numpy as np
import pytest

import stoker
from stoker import fn, ops, pipeline_def
from stoker.tensors import TensorCPU
from tests.support.numbered import counting, values
from tests.support.parity import assert_matches_dali, assert_same_bytes, random_images, require, run

MODES = [False, "threads", "processes"]
each_mode = pytest.mark.parametrize("parallel", MODES)


@pipeline_def(batch_size=4, num_threads=2, seed=1)
def reading(folder, function, **options):
    files, labels = fn.readers.file(file_root=folder)
    return fn.python_function(fn.decoders.image(files), labels, function=function, **options)


def split(image, factor):
    return image[::2, ::-1] * factor, np.array(image.shape)


def split_batch(images, factors):
    return tuple(map(list, zip(*map(split, images, factors), strict=True)))


@each_mode
@pytest.mark.parametrize("batched", [False, True])
def test_several_inputs_and_outputs_of_different_shapes_match_dali(parallel, batched):
    def graph(lib, images, factors):
        function = split_batch if batched else split
        options = {"parallel": parallel} if lib is stoker else {}
        halved, shapes = lib.ops.PythonFunction(function, 2, "cpu", batched, output_layouts=["HWC"], **options)(
            lib.fn.flip(images), factors
        )
        return lib.fn.flip(halved, vertical=1), shapes

    images = random_images()
    assert_matches_dali(graph, images, [np.array(i, np.float32) for i in range(len(images))], exact=True)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_inside_a_condition_it_gets_only_the_samples_that_take_it(batched, share):
    seen = []

    def negate(numbers):
        seen.extend(np.ravel(numbers).tolist())
        return [-n for n in numbers] if batched else -numbers

    def graph(lib, numbers):
        taken = lib.fn.random.coin_flip(probability=share)
        if taken:
            numbers = lib.fn.python_function(numbers + 100, function=negate, batch_processing=batched) * 2
        return numbers, taken

    results, taken = run(graph, list(np.arange(30, dtype=np.int32)), conditionals=True)
    assert seen == [100 + number for number in range(30) if taken.samples[number]]
    assert results.samples == [-2 * (100 + number) if taken.samples[number] else number for number in range(30)]


def test_no_inputs_and_no_outputs():
    seen = []

    @pipeline_def(batch_size=3, prefetch_queue_depth=1)
    def define():
        numbers = fn.python_function(function=lambda: len(seen))
        assert fn.python_function(numbers, function=seen.append, num_outputs=0) is None
        return numbers

    assert values(define(), 2) == [0, 0, 0, 3, 3, 3]


def test_inputs_are_views_that_stay_valid(photo_folder):
    kept = []

    @pipeline_def(batch_size=4)
    def define():
        images = fn.resize(fn.decoders.image(fn.readers.file(file_root=photo_folder)[0]), size=64)
        fn.python_function(images, function=kept.append, num_outputs=0)
        return images

    pipe = define()
    (first,) = pipe.run()
    assert np.shares_memory(kept[0], first.at(0))
    expected = first.as_array().copy()
    del first
    for _ in range(8):
        pipe.run()
    np.testing.assert_array_equal(kept[:4], expected)


def test_inputs_stay_valid_in_a_process(photo_folder):
    kept = []

    def check(image, _):
        kept.append((image, image.copy()))
        return all(np.array_equal(*pair) for pair in kept)

    assert all(values(reading(photo_folder, check, parallel="processes"), 6))


@each_mode
def test_a_function_may_reuse_its_result(parallel):
    def fill(number):
        buffer = buffers.setdefault(threading.get_ident(), np.empty(5000, np.int64))
        buffer[:] = number
        return buffer

    buffers = {}
    assert [row[0] for row in values(counting(fill, parallel=parallel, batch_size=32), 2)] == list(range(64))


def test_by_default_it_runs_in_order_on_one_thread():
    calls = []

    def note(number):
        calls.append((int(number), threading.get_ident()))
        time.sleep(random.random() / 2000)
        return number

    assert values(counting(note, num_threads=4, prefetch_queue_depth=4), 10) == list(range(40))
    assert [number for number, _ in calls[:40]] == list(range(40))
    assert len({thread for _, thread in calls}) == 1


@pytest.mark.parametrize("batched", [False, True])
def test_threads_run_samples_or_batches_at_once_and_keep_the_order(batched):
    barrier = threading.Barrier(3, timeout=20)
    first_three = threading.Semaphore(3)

    def meet(numbers):
        if first_three.acquire(blocking=False):
            barrier.wait()
        time.sleep(random.random() / 1000)
        return numbers

    assert values(counting(meet, parallel="threads", batch_processing=batched, num_threads=3), 8) == list(range(32))


def test_processes_run_batches_at_once(tmp_path):
    def meet(numbers):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 30
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return numbers

    assert values(counting(meet, parallel="processes", batch_processing=True)) == list(range(12))
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_sample_rng_is_the_same_for_any_workers():
    def draw(_):
        return np.array([stoker.sample_rng().random(), stoker.sample_rng().random()])

    expected = values(counting(draw))
    assert len(set(np.ravel(expected))) == 24
    for options in (
        {"parallel": "threads", "num_threads": 3},
        {"parallel": "processes", "num_threads": 1},
        {"parallel": "processes", "py_num_workers": 3},
        {"debug": True},
    ):
        assert values(counting(draw, **options)) == expected
    assert values(counting(draw, batch_size=6), 2) == expected
    assert values(counting(draw, seed=2)) != expected
    with pytest.raises(RuntimeError, match="only inside a function"):
        stoker.sample_rng()


def test_sample_rng_differs_between_epochs(photo_folder):
    assert len(set(values(reading(photo_folder, lambda *_: stoker.sample_rng().random()), 9))) == 36


@pytest.mark.slow
def test_global_generators_differ_between_workers_and_epochs_and_pools_have_one_thread(photo_folder):
    torch, cv2 = require("torch"), require("cv2")

    def report(*_):
        time.sleep(0.02)
        threads = torch.get_num_threads() * cv2.getNumThreads() * int(os.environ["OPENBLAS_NUM_THREADS"])
        return np.array([random.random(), np.random.rand(), torch.rand((), dtype=torch.double), os.getpid(), threads])

    pipe, reports = reading(photo_folder, report, parallel="processes"), []
    while len(reports) < 36 or len({row[3] for row in reports}) < 2:
        reports += values(pipe)
    assert [len(set(column)) for column in np.transpose(reports)] == [len(reports)] * 3 + [2, 1]
    assert reports[0][4] == 1


class PickyError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")
        self.second = second


@each_mode
@pytest.mark.parametrize("batched", [False, True])
def test_an_exception_keeps_its_type_and_traceback_and_the_pipeline_goes_on(photo_folder, parallel, batched):
    def picky(images, labels):
        if any(image.shape[0] == 66 for image in (images if batched else [images])):
            raise PickyError("this", "that")
        return labels

    pipe = reading(photo_folder, picky, parallel=parallel, batch_processing=batched, on_error="skip")
    with pytest.raises(PickyError) as caught:
        pipe.run()
    assert (str(caught.value), caught.value.second) == ("this and that", "that")
    report = "".join(traceback.format_exception(caught.value))
    assert 'raise PickyError("this", "that")' in report
    assert str(photo_folder / "class0" / "02.jpg") in report
    assert values(pipe, 2) == [[1]] * 4 + [[2]] * 4


@each_mode
@pytest.mark.parametrize("error", [StopIteration, SystemExit])
def test_other_exceptions_end_nothing_silently(parallel, error):
    def leave(number):
        if number == 1:
            raise error
        return number

    pipe = counting(leave, parallel=parallel)
    with pytest.raises(RuntimeError if error is StopIteration else error):
        pipe.run()
    assert values(pipe, 1) == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("function", "options", "expected"),
    [
        (lambda x: None, {}, "expected a NumPy array.*but got NoneType"),
        (lambda x: "text", {"parallel": "processes"}, "expected a NumPy array.*but got str"),
        (lambda x: np.array(1j), {}, "complex128"),
        (lambda x: (x, x), {}, "expected a tuple of num_outputs=1 values, but got 2"),
        (lambda x: x, {"num_outputs": 2}, "expected a tuple of num_outputs=2 values"),
        (lambda x: x, {"output_layouts": "HWC"}, "expected 3 axes for layout 'HWC'"),
        (lambda x: x if x else np.float32(0), {}, "expected one type and number of axes"),
        (lambda x: x[1:], {"batch_processing": True}, "expected 4 samples, one for each of the batch, but got 3"),
        (lambda x: 3, {"batch_processing": True}, "expected a batch"),
    ],
)
def test_a_wrong_return_value_names_the_function(function, options, expected):
    with pytest.raises(TypeError, match=f"python_function: <lambda> returned a wrong value.*{expected}"):
        counting(function, **options).run()


def test_wrong_arguments():
    with pytest.raises(TypeError, match="function must be callable"):
        counting(3)
    with pytest.raises(ValueError, match='parallel must be "threads", "processes" or False, but parallel=True'):
        counting(abs, parallel=True)
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"<lambda>: it cannot be sent to a worker process .*lock"):
        counting(lambda x: lock, parallel="processes").build()


@pytest.mark.slow
def test_one_warning_when_the_serial_thread_is_the_bottleneck():
    def slow(number):
        time.sleep(0.01)
        return number

    with warnings.catch_warnings(record=True, action="always") as caught:
        values(counting(slow), 15)
        values(counting(slow, parallel="threads"), 15)
        pipe = counting(slow)
        for _ in range(6):
            pipe.run()
            time.sleep(0.15)  # here the model is the bottleneck
    (warning,) = caught
    assert "slow takes" in str(warning.message)
    assert 'parallel="threads"' in str(warning.message)


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("batched", [False, True])
def test_bad_samples_are_replaced_before_a_function_sees_them(photo_folder, tmp_path, batched):
    (bad := tmp_path / "bad.jpg").write_bytes(b"")
    paths = [bad, *sorted(photo_folder.glob("class0/*"))[:3]]

    @pipeline_def(batch_size=4, seed=1, on_error="skip")
    def define():
        files, labels = fn.readers.file(files=paths)
        function = (lambda images: [np.array([len(i) for i in images])] * 4) if batched else (lambda i: [len(i)] * 4)
        heights = fn.python_function(
            fn.decoders.image(files), function=lambda x: np.array(function(x)), batch_processing=batched
        )
        return heights, labels

    heights, labels = (output.as_array() for output in define().run())
    assert (heights[0] if batched else heights[:, 0]).tolist() == (40 + 13 * (labels.ravel() - 1)).tolist()


def through_numpy(capsule):
    return np.from_dlpack(TensorCPU(capsule)) + 1


def through_torch(capsule):
    dlpack = require("torch.utils.dlpack")
    return dlpack.to_dlpack(dlpack.from_dlpack(capsule) + 1)


def through_jax(capsule):
    return require("jax.numpy").from_dlpack(TensorCPU(capsule)) + 1


def through_tensorflow(capsule):
    dlpack = require("tensorflow").experimental.dlpack
    return dlpack.to_dlpack(dlpack.from_dlpack(capsule) + 1)


@pytest.mark.parametrize(
    ("function", "framework"),
    [
        (through_numpy, "numpy"),
        (through_torch, "torch"),
        pytest.param(through_jax, "jax", marks=pytest.mark.slow),
        pytest.param(through_tensorflow, "tensorflow", marks=pytest.mark.slow),
    ],
)
def test_dlpack_works_with_each_framework(function, framework):
    def graph(lib, images):
        flipped = lib.fn.flip(images)
        return lib.fn.dl_tensor_python_function(flipped, function=function, batch_processing=False, **options)

    # TensorFlow and JAX are large, and bring libraries that clash with DALI's, so they stay out of this process.
    options = {"parallel": "processes", "num_outputs": 1} if framework in ("jax", "tensorflow") else {}
    images = random_images(np.float32)
    for got, image in zip(run(graph, images, num_threads=1)[0].samples, images, strict=True):
        np.testing.assert_array_equal(got, image[:, ::-1] + 1)


@each_mode
def test_dlpack_buffers_are_aligned(parallel):
    def addresses(capsules):
        return [np.array(TensorCPU(capsule).data_ptr()) for capsule in capsules]

    def graph(lib, images):
        return ops.DLTensorPythonFunction(addresses, parallel=parallel)(lib.fn.flip(images))

    assert {address % 64 for address in np.ravel(run(graph, random_images())[0].samples)} == {0}


@pytest.mark.parametrize("batched", [False, True])
def test_torch_functions(batched):
    require("torch")
    plugin = require("stoker.plugin.pytorch")

    def mirror(tensors):
        return [tensor.flip(1).permute(2, 0, 1) for tensor in tensors] if batched else tensors.flip(1).permute(2, 0, 1)

    def graph(lib, images):
        options = {"batch_processing": batched, "output_layouts": "CHW"}
        return plugin.fn.torch_python_function(images, function=mirror, **options), plugin.TorchPythonFunction(
            mirror, parallel="threads", **options
        )(images)

    expected = run(lambda lib, x: lib.fn.transpose(lib.fn.flip(x), perm=[2, 0, 1]), random_images())
    assert_same_bytes(run(graph, random_images()), expected * 2)


def test_functions_that_share_state_are_called_batch_by_batch():
    latest = []

    def note(numbers):
        latest[:] = numbers
        return numbers

    @pipeline_def(batch_size=2, prefetch_queue_depth=4)
    def define():
        numbers = fn.external_source(lambda number: np.full(2, number))
        noted = fn.python_function(numbers, function=note, batch_processing=True)
        return fn.python_function(noted + 1, function=lambda _: latest[0])

    assert values(define(), 50) == np.arange(50).repeat(2).tolist()


def bump(array):
    array += 1
    return array


@pytest.mark.parametrize("debug", [False, True])
def test_writing_into_a_copy_leaves_the_original(debug):
    @pipeline_def(batch_size=2, debug=debug)
    def define():
        zeros = fn.external_source(lambda: np.zeros(2))
        return zeros, *(fn.python_function(fn.copy(zeros), function=bump) for _ in range(2))

    assert [output.as_array().tolist() for output in define().run()] == [[0, 0], [1, 1], [1, 1]]


def test_writing_into_repeated_data_does_not_add_up():
    define = pipeline_def(lambda: fn.python_function(fn.external_source(name="x", repeat_last=True), function=bump))
    pipe = define(batch_size=1)
    pipe.feed_input("x", np.zeros(1))
    assert values(pipe) == [1, 1, 1]


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("debug", [False, True])
def test_a_substitute_is_not_written_into_twice(debug):
    @pipeline_def(batch_size=2, on_error="skip", debug=debug)
    def define():
        images = fn.external_source(lambda: [np.zeros((size, size, 1), np.uint8) for size in (1, 2)])
        return fn.crop(fn.python_function(images, function=bump, output_layouts="HWC"), crop=(2, 2))

    assert np.unique(define().run()[0].as_array()).tolist() == [1]
