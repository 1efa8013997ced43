"""Several threads may call one pipeline's `run`."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stoker import fn, pipeline_def


@pytest.mark.parametrize("options", [{}, {"exec_async": False}, {"debug": True}])
def test_each_batch_goes_to_one_thread(options):
    numbers = itertools.count()
    pipe = pipeline_def(lambda: fn.external_source(lambda: np.int32([next(numbers)])) * 2)(batch_size=1, **options)
    with ThreadPoolExecutor(6) as threads:
        got = threads.map(lambda _: int(pipe.run()[0].at(0)), range(120))
        assert sorted(got) == list(range(0, 240, 2))


def test_each_thread_gets_what_it_fed():
    pipe = pipeline_def(lambda: fn.external_source(name="x") + 1)(batch_size=1)
    with ThreadPoolExecutor(6) as threads:
        got = threads.map(lambda number: int(pipe.run(x=np.int32([number]))[0].at(0)), range(120))
        assert list(got) == list(range(1, 121))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_during_a_run_can_run():
    parent, entered, forked = os.getpid(), threading.Event(), threading.Event()

    def wait_in_the_parent():
        entered.set()
        if os.getpid() == parent:
            forked.wait(60)
        return np.int32(7)

    pipe = pipeline_def(lambda: fn.python_function(function=wait_in_the_parent))(batch_size=1)
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(pipe.run)
        entered.wait(60)
        if (child := os.fork()) == 0:
            threading.Timer(60, os._exit, [1]).start()
            try:
                os._exit(int(pipe.run()[0].at(0)))
            finally:
                os._exit(2)
        forked.set()
        assert running.result()[0].at(0) == 7
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
