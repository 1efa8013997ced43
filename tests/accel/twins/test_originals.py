"""What stays the user's code or the original's, and that the user's changes are heeded."""

import copy
import gc
import random
import subprocess
import sys
import warnings
import weakref

import numpy as np
import pytest
import torch
import torchvision
from torch.utils import _pytree
from torchvision import transforms as T
from torchvision import tv_tensors
from torchvision.transforms import functional as F
from torchvision.transforms import v2

from stoker import accel
from stoker._frontends.vision.tracing import programs
from stoker._frontends.vision.twins import plans
from tests.accel.support import reporting
from tests.accel.twins.cases import MEAN, STD, floats
from tests.accel.twins.test_results import seeded
from tests.support.vision import assert_same, pil, tensor

both = pytest.mark.parametrize("lib", [T, v2], ids=["v1", "v2"])


def test_importing_the_patchers_imports_no_torch_and_no_operators():
    code = "import sys, stoker.accel; assert not {'torch', 'torchvision', 'timm', 'stoker.fn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@both
def test_uninstalling_puts_everything_back(lib):
    registry = v2.functional._utils._KERNEL_REGISTRY

    def take_snapshot():
        owners = [F, *(cls for cls in vars(lib).values() if isinstance(cls, type))]
        return [dict(vars(owner)) for owner in owners], [dict(kernels) for kernels in registry.values()]

    before, transform = take_snapshot(), lib.RandomCrop(9)
    expected = seeded(0, transform, tensor())
    accel.install()
    assert not torch.equal(seeded(0, transform, tensor()), expected)
    accel.uninstall()
    assert take_snapshot() == before and torch.equal(seeded(0, transform, tensor()), expected)


@both
def test_later_changes_are_heeded(lib):
    crop, normalize = lib.RandomCrop(9), T.Normalize(torch.zeros(3), [1, 1, 1])
    inner = lib.RandomApply([crop], p=1)
    transform, image = lib.Compose([inner, normalize]), torch.ones(3, 20, 20)
    accel.install()
    assert_same(transform(image), torch.ones(3, 9, 9))
    crop.size = 5, 6
    assert_same(transform(image), torch.ones(3, 5, 6))
    normalize.mean -= 1
    normalize.std[:] = 4, 4, 4
    assert_same(transform(image), torch.full((3, 5, 6), 0.5))
    inner.transforms.append(lib.Pad(1, padding_mode="edge"))
    transform.transforms[1] = torch.neg
    assert_same(transform(image), -torch.ones(3, 7, 8))
    hook = crop.register_forward_hook(lambda *arguments: arguments[2] * 3)
    assert_same(transform(image), torch.full((3, 7, 8), -3.0))
    hook.remove()
    crop.forward = lambda image: image[:, :2, :2]
    assert_same(transform(image), -torch.ones(3, 4, 4))


def test_patches_of_classes_and_functionals_are_heeded(monkeypatch):
    transform, image = T.Compose([T.RandomCrop(2), T.RandomVerticalFlip(1)]), tensor()
    with reporting() as report:
        transform(image)
        with monkeypatch.context() as patch:
            patch.setattr(T.RandomCrop, "get_params", staticmethod(lambda *_: (1, 1, 3, 3)))
            assert torch.equal(transform(image), image[:, 1:4, 1:4].flip(1))
            patch.setattr(F, "vflip", lambda image: "mine")
            assert T.RandomVerticalFlip(1)(image) == "mine"
            patch.setattr(v2.RandAugment, "_AUGMENTATION_SPACE", {"Identity": (lambda *_: None, False)})
            assert torch.equal(v2.RandAugment(9)(image), image)
    for name in ("RandomCrop.get_params", "functional.vflip", "RandAugment._AUGMENTATION_SPACE"):
        assert report.count("Fell back", f"{name} is patched") == 1


@pytest.mark.parametrize(
    ("transform", "change"),
    [
        (v2.RandomResizedCrop(8), {"ratio": (3, 4)}),
        (T.AutoAugment(), {"policies": [(("Invert", 1.0, None),) * 2]}),
        (v2.RandomCrop(8), {"owner": object()}),
    ],
)
def test_a_transform_whose_state_has_no_twin_is_the_original(transform, change):
    vars(transform).update(change)
    expected = seeded(0, transform, pil())
    with reporting() as report:
        assert_same(seeded(0, transform, pil()), expected)
    assert report.count("Fell back", type(transform).__name__) == 1


