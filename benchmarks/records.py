"""JPEGs from each record format, against the same files from a folder. All are shuffled and in the page cache.

First pipelines read them, and then the DataLoader does, with the transform of ImageNet training.
"""

import argparse
import io
import itertools
import json
import statistics
import struct
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
from PIL import Image

from stoker import DataLoader, Pipeline, datasets, fn, tfrecord, transforms

BATCH_SIZE = 64
CAPTION = "A photograph of a dog that lies on a wooden floor, beside a window with the sun in it"
META = json.dumps({"url": "https://example.com/dog.jpg", "caption": CAPTION, "width": 500, "height": 375, "exif": None})
FEATURES = {
    "image": tfrecord.FixedLenFeature((), tfrecord.string),
    "label": tfrecord.FixedLenFeature([1], tfrecord.int64),
}


def made_up_jpegs(count=32):
    """About as large as ImageNet's."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        content = io.BytesIO()
        Image.fromarray(rng.integers(0, 256, (125, 166, 3), np.uint8)).resize((500, 375)).save(
            content, "JPEG", quality=88
        )
        yield content.getvalue()


def write_shard(folder, shard, jpegs):
    (folder / "loose" / str(shard)).mkdir(parents=True)
    with (
        tf.io.TFRecordWriter(str(folder / f"{shard}.tfrecord")) as examples,
        tarfile.open(folder / f"{shard}.tar", "w") as archive,
        open(folder / f"{shard}.rec", "wb") as recordio,
    ):
        for i, jpeg in enumerate(jpegs):
            (folder / "loose" / str(shard) / f"{i}.jpg").write_bytes(jpeg)

            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(jpeg)
            example.features.feature["label"].int64_list.value.append(shard)
            examples.write(example.SerializeToString())

            members = {"jpg": jpeg, "cls": b"%d" % shard, "txt": CAPTION.encode(), "json": META.encode()}
            for extension, data in members.items():
                header = tarfile.TarInfo(f"{i}.{extension}")
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))

            recordio.write(struct.pack("<IIIfQQ", 0xCED7230A, 24 + len(jpeg), 0, shard, i, 0))
            recordio.write(jpeg + bytes(-len(jpeg) % 4))

    table = pa.table({"image": [{"bytes": jpeg, "path": "a.jpg"} for jpeg in jpegs], "label": [shard] * len(jpegs)})
    for compression in "snappy", "none":  # without a dictionary, which would store a repeated photo once
        path = folder / f"{shard}.{compression}.parquet"
        pq.write_table(table, path, row_group_size=100, compression=compression, use_dictionary=False)


def data_sets(folder):
    steps = transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()
    train = transforms.Compose([*steps, transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])])
    # A window of a quarter of the data, so that each epoch decompresses it again.
    window = sum(path.stat().st_size for path in folder.glob("*.snappy.parquet")) // 4
    return {
        "folder": datasets.ImageFolder(folder / "loose", train),
        "WebDataset": datasets.WebDataset(folder, train),
        "WebDataset, caption and JSON": datasets.WebDataset(folder, train, target=["txt", "json"]),
        "TFRecord": datasets.TFRecord(folder, train),
        "Parquet, Snappy": datasets.Parquet(folder / "*.snappy.parquet", train, window_bytes=window),
        "Parquet, plain": datasets.Parquet(folder / "*.none.parquet", train),
    }


def loader_rate(loader, seconds, clock):
    """Images a second, over whole epochs."""
    start = clock()
    for epochs in itertools.count(1):
        for _ in loader:
            pass
        if clock() - start >= seconds:
            return epochs * len(loader.dataset) / (clock() - start)


def compare(title, cases, rounds):
    """Each case is a function that gives a rate."""
    rounds = [{case: measure() for case, measure in cases.items()} for _ in range(rounds)]
    print(title)
    for case in cases:
        ratios = [rates[case] / rates["folder"] for rates in rounds]
        print(
            f"  {case:<30} {statistics.median(rates[case] for rates in rounds):9.0f} images/s"
            f"  {statistics.median(ratios):.2f}x the folder ({min(ratios):.2f} to {max(ratios):.2f})"
        )


def readers(folder):
    paths = {suffix: sorted(folder.glob(f"*.{suffix}")) for suffix in ("tfrecord", "tar", "rec")}
    return {
        "folder": lambda: fn.readers.file(file_root=folder / "loose", random_shuffle=True),
        "tfrecord": lambda: fn.readers.tfrecord(
            path=paths["tfrecord"], features=FEATURES, random_shuffle=True
        ).values(),
        "webdataset": lambda: fn.readers.webdataset(paths=paths["tar"], ext=["jpg", "cls"], random_shuffle=True),
        "mxnet": lambda: fn.readers.mxnet(path=paths["rec"], random_shuffle=True),
    }


def rate(reader, decodes, threads, seconds, clock):
    """Images a second."""
    with Pipeline(BATCH_SIZE, threads, seed=1) as pipe:
        images, labels = reader()
        if decodes:
            images = fn.resize(fn.decoders.image_random_crop(images), size=(224, 224))
        pipe.set_outputs(images, labels)
    for _ in range(3):
        pipe.run()
    start, batches = clock(), 0
    while clock() - start < seconds:
        pipe.run()
        batches += 1
    return batches * BATCH_SIZE / (clock() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder to take JPEGs from, instead of making them up")
    parser.add_argument("--images", type=int, default=2048)
    parser.add_argument("--shards", type=int, default=8)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="for each reader in each round")
    parser.add_argument("--only", choices=["pipelines", "loader"])
    parser.add_argument("--cpu-time", action="store_true", help="count the process's CPU time, on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.photos:
        found = sorted(path for path in options.photos.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
        jpegs = [path.read_bytes() for path in found[: options.images]]
    else:
        jpegs = list(made_up_jpegs())
    if not jpegs:
        sys.exit(f"there are no JPEGs in {options.photos}")

    with tempfile.TemporaryDirectory() as name:
        for shard in range(options.shards):
            write_shard(
                Path(name), shard, [jpegs[i % len(jpegs)] for i in range(shard, options.images, options.shards)]
            )
        cases = readers(Path(name))
        print(f"{options.images} JPEGs of {statistics.mean(map(len, jpegs)) / 1000:.0f} kB in {options.shards} shards")
        if options.only != "loader":
            for title, decodes in ("read only", False), ("read, decode and resize", True):
                measure = partial(rate, decodes=decodes, threads=options.threads, seconds=options.seconds, clock=clock)
                compare(title, {case: partial(measure, reader) for case, reader in cases.items()}, options.rounds)
        if options.only != "pipelines":
            loaders = {
                case: DataLoader(dataset, BATCH_SIZE, shuffle=True, num_workers=options.threads)
                for case, dataset in data_sets(Path(name)).items()
            }
            for loader in loaders.values():
                loader_rate(loader, 0, clock)  # it compiles, and fills the seek index
            measures = {case: partial(loader_rate, loader, options.seconds, clock) for case, loader in loaders.items()}
            compare("DataLoader, train", measures, options.rounds)


if __name__ == "__main__":
    main()
