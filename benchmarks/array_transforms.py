"""`stoker.albumentations` against Albumentations, on arrays in memory and one thread: chains, and each transform."""

import argparse
import itertools
import os
import re
import statistics
import time
import warnings
from pathlib import Path

import numpy as np

import stoker.albumentations as ours

ROUNDS = 7
LEAST_RATIO = 0.9
PHOTOS = 8

# Sizes are those of crops and results. The other transforms run with their defaults.
ARGUMENTS = {
    **dict.fromkeys(["Resize", "CenterCrop", "RandomCrop", "CropNonEmptyMaskIfExists"], (224, 224)),
    **dict.fromkeys(["LongestMaxSize", "SmallestMaxSize"], (256,)),
    "Crop": (0, 0, 224, 224),
    "RandomResizedCrop": ((224, 224),),
    "RandomSizedCrop": ((100, 224), (224, 224)),
    "RandomSizedBBoxSafeCrop": (224, 224),
    "Pad": (16,),
    "PadIfNeeded": (640, 640),
    "Affine": ((0.8, 1.2), None, None, (-15, 15)),
}
SINGLES = """
HorizontalFlip VerticalFlip Transpose RandomRotate90 D4 Resize LongestMaxSize SmallestMaxSize RandomScale Crop
CenterCrop RandomCrop RandomResizedCrop RandomSizedCrop RandomSizedBBoxSafeCrop BBoxSafeRandomCrop
Pad PadIfNeeded Rotate SafeRotate ShiftScaleRotate Affine Perspective ElasticTransform GridDistortion OpticalDistortion
Normalize ToFloat FromFloat RandomBrightnessContrast HueSaturationValue ColorJitter RandomGamma RGBShift CLAHE Equalize
Posterize Solarize InvertImg ToGray ChannelShuffle ChannelDropout Blur GaussianBlur MedianBlur MotionBlur Sharpen
GaussNoise ISONoise MultiplicativeNoise SaltAndPepper ImageCompression Downscale CoarseDropout GridDropout PixelDropout
Erasing CropNonEmptyMaskIfExists
""".split()  # noqa: SIM905


def list_chains(A):
    """By name, each chain and the targets that it takes besides the image."""
    crop, flip, levels, normalize = A.RandomResizedCrop, A.HorizontalFlip, A.RandomBrightnessContrast, A.Normalize
    blurs = A.OneOf([A.MotionBlur(5), A.MedianBlur(5), A.GaussianBlur(5), A.GaussNoise()], p=0.7)
    warps = A.OneOf([A.OpticalDistortion(), A.GridDistortion(), A.ElasticTransform()], p=0.7)
    moves = [A.Transpose(), A.VerticalFlip(), flip()]
    boxes = {"bbox_params": A.BboxParams("coco", ["labels"], min_visibility=0.2)}
    chains = {
        "Crop, flip, warp, HSV, contrast, holes, normalize": (
            [crop((224, 224)), flip(), A.ShiftScaleRotate(), A.HueSaturationValue(), levels(), A.CoarseDropout()],
        ),
        "Crop, flip, jitter, grey, blur, normalize": (
            [crop((224, 224)), flip(), A.ColorJitter(p=0.8), A.ToGray(p=0.2), A.GaussianBlur()],
        ),
        "Resize, crop, flip, RGB shift, contrast, normalize": (
            [A.SmallestMaxSize(256), A.RandomCrop(224, 224), flip(), A.RGBShift(), levels()],
        ),
        "Sixteen, with a choice of blurs and of distortions": (
            [A.Resize(384, 384), *moves, levels(), blurs, warps, A.CLAHE(), A.HueSaturationValue(), A.Rotate(15)],
        ),
        "With a mask: crop, flips, turn, gamma, normalize": (
            [A.RandomCrop(256, 256), flip(), A.VerticalFlip(), A.RandomRotate90(), A.RandomGamma()],
            ["mask"],
        ),
        "With a mask and boxes: crop, flip, affine, contrast, normalize": (
            [crop((512, 512), (0.5, 1)), flip(), A.Affine(rotate=(-10, 10)), levels()],
            ["mask", "bboxes", "labels"],
        ),
        "With boxes: resize, pad, flip, HSV, normalize": (
            [A.LongestMaxSize(640), A.PadIfNeeded(640, 640), flip(), A.HueSaturationValue()],
            ["bboxes", "labels"],
        ),
    }
    for name, (steps, *keys) in chains.items():
        keys = ["image", *itertools.chain(*keys)]
        yield name, A.Compose([*steps, normalize()], **(boxes if "bboxes" in keys else {})), keys


