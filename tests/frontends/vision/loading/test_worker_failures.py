"""A batch that a dead or slow worker or the machine's trouble has kept from the caller is still to come."""

import contextlib
import errno
import gc
import os
import signal
import time
import weakref
from multiprocessing.connection import wait

import pytest
import torch
from torch.utils import data

from stoker import DataLoader
from stoker._core.trouble import make_machine_error
from stoker._frontends.vision.loading import torch_iterator

pytestmark = pytest.mark.slow


class Faulty(data.Dataset):
    """Calls `fail` for sample 4 once in all processes, and only after `allow`."""

    def __init__(self, folder, fail):
        self.folder, self.fail = folder, fail

    def allow(self):
        (self.folder / "go").touch()

    def __len__(self):
        return 8

    def __getitem__(self, index):
        if index == 4 and not (self.folder / "failed").exists():
            (self.folder / "waiting").touch()
            while not (self.folder / "go").exists():
                time.sleep(0.005)
            (self.folder / "failed").touch()
            self.fail()
        return index, os.getpid()


class FaultyStream(Faulty, data.IterableDataset):
    def __iter__(self):
        return map(self.__getitem__, range(8))


def numbers(batches):
    return [number for batch in batches for number in batch[0].tolist()]


def resume(loader):
    (resumed := DataLoader(range(8), 2)).load_state_dict(loader.state_dict())
    return torch.cat(list(resumed)).tolist()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def run_short():
    raise make_machine_error(errno.EMFILE, "photo.jpg")


@pytest.mark.parametrize(
    ("fail", "error", "options"),
    [
        (die, RuntimeError, {"num_workers": 2}),
        (die, RuntimeError, {"num_workers": 1, "persistent_workers": True}),
        (lambda: os._exit(0), RuntimeError, {"num_workers": 1}),
        (run_short, OSError, {"num_workers": 1}),
        (run_short, OSError, {"num_workers": 0}),
    ],
)
def test_the_awaited_batch_comes_after_a_failure(tmp_path, fail, error, options):
    loader = DataLoader(dataset := Faulty(tmp_path, fail), 2, **options)
    iterator = iter(loader)
    assert numbers([next(iterator), next(iterator)]) == [0, 1, 2, 3]
    with pytest.raises(error, match=r"DataLoader worker|photo.jpg"):
        dataset.allow()
        next(iterator)
    assert resume(loader) == [4, 5, 6, 7]
    outcome = next(iterator, None) if error is OSError else take_past_a_death(iterator)
    assert numbers([outcome, *iterator]) == [4, 5, 6, 7] and numbers(loader) == list(range(8))


def take_past_a_death(iterator):
    """If torch's handler has told of it before the call, the call tells it again."""
    try:
        return next(iterator)
    except RuntimeError:
        return next(iterator)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("error", [MemoryError, ConnectionError, KeyError])
def test_an_error_of_the_data_set_moves_on(tmp_path, workers, error):
    def fail():
        raise error("the data set's own")

    loader = DataLoader(dataset := Faulty(tmp_path, fail), 2, num_workers=workers)
    dataset.allow()
    iterator = iter(loader)
    with pytest.raises(error, match="own"):
        list(iterator)
    assert resume(loader) == numbers(iterator) == [6, 7]


@pytest.mark.parametrize("cls", [Faulty, FaultyStream])
def test_a_time_out_and_ctrl_c_to_the_worker_cost_nothing(tmp_path, cls):
    loader = DataLoader(dataset := cls(tmp_path, lambda: None), 2, num_workers=1, timeout=60)
    iterator = iter(loader)
    worker = int([next(iterator), next(iterator)][1][1][0])
    producer = iterator._epoch._producer
    waiter = producer._reader or producer._workers
    waiter._timeout = 0.01  # a short one from the start could pass on a busy machine
    with pytest.raises(RuntimeError, match="timed out"):
        next(iterator)
    waiter._timeout = 60
    os.kill(worker, signal.SIGINT)
    assert cls is FaultyStream or resume(loader) == [4, 5, 6, 7]
    dataset.allow()
    assert numbers(rest := list(iterator)) == [4, 5, 6, 7] and rest[-1][1][0] == worker


