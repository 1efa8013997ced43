"""What must hold in a run that lasts a week, for a pipeline, its iterator and the DataLoader."""

import contextlib
import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref

import numpy as np
import pytest
import torch

import stoker
from stoker import datasets, fn
from stoker._runtime.workers import control_groups, threads
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2 as T
from tests.support.loading import unchanged, write_numbered
from tests.support.paths import ROOT
from tests.support.records import pipeline as reader_pipeline


def pipeline(root, function=None, **options):
    @stoker.pipeline_def(batch_size=4, num_threads=2, seed=1, **options)
    def define():
        files, _ = fn.readers.file(file_root=root, random_shuffle=True, name="reader")
        images = fn.random_resized_crop(fn.decoders.image(files), size=32)
        return fn.python_function(images, function=function) if function else images

    return define()


def batches_of(way, root, function=None):
    """The owner, and a function that gives its next batch of images, without end."""
    if way in ("pipeline", "unpipelined"):
        pipe = pipeline(root, function, exec_async=way == "pipeline")
        return pipe, lambda: np.from_dlpack(pipe.run()[0].as_tensor())
    if way == "iterator":
        owner = DALIGenericIterator(pipeline(root, function), ["x"], reader_name="reader")
    else:
        steps = [T.RandomResizedCrop(32), T.ToImage(), *([function or (lambda x: x)] if way == "called" else [])]
        generator = torch.Generator().manual_seed(1)
        owner = stoker.DataLoader(datasets.ImageFolder(root, T.Compose(steps)), 4, True, generator=generator)
    stream = itertools.chain.from_iterable(itertools.repeat(owner))
    return owner, lambda: (next(stream)[0]["x"] if way == "iterator" else next(stream)[0]).numpy()


WAYS = ["pipeline", "unpipelined", "iterator", "loader", "called"]
every_way = pytest.mark.parametrize("way", WAYS)


@every_way
def test_held_batches_are_never_overwritten(photo_folder, way):
    take = batches_of(way, photo_folder)[1]
    held = [(view := take()[1:, ::2], view.copy()) for _ in range(4)]
    for _ in range(20):
        take()[...] = 0
    del take
    batches_of(way, photo_folder)[1]()
    assert all((view == copy).all() and copy.any() for view, copy in held)


def refuse(image):
    raise KeyError("the user's mistake")


@pytest.mark.parametrize(
    ("way", "function"), [*itertools.product(WAYS, [None]), *((w, refuse) for w in WAYS if w != "loader")]
)
def test_nothing_waits_for_a_collection_after_an_error(photo_folder, tmp_path, way, function):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/empty.jpg").touch()

    def fail():
        owner, take = batches_of(way, photo_folder if function else tmp_path, function)
        try:
            take()
        except (KeyError, stoker.DataError) as error:
            assert not function or "image" in [*traceback.walk_tb(error.__traceback__)][-1][0].f_locals  # to debug
            return weakref.ref(owner)

    before = set(threading.enumerate())
    gc.disable()
    try:
        assert fail()() is None
        deadline = time.monotonic() + 10  # a batch in the making may still be starting threads
        while set(threading.enumerate()) - before and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not set(threading.enumerate()) - before
    finally:
        gc.enable()


@pytest.mark.parametrize("on_error", ["skip", "raise"])
@pytest.mark.parametrize("way", ["compiled", "called"])
@pytest.mark.filterwarnings("ignore:Skipped")
def test_bad_samples_leave_nothing_behind(tmp_path, way, on_error):
    class Target:
        pass

    class Targets(list):
        def __getitem__(self, index):
            alive.add(target := Target())
            return target

    alive, (good,), bad = weakref.WeakSet(), write_numbered(tmp_path, 1).glob("*/*"), tmp_path / "empty.jpg"
    bad.touch()
    transform = T.Compose([T.ToImage(), *([unchanged] if way == "called" else [])])
    dataset = datasets.ImageList([good, good, bad] * 40, Targets(range(120)), transform)
    epoch = iter(stoker.DataLoader(dataset, 3, collate_fn=len, on_error=on_error))
    gc.disable()
    try:
        for _ in range(30):
            with contextlib.suppress(stoker.DataError):
                next(epoch)
        assert len(alive) < 24  # those of the batches in the making
    finally:
        gc.enable()


