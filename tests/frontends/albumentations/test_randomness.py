import copy
import pickle
import random

import numpy as np
import pytest
import torch
from torch.utils import data

import stoker
import stoker.accel
import stoker.albumentations as A
from stoker._frontends.albumentations.randomness import RandomSource

SEEDS = pytest.mark.parametrize("seed", [None, 7])
IMAGE = np.full((1, 1), 0.5, np.float32)


def make(seed=None):
    return A.Compose([A.RandomGamma((10, 400), p=1)], seed=seed)


def draw(pipeline):
    return pipeline(image=IMAGE)["image"].item()


class Drawing(data.Dataset):
    """Each sample calls a pipeline twice, then one with another seed, and then one that is new."""

    def __init__(self, seed):
        self.pipeline, self.other = make(seed), make(seed and seed + 1)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return torch.tensor([draw(self.pipeline), draw(self.pipeline), draw(self.other), draw(make())])


class Streaming(data.IterableDataset):
    def __init__(self, seed):
        self.samples = Drawing(seed)

    def __iter__(self):
        return map(self.samples.__getitem__, range(6))


def load(dataset, loader=stoker.DataLoader, rank=None, **options):
    sampler = None if rank is None else data.DistributedSampler(dataset, 2, rank)
    return loader(dataset, 2, sampler=sampler, generator=torch.Generator().manual_seed(0), **options)


def run(loader, epochs=2):
    return torch.cat([batch for _ in range(epochs) for batch in loader])


def assert_all_differ(*draws):
    draws = torch.cat(draws)
    assert len(draws.unique()) == draws.numel()


def test_without_a_seed_pythons_generator_repeats_the_draws():
    pipeline, draws = make(), []
    for seed in 1, 1, 2:
        random.seed(seed)
        draws.append(draw(pipeline))
    assert draws[0] == draws[1] != draws[2]


def test_a_seed_gives_one_stream_that_copies_go_on_with():
    pipeline, state = make(3), random.getstate()
    first = draw(pipeline)
    copies = copy.deepcopy(pipeline), pickle.loads(pickle.dumps(pipeline))
    assert first == draw(make(np.int64(3))) != draw(pipeline) == draw(copies[0]) == draw(copies[1])
    assert random.getstate() == state


@pytest.mark.parametrize("shared", [1, 2])
def test_pipelines_with_one_seed_stay_in_step_if_one_has_more_parts(shared):
    image = np.arange(256, dtype=np.uint8).reshape(16, 16)
    moves = [lambda: A.RandomCrop(5, 5), A.HorizontalFlip][:shared]
    short, long = (A.Compose([make() for make in moves + more], seed=1) for more in ([], [A.RandomGamma, A.Blur]))
    for _ in range(9):
        np.testing.assert_array_equal(short(image=image)["image"], long(image=image, mask=image)["mask"])


@pytest.mark.parametrize("seed", [-1, 0.5, "1"])
def test_a_wrong_seed_is_named(seed):
    with pytest.raises(ValueError, match="seed must be"):
        RandomSource(seed)


def test_numpys_generator_follows_pythons_unless_it_is_given():
    first, second, given = RandomSource(1), RandomSource(1), np.random.default_rng(0)
    assert first.get_numpy().random() == second.get_numpy().random() != first.get_numpy().random()
    source = RandomSource().adopt(own := random.Random(2), given)
    assert source.begin_call() is own and source.get_numpy() is given


@SEEDS
def test_draws_differ_by_call_sample_epoch_and_rank(seed):
    assert_all_differ(*(run(load(Drawing(seed), rank=rank)) for rank in (0, 1)))
    assert torch.equal(run(load(dataset := Drawing(seed))), run(load(dataset)))


@SEEDS
def test_a_streams_draws_differ_by_item_epoch_and_rank(seed, monkeypatch):
    first = run(load(Streaming(seed)))
    assert torch.equal(first, run(load(Streaming(seed))))
    monkeypatch.setattr("stoker._frontends.vision.loading.samplers.get_process_rank", lambda: 1)
    assert_all_differ(first, run(load(Streaming(seed))))


@SEEDS
def test_a_resumed_loader_draws_what_an_unbroken_one_would(seed):
    loader, resumed = load(Drawing(seed)), load(Drawing(seed))
    next(epoch := iter(loader))
    resumed.load_state_dict(loader.state_dict())
    assert torch.equal(torch.cat(list(epoch)), run(resumed, 1))


@pytest.mark.parametrize("rank", [0, 1])
def test_the_ways_to_draw_alike_for_an_image_and_its_mask_hold_in_a_loader(rank):
    alike = make(5), make(5)

    class Pairs(Drawing):
        def __getitem__(self, index):
            draws, seed = [draw(pipeline) for pipeline in alike], random.random()
            for _ in range(2):
                random.seed(seed)
                draws.append(draw(self.pipeline))
            return torch.tensor(draws)

    draws = run(load(Pairs(None), rank=rank))
    assert torch.equal(draws[:, ::2], draws[:, 1::2])
    assert_all_differ(draws[:, ::2])


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"loader": data.DataLoader, "num_workers": 1}, marks=pytest.mark.slow)]
)
def test_seeding_inside_a_sample_counts_as_it_is(options):
    class Fixed(Drawing):
        def __getitem__(self, index):
            self.pipeline.set_random_seed(index)
            return torch.tensor([draw(self.pipeline), draw(make(index))])

    assert run(load(Fixed(None), **options)).tolist() == [[draw(make(index))] * 2 for index in range(6)] * 2


def test_one_seed_in_sample_after_sample_is_warned_of():
    class Repeating(Drawing):
        def __getitem__(self, index):
            return draw(make(42))

    with pytest.warns(UserWarning, match="64 samples in a row have seeded a pipeline with 42") as caught:
        assert len(run(load(Repeating(None)), 12).unique()) == 1
    assert len(caught) == 1


@pytest.mark.slow
@SEEDS
def test_the_number_of_workers_changes_no_draw(seed):
    assert torch.equal(run(load(Drawing(seed))), run(load(Drawing(seed), num_workers=2, persistent_workers=True)))


@pytest.mark.slow
@SEEDS
def test_under_accel_draws_differ_by_rank_and_not_by_workers(seed):
    stoker.accel.install()
    try:
        here, there, other = (
            run(load(Drawing(seed), data.DataLoader, rank, num_workers=workers))
            for rank, workers in [(0, 0), (0, 2), (1, 0)]
        )
    finally:
        stoker.accel.uninstall()
    assert torch.equal(here, there)
    assert_all_differ(here, other)


@pytest.mark.slow
def test_torchs_workers_and_epochs_do_not_repeat_a_seeds_draws():
    assert_all_differ(run(load(Drawing(7), data.DataLoader, num_workers=2)))
