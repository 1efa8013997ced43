"""What all record formats have in common, and RecordIO."""

import gzip
import os
import resource

import numpy as np
import pytest

from tests.support.parity import real_dali
from tests.support.reader_files import RECORD_COUNT, content, overwrite, write
from tests.support.records import MAGIC, described, pipeline, read_all, recordio


@pytest.fixture(params=["tfrecord", "webdataset", "mxnet"])
def data(request, tmp_path):
    return write(request.param, tmp_path)


either_way = pytest.mark.parametrize("indexed", [False, True])


def numbers_in(samples):
    """None for a bad sample."""
    numbers = [None if isinstance(sample, Exception) else int(sample[1][0]) for sample in samples]
    assert all(i is None or sample[0].tobytes() == content(i) for i, sample in zip(numbers, samples, strict=True))
    return numbers


@either_way
def test_shuffled_shards_cover_the_data(data, indexed):
    options = data.arguments[indexed] | {"random_shuffle": True, "shuffle_after_epoch": True, "num_shards": 2}
    labels = [pipeline(data.reader, 4, shard_id=i, **options).run()[1].as_array().ravel().tolist() for i in range(2)]
    assert labels[0] + labels[1] != sorted(labels[0] + labels[1]) == list(range(RECORD_COUNT))
    assert sorted(os.listdir(data.path.parent)) == ["data", "index"]


@either_way
def test_a_damaged_header_is_one_bad_sample(data, indexed):
    overwrite(data.path, data.starts[3] + 4, b"\xff\xff\xff\x1f")
    samples = read_all(data.reader, **data.arguments[indexed])
    assert numbers_in(samples) == [0, 1, 2, None, 4, 5, 6, 7]
    assert str(data.path) in str(samples[3])
    assert f"at offset {data.starts[3]}" in str(samples[3])

    pipe = pipeline(data.reader, RECORD_COUNT, options={"on_error": "skip"}, **data.arguments[indexed])
    with pytest.warns(Warning, match="at offset"):
        images, labels = pipe.run()
    assert set(numbers_in([[images.at(i), labels.at(i)] for i in range(RECORD_COUNT)])) == set(range(RECORD_COUNT)) - {
        3
    }
    assert pipe.skipped == [samples[3].source]


@either_way
def test_a_truncated_file_fails_where_it_was_cut(data, indexed):
    os.truncate(data.path, data.starts[6] + (550 if data.reader == "webdataset" else 50))
    samples = read_all(data.reader, **data.arguments[indexed])
    assert numbers_in(samples) == [*range(6), *[None] * (1 + indexed)]
    assert all("truncated" in error.cause for error in samples[6:])


def test_a_damaged_tfrecord_fails_its_checksum(tmp_path):
    data = write("tfrecord", tmp_path)
    overwrite(data.path, data.starts[1] + 60, b"!")
    assert "checksum" in read_all("tfrecord", **data.arguments[False])[1].cause


def test_a_wrong_length_in_an_index_is_not_allocated(tmp_path):
    data = write("tfrecord", tmp_path)
    os.truncate(data.path, 2**24)
    lines = data.index.read_text().splitlines()
    lines[3] = f"{data.starts[3]} {2**23}"
    data.index.write_text("\n".join(lines))
    assert f"but {2**23} were expected" in read_all("tfrecord", **data.arguments[True])[3].cause


@pytest.mark.parametrize("other", [{"extra": 600}, {"numbers": range(RECORD_COUNT + 1)}])
def test_a_stale_index_is_refused(data, other):
    data.path.write_bytes(write(data.reader, data.path.parent / "other", **other).path.read_bytes())
    with pytest.raises(ValueError, match=r"index.* is out of date"):
        pipeline(data.reader, **data.arguments[True])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_saved_on_windows(data, encoding):
    data.index.write_bytes(data.index.read_text().replace("\n", " \r\n\r\n").encode(encoding))
    assert numbers_in(read_all(data.reader, **data.arguments[True])) == list(range(RECORD_COUNT))


def test_wrong_files_are_named(data):
    original = data.path.read_bytes()
    data.index.write_bytes(original)
    with pytest.raises(ValueError, match=r"index.*(, line \d: expected| is not text)"):
        pipeline(data.reader, **data.arguments[True])
    for wrong, message in [(gzip.compress(original, 0), "gzip"), (b"text" * 999, "is not a"), (b"", "no samples")]:
        data.path.write_bytes(wrong)
        with pytest.raises(ValueError, match=message):
            pipeline(data.reader, **data.arguments[False])
    data.path.unlink()
    with pytest.raises(FileNotFoundError, match="data"):
        pipeline(data.reader, **data.arguments[False])


@either_way
@pytest.mark.filterwarnings("ignore::stoker.DataWarning")
def test_mutations_never_crash_or_go_unnoticed(data, indexed):
    """Only TFRecord has checksums of its contents. In the others, a changed byte may be passed on."""
    rng, target = np.random.default_rng(0), data.index if indexed else data.path
    original = target.read_bytes()
    for _ in range(60):
        changed = bytearray(original)
        changed[rng.integers(len(changed))] = rng.choice(list(b"0123456789 \n-")) if indexed else rng.integers(256)
        target.write_bytes(changed)
        try:
            samples = read_all(data.reader, **data.arguments[indexed])
        except ValueError as error:
            assert indexed and str(target) in str(error)
            continue
        good = [sample for sample in samples if not isinstance(sample, Exception)]
        assert len(good) >= RECORD_COUNT - 2
        assert len(good) == RECORD_COUNT or len(good) < len(samples)
        if data.reader == "tfrecord" or (indexed and data.reader == "mxnet"):
            numbers_in(samples)


def test_many_files_need_few_descriptors(data):
    name = "paths" if data.reader == "webdataset" else "path"
    links = [data.path.with_name(str(i)) for i in range(200)]
    for link in links:
        os.link(data.path, link)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 64, limits[1]))
    try:
        labels = pipeline(data.reader, 200 * RECORD_COUNT, **data.arguments[False] | {name: links}).run()[1]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert labels.as_array().ravel().tolist() == list(range(RECORD_COUNT)) * 200


@either_way
def test_recordio_reads_as_in_dali(tmp_path, indexed):
    images = [b"a", b"abcd" + MAGIC + MAGIC + b"xyz", b"a" + MAGIC, MAGIC, np.random.default_rng(0).bytes(1_200_001)]
    labels = [1, [2, 3, 4], [5], 6, 7]
    paths = [str(tmp_path / name) for name in ("0.rec", "1.rec")]
    for path in paths:
        with open(path, "wb") as file:
            file.writelines(map(recordio, images, labels))
    offsets = np.cumsum([0, *map(len, map(recordio, images * 2, labels * 2))])[:-1]
    (tmp_path / "index").write_text("".join(f"{key}\t{offset}\n" for key, offset in enumerate(offsets[::-1])))
    index = {"index_path": str(tmp_path / "index")}
    expected = read_all("mxnet", real_dali(), path=paths, **index)
    assert [sample[0].tobytes() for sample in expected] == images * 2
    assert described(read_all("mxnet", path=paths, **(index if indexed else {}))) == described(expected)


def test_recordio_takes_an_index_for_each_file(tmp_path):
    data = write("mxnet", tmp_path)
    assert (
        numbers_in(read_all("mxnet", path=[data.path] * 2, index_path=[data.index] * 2))
        == list(range(RECORD_COUNT)) * 2
    )
