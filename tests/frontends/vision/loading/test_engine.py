"""A compiled loader keeps its engine from epoch to epoch, until something that it depends on changes."""

import pytest
import torch
from torch.utils.data._utils.collate import default_collate_fn_map

from stoker import DataLoader, datasets, transforms
from tests.support.loading import bytes_of, write_numbered


@pytest.fixture
def loader(tmp_path):
    steps = [transforms.RandomCrop(8), transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.5] * 3)]
    return DataLoader(datasets.ImageFolder(write_numbered(tmp_path), transforms.Compose(steps)), 4)


def run(loader):
    torch.manual_seed(0)
    return bytes_of(loader)


def test_the_engine_is_reused(loader):
    first, engine = run(loader), loader._idle
    next(iter(loader))
    assert run(loader) == first
    assert loader._idle is engine


CHANGES = {
    "size": lambda dataset, patch: setattr(dataset.transform.transforms[0], "size", (6, 6)),
    "mean": lambda dataset, patch: dataset.transform.transforms[2].mean.__setitem__(0, 0.1),
    "steps": lambda dataset, patch: dataset.transform.transforms.pop(),
    "transform": lambda dataset, patch: setattr(dataset, "transform", transforms.PILToTensor()),
    "target_transform": lambda dataset, patch: setattr(dataset, "target_transform", float),
    "order": lambda dataset, patch: dataset.samples.reverse(),
    "more": lambda dataset, patch: dataset.samples.extend(dataset.samples[:3]),
    "dtype": lambda dataset, patch: torch.set_default_dtype(torch.float64),
    "collation": lambda dataset, patch: patch.setitem(
        default_collate_fn_map, torch.Tensor, lambda batch, collate_fn_map: batch[0]
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_counts_in_the_next_epoch(loader, monkeypatch, change):
    before = run(loader)
    try:
        CHANGES[change](loader.dataset, monkeypatch)
        assert before != run(loader) == run(DataLoader(loader.dataset, 4))
    finally:
        torch.set_default_dtype(torch.float32)
