"""Simulates a cluster's ranks in one process."""

import itertools
import json

import torch

from stoker import DataLoader
from stoker.samplers import ElasticSampler


class Cluster:
    """A loader for each rank. `loading` holds the loaders' options, and the other keywords are the samplers'."""

    def __init__(self, dataset, ranks, batch_size, state=None, loading=None, **options):
        samplers = (ElasticSampler(dataset, ranks, rank, **options) for rank in range(ranks))
        self.loaders = [DataLoader(dataset, batch_size, sampler=sampler, **loading or {}) for sampler in samplers]
        for loader in self.loaders if state else ():
            loader.load_state_dict(state)

    def run(self, steps=None):
        """One loop: for each rank, its batches."""
        return [list(itertools.islice(loader, steps)) for loader in self.loaders]

    def join(self, steps=None):
        """One loop's global batches, as lists. Of a batch with several fields, the first is taken."""
        by_step = zip(*self.run(steps), strict=True)
        return [torch.cat([b[0] if isinstance(b, list) else b for b in batches]).tolist() for batches in by_step]

    def save(self):
        return json.loads(json.dumps(self.loaders[0].state_dict()))


def flatten(batches):
    return [sample for batch in batches for sample in batch]
