"""Every twin and every replaced functional gives torchvision's result, and `verify` notices when one does not."""

import importlib
import pickle
import re

import pytest
import torch
import torchvision
from torch.utils._pytree import tree_leaves
from torchvision import transforms as T
from torchvision.transforms import _presets, v2
from torchvision.tv_tensors import Mask

import stoker.transforms.v2
from stoker import accel
from stoker._accel.twins.bounds import find_bound, find_difference
from stoker._frontends.vision.functional import color, levels
from stoker._frontends.vision.twins import counterparts, names
from stoker._frontends.vision.v2 import augmentations
from tests.accel.support import reporting
from tests.accel.twins.cases import CALLS, TRANSFORMS, annotated, make_transform
from tests.support.vision import assert_same, pil, tensor

pytestmark = pytest.mark.filterwarnings("ignore:.*ToTensor.* is deprecated", "ignore:The image decoding")

CLASSES = [
    (module, name)
    for module in (names.V1, names.V2)
    for name in names.FIXED_TRANSFORMS[module] + names.RANDOM_TRANSFORMS[module]
]


def seeded(seed, function, *arguments):
    torch.manual_seed(seed)
    return function(*arguments)


def read_checks(report):
    """How many calls were compared, and how many of those differed."""
    found = re.search(r"Verified: (\d+) calls, of which (\w+) differed", report.text)
    return (int(found[1]), int(found[2].replace("none", "0"))) if found else (0, 0)


@pytest.mark.parametrize(("module", "name"), CLASSES)
def test_a_transform_runs_as_ours_would_and_agrees_with_the_original(module, name):
    theirs = make_transform(module, importlib.import_module(module), name)
    ours = make_transform(module, importlib.import_module(module.replace("torchvision", "stoker")), name)
    make_sample, before = TRANSFORMS[module][name][0], (repr(theirs), set(vars(theirs)))
    expected = [seeded(seed, ours, make_sample()) for seed in range(4)]
    with reporting(verify=True) as report:
        results = [seeded(seed, theirs, make_sample()) for seed in range(4)]
        assert b"stoker" not in pickle.dumps([theirs, results]) and (repr(theirs), set(vars(theirs))) == before
    assert_same(results, expected, levels=0, tolerance=0)
    assert report.count("Fused", rf"\b{name}\b") == 4 and not report.count("Fell back", name)
    checks, findings = read_checks(report)
    assert (checks >= 4 or name == "GaussianNoise") and not findings


@pytest.mark.parametrize(
    ("module", "name"), [(key, name) for key in names.FUNCTIONALS for name in names.FUNCTIONALS[key]]
)
def test_a_functional_runs_as_ours_and_keeps_its_name(module, name):
    F, (make_input, *arguments) = importlib.import_module(module), CALLS[name]
    original, expected = getattr(F, name), getattr(F, name)(make_input(), *arguments)
    with reporting(verify=True) as report:
        result, pickled = getattr(F, name)(make_input(), *arguments), pickle.dumps(getattr(F, name))
    assert_same(result, expected)
    assert getattr(F, name) is original is pickle.loads(pickled)
    assert report.count("Fused", f"^{name}$") == 1 and read_checks(report) == (name != "gaussian_noise", 0)


@pytest.mark.parametrize("make_image", [pil, tensor])
@pytest.mark.parametrize(
    "preset",
    [
        torchvision.models.ResNet50_Weights.DEFAULT.transforms(crop_size=20, resize_size=24),
        _presets.SemanticSegmentation(resize_size=30),
        _presets.SemanticSegmentation(resize_size=None),
        _presets.ObjectDetection(),
    ],
    ids=lambda preset: type(preset).__name__,
)
def test_a_preset_is_one_program(preset, make_image):
    expected = preset(make_image())
    with reporting(verify=True) as report:
        result = preset(make_image())
    torch.testing.assert_close(result, expected, rtol=0, atol=1.01 / 255 / 0.224)
    assert report.count("Fused") == report.count("Fused", type(preset).__name__) == 1
    checks, findings = read_checks(report)
    assert checks > 1 and not findings


def test_results_have_torchvisions_types():
    transform = v2.Compose([v2.ToImage(), v2.RandomHorizontalFlip(1), v2.ToDtype(torch.float32, scale=True)])
    sample = pil(), annotated()[1]
    expected = transform(*sample)
    stoker.transforms.v2.RandomHorizontalFlip(1)(stoker.tv_tensors.Image(tensor()))
    accel.install()
    result = transform(*sample)
    assert_same(result, expected)
    assert all(type(got) is type(wanted) for got, wanted in zip(*map(tree_leaves, (result, expected)), strict=True))
    assert result[1]["boxes"].format is torchvision.tv_tensors.BoundingBoxFormat.XYXY


