import pytest
import torch

import stoker
import stoker.albumentations as A
from tests.support.tolerances import assert_within


@pytest.mark.parametrize(
    "transform",
    [
        A.GaussianBlur(sigma_limit=(0.3, 1.2), p=1),
        A.ColorJitter(0, 0, 0.9, 0, p=1),
        A.MotionBlur((3, 5), p=1),
        A.GaussNoise(mean_range=(0.1, 0.2), p=1),
        A.Compose([A.ToFloat(), A.RandomGamma(p=1), A.GaussNoise(per_channel=False, p=1)]),
    ],
)
def test_filters_and_noise_give_the_cpus_batch(photo_folder, launches, transform):
    dataset = stoker.datasets.ImageFolder(photo_folder, A.Compose([A.CenterCrop(7, 9), transform]))
    loaders = [
        stoker.DataLoader(dataset, 3, sampler=range(3), generator=torch.Generator().manual_seed(0), **options)
        for options in ({"device": "cuda", "require_gpu": True}, {})
    ]
    ((got, _),), ((expected, _),) = loaders
    assert launches and "download" not in loaders[0].explain()
    assert_within(got.cpu().numpy(), expected.numpy(), 1e-4 if got.is_floating_point() else 1)
