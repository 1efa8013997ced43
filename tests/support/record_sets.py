"""The same samples as WebDataset shards, TFRecord and Parquet, for the data sets over those."""

import json

import numpy as np

from stoker import datasets
from tests.support.images import encode
from tests.support.records import example, int64s, strings, tar, tfrecord

FORMATS = ["WebDataset", "TFRecord", "Parquet"]
SUFFIXES = {"WebDataset": "tar", "TFRecord": "tfrecord", "Parquet": "parquet"}


def make_meta(number):
    """Its keys differ from sample to sample, and it holds null."""
    return {"width": 32 + number, "tags": ["a"] * (number % 3), **({"note": None} if number % 2 else {"note2": "x"})}


def make_samples(count=12):
    """Image `n` has the label `n`, and its red channel is `10 * n`."""
    samples = []
    for number in range(count):
        pixels = np.random.default_rng(number).integers(0, 256, (24, 32 + number, 3), np.uint8)
        pixels[..., 0] = 10 * number
        text, meta = f"café {number}\n".encode(), json.dumps(make_meta(number)).encode()
        samples.append({"png": encode(pixels, "PNG"), "cls": number, "txt": text, "json": meta})
    return samples


def _write_file(path, format, samples, first, **options):
    if format == "WebDataset":
        members = [
            (f"key{number:03}.{name}", b"%d" % value if isinstance(value, int) else value)
            for number, sample in enumerate(samples, first)
            for name, value in sample.items()
        ]
        path.write_bytes(tar(members))
    elif format == "TFRecord":
        features = [{k: (int64s if isinstance(v, int) else strings)(v) for k, v in one.items()} for one in samples]
        path.write_bytes(b"".join(tfrecord(example(**one)) for one in features))
    else:
        import pyarrow as pa
        import pyarrow.parquet as pq

        columns = {name: pa.array([sample.get(name) for sample in samples]) for name in samples[0]}
        columns |= {name: columns[name].view(pa.string()) for name in ("txt", "json") if name in columns}
        pq.write_table(pa.table(columns), path, **{"row_group_size": 4, **options})


def write_records(folder, format, samples, files=2, **options):
    folder.mkdir(parents=True, exist_ok=True)
    share = -(-len(samples) // files)
    for file in range(files):
        path = folder / f"part-{file:02}.{SUFFIXES[format]}"
        _write_file(path, format, samples[file * share : (file + 1) * share], file * share, **options)
    return folder


def make_set(folder, format, samples=None, **arguments):
    return getattr(datasets, format)(write_records(folder, format, samples or make_samples()), **arguments)
