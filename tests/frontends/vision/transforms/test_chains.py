"""Containers, fusion, subclasses, and what a call costs or changes besides its result."""

import collections
import copy
import itertools
import pickle
import random
import threading

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision

from stoker import tv_tensors
from stoker._frontends.vision.tracing import programs
from stoker.transforms import v2 as T
from stoker.transforms.v2 import functional as F
from tests.support.vision import OURS, THEIRS, assert_same, assert_transform_matches, pil, tensor

Pair = collections.namedtuple("Pair", "image label")
EXACT = {"levels": 0, "tolerance": 0}


@pytest.fixture
def counts(monkeypatch):
    """How many programs have been compiled, and how many have run."""
    counts = collections.Counter()
    for method, name in (("__init__", "compiled"), ("__call__", "run")):
        real = getattr(programs.CompiledFunction, method)
        monkeypatch.setattr(
            programs.CompiledFunction, method, lambda *a, real=real, name=name: counts.update([name]) or real(*a)
        )
    return counts


def training(lib=OURS):
    steps = [lib.T.RandomResizedCrop(16), lib.T.RandomHorizontalFlip(), lib.T.ToImage()]
    return lib.T.Compose([*steps, lib.T.ToDtype(torch.float32, scale=True), lib.T.Normalize([0.5], [0.25])])


def detection_sample(tv=tv_tensors):
    """The box covers the pixels that are set in the image and in the mask."""
    mask = torch.zeros(40, 50, dtype=torch.uint8)
    mask[10:30, 15:35] = 1
    boxes = tv.BoundingBoxes([[15.0, 10, 35, 30]], format="XYXY", canvas_size=(40, 50))
    return tv.Video((255 * mask).expand(2, 3, -1, -1)), {"mask": tv.Mask(mask), "boxes": boxes, "labels": torch.ones(1)}


def shift(amount):
    return T.Normalize([-amount], [1.0])


def test_a_compose_is_one_program(counts):
    transform = T.Compose(
        [T.Compose([T.RandomApply([T.Resize(30)]), T.RandomChoice([T.Pad(1), T.Pad(2)])]), training()]
    )
    for size in (20, 31, 45):
        assert transform(pil(size, size + 3)).shape == (3, 16, 16)
    assert counts == {"compiled": 1, "run": 3}


def test_a_functional_compiles_once_for_all_numbers(counts):
    for amount in (1.0, 2.0, 3.5):
        assert F.normalize(torch.zeros(7, 2, int(amount)), [amount], [1.0]).unique().tolist() == [-amount]
    assert counts["compiled"] == 1


def test_the_users_code_runs_for_every_call_between_programs(counts):
    transform = T.Compose([shift(1), shift(2), lambda image: image * random.random(), shift(3), shift(4)])
    assert len({transform(torch.zeros(1, 1, 1)).item() for _ in range(5)}) == 5
    assert counts == {"compiled": 2, "run": 10}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: (x, 3),
        lambda x: [{"a": x, "b": None}, "c"],
        lambda x: Pair(x, torch.arange(2)),
        lambda x: (x, tensor()),
    ],
)
def test_structures_come_back(wrap):
    def make(lib):
        return lib.T.Compose([lib.T.CenterCrop(9), lib.T.RandomHorizontalFlip(1), lib.T.PILToTensor()])

    for image in (pil(), tensor(seed=5), torchvision.tv_tensors.Image(tensor())):
        assert_transform_matches(make, wrap(image), **EXACT)
    assert_same(make(OURS)(pil(), 4), make(THEIRS)(pil(), 4), **EXACT)


def test_callables_get_separate_arguments():
    transform = T.Compose(
        [shift(1), lambda image, label: (image, label + 1), T.RandomApply([lambda a, b: (a, b * 2)], 1)]
    )
    assert transform(torch.zeros(1, 1, 1), 2) == (torch.ones(1, 1, 1), 6)


@pytest.mark.parametrize("tv", [tv_tensors, torchvision.tv_tensors])
def test_one_draw_moves_everything(tv):
    transform = T.Compose([T.RandomResizedCrop(32, (0.6, 1)), T.RandomApply([T.Pad(3)]), T.RandomVerticalFlip()])
    for _ in range(12):
        video, target = transform(*detection_sample(tv))
        assert (type(video), type(target["mask"]), type(target["boxes"])) == (tv.Video, tv.Mask, tv.BoundingBoxes)
        assert type(target["boxes"].format) is tv.BoundingBoxFormat
        assert target["boxes"].canvas_size == video.shape[-2:] and torch.equal(video[0], video[1])
        for pixels in (target["mask"], video[0, 0] > 127):
            rows, columns = pixels.nonzero().T
            extent = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            assert (extent - target["boxes"][0]).abs().max() <= 1