@pytest.mark.slow
def test_memory_threads_and_descriptors_level_off():
    script = ROOT / "benchmarks/lifetime.py"
    ways = "iterator|compiled loader, one|called loader"
    command = [sys.executable, script, "--samples=2000", "--batch-size=64", "--builds=6", "--names=0", "--ways", ways]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.count("ok "), done.stderr) == (0, 6, ""), done.stdout


def in_child(function):
    """Its exit status tells whether the function gave something true."""
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            torch.set_num_threads(1)  # torch's own threads do not survive a fork
            status = not function()
        finally:
            os._exit(status)
    return child


forks = pytest.mark.filterwarnings("ignore:.*fork")


@forks
@pytest.mark.slow
@every_way
def test_a_forked_child_gives_its_parents_batches(photo_folder, way):
    take, twin = (batches_of(way, photo_folder)[1] for _ in range(2))
    expected = np.stack([twin() for _ in range(6)])[1:]
    take()

    def goes_on():
        return (np.stack([take() for _ in range(5)]) == expected).all()

    child = in_child(lambda: goes_on() and batches_of(way, photo_folder)[1]().any())
    assert goes_on()
    assert os.waitpid(child, 0)[1] == 0


@forks
@pytest.mark.slow
def test_a_forked_child_can_call_transforms(photo_folder):
    resize, batch = T.Resize(8), torch.randint(256, (4, 3, 20, 20), dtype=torch.uint8)
    dataset = datasets.ImageFolder(photo_folder, T.Compose([resize, T.ToImage()]))
    expected = resize(batch), dataset[0][0]

    def agrees():
        torch.set_num_threads(2)  # a batch is then shared among stoker's threads
        return np.array_equal(resize(batch), expected[0]) and np.array_equal(dataset[0][0], expected[1])

    assert os.waitpid(in_child(agrees), 0)[1] == 0


