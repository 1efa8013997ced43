import albumentations as real
import numpy as np
import pytest
import torch

import stoker.albumentations as A
from stoker._frontends.albumentations.pytorch import ToTensorV2
from tests.support.albumentations import make_image, make_mask


@pytest.mark.parametrize("transpose_mask", [False, True])
@pytest.mark.parametrize("channels", [None, 3])
def test_tensors_match(channels, transpose_mask):
    image = make_image(channels=channels)
    data = {"image": image, "mask": np.int64(image)[::-1], "images": make_image()[None], "masks": image[None]}
    got, expected = ToTensorV2(transpose_mask)(**data), real.ToTensorV2(transpose_mask)(**data)
    for key, tensor in expected.items():
        torch.testing.assert_close(got[key], tensor, rtol=0, atol=0)


def test_normalizing_into_planes_changes_no_value():
    data = {"image": make_image(), "mask": make_mask()}
    steps = [A.Normalize(), A.HorizontalFlip(p=1)]
    planes = A.Compose([*steps, ToTensorV2()])(**data)["image"]
    assert planes.is_contiguous()
    flipped = steps[0](**data)["image"][:, ::-1]
    np.testing.assert_array_equal(planes.numpy(), flipped.transpose(2, 0, 1), strict=True)


def test_only_memory_that_torch_can_use_is_viewed():
    image, frozen = make_image(), make_image()
    frozen.flags.writeable = False
    for source, is_viewed in (image, True), (image[::-1], False), (frozen, False):
        planes = ToTensorV2()(image=source)["image"].numpy()
        assert np.shares_memory(planes, source) == is_viewed
        np.testing.assert_array_equal(planes, source.transpose(2, 0, 1))


def test_a_stack_needs_channels():
    with pytest.raises(ValueError, match="images must have four axes"):
        ToTensorV2()(images=np.zeros((2, 4, 5), np.uint8))
