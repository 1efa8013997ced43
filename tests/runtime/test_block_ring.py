import copy
import multiprocessing

import numpy as np
import pytest

from stoker._runtime.workers.block_ring import BlockRing


def load(block):
    return [[np.full(100 + block, 10 * block + row, np.uint8)] for row in range(3)]


def refuse(block):
    return None


def get(ring, block, load):
    (row,) = ring.get([(block, 2)], load, lambda: None)
    return row and row[0].tolist()


def test_a_new_block_overwrites_the_oldest():
    ring = BlockRing(5, 1, 1100)
    for block in range(5):
        assert get(ring, block, load) == load(block)[2][0].tolist()
    assert [ring.lacks(block) for block in range(5)] == [True, True, True, False, False]
    assert get(ring, 3, refuse) == [32] * 103 and get(ring, 0, load) == [2] * 100
    assert copy.deepcopy(ring).lacks(0)


def test_a_block_that_is_refused_or_too_large_is_not_tried_again():
    ring = BlockRing(2, 1, 600)
    assert get(ring, 0, refuse) is get(ring, 1, load) is None
    assert not ring.lacks(0) and not ring.lacks(1)


def churn(ring, seed):
    for block in np.random.default_rng(seed).integers(0, 20, 300).tolist():
        assert get(ring, block, load) in (None, [10 * block + 2] * (100 + block))
    get(ring, 20, load)


@pytest.mark.slow
def test_processes_share_it_and_never_see_a_block_that_is_overwritten():
    ring = BlockRing(21, 1, 1000)
    start = multiprocessing.get_context("fork").Process
    processes = [start(target=churn, args=(ring, seed)) for seed in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert get(ring, 20, refuse) == [202] * 120
