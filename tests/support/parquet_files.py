"""Writes small Parquet files in which each cell tells its row's number."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stoker._io.readers.parquet.files import ParquetFiles, make_context
from stoker._io.readers.parquet.source import ParquetSource
from stoker._runtime.workers.threads import Threads
from tests.support.records import pipeline

PLAIN = {"compression": "none", "use_dictionary": False}
SMALL_PAGES = {"write_batch_size": 4, "data_page_size": 1}
IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
# Cells of this size have their lengths read one by one.
LARGE = 20_000


@functools.cache
def content(number, size=100):
    return number.to_bytes(2, "little") + np.random.default_rng(number).bytes(size + number % 7)


def make_table(numbers, size=100):
    images = pa.array([{"bytes": content(number, size), "path": f"{number}.jpg"} for number in numbers], IMAGE)
    return pa.table({"image": images, "label": pa.array(numbers, pa.int64())})


def write(path, table, **options):
    pq.write_table(table, path, **options)
    return path


def open_source(paths, columns=("image", "label"), values=(), window_bytes=1 << 29):
    return ParquetSource(ParquetFiles("paths", paths), columns, values, window_bytes, Threads)


def fetch_numbers(source, samples=None, size=100):
    """Each row's number, or the cause of its failure. A row that does not fail must be the one asked for."""
    samples = np.arange(len(source)) if samples is None else np.array(samples)
    (images, labels), failures = source.fetch(make_context(), samples)
    for row in set(range(len(samples))) - set(failures):
        assert images.sample(row).tobytes() == content(int(labels.sample(row)), size)
    return [failures.get(row) or int(labels.sample(row)) for row in range(len(samples))]


def make_pipeline(paths, batch_size, options=None, **arguments):
    return pipeline("parquet", batch_size, options=options, paths=paths, columns=["image", "label"], **arguments)


def run_numbers(pipe, batches, size=100):
    numbers = []
    for _ in range(batches):
        images, labels = pipe.run()
        numbers += (own := labels.as_array().tolist())
        assert [np.array(images.at(row)).tobytes() for row in range(len(own))] == [content(n, size) for n in own]
    return numbers
