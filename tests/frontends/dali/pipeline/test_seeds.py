"""What a resized run does when a state lacks the other ranks' seeds."""

import pytest

from tests.support.parity import require
from tests.support.resizing import finish_epoch, load, make_job, save, take_step, write_numbers

SAME, BY_RANK, NONE = (lambda rank: 7), (lambda rank: 7 + rank), (lambda rank: None)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_numbers(tmp_path_factory.mktemp("numbers"), 36)


def make(files, ranks, seed, **options):
    return make_job(files, ranks, 12 // ranks, seed=seed, **{"random_shuffle": True, "draws": False} | options)


def run_a_step(job):
    take_step(job)
    return job, save(job)


def list_refusals(job, states):
    refusals = {}
    for rank, (steps, state) in enumerate(zip(job, states, strict=False)):
        try:
            steps.load_state_dict(state)
        except ValueError as error:
            refusals[rank] = str(error)
    return refusals


@pytest.mark.parametrize(("seed", "together"), [(SAME, 1), (BY_RANK, 2)])
@pytest.mark.parametrize("ranks", [3, 6])
def test_the_first_state_is_enough_if_it_shows_the_rule(files, seed, together, ranks):
    unbroken, states = run_a_step(make(files, 4, seed, together=together, draws=True))
    assert finish_epoch(load(make(files, ranks, seed, draws=True), states[0]))[0] == finish_epoch(unbroken)[0]


@pytest.mark.parametrize(
    ("options", "ranks", "chosen", "refusing", "message"),
    [
        ({"seed": BY_RANK}, 3, [0, 0, 0], [1, 2], "seeds=[7 + 1 * rank for rank in range(4)]"),
        ({"seed": SAME, "reader_seed": BY_RANK}, 3, [0, 0, 0], [1, 2], "the seed 9 of shard 2"),
        ({"seed": BY_RANK}, 3, [0, 1, 2], [1, 2], "no other rank is sure to notice"),
        ({"seed": BY_RANK}, 2, [3, 3], [0, 1], "load the list of all ranks' states"),
        ({"seed": SAME}, 1, [0], [0], "seeds=[7] * 4"),
        ({"seed": NONE}, 2, [0, 0], [0, 1], "has no seed"),
    ],
)
def test_a_job_that_cannot_know_its_samples_is_stopped(files, options, ranks, chosen, refusing, message):
    _, states = run_a_step(make(files, 4, **options))
    refusals = list_refusals(make(files, ranks, **options), [states[rank] for rank in chosen])
    assert list(refusals) == refusing
    assert message in refusals[refusing[-1]]


@pytest.mark.parametrize("options", [{"seed": BY_RANK}, {"seed": BY_RANK, "reader_seed": BY_RANK}])
def test_the_user_can_give_the_seeds(files, options):
    unbroken, states = run_a_step(make(files, 4, **options))
    job = load(make(files, 2, **options), states[0], seeds=range(7, 11))
    for seeds, message in [([7, 8], "began with 4"), ([8] * 4, "says that it had 7"), (7, "must be a list")]:
        with pytest.raises(ValueError, match=message):
            load(job, states[0], seeds=seeds)
    assert finish_epoch(job)[0] == finish_epoch(unbroken)[0]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_only_the_draws_change_if_the_samples_are_known(files, is_shuffled):
    job = make(files, 4, NONE, random_shuffle=is_shuffled, draws=False)
    delivered = [] if is_shuffled else [take_step(job)]
    if is_shuffled:
        finish_epoch(job)
        with pytest.warns(UserWarning, match="No sample is lost"):
            job = load(make(files, 3, NONE), save(job)[0])
    else:
        job = load(make(files, 3, NONE, random_shuffle=False), save(job)[0])
    assert sorted(row[0] for batch in delivered + finish_epoch(job)[0] for row in batch) == list(range(36))


def test_unsharded_ranks_keep_their_own_seeds(files, monkeypatch):
    _, (state,) = run_a_step(make(files, 1, SAME))
    monkeypatch.setenv("RANK", "1")
    unbroken, _ = run_a_step(make(files, 1, lambda rank: 8))
    job = load(make_job(files, 1, 24, seed=lambda rank: 8, random_shuffle=True, draws=False), state)
    assert take_step(job) == take_step(unbroken) + take_step(unbroken)


@pytest.mark.slow
def test_under_torch_distributed_any_state_holds_all_seeds(files):
    distributed = require("torch.distributed")
    require("torch.testing._internal.distributed.fake_pg")  # a back end that opens no connection
    distributed.init_process_group("fake", store=distributed.HashStore(), rank=0, world_size=4)
    try:
        run_a_step(make(files, 4, NONE))  # an earlier pipeline of the same graph
        unbroken, states = run_a_step(make(files, 4, NONE))
    finally:
        distributed.destroy_process_group()
    rest = finish_epoch(unbroken)[0]
    for ranks in 1, 3, 4:
        assert finish_epoch(load(make(files, ranks, NONE), states[0]))[0] == rest
