"""On a local cluster that is bound to loopback."""

import contextlib
import dataclasses
import gc
import math
import os
import pickle
import random
import re
import runpy
import shutil
import signal
import tempfile
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import stoker
from stoker import DataLoader, datasets, fn, pipeline_def
from stoker.samplers import ElasticSampler
from stoker.transforms import v2
from tests.support.loading import bytes_of, numbered_set, write_numbered
from tests.support.parity import require
from tests.support.paths import EXAMPLES
from tests.support.ray_clusters import isolate_ray

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def distribute():
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in isolate_ray(home).items():
            patch.setenv(name, value)
        ray = require("ray")
        assert not require("ray._private.ray_constants").ENABLE_RAY_CLUSTER, "ray was imported too early"
        options = {"_node_ip_address": "127.0.0.1", "_temp_dir": home, "include_dashboard": False}
        try:
            ray.init("local", num_cpus=4, num_gpus=0, object_store_memory=2**27, **options)
            assert ray.nodes()[0]["NodeManagerAddress"] == "127.0.0.1"
            yield require("stoker.plugin.ray").distribute
        finally:
            ray.shutdown()


@pytest.fixture(scope="module")
def on_actor(distribute):
    """Distributes loaders over one and the same actor, since each new one has to import torch."""
    cluster = distribute(DataLoader([]), 1)._cluster

    def share(loader):
        remote = distribute(loader, 1)
        remote._cluster = cluster
        return remote

    return share


def contents(outputs):
    return [
        (o.layout(), [(o[i].source_info(), o.at(i).shape, o.at(i).tobytes()) for i in range(len(o))]) for o in outputs
    ]


def check_example(kind, distribute, folder):
    torch.manual_seed(1)
    train = runpy.run_path(str(EXAMPLES / "train_from_ray.py"))["train"]
    train.__globals__["distribute"] = distribute
    assert train(folder, kind, actors=1)[-1] < 0.7 * math.log(10)


def test_the_example_trains(distribute, photo_folder):
    check_example("pipeline", distribute, photo_folder)


@pytest.mark.filterwarnings("ignore:Skipped")
def test_batches_are_those_of_a_local_run_when_actors_are_killed(distribute, photo_folder, tmp_path):
    (folder := shutil.copytree(photo_folder, tmp_path / "photos")).joinpath("class1/empty.jpg").touch()

    @pipeline_def(batch_size=2, num_threads=1, on_error="skip")
    def make():
        files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="Reader")
        images = fn.decoders.image_random_crop(files)
        noise = fn.external_source(lambda info: stoker.sample_rng().random(info.idx_in_epoch % 3), batch=False)
        maker = fn.python_function(labels, function=lambda _: np.int64(os.getpid()))
        return images, fn.resize(images, size=(8, 8)), labels, noise, maker

    remote = distribute(make, 2)
    local, makers = make(seed=remote.seed), set()
    assert (remote.reader_meta(), remote.output_ndim()) == (local.reader_meta(), local.output_ndim())
    for step in range(30):
        *outputs, maker = remote.run()
        assert contents(outputs) == contents(local.run()[:-1])
        makers.add(process := int(maker.at(0)))
        assert process != os.getpid()
        if step == 2:
            os.kill(killed := process, signal.SIGKILL)
            state = remote.state_dict()
    assert process != killed
    assert remote.skipped == local.skipped == [str(folder / "class1/empty.jpg")]
    outputs[1].as_array()[:] = 0

    for pipe in (local, remote):
        pipe.load_state_dict(state)
    ragged = require("stoker.plugin.pytorch").DALIRaggedIterator
    epochs = []
    for pipe in (local, remote):
        steps = ragged(pipe, list("abcde"), output_types=["sparse_list"] * 5, size=13)
        epochs.append([[sample.tolist() for sample in entry["b"]] for (entry,) in steps])
    assert epochs[0] == epochs[1]


def test_errors_and_ends_arrive_in_their_places(distribute, tmp_path):
    def source(iteration):
        if iteration == 1:
            raise KeyError("mine")
        if iteration == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        if iteration == 4:
            raise StopIteration
        return [np.frombuffer(os.fsencode(tmp_path / "none" if iteration == 3 else __file__), np.uint8)]

    pipe = distribute(pipeline_def(lambda: fn.io.file.read(fn.external_source(source)), batch_size=1, num_threads=1), 1)
    for _ in range(2):
        assert pipe.run()[0].at(0).tobytes() == Path(__file__).read_bytes()
        with pytest.raises(KeyError, match="mine"):
            pipe.run()
        pipe.run()
        with pytest.raises(stoker.DataError, match="none: the file cannot be read"):
            pipe.run()
        with pytest.raises(StopIteration):
            pipe.run()
        pipe.reset()
    assert (tmp_path / "died").exists()


