"""Whether memory, threads and descriptors level off in a long run with skips and resumes, and what many names cost.

It makes its own data, and exits with 1 if a limit is passed.
"""

import argparse
import contextlib
import gc
import itertools
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import psutil
import torch
from PIL import Image
from torch.utils.data import Dataset, RandomSampler

import stoker
from stoker import datasets, fn
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2 as T

# After the warm-up. Python's allocations show a small leak long before the pages do.
MOST_GROWTH, MOST_ALLOCATIONS = 3e6, 1000
MOST_BYTES_A_NAME = 100
FILES, CLASSES = 2560, 1000
BATCH_BYTES = 70_000  # enough for a batch to leave a worker in shared memory
SAMPLES_A_RESUME = 50_000


class Usage(NamedTuple):
    """Of this process and its workers, apart from `allocations`."""

    memory: int
    allocations: int
    threads: int
    descriptors: int


def count_memory(process):
    """Without the pages of libraries, which a new worker touches little by little."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "RssShmem")))


def usage():
    rows = []
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):  # it has just ended
            rows.append((count_memory(process), process.num_threads(), process.num_fds()))
    memory, threads, descriptors = map(sum, zip(*rows, strict=True))
    gc.collect()
    sys._clear_type_cache()  # it holds a few thousand names of attributes
    return Usage(memory, sys.getallocatedblocks(), threads, descriptors)


def write_images(root):
    """Tiny, of several sizes, and with some PNGs among them. Every twentieth is empty or cut short."""
    rng = np.random.default_rng(0)
    for number in range(FILES):
        path = root / f"class{number % 4}" / f"{number}.{'jpg' if number % 128 else 'png'}"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (*rng.choice([8, 11, 13, 16], 2), 3), np.uint8)).save(path)
        if number % 20 == 0:
            os.truncate(path, number % 200 == 0 and path.stat().st_size - 20)


def choose_size(batch_size):
    return math.isqrt(BATCH_BYTES // 3 // batch_size) + 1


@stoker.pipeline_def(num_threads=2, seed=0)
def pipeline(shuffle, size=8, **files):
    encoded, labels = fn.readers.file(random_shuffle=shuffle, name="reader", **files)
    return fn.random_resized_crop(fn.decoders.image(encoded), size=size), labels


def make_pipeline(root, shuffle, batch_size, **options):
    return pipeline(shuffle, choose_size(batch_size), file_root=root, batch_size=batch_size, **options)


def make_iterator(root, shuffle, **options):
    return DALIGenericIterator(make_pipeline(root, shuffle, **options), ["x", "y"], reader_name="reader")


def make_folder(root, size, last=()):
    return datasets.ImageFolder(root, T.Compose([T.RandomResizedCrop(size), T.ToImage(), *last]))


class RawPixels(Dataset):
    """It decodes nothing, and so takes a tenth of the time of a folder that is called."""

    def __init__(self, root, size):
        self._root, self._image = root, torch.zeros(3, size, size, dtype=torch.uint8)

    def __len__(self):
        return FILES

    def __getitem__(self, index):
        if index % 20 == 0:
            # It is missing. A `Path` would intern each name, until Python moves its 2 MB table of such strings.
            os.stat(f"{self._root}/{index}.raw")
        return self._image.clone(), index


def make_loader(root, shuffle, batch_size, make_dataset=make_folder, is_endless=False, **options):
    """What an epoch's end tidies up shows only in one that is endless."""
    dataset = make_dataset(root, choose_size(batch_size))
    order = {"sampler": RandomSampler(dataset, True, 2**40)} if is_endless and shuffle else {"shuffle": shuffle}
    return stoker.DataLoader(dataset, batch_size, **order, **options)


def take_batches(owner):
    if isinstance(owner, stoker.Pipeline):
        return iter(owner.run, None)
    return itertools.chain.from_iterable(itertools.repeat(owner))


def unchanged(value):
    return value


# With the share of the samples that each is given.
WAYS = {
    "pipeline": (make_pipeline, 1),
    "iterator": (make_iterator, 1),
    "compiled loader, one epoch": (partial(make_loader, is_endless=True), 1),
    "called loader with workers, one epoch": (
        partial(make_loader, make_dataset=RawPixels, is_endless=True, num_workers=2),
        1,
    ),
    "called image folder, one epoch": (
        partial(make_loader, make_dataset=partial(make_folder, last=[unchanged]), is_endless=True),
        0.01,
    ),
    "compiled loader with persistent workers": (
        partial(make_loader, num_workers=2, persistent_workers=True, worker_init_fn=unchanged),
        0.1,
    ),
}


