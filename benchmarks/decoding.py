"""The image cache and scaled decoding, on a folder of class folders."""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from overheads import seconds_a_batch
from PIL import Image
from workloads import STD, pipeline

ROUNDS = 3


def rates(folder, workload, batch_size, batches, trade):
    """Images a second without the trade and with it, and the first batch of each in levels."""
    pipes = [pipeline("stoker", workload, folder, batch_size=batch_size, **options) for options in ({}, trade)]
    firsts = [pipe.run()[0].as_array() * np.reshape(STD, (3, 1, 1)) for pipe in pipes]
    rounds = [[], []]
    for _ in range(ROUNDS):
        for pipe, times in zip(pipes, rounds, strict=True):
            seconds_a_batch(pipe, batches // 3)  # also uses up what was prefetched during the other's turn
            times.append(seconds_a_batch(pipe, batches))
    return [batch_size / statistics.median(times) for times in rounds], firsts


def write_large(photos, folder):
    """Four files of 12 megapixels, each a mosaic of sixteen photos."""
    (folder / "large").mkdir()
    for number in range(4):
        mosaic = Image.new("RGB", (4000, 3000))
        for tile in range(16):
            photo = Image.open(photos[(16 * number + tile) % len(photos)]).convert("RGB")
            mosaic.paste(photo.resize((1000, 750)), (tile % 4 * 1000, tile // 4 * 750))
        mosaic.save(folder / "large" / f"{number}.jpg", quality=92)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    photos = sorted(map(str, folder.glob("*/*")))
    (plain, cached), _ = rates(folder, "train", 64, 45, {"image_cache_bytes": 2**30})
    print(f"train: {plain:.0f} images/s, and {cached:.0f} with the image cache")
    with tempfile.TemporaryDirectory() as scratch:
        write_large(photos, Path(scratch))
        for workload in ("train", "validate"):
            (plain, scaled), (exact, rough) = rates(scratch, workload, 8, 9, {"scaled_decoding": True})
            errors = np.abs(exact - rough)
            print(f"{workload} on 12 megapixels: {plain:.0f} images/s, and {scaled:.0f} with scaled decoding")
            rare, most = np.quantile(errors, [0.999, 1])
            print(f"  error in levels: mean {errors.mean():.2f}, 99.9% within {rare:.0f}, all within {most:.0f}")


if __name__ == "__main__":
    main()
