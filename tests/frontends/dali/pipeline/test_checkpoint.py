import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import stoker
from stoker import fn, pipeline_def
from tests.support.parity import require
from tests.support.paths import ROOT
from tests.support.records import example, tfrecord

# Written by version 0.1.0, after two batches of `reading(photo_folder)`. Every later version must go on from it.
STORED = (
    b'{"format": "stoker checkpoint", "version": 1, "seed": 1, "batch_size": 5, "graph": "4a9191ca40114b9b", '
    b'"data": "a1d00f2e75956a86", "shard": "d0bca111f8628137", "draws": "6b4e357ed1f2e675", "rank": "", "offset": '
    b'10, "source_epoch": 0, "source_iteration": 0, "source_samples": 0, "source_ended": false, "counting": "", '
    b'"epoch": null, "counter": 0, "events": ""}'
)


@pipeline_def(batch_size=5, num_threads=2, enable_checkpointing=True)
def reading(folder, size=3, reader_seed=None, device="cpu", **options):
    files, labels = fn.readers.file(
        file_root=folder, name="Reader", seed=reader_seed, **{"random_shuffle": True} | options
    )
    images = fn.random_resized_crop(fn.decoders.image(files, device=device), size=size)
    return images, fn.python_function(labels, function=lambda label: label + stoker.sample_rng().random())


def batches(pipe, count):
    return [[output.as_array().tolist() for output in pipe.run()] for _ in range(count)]


@pytest.mark.parametrize("options", [{}, {"num_shards": 2, "shard_id": 1}, {"pad_last_batch": True}])
def test_a_restored_pipeline_goes_on_exactly(photo_folder, options, tmp_path):
    pipe, saved, unbroken = reading(photo_folder, **options), [], []
    for _ in range(8):
        saved.append(pipe.checkpoint(tmp_path / "saved"))
        unbroken += batches(pipe, 1)
    assert (tmp_path / "saved").read_bytes() == saved[-1]
    for step, checkpoint in enumerate(saved):
        restored = reading(photo_folder, **options, checkpoint=checkpoint, num_threads=1 + step % 3, seed=99)
        assert restored.is_restored_from_checkpoint
        assert restored.checkpoint() == checkpoint
        assert batches(restored, 8 - step) == unbroken[step:]


@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
@pytest.mark.parametrize("length", [{"reader_name": "Reader"}, {"size": 12}])
@pytest.mark.parametrize("auto_reset", [False, True])
def test_a_restored_iterator_goes_on_exactly(photo_folder, policy, length, auto_reset):
    require("torch")
    plugin = require("stoker.plugin.pytorch")

    def iterator(checkpoints):
        pipes = [reading(photo_folder, num_shards=2, shard_id=i, checkpoint=c) for i, c in enumerate(checkpoints)]
        options = {"last_batch_policy": plugin.LastBatchPolicy[policy], "auto_reset": auto_reset}
        return plugin.DALIGenericIterator(pipes, ["image", "label"], **length, **options)

    def event(steps, previous):
        if previous == "end":
            steps.reset()
        step = next(steps, None)
        return "end" if step is None else [(entry["image"].tolist(), entry["label"].tolist()) for entry in step]

    steps, saved, unbroken = iterator([None, None]), [], [None]
    for _ in range(9):
        saved.append(steps.checkpoints())
        unbroken.append(event(steps, unbroken[-1]))
    for start, checkpoints in enumerate(saved):
        steps = iterator(checkpoints)
        assert steps.checkpoints() == checkpoints
        assert [event(steps, previous) for previous in unbroken[start:-1]] == unbroken[start + 1 :]


def test_a_stored_checkpoint_still_opens(photo_folder):
    unbroken = batches(reading(photo_folder, seed=1), 4)
    assert batches(reading(photo_folder, checkpoint=STORED), 2) == unbroken[2:]
    assert [round(label, 3) for (label,) in unbroken[2][1]] == [0.747, 0.766, 2.11, 2.556, 1.054]


