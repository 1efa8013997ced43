"""On a local cluster that is bound to loopback."""

import math
import os
import runpy
import shutil
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest

import stoker
from stoker import fn, pipeline_def
from tests.support.parity import require
from tests.support.paths import EXAMPLES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def distribute():
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        # Without this file, Ray asks the clouds' metadata addresses where it runs, even with its usage reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        patch.setenv("HOME", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # or Ray swaps 127.0.0.1 for the machine's address
        patch.setenv("RAY_enable_worker_prestart", "0")
        ray = require("ray")
        assert not require("ray._private.ray_constants").ENABLE_RAY_CLUSTER, "ray was imported too early"
        options = {"_node_ip_address": "127.0.0.1", "_temp_dir": home, "include_dashboard": False}
        try:
            ray.init("local", num_cpus=3, num_gpus=0, object_store_memory=2**27, **options)
            assert ray.nodes()[0]["NodeManagerAddress"] == "127.0.0.1"
            yield require("stoker.plugin.ray").distribute
        finally:
            ray.shutdown()


def contents(outputs):
    return [
        (o.layout(), [(o[i].source_info(), o.at(i).shape, o.at(i).tobytes()) for i in range(len(o))]) for o in outputs
    ]


def test_the_example_trains(distribute, photo_folder):
    require("torch").manual_seed(1)
    losses = runpy.run_path(str(EXAMPLES / "train_from_ray.py"))["train"](photo_folder, actors=1)
    assert losses[-1] < 0.7 * math.log(10)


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
    require("torch")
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
