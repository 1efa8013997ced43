"""A change to a data set counts in the next loop, and persistent workers stay for as long as there is none."""

import contextlib
import functools
import json
import multiprocessing
import os

import numpy as np
import pytest
import torch
import torchvision
import torchvision.transforms.v2
from torch.utils import data

from stoker import DataLoader, accel, datasets
from stoker._frontends.vision.loading import changes
from stoker._frontends.vision.loading.changes import DatasetSnapshot
from stoker.transforms import v2
from tests.support.loading import unchanged, write_numbered
from tests.support.videos import write_video


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("changes")
    write_numbered(root / "images", 6)
    for label, frames in enumerate((4, 2, 6)):
        write_video(root / "videos" / str(label) / "video.mkv", frames, gop_size=4)
    images = [{"id": number, "file_name": f"{number:02}/image{number}.png"} for number in range(6)]
    annotations = [{"id": number, "image_id": number, "caption": f"number {number}"} for number in range(6)]
    (root / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return root


def assign(owner, **attributes):
    for name, value in attributes.items():
        setattr(owner, name, value)


def make_cifar(root, transform):
    """The constructor accepts only the original archives."""
    dataset = object.__new__(torchvision.datasets.CIFAR10)
    pixels = np.random.default_rng(0).integers(0, 256, (6, 12, 12, 3), np.uint8)
    assign(dataset, data=pixels, targets=[*range(6)], transform=transform, target_transform=None)
    return dataset


def make_wrapped(root, transform):
    folder = datasets.ImageFolder(root / "images", transform)
    return data.ConcatDataset([data.Subset(folder, [0, 1, 2]), data.Subset(folder, np.arange(3, 6))])


TRANSFORM_CHANGES = [
    lambda owner: assign(owner.transform.transforms[0], size=(6, 6)),
    lambda owner: owner.transform.transforms.insert(0, type(owner.transform.transforms[0])(4)),
    lambda owner: assign(owner, transform=type(owner.transform)(owner.transform.transforms[1:])),
    lambda owner: assign(owner, target_transform=repr),
    lambda owner: assign(owner, target_transform=None),
]
FOLDER_CHANGES = [
    lambda dataset: dataset.samples.reverse(),
    lambda dataset: dataset.samples.__setitem__(0, (dataset.samples[1][0], 9)),
    lambda dataset: assign(dataset, samples=dataset.samples[1:]),
    lambda dataset: dataset.samples.append(dataset.samples[0]),
]
DATASETS = {
    "folder": (
        lambda root, transform: datasets.ImageFolder(root / "images", transform),
        [lambda dataset: dataset.imgs.pop(0), *FOLDER_CHANGES, *TRANSFORM_CHANGES],
    ),
    "torchvision's folder": (
        lambda root, transform: torchvision.datasets.ImageFolder(root / "images", transform),
        FOLDER_CHANGES[:2] + TRANSFORM_CHANGES[:2],
    ),
    "videos": (
        lambda root, transform: datasets.VideoFolder(root / "videos", transform, sequence_length=2, sampling="all"),
        FOLDER_CHANGES + TRANSFORM_CHANGES[:1],
    ),
    "list": (
        lambda root, transform: datasets.ImageList(sorted(root.glob("images/*/*")), torch.arange(6), transform),
        [lambda dataset: dataset.images.reverse(), lambda dataset: dataset.targets.add_(1)],
    ),
    "array": (
        make_cifar,
        [
            lambda dataset: dataset.data[3, 6].fill(0),
            lambda dataset: dataset.targets.reverse(),
            lambda dataset: assign(dataset, data=dataset.data[:4], targets=dataset.targets[:4]),
        ],
    ),
    "coco": (
        lambda root, transform: datasets.CocoCaptions(root / "images", root / "coco.json", transform),
        [lambda dataset: dataset.ids.pop(1), TRANSFORM_CHANGES[0]],
    ),
    "wrapped": (
        make_wrapped,
        [
            lambda dataset: dataset.datasets[0].indices.reverse(),
            lambda dataset: dataset.datasets[1].indices.fill(0),
            lambda dataset: dataset.datasets.reverse(),
            lambda dataset: assign(dataset.datasets[0], indices=[5, 4, 3]),
            lambda dataset: TRANSFORM_CHANGES[0](dataset.datasets[0].dataset),
        ],
    ),
}
PERSISTENT = {"num_workers": 1, "persistent_workers": True, "worker_init_fn": unchanged}
WAYS = {
    "compiled": (DataLoader, v2, [], {}),
    "called": (DataLoader, v2, [unchanged], {}),
    "accel": (data.DataLoader, torchvision.transforms.v2, [], {}),
    "compiled, persistent": (DataLoader, v2, [], PERSISTENT),
    "called, persistent": (DataLoader, v2, [unchanged], PERSISTENT),
    "accel, persistent": (data.DataLoader, torchvision.transforms.v2, [], PERSISTENT),
}
CASES = [
    (kind, way)
    for kind in DATASETS
    for way in (
        WAYS if kind == "folder" else ["compiled", "called, persistent" if kind == "videos" else "compiled, persistent"]
    )
]


def describe(samples):
    return [(image.shape, image.numpy().tobytes(), repr(target)) for image, target in samples]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "way"), CASES)
