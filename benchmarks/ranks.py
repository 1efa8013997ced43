"""The seek index's hit rate in each epoch, for eight ranks with reshuffled shards, on a folder of class folders."""

import argparse
import multiprocessing
import os

import numpy as np

import stoker
from stoker import fn

RANKS, EPOCHS = 8, 6


def run_pipeline(folder, rank):
    @stoker.pipeline_def(batch_size=1, num_threads=1, exec_pipelined=False)
    def define():
        shard = {"shard_id": rank, "num_shards": RANKS, "shuffle_after_epoch": True, "pad_last_batch": True}
        return fn.decoders.image_random_crop(fn.readers.file(file_root=folder, name="files", **shard)[0])

    pipe = define()
    while True:
        for _ in range(pipe.epoch_size("files") // RANKS):
            pipe.run()
        yield pipe.stats(reset=True)


def run_loader(folder, rank):
    from torch.utils.data import DistributedSampler

    transform = stoker.transforms.Compose([stoker.transforms.RandomResizedCrop(32), stoker.transforms.ToTensor()])
    dataset = stoker.datasets.ImageFolder(folder, transform)
    sampler = DistributedSampler(dataset, RANKS, rank)
    loader = stoker.DataLoader(dataset, 16, sampler=sampler, num_workers=1)
    while True:
        for _ in loader:
            pass
        yield loader.stats(reset=True)
        sampler.set_epoch(sampler.epoch + 1)


def run_rank(kind, folder, rank, barrier, results):
    epochs, counts = KINDS[kind](folder, rank), []
    for _ in range(EPOCHS):
        counts.append(next(epochs).seek_index["misses"])
        barrier.wait(600)
    results.put(counts)


def count_misses(kind, folder, groups):
    context = multiprocessing.get_context("spawn")
    barrier, results, ranks = context.Barrier(RANKS), context.Queue(), []
    for rank, group in enumerate(groups):
        os.environ["STOKER_SEEK_INDEX_GROUP"] = f"{os.getpid()} {kind} {group}"  # apart from other programs
        ranks.append(context.Process(target=run_rank, args=(kind, folder, rank, barrier, results)))
        ranks[-1].start()
    misses = sum(np.array(results.get(timeout=3600)) for _ in ranks)
    for rank in ranks:
        rank.join()
    return misses


KINDS = {"pipeline": run_pipeline, "loader": run_loader}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    folder = parser.parse_args().folder
    for title, kind, groups in [
        ("Pipelines, each with its own index", "pipeline", range(RANKS)),
        ("Pipelines", "pipeline", ["all"] * RANKS),
        ("DataLoaders", "loader", ["all"] * RANKS),
    ]:
        misses = count_misses(kind, folder, groups)
        print(f"{title}: {', '.join(f'{share:.1%}' for share in 1 - misses / misses[0])} of {misses[0]} files")


if __name__ == "__main__":
    main()
