"""Transforms called directly on one thread, against the same work in torchvision or torch."""

import argparse
import functools
import statistics
import timeit

import PIL.Image
import torch
import torchvision
from torchvision.transforms import v2 as theirs

import stoker.tv_tensors
from stoker.transforms import v2 as ours

STEPS = 60
ROUNDS = 9


def chain(T, size, augments):
    steps = [T.RandomResizedCrop(size), T.RandomHorizontalFlip()]
    steps += [T.AutoAugment(interpolation=T.InterpolationMode.BILINEAR)] * augments
    steps += [
        T.ToImage(),
        T.ToDtype(torch.float32, scale=True),
        T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    return T.Compose(steps + [T.RandomErasing(p=1)] * augments)


def multiplied_in_place(images, labels):
    result = images * 1.01
    for _ in range(STEPS - 1):
        result.mul_(1.01)
    return result, labels


def cases(photo):
    """Each has a name, how many calls make a round, and a call for each library."""
    plain = theirs.functional.pil_to_tensor(photo).contiguous()
    inputs = {
        "PIL": (photo, photo),
        "tensor": (plain, plain),
        "`Image`": (stoker.tv_tensors.Image(plain), torchvision.tv_tensors.Image(plain)),
        "8x8 tensor to 8x8": (plain[:, :8, :8].clone(),) * 2,
    }
    for name, augments in (("train", False), ("auto-augment", True)):
        for kind, images in inputs.items():
            size = 8 if "8x8" in kind else 224
            calls = [
                functools.partial(chain(T, size, augments), x) for T, x in zip((ours, theirs), images, strict=True)
            ]
            yield f"`{name}`, {kind}", 100, calls
    for name, arguments in (("RandomHorizontalFlip", [1]), ("Pad", [4]), ("RandomRotation", [30])):
        yield (
            f"`{name}` alone, PIL",
            50,
            [functools.partial(getattr(T, name)(*arguments), photo) for T in (ours, theirs)],
        )
    batch = torch.rand(32, 3, 224, 224), torch.arange(32)
    multiplying = ours.Compose([ours.Multiply(1.01)] * STEPS), multiplied_in_place
    yield f"{STEPS} x `Multiply`, 32 float images", 1, [functools.partial(call, *batch) for call in multiplying]
    for name in ("MixUp", "CutMix"):
        yield (
            f"`{name}`, 32 float images",
            1,
            [functools.partial(getattr(T, name)(num_classes=32), *batch) for T in (ours, theirs)],
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", help="it is resized to 500x375")
    photo = PIL.Image.open(parser.parse_args().photo).convert("RGB").resize((500, 375))
    torch.set_num_threads(1)
    print("| call | stoker, µs | peer, µs | ratio |\n| --- | ---: | ---: | ---: |")
    for name, count, calls in cases(photo):
        timers = [timeit.Timer(call, lambda: torch.manual_seed(0)) for call in calls]
        rounds = [[1e6 * timer.timeit(count) / count for timer in timers] for _ in range(ROUNDS)]
        mine, peer = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {mine:.0f} | {peer:.0f} | {peer / mine:.1f} |", flush=True)


if __name__ == "__main__":
    main()