def test_a_stored_checkpoint_goes_on_at_another_size(photo_folder):
    whole = batches(reading(photo_folder, checkpoint=STORED), 1)[0]
    parts = [
        batches(reading(photo_folder, checkpoint=STORED, num_shards=5, shard_id=rank, batch_size=1), 1)[0]
        for rank in range(5)
    ]
    assert [[part[output][0] for part in parts] for output in range(2)] == whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random_shuffle": False}, "other operators or arguments"),
        ({"size": 4}, "other operators or arguments"),
        ({"reader_seed": 4}, "other seeds"),
        ({"checkpoint": b"\x08\x01"}, "DALI's cannot be read"),
        ({"checkpoint": json.dumps(json.loads(STORED) | {"version": 3})}, "format version 3"),
        ({"checkpoint": json.dumps(json.loads(STORED) | {"offset": -5})}, "damaged: its offset"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(photo_folder, options, message):
    with pytest.raises(ValueError, match=message):
        reading(photo_folder, **{"checkpoint": STORED} | options).build()


@pytest.mark.filterwarnings("ignore:The pipeline runs on the CPU")
def test_the_folder_the_device_and_written_defaults_may_change_but_not_the_data(photo_folder, tmp_path):
    moved = shutil.copytree(photo_folder, tmp_path / "moved")
    restored = reading(moved, checkpoint=STORED, device="mixed", num_shards=1, initial_fill=7)
    assert batches(restored, 1) == batches(reading(photo_folder, checkpoint=STORED), 1)
    (moved / "class0" / "03.jpg").rename(moved / "class1" / "03.jpg")
    with pytest.raises(ValueError, match="another data set"):
        reading(moved).load_state_dict(json.loads(STORED))


def test_graphs_that_differ_only_a_little_are_told_apart():
    def number():
        return fn.random.uniform(shape=2)

    graphs = [
        lambda: number() + 1,
        lambda: number() + 2,
        lambda: number() - 1,
        lambda: 1 - number(),
        lambda: number() + np.float32([1, 2]),
        lambda: number() + np.float32([1, 3]),
        lambda: (x := number(), x + 1),
        lambda: (x := number(), x + 1)[::-1],
        lambda: number()[0],
        lambda: number()[1],
        lambda: number()[:1],
        lambda: number()[1:],
        lambda: fn.cast(number(), dtype=stoker.types.INT8),
        lambda: fn.cast(number(), dtype=stoker.types.UINT8),
        lambda: fn.python_function(number(), function=np.sin),
        lambda: fn.python_function(number(), function=np.cos),
    ]
    digests = [[pipeline_def(graph)(batch_size=1).state_dict()["graph"] for graph in graphs] for _ in range(2)]
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == len(graphs)


def internal_operators(folder):
    """Uses each operator that has no public name, and each of stoker's own classes that an argument can be."""
    from stoker.auto_aug import auto_augment, rand_augment, trivial_augment

    features = {
        "x": stoker.tfrecord.FixedLenFeature([1], stoker.tfrecord.int64, 3),
        "y": stoker.tfrecord.VarLenFeature(stoker.tfrecord.float32, 0.0),
    }
    x = fn.readers.tfrecord(path=folder / "one.tfrecord", features=features)["x"]
    image = fn.cast(fn.random.uniform(shape=[4, 4, 3]), dtype=stoker.types.UINT8)
    image = fn.reshape(image, layout="HWC")
    if not fn.random.coin_flip() or (x[0] > 1 and x[0] != 2):
        image = image[::-1]
    return (
        image[x[0] - 3, ..., stoker.newaxis("N"), : x[0]] * np.float32(2),
        stoker.math.clamp(-x // 2, 0, 1) ** 2 / 3 + (x & 1 | 2 ^ x),
        fn.permute_batch(image, indices=fn.batch_permutation()),
        auto_augment.auto_augment(image),
        rand_augment.rand_augment(image, n=1, m=3),
        trivial_augment.trivial_augment_wide(image),
    )


def test_internal_names_in_fingerprints_and_random_keys_are_the_released_ones(tmp_path):
    (tmp_path / "one.tfrecord").write_bytes(tfrecord(example()))
    state = pipeline_def(internal_operators, enable_conditionals=True)(tmp_path, batch_size=1).state_dict()
    assert [state["graph"], state["draws"]] == ["ef98c708ef2c6893", "07083625e718d480"]


def by_sample(info):
    if info.idx_in_epoch == 11:
        raise StopIteration
    return np.float64([info.epoch_idx, info.iteration, info.idx_in_epoch, stoker.sample_rng().random()])


def by_batch(info):
    if info.iteration == 3:
        raise StopIteration
    return np.float64([[info.epoch_idx, info.iteration, stoker.sample_rng().random()]] * 4)


@pipeline_def(batch_size=4)
def external(source, **options):
    return fn.external_source(source, batch=source is by_batch, batch_info=True, **options) + fn.random.normal()


def assert_resumes_everywhere(make, event, events=12):
    """In a new object, and in one that has run on. The states are those of an unbroken run."""
    unbroken, states, expected = make(), [], []
    for _ in range(events):
        states.append(json.loads(json.dumps(unbroken.state_dict())))
        expected.append(event(unbroken))
    for start, state in enumerate(states):
        for restored in (make(num_threads=1 + start % 3, prefetch_queue_depth=1 + start % 4), unbroken):
            restored.load_state_dict(state)
            for step in range(start, min(start + 5, events)):
                assert event(restored) == expected[step]
                if step % 2:
                    restored.load_state_dict(restored.state_dict())
    return expected


@pytest.mark.parametrize("source", [by_sample, by_batch])
@pytest.mark.parametrize("prefetches", [True, False])
def test_external_sources_resume(source, prefetches):
    def event(pipe):
        try:
            return batches(pipe, 1)
        except StopIteration:
            return pipe.reset()

    expected = assert_resumes_everywhere(lambda **more: external(source, exec_async=prefetches, **more), event)
    assert [step is None for step in expected] == [False, False, False, True] * 3


@pytest.mark.slow
def test_parallel_sources_resume():
    unbroken, restored = external(by_sample), external(by_sample, parallel=True, py_num_workers=2)
    batches(unbroken, 1)
    restored.load_state_dict(unbroken.state_dict())
    assert batches(restored, 2) == batches(unbroken, 2)


def test_a_reset_right_after_the_last_batch_survives_resuming():
    unbroken = external(by_batch)
    batches(unbroken, 3)
    restored = external(by_batch, checkpoint=unbroken.checkpoint())
    for pipe in (unbroken, restored):
        pipe.reset()
    assert batches(restored, 2) == batches(unbroken, 2)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (None, {"reader_name": "Reader", "last_batch_policy": "PARTIAL"}),
        (None, {"reader_name": "Reader", "auto_reset": True}),
        (None, {"size": 12}),
        (by_sample, {}),
        (by_sample, {"size": 11, "last_batch_policy": "PARTIAL"}),
        (by_batch, {"size": 12, "auto_reset": True}),
    ],
)
def test_iterators_resume_from_their_state(photo_folder, source, options):
    plugin = require("stoker.plugin.pytorch")
    options = options | {"last_batch_policy": plugin.LastBatchPolicy[options.get("last_batch_policy", "FILL")]}

    def make(**more):
        pipe = external(source, **more) if source else reading(photo_folder, **more)
        return plugin.DALIGenericIterator(pipe, range(pipe.num_outputs), **options)

    def event(steps):
        for (entry,) in steps:
            return [tensor.tolist() for tensor in entry.values()]

    assert sum(step is not None for step in assert_resumes_everywhere(make, event, 9)) >= 7


