"""The workloads for torchvision and Kornia. Each takes a uint8 NCHW batch, and draws for every image."""

import torch
from torchvision.transforms import v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def _normalized(transforms):
    return [transforms.RandomHorizontalFlip(), transforms.ToDtype(torch.float32, True), transforms.Normalize(MEAN, STD)]


def train(transforms):
    """For PIL images, from torchvision's `v2` or stoker's."""
    return transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToImage(), *_normalized(transforms)])


def _between(low, high, like):
    return torch.empty(len(like), 1, 1, 1, device=like.device).uniform_(low, high)


def _noisy(images):
    """The steps of `pixel_chain` that plain torch does for a whole batch, on floats from 0 to 1."""
    images = (images + _between(-5 / 255, 5 / 255, images)) * _between(0.9, 1.1, images)
    images = images * (torch.rand_like(images[:, :1]) < 0.8)
    return images + torch.randn_like(images) * (25 / 255)


def _contrasted(images):
    return 0.5 + (images - 0.5) * _between(0.5, 1.5, images)


def with_torchvision(workload):
    def each(transform, images):
        return torch.stack([transform(image) for image in images])

    if workload == "two_views":
        view = v2.Compose(
            [
                v2.RandomResizedCrop(224, (0.2, 1.0), interpolation=v2.InterpolationMode.BICUBIC),
                v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8),
                v2.RandomGrayscale(0.2),
                v2.RandomApply([v2.GaussianBlur(23, (0.1, 2.0))], 0.5),
                v2.RandomSolarize(128, 0.1),
                *_normalized(v2),
            ]
        )
        return lambda images: [each(view, images) for _ in range(2)]
    crop, blur = v2.RandomResizedCrop(224), v2.Compose([v2.GaussianBlur(19, (0.1, 3.0)), v2.RandomHorizontalFlip()])
    return lambda images: v2.Normalize(MEAN, STD)(_contrasted(each(blur, _noisy(each(crop, images) / 255))))


def with_kornia(workload):
    import kornia.augmentation as k

    finish = torch.nn.Sequential(k.RandomHorizontalFlip(), k.Normalize(MEAN, STD))
    if workload == "two_views":
        view = torch.nn.Sequential(
            k.RandomResizedCrop((224, 224), (0.2, 1.0), resample="bicubic"),
            k.ColorJiggle(0.4, 0.4, 0.4, 0.1, p=0.8),
            k.RandomGrayscale(p=0.2),
            k.RandomGaussianBlur((23, 23), (0.1, 2.0), p=0.5),
            k.RandomSolarize(0.0, 0.0, p=0.1),
            finish,
        )
        return lambda images: list(map(view, [images / 255] * 2))
    crop, blur = k.RandomResizedCrop((224, 224)), k.RandomGaussianBlur((19, 19), (0.1, 3.0), p=1.0)
    return lambda images: finish(_contrasted(blur(_noisy(crop(images / 255)))))


PEERS = {"torchvision": with_torchvision, "kornia": with_kornia}
