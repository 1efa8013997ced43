import torch

import stoker
import stoker.albumentations as A


def test_turns_crops_and_padding_give_the_cpus_batch(photo_folder, launches):
    steps = [A.RandomCrop(9, 14), A.D4(), A.CenterCrop(12, 12, pad_if_needed=True, fill=(1, 2, 3))]
    steps += [A.Transpose(), A.Pad(2, border_mode=4)]
    dataset = stoker.datasets.ImageFolder(photo_folder, A.Compose(steps))
    ((got, _),), ((expected, _),) = (
        stoker.DataLoader(dataset, 6, sampler=range(6), generator=torch.Generator().manual_seed(0), **options)
        for options in ({"device": "cuda", "require_gpu": True}, {})
    )
    assert launches and torch.equal(got.cpu(), expected)
