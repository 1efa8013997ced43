"""Feeds damaged input to the parsers that are written in Python. Those in C++ have their fuzzers in tests/native.

Each must give data, blame a sample, or refuse by name. FUZZ_SEED and FUZZ_ROUNDS make this run differently and longer.
"""

import contextlib
import copy
import io
import json
import os
import random

import numpy as np
import pytest

import stoker
from stoker import datasets
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2 as T
from tests.support.images import encode, picture
from tests.support.reader_files import content, write
from tests.support.records import pipeline, read_all

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The state is another rank")

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
NUMBERS = [0, 1, -1, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 10**14, 10**400]
TOKENS = [
    *(str(n).encode() for n in NUMBERS),
    *(bytes([c]) for c in b"\0\t\n\r \"',;()[]{}.\\\xff"),
    b"\xff\xfe",
    b"[" * 9999,
]
VALUES = [*NUMBERS, None, True, 0.5, 1e30, float("nan"), float("inf"), "", "7", "\0", "\ud800", [], [[]], [1, 2], {}]


@pytest.fixture
def rng():
    return random.Random(os.environ.get("FUZZ_SEED", "0"))


def mutated_bytes(rng, content):
    for _ in range(rng.choice([1, 1, 3])):
        at, other = (rng.randrange(len(content) + 1) for _ in range(2))
        new = rng.choice([rng.choice(TOKENS), rng.choice(TOKENS), rng.randbytes(1), b"", content[other : other + 9]])
        content = content[:at] + new + content[at + rng.choice([0, 1, 1, len(new), len(new), 4, len(content)]) :]
    return content


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def mutated_document(rng, document):
    document = copy.deepcopy(document)
    holder, key = rng.choice(list(places_in(document)))
    if rng.random() < 0.15:
        del holder[key]
    elif isinstance(holder[key], str) and rng.random() < 0.5:
        holder[key] = mutated_bytes(rng, holder[key].encode()).decode("latin-1")
    else:
        holder[key] = copy.deepcopy(rng.choice(NUMBERS if type(holder[key]) is int and rng.random() < 0.5 else VALUES))
    return document


def mutated_json(rng, document):
    if rng.random() < 0.2:
        return mutated_bytes(rng, json.dumps(document).encode())
    return json.dumps(mutated_document(rng, document)).encode()


def fuzz(mutate, use, *names):
    """`use` may raise a `ValueError` or `RuntimeError` that has one of the names in it, or a `DataError`."""
    faults, refused = {}, 0
    for _ in range(ROUNDS):
        content = mutate()
        try:
            use(content)
        except Exception as error:
            refused += 1
            named = type(error) in (ValueError, RuntimeError) and any(name in str(error) for name in names)
            if not named and not (isinstance(error, stoker.DataError) and error.source):
                faults[repr(error)[:100]] = repr(content)[:600]
    assert not faults, "\n".join(f"{error}\n    {content}" for error, content in faults.items())
    assert 0 < refused < ROUNDS


def through(path, read):
    def use(content):
        path.write_bytes(content)
        for sample in read():
            if isinstance(sample, Exception):
                raise sample

    return use


@pytest.mark.parametrize("version", [(1, 0), (2, 0)])
def test_npy(rng, tmp_path, version):
    np.lib.format.write_array(file := io.BytesIO(), np.arange(24, dtype="<i2").reshape(2, 3, 4), version)
    use = through(tmp_path / "a.npy", lambda: read_all("numpy", files=[str(tmp_path / "a.npy")]))
    fuzz(lambda: mutated_bytes(rng, file.getvalue()), use, "a.npy")


