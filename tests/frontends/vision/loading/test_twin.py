"""One of torch's loaders, run on the engine."""

import gc
import weakref

import pytest
import torch
from torch.utils.data import DataLoader
from torch.utils.data.datapipes.iter import IterableWrapper

import stoker
from stoker._frontends.vision.loading.twin import make_twin
from tests.support.loading import labels_of, numbered_set, write_numbered


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return numbered_set(write_numbered(tmp_path_factory.mktemp("numbered")), "engine")


@pytest.mark.parametrize("workers", [0, 2])
def test_a_twin_is_compiled_and_shuffles_as_its_original(folder, workers):
    original = DataLoader(folder, 4, True, num_workers=workers, drop_last=True, generator=torch.Generator())
    original.generator.manual_seed(1)
    expected, before = labels_of(original), dict(vars(original))
    original.generator.manual_seed(1)
    twin = make_twin(original)
    assert labels_of(twin) == expected
    assert len(twin) == 2
    assert twin.explain().startswith("Everything is compiled")
    assert vars(original) == before


def test_a_twin_follows_its_original_and_does_not_keep_it_alive():
    class Backwards(DataLoader):
        @property
        def _index_sampler(self):
            return [*self.batch_sampler][::-1]

    original = Backwards(range(4), 2, collate_fn=list)
    twin = make_twin(original)
    assert list(twin) == list(original) == [[2, 3], [0, 1]]
    original.collate_fn = sum
    assert make_twin(original, twin) is twin
    assert list(twin) == [5, 1]
    assert twin.stats().batches == 4
    original = weakref.ref(original)
    gc.collect()
    assert original() is None


def test_without_workers_a_sampler_sees_what_the_loop_has_done(folder):
    def run(wrap):
        seen = []
        for _, labels in wrap(DataLoader(folder, batch_sampler=([len(seen)] for _ in range(4)))):
            seen += labels.tolist()
        return seen

    assert run(make_twin) == run(iter) == [0, 1, 2, 3]


def test_some_loaders_stay_in_torchs_loop():
    for ours in map(stoker.DataLoader, (range(4), IterableWrapper(range(4)))):
        list(ours)
        assert make_twin(ours) is None and make_twin(ours._idle._loader) is None
