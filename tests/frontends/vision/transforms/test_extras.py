"""The transforms that torchvision lacks. Their operators have tests of their own."""

import copy
import pickle

import cv2
import numpy as np
import PIL.ImageEnhance
import pytest
import torch
from torch.utils._pytree import tree_map

from stoker import tv_tensors
from stoker._frontends.vision.tracing.chains import get_chain
from tests.support.vision import OURS, assert_same, numbers, ours, pictures, pil, tensor, unfused

T = OURS.T
SPECKLES = [T.Dropout, T.InvertPixels, T.SaltAndPepper]


def every_kind():
    return [
        T.Add((-5, 5), per_channel=0.5),
        T.Multiply((0.9, 1.1), per_channel=True),
        T.ContrastNormalization((0.5, 1.5)),
        T.AdditiveGaussianNoise(loc=(0, 1), scale=(1, 9), per_channel=0.5),
        *(kind((0.1, 0.2)) for kind in SPECKLES),
        T.BoxBlur((3, 7)),
        T.MedianBlur((3, 5)),
        T.Sharpen((2, 3)),
        T.GridMask((5, 9), degrees=(0, 90)),
        T.DrawLines([0, 0, 9, 9], 7),
        T.DrawRectangles(torch.tensor([[0.1, 0.1, 0.5, 0.5]]), 7, normalized=True),
        T.DrawCircles([[9, 9], [20, 20]], [3, 4], 7, filled=True),
        T.DrawPolygons([[0, 0], [9, 0], [9, 9]], 7),
        T.DrawText([2, 2], "text", 7),
    ]


def chw(value):
    return numbers(OURS.F.to_image(value))


def hwc(image):
    return image.permute(1, 2, 0).contiguous().numpy()


@pytest.mark.parametrize("transform", every_kind(), ids=lambda transform: type(transform).__name__)
def test_each_keeps_type_and_shape_and_leaves_targets_alone(transform):
    mask = tv_tensors.Mask(tensor()[0])
    for sample in ours(pictures()).values():
        for variant in (pickle.loads(pickle.dumps(transform)), unfused(copy.deepcopy(transform))):
            torch.manual_seed(1)
            result = variant(sample)
            assert_same(result, sample, levels=255, tolerance=np.inf)
            assert (numbers(result) != numbers(sample)).any()
    assert transform(pil(), mask)[1] is mask
    with pytest.raises(TypeError, match=type(transform).__name__ + ".*convert"):
        transform(pil(mode="P"))


@pytest.mark.parametrize(
    ("make", "formula"),
    [
        (lambda: T.Add(-20.25), lambda values, grey: values - 20.25),
        (lambda: T.Multiply(1.3125), lambda values, grey: values * 1.3125),
        (lambda: T.ContrastNormalization(1.5), lambda values, grey: grey + 1.5 * (values - grey)),
        (lambda: T.ContrastNormalization((2, 2), center=9), lambda values, grey: 9 + 2 * (values - 9)),
        (lambda: T.AdditiveGaussianNoise(loc=3, scale=0), lambda values, grey: values + 3),
    ],
)
def test_arithmetic(make, formula):
    for name, sample in ours(pictures()).items():
        floats = name == "floats"
        expected = formula(numbers(sample), 0.5 if floats else 128)
        expected = expected if floats else np.floor(expected + 0.5).clip(0, 255)
        for transform in (make(), unfused(make())):
            np.testing.assert_allclose(numbers(transform(sample)), expected, atol=1e-5)


@pytest.mark.parametrize("per_channel", [False, 0.3, True])
def test_ranges_are_uniform_for_each_image_or_channel(per_channel):
    torch.manual_seed(0)
    added = T.Compose([T.Add((2, 6), per_channel)], per_sample=True)(torch.zeros(2000, 3, 1, 2))
    assert torch.equal(added[..., 0], added[..., 1])
    assert np.abs(np.sort(added[:, 2, 0, 0]) - np.linspace(2, 6, 2000)).max() < 0.2
    assert (added[:, 0] != added[:, 1]).float().mean() == pytest.approx(float(per_channel), abs=0.04)


@pytest.mark.parametrize("per_channel", [False, True])
def test_noise_differs_between_the_images_of_a_batch(per_channel):
    torch.manual_seed(0)
    grey = torch.full((2, 3, 100, 100), 0.25)
    noise = T.AdditiveGaussianNoise(loc=1, scale=2, per_channel=per_channel)(grey) - 0.25
    assert (noise.mean(), noise.std()) == pytest.approx((1, 2), abs=0.05)
    changes = [noise]
    for kind, levels in zip(SPECKLES, ([0, 0.25], [0.25, 0.75], [0, 0.25, 1]), strict=True):
        changes.append(kind(0.2, per_channel)(grey))
        assert changes[-1].unique().tolist() == levels
        assert (changes[-1] != grey).float().mean() == pytest.approx(0.2, abs=0.01)
    for changed in changes:
        assert not torch.equal(changed[0], changed[1])
        assert torch.equal(changed[:, 0], changed[:, 1]) != per_channel


