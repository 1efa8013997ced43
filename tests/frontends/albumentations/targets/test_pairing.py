"""Boxes, key points and their labels stay with painted pixels, through random chains of geometric transforms."""

import random

import numpy as np
import pytest

import stoker.albumentations as A

NAMES = ["background", "cat", "dog", "bird", "fish"]
CHAINS = 20


def _list_moves(rng):
    """These are exact."""
    size = rng.randint(70, 130), rng.randint(70, 130)
    position = rng.choice(["center", "top_right", "random"])
    return [
        *(A.HorizontalFlip(p=1), A.VerticalFlip(p=1), A.Transpose(p=1), A.RandomRotate90(p=1), A.D4()),
        A.RandomCrop(*size, pad_if_needed=True, pad_position=position),
        A.CenterCrop(*size, pad_if_needed=True, pad_position=position),
        A.Crop(9, 20, *size, pad_if_needed=True, pad_position=position),
        A.BBoxSafeRandomCrop(),
        A.Pad((3, 0, 11, 6)),
        A.PadIfNeeded(*size, position=position),
    ]


def _list_resizes(rng):
    size = rng.randint(70, 130), rng.randint(70, 130)
    return [
        A.Resize(*size, interpolation=0),
        A.LongestMaxSize(size[0], interpolation=0),
        A.SmallestMaxSize(size[0], interpolation=0),
        A.RandomScale(0.3, interpolation=0, p=1),
        A.RandomResizedCrop(size, (0.6, 1), interpolation=0),
        A.RandomSizedCrop((70, 90), size, interpolation=0),
        A.RandomSizedBBoxSafeCrop(*size, interpolation=0),
    ]


def _list_warps(rng):
    return [
        A.Rotate(40, interpolation=0, p=1),
        A.SafeRotate(40, interpolation=0, p=1),
        A.Affine((0.8, 1.2), (-0.1, 0.1), rotate=(-30, 30), shear=(-9, 9), interpolation=0, p=1),
        A.Perspective(interpolation=0, p=1),
    ]


def _paint(rng):
    """A rectangle in each quarter, with a key point in its middle. The lists are in another order than the classes."""
    mask = np.zeros((rng.randint(90, 110), rng.randint(90, 110)), np.uint8)
    rows = []
    for number in rng.sample(range(1, 5), 4):
        left, top = 45 * (number % 2) + rng.randint(0, 15), 45 * (number > 2) + rng.randint(0, 15)
        right, bottom = left + rng.randint(18, 30), top + rng.randint(18, 30)
        mask[top:bottom, left:right] = number
        rows.append(([left, top, right, bottom], [(left + right) // 2, (top + bottom) // 2], NAMES[number], number))
    targets = dict(zip(["bboxes", "keypoints", "names", "numbers"], map(list, zip(*rows, strict=True)), strict=True))
    spots = np.zeros_like(mask)
    for (x, y), number in zip(targets["keypoints"], targets["numbers"], strict=True):
        spots[y, x] = number
    return {"image": np.dstack([mask, spots, mask]), "mask": mask, **targets}


def _check_boxes(results, slack, are_tight):
    mask, boxes = results["mask"], dict(zip(results["names"], results["bboxes"], strict=True))
    for number, name in enumerate(NAMES[1:], 1):
        ys, xs = np.nonzero(mask == number)
        if not len(xs):
            assert not are_tight or name not in boxes or np.ptp(np.reshape(boxes[name], (2, 2)), 0).min() <= slack
            continue
        low, high = np.array([xs.min(), ys.min()]), np.array([xs.max(), ys.max()]) + 1
        if name not in boxes:
            assert (high - low).min() <= slack, name
            continue
        margins = np.concatenate([low - boxes[name][:2], boxes[name][2:] - high])
        assert margins.min() >= -slack and (margins.max() <= slack or not are_tight), (name, margins)


@pytest.mark.parametrize(("list_others", "slack"), [(_list_moves, 1e-3), (_list_resizes, 2.5), (_list_warps, 2.5)])
def test_targets_stay_with_their_pixels(list_others, slack):
    points = 0
    for seed in range(CHAINS):
        rng = random.Random(seed)
        steps = rng.choices(_list_moves(rng), k=3)
        steps.insert(rng.randint(0, 1), rng.choice(list_others(rng)))
        params = A.BboxParams("pascal_voc", ["names"]), A.KeypointParams("xy", ["numbers"])
        results = A.Compose(steps, *params, seed=seed)(**_paint(rng))
        image, mask = results["image"], results["mask"]
        np.testing.assert_array_equal(image[..., 0], mask)
        _check_boxes(results, slack, are_tight=list_others is not _list_warps)
        found = dict(zip(results["numbers"], results["keypoints"], strict=True))
        for y, x in np.argwhere(image[..., 1]):
            number, is_inner = image[y, x, 1], min(x, y, mask.shape[1] - 1 - x, mask.shape[0] - 1 - y) >= slack
            if number in found or is_inner:
                assert np.abs(np.subtract(found[number], (x, y))).max() <= slack, (seed, steps)
                points += 1
        if list_others is _list_moves:
            assert len(found) == np.count_nonzero(image[..., 1])
    assert points > CHAINS
