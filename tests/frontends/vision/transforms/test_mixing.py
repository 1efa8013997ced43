"""MixUp, CutMix, LinearTransformation and UniformTemporalSubsample."""

import numpy as np
import pytest
import torch
from torchvision import tv_tensors

from stoker.tv_tensors import Label
from tests.support.vision import (
    OURS,
    assert_matches_torchvision,
    assert_same,
    assert_transform_matches,
    pictures,
    pil,
    tensor,
)

MIXERS = ["MixUp", "CutMix"]
LABELS = torch.tensor([2, 0, 1])


def batch(dtype=np.float32, leading=(3,)):
    return tensor(17, 23, dtype=dtype, leading=leading)


def seeded(name, seed, **options):
    """The mixers draw from torch's generator as torchvision's do."""

    def code(lib, sample):
        torch.manual_seed(seed)
        return getattr(lib.T, name)(**options)(sample)

    return code


@pytest.mark.parametrize("name", MIXERS)
def test_mixing(name):
    samples = [
        (batch(), LABELS),
        [tv_tensors.Image(batch().double()), LABELS, "text", LABELS.clone()],
        (batch().contiguous(memory_format=torch.channels_last), torch.eye(4)[:3].double()),
        (batch(np.uint8 if name == "CutMix" else np.float32), {"label_names": "", "LABELS": torch.eye(4)[:3].long()}),
        {"video": tv_tensors.Video(batch(leading=(3, 2))), "image": tv_tensors.Image(batch()), "a label": LABELS},
        (batch()[:1], LABELS[:1]),
    ]
    for seed in range(12):
        for sample in samples:
            assert_matches_torchvision(seeded(name, seed, alpha=0.3, num_classes=4), sample, levels=0, tolerance=1e-6)
    assert_matches_torchvision(seeded(name, 0, num_classes=3), (batch().half(), LABELS), tolerance=1e-3)
    getter = {"labels_getter": lambda sample: sample["y"]}
    assert_matches_torchvision(seeded(name, 0, **getter), {"x": batch(), "y": torch.eye(3)})


@pytest.mark.parametrize("name", MIXERS)
@pytest.mark.parametrize(
    ("options", "sample", "error"),
    [
        ({}, (batch(), LABELS), ValueError),
        ({"num_classes": 2}, (batch(), torch.eye(3)), ValueError),
        ({"num_classes": 2}, (batch(), LABELS), RuntimeError),
        ({"num_classes": 3}, (batch(), LABELS[:2]), ValueError),
        ({"num_classes": 3}, (batch()[0], LABELS), ValueError),
        ({"num_classes": 3}, (batch(), LABELS[:, None, None]), ValueError),
        ({"num_classes": 3}, (batch(), [2, 0, 1]), ValueError),
        ({"num_classes": 3}, (pil(), LABELS), ValueError),
        ({"num_classes": 3}, (batch(), LABELS, tv_tensors.Mask(batch())), ValueError),
        ({"num_classes": 3}, {"x": batch(), "y": LABELS}, ValueError),
        ({"labels_getter": None}, (batch(), torch.eye(3)), ValueError),
        ({"labels_getter": "labels"}, (batch(), torch.eye(3)), ValueError),
        ({"alpha": 0}, (batch(), torch.eye(3)), ValueError),
    ],
)
def test_wrong_input_to_a_mixer(name, options, sample, error):
    assert_matches_torchvision(seeded(name, 0, **options), sample, raises=error)
    with pytest.raises(error, match=name):
        seeded(name, 0, **options)(OURS, sample)


def test_bytes_cannot_be_blended():
    assert_matches_torchvision(seeded("MixUp", 0, num_classes=3), (batch(np.uint8), LABELS), raises=RuntimeError)
    with pytest.raises(RuntimeError, match=r"^MixUp: .*ToDtype"):
        OURS.T.MixUp(num_classes=3)(batch(np.uint8), LABELS)


@pytest.mark.parametrize("name", MIXERS)
def test_a_label_is_found_anywhere_and_knows_its_classes(name):
    expected = seeded(name, 1, num_classes=4)(OURS, (batch(), LABELS))
    got = seeded(name, 1)(OURS, {"y": Label(LABELS, categories="abcd"), "x": batch()})
    assert_same((got["x"], got["y"].as_subclass(torch.Tensor)), expected, tolerance=0)
    assert (type(got["y"]), got["y"].categories) == (Label, "abcd")
    first = seeded(name, 1, num_classes=4)(OURS, {"labels": LABELS, "x": batch()})
    assert_same((first["x"], first["labels"]), expected, tolerance=0)


def test_a_mixer_takes_the_whole_batch_beside_draws_for_each_image():
    T = OURS.T
    chain = T.Compose([T.Multiply((1, 2)), T.RandomChoice([T.MixUp(num_classes=3)])], per_sample=True)
    images, labels = chain(torch.ones(3, 1, 2, 2), LABELS)
    assert len(images.unique()) == 3
    assert labels.shape == (3, 3)


def test_linear_transformation():
    generator = torch.Generator().manual_seed(0)
    matrix, mean = torch.randn(36, 36, generator=generator), torch.rand(36, generator=generator)
    errors = {"pil": TypeError, "grey pil": TypeError, "grey": ValueError}
    for kind, sample in (pictures(3, 4) | {"mask": tv_tensors.Mask(tensor(3, 4))}).items():
        assert_transform_matches(lambda lib: lib.T.LinearTransformation(matrix, mean), sample, raises=errors.get(kind))
    for wrong in ((matrix[1:], mean[1:]), (matrix, mean[1:]), (matrix.double(), mean)):
        assert_matches_torchvision(lambda lib, given: lib.T.LinearTransformation(*given), wrong, raises=ValueError)


@pytest.mark.parametrize("count", [0, 1, 3, 7, 20])
def test_temporal_subsampling(count):
    frames = tensor(3, 4, leading=(2, 7))
    for sample in (frames, frames[0], tv_tensors.Video(frames), tv_tensors.Image(frames), pil()):
        assert_transform_matches(lambda lib: lib.T.Compose([lib.T.UniformTemporalSubsample(count)]), sample, levels=0)
        options = {"levels": 0} if type(sample) in (torch.Tensor, tv_tensors.Video) else {"raises": TypeError}
        assert_matches_torchvision(lambda lib, x: lib.F.uniform_temporal_subsample(x, count), sample, **options)
    assert_matches_torchvision(
        lambda lib, given: lib.F.uniform_temporal_subsample_video(given, count), frames, levels=0
    )
