"""Which errors use a batch up, and which leave it to the next call."""

import errno
import itertools
import os
import threading

import numpy as np
import pytest

from stoker import fn
from stoker._io.readers.files import FileSource
from stoker._runtime.user_code.calls import WorkerDiedError
from stoker._runtime.workers.threads import Threads
from stoker.plugin.pytorch import DALIGenericIterator
from tests.support.numbered import label_pipeline, numbers, pipeline_of, write_files

modes = pytest.mark.parametrize("options", [{}, {"prefetch_queue_depth": 4}, {"exec_async": False}], ids=str)


@pytest.fixture
def files(tmp_path):
    return write_files(tmp_path, 12)


@pytest.fixture
def trouble(monkeypatch):
    """Maps a sample to the error that reading it raises."""
    errors, fetch = {}, FileSource.fetch

    def failing_fetch(source, context, samples):
        for sample in samples.tolist():
            if make_error := errors.get(sample):
                raise make_error()
        return fetch(source, context, samples)

    monkeypatch.setattr(FileSource, "fetch", failing_fetch)
    return errors


def out_of_descriptors():
    return OSError(errno.EMFILE, "Too many open files")


def take(pipe):
    return [numbers(output) for output in pipe.run()]


@modes
def test_a_shortage_leaves_the_batch_and_its_external_data_to_a_later_call(files, trouble, options):
    def add_one(sample):
        sample += 1
        return sample

    def graph():
        drawn = fn.external_source(map(np.full, itertools.repeat(2), range(3)))
        changed = fn.python_function(drawn, function=add_one)
        return changed, fn.external_source(name="x"), fn.readers.file(files=files)[1]

    trouble[2] = out_of_descriptors
    pipe = pipeline_of(graph, 2, **options)
    for number in range(6):
        pipe.feed_input("x", np.full(2, number))
    assert take(pipe) == [[1, 1], [0, 0], [0, 1]]
    for _ in range(5):
        with pytest.raises(OSError, match="Too many"):
            pipe.run()
    trouble.clear()
    assert [take(pipe), take(pipe)] == [[[2, 2], [1, 1], [2, 3]], [[3, 3], [2, 2], [4, 5]]]
    with pytest.raises(StopIteration):
        pipe.run()


def test_a_shortage_that_has_passed_is_raised_once(files, trouble):
    trouble.update(dict.fromkeys(range(12), out_of_descriptors))
    pipe = label_pipeline(files, 2, options={"prefetch_queue_depth": 4})
    with pytest.raises(OSError, match="Too many"):
        pipe.run()
    assert pipe.state_dict()["offset"] == 0
    trouble.clear()
    assert [take(pipe) for _ in range(5)] == [[[n, n + 1]] for n in range(0, 10, 2)]


@modes
@pytest.mark.parametrize(("error", "calls"), [(ConnectionError, 1), (lambda: OSError(errno.EIO, "I/O error"), 3)])
def test_an_error_that_may_last_is_passed(files, trouble, options, error, calls):
    trouble[0] = error
    pipe = label_pipeline(files, 2, options=options)
    for _ in range(calls):
        assert pipe.state_dict()["offset"] == 0
        with pytest.raises(OSError):
            pipe.run()
    assert pipe.state_dict()["offset"] == 2
    assert take(pipe) == [[2, 3]]


@modes
@pytest.mark.parametrize("error", [MemoryError, out_of_descriptors, TimeoutError])
def test_whatever_user_code_raises_uses_the_batch_up(options, error):
    def source(iteration):
        if iteration == 0:
            raise error()
        return np.array([iteration])

    pipe = pipeline_of(lambda: [fn.external_source(source)], 1, **options)
    with pytest.raises((MemoryError, OSError)):
        pipe.run()
    assert pipe.state_dict()["source_iteration"] == 1
    assert take(pipe) == [[1]]


