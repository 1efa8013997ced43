import random

import numpy as np
import pytest
import torch
from torch.utils import data

import stoker
from stoker import DataLoader
from tests.support.loading import bytes_of, numbered_set, write_numbered


def draw():
    # The second normal number of a pair is kept, and must not outlast a seed.
    numbers = random.random(), random.gauss(0, 1), np.random.rand(), np.random.randn(), stoker.sample_rng().random()
    return torch.tensor([torch.rand(()).item(), *numbers], dtype=torch.float64)


class Drawing(data.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return draw()


def collate_and_draw(samples):
    return data.default_collate(samples), draw()


def load(dataset, size=4, seed=0, **options):
    return DataLoader(dataset, size, generator=torch.Generator().manual_seed(seed), **options)


def test_draws_depend_on_seed_epoch_and_position_alone():
    loader = load(Drawing())
    first, second = torch.cat(list(loader)), torch.cat(list(loader))
    assert len(torch.cat([first, second, *load(Drawing(), seed=1)]).unique()) == 3 * first.numel()
    assert torch.equal(first, torch.cat(list(load(Drawing(), 5, num_workers=2, worker_init_fn=np.random.seed))))
    assert torch.equal(first, torch.stack(list(load(Drawing(), None))))
    assert torch.equal(first, torch.cat(list(load(data.Subset(data.ConcatDataset([Drawing()]), range(12)), 3))))


def test_numpy_and_torch_do_not_share_a_stream():
    class Raw(Drawing):
        def __getitem__(self, index):
            return int(torch.randint(2**16, ())), int(np.random.randint(2**16)), torch.initial_seed()

    ((ours, numpys, seeds),) = load(Raw(), 12)
    assert (ours != numpys).all() and seeds.dtype is torch.int64 and (seeds >= 0).all()


def test_a_collate_fn_draws_alike_with_and_without_workers():
    here, there = (bytes_of(load(Drawing(), collate_fn=collate_and_draw, num_workers=count)) for count in (0, 2))
    assert here == there and len({batch[1] for batch in here}) == 3


def test_resuming_is_exact_for_all_generators():
    loader = load(Drawing(), shuffle=True, collate_fn=collate_and_draw)
    next(epoch := iter(loader))
    (resumed := load(Drawing(), seed=5, shuffle=True, collate_fn=collate_and_draw)).load_state_dict(loader.state_dict())
    assert bytes_of(resumed) == bytes_of(epoch)


class DrawingStream(data.IterableDataset):
    def __iter__(self):
        first = draw()
        return (first if number == 0 else draw() for number in range(6))


@pytest.mark.parametrize("kind", ["called", "compiled", "stream", "failing"])
def test_the_callers_generators_are_put_back(tmp_path, kind):
    def collate(samples):
        assert draw() is not None and kind != "failing"

    def run(loader):
        torch.manual_seed(3), random.seed(3), np.random.seed(3)
        numbers = []
        for _ in range(3):
            numbers += torch.rand(()).item(), random.gauss(0, 1), np.random.randn()
            try:
                next(iter(loader))
            except AssertionError:
                assert kind == "failing"
        return numbers

    dataset = numbered_set(write_numbered(tmp_path), "engine") if kind == "compiled" else Drawing()
    assert run(load(DrawingStream() if kind == "stream" else dataset, collate_fn=collate)) == run([0])
    with pytest.raises(RuntimeError, match="sample_rng"):
        stoker.sample_rng()


def test_the_users_code_changes_no_number_of_a_compiled_loader(tmp_path):
    dataset = numbered_set(write_numbered(tmp_path), "engine")
    images = [batch[0] for batch in bytes_of(load(dataset))]
    assert [batch[0] for batch in bytes_of(load(dataset, num_workers=2, worker_init_fn=random.seed))] == images

    def collate(samples):
        return (*data.default_collate(samples), draw())

    dataset.target_transform = lambda target: draw()
    here, there = (bytes_of(load(dataset, collate_fn=collate, num_workers=count)) for count in (0, 2))
    assert here == there and [batch[0] for batch in here] == images
    assert len({batch[1] for batch in here} | {batch[2] for batch in here}) == 6


def test_a_stream_is_seeded_for_each_worker_and_epoch():
    def epochs(**options):
        loader = load(DrawingStream(), **options)
        return torch.stack([torch.cat(list(loader)) for _ in range(2)])

    assert torch.equal(epochs(), epochs(num_workers=1))
    for persistent in (False, True):
        numbers = epochs(num_workers=2, persistent_workers=persistent)
        assert len(numbers.unique()) == numbers.numel()
    # An epoch that was left early, after any number of prefetched batches, has no effect on the next.
    next(iter(loader := load(DrawingStream(), 1, num_workers=2, persistent_workers=True)))
    assert torch.equal(torch.cat(list(loader)).unique(), numbers[1].unique())


def test_a_stream_keeps_the_seed_of_worker_init_fn():
    class Sharded(data.IterableDataset):
        def __iter__(self):
            return iter(np.random.permutation(20)[data.get_worker_info().id :: 2])

    options = {"num_workers": 2, "persistent_workers": True, "worker_init_fn": lambda _: np.random.seed(7)}
    ours, theirs = (loader(Sharded(), None, **options) for loader in (DataLoader, data.DataLoader))
    for _ in range(2):
        assert list(ours) == list(theirs)
