"""Whether memory, threads and descriptors level off in a long run, and what many file names cost.

It makes its own data, and exits with 1 if a limit is passed.
"""

import argparse
import contextlib
import gc
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import psutil
from PIL import Image

import stoker
from stoker import datasets, fn
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2 as T

MOST_GROWTH = 8e6  # bytes, after the first fifth of a run
MOST_BYTES_A_NAME = 100
BATCH, FILES, CLASSES = 64, 1280, 1000


class Usage(NamedTuple):
    memory: int
    threads: int
    descriptors: int


def usage():
    process = psutil.Process()
    return Usage(process.memory_info().rss, process.num_threads(), process.num_fds())


def write_images(root):
    """Tiny, of many sizes, and with some PNGs and a bad file among them."""
    rng = np.random.default_rng(0)
    for number in range(FILES):
        path = root / f"class{number % 4}" / f"{number}.{'jpg' if number % 32 else 'png'}"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (*rng.integers(8, 24, 2), 3), np.uint8)).save(path)
    (root / "class0" / "0.png").write_bytes(b"")


@stoker.pipeline_def(batch_size=BATCH, num_threads=2)
def pipeline(shuffle, **files):
    encoded, labels = fn.readers.file(random_shuffle=shuffle, name="reader", **files)
    return fn.random_resized_crop(fn.decoders.image(encoded), size=16), labels


def epochs(loader):
    return itertools.chain.from_iterable(itertools.repeat(loader))


def from_pipeline(root, shuffle, **options):
    return iter(pipeline(shuffle, file_root=root, **options).run, None)


def from_iterator(root, shuffle, **options):
    return epochs(DALIGenericIterator(pipeline(shuffle, file_root=root, **options), ["x", "y"], reader_name="reader"))


def from_loader(root, shuffle, last=(), **options):
    transform = T.Compose([T.RandomResizedCrop(16), T.ToImage(), *last])
    return epochs(stoker.DataLoader(datasets.ImageFolder(root, transform), BATCH, shuffle, **options))


def from_loader_with_python(root, shuffle, **options):
    return from_loader(root, shuffle, [lambda image: image], **options)


# With the share of the samples that each is given.
WAYS = {from_pipeline: 1, from_iterator: 1, from_loader: 1, from_loader_with_python: 0.05}


def levels_off(name, step, count, at_rest=None):
    """`at_rest` is the number of threads that must be left."""
    measured = []
    for steps in (count // 5, count - count // 5):
        for _ in range(steps):
            step()
        deadline = time.monotonic() + 5
        while at_rest and usage().threads > at_rest and time.monotonic() < deadline:
            time.sleep(0.01)
        measured.append(usage())
    early, late = measured
    good = late.memory - early.memory < MOST_GROWTH and late.threads <= (at_rest or early.threads)
    # A few files may be open for the batches in the making.
    good &= late.descriptors <= early.descriptors + (0 if at_rest else 4)
    print(
        f"{'ok  ' if good else 'FAIL'} {name}: {early.memory / 1e6:.1f} to {late.memory / 1e6:.1f} MB, "
        f"{early.threads} to {late.threads} threads, {early.descriptors} to {late.descriptors} descriptors",
        flush=True,
    )
    return good


def long_run(way, root, samples):
    batches = way(root, True, on_error="skip")
    for _ in range(2 * FILES // BATCH if WAYS[way] == 1 else 1):  # threads start when they are first needed
        next(batches)
    return levels_off(f"{way.__name__}, {samples:,} samples", batches.__next__, samples // BATCH)


def many_builds(way, root, builds, at_rest):
    """Half are dropped after an error, and half in the middle of an epoch."""
    policies = itertools.cycle(["skip", "raise"])

    def build():
        with contextlib.suppress(stoker.DataError):
            next(way(root, False, on_error=next(policies)))

    return levels_off(f"{way.__name__}, {builds} built and dropped", build, builds, at_rest)


class Entry(NamedTuple):
    name: str
    path: str

    def is_dir(self):
        return "." not in self.name

    def is_file(self):
        return "." in self.name


def listing(count):
    """Stands for `os.scandir` in a data set that is named like ImageNet."""

    def scandir(path):
        folder = os.path.basename(os.path.normpath(path))
        names = (f"{folder}_{7919 * i % 100003}.JPEG" for i in range(count // CLASSES))
        names = names if folder.startswith("n0") else (f"n{i:08}" for i in range(CLASSES))
        return contextlib.nullcontext(Entry(name, f"{path}/{name}") for name in names)

    return scandir


def index_names(kind, count, root):
    """Prints the peak memory that it adds, and the CPU time, up to the first shuffled batch."""
    for label in range(CLASSES):
        (root / f"n{label:08}").mkdir()
    if kind == "file_list":
        with open(root / "list.txt", "w") as file:
            file.writelines(
                f"n{i % CLASSES:08}/n{i % CLASSES:08}_{i // CLASSES}.JPEG {i % CLASSES}\n" for i in range(count)
            )
    before, start = usage().memory, time.process_time()
    with mock.patch("os.scandir", listing(count)), contextlib.suppress(stoker.DataError):  # no file exists
        if kind == "file_list":
            pipeline(True, file_list=root / "list.txt").run()
        else:
            next((from_loader if kind == "ImageFolder" else from_pipeline)(root, True))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before, time.process_time() - start)


def many_names(kind, count):
    results = []
    for size in (count // 10, count):
        command = [sys.executable, __file__, "--index", kind, "--names", str(size)]
        results.append([*map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())])
    (_, tenth), (memory, seconds) = results
    good = memory < MOST_BYTES_A_NAME * count and seconds < 15 * tenth
    figures = f"{memory / 1e6:.0f} MB at the peak, {seconds:.1f} CPU s; a tenth takes {tenth:.1f}"
    print(f"{'ok  ' if good else 'FAIL'} {kind}, {count:,} names: {figures}", flush=True)
    return good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--builds", type=int, default=500)
    parser.add_argument("--names", type=int, default=10_000_000)
    parser.add_argument("--index", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Skipped")
    with tempfile.TemporaryDirectory() as folder:
        root, results = Path(folder), []
        if options.index:
            return index_names(options.index, options.names, root)
        write_images(root)
        gc.collect()
        gc.freeze()
        gc.set_threshold(700, 10, 10**9)  # with a framework loaded, a full collection is rare
        at_rest = usage().threads
        for way, share in WAYS.items():
            results += [many_builds(way, root, options.builds, at_rest)] if options.builds else []
            results += [long_run(way, root, int(share * options.samples))] if options.samples else []
    results += [many_names(kind, options.names) for kind in ("file_list", "file_root", "ImageFolder") if options.names]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
