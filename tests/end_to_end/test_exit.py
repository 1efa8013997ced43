"""The process exits while a daemon thread is loading. It is a race, so run the script more often after a change."""

import subprocess
import sys

import pytest

from tests.support.loading import write_numbered

# Each way runs in a fork that exits as any program does, which saves the imports.
SCRIPT = """
import gc, itertools, os, random, signal, sys, threading, time
import stoker
import torch
from stoker import datasets, fn
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2 as T

root, repeats, *names = sys.argv[1:]

def pipeline(parallel=None, **options):
    @stoker.pipeline_def(batch_size=4, num_threads=2, py_num_workers=1, **options)
    def define():
        images = fn.resize(fn.decoders.image(fn.readers.file(file_root=root, name="files")[0]), size=(300, 300))
        return images if parallel is None else fn.python_function(images, function=lambda x: x, parallel=parallel)
    return define()

def dataset(*last):
    return datasets.ImageFolder(root, T.Compose([T.RandomResizedCrop(300), T.GaussianBlur(9), T.ToImage(), *last]))

def epochs(loader):
    return itertools.chain.from_iterable(itertools.repeat(loader))

def loader(*last, **options):
    return epochs(stoker.DataLoader(dataset(*last), 4, **options))

def accelerated(*last, **options):
    stoker.accel.install()
    return epochs(torch.utils.data.DataLoader(dataset(*last), 4, **options))

class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(dataset())

same = lambda image: image
WAYS = {
    "pipeline": lambda: iter(pipeline().run, None),
    "unpipelined": lambda: iter(pipeline(exec_async=False).run, None),
    "debug": lambda: iter(pipeline(debug=True).run, None),
    "threads": lambda: iter(pipeline("threads").run, None),
    "processes": lambda: iter(pipeline("processes").run, None),
    "builds": lambda: iter(lambda: pipeline().run(), None),
    "iterator": lambda: epochs(DALIGenericIterator(pipeline(), ["x"], reader_name="files", auto_reset=True)),
    "compiled": loader,
    "called": lambda: loader(same),
    "workers": lambda: loader(same, num_workers=2),
    "persistent": lambda: loader(same, num_workers=2, persistent_workers=True),
    "stream": lambda: epochs(stoker.DataLoader(Stream(), 4, num_workers=1)),
    "dataset": lambda: epochs(dataset()),
    "accel": accelerated,
    "accel-called": lambda: accelerated(same),
    "accel-workers": lambda: accelerated(same, num_workers=1),
}

def load(name, batches, loaded):
    try:
        for batch in batches:
            loaded.set()
    except Exception:
        os.write(2, f"{name} has met an error".encode())
        raise

gc.freeze()
for name in (names or list(WAYS)) * int(repeats):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        torch.set_num_threads(1)
        batches = WAYS[name]()  # as a global, it outlives the modules
        threading.Thread(target=load, args=(name, batches, loaded := threading.Event()), daemon=True).start()
        loaded.wait()
        time.sleep(random.uniform(0, 0.05))
        sys.exit()
    print(name, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
os._exit(0)
"""


@pytest.mark.slow
def test_exit_with_a_loading_daemon_thread_is_silent(tmp_path):
    ways = ["iterator", "compiled", "workers", "dataset"]
    command = [sys.executable, "-c", SCRIPT, write_numbered(tmp_path), "1", *ways]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.stderr, done.stdout.splitlines()) == ("", [f"{way} 0" for way in ways])


@pytest.mark.slow
def test_the_exit_does_not_wait_in_vain_for_idle_threads():
    """Without torch, weakref's exit handler is registered after stoker's, and so runs first."""
    script = """
import atexit, threading
atexit.register(lambda: print(threading.active_count()))
from stoker._runtime.workers.threads import Threads
(pool := Threads(1, "idle")).submit(int).result()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1\n"


def test_a_thread_that_is_still_planning_at_the_end_does_not_crash_the_process():
    script = """
import array, threading, time
from stoker import _native

def plan():
    started.set()
    while True:
        time.sleep(0.001)

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

started, time.slow = threading.Event(), Slow()
schedule = (plan,), array.array("i", [0, 0, 0]).tobytes(), [None]
threading.Thread(target=_native.run_calls, args=schedule, name="stoker-planner", daemon=True).start()
started.wait()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
