"""Gradients, torch's tracers and `vmap`."""

import functools

import pytest
import torch
import torchvision
from torch.autograd import forward_ad
from torch.testing import assert_close

from stoker._frontends.vision.tracing import fallback
from tests.support.vision import OURS, THEIRS, pil

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore:.*torch.jit.*", "ignore:.*batching rule", "error:Dynamo"
)

EXAMPLE, IMAGES = torch.rand(2, 2, 3, 12, 16, generator=torch.Generator().manual_seed(0))
CORNERS = [[0, 0], [15, 0], [15, 11], [0, 11]], [[2, 1], [13, 1], [14, 10], [2, 9]]
BILINEAR = THEIRS.v1.InterpolationMode.BILINEAR

# Each gets v1 or v2. torchvision's v1 is the oracle for both, since its v2 lacks some gradients.
CALLS = {
    "normalize": lambda T: T.Compose([T.Resize(9), T.CenterCrop(7), T.Pad(1), T.Normalize([0.5, 0.4, 0.3], [0.2] * 3)]),
    "grey": lambda T: torch.nn.Sequential(T.Grayscale(3), T.ConvertImageDtype(torch.float64)),
    "crop outside": lambda T: lambda x: T.functional.resized_crop(x, -1, 2, 9, 20, [7, 8]),
    "colours": lambda T: lambda x: T.functional.adjust_contrast(T.functional.adjust_hue(x, 0.1), 1.2),
    "levels": lambda T: lambda x: T.functional.solarize(T.functional.adjust_gamma(x, 2.0), 0.5),
    "filters": lambda T: lambda x: T.functional.gaussian_blur(T.functional.adjust_sharpness(x, 2.0), [3, 3]),
    "rotate": lambda T: lambda x: T.functional.rotate(x, 20.0, BILINEAR, fill=[0.5]),
    "affine": lambda T: lambda x: T.functional.affine(x, 20.0, [1, 2], 1.1, [3.0, 0.0]),
    "perspective": lambda T: lambda x: T.functional.perspective(x, *CORNERS),
    "elastic": lambda T: lambda x: T.functional.elastic_transform(x, torch.full((1, 12, 16, 2), 0.03)),
}


@pytest.fixture(autouse=True)
def programs_only():
    """Replaces the folder's fixture."""


class Model(torch.nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step = step

    def forward(self, images):
        return self.step(images + 0)


def backward(step, images=IMAGES):
    result = step(given := images.clone().requires_grad_())
    return result, torch.autograd.grad(result.square().sum(), given)


def forward_mode(step):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(step(forward_ad.make_dual(IMAGES, EXAMPLE))))


def compile_whole(step):
    torch.compiler.reset()
    return backward(torch.compile(Model(step), backend="eager", fullgraph=True))


WAYS = {
    "backward": backward,
    "forward mode": forward_mode,
    "func.grad": lambda step: torch.func.grad(lambda images: step(images).square().sum())(IMAGES),
    "vmap": lambda step: torch.vmap(step)(IMAGES),
    "jit.trace": lambda step: torch.jit.trace(Model(step), EXAMPLE, check_trace=False)(IMAGES),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CALLS)