def test_verify_reports_a_wrong_functional(monkeypatch):
    monkeypatch.setitem(counterparts.FUNCTIONS[T.functional.__name__], "invert", lambda img: 253 - img.clamp(max=253))
    with reporting(verify=True) as report:
        T.functional.invert(tensor())
        T.functional.hflip(pil())
    assert read_checks(report) == (2, 1) and re.search(
        r"invert\n.* values differ by more than 1, up to 2,", report.text
    )


@pytest.mark.parametrize(
    ("make", "make_sample", "finding"),
    [
        (lambda: T.RandomApply([T.RandomSolarize(77, 1)], 0.99), pil, "RandomSolarize\n.* values differ"),
        (
            lambda: v2.RandomSolarize(78, 1),
            lambda: annotated()[0],
            r"RandomSolarize\n.* values differ .* in Image\(torch.uint8",
        ),
        (lambda: v2.RandAugment(2, 11), pil, r"RandAugment: (rotate|\w+_[xy])\n.* values differ"),
        (lambda: T.ColorJitter(contrast=(3, 3)), tensor, "adjust_contrast\n.* values differ"),
    ],
)
def test_verify_names_the_step_that_is_wrong(monkeypatch, make, make_sample, finding):
    monkeypatch.setattr(levels, "solarize", lambda inpt, threshold: levels.invert(inpt))
    monkeypatch.setattr(augmentations, "_warp", lambda inpt, *_: levels.invert(inpt))
    monkeypatch.setattr(color, "adjust_contrast", lambda inpt, _: inpt)
    with reporting(verify=True) as report:
        for seed in range(8):
            seeded(seed, v2.Compose([v2.RandomVerticalFlip(), make()]), make_sample())
    assert re.search(finding, report.text) and re.search(r" 0 of +8  RandomVerticalFlip\n", report.text)


def test_verify_finds_nothing_in_a_chain_that_amplifies_a_level():
    steps = [
        T.RandomResizedCrop(20),
        T.ColorJitter(0.8, 0.8, 0.8, 0.2),
        T.RandomSolarize(128),
        T.ConvertImageDtype(torch.float32),
    ]
    with reporting(verify=True) as report:
        for seed in range(3):
            seeded(seed, T.Compose([*steps, T.Normalize(0.5, 0.1)]), tensor())
    assert read_checks(report) == (30, 0)


@pytest.mark.parametrize(
    ("ours", "theirs", "finding"),
    [
        (tensor().float(), tensor(), "it gives Tensor.torch.float32"),
        (pil(mode="L"), pil(), "it gives an image of mode L"),
        ([tensor()], (tensor(),), "nested in another way"),
        (torch.tensor([1, 2]), torch.tensor([1, 3]), "1 of 2 values differ by more than 0"),
        (Mask([[1, 2]]), Mask([[1, 3]]), "1 of 2 values differ by more than 0"),
        (torch.tensor([[1, 2]]), torch.tensor([[1, 3]]), None),
        (torch.tensor([[0.5, torch.nan]]), torch.tensor([[0.5002, 0.5]]), "2 of 2 values"),
        (tensor().roll(1, 2), tensor(), "values differ"),
    ],
)
def test_what_the_comparison_finds(ours, theirs, finding):
    found = find_difference(ours, theirs, find_bound("rotate", "nearest"))
    assert re.search(finding, found) if finding else found is None


def test_a_loader_is_compiled_unless_its_transforms_are_to_be_compared(large_jpegs):
    transform = T.Compose([T.RandomResizedCrop(16), T.ToTensor()])
    for verify in (False, True):
        with reporting(verify) as report:
            list(torch.utils.data.DataLoader(torchvision.datasets.ImageFolder(large_jpegs, transform), 4))
        assert report.count("Fused", "reading, decoding and the transforms") == 2 * (not verify)
        assert read_checks(report) == (24 * verify, 0)


def test_verify_changes_neither_the_results_nor_the_later_draws():
    erase = T.RandomErasing(1, inplace=True)
    transform = T.Compose([T.RandomApply([T.RandomCrop((37, 53), 4)]), T.Normalize(0.5, 0.2, inplace=True), erase])
    outcomes = []
    for verify in (False, True):
        with reporting(verify):
            outcomes.append([seeded(3, transform, tensor(dtype="f4")), torch.rand(3)])
    assert_same(*outcomes, tolerance=0)
