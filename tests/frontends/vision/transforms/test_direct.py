"""Calls that Pillow or torch compute without a program, and what must not depend on that."""

import warnings
from unittest import mock

import numpy as np
import PIL.Image
import pytest
import torch

import stoker
from stoker._frontends.vision.tracing import programs
from stoker._lazy.image.image import LazyImage, copy_pixels
from tests.support.vision import OURS, THEIRS, assert_matches_torchvision, assert_same, direct_forms, pil, tensor

VERSIONS = pytest.mark.parametrize("T", [OURS.v1, OURS.T], ids=["v1", "v2"])


@pytest.fixture(autouse=True)
def programs_only():
    """Replaces the folder's fixture."""


def lazy(image):
    return LazyImage.from_recipe(copy_pixels(image))


def list_random(T):
    flip, turn = T.RandomHorizontalFlip(), T.RandomRotation(30)
    steps = [flip, turn, T.RandomCrop(9, 2), T.RandomResizedCrop(9), T.RandomPerspective(), T.RandomPerspective(p=0)]
    steps += [T.RandomAffine(9), T.RandomAffine(9, (0.1, 0.1), (0.9, 1.1), (1, 2, 3, 4)), T.GaussianBlur(3)]
    steps += [T.ColorJitter(0.3), T.ColorJitter(0.3, 0, 0.2), T.RandomErasing(), T.RandomGrayscale(0.5)]
    steps += [T.RandomChoice([turn, T.RandomCrop(9), flip]), T.RandomOrder([flip, T.RandomCrop(9, 1)])]
    steps += [T.Compose([T.RandomApply([flip]), T.Pad(1)]), T.RandomApply([turn], 0)]
    if T is OURS.T:
        steps += [T.RandomZoomOut(), T.ScaleJitter((9, 9), (1, 2)), T.RandomShortestSize([8, 9], 10)]
        steps += [T.RandomResize(8, 12), T.JPEG((50, 90)), T.RandomChannelPermutation()]
    return steps


@VERSIONS
def test_a_seed_gives_the_same_with_and_without_a_program(T):
    image = tensor(20, 24)
    for transform in (T.RandomApply([step], 0.7) for step in list_random(T)):
        found = {}
        for allowed in (False, True):
            torch.manual_seed(0)
            with direct_forms(allowed):
                found[allowed] = [transform(image) for _ in range(8)], torch.rand(1).item()
        assert_same(found[True], found[False])


@VERSIONS
def test_a_skipped_policy_takes_the_draws_of_its_program(T):
    for policy in (T.AutoAugment(), T.RandAugment(3), T.TrivialAugmentWide()):
        transform, after = T.RandomApply([policy], 1e-9), []
        for image in (pil(), torch.rand(3, 9, 9, requires_grad=True)):
            torch.manual_seed(0)
            transform(image)
            after.append(torch.rand(1).item())
        assert after[0] == after[1], policy


def test_noise_takes_the_draws_of_its_program():
    transform, after = OURS.T.GaussianNoise(0.1, 0.05), []
    for allowed in (False, True):
        for grey in (torch.full((3, 40, 40), 0.5), torch.full((3, 40, 40), 127, dtype=torch.uint8)):
            torch.manual_seed(0)
            with direct_forms(allowed):
                noisy = transform(grey) / (1 if grey.is_floating_point() else 255)
            assert (noisy.mean(), noisy.std()) == pytest.approx((0.6, 0.05), abs=0.007)
            after.append(torch.rand(1).item())
    assert len(set(after)) == 1


@VERSIONS
@pytest.mark.filterwarnings("ignore:ToTensor")
def test_small_images_need_no_program(T, monkeypatch):
    monkeypatch.delattr(programs.TracedFunction, "__call__")
    for image in (pil(28, 28), pil(28, 28, "L"), tensor(28, 28), OURS.tv.Image(tensor(28, 28, dtype=np.float32))):
        for step in (T.Compose([T.RandomCrop(28, 4), T.RandomVerticalFlip()]), T.Resize(20), T.TenCrop(9)):
            step(image)
    assert T.Normalize([0.5], [0.5])(T.ToTensor()(T.RandomRotation(30)(pil(28, 28)))).shape == (3, 28, 28)
    with pytest.raises(TypeError, match="not callable"):
        T.Resize(20)(pil(200, 200))


def test_crops_of_tensors_are_copies():
    image = torch.zeros(3, 400, 400)
    for crop in (OURS.F.crop(image, 1, 1, 2, 2), OURS.v1.CenterCrop(400)(image), *OURS.F.ten_crop(image, [9, 9])):
        crop.fill_(1)
    assert not image.any()


@VERSIONS
def test_cropping_or_resizing_to_the_same_size_gives_a_copy(T):
    for step in (T.RandomCrop(9), T.RandomCrop(9, pad_if_needed=True), T.Resize(9), T.Resize(9, 0)):
        for image in (tensor(9, 9), OURS.tv.Image(tensor(9, 9, dtype=np.float32))):
            assert torch.equal(result := step(image), image) and result.data_ptr() != image.data_ptr(), step
        image = pil(9, 9)
        assert (result := step(image)) == image and result is not image, step


@VERSIONS
def test_a_skipped_transform_copies_a_tensor(T):
    for step in (T.RandomHorizontalFlip(1e-9), T.RandomErasing(1e-9), T.RandomApply([T.Pad(1)], 1e-9)):
        for image in (tensor(), OURS.tv.Image(tensor(300, 300))):
            assert torch.equal(result := step(image), image) and result.data_ptr() != image.data_ptr(), step
    assert type(OURS.T.RandomHorizontalFlip(1e-9)(image)) is OURS.tv.Image
    assert OURS.T.RandomErasing(1e-9, inplace=True)(image) is image