def test_a_transform_calls_no_torch_function(monkeypatch):
    calls = []
    hook = classmethod(lambda cls, function, *rest, **more: calls.append(function))
    samples = detection_sample(), detection_sample(torchvision.tv_tensors)
    for base in (tv_tensors.TVTensor, torchvision.tv_tensors.TVTensor):
        monkeypatch.setattr(base, "__torch_function__", hook)
    for sample in samples:
        training()(*sample)
        F.horizontal_flip(sample[1]["boxes"])
    assert calls == []
    assert [torch.neg(video) for video, _ in samples] == [None, None] and len(calls) == 2


def test_the_seed_decides():
    def results(seed, transform):
        torch.manual_seed(seed)
        return torch.stack([transform(pil()) for _ in range(3)])

    transform = training()
    first = results(1, transform)
    assert not torch.equal(first[0], first[1]) and not torch.equal(first, results(2, transform))
    for same in (transform, pickle.loads(pickle.dumps(transform)), copy.deepcopy(transform)):
        assert torch.equal(first, results(1, same))
    state = torch.get_rng_state()
    T.Resize(5)(pil())
    assert torch.equal(state, torch.get_rng_state())


def test_containers_print_like_torchvisions():
    def make(lib):
        flip = [lib.T.RandomHorizontalFlip()]
        return lib.T.Compose([training(lib), lib.T.RandomApply(flip), lib.T.RandomChoice(flip), lib.T.Lambda(abs)])

    assert repr(make(OURS)) == repr(make(THEIRS))


@pytest.mark.parametrize("fused", [True, False])
def test_choices_have_their_distributions(fused):
    def step(scale, amount):
        own = T.Normalize([-amount / scale], [1 / scale])
        return own if fused else lambda image: own(image)

    def shares(transform):
        torch.manual_seed(0)
        counted = collections.Counter(round(transform(torch.zeros(1, 1, 1)).item()) for _ in range(1200))
        return {value: count / 1200 for value, count in counted.items()}

    digits = [step(10, digit) for digit in (1, 2, 3)]
    orders = {int("".join(order)): 1 / 6 for order in itertools.permutations("123")}
    assert shares(T.RandomApply(digits, 0.3)) == pytest.approx({123: 0.3, 0: 0.7}, abs=0.045)
    assert shares(T.RandomChoice(digits, [1, 0, 3])) == pytest.approx({1: 0.25, 3: 0.75}, abs=0.045)
    assert shares(T.RandomOrder(digits)) == pytest.approx(orders, abs=0.045)


def test_branches_may_give_different_types():
    transform = T.Compose([T.Resize(8), T.RandomApply([T.ToImage()]), T.CenterCrop(4)])
    assert {type(transform(pil())) for _ in range(30)} == {PIL.Image.Image, tv_tensors.Image}


def test_a_branch_that_is_not_taken_cannot_fail():
    transform = T.RandomChoice([T.RandomCrop(100), T.RandomCrop(4)], [0, 1])
    assert transform(pil()).size == (4, 4)


def test_each_image_can_have_its_own_draw():
    images = tensor().expand(8, -1, -1, -1)
    masks = tv_tensors.Mask(images[:, 0])
    steps = [T.RandomCrop(9), T.RandomHorizontalFlip()]
    assert len(T.Compose(steps)(images).unique(dim=0)) == 1
    for own in (T.Compose(steps, per_sample=True), T.Compose([T.Identity(), T.Compose(steps, per_sample=True)])):
        moved, moved_masks, labels = own(tv_tensors.Image(images), masks, torch.arange(8))
        assert len(moved.unique(dim=0)) > 5 and torch.equal(moved[:, 0], moved_masks)
        assert (type(moved), type(moved_masks), labels.tolist()) == (tv_tensors.Image, tv_tensors.Mask, [*range(8)])
        assert own(tensor()).shape == (3, 9, 9) and own(images[:0]).shape == (0, 3, 9, 9)
    clips = T.Compose(steps, per_sample=True)(tv_tensors.Video(images.expand(6, -1, -1, -1, -1)))
    assert len(clips.unique(dim=0)) > 3 and all(len(clip.unique(dim=0)) == 1 for clip in clips)
    noisy = T.Compose([T.CenterCrop(2), lambda image: image + torch.rand(())], per_sample=True)(images)
    assert noisy.shape == (8, 3, 2, 2) and len(noisy.unique(dim=0)) == 8
    with pytest.raises(ValueError, match="one size"):
        T.Compose([T.RandomResize(4, 40)], per_sample=True)(images)
    with pytest.raises(ValueError, match="one length"):
        T.Compose(steps, per_sample=True)(images, masks[:3].as_subclass(tv_tensors.Mask))
    with pytest.raises(TypeError, match="boxes"):
        T.Compose(steps, per_sample=True)(images, detection_sample()[1]["boxes"])


