"""Samples a second of ordinary training scripts, as they are, with their imports changed, and under stoker.accel."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import training_scripts

from stoker import accel
from stoker.cli._bench.usage import read_memory_bytes

RUNNERS = ("original", "imports", "accel")
MODULES = {"T": "transforms", "F": "transforms.functional", "v2": "transforms.v2", "datasets": "datasets", "io": "io"}
SCRIPTS = {script.__name__: script for script in training_scripts.SCRIPTS}


def count_samples(batch):
    """A batch is a list of samples, or its fields with the labels last."""
    return len(batch) if isinstance(batch[-1], tuple) else len(batch[-1])


def measure(name, runner, args):
    """After one untimed epoch, which builds stoker's seek index."""
    if runner == "accel":
        accel.install()
    library = "stoker" if runner == "imports" else "torchvision"
    modules = {alias: importlib.import_module(f"{library}.{module}") for alias, module in MODULES.items()}
    loader_class = importlib.import_module("stoker" if library == "stoker" else "torch.utils.data").DataLoader
    albumentations = partial(importlib.import_module, "stoker." * (library == "stoker") + "albumentations")
    lib = SimpleNamespace(DataLoader=loader_class, import_albumentations=albumentations, **modules)
    loader = training_scripts.make_loader(SCRIPTS[name], lib, args.photos, args.data, args.workers)
    sum(map(count_samples, loader))
    samples, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < args.seconds:
        samples += sum(map(count_samples, loader))
    return samples / seconds, (read_memory_bytes() or 0) / 2**20


def measure_in_process(name, runner, args):
    options = [f"--{option}={getattr(args, option)}" for option in ("data", "workers", "seconds")]
    command = [sys.executable, __file__, args.photos, name, f"--runner={runner}", *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1"})
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    return json.loads(done.stdout.splitlines()[-1])


def compare(name, args):
    try:
        rounds = [[measure_in_process(name, runner, args) for runner in RUNNERS] for _ in range(args.rounds)]
    except RuntimeError as error:
        return f"| {SCRIPTS[name].__doc__} | failed: {error} | | | | | | | |"
    medians = (map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True))
    (theirs, *ours), memories = zip(*medians, strict=True)
    cells = f"{theirs:,.0f}", *(f"{rate:,.0f} | {rate / theirs:.1f}" for rate in ours)
    return f"| {' | '.join([SCRIPTS[name].__doc__, *cells, *(f'{memory:,.0f}' for memory in memories)])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of class folders of JPEGs")
    parser.add_argument("scripts", nargs="*", help=f"some of {', '.join(SCRIPTS)}")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runner", help=argparse.SUPPRESS)
    parser.add_argument("--data", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.runner:
        print(json.dumps(measure(args.scripts[0], args.runner, args)))
        return
    print("| script | original, samples/s | imports | ratio | accel | ratio | original, MiB | imports | accel |")
    print("| --- |" + " ---: |" * 8)
    with tempfile.TemporaryDirectory() as folder:
        args.data = Path(folder)
        training_scripts.write_data(args.photos, args.data)
        for name in args.scripts or SCRIPTS:
            print(compare(name, args), flush=True)


if __name__ == "__main__":
    main()
