"""Parquet files that do not fit the window shuffle, shard, skip and resume, and load each block once."""

import collections
import time

import numpy as np
import pyarrow.parquet as pq
import pytest

import stoker
from stoker import fn
from stoker._io.readers.parquet.window import Window
from tests.support.parquet_files import PLAIN, make_pipeline, make_table, open_source, run_numbers, write
from tests.support.reader_files import overwrite

COUNT, GROUP, SIZE, WINDOW, BATCH = 400, 10, 1000, 70_000, 10
STEPS = COUNT // BATCH

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["groups", "one group"])
def path(request, tmp_path_factory):
    pages = {"write_batch_size": GROUP, "data_page_size": 1, "dictionary_pagesize_limit": 1}
    options = {"row_group_size": GROUP} if request.param == "groups" else pages
    return write(tmp_path_factory.mktemp("data") / "a.parquet", make_table(range(COUNT), SIZE), **options)


@pytest.fixture
def loads(monkeypatch):
    """How often each window has loaded each block of images."""
    counts, load = collections.defaultdict(collections.Counter), Window._load

    def counted(self, context, pieces):
        counts[self].update(piece.block for piece in pieces if piece.column == "image")
        return load(self, context, pieces)

    monkeypatch.setattr(Window, "_load", counted)
    return counts


def make(path, options=None, **arguments):
    return make_pipeline(path, BATCH, options, window_bytes=WINDOW, **arguments)


def test_an_epoch_is_mixed_and_loads_each_block_about_once(path, loads):
    pipe = make(path, random_shuffle=True)
    first = run_numbers(pipe, STEPS, SIZE)
    ((window, counts),) = loads.items()
    assert window._pieces._size < 3 * WINDOW
    assert counts.total() < 1.5 * len(counts)  # with the start of the next epoch
    second = run_numbers(pipe, 10, SIZE)
    assert sorted(first) == list(range(COUNT))
    assert set(first[:100]) != set(second[:100])
    assert np.ptp(first[:BATCH]) > 5 * GROUP
    assert "within a window of 68 KiB" in pipe.explain()


@pytest.mark.parametrize("shuffle", [{}, {"random_shuffle": True}])
def test_one_file_feeds_all_ranks_and_resumes(path, shuffle):
    pipes = [make(path, num_shards=2, shard_id=shard, **shuffle) for shard in range(2)]
    assert sorted(n for pipe in pipes for n in run_numbers(pipe, STEPS // 2, SIZE)) == list(range(COUNT))
    run_numbers(pipes[1], 2, SIZE)
    restored = make(path, {"checkpoint": pipes[1].checkpoint()}, num_shards=2, shard_id=1, **shuffle)
    assert run_numbers(restored, 3, SIZE) == run_numbers(pipes[1], 3, SIZE)


def test_plain_pages_are_shuffled_as_a_whole(tmp_path):
    pipe = make(write(tmp_path / "a.parquet", make_table(range(COUNT), SIZE), **PLAIN), random_shuffle=True)
    assert "a shuffle mixes all rows" in pipe.explain()
    assert "column 'image': fetched by range" in pipe.explain()
    assert len({number // 50 for number in run_numbers(pipe, 4, SIZE)}) == COUNT // 50


def test_the_next_window_is_loaded_before_its_turn(path, loads):
    arguments = {"random_shuffle": True, "window_bytes": 3 * WINDOW}
    blocks = open_source(path, window_bytes=3 * WINDOW).blocks
    order = blocks.find(np.array(run_numbers(make_pipeline(path, 50, **arguments), 4, SIZE))).tolist()
    steps = blocks.lookahead // BATCH + 3
    announced = set(order[blocks.lookahead : blocks.lookahead + steps * BATCH])
    assert announced - set(order[: (steps + 3) * BATCH])
    others = set(loads)
    run_numbers(pipe := make_pipeline(path, BATCH, **arguments), steps, SIZE)
    (own,) = set(loads) - others
    deadline = time.monotonic() + 30
    while announced - set(loads[own]):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    del pipe


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("shuffles", [False, True])
def test_damaged_row_groups_are_skipped_without_thrashing(tmp_path, loads, shuffles):
    path = write(tmp_path / "a.parquet", make_table(range(COUNT), SIZE), row_group_size=GROUP)
    for group in 5, 6, 7:
        overwrite(path, pq.read_metadata(path).row_group(group).column(0).dictionary_page_offset, bytes(100))
    pipe = make(path, {"on_error": "skip"}, random_shuffle=shuffles)
    assert set(run_numbers(pipe, STEPS, SIZE)) == set(range(COUNT)) - set(range(50, 80))
    assert set(pipe.skipped) == {f"{path} at row {row}" for row in range(50, 80)}
    assert next(iter(loads.values())).total() < 1.6 * COUNT / GROUP


def test_a_reader_of_files_stays_aligned_with_a_windowed_one(path):
    @stoker.pipeline_def(batch_size=BATCH)
    def both():
        _, labels = fn.readers.parquet(
            paths=path, columns=["image", "label"], window_bytes=WINDOW, shuffle_after_epoch=True
        )
        return labels, fn.readers.file(files=[__file__] * COUNT, shuffle_after_epoch=True)[1]

    labels, numbers = both().run()
    assert labels.as_array().tolist() == numbers.as_array().ravel().tolist() != list(range(BATCH))
