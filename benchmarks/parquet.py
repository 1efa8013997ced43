"""`train` from Parquet, against the same JPEGs from a folder, and against `datasets` under torch's loader.

Everything is shuffled and in the page cache. The window is a part of the data, so that compressed row groups are
decompressed in every epoch, as those of a large data set are.
"""

import argparse
import io
import itertools
import os
import statistics
import struct
import sys
import tempfile
import time
from pathlib import Path

import datasets
import numpy as np
import pyarrow.parquet as pq
import torch
import torchvision
from PIL import Image
from workloads import WORKLOADS

import stoker
from stoker import fn
from stoker.cli._recipes import MEAN, STD

BATCH_SIZE, CLASSES = 64, 8
# Earlier versions of `datasets` wrote Snappy, with a dictionary and 100 rows in a group.
COMPRESSED = {
    "snappy": {"row_group_size": 100},
    "zstd": {"row_group_size": 100, "compression": "zstd"},
    "one-group": {},
}


def made_up_jpegs(count=32):
    """About as large as ImageNet's."""
    for pixels in np.random.default_rng(0).integers(0, 256, (count, 125, 166, 3), np.uint8):
        Image.fromarray(pixels).resize((500, 375)).save(content := io.BytesIO(), "JPEG", quality=88)
        yield content.getvalue()


def write(folder, jpegs, count):
    # A comment makes each file differ, or a dictionary would hold each only once.
    contents = [
        jpeg[:2] + b"\xff\xfe" + struct.pack(">HI", 6, number) + jpeg[2:]
        for number, jpeg in zip(range(count), itertools.cycle(jpegs))
    ]
    labels = [number * CLASSES // count for number in range(count)]
    for number, (content, label) in enumerate(zip(contents, labels, strict=True)):
        (folder / "loose" / str(label)).mkdir(parents=True, exist_ok=True)
        (folder / "loose" / str(label) / f"{number}.jpg").write_bytes(content)
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(CLASSES))
    rows = datasets.Dataset.from_dict({"image": contents, "label": labels}, features)
    rows.to_parquet(folder / "plain.parquet")
    for name, options in COMPRESSED.items():
        pq.write_table(rows.data.table, folder / f"{name}.parquet", **options)
    return sum(map(len, contents))


def make_pipeline(folder, name, threads, window_bytes):
    with stoker.Pipeline(BATCH_SIZE, threads, seed=1) as pipe:
        if name == "folder":
            files, labels = fn.readers.file(file_root=folder / "loose", random_shuffle=True)
        else:
            files, labels = fn.readers.parquet(
                paths=folder / f"{name}.parquet",
                columns=["image", "label"],
                window_bytes=window_bytes,
                random_shuffle=True,
            )
        pipe.set_outputs(*WORKLOADS["train"](stoker, files), labels)
    return iter(pipe.run, None)


def make_transform(lib):
    normalize = lib.Normalize([mean / 255 for mean in MEAN], [std / 255 for std in STD])
    return lib.Compose([lib.RandomResizedCrop(224), lib.RandomHorizontalFlip(), lib.ToTensor(), normalize])


def repeat(loader):
    return itertools.chain.from_iterable(itertools.repeat(loader))


def make_loader(folder, name, threads, window_bytes):
    transform = make_transform(stoker.transforms)
    if name == "folder":
        rows = stoker.datasets.ImageFolder(folder / "loose", transform)
    else:
        rows = stoker.datasets.Parquet(folder / f"{name}.parquet", transform=transform, window_bytes=window_bytes)
    return repeat(stoker.DataLoader(rows, BATCH_SIZE, shuffle=True, num_workers=threads))


def make_peer(folder, name, threads, window_bytes):
    """It reads its own Arrow copy of the file, whose making is not timed."""
    transform = make_transform(torchvision.transforms)
    rows = datasets.Dataset.from_parquet(str(folder / f"{name}.parquet"), cache_dir=folder / "cache")
    rows.set_transform(lambda batch: batch | {"image": [transform(image.convert("RGB")) for image in batch["image"]]})
    return repeat(
        torch.utils.data.DataLoader(rows, BATCH_SIZE, shuffle=True, num_workers=threads, persistent_workers=threads > 0)
    )


def measure(cases, count, rounds, clock):
    """For each round after the first epoch, the images a second of each case over one epoch."""

    def rate(batches):
        start = clock()
        for _ in range(steps := -(-count // BATCH_SIZE)):
            next(batches)
        return steps * BATCH_SIZE / (clock() - start)

    return [{name: rate(batches) for name, batches in cases.items()} for _ in range(1 + rounds)][1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder to take JPEGs from, instead of making them up")
    parser.add_argument("--images", type=int, default=6144)
    parser.add_argument("--window", type=float, default=0.125, help="as a part of the data")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--files", nargs="+", default=["plain", *COMPRESSED], choices=["plain", *COMPRESSED])
    parser.add_argument("--only", nargs="+", choices=(kinds := ["pipeline", "DataLoader", "datasets"]), default=kinds)
    parser.add_argument("--cpu-time", action="store_true", help="count the process's CPU time, on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    found = [path for path in sorted((options.photos or Path(os.devnull)).rglob("*")) if ".jp" in path.suffix.lower()]
    if not (jpegs := [path.read_bytes() for path in found[: options.images]] if options.photos else [*made_up_jpegs()]):
        sys.exit(f"there are no JPEGs in {options.photos}")
    datasets.disable_progress_bars()
    torch.set_num_threads(1)

    with tempfile.TemporaryDirectory() as name:
        size = write(folder := Path(name), jpegs, options.images)
        window_bytes = int(size * options.window)
        print(f"{options.images} JPEGs of {size / options.images / 1000:.0f} kB, a window of {window_bytes >> 20} MiB")

        def compare(make, names, rounds=options.rounds, threads=options.threads):
            cases = {name: make(folder, name, threads, window_bytes) for name in names}
            return measure(cases, options.images, rounds, clock)

        peer = None
        if "datasets" in options.only:
            # The clock of CPU time does not count workers.
            peer = compare(make_peer, ["plain"], 1, 0 if options.cpu_time else options.threads)[0]["plain"]
            print(f"datasets under torch's loader {peer:7.0f} images/s")
        for kind, make in ("pipeline", make_pipeline), ("DataLoader", make_loader):
            if kind not in options.only:
                continue
            rounds = compare(make, ["folder", *options.files])
            print(kind)
            for name in rounds[0]:
                own, ratios = [rates[name] for rates in rounds], [rates[name] / rates["folder"] for rates in rounds]
                print(
                    f"  {name:<10} {statistics.median(own):7.0f} images/s  {statistics.median(ratios):.2f}x the folder "
                    f"({min(ratios):.2f} to {max(ratios):.2f})"
                    + (f"  {statistics.median(own) / peer:.1f}x datasets" if peer else "")
                )


if __name__ == "__main__":
    main()
