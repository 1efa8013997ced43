"""Every reader shuffles the whole data set, shards it exactly and resumes exactly."""

import numpy as np
import pytest

from tests.support.reader_files import FILE_COUNT, coco_files, numpy_files, write
from tests.support.records import pipeline

PER_FILE = 20


def record_files(reader, folder):
    starts = range(0, FILE_COUNT, PER_FILE)
    parts = [write(reader, folder / str(start), range(start, start + PER_FILE)).arguments[False] for start in starts]
    name = "paths" if reader == "webdataset" else "path"
    return parts[0] | {name: [part[name] for part in parts]}


@pytest.fixture(scope="module", params=["tfrecord", "webdataset", "mxnet", "coco", "numpy"])
def reading(request, tmp_path_factory):
    """Makes pipelines whose first two outputs start with the sample's number."""
    reader, folder = request.param, tmp_path_factory.mktemp("data")
    other = {"coco": coco_files, "numpy": numpy_files}.get(reader)
    files = other(folder) if other else record_files(reader, folder)
    return lambda batch_size, options=None, **arguments: pipeline(
        reader, batch_size, options=options, **files, **arguments
    )


def numbers(pipe, batches):
    found = []
    for _ in range(batches):
        first, *others = ([int(output.at(i).flat[0]) for i in range(len(output))] for output in pipe.run()[:2])
        assert others in ([], [first])
        found += first
    return found


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_the_shuffle_is_global(reading, shuffle):
    pipe = reading(FILE_COUNT, initial_fill=2, **{shuffle: True})
    epochs = [numbers(pipe, 1) for _ in range(4)]
    assert len(set(map(tuple, epochs))) == 4
    for epoch in epochs:
        assert sorted(epoch) == list(range(FILE_COUNT))
        assert {number // PER_FILE for number in epoch[:PER_FILE]} == {0, 1, 2}


@pytest.mark.parametrize("shuffle", [{}, {"random_shuffle": True}, {"shuffle_after_epoch": True}])
@pytest.mark.parametrize("shards", [4, 7])
def test_shards_hold_each_sample_once(reading, shuffle, shards):
    sizes = np.diff(np.arange(shards + 1) * FILE_COUNT // shards)
    stay = {} if "shuffle_after_epoch" in shuffle else {"stick_to_shard": True}
    pipes = [reading(1, num_shards=shards, shard_id=i, **shuffle, **stay) for i in range(shards)]
    for _ in range(3):
        epoch = [number for pipe, size in zip(pipes, sizes, strict=True) for number in numbers(pipe, size)]
        assert sorted(epoch) == list(range(FILE_COUNT))
        assert (epoch == sorted(epoch)) == (not shuffle)


@pytest.mark.parametrize(
    "arguments",
    [
        {"random_shuffle": True},
        {"random_shuffle": True, "num_shards": 7, "shard_id": 3, "pad_last_batch": True},
        {"shuffle_after_epoch": True, "num_shards": 2, "shard_id": 1},
    ],
)
def test_a_checkpoint_resumes_exactly(reading, arguments):
    pipe, checkpoints, unbroken = reading(13, {"enable_checkpointing": True}, **arguments), [], []
    for _ in range(7):
        checkpoints.append(pipe.checkpoint())
        unbroken += numbers(pipe, 1)
    for step, checkpoint in enumerate(checkpoints):
        restored = reading(13, {"enable_checkpointing": True, "checkpoint": checkpoint}, **arguments)
        assert numbers(restored, 7 - step) == unbroken[13 * step :]
