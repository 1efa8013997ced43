import numpy as np
import pytest
import torch
from torchvision import tv_tensors

from tests.support.images import picture
from tests.support.vision import (
    OURS,
    THEIRS,
    assert_matches_torchvision,
    assert_same,
    assert_transform_matches,
    pictures,
    pil,
    tensor,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

MEAN, STD = (0.5, 0.4, 0.3), (0.2, 0.3, 0.25)
TYPES = [torch.uint8, torch.int8, torch.int16, torch.uint16, torch.int32, torch.int64, torch.float32, torch.float64]
# These floats have too few bits to be scaled to these integers.
UNSAFE = [(torch.float32, torch.int32), (torch.float32, torch.int64), (torch.float64, torch.int64)]
EXACT = {"levels": 0, "tolerance": 0}


def everything():
    return {
        **pictures(),
        **{mode: pil(mode=mode) for mode in ("RGBA", "P", "1", "I", "F", "LA", "CMYK")},
        "16 bits": pil(mode="L").convert("I;16"),
        "array": picture(),
        "float array": picture(dtype=np.float32),
        "flat array": picture()[..., 0],
        "flat": tensor()[0],
        "four channels": tensor(channels=4),
        "five channels": tensor(channels=5),
        "shorts": tensor(channels=1).short(),
        "view": tensor()[:, 3:20:2, 5:],
        "mask": tv_tensors.Mask(tensor()[0]),
        "boxes": tv_tensors.BoundingBoxes([[1, 2, 5, 7]], format="XYWH", canvas_size=(9, 9)),
        "text": "text",
    }


@pytest.mark.parametrize("name", ["ToImage", "ToTensor", "PILToTensor", "ToPILImage", "ToPureTensor", "Identity"])
def test_conversions_are_exact(name):
    for kind, sample in everything().items():
        raises = ValueError if name == "ToPILImage" and kind in ("batch", "five channels") else None
        assert_transform_matches(lambda lib: getattr(lib.T, name)(), sample, raises=raises, **EXACT)


@pytest.mark.parametrize(("mode", "channels"), [("RGB", 3), ("HSV", 3), ("L", 1), ("F", 1), ("CMYK", 4)])
def test_pil_modes(mode, channels):
    for sample in (tensor(), tensor(channels=1, dtype=np.float32), tensor(channels=4)):
        raises = None if len(sample) == channels else ValueError
        assert_matches_torchvision(lambda lib, given: lib.F.to_pil_image(given, mode), sample, raises=raises, **EXACT)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("source", TYPES)
def test_element_types(source, scale):
    image = THEIRS.F.to_dtype(tensor(9, 11), source, scale=True) if scale else (tensor(9, 11) / 2.5).to(source)
    for target in TYPES:
        if torch.uint16 not in (source, target) or source.itemsize + target.itemsize < 6:
            options = {"raises": RuntimeError} if scale and (source, target) in UNSAFE else {"levels": 0}
            assert_transform_matches(lambda lib, target=target: lib.T.ToDtype(target, scale), image, **options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision(dtype):
    def make(lib):
        return lib.T.Compose([lib.T.ToDtype(dtype, scale=True), lib.T.Normalize(MEAN, STD)])

    assert_transform_matches(make, tensor(), tolerance=4 * torch.finfo(dtype).eps)
    assert_transform_matches(lambda lib: lib.T.ToDtype(torch.float32), tensor(dtype=np.float32).to(dtype), **EXACT)


def test_a_type_for_each_class():
    sample = {name: everything()[name] for name in ("grey", "mask", "boxes", "text")}
    for others in ({}, {"others": None}, {"others": torch.float64}):

        def code(lib, given, others=others):
            return lib.T.ToDtype({lib.tv.Image: torch.float32, lib.tv.Mask: torch.int64, **others}, scale=True)(given)

        assert_matches_torchvision(code, sample, raises=None if others else ValueError)
    assert_transform_matches(lambda lib: lib.T.ConvertImageDtype(), sample)
    assert_transform_matches(lambda lib: lib.T.ToDtype(torch.float32, scale=True), torch.arange(5, dtype=torch.uint8))


@pytest.mark.parametrize(
    ("statistics", "error"),
    [((MEAN, STD), None), (([0.5], [2]), None), ((MEAN, [0.2, 0, 1]), ValueError), (([1, 2], [1, 2]), RuntimeError)],
)
def test_normalize(statistics, error):
    floats = tensor(dtype=np.float32, leading=(2,))
    for sample in (pictures()["floats"], floats, floats.double(), tv_tensors.Video(floats)):
        assert_transform_matches(lambda lib: lib.T.Normalize(*statistics), sample, raises=error)
    passed_on = ("array", "float array", "flat array", "mask", "boxes", "text")
    for kind, sample in everything().items():
        if kind not in ("floats", "1", "16 bits"):
            raises = None if kind in passed_on else TypeError
            assert_transform_matches(lambda lib: lib.T.Normalize(*statistics), sample, raises=raises)

    def make(lib):
        return lib.T.Compose([lib.T.ToImage(), lib.T.ToDtype(torch.float32, True), lib.T.Normalize(*statistics)])

    for kind, sample in pictures().items():
        # One channel is spread over any number of means.
        assert_transform_matches(make, sample, raises=None if "grey" in kind and error is RuntimeError else error)


def test_normalize_takes_tensors_and_works_in_place():
    image = tensor(dtype=np.float32)
    for shape in ((3,), (3, 1, 1)):
        mean, std = torch.tensor(MEAN).reshape(shape), torch.tensor(STD).reshape(shape)
        assert_matches_torchvision(lambda lib, given, m=mean, s=std: lib.F.normalize(given, m, s), image)
        assert_transform_matches(lambda lib, m=mean, s=std: lib.T.Normalize(m, s), image) if len(shape) == 1 else None
    expected = THEIRS.F.normalize(image, MEAN, STD)
    assert OURS.T.Compose([OURS.T.Normalize(MEAN, STD, inplace=True)])(image) is image
    assert_same(image, expected)


def test_results_have_memory_of_their_own():
    image = pil()
    before = np.array(image)
    OURS.F.pil_to_tensor(image).zero_()
    first, second = OURS.T.MultiView([OURS.T.ToTensor(), OURS.T.ToTensor()])(image)
    first.zero_()
    assert second.any() and second.is_contiguous()
    assert np.array_equal(image, before)


def test_an_image_too_large_for_one_block():
    image = pil(8, 8).resize((2400, 2000))
    assert np.array_equal(OURS.F.pil_to_tensor(image).permute(1, 2, 0), image)
