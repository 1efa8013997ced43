"""Transforms called directly on one thread, against the same work in torchvision or torch.

With a photo, it times whole chains. Without one, it times every transform and functional alone, and lists those that
are under 0.9 of torchvision's speed. Nearly all of the time goes to 4000x3000.
"""

import argparse
import functools
import re
import statistics
import time
import timeit
import warnings

import numpy as np
import PIL.Image
import torch
import torchvision
from torchvision.transforms import v2 as theirs
from transform_cases import list_functional_arguments, list_transform_arguments

import stoker.transforms
import stoker.tv_tensors
from stoker.transforms import v2 as ours

STEPS = 60
ROUNDS = 9
LEAST_RATIO = 0.9
VARIED = "Aug|Photometric|ResizedCrop|Erasing$"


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


def compare_chains(path):
    photo = PIL.Image.open(path).convert("RGB").resize((500, 375))
    print("| call | stoker, µs | peer, µs | ratio |\n| --- | ---: | ---: | ---: |")
    for name, count, calls in cases(photo):
        timers = [timeit.Timer(call, lambda: torch.manual_seed(0)) for call in calls]
        rounds = [[1e6 * timer.timeit(count) / count for timer in timers] for _ in range(ROUNDS)]
        mine, peer = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {mine:.0f} | {peer:.0f} | {peer / mine:.1f} |", flush=True)


def make_inputs(height, width):
    coarse = np.random.default_rng(0).integers(20, 230, (height // 4, width // 4, 3), np.uint8)
    image = PIL.Image.fromarray(coarse).resize((width, height))
    levels = theirs.functional.pil_to_tensor(image).contiguous()
    return {"pil": image, "grey": image.convert("L"), "bytes": levels, "floats": levels / 255}


def list_calls(T, height, width):
    """By name, a function of an image for each transform and functional of the package `T`, which is v1 or v2."""
    calls = {}
    for name, arguments in list_transform_arguments(T, height, width).items():
        if arguments is not None and hasattr(T, name.split()[0]):
            calls[name] = getattr(T, name.split()[0])(*arguments), ()
    for name, arguments in list_functional_arguments(T, height, width).items():
        if hasattr(T.functional, name.split()[0]):
            calls[name] = getattr(T.functional, name.split()[0]), arguments
    return calls


def time_calls(call, count):
    start = time.thread_time()
    for _ in range(count):
        call()
    return (time.thread_time() - start) / count


def time_in_turns(calls, seconds, is_varied):
    """The seconds of each call in its best round, or on average if its work depends on its draws."""
    time_calls(calls[0], 1)  # compiles
    first = [time_calls(call, 1) for call in calls]
    count = max(1, round(seconds / ROUNDS / sum(first)))
    rounds = [first] if count == 1 else []
    for _ in range(min(ROUNDS, int(seconds * (10 if is_varied else 1) / sum(first)))):
        rounds.append([time_calls(call, count * (10 if is_varied and count > 1 else 1)) for call in calls])
    return [(statistics.mean if is_varied else min)(times) for times in zip(*rounds, strict=True)]


def compare_each(options):
    slow, total = [], 0
    for size in options.sizes:
        width, height = map(int, size.split("x"))
        inputs = make_inputs(height, width)
        for version, packages in (("v1", (stoker.transforms, torchvision.transforms)), ("v2", (ours, theirs))):
            mine, peers = (list_calls(T, height, width) for T in packages)
            for name in filter(lambda name: re.search(options.only, f"{version}.{name}"), peers):
                cells = []
                for kind in options.inputs:
                    calls = [functools.partial(f, inputs[kind], *rest) for f, rest in (mine[name], peers[name])]
                    if kind == "floats" and version == "v1" and "Aug" in name:
                        continue  # torchvision fails on some draws
                    try:
                        calls[1]()
                    except (TypeError, ValueError, RuntimeError, AttributeError, IndexError):
                        continue  # torchvision does not take this input
                    measure = functools.partial(time_in_turns, calls, is_varied=bool(re.search(VARIED, name)))
                    own, peer = measure(options.seconds)
                    if peer < LEAST_RATIO * own:
                        own, peer = measure(5 * options.seconds)
                    cells.append(cell := f"{kind} {own * 1e6:.1f}/{peer * 1e6:.1f} {peer / own:.2f}x")
                    slow += [f"{size} {version}.{name}: {cell}"] * (peer < LEAST_RATIO * own)
                    total += 1
                if options.verbose:
                    print(f"{size} {version}.{name}:", ", ".join(cells), flush=True)
    print(f"{len(slow)} of {total} cases are under {LEAST_RATIO}x (µs in stoker/in torchvision)", *slow, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", help="it is resized to 500x375")
    parser.add_argument("--sizes", nargs="+", default=["28x28", "224x224", "4000x3000"])
    parser.add_argument("--inputs", nargs="+", default=["pil", "bytes", "floats"], help="or grey, which is PIL's L")
    parser.add_argument("--only", default="", help="a regular expression, for names such as v2.Pad or v1.hflip")
    parser.add_argument("--seconds", type=float, default=0.03, help="about how long to time each case")
    parser.add_argument("--verbose", action="store_true", help="prints every case")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    if options.photo:
        compare_chains(options.photo)
    else:
        compare_each(options)


if __name__ == "__main__":
    main()
