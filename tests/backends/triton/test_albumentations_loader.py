import pytest
import torch

import stoker
import stoker.albumentations as A
from stoker.albumentations.pytorch import ToTensorV2
from tests.support.on_gpu import DEVICE
from tests.support.tolerances import assert_within


@pytest.mark.parametrize("gives_tensors", [False, True])
def test_a_compiled_pipeline_gives_the_cpus_batch(photo_folder, launches, gives_tensors):
    steps = [A.RandomResizedCrop((12, 16)), A.HorizontalFlip(), A.RandomGamma((90, 110))]
    steps += [A.ToFloat(), ToTensorV2()] * gives_tensors
    dataset = stoker.datasets.ImageFolder(photo_folder, A.Compose(steps))
    loaders = [
        stoker.DataLoader(dataset, 4, sampler=range(4), generator=torch.Generator().manual_seed(0), **options)
        for options in ({"device": "cuda", "require_gpu": True}, {})
    ]
    ((got, _),), ((expected, _),) = loaders
    assert launches and (got.device.type, got.dtype) == (DEVICE, expected.dtype)
    assert "download" not in loaders[0].explain()
    assert_within(got.cpu().numpy(), expected.numpy(), 2.01 / 255 if gives_tensors else 2)
