"""What stoker costs apart from the pixels, on a folder of class folders."""

import argparse
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
from workloads import NORMALIZATION, pipeline

from stoker import fn, pipeline_def, types

FIRST_BATCH = """
import sys, time
start = time.perf_counter()
import stoker
from workloads import pipeline
pipeline("stoker", sys.argv[1], sys.argv[2], batch_size=64).run()
print(time.perf_counter() - start)
"""


def seconds_a_batch(pipe, batches):
    start = time.perf_counter()
    for _ in range(batches):
        pipe.run()
    return (time.perf_counter() - start) / batches


def in_turns(pipes, batches, rounds):
    """Seconds a batch, for each round and pipeline. They must not prefetch into each other's turns."""
    for pipe in pipes:
        seconds_a_batch(pipe, batches)
    return [[seconds_a_batch(pipe, batches) for pipe in pipes] for _ in range(rounds)]


def scaling(folder):
    def seconds(threads):
        pipe = pipeline("stoker", "train", folder, batch_size=64, num_threads=threads)
        seconds_a_batch(pipe, 6)
        return seconds_a_batch(pipe, 12 * threads)

    return statistics.median(seconds(1) / seconds(2) for _ in range(7))


def python_time(folder):
    """Processor time of all Python threads, a sample. It includes native calls that release the GIL, so it is an
    upper bound of the time that the GIL is held."""

    def total():
        return sum(time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) for thread in threading.enumerate())

    pipe = pipeline("stoker", "train", folder, batch_size=256, num_threads=2)
    seconds_a_batch(pipe, 4)
    start = total()
    seconds_a_batch(pipe, 16)
    return (total() - start) / (16 * 256)


def first_batch(workload, folder):
    command = [sys.executable, "-c", FIRST_BATCH, workload, folder]
    return statistics.median(float(subprocess.check_output(command, cwd=Path(__file__).parent)) for _ in range(5))


def tiny_call():
    @pipeline_def(batch_size=1, num_threads=1, exec_pipelined=False)
    def define():
        image = types.Constant(np.arange(192, dtype=np.uint8).reshape(8, 8, 3), layout="HWC")
        image = fn.random_resized_crop(image, size=224)
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **NORMALIZATION)

    return statistics.median(seconds for (seconds,) in in_turns([define()], 300, 15))


def identity(parallel):
    """The time a sample that an identity function adds between two operators, with one thread and no overlap."""
    images = np.random.default_rng(0).integers(0, 256, (64, 224, 224, 3), np.uint8)

    @pipeline_def(batch_size=64, num_threads=1, exec_pipelined=False)
    def define(calls):
        batch = fn.brightness_contrast(fn.external_source(lambda: images, layout="HWC", no_copy=True), brightness=0.9)
        if calls:
            batch = fn.python_function(batch, function=lambda image: image, output_layouts="HWC", parallel=parallel)
        return fn.crop_mirror_normalize(batch, **NORMALIZATION)

    return statistics.median(added - plain for plain, added in in_turns([define(False), define(True)], 8, 15)) / 64


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: str(Path(path).resolve()))
    folder = parser.parse_args().folder
    print("| cost | measured |\n| --- | ---: |")
    print(f"| `train` on two threads against one | {scaling(folder):.2f}x |")
    print(f"| Python threads' time a sample, `train` at batch 256 | {1e6 * python_time(folder):.1f} µs |")
    for workload in ("train", "two_views"):
        print(f"| `import stoker` to the first batch of `{workload}` | {first_batch(workload, folder):.2f} s |")
    print(f"| Planning and running the `train` chain on one decoded 8x8 image | {1e6 * tiny_call():.0f} µs |")
    for parallel in ("threads", "processes"):
        print(f"| An identity function on 224x224x3, on {parallel} | {1e6 * identity(parallel):.0f} µs |")


if __name__ == "__main__":
    main()