@forks
@pytest.mark.slow
def test_a_fork_during_a_tasks_import_leaves_no_lock_held(photo_folder, tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time; time.sleep(0.3)")
    monkeypatch.syspath_prepend(tmp_path)
    pipe = pipeline(photo_folder, lambda image: __import__("slow_to_import") and image)
    pipe.schedule_run()
    while "slow_to_import" not in sys.modules:
        time.sleep(0.001)
    assert os.waitpid(in_child(pipe.run), 0)[1] == 0


def seconds_to_interrupt(function):
    """The signal comes to this thread, as it does from a terminal."""
    sent, this = [], threading.get_ident()
    timer = threading.Timer(0.2, lambda: (sent.append(time.monotonic()), signal.pthread_kill(this, signal.SIGINT)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            function()
        return time.monotonic() - sent[0]
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["pipeline", "unpipelined", "iterator", "loader"])
def test_ctrl_c_ends_the_wait_for_a_long_batch(photo_folder, way):
    @stoker.pipeline_def(batch_size=3000, num_threads=2, exec_async=way != "unpipelined")
    def define():
        images = fn.resize(fn.decoders.image(fn.readers.file(file_root=photo_folder)[0]), size=(1000, 1000))
        return fn.resize(fn.gaussian_blur(images, window_size=51), size=(4, 4))

    if way == "loader":
        transform = T.Compose([T.ToImage(), T.Resize((1000, 1000)), T.GaussianBlur(51), T.Resize((4, 4))])
        take = iter(
            stoker.DataLoader(datasets.ImageFolder(photo_folder, transform), batch_sampler=[[0] * 3000])
        ).__next__
    else:
        (pipe := define()).build()
        take = DALIGenericIterator(pipe, ["x"]).next if way == "iterator" else pipe.run
    assert seconds_to_interrupt(take) < 1


@pytest.mark.slow
def test_ctrl_c_ends_the_walk_through_a_huge_archive(tmp_path):
    with open(tmp_path / "sparse.tar", "wb") as file:
        file.truncate(2**35)
    assert seconds_to_interrupt(lambda: reader_pipeline("webdataset", paths=file.name, ext="jpg")) < 1


HALF_USED = """
import sys, time, torch, stoker
from stoker import datasets, fn
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2 as T

@stoker.pipeline_def(batch_size=4)
def define(function, parallel):
    images = fn.resize(fn.decoders.image(fn.readers.file(file_root=sys.argv[1])[0]), size=(9, 9))
    return fn.python_function(images, function=function, parallel=parallel)

def loader(batches, *steps, **options):
    transform = T.Compose([T.ToImage(), T.Resize((1000, 1000)), T.GaussianBlur(51), T.Resize((4, 4)), *steps])
    return iter(stoker.DataLoader(datasets.ImageFolder(sys.argv[1], transform), batch_sampler=batches, **options))

open_ones = [loader([[0]] * 99, lambda x: x, num_workers=1, persistent_workers=stay) for stay in (False, True)]
open_ones += [DALIGenericIterator(define(lambda x: x, how), ["x"]) for how in ("threads", "processes")]
open_ones.append(loader([[0], *[[0] * 30000] * 9]))
for batches in open_ones:
    next(batches)
print(time.time())
"""


@pytest.mark.slow
def test_exit_with_half_used_loaders_is_prompt_and_silent(photo_folder):
    done = subprocess.run([sys.executable, "-c", HALF_USED, photo_folder], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert time.time() - float(done.stdout) < 20  # the batches in the making would take minutes


V1, V2 = "cgroup cgroup rw,cpu,cpuacct", "cgroup2 cgroup2 rw"


@pytest.mark.parametrize(
    ("groups", "kind", "shown", "quotas", "cores"),
    [
        ("0::/", V2, "/", {"": 2.5}, 3),
        ("0::/job/step", V2, "/", {"job": 4, "job/step": None, "other": 1}, 4),
        ("0::/job/step", V2, "/", {"job": 4, "job/step": 0.1}, 1),
        ("0::/job", V2, "/", {"job": 99}, 64),
        ("0::/../outside", V2, "/", {"": 5}, 5),
        ("3:cpuset:/x\n2:cpu,cpuacct:/job/step\n0::/", V1, "/", {"": None, "job": 6, "job/step": None, "x": 1}, 6),
        ("2:cpu,cpuacct:/docker/a:b/inner", V1, "/docker/a:b", {"": 8, "inner": 7}, 7),
        ("2:cpu,cpuacct:/elsewhere", V1, "/docker/a", {"": 2}, 2),
        ("nonsense", V2, "/", {"": 2}, 64),
    ],
)
def test_the_default_thread_count_follows_control_groups(tmp_path, monkeypatch, groups, kind, shown, quotas, cores):
    for group, quota in quotas.items():
        (folder := tmp_path / "c groups" / group).mkdir(parents=True, exist_ok=True)
        if kind == V2:
            (folder / "cpu.max").write_text(f"{int(quota * 1000) if quota else 'max'} 1000\n")
        else:
            (folder / "cpu.cfs_quota_us").write_text(f"{quota * 1000 if quota else -1}\n")
            (folder / "cpu.cfs_period_us").write_text("1000\n")
    (tmp_path / "cgroup").write_text(groups + "\n")
    mounts = f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 {shown} {tmp_path}/c\\040groups rw shared:9 - {kind}\n"
    (tmp_path / "mountinfo").write_text(mounts)
    monkeypatch.setattr(control_groups, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64))
    assert threads.count_usable_cores() == cores


def test_the_default_thread_count_follows_affinity(photo_folder):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert stoker.Pipeline(1).num_threads == 1
        assert "on 1 thread" in stoker.DataLoader(datasets.ImageFolder(photo_folder, T.ToImage())).explain()
    finally:
        os.sched_setaffinity(0, allowed)
