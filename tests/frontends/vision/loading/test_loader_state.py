import itertools
import json
import random
from pathlib import Path

import pytest
import torch
from torch.utils import data

import stoker
from stoker import DataLoader
from stoker.transforms import v2 as T
from tests.support.loading import WAYS, bytes_of, labels_of, numbered_set, options_for, write_numbered

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")

SAMPLING = {
    "shuffle": lambda dataset: {"shuffle": True},
    "generator": lambda dataset: {"shuffle": True, "generator": torch.Generator().manual_seed(random.getrandbits(32))},
    "replacement": lambda dataset: {"sampler": data.RandomSampler(dataset, True, 9, torch.Generator())},
    "distributed": lambda dataset: {"sampler": data.DistributedSampler(dataset, 1, 0)},
}


@pytest.fixture
def root(tmp_path):
    write_numbered(tmp_path)
    (tmp_path / "03/image3.png").write_bytes(b"")
    return tmp_path


def with_noise(image):
    return image + int(stoker.sample_rng().integers(100))


def loader_for(root, way, sampling="shuffle", **options):
    dataset = numbered_set(root, way)
    if way != "engine":
        dataset.transform.transforms.append(with_noise)
    return DataLoader(dataset, 4, on_error="skip", **SAMPLING[sampling](dataset), **options)


def run(loader, first_epoch=0):
    """The batches of epochs up to 2, and after each batch and each epoch the state and where that leaves the loop."""
    batches, stops = [], []
    for epoch in range(first_epoch, 2):
        getattr(loader.sampler, "set_epoch", int)(epoch)
        for batch in loader:
            batches += bytes_of([batch])
            stops.append((json.dumps(loader.state_dict()), epoch, len(batches)))
        stops.append((json.dumps(loader.state_dict()), epoch + 1, len(batches)))
    return batches, stops


@pytest.mark.parametrize("way", [*WAYS[:2], pytest.param(WAYS[2], marks=pytest.mark.slow)])
@pytest.mark.parametrize("sampling", SAMPLING)
def test_restored_at_any_step_it_gives_the_same_bytes(root, way, sampling):
    unbroken, stops = run(loader_for(root, way, sampling, **options_for(way)))
    for state, epoch, done in stops:
        torch.manual_seed(done)
        restored = loader_for(root, way, sampling, num_workers=int(way == "engine"))
        restored.load_state_dict(json.loads(state))
        assert json.dumps(restored.state_dict()) == state
        rest, later_stops = run(restored, epoch)
        assert rest == unbroken[done:]
        if later_stops:
            restored.load_state_dict(json.loads(later_stops[0][0]))
            assert run(restored, later_stops[0][1])[0] == rest[later_stops[0][2] :]
        assert len(state) < 32_000


def test_restoring_reads_no_earlier_file(root):
    loader = DataLoader(numbered_set(root, "engine"), 2, sampler=[0, 1, 2, 4])
    epoch = iter(loader)
    next(epoch)
    state = loader.state_dict()
    (root / "00/image0.png").unlink()
    loader.load_state_dict(state)
    assert bytes_of(loader) == bytes_of(epoch)


def test_another_loaders_state_is_refused(root):
    state = loader_for(root, "engine").state_dict()
    other = loader_for(root, "engine")
    other.dataset.transform.transforms[0] = T.RandomCrop(9)
    with pytest.raises(ValueError, match="another transform"):
        other.load_state_dict(state)
    with pytest.raises(ValueError, match="another batch size"):
        DataLoader(numbered_set(root, "engine"), 5).load_state_dict(state)
    loader = loader_for(root, "engine")
    for changes, message in (
        ({"version": 3}, "version 3"),
        ({"format": ""}, "must be"),
        ({"variables": {"torch": "torch:AAAA"}}, "damaged"),
    ):
        with pytest.raises(ValueError, match=message):
            loader.load_state_dict(state | changes)
    (root / "00/image0.png").rename(root / "00/renamed.png")
    with pytest.raises(ValueError, match="another data set"):
        loader_for(root, "engine").load_state_dict(state)


def test_a_sampler_that_cannot_be_repeated_is_noticed():
    order = [0, 1, 2, 3]
    loader = DataLoader("abcd", sampler=order)
    epoch = iter(loader)
    next(epoch)
    loader.load_state_dict(loader.state_dict())
    order.reverse()
    with pytest.raises(ValueError, match="another order"):
        iter(loader)


def test_one_ranks_state_serves_the_others():
    first, second = (DataLoader(range(12), 2, sampler=data.DistributedSampler(range(12), 2, rank)) for rank in (0, 1))
    expected = [batch.tolist() for batch in second]
    epoch = iter(first)
    next(epoch)
    second.load_state_dict(first.state_dict())
    assert [batch.tolist() for batch in second] == expected[1:]


def test_a_stored_state_of_version_1(tmp_path):
    loader = DataLoader(numbered_set(write_numbered(tmp_path), "engine"), 3, shuffle=True)
    loader.load_state_dict(json.loads(Path(__file__).with_name("loader_state_v1.json").read_text()))
    assert [labels_of(loader) for _ in range(2)] == [[[9, 8, 3], [5]], [[2, 4, 7], [0, 8, 9], [5, 3, 6], [1]]]


class HiddenEpoch:
    """A sampler that does not tell its epoch."""

    def __init__(self):
        self._shift = 0

    def set_epoch(self, epoch):
        self._shift = epoch

    def __len__(self):
        return 10

    def __iter__(self):
        return ((index + self._shift) % 10 for index in range(10))


@pytest.mark.parametrize("way", WAYS[:2])
@pytest.mark.parametrize(("sampling", "steps"), [*itertools.product(SAMPLING, [1, 3]), ("hidden epoch", 1)])
def test_set_epoch_may_come_between_iter_and_next(root, monkeypatch, way, sampling, steps):
    """That is Lightning's order, which also goes from an epoch's last batch straight to the next epoch."""
    monkeypatch.setitem(SAMPLING, "hidden epoch", lambda dataset: {"sampler": HiddenEpoch()})
    unbroken, stops = run(loader_for(root, way, sampling))
    state, _, done = stops[steps - 1]
    loader = loader_for(root, way, sampling)
    own_sampler = loader.sampler
    loader.load_state_dict(json.loads(state))
    epoch = iter(loader)
    assert json.dumps(loader.state_dict()) == state
    getattr(loader.sampler, "set_epoch", int)(steps // 3)
    assert bytes_of(epoch) == unbroken[done : 3 + steps // 3 * 3]
    assert loader.sampler is own_sampler


@pytest.mark.parametrize("way", WAYS[:2])
def test_a_late_set_epoch_draws_no_further_random_numbers(root, way):
    early, late = (loader_for(root, way, "distributed") for _ in range(2))
    torch.manual_seed(0)
    early.sampler.set_epoch(2)
    expected = bytes_of(early), torch.rand(1)
    torch.manual_seed(0)
    epoch = iter(late)
    late.sampler.set_epoch(2)
    assert (bytes_of(epoch), torch.rand(1)) == expected