def test_each_change_counts_in_the_next_loop(root, kind, way):
    (make, edits), (cls, T, last, options) = DATASETS[kind], WAYS[way]
    dataset = make(root, T.Compose([T.CenterCrop(8), T.ToImage(), T.ToPureTensor(), *last]))
    with contextlib.ExitStack() as stack:
        if way.startswith("accel"):
            stack.callback(accel.uninstall)
            accel.install()
        loader, earlier = cls(dataset, 8, collate_fn=list, **options), None
        for edit in [unchanged, *edits]:
            edit(dataset)
            loaded = describe(sample for batch in loader for sample in batch)
            assert earlier != loaded == describe(dataset[index] for index in range(len(dataset)))
            earlier = loaded


@pytest.mark.parametrize("edits", [FOLDER_CHANGES[:count] for count in range(1, 5)])
def test_all_clips_are_those_of_the_present_videos(root, edits):
    dataset = datasets.VideoFolder(root / "videos", sequence_length=2, sampling="all")
    clips = {path: [clip for clip, own in dataset if own == label] for path, label in dataset.samples}
    for edit in edits:
        edit(dataset)
    expected = describe((clip, label) for path, label in dataset.samples for clip in clips[path])
    assert describe(dataset[index] for index in range(len(expected))) == expected
    assert len(dataset) == len(expected)


class Own(data.Dataset):
    def __init__(self, **attributes):
        assign(self, **attributes)

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return os.getpid(), self.scale

    def method(self):
        pass


class Stream(Own, data.IterableDataset):
    def __iter__(self):
        yield self[0]


@pytest.mark.slow
@pytest.mark.parametrize("cls", [Own, Stream])
def test_persistent_workers_are_replaced_only_after_a_change(cls):
    loader = DataLoader(dataset := cls(scale=1), None, **PERSISTENT)
    first, *_ = loader
    assert next(iter(loader)) == first
    dataset.scale = 2
    second, *_ = loader
    assert second[1] == 2 and next(iter(loader)) == second
    assert first[0] not in [child.pid for child in multiprocessing.active_children()]


def set_item(key, value):
    return lambda container: container.__setitem__(key, value)