def test_results_are_torchvisions(name, way):
    run, oracle = WAYS[way], CALLS[name](THEIRS.v1)
    try:
        expected = oracle(IMAGES) if way in ("vmap", "jit.trace") else run(oracle)
    except NotImplementedError:  # torch has no forward mode for one of the operations
        with pytest.raises(NotImplementedError, match="forward AD"):
            run(CALLS[name](OURS.T))
        return
    for T in (OURS.v1, OURS.T):
        assert_close(run(CALLS[name](T)), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("T", [OURS.v1, OURS.T], ids=["v1", "v2"])
def test_export_and_compile(T):
    step, oracle = (CALLS["normalize"](version) for version in (T, THEIRS.v1))
    assert_close(compile_whole(step), backward(oracle))
    shapes = [{0: torch.export.Dim("batch")}]
    exported = torch.export.export(Model(step), (EXAMPLE,), dynamic_shapes=shapes).module()
    assert_close(exported(more := torch.cat([IMAGES, EXAMPLE])), oracle(more))
    with pytest.raises(RuntimeError, match=r"stoker cannot export a random transform.*outside the model"):
        torch.export.export(Model(T.RandomHorizontalFlip()), (EXAMPLE,))


@pytest.mark.parametrize("T", [OURS.v1, OURS.T], ids=["v1", "v2"])
def test_gradients_change_no_draw(T):
    steps = [T.RandomApply([T.RandomRotation(30, BILINEAR), T.ColorJitter(0.2, 0.2)]), T.RandomResizedCrop(9)]
    transform = T.Compose([*steps, T.RandomPerspective(), T.RandomErasing(), T.TrivialAugmentWide(2, BILINEAR)])
    for seed in range(6):
        torch.manual_seed(seed)
        expected = transform(IMAGES)
        torch.manual_seed(seed)
        result = transform(IMAGES.clone().requires_grad_())
        assert_close(result, expected, atol=5e-3, rtol=0)


def test_every_value_of_a_sample_keeps_its_type_and_its_gradient():
    results = []
    for lib in (OURS, THEIRS):
        image, corners = IMAGES[0].clone().requires_grad_(), torch.tensor([[1.0, 2, 7, 9]], requires_grad=True)
        boxes = lib.tv.BoundingBoxes(corners, format="XYXY", canvas_size=(12, 16))
        sample = lib.tv.Image(image), boxes, lib.tv.Mask((image[0] > 0.5).byte())
        moved = lib.T.Compose([lib.T.Resize(9), lib.T.RandomHorizontalFlip(1)])(*sample)
        assert [type(value) for value in moved] == [type(value) for value in sample]
        gradients = torch.autograd.grad(moved[0].square().sum() + moved[1].square().sum(), [image, corners])
        results.append([value.as_subclass(torch.Tensor) for value in (*moved, *gradients)])
    assert_close(*results)
    assert OURS.T.Resize(9)(pil(), image)[1] is image


def test_each_image_of_a_batch_has_its_draw_and_its_gradient():
    transform = OURS.T.Compose([OURS.T.RandomCrop(4)], per_sample=True)
    result, (gradient,) = backward(transform, IMAGES[:1].expand(8, -1, -1, -1))
    assert len(result.detach().unique(dim=0)) > 1
    assert_close(gradient.sum((1, 2, 3)), 2 * result.sum((1, 2, 3)))


@pytest.mark.parametrize("name", ["MixUp", "CutMix", "AugMix", "ElasticTransform", "GaussianNoise", "GaussianBlur"])
def test_mixing_noise_and_blur(name):
    transform = getattr(OURS.T, name)(**{"num_classes": 2} if name in ("MixUp", "CutMix") else {})
    torch.manual_seed(3)
    result, (gradient,) = backward(lambda images: transform(images, torch.arange(2))[0])
    assert result.shape == IMAGES.shape and gradient.abs().sum() > 0
    if name in ("MixUp", "CutMix", "GaussianBlur"):
        torch.manual_seed(3)
        assert_close(result, transform(IMAGES, torch.arange(2))[0], atol=1e-4, rtol=0)


def test_autocontrast_has_gradients_though_torchvisions_has_none():
    image = torch.cat([IMAGES[0, :2, :3, :3], torch.full((1, 3, 3), 0.5)]).double()
    assert_close(OURS.F.autocontrast(image.clone().requires_grad_()), THEIRS.F.autocontrast(image))
    assert torch.autograd.gradcheck(OURS.F.autocontrast, image[:1].requires_grad_())


def test_arguments_get_gradients():
    def differentiate(lib):
        mean, field = torch.full((3,), 0.5, requires_grad=True), torch.full((1, 12, 16, 2), 0.03, requires_grad=True)
        normalized = lib.v1.Compose([lib.v1.Pad(0), lib.v1.Normalize(mean, [0.2])])(IMAGES)
        moved = lib.v1.functional.elastic_transform(IMAGES, field)
        return torch.autograd.grad((normalized * moved).sum(), [mean, field])

    assert_close(differentiate(OURS), differentiate(THEIRS), atol=1e-3, rtol=1e-4)


def test_a_device_without_kernels_of_ours():
    result = CALLS["filters"](OURS.T)(CALLS["normalize"](OURS.T)(IMAGES.to("meta")))
    assert result.is_meta and result.shape == (2, 3, 9, 9)


@pytest.mark.parametrize("T", [OURS.v1, OURS.T], ids=["v1", "v2"])
def test_scripting(T):
    def make(T):
        return torch.nn.Sequential(T.Resize([9]), T.Normalize([0.5], [0.2]))

    assert_close(torch.jit.script(make(T))(IMAGES), make(THEIRS.v1)(IMAGES))
    assert_close(torch.jit.script(T.functional.vflip)(IMAGES), IMAGES.flip(-2))
    for refused in (type("Own", (T.Pad,), {"forward": lambda self, x: x})(1), OURS.T.Add(1)):
        with pytest.raises(RuntimeError, match=r"stoker.*torch.jit.script.*Use torch.jit.trace"):
            torch.jit.script(refused)


def test_what_is_impossible_names_the_cure(monkeypatch):
    with pytest.raises(RuntimeError, match=r"^Add: .*requires gradients, and stoker cannot.*detached"):
        backward(OURS.T.Add(1))
    monkeypatch.setattr(fallback, "HAS_PEER", False)
    assert_close(*(backward(CALLS["normalize"](T)) for T in (OURS.T, THEIRS.v1)))
    with pytest.raises(RuntimeError, match="stoker needs torchvision: pip install torchvision"):
        backward(CALLS["rotate"](OURS.T))


def test_a_patched_torchvision_cannot_lead_back(monkeypatch):
    from stoker._frontends.vision.tracing import peer_functionals

    original = THEIRS.F.gaussian_blur
    monkeypatch.setattr(torchvision.transforms.v2.functional, "gaussian_blur", functools.wraps(original)(lambda: None))
    assert peer_functionals._import_functions("v2.functional").gaussian_blur is original
