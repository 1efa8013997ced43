"""Writes small data sets for the readers of records, NumPy files and COCO."""

import io
import json
from types import SimpleNamespace

import numpy as np

from stoker import tfrecord as tfrec
from tests.support.records import example, int64s, recordio, strings, tar, tfrecord

RECORD_COUNT, FILE_COUNT = 8, 60
FEATURES = {"x": tfrec.FixedLenFeature((), tfrec.string), "y": tfrec.FixedLenFeature([1], tfrec.int64)}


def content(i, extra=0):
    return bytes([i]) * (100 + 4 * i + extra)


def write(reader, folder, numbers=range(RECORD_COUNT), extra=0):
    """A file in which every byte of a sample, and its label, are its number."""
    folder.mkdir(exist_ok=True)
    path, index, contents = folder / "data", folder / "index", [content(i, extra) for i in numbers]
    encode = {
        "tfrecord": lambda i, data: tfrecord(example(x=strings(data), y=int64s(i))),
        "mxnet": lambda i, data: recordio(data, i),
        "webdataset": lambda i, data: tar([(f"{i}.x", data), (f"{i}.y", bytes([i]))])[: 1536 - len(data) // -512 * 512],
    }[reader]
    records = list(map(encode, numbers, contents))
    starts = np.cumsum([0, *map(len, records)]).tolist()
    path.write_bytes(b"".join(records) + bytes(1024 * (reader == "webdataset")))
    spans = list(zip(numbers, starts, starts[1:], map(len, contents), strict=False))
    if reader == "webdataset":
        lines = [f"v1.2 {len(spans)}", *(f"x {a + 512} {n} {i}.x y {b - 512} 1 {i}.y" for i, a, b, n in spans)]
        plain, index_argument = {"paths": path, "ext": ["x", "y"]}, "index_paths"
    else:
        lines = [f"{i}\t{a}" if reader == "mxnet" else f"{a} {b - a}" for i, a, b, _ in spans]
        plain, index_argument = {"path": path} | ({"features": FEATURES} if reader == "tfrecord" else {}), "index_path"
    index.write_text("\n".join(lines) + "\n")
    arguments = {False: plain, True: plain | {index_argument: index}}
    return SimpleNamespace(reader=reader, path=path, index=index, starts=starts, arguments=arguments)


def overwrite(path, offset, new):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(new)


def encoded(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), **options)
    return file.getvalue()


def saved(folder, contents):
    for number, content in enumerate(contents):
        (folder / f"{number}.npy").write_bytes(content if isinstance(content, bytes) else encoded(content))
    return str(folder)


def numpy_files(folder):
    root = saved(folder, [np.uint8([i]) for i in range(FILE_COUNT)])
    return {"file_root": root, "files": [f"{i}.npy" for i in range(FILE_COUNT)]}


def coco_files(folder):
    for i in range(FILE_COUNT):
        (folder / f"{i}.jpg").write_bytes(bytes([i]))
    document = {
        "images": [{"id": i, "file_name": f"{i}.jpg", "width": 99, "height": 99} for i in range(FILE_COUNT)],
        "annotations": [{"id": i, "image_id": i, "category_id": 1, "bbox": [i, 0, 5, 5]} for i in range(FILE_COUNT)],
        "categories": [{"id": 1}],
    }
    (folder / "all.json").write_text(json.dumps(document))
    return {"file_root": folder, "annotations_file": folder / "all.json"}
