"""A run goes on with another number of shards or another batch size."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from stoker import fn, pipeline_def
from tests.support.parity import require
from tests.support.resizing import Rows, finish_epoch, load, make_job, save, take_step, write_numbers

ORDERS = [
    {},
    {"stick_to_shard": True},
    {"random_shuffle": True},
    {"random_shuffle": True, "stick_to_shard": True},
    {"shuffle_after_epoch": True},
]
SEEDS = [
    {"seed": lambda rank: 7},
    {"seed": lambda rank: 2**63 + rank * rank},
    {"seed": lambda rank: 7, "reader_seed": lambda rank: 3 + rank},
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_numbers(tmp_path_factory.mktemp("numbers"), 60)


def samples_of(batches):
    return [row[0] for batch in batches for row in batch]


def choose_size(rng, global_batch_size=None):
    if global_batch_size is None:
        return rng.randint(1, 5), rng.randint(1, 4)
    ranks = rng.choice([count for count in range(1, 7) if not global_batch_size % count])
    return ranks, global_batch_size // ranks


def resume(rng, job, files, size, policy, options):
    """By any of the ways to do so. Once a run has been resized, one rank's state is enough."""
    states = save(job)
    checkpoints = [state.get("pipelines", state) for state in states]
    options = options | {"together": rng.choice([1, size[0]])}
    if np.ravel(checkpoints[0])[0]["first_shards"]:
        states, checkpoints = states[0], checkpoints[0]
        options |= {"seed": lambda rank: None}
    if rng.random() < 0.5:
        return load(make_job(files, *size, policy, **options), states)
    return make_job(files, *size, policy, **options, checkpoint=checkpoints)


def check_same_global_batches(rng, files):
    files, policy = files[: rng.randint(1, 40)], rng.choice(["FILL", "DROP", "PARTIAL", None])
    options = {**rng.choice(ORDERS), **rng.choice(SEEDS), "pad_last_batch": rng.random() < 0.3}
    size = choose_size(rng, whole := rng.choice([4, 6, 12]))
    if policy == "PARTIAL" and len(files) > whole and size[0] <= len(files) % whole < 6:
        policy = "FILL"  # more ranks than samples in the last step, for which see below
    unbroken, job = (make_job(files, *size, policy, **options) for _ in range(2))
    for _ in range(3):
        for _ in range(rng.randint(0, 5)):
            expected = take_step(unbroken)
            assert take_step(job) == expected
            if not expected:
                for steps in *job, *unbroken:
                    steps.reset()
        while (new := choose_size(rng, whole)) == size:
            pass
        job, size = resume(rng, job, files, new, policy, options), new
    assert take_step(job) == take_step(unbroken)


