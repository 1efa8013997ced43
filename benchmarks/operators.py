"""Single operators on one thread, against the fastest of DALI, OpenCV and torchvision doing the same work.

Every library takes the same batch of distinct images from memory, and keeps all its results until the batch is done.
"""

import argparse
import importlib
import pkgutil
import statistics
import sys
import time
from collections import defaultdict

import cv2
import numpy as np
import nvidia.dali
import operator_cases
import torch

import stoker

# Height, width and images in a batch.
SIZES = [(224, 224, 64), (1080, 1920, 4)]
SHORTEST_TURN = 0.03  # seconds


def pictures(height, width, count, dtype):
    """Smooth shapes with some noise: histograms and medians behave differently on pure noise."""
    rng = np.random.default_rng(0)
    coarse = rng.uniform(20, 235, (count, height // 16, width // 16, 3)).astype(np.float32)
    smooth = np.stack([cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC) for image in coarse])
    return (smooth + rng.integers(-6, 7, smooth.shape, np.int8)).clip(0, 255).astype(dtype)


def pipeline_runner(lib, case, images):
    @lib.pipeline_def(batch_size=len(images), num_threads=1, device_id=None, seed=1, prefetch_queue_depth=1)
    def define():
        batch = lib.fn.external_source(lambda: images, layout="HWC", no_copy=True)
        return case.graph(lib, batch, *images.shape[1:3])

    return define(exec_async=False, exec_pipelined=False).run


def runners(case, images):
    yield "stoker", pipeline_runner(stoker, case, images)
    if case.dali:
        yield "DALI", pipeline_runner(nvidia.dali, case, images)
    if case.opencv:
        yield "OpenCV", lambda: [case.opencv(image) for image in images]
    if case.torchvision:
        interleaved = torch.from_numpy(images).permute(0, 3, 1, 2)
        for tensors in (list(interleaved), list(interleaved.contiguous())):
            yield "torchvision", lambda tensors=tensors: [case.torchvision(tensor) for tensor in tensors]


def best_times(case, images, clock, rounds):
    """Seconds an image. The libraries take turns, and one that is far behind drops out early."""
    racing = list(runners(case, images))
    best = defaultdict(lambda: float("inf"))
    for round_ in range(rounds):
        for name, run in racing:
            # Quick cases repeat, because the cache takes several passes to recover from another library's turn.
            repeats, began = 0, clock()
            while (repeats := repeats + 1) <= 2 or clock() - began < SHORTEST_TURN:
                start = clock()
                run()
                best[name] = min(best[name], (clock() - start) / len(images))
        if round_ == 0:
            fastest_peer = min(seconds for name, seconds in best.items() if name != "stoker")
            racing = [(name, run) for name, run in racing if name == "stoker" or best[name] < 3 * fastest_peer]
    return dict(best)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the cases whose name or module contains one of these")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for tuning on a busy machine")
    parser.add_argument("--rounds", type=int, default=4)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)

    cases = [
        case
        for module in pkgutil.iter_modules(operator_cases.__path__)
        for case in importlib.import_module(f"operator_cases.{module.name}").CASES
        if not args.names or any(name in case.name or name == module.name for name in args.names)
    ]
    if not cases:
        sys.exit(f"no case matches {args.names}")
    images, ratios = {}, defaultdict(list)
    print("| operator | primitive |" + "".join(f" {w}x{h}: µs | fastest peer | ratio |" for h, w, _ in SIZES))
    print("| --- | --- |" + " ---: | --- | ---: |" * len(SIZES))
    for case in cases:
        row = f"| {case.name} | {case.primitive} |"
        for size in SIZES:
            if (size, case.dtype) not in images:
                images[size, case.dtype] = pictures(*size, case.dtype)
            clock = time.process_time if args.cpu_time else time.perf_counter
            times = best_times(case, images[size, case.dtype], clock, args.rounds)
            ours, peer = times.pop("stoker"), min(times, key=times.get)
            ratios[case.primitive].append(times[peer] / ours)
            row += f" {ours * 1e6:.0f} | {peer} | {times[peer] / ours:.2f} |"
        print(row, flush=True)

    everything = [ratio for group in ratios.values() for ratio in group]
    print(f"\nGeometric mean of {len(everything)} ratios: {statistics.geometric_mean(everything):.2f}")
    print(f"Lowest ratio: {min(everything):.2f}")
    means = {primitive: statistics.geometric_mean(group) for primitive, group in ratios.items()}
    print("By primitive: " + ", ".join(f"{name} {means[name]:.2f}" for name in sorted(means, key=means.get)))


if __name__ == "__main__":
    main()
