import functools
import gc
import json
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from torch.utils.data import ConcatDataset, Subset

import stoker
from stoker import datasets
from stoker import transforms as T
from stoker._frontends.vision.loading.fusion import fuse_dataset
from stoker._lazy.tracers import GraphBreak

PLANES = np.random.default_rng(0).integers(0, 256, (6, 3, 12, 16), np.uint8)
LABELS = [3, 1, 4, 1, 5, 9]
_CIFAR = {"data": PLANES.transpose(0, 2, 3, 1), "targets": LABELS}
_MNIST = {"data": torch.from_numpy(PLANES[:, 0]), "targets": torch.tensor(LABELS)}
_QMNIST = _MNIST | {"targets": torch.arange(48).reshape(6, 8)}
CASES = [
    *((name, _CIFAR) for name in ("CIFAR10", "CIFAR100")),
    *((name, _MNIST) for name in ("MNIST", "FashionMNIST", "KMNIST", "EMNIST")),
    *(("QMNIST", _QMNIST | {"compat": compat}) for compat in (True, False)),
    *((name, {"data": PLANES, "labels": np.array(LABELS, np.uint8)}) for name in ("SVHN", "STL10")),
    ("USPS", {"data": PLANES[:, 1], "targets": LABELS}),
    ("SEMEION", {"data": PLANES[:, 1], "labels": np.array(LABELS)}),
]


def steps(T):
    return T.Compose([T.Pad(2), T.CenterCrop((14, 9)), T.RandomHorizontalFlip(1), T.ToTensor()])


def make(kind=torchvision.datasets.CIFAR10, attributes=_CIFAR, lib=T, **changes):
    """The constructors accept only the original archives."""
    dataset = kind.__new__(kind)
    vars(dataset).update({"transform": steps(lib), "target_transform": None} | attributes | changes)
    return dataset


def assert_same_batches(loader, original):
    for ours, theirs in zip(loader, torch.utils.data.DataLoader(original, loader.batch_size), strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-6)


def test_every_name_is_there():
    for name in torchvision.datasets.__all__:
        assert (getattr(datasets, name) is getattr(torchvision.datasets, name)) == (name not in datasets.__all__)
    assert not hasattr(datasets, "CIFAR11")
    with pytest.raises(ImportError, match="CIFAR11"):
        from stoker.datasets import CIFAR11  # noqa: F401


@pytest.mark.parametrize(("name", "attributes"), CASES, ids=[name for name, _ in CASES])
def test_one_array_is_compiled(name, attributes):
    kind = getattr(datasets, name)
    loader = stoker.DataLoader(make(kind, attributes), 4)
    assert "Everything is compiled" in loader.explain()
    assert_same_batches(loader, make(kind, attributes, torchvision.transforms))


def test_subsets_joins_and_target_transforms():
    def join(lib):
        svhn = make(datasets.SVHN, {"data": PLANES[::-1, :, :11], "labels": LABELS}, lib, target_transform=abs)
        cifar = make(lib=lib, data=_CIFAR["data"].copy(), target_transform=lambda label: -label)
        return Subset(ConcatDataset([Subset(cifar, torch.tensor([4, 0, 2])), svhn]), [8, 0, -2, 2, 3, 1])

    fuse_dataset(join(T))
    assert_same_batches(stoker.DataLoader(join(T), 4), join(torchvision.transforms))


def test_changes_count_in_the_next_loop():
    loader, original = stoker.DataLoader(make(), 4), make(lib=torchvision.transforms)
    assert_same_batches(loader, original)
    for dataset in (loader.dataset, original):
        dataset.data, dataset.targets = 255 - dataset.data[:5, 2:].copy(), [7, 6, 5, 4, 3]
    assert_same_batches(loader, original)
    loader.dataset.transform, original.transform = T.PILToTensor(), torchvision.transforms.PILToTensor()
    assert_same_batches(loader, original)


class Indexed(torchvision.datasets.CIFAR10):
    @functools.wraps(torchvision.datasets.CIFAR10.__getitem__)
    def __getitem__(self, index):
        return super().__getitem__(index)[0], index


class Batched(torchvision.datasets.CIFAR10):
    def __getitems__(self, indices):
        return [(self[index][0], -1) for index in indices]


@pytest.mark.parametrize(
    "options",
    [{"kind": Indexed}, {"kind": Batched}, {"data": list(_CIFAR["data"])}, {"data": PLANES[:, 0].astype(np.float32)}],
    ids=["getitem", "getitems", "list", "floats"],
)
def test_anything_else_is_called(options):
    with pytest.raises(GraphBreak):
        fuse_dataset(make(**options))
    assert_same_batches(stoker.DataLoader(make(**options), 4), make(lib=torchvision.transforms, **options))


def test_a_sample_that_does_not_fit_is_named():
    with pytest.raises(stoker.DataError, match=r"CIFAR10.data\[4\]"):
        list(stoker.DataLoader(make(transform=T.RandomCrop(99)), sampler=[4]))


def test_the_data_set_is_neither_changed_nor_kept():
    before = pickle.dumps(dataset := make(transform=None))
    fuse_dataset(dataset)
    assert pickle.dumps(dataset) == before
    reference = weakref.ref(dataset)
    del dataset
    gc.collect()
    assert reference() is None


def make_shuffling_loader():
    return stoker.DataLoader(make(targets=[*range(6)]), 2, True, generator=torch.Generator().manual_seed(1))


def test_a_state_from_the_release_loads():
    """It was taken after one batch, when such a data set was still called."""
    stored = json.loads(Path(__file__).with_name("cifar_state_v1.json").read_text())
    list(loader := make_shuffling_loader())
    loader.load_state_dict(stored["state"])
    assert [labels.tolist() for _, labels in loader] == stored["rest"]