def check_rest_of_epoch(rng, files):
    files, policy = files[: rng.randint(1, 60)], rng.choice(["FILL", "DROP", "PARTIAL"])
    options = {**rng.choice(ORDERS), **rng.choice(SEEDS), "pad_last_batch": rng.random() < 0.3}
    size = choose_size(rng)
    reference, job = make_job(files, *size, "PARTIAL", **options), make_job(files, *size, policy, **options)
    for steps in *reference, *job:
        steps.sampler.set_epoch(len(files) % 3)
    batches = []
    for _ in range(rng.randint(1, 3)):
        for _ in range(rng.randint(0, 3)):
            if len(files) - len(samples_of(batches)) >= 2 * size[0] * size[1]:
                batches.append(take_step(job))
        while (new := choose_size(rng)) == size:
            pass
        job, size = resume(rng, job, files, new, policy, options), new
    whole, left = size[0] * size[1], len(files) - len(samples_of(batches))
    for _ in range(2):
        lengths = [len(steps) for steps in job]
        rest, counts = finish_epoch(job)
        delivered = Counter(samples_of(batches + rest))
        if policy == "PARTIAL":
            assert delivered == Counter(range(len(files)))
            assert len(set(counts)) == 1 or size[1] == 1 or left < size[0] or whole == first_whole(job)
        else:
            assert {len(batch) for batch in rest} <= {whole}
            assert set(counts) == {left // whole if policy == "DROP" else -(-left // whole)}
            assert len(delivered) == (len(files) - left % whole if policy == "DROP" else len(files))
            assert policy == "FILL" or set(delivered.values()) <= {1}
        if not batches:
            assert lengths == counts
        # A sample keeps its draws, whatever the batches are. The unsharded reader's place depends on the policy.
        expected = {row[:2] + row[3:] for batch in finish_epoch(reference)[0] for row in batch}
        found = {row[:2] + row[3:] for batch in batches + rest for row in batch}
        assert found >= expected if policy == "FILL" else found <= expected
        batches, left = [], len(files)


def first_whole(job):
    saved = job[0].state_dict()["pipelines"][0]
    return saved["first_shards"] * saved["first_batch_size"]


@pytest.mark.filterwarnings("ignore:Every epoch is empty")
@pytest.mark.parametrize("check", [check_same_global_batches, check_rest_of_epoch])
@pytest.mark.parametrize("seed", range(8))
def test_random_runs(files, check, seed):
    check(random.Random(seed), files)


def shuffled(files, ranks, batch_size, policy="PARTIAL", **options):
    return make_job(files, ranks, batch_size, policy, **{"draws": False, "random_shuffle": True} | options)


def stop_after(job, steps):
    """The samples that were delivered, and all ranks' states."""
    return samples_of([take_step(job) for _ in range(steps)]), save(job)


@pytest.mark.parametrize(
    ("count", "before", "after", "sizes"),
    [
        (26, (2, 6), (6, 2), [[2, 1], [2, 1], [1, 1], [1, 1], [1, 1], [1, 1]]),
        (26, (4, 3), (6, 2), [[2], [2], [2, 1], [2], [2], [2, 1]]),
        (14, (4, 3), (6, 2), [[], [], [1], [], [], [1]]),
    ],
)
def test_partial_keeps_steps_equal_where_they_were(files, count, before, after, sizes):
    delivered, states = stop_after(shuffled(files[:count], *before), 1)
    loops = [list(steps) for steps in load(shuffled(files[:count], *after), states)]
    assert sorted([len(batch) for batch in loop] for loop in loops) == sorted(sizes)
    assert sorted(delivered + samples_of(batch for loop in loops for batch in loop)) == list(range(count))


def test_back_at_its_first_size_each_rank_has_its_own_batches(files):
    unbroken, job = (shuffled(files[:23], 4, 2) for _ in range(2))
    take_step(unbroken)
    job = load(shuffled(files[:23], 2, 4), save(job))
    take_step(job)
    assert "resized: part 1 of 2" in job[1]._pipes[0].explain()
    job = load(shuffled(files[:23], 4, 2), save(job)[1])
    for _ in range(3):
        assert [list(steps) for steps in job] == [list(steps) for steps in unbroken]


def test_set_epoch_and_a_new_iterator_give_whole_epochs(files):
    epochs = [finish_epoch(job)[0] for job in [shuffled(files, 4, 3)] * 2]
    job = load(shuffled(files, 2, 6), stop_after(shuffled(files, 4, 3), 2)[1])
    assert [len(steps) for steps in job] == [5, 5]
    for steps in job:
        next(steps)
        steps.sampler.set_epoch(0)
    assert finish_epoch(job)[0] == epochs[0]
    assert finish_epoch([Rows(steps._pipes, reader_name="Reader") for steps in job])[0] == epochs[1]


def test_a_clone_and_a_rewind_stay_resized(files):
    """TensorFlow's data set does both."""
    unbroken = shuffled(files, 2, 3, None)
    (pipe,) = load(shuffled(files, 1, 6, None), stop_after(unbroken, 1)[1])
    clone, start, expected = pipe._clone(), pipe._get_runner().take_checkpoint(), take_step(unbroken)
    assert take_step([pipe]) == take_step([clone]) == expected
    pipe._get_runner().restore(start)
    assert take_step([pipe]) == expected


def test_regrouped_pipelines_go_on_with_their_own_shards(files):
    unbroken = shuffled(files, 4, 3, "FILL", seed=lambda rank: None)
    states = stop_after(unbroken, 2)[1]
    job = load(shuffled(files, 4, 3, "FILL", seed=lambda rank: None, together=2), states)
    assert finish_epoch(job)[0] == finish_epoch(unbroken)[0]


def test_a_trainer_that_counts_too_few_steps_is_warned(files):
    (steps,) = load(shuffled(files, 1, 20), stop_after(shuffled(files, 2, 2), 4)[1])
    next(steps)
    with pytest.warns(UserWarning, match="global batch size grew"):
        steps.sampler.set_epoch(1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batch_size", [2, 9])
def test_lightning_finishes_and_validates_the_epoch(files, tmp_path, batch_size):
    lightning, torch = require("lightning"), require("torch")
    from tests.end_to_end.training_runs import trainer

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.seen, self.validated = torch.nn.Parameter(torch.ones(())), [], []

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def training_step(self, batch):
            self.seen += samples_of([batch])
            return self.weight * 0

        def validation_step(self, batch):
            self.validated.append(len(self.seen))

        def on_train_batch_end(self, *_):
            if len(self.seen) == 12 and not (tmp_path / "saved").exists():
                self.trainer.save_checkpoint(tmp_path / "saved")

    first, second = Model(), Model()
    for model, size, saved in (first, (2, 2), None), (second, (1, batch_size), tmp_path / "saved"):
        (steps,) = shuffled(files[:24], *size, together=2)
        trainer(max_epochs=2, num_sanity_val_steps=0).fit(model, steps, [0], ckpt_path=saved)
    assert sorted(second.seen) == sorted(first.seen[12:])
    assert second.validated == [12, 36]


def as_version_1(state):
    if "pipelines" in state:
        return state | {"pipelines": list(map(as_version_1, state["pipelines"]))}
    return dict(itertools.takewhile(lambda item: item[0] != "operators", state.items())) | {"version": 1}


@pytest.mark.parametrize(
    ("policy", "steps", "first"), [("FILL", 1, 4), ("DROP", 2, 4), ("PARTIAL", 3, 4), ("FILL", 1, 1), (None, 3, 4)]
)
def test_version_1_is_resized_like_version_2(files, policy, steps, first):
    options = {"seed": lambda rank: 3 * rank, "reader_seed": lambda rank: 5}
    states = stop_after(shuffled(files[:26], first, 12 // first, policy, **options), steps)[1]
    old, new = (
        load(shuffled(files[:26], 2, 5, policy, **options), saved)
        for saved in (list(map(as_version_1, states)), states)
    )
    assert save(old) == save(new)
    assert take_step(old) == take_step(new)


def test_version_1_hides_the_seeds_of_other_ranks_readers(files):
    states = list(map(as_version_1, stop_after(shuffled(files, 4, 3, reader_seed=lambda rank: rank), 1)[1]))
    for steps in shuffled(files, 2, 6, reader_seed=lambda rank: rank):
        with pytest.raises(ValueError, match="load it as it was and save it again"):
            steps.load_state_dict(states)


def test_an_iterator_with_a_size_keeps_its_place_in_the_epoch(files):
    def make(ranks):
        return [Rows(pipe, size=60 // ranks) for pipe in shuffled(files, ranks, 12 // ranks, None)]

    unbroken = make(4)
    job = load(make(3), stop_after(unbroken, 2)[1][0])
    for steps in 3, 5:
        assert finish_epoch(job) == (finish_epoch(unbroken)[0], [steps] * 3)


@pytest.mark.filterwarnings("ignore::stoker.DataWarning", "ignore:.*[Ss]kipp")
def test_substitutes_are_the_same(tmp_path):
    files = write_numbers(tmp_path, 24)
    for number in range(1, 24, 3):
        open(files[number], "w").close()
    unbroken, job = (
        make_job(files, *size, random_shuffle=True, on_error="skip", seed=lambda rank: rank)
        for size in [(4, 3), (3, 4)]
    )
    load(job, stop_after(unbroken, 1)[1])
    assert finish_epoch(job)[0] == finish_epoch(unbroken)[0]
    assert any(steps.skipped for steps in job)


@pytest.mark.slow
def test_parquet_windows_are_kept_and_paired_readers_follow_them(files, tmp_path):
    require("pyarrow")
    from tests.support.parquet_files import make_table, write

    def make(ranks, *, rows=3, **options):
        path = tmp_path / str(rows) / "a.parquet"

        def graph(rank):
            order = {"shuffle_after_epoch": True, "shard_id": rank, "num_shards": ranks}
            number = fn.readers.numpy(files=files, name="Reader", **order)
            return number, fn.readers.parquet(paths=path, columns=["image", "label"], window_bytes=900, **order)[1]

        options |= {"batch_size": 12 // ranks, "num_threads": 1}
        return [Rows(pipeline_def(graph)(rank, seed=rank, **options), reader_name="Reader") for rank in range(ranks)]

    for rows in 3, 4:
        (tmp_path / str(rows)).mkdir()
        write(tmp_path / str(rows) / "a.parquet", make_table(range(60)), row_group_size=rows)
    unbroken = make(3)
    first, states = take_step(unbroken), save(unbroken)
    rest = finish_epoch(load(make(2), states))[0]
    assert rest == finish_epoch(unbroken)[0]
    assert sorted(row for batch in [first, *rest] for row in batch) == [(number, number) for number in range(60)]
    assert take_step(make(3, debug=True)) == first
    with pytest.raises(ValueError, match="another data set"):
        load(make(2, rows=4), states)


def test_what_cannot_be_resized_is_refused(files):
    job = shuffled(files, 4, 2)
    early, late = stop_after(job, 1)[1], stop_after(job, 1)[1]
    for other, state, message in [
        (shuffled(files, 2, 4), early[:2] + late[2:], "not saved at one step"),
        (shuffled(files[1:], 2, 4), early, "another data set"),
        (shuffled(files, 2, 4, stick_to_shard=True), early, "other operators or arguments"),
        (shuffled(files, 2, 4, "DROP"), early, "taken with reader_name, PARTIAL"),
        (shuffled(files, 2, 4), early + stop_after(shuffled(files, 4, 2, seed=lambda rank: 8), 1)[1], "one run"),
    ]:
        before = other[0].state_dict()
        with pytest.raises(ValueError, match=message):
            other[0].load_state_dict(state)
        assert other[0].state_dict() == before

    def unevenly(ranks):
        return fn.readers.file(files=files, num_shards=ranks)[1], fn.readers.file(files=files, num_shards=2)[1]

    make = pipeline_def(unevenly, batch_size=2)
    with pytest.raises(ValueError, match="one shard_id and num_shards in all readers"):
        make(3).load_state_dict(make(4).state_dict())


def test_an_external_source_cannot_be_shared_out(monkeypatch):
    make = pipeline_def(lambda: fn.external_source(lambda info: np.int32(info.idx_in_epoch), batch=False))
    monkeypatch.setenv("WORLD_SIZE", "8")
    state = make(batch_size=2).state_dict()
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(ValueError, match="external_source: it picks its own samples"):
        make(batch_size=4).load_state_dict(state)
    with pytest.warns(UserWarning, match="saved by 8 processes, and there are 4"):
        make(batch_size=2).load_state_dict(state)
