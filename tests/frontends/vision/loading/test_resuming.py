"""A sampler resumes in its order, whatever it draws from, or its state is refused."""

import base64
import itertools
import json
import random
import signal
import sys
import types
import weakref
import zlib

import numpy as np
import pytest
import torch
from torch.utils import data

from stoker import DataLoader
from stoker._frontends.vision.loading.cursor import Cursor
from stoker._frontends.vision.loading.state import compute_fingerprint
from tests.support import samplers
from tests.support.interrupts import interrupt_at
from tests.support.loading import labels_of, numbered_set, write_numbered
from tests.support.samplers import GENERATORS, SIZE, Eager, Endless, Lazy, ShufflesInPlace, seed_all

pytestmark = pytest.mark.filterwarnings("error:DataLoader")


def own():
    return torch.Generator().manual_seed(random.getrandbits(32))


SAMPLERS = {
    **{f"lazy {kind}": lambda kind=kind: Lazy(kind) for kind in GENERATORS},
    **{f"eager {kind}": lambda kind=kind: Eager(kind) for kind in ("torch", "default_rng")},
    **{name: getattr(samplers, name) for name in ("FromModule", "CountsFirst", "CountsLast", "MakesItsGenerator")},
    **{name: getattr(samplers, name) for name in ("ShufflesInPlace", "DrawsLate", "KeepsItsPlace", "Interleaves")},
    "replacement": lambda: data.RandomSampler(range(SIZE), True, SIZE, torch.default_generator),
    "weighted": lambda: data.WeightedRandomSampler(range(SIZE), SIZE, generator=own()),
    "batches: Balanced": samplers.Balanced,
    "batches: Grouped": lambda: samplers.Grouped(Lazy("numpy"), 3, False),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return numbered_set(write_numbered(tmp_path_factory.mktemp("numbered")), "engine")


def make(name, seed, dataset=range(SIZE), base=DataLoader, **options):
    seed_all(seed)
    if name.startswith("batches"):
        return base(dataset, batch_sampler=SAMPLERS[name](), **options)
    return base(dataset, 3, sampler=SAMPLERS[name](), **options)


def listed(batch):
    return labels_of([batch])[0] if isinstance(batch, list) else batch.tolist()


def run(loader, first_epoch=0, step=lambda: None, stops=None):
    """The batches up to the end of the third epoch. `stops` gets each state, with where it leaves the loop."""
    batches = []

    def save(epoch):
        if stops is not None:
            stops.append((json.dumps(loader.state_dict()), epoch, len(batches)))

    save(first_epoch)
    for epoch in range(first_epoch, 3):
        epoch_batches = iter(loader)
        save(epoch)
        for batch in epoch_batches:
            batches.append(listed(batch))
            step()
            save(epoch)
        save(epoch + 1)
    return batches


def restored(loader, state):
    loader.load_state_dict(json.loads(state) if isinstance(state, str) else state)
    return loader


def stop_after(loader, count, step=lambda: None):
    batches = iter(loader)
    for _ in range(count):
        next(batches)
        step()
    return loader.state_dict(), batches


@pytest.mark.parametrize("name", SAMPLERS)
def test_it_resumes_in_torchs_order(name, folder):
    """The engine asks the sampler ahead of the loop, and calls of a data set do not."""
    unbroken = run(make(name, 0, folder), stops=(stops := []))
    assert unbroken == run(make(name, 0, base=data.DataLoader))
    prefix = dict.fromkeys(["identity"], make(name, 0).state_dict()["identity"])
    for state, epoch, done in stops[0:9:2]:
        loader = restored(make(name, done + 1), json.loads(state) | prefix)
        assert run(loader, epoch) == unbroken[done:]
        assert len(state) < 48_000


@pytest.mark.parametrize("name", ["lazy torch", "lazy RandomState", "CountsLast", "DrawsLate", "MakesItsGenerator"])
def test_a_restored_loader_can_be_saved_and_restored_again(name):
    unbroken = run(make(name, 0), stops=(stops := []))
    state, epoch, done = stops[3]
    run(loader := restored(make(name, 1), state), epoch, stops=(later := []))
    assert [stop[0] for stop in later[:2]] == [state, state]
    for state, epoch, more in later[2:9:2]:
        assert run(restored(make(name, 2), state), epoch) == unbroken[done + more :]
        assert run(restored(loader, state), epoch) == unbroken[done + more :]
    assert run(restored(loader, stops[0][0])) == unbroken


@pytest.mark.slow
def test_the_number_of_workers_may_change():
    name = "lazy numpy"
    for before, after in (0, 1), (1, 0):
        state, batches = stop_after(make(name, 0, num_workers=before), 1)
        expected = [batch.tolist() for batch in batches]
        assert [batch.tolist() for batch in restored(make(name, 1, num_workers=after), state)] == expected


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_an_endless_sampler_resumes(on_error):
    def endless(seed):
        seed_all(seed)
        return DataLoader(range(SIZE), 16, sampler=Endless("random"), on_error=on_error)

    state, batches = stop_after(endless(0), 5)
    expected = [batch.tolist() for batch in itertools.islice(batches, 70)]
    assert [batch.tolist() for batch in itertools.islice(restored(endless(1), state), 70)] == expected


def test_the_loop_may_draw_from_other_generators_or_after_the_sampler():
    for name in "lazy random", "eager torch":
        unbroken = run(make(name, 0), step=lambda: torch.rand(5), stops=(stops := []))
        for state, epoch, done in stops[2:9]:
            assert run(restored(make(name, 1), state), epoch, lambda: torch.rand(5)) == unbroken[done:]


def test_draws_between_loading_and_the_loop_do_not_change_the_rest():
    state, batches = stop_after(make("lazy torch", 0), 1)
    expected = [batch.tolist() for batch in batches]
    loader = restored(make("lazy torch", 1), state)
    torch.rand(5)
    assert [batch.tolist() for batch in loader] == expected


def test_a_generator_that_the_sampler_does_not_use_is_left_alone():
    state, _ = stop_after(make("lazy Random", 0, generator=torch.Generator()), 1)
    loader = make("lazy Random", 1, generator=torch.Generator())
    seed_all(2)
    list(restored(loader, state))
    numbers = torch.rand(1), random.random(), np.random.rand()
    seed_all(2)
    assert numbers == (torch.rand(1), random.random(), np.random.rand())


def test_a_generator_that_is_shared_with_the_loop_is_refused():
    loader = make("lazy numpy", 0)
    with pytest.warns(UserWarning, match="likely to be refused.*numpy.random"):
        state, batches = stop_after(loader, 2, np.random.rand)
    resumed = restored(make("lazy numpy", 1), state)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"another order.*numpy\.random as it goes.*generator of its own"):
            iter(resumed)
    list(batches)
    state, expected = loader.state_dict(), run(loader, 1, np.random.rand)
    assert run(restored(resumed, state), 1, np.random.rand) == expected


