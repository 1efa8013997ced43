import os
import subprocess
import sys
import threading
import time
import traceback

import numpy as np
import pytest

import stoker
from stoker import DataError, fn, pipeline_def, types
from stoker.tensors import TensorCPU, TensorListCPU
from tests.support.images import jpeg, picture
from tests.support.parity import real_dali, require

BATCHES = [np.arange(start, start + size, dtype=np.int32)[:, None] for start, size in ((0, 3), (3, 3), (6, 2))]


def pipeline(lib, *positional, pipeline_options=None, **options):
    @lib.pipeline_def(**{"batch_size": 3, "num_threads": 2, "device_id": None} | (pipeline_options or {}))
    def define():
        nodes = lib.fn.external_source(*positional, **options)
        return tuple(nodes) if isinstance(nodes, list) else nodes

    return define()


def story(pipe, steps=11):
    """What each call gives. After the end of an epoch comes a reset."""
    events = []
    for _ in range(steps):
        try:
            events.append([[output.at(i).tolist() for i in range(len(output))] for output in pipe.run()])
        except StopIteration:
            events.append("end")
            pipe.reset()
    return events


def generate():
    yield from BATCHES


class Restarting:
    def __iter__(self):
        self.place = 0
        return self

    def __next__(self):
        self.place += 1
        if self.place > len(BATCHES):
            self.place = 0
            raise StopIteration
        return BATCHES[self.place - 1]


def by_iteration(iteration):
    if iteration == 3:
        raise StopIteration
    return BATCHES[iteration]


def by_batch_info(info):
    if info.iteration >= 2:
        raise StopIteration
    return [np.array([info.iteration, info.epoch_idx])] * 3


def by_sample_info(info):
    if info.idx_in_epoch >= 6:
        raise StopIteration
    return np.array([info.idx_in_epoch, info.idx_in_batch, info.iteration, info.epoch_idx])


