import gc
import inspect
import os
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest

import stoker
from stoker import Pipeline, fn, ops, pipeline_def, types
from stoker._core.callers import report_no_gpu
from tests.support.parity import real_dali, require
from tests.support.processes import python


def draws(pipe, batches=3):
    return [output.as_array().tolist() for _ in range(batches) for output in pipe.run()]


def subclassed(lib, folder):
    class Legacy(lib.pipeline.Pipeline):
        def __init__(self):
            super().__init__(4, 2, None, seed=12, exec_async=False, exec_pipelined=False)
            self.device, self.iter = "cpu", None
            self.input = lib.ops.FileReader(file_root=folder, read_ahead=True, initial_fill=8)
            self.decode = lib.ops.ImageDecoder(device="cpu", output_type=lib.types.RGB, host_memory_padding=1024)
            self.normalize = lib.ops.CropMirrorNormalize(
                output_dtype=lib.types.FLOAT, output_layout=lib.types.NCHW, crop=(32.0, 32), image_type=lib.types.RGB
            )
            self.coin = lib.ops.CoinFlip(probability=1)

        def define_graph(self):
            mirror = self.coin()
            self.jpegs, self.labels = self.input(name="Reader")
            return [self.normalize(self.decode(self.jpegs), mirror=mirror), self.labels]

    return Legacy()


def with_block(lib, folder):
    files, labels = lib.fn.readers.file(file_root=folder, name="Reader")  # outside any pipeline
    pipe = lib.Pipeline(batch_size=4, num_threads=2, device_id=None)
    with pipe:
        assert lib.Pipeline.current() is pipe
        pipe.set_outputs(lib.fn.crop_mirror_normalize(lib.fn.decoders.image(files), crop=[32, 32], mirror=1), labels)
    assert lib.Pipeline.current() is None
    return pipe


def on_a_method(lib, folder):
    class Data:
        size = 32

        @lib.pipeline_def(num_threads=2, device_id=None)
        def define(self, root):
            files, labels = lib.fn.readers.file(file_root=root, name="Reader")
            first, _ = lib.fn.flip([lib.fn.decoders.image(files), lib.fn.decoders.image(files)])
            return lib.fn.crop_mirror_normalize(first, crop=[self.size] * 2), labels

    return Data().define(folder, batch_size=4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("style", [subclassed, with_block, on_a_method])
def test_each_style_of_definition_gives_what_dali_gives(style, photo_folder):
    ours, theirs = style(stoker, photo_folder), style(real_dali(), photo_folder)
    assert ours.epoch_size() == theirs.epoch_size() == {"Reader": 12}
    for name in ("max_batch_size", "num_threads", "device_id", "exec_async", "num_outputs"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert draws(ours, 4) == draws(theirs, 4)


def test_the_constructor_takes_dalis_arguments():
    ours, theirs = (inspect.signature(lib.Pipeline.__init__).parameters.values() for lib in (stoker, real_dali()))
    described = [[(p.name, p.kind, p.default) for p in parameters] for parameters in (ours, theirs)]
    assert described[0][: len(described[1])] == described[1]


@pipeline_def(batch_size=3)
def numbers(low=0.0):
    return fn.random.uniform(range=[low, low + 1]), fn.random.normal()


def test_scheduling_by_hand_gives_the_batches_of_run():
    pipe, got = numbers(seed=1), []
    for _ in range(3):
        pipe.schedule_run()
        got += [output.as_array().tolist() for output in pipe.share_outputs()]
        pipe.release_outputs()
    assert got == draws(numbers(seed=1))


def test_the_seed_decides_the_draws():
    assert draws(numbers(seed=1)) == draws(numbers(seed=1)) != draws(numbers(seed=2))
    first = draws(pipe := numbers())
    assert first == draws(numbers(seed=pipe.seed)) != draws(numbers())


def test_an_unused_operator_of_another_kind_changes_no_draw():
    def define(extra):
        if extra:
            fn.random.coin_flip()
        return fn.random.uniform()

    assert draws(pipeline_def(define)(True, batch_size=3, seed=1)) == draws(
        pipeline_def(define)(False, batch_size=3, seed=1)
    )


def test_an_argument_that_both_have_goes_to_both():
    @pipeline_def
    def define(batch_size, *, scale=1):
        return types.Constant(np.array(batch_size * scale))

    assert draws(define(batch_size=2, scale=10), 1) == [[20, 20]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: fn.flip(x, horizontl=1), TypeError, "flip: it has no argument 'horizontl'. Did you mean horizontal"),
        (
            lambda x: fn.flip(x, horizontal="yes"),
            TypeError,
            "flip: horizontal must be an integer, but horizontal='yes'",
        ),
        (lambda x: fn.flip(x, horizontal=0.5), ValueError, "horizontal must be an integer, but horizontal=0.5"),
        (lambda x: fn.flip(), TypeError, "flip: it takes 1 positional"),
        (lambda x: fn.flip(x, device="tpu"), ValueError, "device must be 'cpu' or 'gpu', but device='tpu'"),
        (lambda x: fn.cast(x), TypeError, "cast: the argument dtype is required"),
        (lambda x: fn.cast(x, dtype=x), TypeError, "cast: dtype must be a constant"),
        (lambda x: fn.crop(x, crop_pos_x=2), ValueError, "crop_pos_x must be between 0 and 1, but crop_pos_x=2"),
        (lambda x: fn.crop(x, crop=[9, 9]), ValueError, "crop: "),
        (lambda x: fn.resize(x, size=[x, x]), TypeError, "resize: .*join them with fn.stack"),
        (lambda x: ops.Flip(horizontal=1)(x, horizontal=0), ValueError, "flip: horizontal was already given"),
        (lambda x: ops.Resize(interp_type=types.RGB), TypeError, "resize: interp_type must be one of types.INTERP_NN"),
    ],
)
def test_a_wrong_argument_fails_while_the_graph_is_built_and_names_the_line(call, error, message):
    define = pipeline_def(lambda: call(types.Constant(np.zeros((4, 4, 3), np.uint8), layout="HWC")))
    with pytest.raises(error, match=message) as caught:
        define(batch_size=1).build()
    assert str(caught.value).count("called at") == 1
    assert f"{__file__}:{call.__code__.co_firstlineno})" in str(caught.value)