def test_sharing_that_starts_after_the_state_needs_the_same_read_ahead():
    state, batches = stop_after(make("lazy numpy", 0), 1, np.random.rand)
    expected = [batch.tolist() for batch in batches]
    assert [batch.tolist() for batch in restored(make("lazy numpy", 1), state)] == expected
    with pytest.raises(ValueError, match="depends on num_workers"):
        next(iter(restored(make("lazy numpy", 1, on_error="skip"), state)))


class Keyed:
    def __getitem__(self, key):
        return 0


@pytest.mark.parametrize("wrap", [int, str, lambda n: n / 2**33, lambda n: ("a", n), lambda n: {"index": n}])
def test_an_unseeded_source_is_refused_whatever_the_keys_are(wrap):
    class Unseeded:
        def __iter__(self):
            yield from (0, 0)
            yield from (wrap(random.SystemRandom().getrandbits(32)) for _ in range(4))

    state, _ = stop_after(DataLoader(Keyed(), 2, sampler=Unseeded()), 2)
    with pytest.raises(ValueError, match="another order"):
        iter(restored(DataLoader(Keyed(), 2, sampler=Unseeded()), state))


class Continues:
    def __init__(self):
        self.stream = itertools.cycle(range(5000))

    def __iter__(self):
        return itertools.islice(self.stream, 3000)


