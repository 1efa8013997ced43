import numpy as np
import pytest
import torch
from torchvision import tv_tensors

from tests.support.vision import (
    OURS,
    THEIRS,
    assert_matches_torchvision,
    assert_same,
    assert_transform_matches,
    ours,
    pictures,
    pil,
    tensor,
    unfused,
)
from tests.support.vision_statistics import assert_alike, parameters

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")


def samples():
    return [*pictures().values(), pil(mode="RGBA"), pil(mode="CMYK"), tensor(channels=4), tensor().double() / 255]


def for_each(transform, image, count):
    return OURS.T.Compose([transform], per_sample=True)(image.expand(count, -1, -1, -1))


@pytest.mark.parametrize("name", ["gaussian_blur", "gaussian_noise", "erase", "jpeg"])
def test_signatures(name):
    for form in (name, f"{name}_image", f"{name}_video"):
        assert parameters(getattr(OURS.F, form)) == parameters(getattr(THEIRS.F, form))


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        *(("GaussianBlur", given, None) for given in [(3,), ([3, 5], 1), ([3],)]),
        *(("GaussianBlur", given, ValueError) for given in [(4,), (3, (2, 1)), (3, 0)]),
        ("GaussianBlur", (3, None), TypeError),
        *(("JPEG", (given,), None) for given in [5, (5, 9)]),
        *(("JPEG", (given,), ValueError) for given in [0, (9, 5), (1, 2, 3)]),
        *(("JPEG", (given,), TypeError) for given in [True, 5.0]),
        *(("RandomErasing", (0.5, (0.1, 0.2), (1, 2), given), None) for given in [1, (1, 2, 3), "random"]),
        ("RandomErasing", (0.5, (0.1, 0.2), (1, 2), "other"), ValueError),
        ("RandomErasing", (0.5, (0.1, 0.2), (1, 2), None), TypeError),
        ("RandomErasing", (0.5, (0.1, 2)), ValueError),
        ("RandomErasing", (0.5, 0.1), TypeError),
        ("GaussianNoise", (), None),
    ],
)
def test_constructors(name, arguments, error):
    assert_matches_torchvision(lambda lib, _: repr(getattr(lib.T, name)(*arguments)), None, raises=error)


@pytest.mark.parametrize("arguments", [(5,), ([3, 9], [0.7, 2.0]), ([23, 23], 1.5), (3, [1])])
def test_blur(arguments):
    for sample in samples():
        assert_matches_torchvision(lambda lib, given: lib.F.gaussian_blur(given, *arguments), sample)
    assert_transform_matches(lambda lib: lib.T.GaussianBlur(*arguments[:1], sigma=1.3), pil())


@pytest.mark.parametrize("arguments", [(4,), (3, 0), (3, [1, 1, 1])])
def test_wrong_arguments_of_a_blur(arguments):
    for sample in samples():
        assert_matches_torchvision(lambda lib, x: lib.F.gaussian_blur(x, *arguments), sample, raises=ValueError)


def test_blur_without_a_kernel_size():
    for sample in pictures().values():
        assert_same(OURS.T.GaussianBlur(sigma=0)(ours(sample)), sample, levels=0, tolerance=0)
        assert_same(OURS.T.GaussianBlur(sigma=1.5)(ours(sample)), THEIRS.T.GaussianBlur(11, 1.5)(sample))
    point = torch.zeros(1, 1, 41)
    point[..., 20] = 1
    spread = for_each(OURS.T.GaussianBlur(sigma=(0.0, 3.0)), point, 2000)
    sigmas = (spread * torch.arange(-20, 21) ** 2).sum(dim=-1).sqrt().flatten()
    np.testing.assert_allclose(np.quantile(sigmas, [0.25, 0.5, 0.75, 1]), [0.75, 1.5, 2.25, 3], atol=0.12)


@pytest.mark.parametrize("quality", [1, 40, 100])
def test_jpeg_is_exact(quality):
    named = pictures()
    for sample in (named.pop("floats"), tensor(channels=4)):
        assert_transform_matches(lambda lib: lib.T.JPEG(quality), sample, raises=RuntimeError)
    for sample in [*named.values(), pil(mode="CMYK"), tensor(3, 2)]:
        assert_transform_matches(lambda lib: lib.T.JPEG(quality), sample, levels=0)


def test_jpeg_draws_each_quality():
    image = tensor(8, 8)
    results = for_each(OURS.T.JPEG((10, 12)), image, 300)
    for quality in (10, 11, 12):
        assert 70 < (results == THEIRS.F.jpeg(image, quality)).flatten(1).all(dim=1).sum() < 130