SOURCES = {
    **{f"list, cycle={cycle}": (lambda: BATCHES, {"cycle": cycle}) for cycle in (None, True, "quiet", "raise", "no")},
    **{f"generator function, cycle={cycle}": (lambda: generate, {"cycle": cycle}) for cycle in (None, True, "raise")},
    "generator": (generate, {}),
    "iterator that restarts": (Restarting, {}),
    "iteration": (lambda: by_iteration, {}),
    "batch info": (lambda: by_batch_info, {"batch_info": True}),
    "sample info": (lambda: by_sample_info, {"batch": False}),
    "no argument": (lambda: lambda: BATCHES[0], {"no_copy": True}),
    "samples": (lambda: list(np.arange(6)[:, None]), {"batch": False, "cycle": "raise"}),
    "two outputs": (lambda: [(b, -b) for b in BATCHES], {"num_outputs": 2, "cycle": "raise"}),
    "one of outputs": (lambda: [(b,) for b in BATCHES], {"num_outputs": 1, "cycle": "raise"}),
    "two a sample": (
        lambda: lambda i: (by_sample_info(i), np.ones(i.idx_in_batch)),
        {"num_outputs": 2, "batch": False},
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_epochs_match_dali(name):
    make, options = SOURCES[name]
    expected = story(pipeline(real_dali(), make(), **options))
    for how in ({}, {"prefetch_queue_depth": 4}, {"exec_pipelined": False}, {"debug": True}):
        assert story(pipeline(stoker, make(), pipeline_options=how, **options)) == expected, how


@pytest.mark.parametrize("name", ["batch info", "sample info", "two a sample", "generator function, cycle=raise"])
@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.slow
def test_parallel_sources_give_the_same(name, workers):
    make, options = SOURCES[name]
    options = {"batch": True} | options
    pipe = pipeline(stoker, make(), parallel=True, pipeline_options={"py_num_workers": workers}, **options)
    pipe.start_py_workers()
    assert story(pipe) == story(pipeline(stoker, make(), **options))


def test_parallel_sources_run_in_other_processes_with_their_own_random_numbers():
    def report(info):
        return np.array([os.getpid(), stoker.sample_rng().integers(2**60)])

    here, there = (
        pipeline(stoker, report, batch=False, parallel=p, pipeline_options={"seed": 1}).run()[0].as_array()
        for p in (False, True)
    )
    assert os.getpid() not in there[:, 0]
    assert len(set(here[:, 1])) == 3
    assert here[:, 1].tolist() == there[:, 1].tolist()


@pytest.mark.parametrize("options", [{}, {"parallel": True}])
def test_the_last_samples_make_a_short_batch_instead_of_being_dropped(options):
    def seven(info):
        if info.idx_in_epoch >= 7:
            raise StopIteration
        return np.array(info.idx_in_epoch)

    epoch = [[[0, 1, 2]], [[3, 4, 5]], [[6]], "end"]
    assert story(pipeline(stoker, seven, batch=False, **options), 8) == epoch * 2


def test_an_iterator_goes_through_the_epochs():
    require("torch")
    iterator = require("stoker.plugin.pytorch").DALIGenericIterator
    for options in ({"auto_reset": True}, {}):
        batches = iterator(pipeline(stoker, BATCHES, cycle="raise"), ["x"], **options)
        for _ in range(3):
            assert [step[0]["x"].tolist() for step in batches] == [batch.tolist() for batch in BATCHES]


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_it_takes_arrays_of_every_kind():
    torch = require("torch")
    expected = np.arange(6, dtype=np.uint8).reshape(3, 2)
    for convert in (np.array, np.asfortranarray, torch.tensor, OnlyDLPack, lambda a: a.__dlpack__(), TensorCPU):
        for data in (convert(expected), [convert(row) for row in expected]):
            assert pipeline(stoker, name="x").run(x=data)[0].as_array().tolist() == expected.tolist()
    for data in ([bytes(row) for row in expected], TensorListCPU(expected), TensorListCPU([*map(TensorCPU, expected)])):
        assert pipeline(stoker, name="x").run(x=data)[0].as_array().tolist() == expected.tolist()
    assert pipeline(stoker, name="x").run(x=TensorListCPU(expected, "W"))[0].layout() == "W"


@pytest.mark.parametrize("no_copy", [False, True])
def test_data_is_copied_unless_told_not_to(no_copy):
    data = np.zeros((3, 2))
    pipe = pipeline(stoker, name="x", no_copy=no_copy)
    pipe.feed_input("x", data)
    data += 1
    result = pipe.run()[0].as_array()
    assert (np.shares_memory(result, data), result.max()) == (no_copy, no_copy)


def test_a_source_is_called_as_far_ahead_as_in_dali():
    calls = []
    pipe = pipeline(stoker, lambda: calls.append(0) or BATCHES[0], pipeline_options={"prefetch_queue_depth": 1})
    for count in (1, 2, 3):
        pipe.run()
        assert len(calls) == count


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_iter_setup_matches_dali(depth):
    def make(lib):
        class Fed(lib.Pipeline):
            def __init__(self):
                super().__init__(3, 1, None, prefetch_queue_depth=depth)
                self.input, self.batches = lib.ops.ExternalSource(), iter(Restarting())

            def define_graph(self):
                self.numbers = self.input()
                return self.numbers * 2

            def iter_setup(self):
                self.feed_input(self.numbers, next(self.batches), layout="X")

        return Fed()

    assert story(make(stoker)) == story(make(real_dali()))


@pytest.mark.parametrize("debug", [False, True])
def test_feeding(debug):
    pipe = pipeline(stoker, name="x", pipeline_options={"debug": debug})
    for batch in BATCHES:
        pipe.feed_input("x", batch)
    assert story(pipe, 3) == [[batch.tolist()] for batch in BATCHES]
    with pytest.raises(RuntimeError, match=r"no data for this batch.*feed_input\('x', data\)"):
        pipe.run()
    assert pipe.run(x=BATCHES[1])[0].as_array().tolist() == BATCHES[1].tolist()
    with pytest.raises(ValueError, match="'y'"):
        pipe.run(x=BATCHES[0], y=BATCHES[0])


def test_repeat_last():
    pipe = pipeline(stoker, name="x", repeat_last=True)
    for batch in BATCHES:
        pipe.feed_input("x", batch)
        assert story(pipe, 3) == [[batch.tolist()]] * 3


def test_blocking_waits_for_another_thread():
    (pipe := pipeline(stoker, name="x", blocking=True)).build()
    threading.Timer(0.1, pipe.feed_input, ("x", BATCHES[0])).start()
    assert story(pipe, 1) == [[BATCHES[0].tolist()]]


@pytest.mark.parametrize(
    ("batches", "options", "message"),
    [
        ([np.zeros((4, 1))], {}, "expected from 1 to batch_size=3 samples, but got 4"),
        ([[]], {}, "expected from 1 to batch_size=3 samples, but got 0"),
        ([np.zeros((3, 1))], {"dtype": types.FLOAT}, "expected dtype float32, but got float64"),
        ([np.zeros((3, 1))], {"ndim": 2}, "expected ndim 2, but got 1"),
        ([np.zeros((3, 1))], {"layout": "HW"}, "expected 2 axes for layout 'HW'"),
        ([np.zeros((3, 1)), np.zeros((3, 1), "f4")], {}, "expected dtype float64, as in earlier batches"),
        ([[np.zeros(1), np.zeros((1, 1))]], {}, "expected one type and number of axes"),
        ([["a", "b"]], {}, "but got str"),
        ([b"bytes"], {}, "expected a batch"),
        ([(np.zeros((3, 1)), np.zeros((2, 1)))], {"num_outputs": 2}, "as many samples for each output"),
        ([(np.zeros((3, 1)),)], {"num_outputs": 2}, "expected a tuple of num_outputs=2 values, but got 1"),
    ],
)
def test_wrong_data(batches, options, message):
    with pytest.raises(TypeError, match=f"external_source: list returned a wrong value.*{message}"):
        story(pipeline(stoker, batches, **options), 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (generate(), {"cycle": True}, "cycle needs a source that can start again"),
        (by_iteration, {"cycle": True}, "cycle applies only to"),
        (BATCHES, {"cycle": "twice"}, "cycle must be"),
        (3, {}, "source must be a callable, an iterable or a generator function, not int"),
        (lambda a, b: a, {}, r"source must take one argument or none, but takes \(a, b\)"),
        (lambda: 1, {"parallel": True}, "a callable must take one argument"),
        (BATCHES, {"parallel": True}, "an iterable needs batch=True"),
        (generate(), {"parallel": True, "batch": True}, "cannot be sent to a worker process"),
        (BATCHES, {"layout": "HW", "ndim": 3}, "ndim=3 does not agree with layout='HW'"),
        (BATCHES, {"repeat_last": True}, "repeat_last"),
    ],
)
def test_wrong_arguments(source, options, message):
    with pytest.raises((TypeError, ValueError), match=f"external_source: .*{message}"):
        pipeline(stoker, source, **options).build()


def test_sources_must_agree_on_the_batch(photo_folder):
    define = pipeline_def(lambda: (fn.external_source(BATCHES[2:]), fn.readers.file(file_root=photo_folder)[1]))
    with pytest.raises(ValueError, match="it gave 2 samples, but the batch's other sources 3"):
        define(batch_size=3).run()


@pytest.mark.parametrize("parallel", [False, True])
def test_an_exception_reaches_the_caller_and_the_source_goes_on(parallel):
    pipe = pipeline(stoker, lambda info: np.array(6 // (info.idx_in_epoch - 1)), batch=False, parallel=parallel)
    with pytest.raises(ZeroDivisionError) as caught:
        pipe.run()
    assert "on sample 1" in "".join(traceback.format_exception(caught.value))
    assert story(pipe, 1) == [[[3, 2, 1]]]


def test_an_iterator_is_not_started_over_when_its_worker_dies():
    def dying():
        yield BATCHES[0]
        os._exit(1)

    pipe = pipeline(stoker, dying, parallel=True, batch=True)
    pipe.run()
    for _ in range(4):
        with pytest.raises(RuntimeError, match="exited with status 1"):
            pipe.run()


@pytest.mark.filterwarnings("ignore:Skipped")
def test_bad_bytes_are_replaced_by_another_sample_of_the_batch():
    files = [jpeg(picture(10, 9)), b"broken", jpeg(picture(12, 9))]

    @pipeline_def(batch_size=3)
    def define():
        encoded, heights = fn.external_source(lambda: (files, np.array([10, 11, 12])), num_outputs=2, name="in")
        return fn.decoders.image(encoded), heights

    with pytest.raises(DataError, match="sample 1 of external_source 'in'"):
        define().run()
    images, heights = define(on_error="skip").run()
    assert [shape[0] for shape in images.shape()] == heights.as_array().tolist() == [10, 12, 12]


def together(*sources, debug=False, **options):
    define = pipeline_def(lambda: tuple(fn.external_source(source, **options) for source in sources))
    return define(batch_size=2, prefetch_queue_depth=4, debug=debug)


class Counting:
    """Counts on after its error, and after its end."""

    def __init__(self, bad=None, end=None, batch=True):
        self.number, self.bad, self.end, self.batch = -1, bad, end, batch

    def __call__(self):
        self.number += 1
        if self.number in (self.bad, self.end):
            raise OSError if self.number == self.bad else StopIteration
        return np.full(2 if self.batch else (), self.number)


def test_sources_that_share_state_are_called_batch_by_batch():
    first = Counting()
    pipe = together(first, lambda: np.full(2, first.number))
    assert story(pipe, 100) == [[[number] * 2] * 2 for number in range(100)]


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("bad", [0, 2])
def test_an_error_in_one_source_leaves_the_others_aligned(debug, batch, bad):
    pipe = together(Counting(bad, batch=batch), Counting(batch=batch), debug=debug, batch=batch)
    story(pipe, bad if batch else bad // 2)
    with pytest.raises(OSError):
        pipe.run()
    for first, second in story(pipe, 3):
        assert first == second


def test_no_source_is_called_once_one_has_ended():
    def slow():
        time.sleep(0.01)
        return first()

    first = Counting(end=2)
    events = story(together(Counting(), slow), 4)
    assert events[2:] == ["end", [[3, 3], [3, 3]]]


@pytest.mark.parametrize("parallel", [False, True])
def test_the_first_stop_ends_the_epoch(parallel):
    def source(info):
        if info.idx_in_epoch == 4:
            raise StopIteration
        return np.array(info.idx_in_epoch)

    pipe = pipeline(stoker, source, batch=False, parallel=parallel)
    assert story(pipe, 6) == [[[0, 1, 2]], [[3]], "end"] * 2


def test_empty_ends_a_loop_that_schedules_by_hand():
    def sizes(lib):
        pipe, found = pipeline(lib, BATCHES, cycle="raise"), []
        pipe.build()
        for _ in range(2):
            pipe.schedule_run()
            while not pipe.empty():
                found.append(len(pipe.share_outputs()[0]))
                pipe.release_outputs()
                pipe.schedule_run()
            pipe.reset()
        return found

    assert sizes(stoker) == sizes(real_dali()) == [3, 3, 2] * 2


@pytest.mark.slow
def test_a_forked_child_does_not_silently_lose_batches():
    code = """
import os, numpy as np, stoker
pipe = stoker.pipeline_def(lambda: stoker.fn.external_source(lambda i: np.full(1, i)))(batch_size=1)
pipe.run()
if os.fork() == 0:
    try:
        print(pipe.run()[0].as_array(), flush=True)
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(pipe.run()[0].as_array())
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    child, parent = result.stdout.splitlines()
    assert "forked while" in child and parent == "[1]"
