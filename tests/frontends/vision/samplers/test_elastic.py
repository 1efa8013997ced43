"""The order, the last steps and the epochs of an `ElasticSampler`."""

import collections
import itertools
import pickle
import warnings

import pytest
from torch.utils import data

from stoker import DataLoader
from stoker._frontends.vision.loading.twin import make_twin
from stoker._frontends.vision.samplers.steps import Steps
from stoker.samplers import ElasticSampler
from tests.support.clusters import Cluster, flatten


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    monkeypatch.delenv("RANK", raising=False)
    monkeypatch.delenv("WORLD_SIZE", raising=False)


def indices_of(loader):
    return flatten(batch.tolist() for batch in loader)


@pytest.mark.parametrize("pad", [False, True])
def test_steps_cover_each_position_once_and_pad_only_where_they_must(pad):
    for count, ranks, batch_size in itertools.product(range(40), (1, 3, 4), (1, 2, 5)):
        steps = Steps(count, ranks, batch_size, False, pad)
        counts = [steps.count_steps(rank) for rank in range(ranks)]
        parts = [steps.find_positions(s, rank) for s in range(counts[0]) for rank in range(ranks) if s < counts[rank]]
        padding = -count % ranks if pad and (batch_size == 1 or count < ranks) else 0
        assert flatten(parts) == list(range(count + padding)) and all(0 < len(part) <= batch_size for part in parts)
        assert counts[0] == -(-count // (ranks * batch_size)) and min(counts) >= counts[0] - (not pad)


def test_the_last_global_batches():
    def sizes(size, batch_size=3, **options):
        cluster = Cluster(range(size), 4, batch_size, **options)
        lengths, by_rank = [len(loader) for loader in cluster.loaders], cluster.run()
        assert lengths == list(map(len, by_rank))
        return [[len(batch) for batch in batches] for batches in by_rank]

    assert sizes(19) == [[3, 2], [3, 2], [3, 2], [3, 1]]
    assert sizes(14) == [[2, 2], [2, 2], [2, 2], [1, 1]]
    assert sizes(14, pad=False) == [[3, 1], [3, 1], [3], [3]]
    assert sizes(23, drop_last=True) == sizes(23, loading={"drop_last": True}) == [[3]] * 4
    assert Cluster(range(6), 4, 1, shuffle=False).join() == [[0, 1, 2, 3], [4, 5, 0, 1]]


def test_evaluation_has_each_sample_once_and_in_order():
    for size in 0, 2, 13:
        by_step = itertools.zip_longest(*Cluster(range(size), 4, 3, shuffle=False, pad=False).run(), fillvalue=())
        assert [int(index) for index in flatten(flatten(by_step))] == list(range(size))


@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"pad": False}])
def test_under_torchs_loader_it_deals_as_torchs_sampler_does(options):
    order = flatten(Cluster(range(601), 1, 601, seed=5).join())
    for rank in range(3):
        sampler = ElasticSampler(range(601), 3, rank, seed=5, **options)
        theirs = data.DistributedSampler(order, 3, rank, shuffle=False, drop_last=sampler.drop_last)
        expected = [order[position] for position in theirs] if sampler.pad else order[rank::3]
        assert len(sampler) == sampler.num_samples == len(expected)
        loader = data.DataLoader(range(601), 50, sampler=sampler)
        assert indices_of(loader) == expected
        second = indices_of(loader)
        sampler.set_epoch(0)
        twin = make_twin(loader)
        assert [indices_of(twin), indices_of(twin)] == [expected, second] != [expected] * 2


def test_a_finished_loop_moves_to_the_next_epoch_and_one_that_was_left_warns():
    loader = DataLoader(range(20), 4, sampler=(sampler := ElasticSampler(range(20))))
    next(iter(loader))
    with warnings.catch_warnings(action="error"):
        epochs = [indices_of(loader), indices_of(itertools.islice(loader, 5)), indices_of(loader)]
        assert len({*map(tuple, epochs)}) == 3 and sampler.epoch == 2
        sampler.set_epoch(1)
        assert indices_of(itertools.islice(loader, 2)) == epochs[1][:8]
    with pytest.warns(UserWarning, match="left early, so this one repeats epoch 1"):
        assert indices_of(loader) == epochs[1]
    batches = iter(loader)
    sampler.set_epoch(0, start=12)
    assert indices_of(batches) == epochs[0][12:]
    sampler.epoch = 2
    assert indices_of(loader) == epochs[2]


def test_a_plain_loop_that_was_left_warns():
    next(iter(loader := data.DataLoader(range(20), 4, sampler=ElasticSampler(range(20)))))
    with pytest.warns(UserWarning, match="repeats epoch 0"):
        list(loader)