def test_set_epoch_goes_to_the_start_of_any_epoch(photo_folder):
    plugin = require("stoker.plugin.pytorch")
    steps = plugin.DALIClassificationIterator(reading(photo_folder), reader_name="Reader")
    epochs = [[entry["data"].tolist() for (entry,) in steps] for _ in range(3)]
    for epoch in (1, 1, 2, 0):
        steps.sampler.set_epoch(epoch)
        assert next(steps)[0]["data"].tolist() == epochs[epoch][0]
    steps.load_state_dict(steps.state_dict())
    steps.sampler.set_epoch(0)
    assert [entry["data"].tolist() for (entry,) in steps] == epochs[0][1:]
    steps.sampler = "a subclass's own"
    assert steps.sampler == "a subclass's own"


def test_a_state_that_does_not_fit_leaves_the_iterator_as_it_was(photo_folder):
    plugin = require("stoker.plugin.pytorch")
    steps, counted = (
        plugin.DALIClassificationIterator(reading(photo_folder), **length)
        for length in ({"reader_name": "Reader"}, {"size": 12})
    )
    pair = plugin.DALIClassificationIterator([reading(photo_folder) for _ in range(2)], reader_name="Reader")
    next(steps)
    before = steps.state_dict()
    for state, message in [
        (counted.state_dict(), "taken with size=12, FILL"),
        (pair.state_dict(), "2 pipeline.*1 pipeline"),
        (before | {"version": 2}, "version 1"),
        (json.loads(STORED), "an iterator's state_dict"),
        (None, "an iterator's state_dict"),
    ]:
        with pytest.raises(ValueError, match=message):
            steps.load_state_dict(state)
    assert steps.state_dict() == before


def test_the_state_of_one_rank_serves_the_others(photo_folder):
    def rank(number, **seed):
        return reading(photo_folder, num_shards=2, shard_id=number, reader_seed=number, **seed)

    first, second, restored = rank(0, seed=10), rank(1, seed=11), rank(1, seed=11)
    for pipe in (first, second):
        batches(pipe, 1)
    restored.load_state_dict(first.state_dict())
    assert batches(restored, 3) == batches(second, 3)
    with pytest.warns(UserWarning, match="another rank's"):
        rank(1).load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="another shard_id"):
        rank(1, checkpoint=first.checkpoint()).build()


@pytest.mark.slow
def test_another_process_goes_on(photo_folder):
    pipe = reading(photo_folder)
    batches(pipe, 2)
    code = (
        f"from {__name__} import *; pipe = reading({str(photo_folder)!r}, num_threads=3);"
        f"pipe.load_state_dict({pipe.state_dict()}); print(batches(pipe, 3))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)) == batches(pipe, 3)


def test_a_source_that_keeps_its_own_place_cannot_resume():
    pipe = pipeline_def(lambda: fn.external_source(np.arange(6).reshape(6, 1, 1)))(batch_size=1)
    with pytest.raises(NotImplementedError, match="external_source: it keeps its own place"):
        pipe.checkpoint()
    with pytest.warns(UserWarning, match="will not resume"):
        state = pipe.state_dict()
    batches(pipe, 1)
    with pytest.warns(UserWarning, match="will not resume"):
        pipe.load_state_dict(state)
    assert batches(pipe, 1) == [[[[1]]]]
