"""A loader with an `ElasticSampler`: its states and its random numbers."""

import itertools
import random
import tracemalloc
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils import data

import stoker
from stoker import DataLoader
from stoker import albumentations as A
from tests.frontends.vision.loading.test_interrupts import list_points, run_interrupted
from tests.support.clusters import Cluster, flatten
from tests.support.loading import numbered_set, write_numbered

pytestmark = pytest.mark.filterwarnings("ignore:.*Skipped")


@pytest.mark.slow
@pytest.mark.parametrize("size", [96, 99, 113])
def test_global_batches_do_not_depend_on_the_ranks_and_survive_a_change(size):
    whole = Cluster(range(size), 8, 3)
    epochs = whole.join(), whole.join()
    assert sorted(flatten(epochs[0])) == sorted(flatten(epochs[1])) == list(range(size)) and epochs[0] != epochs[1]
    for steps, (ranks, batch_size) in zip(range(len(epochs[0]) + 1), itertools.cycle([(4, 6), (6, 4), (1, 24)])):
        first = Cluster(range(size), 8, 3)
        done = first.join(steps)
        second = Cluster(range(size), ranks, batch_size, first.save())
        assert len(iter(second.loaders[0])) == len(second.loaders[0]) - steps
        assert (done + second.join(), second.join()) == epochs


def test_two_changes_of_the_batch_size_in_one_epoch_lose_and_repeat_nothing():
    seen, state = [], None
    for ranks, batch_size, steps in (8, 3, 2), (6, 5, 1), (4, 2, None):
        cluster = Cluster(range(131), ranks, batch_size, state)
        for loader in cluster.loaders:
            loader.sampler.set_epoch(0)
        seen += flatten(cluster.join(steps))
        state = cluster.save()
    assert seen == flatten(Cluster(range(131), 1, 131).join())
    assert (state["epoch"], state["place"]) == (1, [])
    sampler = Cluster(range(131), 1, 2, state).loaders[0].sampler
    sampler.set_epoch(1)
    with pytest.warns(UserWarning, match=r"set_epoch\(0\) drops the state that was loaded"):
        sampler.set_epoch(0)


class Drawing(data.Dataset):
    def __init__(self, size=26):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        if index % 5 == 0:
            raise OSError("bad")
        draws = random.random(), np.random.rand(), torch.rand(()).item(), stoker.sample_rng().random()
        return torch.tensor([index, *draws], dtype=torch.float64)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_numbered(tmp_path_factory.mktemp("numbered"), 14)
    (root / "04/image4.png").write_bytes(b"junk")
    return root


def make_dataset(kind, root):
    if kind == "own":
        return Drawing()
    if kind in ("engine", "caller"):
        return numbered_set(root, kind)
    steps = [A.RandomCrop(8, 8), A.HorizontalFlip(), A.ToTensorV2()]
    return stoker.datasets.ImageFolder(root, A.Compose(steps, seed=None if kind == "arrays" else 3))


@pytest.mark.parametrize("kind", ["own", "engine", "caller", "arrays", "seeded arrays"])
def test_draws_and_substitutes_follow_the_global_position(kind, root):
    dataset, skipping = make_dataset(kind, root), {"on_error": "skip"}
    before = torch.get_rng_state()
    whole = Cluster(dataset, 1, 6, loading=skipping)
    epochs = whole.join(), whole.join()
    assert torch.equal(before, torch.get_rng_state())
    assert epochs[0] != Cluster(dataset, 1, 6, loading=skipping, seed=1).join()
    torch.manual_seed(1)
    first = Cluster(dataset, 3, 2, loading=skipping)
    done = first.join(1)
    second = Cluster(dataset, 2, 3, first.save(), skipping)
    assert (done + second.join(), second.join()) == epochs


@pytest.mark.slow
def test_draws_differ_by_position_and_epoch_and_not_by_workers():
    dataset = data.Subset(Drawing(), [1] * 8)
    here, there = (Cluster(dataset, 2, 2, loading={"num_workers": count}, shuffle=False) for count in (0, 1))
    first, second = here.join(), here.join()
    assert there.join() == first
    assert len(set(flatten(flatten(first + second)))) == 1 + 2 * 8 * 4


@pytest.mark.parametrize("weights", [None, [1, 3]])
def test_ten_billion_samples_resume_at_a_late_step_in_little_memory(weights):
    dataset, skipping = data.ConcatDataset([Drawing(4 * 10**9), Drawing(6 * 10**9)]), {"on_error": "skip"}
    first = Cluster(dataset, 1, 8, loading=skipping, weights=weights)
    first.join(1)
    first.loaders[0].sampler.set_epoch(0, start=5)
    assert first.save()["place"] == [5]
    tracemalloc.start()
    try:
        first.loaders[0].sampler.set_epoch(3, start=9 * 10**9)
        next(batches := iter(first.loaders[0]))
        second = Cluster(dataset, 2, 4, first.save(), skipping, weights=weights)
        assert second.join(1) == [next(batches).tolist()]
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
    assert second.save()["place"] == [9 * 10**9 + 16] and len(second.loaders[1]) == 10**10 // 8


@pytest.mark.slow
def test_an_interrupt_neither_loses_a_batch_nor_an_epoch():
    whole = Cluster(range(6), 1, 2)
    expected = whole.join() + whole.join()

    for before in 2, 3:
        _, probed, _ = run_interrupted(Cluster(range(6), 1, 2).loaders[0], before - 1, 10**9)
        for point in list_points(partial(next, probed, None)):
            cluster = Cluster(range(6), 1, 2)
            batches, rest, _ = run_interrupted(cluster.loaders[0], before, point)
            done, resumed = [batch.tolist() for batch in batches], Cluster(range(6), 2, 1, cluster.save())
            assert done + [batch.tolist() for batch in rest] + cluster.join() == expected
            assert (done + resumed.join() + resumed.join())[:6] == expected


MIXED = data.ConcatDataset([range(5), range(7)])


@pytest.mark.parametrize(
    ("dataset", "options", "change", "message"),
    [
        (MIXED, {"seed": 1}, {}, "with seed 0, and this has 1"),
        (MIXED, {"shuffle": False}, {}, "with shuffle True"),
        (MIXED, {"weights": [1, 2]}, {}, r"with weights \[0.5, 0.5\]"),
        (MIXED, {"epoch_size": 9}, {}, "with epoch_size 12"),
        (data.ConcatDataset([range(7), range(5)]), {}, {}, "with sizes of parts"),
        (data.ConcatDataset([range(5), range(8)]), {}, {}, "with another data set"),
        (MIXED, {}, {"place": [13]}, "damaged: an epoch of 12 samples has no place"),
        (MIXED, {}, {"place": [-1]}, "damaged: its place"),
        (MIXED, {}, {"epoch": None}, "damaged: its epoch"),
        (MIXED, {}, {"version": 2}, "format version 2"),
    ],
)
def test_a_state_that_does_not_fit_is_refused(dataset, options, change, message):
    state = Cluster(MIXED, 1, 2, weights=[3, 3]).save()
    with pytest.raises(ValueError, match=message):
        Cluster(dataset, 1, 2, state | change, **{"weights": [1, 1]} | options)


def test_states_do_not_cross_between_kinds_of_samplers():
    plain = DataLoader(MIXED, 2)
    with pytest.raises(ValueError, match="another kind of sampler"):
        Cluster(MIXED, 1, 2, plain.state_dict())
    with pytest.raises(ValueError, match=r"a sampler from stoker\.samplers"):
        plain.load_state_dict(Cluster(MIXED, 1, 2).save())