@pytest.mark.parametrize("reader", ["tfrecord", "webdataset", "mxnet"])
def test_index_files(rng, tmp_path, reader):
    data = write(reader, tmp_path, range(3))
    sound = data.index.read_bytes()

    def read():
        samples = read_all(reader, **data.arguments[True])
        found = {sample[0].tobytes() for sample in samples if not isinstance(sample, Exception)}
        assert found <= {b"", *map(content, range(3))}
        return samples

    fuzz(lambda: mutated_bytes(rng, sound), through(data.index, read), str(data.index))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_file_lists(rng, tmp_path, encoding):
    for name in ("a.jpg", "b, c.jpg", "猫"):
        (tmp_path / name).write_bytes(b"x")
    sound = 'sep=,\r\nfile,label\r\na.jpg 0\r\n"b, c.jpg",12\n\n猫\t-3\n'.encode(encoding)
    use = through(tmp_path / "list.txt", lambda: read_all("file", file_list=tmp_path / "list.txt"))
    use(sound)
    fuzz(lambda: mutated_bytes(rng, sound), use, "list.txt")


COCO = {
    "images": [{"id": number, "file_name": "a.png", "height": 4, "width": 5} for number in (1, 2)],
    "annotations": [
        {"id": 1, "image_id": 1, "category_id": 3, "bbox": [1.5, 1, 2, 2], "segmentation": [[0, 0, 4, 0, 4, 3.5]]},
        *(
            {"id": 1, "image_id": 2, "category_id": 3, "bbox": [0, 0, 1, 1], "iscrowd": 1, "segmentation": runs}
            for runs in ({"size": [4, 5], "counts": counts} for counts in ([3, 5, 12], "35<"))
        ),
    ],
    "categories": [{"id": 3}],
}


@pytest.fixture
def coco(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(picture(4, 5), "PNG"))
    return tmp_path / "coco.json"


def typed_coco(path):
    dataset = datasets.wrap_dataset_for_transforms_v2(
        datasets.CocoDetection(path.parent, path), ["boxes", "labels", "masks"]
    )
    targets = [dataset[index][1] for index in range(len(dataset))]
    assert all(target["boxes"].isfinite().all() and len(target["boxes"]) == len(target["masks"]) for target in targets)
    return targets


@pytest.mark.parametrize("masks", ["polygon_masks", "pixelwise_masks"])
def test_coco_reader(rng, coco, masks):
    arguments = {"file_root": coco.parent, "annotations_file": coco, "image_ids": True, "ratio": True, masks: True}
    fuzz(lambda: mutated_json(rng, COCO), through(coco, lambda: read_all("coco", **arguments)), "coco.json")


def test_coco_data_set(rng, coco):
    fuzz(lambda: mutated_json(rng, COCO), through(coco, lambda: typed_coco(coco)), "coco.json", "path")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_coco_data_set_reads_marked_text_and_repeated_annotation_ids(coco, encoding):
    coco.write_text(json.dumps(COCO), encoding)
    first, second = typed_coco(coco)
    assert first["boxes"].tolist() == [[1.5, 1, 3.5, 3]]
    assert second["masks"].sum((1, 2)).tolist() == [5, 5]


def test_checkpoints(rng, photo_folder):
    def made(checkpoint=None):
        return pipeline("file", 2, options={"checkpoint": checkpoint}, file_root=photo_folder, random_shuffle=True)

    def use(content):
        with contextlib.suppress(StopIteration):  # it may say that the sources have ended
            made(content).run()

    state = made().state_dict()
    fuzz(lambda: mutated_json(rng, state), use, "checkpoint")


@pytest.mark.parametrize("kind", ["iterator", "loader"])
def test_states(rng, photo_folder, kind):
    if kind == "loader":
        owner = stoker.DataLoader(
            datasets.ImageFolder(photo_folder, T.Compose([T.ToImage(), T.CenterCrop(4)])), 2, True
        )
    else:
        pipe = stoker.pipeline_def(
            lambda: stoker.fn.readers.file(file_root=photo_folder, random_shuffle=True, name="reader")[1]
        )(batch_size=2)
        owner = DALIGenericIterator(pipe, ["label"], reader_name="reader")
    next(iter(owner))
    state = owner.state_dict()

    def use(content):
        owner.load_state_dict(content)
        next(iter(owner), None)

    fuzz(lambda: mutated_document(rng, state), use, "checkpoint", "state")
