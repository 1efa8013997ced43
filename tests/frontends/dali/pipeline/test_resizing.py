"""A run goes on with another number of shards or another batch size."""

import random
from collections import Counter

import numpy as np
import pytest

from stoker import fn, pipeline_def
from tests.support.resizing import Rows, finish_epoch, load, make_job, numbers, save, take_step, write_numbers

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
            assert take_step(job) == (expected := take_step(unbroken))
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
@pytest.mark.parametrize("seed", range(12))
def test_random_runs(files, check, seed):
    check(random.Random(seed), files)
