"""Epochs through an iterator with `reader_name`."""

import os
import random
import warnings

import numpy as np
import pytest

import stoker
from stoker import fn
from stoker._frontends.dali.pipeline.runner import Runner
from tests.support import images
from tests.support.numbered import epoch, flat, label_pipeline, numbers, pipeline_of, write_files
from tests.support.parity import require

require("torch")
from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy  # noqa: E402

FILL, DROP, PARTIAL = LastBatchPolicy
ORDERS = [
    {},
    {"stick_to_shard": True},
    {"random_shuffle": True},
    {"random_shuffle": True, "stick_to_shard": True},
    {"shuffle_after_epoch": True},
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("files"), 40)


def iterate(pipes, policy=PARTIAL, names=("label",), **options):
    return DALIGenericIterator(pipes, names, reader_name="reader", last_batch_policy=policy, **options)


def shard_pipelines(files, shards, batch_size, first_seed=1, options=None, **reader):
    """Each has a seed of its own, as ranks do."""
    return [
        label_pipeline(
            files,
            batch_size,
            options={"seed": first_seed + shard} | (options or {}),
            num_shards=shards,
            shard_id=shard,
            **reader,
        )
        for shard in range(shards)
    ]


def checked_epoch(iterator):
    """`len` is the same before the epoch and all through it."""
    steps, batches = len(iterator), []
    for (entry,) in iterator:
        assert len(iterator) == steps
        batches.append(numbers(entry["label"]))
    assert len(batches) == steps
    return batches


