"""Transforms of a collated float batch on one thread, against the same work in torch or torchvision."""

import functools
import timeit

import torch
from torchvision.transforms import v2 as theirs

from stoker.transforms import v2 as ours

STEPS = 60


def multiplied_in_place(images, labels):
    result = images * 1.01
    for _ in range(STEPS - 1):
        result.mul_(1.01)
    return result, labels


def main():
    torch.set_num_threads(1)
    sample = torch.rand(32, 3, 224, 224), torch.arange(32)
    cases = {f"{STEPS} x Multiply": (ours.Compose([ours.Multiply(1.01)] * STEPS), multiplied_in_place)}
    for name in ("MixUp", "CutMix"):
        cases[name] = tuple(getattr(library, name)(num_classes=32) for library in (ours, theirs))
    print(f"{'':16}{'stoker, ms':>12}{'peer, ms':>10}{'ratio':>8}")
    for name, pair in cases.items():
        timers = [timeit.Timer(functools.partial(call, *sample), lambda: torch.manual_seed(0)) for call in pair]
        mine, peer = map(min, zip(*([timer.timeit(1) for timer in timers] for _ in range(8)), strict=True))
        print(f"{name:16}{mine * 1e3:12.1f}{peer * 1e3:10.1f}{peer / mine:7.1f}x")


if __name__ == "__main__":
    main()
