import io
import re

import numpy as np
import PIL.Image
import pytest
import torch
from torchvision import tv_tensors

from stoker._frontends.vision.tracing.inputs import signature_of
from stoker._frontends.vision.tracing.programs import CompiledFunction
from stoker._lazy.image.strict import open_strictly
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
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(alias|key points|passing through)")

EXACT = {"levels": 0, "tolerance": 0}
CORNERS = [[0, 0], [52, 0], [52, 36], [0, 36]], [[5, 3], [47, 6], [50, 31], [2, 34]]


def inputs():
    labels = tensor()[0] // 40
    return {
        **pictures(),
        **{mode: pil(mode=mode) for mode in ("P", "1", "I", "F", "CMYK")},
        "shorts": tensor().short() - 100,
        "doubles": tensor(dtype=np.float32).double(),
        "mask": tv_tensors.Mask(labels),
        "masks": tv_tensors.Mask(tensor(channels=4).long() // 40),
        "flags": tv_tensors.Mask(tensor(channels=2) > 99),
        "no masks": tv_tensors.Mask(torch.zeros(0, 37, 53, dtype=torch.uint8)),
    }


def each_input(*left_out):
    return pytest.mark.parametrize("sample", [pytest.param(v, id=k) for k, v in inputs().items() if k not in left_out])


def call(name, sample, *arguments, within=EXACT, raises=None, **options):
    def code(lib, given):
        return getattr(lib.F, name)(given, *arguments, **options)

    assert_matches_torchvision(code, sample, raises=raises, **within)


def is_mask(sample):
    return isinstance(sample, tv_tensors.Mask)


def warped(sample, method, fill=0):
    """The tolerance of a warp."""
    if method == "nearest" and isinstance(sample, PIL.Image.Image):
        return EXACT
    return {"ties": (sample, fill)} if method == "nearest" or is_mask(sample) else {}


@each_input()
def test_windows_and_flips_are_exact(sample):
    for window in [(3, 5, 20, 30), (-4, -2, 20, 70), (30, 40, 20, 30), (50, 60, 4, 5)]:
        call("crop", sample, *window)
    for size in [10, [12], (34, 50), (40, 20), (42, 60)]:
        call("center_crop", sample, size)
    call("hflip", sample)
    call("vflip", sample)
    call("ten_crop", sample, (20, 31), True, raises=TypeError if is_mask(sample) else None)
    call("five_crop", sample, 37, raises=TypeError if is_mask(sample) else None)
    call("five_crop", sample, 38, raises=TypeError if is_mask(sample) else ValueError)


@each_input("no masks")
def test_padding_is_exact(sample):
    for mode in ("constant", "edge", "reflect", "symmetric"):
        # torchvision makes these RGBA on their way through NumPy.
        if mode == "constant" or getattr(sample, "mode", None) != "CMYK":
            call("pad", sample, [1, 2, 3, 4], 1, mode)
            call("pad", sample, [-1, 2, 3, -4], 1, mode)
    color = [10, 20.75, 30, 40]
    if is_mask(sample):
        call("pad", sample, [3, 5], color[:3], raises=ValueError)
        return
    channels = THEIRS.F.get_num_channels(sample)
    call("pad", sample, [3, 5], color[:channels])
    call("pad", sample, [3, 5], color[:2], raises=ValueError if isinstance(sample, PIL.Image.Image) else RuntimeError)


@each_input()
def test_resizing(sample):
    for size, longest in [(20, None), ([50], 60), (None, 31), ((37, 53), None), ((80, 21), None), (30, 31)]:
        call("resize", sample, size, max_size=longest, within={})
    call("resize", sample, 30, max_size=30, raises=ValueError)
    call("resized_crop", sample, -2, 4, 30, 35, (16, 17), within={})
    for method in ("nearest", "nearest-exact"):
        call("resize", sample, (23, 70), method)


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos", "box", "hamming", 3])
@pytest.mark.parametrize("antialias", [True, False])
def test_resizing_methods(method, antialias):
    within = EXACT if antialias or method != "bilinear" else {}
    raises = {"box": NotImplementedError, "hamming": NotImplementedError, "lanczos": None if antialias else ValueError}
    call("resize", pil(), (20, 70), method, antialias=antialias)
    call("resize", tensor(), (20, 70), method, antialias=antialias, within=within, raises=raises.get(method))
    call(
        "resize", tensor(dtype=np.float32), (20, 70), method, antialias=antialias, within={}, raises=raises.get(method)
    )


def test_an_unknown_resizing_method():
    for sample in (pil(), tensor()):
        call("resize", sample, (20, 70), "cubic", raises=ValueError)


@each_input("flags")
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
def test_warps(sample, method):
    plain = {"interpolation": method, "within": warped(sample, method)}
    filled = {"interpolation": method, "within": warped(sample, method, 1), "fill": 1}
    call("affine", sample, 17, (3, -2), 0.83, (11, -6), **filled)
    call("rotate", sample, 33.3, expand=True, **plain)
    call("rotate", sample, 90, expand=True, **plain)
    call("perspective", sample, *CORNERS, **filled)


@pytest.mark.parametrize("sample", [pil(), tensor(), tensor(dtype=np.float32)], ids=["pil", "bytes", "floats"])
@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic", "lanczos"])
def test_warps_with_a_color_and_a_center(sample, method):
    refused = method == "lanczos" or (method == "bicubic" and isinstance(sample, torch.Tensor))
    options = {"interpolation": method, "fill": [200, 0, 30], "raises": ValueError if refused else None}
    options["within"] = warped(sample, method, options["fill"])
    call("affine", sample, -40.0, [0, 0], 1.3, 9, center=[4, 30], **options)
    call("rotate", sample, 200.5, expand=True, center=[20, 11], **options)
    call("rotate", sample, 5, interpolation=method, fill=[1, 2], raises=ValueError)


@each_input("P", "1", "F", "I", "flags")
def test_elastic(sample):
    displacement = torch.randn(1, 37, 53, 2, generator=torch.Generator().manual_seed(0)) / 20
    call("elastic", sample, displacement, within=warped(sample, "bilinear"))
    call("elastic", sample, displacement, fill=1, within=warped(sample, "bilinear", 1))
    call("elastic", sample, displacement[:, 1:], raises=ValueError)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_colors_are_weighted_by_alpha(mode):
    image = pil(mode=mode)
    call("resize", image, (37, 53))
    call("rotate", image, 180, "bilinear")
    call("resize", image, 20)
    call("rotate", image, 20, "bilinear")


FIXED = {
    "Resize": lambda lib: lib.T.Resize(24, max_size=30),
    "CenterCrop": lambda lib: lib.T.Compose([lib.T.Resize(24), lib.T.CenterCrop((20, 40))]),
    "Pad": lambda lib: lib.T.Pad((2, 3), {lib.tv.Mask: 9, "others": 1}),
    "flips": lambda lib: lib.T.Compose([lib.T.RandomVerticalFlip(1), lib.T.RandomHorizontalFlip(0)]),
    "RandomCrop": lambda lib: lib.T.RandomCrop((41, 55), (1, 2), fill=1),
    "RandomResizedCrop": lambda lib: lib.T.RandomResizedCrop(16, (3, 4), (0.5, 0.8)),
    "RandomRotation": lambda lib: lib.T.RandomRotation((21, 21), "bilinear", expand=True),
    "RandomAffine": lambda lib: lib.T.RandomAffine((9, 9), (0, 0), (1.2, 1.2), (4, 4, 7, 7)),
    "ScaleJitter": lambda lib: lib.T.ScaleJitter((40, 50), (1, 1)),
    "RandomShortestSize": lambda lib: lib.T.RandomShortestSize(30, 40),
    "RandomResize": lambda lib: lib.T.RandomResize(20, 21),
    "TenCrop": lambda lib: lib.T.TenCrop(9),
}


@pytest.mark.parametrize("name", FIXED)
def test_classes_without_a_choice(name):
    given = inputs()
    for kind in ("pil", "batch", "video", "mask"):
        nearest = name == "RandomAffine" or (name, kind) == ("RandomRotation", "mask")
        ties = (given[kind], 0) if nearest else None
        raises = TypeError if (name, kind) == ("TenCrop", "mask") else None
        assert_transform_matches(FIXED[name], (given[kind], "text"), ties=ties, raises=raises)


def test_a_programs_input_is_never_its_result():
    image = ours(tensor())
    for result in (OURS.F.crop(image, 0, 0, 37, 53), OURS.T.RandomHorizontalFlip(1e-9)(image)):
        assert_same(result, image, **EXACT)
        assert result.data_ptr() != image.data_ptr()


@pytest.mark.parametrize(
    "steps",
    [
        lambda T: [T.RandomResizedCrop(16), T.RandomHorizontalFlip()],
        lambda T: [T.Resize(20), T.CenterCrop(16)],
        lambda T: [T.Resize(20), T.RandomCrop(24, pad_if_needed=True), T.RandomVerticalFlip()],
    ],
)
def test_crops_move_into_the_decoder_and_flips_do_not_branch(steps):
    content = io.BytesIO()
    pil(120, 160).save(content, "JPEG")
    transform = OURS.T.Compose(steps(OURS.T))
    lazy = open_strictly(np.frombuffer(content.getvalue(), np.uint8), "file")
    function = CompiledFunction(
        lambda leaves: OURS.F.pil_to_tensor(transform(leaves[0])), [signature_of(lazy)], "sample"
    )
    function([lazy])
    plan = "\n".join(function.explain())
    assert re.search(r"decode\(\).*a window", plan) and "select" not in plan
    results = []
    for sample in (lazy, PIL.Image.open(content)):
        torch.manual_seed(0)
        results.append(transform(sample))
    assert_same(*results, **EXACT)


def test_an_empty_image_has_no_proportions():
    with pytest.raises(ValueError, match="Resize: an empty image"):
        OURS.T.Resize(4)(torch.ones(3, 0, 5))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_warped_as_float32(dtype):
    image = tensor().to(dtype)
    assert_same(OURS.F.rotate(image, 17.0), OURS.F.rotate(image.float(), 17.0).to(dtype), **EXACT)
    call("resize", image, torch.Size([9, 9]), "nearest")
