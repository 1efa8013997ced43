import collections
import pickle

import numpy as np
import pytest
import torch
from torchvision import tv_tensors

from stoker._frontends.vision.v2 import augmentations as _augmentations
from stoker._frontends.vision.v2 import auto_augment as _auto_augment
from tests.support.vision import (
    OURS,
    THEIRS,
    assert_matches_torchvision,
    assert_same,
    numbers,
    ours,
    pictures,
    pil,
    tensor,
    unfused,
)
from tests.support.vision_statistics import assert_alike, one_thread, parameters

NAMES = ["AutoAugment", "RandAugment", "TrivialAugmentWide", "AugMix"]
LIMITS = {"TrivialAugmentWide": _auto_augment._WIDE, "AugMix": _auto_augment._FOR_MIXING}


def our_name(theirs):
    return {name.replace("_", ""): name for name in (*_auto_augment._ALL, "invert")}[theirs.lower()]


@pytest.mark.parametrize("name", NAMES)
def test_interface(name):
    mine, theirs = (getattr(lib.T, name)(interpolation=lib.T.InterpolationMode.BILINEAR) for lib in (OURS, THEIRS))
    assert repr(pickle.loads(pickle.dumps(mine))) == repr(theirs)
    assert str(parameters(type(mine))) == str(parameters(type(theirs)))
    mask = tv_tensors.Mask(tensor()[0])
    for sample in ((pil(), mask), (pil(), pil()), ["no image"]):
        with pytest.raises(TypeError, match=name):
            mine(ours(sample))


@pytest.mark.parametrize(
    ("name", "arguments"), [("AutoAugment", ("imagenet",)), ("RandAugment", (-1,)), ("AugMix", (11,))]
)
def test_wrong_arguments(name, arguments):
    assert_matches_torchvision(lambda lib, _: getattr(lib.T, name)(*arguments), None, raises=ValueError)


@pytest.mark.parametrize("name", NAMES)
def test_magnitudes(name):
    for operation, (magnitudes, signed) in getattr(THEIRS.T, name)._AUGMENTATION_SPACE.items():
        expected = magnitudes(10, 70, 70)
        pairs = _augmentations.grade_steps(our_name(operation), 10, LIMITS.get(name, _augmentations.Limits()))
        unit = 70 if operation.startswith("Translate") and pairs[0][0].relative else 1
        got = np.array([[step.amount * unit for step in pair] for pair in pairs])
        expected = np.zeros(10) if expected is None else expected.numpy()
        np.testing.assert_allclose(got, expected[:, None] * [1, -1 if signed else 1], rtol=1e-5)


@pytest.mark.parametrize("policy", ["IMAGENET", "CIFAR10", "SVHN"])
def test_policies(policy):
    def outcomes(operation, probability, magnitude):
        forth, back = _augmentations.grade_steps(our_name(operation), 10, _augmentations.Limits())[magnitude or 0]
        taken = round(10 * probability)
        return [forth, back] * taken + [_augmentations.IDENTITY] * (20 - 2 * taken)

    def sequences(firsts, seconds):
        pairs = ((a, b) for first, second in zip(firsts, seconds, strict=True) for a in first for b in second)
        return collections.Counter(tuple(step for step in pair if step.name != "identity") for pair in pairs)

    table = THEIRS.T.AutoAugment(THEIRS.T.AutoAugmentPolicy[policy])._policies
    expected = [[outcomes(*parts[place]) for parts in table] for place in range(2)]
    steps = [_auto_augment._list_policy_steps(policy.lower(), place) for place in range(2)]
    assert sequences(*([side[at : at + 20] for at in range(0, 500, 20)] for side in steps)) == sequences(*expected)


AMOUNTS = {"ShearX": 0.21, "ShearY": -0.13, "TranslateX": -0.2, "TranslateY": 0.3, "Rotate": 17.0, "Posterize": 3}
AMOUNTS |= {"Brightness": 0.3, "Color": -0.4, "Contrast": 0.8, "Sharpness": 0.7, "Solarize": 0.4}
AMOUNTS |= dict.fromkeys(["AutoContrast", "Equalize", "Invert", "Identity"], 0.0)
STEPS = [_augmentations.AugmentationOp(our_name(operation), amount, True) for operation, amount in AMOUNTS.items()]


@pytest.mark.parametrize(
    ("kind", "method", "fill"),
    [
        ("pil", "nearest", None),
        ("pil", "bilinear", 90.0),
        ("grey pil", "bicubic", 0.0),
        ("bytes", "nearest", 90.0),
        ("channels last", "bilinear", None),
        ("floats", "bilinear", 0.0),
        ("video", "bilinear", 90.0),
    ],
)
def test_each_step_fused_and_on_real_values(kind, method, fill, monkeypatch):
    sample, oracle = pictures()[kind], THEIRS.T.RandAugment()
    transform = OURS.T.TrivialAugmentWide(interpolation=method, fill=fill)
    expected = []
    for operation, amount in AMOUNTS.items():
        amount *= {"TranslateX": 53, "TranslateY": 37}.get(operation, 1)
        expected.append(oracle._apply_image_or_video_transform(sample, operation, amount, method, {"others": fill}))
    results = [_augmentations.apply_step(ours(sample), STEPS, index, method, fill) for index in range(len(STEPS))]
    for operation, result, wanted in zip(AMOUNTS, results, expected, strict=True):
        nearest = method == "nearest" and operation.startswith(("Shear", "Translate", "Rotate"))
        assert_same(result, wanted, ties=(sample, fill or 0) if nearest else None)

    monkeypatch.setattr(_auto_augment, "_list_steps", lambda *_: STEPS)
    torch.manual_seed(0)
    given = ours(sample)
    assert {numbers(transform(given)).tobytes() for _ in range(120)} == {numbers(r).tobytes() for r in results}


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in NAMES), ("AugMix", {"chain_depth": 1, "mixture_width": 2, "alpha": 0.3, "severity": 9})],
)
@one_thread()
def test_distributions(name, options):
    def measures(results):
        return torch.cat([results[:, :, 2::5, 2::5].flatten(1), results.float().mean(dim=(2, 3))], dim=1)

    torch.manual_seed(0)
    image = tensor(16, 18) // 2 + 50
    mine, theirs = (getattr(lib.T, name)(**options) for lib in (OURS, THEIRS))
    expected = measures(torch.stack([theirs(image) for _ in range(300)]))
    assert_alike(measures(OURS.T.Compose([mine], per_sample=True)(image.expand(1000, -1, -1, -1))), expected)
    mine = unfused(mine)
    assert_alike(measures(torch.stack([mine(image) for _ in range(60)])), expected)


@pytest.mark.parametrize("name", ["AutoAugment", "AugMix"])
def test_types_stay(name):
    transform = getattr(OURS.T, name)(**({"mixture_width": 1, "chain_depth": 1} if name == "AugMix" else {}))
    for sample in pictures().values():
        assert_same(transform(ours(sample), 5), (sample, 5), levels=255, tolerance=1)


@pytest.mark.parametrize("beside", [None, np.zeros((2, 2))])
def test_augmix_weighs_each_image_of_a_batch_but_not_each_frame(beside):
    torch.manual_seed(0)
    mix, stacked = OURS.T.AugMix(10, 2, 1), tensor(dtype=np.float32).expand(2, -1, -1, -1)
    assert not torch.equal(*mix(stacked, beside)[0])
    assert torch.equal(*mix(OURS.tv.Video(stacked), beside)[0])
