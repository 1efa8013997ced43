"""`on_error` and the epochs' rules hold together for every reader."""

import numpy as np
import pytest

import stoker
from stoker.plugin.pytorch import DALIRaggedIterator, LastBatchPolicy
from tests.support.reader_files import FILE_COUNT, coco_files, numpy_files, overwrite, write
from tests.support.records import pipeline

BAD, BATCH, SHARDS = 17, 4, 7


@pytest.fixture(scope="module", params=["file", "tfrecord", "webdataset", "mxnet", "coco", "numpy"])
def iterators(request, tmp_path_factory):
    """Makes one for each rank. The first output starts with the sample's number, and so does a second."""
    reader, folder = request.param, tmp_path_factory.mktemp("data")
    if reader in ("file", "coco", "numpy"):
        files = numpy_files(folder) if reader == "numpy" else coco_files(folder)
        files = {"file_root": folder, "files": [f"{i}.jpg" for i in range(FILE_COUNT)]} if reader == "file" else files
        next(folder.rglob(f"{BAD}.*")).unlink()
    else:
        data = write(reader, folder, range(FILE_COUNT))
        files = data.arguments[True]
        overwrite(data.path, data.starts[BAD] + 4, b"\xff\xff\xff\x1f")

    def made(shard, on_error):
        shards = {"num_shards": SHARDS, "shard_id": shard, "random_shuffle": True}
        pipe = pipeline(reader, BATCH, options={"on_error": on_error}, **shards, **files)
        names = list("abc"[: pipe.num_outputs])
        tags = [DALIRaggedIterator.SPARSE_LIST_TAG] * len(names)
        partial = {"last_batch_policy": LastBatchPolicy.PARTIAL, "auto_reset": True}
        return DALIRaggedIterator(pipe, names, output_types=tags, reader_name="reader", **partial)

    return lambda on_error: [made(shard, on_error) for shard in range(SHARDS)]


def epoch_of(iterator):
    """The numbers in each step, or None where it raised."""
    steps = []
    for _ in range(len(iterator)):
        try:
            (step,) = next(iterator)
        except stoker.DataError:
            steps.append(None)
            continue
        first, *others = ([int(np.ravel(sample)[0]) for sample in step[name]] for name in list(step)[:2])
        assert others in ([], [first])
        steps.append(first)
    assert next(iterator, None) is None
    return steps


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_bad_sample_costs_its_slot_or_its_batch_and_nothing_else(iterators):
    skipping, raising = iterators("skip"), iterators("raise")
    for _ in range(2):
        skipped, raised = ([step for rank in ranks for step in epoch_of(rank)] for ranks in (skipping, raising))
        numbers = [number for step in skipped for number in step]
        assert len(numbers) == FILE_COUNT
        assert set(numbers) == set(range(FILE_COUNT)) - {BAD}
        assert [other for step, other in zip(skipped, raised, strict=True) if step != other] == [None]
    assert len({name for rank in skipping for name in rank.skipped}) == 1