@pytest.mark.parametrize(
    ("make", "edit"),
    [
        (lambda: [(str(number), number) for number in range(999)], set_item(500, ("500", 0))),
        (lambda: [[str(number), number] for number in range(999)], lambda items: set_item(1, 0)(items[500])),
        (lambda: [{"label": number} for number in range(999)], lambda items: items[500].update(label=0)),
        (lambda: [*range(999)], lambda items: set_item(slice(None), map(float, items[:]))(items)),
        (lambda: [np.zeros(2) for _ in range(999)], set_item(500, np.ones(2))),
        (lambda: dict.fromkeys(range(999), 0), set_item(500, 1)),
        (lambda: {1, 2}, set.pop),
        (lambda: np.array(["a", "b"]), set_item(1, "c")),
        (lambda: np.array(["a", "b"], object), set_item(1, "c")),
        (lambda: np.zeros((9, 5, 3)).T[::-1], set_item((1, 2, 3), 1)),
        (lambda: np.arange(2**22), set_item([5, 2**21], [2**21, 5])),
        (lambda: torch.zeros(4, dtype=torch.bfloat16)[::2], set_item(1, 1)),
        (lambda: torch.tensor(0.5), lambda tensor: tensor.numpy().fill(1)),
        (lambda: functools.partial(round, ndigits=1), lambda function: function.keywords.update(ndigits=2)),
        (lambda: {"a": 1}.get, lambda method: method.__self__.update(a=2)),
        (lambda: Own(size=1).method, lambda method: assign(method.__self__, size=2)),
        (lambda: Own(size=None), lambda own: assign(own, size=2)),
        (lambda: Own(_labels=[]), lambda own: own._labels.append(2)),
        (lambda: torch.nn.Sequential(v2.Resize(3)), lambda steps: assign(steps[0], max_size=9)),
        (lambda: v2.Normalize([0.5], [0.5]), lambda step: set_item(0, 0.1)(step.mean)),
    ],
)
def test_a_snapshot_sees(make, edit):
    snapshot = DatasetSnapshot(dataset := Own(value=make()))
    assert snapshot.holds()
    edit(dataset.value)
    assert not snapshot.holds()


def test_a_snapshot_reads_a_part_of_a_huge_array(monkeypatch):
    monkeypatch.setattr(changes, "_MAX_ARRAY_BYTES", 80)
    snapshot = DatasetSnapshot(dataset := Own(data=np.zeros(100)))
    dataset.data[1] = 1
    assert snapshot.holds()
    dataset.data[10] = 1
    assert not snapshot.holds()


def test_what_is_no_change(root, tmp_path):
    transform = v2.Compose([v2.RandomResizedCrop(8), v2.RandAugment(), v2.ToImage(), v2.Resize((4, 4))])
    folder = datasets.ImageFolder(root / "images", transform)
    mapped, shared = np.memmap(tmp_path / "mapped", mode="w+", shape=4), torch.zeros(1).share_memory_()
    dataset = Own(folder=folder, file=None, seen={}, cache=[None], _calls=0, rate=float("nan"), mapped=mapped[1:])
    assign(dataset, shared=shared, shared_array=shared.numpy(), itself=dataset, empty=np.zeros((0, 3)))
    assign(dataset, cycle=(cycle := []), odd=torch.zeros(2, dtype=torch.float8_e5m2))
    cycle += [cycle] * 9
    snapshot = DatasetSnapshot(dataset)
    dataset.seen[0] = dataset.cache[0] = folder[0], folder.samples, folder.imgs, folder.targets
    assign(dataset, file=object(), _calls=1, added=1)
    assign(transform.transforms[3], size=type(size := transform.transforms[3].size)([*size]))
    mapped[2] = shared[0] = 1
    assert snapshot.holds() and snapshot.holds()
    folder.samples.reverse()
    assert not snapshot.holds()


def test_a_snapshot_survives_what_cannot_be_looked_into():
    def refuse(*arguments):
        raise OSError("the snapshot has called it")

    lazy = type("Lazy", (list,), {"__iter__": refuse})([1])
    proxy, remote = type("Proxy", (), {"__class__": property(refuse)})(), type("Remote", (Own,), {"__len__": refuse})()
    snapshot = DatasetSnapshot(Own(lazy=lazy, proxy=proxy, remote=remote))
    assert snapshot.holds()
    lazy.append(2)
    assert not snapshot.holds()


def test_a_concatenation_whose_parts_have_changed_size_is_reported(root):
    loader = DataLoader(dataset := make_wrapped(root, v2.ToImage()), 4)
    dataset.datasets[0].indices.append(3)
    with pytest.warns(UserWarning, match="Make a new ConcatDataset"):
        next(iter(loader))
