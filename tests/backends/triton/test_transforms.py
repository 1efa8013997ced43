"""The torchvision-shaped front end on the GPU back end."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_flatten, tree_map

from stoker import DataLoader, datasets, tv_tensors
from stoker._frontends.vision.tracing import devices
from stoker._frontends.vision.tracing import inputs as entries
from stoker.transforms import v2 as T
from stoker.transforms.v2 import functional as F
from tests.support.loading import labels_of, numbered_set, write_numbered
from tests.support.on_gpu import DEVICE, HAS_GPU
from tests.support.vision import assert_same, direct_forms, pil, tensor

FINISH = [T.ToImage(), T.ToDtype(torch.float32, scale=True), T.Normalize([0.5, 0.4, 0.3], [1, 1, 1])]
LEVEL = 1.01 / 255


def moved(sample, device):
    return tree_map(lambda leaf: leaf.to(device) if isinstance(leaf, torch.Tensor) else leaf, sample)


@pytest.fixture
def on_both(monkeypatch, launches):
    """Calls a function on a sample on the GPU and on the CPU, with one seed."""

    def call(function, sample):
        torch.manual_seed(3)
        expected, before = function(sample), len(launches)
        with monkeypatch.context() as patch:
            if not HAS_GPU:
                patch.setattr(entries, "gpu_of", lambda tensor: 0)
            torch.manual_seed(3)
            got = function(moved(sample, DEVICE))
        assert len(launches) > before
        assert {leaf.device.type for leaf in tree_flatten(got)[0]} == {DEVICE}
        return moved(got, "cpu"), expected

    with direct_forms(False):
        yield call


STEPS = {
    "resize": T.Resize((11, 30), T.InterpolationMode.BICUBIC),
    "crops": T.Compose([T.RandomCrop(12, padding=3, padding_mode="reflect"), T.RandomHorizontalFlip(1), T.FiveCrop(9)]),
    "affine": T.RandomAffine(30, shear=10, interpolation=T.InterpolationMode.BILINEAR, fill=9),
    "perspective": T.RandomPerspective(p=1),
    "policies": T.Compose([T.AutoAugment(), T.RandAugment(), T.TrivialAugmentWide()]),
    "elastic": T.ElasticTransform(5.0, 1.0),
    "hue": T.ColorJitter(hue=0.3),
    "contrast": T.ColorJitter(contrast=0.5),
    "levels": T.RandomChoice([T.RandomEqualize(1), T.RandomAutocontrast(1)]),
    "blur": T.GaussianBlur(sigma=(0.5, 2.0)),
    "erase": T.RandomErasing(1, value=7),
    "jpeg": T.Compose([T.JPEG(60), T.RandomInvert(1)]),
    "noise": T.AdditiveGaussianNoise(scale=9),
    "half": T.Compose([T.ToDtype(torch.bfloat16), T.Multiply(0.5), T.ToDtype(torch.float16)]),
}


@pytest.mark.parametrize("name", STEPS)
def test_transforms_on_gpu_tensors(on_both, name):
    assert_same(*on_both(STEPS[name], tensor(19, 23)))


def test_a_sample_moves_together(on_both):
    boxes = tv_tensors.BoundingBoxes([[2.0, 3, 15, 12]], format="XYXY", canvas_size=(19, 23))
    channels_last = tensor(19, 23).permute(1, 2, 0).contiguous().permute(2, 0, 1)
    sample = {
        "image": tv_tensors.Image(channels_last),
        "mask": tv_tensors.Mask(tensor(19, 23)[0].long()),
        "boxes": boxes,
    }
    transform = T.Compose(
        [T.RandomResizedCrop(12, (0.7, 1)), T.RandomVerticalFlip(), T.SanitizeBoundingBoxes(labels_getter=None)]
    )
    got, expected = on_both(transform, sample)
    assert_same(got, expected)
    assert torch.equal(got["mask"], expected["mask"])
    assert_same(*on_both(lambda image: F.adjust_gamma(image, 0.5), tensor(9, 9, dtype=np.float32)))


def test_batches(on_both, launches):
    batch = tensor(9, 12, dtype=np.float32, leading=(4,))
    assert_same(*on_both(T.Compose([T.Multiply(1.01)] * 60), batch))
    assert len(launches) == 1
    assert_same(*on_both(T.Compose([T.RandomCrop(8), T.RandomHorizontalFlip()], per_sample=True), batch))
    for mixer in (T.MixUp(num_classes=4), T.CutMix(num_classes=4)):
        assert_same(*on_both(mixer, (batch, torch.arange(4))))


def test_to_gpu_inside_a_compose(launches):
    def results(*move):
        torch.manual_seed(1)
        steps = [T.RandomResizedCrop(16), T.RandomHorizontalFlip(), *FINISH]
        return T.MultiView([T.Compose([*move, *steps]), T.Resize(8)])(pil(), torch.arange(2))

    got = results(T.ToGPU(require_gpu=True))
    assert 1 <= len(launches) <= 2 and got[0][0].device.type == got[0][1].device.type == DEVICE
    assert_same(moved(got, "cpu"), results(), tolerance=LEVEL)
    assert T.Compose([T.ToImage(), T.ToGPU(), T.CenterCrop(9), T.ToPILImage()])(pil()).size == (9, 9)
    with pytest.raises(TypeError, match="PIL image cannot be on a GPU"):
        T.Compose([T.ToGPU(), T.CenterCrop(9), lambda image: image])(pil())


@pytest.mark.parametrize("how", ["device", "step"])
def test_the_loader_runs_the_train_chain_in_two_launches(photo_folder, launches, how):
    def batches(move=(), **options):
        torch.manual_seed(1)
        transform = T.Compose([*move, T.RandomResizedCrop(16), T.RandomHorizontalFlip(), *FINISH])
        loader = DataLoader(datasets.ImageFolder(photo_folder, transform), 3, sampler=[0, 5, 9], **options)
        return list(loader), loader.explain()

    got, text = batches(device="cuda", require_gpu=True) if how == "device" else batches([T.ToGPU()])
    assert 1 <= len(launches) <= 2 and "a window" in text and "upload" in text
    assert got[0][0].device.type == DEVICE and got[0][1].device.type == (DEVICE if how == "device" else "cpu")
    assert_same(moved(got, "cpu"), batches()[0], tolerance=LEVEL)


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("way", ["engine", "caller"])
@pytest.mark.parametrize("collate", [None, lambda samples: torch.utils.data.default_collate(samples)])
def test_the_loader_skips_and_collates(tmp_path, launches, way, collate):
    (write_numbered(tmp_path, 4) / "01/image1.png").write_bytes(b"")
    (batch,) = DataLoader(numbered_set(tmp_path, way), 4, collate_fn=collate, device="cuda", on_error="skip")
    assert {leaf.device.type for leaf in batch} == {DEVICE} and bool(launches) == (way == "engine")
    ((first, substitute, *rest),) = labels_of([batch])
    assert [first, *rest] == [0, 2, 3] and substitute != 1


def test_without_a_gpu(monkeypatch, tmp_path, launches):
    monkeypatch.setattr(devices, "find_unavailable_reason", lambda: f"{tmp_path.name} has none")
    dataset = numbered_set(write_numbered(tmp_path, 2), "engine")
    with pytest.warns(UserWarning, match="run on the CPU") as warned:
        assert labels_of(DataLoader(dataset, 2, device="cuda")) == [[0, 1]]
        assert T.Compose([T.ToGPU(), T.CenterCrop(4)])(pil()).size == (4, 4)
    assert len(warned) == 1 and not launches
    with pytest.raises(RuntimeError, match="require_gpu=True"):
        DataLoader(dataset, device="cuda", require_gpu=True)
    with pytest.raises(RuntimeError, match="ToGPU: require_gpu=True"):
        T.ToGPU(require_gpu=True)(tensor())
    with pytest.raises(ValueError, match="device must be"):
        DataLoader(dataset, device="tpu")
