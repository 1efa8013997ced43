"""The image cache, scaled decoding, and the seek index's hit rate, on a folder of class folders."""

import argparse
import multiprocessing
import statistics
import tempfile
from pathlib import Path

import numpy as np
from overheads import seconds_a_batch
from PIL import Image
from workloads import STD, pipeline

from stoker import _native, fn, pipeline_def
from stoker._io.codecs.seek_index import start_seek_index

SHARDS, EPOCHS, ROUNDS = 8, 6, 3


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


def run_rank(rank, photos, index_folder, barrier, counts):
    start_seek_index({"STOKER_SEEK_INDEX_DIR": index_folder})

    @pipeline_def(batch_size=len(photos) // SHARDS, num_threads=1, exec_pipelined=False)
    def define():
        files, _ = fn.readers.file(files=photos, shard_id=rank, num_shards=SHARDS, shuffle_after_epoch=True)
        return fn.decoders.image_random_crop(files)

    pipe, totals = define(), []
    for _ in range(EPOCHS):
        pipe.run()
        totals.append([_native.seek_index_counts()[name] for name in ("hits", "misses")])
        barrier.wait()
    counts.put(totals)


def hit_rates(photos, index_folder):
    context = multiprocessing.get_context("spawn")
    shared = (
        photos[: len(photos) // SHARDS * SHARDS],
        index_folder,
        context.Barrier(SHARDS),
        (counts := context.Queue()),
    )
    ranks = [context.Process(target=run_rank, args=(rank, *shared)) for rank in range(SHARDS)]
    for rank in ranks:
        rank.start()
    hits, misses = np.diff(sum(np.array(counts.get(timeout=600)) for _ in ranks), axis=0, prepend=0).T
    for rank in ranks:
        rank.join()
    return ", ".join(f"{share:.0%}" for share in hits / (hits + misses))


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
        print(f"Hits in each epoch of {SHARDS} reshuffled shards: {hit_rates(photos, '')}")
        print(f"With a shared folder: {hit_rates(photos, f'{scratch}/index')}")


if __name__ == "__main__":
    main()
