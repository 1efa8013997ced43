"""readers.file, and the stream of samples that `Pipeline.run` gives."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

import stoker
from stoker import fn
from stoker._io.readers.sampling import Sharding
from tests.support.numbered import flat, label_pipeline, numbers, pipeline_of, write_files
from tests.support.parity import real_dali


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("files"), 40)


@pytest.fixture
def root(tmp_path):
    for name in ("a/10.jpg", "a/2.JPEG", "a/notes.txt", "a/deep/3.jpg", "B/x.png", "empty/y.txt", "z/é 1.jpg", "0.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "list").write_text("a/10.jpg 7\nz/é 1.jpg 3\n0.jpg 5\n")
    return tmp_path


def stream(pipe, batches):
    return flat(numbers(pipe.run()[0]) for _ in range(batches))


def read(lib=stoker, **arguments):
    pipe = pipeline_of(lambda: lib.fn.readers.file(name="reader", **arguments), 7, lib)
    contents, labels = pipe.run()
    samples = [np.array(output.at(row)) for output in (contents, labels) for row in range(7)]
    described = [(sample.dtype, sample.shape, sample.tobytes()) for sample in samples]
    return described, contents.layout(), labels.layout(), pipe.epoch_size()


@pytest.mark.parametrize(
    "arguments",
    [
        lambda root: {"file_root": root},
        lambda root: {"file_root": str(root), "file_filters": "*.txt"},
        lambda root: {"file_root": root, "file_filters": ["*.jpeg", "*.png"]},
        lambda root: {"file_root": root, "file_filters": ["*.jpeg", "*.png"], "case_sensitive_filter": True},
        lambda root: {"file_root": root, "dir_filters": ["b", "z"]},
        lambda root: {"file_list": root / "list"},
        lambda root: {"file_list": root / "list", "file_root": root},
        lambda root: {"files": str(root / "0.jpg")},
        lambda root: {"files": str(root / "0.jpg"), "labels": 4},
        lambda root: {"files": ["0.jpg", "a/notes.txt"], "file_root": root},
        lambda root: {"files": ["0.jpg", "a/notes.txt"], "file_root": root, "labels": [9, -2]},
        lambda root: {"file_root": root, "shuffle_after_epoch_seed": 3},
        lambda root: {"file_root": root, "read_ahead": True, "dont_use_mmap": True, "initial_fill": 2},
        lambda root: {"file_root": root, "lazy_init": True, "prefetch_queue_depth": 2, "tensor_init_bytes": 8},
    ],
)
def test_contents_and_labels_match_dali(root, arguments):
    assert read(**arguments(root)) == read(real_dali(), **arguments(root))


def test_paths_and_labels_may_be_path_objects_and_arrays(root):
    paths = [root / "0.jpg", root / "B/x.png"]
    expected = read(files=list(map(str, paths)), labels=[3, 4])
    assert read(files=paths, labels=np.array([3, 4])) == expected


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({}, TypeError, "one of file_root, file_list and files"),
        ({"files": []}, ValueError, "files is empty"),
        ({"files": [3]}, TypeError, "files"),
        ({"files": ["a"], "file_list": "b"}, ValueError, "files and file_list"),
        ({"files": ["a"], "labels": [1, 2]}, ValueError, "labels has 2 entries"),
        ({"file_root": ".", "labels": [1]}, ValueError, "labels can only"),
        ({"files": ["a"], "file_filters": "*.jpg"}, ValueError, "file_filters"),
        ({"file_root": "absent"}, FileNotFoundError, "absent"),
        ({"file_list": "absent"}, FileNotFoundError, "absent"),
        ({"file_root": ".", "file_filters": "*.gif"}, ValueError, "no samples"),
        ({"file_root": ".", "num_shards": 0}, ValueError, "num_shards"),
        ({"file_root": ".", "shard_id": -1}, ValueError, "shard_id"),
        ({"file_root": ".", "shard_id": 2, "num_shards": 2}, ValueError, "shard_id=2"),
        ({"file_root": ".", "shuffle_after_epoch": True, "random_shuffle": True}, ValueError, "random_shuffle"),
        ({"file_root": ".", "shuffle_after_epoch": True, "stick_to_shard": True}, ValueError, "stick_to_shard"),
        ({"file_root": ".", "shuffle": True}, TypeError, "shuffle"),
        ({"file_root": ".", "device": "gpu"}, ValueError, "device"),
    ],
)
def test_wrong_arguments_fail_at_build_and_name_the_line(root, monkeypatch, arguments, kind, message):
    monkeypatch.chdir(root)
    with pytest.raises(kind, match=message) as caught:
        pipeline_of(lambda: fn.readers.file(**arguments), 2).build()
    assert "readers.file" in str(caught.value)
    assert __file__ in str(caught.value)


def shardings():
    rng = random.Random(0)
    yield from ((26, 4, 6), (10, 4, 3), (9, 2, 4), (10, 3, 2), (1, 1, 3), (4, 4, 1))
    for _ in range(10):
        size = rng.randint(1, 30)
        yield size, rng.randint(1, min(size, 5)), rng.randint(1, 9)


@pytest.mark.parametrize(("size", "shards", "batch_size"), list(shardings()))
def test_stream_and_metadata_match_dali(files, size, shards, batch_size):
    batches = (2 * size + batch_size) // batch_size + 2 * shards
    for shard, stick, pad in itertools.product({0, shards // 2, shards - 1}, (False, True), (False, True)):
        reader = {"num_shards": shards, "shard_id": shard, "stick_to_shard": stick, "pad_last_batch": pad}
        ours, theirs = (label_pipeline(files[:size], batch_size, lib, **reader) for lib in (stoker, real_dali()))
        assert stream(ours, batches) == stream(theirs, batches), reader
        assert ours.reader_meta() == theirs.reader_meta()
        assert ours.epoch_size("reader") == theirs.epoch_size("reader")


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_shuffled_metadata_matches_dali(files, shuffle):
    ours, theirs = (label_pipeline(files, 4, lib, num_shards=3, **{shuffle: True}) for lib in (stoker, real_dali()))
    assert ours.reader_meta() == theirs.reader_meta()


def test_stream_passes_over_empty_shards(files):
    for shard, start in enumerate((0, 0, 0, 1, 1)):
        pipe = label_pipeline(files[:2], 3, num_shards=5, shard_id=shard)
        assert stream(pipe, 4) == [(start + offset) % 2 for offset in range(12)]


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_shuffled_stream_is_one_permutation_after_another(files, shuffle):
    epochs = np.reshape(stream(label_pipeline(files[:21], 9, **{shuffle: True}), 7), (3, 21)).tolist()
    assert all(sorted(samples) == list(range(21)) for samples in epochs)
    assert len(set(map(tuple, epochs))) == 3


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_order_follows_the_seed(files, shuffle):
    def order(pipeline_seed, **reader):
        return stream(label_pipeline(files, 20, options={"seed": pipeline_seed}, **{shuffle: True}, **reader), 2)

    assert order(1) == order(1) != order(2)
    assert order(1, seed=5) == order(2, seed=5) != order(2, seed=6)


def chi_squared_is_plausible(counts):
    """Within five standard deviations of what equally likely cells give."""
    counts = np.ravel(counts)
    statistic, freedom = ((counts - counts.mean()) ** 2 / counts.mean()).sum(), len(counts) - 1
    return statistic < freedom + 5 * (2 * freedom) ** 0.5


@pytest.mark.parametrize("reshuffles", [False, True])
def test_all_orders_of_a_small_set_are_equally_likely(reshuffles):
    sharding = Sharding(4, shared_seed=0, reshuffles=reshuffles)
    orders = Counter(tuple(sharding.pick(epoch, 0, 4, 7).samples) for epoch in range(4800))
    assert len(orders) == 24
    assert chi_squared_is_plausible(list(orders.values()))


def test_any_sample_is_equally_likely_in_any_slot():
    sharding, counts = Sharding(70, shared_seed=0), np.zeros((70, 70))
    for key in range(1000):
        counts[np.arange(70), sharding.pick(0, 0, 70, key).samples] += 1
    assert chi_squared_is_plausible(counts)


@pytest.mark.parametrize("shards", [1, 8])
def test_shuffling_mixes_the_whole_of_a_large_set(shards):
    size = 14_000_000
    samples = Sharding(size, num_shards=shards, shared_seed=0).pick(0, 0, 20_000, 1).samples
    assert len(set(samples.tolist())) == len(samples)
    tenths = samples * 10 // size
    assert chi_squared_is_plausible(np.bincount(tenths[0::2] * 10 + tenths[1::2], minlength=100))
