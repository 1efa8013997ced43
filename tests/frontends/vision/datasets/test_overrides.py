"""A subclass gives the samples that the same subclass of torchvision's gives, and either library wraps both's."""

import itertools
import json
import pickle

import PIL.Image
import pytest
import torch
import torchvision

import stoker
from stoker import datasets
from tests.support.loading import write_numbered
from tests.support.vision import OURS, THEIRS, assert_same

LIBRARIES = [(datasets, OURS), (torchvision.datasets, THEIRS)]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_numbered(tmp_path_factory.mktemp("numbered"), 4)
    images = [{"id": number, "file_name": f"{number:02}/image{number}.png"} for number in range(4)]
    boxes = [{"id": n, "image_id": n, "bbox": [n, 2, 5, 6], "category_id": 7, "caption": "a"} for n in range(4)]
    (root / "coco.json").write_text(json.dumps({"images": images, "annotations": boxes}))
    return root


def blank(*_):
    return PIL.Image.new("RGB", (9, 9), "red")


def forward(self, name):
    raise AttributeError(name)


FOLDER_OVERRIDES = {
    "find_classes": lambda base: lambda self, root: (["01", "03"], {"01": 5, "03": 2}),
    "make_dataset": lambda base: lambda self, root, **options: base.make_dataset(root, **options)[::-1],
    "loader": lambda base: property(lambda self: blank, lambda self, value: None),
    "__len__": lambda base: lambda self: base.__len__(self) - 1,
    "__getitem__": lambda base: lambda self, index: (base.__getitem__(self, index)[0], -index),
    "__getitems__": lambda base: lambda self, indices: [self[0] for _ in indices],
    "__getattr__": lambda base: forward,
    "samples": lambda base: property(lambda self: self.kept[::2], lambda self, value: setattr(self, "kept", value)),
    "targets": lambda base: None,
    "imgs": lambda base: [],
    "_repr_indent": lambda base: 1,
    # Names that mean nothing to torchvision.
    **{name: lambda base: blank for name in ("_path", "_target", "_samples", "_image")},
}
COCO_OVERRIDES = {
    "_load_image": lambda base: blank,
    "_load_target": lambda base: lambda self, id: base._load_target(self, 3 - id),
    **{name: FOLDER_OVERRIDES[name] for name in ("__len__", "__getitems__", "_path", "_target", "_image")},
}


def load(dataset):
    loader = stoker.DataLoader if isinstance(dataset, datasets.VisionDataset) else torch.utils.data.DataLoader
    return list(loader(dataset, 2, collate_fn=list))


def derive(base, name, overrides):
    return type("Mine", (base,), {name: overrides[name](base)})


@pytest.mark.parametrize("name", FOLDER_OVERRIDES)
def test_image_folder(root, name):
    ours, theirs = (derive(sets.ImageFolder, name, FOLDER_OVERRIDES)(root, lib.T.ToImage()) for sets, lib in LIBRARIES)
    assert_same(load(ours), load(theirs), levels=0)
    assert (ours.targets, ours.samples, repr(ours)) == (theirs.targets, theirs.samples, repr(theirs))
    assert ours.imgs == theirs.imgs


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("name", COCO_OVERRIDES)
def test_coco(root, name, wrapped):
    made = []
    for sets, lib in LIBRARIES:
        dataset = derive(sets.CocoDetection, name, COCO_OVERRIDES)(root, root / "coco.json", lib.T.ToImage())
        made.append(load(sets.wrap_dataset_for_transforms_v2(dataset) if wrapped else dataset))
    if wrapped:  # the order of the keys is free
        made = [[[(image, sorted(target.items())) for image, target in batch] for batch in each] for each in made]
    assert_same(*made, levels=0)


def make_cifar(cls, **attributes):
    dataset = cls.__new__(cls)
    vars(dataset).update(data=torch.zeros(4, 9, 9, 3, dtype=torch.uint8).numpy(), targets=[0] * 4, **attributes)
    return dataset


