"""The tables of docs/samplers.md: what choosing indices costs, and how often ranks read a compressed row group.

python benchmarks/samplers.py
"""

import itertools
import time
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, Dataset, DistributedSampler

import stoker
from stoker._io.readers.blocks import Blocks
from stoker._io.readers.parquet import DEFAULT_WINDOW_BYTES
from stoker.samplers import ElasticSampler

IMAGE_BYTES = 108_000


class RowGroups(Dataset[int]):
    """Has the layout of compressed Parquet, and no data."""

    def __init__(self, groups: int, rows: int) -> None:
        self._blocks = Blocks(np.full(groups, rows), np.full(groups, rows * IMAGE_BYTES), DEFAULT_WINDOW_BYTES)

    def __len__(self) -> int:
        return len(self._blocks)


def make_numbers(count: int) -> Any:
    return range(count)


def list_batches(sampler: Any, batch_size: int) -> Any:
    return iter(stoker.DataLoader(sampler.dataset, batch_size, sampler=sampler).batch_sampler or ())


def time_sampler(name: str, sampler: Any) -> None:
    starts, costs = [], []
    for epoch in range(3):
        sampler.set_epoch(epoch)
        batches, before = list_batches(sampler, 256), time.process_time()
        next(batches)
        started = time.process_time()
        count = sum(map(len, itertools.islice(batches, 200)))
        starts.append(started - before)
        costs.append((time.process_time() - started) / count)
    print(f"{name}: {1e3 * min(starts):.2f} ms until the first batch, {1e6 * min(costs):.2f} µs a sample")


def count_reads(rows: int, ranks: int) -> float:
    """From up to eight of the ranks. Each is taken to hold a row group for as long as it needs it."""
    groups = max(8000 * ranks, 300_000) // rows
    dataset, tried = RowGroups(groups, rows), range(0, ranks, -(-ranks // 8))
    indices = (np.concatenate([*list_batches(ElasticSampler(dataset, ranks, rank), 64)]) for rank in tried)
    return float(np.mean([len(np.unique(own // rows)) for own in indices])) * ranks / groups


def main() -> None:
    for power in 7, 9, 10:
        time_sampler(f"10^{power} samples", ElasticSampler(range(10**power), 8, 3))
    for parts in 3, 100:
        mixed: Any = ConcatDataset([make_numbers(10**8)] * parts)
        time_sampler(f"{parts} parts by weight", ElasticSampler(mixed, 8, 3, weights=range(1, parts + 1)))
    time_sampler("DistributedSampler, 10^7 samples", DistributedSampler(make_numbers(10**7), 8, 3))
    for rows in 100, 1000:
        reads = (f"{count_reads(rows, ranks):.1f} on {ranks}" for ranks in (1, 8, 256, 4096))
        print(f"reads of a group of {rows} rows, by the number of ranks:", ", ".join(reads))


if __name__ == "__main__":
    main()