def test_a_seed_repeats_noise_and_two_transforms_differ():
    views = T.MultiView([T.Dropout(0.5)] * 2)
    results = [views(pil()) for seed in (1, 1, 2) if torch.manual_seed(seed)]
    first, again, other = tree_map(lambda image: image.tobytes(), results)
    assert first == again
    assert len({*first, *other}) == 4


def test_filters_match_opencv_and_pillow():
    image = tensor()
    for sample in (image, OURS.F.to_pil_image(image)):
        for transform, expected in [
            (T.BoxBlur(5), cv2.blur(hwc(image), (5, 5))),
            (T.MedianBlur((5, 5)), cv2.medianBlur(hwc(image), 5)),
            (T.Sharpen(), np.array(PIL.ImageEnhance.Sharpness(OURS.F.to_pil_image(image)).enhance(2))),
        ]:
            assert np.abs(chw(transform(sample)) - chw(expected)).max() <= 1
    expected = cv2.createCLAHE(3, (4, 2)).apply(tensor(40, 64)[0].numpy())
    assert np.abs(chw(T.CLAHE(3, (2, 4))(tensor(40, 64)[:1])) - expected).max() <= 1
    assert np.array_equal(chw(T.CLAHE()(image)), chw(T.CLAHE()(OURS.F.to_pil_image(image))))


def test_kernel_sizes_are_odd_and_include_both_ends():
    dots = torch.zeros(100, 1, 15, 15)
    dots[..., 7, 7] = 1
    blurred = T.Compose([T.BoxBlur((1, 5))], per_sample=True)(dots)
    assert (blurred > 0).sum((1, 2, 3)).unique().tolist() == [1, 9, 25]


def test_grid_mask_covers_its_share():
    masked = T.GridMask(10, 0.6)(torch.ones(3, 100, 100))
    assert (masked == 0).float().mean() == pytest.approx(0.36)


def test_lookup_tables():
    tables = np.random.default_rng(0).integers(0, 256, (3, 256))
    for sample in (tensor(), pil()):
        levels = chw(sample).astype(int)
        assert np.array_equal(chw(T.LookupTable(tables[0].tolist())(sample)), tables[0][levels])
        assert np.array_equal(chw(T.LookupTable(torch.tensor(tables))(sample)), tables[[[[0]], [[1]], [[2]]], levels])
    assert T.LookupTable([300.0] * 256)(tensor()).unique().tolist() == [255]


def test_drawing_puts_colors_on_the_right_axes():
    expected = tensor()
    expected[:, 2:6, 1:9] = torch.tensor([1, 2, 3])[:, None, None]
    box = T.DrawRectangles([1, 2, 9, 6], np.array([1, 2, 3]), filled=True)
    for sample in (tensor(), OURS.F.to_pil_image(tensor())):
        assert np.array_equal(chw(box(sample)), expected)
    assert torch.equal(T.DrawLines([], 0)(tensor()), tensor())


def test_sixty_multiplications_are_one_pass():
    chain, batch = T.Compose([T.Multiply(1.01)] * 60), tensor(dtype=np.float32, leading=(4,))
    expected = batch
    for _ in range(60):
        expected = expected * 1.01
    assert torch.equal(chain(batch), expected)
    (fused,) = get_chain(chain)._ranges._programs.values()
    steps = "\n".join(fused.program.explain())
    assert steps.count(" = ") == 2
    assert "one pass: 60 x multiply" in steps


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (TypeError, lambda: T.Add("1")),
        (TypeError, lambda: T.Add((1, 2, 3))),
        (TypeError, lambda: T.Add(1, (0, 1))),
        (ValueError, lambda: T.Add((2, 1))),
        (ValueError, lambda: T.Multiply(np.nan)),
        (ValueError, lambda: T.Dropout((0, 2))),
        (ValueError, lambda: T.AdditiveGaussianNoise(scale=-1)),
        (ValueError, lambda: T.BoxBlur((3, 4))),
        (ValueError, lambda: T.LookupTable(range(255))),
        (ValueError, lambda: T.DrawLines([1, 2, 3], 0)),
        (ValueError, lambda: T.DrawLines([1, 2, 3, 4], 0, thickness=0)),
        (ValueError, lambda: T.DrawLines([1, 2, 3, 4], [1, 2])(tensor())),
        (TypeError, lambda: T.LookupTable(range(256))(tensor(dtype=np.float32))),
        (TypeError, lambda: T.Add(1)(tensor() > 0)),
    ],
)
def test_wrong_input_names_the_transform(error, code):
    with pytest.raises(error, match=r"^[A-Z]\w+: "):
        code()