def test_a_stream_tells_of_a_death_and_ends_and_the_next_loop_works(tmp_path):
    loader = DataLoader(dataset := FaultyStream(tmp_path, die), 2, num_workers=1, persistent_workers=True)
    iterator = iter(loader)
    assert numbers([next(iterator), next(iterator)]) == [0, 1, 2, 3]
    errors = []
    for _ in range(6):
        try:
            dataset.allow()
            assert next(iterator, None) is None
        except RuntimeError as error:
            errors.append(str(error))
    assert len(errors) in (3, 4)  # torch's handler may tell of it first
    assert all("DataLoader worker" in error for error in errors) and errors[-1].endswith("next call ends this loop")
    assert numbers(loader) == list(range(8))


class Fatal(data.Dataset):
    """Sample 1 always kills its worker, and 0 is not done before that unless it is made alone."""

    def __len__(self):
        return 7

    def __getitem__(self, index):
        time.sleep(0.1 * (index == 0))
        return die() if index == 1 else index


@pytest.mark.parametrize("in_order", [True, False])
def test_only_the_batch_that_always_kills_its_worker_is_given_up(in_order):
    outcomes, notes = [], []
    loader, iterator = DataLoader(Fatal(), None, num_workers=2, in_order=in_order), None
    for _ in range(30):
        try:
            iterator = iter(loader) if iterator is None else iterator
            outcomes.extend(iterator)
        except RuntimeError as error:
            notes += getattr(error, "__notes__", [])
    assert sorted(outcomes) == [0, 2, 3, 4, 5, 6] and len(notes) == 1 and "goes on without it" in notes[0]


def test_leaving_a_loop_does_not_wait_for_a_busy_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(torch_iterator, "_LEAVING_SECONDS", 0.01)
    dataset = Faulty(tmp_path, lambda: None)
    iterator = iter(DataLoader(dataset, 2, num_workers=1))
    next(iterator), next(iterator)
    (worker,) = iterator._epoch._producer._workers._workers
    while not (tmp_path / "waiting").exists():
        time.sleep(0.005)
    del iterator
    dataset.allow()
    assert wait([worker.sentinel], 60) and (tmp_path / "failed").exists()  # it has finished its sample


def test_a_death_between_loops_is_made_good(tmp_path):
    loader = DataLoader(dataset := Faulty(tmp_path, lambda: None), 2, num_workers=1, persistent_workers=True)
    dataset.allow()
    (worker,) = {int(batch[1][0]) for batch in loader}
    with pytest.raises(RuntimeError, match="killed by signal"):
        os.kill(worker, signal.SIGKILL)
        time.sleep(60)
    assert numbers(loader) == list(range(8))


def test_a_forked_child_gets_workers_of_its_own(tmp_path):
    loader = DataLoader(dataset := Faulty(tmp_path, lambda: None), 2, num_workers=1)
    dataset.allow()
    next(iterator := iter(loader))
    if (child := os.fork()) == 0:
        try:
            os._exit(numbers(iterator) != [2, 3, 4, 5, 6, 7])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0 and numbers(iterator) == [2, 3, 4, 5, 6, 7]


def test_workers_end_by_themselves_when_their_loop_is_collected_in_a_cycle():
    next(iterator := iter(DataLoader(range(8), 2, num_workers=1)))
    (worker,) = iterator._epoch._producer._workers._workers
    iterator.cycle, worker.terminate = iterator, worker.kill  # torch's last resort would look like a good end
    del iterator
    gc.collect()
    worker.join(60)
    assert worker.exitcode == 0


def test_an_error_from_a_worker_does_not_keep_its_loop_alive():
    iterator = iter(DataLoader(range(8), 2, num_workers=1, collate_fn=lambda samples: 1 / 0))
    reference = weakref.ref(iterator._epoch)
    gc.disable()
    try:
        with contextlib.suppress(ZeroDivisionError):
            next(iterator)
        del iterator
        assert reference() is None
    finally:
        gc.enable()
