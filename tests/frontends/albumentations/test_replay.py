import pickle
import random

import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.frontends.albumentations.test_compose import BOXES, IMAGE, MASK, assert_same
from tests.frontends.albumentations.test_user_code import make_shift

DATA = {"image": IMAGE, "mask": MASK, **BOXES}


def without_record(results):
    return {key: value for key, value in results.items() if key != "replay"}


@pytest.mark.parametrize(("recorder", "player"), [(A, A), (A, real), (real, A)])
def test_records_are_interchangeable(recorder, player):
    flips = recorder.OneOf([recorder.HorizontalFlip(), recorder.VerticalFlip()])
    parts = [recorder.RandomCrop(25, 30), flips, recorder.Compose([recorder.RandomRotate90(), make_shift(recorder)])]
    make_shift(player)
    pipeline = recorder.ReplayCompose(parts, recorder.BboxParams("pascal_voc", ["names"]))
    pipeline.set_random_seed(0)
    for _ in range(6):
        results = pipeline(**DATA)
        again = player.ReplayCompose.replay(pickle.loads(pickle.dumps(results["replay"])), **DATA)
        assert_same(without_record(again), without_record(results))


def test_a_record_is_the_peers():
    got, expected = (
        lib.ReplayCompose([lib.Crop(1, 2, 9, 8), lib.OneOf([lib.NoOp()], p=0)], save_key="log")(image=IMAGE)["log"]
        for lib in (A, real)
    )
    assert got == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda: [A.RandomOrder([A.Transpose(p=1), A.HorizontalFlip(p=1), A.RandomRotate90()], 3)],
        lambda: [A.SomeOf([A.RandomRotate90(p=1), A.VerticalFlip(p=1)], 3, replace=True)],
        lambda: [A.RandomRotate90(p=1)] * 2,
        lambda: [A.SelectiveChannelTransform([A.RandomGamma(p=1)] * 2, [1])],
        lambda: [A.GaussNoise(p=1), A.ChannelDropout(p=1), A.Lambda(p=0), real.RandomToneCurve(p=1)],
    ],
)
def test_orders_repeats_and_noise_are_replayed(make):
    random.seed(0)
    pipeline = A.Compose([A.ReplayCompose(make())])
    for _ in range(6):
        results = pipeline(image=IMAGE)
        np.testing.assert_array_equal(A.ReplayCompose.replay(results["replay"], image=IMAGE)["image"], results["image"])


def test_what_cannot_be_replayed():
    results = A.ReplayCompose([A.Lambda()])(image=IMAGE)
    with pytest.raises(ValueError, match="with a Lambda cannot be replayed"):
        A.ReplayCompose.replay(results["replay"], image=IMAGE)
    with pytest.raises(ValueError, match="replay needs the record"):
        A.ReplayCompose.replay(results, image=IMAGE)
