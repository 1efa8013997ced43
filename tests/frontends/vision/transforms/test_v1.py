"""The first version of the transforms. It shares the second's draws, whose distributions are tested there."""

import importlib

import numpy as np
import PIL.Image
import pytest
import torch
from torchvision import tv_tensors

from stoker import DataLoader
from stoker._frontends.vision.tracing.chains import get_chain
from stoker.datasets import ImageFolder
from tests.support.images import picture
from tests.support.vision import OURS, THEIRS, assert_matches_torchvision, assert_same, ours, pictures, pil, tensor

v1, v2, F = OURS.v1, OURS.T, OURS.v1.functional
CORNERS = [[0, 0], [52, 0], [52, 36], [0, 36]], [[3, 2], [50, 5], [47, 33], [6, 30]]
BILINEAR, BICUBIC = PIL.Image.BILINEAR, PIL.Image.BICUBIC


def inputs():
    named = {kind: pictures()[kind] for kind in ("pil", "grey pil", "bytes")}
    return named | {"floats": tensor(dtype=np.float32, leading=(2,)), "text": "text"}


def refusal(name, kind):
    """The class of the error that a function or a class gives for this kind of input, if any."""
    if name in ("to_tensor", "to_grayscale", "ToTensor", "PILToTensor"):
        accepted = ("pil", "grey pil")
    elif name in ("convert_image_dtype", "erase", "ConvertImageDtype", "ToPILImage"):
        accepted = ("bytes", "floats")
    else:
        accepted = ("floats",) if name == "normalize" else ("pil", "grey pil", "bytes", "floats")
    if (name, kind) == ("ToPILImage", "floats"):  # it is a batch
        return ValueError
    return None if kind in accepted else TypeError


def programs(transform):
    return [(fused.program is not None, fused.end) for fused in get_chain(transform)._ranges._programs.values()]


def subclassed(transform):
    """Runs on real values."""
    base = type(transform)
    transform.__class__ = type(base.__name__, (base,), {"__call__": lambda self, img: base.__call__(self, img)})
    return transform


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, ()) for name in ("get_dimensions", "get_image_size", "get_image_num_channels", "to_tensor")),
        *((name, ()) for name in ("to_grayscale", "rgb_to_grayscale", "hflip", "invert", "convert_image_dtype")),
        ("resize", (20, BICUBIC, 25)),
        ("resized_crop", (2, 3, 20, 30, (44, 15), BICUBIC)),
        ("crop", (-2, 3, 20, 30)),
        ("rotate", (20, BILINEAR, True, None, 1)),
        ("affine", (20, (1, 2), 1.1, 5, BILINEAR, 1, (9, 9))),
        ("perspective", (*CORNERS, BILINEAR, 1)),
        ("elastic_transform", (torch.full((1, 37, 53, 2), 0.05), BILINEAR, 1)),
        ("erase", (2, 3, 4, 5, torch.ones(1, 1, 1))),
        ("adjust_gamma", (0.7, 0.9)),
        ("adjust_contrast", (0.7,)),
        ("adjust_saturation", (0.7,)),
        ("gaussian_blur", ([3, 5], [1.0, 2.0])),
        ("normalize", (0.5, torch.tensor([0.2, 0.3, 0.4]))),
        ("normalize", (np.full((3, 1, 1), 0.5), (0.2,))),
        ("normalize", (tensor(dtype=np.float32), [0.2, 0.3, 0.4])),
    ],
)
@pytest.mark.filterwarnings("ignore:Argument interpolation")
def test_functions(name, arguments):
    for kind, sample in inputs().items():
        code = lambda lib, given: getattr(lib.v1.functional, name)(given, *arguments)  # noqa: E731
        assert_matches_torchvision(code, sample, raises=refusal(name, kind))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Resize", (20,)),
        ("Resize", ((50, 20), BICUBIC)),
        ("CenterCrop", (40,)),
        ("TenCrop", ((9, 12), True)),
        ("FiveCrop", (9,)),
        ("Pad", ((1, 2, 3, 4), 1)),
        ("RandomCrop", ((41, 55), (1, 2), True, 0, "edge")),
        ("RandomResizedCrop", (20, (4, 4))),
        ("RandomVerticalFlip", (1,)),
        ("RandomRotation", ((90, 90), BILINEAR, True)),
        ("RandomAffine", ((0, 0), None, (2, 2), (5, 5), BILINEAR)),
        ("ColorJitter", ((1.2, 1.2),)),
        ("RandomGrayscale", (1,)),
        ("Grayscale", ()),
        ("RandomSolarize", (1, 1)),
        ("RandomAdjustSharpness", (2, 1)),
        ("RandomAutocontrast", (1,)),
        ("GaussianBlur", (5, 1.5)),
        ("ToTensor", ()),
        ("PILToTensor", ()),
        ("ToPILImage", ()),
        ("ConvertImageDtype", (torch.float64,)),
    ],
)
def test_classes_without_chance(name, arguments):
    for kind, sample in inputs().items():
        for wrap in (lambda transform: transform, subclassed):
            code = lambda lib, given: wrap(getattr(lib.v1, name)(*arguments))(given)  # noqa: E731, B023
            assert_matches_torchvision(code, sample, raises=refusal(name, kind))