@pytest.mark.parametrize(("kind", "name"), [(lambda: ShufflesInPlace(5000), "indices"), (Continues, "stream")])
def test_what_a_state_cannot_hold_is_reported_after_the_first_epoch(kind, name):
    def large():
        return DataLoader(range(5000), 1000, sampler=kind(), collate_fn=list)

    state, batches = stop_after(loader := large(), 2)
    expected, between = list(batches), loader.state_dict()
    later, _ = stop_after(loader, 1)
    assert list(restored(large(), state)) == expected
    if name == "indices":
        with pytest.warns(UserWarning, match=r"cannot hold sampler\.sampler\.indices"):
            assert sorted(itertools.chain(*restored(large(), between))) == list(range(5000))
    for refused in [later] if name == "indices" else [between, later]:
        with pytest.raises(ValueError, match=rf"goes on with the sampler\.sampler\.{name}"):
            iter(restored(large(), refused))


class Ranked(data.DistributedSampler):
    def __init__(self, rank, reseeds):
        super().__init__(range(40), 2, rank)
        self.rng, self.reseeds = random.Random(rank), reseeds

    def __iter__(self):
        if self.reseeds:
            self.rng.seed(self.rank)
        return iter(self.rng.sample(range(self.rank, 40, 2), 20))


def test_another_ranks_state_serves_only_if_the_order_needs_none_of_its_own():
    def ranked(rank, reseeds):
        return DataLoader(range(40), 5, sampler=Ranked(rank, reseeds), collate_fn=list)

    assert list(restored(ranked(1, True), stop_after(ranked(0, True), 1)[0])) == list(ranked(1, True))[1:]
    with pytest.raises(ValueError, match="a state for each rank"):
        iter(restored(ranked(1, False), stop_after(ranked(0, False), 1)[0]))
    list(first := ranked(0, False))
    with pytest.warns(UserWarning, match="rng is not restored from rank 0"):
        restored(ranked(1, False), first.state_dict())


class Wrapper(data.DistributedSampler):
    """As trainers write them: without torch's attributes, and with the sampler inside a data set."""

    def __init__(self):
        self.dataset = types.SimpleNamespace(_sampler=Lazy("default_rng"))

    def __iter__(self):
        return iter(self.dataset._sampler)


def test_a_sampler_inside_a_trainers_wrapper_resumes(monkeypatch):
    monkeypatch.setitem(SAMPLERS, "wrapper", Wrapper)
    state, batches = stop_after(make("wrapper", 0), 2)
    assert [batch.tolist() for batch in restored(make("wrapper", 1), state)] == [batch.tolist() for batch in batches]


@pytest.mark.parametrize("ahead", [0, 2])
def test_version_1_resumes_a_sampler_that_draws_as_it_goes(ahead):
    def get_states():
        return [base64.b64encode(torch.get_rng_state().numpy()).decode()]

    unbroken = run(make("lazy torch", 0))
    batches, at_start = make("lazy torch", 0, base=data.DataLoader), get_states()
    list(itertools.islice(batches, 1 + ahead))
    state = {"format": "stoker loader state", "version": 1, "generators": get_states(), "epoch_generators": at_start}
    state |= {"sampler_epoch": None, "batches": 1, "digest": zlib.crc32(np.array(unbroken[0]))}
    loader = make("lazy torch", 1)
    assert run(restored(loader, state | {"identity": compute_fingerprint(loader, 1)})) == unbroken[1:]


@pytest.mark.parametrize("name", ["lazy numpy", "CountsLast", "weighted", "batches: Balanced"])
def test_an_interrupt_inside_the_sampler_changes_nothing(name):
    def finish(loader, cursor):
        requests = itertools.takewhile(bool, map(cursor.get_request, itertools.count()))
        return [request.indices for request in requests], run(loader, 2)

    def start():
        loader = make(name, 0)
        loader._cursor = Cursor(loader, None)
        return loader, loader._cursor

    expected = finish(*start())
    for point in itertools.count(0, 53):
        loader, cursor = start()
        with interrupt_at(point) as probe:
            cursor.get_request(9)
        state = loader.state_dict()
        assert finish(loader, cursor) == expected, probe.where
        loader = restored(make(name, 1), state)
        assert run(loader, 1) == expected[0] + expected[-1], probe.where
        if not probe.fired:
            break
    assert point > 0


