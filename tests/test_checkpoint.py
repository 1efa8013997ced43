import json

import pytest
from parity import require

import stoker
from stoker import fn, pipeline_def

# Written by version 0.1.0, after two batches of `reading(photo_folder)`. Every later version must go on from it.
STORED = (
    b'{"format": "stoker checkpoint", "version": 1, "seed": 1, "batch_size": 5, "graph": "f461154e490fa89c", '
    b'"data": "962fb546e50adc7e", "offset": 10, "epoch": null, "counter": 0, "ended": false}'
)


@pipeline_def(batch_size=5, num_threads=2, enable_checkpointing=True)
def reading(folder, **options):
    files, labels = fn.readers.file(file_root=folder, name="Reader", **{"random_shuffle": True} | options)
    images = fn.random_resized_crop(fn.decoders.image(files), size=3)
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
        assert [event(steps, previous) for previous in unbroken[start:-1]] == unbroken[start + 1 :]


def test_a_stored_checkpoint_still_opens(photo_folder):
    unbroken = batches(reading(photo_folder, seed=1), 4)
    assert batches(reading(photo_folder, checkpoint=STORED), 2) == unbroken[2:]
    assert [round(label, 3) for (label,) in unbroken[2][1]] == [0.747, 0.766, 2.11, 2.556, 1.054]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 4}, "with batch_size=5"),
        ({"dir_filters": ["class0"]}, "another data set"),
        ({"num_shards": 2}, "another data set, shard"),
        ({"checkpoint": b"\x08\x01"}, "DALI's cannot be read"),
        ({"checkpoint": json.dumps(json.loads(STORED) | {"version": 2})}, "format version 2"),
        ({"checkpoint": json.dumps(json.loads(STORED) | {"offset": -5})}, "damaged: its offset"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(photo_folder, options, message):
    with pytest.raises(ValueError, match=message):
        reading(photo_folder, **{"checkpoint": STORED} | options).build()


def test_other_graphs_and_external_sources_are_refused():
    with pytest.raises(ValueError, match="other readers, random operators"):
        pipeline_def(lambda: fn.random.normal())(batch_size=5, checkpoint=STORED).build()
    with pytest.raises(NotImplementedError, match="external source"):
        pipeline_def(lambda: fn.external_source(name="x"))(batch_size=1).checkpoint()
