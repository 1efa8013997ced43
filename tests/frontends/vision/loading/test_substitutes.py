"""A long run of bad samples does not make a loader give up, and substitutes are the sampler's own."""

import itertools
import pickle

import pytest
import torch
from torch.utils import data

import stoker
from stoker import DataLoader
from stoker._frontends.vision.loading.cursor import Cursor
from stoker._frontends.vision.loading.substitutes import SubstitutePools
from tests.support.loading import labels_of, numbered_set, write_numbered

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")

SIZE = 3000
EVEN = range(0, 2 * SIZE, 2)  # the odd ones are held out
SAMPLERS = {
    "list": lambda: list(EVEN),
    "generator": lambda: (index for index in EVEN),
    "endless": lambda: itertools.cycle(EVEN),
    "distributed": lambda: data.DistributedSampler(range(2 * SIZE), 2, 0, shuffle=False),
}
RUNS = {"start": range(4800), "middle": range(600, 5400), "end": range(1200, 6000)}


class Numbers:
    def __init__(self, bad):
        self.bad = bad

    def __len__(self):
        return 2 * SIZE

    def __getitem__(self, index):
        if index in self.bad:
            raise stoker.DataError("file", "bad")
        return index


def load(sampler, run, batch_size=4, **options):
    """Whole epochs of mostly bad samples are slow, so most tests take a few batches from the worst places."""
    return DataLoader(Numbers(run), batch_size, sampler=SAMPLERS[sampler](), on_error="skip", **options)


def take(batches, count):
    return [batch if isinstance(batch, int) else batch.tolist() for batch in itertools.islice(batches, count)]


@pytest.mark.parametrize(
    ("sampler", "batch_size"), [*itertools.product(SAMPLERS, [4]), ("list", 1), ("generator", None)]
)
def test_a_run_at_the_very_start(sampler, batch_size):
    batches = take(load(sampler, RUNS["start"], batch_size), 8)
    indices = batches if batch_size is None else list(itertools.chain(*batches))
    assert len(indices) == 8 * (batch_size or 1) and len(set(indices)) > len(indices) / 2
    assert set(indices) <= set(EVEN) - set(RUNS["start"])


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("run", ["middle", "end"])
def test_every_pool_has_good_samples_and_is_small(sampler, run):
    cursor = Cursor(loader := load(sampler, RUNS[run], 100), None)
    for request in map(cursor.get_request, range(SIZE // loader.batch_size)):
        pool = request.substitute_pool
        assert set(pool) <= set(EVEN) and len(pickle.dumps(request)) < 4000
        assert sum(index not in RUNS[run] for index in pool) >= 0.08 * len(pool)


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_substitutes_are_the_same_after_a_resume_and_with_workers(workers):
    def start(**options):
        return load("distributed", RUNS["start"], generator=torch.Generator(), **options)

    loader, states, unbroken = start(), [], []
    batches = iter(loader)
    for _ in range(4):
        states.append(loader.state_dict())
        unbroken += take(batches, 1)
    for done in 0, 2:
        (resumed := start(num_workers=workers)).load_state_dict(states[done])
        assert take(resumed, 4 - done) == unbroken[done:]


@pytest.mark.parametrize("sampler", [None, "generator"])
def test_a_compiled_data_set(tmp_path, sampler):
    dataset = numbered_set(write_numbered(tmp_path, 2), "engine")
    dataset.samples = [(str(tmp_path / "gone.png"), 0)] * 2400 + dataset.samples[1:] * 600
    loader = DataLoader(dataset, 2, sampler=sampler and iter(range(3000)), on_error="skip")
    assert labels_of(itertools.islice(loader, 3)) == [[1, 1]] * 3


@pytest.mark.parametrize("sampler", ["list", "generator", "endless"])
def test_it_still_gives_up_if_all_are_bad(sampler):
    with pytest.raises(stoker.DataError, match="gave up"):
        next(iter(load(sampler, range(2 * SIZE), 8)))


def test_an_endless_sampler_takes_little_memory_and_all_of_it_gives_substitutes():
    pools, count = SubstitutePools(None), 1_000_000
    for start in range(0, count, 1000):
        pools.add(start, range(start, start + 1000))
        if start == 499_000:
            early = pools.draw(1, 500_000, 500_000)
    assert len(pools._kept) < count / 10
    assert {index * 100 // count for index in pools.draw(1, count, count)} == set(range(100))
    assert pools.draw(1, 500_000, count) == early