def report(name, early, late, most_threads):
    good = late.memory - early.memory < MOST_GROWTH and late.allocations - early.allocations < MOST_ALLOCATIONS
    good &= late.threads <= most_threads and late.descriptors <= early.descriptors
    print(
        f"{'ok  ' if good else 'FAIL'} {name}: {early.memory / 1e6:.1f} to {late.memory / 1e6:.1f} MB, "
        f"{late.allocations - early.allocations:+,} allocations, {early.threads} to {late.threads} threads, "
        f"{early.descriptors} to {late.descriptors} descriptors",
        flush=True,
    )
    return good


class Soak:
    """A run that skips bad samples, and can be stopped and resumed."""

    def __init__(self, make, root, batch_size):
        self._make = partial(make, root, True, batch_size=batch_size, on_error="skip")
        self._batch_size = batch_size
        self._owner = self._make()
        self._batches = take_batches(self._owner)

    def take(self, samples):
        for _ in range(-(-samples // self._batch_size)):
            next(self._batches)

    def resume(self, rebuilds):
        state, self._batches = self._owner.state_dict(), None
        if rebuilds:
            self._owner = self._make()
        self._owner.load_state_dict(state)
        self._batches = take_batches(self._owner)

    def take_with_resumes(self, samples, rebuilds):
        parts = max(1, samples // SAMPLES_A_RESUME)
        for _ in range(parts):
            self.resume(rebuilds)
            self.take(samples // parts)

    def measure(self):
        """The least of each figure over several batches, since the batches in the making come and go."""
        return Usage(*map(min, zip(*((self.take(1), usage())[1] for _ in range(10)), strict=True)))


def soak(name, make, root, samples, batch_size):
    """A quarter each: the warm-up, resuming in new objects, resuming in place, and no break."""
    run, quarter = Soak(make, root, batch_size), samples // 4
    run.take(FILES)
    run.take_with_resumes(quarter, rebuilds=True)
    early, later = run.measure(), []
    for rebuilds in (True, False):
        run.take_with_resumes(quarter, rebuilds)
        later.append(run.measure())
    run.take(quarter)
    late = Usage(*map(max, zip(*later, run.measure(), strict=True)))
    return report(f"{name}, {samples:,} samples", early, late, early.threads)


def many_builds(name, make, root, builds):
    """Half are dropped after an error, and half in the middle of an epoch."""
    policies, measured = itertools.cycle(["skip", "raise"]), []
    for count in (max(2, builds // 5), builds):
        for _ in range(count):
            with contextlib.suppress(stoker.DataError, FileNotFoundError):
                next(take_batches(make(root, False, batch_size=32, on_error=next(policies))))
        deadline = time.monotonic() + 5
        while threading.active_count() > 1 and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.05)  # for the native threads
        measured.append(usage())
    early, late = measured
    return report(
        f"{name}, {builds} built and dropped", early, late, early.threads if threading.active_count() == 1 else 0
    )


class Entry(NamedTuple):
    name: str
    path: str

    def is_dir(self, follow_symlinks=True):
        return "." not in self.name

    def is_file(self, follow_symlinks=True):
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
    before, start = psutil.Process().memory_info().rss, time.process_time()
    with mock.patch("os.scandir", listing(count)), contextlib.suppress(stoker.DataError):  # no file exists
        if kind == "file_list":
            pipeline(True, batch_size=64, file_list=root / "list.txt").run()
        else:
            next(take_batches((make_loader if kind == "ImageFolder" else make_pipeline)(root, True, 64)))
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
    parser.add_argument("--samples", type=int, default=2_000_000)
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--builds", type=int, default=200)
    parser.add_argument("--names", type=int, default=10_000_000)
    parser.add_argument("--ways", default="", help="a regular expression for their names")
    parser.add_argument("--index", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Skipped|.*possibly damaged")
    with tempfile.TemporaryDirectory() as folder:
        root, results = Path(folder), []
        if options.index:
            return index_names(options.index, options.names, root)
        write_images(root)
        gc.collect()
        gc.freeze()
        gc.set_threshold(700, 10, 10**9)  # with a framework loaded, a full collection is rare
        for name, (make, share) in WAYS.items():
            if re.search(options.ways, name):
                builds = -(-options.builds // (10 if "workers" in name else 1))
                results += [many_builds(name, make, root, builds)] if builds else []
                samples = int(share * options.samples)
                results += [soak(name, make, root, samples, options.batch_size)] if samples else []
    results += [many_names(kind, options.names) for kind in ("file_list", "file_root", "ImageFolder") if options.names]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