def make_single(A, name):
    transform = getattr(A, name)(*ARGUMENTS.get(name, ()), p=1)
    if "BBox" in name:
        return A.Compose([transform], A.BboxParams("coco", ["labels"])), ["image", "bboxes", "labels"]
    return transform, ["image", "mask"] if "Mask" in name else ["image"]


def make_samples(cv2, folder, size, dtype):
    samples = []
    for path in sorted(folder.glob("*/*"))[:PHOTOS]:
        image = cv2.resize(cv2.imread(str(path)), size, interpolation=cv2.INTER_AREA)
        boxes = np.random.default_rng(0).uniform(0.1, 0.45, (7, 4)) * np.tile(size, 2)
        targets = {"mask": image[..., 0] // 64, "bboxes": boxes.tolist(), "labels": [*range(7)]}
        samples.append({"image": image if dtype == "uint8" else (image / 255).astype(dtype), **targets})
    return samples


def time_calls(transform, samples, repeats):
    start = time.thread_time()
    for sample in samples * repeats:
        transform(**sample)
    return (time.thread_time() - start) / len(samples) / repeats


def time_in_turns(transforms, keys, samples, seconds):
    """The microseconds of a call of each, and the median of the rounds' ratios."""
    samples = [{key: sample[key] for key in keys} for sample in samples]
    first = [time_calls(transform, samples, 1) for transform in transforms]
    repeats = max(1, round(seconds / ROUNDS / len(samples) / (2 * first[1])))
    time_calls(transforms[0], samples, 3 * repeats)  # compiles
    rounds = [[1e6 * time_calls(transform, samples, repeats) for transform in transforms] for _ in range(ROUNDS)]
    return *map(statistics.median, zip(*rounds, strict=True)), statistics.median(peer / own for own, peer in rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of class folders of JPEGs")
    parser.add_argument("--size", default="500x375", help="the photos are resized to it")
    parser.add_argument("--dtype", default="uint8", choices=["uint8", "float32"])
    parser.add_argument("--only", default="", help="a regular expression, for the names of chains and transforms")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each transform; a chain gets ten times that")
    options = parser.parse_args()
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as theirs
    import cv2

    cv2.setNumThreads(0)
    warnings.simplefilter("ignore")
    size = tuple(map(int, options.size.split("x")))
    samples = make_samples(cv2, options.photos, size, options.dtype)

    def compare(name, transforms, keys, samples, seconds):
        own, peer, ratio = time_in_turns(transforms, keys, samples, seconds)
        print(f"| {name} | {own:,.0f} | {peer:,.0f} | {ratio:.2f} |", flush=True)
        return ratio

    print("| call | stoker, µs | Albumentations, µs | ratio |\n| --- | ---: | ---: | ---: |")
    for (name, own, keys), (_, peer, _) in zip(list_chains(ours), list_chains(theirs), strict=True):
        if re.search(options.only, f"chain {name}"):
            compare(name, (own, peer), keys, samples, 10 * options.seconds)
    ratios = {}
    for name in (name for name in SINGLES if re.search(options.only, name)):
        (own, keys), (peer, _) = make_single(ours, name), make_single(theirs, name)
        given = make_samples(cv2, options.photos, size, "float32") if name == "FromFloat" else samples
        ratios[name] = compare(f"`{name}`", (own, peer), keys, given, options.seconds)
    if ratios:
        slow = ", ".join(name for name, ratio in ratios.items() if ratio < LEAST_RATIO) or "none"
        print(f"Median of single transforms: {statistics.median(ratios.values()):.1f}x. Under {LEAST_RATIO}x: {slow}")


if __name__ == "__main__":
    main()
