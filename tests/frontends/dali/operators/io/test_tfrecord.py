import struct
import subprocess
import sys

import numpy as np
import pytest

import stoker
from stoker import tfrecord as tfrec
from tests.support.parity import real_dali, require
from tests.support.records import (
    dali_tool,
    described,
    example,
    field,
    int64s,
    pipeline,
    read_all,
    strings,
    tfrecord,
    varint,
)

WRITER = """
import runpy, sys
import numpy as np, tensorflow as tf
from tensorflow.core.example.example_pb2 import Example
from tensorflow.core.example.feature_pb2 import BytesList, Feature, Features, FloatList, Int64List

rng = np.random.default_rng(0)
for name, options in [("0", ""), ("1", ""), ("gzip", "GZIP"), ("zlib", "ZLIB")]:
    with tf.io.TFRecordWriter(name, options) as writer:
        for i, size in enumerate([0, 1, 7, 2950, 3072, 9999, 1_200_000]):
            features = {
                "image/encoded": Feature(bytes_list=BytesList(value=[rng.bytes(size)])),
                "label": Feature(int64_list=Int64List(value=[i - 3])),
                "grid": Feature(int64_list=Int64List(value=rng.integers(-2**63, 2**63, 6))),
                "boxes": Feature(float_list=FloatList(value=rng.random(4 * i))),
                "unused": Feature(bytes_list=BytesList(value=[b"a", b"b"])),
            }
            writer.write(Example(features=Features(feature=features)).SerializeToString())
tool = sys.argv[1]
for name in "01":
    sys.argv = ["tfrecord2idx", name, name + ".idx"]
    runpy.run_path(tool)
"""


def features_for(module):
    return {
        "image/encoded": module.FixedLenFeature((), module.string, ""),
        "label": module.FixedLenFeature([], module.int64, -1),
        "grid": module.FixedLenFeature([2, 3], module.int64, 0),
        "boxes": module.VarLenFeature([4], module.float32, 0.0),
    }


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A folder of files from TensorFlow, and of their indexes from DALI's tool."""
    real_dali()
    folder = tmp_path_factory.mktemp("tfrecord")
    command = [sys.executable, "-c", WRITER, dali_tool("tfrecord2idx")]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if "No module named 'tensorflow'" in done.stderr:
        require("tensorflow")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("indexed", [True, False])
def test_tensorflows_files_read_as_in_dali(written, indexed, instruction_set):
    paths, indexes = ([str(written / f"{i}{suffix}") for i in "01"] for suffix in ("", ".idx"))
    theirs = {"path": paths, "index_path": indexes, "features": features_for(require("nvidia.dali.tfrecord"))}
    ours = {"path": paths, "index_path": indexes if indexed else None, "features": features_for(tfrec)}
    expected = read_all("tfrecord", real_dali(), **theirs)
    assert len(expected) == 14
    assert described(read_all("tfrecord", **ours)) == described(expected)

    got, wanted = pipeline("tfrecord", 14, **ours).run(), pipeline("tfrecord", 14, real_dali(), **theirs).run()
    assert described([np.array(output.at(i)) for output in got] for i in range(14)) == described(expected)
    assert [got[0][i].source_info() for i in range(14)] == [wanted[0][i].source_info() for i in range(14)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gzip", "zlib"])
def test_tensorflows_compressed_files_are_refused(written, name):
    with pytest.raises(ValueError, match=f"compressed with {name}"):
        pipeline("tfrecord", path=written / name, features=features_for(tfrec))


@pytest.fixture
def read(tmp_path):
    def read(feature, *payloads):
        (tmp_path / "data").write_bytes(b"".join(map(tfrecord, payloads)))
        samples = read_all("tfrecord", path=tmp_path / "data", features={"x": feature})
        return [sample.cause if isinstance(sample, Exception) else sample[0].tolist() for sample in samples]

    return read


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        (tfrec.FixedLenFeature([2], tfrec.int64, -1), [-1, -1]),
        (tfrec.FixedLenFeature([2], tfrec.float32, [1, 2.5]), [1, 2.5]),
        (tfrec.FixedLenFeature((), tfrec.string, "ab"), [97, 98]),
        (tfrec.FixedLenFeature((), tfrec.string, ""), []),
        (tfrec.VarLenFeature(tfrec.int64, 7), []),
        (tfrec.FixedLenFeature([2], tfrec.int64), "the feature 'x' is missing"),
        (tfrec.FixedLenFeature((), tfrec.string), "the feature 'x' is missing"),
    ],
)
def test_a_missing_feature(read, feature, expected):
    assert read(feature, example(y=int64s(1)), example(x=b""), b"") == [expected] * 3