def check_epochs(files, shards, batch_size, policy, auto_reset=False, **reader):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Every epoch is empty")
        pipes = shard_pipelines(files, shards, batch_size, **reader)
        ranks = [iterate(pipe, policy, auto_reset=auto_reset) for pipe in pipes]
    everything = list(range(len(files)))
    for _ in range(shards + 1):
        by_rank = [checked_epoch(rank) for rank in ranks]
        batches = flat(by_rank)
        samples = sorted(flat(batches))
        if policy is PARTIAL:
            assert samples == everything
            assert all(batches)
            assert all(len(batch) == batch_size for rank in by_rank for batch in rank[:-1])
            continue
        assert all(len(batch) == batch_size for batch in batches)
        if policy is FILL:
            assert sorted(set(samples)) == everything
            assert {len(rank) for rank in by_rank} == {-(-len(files) // (shards * batch_size))}
        else:
            assert len(set(samples)) == len(samples)
            assert {len(rank) for rank in by_rank} == {len(files) // (shards * batch_size)}


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize(("size", "shards", "batch_size"), [(26, 4, 6), (10, 4, 3), (3, 5, 2), (9, 2, 4)])
def test_shards_cover_the_set_and_stay_in_step(files, size, shards, batch_size, policy):
    for order in ORDERS:
        for pad in (False, True):
            check_epochs(files[:size], shards, batch_size, policy, pad_last_batch=pad, **order)


def test_random_settings(files):
    rng = random.Random(0)
    for _ in range(80):
        check_epochs(
            files[: rng.randint(1, rng.choice([6, 40]))],
            rng.randint(1, 6),
            rng.randint(1, 9),
            rng.choice([FILL, DROP, PARTIAL]),
            auto_reset=rng.random() < 0.5,
            options=rng.choice([{"exec_async": False}, {"prefetch_queue_depth": 1}, {"prefetch_queue_depth": 5}]),
            pad_last_batch=rng.random() < 0.5,
            **rng.choice(ORDERS),
        )


@pytest.mark.parametrize(
    ("policy", "pad", "last"),
    [(FILL, False, [[8, 9, 0, 1]]), (FILL, True, [[8, 9, 9, 9]]), (DROP, False, []), (PARTIAL, False, [[8, 9]])],
)
def test_each_epoch_starts_at_its_own_first_sample(files, policy, pad, last):
    iterator = iterate(label_pipeline(files[:10], 4, pad_last_batch=pad), policy)
    for _ in range(3):
        assert epoch(iterator) == [[0, 1, 2, 3], [4, 5, 6, 7], *last]


@pytest.mark.parametrize(("stick", "shards"), [(False, [1, 2, 0, 1]), (True, [1, 1, 1, 1])])
def test_a_rank_moves_to_the_next_shard_unless_it_sticks(files, stick, shards):
    iterator = iterate(label_pipeline(files[:10], 2, num_shards=3, shard_id=1, stick_to_shard=stick))
    contents = [[0, 1, 2], [3, 4, 5], [6, 7, 8, 9]]
    assert [flat(epoch(iterator)) for _ in shards] == [contents[shard] for shard in shards]


@pytest.mark.parametrize("order", ORDERS[2:])
def test_the_seed_orders_a_shard_but_does_not_choose_it(files, order):
    def epochs(seed):
        iterator = iterate(shard_pipelines(files, 2, 8, seed, **order)[1])
        return [flat(epoch(iterator)) for _ in range(3)]

    first, again, other = epochs(1), epochs(1), epochs(50)
    assert first == again
    assert list(map(sorted, first)) == list(map(sorted, other))
    assert len(set(map(tuple, first + other))) == 6
    assert all(min(samples) < 10 and max(samples) >= 30 for samples in first)


def test_shuffle_after_epoch_deals_anew_by_its_own_seed(files):
    def shards(seed):
        iterator = iterate(shard_pipelines(files, 2, 8, shuffle_after_epoch=True, shuffle_after_epoch_seed=seed)[0])
        return [frozenset(flat(epoch(iterator))) for _ in range(3)]

    assert len({*shards(1), *shards(-7)}) == 6


def test_a_shuffled_reader_fills_with_other_samples_in_each_epoch(files):
    iterator = iterate(label_pipeline(files[:11], 4, random_shuffle=True), FILL)
    assert len({epoch(iterator)[-1][-1] for _ in range(12)}) > 3


def test_drop_warns_when_no_batch_is_whole(files):
    with pytest.warns(UserWarning, match="Every epoch is empty.*3 samples.*has 2"):
        iterator = iterate(label_pipeline(files[:10], 3, num_shards=4, shard_id=1), DROP)
    assert (len(iterator), list(iterator), list(iterator)) == (0, [], [])


@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("steps", [1, 2, 3])
def test_reset_after_break_starts_the_next_epoch_in_full(files, steps, auto_reset):
    steady, broken = (iterate(label_pipeline(files[:10], 4, random_shuffle=True), auto_reset=auto_reset) for _ in "ab")
    expected = [epoch(steady) for _ in range(4)]
    broken.reset()
    assert [numbers(next(broken)[0]["label"]) for _ in range(steps)] == expected[0][:steps]
    broken.reset()
    broken.reset()
    assert checked_epoch(broken) == expected[1]
    broken.reset()
    broken.reset()
    assert [epoch(broken), epoch(broken)] == expected[2:]


def test_a_new_loop_resumes_an_epoch_or_follows_a_finished_one(files):
    iterator = iterate(label_pipeline(files[:10], 2, num_shards=2))
    next(iter(iterator))
    assert epoch(iterator) == [[2, 3], [4]]
    assert flat(numbers(entry["label"]) for _, (entry,) in zip(range(3), iterator, strict=False)) == [5, 6, 7, 8, 9]
    assert flat(epoch(iterator)) == [0, 1, 2, 3, 4]


def test_an_epoch_change_keeps_the_prefetched_batches(files, monkeypatch):
    pipe = label_pipeline(files[:10], 4)
    iterator = iterate(pipe)
    monkeypatch.setattr(Runner, "attach_iterator", lambda *_: pytest.fail("restarted"))
    assert [len(list(iterator)) for _ in range(3)] == [3, 3, 3]


def test_a_new_iterator_goes_on_with_the_pipelines_next_epoch(files):
    steady = iterate(label_pipeline(files, 8, random_shuffle=True))
    pipe = label_pipeline(files, 8, random_shuffle=True)
    unused = iterate(pipe)
    assert [epoch(iterate(pipe)) for _ in range(3)] == [epoch(steady) for _ in range(3)]
    with pytest.raises(RuntimeError, match="newer iterator"):
        next(unused)


@pytest.mark.parametrize(("size", "shards", "batch_size"), [(26, 4, 6), (10, 4, 3), (3, 5, 2)])
def test_one_iterator_leaves_out_the_pipelines_that_have_run_out(files, size, shards, batch_size):
    together = iterate(shard_pipelines(files[:size], shards, batch_size, random_shuffle=True))
    apart = [iterate(pipe) for pipe in shard_pipelines(files[:size], shards, batch_size, random_shuffle=True)]
    for _ in range(3):
        by_rank = [epoch(rank) for rank in apart]
        expected = [[rank[step] for rank in by_rank if step < len(rank)] for step in range(max(map(len, by_rank)))]
        assert len(together) == len(expected)
        assert [[numbers(entry["label"]) for entry in step] for step in together] == expected


def test_random_numbers_differ_between_epochs_and_between_ranks_with_one_seed(files):
    def graph(shard):
        return fn.readers.file(files=files[:9], name="reader", num_shards=2, shard_id=shard)[1], fn.random.uniform()

    ranks = [iterate(pipeline_of(lambda s=shard: graph(s), 4), FILL, ["label", "draw"]) for shard in range(2)]
    draws = flat(flat(epoch(rank, "draw") for rank in ranks * 3))
    assert len(set(draws)) == len(draws) == 48


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("order", [{}, {"random_shuffle": True, "pad_last_batch": True}])
def test_skipping_keeps_batches_full_labels_aligned_and_ranks_in_step(tmp_path, policy, order):
    paths, bad = write_files(tmp_path, 26), {0, 7, 8, 25}
    for number, path in enumerate(paths):
        with open(path, "wb") as file:
            file.write(images.encode(np.full((2, 2, 3), number, np.uint8), "PNG"))

    def ranks():
        def graph(shard):
            contents, labels = fn.readers.file(files=paths, name="reader", num_shards=4, shard_id=shard, **order)
            return fn.decoders.image(contents), labels

        pipes = [pipeline_of(lambda s=shard: graph(s), 3, seed=shard, on_error="skip") for shard in range(4)]
        return iterate(pipes, policy, ["image", "label"], prepare_first_batch=False)

    healthy, damaged = ranks(), ranks()
    expected = [numbers(entry["label"]) for _ in range(2) for entry in flat(healthy)]
    os.truncate(paths[0], 0)
    os.truncate(paths[7], 40)
    os.remove(paths[8])
    os.remove(paths[25])
    for labels, entry in zip(expected, flat(damaged) + flat(damaged), strict=True):
        assert numbers(entry["image"][:, 0, 0, 0]) == numbers(entry["label"])
        for wanted, got in zip(labels, numbers(entry["label"]), strict=True):
            assert got not in bad if wanted in bad else got == wanted
    # A substitute can be a bad file that the epoch itself leaves out.
    assert {paths[n] for n in bad & set(flat(expected))} <= set(damaged.skipped) <= {paths[n] for n in bad}


@pytest.mark.parametrize("options", [{}, {"exec_async": False}])
def test_an_error_uses_up_one_step_of_all_pipelines(tmp_path, options):
    paths = write_files(tmp_path, 12)
    iterator = iterate(shard_pipelines(paths, 2, 2, options=options, stick_to_shard=True), prepare_first_batch=False)
    for number in (0, 5, 11):
        os.remove(paths[number])
    for _ in range(2):
        with pytest.raises(stoker.DataError) as caught:
            next(iter(iterator))
        assert caught.value.source == paths[0]
        assert [numbers(entry["label"]) for entry in next(iterator)] == [[2, 3], [8, 9]]
        with pytest.raises(stoker.DataError) as caught:
            next(iterator)
        assert caught.value.source == paths[5]
        assert paths[11] in caught.value.__notes__[0]
        assert list(iterator) == []


def two_readers(first, second, batch_size, options=None, **reader):
    def graph():
        other = fn.readers.file(files=second, **reader)
        return fn.readers.file(files=first, name="reader", **reader)[1], *other

    return pipeline_of(graph, batch_size, **(options or {}))


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("order", [{}, {"random_shuffle": True, "seed": 3}, {"shuffle_after_epoch": True}])
def test_two_readers_stay_aligned(files, tmp_path, policy, order):
    masks = write_files(tmp_path, 15)
    pipe = two_readers(files[:15], masks, 3, {"on_error": "skip"}, num_shards=2, **order)
    iterator = iterate(pipe, policy, ["label", "mask", "mask_label"], prepare_first_batch=False)
    os.remove(masks[4])
    next(iterator)
    iterator.reset()
    for (entry,) in flat(iterator for _ in range(8)):
        assert numbers(entry["label"]) == numbers(entry["mask"]) == numbers(entry["mask_label"])
    assert iterator.skipped == [masks[4]]


@pytest.mark.parametrize(("policy", "samples"), [(FILL, 12), (DROP, 8), (PARTIAL, 10)])
def test_a_reader_of_another_length_runs_on_across_epochs(files, policy, samples):
    iterator = iterate(two_readers(files[:10], files[:7], 4), policy, ["label", "contents", "other"])
    assert flat(flat(epoch(iterator, "other") for _ in range(3))) == [number % 7 for number in range(3 * samples)]