def test_a_deadly_batch_takes_no_other_with_it_and_a_dropped_pool_is_freed(distribute, monkeypatch):
    module = require("stoker._runtime.actors.pool")
    monkeypatch.setattr(module, "_MAX_ACTOR_FAILURES", 2)
    monkeypatch.setattr(module, "_SHARED_TRIES", 1)

    class Server:
        info = None

        def __init__(self, identity):
            self.is_first, self.both = identity.serial == 0, threading.Barrier(2)

        def make(self, is_deadly):
            if self.is_first:
                self.both.wait()
            if is_deadly:
                os._exit(1)
            time.sleep(60 if self.is_first else 0.2)
            return "made"

    def make(is_deadly):
        try:
            return pool.make(service, (is_deadly,), lambda: None, "that")
        except RuntimeError as error:
            return str(error)

    gc.disable()
    try:
        pool = module.ActorPool(1, {"max_concurrency": 2})
        service = pool.open(Server, 2)
        with ThreadPoolExecutor(2) as threads:
            assert [*threads.map(make, [True, False])] == ["distribute: 2 actors died while they made that", "made"]
        get_pool, pool = weakref.ref(pool), None
        assert get_pool() is None
    finally:
        gc.enable()


def test_waiting_without_any_actor_is_not_silent(distribute, monkeypatch):
    monkeypatch.setattr("stoker._runtime.actors.pool._QUIET_SECONDS", 0.1)
    batches = iter(distribute(DataLoader([1], timeout=0.1), 1, actor_options={"resources": {"unicorn": 1}}))
    with pytest.warns(UserWarning, match=r"no actor has been running .*'unicorn': 1") as warned:
        while not warned:
            with pytest.raises(RuntimeError, match="timed out"):
                next(batches)
    batches.close()


def take_all(loader, describe):
    """Two epochs' batches or errors, each with the state after it."""
    seen = []
    for batches in map(iter, [loader] * 2):
        for _ in range(len(loader)):
            try:
                seen.append(describe(next(batches)))
            except Exception as error:
                seen.append((type(error), str(error)))
            seen.append(loader.state_dict())
        assert next(batches, None) is None
    return seen, loader.skipped, loader.stats().samples


def check_like_local(on_actor, make, describe=lambda batch: bytes_of([batch])):
    torch.manual_seed(3)
    expected = take_all(make(), describe)
    torch.manual_seed(3)
    remote = on_actor(make())
    assert take_all(remote, describe) == expected
    return remote