def test_v1_gives_a_plain_tensor_whatever_it_draws():
    image = OURS.tv.Image(tensor())
    assert {type(OURS.v1.RandomInvert(p)(image)) for p in (0, 1)} == {torch.Tensor}


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit")
def test_a_traced_crop_finds_the_middle_of_other_sizes():
    for make in (lambda T: T.CenterCrop(4), lambda T: T.FiveCrop(4)):
        traced = torch.jit.trace(make(OURS.v1), tensor(6, 8))
        for image in (tensor(9, 11), tensor(7, 14)):
            assert_same(traced(image), make(THEIRS.v1)(image), levels=0)


@pytest.mark.parametrize("name", ["invert", "autocontrast", "equalize", "pil_to_tensor"])
def test_an_image_in_several_of_pillows_blocks(name):
    huge = pil().resize((2100, 2050), PIL.Image.Resampling.NEAREST)
    got, expected = (np.asarray(getattr(lib.F, name)(huge)) for lib in (OURS, THEIRS))
    assert np.array_equal(got, expected)


@pytest.mark.parametrize("angle", [90, 180.0, -90, 360])
def test_right_angles(angle):
    for image in (tensor(), tensor(9, 9), pil()):
        for expand in [True] if angle % 180 else [False, True]:
            assert_matches_torchvision(lambda lib, x, expand=expand: lib.F.rotate(x, angle, expand=expand), image)


def test_erasing_and_perspective_of_a_small_pil_image():
    corners = [[0, 0], [52, 0], [52, 36], [0, 36]], [[5, 3], [49, 1], [47, 33], [2, 30]]
    for image in (pil(), pil(mode="L")):
        for call in (
            lambda F, x: F.erase(x, 30, 3, 10, 5, torch.full((1, 1, 1), 77.7)),
            lambda F, x: F.perspective(x, *corners, fill=9),
        ):
            assert_same(call(OURS.F, image), call(THEIRS.F, image))


def test_explain_names_the_other_library():
    class Digits(torch.utils.data.Dataset):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return OURS.F.hflip(OURS.v1.PILToTensor()(pil(9, 9)))

    list(loader := stoker.DataLoader(Digits(), batch_size=2))
    assert "pil_to_tensor by Pillow" in loader.explain() and "horizontal_flip by torch" in loader.explain()


def test_a_transform_for_one_call_compiles_nothing(monkeypatch):
    image = lazy(pil())
    OURS.v1.Resize(9)(image)
    monkeypatch.setattr(programs.CompiledFunction, "__init__", None)
    assert OURS.v1.Resize(12)(image).size == (17, 12)


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_channels_last_is_kept(allowed, dtype):
    plain = tensor(12, 16, dtype=dtype, leading=(2,))
    batch = plain.contiguous(memory_format=torch.channels_last)
    T = OURS.T
    steps = [T.Resize(9), T.RandomHorizontalFlip(1), T.Pad(1), T.RandomInvert(1), T.ColorJitter(0.2, 0.2, 0.2)]
    steps += [T.Compose([T.ToDtype(torch.float32, scale=True), T.Normalize([0.5], [0.2])]), T.GaussianBlur(3)]
    steps += [T.Compose([T.RandomCrop(8), T.RandomRotation(9)], per_sample=True), T.RandomErasing(1)]
    for step in steps:
        results = []
        for given in (plain, batch):
            torch.manual_seed(0)
            with direct_forms(allowed):
                results.append(step(given))
        assert results[0].is_contiguous() and results[1].is_contiguous(memory_format=torch.channels_last), step
        assert_same(*results, maximum=3, share=0.9)


@VERSIONS
def test_every_override_is_called(T):
    calls = []

    def spy(base, name):
        def method(*arguments):
            calls.append(name)
            return getattr(base, name)(*arguments)

        return type("Own", (base,), {name: staticmethod(method) if name == "get_params" else method})(9)

    own = ["get_params"] if T is OURS.v1 else ["make_params", "transform", "check_inputs", "_needs_transform_list"]
    steps = {name: spy(T.RandomCrop, name) for name in ("forward", "__call__", *own)}
    steps["hook"] = T.RandomCrop(9)
    steps["hook"].register_forward_pre_hook(lambda *_: calls.append("hook"))
    for name, step in steps.items():
        for transform in (step, T.Compose([T.Pad(1), step]), T.RandomApply([step], 1), T.RandomChoice([step])):
            for image in (pil(), pil(300, 300), lazy(pil())):
                transform(image)
                assert calls == [name]
                calls.clear()


def test_a_class_can_be_patched_after_its_first_call():
    transform, image = OURS.v1.Compose([OURS.v1.RandomCrop(9), OURS.v1.ToTensor()]), pil()
    transform(image)
    with mock.patch.object(OURS.v1.RandomCrop, "get_params", return_value=(0, 0, 2, 3)):
        assert transform(image).shape == (3, 2, 3)
    assert transform(image).shape == (3, 9, 9)


@pytest.mark.parametrize("name", ["_transform", "_get_params", "get_params", "_generate_value", "_check_input"])
def test_an_override_that_nothing_calls_is_warned_of(name):
    with pytest.warns(UserWarning, match=f"stoker never calls Own.{name}. Override "):
        type("Own", (OURS.T.ColorJitter,), {name: lambda *_: None})


def test_a_subclass_may_call_its_own_older_methods():
    with warnings.catch_warnings(action="error"):

        class Negate(OURS.T.Transform):
            def _transform(self, inpt, params):
                return -inpt

            def transform(self, inpt, params):
                return self._transform(inpt, params)

    assert Negate()(torch.ones(1, 1, 1)) == -1
