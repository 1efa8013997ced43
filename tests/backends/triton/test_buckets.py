"""Aspect-ratio buckets on the GPU back end."""

import torch

from stoker import DataLoader, datasets
from stoker.samplers import BucketSampler, ResizeToBucket
from stoker.transforms import v2 as T
from tests.support.images import encode, picture
from tests.support.on_gpu import DEVICE
from tests.support.vision import assert_same


def test_each_batch_has_its_shape_and_the_conditioning_of_the_cpu(launches):
    files = [encode(picture(*size)) for size in ((20, 51), (21, 60), (70, 21))]
    dataset = datasets.ImageList(
        files, None, T.Compose([ResizeToBucket(crop="random", conditioning=True), T.ToImage()])
    )

    def load(**options):
        return list(DataLoader(dataset, batch_sampler=BucketSampler(dataset, [(8, 16), (16, 8)], 2), **options))

    batches = load(device="cuda", require_gpu=True)
    assert launches and sorted(images.shape for (images, _), _ in batches) == [(1, 3, 16, 8), (2, 3, 8, 16)]
    for ((images, conditioning), _), ((expected, numbers), _) in zip(batches, load(), strict=True):
        assert images.device.type == conditioning.device.type == DEVICE and torch.equal(conditioning.cpu(), numbers)
        assert_same(images.cpu(), expected)
