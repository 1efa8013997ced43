"""A transform on typed tensors makes no `__torch_function__` call, even if their class has one."""

import copy

import pytest
import torch

from stoker.transforms import v2 as T
from tests.support.vision import OURS, THEIRS, tensor, unfused

ON_BYTES = [
    *(T.Resize(20), T.RandomResize(15, 25), T.RandomShortestSize(20), T.ScaleJitter((30, 30)), T.Pad(2)),
    *(T.CenterCrop(20), T.RandomCrop(20, padding=2), T.RandomResizedCrop(20), T.RandomIoUCrop(), T.RandomZoomOut(p=1)),
    *(T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1), T.RandomRotation(30), T.RandomAffine(10, shear=5)),
    *(T.RandomPerspective(p=1), T.ElasticTransform(), T.ColorJitter(0.2, 0.2, 0.2, 0.1), T.Grayscale(), T.RGB()),
    *(T.RandomGrayscale(1), T.RandomPhotometricDistort(p=1), T.RandomChannelPermutation(), T.RandomInvert(1)),
    *(T.RandomEqualize(1), T.RandomAutocontrast(1), T.RandomPosterize(4, 1), T.RandomSolarize(99, 1), T.JPEG(50)),
    *(T.RandomAdjustSharpness(2, 1), T.GaussianBlur(3), T.ToDtype(torch.float32, scale=True), T.ToImage()),
    *(T.ToPureTensor(), T.ToPILImage(), T.ClampBoundingBoxes(), T.ClampKeyPoints(), T.SetClampingMode("hard")),
    *(T.ConvertBoundingBoxFormat("XYWH"), T.SanitizeBoundingBoxes(labels_getter=None), T.Identity()),
]
ON_FLOATS = [T.Normalize([0.5], [0.25]), T.GaussianNoise()]
ON_IMAGES = [T.AutoAugment(), T.RandAugment(), T.TrivialAugmentWide(), T.AugMix(), T.FiveCrop(9), T.RandomErasing(1)]


def make_sample(tv, dtype=torch.uint8):
    return {
        "image": tv.Image(tensor().to(dtype)),
        "mask": tv.Mask(tensor()[0]),
        "boxes": tv.BoundingBoxes([[10.0, 5, 45, 30]], format="XYXY", canvas_size=(37, 53)),
        "points": tv.KeyPoints([[20.0, 15]], canvas_size=(37, 53)),
    }


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("lib", [OURS, THEIRS], ids=["ours", "torchvision's"])
def test_transforms_call_no_torch_function(monkeypatch, lib, fused):
    calls = []

    def count(cls, function, types, args=(), kwargs=None):
        calls.append(function)
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **kwargs or {})

    sample, video = make_sample(lib.tv), lib.tv.Video(tensor(leading=(4,)))
    cases = [(transform, sample) for transform in ON_BYTES]
    cases += [(transform, make_sample(lib.tv, torch.float32)) for transform in ON_FLOATS]
    cases += [(transform, given) for transform in ON_IMAGES for given in (sample["image"], video)]
    cases += [(T.UniformTemporalSubsample(2), video)]
    monkeypatch.setattr(lib.tv.TVTensor, "__torch_function__", classmethod(count))
    found = {}
    for transform, given in cases:
        transform = copy.deepcopy(transform)
        (transform if fused else unfused(transform))(given)
        if calls:
            found[type(transform).__name__] = calls.copy()
            calls.clear()
    assert found == {}
    torch.neg(video)
    assert calls == [torch.neg]
