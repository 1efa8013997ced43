"""The order for sources that are read in blocks."""

import pickle

import numpy as np
import pytest

from stoker._io.readers.blocks import Blocks, share_blocks
from stoker._io.readers.sampling import Sharding

SIZES = np.random.default_rng(0).integers(1, 40, 60)
BLOCKS = Blocks(SIZES, SIZES * 10, 2000)
COUNT = len(BLOCKS)


def find_peak_cost(samples):
    """If each block is held from its first sample to its last."""
    blocks, held = BLOCKS.find(samples), np.zeros(len(samples), np.int64)
    for block in np.unique(blocks):
        turns = np.flatnonzero(blocks == block)
        held[turns[0] : turns[-1] + 1] += BLOCKS.costs[block]
    return held.max()


def test_a_key_gives_a_mixed_order_with_a_bounded_window():
    order = BLOCKS.permute(1, np.arange(COUNT))
    assert sorted(order) == list(range(COUNT))
    assert 1000 < find_peak_cost(order) < 2000 + BLOCKS.costs.max()
    assert (np.diff(order) == 1).mean() < 0.05
    assert (BLOCKS.permute(2, np.arange(COUNT)) != order).mean() > 0.9
    some = np.array([COUNT - 1, 0, 500, 3])
    assert (pickle.loads(pickle.dumps(BLOCKS)).permute(1, some) == order[some]).all()


def test_a_billion_samples_need_no_list():
    blocks = Blocks(np.full(1000, 10**6), np.full(1000, 10**8), 10**9)
    samples = blocks.permute(0, np.arange(10**9 - 1000, 10**9))
    assert len(set(samples.tolist())) == 1000
    assert len(set(blocks.find(samples).tolist())) == 10


@pytest.mark.parametrize(("count", "shards"), [(COUNT, 1), (COUNT, 7), (SIZES[0], SIZES[0] + 3)])
def test_shards_share_no_sample_and_few_blocks_whatever_their_seeds(count, shards):
    blocks, parts = BLOCKS if count == COUNT else Blocks(SIZES[:1], SIZES[:1], 1), []
    for shard in range(shards):
        sharding = Sharding(int(count), shard, int(shards), shared_seed=0, blocks=blocks)
        parts.append(sharding.pick(2, 0, sharding.shard_size(2) + 1, order_key=shard).samples[:-1])
    assert sorted(np.concatenate(parts)) == list(range(count))
    assert sum(len(np.unique(BLOCKS.find(part))) for part in parts) < len(SIZES) + shards
    assert max(map(find_peak_cost, filter(len, parts))) < 2000 + BLOCKS.costs.max()


def test_substitutes_stay_near_and_then_leave_a_damaged_block():
    block = int(SIZES.argmax())
    bad = BLOCKS.firsts[block] + np.arange(20)
    tries = [BLOCKS.draw_substitutes(bad, 0, bad * 0, np.arange(20), np.full(20, attempt)) for attempt in range(63)]
    assert (BLOCKS.find(np.array(tries[:3])) == block).all()
    assert (np.array(tries[:3]) != bad).all()
    later = BLOCKS.find(np.array(tries[3:]))
    assert (later == later[:, :1]).all()
    assert sorted(later[:, 0]) == list(range(60))


def test_paired_readers_share_blocks_or_are_refused():
    assert share_blocks([None, None]) is None
    assert share_blocks([None, BLOCKS]) is BLOCKS
    assert share_blocks([Blocks(SIZES, SIZES, 2000), BLOCKS]).window_samples == BLOCKS.window_samples
    with pytest.raises(ValueError, match="one order"):
        share_blocks([BLOCKS, Blocks(SIZES[::-1], SIZES, 2000)])
