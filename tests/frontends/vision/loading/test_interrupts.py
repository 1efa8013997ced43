"""An interrupt, wherever it lands, neither loses nor repeats a batch, and a state saved after it agrees."""

import itertools
import random
import signal
import time
from functools import partial

import PIL.Image
import pytest
import torch
from PIL.PngImagePlugin import PngImageFile
from torch.utils import data

from stoker import DataLoader, accel
from stoker._lazy.contexts import _options
from stoker._runtime import interrupts
from tests.support.interrupts import count_points, interrupt_at
from tests.support.loading import bytes_of, numbered_set, write_numbered

POINTS = count_points(4)


class Draws(data.Dataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        return torch.tensor([index, random.random(), torch.rand(())]), index


class Counting(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        numbers = range(worker.id, 10, worker.num_workers) if worker else range(10)
        return iter([(torch.tensor(number), number) for number in numbers])


def collate(samples):
    return [*data.default_collate(samples), torch.rand(())]


def list_points(call, most=POINTS):
    with interrupt_at(10**9) as probe:
        call()
    return range(random.Random(0).randrange(step := max(1, probe.points // most)), probe.points, step)


def run_interrupted(loader, before, point, error=KeyboardInterrupt):
    """The batches up to an interrupt in the call after `before` batches, the iterator, and where it landed."""
    batches = list(itertools.islice(iterator := iter(loader), before))
    with interrupt_at(point, error) as probe:
        for batch in iterator:
            batches += [batch]
            break
    return batches, iterator, probe.where


WAYS = {
    "engine": lambda root: (numbered_set(root, "engine"), {"num_workers": 1}),
    "engine and collate_fn": lambda root: (numbered_set(root, "engine"), {"collate_fn": collate}),
    "caller": lambda root: (Draws(), {}),
    "caller with images": lambda root: (numbered_set(root, "caller"), {"on_error": "skip"}),
    "processes": lambda root: (Draws(), {"num_workers": 1, "persistent_workers": True}),
}
ALL_WAYS = [pytest.param(way, marks=[pytest.mark.slow] * (way == "processes")) for way in WAYS]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_numbered(tmp_path_factory.mktemp("numbered"))


def make_factory(root, way):
    dataset, options = WAYS[way](root)

    def make(**changes):
        generator = torch.Generator().manual_seed(3)
        return DataLoader(dataset, 2, True, generator=generator, **options | changes)

    return make, POINTS // 2 if way == "processes" else POINTS


@pytest.mark.parametrize("way", ALL_WAYS)
@pytest.mark.parametrize("before", [1, 5])
def test_the_loop_and_a_state_go_on_with_the_awaited_batch(root, way, before):
    make, most = make_factory(root, way)
    expected = bytes_of(itertools.chain(loader := make(), loader))
    list(itertools.islice(iterator := iter(make()), before))
    for point in list_points(partial(next, iterator, None), most):
        generators = torch.get_rng_state().tolist(), random.getstate()
        batches, iterator, where = run_interrupted(
            loader := make(), before, point, (KeyboardInterrupt, SystemExit)[point % 2]
        )
        assert PIL.Image.OPEN["PNG"][0] is PngImageFile, where
        assert generators == (torch.get_rng_state().tolist(), random.getstate()) and _options.get() is None, where
        (resumed := make(num_workers=0, persistent_workers=False)).load_state_dict(loader.state_dict())
        rest = itertools.islice(itertools.chain(resumed, resumed), 10 - len(batches))
        assert bytes_of([*batches, *rest]) == expected, where
        assert bytes_of([*batches, *iterator, *loader]) == expected, where


@pytest.mark.parametrize("way", ALL_WAYS)
def test_an_interrupted_start_is_as_if_it_had_not_been(root, way):
    make, most = make_factory(root, way)
    first = next(iterator := iter(loader := make()))
    state, expected = loader.state_dict(), bytes_of([first, *iterator])
    for is_resumed in (False, True):
        loader, kept = make(), []
        for point in list_points(lambda: kept.append(iter(loader)), max(1, most // 2)):  # noqa: B023
            loader = make()
            if is_resumed:
                loader.load_state_dict(state)
            with interrupt_at(point) as probe:
                kept = [loader.__iter__()]
            assert bytes_of(loader if probe.escaped else kept[0]) == expected[is_resumed:], probe.where


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_a_stream_goes_on(workers):
    expected = bytes_of(loader := DataLoader(Counting(), 2, num_workers=workers, persistent_workers=workers > 0))
    next(iterator := iter(loader))
    points = list_points(iterator.__next__)
    iterator.close()
    for point in points:
        batches, iterator, where = run_interrupted(loader, 1, point)
        assert bytes_of([*batches, *iterator]) == expected, where


@pytest.mark.slow
def test_batches_out_of_order_come_once_each():
    class Uneven(Draws):
        def __getitem__(self, index):
            time.sleep(0.02 * (index == 0))
            return index

    loader = DataLoader(Uneven(), None, num_workers=2, in_order=False)
    next(iterator := iter(loader))
    for point in list_points(iterator.__next__, POINTS // 2):
        batches, iterator, where = run_interrupted(loader, 2, point)
        assert sorted([*batches, *iterator]) == list(range(10)), where


@pytest.mark.parametrize("way", ["engine", "caller", pytest.param("processes", marks=pytest.mark.slow)])
def test_torchs_loader_goes_on_under_accel(root, way):
    make, most = make_factory(root, way)
    options = {"num_workers": int(way == "processes"), "generator": torch.Generator()}
    loader = data.DataLoader(make().dataset, 2, True, **options)

    def label(batches):
        return [batch[1].tolist() for batch in batches]

    options["generator"].manual_seed(0)
    expected = label([*loader, *loader])
    accel.install()
    try:
        next(iterator := iter(loader))
        for point in list_points(iterator.__next__, most):
            options["generator"].manual_seed(0)
            batches, iterator, where = run_interrupted(loader, 1, point)
            assert label([*batches, *iterator, *loader]) == expected, where
    finally:
        accel.uninstall()


class Once:
    """Calls `act` the first time that it is given `when`."""

    def __init__(self, when, act=lambda: signal.raise_signal(signal.SIGINT)):
        self.when, self.act = when, act

    def __call__(self, value):
        if value == self.when:
            self.when = None
            self.act()
        return value


def collect(iterator, *errors):
    outcomes = []
    for _ in range(12):
        try:
            outcomes.append(next(iterator).tolist())
        except StopIteration:
            break
        except errors as error:
            outcomes.append(type(error))
    return outcomes


class Calling(data.Dataset):
    def __init__(self, call):
        self.call = call

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return self.call(index)


def test_ctrl_c_in_the_data_set_or_the_sampler():
    class Sampler(data.Sampler):
        def __iter__(self):
            for index in range(6):
                yield once(index)

    once = Once(3)
    for loader in (DataLoader(Calling(Once(3)), 2), DataLoader(range(6), 2, sampler=Sampler())):
        assert collect(iter(loader), KeyboardInterrupt) == [[0, 1], KeyboardInterrupt, [2, 3], [4, 5]]


def test_a_signals_handler_saves_a_state_while_a_batch_is_made():
    def draw(index):
        return once(index) + torch.rand(())

    states, once = [], Once(3, lambda: signal.raise_signal(signal.SIGUSR1))
    loader, resumed = DataLoader(Calling(draw), 1, True), DataLoader(Calling(draw), 1, True)
    handler = signal.signal(signal.SIGUSR1, lambda *_: states.append(loader.state_dict()))
    try:
        values = torch.cat([*loader, *loader]).tolist()
    finally:
        signal.signal(signal.SIGUSR1, handler)
    resumed.load_state_dict(*states)
    assert torch.cat([*resumed, *resumed]).tolist() == values[[*map(int, values)].index(3) :]


def test_an_alarm_is_the_data_sets_error_only_if_it_was_set_in_there():
    def ring(*_):
        raise TimeoutError

    def make_iterator():
        return iter(DataLoader(Calling(Once(3, lambda: signal.raise_signal(signal.SIGALRM))), 2))

    handler, timer = signal.signal(signal.SIGALRM, ring), signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        assert collect(make_iterator(), TimeoutError) == [[0, 1], TimeoutError, [4, 5]]
        signal.alarm(1000)
        assert collect(make_iterator(), TimeoutError) == [[0, 1], TimeoutError, [2, 3], [4, 5]]
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


class Stream(data.IterableDataset):
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture(params=["stoker", "accel"])
def loader_class(request):
    if request.param == "accel":
        accel.install()
        request.addfinalizer(accel.uninstall)
    return DataLoader if request.param == "stoker" else data.DataLoader


def generate(call):
    return (call(number) for number in range(6))


def test_ctrl_c_waits_for_a_generator(loader_class):
    handler = signal.getsignal(signal.SIGINT)
    loaders = [loader_class(Stream(generate(Once(3))), 2)]
    if loader_class is data.DataLoader:  # stoker's starts a sampler again
        loaders.append(loader_class(range(6), 2, sampler=generate(Once(3))))
    for loader in loaders:
        assert collect(iter(loader), KeyboardInterrupt) == [[0, 1], KeyboardInterrupt, [2, 3], [4, 5]]
    assert signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_does_not_wait_for_a_stream_that_hangs(monkeypatch):
    def hang():
        signal.raise_signal(signal.SIGINT)
        time.sleep(60)

    monkeypatch.setattr(interrupts, "_MAX_DELAY", 0.01)
    iterator = iter(DataLoader(Stream(generate(Once(0, hang))), 2))
    with pytest.raises(KeyboardInterrupt):
        next(iterator)
    with pytest.raises(RuntimeError, match="an interrupt inside the IterableDataset ended the generator"):
        next(iterator)


def test_a_stream_that_an_interrupt_has_ruined_says_so_and_ends(loader_class):
    iterator = iter(loader_class(Stream(generate(Once(3, interrupt))), 2))
    assert collect(iterator, KeyboardInterrupt, RuntimeError) == [[0, 1], KeyboardInterrupt, *[RuntimeError] * 3]


def test_a_stream_tells_that_an_interrupt_may_have_cost_an_item():
    iterator = iter(DataLoader(Stream(map(Once(3, interrupt), range(6))), 2))
    assert collect(iterator, KeyboardInterrupt, RuntimeError) == [[0, 1], KeyboardInterrupt, RuntimeError, [2, 4], [5]]


def test_an_epoch_ends_only_when_the_caller_has_been_told():
    def finish():
        next(iterator := iter(loader := DataLoader(range(2), 2)))
        return loader, iterator

    for point in list_points(partial(next, finish()[1], None), 1000):
        loader, iterator = finish()
        with interrupt_at(point) as probe:
            next(iterator, None)
        (resumed := DataLoader(range(2), 2)).load_state_dict(loader.state_dict())
        assert len(list(resumed)) == (not probe.escaped), probe.where
