"""Images a second of stoker and DALI on a folder of class folders: in turns, each in a process of its own."""

import argparse
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import psutil
from workloads import WORKLOADS, pipeline

BATCH_SIZE = 64
WARM_UP_BATCHES = 6


def measure(library, workload, folder, threads, seconds):
    """The rate, and the memory in MiB."""
    pipe = pipeline(library, workload, folder, batch_size=BATCH_SIZE, num_threads=threads)
    for _ in range(WARM_UP_BATCHES):
        outputs = pipe.run()
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        outputs = pipe.run()
        count += len(outputs[0])
    process = psutil.Process()
    return count / elapsed, sum(p.memory_full_info().pss for p in [process, *process.children()]) / 2**20


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print("| workload | stoker, images/s | DALI, images/s | ratio | stoker, MiB | DALI, MiB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for workload in args.workloads:
        runs = {"stoker": [], "nvidia.dali": []}
        for _ in range(args.rounds):
            for library, results in runs.items():
                results.append(in_own_process(measure, library, workload, args.folder, args.threads, args.seconds))
        ours, theirs = (
            [statistics.median(column) for column in zip(*results, strict=True)] for results in runs.values()
        )
        figures = f"{ours[0]:.0f} | {theirs[0]:.0f} | {ours[0] / theirs[0]:.1f} | {ours[1]:.0f} | {theirs[1]:.0f}"
        print(f"| `{workload}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