def test_ranks_are_looked_up_when_they_are_used(monkeypatch):
    sampler = pickle.loads(pickle.dumps(ElasticSampler(range(9), shuffle=False)))
    assert list(sampler) == list(range(9))
    with pytest.raises(ValueError, match="give both num_replicas and rank"):
        len(ElasticSampler(range(9), 3))
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("RANK", "1")
    assert list(sampler) == [1, 4, 7]
    monkeypatch.setenv("RANK", "one")
    with pytest.raises(ValueError, match="RANK must be a whole number"):
        len(sampler)


def test_other_ways_of_batching_and_a_subclass():
    order = list(ElasticSampler(range(9)))
    assert list(DataLoader(range(9), None, sampler=ElasticSampler(range(9)))) == order
    loader = DataLoader(range(9), batch_sampler=data.BatchSampler(ElasticSampler(range(9)), 4, False))
    assert [batch.tolist() for batch in pickle.loads(pickle.dumps(loader))] == [order[:4], order[4:7], order[7:]]

    with pytest.raises(TypeError, match="pass it as sampler, not batch_sampler"):
        DataLoader(range(9), batch_sampler=ElasticSampler(range(9)))

    class Reversed(ElasticSampler):
        def __iter__(self):
            return reversed([*super().__iter__()])

    loader = DataLoader(range(9), 4, sampler=Reversed(range(9)))
    assert indices_of(loader) == order[::-1] and "used as a plain sampler" in loader.explain()
    next(batches := iter(loader))
    (resumed := DataLoader(range(9), 4, sampler=Reversed(range(9)))).load_state_dict(loader.state_dict())
    assert [indices_of(resumed), indices_of(resumed)] == [indices_of(batches), indices_of(loader)]


SIZES = 7, 0, 300, 45, 20
MIXED = data.ConcatDataset([range(1000 * part, 1000 * part + size) for part, size in enumerate(SIZES)])
WEIGHTS = [0.2, 0, 0.5, 0.3, 0]


def test_parts_come_by_weight_and_repeat_only_when_they_are_used_up():
    cluster = Cluster(MIXED, 2, 50, weights=WEIGHTS, epoch_size=530)
    epochs = [flatten(cluster.join()) for _ in range(3)]
    for epoch in epochs:
        assert collections.Counter(sample // 1000 for sample in epoch) == {0: 106, 2: 265, 3: 159}
    for part in 0, 2, 3:
        own, size = [sample for sample in flatten(epochs) if sample // 1000 == part], SIZES[part]
        passes = [own[start : start + size] for start in range(0, len(own), size)]
        assert all(len(set(each)) == len(each) for each in passes) and passes[0] != passes[1]


def test_a_mixture_survives_a_change_and_gives_no_rank_a_single_part():
    options = {"weights": [1, 0, 1, 0, 0], "epoch_size": 300}
    whole, first = Cluster(MIXED, 1, 100, **options), Cluster(MIXED, 8, 7, **options)
    seen = first.join(2)
    second = Cluster(MIXED, 6, 11, first.save(), **options)
    assert flatten(seen + second.join() + second.join()) == flatten(whole.join() + whole.join())
    assert 50 < sum(index < 7 for index in ElasticSampler(MIXED, 2, 0, **options)) < 100


def test_short_epochs_go_on_through_one_data_set():
    sampler = ElasticSampler(range(12), epoch_size=4)
    assert sorted([*sampler, *sampler, *sampler]) == list(range(12))


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (range(4), {"num_replicas": 2, "rank": 2}, "rank must be less than num_replicas"),
        (range(4), {"num_replicas": 0}, "num_replicas"),
        (range(4), {"seed": 0.5}, "seed"),
        (range(4), {"seed": None}, "seed"),
        (range(4), {"epoch_size": 0}, "epoch_size"),
        (range(0), {"epoch_size": 3}, "the data set is empty"),
        (iter([]), {}, "indices and a length"),
        (range(4), {"weights": [1]}, "parts of a ConcatDataset"),
        (MIXED, {"weights": [1, 2]}, "2 weights, but the ConcatDataset has 5 parts"),
        (MIXED, {"weights": "12345"}, "list of numbers"),
        (MIXED, {"weights": [1, 0, float("nan"), 1, 1]}, "must be finite"),
        (MIXED, {"weights": [1e308, 0, 1e308, 0, 0]}, "must be finite"),
        (MIXED, {"weights": [0] * 5}, "not all 0"),
        (MIXED, {"weights": [1] * 5}, "part 1 of the ConcatDataset is empty"),
    ],
)
def test_bad_arguments_are_refused(dataset, options, message):
    with pytest.raises((TypeError, ValueError), match=f"ElasticSampler: .*{message}"):
        ElasticSampler(dataset, **options)