@pytest.mark.parametrize("base", [datasets.ImageFolder, datasets.ImageList, torchvision.datasets.CIFAR10])
def test_a_transform_that_is_a_property_is_read_for_each_sample(root, base):
    sizes = itertools.count(1)
    transform = property(lambda self: OURS.T.Resize((next(sizes), 1)), lambda self, value: None)
    cls = type("Mine", (base,), {"transform": transform})
    if base is torchvision.datasets.CIFAR10:
        dataset = make_cifar(cls, target_transform=None)
    else:
        dataset = cls(root if base is datasets.ImageFolder else sorted(root.glob("*/*.png")))
    loader = stoker.DataLoader(dataset, 4, collate_fn=lambda samples: {image.height for image, _ in samples})
    assert [len(heights) for heights in loader] == [4]
    assert "Mine.transform is the user's code" in str(loader.explain())


def test_a_patch_of_the_base_class_counts(root, monkeypatch):
    dataset = datasets.ImageFolder(root, OURS.T.ToImage())
    monkeypatch.setattr(datasets.DatasetFolder, "__getitem__", lambda self, index: 9)
    assert next(iter(stoker.DataLoader(dataset, 2))).tolist() == [9, 9]


def test_a_patch_of_the_listing_function_counts(root, monkeypatch):
    monkeypatch.setattr(datasets.folder, "make_dataset", lambda *arguments, **options: [("a.png", 3)])
    assert datasets.ImageFolder(root).samples == [("a.png", 3)]


class Described(datasets.CocoDetection):
    def describe(self, index):
        return self.coco.imgs[self.ids[index]]["file_name"]


def test_a_wrapped_subclass_keeps_its_methods_through_a_pickle(root):
    wrapped = datasets.wrap_dataset_for_transforms_v2(Described(root, root / "coco.json"), ["boxes"])
    wrapped = pickle.loads(pickle.dumps(wrapped))
    assert isinstance(wrapped, Described) and wrapped.describe(1) == "01/image1.png"
    assert wrapped[1][1]["boxes"].tolist() == [[1, 2, 6, 8]]


@pytest.mark.parametrize(("wrapper", "sets"), [*itertools.product([datasets, torchvision.datasets], repeat=2)])
def test_either_library_wraps_the_data_sets_of_both(root, wrapper, sets):
    wrap = wrapper.wrap_dataset_for_transforms_v2
    for lib in (OURS, THEIRS):
        coco = wrap(sets.CocoDetection(root, root / "coco.json", transforms=lib.T.RandomHorizontalFlip(1)))
        assert pickle.loads(pickle.dumps(coco))[1][1]["boxes"].tolist() == [[26, 2, 31, 8]]
        assert isinstance(coco, torchvision.datasets.CocoDetection)
        images, labels = next(iter(stoker.DataLoader(wrap(sets.ImageFolder(root, lib.T.ToImage())), 2)))
        assert images[:, 0, 0, 0].tolist() == [0, 10] and labels.tolist() == [0, 1]
    assert wrap(sets.CocoCaptions(root, root / "coco.json"))[0][1] == ["a"]
    with pytest.raises(TypeError):
        wrap([1, 2])


def test_wrapping_takes_voc_and_leaves_what_needs_nothing(root, tmp_path):
    for name in ("JPEGImages/a.jpg", "SegmentationClass/a.png", "ImageSets/Segmentation/train.txt"):
        (path := tmp_path / "VOCdevkit/VOC2012" / name).parent.mkdir(parents=True)
        path.write_text("a\n") if path.suffix == ".txt" else PIL.Image.frombytes("L", (2, 1), b"\1\2").save(path)
    voc = datasets.VOCSegmentation(tmp_path, transforms=OURS.T.RandomHorizontalFlip(1))
    assert datasets.wrap_dataset_for_transforms_v2(voc)[0][1].tolist() == [[[2, 1]]]
    for dataset in (datasets.ImageList([b"file"]), make_cifar(torchvision.datasets.CIFAR10)):
        assert datasets.wrap_dataset_for_transforms_v2(dataset) is dataset