def test_changes_to_a_transform_take_effect():
    zero = torch.zeros(1, 1, 1)
    inner, mean = shift(1), torch.tensor([-1.0])
    transform = T.Compose([T.RandomApply(torch.nn.ModuleList([inner]), p=1)])
    changes = [
        (lambda: None, 1),
        (lambda: setattr(inner, "mean", [-2]), 2),
        (lambda: inner.mean.__setitem__(0, -3), 3),
        (lambda: setattr(inner, "mean", mean), 1),
        (lambda: mean.mul_(4), 4),
        (lambda: transform.transforms.insert(0, shift(1)), 5),
        (lambda: transform.transforms[1].transforms.append(shift(1)), 6),
        (lambda: inner.register_forward_hook(lambda module, given, result: result + 1), 7),
        (lambda: setattr(transform.transforms[0], "transform", lambda image, params: image + 2), 8),
        (lambda: setattr(transform.transforms[1], "p", 0), 2),
    ]
    for change, expected in changes:
        change()
        assert transform(zero).item() == expected


def test_subclasses(counts):
    class Configured(T.CenterCrop):
        def __init__(self):
            super().__init__(4)

    class TopLeft(T.RandomResizedCrop):
        def make_params(self, flat_inputs):
            params = super().make_params(flat_inputs)
            assert all(type(value) is int for value in params.values())
            return {"top": 0, "left": 0, "height": 6, "width": 6}

    class Marked(T.Transform):
        def make_params(self, flat_inputs):
            return {"size": T.query_size(flat_inputs), "mark": random.randrange(200)}

        def transform(self, inpt, params):
            assert params["size"] == (4, 4)
            return tv_tensors.wrap(torch.full_like(inpt, params["mark"]), like=inpt)

    image = tv_tensors.Image(tensor())
    assert torch.equal(T.Compose([T.CenterCrop(8), Configured()])(image), F.center_crop(F.center_crop(image, 8), 4))
    assert counts["run"] == 3
    assert torch.equal(T.Compose([TopLeft(6)])(image), image[:, :6, :6])
    chain = T.Compose([Configured(), Marked()])
    results = [chain(image, tv_tensors.Mask(image[0]), torch.ones(2)) for _ in range(6)]
    assert all(image[0, 0, 0] == mask[0, 0] and label.tolist() == [1, 1] for image, mask, label in results)
    assert len({int(result[0][0, 0, 0]) for result in results}) > 1


def test_a_kernel_for_a_type_of_ones_own():
    class Angles(tv_tensors.TVTensor):
        pass

    angles = torch.tensor([10.0]).as_subclass(Angles)
    transform = T.Compose([T.CenterCrop(4), T.RandomHorizontalFlip(1)])
    assert transform(pil(), angles)[1] is angles
    F.register_kernel("hflip", Angles)(lambda inpt: -inpt)
    assert transform(pil(), angles)[1].tolist() == F.horizontal_flip(angles).tolist() == [-10]
    for wrong in (("hflip", Angles), ("nothing", Angles), ("hflip", tv_tensors.Image), ("hflip", int)):
        with pytest.raises(ValueError, match="register_kernel"):
            F.register_kernel(*wrong)


def test_errors_name_the_transform():
    with pytest.raises(TypeError, match=r"^Normalize: .*uint8"):
        T.Compose([T.Resize(4), T.RandomApply([shift(1)])])(tensor())
    with pytest.raises(ValueError, match=r"^RandomCrop: "):
        T.Compose([T.Identity(), T.RandomCrop(99)])(pil())
    with pytest.raises(TypeError, match=r"^normalize: .*str"):
        F.normalize("text", [0], [1])
    with pytest.raises(ValueError, match=r"^RandomApply: p must"):
        T.RandomApply([abs], p=2)


def test_threads_can_share_a_transform():
    transform, images = T.Compose([T.Resize((20, 20)), T.ToImage()]), [pil(30 + n, seed=n) for n in range(4)]
    results = [[] for _ in images]

    def work(number):
        results[number] += [transform(images[number]) for _ in range(50)]

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for image, got in zip(images, results, strict=True):
        assert np.array_equal(torch.stack(got).unique(dim=0)[0], transform(image)) and len(got) == 50
        assert len(torch.stack(got).unique(dim=0)) == 1
