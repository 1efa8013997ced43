"""Worker processes and functions that die or never return."""

import gc
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from tests.support.numbered import counting, values
from tests.support.parity import require
from tests.support.processes import python


def workers():
    """A child that has ended has no command line, and counts until it is reaped."""
    children = [
        child for child in require("psutil").process_iter(["ppid", "cmdline"]) if child.info["ppid"] == os.getpid()
    ]
    return [child for child in children if "_user_code" in " ".join(child.info["cmdline"] or ["_user_code"])]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize(
    ("die", "how"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "was killed by SIGKILL"),
        (lambda: os.kill(os.getpid(), signal.SIGSEGV), "was killed by SIGSEGV"),
        (lambda: os._exit(3), "exited with status 3"),
    ],
)
@pytest.mark.slow
def test_a_dead_worker_is_an_error_and_leaves_nothing_behind(die, how, tmp_path):
    gc.collect()
    assert wait_until(lambda: not workers())
    process = require("psutil").Process()
    descriptors = process.num_fds()

    cured = tmp_path / "cured"
    pipe = counting(
        lambda number: die() if number == 5 and not cured.exists() else np.full(9000, number), parallel="processes"
    )
    pipe.run()
    with pytest.raises(RuntimeError, match=f"worker process \\d+ {how}.* while it ran .*<lambda>, on sample 5"):
        pipe.run()
    assert pipe.state_dict()["source_samples"] == 4
    cured.touch()
    assert [row[0] for row in values(pipe, 3)] == list(range(4, 16))

    del pipe
    assert wait_until(lambda: gc.collect() >= 0 and not workers() and process.num_fds() <= descriptors)
    assert "memfd:stoker" not in Path("/proc/self/maps").read_text()


STUCK = """
    import os, signal, sys, threading, time, numpy as np, stoker

    def stuck(number):
        print(os.getpid(), flush=True)
        os.kill(PARENT, SIGNAL)
        time.sleep(600)

    PARENT, SIGNAL = os.getpid(), int(sys.argv[2])
    @stoker.pipeline_def(batch_size=1, num_threads=1, prefetch_queue_depth=1)
    def define():
        return stoker.fn.python_function(1, function=stuck, parallel=sys.argv[1])

    try:
        define().run()
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.slow
def test_workers_end_when_their_parent_is_killed():
    # It returns only when the worker too has closed the output.
    done = python(STUCK, "processes", int(signal.SIGKILL))
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, "")


@pytest.mark.slow
@pytest.mark.parametrize("parallel", ["threads", "processes"])
def test_a_function_that_never_returns_can_be_interrupted(parallel):
    done = python(STUCK, parallel, int(signal.SIGINT))
    assert (done.returncode, done.stdout.split()[1:], done.stderr) == (0, ["interrupted"], "")