@pytest.mark.parametrize(
    "make",
    [
        lambda T: T.RandomResizedCrop(20),
        lambda T: T.RandomCrop((20, 60), 2, pad_if_needed=True, fill=3),
        lambda T: T.RandomHorizontalFlip(),
        lambda T: T.RandomRotation(30),
        lambda T: T.RandomAffine(30, (0.1, 0.2), (0.9, 1.1), 10),
        lambda T: T.RandomPerspective(p=0.8),
        lambda T: T.ElasticTransform(20.0, 2.0),
        lambda T: T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        lambda T: T.RandomErasing(0.8, value="random"),
        lambda T: T.GaussianBlur(5),
        lambda T: T.RandomApply([T.RandomEqualize(), T.RandomPosterize(3)], 0.8),
        lambda T: T.RandomChoice([T.RandomInvert(1), T.Resize(9)], [1, 2]),
        lambda T: T.RandomOrder([T.RandomSolarize(99, 1), T.Pad(2, 200)]),
        lambda T: T.AutoAugment(T.AutoAugmentPolicy.SVHN),
        lambda T: T.RandAugment(1, 20),
        lambda T: T.TrivialAugmentWide(),
        lambda T: T.AugMix(mixture_width=1, chain_depth=1),
    ],
    ids=lambda make: type(make(v1)).__name__,
)
def test_random_classes_are_one_program_with_the_draws_of_v2(make):
    first, second, real = make(v1), make(v2), subclassed(make(v1))
    results, real_results = set(), set()
    for seed in range(8):
        got, expected, on_real_values = (t(tensor()) for t in (first, second, real) if torch.manual_seed(seed))
        assert_same(got, expected, levels=0)
        results.add(got.numpy().tobytes())
        real_results.add(on_real_values.numpy().tobytes())
    assert min(len(results), len(real_results)) > 1
    assert programs(first) == [(True, 1)]


def test_both_versions_fuse_with_each_other():
    inner = v1.Compose([v2.CenterCrop(16), v1.ToTensor()])
    for compose in (v1.Compose, v2.Compose):
        chain = compose([v1.Resize(20), inner, v2.Multiply(2), v1.Normalize(0.5, np.array([1.0, 2, 3]))])
        T = THEIRS.v1
        expected = T.Compose([T.Resize(20), T.CenterCrop(16), T.ToTensor(), T.Normalize(0.25, [0.5, 1, 1.5])])(pil())
        assert_same(chain(pil()), expected, tolerance=2.1 / 255)
        assert programs(chain) == [(True, 5)]


def test_a_loader_compiles_them(tmp_path):
    (tmp_path / "class").mkdir()
    pil().save(tmp_path / "class" / "image.jpg")
    chain = v1.Compose([v1.Resize(20), v1.RandomHorizontalFlip(1), v1.ToTensor()])
    loader = DataLoader(ImageFolder(tmp_path, chain))
    ((images, _),) = loader
    with PIL.Image.open(tmp_path / "class" / "image.jpg") as image:
        assert torch.equal(images[0], chain(image))
    assert str(loader.explain()).startswith("Everything is compiled")