@pytest.mark.parametrize("clip", [True, False])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_noise(dtype, clip):
    torch.manual_seed(0)
    batch = THEIRS.F.to_dtype(torch.tensor([[[3, 128, 250]]], dtype=torch.uint8), dtype, True).expand(3000, 1, 1, 3)
    got, expected = (lib.T.GaussianNoise(0.02, 0.1, clip)(batch) for lib in (OURS, THEIRS))
    assert got.dtype is dtype
    scale = 1 if dtype is torch.uint8 else 255
    assert_alike(got * scale, expected * scale)
    assert (got.max() * scale > 255) == (expected.max() * scale > 255)


def test_noise_without_spread():
    for sample in [*samples(), tensor().short()]:
        raises = None if isinstance(sample, torch.Tensor) and sample.dtype is not torch.int16 else ValueError
        assert_transform_matches(lambda lib: lib.T.GaussianNoise(-0.11, 0), sample, levels=0, raises=raises)
    assert_matches_torchvision(lambda lib, given: lib.F.gaussian_noise(given, sigma=-1), tensor(), raises=ValueError)


def test_erase():
    for sample in samples():
        for v in (torch.tensor(7), torch.arange(20.0).reshape(4, 5)):
            assert_matches_torchvision(lambda lib, given, v=v: lib.F.erase(given, 3, 6, 4, 5, v), sample, levels=0)
        misfit = torch.zeros(2, 2)
        assert_matches_torchvision(lambda lib, x, v=misfit: lib.F.erase(x, 3, 6, 4, 5, v), sample, raises=RuntimeError)


@pytest.mark.parametrize("value", [0.0, (1.5, 2, 3), "random"])
def test_erasing_fills_one_rectangle(value):
    torch.manual_seed(0)
    erasing = OURS.T.RandomErasing(1.0, (0.2, 0.3), (0.5, 2), value)
    for dtype in (torch.float32, torch.uint8):
        image = torch.full((3, 30, 40), 99, dtype=dtype)
        last = image.permute(1, 2, 0).contiguous().permute(2, 0, 1)
        still, video = erasing(OURS.tv.Image(last), OURS.tv.Video(torch.stack([image, image])))
        assert torch.equal(video[0], still) and torch.equal(video[1], still)
        rows, columns = torch.nonzero(still[0] != 99).T
        patch = still[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        assert (patch != 99).all() and 0.18 < patch.numel() / image.numel() < 0.32
        if value != "random":
            assert (patch == torch.tensor(value).reshape(-1, 1, 1).to(dtype)).all()
        elif dtype is torch.float32:
            assert abs(patch.mean()) < 0.15 and abs(patch.std() - 1) < 0.15


@pytest.mark.parametrize("scale", [(0.02, 0.33), (0.7, 1.0)])
def test_erased_rectangles_are_distributed_alike(scale):
    def measures(results):
        erased = results[:, 0] == 0
        rows, columns = erased.any(dim=2).byte(), erased.any(dim=1).byte()
        return 8 * torch.stack([rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1)], dim=1)

    torch.manual_seed(0)
    image = torch.ones(1, 20, 30)
    mine, theirs = (lib.T.RandomErasing(0.8, scale) for lib in (OURS, THEIRS))
    assert mine.make_params([image]).keys() == theirs.make_params([image]).keys()
    expected = measures(torch.stack([theirs(image) for _ in range(800)]))
    assert_alike(measures(for_each(mine, image, 4000)), expected)
    mine = unfused(mine)
    assert_alike(measures(torch.stack([mine(image) for _ in range(400)])), expected)


def test_erasing_in_place_and_what_it_passes_on():
    image, mask = torch.ones(3, 20, 20), ours(tv_tensors.Mask(torch.ones(20, 20)))
    with pytest.warns(UserWarning, match="Mask"):
        result = OURS.T.RandomErasing(1.0, inplace=True)(image, mask)
    assert result[0] is image and (image == 0).any() and result[1] is mask
    for mode in ("RGB", "RGBA"):
        erased = OURS.T.RandomErasing(1.0, value=7)(pil(mode=mode))
        assert erased.mode == mode and (np.asarray(erased) == 7).all(axis=2).sum() > 30
    assert_transform_matches(lambda lib: lib.T.RandomErasing(1.0, value=(1, 2)), tensor(), raises=ValueError)


def test_get_params():
    image = tensor()
    i, j, h, w, v = OURS.T.RandomErasing.get_params(image, (0.1, 0.2), (1, 1))
    assert v.shape == (3, h, w) and h == w and i + h <= 37 and j + w <= 53
    assert OURS.T.RandomErasing.get_params(image, (1, 1), (1, 1))[4] is image
    assert 1 <= OURS.T.GaussianBlur.get_params(1, 2) <= 2