@pytest.mark.parametrize("name", ["batch_size", "num_threads", "prefetch_queue_depth", "max_pixels"])
def test_counts_must_be_positive(name):
    with pytest.raises(ValueError, match=f"Pipeline: {name} must be at least 1, but {name}=0"):
        Pipeline(**{name: 0})


def test_a_pipeline_needs_a_graph_and_a_batch_size():
    with pytest.raises(NotImplementedError, match="set_outputs"):
        Pipeline(1).build()
    with pytest.raises(ValueError, match="batch_size is required"):
        numbers(batch_size=None).run()


def test_promised_outputs_are_checked():
    pipe = numbers(output_dtype=types.FLOAT, output_ndim=[0, None])
    pipe.run()
    assert (pipe.output_dtype(), pipe.output_ndim()) == ([types.FLOAT] * 2, [0, 0])
    with pytest.raises(ValueError, match="output 1 has dtype float32, but output_dtype says uint8"):
        numbers(output_dtype=[None, types.UINT8]).run()


def test_code_for_a_gpu_runs_after_one_warning_unless_it_is_required(photo_folder):
    @pipeline_def(batch_size=2, device_id=0)
    def define():
        files, labels = fn.readers.file(file_root=photo_folder)
        images = fn.resize(fn.decoders.image(files, device="mixed"), size=8)
        assert (images.device, labels.device) == ("gpu", "cpu")
        return images, labels.gpu()

    report_no_gpu.cache_clear()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            assert define().run()[0].as_cpu().as_array().shape == (2, 8, 8, 3)
    assert ["runs on the CPU" in str(warning.message) for warning in caught] == [True]
    with pytest.raises(RuntimeError, match="require_gpu=True"):
        define(require_gpu=True).build()


@pytest.mark.slow
def test_dropped_pipelines_leave_no_threads_or_descriptors(photo_folder):
    process = require("psutil").Process()
    gc.collect()
    before = process.num_threads(), process.num_fds()
    for _ in range(30):
        with_block(stoker, photo_folder).run()
    deadline = time.monotonic() + 10
    while process.num_threads() > before[0] and time.monotonic() < deadline:
        time.sleep(0.01)
    assert process.num_threads() <= before[0]
    assert process.num_fds() <= before[1]


def test_pipelines_can_be_defined_and_run_on_several_threads():
    results = {}

    def work(number):
        results[number] = draws(numbers(float(number), seed=1), 20)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {number: draws(numbers(float(number), seed=1), 20) for number in range(4)}


READING = """
    import os, sys, stoker
    from stoker import fn

    @stoker.pipeline_def(batch_size=4, seed=1)
    def define():
        files, labels = fn.readers.file(file_root=sys.argv[1], random_shuffle=True)
        return fn.resize(fn.decoders.image(files), size=300), labels

    pipe = define()
    pipe.run()
"""


@pytest.mark.slow
def test_exit_with_batches_in_the_making_is_silent_and_no_framework_is_imported(photo_folder):
    done = python(READING + "    print([m for m in ('torch', 'PIL', 'cloudpickle') if m in sys.modules])", photo_folder)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[]\n", "")


@pytest.mark.slow
def test_a_forked_child_goes_on_where_its_parent_was(photo_folder):
    code = """
    child = os.fork()
    os.write(1, f"{[pipe.run()[1].as_array().ravel().tolist() for _ in range(4)]}\\n".encode())
    sys.exit(os.waitpid(child, 0)[1] if child else 0)
    """
    done = python(READING + code, photo_folder, env=os.environ | {"PYTHONWARNINGS": "ignore"})
    assert (done.returncode, done.stderr) == (0, "")
    first, second = done.stdout.splitlines()
    assert first == second


@pytest.mark.slow
def test_the_instruction_set_can_be_chosen():
    code = "import stoker; print(stoker._native.instruction_set())"
    assert python(code, env=os.environ | {"STOKER_INSTRUCTION_SET": "portable"}).stdout == "portable\n"
    assert "portable, not mmx" in python(code, env=os.environ | {"STOKER_INSTRUCTION_SET": "mmx"}).stderr


def test_names_that_dali_code_reaches_from_the_package():
    code = """
import stoker as dali
[output] = dali.pipeline.experimental.pipeline_def(lambda: dali.fn.random.uniform())(batch_size=1).run()
assert not isinstance(output, dali.backend.TensorListGPU) and not isinstance(output[0], dali.tensors.TensorGPU)
dali.tensors.TensorListGPU([])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert "ValueError: a TensorListGPU needs at least one tensor" in result.stderr