def check_data_sets(on_actor, root):
    """Compiled and called, with a bad sample, and large enough for Ray's object store."""
    (write_numbered(root, 7, (70, 80)) / "03/image3.png").write_bytes(b"no image")
    steps = [v2.RandomResizedCrop(96), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    compiled = datasets.ImageFolder(root, v2.Compose(steps))
    called = datasets.ImageFolder(root, v2.Compose([*steps, lambda image: image + random.random()]))
    remote = check_like_local(on_actor, lambda: DataLoader(compiled, 2, shuffle=True))
    assert remote.explain().startswith("Everything is compiled, and runs on 1 Ray actor(s)")
    assert remote.stats().seconds["decoding"] > 0
    remote = check_like_local(on_actor, lambda: DataLoader(called, 2, shuffle=True, on_error="skip"))
    assert remote.skipped == [str(root / "03/image3.png")]
    assert re.search(r"called for each sample, on 1 Ray actor.*Fused.*RandomResizedCrop", remote.explain(), re.DOTALL)
    check_like_local(on_actor, lambda: DataLoader(compiled, 2, sampler=ElasticSampler(compiled, 2, 1), on_error="skip"))


def check_own_code(on_actor):
    """The classes are local, so the actor cannot import them."""

    class MineError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    @dataclasses.dataclass
    class Samples:
        values: list

        def count(self):
            return len(self.values)

    class Own(torch.utils.data.Dataset):
        counts = np.zeros(2**17)

        def __getitem__(self, key):
            if key == "bad":
                raise MineError(1, 2)
            self.counts[0] += 1
            return key, torch.rand(()).item(), np.random.rand()

    method, batches = Samples.count, [["a", "b"], ["bad"], ["c"]]
    check_like_local(on_actor, lambda: DataLoader(Own(), batch_sampler=batches, collate_fn=Samples), lambda same: same)
    assert Samples.count is method

    def start(number):
        info = torch.utils.data.get_worker_info()
        if not info.dataset:
            raise MineError("no", "data")
        info.dataset[0] = number, info.num_workers

    assert list(on_actor(DataLoader([None], None, worker_init_fn=start))) == [[0, 1]]
    with pytest.raises(MineError, match="no and data"):
        next(iter(on_actor(DataLoader([], None, sampler=[0], worker_init_fn=start))))
    with pytest.raises(TypeError, match=r"sent to the actors.*lock"):
        iter(on_actor(DataLoader([threading.Lock()])))


def check_changes_and_states(on_actor, root):
    def tell_copy(values):
        return values[0], torch.utils.data.get_worker_info().seed

    for stays in (False, True):
        values = [1, 2, 3, 4]
        remote = on_actor(DataLoader(values, collate_fn=tell_copy, num_workers=1, persistent_workers=stays))
        assert (list(remote) == list(remote)) is stays
        next(earlier := iter(remote))
        values[3] = 9
        assert [[value for value, _ in loop] for loop in (remote, earlier)] == [[1, 2, 3, 9], [2, 3, 4]]

    photos = numbered_set(write_numbered(root, 6), "engine")
    next(rest := iter(local := DataLoader(photos, 2, shuffle=True)))
    (remote := on_actor(DataLoader(photos, 2, shuffle=True))).load_state_dict(local.state_dict())
    held = list(remote)
    assert bytes_of(held) == bytes_of(rest)
    held[0][0].zero_()
    assert b"_frontends" not in (pickled := pickle.dumps(remote))
    assert "Ray actor" in pickle.loads(pickled).explain()
    rebuilt = DataLoader(photos, 2, pin_memory_device=remote.pin_memory_device)  # as trainers do
    assert "Ray actor" in rebuilt.explain()


def check_time_out(on_actor, gate):
    def wait_at_gate(values):
        while not gate.exists():
            time.sleep(0.01)
        return values

    batches = iter(on_actor(DataLoader([1, 2], collate_fn=wait_at_gate, timeout=0.1)))
    with pytest.raises(RuntimeError, match=r"timed out after 0\.1 seconds"):
        next(batches)
    gate.touch()
    got = []
    while len(got) < 2:
        with contextlib.suppress(RuntimeError):
            got += next(batches)
    assert got == [1, 2]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_loader_on_an_actor_is_like_a_local_one(on_actor, photo_folder, tmp_path):
    """One test, or each of pytest's processes would start a cluster and an actor for its part."""
    check_data_sets(on_actor, tmp_path / "damaged")
    check_own_code(on_actor)
    check_changes_and_states(on_actor, tmp_path / "whole")
    check_time_out(on_actor, tmp_path / "gate")
    check_example("loader", lambda loader, actors: on_actor(loader), photo_folder)


def test_what_cannot_be_distributed_is_refused(distribute):
    def of(graph, **options):
        return pipeline_def(graph, batch_size=1, num_threads=1, **options)

    for error, message, make in [
        (TypeError, "function without arguments", of(lambda: 1)()),
        (ValueError, "keeps its own place", of(lambda: fn.external_source([[1]]))),
        (ValueError, "debug mode", of(lambda: 1, debug=True)),
        (ValueError, "the same graph", of(lambda: fn.random.normal(mean=os.getpid()))),
        (FileNotFoundError, "file_root '/none'", of(lambda: fn.readers.file(file_root="/none")[1])),
    ]:
        with pytest.raises(error, match=message):
            distribute(make, 1).build()

    for error, message, loader, options in [
        (TypeError, "not stoker's", torch.utils.data.DataLoader([1]), {}),
        (TypeError, "IterableDataset keeps its own place", DataLoader(torch.utils.data.ChainDataset([])), {}),
        (ValueError, "one batch at a time", DataLoader([1]), {"max_concurrency": 2}),
        (ValueError, "cpus", DataLoader([1]), {"cpus": 2}),
        (TypeError, "num_cpus", DataLoader([1]), {"num_cpus": "2"}),
    ]:
        with pytest.raises(error, match=message):
            distribute(loader, 1, actor_options=options)