def test_compose_is_a_plain_list_of_callables():
    image, chain = pil(), v1.Compose([])
    assert chain(image) is image
    chain.transforms += [v1.Lambda(np.array), v1.ToTensor()]
    assert chain(image).shape == (3, 37, 53)
    chain.transforms.insert(0, v1.Resize((5, 6)))
    assert chain(image).shape == (3, 5, 6)
    chain.transforms[0].size = (7, 8)
    assert chain(image).shape == (3, 7, 8)
    assert v1.RandomChoice([max])(1, 2) == 2
    assert torch.nn.Sequential(v1.CenterCrop(3), v1.RandomApply(torch.nn.ModuleList([v1.Pad(1)]), 1))(
        tensor()
    ).shape == (3, 5, 5)


def test_every_tensor_is_an_image():
    mask = tv_tensors.Mask(tensor())
    assert_matches_torchvision(lambda lib, given: lib.v1.Compose([lib.v1.Resize(20)])(given), mask)
    for transform in (v1.RandomInvert(), v1.RandomHorizontalFlip(), v1.ConvertImageDtype(torch.uint8)):
        assert type(transform(ours(tv_tensors.Image(tensor())))) is torch.Tensor
    with_gradient = tensor(dtype=np.float32).requires_grad_()
    assert v1.ToPILImage()(with_gradient) == THEIRS.v1.ToPILImage()(with_gradient)
    assert_matches_torchvision(lambda lib, given: lib.v1.ToTensor()(given), picture())
    with pytest.raises(TypeError, match=r"Resize.*tuple"):
        v1.Resize(3)((pil(), pil()))


def test_subclasses_that_skip_the_constructor_or_take_pairs():
    def chain(T):
        class Pairs(T.Compose):
            def __init__(self, *steps):
                self.transforms = steps

            def __call__(self, image, target):
                for step in self.transforms:
                    image, target = step(image, target)
                return image, target

        class Crop(T.RandomResizedCrop):
            def forward(self, image, target):
                window = self.get_params(image, self.scale, self.ratio)
                return T.functional.resized_crop(image, *window, self.size, self.interpolation), window

        class Tensors(T.ToTensor):
            def __init__(self, factor):
                self.factor = factor

            def __call__(self, image, target):
                return super().__call__(image) * self.factor, target

        return Pairs(Crop(9, scale=(4, 4)), Tensors(0.5))

    assert_matches_torchvision(lambda lib, given: chain(lib.v1)(given, None), pil(), tolerance=0.003)


@pytest.mark.parametrize(
    ("name", "arguments", "drawn"),
    [
        ("RandomResizedCrop", (9,), (1, 2, 20, 30)),
        ("RandomCrop", (9,), (1, 2, 9, 9)),
        ("RandomRotation", (9,), 90),
        ("RandomAffine", (9,), (0, (3, 4), 1.0, (0.0, 0.0))),
        ("RandomPerspective", (0.5, 1), CORNERS),
        ("ColorJitter", (), (torch.tensor([2, 1, 0, 3]), 1.5, None, 0.0, None)),
        ("GaussianBlur", (5,), 9.0),
        ("RandomErasing", (1,), (1, 2, 3, 4, torch.tensor(7))),
    ],
)
def test_a_subclass_can_replace_get_params(name, arguments, drawn):
    def code(lib, given):
        own = type("Own", (getattr(lib.v1, name),), {"get_params": staticmethod(lambda *args, **named: drawn)})
        return lib.v1.Compose([own(*arguments)])(given)

    assert_matches_torchvision(code, tensor())


def test_choices_that_would_be_ignored_are_refused():
    changed = v1.AutoAugment()
    changed.policies = []
    for transform in (changed, type("Own", (v1.RandAugment,), {"_augmentation_space": lambda *args: {}})()):
        with pytest.raises(NotImplementedError, match="cannot be changed"):
            transform(pil())


def test_import_paths():
    assert importlib.import_module("stoker.transforms.transforms").Resize is v1.Resize
    assert importlib.import_module("stoker.transforms.autoaugment").AutoAugmentPolicy is v2.AutoAugmentPolicy
    constants = [{mode.value: n for mode, n in lib.v1.functional.pil_modes_mapping.items()} for lib in (OURS, THEIRS)]
    assert constants[0] == constants[1]