def test_an_interrupt_outside_the_sampler_does_not_start_it_again():
    batches = [[0, 1], [2, 3], [4]]
    for point in itertools.count():
        loader = DataLoader(range(5), batch_sampler=iter(batches))
        cursor = Cursor(loader, None)
        with interrupt_at(point) as probe:
            cursor.get_request(1)
        assert [cursor.get_request(number).indices for number in range(3)] == batches, probe.where
        if not probe.fired:
            break
    assert point > 10


def test_ctrl_c_waits_for_a_sampler_that_could_not_be_started_again():
    class Signals(ShufflesInPlace):
        def __iter__(self):
            for count, index in enumerate(super().__iter__()):
                if count == 2500:
                    signal.raise_signal(signal.SIGINT)
                yield index

    previous, delivered = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        batches = iter(DataLoader(range(5000), 1000, sampler=(sampler := Signals(5000)), collate_fn=list))
        with pytest.raises(KeyboardInterrupt):
            delivered.extend(itertools.chain.from_iterable(batches))
    finally:
        assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert [*delivered, *itertools.chain.from_iterable(batches)] == sampler.indices


def test_a_state_from_before_the_first_batch_has_the_epochs_order():
    state, batches = stop_after(DataLoader(range(50), 25, True, collate_fn=list), 0)
    assert list(batches) == list(restored(DataLoader(range(50), 25, True, collate_fn=list), state))


def refuse(*arguments):
    raise AssertionError("the loader has called it")


class Untouchable:
    __slots__ = ()
    __class__, __getattr__ = property(refuse), refuse


class LazyList(list):
    __getitem__ = __iter__ = refuse


class OwnRandom(random.Random):
    getstate = refuse

    def __init__(self, seed):
        super().__init__(seed)


def test_whatever_else_a_sampler_holds_does_no_harm():
    def holding(seed):
        loader = make("eager torch", seed)
        loader.sampler.log, loader.sampler.text, loader.sampler.own = sys.__stderr__, "a" * 10**6, OwnRandom(1)
        tensors = torch.empty(2, device="meta"), torch.nn.UninitializedParameter(), np.longdouble(1)
        for number, value in enumerate([Untouchable(), LazyList([1]), weakref.proxy(Keyed()), 10**5000, *tensors]):
            setattr(loader.sampler, f"other{number}", value)
        return loader

    unbroken = run(holding(0), stops=(stops := []))
    for state, epoch, done in stops[3], stops[6]:
        assert run(restored(holding(1), state), epoch) == unbroken[done:]


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor, lambda items: dict(enumerate(items))])
def test_what_the_loop_shares_with_the_sampler_stays_shared(kind):
    class Mining:
        def __init__(self):
            self.losses, self.order, self.calls = kind([0] * SIZE), [*range(SIZE)], np.int64(0)
            self.indices = self.order

        def __iter__(self):
            self.order, self.calls = sorted(self.indices, key=lambda index: -self.losses[index]), self.calls + 1
            return iter(self.order)

    loader = DataLoader(range(SIZE), 5, sampler=Mining())
    for count in 1, 2:
        for _ in loader:
            loader.sampler.losses[7] += count
    losses = (sampler := Mining()).losses
    restored(DataLoader(range(SIZE), 5, sampler=sampler), loader.state_dict())
    assert sampler.losses is losses and losses[7] == 6
    assert (sampler.order[0], sampler.indices, repr(sampler.calls)) == (7, [*range(SIZE)], repr(np.int64(2)))


def test_a_state_sets_no_property_and_no_method():
    class Guarded(Eager):
        guard = property(refuse, refuse)

    loader = DataLoader(range(SIZE), SIZE, sampler=Guarded("torch"))
    (state := loader.state_dict())["variables"] |= {
        f"sampler.sampler.{name}": "value:1" for name in ("guard", "__iter__")
    }
    assert len(list(restored(loader, state))) == 1 and "__iter__" not in vars(loader.sampler)
