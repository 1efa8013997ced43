import itertools

import pytest

from tests.support.clusters import Cluster, flatten


@pytest.mark.parametrize("size", [96, 99, 113])
def test_global_batches_do_not_depend_on_the_ranks_and_survive_a_change(size):
    whole = Cluster(range(size), 8, 3)
    epochs = whole.join(), whole.join()
    assert sorted(flatten(epochs[0])) == sorted(flatten(epochs[1])) == list(range(size)) and epochs[0] != epochs[1]
    for steps, (ranks, batch_size) in zip(range(len(epochs[0]) + 1), itertools.cycle([(4, 6), (6, 4), (1, 24)])):
        first = Cluster(range(size), 8, 3)
        done = first.join(steps)
        second = Cluster(range(size), ranks, batch_size, first.save())
        assert (done + second.join(), second.join()) == epochs


def test_two_changes_of_the_batch_size_in_one_epoch_lose_and_repeat_nothing():
    seen, state = [], None
    for ranks, batch_size, steps in (8, 3, 2), (6, 5, 1), (4, 2, None):
        cluster = Cluster(range(131), ranks, batch_size, state)
        seen += flatten(cluster.join(steps))
        state = cluster.save()
    assert seen == flatten(Cluster(range(131), 1, 131).join())
    assert (state["epoch"], state["place"]) == (1, [])
