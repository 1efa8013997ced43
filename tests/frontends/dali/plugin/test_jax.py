import inspect
import math
import runpy

import numpy as np
import pytest

import stoker
from tests.support.numbered import label_pipeline, pipeline_of, write_files
from tests.support.parity import real_dali, require
from tests.support.paths import EXAMPLES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def jax():
    return require("jax")


@pytest.fixture
def plugin(jax):
    return require("stoker.plugin.jax")


@pytest.fixture
def files(tmp_path):
    return write_files(tmp_path, 16)


def labels(files, shard_id=0, num_shards=1, **order):
    return stoker.fn.readers.file(files=files, shard_id=shard_id, num_shards=num_shards, name="reader", **order)[1]


def named(jax, shape, *spec):
    mesh = jax.sharding.Mesh(np.reshape(jax.devices(), shape), ("x", "y"))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec))


def test_the_example_trains(jax, photo_folder):
    losses = runpy.run_path(str(EXAMPLES / "train_jax.py"))["train"](photo_folder)
    assert losses[-1] < 0.7 * math.log(10) < losses[0]


@pytest.mark.parametrize("name", ["DALIGenericIterator", "data_iterator"])
def test_the_arguments_are_dalis(plugin, name):
    ours, theirs = (inspect.signature(getattr(lib, name)) for lib in (plugin, require("nvidia.dali.plugin.jax")))
    assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize(("count", "pmap_compatible"), [(1, None), (1, True), (2, None), (2, True), (2, False)])
def test_steps_are_dalis(plugin, files, count, pmap_compatible):
    found = []
    for lib, iterators in ((stoker, plugin), (real_dali(), require("nvidia.dali.plugin.jax"))):
        pipes = [label_pipeline(files, 4, lib, shard_id=i, num_shards=count) for i in range(count)]
        steps = iterators.DALIGenericIterator(pipes, ["a"], reader_name="reader", pmap_compatible=pmap_compatible)
        found.append((len(steps), [(step["a"].dtype, step["a"].tolist()) for step in steps]))
    assert found[0] == found[1]


@pytest.mark.parametrize(("spec", "shards"), [((("x", "y"),), 4), (("y",), 2), (("x", None), 2), ((), 1)])
def test_a_sharding_gets_a_pipeline_for_each_part_of_the_batch(jax, plugin, files, spec, shards):
    sharding = named(jax, (2, 2), *spec)
    steps = plugin.data_iterator(labels, ["a"], reader_name="reader", sharding=sharding)(files, batch_size=8)
    arrays = [step["a"] for step in steps]
    assert all(array.sharding == sharding for array in arrays)
    expected = np.arange(16).reshape(shards, 2, -1).swapaxes(0, 1).reshape(2, 8, 1)
    np.testing.assert_array_equal(arrays, expected)


def test_one_pipeline_can_fill_a_sharding(jax, plugin, files):
    sharding = named(jax, (4, 1), "x")
    array = next(plugin.DALIGenericIterator(label_pipeline(files, 8), ["a"], sharding=sharding))["a"]
    assert (array.sharding, array.ravel().tolist()) == (sharding, list(range(8)))


def test_devices_feed_pmap_and_resume(jax, plugin, files):
    devices = jax.devices()[3:1:-1]
    make = plugin.data_iterator(output_map=["a"], reader_name="reader", devices=devices)(labels)
    steps = make(files, batch_size=4, random_shuffle=True)
    array = next(steps)["a"]
    assert [shard.device for shard in array.addressable_shards] == devices
    assert jax.pmap(lambda part: part.sum(), devices=devices)(array).tolist() == np.sum(array, (1, 2)).tolist()
    restored = make(files, batch_size=4, random_shuffle=True, checkpoints=steps.checkpoints())
    loaded = make(files, batch_size=4, random_shuffle=True)
    loaded.load_state_dict(steps.state_dict())
    rest, *others = ([step["a"].tolist() for step in iterator] for iterator in (steps, restored, loaded))
    assert others == [rest, rest]
    assert sorted(np.ravel([array.tolist(), *rest])) == list(range(16))


def test_fewer_devices_go_on_with_the_same_global_batches(jax, plugin, files):
    def make(count, **more):
        create = plugin.data_iterator(labels, ["a"], reader_name="reader", devices=jax.devices()[:count])
        return create(files, batch_size=4, random_shuffle=True, **more)

    steps, loaded = make(4), make(1)
    next(steps)
    loaded.load_state_dict(steps.state_dict())
    iterators = make(2, checkpoints=steps.checkpoints()), loaded, steps
    *others, rest = ([step["a"].ravel().tolist() for step in iterator] for iterator in iterators)
    assert (others, len(rest)) == ([rest, rest], 3)


def test_held_arrays_keep_their_values(plugin):
    def source(iteration):
        return np.full((2, 4096), iteration, np.float32)

    steps = plugin.DALIGenericIterator(pipeline_of(lambda: [stoker.fn.external_source(source) + 1], 2), ["a"], size=40)
    assert [np.unique(step["a"]).tolist() for step in list(steps)] == [[i + 1] for i in range(20)]


def test_mistakes_are_named(jax, plugin, files):
    sharding, partial = named(jax, (4, 1), "x"), require("stoker.plugin.base_iterator").LastBatchPolicy.PARTIAL
    for message, function, options, given in [
        ("batch_size=6 is that of all 4 shards", labels, {}, {"batch_size": 6}),
        ("shard_id cannot be given", labels, {}, {"shard_id": 1}),
        ("must take shard_id and num_shards", lambda files: 0, {}, {}),
        ("pass checkpoints=", labels, {}, {"checkpoints": b"{}"}),
        ("cannot both be given", labels, {"devices": jax.devices()}, {}),
        ("FILL or DROP", labels, {"last_batch_policy": partial}, {}),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            make = plugin.data_iterator(function, ["a"], reader_name="reader", sharding=sharding, **options)
            make(files, **{"batch_size": 4} | given)