@both
def test_a_subclass_and_other_code_run_as_written_between_programs(lib):
    class Shifted(lib.RandomInvert):
        def forward(self, image):
            return super().forward(image) + 1

    transform = lib.Compose([lib.CenterCrop(20), lib.PILToTensor(), Shifted(1), lambda x: x // 2, lib.Pad(1)])
    expected = transform(pil())
    with reporting() as report:
        assert_same(transform(pil()), expected, levels=0)
    assert [report.count("Fused", text) for text in ("^CenterCrop, PILToTensor$", "^invert$", "^Pad$")] == [1, 1, 1]
    assert report.count("Fell back", "Shifted") == report.count("Fell back", "<lambda>") == 1


def test_what_draws_from_random_keeps_its_numbers():
    transform = T.Compose([T.RandomChoice([T.CenterCrop(size) for size in range(1, 9)]), T.ToTensor()])
    sizes = []
    for _ in range(2):
        random.seed(0)
        sizes.append([transform(pil()).shape for _ in range(6)])
        accel.install()
    assert sizes[0] == sizes[1]


@both
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit")
def test_gradients_and_torchs_tracers_get_the_original(lib):
    model = torch.nn.Sequential(lib.RandomVerticalFlip(1.0), lib.Resize([12, 16]), lib.Normalize(MEAN, STD))
    image, other = floats(), floats().flip(2) / 2
    expected, gradient = model(other), torch.func.grad(lambda x: model(x).square().sum())(other)
    with reporting() as report:
        model(leaf := other.clone().requires_grad_()).square().sum().backward()
        assert torch.equal(leaf.grad, gradient)
        assert torch.equal(torch.jit.script(copy.deepcopy(model))(other), expected)
        assert torch.equal(torch.jit.trace(model, image, check_trace=False)(other), expected)
        assert torch.equal(torch.vmap(model[0], randomness="same")(other[None])[0], other.flip(1))
        assert model[:2](image.to("meta")).shape == expected.shape
        assert torch.equal(torch.compile(lib.Compose([*model]), backend="eager")(other), expected)
    assert not report.count("Fused")
    assert report.count("Fell back", "RandomVerticalFlip: the tensor requires gradients") == 1
    assert report.count("Fell back", "resize: torch is tracing")


@both
def test_seeding_twice_moves_an_image_and_its_mask_alike_though_only_one_falls_back(lib):
    steps = [lib.RandomApply([lib.RandomCrop((37, 53), 6)]), lib.RandomPerspective(), lib.RandomHorizontalFlip()]
    transform = lib.Compose([*steps, lib.RandomResizedCrop(16)])
    with reporting() as report:
        for seed in range(8):
            fused, original = (seeded(seed, transform, floats().requires_grad_(flag)) for flag in (False, True))
            assert_same(fused, original.detach())
    assert report.count("Fused") == report.count("Fell back", "RandomResizedCrop") == 8


def test_seeding_twice_warns_once_if_a_subclass_draws_too():
    class MaskCrop(T.RandomCrop):
        pass

    for_image, for_mask = (T.Compose([T.RandomHorizontalFlip(), crop(9)]) for crop in (T.RandomCrop, MaskCrop))
    accel.install()
    with warnings.catch_warnings(action="error"):
        for seed in range(3):
            seeded(seed, for_image, tensor()), seeded(seed, for_image, tensor())
        for seed in range(3, 6):
            seeded(seed, for_image, tensor()), for_mask(tensor())
    with pytest.warns(UserWarning, match="MaskCrop runs as your own code") as caught:
        for seed in range(6, 9):
            seeded(seed, for_image, tensor()), seeded(seed, for_mask, tensor())
    assert len(caught) == 1


def test_seeding_twice_warns_if_only_one_container_holds_your_code():
    accel.install()
    with pytest.warns(UserWarning, match="RandomApply runs as your own code"):
        for step in (torch.clone, T.RandomInvert()):
            seeded(0, T.RandomApply([step]), tensor())


def test_a_refusal_after_a_step_in_place_does_not_repeat_that_step():
    refused = v2.RandomApply([v2.JPEG(50), v2.Identity()], p=1e-9)
    accel.install()
    result = v2.Compose([v2.Normalize([1], [1], inplace=True), refused])(torch.ones(3, 4, 4))
    assert not result.any()


def test_types_that_only_torchvision_knows_get_the_original():
    class Depth(tv_tensors.TVTensor):
        pass

    class Pair:
        def __init__(self, items):
            self.items = list(items)

    v2.functional.register_kernel("horizontal_flip", Depth)(lambda depth: "flipped")
    _pytree.register_pytree_node(Pair, lambda pair: (pair.items, None), lambda items, _: Pair(items))
    accel.install()
    flip, image = v2.Compose([v2.RandomHorizontalFlip(1), v2.Identity()]), tensor()
    assert flip(image, image.as_subclass(Depth))[1] == "flipped"
    assert torch.equal(flip(Pair([image])).items[0], image.flip(2))


def test_errors_are_the_originals_and_what_only_it_takes_works():
    lenient = v2.Compose([v2.RandomApply([v2.Normalize(MEAN, STD), v2.Identity()], p=1e-9), v2.CenterCrop(4)])
    with reporting() as report:
        with pytest.raises(ValueError, match="std evaluated to zero"):
            T.Compose([T.ToTensor(), T.Normalize(0, 0)])(pil())
        with pytest.raises(TypeError, match="pic should be PIL Image or ndarray"):
            F.to_tensor(tensor())
        assert [lenient(pil()).size for _ in range(2)] == [(4, 4)] * 2
    assert report.count("Fell back", "RandomApply: stoker's own refuses it: Normalize") == 2


def test_a_crop_of_a_tensor_stays_a_view():
    accel.install()
    for crop in (F.crop, v2.functional.crop):
        crop(image := torch.zeros(3, 4, 4), 1, 1, 2, 2).fill_(1)
        assert image.sum() == 12
    v2.CenterCrop(2)(image := torch.zeros(3, 4, 4)).fill_(1)
    assert image.sum() == 12


def test_transforms_that_are_made_for_each_sample_compile_few_programs(monkeypatch):
    def run(size):
        transform = T.Compose([T.RandomVerticalFlip(1), T.Resize((size, 9)), T.Grayscale(), T.RandomInvert(1)])
        return transform(tensor())

    expected, compiled, compile = [run(size) for size in range(1, 31)], [], programs.CompiledFunction._compile
    monkeypatch.setattr(programs.CompiledFunction, "_compile", lambda *given: compiled.append(1) or compile(*given))
    monkeypatch.setattr(plans, "_MAX_VARIANTS", 2)
    accel.install()
    for _ in range(5):
        run(1)
    assert len(compiled) == 1
    assert_same([run(size) for size in range(1, 31)], expected, levels=2)
    assert len(compiled) < 12


@both
def test_transforms_that_are_made_anew_share_a_plan_only_while_their_settings_are_equal(lib, monkeypatch):
    def make(size=4, mean=0.5):
        inner = lib.RandomApply(torch.nn.ModuleList([lib.Resize([size, 5])]), p=1)
        whole = lib.RandomResizedCrop(8, scale=(1, 1), ratio=(1, 1))
        return lib.Compose([whole, inner, lambda image: image + 1, T.Normalize(torch.full((3,), mean), 1)])

    made, make_plan, image = [], plans.Translator._make_plan, torch.ones(3, 8, 8)
    monkeypatch.setattr(plans.Translator, "_make_plan", lambda *given: made.append(1) or make_plan(*given))
    accel.install()
    for transform in (transforms := [make() for _ in range(5)]):
        assert_same(transform(image), torch.full((3, 4, 5), 1.5))
    assert len(made) == 1
    transforms[0].transforms[3].mean += 1
    transforms[1].transforms[0].register_forward_hook(lambda *arguments: arguments[2] * 2)
    for transform, value in zip(transforms, (0.5, 2.5, 1.5), strict=False):
        assert_same(transform(image), torch.full((3, 4, 5), value))
    for size in range(1, 31):
        assert_same(make(size, size / 2)(image), torch.full((3, size, 5), 2 - size / 2))
    assert len(made) <= 2 * plans._MAX_VARIANTS + 2


def test_a_transform_that_stays_is_fused_in_the_end_after_many_of_its_kind(monkeypatch):
    monkeypatch.setattr(plans, "_MAX_VARIANTS", 1)
    first, second = (T.Compose([T.RandomCrop(size), T.Grayscale()]) for size in (2, 3))
    image = tensor()
    with reporting() as report:
        first(image)
        for _ in range(plans._MIN_SIGHTINGS + plans._MIN_CALLS):
            assert second(image).shape == (1, 3, 3)
    assert 1 < report.count("Fused", "RandomCrop, Grayscale") < 5


def test_a_data_set_that_lends_a_method_to_its_transform_is_freed():
    class Owner:
        def step(self, image):
            return image

    accel.install()
    owner = Owner()
    owner.transform = T.Compose([T.RandomCrop(9), T.RandomApply([owner.step]), owner.step, T.ToTensor()])
    owner.transform(pil())
    reference, owner = weakref.ref(owner), None
    gc.collect()
    assert reference() is None


def test_an_untested_torchvision_is_left_alone(monkeypatch):
    monkeypatch.setattr(torchvision, "__version__", "0.290.0")
    transform = T.Compose([T.RandomResizedCrop(9), v2.RandomRotation(20)])
    expected = seeded(0, transform, pil())
    with pytest.warns(UserWarning, match="tested with torchvision 0.29, not 0.290.0") as caught, reporting() as report:
        assert np.array_equal(seeded(0, transform, pil()), expected)
    assert len(caught) == 1 and not report.count("Fused")
