import struct

import numpy as np
import pytest

import stoker
from stoker import datasets
from tests.support.images import encode
from tests.support.records import example, field, int64s, strings, tfrecord

JPEG = encode(np.zeros((8, 8, 3), np.uint8), "JPEG")


def floats(*values):
    return field(2, field(1, struct.pack(f"<{len(values)}f", *values)))


def make_record(number, boxes):
    """As in TensorFlow's script for ImageNet."""
    features = {
        "image/encoded": strings(JPEG),
        "image/format": strings(b"JPEG"),
        "image/class/label": int64s(number + 1),
        "image/class/text": strings(b"BMW, car"),
        "image/object/bbox/xmin": floats(*[0.5] * boxes),
        "image/object/name": strings(*["é".encode()] * boxes),
        "hash": strings(b"\xff\x00"),
    }
    return tfrecord(example(**features))


def write(folder, boxes):
    (folder / "train-00000-of-00001").write_bytes(b"".join(make_record(*pair) for pair in enumerate(boxes)))
    return folder


def test_imagenets_records_need_no_arguments(tmp_path):
    assert [label for _, label in datasets.TFRecord(write(tmp_path, [0, 1, 2]))] == [1, 2, 3]


def test_features_get_their_types(tmp_path):
    names = ["image/class/text", "hash", "image/object/bbox/xmin", "image/object/name"]
    targets = [target for _, target in datasets.TFRecord(write(tmp_path, [0, 1, 2]), target=names)]
    assert targets == [("BMW, car", b"\xff\x00", [0.5] * count, ["é"] * count) for count in range(3)]


def test_a_list_that_was_not_foreseen_is_not_cut(tmp_path):
    name = "image/object/bbox/xmin"
    write(tmp_path, [1, 2, *[1] * 98])
    with pytest.raises(stoker.DataError, match=f"has 2 values. Ask for '{name}:list'"):
        datasets.TFRecord(tmp_path, target=name)[1]
    assert datasets.TFRecord(tmp_path, target=f"{name}:list")[1][1] == [0.5, 0.5]


def test_bad_records_among_those_that_tell_the_fields(tmp_path):
    records = [make_record(number, 1) for number in range(5)]
    records[0] = records[0].replace(b"BMW", b"BMX")
    records[1] = tfrecord(example(**{"image/class/label": int64s(2)}))
    records[2] = tfrecord(example(**{"image/class/label": strings(b"car"), "image/encoded": strings(JPEG)}))
    (tmp_path / "a.tfrecord").write_bytes(b"".join(records))
    dataset = datasets.TFRecord(tmp_path)
    for index, cause in enumerate(["checksum is wrong", "its 'image/encoded' is missing", "int64, but holds string"]):
        with pytest.raises(stoker.DataError, match=rf"a\.tfrecord at offset \d+: .*{cause}"):
            dataset[index]
    assert dataset[4][1] == 5


def test_records_of_another_kind_are_refused(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(tfrecord(b"\xff"))
    with pytest.raises(ValueError, match=r"TFRecord: no record .*a\.tfrecord.*not a tf\.train\.Example"):
        datasets.TFRecord(tmp_path)