@modes
def test_trouble_in_one_pipeline_holds_back_the_others(files, trouble, options):
    trouble[6] = out_of_descriptors
    pipes = [label_pipeline(files, 3, options=options, num_shards=2, shard_id=shard) for shard in range(2)]
    iterator = DALIGenericIterator(pipes, ["label"], reader_name="reader")
    with pytest.raises(OSError, match="Too many"):
        next(iterator)
    assert [state["counter"] for state in iterator.state_dict()["pipelines"]] == [0, 0]
    trouble.clear()
    steps = [[numbers(entry["label"]) for entry in step] for step in iterator]
    assert steps == [[[0, 1, 2], [6, 7, 8]], [[3, 4, 5], [9, 10, 11]]]


@modes
def test_inputs_are_taken_back_from_a_call_that_met_trouble(files, trouble, options):
    trouble[0] = out_of_descriptors
    pipe = pipeline_of(lambda: [fn.external_source(name="x"), fn.readers.file(files=files)[1]], 1, **options)
    with pytest.raises(OSError, match="Too many"):
        pipe.run(x=np.array([7]))
    trouble.clear()
    assert [[numbers(output) for output in pipe.run(x=np.array([x]))] for x in (8, 9)] == [[[8], [0]], [[9], [1]]]


@pytest.mark.parametrize("name", ["serial", "planner"])
def test_a_thread_that_cannot_start_loses_nothing(monkeypatch, name):
    start = threading.Thread.start

    def failing_start(thread):
        if name in thread.name:
            raise RuntimeError("can't start new thread")
        start(thread)

    pipe = pipeline_of(lambda: [fn.external_source(np.array([number]) for number in range(9))], 1)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", failing_start)
        with pytest.raises(RuntimeError, match="can't start"):
            pipe.run()
        with pytest.raises(RuntimeError, match="can't start"):
            Threads(1, name).submit(int)
    assert [take(pipe) for _ in range(3)] == [[[0]], [[1]], [[2]]]


def test_a_thread_that_dies_as_it_starts_is_not_awaited_for_ever(monkeypatch):
    monkeypatch.setattr("stoker._runtime.workers.threads._START_TIMEOUT", 0.01)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: over.wait(30))
    over = threading.Event()
    with pytest.raises(RuntimeError, match="can't start"):
        Threads(1, "test").submit(int)
    over.set()


def test_the_threads_that_could_start_do_the_work(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    threads = Threads(3, "test")
    threads.add_thread()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert threads.map(abs, [-1, -2, -3]) == [1, 2, 3]


def test_a_sample_that_always_kills_its_worker_is_given_up():
    def die(number):
        if number == 0:
            raise WorkerDiedError("worker process 1 was killed")
        return number

    pipe = pipeline_of(lambda: [fn.python_function(fn.external_source(lambda i: np.full(1, i)), function=die)], 1)
    for note in "tries it again", "tries it again", "goes on without it":
        with pytest.raises(WorkerDiedError) as caught:
            pipe.run()
        assert [note in line for line in caught.value.__notes__] == [True]
    assert take(pipe) == [[1]]


@pytest.mark.slow
def test_workers_that_die_together_cost_no_batch():
    def graph():
        return [fn.external_source(lambda number: np.full(1, number), batch=True, parallel=True)]

    pipe = pipeline_of(graph, 1, exec_async=False, py_num_workers=3)
    pipe.start_py_workers()
    for worker in pipe._get_runner().build().get_pool().get_processes("sources", 3)[0]._living:
        worker.terminate()
    with pytest.raises(WorkerDiedError):
        pipe.run()
    assert take(pipe) == [[0]]


@pytest.mark.slow
def test_a_generator_whose_worker_died_keeps_failing():
    def generate():
        yield np.zeros(1)
        os._exit(3)

    pipe = pipeline_of(lambda: [fn.external_source(generate, batch=True, parallel=True)], 1)
    pipe.run()
    for _ in range(4):
        with pytest.raises(RuntimeError, match="exited with status 3"):
            pipe.run()