@pytest.mark.parametrize(
    ("feature", "payload", "cause"),
    [
        (tfrec.FixedLenFeature([3], tfrec.int64, 0), example(x=int64s(1, 2)), "holds 2 numbers"),
        (tfrec.FixedLenFeature([], tfrec.int64, 0), example(x=int64s(1, 2)), "holds 2 numbers"),
        (tfrec.VarLenFeature([2], tfrec.int64, 0), example(x=int64s(1, 2, 3)), "holds 3 numbers"),
        (tfrec.VarLenFeature(tfrec.float32, 0.0), example(x=int64s(1)), "declared as float32, but holds int64"),
        (tfrec.FixedLenFeature([], tfrec.string, ""), example(x=strings(b"a", b"b")), "several strings"),
        (tfrec.FixedLenFeature([], tfrec.string, ""), b"\xff\xd8\xff\xe0 a bare JPEG", "not a tf.train.Example"),
    ],
)
def test_a_feature_that_does_not_fit_is_a_bad_sample(read, feature, payload, cause):
    assert cause in read(feature, payload)[0]


def test_numbers_need_not_be_packed(read):
    integers = field(3, b"\x08" + varint(-5) + field(1, varint(300)) + b"\x10\x01")
    floats = field(2, b"".join(b"\x0d" + struct.pack("<f", value) for value in (1.5, 2)))
    assert read(tfrec.VarLenFeature(tfrec.int64, 0), example(x=integers)) == [[-5, 300]]
    assert read(tfrec.VarLenFeature(tfrec.float32, 0), example(x=floats)) == [[1.5, 2]]


def test_mutated_examples_with_right_checksums_never_crash(read):
    rng = np.random.default_rng(0)
    original = np.frombuffer(example(y=strings(b"abc"), x=int64s(1, -2, 300), z=field(2, field(1, bytes(8)))), np.uint8)
    noise = rng.integers(0, 256, (400, len(original)), np.uint8)
    payloads = [row.tobytes() for row in np.where(rng.random(noise.shape) < 0.03, noise, original)]
    results = read(tfrec.VarLenFeature(tfrec.int64, 0), *payloads)
    assert "the record is not a tf.train.Example" in results
    assert {str(r) for r, p in zip(results, payloads, strict=True) if p == original.tobytes()} == {"[1, -2, 300]"}


def test_a_huge_length_is_not_allocated(tmp_path):
    (tmp_path / "data").write_bytes(tfrecord(example()) + tfrecord(example(), claimed_length=2**47))
    _, error = read_all("tfrecord", path=tmp_path / "data", features=features_for(tfrec))
    assert "truncated" in error.cause


def test_the_class_takes_positions_and_gives_a_dict(tmp_path):
    (tmp_path / "data").write_bytes(tfrecord(example(label=int64s(4))))
    with stoker.Pipeline(2, 1) as pipe:
        outputs = stoker.ops.TFRecordReader(tmp_path / "data", None, features_for(tfrec))(name="reader")
        assert list(outputs) == list(features_for(tfrec))
        pipe.set_outputs(outputs["label"] + 1, outputs["grid"][1])
    assert [output.as_array().tolist() for output in pipe.run()] == [[5, 5], [[0, 0, 0]] * 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tfrec.FixedLenFeature([2], tfrec.string, ""), "one string"),
        (lambda: tfrec.VarLenFeature(tfrec.string, ""), "list of strings"),
        (lambda: tfrec.FixedLenFeature([1], stoker.types.INT64, 0), "dtype must be"),
        (lambda: tfrec.FixedLenFeature([-1], tfrec.int64, 0), "positive extents"),
        (lambda: tfrec.FixedLenFeature([1], tfrec.int64, 1.5), "must be an integer"),
        (lambda: stoker.fn.readers.tfrecord(path="data", features={"x": 1}), "features must be a dict"),
    ],
)
def test_wrong_features(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
