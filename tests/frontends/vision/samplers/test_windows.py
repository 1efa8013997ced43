"""The order for data sets that are cheap to read only in blocks."""

import numpy as np
import pytest
import torch
from torch.utils import data

from stoker import DataLoader
from stoker._frontends.vision.loading.iterator import _open_cursor
from stoker._io.readers.blocks import Blocks
from stoker.datasets import VisionDataset
from tests.support.clusters import Cluster, flatten


class Grouped(data.Dataset):
    """Its samples are their own numbers from `first` on, in blocks of 10."""

    def __init__(self, size=1205, window=8, first=0, bad=()):
        sizes = np.diff([*range(0, size, 10), size])
        self._blocks, self.first, self.bad = Blocks(sizes, np.full(len(sizes), 100), 100 * window), first, bad

    def __len__(self):
        return len(self._blocks)

    def __getitem__(self, index):
        if index in self.bad:
            raise OSError("bad")
        return self.first + range(len(self))[index]


class Wrapper(data.Dataset):
    def __init__(self, inner):
        self.inner = inner

    def __len__(self):
        return len(self.inner)

    def __getitem__(self, index):
        return self.inner[index]


def count_loads(samples, room):
    """How many blocks a cache of so many would load. Negative samples are in none."""
    held, loads = {}, 0
    for block in (sample // 10 for sample in samples if sample >= 0):
        loads += held.pop(block, True)
        held[block] = False
        if len(held) > room:
            del held[next(iter(held))]
    return loads


DATASETS = {
    "bare": Grouped(),
    "wrapped": Wrapper(Grouped()),
    "range": data.Subset(Grouped(), range(13, 1100, 2)),
    "split": data.random_split(Grouped(), [700, 505], torch.Generator().manual_seed(0))[0],
    "joined": data.Subset(data.ConcatDataset([Grouped(400), range(-95, 0), Grouped(300, first=400)]), range(5, 790)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DATASETS)
def test_shuffles_stay_within_a_window(name):
    dataset = DATASETS[name]
    everything = sorted(dataset[index] for index in range(len(dataset)))
    for loader in DataLoader(dataset, 200, shuffle=True), Cluster(dataset, 1, 20).loaders[0]:
        first, second = (torch.cat(list(loader)).tolist() for _ in range(2))
        assert sorted(first) == sorted(second) == everything and first != second
        assert count_loads(first, 16) < 1.15 * count_loads(everything, 1)
        assert "shuffled, and then the samples within a window" in loader.explain()


def test_ranks_read_blocks_of_their_own_and_resume_with_another_batch_size():
    dataset = Grouped()
    cluster = Cluster(dataset, 4, 12)
    assert sum(count_loads(torch.cat(batches).tolist(), 16) for batches in cluster.run()) < 1.3 * 121
    assert "8 stream(s) of row groups, and read each group about 1 time(s)" in cluster.loaders[0].explain()
    whole, first = Cluster(dataset, 1, 48).join(), Cluster(dataset, 8, 6)
    done = first.join(2)
    assert done == whole[:2]
    assert flatten(done + Cluster(dataset, 3, 100, first.save()).join()) == flatten(whole)
    with pytest.raises(ValueError, match="another window_bytes or row group size"):
        Cluster(Grouped(window=4), 1, 48, first.save())


@pytest.mark.slow
def test_a_large_cluster_gets_more_streams_than_fit_in_a_window():
    by_rank = [torch.cat(batches).tolist() for batches in Cluster(Grouped(4000, window=2), 16, 10).run()]
    assert sorted(flatten(by_rank)) == list(range(4000))
    assert sum(count_loads(samples, 4) for samples in by_rank) < 1.2 * 400


def test_each_part_of_a_mixture_keeps_its_window():
    cluster = Cluster(data.ConcatDataset([Grouped(400), range(-9, 0)]), 1, 200, weights=[2, 1], epoch_size=600)
    assert count_loads(flatten(cluster.join()), 10) == 40


def test_a_shuffled_loader_resumes():
    first, second = (DataLoader(Grouped(), 300, shuffle=True) for _ in range(2))
    next(batches := iter(first))
    second.load_state_dict(first.state_dict())
    assert torch.equal(torch.cat(list(second)), torch.cat(list(batches)))


@pytest.mark.filterwarnings("ignore:.*Skipped")
@pytest.mark.parametrize("is_elastic", [False, True])
def test_requests_announce_later_samples_and_take_substitutes_from_nearby(is_elastic):
    def make(dataset):
        skipping = {"on_error": "skip"}
        return (
            Cluster(dataset, 1, 8, loading=skipping).loaders[0]
            if is_elastic
            else DataLoader(dataset, 8, True, **skipping)
        )

    cursor = _open_cursor(make(Grouped()))
    request = cursor.get_request(3)
    assert request.upcoming == cursor.get_request(7).indices
    assert not _open_cursor(make(Grouped(window=1))).get_request(3).upcoming  # a batch is more than half a window
    assert len({index // 10 for index in request.substitute_pool}) <= 24
    samples = torch.cat(list(make(Grouped(200, window=1, bad=range(100))))).tolist()
    assert len(samples) == 200 and min(samples) >= 100


def test_a_sampler_that_jumps_between_blocks_gets_a_warning():
    loader = DataLoader(dataset := Grouped(), 8, sampler=data.DistributedSampler(dataset, 2, 0))
    with pytest.warns(UserWarning, match="DistributedSampler jumps between compressed row groups"):
        iter(loader)
    assert "jumps between" in loader.explain()


def test_a_data_set_without_blocks_may_ask_for_whole_batches_in_advance():
    class Remote(VisionDataset):
        _lookahead = 400

        def __len__(self):
            return 2000

    dataset = data.Subset(Remote("."), range(1500))
    for loader in DataLoader(dataset, 100, shuffle=True), Cluster(dataset, 2, 100).loaders[1]:
        cursor = _open_cursor(loader)
        assert cursor.get_request(1).upcoming == cursor.get_request(5).indices
